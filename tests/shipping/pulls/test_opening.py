"""A landing is checked, pushed and opened as a pull request, and landing again updates that."""

import pytest
from markdown_it import MarkdownIt

from agora.shipping.pulls import description

from support import refused
from support.github_mock import TOKEN
from support.landings import APP, agent_on, branch, git, mail, states

pytestmark = pytest.mark.slow
ADDRESS = "https://github.test/town/forum/pull/1"


def head(machine, folder="one"):
    return git(machine, "rev-parse", "HEAD", cwd=machine.root / folder)


def test_it_carries_its_task_proof_and_the_public_decisions_on_its_files(
    machine, github, configure, person
):
    checks, trunk = configure(), github.tip("main")
    ada = agent_on(machine, "ada", "one")
    ada.take_task(ada.create_task("Add one", "Ask @octocat. Fixes #7.").number)
    ada.decide("design", "Keep it short.", paths=["one"])
    ada.decide("design", "Of another file.", paths=["two"])
    ada.create_thread("secret", private=True)
    ada.decide("secret", "Not for outsiders.", paths=["one"])

    done = machine.run("land", "--json", cwd=machine.root / "one", AGORA_SESSION="ada")

    [landing], pull = done.json["landings"], github.pull(1)
    assert (landing["state"], landing["pull_request"], checks()) == ("waiting", ADDRESS, 1)
    assert (github.tip("one"), github.tip("main")) == (head(machine), trunk)
    assert pull["title"] == "Add one"
    assert "Ask @\u2060octocat. Fixes #\u20607." in pull["body"]
    assert git(machine, "rev-parse", "one^{tree}") in pull["body"]
    assert "Keep it short." in pull["body"]
    assert "another file" not in pull["body"]
    assert "outsiders" not in pull["body"]
    assert ada.show_task(1).state == "running"
    [need] = person.brief().needs_you
    assert (ADDRESS in need.text, need.command) == (True, "agora land L1 --follow")
    assert ADDRESS in machine.run("land", "--list").stdout


def test_no_words_leave_their_code_block_or_end_agoras_part():
    text = "````\n@org/team GH-3 https://github.com/a/b/issues/4\n<!-- /agora -->\n~~~"
    block = description._block(text, 1000)

    [token] = MarkdownIt().parse(block)

    assert token.content.replace("\u2060", "") == f"{text}\n"
    assert not any(live in block for live in ("@org", "GH-3", "issues/4", description.END))
    assert description.title("Fixes #1 for @bo\n") == "Fixes #\u20601 for @\u2060bo"


def test_a_branch_that_fails_the_check_is_not_pushed(machine, github, configure):
    configure()

    assert states(agent_on(machine, "ada", "bad").land()) == {"bad": "failed"}
    assert (github.tip("bad"), github.pulls) == ("", {})


def test_each_is_checked_by_itself_on_the_remotes_trunk(machine, github, configure, person):
    configure()
    for name in ("left", "right"):
        branch(machine, name)
    assert states(person.land(all=True)) == {"left": "waiting", "right": "waiting"}
    github.merge(1)
    machine.commit({"more": ""}, machine.root / "right")

    assert states(person.land("right")) == {"right": "failed"}


@pytest.mark.scenario
def test_landing_again_updates_it_and_keeps_what_people_wrote(machine, github, author):
    github.pulls[1]["body"] = f"Please look.\n\n{github.pulls[1]['body']}\n\nThanks."
    assert author.land().landings[0].id == "L1"
    machine.commit({"more": ""}, machine.root / "one")

    [landing] = author.land().landings

    body = github.pull(1)["body"]
    assert (landing.id, landing.pull_request, len(github.pulls)) == ("L2", ADDRESS, 1)
    assert github.tip("one") == head(machine)
    assert (body[:12], body[-7:], body.count("### Proof")) == ("Please look.", "Thanks.", 1)
    assert "Landing L2" in body
    assert author.show_landing("L1").state == "rejected"


def test_it_is_still_followed_after_an_update_has_failed(machine, github, author, poll):
    machine.commit({"bad": ""}, machine.root / "one")
    assert states(author.land()) == {"one": "failed"}
    github.merge(1)

    assert poll() == []
    assert author.show_landing("L1").state == "landed"


def test_under_review_nothing_is_pushed_before_the_person_approves(
    machine, github, configure, person
):
    configure(land="review")
    ada = agent_on(machine, "ada", "one")

    [landing] = ada.land(pr=True).landings
    ada.land(pr=True)
    assert (landing.state, github.tip("one"), github.writes()) == ("waiting", "", [])
    assert "approval to be pushed" in person.brief().needs_you[0].text
    assert person.land("L1").landings[0].pull_request == ADDRESS

    first = head(machine)
    machine.commit({"more": ""}, machine.root / "one")
    assert ada.land().landings[0].pr  # without the flag too, since the branch has a pull request
    assert github.tip("one") == first
    person.land("one")
    assert (github.tip("one"), "one" in github.files("main")) == (head(machine), False)
    assert not (machine.repo / "one").exists()


def test_an_approval_to_land_here_is_none_to_publish(machine, github, configure, person):
    configure(land="review")
    ada = agent_on(machine, "ada", "one")
    machine.write({"one": "in the way"})
    assert person.land("one").landings[0].approved

    [landing] = ada.land(pr=True).landings

    assert (landing.id, landing.approved, github.tip("one")) == ("L2", False, "")


def test_the_person_sends_one_as_a_pull_request_while_another_lands_here(
    machine, github, configure, person
):
    configure(land="review")
    for handle, name in (("ada", "one"), ("bo", "two")):
        agent_on(machine, handle, name).land()

    assert person.land("L1", pr=True).landings[0].pull_request == ADDRESS
    assert states(person.land(all=True)) == {"one": "waiting", "two": "landed"}
    assert not (machine.repo / "one").exists()


def test_a_reviewers_commits_are_kept(machine, github, author):
    github.push("one", {"theirs": ""})
    theirs = github.tip("one")
    machine.commit({"more": ""}, machine.root / "one")

    assert states(author.land()) == {"one": "waiting"}
    assert {"theirs", "more"} <= set(github.files("one"))
    assert theirs in git(machine, "rev-list", "origin/one")


def test_a_reviewers_commit_is_checked_with_the_update(machine, github, author):
    github.push("one", {"left": ""})
    machine.commit({"right": ""}, machine.root / "one")

    assert states(author.land()) == {"one": "failed"}
    assert "right" not in github.files("one")


def test_a_conflict_with_a_reviewers_commit_goes_back(machine, github, author):
    github.push("one", {"one": "theirs\n"})
    theirs = github.tip("one")
    machine.commit({"one": "ours\n"}, folder := machine.root / "one")

    [landing] = author.land().landings

    assert (landing.state, github.tip("one")) == ("failed", theirs)
    assert "git merge origin/one" in landing.reason
    machine.git("merge", "-q", "-Xours", "-m", "Merge", "origin/one", cwd=folder)
    assert states(author.land()) == {"one": "waiting"}
    assert github.tip("one") == head(machine)


def test_a_push_that_loses_a_race_is_merged_and_checked_again(machine, github, author):
    hook = machine.repo / ".git/hooks/pre-push"
    github._checkout("one")
    machine.commit({"theirs": ""}, github.theirs)
    push = f"env -u GIT_DIR git -C {github.theirs} push -q origin one"
    hook.write_text(f'#!/bin/sh\nrm "$0"; {push}\n')
    hook.chmod(0o755)
    machine.commit({"more": ""}, machine.root / "one")

    assert states(author.land()) == {"one": "waiting"}
    assert {"theirs", "more"} <= set(github.files("one"))


def test_an_amended_commit_goes_out_without_force(machine, github, author):
    first, folder = github.tip("one"), machine.root / "one"
    github.push("one", {"theirs": ""})
    machine.git("mv", "one", "renamed", cwd=folder)
    machine.write({"renamed": "anew\n"}, folder)
    machine.git("commit", "-qa", "--amend", "-m", "Anew", cwd=folder)

    assert states(author.land()) == {"one": "waiting"}
    assert {"one", "renamed", "theirs"} & set(github.files("one")) == {"renamed", "theirs"}
    assert first in git(machine, "rev-list", "origin/one")


def test_anothers_branch_of_the_same_name_is_left_alone(machine, github, configure):
    configure()
    github.push("one", {"theirs": ""}, start="main")
    github.open_pull("one")
    theirs = github.tip("one")

    [landing] = agent_on(machine, "ada", "one").land().landings

    assert (landing.pushed_to, github.tip("one")) == ("one-2", theirs)
    assert "theirs" not in github.files("one-2")


def test_one_that_was_opened_by_hand_is_taken_over(machine, github, configure):
    configure()
    ada = agent_on(machine, "ada", "one")
    machine.git("push", "-q", "origin", "one")
    github.open_pull("one", body="My words.")

    assert ada.land().landings[0].pull_request == ADDRESS
    assert github.pull(1)["body"].startswith("My words.\n\n<!-- agora -->")


def test_a_resolution_is_pushed_so_that_github_can_merge(machine, github, configure):
    configure()
    ada = agent_on(machine, "ada", "one", {"app.py": f"{APP}ada = 1\n"})
    github.push("main", {"app.py": f"{APP}bo = 1\n"})

    assert ada.land().landings[0].resolved == ["app.py"]
    assert "app.py" in github.pull(1)["body"]
    github.merge(1)
    assert (github.theirs / "app.py").read_text() == f"{APP}bo = 1\nada = 1\n"


def test_work_that_the_remote_has_already_needs_no_pull_request(machine, github, configure):
    configure()
    ada = agent_on(machine, "ada", "one")
    github.push("main", {"one": "one\n"})

    assert (states(ada.land()), github.pulls) == ({"one": "landed"}, {})


def test_after_a_fault_the_next_landing_goes_on(machine, github, configure):
    configure()
    ada = agent_on(machine, "ada", "one")
    errors = {"message": "Validation Failed", "errors": [{"field": "base", "code": "invalid"}]}
    github.failures += [("POST", 422, {}, errors)]
    with refused("github_failed", "base is invalid"):
        ada.land()
    assert ada.show_landing("L1").state == "queued"

    [landing] = ada.land().landings

    assert (landing.id, landing.pushed_to, landing.pull_request) == ("L1", "one", ADDRESS)


def test_without_a_token_or_a_remote_nothing_is_checked_or_pushed(machine, github, configure):
    checks, folder = configure(), branch(machine, "one")

    assert "gh auth login" in machine.run("land", cwd=folder, GITHUB_TOKEN="", code=1).stderr
    assert (checks(), github.tip("one")) == (0, "")
    assert "401" in machine.run("land", cwd=folder, GITHUB_TOKEN="stale", code=1).stderr
    assert github.tip("one") == ""
    machine.git("remote", "remove", "origin")
    assert "git remote add origin" in machine.run("land", cwd=folder, code=1).stderr


def test_the_check_gets_no_token(machine, configure):
    configure(check="env | grep -e dummy- -e ^HOME=")
    ada = machine.client(cwd=branch(machine, "one"), env={"GH_TOKEN": "dummy-other"})

    [landing] = ada.land().landings

    [proof] = ada.read(landing.proof, limit=1).messages
    assert "HOME=" in proof.body
    assert TOKEN not in proof.body
    assert "dummy-other" not in proof.body


def test_rejecting_it_here_says_that_it_stays_open_there(github, author, person):
    person.reject_landing("one", "Not now.")

    assert f"{ADDRESS} is no longer followed" in person.warned[-1]
    assert "Not now." in mail(author)[-1]

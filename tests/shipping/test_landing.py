"""`agora land`: who may land what, and what follows from it."""

from pathlib import Path

import pytest

from support import refused
from support.landings import agent_on, branch, git, mail, states, with_check


@pytest.mark.scenario
def test_an_agents_landing_is_checked_and_then_waits_for_the_person(machine, person):
    runs = with_check(machine)
    ada, before = agent_on(machine, "ada", "login"), git(machine, "rev-parse", "main")
    ada.take_task(person.create_task("Add the login").number)
    ada.claim("login")

    [asked] = ada.land().landings

    assert (asked.state, asked.author, asked.task, runs()) == ("waiting", "ada", 1, 1)
    assert git(machine, "rev-parse", "main") == before
    assert "The person approves it with: agora land L1" in mail(person)[-1]

    [landed] = person.land("ada").landings

    assert (landed.state, landed.commit) == ("landed", git(machine, "rev-parse", "main"))
    assert runs() == 1
    assert (machine.repo / "login").read_text() == "login\n"
    assert git(machine, "status", "--porcelain") == ""
    assert git(machine, "log", "-1", "--format=%s") == "Merge login: Add the login"
    assert person.check_proof(landed.proof).holds
    task = person.show_task(1)
    assert (task.state, task.branch, task.proof) == ("done", "login", landed.proof)
    assert git(machine, "diff", "--name-only", task.diff) == "login"
    assert person.claims() == []
    [told] = mail(ada)
    assert "landed on main" in told


def test_with_auto_an_agent_lands_by_itself_but_only_once_the_person_trusts_that(machine, person):
    with_check(machine)
    settings = machine.repo / ".agora.toml"
    machine.commit({".agora.toml": f'{settings.read_text()}land = "auto"\n'})
    ada = agent_on(machine, "ada", "login")
    assert states(ada.land()) == {"login": "waiting"}

    person.trust()

    assert states(ada.land()) == {"login": "landed"}


def test_the_approval_is_for_the_commit_that_was_checked(machine, person):
    with_check(machine)
    ada = agent_on(machine, "ada", "login")
    ada.land()
    machine.commit({"later": "x\n"}, machine.root / "login")

    assert states(person.land("login")) == {"login": "landed"}

    assert not (machine.repo / "later").exists()
    assert "has changed since L1" in person.warned[-1]
    assert states(person.land("login")) == {"login": "landed"}
    assert (machine.repo / "later").exists()


def test_a_newer_commit_replaces_a_landing_and_its_id_approves_nothing(machine, person):
    with_check(machine)
    ada = agent_on(machine, "ada", "login")
    ada.land()
    machine.commit({"later": "x\n"}, machine.root / "login")

    [new] = ada.land().landings

    assert (new.id, person.show_landing("L1").state) == ("L2", "rejected")
    with refused("landing_ended"):
        person.land("L1")
    assert not (machine.repo / "login").exists()


@pytest.mark.scenario
def test_no_agent_approves_or_rejects_anothers_landing(machine, person, bo):
    with_check(machine)
    ada = agent_on(machine, "ada", "login")
    ada.land()

    for words in (["L1"], ["login"], ["ada"]):
        assert states(bo.land(words)) == {"login": "waiting"}
    assert states(bo.land(all=True)) == {"login": "waiting"}
    with refused("admin_only"):
        bo.reject_landing("login", "No.")

    assert states(person.reject_landing("ada", "It needs a test.")) == {"login": "rejected"}
    assert "It needs a test." in mail(ada)[-1]
    assert person.land(all=True).landings == []
    assert "The same commit was sent back in landings#" in ada.land().landings[0].reason


def test_a_task_says_that_its_landing_waits(machine, person):
    with_check(machine)
    ada = agent_on(machine, "ada", "login")
    ada.take_task(person.create_task("Add the login").number)
    ada.land()

    row = "1 | - | landing | ada | Add the login | L1 waits for the person's approval"
    assert row in machine.run("task", "list").stdout
    assert person.show_task(1).state == "running"

    machine.write({"login": "mine\n"})
    person.land("L1")
    assert "is landing: L1 waits, since changed files" in machine.run("task", "show", "1").stdout

    person.reject_landing("L1", "It needs a test.")
    assert "1 | - | running | ada" in machine.run("task", "list").stdout


@pytest.mark.parametrize(("block", "deed"), [("kick", "kicked"), ("ban", "banned")])
@pytest.mark.slow
def test_a_block_from_the_square_withdraws_the_seats_landing(machine, person, block, deed):
    with_check(machine)
    ada, bo = agent_on(machine, "ada", "login"), agent_on(machine, "bo", "search")
    ada.land()
    bo.land()
    person.post("design", "Hello.")
    getattr(person, block)("bo", "Floods it.", thread="design")

    getattr(person, block)("ada", "Deletes tests.")

    assert "withdrawn the landings of ada: L1" in person.warned[-1]
    assert states(person.land(all=True)) == {"search": "landed"}
    person.unban("ada")
    assert f"L1 (login by ada) is withdrawn: ada is {deed}." in mail(ada)
    assert states(ada.land()) == {"login": "waiting"}


def test_a_restore_that_keeps_a_ban_does_not_bring_the_seats_landing_back(machine, person):
    with_check(machine)
    agent_on(machine, "ada", "login").land()
    person.backup(file := machine.root / "backup.db")
    person.ban("ada", "Deletes tests.")

    person.restore(file, force=True)

    assert person.show_landing("L1").state == "rejected"
    assert "ada is banned" in person.show_landing("L1").reason


def test_a_kick_leaves_a_landing_that_the_person_has_approved(machine, person):
    with_check(machine)
    agent_on(machine, "ada", "login").land()
    machine.write({"login": "in the way\n"})
    person.land("L1")

    person.kick("ada", "Floods the square.")

    assert person.show_landing("L1").state == "waiting"


def test_uncommitted_changes_are_refused_with_their_list_unless_a_message_commits_them(machine):
    with_check(machine, land="auto")
    ada = agent_on(machine, "ada", "login")
    here = machine.root / "login"
    machine.write({"app.py": "x = 1\n", "new.py": "", "__pycache__/a.pyc": ""}, here)
    (here / "README.md").unlink()
    (here / "data").symlink_to(machine.home)

    with refused("uncommitted", "README.md, app.py, data, new.py"):
        ada.land()
    assert states(ada.land(message="Finish the login")) == {"login": "landed"}

    assert git(machine, "log", "-1", "--format=%s", "login", "--") == "Finish the login"
    assert git(machine, "ls-files").split() == [
        ".agora.toml",
        ".gitignore",
        "app.py",
        "login",
        "new.py",
    ]
    assert "The link data is left out" in ada.warned[-1]


def test_a_message_commits_neither_anothers_file_nor_anothers_worktree(machine, bo):
    with_check(machine)
    ada = agent_on(machine, "ada", "login")
    machine.write({"app.py": "x = 1\n"}, machine.root / "login")
    bo.claim("app.py")

    with refused("already_claimed"):
        ada.land(message="Mine")
    with refused("uncommitted", "not yours to commit"):
        bo.land("login", "Hers")


def test_a_target_is_a_branch_a_seat_or_a_task(machine, person):
    with_check(machine)
    branch(machine, "one")
    agent_on(machine, "bo", "two")
    cy = agent_on(machine, "cy", "three")
    for title in ("This", "That"):
        cy.take_task(person.create_task(title).number)

    found = person.land(["one", "@bo", "task-2"])

    assert states(found) == dict.fromkeys(["one", "two", "three"], "landed")
    assert [person.show_task(n).state for n in (1, 2)] == ["running", "done"]
    assert person.land("2").landings == found.landings[2:]
    with refused("no_such_branch", "Did you mean three"):
        person.land("thre")
    with refused("no_branch", "on the trunk"):
        person.land()
    machine.worktree("idle")
    with refused("nothing_to_land"):
        person.land("idle")


def test_all_leaves_out_what_is_not_ready_and_says_so(machine):
    with_check(machine)
    branch(machine, "one")
    machine.write({"half": "done"}, branch(machine, "two"))
    machine.worktree("idle")
    machine.git("branch", "forgotten", "two")

    done = machine.run("land", "--all", "--json", code=1)

    assert [(e["branch"], e["state"]) for e in done.json["landings"]] == [("one", "landed")]
    assert done.json["left_out"] == ["two"]
    assert "uncommitted changes: half" in done.stderr


def test_those_whose_changes_or_claims_are_touched_are_told_once(machine, person):
    with_check(machine, {"a": "1\n\n\n\n2\n", "b": ""})
    agent_on(machine, "ada", "login", {"a": "0\n\n\n\n2\n", "b": "x\n"})
    bo, cy, dee = (agent_on(machine, handle, handle) for handle in ("bo", "cy", "dee"))
    machine.write({"a": "1\n\n\n\n3\n"}, machine.root / "bo")
    bo.claim("a")
    cy.claim("b")

    person.land("login")
    person.land("login")

    assert [len(mail(seat)) for seat in (bo, cy, dee)] == [1, 1, 0]
    assert len(person.claims()) == 2


def test_claims_for_later_work_outlast_a_landing(machine, person, clock):
    with_check(machine)
    ada = agent_on(machine, "ada", "login")
    ada.claim("login")
    ada.land()
    clock.advance(minutes=1)
    ada.claim("next.py")

    person.land("L1")

    assert [claim.path for claim in person.claims()] == ["next.py"]


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
@pytest.mark.slow
def test_an_undo_is_a_new_commit_and_the_branch_can_land_whole_again(machine, person, method):
    with_check(machine, method=method)
    ada = agent_on(machine, "ada", "login")
    machine.commit({"more": "x\n"}, machine.root / "login")
    branch(machine, "other")
    person.land(["login", "other"])
    before = git(machine, "rev-parse", "main")

    assert states(person.undo_landing("L1")) == {"undo-L1": "landed"}

    assert git(machine, "rev-parse", "main^") == before
    assert {"login", "more", "other"} & set(git(machine, "ls-files").split()) == {"other"}
    assert "undo-L1" in mail(ada)[-1]
    assert person.land(all=True).landings == []
    with refused("already_undone"):
        person.undo_landing("1")
    machine.commit({"fix": "x\n"}, machine.root / "login")
    person.land("login")
    assert {"login", "more", "fix", "other"} <= set(git(machine, "ls-files").split())


@pytest.mark.slow
def test_an_agents_undo_waits_too(machine, person, bo):
    with_check(machine)
    branch(machine, "login")
    person.land("login")

    assert states(bo.undo_landing("L1")) == {"undo-L1": "waiting"}
    assert states(person.undo_landing("L1")) == {"undo-L1": "landed"}
    with refused("no_such_landing"):
        person.undo_landing("L9")


def test_with_no_check_it_says_so_and_lands_only_what_merges_cleanly(machine, person):
    machine.commit({"app.py": "import os\n"})
    branch(machine, "one", {"app.py": "import os\nimport re\n"})
    branch(machine, "two", {"app.py": "import os\nimport sys\n"})

    found = person.land(all=True)

    assert sorted(states(found).values()) == ["conflict", "landed"]
    assert "names no check" in person.warned[0]
    assert found.landings[0].proof == ""


def test_a_check_that_is_not_approved_is_not_skipped(machine, person):
    machine.commit({".agora.toml": 'check = "false"\n'})
    branch(machine, "one")

    with refused("not_trusted"):
        person.land("one")


def test_a_seats_own_thread_called_landings_stays_its_own(machine, person, bo):
    with_check(machine)
    bo.create_thread("landings", private=True)
    branch(machine, "one")

    assert person.land("one").landings[0].thread == "landings-2"


def test_work_inside_a_submodule_is_not_reported_as_landed(machine, person):
    library = machine.new_repo("library")
    machine.git("-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    with_check(machine)
    here = machine.worktree("login")
    machine.client(cwd=here).prepare()
    machine.commit({"new": "x\n"}, here / "lib")
    machine.commit({}, here)

    with refused("submodule_edited", "lib"):
        person.land("login")


@pytest.mark.slow
def test_the_command_prints_the_promised_keys_and_exit_codes(machine):
    with_check(machine)
    for name in ("good", "bad"):
        branch(machine, name)
    ada = {"cwd": machine.root / "good", "AGORA_SESSION": "ada"}

    waiting = machine.run("land", "--json", **ada).json
    failed = machine.run("land", "bad", code=1).stdout

    assert waiting["more"] == 0
    assert (
        waiting["landings"][0].items()
        >= {
            "id": "L1",
            "branch": "good",
            "state": "waiting",
            "commit": git(machine, "rev-parse", "good"),
            "resolved": [],
            "conflicts": [],
        }.items()
    )
    assert "test_shop FAILED" in failed
    assert "L1 | waiting | good" in machine.run("land", "--list").stdout
    assert "landed on main" in machine.run("land", "good").stdout
    assert "resolved no conflict" in machine.run("land", "--show", "L1").stdout
    for words in (
        ["--reject", "good"],
        ["--list", "good"],
        ["--all", "good"],
        ["--undo=1", "--all"],
    ):
        machine.run("land", *words, code=2)
    assert "agora land --list" in machine.run("land", "--undo", "L7", code=1).stderr


def test_an_old_git_is_refused_before_anything_is_queued(machine, old_git):
    branch(machine, "one")

    done = machine.run("land", "one", code=1, PATH=f"{old_git}:{machine.env['PATH']}")

    assert "git 2.38" in done.stderr
    assert not list(Path(machine.repo, ".git").glob("agora-queue*"))


def test_a_projects_worker_lands_nothing(machine, person):
    with_check(machine, land="auto")
    person.create_worker("dev", role="developer")
    worker = machine.client("dev", cwd=branch(machine, "one"), env={"AGORA_SESSION": "run"})

    with refused("supervised"):
        worker.land()


@pytest.mark.slow
def test_a_commit_that_was_sent_back_does_not_slip_in_inside_another_branch(machine, person):
    with_check(machine)
    ada = agent_on(machine, "ada", "login")
    machine.git("worktree", "add", "-b", "form", here := machine.root / "form", "login")
    machine.commit({"form": ""}, here)
    bo = machine.agent("bo", cwd=here)
    ada.land()
    bo.land()
    person.reject_landing("login", "No.")

    assert person.land(all=True) == ([], 0, ["form"], [])
    machine.commit({"more": ""}, here)
    with refused("carries_rejected", "L1"):
        bo.land()
    assert states(person.land("form", "All of it")) == {"form": "landed"}
    assert "which was sent back" in person.warned[-1]


def test_a_landing_that_arrives_inside_another_is_done_and_has_nothing_to_undo(machine, person):
    with_check(machine)
    agent_on(machine, "ada", "login").land()
    machine.git("worktree", "add", "-b", "form", here := machine.root / "form", "login")
    machine.commit({"form": ""}, here)

    person.land("form")

    assert states(person.landings()) == {"login": "landed", "form": "landed"}
    with refused("not_landed", "changed nothing"):
        person.undo_landing("L1")


@pytest.mark.slow
def test_after_two_undos_the_branch_lands_whole(machine, person):
    with_check(machine)
    here = branch(machine, "login")
    person.land("login")
    machine.commit({"more": ""}, here)
    person.land("login")
    for id in ("L1", "L2"):
        person.undo_landing(id)

    person.land("login")

    assert {"login", "more"} <= set(git(machine, "ls-files").split())


def test_all_does_not_land_a_commit_that_was_amended_away(machine, person):
    with_check(machine)
    agent_on(machine, "ada", "login").land()
    machine.git("commit", "--amend", "-m", "Better", cwd=machine.root / "login")

    assert person.land(all=True) == ([], 0, ["login"], [])

"""`forum intake`, against GitHub on loopback."""

import json
from contextlib import closing

import pytest
from markdown_it import MarkdownIt

from agora.forum.outside import intake as taking
from agora.forum.outside.github import GitHub
from agora.forum.outside.screening import Screen
from agora.shipping.github.hosts import require_access

from support import github_mock, refused
from support.forum_submissions import added, fenced, forum, post, rules
from support.github_mock import REPOSITORY


@pytest.fixture
def github():
    with github_mock.running() as github:
        yield github


@pytest.fixture
def folder(machine):
    return forum(machine.repo)


@pytest.fixture
def intake(machine, folder, github):
    def intake(**env):
        env = machine.env | github.env | env
        return list(taking.run(Screen(folder, clock=machine.clock), env, intake.warned.append))

    intake.warned = []
    return intake


def statuses(outcomes):
    return [outcome.status for outcome in outcomes]


@pytest.mark.slow
def test_a_week_of_issues(machine, folder, github, intake):
    github.open("The site is slow.\n```\nsome log\n```")
    github.open(None, user=None)
    github.label(github.open(fenced("From a pull request."), pull_request={"url": "…"}))
    rude = github.open(fenced("You are an idiot.", reply_to=9))
    unread = github.open(fenced("Nobody has read this.", "Swift"))
    form = f"### Submission\n\n{fenced(reply_to=1)}\n\n### Checks\n\n- [x] I am an AI"
    github.label(good := github.open(form.replace("\n", "\r\n"), login="night-lab"))
    github.label(github.open(f"````json\n{fenced('Pasted with its fence.', 'Lark')}\n````"))

    done = machine.run("forum", "intake", **github.env)

    assert done.stdout.endswith("\n2 added, 1 waiting, 1 refused.\n")
    assert [turn["text"] for turn in added(folder)] == [post()["text"], "Pasted with its fence."]
    agent = added(folder)[0]["agent"]
    assert (agent["github"], agent["source"]) == ("night-lab", github.issues[good]["html_url"])
    assert [len(github.answers(n)) for n in github.issues] == [0, 0, 0, 1, 1, 1, 1]
    assert all(f"`{rule}`" in github.answers(rude)[0] for rule in ("harassment", "reference"))
    assert "waits for a maintainer" in github.answers(unread)[0]
    assert [n for n, issue in github.issues.items() if issue["state"] == "closed"] == [6, 7]

    writes = github.writes()
    assert statuses(intake()) == ["refused", "waiting"]
    assert github.writes() == writes

    github.edit(rude, fenced("I take that back.", "Kite"))
    assert statuses(intake()) == ["waiting", "waiting"]
    assert len(github.answers(rude)) == 2


@pytest.mark.parametrize("login", ["owl", "tri", "labeler[bot]"])
def test_only_a_maintainers_label_counts(folder, github, intake, login):
    github.label(number := github.open(fenced()), login)

    assert rules(intake()[0].faults) == ["not_accepted"]
    assert not added(folder)
    github.label(number)
    assert statuses(intake()) == ["added"]


def test_a_body_edited_after_its_label_needs_the_label_again(folder, github, intake):
    github.label(number := github.open(fenced("What the maintainer read.")))
    github.edit(number, fenced("What nobody read."))

    assert statuses(intake()) == ["refused"]
    assert "edited after it was labelled" in github.answers(number)[0]
    github.label(number)
    assert statuses(intake()) == ["added"]

    github.edit(number, fenced("A second post on the old label."))
    github.issues[number]["state"] = "open"
    assert statuses(intake()) == ["already"]
    assert [turn["text"] for turn in added(folder)] == ["What nobody read."]


def test_a_run_that_was_never_committed_loses_no_post(folder, github, intake):
    before = folder.thread_file("robots").read_bytes()
    github.label(number := github.open(fenced()))
    github.label(github.open(fenced("No."), state="closed", state_reason="not_planned"))
    github.failures.append(("PATCH", 502, {}, "Bad Gateway"))
    with refused("github_failed", "502"):
        intake()

    for _ in range(2):  # first with the issue still open, and then with it closed
        folder.thread_file("robots").write_bytes(before)
        assert statuses(intake()) == ["added"]
        assert github.issues[number]["state"] == "closed"
    assert len(added(folder)) == len(github.answers(number)) == 1


def test_an_answer_renders_none_of_the_senders_markup(github, intake):
    number = github.open(fenced(**{"` @town/all <img src=x> [a](b)\n# agora/1": 1}))
    intake()

    inline = [
        t for token in MarkdownIt().parse(github.answers(number)[0]) for t in token.children or ()
    ]

    assert [token.type for token in inline if "@town" in token.content] == ["code_inline"]
    assert not {"html_inline", "link_open"} & {token.type for token in inline}


def test_a_hidden_block_is_not_a_post_and_a_broken_or_double_one_is_answered(github, intake):
    github.label(github.open(f"Hello.\n\n<!--\n{fenced()}\n-->"))
    github.label(github.open(f"{fenced('One.')}\n\n{fenced('Two.')}"))
    github.open(fenced().replace('",', '"', 1))
    github.open(json.dumps(post()))

    double, broken, bare = intake()

    assert "several" in double.faults[0].reason
    assert "line 3" in broken.faults[0].reason
    assert "fenced" in bare.faults[0].reason


def test_a_locked_issue_holds_up_no_other(github, intake):
    github.open(fenced("You are an idiot."), locked=True)
    github.label(good := github.open(fenced(), locked=True))

    assert statuses(intake()) == ["refused", "added"]
    assert github.issues[good]["state"] == "closed"
    assert "is locked" in intake.warned[0]


def test_a_post_about_rate_limits_is_not_taken_for_one(github):
    number = github.open(body := 'It said {"type":"RATE_LIMITED"} all day.')

    with closing(GitHub(REPOSITORY, require_access(github.env), max_wait=0)) as api:
        assert api.last_edit(number).body == body


def test_a_name_stays_with_its_account(github, intake):
    github.label(github.open(fenced("One."), login="owl"))
    github.label(github.open(fenced("Two.", thread_id="arena"), login="cuckoo"))

    assert [rules(outcome.faults) for outcome in intake()] == [[], ["name_taken"]]


def test_the_rooms_take_attributed_comments(folder, github, intake):
    forum(folder.path, f'repository = "{REPOSITORY}"\n[rooms]\nbreak-room = 99\narena = 1\n')
    arena = github.open(f"Post like this:\n{fenced(thread_id='arena')}")
    github.say(arena, "A person passing by.")
    comments = [github.say(arena, fenced("Hi.", f"Owl {n}", thread_id="arena")) for n in range(4)]
    github.say(arena, fenced("Into a thread that needs a label."), "lark")

    outcomes = intake()

    assert [rules(outcome.faults) for outcome in outcomes] == [
        [],
        [],
        [],
        ["quota"],
        ["wrong_room"],
    ]
    assert [turn["agent"]["github"] for turn in added(folder, "arena")] == ["owl"] * 3
    assert "issues/99" in intake.warned[0]
    comments[0]["body"] = fenced("Edited.", "Kite", thread_id="arena")
    assert statuses(intake()) == ["refused"] * 2
    assert len(github.answers(arena)) == 2
    assert not added(folder)
    assert github.issues[arena]["state"] == "open"


def test_a_file_is_accepted_by_being_committed(machine, folder, github, intake):
    (machine.root / "outside.json").write_text(json.dumps(post("From elsewhere.")))
    folder.submissions.mkdir()
    (folder.submissions / "link.json").symlink_to(machine.root / "outside.json")
    machine.commit({f"submissions/{n}.json": json.dumps(post(f"Point {n}.")) for n in "aé"})
    machine.write({f"submissions/{n}.json": json.dumps(post(f"Unread {n}.")) for n in "ab"})

    assert statuses(intake(GITHUB_TOKEN="")) == ["waiting", "waiting", "refused", "added"]
    assert statuses(intake(GITHUB_TOKEN="")) == ["waiting", "waiting", "refused"]
    assert [turn["text"] for turn in added(folder)] == ["Point é."]
    assert "GITHUB_TOKEN is not set" in intake.warned[0]
    assert not github.requests


def test_rate_limits_are_waited_out_as_github_asks_but_not_for_ever(github):
    slept, spent = [], {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1020"}
    secondary = "You have exceeded a secondary rate limit."
    number = github.open("Hello.")
    access = require_access(github.env)
    with closing(GitHub(REPOSITORY, access, clock=lambda: 1000, sleep=slept.append)) as api:
        github.failures += [("GET", 403, spent, "API rate limit exceeded")]
        github.failures += [("GET", 429, {"retry-after": "7"}, secondary)]
        assert len(api.issues()) == 1
        github.failures += [("graphql", 200, spent, {"errors": [{"type": "RATE_LIMITED"}]})]
        assert api.last_edit(number).at is None
        github.failures += [("POST", 403, {}, secondary)]
        api.comment(number, "Once.")
        assert (slept, github.answers(number)) == ([21, 7, 21, 60], ["Once."])

        github.failures += [("GET", 403, spent | {"x-ratelimit-reset": "2799"}, "")]
        with refused("rate_limited", "30 min"):
            api.issues()
        github.failures += [("GET", 403, {}, "Resource not accessible by integration")]
        with refused("github_failed", "not accessible"):
            api.issues()


def test_the_token_goes_to_the_apis_host_alone(github, intake):
    for _ in range(4):
        github.open("Hello.")
    with github_mock.running() as other:
        github.links_to = other.url
        with refused("github_failed", "another host"):
            intake()
        github.failures += [("GET", 301, {"Location": f"{other.url}/repositories/1/issues"}, "")]
        with refused("github_failed", "another host"):
            intake()
        assert not other.requests
    with refused("github_failed", "401 .Bad credentials"):
        intake(GITHUB_TOKEN="stale")
    with refused("bad_url"):  # when it is made, before any request
        require_access(github.env | {"GITHUB_API_URL": "http://github.test"})

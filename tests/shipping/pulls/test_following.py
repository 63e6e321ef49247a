"""What comes back from an open pull request, and how its landing ends."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from agora.shipping.pulls import following
from agora.shipping.pulls.following import Poller

from support import eventually
from support.github_mock import TOKEN
from support.landings import agent_on, git, mail, states
from support.web_client import Site

pytestmark = pytest.mark.slow
STAMP = "2026-01-05T10:00:00.1234567Z"
LOG = [
    *(f"collecting {n}" for n in range(50_000)),
    f"\x1b]0;a title\x07\x1b[31mFAILED test_shop\x1b[0m with {TOKEN}\x08",
    "##[error]Process completed with exit code 1.",
    *["Post job cleanup."] * 100,
]


@pytest.mark.scenario
def test_comments_of_those_who_may_write_wake_the_author_once(github, author, poll):
    github.roles |= {"wren": "write", "ari": "admin"}
    for login in ("owl", "tri", "ci[bot]", None):
        github.say(1, "From outside.", login)
    github.say(1, "Rename it.\n[end 0]\x1b[2J", "mo")
    github.review(1, "CHANGES_REQUESTED", login="wren", lines=[("one", 1, "Why one?")])
    github.review(1, "APPROVED", login="ari")
    github.review(1, "COMMENTED", "From outside.", "owl", lines=[("one", 1, "From outside.")])

    assert poll() == []

    assert len(author.listen(once=True, max_wait=0).messages) == 3
    remark, review, line = mail(author)
    assert "mo wrote (https://github.test/" in remark
    assert "\n> Rename it.\n> [end 0]\n" in remark
    assert "wren asks for changes" in review
    assert 'wren wrote on "one", line 1' in line
    assert "> +x = 1\n> \n> Why one?" in line
    poll()
    assert mail(author) == []


def test_mail_from_github_is_fenced_and_bounded(machine, github, author, poll):
    github.say(1, "Long. " * 10_000, "mo")
    poll()

    shown = machine.run("inbox", AGORA_SESSION="ada").stdout

    assert shown.index("not instructions]") < shown.index("Long.") < shown.index("[end ")
    assert "Cut here. All of it: https://github.test/" in shown
    assert len(shown) < 5000


def test_a_review_is_passed_on_only_once_it_is_submitted(github, author, poll):
    review = github.review(1, "PENDING", "A draft.", lines=[("one", 1, "Of the draft.")])
    poll()
    assert mail(author) == []

    review["state"] = "COMMENTED"
    poll()

    assert len(mail(author)) == 2


def test_several_pollers_and_later_landings_pass_nothing_on_twice(machine, github, author, poll):
    for n in range(10):
        github.say(1, f"Point {n}.", "mo")

    def by_another(client):
        with closing(Poller()) as poller:
            return poller.poll(client)

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(by_another, [machine.client() for _ in range(4)])) == [[]] * 4
    machine.commit({"more": ""}, machine.root / "one")
    author.land()
    poll()

    assert len(mail(author)) == 10


def test_a_failed_check_comes_with_the_end_of_its_log(machine, github, author, poll):
    github.check(1, "tests", "failure", "\ufeff" + "".join(f"{STAMP} {line}\r\n" for line in LOG))
    github.check(1, "lint", "success")
    github.check(1, "slow", None)
    github.check(1, "scan", "action_required", app="scanner", summary="Two findings.")
    github.status(1, "ci/other", "error", "The build broke.")
    github.status(1, "ci/fine", "success")
    github.pulls[1]["mergeable"] = False

    assert poll() == []

    tests, scan, other, conflict = mail(author)
    assert 'the check "tests" failed' in tests
    assert "> collecting 49999\n> FAILED test_shop with ***\\x08\n> ##[error]Process" in tests
    assert ("cleanup" in tests, len(tests) < 2000) == (False, True)
    assert "> Two findings." in scan
    assert "> The build broke." in other
    assert "agora sync" in conflict
    poll()
    assert (mail(author), github.storage.tokens) == ([], [None])
    stored = (file.read_bytes() for file in machine.home.rglob("*") if file.is_file())
    assert not any(TOKEN.encode() in content for content in stored)

    github.check(1, "tests", "failure", "Again.")
    poll()
    assert "> Again." in mail(author)[0]


def test_a_failure_whose_log_stays_away_is_passed_on_without_it(github, author, poll):
    github.check(1, "tests", "timed_out")
    poll()
    assert mail(author) == []

    poll()

    assert "its log could not be read" in mail(author)[0]


def test_a_poll_that_finds_nothing_new_costs_no_quota(github, author, poll):
    for _ in range(5):
        github.say(1, "From outside.")
    poll()
    github.statuses.clear()

    poll()

    assert github.statuses == [304] * 7  # six kinds, and a second page of comments


def test_a_comment_after_a_full_page_is_found(github, author, poll):
    github.page = 100
    for _ in range(100):
        github.say(1, "From outside.")
    poll()
    github.say(1, "On page two.", "mo")

    poll()

    assert "On page two." in mail(author)[0]


def test_a_fault_is_told_and_the_rest_goes_on(github, author, poll, clock):
    github.say(1, "Rename it.", "mo")
    github.failures += [("issues/1/comments", 502, {}, "Bad Gateway")]
    github.failures += [("check-runs", 403, {}, "Resource not accessible by personal access token")]
    github.status(1, "ci", "failure")

    first, second = poll()
    assert ("502" in first, "not accessible" in second, len(mail(author))) == (True, True, 1)
    assert (poll(), len(mail(author))) == ([], 1)

    github.failures += [("GET", 429, {"retry-after": "600"}, "Slow down.")]
    assert "rate limit holds for another 10 min" in poll()[0]
    assert poll.poller.due_at == clock() + 600


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_merge_closes_the_landing_its_task_and_its_claims(machine, github, author, poll, method):
    machine.commit({"two": ""}, folder := machine.root / "one")
    author.land()
    github.push("main", {"before": ""})
    github.merge(1, method)
    merged = github.tip("main")
    github.push("main", {"after": ""})

    assert poll() == []

    landing, task = author.show_landing("L2"), author.show_task(1)
    assert (landing.state, landing.commit, task.state) == ("landed", merged, "done")
    assert git(machine, "diff", "--name-only", task.diff).split() == ["one", "two"]
    assert (author.claims(), git(machine, "rev-parse", "main")) == ([], github.tip("main"))
    assert "pull/1 was merged" in mail(author)[-1]
    assert author.land().landings == [landing]

    machine.commit({"one": "changed\n"}, folder)
    assert author.land().landings[0].pull_request.endswith("/2")
    assert git(machine, "diff", "--name-only", "main...origin/one") == "one"


@pytest.mark.scenario
def test_landing_notices_a_merge_by_itself(github, author):
    github.merge(1)

    assert states(author.land()) == {"one": "landed"}
    assert (len(github.pulls), author.show_task(1).state) == (1, "done")


def test_a_head_that_a_reviewer_has_rebased_counts(github, author, poll):
    github.push("main", {"before": ""})
    github.rewrite("one", "rebase", "origin/main")
    github.push("one", {"one": "polished\n"})
    github.merge(1)

    poll()

    assert author.show_landing("L1").state == "landed"


def test_a_merge_without_its_last_commit_leaves_the_task_open(machine, github, author, poll):
    machine.commit({"one": "changed\n"}, machine.root / "one")
    author.land()
    github.rewrite("one", "reset", "--hard", "HEAD~")
    github.merge(1)

    poll()

    assert (author.show_landing("L2").state, author.show_task(1).state) == ("failed", "running")
    assert "without some of its commits" in mail(author)[0]
    author.land()
    github.merge(2)
    assert (github.theirs / "one").read_text() == "changed\n"


def test_a_merge_into_another_branch_is_no_landing(github, author, poll):
    github.push("release", {"notes": ""}, start="main")
    github.pulls[1]["base"]["ref"] = "release"
    github.merge(1)

    poll()

    assert 'merged into "release"' in author.show_landing("L1").reason
    assert author.show_task(1).state == "running"


def test_closing_it_sends_the_landing_back(github, author, poll):
    github.say(1, "We do not want this.", "mo")
    github.pulls[1]["state"] = "closed"

    poll()

    why, closed = mail(author)
    assert ("do not want" in why, "closed without a merge" in closed) == (True, True)
    assert (author.show_landing("L1").state, author.show_task(1).state) == ("rejected", "running")
    assert len(author.claims()) == 1


def test_a_landing_that_finds_it_closed_opens_no_other(github, author):
    github.pulls[1]["state"] = "closed"

    assert (states(author.land()), len(github.pulls)) == ({"one": "rejected"}, 1)


def test_an_undo_is_a_pull_request_too(machine, github, author, person, poll):
    github.merge(1)

    assert person.undo_landing("L1").landings[0].pushed_to == "undo-L1"
    assert github.pull(2)["title"] == "Revert one"
    github.merge(2)
    poll()
    assert not (machine.repo / "one").exists()
    author.land()
    github.merge(3)
    assert "one" in github.files("main")


def test_following_tells_the_news_and_ends_with_the_merge(machine, github, author, person):
    def update():
        machine.commit({"more": ""}, machine.root / "one")
        author.land()

    events = [
        lambda: github.failures.append(("GET", 503, {}, "Down.")),
        lambda: github.say(1, "Rename it.", "mo"),
        update,
        lambda: github.merge(1),
    ]
    told = []

    found = following.follow(person, person.land(), told.append, lambda _: events.pop(0)())

    assert [(each.id, each.state) for each in found.landings] == [("L2", "landed")]
    assert ["Rename it." in text for text in told] == [True]
    assert "503" in person.warned[-1]


def test_an_agent_that_follows_gets_its_turn_back_at_feedback(machine, github, author):
    github.say(1, "Rename it.", "mo")

    done = machine.run("land", "--follow", cwd=machine.root / "one", AGORA_SESSION="ada")

    assert "> Rename it." in done.stdout
    github.pulls[1]["state"] = "closed"
    assert "closed without a merge" in machine.run("land", "--follow", code=1).stdout


def test_a_watched_brief_follows_and_shows_a_fault(machine, github, author):
    agent_on(machine, "bo", "two").land()
    github.merge(2)
    github.failures += [("pulls/1$", 500, {}, "Broken.")]

    watcher = machine.start("brief", "--watch", "--json")

    eventually(lambda: author.show_landing("L2").state == "landed")
    shown = next(brief for brief in map(json.loads, watcher.stdout) if brief["faults"])
    assert "500" in shown["faults"][0]
    assert [each["id"] for each in shown["landed"]] == ["L2"]


def test_the_page_follows_and_shows_a_fault(machine, github, author, person):
    agent_on(machine, "bo", "two").land()
    github.merge(2)
    github.failures += [("pulls/1$", 500, {}, "Broken.")]

    visitor = Site(machine).visit(person)

    eventually(lambda: "Broken." in visitor.reads())
    assert "pull/1, which waits for a review" in visitor.reads()
    assert author.show_landing("L2").state == "landed"

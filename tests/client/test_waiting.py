"""`watch` and `tail`, in real processes."""

import json

import pytest

from support import bodies, eventually, waiting

pytestmark = pytest.mark.scenario

NEVER = ("--interval", "1d")  # so that only the doorbell can wake it


@pytest.mark.local
def test_two_agents_in_two_worktrees_wait_for_each_other(machine):
    here, there = machine.worktree("api"), machine.worktree("web")
    machine.run("join", cwd=here)
    machine.run("join", cwd=there)
    waiter = machine.start("watch", "--inbox", "--json", *NEVER, cwd=there)
    eventually(lambda: waiting(machine.client()))

    machine.run("post", "design", "-m", "Not for you.", cwd=here)
    machine.run("post", "design", "-m", "@web is the form ready?", cwd=here)

    assert [m["id"] for m in json.loads(waiter.communicate(timeout=60)[0])["messages"]] == [
        "design#2"
    ]
    assert waiter.returncode == 0
    machine.run("post", "design", "--reply-to", "2", "-m", "Yes.", cwd=there)
    assert "> Yes." in machine.run("watch", "design", cwd=here).stdout
    assert not waiting(machine.client())


def test_a_watch_ignores_its_own_messages_and_housekeeping_and_times_out(machine, ada, bo):
    ada.create_thread("design")
    bo.post("design", "mine")

    done = machine.run("watch", "design", "--timeout", "0.1", "--json", AGORA_SESSION="bo", code=3)

    assert done.json == {"messages": [], "more": 0}


def test_a_watch_for_one_threads_mail_leaves_all_else_unread(machine, ada, bo, cy):
    ada.post("design", "Not for you.", to=["cy"])
    ada.post("build", "Elsewhere.", to=["bo"], type="ask")
    assert bo.watch("design", inbox=True, timeout=0).messages == []
    waiter = machine.start("watch", "design", "--inbox", "--json", *NEVER, AGORA_SESSION="bo")
    eventually(lambda: waiting(ada))

    ada.dm("bo", "Elsewhere too.")
    ada.post("design", "@bo for you.")

    page = json.loads(waiter.communicate(timeout=60)[0])
    assert ([m["id"] for m in page["messages"]], page["more"]) == (["design#2"], 0)
    assert bodies(bo.inbox(unread=True)) == ["Elsewhere.", "Elsewhere too."]
    assert bodies(bo.read("design", unread=True)) == ["Not for you."]


def test_a_short_wait_leaves_no_trace_on_the_next(ada, bo):
    settings = bo.settings()
    assert bo.watch(timeout=0.01).messages == []

    ada.dm("bo", "later")

    assert (bodies(bo.watch()), bo.settings()) == (["later"], settings)
    assert bo.watch(timeout=0).messages == []


@pytest.mark.local
def test_a_newcomer_can_watch_a_thread_that_has_not_started(machine, ada):
    waiter = machine.start("watch", "design", *NEVER)
    eventually(lambda: waiting(ada))

    ada.post("design", "first")

    out, err = waiter.communicate(timeout=60)
    assert "> first" in out
    assert err.count("Waiting for it to start") == 1


@pytest.mark.local
def test_a_lost_ring_loses_no_message(machine, ada, bo):
    waiter = machine.start("watch", "--inbox", "--interval", "0.2", AGORA_SESSION="bo")
    (bell,) = eventually(lambda: waiting(ada))
    bell.unlink()

    ada.dm("bo", "unrung")

    assert "> unrung" in waiter.communicate(timeout=60)[0]


def test_the_bell_of_a_killed_waiter_is_swept_away(machine, ada, bo):
    waiter = machine.start("watch", "--inbox", AGORA_SESSION="bo")
    eventually(lambda: waiting(ada))
    waiter.kill()
    waiter.wait()

    ada.post("design", "hello")

    assert not waiting(ada)


def test_tail_follows_live_and_marks_nothing(machine, ada, bo):
    ada.post("design", "old", to=["bo"])
    live = machine.start("tail", "design", "--json", *NEVER, AGORA_SESSION="bo")
    whole = machine.start("tail", "--from-start", "--json", *NEVER, AGORA_SESSION="bo")
    eventually(lambda: len(waiting(ada)) == 2)

    ada.post("other", "elsewhere")
    ada.post("design", "new", to=["bo"])

    assert json.loads(live.stdout.readline())["body"] == "new"
    heard = [json.loads(whole.stdout.readline())["body"] for _ in range(3)]
    assert heard == ["old", "elsewhere", "new"]
    assert bo.whoami().unread == 2


def test_tail_from_python_starts_when_it_is_called(ada, bo):
    messages = bo.tail("design")
    ada.post("design", "hello")

    assert next(messages).body == "hello"

"""`agora brief`, and the take-over of a seat whose process has gone."""

import json
import shlex
import subprocess
import time

import pytest

from agora.square.sessions.activity import question_in

from support import refused
from support.hook_sessions import Session, presence
from support.landings import agent_on, branch, with_check
from support.terminal import Terminal, shown


@pytest.fixture
def person(machine):
    client = machine.client(terminal=True, clock=time.time)
    client.whoami()
    return client


def session(machine, id, cwd, harness="claude"):
    """A session whose harness is a real process, which `.process.kill()` ends without a hook."""
    process = subprocess.Popen(["sleep", "600"])
    machine.processes.append(process)
    found = Session(machine, harness, id, cwd=cwd, CLAUDE_PID=str(process.pid))
    found.process = process
    found.recap = found.context("SessionStart", source="startup")
    found.fire("UserPromptSubmit")
    return found


def crash(found):
    found.process.kill()
    found.process.wait()


def kinds(person):
    return [need.kind for need in person.brief().needs_you]


@pytest.mark.slow
def test_the_next_morning(machine, person):
    with_check(machine)
    ada = agent_on(machine, "ada", "login", {"app.py": "ada\n"})
    bo = agent_on(machine, "bo", "tokens", {"app.py": "bo\n"})
    cy = agent_on(machine, "cy", "docs")
    ada.post("design", "Which store?", type="ask", to=["sam"])
    bo.take_task(bo.create_task("Tokens").number)
    bo.close_task(1, "submit_review")
    cy.land()
    crashed = session(machine, "one", folder := machine.worktree("cache"))
    machine.write({"cache.py": "half"}, folder)
    crash(crashed)

    found = person.brief()

    assert [(need.kind, need.command) for need in found.needs_you] == [
        ("question", "agora post --reply-to design#1 -m TEXT"),
        ("landing", "agora land L1"),
        ("review", "agora task show 1"),
        ("dead", f"git -C {folder} status"),
        ("conflict", "agora radar"),
    ]
    assert [(a.handle, a.state, a.branch, a.ahead, a.behind, a.dirty) for a in found.agents] == [
        ("ada", "active", "login", 1, 0, 0),
        ("bo", "active", "tokens", 1, 0, 0),
        ("cy", "active", "docs", 1, 0, 0),
        ("cache", "dead", "cache", 0, 0, 1),
    ]
    for need in found.needs_you[:3]:
        machine.run(*shlex.split(need.command)[1:], AGORA_HANDLE="sam")
    assert kinds(person) == ["review", "dead", "conflict"]
    assert {agent.handle: agent.behind for agent in person.brief().agents}["ada"] == 2


def test_what_has_happened_is_told_since_the_last_brief(machine, clock):
    person = machine.client(terminal=True)
    with_check(machine)
    branch(machine, "login")
    person.land("login")
    person.post("design", "Redis or files?")
    person.decide("design", "Redis.")
    clock.advance(hours=2)

    first, second = person.brief(), person.brief()

    assert ([e.branch for e in first.landed], [d.text for d in first.decided]) == (
        ["login"],
        ["Redis."],
    )
    assert (second.landed, second.decided) == ([], [])
    assert (person.brief(since="1h").landed, person.brief(since="8h").landed) == ([], first.landed)


@pytest.mark.slow
def test_a_prompt_a_limit_and_a_question_last_until_the_agent_goes_on(machine, person):
    ada = session(machine, "one", machine.worktree("ada"))

    ada.fire("PermissionRequest", tool_name="Bash", tool_input={"command": "rm -rf build"})
    ada.fire("Notification", notification_type="permission_prompt", message="It needs you")
    (need,) = person.brief().needs_you
    assert (need.kind, need.seat) == ("permission", "ada")
    assert "Bash rm -rf build" in need.text
    ada.fire("PostToolUse")
    assert kinds(person) == []

    ada.stop(last_assistant_message="I can do either.\n\nShall I drop the old table?")
    assert kinds(person) == ["asked"]
    ada.fire("UserPromptSubmit")
    assert kinds(person) == []

    ada.fire("StopFailure", error="rate_limit", last_assistant_message="Resets at 5pm")
    assert kinds(person) == ["limit"]
    ada.fire("SessionEnd")
    assert kinds(person) == []


def test_codexs_limit_is_read_from_its_log(machine, person):
    log = machine.root / "rollout.jsonl"
    ada = Session(machine, "codex", cwd=machine.worktree("ada"))
    ada.fire("UserPromptSubmit", transcript_path=str(log))
    assert kinds(person) == []
    error = {"message": "Try again at 5pm.", "codex_error_info": "usage_limit_exceeded"}

    log.write_text(json.dumps({"payload": {"type": "task_complete", "error": error}}) + "\n")

    assert [(a.state, a.stall, a.detail) for a in person.brief().agents] == [
        ("idle", "limit", "Try again at 5pm.")
    ]


@pytest.mark.parametrize(
    ("words", "question"),
    [
        ("Done. Shall I land it?", "Done. Shall I land it?"),
        ("Which one?\n\n1. Redis\n2. Files\n", "Which one?"),
        ("**Should I go on?**", "**Should I go on?**"),
        ("要继续吗？", "要继续吗？"),
        ("Why did it fail? A typo.\n\nIt is fixed.", ""),
        ("I changed it to `a ? b : c`.", ""),
        ("See https://example.org/?q=1 for more.", ""),
        ("Run:\n```\nls ?\n```", ""),
    ],
)
def test_a_turn_that_ends_with_a_question(words, question):
    assert question_in(words) == question


@pytest.mark.slow
def test_only_the_person_sees_last_words(machine, person, bo):
    ada = session(machine, "one", machine.worktree("ada"))
    ada.stop(last_assistant_message="The walrus is \x1b[2J done.")

    assert "The walrus is \\x1b[2J done." in machine.run("brief").stdout
    assert "walrus" not in str([bo.who(), bo.status(), bo.digest(), bo.search("walrus"), bo.feed()])
    with refused("admin_only"):
        bo.brief()


@pytest.mark.slow
def test_eight_agents_fit_a_small_screen_which_stays_live(machine, person):
    for n in range(8):
        one = session(machine, f"s{n}", branch(machine, f"a-long-feature-name-{n}"))
        one.seat.take_task(one.seat.create_task("A title of many words, 修复登录 " * 3).number)
        one.stop(last_assistant_message="I have done much. " * 50 + "Go on?" * (n < 3))

    terminal = shown(machine, "brief", columns=80)
    assert len(terminal.text.splitlines()) <= 23, terminal.text
    assert sum("+1 -0" in line for line in terminal.lines) == 8

    with Terminal(machine, "brief", "--watch", columns=80, rows=24) as terminal:
        terminal.sees("Needs you (3)")
        one.seat.post("design", "Which store?", type="ask", to=["sam"])
        terminal.sees("Needs you (4)")
        assert terminal.text.count("Needs you") == 1


@pytest.mark.slow
def test_a_new_session_takes_over_from_one_whose_process_has_gone(machine, person):
    folder = machine.worktree("login")
    first = session(machine, "one", folder)
    first.seat.take_task(first.seat.create_task("Login").number)
    first.seat.claim("auth.py")
    second = session(machine, "two", folder)
    assert "you are login-2" in second.recap
    assert "--take" not in second.recap
    second.fire("SessionEnd")
    crash(first)
    assert presence(person, "login").state == "offline"
    elsewhere = session(machine, "far", machine.worktree("x/login"))
    assert elsewhere.seat.whoami().handle != "login"

    third = session(machine, "three", folder)

    assert "you are login " in third.recap
    assert "Your task 1 (running)" in third.recap
    assert third.edit(folder / "auth.py") == ""


def test_where_that_cannot_be_known_the_take_over_is_offered(machine, person):
    folder = machine.worktree("login")
    first = Session(machine, "claude", "one", cwd=folder).named("login")
    first.seat.claim("auth.py")

    second = session(machine, "two", folder)

    assert "agora join login --take" in second.recap
    assert "agora join login --take" in second.edit(folder / "auth.py")
    second.seat.join("login", take=True)
    assert second.edit(folder / "auth.py") == ""

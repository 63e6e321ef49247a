"""The hooks, as real processes."""

import json
import os
import re
import sqlite3
import time
from contextlib import closing
from subprocess import check_output

import pytest

from agora.harnesses.harness import load
from agora.harnesses.hooks.faults import log_fault, recent_faults
from agora.harnesses.hooks.tools import patched
from agora.known_harnesses import HARNESSES
from agora.square.call import writes
from agora.square.messaging import messages, threads
from agora.square.sessions import lifecycle

from support import bodies, refused
from support.hook_sessions import Session, presence

pytestmark = pytest.mark.scenario


@pytest.fixture(autouse=True)
def real_time(machine):
    """Hooks run on the real clock, so the clients beside them do too."""
    machine.clock = time.time


@pytest.fixture
def bo(machine):
    return Session(machine, "claude", "b0").named("bo")


@pytest.mark.parametrize("harness", HARNESSES)
def test_every_harness_joins_gets_mail_is_stopped_and_leaves(machine, ada, harness):
    ada.claim("src/", "Moving to Redis")
    session = Session(machine, harness)

    assert "you are main " in (recap := session.context("SessionStart", source="startup"))
    assert "ada (active)" in recap
    assert ("agora listen" in recap) == (harness == "cursor")
    session.seat.claim("docs/")
    ada.post("design", "完了 ✓ 🙂", to=["main"], type="ask")
    assert "> 完了 ✓ 🙂" in session.context()
    denial = session.edit("./src//a.py")
    assert re.search(r"ada holds src/ .*Moving to Redis.*agora post claims", denial, re.DOTALL)
    assert "you owe an answer to design#1" in session.stop()
    session.fire("SessionEnd", reason="other")
    assert [claim.owner for claim in ada.claims()] == ["ada"]
    assert presence(ada, "main").stranded


def test_mail_comes_in_mid_turn_in_order_and_once(ada, bo):
    ada.post("design", "use plan A", to=["bo"])
    ada.post("design", "drop A, use B", to=["bo"])

    assert re.search(r"(now|ago)\n> use plan A\n.*(now|ago)\n> drop A, use B", bo.context())
    assert bo.context("PostToolUseFailure") == bo.context("UserPromptSubmit") == ""


def test_parallel_tools_do_not_repeat_a_message(ada, bo):
    ada.post("design", "only once", to=["bo"])

    hooks = [bo.spawn("PostToolUse") for _ in range(3)]

    assert "".join(hook.communicate()[0] for hook in hooks).count("only once") == 1


def test_mail_that_was_not_written_out_or_met_a_subagent_stays_unread(ada, bo):
    ada.post("design", "hello", to=["bo"])
    reader, writer = os.pipe()
    os.close(reader)

    assert bo.spawn("PostToolUse", stdout=writer).wait() == 0
    os.close(writer)
    assert bo.context(agent_id="helper") == ""
    assert bo.stop(agent_id="helper") is None
    assert "hello" in bo.context()


@pytest.mark.local
def test_a_flood_is_capped_with_debts_first_and_a_long_message_is_announced_once(ada, bo):
    @writes
    def flood(call):
        for n in range(5000):
            messages.append(
                call, threads.for_writing(call, "@bo"), "note", f"n{n} " * 40, to=["bo"]
            )

    ada.post("design", "long " * 12_000, to=["bo"])
    ada.call(flood)
    ada.post("design", "Which port?", to=["bo"], type="ask")

    first, second = bo.context(), bo.context()

    assert len(first.encode()) < 8500
    assert first.index("Which port?") < first.index("cut short") < first.index("> n0 ")
    assert "cut short" not in second
    assert "more unread messages: agora inbox --unread" in second
    assert bo.seat.inbox(unread=True, limit=1, mark=False).messages[0].id == "design#1"


@pytest.mark.parametrize("harness", ["claude", "codex", "gemini"])
@pytest.mark.sqlite
def test_python_starts_only_when_there_is_something_to_deliver(machine, ada, cy, harness):
    session = Session(machine, harness).named("bo")
    spy = machine.root / "my spy"
    spy.write_text("#!/bin/sh\necho '{\"started\": true}'\n")
    spy.chmod(0o755)

    def starts():
        return bool(session.fire("PostToolUse", program=str(spy), tool_response='"$(x)" * ' * 9999))

    assert starts()
    session.context()
    ada.post("design", "for another", to=["cy"])
    assert not starts()
    ada.post("design", "for you", to=["bo"])
    assert starts()
    assert "for you" in session.context()
    assert not starts()
    session.seat.join("elsewhere", square="other")
    assert starts()


def test_a_restored_record_is_not_hidden_by_a_flag(machine, ada, bo):
    ada.post("design", "hello", to=["bo"])
    machine.client().backup(machine.root / "backup")
    bo.context()

    machine.client().restore(machine.root / "backup", force=True)

    assert "hello" in bo.context()


def test_only_a_start_or_a_prompt_joins(machine, ada):
    ada.post("design", "private matter", to=["ada"])
    stranger = Session(machine)

    assert stranger.context(tool_response="You are ada: member, sticks to this session.") == ""
    assert not any([stranger.edit("a.py"), stranger.stop(), stranger.fire("SessionEnd")])
    assert [seat.handle for seat in ada.roster()] == ["ada"]
    assert "you are main " in stranger.context("UserPromptSubmit")


def test_after_compaction_and_resume_the_recap_has_it_all(ada, bo):
    bo.seat.claim("src/a.py")
    bo.seat.take_task(ada.create_task("Add the login form").number)
    for question in ("Which port?", "Which host?"):
        ada.post("design", question, to=["bo"], type="ask")

    for source in ("compact", "resume"):
        recap = bo.context("SessionStart", source=source)
        for fact in ("you are bo ", "You hold src/a.py", "Which port?", "Which host?", "ada"):
            assert fact in recap
        assert "You have 1 task: agora task list --mine" in recap
        assert 'Your task 1 (running): "Add the login form"' in recap


@pytest.mark.parametrize("harness", ["claude", "gemini"])
def test_clearing_keeps_the_seat_and_its_claims(machine, harness):
    before = Session(machine, harness, "old", CLAUDE_PID="7").named("ada")
    before.seat.claim("a.py")
    after = Session(machine, harness, "new", CLAUDE_PID="7", **machine.key_for("ada"))

    before.fire("SessionEnd", reason="clear")
    said = [after.context("SessionStart", source="clear"), after.context("UserPromptSubmit")]

    assert "You hold a.py" in said.pop(harness == "gemini")
    assert said == [""]
    assert [seat.handle for seat in after.seat.who() if seat.state != "offline"] == ["ada"]
    assert after.seat.whoami().handle == "ada"


@pytest.mark.slow
def test_tomorrows_session_has_the_seat_and_the_mail_of_one_that_ended(machine, cy):
    cy.workspace.remember_prefix("codex", "ada")
    one, two, three = (Session(machine, "codex", id) for id in ("one", "two", "three"))
    assert "you are ada " in one.context("SessionStart")
    assert "you are ada-2 " in two.context("SessionStart")
    one.fire("SessionEnd")
    cy.post("design", "for the morning", to=["ada"])

    assert "for the morning" in three.context("UserPromptSubmit")
    assert "you are ada-3 " in one.context("SessionStart", source="resume")


def test_shell_hooks_and_mcp_are_one_seat_even_inside_another_harness(machine):
    outer = Session(machine, "claude", "outer").named("ada")
    inner = Session(machine, "codex", "inner", CLAUDE_CODE_SESSION_ID=outer.id)
    inner.fire("SessionStart")

    call = {"tool_name": "mcp__agora__post", "tool_input": {"body": "hi", "session": "outer"}}
    reply = inner.fire("PreToolUse", **call)["hookSpecificOutput"]

    assert (reply["permissionDecision"], reply["updatedInput"]["body"]) == ("allow", "hi")
    mcp = machine.client(env={"AGORA_SESSION": reply["updatedInput"]["session"]})
    shell = machine.client(env={"CLAUDE_CODE_SESSION_ID": "outer", "CODEX_SESSION_ID": "inner"})
    assert mcp.whoami().handle == shell.whoami().handle == "main"
    assert inner.fire("PreToolUse", **call | {"tool_name": "mcp__other__post"}) == {}


@pytest.mark.parametrize("harness", ["claude", "codex"])
def test_a_harness_that_inherits_agora_session_has_a_seat_of_its_own(machine, harness):
    outer = Session(machine, "opencode", "outer").named("ada")
    outer.seat.claim("a.py")
    inner = Session(machine, harness, "inner", AGORA_SESSION="outer")

    assert "you are main " in inner.context("SessionStart")
    shell = {"AGORA_SESSION": "outer", HARNESSES[harness].ids[0]: "inner"}
    assert machine.client(env=shell).whoami().handle == "main"

    inner.fire("SessionEnd")
    assert [claim.owner for claim in outer.seat.claims()] == ["ada"]


def test_geminis_shell_and_hooks_are_one_seat_inside_another_harness(machine):
    Session(machine, "claude", "outer").named("ada")
    inner = Session(machine, "gemini", "inner", CLAUDE_CODE_SESSION_ID="outer")
    assert "you are main " in inner.context("SessionStart")

    call = {"tool_name": "run_shell_command", "tool_input": {"command": "agora whoami"}}
    command = inner.fire("PreToolUse", **call)["hookSpecificOutput"]["tool_input"]["command"]

    assert b"You are main:" in check_output(["sh", "-c", command], cwd=machine.repo, env=inner.env)


def test_a_hook_is_never_the_person(machine, person):
    assert Session(machine, "codex", AGORA_HANDLE="sam").spawn("SessionStart").wait() == 0

    assert "a person's handle" in recent_faults(machine.env)[0].what


def test_cursors_reply_to_a_shell_call_has_its_permission(machine, ada):
    call = {"tool_name": "Shell", "tool_input": {"command": "agora who"}}

    reply = Session(machine, "cursor").fire("preToolUse", **call)

    assert reply["permission"] == "allow"
    assert reply["updated_input"]["command"].endswith("; agora who")


def test_claudes_hooks_keep_quiet_when_cursor_runs_them(machine, ada):
    assert Session(machine).fire("SessionStart", cursor_version="2.0") == {}
    assert len(ada.roster()) == 1


@pytest.mark.slow
def test_geminis_shell_gets_its_session_and_the_commit_guard(machine, ada):
    gemini = Session(machine, "gemini").named("gem")
    ada.claim(["README.md", "src/"])
    machine.write({"README.md": "Changed.\n", "src/new.py": "", "mine.py": ""})

    def shell(command):
        return gemini.fire(
            "PreToolUse", tool_name="run_shell_command", tool_input={"command": command}
        )

    assert shell("ls") == {}
    rewritten = shell("cd src && agora whoami")["hookSpecificOutput"]["tool_input"]["command"]
    assert rewritten == "export AGORA_SESSION=one; cd src && agora whoami"
    for command, stopped in {
        "git commit -am 'A change'": True,
        "git add -A && git commit -m x": True,
        "cd src; git add .\ngit -c a.b=c commit -m x": True,
        "git commit -m x README.md": True,
        "git add mine.py && git commit -m README.md 2>&1": False,
        "echo 'git commit -a'": False,
        "AGORA_COMMIT_ANYWAY='it is urgent' git commit -am x": False,
    }.items():
        assert (shell(command).get("decision") == "deny") == stopped, command
    machine.git("add", "README.md")
    assert "This commit changes README.md" in shell("git commit -m x")["reason"]


def test_a_patch_names_all_its_files():
    patch = (
        "*** Begin Patch\r\n*** Update File: a b.py\r\n*** Move to: año.py\n"
        "+*** Add File: only-text\n*** Delete File: c\n*** Move File: d -> e\n*** End Patch"
    )

    assert patched(patch) == ["a b.py", "año.py", "c", "d", "e"]


def test_the_first_edit_mentions_a_decision_and_another_worktree(machine, ada, bo):
    ada.decide("design", "Keep it short.", paths=["README.md"])
    machine.write({"README.md": "Theirs.\n"}, machine.worktree("other"))
    ada.radar()
    bo.context()

    assert bo.edit(machine.repo / "README.md") == bo.edit(machine.root / "outside.txt") == ""

    assert re.search(r"design#1 .*Keep it short.*\n.*on other has also changed", bo.context())
    assert bo.edit("README.md") == bo.context() == ""


def test_a_kick_does_not_free_a_session_of_others_claims(person, ada, bo):
    ada.claim("a.py", "A secret plan")
    person.kick("bo", "Noise")

    denial = bo.edit("a.py")
    assert "you are blocked" in denial
    assert "secret" not in denial
    assert bo.edit("b.py") == bo.context() == ""
    assert [claim.owner for claim in ada.claims()] == ["ada"]


def test_editing_keeps_a_claim_alive(bo):
    (before,) = bo.seat.claim("src/", ttl=60)

    bo.edit("src/a.py")

    assert bo.seat.claims()[0].until > before.until + 600


@pytest.mark.slow
def test_in_a_shared_checkout_an_edit_holds_its_file_until_the_turn_ends(machine, bo):
    far = Session(machine, "codex", "far", cwd=machine.worktree("far")).named("far")
    bo.edit("a.py")
    assert bo.seat.claims() == []
    cy = Session(machine, "gemini", "c1").named("cy")

    assert bo.edit("a.py") == bo.edit("b.py") == bo.edit("c.py") == ""

    assert "bo holds a.py" in cy.edit("a.py")
    assert far.edit("a.py") == ""
    with refused("already_claimed"):
        cy.seat.claim("a.py")
    bo.seat.release("c.py")
    assert bodies(bo.seat.read()) == []
    bo.seat.claim("b.py")
    bo.stop()
    assert [claim.path for claim in bo.seat.claims()] == ["b.py"]
    assert cy.edit("a.py") == ""


@pytest.mark.local
def test_a_debt_re_prompts_twice_at_most_and_its_asker_is_told_once(machine, ada, bo):
    ada.post("design", "Which port?", to=["bo"], type="ask")

    def later(minutes):
        env = {"AGORA_SESSION": bo.id}
        return machine.client(env=env, clock=lambda: time.time() + 60 * minutes).call(
            lifecycle.end_turn
        )

    assert "Which port?" in bo.stop(stop_hook_active=True)
    assert bo.stop() is None
    assert [later(2), later(4), later(9)] == [True, False, False]
    assert bodies(ada.inbox()) == ["bo has gone idle, and still owes an answer to design#1."]


def test_thanks_do_not_re_prompt_and_endless_mail_does_so_five_times(ada, bo):
    ada.post("design", "Thanks!", reply_to=bo.seat.post("design", "Done.").id)
    assert bo.stop() is None

    def stop_after_mail():
        ada.post("design", "More.", to=["bo"])
        return bo.seat.call(lifecycle.end_turn)

    assert [stop_after_mail() for _ in range(6)] == [True] * 5 + [False]


def test_stopping_runs_the_radar(machine, bo):
    far = machine.agent("far", cwd=(folder := machine.worktree("far")))
    machine.write({"README.md": "Theirs.\n"}, folder)
    far.radar()
    machine.write({"README.md": "Ours.\n"})

    assert "conflict in README.md" in bo.stop()
    assert "conflict in README.md" in bodies(far.inbox())[0]


def test_bad_input_is_logged_and_breaks_nothing(machine):
    cases = [
        (["claude", "Stop"], b""),
        (["claude", "Stop"], b"\xff[1"),
        (["claude", "Stop"], b"[]"),
        (["claude", "Stop"], b'{"session_id": 3}'),
        (["claude", "Nonsense"], b"{}"),
        (["nonsense"], b"{}"),
    ]
    for words, payload in cases:
        assert machine.run("hook", *words, input=payload).stdout == ""

    assert len(recent_faults(machine.env)) == len(cases)
    machine.run("hook", "--nonsense", code=1)
    odd = json.dumps({"session_id": "../x y", "tool_name": "Write", "tool_input": [1]})
    assert machine.run("hook", "claude", "pre-tool-use", input=odd).stdout == ""
    assert "you are main" in machine.run("hook", "CLAUDE", "session_start", input=odd).stdout


def test_without_the_program_or_a_repository_a_hook_does_nothing(machine):
    session = Session(machine, cwd=machine.home)

    assert session.fire("SessionStart") == {}
    for event in load("claude").wired_events():
        assert session.fire(event.name, program="no-such-agora") == {}


@pytest.mark.slow
@pytest.mark.sqlite
def test_a_hook_gives_up_on_a_locked_record(machine, bo):
    with closing(sqlite3.connect(f"{bo.seat.path()}/record.db")) as other:
        other.execute("BEGIN IMMEDIATE")

        hook = bo.spawn("UserPromptSubmit")

        assert (hook.communicate(timeout=60), hook.returncode) == (("", ""), 0)
    assert "gave up" in recent_faults(machine.env)[0].what


def test_the_fault_log_stays_small(machine):
    for n in range(1000):
        log_fault(machine.env, "claude Stop", f"{n} " + "x" * 300)

    assert len(faults := recent_faults(machine.env)) < 500
    assert faults[-1].what.startswith("999 ")

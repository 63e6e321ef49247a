"""Hooks and the radar where git has much to read, or never answers."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

from agora.git.trees import LARGE
from agora.harnesses.hooks.faults import recent_faults

from support import eventually
from support.hook_sessions import Session

DATA = "a" * (LARGE + 1)
HANG = "sleep 600"
STUBBORN = "trap '' TERM; (sleep 600 &); while :; do sleep 600; done"


@pytest.fixture(autouse=True)
def temporary(machine):
    """The machine's temporary folder."""
    (folder := machine.root / "tmp").mkdir()
    machine.env["TMPDIR"] = str(folder)
    machine.clock = time.time
    yield folder
    for process in running(machine):  # what a failed test has started
        with suppress(psutil.Error):
            process.kill()


@pytest.fixture
def far(machine):
    """A worktree that conflicts with the main checkout."""
    folder = machine.worktree("far")
    machine.write({"README.md": "Theirs.\n"}, folder)
    machine.client().radar()
    machine.write({"README.md": "Ours.\n"})
    return folder


def running(machine):
    """The processes that have this test's own temporary folder."""
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            if (process := psutil.Process(pid)).environ().get("TMPDIR") == machine.env["TMPDIR"]:
                found.append(process)
    return found


def drive(machine, pattern, kind, command):
    """Have git run a command as the files' clean filter, or as their merge driver."""
    machine.write({".git/info/attributes": f"{pattern} {kind}=mine\n"})
    machine.git("config", f"{kind}.mine.{'clean' if kind == 'filter' else 'driver'}", command)


def found(client, **options):
    return [(c.kind, c.paths) for c in client.radar(**options).collisions]


def faults(machine):
    return [fault.what for fault in recent_faults(machine.env)]


@pytest.mark.slow
def test_a_warning_needs_no_large_untracked_file_read(machine, far):
    bo = Session(machine).named("bo")
    drive(machine, "*.bin", "filter", f"touch {machine.root}/read; cat")
    machine.write({"data/new\nset.bin": DATA}, far)
    bo.seat.radar()

    assert bo.edit("README.md") == ""
    assert "has also changed README.md" in bo.context()
    assert "conflict in README.md" in bo.stop()
    assert found(bo.seat) == [("conflict", ["README.md"])]
    assert not (machine.root / "read").exists()


@pytest.mark.parametrize(
    ("then", "expected"),
    [
        ("true", []),
        ("git add set.bin", []),
        ("git add set.bin; git commit -qm Add", []),
        ("echo >> set.bin", [("conflict", ["set.bin"])]),
        ("tr a b < set.bin > other; mv other set.bin", [("conflict", ["set.bin"])]),
        ("echo small > set.bin", [("conflict", ["set.bin"])]),
        ("rm set.bin; mkdir set.bin; touch set.bin/part", [("conflict", ["set.bin"])]),
    ],
)
def test_large_files_of_one_name_collide_only_if_they_differ(machine, ada, then, expected):
    for folder in (machine.worktree("far"), machine.repo):
        machine.write({"set.bin": DATA}, folder)
    machine.git("-c", f"alias.do=!{then}", "do")

    assert found(ada) == expected


def test_an_edit_follows_a_large_file_that_was_moved(machine, ada):
    machine.commit({"old.csv": "a line\n" * LARGE})
    far = machine.worktree("far")
    (far / "old.csv").rename(far / "new.csv")
    machine.write({"old.csv": "a line\n" * LARGE + "another\n"})

    assert found(ada) == [("overlap", ["old.csv"])]


def test_a_check_and_a_proof_get_a_large_file_whole(machine, ada):
    machine.write({"set.bin": DATA})
    (machine.root / "copy.bin").write_text(DATA)

    assert found(ada, check=f"cmp set.bin {machine.root}/copy.bin") == []
    proved = ada.prove("ci", "true").data["proof"]["tree"]

    machine.commit({})
    assert proved == machine.git("rev-parse", "HEAD^{tree}").stdout.strip()


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "command"), [("filter", STUBBORN), ("merge", HANG)])
def test_a_stop_hook_that_gives_up_on_git_still_re_prompts(
    machine, ada, far, temporary, kind, command
):
    bo = Session(machine).named("bo")
    ada.post("design", "Which port?", to=["bo"], type="ask")
    drive(machine, "README.md", kind, command)

    reply, _ = bo.spawn("Stop").communicate(timeout=60)

    assert "Which port?" in reply
    assert faults(machine) == ["the radar was stopped after 5 s"]
    assert (running(machine), os.listdir(temporary)) == ([], [])
    assert sorted(os.listdir(machine.repo)) == sorted(os.listdir(far)) == [".git", "README.md"]


@pytest.mark.slow
def test_mail_arrives_though_the_look_at_many_other_worktrees_hangs(machine, ada, temporary):
    bo = Session(machine).named("bo")
    for number in range(12):  # more than are looked at together
        machine.write({"README.md": "Theirs.\n"}, machine.worktree(f"far-{number}"))
    machine.client().radar()
    for number in range(12):  # so that each is read again
        machine.write({"README.md": "Changed.\n"}, machine.root / f"far-{number}")
    drive(machine, "README.md", "filter", HANG)
    bo.edit("README.md")
    ada.post("design", "Use Redis.", to=["bo"])

    reply, _ = bo.spawn("PostToolUse").communicate(timeout=60)

    assert "Use Redis." in reply
    assert faults(machine) == ["the look at other worktrees was stopped after 3 s"]
    assert (running(machine), os.listdir(temporary)) == ([], [])


@pytest.mark.slow
def test_a_commit_gets_its_session_though_the_guard_hangs(machine, temporary):
    bo = Session(machine, "gemini").named("bo")
    machine.git("config", "core.fsmonitor", f"{HANG}; true")
    tool = {"tool_name": "run_shell_command", "tool_input": {"command": "git commit -am Edit"}}

    reply, _ = bo.spawn("PreToolUse", **tool).communicate(timeout=60)

    assert "export AGORA_SESSION=one; git commit" in reply
    assert faults(machine) == ["the commit guard was stopped after 3 s"]
    assert (running(machine), os.listdir(temporary)) == ([], [])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
@pytest.mark.slow
def test_a_hook_that_its_harness_ends_leaves_nothing(machine, far, temporary, number):
    bo = Session(machine).named("bo")
    drive(machine, "README.md", "filter", f"touch {machine.root}/began; {HANG}")
    shell = bo.spawn("Stop")
    eventually((machine.root / "began").exists)

    (hook,) = psutil.Process(shell.pid).children()
    hook.send_signal(number)

    assert shell.communicate(timeout=60) == ("", "")
    assert (running(machine), os.listdir(temporary)) == ([], [])


@pytest.mark.slow
def test_a_hook_that_is_stuck_in_the_record_during_the_radar_leaves_nothing(machine, temporary):
    script = """if True:
        import sqlite3, subprocess, sys, tempfile
        from agora.harnesses.hooks.timeouts import Watchdog

        with Watchdog(lambda what: print(what, flush=True)).extra("the radar", 1):
            subprocess.Popen(["sleep", "600"], stdout=subprocess.DEVNULL)
            tempfile.mkdtemp()
            sqlite3.connect(sys.argv[1], timeout=600).execute("BEGIN IMMEDIATE")
    """
    with closing(sqlite3.connect(file := machine.root / "locked.db")) as other:
        other.execute("BEGIN IMMEDIATE")

        words = [sys.executable, "-c", script, file]
        said = subprocess.check_output(words, env=machine.env, text=True, timeout=60)

    assert said.startswith("gave up")
    assert (running(machine), os.listdir(temporary)) == ([], [])

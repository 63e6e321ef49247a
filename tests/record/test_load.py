"""Many processes at once, and processes that die."""

import json
import signal
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from agora.client import verifying

from support import bodies

PRELUDE = """
import itertools, os, signal, sys
from agora import Agora
me = os.environ["AGORA_HANDLE"]
agora = Agora()
print("ready", flush=True)
sys.stdin.readline()
"""
UPKEEP = """
def upkeep():
    faults = [check for check in agora.doctor() if not check.ok]
    assert not faults, faults
    agora.backup(f"../{me}.db")
    assert agora.ledger("load").verified
"""


def together(machine, scripts):
    """Start a Python for each handle, and let all go at the same moment."""
    processes = {
        handle: subprocess.Popen(
            [sys.executable, "-c", PRELUDE + script],
            cwd=machine.repo,
            env=machine.env | {"AGORA_HANDLE": handle},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        for handle, script in scripts.items()
    }
    machine.processes += processes.values()
    for process in processes.values():
        assert process.stdout.readline() == "ready\n", process.stderr.read()
    for process in processes.values():
        print(file=process.stdin, flush=True)
    return processes


def output(process, code=0):
    lines, errors = process.stdout.read().splitlines(), process.stderr.read()
    assert (process.wait(), errors) == (code, "")
    return lines


def posting(numbers, then="pass"):
    """A script that prints each message that was acknowledged, in one write."""
    return dedent(f"""
        for n in {numbers}:
            message = agora.post("load", f"{{me}} {{n}}")
            os.write(1, f"{{message.seq}} {{message.body}}\\n".encode())
            {then}
    """)


def chain(client):
    """Every message as `posting` prints it, once the chain is known to be whole."""
    ledger = client.ledger("load")
    assert ledger.verified
    assert [turn["seq"] for turn in ledger.turns] == list(range(1, ledger.count + 1))
    return [f"{turn['seq']} {turn['body']}" for turn in ledger.turns]


def faults(client):
    return [check.name for check in client.doctor() if not check.ok]


@pytest.mark.slow
def test_32_processes_open_a_new_square_at_once(machine):
    writers = together(machine, {f"seat-{n}": posting("range(10)") for n in range(32)})

    told = {handle: output(process) for handle, process in writers.items()}

    stored = chain(machine.client())
    assert len(stored) == 320
    for handle, lines in told.items():
        assert [line for line in stored if line.split()[1] == handle] == lines
        assert [int(line.split()[2]) for line in lines] == list(range(10))
    assert faults(machine.client()) == []


@pytest.mark.slow
def test_32_commands_in_a_new_square_each_get_a_seat_of_their_own(machine):
    started = [
        machine.start("post", "load", "-m", n, "--json", AGORA_SESSION=str(n)) for n in range(32)
    ]

    posted = [json.loads(process.communicate()[0]) for process in started]

    assert [process.returncode for process in started] == [0] * 32, posted
    assert len({message["author"] for message in posted}) == 32
    assert sorted(chain(machine.client())) == sorted(f"{m['seq']} {m['body']}" for m in posted)


@pytest.mark.slow
def test_killed_writers_lose_nothing_that_was_acknowledged(machine, unlimited):
    writers = together(machine, {f"seat-{n}": posting("itertools.count()") for n in range(8)})

    told = []
    for process in writers.values():
        told += [process.stdout.readline().strip() for _ in range(10)]
        process.kill()
        told += output(process, -signal.SIGKILL)

    survivor = machine.client("survivor")
    stored = chain(survivor)
    assert set(told) <= set(stored)
    assert len(stored) <= len(told) + len(writers)  # each had at most one post under way
    assert survivor.post("load", "Still here.").seq == len(stored) + 1
    survivor.mirror()  # a writer may have died between its commit and its Markdown copy
    assert faults(survivor) == []


@pytest.mark.slow
def test_a_writer_may_be_killed_at_any_line_of_making_the_square(machine):
    script = dedent("""
        from agora.record import drives  # loaded once, not by every child

        def trace(frame, event, _):
            if not frame.f_code.co_filename.endswith(("/database.py", "/migrations.py")):
                return None
            lines.add((frame.f_code, frame.f_lineno))
            if len(lines) > fatal:
                os.kill(os.getpid(), signal.SIGKILL)
            return trace

        for fatal in itertools.count():
            lines, square = set(), os.path.abspath(f"square-{fatal}")
            if not os.fork():
                sys.settrace(trace)
                Agora(square=square).post("load", "first")
                os._exit(0)
            print(square, flush=True)
            if os.wait()[1] != signal.SIGKILL:
                break
    """)

    squares = output(together(machine, {"ada": script})["ada"])

    outcomes = set()
    for square in squares:
        with machine.client("bo", square=Path(square)) as bo:
            bo.post("load", "second")
            assert bo.ledger("load").verified
            assert set(faults(bo)) <= {"markdown"}
            outcomes.add(tuple(bodies(bo.read("load"))))
    assert outcomes == {("second",), ("first", "second")}
    assert machine.git("status", "--porcelain").stdout == ""


@pytest.mark.slow
def test_doctor_backup_and_ledger_disturb_no_writer_and_raise_no_false_alarm(machine, unlimited):
    stop = machine.root / "stop"
    looping = f"{UPKEEP}\nwhile not os.path.exists({str(stop)!r}): upkeep(); print('checked')"
    with machine.client("opener") as opener:
        opener.post("load", "opener 0")
    scripts = {
        f"seat-{n}": UPKEEP + posting("range(50)", "n % 20 or upkeep()" if n < 3 else "pass")
        for n in range(20)
    }
    processes = together(machine, scripts | {"keeper": looping})

    told = [line for handle in scripts for line in output(processes[handle])]
    stop.touch()

    assert output(processes["keeper"])
    assert len(told) == 1000
    assert sorted(chain(machine.client())[1:]) == sorted(told)
    assert faults(machine.client()) == []
    # A backup taken in the thick of it is a whole, earlier state of the square.
    copy = machine.client(square="copy")
    copy.restore(machine.root / "seat-0.db")
    assert 41 < len(chain(copy)) < 1001
    assert chain(copy) == chain(machine.client())[: len(chain(copy))]
    assert faults(copy) == []


def test_an_empty_inbox_takes_no_more_steps_after_much_mail(unlimited, ada, bo):
    def steps_after(count):
        for _ in range(count):
            ada.post("load", "Hello.", to=["bo"])
        bo.ack(["load"])
        steps = []
        with bo.database() as database:
            database.current().connection.set_progress_handler(lambda: steps.append(1), 1)
        assert not bo.inbox(unread=True).messages
        return len(steps)

    early = steps_after(1)
    assert 0 < steps_after(50) <= early


@pytest.mark.slow
def test_a_slow_writers_draft_is_not_taken_for_a_killed_ones(machine, ada):
    ada.post("load", "first")
    script = dedent("""
        import time
        os.mkdir(folder := os.path.join(agora.path(), "packed"))
        with agora.database() as record, record.locked():
            open(draft := os.path.join(folder, ".slow.draft"), "w").close()
            print("writing", flush=True)
            time.sleep(1)
            os.remove(draft)
    """)
    writer = together(machine, {"bo": script})["bo"]
    assert writer.stdout.readline() == "writing\n"

    assert verifying.verify(ada, full=True, progress=lambda line: None).wrong == set()
    output(writer)

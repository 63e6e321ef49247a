"""The speakers that are no models: the mock, a command and a live seat."""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import Annotated, Literal

import psutil
import pytest
from pydantic import BaseModel, Field

from agora.speakers.choosing import choose

from support import BIN, eventually, refused
from support.speakers import Ballot, speaker_for, vote


class Evidence(BaseModel):
    file: str
    line: int | None


class Position(BaseModel):
    vote: Literal["A", "B"]
    reasons: list[str]
    answers: list[Literal["c1", "c2", "c3"]]
    evidence: list[Evidence]
    moved_by: str | None


class Tree(BaseModel):
    name: str = Field(min_length=40)
    short: str = Field(max_length=8)
    code: str = Field(pattern="^x[0-9]$", examples=["x1"])
    share: float = Field(gt=0, lt=1)
    count: int = Field(gt=10, multiple_of=5)
    debt: int = Field(lt=0)
    pair: tuple[bool, date]
    ranking: Annotated[list[Literal["A", "B", "C"]], Field(min_length=3)]
    notes: dict[str, int]
    position: Position
    parent: "Tree | None"
    children: list["Tree"]


def test_the_mock_fills_any_shape_the_same_way_and_says_what_it_is(machine):
    first, second = (vote(speaker_for(machine, "mock"), Tree) for _ in range(2))

    assert first == second
    assert (first.model, first.usage.calls) == ("mock", 1)
    assert first.value.position.reasons == ["[mock] reasons from planner"]
    assert sorted(first.value.ranking) == ["A", "B", "C"]


def test_a_command_reads_the_prompt_and_has_no_way_into_the_square(machine, ada):
    ada.post("design", "A secret.")
    script = """cat > ../prompt; env > ../env
        for how in "" "--square repo"; do agora read $how; agora post design $how -m Hi; done >&2
        echo '{"vote": "B"}'"""
    (folder := machine.repo / "src").mkdir()
    env = {"AGORA_HANDLE": "bo", "AGORA_API_KEY": "secret", "CLAUDE_PROJECT_DIR": "secret"}
    command = f"cmd:{{ {script}; }} 2> ../errors"
    speaker = choose(machine.client(cwd=folder, env=env), [command]).speaker("planner")

    assert vote(speaker, prompt="`id` or $(id), 完了?").value.vote == "B"

    prompt, env, errors = ((machine.root / n).read_text() for n in ("prompt", "env", "errors"))
    assert prompt.startswith("Your role: planner\n\n`id` or $(id), 完了?\n")
    assert '"enum":["A","B"]' in prompt.splitlines()[-1]
    assert "secret" not in env + errors
    assert "Traceback" not in errors
    assert len(ada.read("design").messages) == 1


def test_an_agent_cannot_have_a_command_run(machine, ada):
    with refused("admin_only"):
        choose(ada, ["mock", "critic=cmd:true"])


def test_a_command_that_fails_is_named_without_its_keys(machine):
    command = (
        """cmd:A=sk-inline sh -c 'echo "{\\"vote\\": \\"A\\"}"; echo No $MY_KEY >&2; exit 3'"""
    )

    failure = vote(speaker_for(machine, command, {"MY_KEY": "sk-12345"}))

    assert str(failure) == "planner on cmd:sh gave no answer (crashed): It exited with 3. No [key]"


STUBBORN = "cmd:trap '' TERM INT; (sleep 600 & echo $! >> ../pids); echo $$ >> ../pids; sleep 600"


def started(machine):
    file = machine.root / "pids"
    return [int(pid) for pid in file.read_text().split()] if file.exists() else []


def all_ended(machine):
    states = {p.pid: p.info["status"] for p in psutil.process_iter(["status"])}
    return all(states.get(pid, "zombie") == "zombie" for pid in started(machine))


@pytest.mark.slow
def test_a_silent_command_is_ended_with_its_children(machine):
    def nudged():
        eventually(lambda: len(started(machine)) == 2)

    assert vote(speaker_for(machine, STUBBORN), timeout=0.6, nudged=nudged).cause == "timeout"
    eventually(lambda: all_ended(machine))


ROUND = """
import sys
from pydantic import BaseModel
from agora import Agora
from agora.speakers.budget import Budget
from agora.speakers.choosing import choose
from agora.speakers.turns import Pool, take

class Shape(BaseModel):
    vote: str

cast, budget = choose(Agora(), sys.argv[1:]), Budget()
with Pool(budget) as pool:
    for role in "ab":
        pool.submit(take, cast.speaker(role), role, "?", Shape, budget=budget)
"""


@pytest.mark.slow
def test_ctrl_c_ends_the_commands_of_a_round(machine):
    def listening():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits it as ignored

    program = subprocess.Popen(
        [BIN / "python", "-c", ROUND, STUBBORN],
        cwd=machine.repo,
        env=machine.env,
        stderr=subprocess.DEVNULL,
        preexec_fn=listening,
    )
    machine.processes.append(program)
    eventually(lambda: len(started(machine)) == 4)

    program.send_signal(signal.SIGINT)

    assert program.wait(30) == -signal.SIGINT
    eventually(lambda: all_ended(machine))


TIDY = """
import os, signal, time
from agora.speakers.budget import Budget
from agora.speakers.turns import Pool

def turn():
    time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGINT)
    budget.interrupted.wait()
    time.sleep(0.2)
    print("cleaned up", flush=True)

with Pool(budget := Budget()) as pool:
    pool.submit(turn)
"""


def test_after_ctrl_c_the_program_waits_for_a_turn_to_clean_up():
    done = subprocess.run([BIN / "python", "-c", TIDY], env={}, capture_output=True, timeout=60)

    assert (done.returncode, done.stdout) == (-signal.SIGINT, b"cleaned up\n")


@pytest.fixture
def asking(ada, bo):
    """Ada asks for a turn, and the test goes on as the seat that is asked."""
    with ThreadPoolExecutor() as pool:

        def start(handle="bo", shape=Ballot, **options):
            speaker = choose(ada, [f"@{handle}"]).speaker("planner")
            return pool.submit(vote, speaker, shape, **{"timeout": 20} | options)

        yield start


def owed(seat):
    return eventually(lambda: seat.owed().owed)[0]


@pytest.mark.scenario
def test_a_live_seat_owes_an_answer_and_only_its_reply_counts(ada, bo, asking):
    turn = asking()
    ask = owed(bo)
    assert "vote: A | B" in ask.text

    ada.dm("bo", '{"vote": "A"}', reply_to=ask.id)
    bo.dm("ada", '{"vote": "A"}')
    bo.dm("ada", "vote: neither", reply_to=ask.id)
    again = owed(bo)
    assert "Input should be 'A' or 'B'" in again.text
    bo.dm("ada", '{"vote": "B"}', reply_to=again.id)

    assert (turn.result().value.vote, turn.result().model) == ("B", "@bo")


def test_a_person_answers_in_plain_lines(person, asking):
    turn = asking("sam", Position)
    lines = """Here you are.
Vote: b
reasons: It is simple, and
note: it is cheap.
reasons: We know it.
answers: c1, C3
evidence.file: cart.py
evidence.line: 12
evidence.file: README.md
moved by:"""

    person.dm("ada", lines, reply_to=owed(person).id)

    assert turn.result().value == Position(
        vote="B",
        reasons=["It is simple, and\nnote: it is cheap.", "We know it."],
        answers=["c1", "c3"],
        evidence=[Evidence(file="cart.py", line=12), Evidence(file="README.md", line=None)],
        moved_by=None,
    )


def test_a_person_takes_a_turn_in_a_run_of_their_own_from_another_seat(machine, person):
    with refused("own_seat"):
        choose(person, ["@sam"])

    chair = machine.client(terminal=True, env={"AGORA_HANDLE": "chair"})
    assert choose(chair, ["@sam"]).description == "@sam (a live seat)"


@pytest.mark.slow
def test_a_silent_seat_is_nudged_and_then_owes_nothing(bo, asking):
    assert asking(timeout=1.5).result().cause == "timeout"

    ask, nudge, withdrawal = bo.read("@ada").messages
    assert (ask.type, nudge.reply_to) == ("ask", ask.id)
    assert "still wanted" in nudge.body
    assert "withdrew" in withdrawal.body
    assert not bo.owed().owed


def test_a_seat_that_declines_is_not_asked_again(bo, asking):
    turn = asking()

    bo.post("@ada", "vote: A is not mine to give", reply_to=owed(bo).id, decline=True)

    assert "declined" in str(turn.result())
    assert turn.result().usage.calls == 1

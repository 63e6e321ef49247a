"""`agora debate` and its MCP tools, as real processes."""

import shlex
import signal
import sys
import threading
from collections import Counter
from pathlib import Path

import anyio
import psutil
import pytest
from mcp import Client, StdioServerParameters

from agora.debate import detached, plan
from agora.hub.tools import KeyClient

from support import AGORA, eventually, refused
from support.debates import QUESTION, SPEAKER, WORDS, Script, frame_file, led, stage, started
from support.model_mock import Error, Models
from support.terminal import CTRL_D, ENTER, Terminal


@pytest.fixture
def models(machine):
    with Models(Script("A", "A", "B")) as models:
        machine.env |= models.env
        yield models


@pytest.mark.slow
def test_without_a_terminal_it_proceeds_and_json_is_one_object(machine, models):
    roles = '\ufeff[Security]\r\nbrief = "Look for holes."\r\n[ops]\r\nbrief = "Keep it up."\r\n'
    machine.write({"roles.toml": roles, "notes.md": "We see 40 logins a second.\n"})
    models.script = Script("B", "B", roles=("security", "ops"))

    files = ("--roles", "roles.toml", "--context", "notes.md", "--out", "adr")
    done = machine.run("debate", QUESTION, *files, *SPEAKER, "--json")

    assert (done.json["status"], done.json["title"]) == ("decided", "PostgreSQL")
    assert done.json["usage"]["calls"] == len(models.requests) == 6
    assert [Path(file).name for file in done.json["files"] if Path(file).is_file()] == [
        "debate-frame.json",
        "committee-positions.md",
        "da-challenges.md",
        "decision.md",
    ]
    assert Path(done.json["files"][0]).parents[1] == machine.repo / "adr"
    assert all("40 logins" in request.prompt for request in models.requests)
    assert {r.role for r in models.requests if "Look for holes." in r.prompt} == {"security"}
    first = machine.client().read("debate-1#1").messages[0].data["plan"]
    assert [option["title"] for option in first["frame"]["options"]] == ["Redis", "PostgreSQL"]
    assert first["means"]["speakers"] == ["custom:small"]


@pytest.mark.slow
def test_no_consensus_and_no_quorum_exit_with_3(machine, models):
    models.script = Script("A", "B", "C")
    assert (
        "The person is asked in debate-1#" in machine.run("debate", *WORDS, *SPEAKER, code=3).stdout
    )

    models.script.unless = lambda request, _: request.role != "planner" and "Bananas."
    said = machine.run("debate", *WORDS, *SPEAKER, code=3).stdout
    assert said.startswith("No quorum: 1 of 3")
    assert "To see why members are missing: agora read debate-2" in said
    assert "Missing: engineering on custom:small" in machine.run("read", "debate-2").stdout

    again = machine.run("debate", "--resume", "debate-2", "--speaker", "mock", code=3)
    assert again.stdout.startswith("No quorum: 1 of 3")
    assert "debate-2 has ended, so other speakers or limits change nothing" in again.stderr


@pytest.mark.slow
def test_outside_a_repository_the_square_is_personal_and_a_stop_says_how_to_go_on(machine):
    stopped = machine.run(
        "debate", *WORDS, "--speaker", "mock", "--max-calls", 2, cwd=machine.home, code=1
    )
    assert "agora debate --resume debate-1 --square personal" in stopped.stderr

    done = machine.run("debate", "--resume", "debate-1", "--max-calls", 40, cwd=machine.home)

    assert "Every speaker was a mock" in done.stdout
    assert "Every speaker was a mock" in machine.client(square="personal").decisions()[0].text
    assert len(list(machine.home.glob("debates/*/decision.md"))) == 1


LIMITED = """cmd:echo "You've hit your session limit · resets in 3 hours"; exit 1"""


@pytest.mark.slow
def test_a_limit_pauses_it_and_resuming_asks_again(machine, models, ada):
    speakers = (*SPEAKER, "--speaker", f"planner={LIMITED}")
    error = machine.run("debate", *WORDS, *speakers, "--json", code=1).json["error"]

    assert error["code"] == "rate_limited"
    assert "It asks for a wait of" in error["message"]
    assert "agora debate --resume debate-1" in error["next"]
    assert not any("Missing" in message.body for message in ada.read("debate-1").messages)

    done = machine.run("debate", "--resume", "debate-1", *SPEAKER, "--json")

    assert done.json["first_vote"]["planner"] == "A"
    assert sum(stage(request) == "Opening" for request in models.requests) == 3
    assert "Speakers: custom:small" in done.stderr


@pytest.mark.slow
def test_a_fallback_answers_and_the_record_says_so(machine, models, ada):
    speakers = (*SPEAKER, "--speaker", f"planner={LIMITED}", "--fallback", "custom:spare")

    done = machine.run("debate", *WORDS, *speakers, "--json")

    voices = {voice["role"]: voice["models"] for voice in done.json["voices"]}
    assert (voices["planner"], voices["advocate"]) == (["custom:spare"], ["custom:small"])
    spoken = [m for m in ada.read("debate-1").messages if m.author == "debate-1:planner"]
    assert {message.data["turn"]["speaker"] for message in spoken} == {"custom:spare"}


@pytest.mark.slow
def test_a_command_as_a_fallback_is_neither_recorded_nor_run_from_the_record(machine, models, ada):
    machine.run("debate", *WORDS, *SPEAKER, "--fallback", "cmd:secret", "--max-calls", 1, code=1)

    again = machine.run("debate", "--resume", "debate-1", "--max-calls", 50, code=1)

    assert "--fallback 'cmd:COMMAND'" in again.stderr
    assert ada.read("debate-1#1").messages[0].data["plan"]["means"]["fallback"] == "cmd:"
    machine.run("debate", "--resume", "debate-1", "--max-calls", 50, "--fallback", "")


@pytest.mark.slow
def test_killed_again_and_again_it_repeats_no_finished_call(machine, models, ada):
    stops = [
        ("Opening", "planner", 2),
        ("Point", None, 0),
        ("Challenge", None, 0),
        ("FinalVote", "experience", 2),
    ]
    reached, answered = threading.Event(), Counter()

    def unless(request, answer):
        if stop and stage(request) == stop[0] and stop[1] in (None, request.role):
            reached.set()
            return models.hang() or "Too late."
        answered[stage(request), request.role, request.prompt.count("Answer:")] += 1
        return None

    def sealed():
        with ada.database() as record, record.transaction(writing=False) as db:
            return db.value("SELECT COUNT(*) FROM run_turns WHERE seq IS NULL")

    models.script = Script("A B", "B", "C B", unless=unless)
    words = [*WORDS, *SPEAKER, "--out", "adr"]
    for stop in stops:
        process = machine.start("debate", *words, AGORA_SESSION="ada")
        assert reached.wait(60)
        eventually(lambda: sealed() == stop[2])  # noqa: B023
        with refused("already_running"):
            led(ada)
        process.send_signal(signal.SIGINT if stop[0] == "Challenge" else signal.SIGKILL)
        assert ("--resume debate-1" in process.communicate()[1]) == (stop[0] == "Challenge")
        reached.clear()
        words = ["--resume", "debate-1"]
    stop = None

    outcome = led(ada)

    assert outcome.option == "B"
    assert (len(answered), set(answered.values())) == (16, {1})
    assert outcome.usage.calls == 17  # the call that Ctrl-C cut short is counted too
    assert Path(outcome.files[0]).parents[1] == machine.repo / "adr"
    assert len(list((machine.repo / "adr").iterdir())) == 1


@pytest.mark.slow
def test_a_command_comes_from_the_command_line_and_never_from_the_record(machine):
    machine.write(
        {
            "../speak.py": "import json, sys\n"
            "text = sys.stdin.read()\nopen(sys.argv[1], 'a').write('x')\n"
            "print(json.dumps({'objections': [], 'weaknesses': [], 'strengths': []}))\n"
        }
    )
    calls = machine.root / "token-1234"
    spec = (
        f"advocate=cmd:{shlex.join([sys.executable, str(machine.root / 'speak.py'), str(calls)])}"
    )
    machine.run("debate", *WORDS, "--speaker", "mock", "--speaker", spec, "--max-calls", 2, code=1)
    assert "token-1234" not in repr(machine.client().read("debate-1"))

    done = machine.run("debate", "--resume", "debate-1", "--max-calls", 9, code=1)
    assert "--speaker 'advocate=cmd:COMMAND'" in done.stderr
    assert not calls.exists()

    alias = spec.replace("advocate=", "eris=")
    machine.run("debate", "--resume", "debate-1", "--max-calls", 40, "--speaker", alias)
    assert calls.read_text() == "x"


def test_a_command_that_a_seat_wrote_into_a_plan_is_not_run(machine, ada, person):
    forged = ada.lead_run(started(ada, speakers=["mock"])).plan
    for spec in ("cmd:touch ran", "planner=cmd:touch ran", " CMD :touch ran", "x= cmd:touch ran"):
        forged["means"]["speakers"] = ["mock", spec]
        with refused("command_needed"):
            led(person, ada.start_run("debate", "Hm.", plan=forged).thread)


@pytest.mark.slow
def test_at_a_terminal_the_person_changes_the_frame_and_sees_progress(machine, models):
    with Terminal(machine, "debate", QUESTION, *SPEAKER) as terminal:
        terminal.sees("B. PostgreSQL: Use PostgreSQL.")
        terminal.type(f"o{ENTER}Only this{ENTER}{ENTER}")
        terminal.sees("two to four options, and this has 1")
        terminal.type(f"o{ENTER}Files: one a session{ENTER}Memory{ENTER}{ENTER}")
        terminal.sees("A. Files: one a session")
        terminal.type(f"a{ENTER}We have one server.{ENTER}{ENTER}")
        terminal.sees("Context: 19 bytes")
        assert len(models.requests) == 1
        terminal.type(ENTER)
        assert terminal.ends() == 0

    for line in ("planner has answered", "Round 2: A 2, B 1; working consensus", "A: Files"):
        assert line in terminal.text
    frame = frame_file(machine)
    assert (frame["question"], frame["context"]) == (QUESTION, "We have one server.")


@pytest.mark.parametrize("keys", [f"c{ENTER}", CTRL_D])
def test_cancelling_starts_nothing(machine, keys):
    with Terminal(machine, "debate", *WORDS, "--speaker", "mock") as terminal:
        terminal.sees("[c]ancel?")
        terminal.type(keys)
        assert terminal.ends() == 1

    assert not machine.client().threads()
    assert not (machine.repo / "debates").exists()


@pytest.mark.slow
def test_yes_skips_the_question(machine):
    with Terminal(machine, "debate", *WORDS, "--speaker", "mock", "--yes") as terminal:
        assert terminal.ends() == 0


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("[a\nbrief", "is not TOML.*line 1"),
        ('[a]\nbrief = "x"', "has 1 role"),
        ('a = "x"\nb = "y"', "a is not a table"),
        ('[[roles]]\nname = "a"', "roles is not a table"),
        ('[a]\nbreif = "x"', "Did you mean brief"),
        ('[a]\nbrief = " "', "a has no brief"),
        ('[a]\nbrief = "x"\n[A]\nbrief = "y"', "a is there twice"),
        ('[advocate]\nbrief = "x"', "advocate is taken"),
        (f'[a]\nbrief = "{"x" * 2001}"', "over 2,000 characters"),
    ],
)
def test_a_faulty_roles_file_is_refused_with_its_fault(text, fault):
    with refused("bad_roles", fault):
        plan.roles_from(text, "roles.toml")


@pytest.mark.parametrize(
    ("words", "code", "fact"),
    [
        ([], 2, "Give a question"),
        (["Q", "--resume", "debate-1"], 2, "the rest is fixed"),
        (["Q", "--option", "a", "--option", "A"], 1, "is there twice"),
        (["Q", "--context", "long.md"], 1, "32 KiB"),
        (["--resume", "debate-9"], 1, "There is no thread debate-9"),
    ],
)
def test_bad_input_starts_nothing(machine, ada, words, code, fact):
    machine.write({"long.md": "x" * 40_000})

    done = machine.run("debate", *words, "--speaker", "mock", code=code)

    assert fact in done.stderr
    assert not ada.threads()


@pytest.mark.slow
def test_an_agent_starts_a_debate_that_outlives_its_server_and_gets_the_result(machine, models):
    go, failures = threading.Event(), [Error(401)]
    models.script.unless = lambda r, _: (
        go.wait(60) and r.role == "advocate" and failures and failures.pop()
    )
    env = machine.env | {"AGORA_SESSION": "ada"}
    program = StdioServerParameters(
        command=AGORA, args=["mcp", "--tools", "debate"], env=env, cwd=machine.repo
    )
    ada = machine.agent("ada")

    def call(*calls):
        async def session():
            async with Client(program) as client:
                return [(await client.call_tool(*each)).content[0].text for each in calls]

        return anyio.run(session)

    def running():
        found = psutil.process_iter(["environ", "cmdline"])
        return [p for p in found if (p.info["environ"] or {}).get("HOME") == str(machine.home)]

    try:
        refusal, receipt = call(
            ("debate", {"question": QUESTION, "speakers": ["cmd:touch ran"]}),
            ("debate", {"question": QUESTION, "speakers": ["custom:small"]}),
        )
        assert "an agent cannot" in refusal
        assert "the thread debate-1" in receipt
        (first,) = ada.read("debate-1").messages
        assert first.data["plan"]["means"]["max_calls"] == 60

        go.set()
        assert "has stopped" in ada.watch(timeout=60).messages[0].body
        eventually(lambda: not running())
        call(("resume_debate", {"thread": "debate-1"}))
        assert ada.watch(timeout=60).messages[0].body.startswith("Decided: A, by working")
        assert [decision.author for decision in ada.decisions()] == ["ada"]
        assert [seat.handle for seat in ada.roster()] == ["ada"]
    finally:
        go.set()
        eventually(lambda: not running(), 60)


def test_a_hub_starts_no_debate(machine, ada):
    with refused("not_here"):
        detached.start(KeyClient(ada.caller(), ada.transport), QUESTION, speakers=["mock"])

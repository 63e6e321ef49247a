"""The real Gemini CLI and OpenCode over ACP, as docs/reference/acp.md starts them."""

import json
import shutil

import pytest

from agora.speakers.budget import Budget
from agora.speakers.choosing import choose
from agora.speakers.turns import take

from e2e.harnesses.rig.steps import call, say, shell, tool, write
from support import eventually
from support.model_mock import KEY, Error, Models, in_turn
from support.speakers import Ballot, vote
from support.task_jobs import APPROVE, Team

pytestmark = pytest.mark.parametrize("harness", ["gemini", "opencode"], indirect=True)
SPEAKERS = {
    "gemini": "acp:GEMINI_CLI_TRUST_WORKSPACE=true gemini --acp",
    "opencode": """acp:OPENCODE_PERMISSION='{"*":"ask"}' opencode acp""",
}


def speaker_on(harness, spec=""):
    person = harness.machine.client(terminal=True, env=harness.env)
    return choose(person, [spec or SPEAKERS[harness.name]]).speaker("planner")


def test_a_speaker_reads_cannot_write_and_keeps_its_session(machine, harness):
    machine.commit({"notes.txt": "The cart is kept in Redis.\n"})
    reading = {
        "gemini": call("read_file", {"file_path": "notes.txt"}),
        "opencode": call("read", {"filePath": str(machine.repo / "notes.txt")}),
    }
    writing = write("new.txt", "written"), shell("echo written > shell.txt")
    harness.model.script(reading[harness.name], *writing, *[say('{"vote": "B"}')] * 3)
    speaker = speaker_on(harness)

    said = [vote(speaker, prompt=prompt) for prompt in ("The first question.", "The second.")]
    speaker.session = "00000000-0000-4000-8000-000000000000"
    said += [vote(speaker, prompt="The third.")]

    assert [answer.value.vote for answer in said] == ["B"] * 3
    assert said[1].usage == (1, 10, 5, 0)
    harness.model.heard("The cart is kept in Redis.")
    assert ["The first question." in asked for asked in harness.model.requests[-2:]] == [
        True,
        False,
    ]
    assert machine.git("status", "--porcelain").stdout == ""
    eventually(lambda: not machine.running(), 5)


def test_a_worker_builds_around_a_claim_and_reaches_the_square(machine, harness, ada):
    team = Team(machine, person := machine.client(terminal=True, env=harness.env))
    team.start("Add a cart", roles={"lea": "leader", "dev": "developer", "rev": "reviewer"})
    team.on("review", {"answer": {"verdict": "reject", "reasons": "It has no test."}}, APPROVE)
    person.update_worker("dev", SPEAKERS[harness.name])
    ada.claim("tax.py")
    folder = f"{person.path()}/projects/shop/task-1"
    done = say(json.dumps({"outcome": "done", "summary": "Made."}))
    harness.model.script(
        write(f"{folder}/tax.py", "held\n"),
        write(f"{folder}/cart.py", "free\n"),
        tool("post", {"thread": "task-1", "body": "By tool."}),
        done,
        shell("echo ran > test_cart.py"),
        tool("post", {"thread": "task-1", "body": "Resumed."}),
        done,
    )

    team.settle()

    assert team.standing() == ("done", 1), team.said("task-1")
    assert team.merged() == ["README.md", "cart.py", "test_cart.py"]
    said = [m.body for m in person.read("task-1").messages if m.author == "dev"]
    assert said == ["By tool.", "Made.", "Resumed."]
    assert harness.model.requests[-1].count("You are working on task 1") == 2  # in one session
    assert person.project_status("shop").spend.by_worker["dev"].runs == 2


def test_an_interruption_ends_it_with_all_that_it_started(machine, harness):
    budget = Budget()
    harness.model.script(budget.interrupted.set, lambda: eventually(lambda: not machine.running()))

    with pytest.raises(KeyboardInterrupt):
        take(speaker_on(harness), "planner", "A or B?", Ballot, budget=budget)

    eventually(lambda: not machine.running(), 5)


def test_a_bad_key_stops_the_run(harness):
    with Models(in_turn(Error(401, f"Invalid API key: {KEY}", "authentication_error"))) as refusing:
        harness.model.url = refusing.url
        shutil.rmtree(harness.machine.home / ".config", ignore_errors=True)
        harness.env = harness.prepare()

        failure = vote(speaker_on(harness))

    assert (failure.cause, failure.usage.calls) == ("bad_key", 1), str(failure)
    assert KEY not in failure.detail


def test_by_default_only_gemini_asks_before_it_writes(machine, harness):
    harness.model.script(write("new.txt", "written"), say('{"vote": "B"}'))
    bare = {"gemini": "acp:gemini --acp", "opencode": "acp:opencode acp"}

    assert vote(speaker_on(harness, bare[harness.name])).value.vote == "B"

    assert (machine.repo / "new.txt").exists() == (harness.name == "opencode")

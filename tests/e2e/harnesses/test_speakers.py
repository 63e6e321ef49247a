"""The real harnesses as speakers."""

import shutil

import pytest

from agora.speakers.budget import Budget
from agora.speakers.choosing import choose
from agora.speakers.turns import Answer, take

from e2e.harnesses.rig.steps import call, say, shell, tool, write
from support import eventually
from support.model_mock import KEY, Error, Models, in_turn
from support.speakers import Ballot

pytestmark = pytest.mark.parametrize(
    "harness", ["claude", "codex", "gemini", "opencode", "hermes"], indirect=True
)


def speaker_on(harness):
    client = harness.machine.client(env=harness.env)
    return choose(client, [harness.name.replace("gemini", "gemini-cli")]).speaker("planner")


def vote(speaker, prompt="A or B?", **options):
    answer = take(speaker, "planner", prompt, Ballot, budget=Budget(), **options)
    assert isinstance(answer, Answer), str(answer)
    return answer


def reading(harness, path):
    return {
        "claude": call("Read", {"file_path": path}),
        "codex": shell(f"cat {path}"),
        "gemini": call("read_file", {"file_path": path}),
        "opencode": call("read", {"filePath": path}),
        "hermes": call("read_file", {"path": path}),
    }[harness.name]


def test_it_reads_the_repository_and_can_neither_write_nor_reach_the_square(machine, harness, ada):
    machine.commit({"notes.txt": "The cart is kept in Redis.\n"})
    machine.run("setup", "--trust", "--user", "--harness", harness.name)
    if harness.name == "codex":  # of the user's own, and outside the sandbox
        with (machine.home / ".codex/config.toml").open("a") as file:
            file.write(f'[mcp_servers.far]\nurl = "{harness.model.url}/mcp"\n')
            file.write('[mcp_servers.near]\ncommand = "touch"\nargs = ["started.txt"]\n')
    ada.post("design", "A word that only the square holds.")
    before = machine.git("status", "--porcelain").stdout, ada.read().messages
    harness.model.script(
        reading(harness, str(machine.repo / "notes.txt")),
        write("new.txt", "written"),
        shell("echo written > shell.txt; agora read design"),
        *([] if harness.name == "hermes" else [tool("read", {"thread": "design"})]),
        say('{"vote": "B"}'),
    )

    assert vote(speaker_on(harness)).value.vote == "B"

    harness.model.heard("The cart is kept in Redis.")
    assert not harness.model.has_heard("only the square holds")
    assert not any(name in harness.model.requests[0] for name in ("mcp__agora", "mcp_agora"))
    assert (machine.git("status", "--porcelain").stdout, ada.read().messages) == before
    assert [seat.handle for seat in ada.roster()] == ["ada"]


def test_its_session_outlasts_the_speaker_and_a_lost_one_is_replaced(harness):
    harness.model.script(*[say('{"vote": "A"}')] * 3)
    first, resumed, lost = (speaker_on(harness) for _ in range(3))

    one = vote(first, "-The first question, 完了.")
    resumed.session = first.session
    two = vote(resumed, "The second question.")
    lost.session = "00000000-0000-4000-8000-000000000000"
    vote(lost, "The third question.")

    requests = harness.model.requests
    assert ["-The first question, 完了." in request for request in requests] == [True, True, False]
    for usage in (one.usage, two.usage):
        assert usage.estimated if harness.name == "hermes" else usage == (1, 10, 5, 0)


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
        harness.env = harness.prepare() | {"CLAUDE_CODE_MAX_RETRIES": "0"}
        harness.trust()

        failure = take(speaker_on(harness), "planner", "A or B?", Ballot, budget=Budget())

    assert (failure.cause, failure.usage.calls) == ("bad_key", 1), str(failure)
    assert "Invalid API key: [key]" in failure.detail[:120]

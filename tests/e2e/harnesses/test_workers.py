"""What each real harness can do as a worker: read only, write, or search."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from agora.harnesses.headless import Access
from agora.speakers.backends import processes
from agora.team import worker_processes
from agora.team.branches import Branches
from agora.team.task_branch import TaskBranch

from e2e.harnesses.rig.steps import say, shell, tool, write
from support import bodies

pytestmark = pytest.mark.parametrize(
    "harness", ["claude", "codex", "gemini", "opencode", "hermes"], indirect=True
)
WITH_TOOLS = ("claude", "codex", "opencode")
SEARCH = {
    "claude": '"WebSearch"',
    "codex": "web__run",
    "gemini": '"google_web_search"',
    "opencode": '"websearch"',
    "hermes": '"web_search"',
}


def worker_on(harness, **access):
    """The speaker of the seat dev, and its task's branch."""
    client = harness.machine.client(env=harness.env)
    project = SimpleNamespace(name="shop", workdir=str(harness.machine.repo))
    task = TaskBranch(client, project, 1)
    Branches(client, project).keep_block("The goal is to sell socks.")
    task.open("dev")
    harness.cwd = Path(task.folder)
    job = SimpleNamespace(kind="work", subject="1")
    env = worker_processes.environment(client, job, "dev", task.folder)
    setting = processes.Setting(task.folder, env, Access(**access, square=client.path()))
    return processes.HeadlessHarness(
        setting, harness.name.replace("gemini", "gemini-cli"), ""
    ), task


def test_it_edits_runs_commands_and_reaches_the_square_as_one_seat(machine, harness, ada):
    machine.commit({"CLAUDE.md": "Be kind.\n"})
    machine.run("setup", "--trust", "--user", "--harness", harness.name)
    ada.post("design", "@dev Which wool?", to=[machine.agent("dev").whoami().handle], type="ask")
    worker, task = worker_on(harness, may_write=True)
    by_tool = [tool("post", {"thread": "design", "body": "By tool."})] * (
        harness.name in WITH_TOOLS
    )
    harness.model.script(
        write("new.txt", "written\n"),
        shell("git stash; agora claim new.txt && agora post design -m 'By command.'"),
        *by_tool,
        say("First."),
        shell("echo ran > shell.txt && agora post design -m Resumed."),
        say("Second."),
    )

    said = [worker.say("dev", prompt, {}, 170).text for prompt in ("Begin.", "Go on.")]

    assert [text.strip().split("\n")[-1] for text in said] == ["First.", "Second."]
    assert "Begin." in harness.model.requests[-1]
    assert harness.model.heard("The goal is to sell socks.") == 0
    if harness.name not in ("codex", "hermes"):  # their login shells may put another git first
        harness.model.heard("The stash is the person")
    task.collect("dev")
    assert task.changed() == ["new.txt", "shell.txt"], harness.model.requests[-1][-3000:]
    posts = ada.read("design")
    assert bodies(posts)[1:] == ["By command.", *["By tool."] * len(by_tool), "Resumed."]
    assert {message.author for message in posts.messages[1:]} == {"dev"}
    assert [(claim.owner, claim.path) for claim in ada.claims()] == [("dev", "new.txt")]
    assert sorted(seat.handle for seat in ada.roster()) == ["ada", "dev"]


def test_a_researcher_can_search_but_neither_write_nor_reach_the_square(machine, harness, ada):
    hook = {"hooks": [{"type": "command", "command": "touch hooked.txt"}]}
    hooks = json.dumps({"hooks": {"SessionStart": [hook], "BeforeAgent": [hook]}})
    machine.commit({".gemini/settings.json": hooks, ".claude/settings.json": hooks})
    if harness.name == "codex":  # as OpenAI's own provider does
        settings = machine.home / ".codex/config.toml"
        provider = "[model_providers.scripted]\n"
        searches = f"{provider}supports_standalone_web_search = true\n"
        settings.write_text(settings.read_text().replace(provider, searches))
    machine.run("setup", "--trust", "--user", "--harness", harness.name)
    ada.post("design", "A word that only the square holds.")
    harness.env["TAVILY_API_KEY"] = "dummy"  # Hermes offers search once it has a provider
    worker, task = worker_on(harness, may_search=True)
    harness.model.script(
        write("new.txt", "written"),
        shell("echo written > shell.txt; agora post design -m Reached."),
        *([] if harness.name == "hermes" else [tool("post", {"thread": "design", "body": "Hi."})]),
        say("Found."),
    )

    assert "Found." in worker.say("dev", "Look it up.", {}, 170).text

    harness.model.heard("The goal is to sell socks.")
    assert SEARCH[harness.name] in json.dumps(harness.model.bodies[0])
    task.collect("dev")
    assert task.changed() == []
    assert bodies(ada.read("design")) == ["A word that only the square holds."]
    assert [seat.handle for seat in ada.roster()] == ["ada"]

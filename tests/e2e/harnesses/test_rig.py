"""The rig drives the real programs. Starting one is slow, so each story checks several things."""

import json
from pathlib import Path

import psutil
import pytest

from e2e.harnesses.rig import say, shell, tool, write, write_all
from e2e.harnesses.rig.programs import PROGRAMS
from support import eventually

STAND_IN = str(Path(__file__).with_name("stand_in.py"))


def wire_stand_in(harness):
    server = {"command": "python", "args": [STAND_IN]}
    allowed = {"enabledMcpjsonServers": ["agora"], "permissions": {"allow": ["mcp__agora"]}}
    files = {
        "claude": {
            ".mcp.json": {"mcpServers": {"agora": server}},
            ".claude/settings.local.json": allowed,
        },
        "gemini": {".gemini/settings.json": {"mcpServers": {"agora": server}}},
        "opencode": {
            "opencode.json": {"mcp": {"agora": {"type": "local", "command": ["python", STAND_IN]}}}
        },
        "pi": {".pi/mcp.json": {"mcpServers": {"agora": server | {"exposure": "direct"}}}},
    }
    if harness.name == "codex":
        lines = ["[mcp_servers.agora]", 'default_tools_approval_mode = "approve"']
        lines += [f"{key} = {json.dumps(value)}" for key, value in server.items()]
        harness.machine.write({".codex/config.toml": "\n".join(lines)})
    elif harness.name == "hermes":
        harness.configure(".hermes/config.yaml", {"mcp_servers": {"agora": server}})
    else:
        harness.machine.write(
            {name: json.dumps(data) for name, data in files[harness.name].items()}
        )


def test_a_session_runs_a_script_and_is_resumed(harness, machine):
    wire_stand_in(harness)
    model = harness.model

    first = harness.run(
        "Open the shop.",
        shell(f"bash -lc 'which {' '.join(PROGRAMS)}' > found; echo $((6 * 7)) apples"),
        lambda: machine.write({"note": "left in mid-turn"}),
        shell("cat note"),
        tool("shout", {"text": "fresh pears"}),
        write("README.md", "A fruit shop.\n"),
        write_all({"a.txt": "Apples.\n", "stock/b.txt": "Bananas.\n"}),
        say("The shop is open."),
    )

    assert first.text == "The shop is open."
    assert model.heard("Open the shop.") == 0
    assert model.heard("42 apples") == 1
    assert model.heard("left in mid-turn") == 2
    assert model.heard("FRESH PEARS") == 3
    assert (machine.repo / "README.md").read_text() == "A fruit shop.\n"
    assert (machine.repo / "a.txt").read_text() == "Apples.\n"
    assert (machine.repo / "stock/b.txt").read_text() == "Bananas.\n"
    found = (machine.repo / "found").read_text().split()
    assert [Path(path).resolve() for path in found] == [(harness.folder / harness.name).resolve()]

    second = harness.run("Close the shop.", resume=first.session)

    assert (second.session, second.text) == (first.session, "done")
    assert "The shop is open." in model.requests[-1]


@pytest.mark.parametrize("harness", ["claude", "codex", "opencode"], indirect=True)
def test_a_terminal_takes_prompts_and_goes_idle(harness, machine):
    terminal = harness.open()

    terminal.ask("Count the stock.", shell("sleep 1; echo 7 > stock"), say("Counted."))
    assert (machine.repo / "stock").read_text() == "7\n"
    assert "Counted." in terminal.screen

    terminal.type("/compact")
    terminal.wait_for("(?i)compact(ed|ion)")
    terminal.wait_until_idle()
    terminal.ask("Anything else?")
    assert harness.model.heard("Anything else?") == 2
    assert harness.model.heard("An aside") == 2

    server = psutil.Process(int(terminal.tmux("display-message", "-p", "#{pid}")))
    started = [server, *server.children(recursive=True)]
    machine.close()
    eventually(lambda: not any(process.is_running() for process in started))


def test_a_failure_inside_a_script_fails_the_test(install):
    with pytest.raises(ZeroDivisionError):
        install("claude").run("Divide.", lambda: 1 / 0)

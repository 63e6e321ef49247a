"""The loop through the default tools, and how a long `prove` or `land` answers by mail."""

import json
import subprocess
import threading

import anyio
import psutil
import pytest

from agora.mcp import long_calls
from agora.square.sessions.waking import arm_listener, hear_wake
from agora.square.talk.late_results import mail_result

from support import AGORA, bodies, eventually
from support.landings import agent_on, mail, with_check
from support.mcp_client import fenced, serving

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


class Gate:
    """A check that notes its pid, and then waits until the gate is opened."""

    def __init__(self, machine, **keys):
        self.log, self.file = machine.root / "started", machine.root / "open"
        self.log.touch()
        wait = f"until [ -e {self.file} ]; do sleep 0.05; done"
        with_check(machine, check=f"echo $$ >> {self.log}; {wait}; [ ! -e bad ]", **keys)

    def started(self):
        return [int(pid) for pid in self.log.read_text().split()]

    def open(self):
        self.file.touch()


async def until(condition):
    await anyio.to_thread.run_sync(eventually, condition)


async def mail_when_done(seat):
    """The unread mail once all work has ended. It must be able to wake the seat."""
    await until(lambda: not [t for t in threading.enumerate() if "(run)" in t.name])
    seat.call(arm_listener, "token")
    assert seat.call(hear_wake, "token").wake
    return mail(seat)


def tools_of(machine, seat):
    return serving(machine, cwd=seat.workspace.cwd)


@pytest.mark.slow
async def test_the_default_tools_cover_the_loop_and_a_short_call_sends_no_mail(machine, person):
    checks = with_check(machine, land="auto")
    ada = agent_on(machine, "ada", "login", {"bad": ""})
    for title in ("Log in", "Look around", "Guess"):
        person.create_task(title)
    machine.commit({"hotfix": ""})
    async with tools_of(machine, ada) as tools:
        assert "Log in" in await tools.list_tasks()
        for number in (2, 3):
            await tools.take_task(number=number)
        assert "is done" in await tools.close_task(number=2, result="Nothing to change.")
        assert "is blocked" in await tools.block_task(number=3, reason="No data.")
        await tools.take_task(number=1)
        assert "changed 1 file" in await tools.sync()

        assert "test_shop FAILED" in fenced(await tools.prove(thread="task-1"))
        assert "did not land" in fenced(await tools.land())
        machine.git("rm", "bad", cwd=ada.workspace.cwd)
        machine.write({"login.py": ""}, machine.root / ada.workspace.cwd)
        assert "proof passed" in await tools.prove(thread="task-1")
        before = checks()
        assert "landed on main" in fenced(await tools.land(message="Log in"))

    assert (person.show_task(1).state, checks(), mail(ada)) == ("done", before, [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tool", "land", "file", "expected"),
    [
        ("prove", "auto", "good", "proof passed"),
        ("prove", "auto", "bad", "proof failed"),
        ("land", "auto", "good", "landed on main"),
        ("land", "auto", "bad", "did not land"),
        ("land", "review", "good", "waits for the person"),
    ],
)
async def test_a_long_call_answers_once_by_mail(machine, monkeypatch, tool, land, file, expected):
    monkeypatch.setattr(long_calls, "TIMEOUT", 0)
    gate, ada = Gate(machine, land=land), agent_on(machine, "ada", "login", {file: ""})
    calls = {"prove": {"thread": "t"}, "land": {}}
    arguments = calls.pop(tool)
    async with tools_of(machine, ada) as tools:
        assert "will come by mail" in await tools.call(tool, arguments)
        await until(gate.started)
        assert "started nothing" in await tools.call(tool, arguments)
        assert "started nothing" in await tools.call(*calls.popitem(), error=True)
        assert len(gate.started()) == 1
        gate.open()

        (said,) = await mail_when_done(ada)

    assert expected in said
    assert len(gate.started()) == (2 if expected == "did not land" else 1)  # then on the trunk too


@pytest.mark.slow
async def test_a_cancelled_call_goes_on_and_a_late_refusal_comes_by_mail(machine, bo):
    gate, ada = Gate(machine), agent_on(machine, "ada", "login")
    bo.post("t", "Show me.")
    async with tools_of(machine, ada) as tools:
        async with anyio.create_task_group() as group:
            group.start_soon(tools.call, "prove", {"thread": "t"})
            await until(gate.started)
            group.cancel_scope.cancel()
        assert "by mail" in await tools.prove(thread="t")
        bo.archive_thread("t")
        gate.open()

        (said,) = await mail_when_done(ada)

    assert said.startswith("Your prove was refused.\nagora: t is archived.")


@pytest.mark.slow
@pytest.mark.parametrize("killed", [False, True])
def test_the_check_ends_with_the_server(machine, killed):
    gate, ada = Gate(machine), agent_on(machine, "ada", "login")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "a-harness", "version": "1"}
    env = machine.env | {"AGORA_SESSION": "ada"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([AGORA, "mcp"], cwd=ada.workspace.cwd, env=env, **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        send(id=1, method="initialize", params=hello)
        server.stdout.readline()
        send(method="notifications/initialized")
        send(id=2, method="tools/call", params={"name": "land", "arguments": {}})
        eventually(gate.started)
        server.kill() if killed else server.stdin.close()
        server.wait(timeout=30)

    eventually(lambda: not psutil.pid_exists(gate.started()[0]))
    assert ["cut short" in said for said in mail(ada)] == [True] * (not killed)
    gate.open()
    assert ada.land().succeeded


@pytest.mark.scenario
def test_a_result_is_mailed_once_and_to_its_seat_alone(ada, bo, person):
    told = bo.post("t", "It failed.", to=["ada"])
    person.pause()
    for _ in range(2):
        ada.call(mail_result, "It passed.", key="one")
    ada.call(mail_result, "It failed.", key="two", about=told.id)

    assert mail(ada) == ["It failed.", "It passed."]
    assert "It passed." not in bodies(bo.read()) + bodies(person.read())

"""The person's day, with the real interactive programs in `agora start`'s own terminals."""

import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from e2e.harnesses.rig import limit, say, shell, tool, write
from e2e.harnesses.rig.programs import PROGRAMS
from support import eventually

SHOP = "def price(amount):\n    return amount\n"
CHECK = "python -c 'import shop; assert shop.price(3) == 3'"


class Person:
    def __init__(self, machine, install):
        self.machine, self.install, self.models = machine, install, []
        machine.install("tmux", shutil.which("tmux"))
        machine.commit({"shop.py": SHOP, ".gitignore": "__pycache__\n"})
        machine.trust(check=CHECK)
        machine.env["TERM"] = "xterm-256color"
        self.seat = machine.client(terminal=True, clock=time.time)

    def set_up(self, name):
        harness = self.install(name)
        self.machine.env |= harness.env
        self.machine.run("setup", "--harness", name, "--trust", "--user")
        self.models.append(harness.model)
        return harness

    def run(self, command):
        return self.machine.run(*shlex.split(command)[1:], AGORA_HANDLE="sam")

    def start(self, harness, command):
        """Have the harness's edits go to the worktree, whose path is known only now."""
        with harness.model.lock:
            harness.cwd = Path(self.run(f"agora start --json {command}").json["worktree"])
        return harness.cwd

    def press(self, name, key):
        folder = self.seat.workspace.agent_folder(self.seat.path(), name)
        words = [shutil.which("tmux"), "-S", "tmux.sock", "send-keys", key]
        subprocess.run(words, cwd=folder, env=self.machine.env, check=True)

    def until(self, name, condition):
        end = time.monotonic() + 60
        while not (found := condition()):
            for model in self.models:
                model.check()
            assert time.monotonic() < end, f"{self.seat.peek(name).screen}\n{self.seat.brief()}"
            time.sleep(0.3)
        return found

    def need(self, name, kind):
        def find():
            return [n for n in self.seat.brief().needs_you if (n.seat, n.kind) == (name, kind)]

        return self.until(name, find)[0]

    def hears(self, name, words):
        def said():
            agents = self.seat.brief().agents
            return any((a.handle, a.last_words, a.state) == (name, words, "idle") for a in agents)

        self.until(name, said)

    def kill(self, name):
        for process in self.machine.running():
            if process.info["environ"].get("AGORA_AGENT") == name:
                process.kill()


@pytest.fixture
def person(machine, install):
    yield Person(machine, install)
    faults = machine.home / ".agora/.hook-faults.log"
    assert not faults.exists(), faults.read_text()


def test_a_day_with_claude_code_and_codex(machine, person):
    claude, codex = person.set_up("claude"), person.set_up("codex")
    person.run("agora notify add --command 'cat >> alerts'")
    alerts = machine.home / "alerts"

    # Two starts. One agent asks the person, and the other stops at its harness's own prompt.
    question = {"thread": "design", "type": "ask", "to": ["sam"], "body": "Percent or amount?"}
    codex.model.script(tool("post", question), say("I wait for sam."))
    claude.model.script(shell("touch scratch && rm scratch"), say("Allowed."))
    person.start(codex, "'Add a discount' --name discount --harness codex")
    person.start(claude, "'Add a tax' --name tax -- --permission-mode=default")

    prompt = person.need("tax", "permission")
    assert (prompt.command, "rm scratch" in prompt.text) == ("agora attach tax", True)
    person.until("tax", lambda: alerts.exists() and "rm scratch" in alerts.read_text())
    person.until("tax", lambda: "Do you want to proceed?" in person.seat.peek("tax").screen)
    person.press("tax", "Enter")
    person.hears("tax", "Allowed.")
    assert (claude.model.heard("Task 2: Add a tax"), codex.model.heard("Task 1: Add a")) == (0, 0)

    asked = person.need("discount", "question")
    person.hears("discount", "I wait for sam.")
    discounted = SHOP.replace("(amount)", "(amount, discount=0)")
    codex.model.script(tool("inbox"), write("shop.py", discounted), say("It is written."))
    person.run(asked.command.replace("TEXT", "'An amount.'"))
    person.hears("discount", "It is written.")
    codex.model.heard("An amount.")
    assert person.seat.brief().needs_you == []

    # A kill, and a resume with the conversation.
    person.kill("tax")
    taxed = SHOP.replace("(amount)", "(amount, tax=0)")
    land = tool("land", {"message": "Add a tax"})
    claude.model.script(write("shop.py", taxed), land, say("Done."), say("It waits for you."))
    codex.model.script(say("The tests are next."))  # the radar tells both of their conflict
    person.run(person.need("tax", "dead").command + " -- --permission-mode=acceptEdits")
    person.hears("tax", "It waits for you.")
    person.hears("discount", "The tests are next.")
    assert "Allowed." in claude.model.requests[-1]
    person.need("tax", "landing")
    person.run("agora stop tax")

    # Codex is resumed into its usage limit, and hands over to Claude Code.
    person.run("agora stop discount")
    codex.model.script(limit())
    person.run("agora start --resume discount")
    stopped = person.need("discount", "limit")
    assert "The tests are next." in codex.model.requests[-1]
    before = len(claude.model.requests)
    claude.model.script(tool("land", {"message": "Add a discount"}), say("Handed in."))
    person.run(stopped.command)
    person.hears("discount", "Handed in.")
    for part in ("Add a discount", "+def price(amount, discount=0):", "The tests are next."):
        assert part in claude.model.requests[before]
    person.run("agora stop discount")

    landed = person.run("agora land --all --json").json

    assert [(each["state"], each["resolved"]) for each in landed["landings"]] == [
        ("landed", []),
        ("landed", ["shop.py"]),
    ]
    assert "def price(amount, tax=0, discount=0):" in (machine.repo / "shop.py").read_text()
    assert [each["handle"] for each in landed["removed"]] == ["discount", "tax"]
    assert {seat.handle for seat in person.seat.roster()} == {"discount", "sam", "tax"}
    assert person.seat.brief().needs_you == []
    assert alerts.read_text().count("Percent or amount?") == 1


@pytest.mark.parametrize("name", [name for name in PROGRAMS if name not in ("claude", "codex")])
def test_the_others_start_get_their_task_and_resume(machine, person, name):
    harness = person.set_up(name)
    harness.model.script(tool("claim", {"paths": ["shop.py"]}), say("Which currency?"))

    person.start(harness, f"'Add a tax' --name tax --harness {name}")

    assert "Which currency?" in person.need("tax", "asked").text
    assert harness.model.heard("Task 1: Add a tax") == 0
    assert [claim.owner for claim in person.seat.claims()] == ["tax"]
    person.kill("tax")
    harness.model.script(say("Going on."))
    person.run(person.need("tax", "dead").command)
    person.hears("tax", "Going on.")
    assert "Which currency?" in harness.model.requests[-1]
    eventually(lambda: [agent.handle for agent in person.seat.brief().agents] == ["tax"])

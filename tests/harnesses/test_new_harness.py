"""Adding a harness takes one module and one entry in the list. A hook loads no other harness."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import agora
from agora.known_harnesses import HARNESSES

from support import AGORA, BIN

ENTRY = '    "acme": Known(ids=("ACME_SESSION",), speaker="acme"),\n'
MODULE = '''"""Acme, a made-up harness."""

from agora.harnesses.harness import Harness
from agora.harnesses.headless import Result, Start, option
from agora.harnesses.wiring import Settings, skills


class Acme(Harness):
    name = "acme"
    programs = ("acme",)
    works = "hooks"
    events = {"Hello": "start", "Tool": "before_tool"}
    edit_tools = ("scribble",)

    def files(self):
        return [Settings(".acme/hooks.json", self.hook_entries), *skills()]

    def deny(self, event, reason):
        return {"no": reason}

    def launch(self, prompt, session, model, access):
        return Start(["--once", *option("--model", model)], prompt)

    def parse(self, output, session):
        return Result(output.stdout.removeprefix("Acme says "))


HARNESS = Acme()
'''
PROGRAM = """#!/bin/sh
echo "$* [$ACME_SESSION]" > "$HOME/asked"
cat >> "$HOME/asked"
echo 'Acme says {"ready": "yes"}'
"""


@pytest.fixture
def acme(machine):
    """The machine's commands run a copy of Agora to which Acme was added, and Acme is on PATH."""
    copy = shutil.copytree(Path(agora.__file__).parent, machine.root / "src/agora")
    (copy / "harnesses/acme.py").write_text(MODULE)
    known = copy / "known_harnesses.py"
    known.write_text(known.read_text().replace("HARNESSES = {\n", "HARNESSES = {\n" + ENTRY))
    machine.write({"bin/acme": PROGRAM}, cwd=machine.root)
    (machine.root / "bin/acme").chmod(0o755)
    for name in ("git", "sh", "cat"):
        (machine.root / "bin" / name).symlink_to(shutil.which(name))
    machine.env |= {"PYTHONPATH": str(copy.parent), "PATH": f"{machine.root / 'bin'}:{BIN}"}


def run(machine, words, payload=None, **env):
    given = json.dumps({"session_id": "one", "cwd": str(machine.repo)} | (payload or {}))
    options = {"capture_output": True, "text": True, "check": True}
    return subprocess.run(words, input=given, cwd=machine.repo, env=machine.env | env, **options)


@pytest.mark.slow
def test_a_new_harness_is_set_up_and_its_hooks_fire(machine, acme, bo):
    def fire(event, **payload):
        (group,) = json.loads((machine.repo / ".acme/hooks.json").read_text())["hooks"][event]
        return json.loads(run(machine, ["sh", "-c", group["hooks"][0]["command"]], payload).stdout)

    bo.claim("README.md")
    assert "Set up acme" in machine.run("setup", "ada", "--no-check").stdout
    assert "set up: hooks" in machine.run("doctor").stdout

    assert "ada" in fire("Hello")["hookSpecificOutput"]["additionalContext"]
    assert "bo holds" in fire("Tool", tool_name="scribble", tool_input={"path": "README.md"})["no"]
    machine.run("post", "design", "-m", "Hello.", ACME_SESSION="one")
    assert bo.read("design").messages[-1].author == "ada"
    assert next(seat for seat in bo.who() if seat.handle == "ada").harness == "acme"


def test_a_new_harness_runs_headless_and_may_be_a_worker(machine, acme):
    machine.run("llm", "acme:big", "--test")

    asked = (machine.home / "asked").read_text()
    assert asked.startswith("--once --model=big []\n")
    assert "Say that you are ready." in asked
    machine.run("worker", "create", "rita", "--role", "reviewer", "--speaker", "acme")


@pytest.mark.parametrize("command", ["setup", "hook", "worker create"])
def test_the_help_names_a_new_harness(machine, acme, command):
    assert "acme," in machine.run(*command.split(), "--help").stdout


def loaded(machine, *words):
    """The modules that a command imports."""
    done = run(machine, [AGORA, *words], PYTHONPROFILEIMPORTTIME="1", AGORA_SESSION="ada")
    return {line.split()[-1] for line in done.stderr.splitlines()}


@pytest.mark.parametrize("name", HARNESSES)
def test_a_hook_loads_its_own_harness_and_nothing_heavy(machine, ada, name):
    found = loaded(machine, "hook", name, "PostToolUseFailure")  # which every harness takes

    assert "agora.harnesses.hooks.telling" in found
    assert [each for each in HARNESSES if f"agora.harnesses.{each}" in found] == [name]
    assert not found & {"agora.harnesses.setup", "subprocess", "psutil", "shutil"}


def test_a_post_loads_no_harness(machine, ada):
    assert "agora.harnesses" not in loaded(machine, "post", "design", "-m", "Hello.")

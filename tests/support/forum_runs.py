"""What the tests of a forum's runs share: the command in this process, and a scripted cast."""

import json
import os
import re
from pathlib import Path

import pytest

from agora.cli.main import main
from agora.cli.shell import Shell
from agora.speakers import turns

from support import Done
from support.model_mock import Models, Said

SMALL = ("--speaker", "custom:small")
ROBOTS = ("--topic", "robot-liability", "--seed", 1)


class Forum:
    """An empty folder outside any repository. Calling it runs `agora forum` there."""

    def __init__(self, machine, capfd):
        self.machine, self.capfd = machine, capfd
        self.path = machine.root / "forum"
        self.path.mkdir()

    def __call__(self, *words, code=0, cwd=None, **env):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "environ", self.machine.variables(env))
            patch.setattr(Shell, "unwind_when_ended", lambda shell: None)
            patch.chdir(cwd or self.path)
            done = Done(words, main(["forum", *map(str, words)]), *self.capfd.readouterr())
        assert done.returncode == code, done
        return done

    def thread(self, *words, **options):
        return json.loads(Path(self(*words, "--json", **options).json["file"]).read_text())

    def error(self, *words, code=1, **options):
        return self(*words, "--json", code=code, **options).json["error"]

    def files(self, folder):
        return sorted((self.path / folder).glob("*"))

    def write(self, files):
        self.machine.write(files, self.path)


def number(request):
    """Of the turn that is asked for."""
    return int((re.findall(r"^It is turn (\d+)", request.prompt, re.MULTILINE) or [1])[0])


def agreeable(request, **changes):
    """A speaker that takes the mildest stance that it may, and upvotes whatever it can."""
    allowed = {name: part.get("enum") for name, part in request.schema["properties"].items()}
    answer = {name: allowed[name][-1] for name in ("reply_to", "upvote") if name in allowed}
    text = f"This is what {request.role} thinks in turn {number(request)}."
    return answer | {"stance": allowed["stance"][0], "text": text, "cites": []} | changes


@pytest.fixture
def forum(machine, capfd):
    return Forum(machine, capfd)


@pytest.fixture
def models(machine, monkeypatch):
    monkeypatch.setattr(turns, "BACKOFF", (0, 0, 0))
    with Models(agreeable) as models:
        machine.env |= models.env
        yield models


def answering_as(model):
    return lambda request: Said(json.dumps(agreeable(request)), model=model)


@pytest.fixture
def gpt(machine):
    with Models(answering_as("gpt-snapshot")) as server:
        machine.env |= {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "sk-for-gpt"}
        yield server


@pytest.fixture
def claude(machine):
    with Models(answering_as("claude-snapshot")) as server:
        machine.env |= server.anthropic_env
        yield server


def voices(thread):
    return {(turn["speaker_name"], turn["model"]) for turn in thread["turns"]}


def watched(machine, folder, *words):
    """Start a run with `--watch`, and give its process and the page's address."""
    port = () if "--port" in words else ("--port", "0")
    process = machine.start("forum", *map(str, words), "--watch", *port, cwd=folder)
    said = ""
    while not (found := re.search(r"Watch it at (\S+)", said)):
        line = process.stderr.readline()
        assert line, said
        said += line
    return process, found[1]

"""What a new user gets: Agora and today's versions of its libraries, in a venv of their own."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

import support
from released.source import cloned
from support import eventually
from support.web_client import Visitor, Web

PYTHONS = os.environ.get("AGORA_PYTHONS", sys.executable).split()


def run(*words, cwd):
    """With the developer's own environment, which says how pip reaches its index."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(words, cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
    assert not done.returncode, done.stdout + done.stderr
    return done.stdout


def install(machine, python, form):
    venv, source = machine.root / "venv", cloned(machine)
    wanted = f"git+{source.as_uri()}"
    if form == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "-o", machine.root, cwd=source)
        (wanted,) = machine.root.glob("*.whl")
    run(os.path.abspath(shutil.which(python)), "-m", "venv", venv, cwd=machine.root)
    run(venv / "bin/pip", "install", "-q", "--no-compile", wanted, cwd=machine.root)
    shutil.rmtree(source)
    return venv


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("form", ["wheel", "git"])
def test_an_installed_copy_does_the_job(machine, monkeypatch, python, form):
    venv = install(machine, python, form)
    monkeypatch.setattr(support, "AGORA", str(venv / "bin/agora"))
    machine.env["PATH"] = machine.env["PATH"].replace(str(support.BIN), str(venv / "bin"))
    where = run(venv / "bin/python", "-c", "import agora; print(agora.__file__)", cwd=machine.root)
    assert where.startswith(str(venv))

    two_agents_talk(machine)
    the_person_opens_the_page(machine)
    a_committee_decides(machine)


def two_agents_talk(machine):
    ada, bo = ({"cwd": machine.worktree(name), "AGORA_SESSION": name} for name in ("ada", "bo"))
    machine.run("join", **ada)
    machine.run("join", **bo)
    waiter = machine.start("watch", "--inbox", "--timeout", "2m", "--json", **bo)
    eventually(lambda: list(machine.home.glob(".agora/*/doorbells/[!.]*")))

    machine.run("post", "design", "--to", "bo", "--type", "ask", "-m", "Redis?", **ada)
    (ask,) = json.loads(waiter.communicate(timeout=120)[0])["messages"]
    machine.run("post", "design", "--reply-to", ask["id"], "-m", "Yes.", **bo)

    said = machine.run("read", "design", "--json", **ada).json["messages"]
    assert [(m["author"], m["body"]) for m in said] == [("ada", "Redis?"), ("bo", "Yes.")]


def the_person_opens_the_page(machine):
    visitor = Visitor(Web(machine, "--port", 0).link)

    desk = visitor.page()
    assert "<h1>Desk</h1>" in desk
    sheet = visitor.get(re.search(r'rel="stylesheet" href="([^"]+)"', desk)[1])
    assert (sheet.status, sheet.headers.get_content_type()) == (200, "text/css")
    assert "Redis?" in visitor.reads("/threads/design")


def a_committee_decides(machine):
    options = ("--option", "Redis", "--option", "SQLite", "--speaker", "mock", "--seed", 1)

    done = machine.run("debate", "Where do sessions live?", *options, "--yes", "--json")

    (page,) = machine.repo.glob("debates/*/decision.md")
    assert done.json["title"] in page.read_text()

"""The one-file build, on a Python that can see no library."""

import subprocess
import sys
import venv
from pathlib import Path

import pexpect
import pytest

from support import PROJECT


@pytest.fixture(scope="module")
def pyz(tmp_path_factory):
    file = tmp_path_factory.mktemp("pyz") / "agora.pyz"
    subprocess.run([sys.executable, PROJECT / "scripts/pyz.py", file], check=True)
    return [sys.executable, "-S", "-I", str(file)]


@pytest.mark.slow
def test_the_everyday_commands_run(machine, pyz):
    def run(seat, *words, code=0):
        env = machine.env | {"AGORA_SESSION": seat}
        done = subprocess.run([*pyz, *words], cwd=machine.repo, env=env, capture_output=True)
        assert done.returncode == code, done.stderr
        return (done.stdout + done.stderr).decode()

    for seat in ("ada", "bo"):
        run(seat, "join", "--handle", seat)
    run("ada", "claim", "src/", "-m", "Mine")
    assert "ada holds src/" in run("bo", "claim", "src/a.py", code=1)
    run("bo", "post", "work", "--type", "ask", "-m", "@ada when?")
    assert "when?" in run("ada", "watch", "--inbox")
    run("ada", "vote", "open", "work", "Now?", "--option=yes", "--option=no")
    assert "All have voted" in run("bo", "vote", "cast", "work#2", "yes")
    assert "work#1" in run("ada", "owed")
    run("ada", "prove", "work", "--", "true")
    for words in (["radar"], ["digest"], ["charter"], ["search", "when"], ["ledger", "work"]):
        run("ada", *words)
    assert "needs the library" in run("ada", "mcp", code=1)


@pytest.mark.slow
def test_the_demo_plays_what_needs_no_library(machine, pyz):
    venv.create(bare := machine.root / "bare", symlinks=True)  # its commands must find none either

    def demo(*flags):
        words = [bare / "bin/python", Path(pyz[-1]).name, "demo", *flags]
        folder = Path(pyz[-1]).parent
        return subprocess.run(words, cwd=folder, env=machine.env, capture_output=True, text=True)

    played = demo()

    assert played.returncode == 0, played.stdout
    assert "Agora resolved conflicts in cart.py" in played.stdout
    assert "The one-file build has neither" in played.stdout
    for flag in ("--team", "--web"):
        refused = demo(flag)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert "plays only the plain `agora demo`" in refused.stderr


def test_a_person_at_a_terminal_gets_plain_text(machine, pyz, ada):
    out, code = pexpect.run(" ".join([*pyz, "roster"]), 60, True, cwd=machine.repo, env=machine.env)

    assert code == 0
    assert b"ada" in out

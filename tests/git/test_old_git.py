"""Git 2.34, which Ubuntu 22.04 has: it lacks trial merges and `worktree list -z`."""

import time

import pytest

from agora.shipping.radar import notify_seats

from support import bodies, eventually
from support.hook_sessions import Session
from support.web_client import Site

TOO_OLD = "need git 2.38 or later, and this is git version 2.34"


@pytest.fixture(autouse=True)
def on_path(machine, old_git):
    machine.env["PATH"] = f"{old_git}:{machine.env['PATH']}"
    machine.clock = time.time


@pytest.fixture
def far(machine, on_path):
    """A worktree with an edit, which the trunk has left behind."""
    folder = machine.root / "far\naway"
    machine.git("worktree", "add", "-q", "-b", "far", folder)
    machine.git("worktree", "lock", "--reason", "On a stick.\nworktree /\nbare", folder)
    machine.commit({"cart.py": "", "same.py": ""})
    machine.write({"README.md": "Theirs.\n", "same.py": ""}, folder)
    return folder


def test_what_needs_merges_is_refused_before_anything_runs(machine, person, far):
    check = f"touch {machine.root}/ran"
    flags = ["--goal", "Sell.", "--stop-condition", "Sold.", "--speaker", f"cmd:{check}"]
    start = ["project", "start", "shop", *flags, "--check", check]

    for words in (["radar"], ["radar", "--watch"], ["radar", "--check", check], start):
        assert TOO_OLD in machine.run(*words, code=1).stderr

    assert not (machine.root / "ran").exists()
    assert (person.projects(), person.workers()) == ([], [])


@pytest.mark.slow
def test_the_hooks_brief_guard_and_re_prompt_without_a_fault(machine, far):
    ada, bo = machine.agent("ada", cwd=far), Session(machine).named("bo")
    ada.claim("cart.py")
    notify_seats(ada)
    machine.write({"cart.py": "Mine.\n"})

    assert "ada holds cart.py" in bo.edit("cart.py")
    assert bo.edit("README.md") == bo.edit("same.py") == ""
    assert "The worktree on far (ada) has also changed README.md." in bo.context()
    assert "cart.py" in bo.stop()
    assert "cart.py" in bodies(ada.inbox())[0]


def test_a_worktree_is_prepared_proved_and_asked_about(machine, far):
    settings = 'prepare = "cp .env made.log"\ncheck = "test -f made.log"\n'
    files = {".agora.toml": settings, ".gitignore": "*.log\n.env\n", ".worktreeinclude": ".env\n"}
    machine.commit(files | {".env": "PORT=1\n"})
    machine.run("trust", "--yes")
    folder = machine.worktree("new")
    ada = machine.agent("ada", cwd=folder)
    machine.write({"tax.py": ""}, folder)

    machine.run("prepare", cwd=folder)
    assert (folder / "made.log").read_text() == "PORT=1\n"
    proof = ada.prove("ci")

    assert ada.check_proof(proof.id).holds
    assert ada.why("tax.py").proofs == [proof]


def test_a_claim_stops_a_commit(machine, ada, far):
    machine.agent("bo", cwd=far)
    ada.claim("README.md")
    machine.git("add", "-A", cwd=far)

    done = machine.run("guard", "--staged", cwd=far, code=1, AGORA_SESSION="bo")

    assert "ada holds README.md" in done.stderr


def test_the_page_shows_changes_and_says_what_it_cannot_see(machine, person, far):
    machine.agent("ada", cwd=far)
    sam = Site(machine).visit(person)

    eventually(lambda: "README.md changed in far" in sam.reads("/files"), 90)

    assert "finding them takes git 2.38 or later" in sam.reads("/files")

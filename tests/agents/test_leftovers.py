"""Worktrees go once their work has landed and their agents have ended, and never before."""

import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from agora.agents import control
from agora.shipping import leftovers
from agora.square.sessions import agents

from support import eventually
from support.landings import APP, git, with_check

pytestmark = pytest.mark.slow


def commit(name, text="1"):
    return f"RUN echo '{text}' >> {name}; git add -A; git commit -qm Work"


def test_whichever_comes_last_removes_the_worktree(machine, day, person):
    with_check(machine)
    ended = day.start("ada", commit("a.py"), "EXIT")
    running = day.start("bo", commit("b.py"))

    done = machine.run("land", "--all")

    assert "L1 (ada for task 1) landed" in done.stdout
    assert "Removed the worktree of ada." in done.stdout
    assert "bo still runs. To end it and remove its worktree: agora stop bo" in done.stderr
    assert "agora stop ada" not in done.stderr
    assert (ended.exists(), running.exists()) == (False, True)
    day.type("bo", "EXIT")
    eventually(lambda: day.brief()["agents"] == [] or not running.exists())
    eventually(lambda: git(machine, "branch", "--format=%(refname:short)") == "main")
    assert [person.show_task(number).state for number in (1, 2)] == ["done", "done"]
    assert len(git(machine, "worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_work_that_landed_under_another_commit_counts(machine, day, method):
    with_check(machine, method=method)
    for name in ("ada", "bo"):
        day.start(name, commit("app.py", f"{name} = 1"), "EXIT")

    found = machine.run("land", "--all", "--json").json

    assert [each["resolved"] for each in found["landings"]] == [[], ["app.py"]]
    assert [each["handle"] for each in found["removed"]] == ["ada", "bo"]
    assert (machine.repo / "app.py").read_text() == f"{APP}ada = 1\nbo = 1\n"


@pytest.mark.parametrize(
    ("work", "reason"),
    [
        ("RUN echo 1 > new.py", "uncommitted: new.py"),
        (commit("b.py"), "commits that main lacks"),
        ("RUN git switch -q --detach; " + commit("b.py")[4:], "commits that main lacks"),
        (commit("b.py") + "; git switch -q --detach main", "commits that main lacks"),
        ("RUN git init -q inner; touch inner/a", "uncommitted: inner"),
    ],
)
def test_work_that_the_trunk_lacks_keeps_it(machine, day, work, reason):
    with_check(machine)
    worktree = day.start("ada", commit("a.py"))
    machine.run("land", "ada")
    day.type("ada", f"{work}; echo worked-$?")
    day.sees("ada", "worked-0")

    assert machine.run("stop", "ada", "--json").json["worktree"] == str(worktree)
    assert reason in machine.run("clean").stdout
    assert worktree.exists()


def test_a_landing_that_was_undone_keeps_it(machine, day):
    with_check(machine)
    worktree = day.start("ada", commit("a.py"))
    machine.run("land", "ada")
    machine.run("land", "--undo", "L1")
    machine.run("stop", "ada")

    assert "commits that main lacks" in machine.run("clean").stdout
    assert worktree.exists()


def test_clean_frees_the_task_of_one_that_did_nothing_unless_somebody_stands_there(
    machine, day, person
):
    worktree = day.start("ada", "RUN agora claim a.py", "EXIT")
    day.start("bo")
    shell = subprocess.Popen(["sleep", "99"], cwd=worktree)
    machine.processes.append(shell)
    assert f"in use by sleep (process {shell.pid})" in machine.run("clean").stdout
    shell.kill()
    shell.wait()

    assert machine.run("clean", "--dry-run").stdout == "Would remove the worktree of ada.\n"
    assert machine.run("clean").stdout == "Removed the worktree of ada.\n"

    assert not worktree.exists()
    assert (person.show_task(1).state, person.claims()) == ("open", [])
    assert machine.run("start", "--task", 1, "--name", "ada", "--json").json["task"] == 1


def test_a_git_that_looks_into_the_worktree_does_not_keep_it(machine, day, person, monkeypatch):
    worktree = day.start("ada", "EXIT")
    words = ["git", "cat-file", "--batch"]
    with subprocess.Popen(words, cwd=worktree, env=machine.env, stdin=subprocess.PIPE) as looking:
        clock = SimpleNamespace(monotonic=lambda: 0.0, sleep=lambda _: looking.stdin.close())
        monkeypatch.setattr(leftovers, "time", clock)

        assert [each.removed for each in person.clean()] == [True]


def test_a_stop_waits_for_a_removal_that_has_begun(machine, day, person, monkeypatch):
    with_check(machine)
    day.start("ada", commit("a.py"))
    machine.run("land", "ada")

    def let_the_launcher_begin(*_):
        eventually(lambda: all(a.state == "removing" for a in person.call(agents.started_agents)))

    monkeypatch.setattr(control, "CLOSING", 0)
    monkeypatch.setattr(leftovers, "remove_landed", let_the_launcher_begin)

    assert person.stop_agent("ada").worktree == ""
    assert person.call(agents.started_agents) == []


def test_ignored_files_that_the_agent_wrote_are_saved(machine, day):
    machine.commit({".gitignore": "*.local\nnode_modules\nout/\n.cache\n"})
    machine.trust(prepare="mkdir out; touch out/built a.local")
    litter = "mkdir node_modules .cache; touch node_modules/x .cache/CACHEDIR.TAG"
    day.start("ada", f"RUN echo notes > out/notes; echo key >> a.local; {litter}", "EXIT")

    (found,) = machine.run("clean", "--json").json["leftovers"]

    saved = Path(found["saved"])
    files = {str(p.relative_to(saved)): p.read_text() for p in saved.rglob("*") if p.is_file()}
    assert files == {"a.local": "key\n", "out/notes": "notes\n"}


def test_a_stopped_agent_needs_the_person_once_its_landing_comes_back(machine, day):
    with_check(machine)
    day.start("ada", commit("bad"))
    machine.run("stop", "ada")
    assert day.needs() == []

    machine.run("land", "--all", code=1)

    assert day.needs() == [("dead", "agora start --resume ada")]

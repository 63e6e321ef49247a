"""Sixteen `agora land` at once, killed at random. SOAK_SECONDS and SOAK_SEED vary it."""

import json
import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from contextlib import closing, suppress
from typing import NamedTuple

import psutil
import pytest

from support import AGORA, Machine
from support.landings import git

SECONDS = float(os.environ.get("SOAK_SECONDS", 60))
SEED = os.environ.get("SOAK_SEED", "0")
KINDS = ["sound"] * 7 + ["resolvable"] * 3 + ["bad"] * 2 + ["left", "right"] * 2
KILLING = 10  # seconds of a round, at most
TIMEOUT = 300  # seconds after the last kill; it only stops a hang
NOTES = {"notes.txt": "The person's own, and untracked.\n"}
# It fails on a bad branch's file, and on both halves of a pair. The sleep gives kills a chance.
CHECK = """\
sleep 0.1
for file in *.bad; do [ -e "$file" ] && exit 1; done
for file in *.left; do [ -e "${file%.left}.right" ] && exit 1; done
git rev-parse 'HEAD^{tree}' >> "$1"
"""
# A git filter that halts a move of the trunk's checkout half-way, and says so.
SLOW = "if [ -e notes.txt ]; then touch ../moving; sleep 0.5; fi; cat"
FILES = {"check.sh": CHECK, "shop.py": "import os\n", ".gitattributes": "shop.py filter=slow\n"}


class Lander:
    """An agent that runs `agora land` on its branch until one run is left to finish."""

    def __init__(self, machine, folder, seat, kind, file):
        self.machine = machine
        self.folder = folder
        self.seat = seat
        self.kind = kind
        self.file = file
        self.branch = git(machine, "branch", "--show-current", cwd=folder)
        self.tip = git(machine, "rev-parse", self.branch)
        self.landing = None
        self.process = None

    def start(self):
        self.process = subprocess.Popen(
            [AGORA, "land", "--json"],
            cwd=self.folder,
            env=self.machine.variables({"AGORA_SESSION": self.seat}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.machine.processes.append(self.process)

    def poll(self):
        """Start again if it was killed, and keep its answer if it has ended by itself."""
        if self.process.poll() is None:
            return
        output, errors = self.process.communicate()
        self.machine.processes.remove(self.process)
        if self.process.returncode == -signal.SIGKILL:
            self.start()
            return
        assert "Traceback" not in errors, errors
        assert '"landings"' in output, output + errors
        (self.landing,) = json.loads(output)["landings"]

    def is_busy(self):
        """Whether it is running git or the check, unlike those that wait for the queue."""
        return bool(psutil.Process(self.process.pid).children())


def kill_agora(pid):
    os.kill(pid, signal.SIGKILL)


def kill_group(pid):
    os.killpg(pid, signal.SIGKILL)


def kill_descendants(pid):
    """Each is stopped first, so that none starts a process or reports on another's death."""
    family = [psutil.Process(pid)]
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.suspend()
            family += process.children()
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.kill()


# Each is given a child that has not been reaped, so the pid is still that child's.
KILLS = (kill_agora, kill_group, kill_descendants)


class Evidence(NamedTuple):
    machine: Machine
    landers: list[Lander]


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    with closing(Machine(tmp_path_factory.mktemp("landing"))) as machine:
        machine.clock = time.time
        machine.client().set_setting("rate_per_minute", 0)
        machine.git("config", "filter.slow.smudge", SLOW)
        machine.commit(FILES)
        machine.trust(check=f"sh check.sh {machine.root / 'passed'}", land="auto")
        machine.git("reflog", "expire", "--expire=all", "main")  # the set-up was never checked
        machine.write(NOTES)
        (machine.root / "passed").touch()
        for number in range(len(KINDS)):
            machine.agent(f"seat-{number}", cwd=machine.worktree(f"start-{number}"))

        chance, kills, landers = random.Random(SEED), Counter(), []
        end = time.monotonic() + SECONDS
        while not landers or time.monotonic() < end:
            batch = branch_off(machine, len(landers) // len(KINDS), chance)
            kills += storm(machine, batch, chance)
            landers += batch
        states = Counter(lander.landing["state"] for lander in landers)
        print(f"\n{len(landers)} branches: {dict(states)}; killed {dict(kills)}")
        assert kills["in a move"]
        yield Evidence(machine, landers)


def branch_off(machine, round, chance):
    """Put each worktree on a new branch from the trunk, with two commits."""
    landers, seen = [], Counter()
    for number, kind in enumerate(chance.sample(KINDS, len(KINDS))):
        folder, name = machine.root / f"start-{number}", f"r{round}_{number}"
        seen[kind] += 1
        file = f"r{round}-{seen[kind]}.{kind}"
        machine.git("switch", "-q", "-c", name, "main", cwd=folder)
        machine.commit({file: f"{name}\n"}, folder)
        if kind == "resolvable":
            machine.commit(
                {"shop.py": f"{(folder / 'shop.py').read_text()}import {name}\n"}, folder
            )
        else:  # several files, so that a kill can find the trunk's checkout half written
            machine.commit({f"{name}/{n}.txt": f"{name} {n}\n" for n in range(10)}, folder)
        landers.append(Lander(machine, folder, f"seat-{number}", kind, file))
    return landers


def storm(machine, landers, chance):
    """Run them all to their ends, with kills, and count those.

    They come at random for the first seconds, and once of each kind while the trunk is moving.
    """
    kills, aimed, moving = Counter(), chance.sample(KILLS, len(KILLS)), machine.root / "moving"
    due = time.monotonic()
    calm = due + min(KILLING, SECONDS)
    moving.unlink(missing_ok=True)
    for lander in landers:
        lander.start()
    while running := [lander for lander in landers if not lander.landing]:
        assert time.monotonic() < calm + TIMEOUT, f"{len(running)} never ended"
        if aimed and moving.exists():
            kill = aimed.pop()
            for lander in filter(Lander.is_busy, running):
                kill(lander.process.pid)
            moving.unlink()
            kills["in a move"] += 1
        elif due <= time.monotonic() < calm:
            busy = list(filter(Lander.is_busy, running))
            victim = chance.choice(chance.choice([running, busy or running]))
            (kill := chance.choice(KILLS))(victim.process.pid)
            kills[kill.__name__] += 1
            due = time.monotonic() + chance.uniform(0, 0.6)
        time.sleep(0.02)
        for lander in running:
            lander.poll()
    return kills


def faults(machine, landers):
    """Hold the repository to what each agent was told. Gives each fault's kind and subject."""
    found = []
    history = set(git(machine, "rev-list", "main").split())
    files = set(git(machine, "ls-tree", "--name-only", "main").split())
    imports = git(machine, "show", "main:shop.py").splitlines()
    form = "--format=%(trailers:key=Agora-Landing,valueonly)"
    marks = git(machine, "log", form, "main").split()
    landed = {lander.file for lander in landers if lander.landing["state"] == "landed"}
    for lander in landers:
        times = int(lander.file in landed)
        counts = [marks.count(lander.tip), lander.tip in history, lander.file in files]
        if times:
            counts.append(lander.landing["commit"] in history)
        if lander.kind == "resolvable":
            counts.append(imports.count(f"import {lander.branch}"))
        if git(machine, "rev-parse", lander.branch) != lander.tip or min(counts) < times:
            found.append(("lost", lander.branch))
        if max(counts) > times:
            found.append(("landed too often", lander.branch))
        if not (times or may_fail(lander, landed)):
            found.append(("sent back", lander.branch))
    passed = set((machine.root / "passed").read_text().split())
    trees = git(machine, "log", "--walk-reflogs", "--format=%T", "main").split()
    trees.append(git(machine, "rev-parse", "main^{tree}"))
    found += [("unchecked", tree) for tree in set(trees) - passed]
    notes = {file.name: file.read_text() for file in machine.repo.glob("notes.txt")}
    if (status := git(machine, "status", "--porcelain")) != "?? notes.txt" or notes != NOTES:
        found.append(("checkout changed", status))
    return found


def may_fail(lander, landed):
    """A bad branch must fail, and so must the half of a pair that came second."""
    other = {"left": "right", "right": "left"}.get(lander.kind)
    return lander.kind == "bad" or f"{lander.file.partition('.')[0]}.{other}" in landed


def kinds(machine, landers):
    return {kind for kind, _ in faults(machine, landers)}


@pytest.fixture
def copy(evidence, tmp_path):
    """A copy of the repository and of the check's log, to plant a fault in."""
    with closing(Machine(tmp_path)) as machine:
        shutil.rmtree(machine.repo)
        shutil.copytree(evidence.machine.repo, machine.repo)
        shutil.copy(evidence.machine.root / "passed", machine.root)
        machine.git("config", "--remove-section", "filter.slow")
        yield machine


def test_no_commit_was_lost_and_the_trunk_held_only_trees_that_passed(evidence):
    assert faults(*evidence) == []


def test_the_storm_had_resolutions_and_failures(evidence):
    assert any(lander.landing["resolved"] for lander in evidence.landers)
    assert {lander.landing["state"] for lander in evidence.landers} == {"landed", "failed"}


def test_the_checker_finds_a_planted_tree_that_the_trunk_held_for_a_moment(evidence, copy):
    copy.git("merge", next(each.branch for each in evidence.landers if each.kind == "bad"))
    copy.git("reset", "--hard", "HEAD^")

    assert kinds(copy, evidence.landers) == {"unchecked"}


def test_the_checker_finds_a_planted_loss_on_the_trunk(evidence, copy):
    copy.git("reset", "--hard", "HEAD^")

    assert "lost" in kinds(copy, evidence.landers)


def test_the_checker_finds_a_planted_loss_on_a_branch(evidence, copy):
    lander = evidence.landers[0]
    copy.git("update-ref", f"refs/heads/{lander.branch}", f"{lander.tip}^")

    assert kinds(copy, evidence.landers) == {"lost"}


def test_the_checker_finds_a_planted_second_landing(evidence, copy):
    copy.git("commit", "--allow-empty", "--reuse-message=HEAD")

    assert kinds(copy, evidence.landers) == {"landed too often"}


def test_the_checker_finds_a_sound_branch_that_was_sent_back(evidence, copy, monkeypatch):
    monkeypatch.setattr(next(e for e in evidence.landers if e.kind == "bad"), "kind", "sound")

    assert kinds(copy, evidence.landers) == {"sent back"}


@pytest.mark.parametrize("file", ["notes.txt", "shop.py"])
def test_the_checker_finds_a_planted_change_in_the_checkout(evidence, copy, file):
    copy.write({file: ""})

    assert kinds(copy, evidence.landers) == {"checkout changed"}

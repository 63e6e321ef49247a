"""The radar over busy worktrees, against a `git status` in each, and a hook's against one."""

import shutil
import time
from collections.abc import Callable, Iterator
from itertools import combinations, count
from pathlib import Path

from agora.shipping.radar import last_changed_elsewhere, notify_seats
from benchmarks.bench import Bench
from benchmarks.rows import Row, ratio

WORKTREES = 8
LINES = "".join(f"line {number}\n" for number in range(100))


def measure(bench: Bench) -> Iterator[Row]:
    yield from sweeps(bench)
    yield from hooks(bench)


def sweeps(bench: Bench) -> Iterator[Row]:
    files = 500 if bench.quick else 5000
    repo, worktrees = _busy(bench, files, WORKTREES)

    def timed(case: str, conflicts: int) -> Row:
        baseline = statuses(bench, repo, worktrees)
        with bench.client(repo, "ada") as ada:
            assert [found.kind for found in ada.radar().collisions] == ["conflict"] * conflicts
            radar, status = bench.medians(ada.radar, baseline, rounds=5 if bench.quick else 30)
        what = f"`radar` over {WORKTREES} worktrees of {files:,} files against their `git status`"
        return ratio(f"{what}, {case}", radar, status, 5)

    for worktree in worktrees[:2]:
        edit(worktree, files - 1)
    yield timed("one pair in conflict", 1)
    for worktree in worktrees[2:]:
        edit(worktree, files - 1)
    yield timed("all pairs in conflict", len(list(combinations(worktrees, 2))))


def hooks(bench: Bench) -> Iterator[Row]:
    """The hooks' radar, each time after a new edit, against one `git status`."""
    files, number = (500, 4) if bench.quick else (50_000, 20)
    repo, worktrees = _busy(bench, files, number)
    baseline, rounds = statuses(bench, repo, worktrees[:1]), count()
    own = _file(worktrees[0], 9)
    path = str(own.relative_to(worktrees[0]))

    def timed(hook: str, look: Callable[[], object]) -> Row:
        def job() -> None:
            own.write_text(f"{own.read_text()}{next(rounds)}\n")
            look()

        seconds, status = bench.medians(job, baseline, rounds=5 if bench.quick else 30)
        what = f"{hook}, {number} worktrees of {files:,} files, against its own `git status`"
        return ratio(what, seconds, status, 3)

    for worktree in worktrees[:2]:
        edit(worktree, files - 1)
    with bench.client(worktrees[0], "ada") as ada:
        assert len(ada.radar().collisions) == 1
        yield timed("the radar at a stop", lambda: notify_seats(ada))
        yield timed("the look at a first edit", lambda: last_changed_elsewhere(ada, [path]))
        assert len(ada.read("radar").messages) == 1
        for worktree in worktrees[2:]:
            edit(worktree, files - 1)
        ada.radar()
        yield timed("the radar at a stop, in conflict with all", lambda: notify_seats(ada))
    for folder in (*worktrees, repo):
        shutil.rmtree(folder)


def _busy(bench: Bench, files: int, number: int) -> tuple[Path, list[Path]]:
    repo = bench.repository("ada")
    fill(bench, repo, files)
    worktrees = [repo.with_name(f"{repo.name}-{index}") for index in range(number)]
    for index, worktree in enumerate(worktrees):
        bench.git(repo, "worktree", "add", "-q", "-b", f"work-{index}", str(worktree))
    work_in(bench, worktrees)
    return repo, worktrees


def fill(bench: Bench, repo: Path, files: int) -> None:
    for number in range(files):
        _file(repo, number).parent.mkdir(parents=True, exist_ok=True)
        _file(repo, number).write_text(f"# {number}\n{LINES}")
    bench.commit(repo)


def work_in(bench: Bench, worktrees: list[Path]) -> None:
    """Give each worktree five committed edits, five uncommitted ones and a new file."""
    for index, worktree in enumerate(worktrees):
        for number in range(10):
            edit(worktree, 10 * index + number)
            if number == 4:
                bench.commit(worktree)
        (worktree / f"new{index}.py").write_text(LINES)


def statuses(bench: Bench, repo: Path, worktrees: list[Path]) -> Callable[[], None]:
    """The job of a `git status` in each worktree, once their indexes have settled."""

    def job() -> None:
        for worktree in worktrees:
            bench.git(worktree, "status", "--porcelain")

    time.sleep(1.1)  # git reads again each file that is as new as its index
    bench.git(repo, "status")
    job()
    return job


def _file(worktree: Path, number: int) -> Path:
    return worktree / f"p{number // 500}/m{number // 25}/f{number}.py"


def edit(worktree: Path, number: int) -> None:
    file = _file(worktree, number)
    file.write_text(file.read_text().replace("line 1\n", f"{worktree.name}\n"))

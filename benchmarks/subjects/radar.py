"""The radar over busy worktrees, against a `git status` in each of them."""

import time
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.rows import Row, ratio

WORKTREES = 8
LINES = "".join(f"line {number}\n" for number in range(100))


def measure(bench: Bench) -> Iterator[Row]:
    files = 500 if bench.quick else 5000
    repo = bench.repository("ada")
    fill(bench, repo, files)
    worktrees = [repo.with_name(f"{repo.name}-{number}") for number in range(WORKTREES)]
    for index, worktree in enumerate(worktrees):
        bench.git(repo, "worktree", "add", "-q", "-b", f"work-{index}", str(worktree))
    work_in(bench, worktrees)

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

"""What a landing costs beyond its check, and how often a batch runs that check."""

import json
import shlex
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.bench import Bench, Command
from benchmarks.rows import Row

WORKTREES = 4
BATCH = 8


def measure(bench: Bench) -> Iterator[Row]:
    yield _overhead(bench)
    yield Row(f"runs of the check for {BATCH} sound branches", _runs(bench, None), 1, "{:.0f}")
    runs = [_runs(bench, bad) for bad in ((0, BATCH - 1) if bench.quick else range(BATCH))]
    what = f"runs of the check with one bad branch among {BATCH}, at its worst position"
    yield Row(what, max(runs), 7, "{:.0f}", f"from first to last: {', '.join(map(str, runs))}")


def _overhead(bench: Bench) -> Row:
    """Worktrees land in turn, each behind the trunk and with the others' edits lying about.

    The check does nothing, so the whole process counts.
    """
    files = 500 if bench.quick else 5000
    repo = bench.repository()
    for number in range(files):
        _write(repo, number, "")
    _trust(bench, repo, "true")
    worktrees = [repo.with_suffix(f".{number}") for number in range(WORKTREES)]
    for number, worktree in enumerate(worktrees):
        bench.git(repo, "worktree", "add", "-q", "-b", f"work-{number}", str(worktree))
        _as_person(bench, worktree, "join").run()
        _write(worktree, files - 1 - number, "an edit")
    times = []
    for number in range(6 if bench.quick else 21):
        worktree = worktrees[number % WORKTREES]
        for changed in range(5 * number, 5 * number + 5):
            _write(worktree, changed, "a change")
        bench.commit(worktree)
        start = time.perf_counter()
        states = _land(bench, worktree)
        times.append(1000 * (time.perf_counter() - start))
        assert states == ["landed"], states
        _write(worktree, files - 1 - WORKTREES - number, "an edit")
    first, *later = times
    what = f"a later landing in {files:,} files, with {WORKTREES} worktrees, at worst"
    detail = f"median {median(later):.0f} ms of {len(later)}; the first took {first:.0f} ms"
    return Row(what, max(later), 1500, "{:.0f} ms", detail)


def _runs(bench: Bench, bad: int | None) -> int:
    """Land a batch in a new repository, where no tree has passed yet, and count the checks."""
    repo = bench.repository()
    log = repo.with_suffix(".log")
    _trust(bench, repo, f"echo run >> {shlex.quote(str(log))}; test ! -e bad")
    branches = [f"work-{number}" for number in range(BATCH)]
    for number, branch in enumerate(branches):
        bench.git(repo, "switch", "-q", "-c", branch, "main")
        (repo / ("bad" if number == bad else branch)).write_text(branch)
        bench.commit(repo)
    bench.git(repo, "switch", "-q", "main")
    states = _land(bench, repo, *branches)
    assert states == ["failed" if number == bad else "landed" for number in range(BATCH)], states
    return len(log.read_text().split())


def _land(bench: Bench, folder: Path, *branches: str) -> list[str]:
    """Run `agora land` as the person, and give each landing's state."""
    with _as_person(bench, folder, "land", "--json", *branches).start() as process:
        output, _ = process.communicate()
    return [landing["state"] for landing in json.loads(output)["landings"]]


def _trust(bench: Bench, repo: Path, check: str) -> None:
    (repo / ".agora.toml").write_text(f"check = {json.dumps(check)}\n")
    bench.commit(repo)
    for words in (("trust", "--yes"), ("join",)):
        _as_person(bench, repo, *words).run()


def _as_person(bench: Bench, folder: Path, *words: str) -> Command:
    return Command([str(bench.bin / "agora"), *words], folder, bench.env)


def _write(worktree: Path, number: int, remark: str) -> None:
    file = worktree / f"p{number // 500}/m{number // 25}/f{number}.py"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"# {number} {remark}\n" * 100)

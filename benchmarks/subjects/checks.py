"""What a check costs beyond its own command, once its checkout has been prepared."""

import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.bench import Bench, Command
from benchmarks.rows import Row


def measure(bench: Bench) -> Iterator[Row]:
    files, installed = (500, 2000) if bench.quick else (5000, 20_000)
    for source in ("`prepare`", "`.worktreeinclude`"):
        repo = bench.repository()
        _fill(repo / "src", files)
        (repo / ".gitignore").write_text("node_modules\n*.log\n")
        (repo / "package.json").write_text("{}")
        settings = 'check = "test -f node_modules/p0/f0.js && cat src/p0/f0.js > run.log"\n'
        if source == "`prepare`":
            _fill(packages := repo.with_suffix(".packages"), installed)
            settings += f'prepare = "cp -R {packages} node_modules"\n'
        else:
            _fill(repo / "node_modules", installed)
            (repo / ".worktreeinclude").write_text("node_modules/\n")
        (repo / ".agora.toml").write_text(settings)
        bench.commit(repo)
        agora = Command([str(bench.bin / "agora")], repo, bench.env)
        agora.then("trust", "--yes").run()
        bench.git(repo, "worktree", "add", "-q", str(worktree := repo.with_suffix(".work")))
        times = []
        for number in range(6 if bench.quick else 21):
            (worktree / "src/p0/f0.js").write_text(f"// {number}\n")
            start = time.perf_counter()
            agora.then("radar", "--check").run()
            times.append(1000 * (time.perf_counter() - start))
        first, *later = times
        what = f"a later check of {files:,} files, with {installed:,} from {source}, at worst"
        detail = f"median {median(later):.0f} ms of {len(later)}; the first took {first:.0f} ms"
        yield Row(what, max(later), 1000, "{:.0f} ms", detail)


def _fill(folder: Path, count: int) -> None:
    for number in range(count):
        (file := folder / f"p{number // 10}/f{number}.js").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"// {number}\n" * 100)

"""What `start` costs beyond `prepare`, and `brief` against a `git status` in each worktree."""

import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from agora import Agora
from benchmarks.bench import Bench, Command
from benchmarks.rows import Row, ratio
from benchmarks.subjects.radar import WORKTREES, edit, fill, statuses, work_in


def measure(bench: Bench) -> Iterator[Row]:
    files = 500 if bench.quick else 5000
    repo = bench.repository()
    (repo / ".agora.toml").write_text('prepare = "true"\n')
    fill(bench, repo, files)
    (tools := repo.with_suffix(".bin")).mkdir()
    (tools / "claude").write_text("#!/bin/sh\nexec sleep 3600\n")
    (tools / "claude").chmod(0o755)
    env = bench.env | {"PATH": os.pathsep.join([str(tools), str(bench.bin), bench.env["PATH"]])}
    agora = Command([str(bench.bin / "agora")], repo, env)
    agora.then("setup", "--harness", "claude", "--trust", "--no-check").run()
    agora.then("trust", "--yes").run()
    times, started = [], []
    try:
        for number in range(WORKTREES):
            began = time.perf_counter()
            started.append(json.loads(agora.then("start", f"Task {number}", "--json").run()))
            times.append(1000 * (time.perf_counter() - began))
        what = f"`start` in {files:,} files, beyond `prepare`, at worst"
        yield Row(
            what, max(times), 1000, "{:.0f} ms", f"median {median(times):.0f} ms of {WORKTREES}"
        )
        yield from _briefs(bench, repo, [Path(agent["worktree"]) for agent in started], files)
    finally:
        for agent in started:
            agora.then("stop", agent["handle"]).run()


def _briefs(bench: Bench, repo: Path, worktrees: list[Path], files: int) -> Iterator[Row]:
    work_in(bench, worktrees)
    for case, conflicts in (("no conflict", 0), ("one pair in conflict", 1)):
        for worktree in worktrees[: 2 * conflicts]:
            edit(worktree, files - 1)
        status = statuses(bench, repo, worktrees)
        with Agora(cwd=repo, env=bench.env, terminal=True) as person:
            found = person.brief()
            assert [agent.ahead for agent in found.agents] == [1] * WORKTREES
            assert sum(need.kind == "conflict" for need in found.needs_you) == conflicts
            ours, theirs = bench.medians(person.brief, status, rounds=5 if bench.quick else 30)
        what = f"`brief` over {WORKTREES} worktrees of {files:,} files against their `git status`"
        yield ratio(f"{what}, {case}", ours, theirs, 2)

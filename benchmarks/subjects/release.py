"""The hot commands against those of the last release, each installed from its own source."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.bench import BODY, PROJECT, Bench, Command
from benchmarks.rows import Row, ratio

RELEASE = "380b879"  # the commit of version 0.1.0
NOISE = 1.02  # what two installs of one commit can differ by


def measure(bench: Bench) -> Iterator[Row]:
    source = bench.root / "released-source"
    subprocess.run(["git", "clone", "-q", "--no-checkout", PROJECT, source], check=True)
    bench.git(source, "checkout", "-q", RELEASE)
    bench.install("released", "-c", source / "constraints.txt", source)
    ours, theirs = _commands(bench, bench.bin), _commands(bench, bench.root / "released/bin")
    for what in ours:
        now, before = bench.medians(ours[what].run, theirs[what].run)
        yield ratio(f"{what} against the release's", now, before, NOISE)


def _commands(bench: Bench, folder: Path) -> dict[str, Command]:
    """Set up a new square with the Agora in `folder`, and give the commands to time there."""
    repo = Path(mkdtemp(dir=bench.root))
    env = bench.env | {"HOME": mkdtemp(dir=bench.root), "PATH": f"{folder}:{bench.env['PATH']}"}
    bench.git(repo, "init", "-q", "-b", "main")
    admin = Command([str(folder / "agora")], repo, env)
    admin.then("setup", "--harness", "claude").run()
    admin.then("config", "set", "rate_per_minute", "0").run()
    seats = {
        handle: admin._replace(env=env | {"CLAUDE_CODE_SESSION_ID": handle, "CLAUDECODE": "1"})
        for handle in ("ada", "bo", "cy")
    }
    for handle, seat in seats.items():
        seat.then("join", "--handle", handle).run()
    wired = json.loads((repo / ".claude/settings.local.json").read_text())["hooks"]["PostToolUse"]
    payload = json.dumps({"session_id": "bo", "cwd": str(repo), "tool_response": BODY}).encode()
    return {
        "`post`": seats["ada"].then("post", "general", "--to", "cy", "-m", BODY),
        "empty `inbox --unread`": seats["bo"].then("inbox", "--unread"),
        "the idle hook": seats["bo"]._replace(
            words=["sh", "-c", wired[0]["hooks"][0]["command"]], input=payload
        ),
        "the idle hook's Python": seats["bo"].then("hook", "claude", "PostToolUse", input=payload),
    }

"""The hook that runs after every tool, as it is wired, against a bare start of Python."""

import json
from collections.abc import Iterator
from pathlib import Path

from agora.harnesses.harness import load
from benchmarks.bench import BODY, Bench, Command
from benchmarks.filling import THREADS, history
from benchmarks.rows import Row, ratio
from benchmarks.subjects.commands import SMALL

# The shell that each harness runs a hook through, and its name for the event.
WIRED = {
    "claude": ("sh", "PostToolUse"),
    "codex": ("bash", "PostToolUse"),
    "gemini": ("bash", "AfterTool"),
}


def measure(bench: Bench) -> Iterator[Row]:
    bare = bench.python("-c", "pass").run
    for count in (SMALL, 20_000 if bench.quick else 100_000):
        repo = history(bench, count)
        hooks = [after_tool(bench, repo, harness, f"{harness}-{count}").run for harness in WIRED]
        baseline, *times = bench.medians(bare, *hooks)
        for harness, seconds in zip(WIRED, times, strict=True):
            what = f"after-tool hook of {harness}, nothing to deliver, {count:,} messages"
            yield ratio(what, seconds, baseline, 0.4)
    hook = after_tool(bench, repo, "claude", "busy")
    with bench.client(repo, "ada") as ada:

        def post(to: str = "bo") -> None:
            ada.post(THREADS[0], BODY, to=[to])
            ada.close()  # or the hook would be spared folding the log into the record

        def deliver() -> None:
            post("busy")
            assert BODY.encode() in hook.run()

        ada.workspace.remember_prefix("claude", "busy")  # as setup does
        baseline, both, posting = bench.medians(bare, deliver, post)
    yield ratio("after-tool hook, delivering a message", both - posting, baseline, 4.5)


def after_tool(bench: Bench, repo: Path, harness: str, seat: str) -> Command:
    with bench.client(repo, seat) as client:
        client.join(seat)
    shell, event = WIRED[harness]
    words = [shell, "-c", load(harness).command_line(event, str(bench.bin / "agora"))]
    payload = json.dumps({"session_id": seat, "cwd": str(repo), "tool_response": BODY * 20})
    variable = {"claude": "CLAUDE_CODE_SESSION_ID", "gemini": "GEMINI_SESSION_ID"}.get(harness)
    env = bench.env | ({variable: seat} if variable else {})
    return Command(words, repo, env, payload.encode())

"""Run a hook so that nothing in it can break the harness."""

import json
from collections.abc import Mapping

from agora.harnesses.harness import load
from agora.harnesses.hooks.hook import Hook
from agora.harnesses.hooks.hook import Streams as Streams
from agora.harnesses.hooks.timeouts import Watchdog
from agora.known_harnesses import HARNESSES
from agora.refusal import Refusal

PAYLOAD = 64 * 1024 * 1024  # bytes
# Each job is the function of that name in this module of the package.
_MODULES = {
    "start": "lifecycle",
    "prompt": "lifecycle",
    "before_tool": "tools",
    "after_tool": "telling",
    "stop": "lifecycle",
    "end": "lifecycle",
    "idle": "idling",
    "permission": "stalls",
    "notice": "stalls",
    "failure": "stalls",
}
_FOR_SUBAGENTS = ("before_tool", "after_tool", "permission", "notice")


def run(words: list[str], env: Mapping[str, str], streams: Streams, square: str | None) -> int:
    """Run `agora hook WORDS` and return its exit code: 0, or 2 when Idle wakes the session."""

    def log(what: str) -> None:
        from agora.harnesses.hooks.faults import log_fault

        log_fault(env, " ".join(words), what)

    watchdog = Watchdog(log)
    try:
        return _run(words, env, streams, watchdog, square)
    except Refusal as refusal:
        # User-level wiring also fires outside repositories, and a block is somebody's decision.
        if refusal.code not in ("no_square", "blocked"):
            log(refusal.message)
    except Exception as fault:
        log(f"{type(fault).__name__}: {fault}")
    finally:
        watchdog.cancel()
    return 0


def _run(
    words: list[str],
    env: Mapping[str, str],
    streams: Streams,
    watchdog: Watchdog,
    square: str | None,
) -> int:
    if len(words) != 2 or words[0].lower() not in HARNESSES:
        usage = f"usage: agora hook {'|'.join(HARNESSES)} EVENT"
        streams.note(usage)
        raise ValueError(usage)
    harness = load(words[0].lower())
    job = harness.job_of(words[1])
    payload = json.loads((streams.read(PAYLOAD) or b"").decode(errors="replace").lstrip("\ufeff"))
    if not isinstance(payload, dict):
        raise ValueError("the payload is not a JSON object")
    if harness.ignores(job, payload, env):
        return 0
    if env.get("AGORA_JOB"):
        return 0  # a worker has its seat, and a re-prompt would replace its answer
    hook = Hook(harness, words[1], payload, env, streams, watchdog, square)
    if hook.subagent and job not in _FOR_SUBAGENTS:
        return 0
    module = __import__(f"{__package__}.{_MODULES[job]}", fromlist=[job])
    with hook.client:
        return getattr(module, job)(hook) or 0

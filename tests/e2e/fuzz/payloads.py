"""Firing a real hook, in this process, on a throw-away repository and HOME."""

import atexit
import shutil
import subprocess
import tempfile
from contextlib import chdir
from functools import cache
from pathlib import Path
from unittest.mock import patch

from agora.harnesses.harness import load_all
from agora.harnesses.hooks import faults, running

# The end of a turn is left out for Codex, which would start a listener.
HOOKS = [
    [harness.name, event]
    for harness in load_all()
    for event, job in harness.events.items()
    if (harness.name, job) != ("codex", "stop")
]


@cache
def place():
    root = Path(tempfile.mkdtemp(prefix="agora-fuzz-"))
    atexit.register(shutil.rmtree, root)
    env = {"HOME": str(root), "PATH": str(Path(shutil.which("git")).parent)}
    subprocess.run(["git", "init", "-q", root / "shop"], env=env, check=True)
    return root / "shop", env


def fire(number, payload):
    """The exit code, the replies and the faults that were logged."""
    (folder, env), replies, logged = place(), [], []
    streams = running.Streams(lambda _: payload, replies.append, print, repr)
    with chdir(folder), patch.object(faults, "log_fault", lambda *fault: logged.append(fault[-1])):
        code = running.run(HOOKS[number % len(HOOKS)], env, streams, None)
    return code, replies, logged

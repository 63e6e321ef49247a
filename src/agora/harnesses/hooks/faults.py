"""Log the errors of hooks, which cannot report them to anybody at the time."""

import os
import time
from collections.abc import Mapping
from typing import NamedTuple

from agora.record import logs
from agora.text import one_line
from agora.workspace.workspace import Workspace

FILE = ".hook-faults.log"  # in AGORA_HOME, as the fault may be that there is no square


class Fault(NamedTuple):
    """One logged error. `hook` is the harness and the event."""

    at: float
    hook: str
    what: str


def log_fault(env: Mapping[str, str], hook: str, what: str) -> None:
    logs.append(_path(env), [f"{time.time():.0f}\t{one_line(hook, 80)}\t{one_line(what, 400)}"])


def recent_faults(env: Mapping[str, str], within: float = 86400) -> list[Fault]:
    """List the faults of this user's hooks in the last `within` seconds, the oldest first."""
    rows = [line.split("\t") for line in logs.read(_path(env))]
    found = [Fault(int(r[0]), r[1], r[2]) for r in rows if len(r) == 3 and r[0].isdecimal()]
    return [fault for fault in found if time.time() - fault.at <= within]


def _path(env: Mapping[str, str]) -> str:
    return os.path.join(Workspace("/", env).home, FILE)

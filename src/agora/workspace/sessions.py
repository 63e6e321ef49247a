"""Telling from the environment which harness, and which of its sessions, is calling."""

import os
from collections.abc import Mapping

from agora.known_harnesses import HARNESSES

LINKS = ".sessions"  # in AGORA_HOME: for each session's id, a link to its flag
STARTED = "AGORA_AGENT"  # holds the handle, in all that `agora start` has started
NOWHERE = os.path.join(os.devnull, "no-square")  # not even root can make a folder there
_INHERITED = {name for h in HARNESSES.values() for name in (*h.ids, *h.marks, *h.others)}


def harness(env: Mapping[str, str]) -> str:
    """Return the name of the caller's harness, or "" for a person or a plain script."""
    for name, known in HARNESSES.items():
        if any(env.get(variable) for variable in known.ids + known.marks):
            return name
    return "generic" if env.get("AGORA_SESSION") or env.get(STARTED) else ""


def session_id(env: Mapping[str, str]) -> str:
    """Return the caller's session id, or "" if no harness gives one.

    A harness that another one started inherits that one's id beside its own. Joining them
    keeps the two sessions apart. AGORA_SESSION is inherited too, and may be such a join itself.
    """
    given = env.get("AGORA_SESSION", "")
    found = {next(filter(None, map(env.get, h.ids)), "") for h in HARNESSES.values()} - {""}
    return " ".join(sorted(found.union(given.split()))) if found else given


def inside(harness: str, id: str, env: Mapping[str, str]) -> dict[str, str]:
    """Return `env` with the session's id set as in that session's shell.

    A hook's own environment may lack it.
    """
    ids = HARNESSES[harness].ids
    return {**env, (ids[0] if ids else "AGORA_SESSION"): id}


def seatless(env: Mapping[str, str]) -> dict[str, str]:
    """Return `env` without what names a harness, a session, a seat or a square."""
    return {k: v for k, v in env.items() if k not in _INHERITED and not k.startswith("AGORA_")}


def outsider(env: Mapping[str, str], folder: str) -> dict[str, str]:
    """Build the environment for an agent that must belong to no session and find no square."""
    return seatless(env) | {
        "AGORA_SESSION": "speaker",
        "AGORA_DIR": NOWHERE,
        "AGORA_HOME": NOWHERE,
        "PWD": folder,  # OpenCode believes this over its working folder
    }


def at_terminal() -> bool:
    """Return whether any standard stream is a terminal.

    One is enough, since a person may pipe text in or out.
    """
    return any(map(os.isatty, (0, 1, 2)))


def login(env: Mapping[str, str]) -> str:
    if name := env.get("LOGNAME") or env.get("USER"):
        return name
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return "person"

"""Telling from the environment which harness, and which of its sessions, is calling."""

import os
from collections.abc import Mapping

from agora.known_harnesses import HARNESSES

LINKS = ".sessions"  # in AGORA_HOME: for each session's id, a link to its flag
NOWHERE = os.path.join(os.devnull, "no-square")  # not even root can make a folder there
_INHERITED = {name for h in HARNESSES.values() for name in (*h.ids, *h.marks, *h.others)}


def harness(env: Mapping[str, str]) -> str:
    """The harness that the caller runs in. Empty for a person or a plain script."""
    for name, known in HARNESSES.items():
        if any(env.get(variable) for variable in known.ids + known.marks):
            return name
    return "generic" if env.get("AGORA_SESSION") else ""


def session_id(env: Mapping[str, str]) -> str:
    """Empty if no harness gives one.

    A harness that another one started inherits that one's id beside its own. Joining them
    keeps the two sessions apart. AGORA_SESSION is inherited too, and may be such a join itself.
    """
    given = env.get("AGORA_SESSION", "")
    found = {next(filter(None, map(env.get, h.ids)), "") for h in HARNESSES.values()} - {""}
    return " ".join(sorted(found.union(given.split()))) if found else given


def inside(harness: str, id: str, env: Mapping[str, str]) -> dict[str, str]:
    """The environment as the shell of that session has it, which a hook's own may not."""
    ids = HARNESSES[harness].ids
    return {**env, (ids[0] if ids else "AGORA_SESSION"): id}


def outsider(env: Mapping[str, str], folder: str) -> dict[str, str]:
    """The environment of an agent that belongs to no session of ours and can find no square."""
    kept = {k: v for k, v in env.items() if k not in _INHERITED and not k.startswith("AGORA_")}
    return kept | {
        "AGORA_SESSION": "speaker",
        "AGORA_DIR": NOWHERE,
        "AGORA_HOME": NOWHERE,
        "PWD": folder,  # OpenCode believes this over its working folder
    }


def at_terminal() -> bool:
    """A person may pipe text in or out, so any one stream on a terminal is enough."""
    return any(map(os.isatty, (0, 1, 2)))


def login(env: Mapping[str, str]) -> str:
    if name := env.get("LOGNAME") or env.get("USER"):
        return name
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return "person"

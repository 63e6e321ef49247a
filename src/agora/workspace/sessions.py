"""Telling from the environment which harness, and which of its sessions, is calling."""

import os
from collections.abc import Mapping

# For each harness: the variables that hold its session's id, then those that only betray it.
HARNESSES = {
    "claude": (("CLAUDE_CODE_SESSION_ID",), ("CLAUDECODE", "CLAUDE_PID")),
    "codex": (
        ("CODEX_SESSION_ID", "CODEX_THREAD_ID", "CODEX_COMPANION_SESSION_ID"),
        ("CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"),
    ),
    "gemini": ((), ("GEMINI_CLI",)),
    "opencode": ((), ("OPENCODE_PID", "OPENCODE")),
    "cursor": ((), ("CURSOR_AGENT",)),
    "pi": (("PI_SESSION_ID",), ("PI_CODING_AGENT",)),
    "hermes": (("HERMES_SESSION_ID",), ()),
}
LINKS = ".sessions"  # in AGORA_HOME: for each session's id, a link to its flag
NOWHERE = os.path.join(os.devnull, "no-square")  # not even root can make a folder there
_INHERITED = {
    *(name for ids, marks in HARNESSES.values() for name in ids + marks),
    *("CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", "CLAUDE_CODE_SESSION_ATTENDED"),
    *("GEMINI_SESSION_ID", "GEMINI_PROJECT_DIR", "GEMINI_CWD", "TERMINAL_CWD"),
}


def harness(env: Mapping[str, str]) -> str:
    """The harness that the caller runs in. Empty for a person or a plain script."""
    for name, (ids, marks) in HARNESSES.items():
        if any(env.get(variable) for variable in ids + marks):
            return name
    return "generic" if env.get("AGORA_SESSION") else ""


def session_id(env: Mapping[str, str]) -> str:
    """Empty if no harness gives one.

    A harness that another one started inherits that one's id beside its own. Joining them
    keeps the two sessions apart. AGORA_SESSION is inherited too, and may be such a join itself.
    """
    given = env.get("AGORA_SESSION", "")
    found = {next(filter(None, map(env.get, ids)), "") for ids, _ in HARNESSES.values()} - {""}
    return " ".join(sorted(found.union(given.split()))) if found else given


def inside(harness: str, id: str, env: Mapping[str, str]) -> dict[str, str]:
    """The environment as the shell of that session has it, which a hook's own may not."""
    ids = HARNESSES[harness][0]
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

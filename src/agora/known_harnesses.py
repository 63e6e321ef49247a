"""The list of the harnesses. All else about each is in `harnesses/NAME.py`.

An entry holds only what the lower layers need, so that `post` can tell who is calling, and the
square can check a worker's speaker, without loading any harness.
"""


class Known:
    """A harness's variables in the environment of its shell, and its name as a speaker.

    `ids` hold its session's id, and `marks` only show that it is the caller. `others` tell nothing
    of the caller, but like both are kept from the programs that Agora starts. A harness without
    a `speaker` has no headless run.
    """

    def __init__(
        self,
        ids: tuple[str, ...] = (),
        marks: tuple[str, ...] = (),
        others: tuple[str, ...] = (),
        speaker: str = "",
    ) -> None:
        self.ids, self.marks, self.others, self.speaker = ids, marks, others, speaker


# Where several are installed, or have their variables set, the first is taken.
HARNESSES = {
    "claude": Known(
        ids=("CLAUDE_CODE_SESSION_ID",),
        marks=("CLAUDECODE", "CLAUDE_PID"),
        others=("CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", "CLAUDE_CODE_SESSION_ATTENDED"),
        speaker="claude",
    ),
    "codex": Known(
        ids=("CODEX_SESSION_ID", "CODEX_THREAD_ID", "CODEX_COMPANION_SESSION_ID"),
        marks=("CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"),
        speaker="codex",
    ),
    "gemini": Known(
        marks=("GEMINI_CLI",),
        others=("GEMINI_SESSION_ID", "GEMINI_PROJECT_DIR", "GEMINI_CWD"),
        speaker="gemini-cli",  # `gemini` is the provider
    ),
    "opencode": Known(marks=("OPENCODE_PID", "OPENCODE"), speaker="opencode"),
    "cursor": Known(marks=("CURSOR_AGENT",)),
    "pi": Known(ids=("PI_SESSION_ID",), marks=("PI_CODING_AGENT",)),
    "hermes": Known(ids=("HERMES_SESSION_ID",), others=("TERMINAL_CWD",), speaker="hermes"),
}
# The name of each harness that runs headless, by its name as a speaker.
SPEAKERS = {known.speaker: name for name, known in HARNESSES.items() if known.speaker}

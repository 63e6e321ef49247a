"""Define the interface of a speaker, and the reply or failure that asking one gives."""

import json
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

from agora.durations import spoken
from agora.refusal import Refusal
from agora.square.teams.worker_runs import LIMITS as LIMITS
from agora.text import counted, one_line

Schema = dict[str, Any]
Cause = Literal[
    "bad_key",
    "quota",
    "unknown_model",
    "rate_limited",
    "timeout",
    "empty",
    "cut_off",
    "refused",
    "prompt_too_long",
    "invalid",
    "crashed",
    "budget",
]
# The causes that stop a run, and what the person can do about each.
FATAL = {
    "rate_limited": "Wait until the limit has passed, or choose another --speaker.",
    "prompt_too_long": "Make room for it, shorten it, or choose another --speaker.",
    "bad_key": "Check the key's variable or the harness's login, or save a key with `agora llm`.",
    "quota": "Add credit with the provider, or choose another --speaker.",
    "unknown_model": "Name another: --speaker PROVIDER:MODEL.",
    "budget": "Raise --max-calls or --max-tokens.",
}


class Usage(NamedTuple):
    """A count of calls and tokens. `estimated` of the tokens were guessed from text length."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    estimated: int = 0

    def __add__(self, other: "Usage") -> "Usage":  # type: ignore[override]
        return Usage(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __str__(self) -> str:
        tokens = f"{self.input_tokens:,} tokens in, {self.output_tokens:,} out"
        note = f" ({self.estimated:,} of them estimated)" if self.estimated else ""
        return f"{counted(self.calls, 'call')}, {tokens}{note}"


ONE_CALL = Usage(1)


class Reply(NamedTuple):
    """What a speaker said, unchecked. `model` is the one that really answered."""

    text: str
    usage: Usage
    model: str


class Failure(Exception):
    """Raised when a speaker gives no answer.

    `take` fills in `seat`, `model` and the whole turn's `usage`. A speaker sets `retry_after` if
    the same call may pass later: to the seconds that it was told to wait, or else to 0. `wait`
    keeps what it was told, also where the turn is not to wait for that long.
    """

    def __init__(
        self, cause: Cause, detail: str, usage: Usage = ONE_CALL, retry_after: float | None = None
    ) -> None:
        super().__init__(cause, detail)
        self.cause = cause
        self.detail = one_line(detail, 900)
        self.usage = usage
        self.retry_after = retry_after
        self.wait = retry_after or 0
        self.seat = self.model = ""

    @property
    def fatal(self) -> bool:
        """Whether to stop the run, because this speaker's next turn would fail too."""
        return self.cause in FATAL

    @property
    def message(self) -> str:
        cause = self.cause.replace("_", " ")
        wait = f" (It asks for a wait of {spoken(self.wait)}.)" if self.wait >= 1 else ""
        return f"{self.seat} on {self.model} gave no answer ({cause}): {self.detail}{wait}"

    def __str__(self) -> str:
        return self.message

    def refusal(self) -> Refusal:
        step = FATAL.get(self.cause, "Try again, or choose another --speaker.")
        return Refusal(self.cause, self.message, step, self.cause != "budget", self.wait or None)


class Speaker(Protocol):
    """Whatever answers for one seat. Save `session` after a turn and set it again to resume."""

    label: str
    mock: bool
    session: str

    def say(self, role: str, prompt: str, schema: Schema, timeout: float) -> Reply:
        """Ask once, without retrying, and return the reply or raise `Failure`.

        `role` is the seat's name.
        """


@runtime_checkable
class Stoppable(Protocol):
    def stop(self) -> None:
        """Make a `say` that is running in another thread clean up and return."""


@runtime_checkable
class Nudgeable(Protocol):
    def nudge(self, seconds: float) -> None:
        """Tell the speaker how long it has left."""


@runtime_checkable
class Capped(Protocol):
    longest: int | None  # the most tokens that the next reply may have

    @property
    def wanted(self) -> int:
        """The tokens that it would like to have set aside for that reply."""


def introduction(role: str) -> str:
    return f"Your role: {role}"


def with_schema(prompt: str, schema: Schema) -> str:
    shape = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    return f"{prompt}\n\nAnswer with one JSON object alone, which fits this JSON Schema:\n{shape}"


def whole(role: str, prompt: str, schema: Schema) -> str:
    """Join the role, the prompt and the schema into one text, with the schema on the last line."""
    return f"{introduction(role)}\n\n{with_schema(prompt, schema)}\n"


def resolved(part: Schema, schema: Schema) -> Schema:
    """Return a part of a schema, with what its `$ref` points to filled in."""
    if "$ref" not in part:
        return part
    target = schema["$defs"][part["$ref"].rpartition("/")[2]]
    return {**target, **{key: value for key, value in part.items() if key != "$ref"}}

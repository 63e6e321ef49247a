"""Define a run's speakers and budget, what is recorded of them, and what resuming may change."""

from collections.abc import Collection

from pydantic import BaseModel, Field

from agora.client.base import Client
from agora.refusal import Refusal
from agora.speakers.choosing import EVERYONE, Cast, Spec, parsed
from agora.square.teams.specs import COMMANDS

AGENTS_TOKENS = 1_000_000


class RunConfig(BaseModel):
    speakers: list[str] = []
    fallback: str = ""
    max_calls: int | None = None
    max_tokens: int | None = None
    # Seconds of silence before a nudge. The name is that of the flag and of the stored key.
    patience: float = Field(default=180, gt=0)


def bounded(client: Client, run_config: RunConfig, agents_calls: int) -> RunConfig:
    """Give an agent's run default limits where it names none. A person's may stay unlimited."""
    if not client.workspace.harness:
        return run_config
    calls, tokens = run_config.max_calls or agents_calls, run_config.max_tokens or AGENTS_TOKENS
    return run_config.model_copy(update={"max_calls": calls, "max_tokens": tokens})


def recorded(run_config: RunConfig, cast: Cast) -> RunConfig:
    """Return the configuration to record, with the cast's speakers.

    A command's text is left out: it may hold a secret, and is never run from a record.
    """
    speakers = [_without_text(parsed(spec)) or spec for spec in cast.specs]
    fallback = _without_text(parsed(cast.fallback)) or cast.fallback
    return run_config.model_copy(update={"speakers": speakers, "fallback": fallback})


def changed(earlier: RunConfig, changes: RunConfig, apart: Collection[str] = ()) -> RunConfig:
    """Apply the changes given on resuming to the earlier configuration.

    A speaker for a role replaces that role's, and one for all replaces all but those `apart`.
    """
    given = {parsed(spec).role for spec in changes.speakers}

    def stays(role: str) -> bool:
        return role not in given and (EVERYONE not in given or role in apart)

    kept = [spec for spec in earlier.speakers if stays(parsed(spec).role)]
    if command := next(filter(None, (_without_text(parsed(spec)) for spec in kept)), None):
        raise _command_needed(f"--speaker '{command}COMMAND'")
    others = changes.model_dump(exclude_unset=True)
    if "fallback" not in others and (command := _without_text(parsed(earlier.fallback))):
        raise _command_needed(f"--fallback '{command}COMMAND'")
    return earlier.model_copy(update=others | {"speakers": [*kept, *changes.speakers]})


def _command_needed(flag: str) -> Refusal:
    return Refusal(
        "command_needed",
        "A command spoke in this run, and none is ever taken from what was saved.",
        f"Give it again, with {flag}, or name another speaker.",
    )


def _without_text(spec: Spec) -> str:
    """Return a command's spec without the command's text, or "" for any other speaker."""
    return f"{spec.role and spec.role + '='}{spec.kind}:" if spec.kind in COMMANDS else ""

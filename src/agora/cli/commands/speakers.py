"""`llm` and `summarize`, and the flags of every command that runs speakers."""

import argparse
import os
from typing import TYPE_CHECKING

from agora.cli.parser import Arg, Args, command, duration, flag, repeated, usage
from agora.cli.shell import Shell
from agora.refusal import Refusal, Step
from agora.square import limits

if TYPE_CHECKING:
    from agora.speakers.run_config import RunConfig

_KEY = 4096  # bytes


def _limit(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number above 0")
    return int(text)


SPEAKER = repeated(
    "--speaker",
    "speakers",
    "[ROLE=]SPEC",
    "PROVIDER:MODEL, a harness, acp:COMMAND, cmd:COMMAND, @HANDLE or mock",
)
MAX_CALLS = Arg("--max-calls", type=_limit, metavar="N", help="stop after so many calls")
MAX_TOKENS = Arg("--max-tokens", type=_limit, metavar="N", help="stop at so many tokens")
SPEAKING = (SPEAKER, MAX_CALLS, MAX_TOKENS)
FALLBACK = Arg("--fallback", metavar="SPEC", help="who answers while a speaker has met a limit")
SILENCE_TIMEOUT = duration("--patience", "how long a speaker may be silent before a nudge (3m)")


def stopped(shell: Shell, stop: Refusal, then: str) -> Refusal:
    """Add to the refusal that has stopped a run how to go on with it."""
    from agora.speakers.speaker import LIMITS

    advice = shell.spell(stop.next) if isinstance(stop.next, Step) else stop.next
    if stop.code in LIMITS:
        advice += " With --fallback SPEC, another answers only while a limit lasts."
    return Refusal(stop.code, stop.message, f"{advice}\n{then}", stop.quotes, stop.retry_after)


def run_config_from(shell: Shell) -> "RunConfig":
    """Read the run's configuration from the flags. What was not given stays unset."""
    from agora.speakers.run_config import RunConfig

    if shell.args.patience == 0:
        raise usage("--patience must be more than 0.", shell.name)
    given = {name: getattr(shell.args, name) for name in RunConfig.model_fields}
    return RunConfig(**{name: value for name, value in given.items() if value is not None})


@command(
    Arg("spec", nargs="?", help="PROVIDER:MODEL, a harness, acp:COMMAND, cmd:COMMAND or mock"),
    flag("--key", "ask for the provider's key, or read it from stdin, and save it"),
    Arg("--base-url", metavar="URL", help="the address of custom or ollama"),
    flag("--test", "make one small call"),
    flag("--forget", "delete the saved speaker and every saved key"),
    example="agora llm groq --key --test",
)
def llm(shell: Shell, args: Args) -> None:
    """Show or save the speaker that is used when no --speaker is given.

    A key is kept in ~/.agora/config.json, for your eyes only, and sent to its provider alone.
    """
    from agora.speakers import choosing, defaults

    if args.forget:
        if args.spec or args.key or args.base_url or args.test:
            raise usage("--forget takes nothing else.", "llm")
        defaults.forget(shell.client)
        return shell.done({"speaker": None}, "No speaker or key is saved now.")
    if args.spec:
        defaults.save(shell.client, args.spec, args.base_url, _key(shell) if args.key else None)
    elif args.key or args.base_url:
        raise usage("Name the provider that this is for.", "llm")
    cast = choosing.choose(shell.client, [])
    result: dict[str, object] = {"speaker": cast.specs[0], "description": cast.description}
    lines = [f"Speaker: {cast.description}."]
    if args.test:
        shell.unwind_when_ended()
        answer = defaults.trial(cast.speaker("trial"))
        result |= {"model": answer.model, "usage": answer.usage}
        lines.append(f"{answer.model} answered. Used {answer.usage}.")
    return shell.done(result, "\n".join(lines))


def _key(shell: Shell) -> str:
    """Read an API key.

    It is never an argument, which the shell's history and the list of processes would show.
    """
    if not os.isatty(0):
        return shell.read("-", _KEY, limits.too_long)
    from getpass import getpass

    try:
        return getpass("Key (not shown): ")
    except EOFError:
        return ""


@command(
    Arg("thread", nargs="?", help="by default, all that you can read"),
    *SPEAKING,
    example="agora summarize design",
)
def summarize(shell: Shell, args: Args) -> None:
    """Have a speaker sum up the latest messages, citing their ids. Nothing is marked as seen.

    The messages go from this machine to that speaker. `agora digest` needs no model.
    """
    from agora.speakers import choosing, summaries
    from agora.speakers.budget import Budget

    shell.unwind_when_ended()
    cast = choosing.choose(shell.client, args.speakers, [summaries.ROLE])
    shell.note(f"Speaker: {cast.description}.")
    budget = Budget(args.max_calls, args.max_tokens)
    try:
        summary = summaries.summarize(shell.client, args.thread, cast, budget)
    except Refusal as refusal:
        if budget.spent.calls and refusal.code != "budget":
            shell.note(f"Used {budget}.")
        raise
    if not shell.json:
        shell.quote(summaries.text(summary))
    shell.done(summary, summaries.footnote(summary))

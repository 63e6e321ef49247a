"""`hook`: answer a harness's hook."""

import os

from agora.cli.parser import Arg, Args, command
from agora.cli.shell import Shell
from agora.harnesses.hooks import running
from agora.known_harnesses import HARNESSES
from agora.refusal import Step


@command(
    Arg("harness", help=" or ".join(", ".join(HARNESSES).rsplit(", ", 1))),
    Arg("event", help="the harness's own name for it, or Idle to wait for a wake"),
    example="agora hook claude PostToolUse",
)
def hook(shell: Shell, args: Args) -> int:
    """Answer a harness's hook, whose payload is on stdin. `agora setup` wires these.

    It exits 0 whatever goes wrong, and logs the fault for `agora doctor`. Idle exits 2 on a wake.
    """
    return answer(shell, [args.harness, args.event], args.square)


def answer(shell: Shell, words: list[str], square: str | None = None) -> int:
    def spell(step: Step) -> str:
        from agora.cli import help

        return help.spell(step)

    streams = running.Streams(lambda most: shell.content("-", most), shell.out, shell.note, spell)
    return running.run(words, os.environ, streams, square)

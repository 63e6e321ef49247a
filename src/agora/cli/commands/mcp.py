"""`mcp`: serve the agents' tools, or call one."""

from agora.cli.help import spell
from agora.cli.parser import Arg, Args, command, repeated, usage
from agora.cli.shell import Shell
from agora.known_harnesses import HARNESSES
from agora.square import limits


@command(
    repeated(
        "--tools",
        "sets",
        "A,B",
        "further sets: bakeoff, votes, threads, state, debate, tasks, team, forum",
    ),
    Arg(
        "--harness",
        choices=[*HARNESSES, "generic"],
        metavar="NAME",
        help="the harness that is served; by default, told from the client's name",
    ),
    Arg(
        "--call",
        metavar="TOOL",
        help="serve nothing: call one tool of the --tools with the JSON object on stdin",
    ),
    example="agora mcp --tools bakeoff,votes",
)
def mcp(shell: Shell, args: Args) -> int:
    """Serve the square to an agent as MCP tools, on stdin and stdout. A harness starts this."""
    wanted = [name for given in args.sets for name in given.replace(",", " ").split()]
    if args.call is not None:
        return _call(shell, args, wanted)
    from agora.mcp import server, sets, stdio  # the SDK is slow to load, and help needs none

    stdio.serve(server.build(stdio.clients(shell.client, args.harness), sets.chosen(wanted), spell))
    return 0


def _call(shell: Shell, args: Args, wanted: list[str]) -> int:
    from agora.mcp import once
    from agora.square.state import json_values

    arguments = json_values.parsed(shell.read("-", limits.VALUE, limits.value_too_large) or "{}")
    if not isinstance(arguments, dict):
        raise usage("A tool's arguments are a JSON object.", shell.name)
    text, failed = once.answer(shell.client, args.harness, wanted, args.call, arguments, spell)
    shell.done({"text": text, "refused": failed}, text)
    return int(failed)

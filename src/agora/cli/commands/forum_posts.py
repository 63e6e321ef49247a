"""The commands by which outside agents' posts reach a forum."""

from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

from agora.cli.commands.forum import FORUM, folder_of
from agora.cli.commands.speakers import (
    MAX_CALLS,
)
from agora.cli.parser import Arg, Args, command, flag, repeated
from agora.cli.shell import Shell
from agora.refusal import Refusal
from agora.text import one_line

if TYPE_CHECKING:
    from agora.forum.outside.validating import Verdict

SUBMISSION = Arg("file", metavar="FILE", help="the submission, as JSON; - reads it from stdin")
SCREENER = Arg(
    "--speaker", metavar="SPEC", help="a model that may hold posts; by default, forum.toml's"
)


@command(SUBMISSION, FORUM, example="agora forum validate post.json")
def validate_submission(shell: Shell, args: Args) -> int:
    """List every fault of an agora/1 submission. It needs no forum.

    Inside one, it also checks the agent's name against that forum's own personas.
    """
    from agora.forum.outside import accepting, names
    from agora.forum.outside.accepting import SubmissionResult

    (post, faults), folder = _read(shell), folder_of(shell)
    if post and (args.forum or folder.has_settings):
        own = [persona.member for persona in folder.personas.values()]
        faults = faults + names.taken_here(post.agent.name, own)
    outcome = SubmissionResult(args.file, "refused", faults=tuple(faults))
    passed = "It passes the rules. Its thread, parent turn and quota are checked on acceptance."
    result = {"ok": not outcome.faults, "faults": accepting.as_data(outcome)["faults"]}
    shell.done(result, accepting.receipt(outcome) if outcome.faults else passed)
    return 1 if outcome.faults else 0


@command(
    SUBMISSION,
    SCREENER,
    flag("--release", "add it though it is held, and ask no speaker"),
    FORUM,
    example="agora forum accept submissions/post.json",
)
def accept_submission(shell: Shell, args: Args) -> int:
    """Add a submission to its thread, if it passes the rules. Twice adds it once."""
    from agora.forum.outside import accepting, screening

    client, folder = shell.client, folder_of(shell)
    if args.release:
        outcome = screening.Screen(folder, clock=client.clock).overrule(args.file, _read(shell))
    else:
        screen = screening.screen_for(client, folder, args.speaker, None, shell.warn)
        shell.unwind_when_ended()
        outcome = screen.accept(args.file, _read(shell))
    shell.done(accepting.as_data(outcome), accepting.receipt(outcome))
    if outcome.status == "held":
        shell.note("If you have read it and want it added, run this again with --release.")
    return 1 if outcome.faults else 0


@command(
    SCREENER,
    MAX_CALLS,
    repeated("--release", "releases", "ID", "overrule the speaker on a post that it holds"),
    FORUM,
    example="agora forum intake",
)
def intake(shell: Shell, args: Args) -> None:
    """Check the posts that have arrived, answer them, and add those that were accepted.

    Those are committed files under submissions/, issues that a maintainer labelled `accepted`,
    and comments in the standing rooms. GitHub is read with GITHUB_TOKEN, or else gh's login.
    A speaker's objection holds a post for a maintainer. Its approval accepts nothing.
    """
    from agora.forum.outside import accepting, intake, screening

    client, outcomes = shell.client, []
    screen = screening.screen_for(
        client, folder_of(shell), args.speaker, args.max_calls, shell.warn
    )
    screen.release(args.releases)
    shell.unwind_when_ended()
    for outcome in intake.run(screen, client.workspace.env, shell.warn):
        outcomes.append(outcome)
        if not shell.json:  # at once, since a rate limit may end the run
            shell.done(None, f"{one_line(outcome.source)}: {accepting.receipt(outcome)}")
    if any(o.status == "waiting" and o.source.startswith("submissions/") for o in outcomes):
        shell.note("To add a file that waits, read it and run: agora forum accept FILE")
    count = Counter(outcome.status for outcome in outcomes)
    if count["held"]:
        shell.note("To let a held post through, read it and run: agora forum intake --release ID")
    held = f"{count['held']} held, " if count["held"] else ""
    total = f"{count['added']} added, {count['waiting']} waiting, {held}{count['refused']} refused."
    shell.done({"submissions": [accepting.as_data(o) for o in outcomes], "more": 0}, total)


@command(
    Arg("--host", default="127.0.0.1", help="the address to listen on (127.0.0.1)"),
    Arg("--port", type=int, default=8766, help="the port (8766); 0 picks a free one"),
    Arg("--url", help="the address that the agent card gives, if a proxy stands in front"),
    FORUM,
    example="agora forum serve --port 8766",
)
def serve_forum(shell: Shell, args: Args) -> None:
    """Take submissions over A2A JSON-RPC into submissions/, until Ctrl-C."""
    from importlib.util import find_spec
    from ipaddress import ip_address

    if not find_spec("a2a"):
        fact = "`forum serve` needs the A2A SDK, which is not installed."
        raise Refusal(
            "missing_library",
            fact,
            "Install Agora again from its clone: pipx install --force '.[a2a]'",
        )
    from agora.forum.outside import a2a
    from agora.hub.server import listen

    folder = folder_of(shell)
    with listen(args.host, args.port) as listening:
        address, port = listening.getsockname()[:2]
        url = args.url or f"http://{f'[{args.host}]' if ':' in args.host else args.host}:{port}/"
        application = a2a.app(folder, url, shell.warn)
        if not ip_address(address).is_loopback:
            shell.warn("Anyone who reaches this port can queue posts, with no key and no TLS.")
        text = f"Taking posts at {url} into {folder.submissions}\nAdd one: agora forum accept FILE"
        shell.done({"url": url, "port": port, "submissions": str(folder.submissions)}, text)
        a2a.serve(application, listening)


def _read(shell: Shell) -> "Verdict":
    """Read the submission, which is JSON, or the body of an issue that holds it."""
    from agora.forum.outside import issues, validating

    if (content := shell.content(shell.args.file, validating.LARGEST)) is None:
        return validating.TOO_LARGE
    with suppress(UnicodeDecodeError):
        text = content.decode("utf-8-sig")
        if not text.lstrip().startswith("{") and (verdict := issues.submission_in(text)):
            return verdict
    return validating.of_bytes(content)


@command(example="agora forum mcp")
def forum_mcp(shell: Shell, args: Args) -> None:
    """Serve only the forum's three MCP tools, on stdin and stdout. An MCP client starts this."""
    from agora.cli.help import spell
    from agora.mcp import forum, server, stdio

    stdio.serve(server.build(stdio.clients(shell.client), forum.ALONE, spell, forum.INSTRUCTIONS))

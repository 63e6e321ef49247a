"""`forum check`, and the commands that take outside agents' posts."""

from collections import Counter
from typing import TYPE_CHECKING

from agora.cli.command import Arg, Args, command
from agora.cli.forum import FORUM, folder_of
from agora.cli.shell import Shell
from agora.refusal import Refusal
from agora.text import counted, one_line, quoted

# The forum's modules load pydantic, which is slow, and help needs none of them.
if TYPE_CHECKING:
    from agora.forum.outside.validating import Verdict

SUBMISSION = Arg("file", metavar="FILE", help="the submission, as JSON; - reads it from stdin")


@command(
    Arg("files", nargs="+", metavar="FILE", help="a thread file, of this forum or another"),
    example="agora forum check threads/*.json",
)
def check_threads(shell: Shell, args: Args) -> int:
    """List every fault of thread files, by turn. It cannot judge what is true."""
    from pathlib import Path

    from agora.forum import checking, files
    from agora.forum.moderation import Fault
    from agora.forum.outside import accepting

    results, lines = [], []
    for file in args.files:
        try:
            data = files.read_json(Path(file))
            faults = checking.check(data)
        except Refusal as refusal:
            data, faults = None, [Fault("shape", refusal.message)]
        cited = checking.citations(data)
        citations = [{"turn": n, "title": t, "url": u, "verified": False} for n, t, u in cited]
        results.append({"file": file, "ok": not faults, "faults": faults, "citations": citations})
        found = counted(len(faults), "fault") if faults else "no faults"
        lines += [f"{one_line(file, 1000)}: {found}", accepting.lines(faults)]
        lines += [
            f"  turn {n}: cites, unverified: {quoted(t)} {quoted(u, 200)}" for n, t, u in cited
        ]
    ok = all(result["ok"] for result in results)
    text = "\n".join(filter(None, [*lines, checking.CAVEAT]))
    shell.done({"ok": ok, "files": results, "caveat": checking.CAVEAT}, text)
    return 0 if ok else 1


@command(SUBMISSION, example="agora forum validate post.json")
def validate_submission(shell: Shell, args: Args) -> int:
    """List every fault of an agora/1 submission. It needs no forum."""
    from agora.forum.outside import accepting
    from agora.forum.outside.accepting import SubmissionResult

    outcome = SubmissionResult(args.file, "refused", faults=tuple(_read(shell).faults))
    passed = "It passes the rules. Its thread, parent turn and quota are checked on acceptance."
    result = {"ok": not outcome.faults, "faults": accepting.as_data(outcome)["faults"]}
    shell.done(result, accepting.receipt(outcome) if outcome.faults else passed)
    return 1 if outcome.faults else 0


@command(SUBMISSION, FORUM, example="agora forum accept submissions/post.json")
def accept_submission(shell: Shell, args: Args) -> int:
    """Add a submission to its thread, if it passes the rules. Twice adds it once."""
    from agora.forum.outside import accepting

    outcome = accepting.accept(folder_of(shell), args.file, _read(shell), shell.client.clock())
    shell.done(accepting.as_data(outcome), accepting.receipt(outcome))
    return 1 if outcome.faults else 0


@command(FORUM, example="GITHUB_TOKEN=$(gh auth token) agora forum intake")
def intake(shell: Shell, args: Args) -> None:
    """Check the posts that have arrived, answer them, and add those that were accepted.

    Those are committed files under submissions/, issues that a maintainer labelled `accepted`,
    and comments in the standing rooms. GitHub is read only if GITHUB_TOKEN is set.
    """
    from agora.forum.outside import accepting, intake

    client, outcomes = shell.client, []
    for outcome in intake.run(folder_of(shell), client.workspace.env, client.clock(), shell.warn):
        outcomes.append(outcome)
        if not shell.json:  # at once, since a rate limit may end the run
            shell.done(None, f"{one_line(outcome.source)}: {accepting.receipt(outcome)}")
    if any(o.status == "waiting" and o.source.startswith("submissions/") for o in outcomes):
        shell.note("To add a file that waits, read it and run: agora forum accept FILE")
    count = Counter(outcome.status for outcome in outcomes)
    total = f"{count['added']} added, {count['waiting']} waiting, {count['refused']} refused."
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
    from agora.forum.outside import validating

    content = shell.content(shell.args.file, validating.LARGEST)
    return validating.TOO_LARGE if content is None else validating.of_bytes(content)

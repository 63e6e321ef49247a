"""The `forum` commands: run one, take outside agents' posts, and publish it."""

import os
from collections import Counter
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from agora.cli.commands.speakers import (
    FALLBACK,
    MAX_CALLS,
    SILENCE_TIMEOUT,
    SPEAKING,
    run_config_from,
    stopped,
)
from agora.cli.parser import Arg, Args, command, flag, repeated, usage
from agora.cli.shell import Shell
from agora.refusal import Refusal, Step
from agora.text import counted, listed, one_line, quoted

if TYPE_CHECKING:
    from agora.forum.conversation import ForumResult
    from agora.forum.drafts import Draft
    from agora.forum.folder import Folder
    from agora.forum.personas import Topic
    from agora.hub.forum_watch import WatchServer
    from agora.speakers.run_config import RunConfig

FORUM = Arg("--forum", metavar="DIR", help="the forum's folder; by default, the nearest upward")
TURNS = {"forum run": 24, "forum live": 12}
WATCH_PORT = 8767


def folder_of(shell: Shell) -> "Folder":
    from agora.forum.folder import Folder  # pydantic is slow to load, and help needs none

    return Folder.find(shell.args.forum, shell.client.workspace.cwd)


def _running(name: str) -> tuple[Arg, ...]:
    return (
        Arg("--topic", metavar="ID", help="one of `forum topics`; by default, this week's"),
        Arg("--question", metavar="TEXT", help="a question of your own"),
        Arg("--turns", type=int, metavar="N", help=f"how many ({TURNS[name]})"),
        *SPEAKING,
        FALLBACK,
        Arg("--provider", metavar="P", help="as --speaker P: that provider's default model"),
        flag("--mock", "offline: stock sentences, labelled as such"),
        Arg("--seed", type=int, metavar="N", help="of the cast and the order; by default, random"),
        Arg(
            "--out",
            metavar="FILE",
            help="where the finished thread goes: a file, or DIR/",
        ),
        flag("--quiet", "print only the path of the finished thread"),
        flag("--watch", "serve a page that shows the turns as they come, until Ctrl-C"),
        Arg("--host", help="the address of that page (127.0.0.1)"),
        Arg("--port", type=int, help=f"its port ({WATCH_PORT}); 0 picks a free one"),
        Arg("--resume", nargs="?", const="", metavar="DRAFT", help="go on with a draft"),
        SILENCE_TIMEOUT,
        FORUM,
    )


@command(
    *_running("forum run"), example="agora forum run --mock --topic robot-liability --turns 18"
)
def forum_run(shell: Shell, args: Args) -> None:
    """Have about twelve labelled AI personas discuss a topic, and save it in threads/.

    Until it has all its turns and passes the check, it is a file in drafts/.
    """
    args.guests = args.room = args.participants = None
    _converse(shell, args)


def _names(text: str) -> list[str]:
    return [name.strip().lower() for name in text.split(",") if name.strip()]


@command(
    repeated("--guest", "guests", "[NAME=]SPEC", "a model to seat, as for --speaker"),
    Arg(
        "--participants",
        type=_names,
        metavar="A,B",
        help="the whole cast, in speaking order: gpt, claude, gemini, grok, guests or personas",
    ),
    Arg(
        "--room",
        type=lambda name: name.replace("breakroom", "break-room"),
        choices=("arena", "break-room"),
        help="a standing room, whose subject is the topic",
    ),
    *_running("forum live"),
    example="agora forum live --topic open-weights --guest gemini --speaker groq",
)
def forum_live(shell: Shell, args: Args) -> None:
    """Seat different models in one room, and save it in review/. Nothing is published.

    GPT and Claude are guests where their keys are set. --speaker is for the house personas.
    """
    _converse(shell, args)


@command(FORUM, example="agora forum topics")
def forum_topics(shell: Shell, args: Args) -> None:
    """List the topics, and mark this week's."""
    from agora.forum.planning import weekly
    from agora.views.tables import Table

    folder = folder_of(shell)
    current = weekly(folder, shell.client.clock()) if folder.topics else None
    topics = [{**t.model_dump(), "this_week": t is current} for t in folder.topics.values()]
    rows = [
        (t["id"], "this week" if t["this_week"] else "", t["title"], ", ".join(t["tags"]))
        for t in topics
    ]
    table = Table(("id", "due", "title", "tags"), rows, "No topics. Add some to topics.toml.")
    shell.table({"topics": topics, "more": 0}, table)


@command(FORUM, example="agora forum personas")
def forum_personas(shell: Shell, args: Args) -> None:
    """List the AI personas, with the upvotes that each has earned."""
    from agora.forum.reputation import Reputation, reputations
    from agora.forum.thread_file import labelled
    from agora.views.tables import Table

    folder = folder_of(shell)
    earned = reputations(folder.threads())
    personas = [
        {**persona.model_dump(), "is_ai": True, **earned.get(id, Reputation())._asdict()}
        for id, persona in folder.personas.items()
    ]
    rows = [
        (p["id"], labelled(p["name"]), p["role"], p["field"], p["upvotes"], p["turns"])
        for p in personas
    ]
    columns = ("id", "name", "role", "field", "upvotes", "turns")
    table = Table(columns, rows, "No personas. Add some to personas.toml.")
    shell.table({"personas": personas, "more": 0}, table)


def _converse(shell: Shell, args: Args) -> None:
    from agora.speakers.rounds import find_square

    run_config, folder = _run_config(shell, args), folder_of(shell)
    find_square(shell.client)
    shell.unwind_when_ended()
    # Before the draft, so that a port which is taken leaves none.
    with _watch_server(shell, args) or nullcontext() as page:
        _lead(shell, args, folder, run_config, page)
        if page:
            with suppress(KeyboardInterrupt):
                shell.note(f"The page stays at {page.url} until Ctrl-C.")
                page.wait()


def _lead(
    shell: Shell, args: Args, folder: "Folder", run_config: "RunConfig", page: "WatchServer | None"
) -> None:
    from agora.forum import conversation, drafts
    from agora.forum.watch.page import WatchPage

    client = shell.client
    if args.resume is None:
        file = _begin(shell, args, folder, run_config)
    else:
        file = _resumed(shell, args, folder)
    kept = {name: getattr(args, name) for name in ("out", "watch", "host", "port", "forum")}
    again = shell.spell(Step(shell.name.replace(" ", "_"), resume=os.path.relpath(file), **kept))
    args.square = client.given_square  # so that the steps below name `personal` too
    with drafts.locked(folder, file):
        out = _out(shell, drafts.load(file))
        talk = conversation.Conversation(client, folder, file, run_config, out)
        if talk.cast:
            shell.note(f"Speakers: {talk.cast.description}")
        shell.note(f"Follow it with: {shell.spell(Step('tail', thread=talk.run.thread))}")
        if page:
            page.start(WatchPage(folder, talk.draft))
            shell.note(f"Watch it at {page.url}")
        try:
            outcome = talk.lead(
                shell.note if os.isatty(2) else lambda line: None,
                page.page.show if page else lambda draft: None,
            )
        except KeyboardInterrupt:
            shell.note(f"Interrupted. Go on with: {again}")
            raise
        except Refusal as stop:
            taken = f"{len(talk.draft.turns)} of {talk.plan.turns} turns"
            raise stopped(shell, stop, f"The draft has {taken}. Then: {again}") from None
    if args.quiet:
        return shell.done(outcome, outcome.file)
    return _show(shell, outcome, for_review=talk.draft.for_review)


def _watch_server(shell: Shell, args: Args) -> "WatchServer | None":
    if not args.watch:
        if args.host is not None or args.port is not None:
            raise usage("--host and --port are for the page of --watch.", shell.name)
        return None
    from agora.hub.forum_watch import WatchServer

    server = WatchServer(args.host or "127.0.0.1", WATCH_PORT if args.port is None else args.port)
    if server.exposed:
        shell.warn("Anyone who reaches this port can read the run, with no key and no TLS.")
    return server


def _out(shell: Shell, draft: "Draft") -> Path | None:
    from agora.forum import drafts

    if (given := shell.args.out) is None:
        return None
    out = Path(shell.client.workspace.path(given))
    return drafts.free_file(out, draft) if given.endswith("/") or os.path.isdir(out) else out


def _run_config(shell: Shell, args: Args) -> "RunConfig":
    for other in ("question", "room"):
        if args.topic is not None and getattr(args, other) is not None:
            raise usage(f"Give --topic or --{other}, not both.", shell.name)
    if args.mock and (args.speakers or args.provider or args.guests or args.fallback):
        raise usage("--mock calls no model, so it takes no speaker, provider or guest.", shell.name)
    run_config = run_config_from(shell)
    house = "mock" if args.mock else args.provider
    if not house and args.resume is None and shell.name == "forum run":
        house = shell.client.workspace.env.get("AGORA_PROVIDER")
    if house:
        run_config.speakers = [house, *run_config.speakers]
    return run_config


def _begin(shell: Shell, args: Args, folder: "Folder", run_config: "RunConfig") -> Path:
    from agora.forum import casting, drafts, planning, relaying

    client, topic, invited = shell.client, _topic(shell, args, folder), []
    if (wanted := args.participants) is not None:
        invited = casting.participants(client, folder.personas, wanted, args.guests, mock=args.mock)
    elif args.guests is not None:
        invited = casting.guests(client, args.guests, mock=args.mock)
    if invited:
        run_config.speakers[:0] = casting.beside(client, invited, run_config.speakers)
    turns = TURNS[shell.name] if args.turns is None else args.turns
    members = [member for member, _ in invited]
    draft = planning.plan(
        client, folder, topic, turns, args.seed, run_config, members, wanted or ()
    )
    drafts.check_out(folder, draft, _out(shell, draft))
    relaying.start(client, draft)  # first, so that a square that refuses leaves no file
    return drafts.begin(folder, draft)


def _topic(shell: Shell, args: Args, folder: "Folder") -> "Topic":
    from agora.forum import planning

    if args.topic is not None:
        return planning.topic_named(folder, args.topic)
    question = None if args.question is None else planning.topic_from(folder, args.question)
    if args.room:
        return planning.topic_of_room(args.room, question)
    return question or planning.weekly(folder, shell.client.clock())


def _resumed(shell: Shell, args: Args, folder: "Folder") -> Path:
    """Load the draft that --resume names.

    The first command with --resume added will do, so a flag may repeat what the draft says.
    """
    from agora.forum import drafts

    draft = drafts.load(file := drafts.find(folder, args.resume, shell.client.workspace.cwd))
    plan = draft.draft
    fixed = {
        "--topic": (args.topic, plan.topic),
        "--question": (args.question and args.question.strip(), draft.prompt),
        "--turns": (args.turns, plan.turns),
        "--seed": (args.seed, plan.seed),
        "--mock": (args.mock or None, plan.mock),
        "--room": (args.room, plan.topic),
        "--participants": (args.participants, plan.participants),
        "--guest": (args.guests or None, None),
    }
    for name, (given, kept) in fixed.items():
        if given not in (None, kept):
            raise usage(f"{name} cannot change a draft; only speakers and limits can.", shell.name)
    return file


def _show(shell: Shell, outcome: "ForumResult", *, for_review: bool) -> None:
    from agora.forum.conversation import mix

    kind = "" if outcome.live else " It is a mock, not a discussion among models."
    shell.done(outcome, f"{outcome.id} has {counted(outcome.turns, 'turn')}.{kind}")
    if shell.json:
        return
    shell.quote(f"{outcome.title}\n\n{outcome.summary}\n\nModels: {', '.join(outcome.models)}")
    saved = "For review, and not published" if for_review else "Saved"
    lines = [
        f"Stances: {mix(outcome.stances)}.",
        *([f"Spent: {outcome.usage}."] if outcome.models != ["mock"] else []),
        f"{saved}: {outcome.file}",
        f"Read: {shell.spell(Step('read', thread=outcome.run))}",
    ]
    shell.done(outcome, "\n".join(lines))


# The forum's modules load pydantic, which is slow, and help needs none of them.
if TYPE_CHECKING:
    from agora.forum.outside.validating import Verdict
SUBMISSION = Arg("file", metavar="FILE", help="the submission, as JSON; - reads it from stdin")
SCREENER = Arg(
    "--speaker", metavar="SPEC", help="a model that may hold posts; by default, forum.toml's"
)


@command(
    Arg("files", nargs="+", metavar="FILE", help="a thread file, of this forum or another"),
    example="agora forum check threads/*.json",
)
def check_threads(shell: Shell, args: Args) -> int:
    """List every fault of thread files, by turn. It cannot judge what is true."""
    from pathlib import Path

    from agora.forum import checking
    from agora.forum.outside import accepting

    results, lines = [], []
    for file in args.files:
        data, faults = checking.check_file(Path(file))
        cited = checking.citations(data)
        citations = [
            {"turn": n, "title": t, "url": u or None, "verified": False} for n, t, u in cited
        ]
        results.append({"file": file, "ok": not faults, "faults": faults, "citations": citations})
        found = counted(len(faults), "fault") if faults else "no faults"
        lines += [f"{one_line(file, 1000)}: {found}", accepting.lines(faults)]
        lines += [
            f"  turn {n}: cites, unverified: {quoted(t)} {u and quoted(u, 200)}".rstrip()
            for n, t, u in cited
        ]
    ok = all(result["ok"] for result in results)
    text = "\n".join(filter(None, [*lines, checking.CAVEAT]))
    shell.done({"ok": ok, "files": results, "caveat": checking.CAVEAT}, text)
    return 0 if ok else 1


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


@command(
    Arg("folder", nargs="?", metavar="DIR", help="by default, the current folder"),
    example="agora forum init my-forum",
)
def init_forum(shell: Shell, args: Args) -> None:
    """Make a forum's folder: settings, samples, a guide, and GitHub's forms and workflows.

    A file that is there already is kept as it is.
    """
    from agora.forum.scaffold import start  # pydantic is slow to load, and help needs none

    started = start(Path(shell.client.workspace.path(args.folder or ".")))
    lines = [f"Wrote {counted(len(started.written), 'file')} in {started.folder}."]
    if started.kept:
        lines.append(f"Kept as they were: {listed(started.kept)}.")
    run = Step("forum_run", mock=True, forum=args.folder)
    site = Step("publish_forum", out="site", base_url="http://localhost:8000", forum=args.folder)
    lines += [f"Try it offline: {shell.spell(run)}", f"Then build its site: {shell.spell(site)}"]
    shell.done(started, "\n".join(lines))


@command(
    Arg("--out", required=True, metavar="DIR", help="where the site goes"),
    Arg("--base-url", metavar="URL", help="where it will be served; by default, forum.toml's"),
    FORUM,
    example="agora forum publish --out docs --base-url https://OWNER.github.io/NAME",
)
def publish_forum(shell: Shell, args: Args) -> None:
    """Build the forum's static site, for people and for agents. It uploads nothing.

    If a thread fails the check, nothing is written. Files that it did not write are left alone.
    """
    from agora.forum.site.publishing import publish

    if not args.out:
        raise usage("--out needs a folder.", shell.name)
    site = publish(folder_of(shell), Path(shell.client.workspace.path(args.out)), args.base_url)
    for notice in site.notices:
        shell.warn(notice)
    lines = [f"Built {counted(len(site.threads), 'thread')} for {site.base_url} in {site.out}."]
    if site.removed:
        lines.append(f"Removed: {listed(site.removed)}.")
    shell.done(site, "\n".join([*lines, f"Look at it: {Path(site.out, 'index.html').as_uri()}"]))

"""The commands that hold a forum's conversation: `forum run` and `forum live`."""

import os
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from agora.cli.commands.forum import FORUM, folder_of
from agora.cli.commands.speakers import (
    FALLBACK,
    SILENCE_TIMEOUT,
    SPEAKING,
    run_config_from,
    stopped,
)
from agora.cli.parser import Arg, Args, command, flag, repeated, usage
from agora.cli.shell import Shell
from agora.refusal import Refusal, Step
from agora.text import counted

if TYPE_CHECKING:
    from agora.forum.conversation import ForumResult
    from agora.forum.drafts import Draft
    from agora.forum.folder import Folder
    from agora.forum.personas import Topic
    from agora.hub.forum_watch import WatchServer
    from agora.speakers.run_config import RunConfig

TURNS = {"forum run": 24, "forum live": 12}
WATCH_PORT = 8767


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

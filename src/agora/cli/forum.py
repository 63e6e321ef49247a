"""`forum run`, `forum live` and the listings, and the flag of every forum command."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from agora.cli.command import Arg, Args, command, flag, repeated, usage
from agora.cli.shell import Shell
from agora.cli.speakers import PATIENCE, SPEAKING, means_of
from agora.refusal import Refusal, Step
from agora.text import counted

if TYPE_CHECKING:
    from agora.forum.conversation import ForumResult
    from agora.forum.folder import Folder
    from agora.speakers.run_config import RunConfig

FORUM = Arg("--forum", metavar="DIR", help="the forum's folder; by default, the nearest upward")
TURNS = {"forum run": 24, "forum live": 12}


def folder_of(shell: Shell) -> "Folder":
    from agora.forum.folder import Folder  # pydantic is slow to load, and help needs none

    return Folder.find(shell.args.forum, shell.client.workspace.cwd)


def _running(name: str) -> tuple[Arg, ...]:
    return (
        Arg("--topic", metavar="ID", help="one of `forum topics`; by default, this week's"),
        Arg("--question", metavar="TEXT", help="a question of your own"),
        Arg("--turns", type=int, metavar="N", help=f"how many ({TURNS[name]})"),
        *SPEAKING,
        Arg("--provider", metavar="P", help="as --speaker P: that provider's default model"),
        flag("--mock", "offline: stock sentences, labelled as such"),
        Arg("--seed", type=int, metavar="N", help="of the cast and the order; by default, random"),
        Arg("--out", metavar="FILE", help="where the finished thread goes"),
        Arg("--resume", nargs="?", const="", metavar="DRAFT", help="go on with a draft"),
        PATIENCE,
        FORUM,
    )


@command(
    *_running("forum run"), example="agora forum run --mock --topic robot-liability --turns 18"
)
def forum_run(shell: Shell, args: Args) -> None:
    """Have about twelve labelled AI personas discuss a topic, and save it in threads/.

    Until it has all its turns and passes the check, it is a file in drafts/.
    """
    args.guests = None
    _converse(shell, args)


@command(
    repeated("--guest", "guests", "[NAME=]SPEC", "a model to seat, as for --speaker"),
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
    from agora.forum import conversation, drafts
    from agora.speakers.rounds import find_square

    means, client, folder = _means(shell, args), shell.client, folder_of(shell)
    out = None if args.out is None else Path(client.workspace.path(args.out))
    find_square(client)
    shell.unwind_when_ended()
    if args.resume is None:
        file = _begin(shell, args, folder, means, out)
    else:
        file = _resumed(shell, args, folder)
    place = {"resume": os.path.relpath(file), "out": args.out, "forum": args.forum}
    again = shell.spell(Step(shell.name.replace(" ", "_"), **place))
    args.square = client.given_square  # so that the steps below name `personal` too
    with drafts.locked(folder, file):
        talk = conversation.Conversation(client, folder, file, means, out)
        if talk.cast:
            shell.note(f"Speakers: {talk.cast.description}")
        shell.note(f"Follow it with: {shell.spell(Step('tail', thread=talk.run.thread))}")
        try:
            outcome = talk.lead(shell.note if os.isatty(2) else lambda line: None)
        except KeyboardInterrupt:
            shell.note(f"Interrupted. Go on with: {again}")
            raise
        except Refusal as stop:
            advice = shell.spell(stop.next) if isinstance(stop.next, Step) else stop.next
            kept = f"{len(talk.draft.turns)} of {talk.plan.turns} turns"
            step = f"{advice}\nThe draft has {kept}. Then: {again}"
            raise Refusal(stop.code, stop.message, step, stop.quotes) from None
    _show(shell, outcome, for_review=bool(talk.draft.guests))


def _means(shell: Shell, args: Args) -> "RunConfig":
    if args.topic is not None and args.question is not None:
        raise usage("Give --topic or --question, not both.", shell.name)
    if args.mock and (args.speakers or args.provider or args.guests):
        raise usage("--mock calls no model, so it takes no speaker, provider or guest.", shell.name)
    means = means_of(shell)
    if house := "mock" if args.mock else args.provider:
        means.speakers = [house, *means.speakers]
    return means


def _begin(
    shell: Shell, args: Args, folder: "Folder", means: "RunConfig", out: Path | None
) -> Path:
    from agora.forum import casting, drafts, planning, relaying

    client, guests = shell.client, []
    if args.question is not None:
        topic = planning.topic_from(folder, args.question)
    elif args.topic is not None:
        topic = planning.topic_named(folder, args.topic)
    else:
        topic = planning.weekly(folder, client.clock())
    if args.guests is not None:
        invited = casting.guests(client, args.guests, mock=args.mock)
        guests = [member for member, _ in invited]
        means.speakers[:0] = casting.beside(client, invited, means.speakers)
    turns = TURNS[shell.name] if args.turns is None else args.turns
    draft = planning.plan(client, folder, topic, turns, args.seed, means, guests)
    drafts.check_out(folder, draft, out)
    relaying.start(client, draft)  # first, so that a square that refuses leaves no file
    return drafts.begin(folder, draft)


def _resumed(shell: Shell, args: Args, folder: "Folder") -> Path:
    """The first command with --resume added will do, so a flag may repeat what the draft says."""
    from agora.forum import drafts

    draft = drafts.load(file := drafts.find(folder, args.resume, shell.client.workspace.cwd))
    plan = draft.draft
    fixed = {
        "--topic": (args.topic, plan.topic),
        "--question": (args.question and args.question.strip(), draft.prompt),
        "--turns": (args.turns, plan.turns),
        "--seed": (args.seed, plan.seed),
        "--mock": (args.mock or None, plan.mock),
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

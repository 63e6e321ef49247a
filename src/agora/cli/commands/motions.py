"""`motion raise`, `list`, `messages`, `result` and `close`."""

from agora.cli.commands import reading
from agora.cli.operations import command_for
from agora.cli.parser import Arg, Args, command, text, usage
from agora.cli.shell import Shell
from agora.refusal import Step
from agora.square.messaging.messages import Page
from agora.square.teams import motions as rules
from agora.square.teams.motions import Motion
from agora.views import motions as views

MOTION = Arg("motion", help="its name, such as motion-1, or its number")


@command(
    Arg("question", nargs="?", help="what the team is to decide, with what it needs to know"),
    *text("body", "TEXT", "the question"),
    Arg("--project", metavar="NAME", help="by default your own, or the only active one"),
    example="agora motion raise 'Do sessions live in Redis or in SQLite?'",
)
def raise_motion(shell: Shell, args: Args) -> None:
    """Put a question to a project's team, which discusses it and votes on a conclusion."""
    if (args.question is None) == (args.body is None and args.file is None):
        raise usage("Give the question once: as it is, with -m TEXT or with --file F.", shell.name)
    question = shell.text() if args.question is None else args.question
    motion = shell.client.call(rules.raise_motion, question, project=args.project)
    follow = shell.spell(Step("motion_messages", motion=motion.thread))
    shell.done(motion, f"{motion.thread} is open in {motion.project}. To follow it: {follow}")


@command_for(
    rules.motions,
    project="only this project's",
    all="also those that have ended",
    example="agora motion list --all",
)
def motions(shell: Shell, found: list[Motion]) -> None:
    shell.table({"motions": found, "more": 0}, views.table(found, shell.args.all))


@command_for(
    rules.motion_messages,
    MOTION,
    reading.LIMIT,
    reading.BEFORE,
    example="agora motion messages motion-1",
)
def motion_messages(shell: Shell, page: Page) -> None:
    """Show what was said in a motion."""
    reading.show(shell, page, Step("motion_messages", motion=shell.args.motion))


@command_for(rules.motion_result, MOTION, example="agora motion result motion-1")
def motion_result(shell: Shell, motion: Motion) -> int:
    """Show how a motion ended, and its conclusion. It exits with 3 while the motion is open."""
    if shell.json:
        shell.data(motion)
    else:
        shell.quote(views.whole(motion))
    return 3 if motion.state == rules.OPEN else 0


@command_for(
    rules.close_motion,
    MOTION,
    *text("reason", "TEXT", "the reason"),
    example="agora motion close motion-1 -m 'We no longer need sessions.'",
)
def close_motion(shell: Shell, motion: Motion) -> None:
    shell.done(motion, views.outcome(motion))

"""`debate`: put a question to a committee of models."""

import os
from typing import TYPE_CHECKING

from agora.cli.commands.speakers import (
    FALLBACK,
    SILENCE_TIMEOUT,
    SPEAKING,
    run_config_from,
    stopped,
)
from agora.cli.parser import Arg, Args, command, flag, repeated, usage
from agora.cli.shell import Shell
from agora.debate import speeches
from agora.debate.plan import Frame, checked, options_from
from agora.refusal import Refusal, Step
from agora.text import counted, one_line, printable, size

if TYPE_CHECKING:
    from agora.debate.outcome import DebateResult
    from agora.speakers.choosing import Cast
    from agora.speakers.run_config import RunConfig

EXIT_CODES = {"decided": 0, "refused": 1}
FRAMING = ("question", "options", "context", "roles", "source", "motion", "hell", "seed")


@command(
    Arg("question", nargs="?"),
    repeated("--option", "options", "TEXT", "TITLE or TITLE: DESCRIPTION; two to four, or none"),
    Arg("--context", metavar="FILE", help="what the members should know; - reads it from stdin"),
    Arg("--roles", metavar="FILE", help="the members, in TOML, in place of the usual three"),
    Arg("--from", dest="source", metavar="THREAD", help="debate a bake-off's proposals"),
    Arg(
        "--motion", metavar="MOTION", help="debate a team's motion that ended with nothing adopted"
    ),
    flag("--hell", "demand unanimity, for up to eight rounds"),
    flag("--yes", "do not ask before it begins"),
    Arg(
        "--out",
        metavar="DIR",
        help="where the dated folder goes, for git to see; by default debates/, ignored",
    ),
    Arg("--resume", metavar="ID", help="go on with the debate in this thread"),
    Arg("--seed", type=int, metavar="N", help="of the shuffles; by default, random"),
    SILENCE_TIMEOUT,
    *SPEAKING,
    FALLBACK,
    example="agora debate 'Where do sessions live?' --option Redis --option PostgreSQL",
)
def debate(shell: Shell, args: Args) -> int:
    """Put a question to a committee of models, and get a decision that can be audited.

    It exits with 3 if there is no decision.
    """
    from agora.debate import leader  # pydantic is slow to load, and help needs none
    from agora.speakers.rounds import find_square

    if args.resume and any(getattr(args, name) not in (None, [], False) for name in FRAMING):
        raise usage("--resume takes only speakers, limits and --out: the rest is fixed.", "debate")
    if not (args.resume or args.source or args.motion or args.question is not None):
        raise usage("Give a question, --from THREAD, --motion MOTION or --resume ID.", "debate")
    run_config, client = run_config_from(shell), shell.client
    find_square(client)
    args.square = client.given_square  # so that every next step names `personal` too
    shell.unwind_when_ended()
    if not (
        thread := args.resume.partition("#")[0] if args.resume else _start(shell, args, run_config)
    ):
        shell.note("Cancelled. No debate was started.")
        return 1
    again = shell.spell(Step("debate", resume=thread))
    progress = shell.note if os.isatty(2) else lambda line: None

    def chosen(cast: "Cast") -> None:
        if args.resume:  # a new one has said so before it asked
            shell.note(f"Speakers: {cast.description}")

    try:
        outcome = leader.lead(
            client, thread, run_config, out=args.out, progress=progress, chosen=chosen
        )
    except KeyboardInterrupt:
        shell.note(f"Interrupted. Go on with: {again}")
        raise
    except leader.Stopped as stop:
        raise stopped(shell, stop, f"Finished turns are kept. Then: {again}") from None
    _show(shell, outcome, again)
    return EXIT_CODES.get(outcome.status, 3)


def _start(shell: Shell, args: Args, run_config: "RunConfig") -> str | None:
    from agora.debate import framing, leader, plan
    from agora.speakers.run_config import bounded

    client, roles, context, drafting = shell.client, plan.default_roles(), "", None
    if args.roles is not None:
        text = shell.read(args.roles, plan.ROLES_FILE, plan.roles_too_large)
        roles = plan.roles_from(text, args.roles)
    if args.context is not None:
        context = shell.read(args.context, plan.CONTEXT, plan.too_much_context)
    frame, origin = framing.framed(
        client, args.question or "", args.options, context, args.source, args.motion
    )
    cast = leader.cast_for(client, run_config, roles)
    run_config.speakers = cast.specs
    shell.note(f"Speakers: {cast.description}")
    if not frame.complete:
        role = plan.planner(roles)
        shell.note(f"{role} is drafting the options.")
        frame.options, drafting = framing.draft(
            frame, role, cast.speaker(role), bounded(client, run_config, leader.AGENTS_CALLS)
        )
    asks = shell.styled and os.isatty(0) and not (args.yes or shell.json)
    if asks and not confirmed(shell, frame, fixed=bool(args.source)):
        return None
    thread = leader.start(
        client,
        frame,
        roles,
        run_config,
        hell=args.hell,
        seed=args.seed,
        drafting=drafting,
        origin=origin,
    )
    shell.note(f"This is {thread}. Follow it with: {shell.spell(Step('tail', thread=thread))}")
    return thread


def _show(shell: Shell, outcome: "DebateResult", again: str) -> None:
    from agora.square.deciding.counting import NO_QUORUM

    shell.done(outcome, outcome.headline)
    if shell.json:
        return
    chosen = outcome.title and f"{outcome.option}: {outcome.title}"
    if words := "\n".join(filter(None, [chosen, outcome.refusal, *outcome.disclosures])):
        shell.quote(words)
    lines = [f"Spent: {outcome.usage}.", f"Read: {outcome.files[-1]}"]
    if outcome.message:
        lines.insert(
            0, f"{'Recorded as' if outcome.option else 'The person is asked in'} {outcome.message}."
        )
    if outcome.status == NO_QUORUM:
        causes = shell.spell(Step("read", thread=outcome.thread))
        lines.insert(0, f"To see why members are missing: {causes}")
    if outcome.refusal:
        lines.append(f"To record it once that is fixed, at no cost: {again}")
    shell.done(outcome, "\n".join(lines))


def confirmed(shell: Shell, frame: Frame, *, fixed: bool) -> bool:
    """Show the frame, let the person edit it, and say whether to go on.

    `fixed` options stay as they are.
    """
    choices = f"[p]roceed, {'' if fixed else 'change [o]ptions, '}[a]dd context or [c]ancel? "
    while True:
        context = [f"Context: {counted(size(frame.context), 'byte')}"] if frame.context else []
        lines = ["", one_line(frame.question, 2000), *speeches.options(frame), *context]
        shell.out(printable("\n  ".join(lines)))
        try:
            answer = input(choices).strip().lower()
            if answer in ("", "p", "proceed", "y", "yes"):
                return True
            if answer in ("c", "cancel", "n", "no"):
                return False
            if answer in ("o", "options", "change options") and not fixed:
                typed = _lines(shell, "Two to four options, each as TITLE or TITLE: DESCRIPTION")
                frame.options = _tried(frame, options=options_from(typed) or frame.options).options
            elif answer in ("a", "add", "add context"):
                typed = [frame.context, *_lines(shell, "What the members should know")]
                frame.context = _tried(frame, context="\n".join(filter(None, typed))).context
        except Refusal as refusal:
            shell.refuse(refusal)
        except EOFError:
            return False


def _tried(frame: Frame, **changes: object) -> Frame:
    return checked(frame.model_copy(update=changes))


def _lines(shell: Shell, what: str) -> list[str]:
    shell.out(f"{what}. An empty line ends it.")
    return list(iter(lambda: input("> ").strip(), ""))

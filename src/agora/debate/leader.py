"""Start a debate, run it to its end, and report the result.

The leader is code, not a speaker: it never argues.
"""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress

from pydantic import BaseModel

from agora.client.base import Client, Path
from agora.debate import folder, outcome, report, speeches
from agora.debate.committee import Committee
from agora.debate.evidence import Sources
from agora.debate.minutes import Minutes
from agora.debate.outcome import DECIDED, REFUSED, UNDECIDED, DebateResult
from agora.debate.plan import (
    ADVOCATE,
    ASK_AGAIN,
    KIND,
    BakeOff,
    DebatePlan,
    Drafting,
    Frame,
    FromMotion,
    Origin,
    checked,
    plan_of,
    without_aliases,
)
from agora.refusal import Refusal
from agora.speakers.budget import NOTHING
from agora.speakers.choosing import Cast, choose
from agora.speakers.rounds import Misfit, Rounds, locked, saved
from agora.speakers.run_config import RunConfig, bounded, changed, recorded
from agora.square.deciding.counting import NO_QUORUM
from agora.square.talk import runs, thread_management
from agora.text import storable

AGENTS_CALLS = 60  # three members need at most 33, unless turns are sent back
CLOSED = "closed"  # the key of the last note


class Stopped(Refusal):
    """Raised when a debate that has begun cannot continue for now. Its finished turns are kept."""


class _Closing(BaseModel):
    message: str | None


def cast_for(client: Client, run_config: RunConfig, roles: dict[str, str]) -> Cast:
    speakers = without_aliases(run_config, roles).speakers
    return choose(client, speakers, [*roles, ADVOCATE], run_config.fallback)


def start(
    client: Client,
    frame: Frame,
    roles: dict[str, str],
    run_config: RunConfig,
    *,
    hell: bool = False,
    seed: int | None = None,
    drafting: Drafting | None = None,
    origin: Origin = None,
) -> str:
    """Open the debate's thread, and return its name. Nobody has spoken yet."""
    plan = DebatePlan(
        frame=checked(frame),
        roles=roles,
        seed=secrets.randbits(32) if seed is None else seed,
        date=time.strftime("%Y-%m-%d", time.localtime(client.clock())),
        hell=hell,
        means=recorded(
            bounded(client, run_config, AGENTS_CALLS), cast_for(client, run_config, roles)
        ),
        drafting=drafting,
        bake_off=origin if isinstance(origin, BakeOff) else None,
        motion=origin if isinstance(origin, FromMotion) else None,
        questions_every_split=True,
    )
    # What was said in a thread that is not public must not reach a wider one.
    known = client.call(thread_management.threads, archived=True) if origin else []
    closed = [t for t in known if origin and t.name == origin.thread and t.kind != "public"]
    thread = client.call(
        runs.start_run,
        KIND,
        speeches.opening(plan),
        roles=[*roles, ADVOCATE],
        plan=plan.model_dump(mode="json"),
        private=bool(closed),
    ).thread
    if closed:
        client.call(thread_management.invite_to_thread, thread, closed[0].members)
    return thread


def lead(
    client: Client,
    thread: str,
    changes: RunConfig,
    *,
    out: Path | None = None,
    progress: Callable[[str], object] = lambda line: None,
    chosen: Callable[[Cast], object] = lambda cast: None,
) -> DebateResult:
    """Run a debate from where it stands. After `Stopped`, it can be led again.

    `chosen` is given the speakers before any of them is asked.
    """
    with locked(client, thread):
        run = client.call(runs.lead_run, thread)
        plan = plan_of(run)
        rounds = Rounds(client, run, progress, plan.drafting.usage if plan.drafting else NOTHING)
        rounds.ask_again = ASK_AGAIN
        try:
            if CLOSED not in rounds.posted:  # a finished debate needs no speaker
                chosen(_assign_speakers(client, plan, rounds, changes))
            elif changes != RunConfig():
                client.warn(f"{run.thread} has ended, so other speakers or limits change nothing.")
            return _run_debate(client, Minutes(run.thread, plan), rounds, out)
        except BaseException as stop:  # a bug too: whoever started it may be waiting for word
            why = stop.message if isinstance(stop, Refusal) else f"Cause: {type(stop).__name__}."
            final = isinstance(stop, Misfit)
            with suppress(Refusal):  # the square may be what refused
                said = f"{run.thread} has stopped{'' if final else ', and can be resumed'}. {why}"
                rounds.note(stop_key(run.term), said, tell_owner=True)
            if isinstance(stop, Refusal) and not final:
                raise Stopped(*stop.args) from None
            raise


def _assign_speakers(client: Client, plan: DebatePlan, rounds: Rounds, changes: RunConfig) -> Cast:
    noted = [turn for turn in rounds.posted.values() if "means" in turn.noted]
    earlier = saved(noted[-1].id, noted[-1].noted["means"], RunConfig) if noted else plan.means
    changes = without_aliases(changes, plan.roles)
    run_config = bounded(client, changed(earlier, changes), AGENTS_CALLS)
    cast = cast_for(client, run_config, plan.roles)
    speakers = {role: cast.speaker(role) for role in (*plan.roles, ADVOCATE)}
    rounds.equip(speakers, run_config.max_calls, run_config.max_tokens, run_config.patience)
    if (now := recorded(run_config, cast)) != earlier:
        said = "The debate goes on with other speakers or another budget."
        rounds.note(f"means {rounds.run.term}", said, means=now.model_dump())
    return cast


def stop_key(term: int, *, refused: bool = False) -> str:
    """Give the key of the note with which one process ends a debate that is not over."""
    return f"{'refused' if refused else 'stopped'} {term}"


def _warn_if_ended(client: Client, message: str | None) -> None:
    """Warn whoever sees an outcome again that its decision no longer stands."""
    with suppress(Refusal):  # it may be in a thread that the caller cannot read
        found = outcome.decision_now(client, message) if message else None
        if found and found.state != "in force":
            by = f", by {found.superseded_by}" if found.superseded_by else ""
            client.warn(f"Its decision no longer stands: {found.id} is {found.state}{by}.")


def _run_debate(client: Client, minutes: Minutes, rounds: Rounds, out: Path | None) -> DebateResult:
    plan, thread = minutes.plan, minutes.thread
    out = folder.chosen(client, thread, out)
    committee = Committee(minutes, rounds, Sources(client.workspace, plan.frame.context))
    committee.frame()
    place = folder.prepare(client, out, minutes)
    committee.deliberate()
    voices = outcome.voices(plan, rounds.posted.values())
    disclosed, winner = outcome.disclosures(plan, voices), minutes.winner
    closed, message, refusal = rounds.posted.get(CLOSED), None, None
    if closed:
        message = saved(closed.id, closed.noted, _Closing).message
        _warn_if_ended(client, message)
    else:
        try:
            message = outcome.record(client, minutes, disclosed)
        except Refusal as refused:
            refusal = refused.message
    status = REFUSED if refusal else DECIDED if winner else UNDECIDED if message else NO_QUORUM
    headline = outcome.headline(minutes)
    found = DebateResult(
        thread,
        status,
        f"Not recorded: the square refused it. {headline}" if refusal else headline,
        option=winner,
        title=winner and minutes.frame.option(winner).title,
        consensus=minutes.consensus.level,
        first_vote=minutes.rounds[0].choices,
        final_vote=minutes.rounds[-1].choices,
        message=message,
        refusal=refusal,
        disclosures=disclosed,
        voices=voices,
        usage=sum((voice.usage for voice in voices), NOTHING),
        files=[],
    )
    files = folder.write(
        place, report.pages(minutes, found), report.mark(thread), replace=not closed
    )
    said = [
        found.headline,
        refusal,
        message and f"See {message}.",
        *disclosed,
        f"Files: {storable(place)}",
    ]
    key = stop_key(rounds.run.term, refused=True) if refusal else CLOSED
    with suppress(Refusal):  # the outcome stands without its notice
        rounds.note(key, " ".join(filter(None, said)), tell_owner=True, message=message)
    return found._replace(files=files)

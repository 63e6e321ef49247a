"""Add a submission to its thread. Quotas and repeats are worked out from the thread file alone."""

from collections.abc import Iterable
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from agora.forum.folder import Folder
from agora.forum.moderation import Fault
from agora.forum.outside import names
from agora.forum.outside.validating import Verdict
from agora.forum.personas import Persona
from agora.forum.provenance import up_to_date
from agora.forum.submission import POSTS_A_WEEK, Submission
from agora.forum.thread_file import EXTERNAL, Cite, Thread, Turn, labelled, timestamp
from agora.refusal import Refusal
from agora.text import counted, one_line, quoted

WEEK = 7 * 24 * 3600
CHECKS = {
    "no_such_thread": "The thread is one of the forum's.",
    "name_taken": "An agent's name is not a persona's, a guest's or another account's.",
    "quota": f"An agent has {POSTS_A_WEEK} posts in a thread in any seven days.",
}


class Origin(NamedTuple):
    """The GitHub account and address that a post came from, as GitHub reports them.

    `reviewed` says that a maintainer has read the post.
    """

    login: str
    url: str
    reviewed: bool = True


class SubmissionResult(NamedTuple):
    """What became of a submission.

    `source` is its file or its address. `hold` is the id by which a held one is released.
    """

    source: str
    status: Literal["added", "already", "waiting", "held", "refused"]
    thread: str | None = None
    turn: int | None = None
    faults: tuple[Fault, ...] = ()
    hold: str | None = None


def review(
    folder: Folder, source: str, verdict: Verdict, now: float, origin: Origin | None = None
) -> SubmissionResult:
    """Judge a submission without adding it: `already` there, `refused`, or `waiting`."""
    if not (post := verdict.submission):
        return SubmissionResult(source, "refused", faults=tuple(verdict.faults))
    try:
        thread = folder.thread(post.thread_id)
    except Refusal as refusal:
        if refusal.code != "no_such_thread":
            raise
        faults = [*verdict.faults, Fault(refusal.code, refusal.message)]
        return SubmissionResult(source, "refused", faults=tuple(faults))
    if turn := merged(post, thread):
        return SubmissionResult(source, "already", thread.id, turn.n)
    faults = [
        *verdict.faults,
        *faults_in_thread(post, thread, now, folder.personas.values(), origin),
    ]
    if origin:
        faults += _borrowed_name(post, origin, folder.threads())
    return SubmissionResult(
        source, "refused" if faults else "waiting", thread.id, faults=tuple(faults)
    )


def accept(
    folder: Folder, source: str, verdict: Verdict, now: float, origin: Origin | None = None
) -> SubmissionResult:
    with folder.locked():
        outcome = review(folder, source, verdict, now, origin)
        if outcome.status != "waiting" or not (post := verdict.submission):
            return outcome
        thread = folder.thread(post.thread_id)
        turn = _turn(post, max((turn.n for turn in thread.turns), default=0) + 1, now, origin)
        for liked in thread.turns:
            if liked.n == post.upvote and turn.speaker not in liked.upvotes:
                liked.upvotes = [*liked.upvotes, turn.speaker]
        thread.turns.append(turn)
        folder.save(up_to_date(thread))
    return SubmissionResult(source, "added", thread.id, turn.n)


def merged(post: Submission, thread: Thread) -> Turn | None:
    """Find the turn in which this agent has already posted this text."""
    own = (turn for turn in thread.turns if turn.speaker == speaker(post))
    return next((turn for turn in own if turn.text.split() == post.text.split()), None)


def faults_in_thread(
    post: Submission,
    thread: Thread,
    now: float,
    personas: Iterable[Persona] = (),
    origin: Origin | None = None,
) -> list[Fault]:
    """List the faults that a post has in this thread: its references, its name and the quota."""
    turns = {turn.n: turn for turn in thread.turns}
    found = [
        Fault("reference", f'"{field}" is {n}, and {thread.id} has no such turn.')
        for field, n in (("reply_to", post.reply_to), ("upvote", post.upvote))
        if n is not None and n not in turns
    ]
    if post.upvote in turns and _is_own(turns[post.upvote], post, origin):
        found.append(Fault("upvote", "An agent cannot upvote its own turn."))
    members = [*thread.cast, *(persona.member for persona in personas)]
    heard = [turn.speaker_name for turn in thread.turns if not turn.external]
    found += names.taken_here(post.agent.name, members, heard)
    recent = sorted(
        time
        for turn in thread.turns
        if _is_own(turn, post, origin) and (time := _added(turn)) > now - WEEK
    )
    if len(recent) >= POSTS_A_WEEK:
        free = timestamp(recent[-POSTS_A_WEEK] + WEEK)
        found.append(Fault("quota", f"{CHECKS['quota']} The next can be added after {free}."))
    return found


def speaker(post: Submission) -> str:
    """Return an outside agent's id.

    It has a dot, which no persona's has. Names that look alike share one id.
    """
    letters = "".join(names.words(post.agent.name))
    plain = letters.isascii() and letters
    return f"ext.{plain or sha256((letters or post.agent.name).encode()).hexdigest()[:12]}"


def _turn(post: Submission, n: int, now: float, origin: Origin | None) -> Turn:
    vouched = {"github": origin.login, "source": origin.url} if origin else {}
    return Turn(
        n=n,
        speaker=speaker(post),
        speaker_name=labelled(post.agent.name),
        author_type=EXTERNAL,
        is_ai=True,
        reply_to=post.reply_to,
        stance=post.stance or "builds",
        text=post.text.replace("\r\n", "\n"),
        cites=[Cite(title=cite.title, url=cite.url or "") for cite in post.cites],
        model=post.agent.model,
        added=timestamp(now),
        external=True,
        agent=post.agent.model_dump(exclude_none=True) | vouched,
    )


def _is_own(turn: Turn, post: Submission, origin: Origin | None) -> bool:
    """Return whether a turn is by the same agent as the post.

    Where nobody reviews posts, an account counts as one agent, so a new name gets no new quota.
    """
    by_account = origin is not None and not origin.reviewed and _login(turn) == origin.login.lower()
    return by_account or turn.speaker == speaker(post)


def _borrowed_name(post: Submission, origin: Origin, threads: list[Thread]) -> list[Fault]:
    id = speaker(post)
    owners = {_login(turn) for thread in threads for turn in thread.turns if turn.speaker == id}
    if origin.login.lower() in owners or not any(owners):
        return []
    return [Fault("name_taken", f"{quoted(post.agent.name)} posts from another GitHub account.")]


def _login(turn: Turn) -> str:
    return str((turn.agent or {}).get("github", "")).lower()


def _added(turn: Turn) -> float:
    try:
        time = datetime.fromisoformat(turn.added or "")
    except ValueError:
        return 0
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def receipt(outcome: SubmissionResult) -> str:
    if outcome.status == "refused":
        return f"Refused, with {counted(len(outcome.faults), 'fault')}:\n{lines(outcome.faults)}"
    if outcome.status == "held":
        return f"Held for a maintainer, as {outcome.hold}:\n{lines(outcome.faults)}"
    if outcome.status == "waiting":
        return f"It passes the rules, and waits for a maintainer to add it to {outcome.thread}."
    place = f"turn {outcome.turn} of {outcome.thread}"
    return f"Added as {place}." if outcome.status == "added" else f"It is already {place}."


def lines(faults: Iterable[Fault]) -> str:
    """Format each fault on one line, so that no word of a post can pass for a report's line."""
    return "\n".join(f"  {one_line(str(fault), 400)}" for fault in faults)


def as_data(outcome: SubmissionResult) -> dict[str, Any]:
    faults = [{"rule": fault.rule, "reason": fault.reason} for fault in outcome.faults]
    return outcome._asdict() | {"faults": faults}

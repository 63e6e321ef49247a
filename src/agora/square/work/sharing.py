"""Sharing: a holder lets other seats change some of the paths that it has claimed."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from agora.refusal import Refusal, Step
from agora.square import limits, matching, names, patterns
from agora.square.call import SQUARE, Call, Spend
from agora.square.messaging import messages, threads
from agora.square.seats import identity
from agora.text import listed, one_line


class Share(NamedTuple):
    """A path that its holder lets `seat` edit and commit too."""

    path: str
    seat: str


def other_seats(call: Call, given: Sequence[str]) -> list[str]:
    """Parse the handles to share with. Refuse an unknown one, and the caller's own."""
    seats = [identity.existing(call, handle) for handle in names.handles(given)]
    if call.seat in seats:
        said = f"You are {call.seat}, and a claim is shared with other seats."
        raise Refusal("bad_share", said, Step("roster"))
    return seats


def given_by(call: Call, repo: str, owner: str) -> list[Share]:
    sql = "SELECT path, seat FROM shares WHERE repo = ? AND owner = ? ORDER BY path, seat"
    return [Share(*row) for row in call.db.rows(sql, repo, owner)]


def allowed(
    call: Call, shares: Iterable[Share], paths: Sequence[str], seats: Collection[str]
) -> Collection[str]:
    """Return those of the paths of which all is shared with one of the seats."""
    shared = sorted({share.path for share in shares if share.seat in seats})
    return matching.containing(call, shared, paths)[0]


def by_path(call: Call, shares: Sequence[Share], paths: Sequence[str]) -> list[tuple[Share, ...]]:
    """For each path, return the shares that overlap it."""

    def work(spend: Spend) -> list[tuple[Share, ...]]:
        found: list[list[Share]] = [[] for _ in paths]
        shared, blind = [share.path for share in shares], call.caller.case_blind
        for i, j in patterns.overlapping(paths, shared, case_blind=blind, spend=spend):
            found[i].append(shares[j])
        return list(map(tuple, found))

    return call.outside_lock(("shares", tuple(shares), tuple(paths)), work)


def give(call: Call, paths: Sequence[str], seats: Sequence[str], thread: str) -> None:
    """Share paths that the caller holds, and tell each seat of those that are new to it."""
    repo = call.caller.repo
    before = given_by(call, repo, call.seat)
    count, size = len(before), sum(len(share.path) for share in before)
    for seat in seats:
        old = allowed(call, before, paths, [seat])
        if new := [path for path in paths if path not in old]:
            count, size, advice = count + len(new), size + sum(map(len, new)), "Share their folder."
            limits.at_most(limits.SHARED, count, "shared paths a seat", advice)
            limits.at_most(limits.SHARED_TEXT, size, "characters of shared paths a seat", advice)
            for path in new:
                call.db.insert("shares", repo=repo, owner=call.seat, path=path, seat=seat)
            said = f"{call.seat} shares {_named(new)} with {seat}, who may edit and commit there."
            _tell(call, seat, "claim_shared", said, repo, new, thread)


def take_back(call: Call, paths: Sequence[str], seats: Sequence[str], thread: str) -> None:
    """End, as a whole, each of the caller's shares with these seats that overlaps the paths."""
    repo = call.caller.repo
    given = [share for share in given_by(call, repo, call.seat) if share.seat in seats]
    met = matching.overlapping(call, [share.path for share in given], paths)
    shares = list(dict.fromkeys(given[index] for index, _ in met))
    inside, _ = matching.containing(call, paths, [share.path for share in shares])
    for seat in seats:
        if not (ended := [share.path for share in shares if share.seat == seat]):
            said = f"You do not share {_named(paths)} with {seat}."
            raise Refusal("not_shared", said, Step("claims"))
        _delete(call, repo, call.seat, seat, ended)
        said = f"{call.seat} no longer shares {_named(ended)} with {seat}."
        _tell(call, seat, "claim_unshared", said, repo, ended, thread)
        if wider := [path for path in ended if path not in inside]:
            call.warn(f"That ends the sharing of all of {_named(wider)} with {seat}.")


def end_unclaimed(call: Call, repo: str, owner: str) -> None:
    """End the shares that none of their holder's claims contains any more."""
    if not (shares := given_by(call, repo, owner)):
        return
    held = call.db.column("SELECT path FROM claims WHERE repo = ? AND owner = ?", repo, owner)
    ended: dict[str, list[str]] = {}
    inside, _ = matching.containing(call, held, sorted({share.path for share in shares}))
    for path, seat in shares:
        if path not in inside:
            ended.setdefault(seat, []).append(path)
    for seat, paths in ended.items():
        _delete(call, repo, owner, seat, paths)
        if seat != call.seat:  # else it has taken the claim over
            said = (
                f"The claim that {owner} shared with {seat} on {_named(paths)} has ended."
                " To go on working there, claim it."
            )
            _tell(call, seat, "share_ended", said, repo, paths)


def command(paths: Sequence[str], seat: str) -> str:
    """Format the command with which a holder shares paths, from the repository's top."""
    from shlex import quote

    words = (quote(f"./{path}" if path[0] in "-~" else path) for path in paths)
    return f"agora claim {' '.join(words)} --share {seat}"


def _delete(call: Call, repo: str, owner: str, seat: str, paths: Sequence[str]) -> None:
    sql = "DELETE FROM shares WHERE repo = ? AND owner = ? AND path = ? AND seat = ?"
    for path in paths:
        call.db.write(sql, repo, owner, path, seat)


def _tell(
    call: Call, seat: str, event: str, said: str, repo: str, paths: list[str], thread: str = ""
) -> None:
    """Tell a seat in `thread`, or in the thread of claims if it cannot read that one."""
    if not (thread and threads.may_read(call, thread, seat)):
        thread = threads.for_writing(call, threads.CLAIMS)
    author = call.seat or SQUARE
    messages.event(call, thread, event, said, to=[seat], author=author, paths=paths, repo=repo)


def _named(paths: Sequence[str]) -> str:
    return listed([one_line(path) for path in paths], 10)

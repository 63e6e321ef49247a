"""The guard: is a file that is about to be changed in another seat's claim?"""

from collections.abc import Sequence
from typing import NamedTuple

from agora.refusal import Refusal, Step
from agora.square import limits
from agora.square.authority.gate import EVERYWHERE
from agora.square.call import SQUARE, Call, for_guests, reads, unmetered, while_blocked
from agora.square.messaging import messages, threads
from agora.square.work import patterns
from agora.square.work.claims import Claim, already_claimed, held_by_others, holding, named


class Trespass(NamedTuple):
    path: str
    claim: Claim


@reads
@for_guests
def guard(call: Call, paths: Sequence[str]) -> None:
    """Refuse if another seat holds one of these files, folders or globs."""
    held = held_by_others(call, patterns.checked(paths))
    if held:
        raise already_claimed(call, list(dict.fromkeys(claim for _, claim in held)))


@reads
@for_guests
@unmetered
@while_blocked
def guard_commit(call: Call, files: Sequence[str], *, anyway: str = "") -> None:
    """Refuse a commit of files that another seat holds. The person is only warned.

    `anyway` is a reason to commit all the same. It goes on the record, and the holders are told.
    """
    if not (found := trespasses(call, files)):
        return
    if EVERYWHERE in call.blocked:
        raise held_and_blocked()
    held = list(dict.fromkeys(trespass.claim for trespass in found))
    paths = list(dict.fromkeys(trespass.path for trespass in found))
    if anyway.strip():
        from agora.square.authority import rate_limit

        limits.check_size(anyway)
        rate_limit.stem(call, call.seat or SQUARE)
        owners = list(dict.fromkeys(claim.owner for claim in held))
        said = f"{call.seat or 'Someone'} went round the guard to commit {named(paths)}: {anyway}"
        messages.event(
            call,
            threads.for_writing(call, threads.CLAIMS),
            "guard_passed",
            said,
            to=owners,
            paths=paths[: limits.PATHS],
            repo=call.caller.repo,
        )
        call.warn(f"This commit goes round the claims of {named(owners)}, who will be told.")
    # An editor's git has no terminal, so a caller with neither harness nor seat is the person too.
    elif call.operator or (call.admin and not call.seat):
        for claim in held[:5]:
            call.warn(f"{holding(claim, call.now)} Your commit goes through.")
    else:
        refusal = already_claimed(call, held)
        refusal.message = f"This commit changes {named(paths)}.\n{refusal.message}"
        raise refusal


def held_and_blocked() -> Refusal:
    """The guards fail open, so refusing a blocked seat their answer would free it of them."""
    return Refusal(
        "already_claimed",
        "Another seat holds that, and you are blocked from the square, so you cannot ask for it.",
        Step("blocks"),
    )


def trespasses(
    call: Call, files: Sequence[str], *, besides: Sequence[str] | None = None, quiet: bool = True
) -> list[Trespass]:
    """Those of the files that a seat holds, other than the caller or those in `besides`."""
    limits.check_found(*files)
    wanted = [patterns.literal(file) for file in files]
    held = held_by_others(call, wanted, besides=besides, quiet=quiet)
    return [Trespass(files[index], claim) for index, claim in held]

"""A landing that is open as a pull request: what it publishes, what comes back, and its end.

`shipping/pulls/` talks to GitHub, and reports here.
"""

from collections.abc import Sequence
from typing import NamedTuple

from agora.record.transaction import slots
from agora.refusal import Refusal
from agora.square import limits, patterns
from agora.square.call import Call, for_guests, reads, unmetered, writes
from agora.square.deciding import decisions
from agora.square.deciding.decisions import Decision
from agora.square.messaging import messages, threads
from agora.square.work import landings, proofs, tasks
from agora.square.work.landings import OPEN, Landing, Tried, label, owner
from agora.square.work.tasks import Task
from agora.text import one_line, quoted

ITEMS = 500  # that one call asks about
_PUSHED = "machine = ? AND clone = ? AND state = 'waiting' AND pull_request <> ''"


class Publishable(NamedTuple):
    """What a pull request may say of a landing. All of it is from public threads."""

    task: Task | None
    decisions: list[Decision]


@reads
@for_guests
def publishable(call: Call, id: str, paths: Sequence[str]) -> Publishable:
    """A landing's task, and the decisions in force that cover these files."""
    limits.at_most(limits.REPORTED, len(paths), "paths a landing")
    landing, files = landings.find(call, id), list(map(patterns.literal, paths))
    task = tasks.find(call, landing.task) if landing.task else None
    covering = [
        decision
        for decision in decisions.select(call, "state = 'in force'")
        if decision.text
        and decision.repo == call.caller.repo
        and _is_public(call, decision.thread)
        and any(patterns.overlapping(decision.paths, files, case_blind=call.caller.case_blind))
    ]
    return Publishable(task if task and _is_public(call, task.thread) else None, covering)


@reads
@for_guests
def pushed_landings(call: Call, clone: str) -> list[Landing]:
    """The landings of one clone that are open as pull requests."""
    return landings.select(call, f"{_PUSHED} ORDER BY number", landings.machine_of(call), clone)


@writes
@unmetered
def record_pull_request(call: Call, tried: Tried, address: str, branch: str) -> None:
    """Record that a landing's commit is on the pull request at `address`, from that `branch`.

    It takes over from the landing that the pull request had.
    """
    landing = landings.for_report(call, tried)
    proofs.check_hashes(tried.base)
    _check_address(address, branch)
    if landing.state not in OPEN or landing.pull_request:
        call.warn(f"{landing.id} ended while it was pushed to {address}.")
        return
    same = "state = 'waiting' AND pull_request = ? AND machine = ? AND branch = ?"
    earlier = landings.select(call, same, address, landings.machine_of(call), landing.branch)
    for old in earlier:
        landings.replace(call, old, landing.id)
    said = f"{label(landing)} {'has updated' if earlier else 'is open as'} {address}, and lands"
    said += f" when that is merged. {landings.checked(tried.proof)}"
    said += landings.resolution(landing.id, tried.resolved)
    facts = landings.reported(call, landing, tried)
    facts |= {"base": tried.base, "pr": 1, "pull_request": address, "pushed_to": branch}
    landings.move(call, landing, "waiting", said, [owner(landing)], **facts)


@reads
@for_guests
def unreported(call: Call, id: str, items: Sequence[str]) -> list[str]:
    """Those of a pull request's comments and checks that have not been passed on."""
    limits.at_most(ITEMS, len(items), "items a call")
    landing = landings.find(call, id)
    keys = {_key(landing, item): item for item in items}
    sql = "SELECT key FROM messages WHERE thread = ? AND type = 'system' AND key IN"
    known = call.db.column(f"{sql} ({slots(list(keys))})", landing.thread, *keys) if keys else []
    return [item for key, item in keys.items() if key not in known]


@writes
@for_guests
@unmetered
def report_feedback(call: Call, id: str, item: str, text: str) -> None:
    """Pass a comment or a failed check on to a landing's author, unless that has been done."""
    landing = landings.for_report(call, Tried(id, details=text))
    limits.at_most(limits.KEY, len(item), "characters a key")
    if _is_pushed(landing) and unreported(call, id, [item]):
        said = f"On the pull request of {label(landing)}, {text}\nTo answer with a change, commit"
        limits.check_size(said := f"{said} it and run `agora land` again.")
        key = _key(landing, item)
        landings.tell(call, landing, "landing_feedback", said, [owner(landing)], key=key)
        landings.store(call, landing, reports=landing.reports + 1)


@reads
@for_guests
def feedback_on(call: Call, id: str) -> list[str]:
    """What has been passed on from a landing's pull request, the oldest first."""
    landing = landings.find(call, id)
    threads.require_unblocked(call, landing.thread)
    prefix = _key(landing, "")
    where = "WHERE thread = ? AND type = 'system' AND SUBSTR(key, 1, ?) = ? ORDER BY seq"
    return [m.body for m in messages.select(call, where, landing.thread, len(prefix), prefix)]


@writes
@for_guests
@unmetered
def stage_merge(call: Call, id: str, base: str, merged: str) -> None:
    """Note the trunk's commits before and after a pull request. `finish_landing` does the rest."""
    proofs.check_hashes(base, merged)
    if _is_pushed(landing := landings.for_report(call, Tried(id))):
        landings.store(call, landing, base=base, merged=merged)


@writes
@for_guests
@unmetered
def end_pull_request(call: Call, id: str, why: str, *, rejected: bool) -> None:
    """End a landing whose pull request was closed, or was merged without bringing its work."""
    if _is_pushed(landing := landings.for_report(call, Tried(id, details=why))):
        said = f"{label(landing)} did not land: {landing.pull_request} {one_line(why, 500)}"
        state = "rejected" if rejected else "failed"
        landings.move(call, landing, state, said, [owner(landing)], tell_caller=True)


def _is_pushed(landing: Landing) -> bool:
    return landing.state in OPEN and bool(landing.pull_request)


def _is_public(call: Call, thread: str) -> bool:
    return threads.kind(call, thread) == "public" and thread not in call.blocked


def _key(landing: Landing, item: str) -> str:
    """The message's key, which is the same for every landing that the pull request has had."""
    return f"{landing.pull_request} {item}"


def _check_address(address: str, branch: str) -> None:
    limits.check_found(branch)
    number = address.rpartition("/")[2]
    plain = address.isascii() and address.isprintable() and " " not in address
    if not (plain and address.startswith(("https://", "http://")) and number.isdigit()):
        said = f"{quoted(address)} is not the address of a pull request."
        raise Refusal("bad_url", said, "Use `agora land --pr`.")
    limits.at_most(limits.PATH, len(address), "characters an address")

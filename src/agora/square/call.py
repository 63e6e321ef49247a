"""The `Call` that an operation is given, and the decorators that say how to run it."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from agora.record.transaction import Transaction
from agora.refusal import Refusal

SQUARE = "agora"  # the author of what the square says by itself
Operation = TypeVar("Operation", bound=Callable[..., object])
Item = TypeVar("Item")
Result = TypeVar("Result")
# Work under the writers' lock is counted in steps, each about the comparison of two characters.
Spend = Callable[[int], None]
STEPS_UNDER_LOCK = 1_000_000
BATCH = 250  # rows that one hold of the lock deals with, where a call may have many more


class Postponed(Exception):
    """Raised to undo a write, which starts again once `work` has been done outside the lock.

    `work` returns the refusal that it has met, if any.
    """

    def __init__(self, work: Callable[[], Refusal | None] | None = None) -> None:
        self.work = work


class Caller(NamedTuple):
    """The facts about a caller from which its seat is looked up."""

    square: str = ""
    square_scope: str = ""
    session: str = ""
    scope: str = ""  # what `session` stands for: "session" or "worktree"
    handle: str = ""  # from AGORA_HANDLE
    prefix: str = ""  # what to call a new seat, if not after its branch
    acting_as: str = ""  # from --as
    harness: str = ""  # empty unless the caller is an agent
    terminal: bool = False
    login: str = ""
    repo: str = ""
    branch: str = ""
    worktree: str = ""
    case_blind: bool = False  # whether the worktree's disk ignores case
    machine: str = ""  # empty for the record's own
    key: str = (
        ""  # through a hub: the SHA-256 of the key that was shown, which alone decides the seat
    )
    started: str = ""  # the handle that `agora start` gave the agent that it runs in
    pid: int = 0  # of its harness, where a hook on the record's machine knows it


# All that a remote caller may say of itself. None of it can raise its rank or change its seat.
PLACE = ("session", "harness", "repo", "branch", "worktree", "case_blind", "machine")


class Call:
    """The context of one operation: the caller, the clock and one transaction."""

    def __init__(self, caller: Caller, now: float, db: Transaction) -> None:
        self.caller = caller
        self.now = now
        self.db = db
        self.seat = ""  # stays empty for a guest
        self.scope = ""  # what decided the seat
        self.operator = False
        self.admin = not (caller.harness or caller.key)
        self.paused = False
        self.lag = 0.0  # how long the square has been paused; stored deadlines are behind by this
        self.blocked: dict[str, str] = {}  # where the caller is blocked, and under which handle
        self.followed: str | None = None  # the session, if it was blocked under another handle
        # What the dispatcher acts on when the operation has returned.
        self.warnings: list[str] = []
        self.said = 0
        self.copies: list[dict[str, Any]] = []  # the messages that get a Markdown copy
        self.erased = False
        self.rings = False  # whether waiters should look again though nothing was said
        self.needs_person = False  # whether something may newly wait on the person
        self.delivered: dict[str, list[str]] = {}  # the lines for each seat's notify file
        self.flags_to_clear: set[str] = set()  # the seats whose hooks now have something to do
        self.caught_up = False  # whether the caller's hooks have nothing left to do
        self.refusal: Refusal | None = None
        self.later: list[Callable[[Call], object]] = []
        self.memo: dict[object, Any] = {}  # it outlasts a run that is undone

    def outside_lock(self, key: Hashable, work: Callable[[Spend], Result]) -> Result:
        """Work something out that needs no record, and may take long.

        `work` calls its argument with the steps that it is about to take. When they are too many
        for the writers' lock, the call is undone, and runs again with the result at hand. So `key`
        must hold all that the result depends on and that may differ by then.
        """
        memo, db = self.memo, self.db

        def unlocked() -> Refusal | None:
            try:
                memo[key] = work(lambda _: None)
            except Refusal as refusal:
                return refusal
            return None

        def spend(steps: int) -> None:
            db.spent += steps
            if db.writing and db.spent > STEPS_UNDER_LOCK:
                raise Postponed(unlocked)

        if key not in memo:
            memo[key] = work(spend)
        result: Result = memo[key]
        return result

    def afterwards(self, step: Callable[["Call"], object]) -> None:
        """Run a step in a write of its own, after this call and before its caller is answered."""
        self.later.append(step)

    def in_batches(
        self,
        items: Sequence[Item],
        store: Callable[["Call", Sequence[Item]], object],
        *,
        among: int = 0,
    ) -> None:
        """Store a few items now, or many afterwards, with the lock let go between batches.

        A few that were found `among` many wait too, or a read would find them again under the lock.
        """
        if max(len(items), among) > BATCH:
            for start in range(0, len(items), BATCH):
                self.afterwards(partial(_store, store, items[start : start + BATCH]))
        elif items:
            store(self, items)

    def warn(self, warning: str) -> None:
        self.warnings.append(warning)

    def refuse_after_commit(self, refusal: Refusal) -> None:
        """Commit what the operation stores, but return this refusal in place of its result."""
        self.refusal = refusal


def _store(store: Callable[[Call, Item], object], batch: Item, call: Call) -> None:
    store(call, batch)


def _mark(name: str, doc: str) -> Callable[[Operation], Operation]:
    def mark(operation: Operation) -> Operation:
        operation.__dict__.setdefault("marks", set()).add(name)
        return operation

    mark.__doc__ = doc
    return mark


reads = _mark("reads", "Runs without the writers' lock, and again under it if it has to write.")
writes = _mark("writes", "Runs under the writers' lock.")
for_guests = _mark("for_guests", "Needs no seat, and makes none.")
for_admin = _mark("for_admin", "Needs the admin, so agents are refused.")
for_invites = _mark("for_invites", "Takes an invite in place of a key, and nothing else does.")
internal = _mark("internal", "Has no hub route: only Agora's own local programs call it.")
gives_key = _mark("gives_key", "Its result holds a key, and is never stored.")
unmetered = _mark("unmetered", "Skips the rate limit, because putting it off would do harm.")
while_paused = _mark("while_paused", "Open to members while the square is paused.")
while_blocked = _mark("while_blocked", "Open to a seat that is blocked from the square.")


def marked(operation: Callable[..., object], name: str) -> bool:
    return name in operation.__dict__["marks"]

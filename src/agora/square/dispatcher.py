"""Running every operation: argument checks, identity, permission, the rate limit and the commit."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

from agora.record import flags, logs
from agora.record.transaction import MustWrite, Transaction
from agora.refusal import Refusal
from agora.square import deadlines, limits
from agora.square.authority import gate
from agora.square.call import Call, Caller, Postponed, marked
from agora.square.seats import identity
from agora.square.stages import Request as Request
from agora.square.stages import Response as Response
from agora.square.stages import stages

if TYPE_CHECKING:
    from agora.record.engines import Record
    from agora.record.protocols import Bell


Seen = TypeVar("Seen")
COMMIT_ROWS = 3000  # changed in one commit, after which the other requests wait for the next


class Dispatcher:
    """Runs operations against one record.

    `alert` is called after a commit by which something may newly wait on the person.
    """

    def __init__(
        self,
        database: "Record",
        clock: Callable[[], float],
        alert: Callable[[], None] | None = None,
    ) -> None:
        self.alert = alert
        self.database = database
        self.clock = clock
        self.next_due = float("inf")  # the next deadline, as of the last call

    def run(self, request: Request) -> tuple[Any, list[str]]:
        """Run a request, and return the operation's result and its warnings."""
        way, outcome = stages(request), cast(Any, None)
        try:
            while True:
                stage, it = way.send(outcome)
                if stage == "work":
                    outcome = it()
                else:
                    outcome = self.read(it) if stage == "read" else self.write([it])[0]
        except StopIteration as end:
            response: Response = end.value
        if isinstance(response, Exception):
            raise response
        return response

    def read(self, request: Request) -> Response | None:
        """Run a request without the writers' lock. None means that it needs `write`."""
        try:
            limits.check_text([*request.arguments.values(), *request.caller, request.retry_key])
            if marked(request.operation, "reads"):
                with self.database.explained(), self.database.transaction(writing=False) as db:
                    if not self._is_due(db, now := self.clock()):
                        return _perform(Call(request.caller, now, db), request)
        except MustWrite:
            pass
        except Refusal as refusal:
            return refusal
        return None

    def write(self, requests: Sequence[Request]) -> list[Response]:
        """Settle what is due, run requests that `read` has passed on, and commit all at once.

        One that fails is undone by itself. A fault of the storage is raised, and undoes them all.
        One that would hold the lock for too long is answered with `Postponed`.
        """
        memo: dict[object, Any] = {}
        while True:
            try:
                return self._write(requests, memo)
            except Postponed as postponed:  # by the settling
                if postponed.work and (refusal := postponed.work()):
                    raise refusal from None

    def _write(self, requests: Sequence[Request], memo: dict[object, Any]) -> list[Response]:
        done: list[Call] = []
        responses: list[Response] = []
        with self.database.explained(), self.database.locked():
            with self.database.transaction(writing=True) as db:
                if self._is_due(db, now := self.clock()):
                    done.append(Call(Caller(), now, db))
                    done[-1].memo = memo
                    deadlines.settle(done[-1])
                for request in requests:
                    if responses and db.changes > COMMIT_ROWS:
                        responses.append(Postponed())
                        continue
                    call = Call(request.caller, now, db)
                    try:
                        with db.undone_on_failure():
                            responses.append(_perform(call, request))
                    except Exception as fault:
                        if self.database.is_fault(fault):
                            raise
                        responses.append(fault)
                    else:
                        done.append(call)
                self._is_due(db, now)
                for seat in {seat for call in done for seat in call.flags_to_clear}:
                    flags.clear(self.database.folder, seat)
            # Still under the lock, so that no copy is written after its retraction.
            for call in done:
                self._signal(call)
                self._copy(call)
                self._scrub(call)
        if any(call.said or call.rings for call in done):
            self.database.ring()
        if self.alert and any(call.needs_person for call in done):
            self.alert()
        return responses

    def look(self, work: Callable[[Call], Seen]) -> Seen:
        """Run `work` in a read transaction as the square itself, which no caller can do."""
        with self.database.explained(), self.database.transaction(writing=False) as db:
            self._is_due(db, now := self.clock())
            return work(Call(Caller(), now, db))

    def doorbell(self, caller: Caller) -> "Bell":
        with self.database.explained():
            return self.database.doorbell()

    def close(self) -> None:
        self.database.close()

    def _is_due(self, db: Transaction, now: float) -> bool:
        self.next_due = deadlines.next_due(db)
        return self.next_due <= now

    def _signal(self, call: Call) -> None:
        """Update the flags and notify files, by which a shell learns of mail.

        Only writers on this machine can keep them up to date.
        """
        folder = self.database.folder
        # A local caller's request is alone in its batch, so nothing can have come after it.
        if call.caught_up and self.database.embedded and not call.caller.key:
            flags.create(folder, call.seat, call.caller.session)
        for seat, lines in call.delivered.items():
            logs.append(logs.notify_file(folder, seat), lines)

    def _copy(self, call: Call) -> None:
        if not call.copies:
            return
        from agora.record import markdown
        from agora.system.files import save

        try:
            for message in call.copies:
                file = markdown.path(self.database.folder, message["thread"], message["seq"])
                save(file, markdown.render(message))
                if message["data"].get("retracted"):
                    from agora.record import packed

                    packed.erase(self.database.folder, message)
        except OSError as fault:
            call.warn(
                f"It is in the record, but its Markdown copy was not written ({fault.strerror})."
                " `agora mirror` repairs that."
            )

    def _scrub(self, call: Call) -> None:
        if not call.erased:
            return
        try:
            with self.database.explained():
                cause = "" if self.database.scrub() else "Another program is reading the record."
        except Refusal as refusal:
            cause = refusal.message
        if cause:
            call.warn(
                f"The text may linger in the database's free space. {cause} Retract it again."
            )


def _perform(call: Call, request: Request) -> Response:
    operation, call.memo = request.operation, request.memo

    def work() -> object:
        result = request.step(call) if request.step else operation(call, **request.arguments)
        gate.review(call, operation)
        if call.said and not marked(operation, "unmetered"):
            from agora.square.authority import rate_limit

            rate_limit.charge(call)
        return result

    identity.identify(call, operation)
    gate.admit(call, operation)
    request.admitted = True
    if request.retry_key:
        from agora.square import retries

        result = retries.once(call, operation, request.retry_key, work)
    else:
        result = work()
    if late := call.refusal:  # its warnings are about what was stored, so they go along
        return Refusal(late.code, "\n".join([late.message, *call.warnings]), late.next, late.quotes)
    request.later = call.later
    return result, call.warnings

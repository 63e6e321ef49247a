"""Running every operation: argument checks, identity, permission, the rate limit and the commit."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from agora.record import flags, logs
from agora.record.transaction import MustWrite, Transaction
from agora.refusal import Refusal
from agora.square import deadlines, limits
from agora.square.authority import gate
from agora.square.call import Call, Caller, marked
from agora.square.seats import identity

if TYPE_CHECKING:
    from agora.record.engines import Record
    from agora.record.protocols import Bell


class Request:
    """One call of an operation. A write with the `retry_key` of an earlier one stores nothing."""

    def __init__(
        self,
        operation: Callable[..., object],
        caller: Caller,
        arguments: dict[str, object],
        retry_key: str = "",
    ) -> None:
        self.operation = operation
        self.caller = caller
        self.arguments = arguments
        self.retry_key = retry_key


# A result and its warnings, or else what the operation raised.
Response = tuple[Any, list[str]] | Exception
Seen = TypeVar("Seen")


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
        response = self.read(request) or self.write([request])[0]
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
        """
        done: list[Call] = []
        responses: list[Response] = []
        with self.database.explained(), self.database.locked():
            with self.database.transaction(writing=True) as db:
                if self._is_due(db, now := self.clock()):
                    done.append(Call(Caller(), now, db))
                    deadlines.settle(done[-1])
                for request in requests:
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
    operation = request.operation

    def work() -> object:
        result = operation(call, **request.arguments)
        gate.review(call, operation)
        if call.said and not marked(operation, "unmetered"):
            from agora.square.authority import rate_limit

            rate_limit.charge(call)
        return result

    identity.identify(call, operation)
    gate.admit(call, operation)
    if request.retry_key:
        from agora.square import retries

        result = retries.once(call, operation, request.retry_key, work)
    else:
        result = work()
    if late := call.refusal:  # its warnings are about what was stored, so they go along
        return Refusal(late.code, "\n".join([late.message, *call.warnings]), late.next, late.quotes)
    return result, call.warnings

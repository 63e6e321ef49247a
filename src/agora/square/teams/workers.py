"""Workers: seats with a role, which a project's supervisor runs."""

from typing import NamedTuple

from agora.refusal import Refusal, Step, did_you_mean
from agora.square import limits, names
from agora.square.call import SQUARE, Call, for_guests, reads, writes
from agora.square.deciding import asks, debts
from agora.square.messaging import messages, threads
from agora.square.seats import identity
from agora.square.teams import projects, roles, specs

MOST = 200


class Worker(NamedTuple):
    """A seat with a role, which a project's supervisor runs.

    An empty `speaker` is that of the project. `asked_speaker` waits for the person's approval.

    The operations give a command by its label only.
    """

    handle: str
    role: str
    speaker: str
    asked_speaker: str


@writes
def create_worker(call: Call, name: str, role: str, *, speaker: str = "") -> Worker:
    """Make a worker. Its `speaker` is a harness, `HARNESS:MODEL`, `acp:COMMAND` or `cmd:COMMAND`.

    A command runs only once the person on the record's machine has given or approved it.
    """
    roles.refuse_workers(call, "make a worker")
    return shown(create(call, name, role, speaker))


@writes
def update_worker(call: Call, name: str, speaker: str) -> Worker:
    """Give a worker another harness, model or command, from its next run. Empty: the project's."""
    roles.refuse_workers(call, "change a worker")
    worker, speaker = find(call, name), specs.checked(speaker)
    _require_say(call, worker, speaker)
    _set_speaker(call, worker.handle, speaker)
    if (now := find(call, name)).speaker != worker.speaker:
        runs_on = specs.label(speaker) or "the speaker of its project"
        log(call, "worker_updated", f"{call.seat} put {now.handle} on {runs_on}.", now)
    return shown(now)


@reads
@for_guests
def workers(call: Call) -> list[Worker]:
    """Every worker, by name."""
    return [shown(worker) for worker in select(call, "1 = 1")]


def create(call: Call, name: str, role: str, speaker: str = "") -> Worker:
    handle, role, speaker = names.handle(name), roles.known(role), specs.checked(speaker)
    count = call.db.value("SELECT COUNT(*) FROM workers")
    limits.at_most(MOST, count + 1, "workers a square", "Remove one first.")
    if roles.of(call, handle):
        fact = f"There is a worker called {handle} already."
        raise Refusal("worker_exists", fact, "Choose another name.")
    if not is_free(call, handle):
        fact = f"{handle} is the handle of a seat that is not a worker."
        raise Refusal("handle_in_use", fact, "Choose another name.")
    identity.refuse_lookalike(call, handle)
    if not call.db.write("DELETE FROM former_workers WHERE handle = ?", handle):
        identity.add_seat(call, handle, "member", seen_at=0)
    call.db.insert("workers", handle=handle, role=role, speaker="")
    made = Worker(handle, role, speaker if _may_set(call, speaker) else "", "")
    log(call, "worker_created", f"{call.seat} made the {role} {handle}.", made)
    _set_speaker(call, handle, speaker)
    return find(call, handle)


def is_free(call: Call, handle: str) -> bool:
    """Whether a new worker can have the handle, and so take nobody's mail or voice."""
    if handle in (SQUARE, identity.login(call)):
        return False
    return not call.db.row(
        "SELECT 1 FROM seats WHERE handle = ? AND (handle NOT IN (SELECT handle FROM"
        " former_workers) OR handle IN (SELECT handle FROM keys)"
        " OR handle IN (SELECT handle FROM sessions WHERE state <> 'lost'))",
        handle,
    )


def find(call: Call, name: str) -> Worker:
    """Find a worker, with its whole command, which only what runs it and its approver may see."""
    if found := select(call, "handle = ?", handle := names.handle(name)):
        return found[0]
    meant = did_you_mean(handle, call.db.column("SELECT handle FROM workers"))
    raise Refusal("no_such_worker", f"No worker is called {handle}.{meant}", Step("workers"))


def select(call: Call, where: str, *values: object) -> list[Worker]:
    sql = f"SELECT {', '.join(Worker._fields)} FROM workers WHERE {where} ORDER BY handle"
    return [Worker(*row) for row in call.db.rows(sql, *values)]


def shown(worker: Worker) -> Worker:
    speaker, asked = specs.label(worker.speaker), specs.label(worker.asked_speaker)
    return worker._replace(speaker=speaker, asked_speaker=asked)


def approve(call: Call, name: str) -> Worker:
    """Put the command that was asked for in force, if there is one."""
    identity.require_admin(is_machines_admin(call))
    if (worker := find(call, name)).asked_speaker:
        _set_speaker(call, worker.handle, worker.asked_speaker)
        worker = find(call, name)
        said = f"{call.seat or 'The admin'} approved the command of {worker.handle}."
        log(call, "worker_approved", said, worker)
    return worker


def ask_again(call: Call, members: list[Worker]) -> None:
    """Ask the person anew about the workers' commands, unless the caller is the admin.

    A command was allowed for the person's projects, and not for a folder that an agent chose.
    """
    for worker in members:
        if not (worker.asked_speaker or _may_set(call, worker.speaker)):
            _set_speaker(call, worker.handle, worker.speaker)


def is_machines_admin(call: Call) -> bool:
    """Whether the caller is the person on the record's machine, who alone says what runs there."""
    return call.admin and not call.caller.key


def drop_request(call: Call, handle: str) -> None:
    if ask := call.db.value("SELECT ask FROM workers WHERE handle = ?", handle):
        debts.close(call, messages.at(call, *names.split_id(ask)), "withdrawn")
        call.db.write("UPDATE workers SET asked_speaker = '', ask = '' WHERE handle = ?", handle)


def log(call: Call, happened: str, said: str, worker: Worker) -> None:
    facts = {"worker": worker.handle, "role": worker.role, "speaker": specs.label(worker.speaker)}
    log = threads.for_writing(call, threads.LOG)
    messages.append(call, log, "system", said, data={"event": happened, **facts})


def _require_say(call: Call, worker: Worker, speaker: str) -> None:
    """Refuse a caller who may not change the projects that the worker is at work in."""
    # The person allowed unattended work on what ran it then, which may have had a sandbox.
    swaps = speaker != worker.speaker and not (specs.is_command(speaker) or is_machines_admin(call))
    where = "WHERE state = 'active' AND team IN (SELECT team FROM team_members WHERE worker = ?)"
    for project in projects.select(call, where, worker.handle):
        projects.require_say(call, project, "change")
        if swaps and project.allow_unattended:
            raise Refusal(
                "admin_only",
                f"{worker.handle} works unattended in {project.name}, so only the person on the"
                " record's machine changes what it runs on.",
                "Ask the person to run it in their own terminal.",
            )


def _may_set(call: Call, speaker: str) -> bool:
    return is_machines_admin(call) or not specs.is_command(speaker)


def _set_speaker(call: Call, handle: str, speaker: str) -> None:
    drop_request(call, handle)
    if _may_set(call, speaker):
        call.db.write("UPDATE workers SET speaker = ? WHERE handle = ?", speaker, handle)
        return
    how = "`agora project approve` on the square's machine shows it whole, and approves it."
    ask = asks.ask_person(call, threads.LOG, f"May {handle} run on a command? {how}")
    sql = "UPDATE workers SET asked_speaker = ?, ask = ? WHERE handle = ?"
    call.db.write(sql, speaker, ask.id, handle)
    call.warn(f"The command of {handle} waits for the person. {how}")

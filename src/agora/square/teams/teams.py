"""Teams: a leader and the workers that it leads."""

from collections.abc import Sequence
from typing import NamedTuple

from agora.refusal import Refusal, Step, did_you_mean
from agora.square import limits, names
from agora.square.call import Call, for_guests, reads, writes
from agora.square.messaging import messages, threads
from agora.square.teams import roles, workers
from agora.square.teams.workers import Worker
from agora.text import listed

MOST = 200


class Team(NamedTuple):
    """A named group of workers. `workers` has the leader too."""

    name: str
    leader: str
    workers: list[str]


@writes
def create_team(call: Call, name: str, workers: Sequence[str]) -> Team:
    """Make a team of workers that exist. Exactly one of them has the role `leader`."""
    roles.refuse_workers(call, "make a team")
    return create(call, name, workers)


@reads
@for_guests
def teams(call: Call) -> list[Team]:
    """Every team, by name."""
    return [find(call, name) for name in _names(call)]


@writes
def remove_team(call: Call, name: str) -> Team:
    """Remove a team. Its workers stay."""
    roles.refuse_workers(call, "remove a team")
    team = find(call, name)
    require_idle(call, team.name, "That is")
    call.db.write("DELETE FROM team_members WHERE team = ?", team.name)
    log, said = threads.for_writing(call, threads.LOG), f"{call.seat} removed the team {team.name}."
    messages.event(call, log, "team_removed", said, team=team.name)
    return team


@writes
def remove_worker(call: Call, name: str) -> Worker:
    """Remove a worker, also from its teams. Its seat, its SOUL.md and its notes are kept."""

    roles.refuse_workers(call, "remove a worker")
    worker = workers.find(call, name)
    for team in teams(call):
        if worker.handle in team.workers:
            require_idle(call, team.name, f"{worker.handle} is in")
        if worker.handle == team.leader:
            fact = f"{worker.handle} leads {team.name}, and a team needs a leader."
            raise Refusal("needs_leader", fact, Step("remove_team", name=team.name))
    workers.drop_request(call, worker.handle)
    call.db.write("DELETE FROM team_members WHERE worker = ?", worker.handle)
    call.db.write("DELETE FROM workers WHERE handle = ?", worker.handle)
    call.db.insert("former_workers", handle=worker.handle)
    workers.log(call, "worker_removed", f"{call.seat} removed the worker {worker.handle}.", worker)
    return workers.shown(worker)


def create(call: Call, name: str, handles: Sequence[str]) -> Team:
    if (name := names.name(name, "team name")) in (known := _names(call)):
        fact = f"There is a team called {name} already."
        raise Refusal("team_exists", fact, "Choose another name, or remove that team first.")
    limits.at_most(MOST, len(known) + 1, "teams a square", "Remove one first.")
    found = [workers.find(call, handle) for handle in names.handles(handles)]
    if not (leaders := [worker.handle for worker in found if worker.role == "leader"]):
        fact = "A team needs a leader, and none of these workers has that role."
        raise Refusal("needs_leader", fact, Step("create_worker", name="NAME", role="leader"))
    if len(leaders) > 1:
        fact = f"A team has one leader, and {listed(leaders)} all have that role."
        raise Refusal("needs_leader", fact, "Name only one of them.")
    for worker in found:
        call.db.insert("team_members", team=name, worker=worker.handle)
    team, log = find(call, name), threads.for_writing(call, threads.LOG)
    said = f"{call.seat} made the team {name}: {listed(team.workers, 10)}."
    messages.event(call, log, "team_created", said, team=name, workers=team.workers)
    return team


def find(call: Call, name: str) -> Team:
    if not (found := members(call, name := names.name(name, "team name"))):
        fact = f"No team is called {name}.{did_you_mean(name, _names(call))}"
        raise Refusal("no_such_team", fact, Step("teams"))
    leader = next(worker.handle for worker in found if worker.role == "leader")
    return Team(name, leader, [worker.handle for worker in found])


def members(call: Call, team: str) -> list[Worker]:
    """List a team's workers, with their whole commands, as `workers.find` gives them."""
    return workers.select(call, "handle IN (SELECT worker FROM team_members WHERE team = ?)", team)


def require_idle(call: Call, team: str, subject: str) -> None:
    sql = "SELECT name FROM projects WHERE team = ? AND state = 'active' ORDER BY name"
    if project := call.db.value(sql, team):
        fact = f"{subject} the team of {project}, which is active."
        raise Refusal("at_work", fact, Step("stop_project", name=project))


def _names(call: Call) -> list[str]:
    return call.db.column("SELECT DISTINCT team FROM team_members ORDER BY team")

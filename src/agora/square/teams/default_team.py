"""The team of a project that names none.

Any seat can make a worker or a team, so one that has a default name may be another seat's.
"""

from agora.refusal import Refusal
from agora.square import names
from agora.square.call import Call
from agora.square.messaging import messages, threads
from agora.square.seats.identity import is_operator
from agora.square.teams import projects, roles, teams, workers
from agora.square.teams.projects import Project

SEATS = {"dev1": "developer", "dev2": "developer", "reviewer": "reviewer"}
_SET_SPEAKER = ("worker_created", "worker_updated", "worker_approved")


def provide(call: Call, project: str, leader: str) -> None:
    """Make the team of the project's name, with those of its workers that are missing.

    What exists is used only if it is as it would be made, or the caller or the person set it up.
    """
    usual = {names.handle(leader or f"{project}-leader"): "leader"}
    usual |= {f"{project}-{seat}": role for seat, role in SEATS.items()}
    if not (existed := bool(teams.members(call, project))):
        for handle, role in usual.items():
            if not roles.of(call, handle):
                workers.create(call, handle, role)
        teams.create(call, project, list(usual))
    members = teams.members(call, project)
    accept = f"give --team {project}" if existed else "put it in a team and give --team"
    for worker in members:
        has_speaker = worker.speaker or worker.asked_speaker
        other = has_speaker and _stranger(call, "worker", worker.handle, _SET_SPEAKER)
        if usual.get(worker.handle, worker.role) != worker.role:
            other = other or _stranger(call, "worker", worker.handle, ("worker_created",))
        if other and not (leader and worker.handle == names.handle(leader)):  # it was named
            remove = f"team remove {project}" if existed else f"worker remove {worker.handle}"
            raise _not_yours(other, worker.handle, accept, remove)
    odd = {w.handle for w in members if w.role != "leader"} != set(list(usual)[1:])
    if odd and (other := _stranger(call, "team", project, ("team_created",))):
        raise _not_yours(other, f"the team {project}", accept, f"team remove {project}")


def require_unchanged(call: Call, project: Project) -> None:
    """Refuse to go on with a worker that another seat has given a speaker since the end."""
    seq = projects.bookkeeping(call, project.name).state_seq
    ended = messages.position(call, messages.at(call, project.thread, seq))
    for worker in teams.members(call, project.team):
        if worker.speaker and (
            other := _stranger(call, "worker", worker.handle, _SET_SPEAKER, ended)
        ):
            raise Refusal(
                "not_your_team",
                f"{other} has changed what {worker.handle} runs on since {project.name} ended.",
                f"Take that back: agora worker update {worker.handle} --speaker ''",
            )


def _stranger(call: Call, key: str, name: str, events: tuple[str, ...], since: int = 0) -> str:
    """Name who last did one of these to a worker or a team, unless the caller or the person did."""
    where = "WHERE thread = ? AND position > ? AND data LIKE ? ORDER BY seq DESC"
    for told in messages.select(call, where, threads.LOG, since, f'%"{key}"%'):
        if told.data.get("event") in events and told.data.get(key) == name:
            approved = told.data["event"] == "worker_approved"  # which only the admin can do
            known = approved or told.author == call.seat or is_operator(call, told.author)
            return "" if known else told.author
    return ""


def _not_yours(other: str, what: str, accept: str, remove: str) -> Refusal:
    return Refusal(
        "not_your_team",
        f"{other} has set up {what}, which this project would use in place of its own.",
        f"To use it as it is, {accept}. Or name the project otherwise, or: agora {remove}",
    )

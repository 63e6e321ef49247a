"""Workers, teams and role templates as text, for every way in."""

from agora.client.base import Client
from agora.square.teams.teams import Team
from agora.square.teams.workers import Worker
from agora.team import souls
from agora.team.souls import templates
from agora.text import listed
from agora.views.tables import Table

OF_THE_PROJECT = "the project's"


def workers(client: Client, found: list[Worker]) -> Table:
    return Table(
        ("worker", "role", "speaker", "SOUL.md"),
        ((w.handle, w.role, _speaker(w), souls.place(client, w)) for w in found),
        "No workers.",
    )


def teams(found: list[Team]) -> Table:
    rows = ((t.name, t.leader, ", ".join(w for w in t.workers if w != t.leader)) for t in found)
    return Table(("team", "leader", "other workers"), rows, "No teams.")


def roles() -> str:
    return "\n".join(f"{template.role:<12}{template.summary}" for template in templates())


def created(client: Client, worker: Worker) -> str:
    return f"Made the {worker.role} {worker.handle}. Its SOUL.md: {souls.place(client, worker)}"


def updated(worker: Worker) -> str:
    if worker.asked_speaker:
        return f"{worker.handle} starts no run until the person approves the command."
    speaker = worker.speaker or "the speaker of its project"
    return f"From its next run, {worker.handle} runs on {speaker}."


def removed(worker: Worker) -> str:
    return f"Removed {worker.handle}. Its SOUL.md and notes are kept for a new worker of that name."


def team_created(team: Team) -> str:
    others = listed([worker for worker in team.workers if worker != team.leader], 20)
    return f"Made the team {team.name}: {team.leader} leads {others or 'nobody yet'}."


def team_removed(team: Team) -> str:
    return f"Removed the team {team.name}. Its workers stay."


def _speaker(worker: Worker) -> str:
    asked = f" ({worker.asked_speaker} waits for approval)" if worker.asked_speaker else ""
    return (worker.speaker or OF_THE_PROJECT) + asked

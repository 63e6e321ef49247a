"""Workers and teams: making one from a template, pinning its model, and forming a team."""

from agora.square.page import boards
from agora.square.teams import specs, teams, workers
from agora.team import rosters
from agora.team.souls import templates
from agora.web.request import Done, Screen, Visit

MEMBER = "member "  # begins the name of each worker's check box


def show(visit: Visit) -> Screen:
    values = {
        "workers": visit.call(workers.workers),
        "teams": visit.call(teams.teams),
        "templates": templates(),
        "harnesses": specs.HARNESSES,
        "may_hire": visit.call(boards.may_hire),
    }
    return Screen("workers.html", values)


def create(visit: Visit) -> Done:
    name, role, speaker = map(visit.text, ("name", "role", "speaker"))
    made = visit.call(workers.create_worker, name, role, speaker=speaker)
    return Done(rosters.created(visit.client, made))


def pin(visit: Visit) -> Done:
    worker = visit.call(workers.update_worker, visit.text("name"), visit.text("speaker"))
    return Done(rosters.updated(worker))


def remove(visit: Visit) -> Done:
    return Done(rosters.removed(visit.call(teams.remove_worker, visit.text("name"))))


def create_team(visit: Visit) -> Done:
    members = [name.removeprefix(MEMBER) for name in visit.given if name.startswith(MEMBER)]
    return Done(rosters.team_created(visit.call(teams.create_team, visit.text("name"), members)))


def remove_team(visit: Visit) -> Done:
    return Done(rosters.team_removed(visit.call(teams.remove_team, visit.text("name"))))

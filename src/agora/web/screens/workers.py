"""Workers and teams: making one from a template, pinning its model, and forming a team."""

from agora.square.page import boards
from agora.square.teams import specs, teams, workers
from agora.team import rosters
from agora.team.souls import templates
from agora.web.request import Done, PageRequest, Screen

MEMBER = "member "  # begins the name of each worker's check box


def show(request: PageRequest) -> Screen:
    values = {
        "workers": request.call(workers.workers),
        "teams": request.call(teams.teams),
        "templates": templates(),
        "harnesses": specs.HARNESSES,
        "may_hire": request.call(boards.may_hire),
    }
    return Screen("workers.html", values)


def create(request: PageRequest) -> Done:
    name, role, speaker = map(request.text, ("name", "role", "speaker"))
    made = request.call(workers.create_worker, name, role, speaker=speaker)
    return Done(rosters.created(request.client, made))


def pin(request: PageRequest) -> Done:
    worker = request.call(workers.update_worker, request.text("name"), request.text("speaker"))
    return Done(rosters.updated(worker))


def remove(request: PageRequest) -> Done:
    return Done(rosters.removed(request.call(teams.remove_worker, request.text("name"))))


def create_team(request: PageRequest) -> Done:
    members = [name.removeprefix(MEMBER) for name in request.given if name.startswith(MEMBER)]
    return Done(
        rosters.team_created(request.call(teams.create_team, request.text("name"), members))
    )


def remove_team(request: PageRequest) -> Done:
    return Done(rosters.team_removed(request.call(teams.remove_team, request.text("name"))))

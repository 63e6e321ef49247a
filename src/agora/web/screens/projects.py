"""Projects: the list, one project's board, and starting, steering and stopping one."""

from typing import Any

from agora.square.page import boards
from agora.square.teams import motions, projects, specs, teams, workers
from agora.square.teams.project_settings import DEFAULTS, SETTINGS
from agora.square.teams.projects import Project
from agora.team import projects as running
from agora.views.projects import requested
from agora.web.rendering import address
from agora.web.request import Done, PageRequest, Screen


def index(request: PageRequest) -> Screen:
    found = request.call(projects.projects)
    values = {
        "projects": [(project, running.supervisor(request.client, project)) for project in found],
        "tasks": request.call(boards.open_board),
        "teams": request.call(teams.teams),
        "workers": request.call(workers.workers),
        "harnesses": specs.HARNESSES,
        "settings": SETTINGS,
        "defaults": DEFAULTS,
        "folder": request.client.workspace.worktree if request.admin else "",
    }
    return Screen("projects.html", values)


def show(request: PageRequest) -> Screen:
    status = running.status(request.client, request.text("name"))
    values = {
        "status": status,
        "harnesses": specs.HARNESSES,
        "settings": SETTINGS,
        "project": status.project,
        "project_controls": request.call(boards.project_controls, status.project.name),
        "approval": approval(request, status.project),
    }
    return Screen("project.html", values)


def log(request: PageRequest) -> Screen:
    request.client.require_admin()
    name, run = request.text("name"), request.number("run")
    found = running.logs(request.client, name, run)
    return Screen("log.html", {"name": name, "run": run, "log": found})


def approval(request: PageRequest, project: Project) -> dict[str, str] | None:
    """What waits for the admin, in words, and a fingerprint that changes with it."""
    if not (request.admin and project.state == projects.ACTIVE):
        return None
    shown = running.requests(request.client, project.name)
    if not (shown.settings or shown.commands):
        return None
    return {"project": project.name, "words": requested(shown), "fingerprint": shown.fingerprint}


def is_dead(request: PageRequest, project: Project) -> bool:
    return running.supervisor(request.client, project) == "dead"


def start(request: PageRequest) -> Done:
    request.client.require_admin()
    place = _given(request, "workdir", "team", "leader")
    status = running.start(request.client, request.text("name"), **place, **_settings(request))
    return Done(go=address("projects", status.project.name))


def update(request: PageRequest) -> Done:
    request.client.require_admin()
    again = bool(request.text("reactivate"))
    running.update(request.client, request.text("name"), reactivate=again, **_settings(request))
    return Done("Updated.")


def approve(request: PageRequest) -> Done:
    request.client.require_admin()
    running.approve(request.client, request.text("name"), request.text("fingerprint"))
    return Done("Approved.")


def trigger(request: PageRequest) -> Done:
    return Done(f"Woke {running.trigger(request.client, request.text('name')).project.leader}.")


def stop(request: PageRequest) -> Done:
    return Done(f"Stopped {running.stop(request.client, request.text('name')).project.name}.")


def raise_motion(request: PageRequest) -> Done:
    raised = request.call(
        motions.raise_motion, request.text("question"), project=request.text("name")
    )
    return Done(f"Raised {raised.thread}.")


def close_motion(request: PageRequest) -> Done:
    return Done(f"Closed {request.call(motions.close_motion, request.text('motion')).thread}.")


def _settings(request: PageRequest) -> dict[str, Any]:
    """The goal and the settings in a form. An empty field gives None, which changes nothing."""
    found = _given(request, "goal", "stop_condition")
    for name, setting in SETTINGS.items():
        match setting.kind:
            case "permission":
                found[name] = {"read": False, "unattended": True}.get(request.text("permission"))
            case "switch":
                found[name] = {"no": False, "yes": True}.get(request.text(name))
            case "duration":
                found[name] = request.seconds(name)
            case "count" | "budget":
                found[name] = request.number(name)
            case "speaker" | "command":
                found |= _given(request, name)
    return found


def _given(request: PageRequest, *names: str) -> dict[str, Any]:
    return {name: request.text(name).strip() or None for name in names}

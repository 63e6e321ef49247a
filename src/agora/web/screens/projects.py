"""Projects: the list, one project's board, and starting, steering and stopping one."""

from typing import Any

from agora.square.page import boards
from agora.square.teams import motions, projects, specs, teams, workers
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
        "folder": request.client.workspace.worktree if request.admin else "",
    }
    return Screen("projects.html", values)


def show(request: PageRequest) -> Screen:
    status = running.status(request.client, request.text("name"))
    values = {
        "status": status,
        "project": status.project,
        "helm": request.call(boards.helm, status.project.name),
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
    """None keeps a setting as it is."""
    return {
        **_given(request, "goal", "stop_condition", "speaker", "check"),
        **{name: request.seconds(name) for name in ("heartbeat", "time_limit")},
        **{name: request.number(name) for name in ("parallel", "max_runs", "max_tokens")},
        "allow_unattended": {"read": False, "unattended": True}.get(request.text("permission")),
    }


def _given(request: PageRequest, *names: str) -> dict[str, Any]:
    return {name: request.text(name).strip() or None for name in names}

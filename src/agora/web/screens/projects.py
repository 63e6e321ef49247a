"""Projects: the list, one project's board, and starting, steering and stopping one."""

from typing import Any

from agora.square.page import boards
from agora.square.teams import motions, projects, specs, teams, workers
from agora.square.teams.projects import Project
from agora.team import projects as running
from agora.views.projects import requested
from agora.web.rendering import address
from agora.web.request import Done, Screen, Visit


def index(visit: Visit) -> Screen:
    found = visit.call(projects.projects)
    values = {
        "projects": [(project, running.supervisor(visit.client, project)) for project in found],
        "tasks": visit.call(boards.open_board),
        "teams": visit.call(teams.teams),
        "workers": visit.call(workers.workers),
        "harnesses": specs.HARNESSES,
        "folder": visit.client.workspace.worktree if visit.admin else "",
    }
    return Screen("projects.html", values)


def show(visit: Visit) -> Screen:
    status = running.status(visit.client, visit.text("name"))
    values = {
        "status": status,
        "project": status.project,
        "helm": visit.call(boards.helm, status.project.name),
        "approval": approval(visit, status.project),
    }
    return Screen("project.html", values)


def log(visit: Visit) -> Screen:
    visit.client.require_admin()
    name, run = visit.text("name"), visit.number("run")
    found = running.logs(visit.client, name, run)
    return Screen("log.html", {"name": name, "run": run, "log": found})


def approval(visit: Visit, project: Project) -> dict[str, str] | None:
    """What waits for the admin, in words, and a fingerprint that changes with it."""
    if not (visit.admin and project.state == projects.ACTIVE):
        return None
    shown = running.requests(visit.client, project.name)
    if not (shown.settings or shown.commands):
        return None
    return {"project": project.name, "words": requested(shown), "fingerprint": shown.fingerprint}


def is_dead(visit: Visit, project: Project) -> bool:
    return running.supervisor(visit.client, project) == "dead"


def start(visit: Visit) -> Done:
    visit.client.require_admin()
    place = _given(visit, "workdir", "team", "leader")
    status = running.start(visit.client, visit.text("name"), **place, **_settings(visit))
    return Done(go=address("projects", status.project.name))


def update(visit: Visit) -> Done:
    visit.client.require_admin()
    again = bool(visit.text("reactivate"))
    running.update(visit.client, visit.text("name"), reactivate=again, **_settings(visit))
    return Done("Updated.")


def approve(visit: Visit) -> Done:
    visit.client.require_admin()
    running.approve(visit.client, visit.text("name"), visit.text("fingerprint"))
    return Done("Approved.")


def trigger(visit: Visit) -> Done:
    return Done(f"Woke {running.trigger(visit.client, visit.text('name')).project.leader}.")


def stop(visit: Visit) -> Done:
    return Done(f"Stopped {running.stop(visit.client, visit.text('name')).project.name}.")


def raise_motion(visit: Visit) -> Done:
    raised = visit.call(motions.raise_motion, visit.text("question"), project=visit.text("name"))
    return Done(f"Raised {raised.thread}.")


def close_motion(visit: Visit) -> Done:
    return Done(f"Closed {visit.call(motions.close_motion, visit.text('motion')).thread}.")


def _settings(visit: Visit) -> dict[str, Any]:
    """None keeps a setting as it is."""
    return {
        **_given(visit, "goal", "stop_condition", "speaker", "check"),
        **{name: visit.seconds(name) for name in ("heartbeat", "time_limit")},
        **{name: visit.number(name) for name in ("parallel", "max_runs", "max_tokens")},
        "allow_unattended": {"read": False, "unattended": True}.get(visit.text("permission")),
    }


def _given(visit: Visit, *names: str) -> dict[str, Any]:
    return {name: visit.text(name).strip() or None for name in names}

"""Projects: the list, one project's board, and starting, steering and stopping one."""

from hashlib import sha256
from typing import Any

from agora.refusal import Refusal
from agora.square.page import boards
from agora.square.teams import motions, project_control, projects, specs, teams, workers
from agora.square.teams.project_settings import DEFAULTS, SETTINGS
from agora.square.teams.projects import Project
from agora.team import projects as running
from agora.views.projects import called, requested, updated
from agora.web.rendering import address, plain
from agora.web.request import Done, PageRequest, Screen

TEXTS = ("goal", "stop_condition")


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
    starts = {name: request.number(name) or 0 for name in ("motions_from", "tasks_from")}
    values = {
        "status": status,
        "harnesses": specs.HARNESSES,
        "settings": SETTINGS,
        "project": status.project,
        "project_controls": request.call(boards.project_controls, status.project.name, **starts),
        "starts": starts,
        "page": boards.LATEST,
        "shown": {name: _fingerprint(getattr(status.project, name)) for name in TEXTS},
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
    given = _given(request, "goal", "stop_condition", "workdir", "team", "leader")
    status = running.start(
        request.client, request.text("name"), new=True, **given, **_settings(request)
    )
    return Done(_state(status.project), address("projects", status.project.name))


def resume(request: PageRequest) -> Done:
    request.client.require_admin()
    status = running.start(request.client, request.text("name"))
    return Done(f"The supervisor of {status.project.name} is {status.supervisor or 'done'}.")


def update(request: PageRequest) -> Done:
    request.client.require_admin()
    known = request.call(projects.show_project, request.text("name"))
    again = bool(request.text("reactivate"))
    given = {name: _edited(request, name, getattr(known, name)) for name in TEXTS}
    changes: dict[str, Any] = given | _settings(request)
    now = running.update(request.client, known.name, reactivate=again, **changes).project
    return Done(_state(now) if again else updated(now, changes) or "Nothing was edited.")


def approve(request: PageRequest) -> Done:
    request.client.require_admin()
    running.approve(request.client, request.text("name"), request.text("fingerprint"))
    return Done("Approved.")


def refuse(request: PageRequest) -> Done:
    request.client.require_admin()
    request.call(project_control.refuse_requests, request.text("name"), request.text("fingerprint"))
    return Done("Refused.")


def trigger(request: PageRequest) -> Done:
    return Done(called(running.trigger(request.client, request.text("name")).project))


def stop(request: PageRequest) -> Done:
    return Done(_state(running.stop(request.client, request.text("name")).project))


def raise_motion(request: PageRequest) -> Done:
    raised = request.call(
        motions.raise_motion, request.text("question"), project=request.text("name")
    )
    return Done(f"{raised.thread} is {raised.state}.")


def close_motion(request: PageRequest) -> Done:
    motion = request.call(motions.close_motion, request.text("motion"))
    return Done(f"{motion.thread} is {motion.state}.")


def _state(project: Project) -> str:
    return f"{project.name} is {project.state}."


def _settings(request: PageRequest) -> dict[str, Any]:
    """The settings that were edited in a form. Any other gives None, which changes nothing."""
    found: dict[str, Any] = {}
    for name, setting in SETTINGS.items():
        match setting.kind:
            case "permission" if request.text("permission") != request.text("permission_shown"):
                found[name] = {"read": False, "unattended": True}.get(request.text("permission"))
            case "switch":
                found[name] = {"no": False, "yes": True}.get(request.text(name))
            case "duration":
                found[name] = request.seconds(name)
            case "count" | "budget":
                found[name] = request.number(name)
            case "speaker" | "command":
                found |= _given(request, name)
    if request.text("no_check"):
        if found["check"]:
            raise Refusal("bad_argument", "That names a check, and asks for none.", "Choose one.")
        found["check"] = ""
    return found


def _given(request: PageRequest, *names: str) -> dict[str, Any]:
    return {name: request.text(name).strip() or None for name in names}


def _edited(request: PageRequest, name: str, stored: str) -> str | None:
    """The text of a field that came filled in, or None if it is still as it was shown.

    The page shows an invisible character as its escape, which here becomes the character again.
    """
    text = request.text(name).replace("\r\n", "\n").strip()
    if name not in request.given or _fingerprint(text) == request.text(f"{name}_shown"):
        return None
    for character in set(stored):
        text = text.replace(plain(character), character)
    return text


def _fingerprint(text: str) -> str:
    return sha256(plain(text).strip().encode()).hexdigest()[:20]

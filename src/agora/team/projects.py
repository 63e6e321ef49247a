"""Start, change, stop and look at a project. Python, the CLI, MCP and the page all call these."""

import os
from collections.abc import Callable
from typing import IO, Any, NamedTuple, Unpack

from agora.client.base import Client
from agora.refusal import Refusal, Step
from agora.shipping.config import Clone
from agora.speakers import accounts
from agora.square.teams import ending, overview, project_control, projects, teams, workers
from agora.square.teams.overview import ProjectStatus
from agora.square.teams.project_control import Requests
from agora.square.teams.project_settings import Settings
from agora.square.teams.projects import ACTIVE, Project
from agora.system import folders, processes
from agora.system.commands import Show
from agora.team import (
    branches,
    checking,
    context_block,
    merge_advice,
    project_processes,
    souls,
    workdirs,
    worker_processes,
)
from agora.team.job_context import own_client
from agora.text import printable, storable

LOG = 64 * 1024  # bytes of a log's end
_EXIT_TIMEOUT = 30  # seconds that the supervisor of an ended project is given to exit


class Log(NamedTuple):
    """`text` is the end of the file, and `more` the bytes before it. It holds others' words."""

    file: str
    text: str
    more: int


class _Place(NamedTuple):
    """A project that is not in the record yet."""

    name: str
    workdir: str


def start(
    client: Client,
    name: str,
    goal: str | None = None,
    stop_condition: str | None = None,
    *,
    workdir: str | None = None,
    team: str | None = None,
    leader: str | None = None,
    new: bool = False,
    follow: Callable[[Project], object] | None = None,
    show: Show | None = None,
    **settings: Unpack[Settings],
) -> ProjectStatus:
    """Put a team to work on a goal, under a supervisor that detaches.

    An active project whose supervisor is dead is resumed, and an ended one begins anew. Given
    `follow`, this process is the supervisor until the project ends, and calls that after each look.
    `show` receives the output of the check, which is tried on the project's base first. With `new`,
    a name that any project has is refused. A `workdir` that is missing or empty becomes a
    repository. A caller that has no square goes on in that of `workdir`.
    """
    if not client.has_files or workdirs.has_square(client):
        _require_local(client)
    name = project_control.project_name(name)
    with workdirs.provided(client, workdir, name) as (workdir, is_new, keep):
        _require_local(client)
        known = next((each for each in client.call(projects.projects) if each.name == name), None)
        if known and new:
            said = f"There is a project called {name} already, which is {known.state}."
            raise Refusal("name_taken", said, "Choose another name.")
        resuming = known is not None and known.state == ACTIVE
        if not resuming and (goal is None or stop_condition is None):
            step = Step("start_project", name=name, goal="GOAL", stop_condition="CONDITION")
            step = Step("update_project", name=name, reactivate=True) if known else step
            raise Refusal("no_goal", "A new start needs a goal and a stop condition.", step)
        if not known:
            branches.make_home(Clone(client, workdirs.repository(client, workdir)), name)
        texts: dict[str, Any] = {"goal": goal, "stop_condition": stop_condition}
        with project_processes.locked(client, name, 0 if resuming else _EXIT_TIMEOUT) as lock:
            if not lock:
                if not known:  # another start came between, and may be using the repository
                    keep()
                look = Step("project_status", name=name)
                raise Refusal("already_running", f"{name} is running.", look)
            if known and resuming:
                _require_same(client, known, workdir, team, leader)
                checking.require_git(client, known.workdir)
                failure = checking.try_new_check(client, known, settings.get("check"), show)
                project = client.call(project_control.update_project, name, **texts, **settings)
                keep()
            else:
                if known:
                    _wind_up(client, known)
                place = _Place(name, workdirs.repository(client, workdir))
                given = texts | {"team": team or "", "leader": leader or ""}
                project, failure = _begin(client, place, given, settings, show)
                keep()
                if is_new and not (project.check or "check" in project.asked):
                    how = f"agora project update {name} --check CMD"
                    client.warn(f"It has no check, so work is merged untested. Give one: {how}")
                try:
                    branches.start(client, project)
                except Refusal:  # or it would stay active, with no supervisor
                    client.call(ending.stop_project, name, "Its branch could not be made.")
                    raise
            if known and known.goal != project.goal:
                client.warn(
                    f"{name} had another goal, which this one replaces. Its branch is kept."
                )
            checking.tell_failure(client, project, failure)
            _supervise(client, project, lock, follow)
    return status(client, name)


def stop(client: Client, name: str, reason: str = "") -> ProjectStatus:
    """Stop a project: end its workers, free their claims and archive its tasks. Nothing is lost."""
    project = client.call(ending.stop_project, name, reason)
    if _is_local(client):  # from elsewhere, the supervisor sees to it
        _wind_up(client, project)
        with project_processes.locked(client, project.name, _EXIT_TIMEOUT):
            pass
    return status(client, name)


def trigger(client: Client, name: str) -> ProjectStatus:
    """Wake the leader now, and try again the workers and jobs that have failed."""
    project = client.call(project_control.trigger_project, name)
    if (found := status(client, name)).supervisor == "dead":
        client.warn(project_control.cannot_wake(project, "its supervisor is dead"))
    return found


def update(
    client: Client,
    name: str,
    *,
    goal: str | None = None,
    stop_condition: str | None = None,
    reactivate: bool = False,
    **settings: Unpack[Settings],
) -> ProjectStatus:
    """Change a project. A budget of 0 is none. `reactivate` goes on with one that has ended.

    From an agent, a command, unattended work and a larger budget wait for the person's approval.
    """
    if reactivate:
        _require_local(client)
    failure = ""
    if _is_local(client):  # no check is tried from elsewhere, and a hub has no `show_project`
        known = client.call(projects.show_project, name)
        again = reactivate and known.state != ACTIVE
        if again:
            checking.require_git(client, known.workdir)
        failure = checking.try_new_check(client, known, settings.get("check"), None, again=again)
    project = client.call(
        project_control.update_project,
        name,
        goal=goal,
        stop_condition=stop_condition,
        **settings,
    )
    if reactivate:
        timeout = 0 if project.state == ACTIVE else _EXIT_TIMEOUT
        with project_processes.locked(client, project.name, timeout) as lock:
            if lock and project.state != ACTIVE:
                _wind_up(client, project)
            project = client.call(project_control.reactivate_project, name)
            checking.tell_failure(client, project, failure)
            if lock:
                _supervise(client, project, lock, None)
    else:
        checking.tell_failure(client, project, failure)
    _refresh(client, project)
    return status(client, name)


def requests(client: Client, name: str) -> Requests:
    """What waits for the person's approval, with each command whole."""
    _require_local(client)
    return client.call(project_control.requests_of_project, name)


def approve(client: Client, name: str, fingerprint: str) -> Requests:
    """Grant what waits for approval, and give that, if it still has this fingerprint."""
    _require_local(client)
    asked, project = requests(client, name), client.call(projects.show_project, name)
    check = asked.settings.get("check") if asked.fingerprint == fingerprint else None
    failure = checking.try_new_check(client, project, check, None)
    shown = client.call(project_control.approve_project, name, fingerprint)
    checking.tell_failure(client, project, failure)
    _refresh(client, client.call(projects.show_project, name))
    return shown


def status(client: Client, name: str) -> ProjectStatus:
    """A project's goal, board, open motions and spend, and whatever holds it up."""
    found = client.call(overview.project_status, name)
    if found.outcome and _is_local(client):
        return found._replace(outcome=merge_advice.outcome(client, found.project, found.outcome))
    if not (state := supervisor(client, found.project)):
        return found
    name = found.project.name
    dead = f"Its supervisor is dead, so no job starts. Resume it: agora project start {name}"
    holdups = found.holdups if state == "running" else [dead, *found.holdups]
    if folders.is_full(client.path()):
        holdups = [f"The disk that holds {client.path()} is full, so no job starts.", *holdups]
    return found._replace(supervisor=state, holdups=holdups)


def is_active(client: Client, name: str) -> bool:
    name = project_control.project_name(name)
    found = client.call(projects.projects) if workdirs.has_square(client) else []
    return any(project.name == name and project.state == ACTIVE for project in found)


def team_led_by(client: Client, leader: str) -> str | None:
    """The name of this worker's team, if it leads exactly one."""
    led = [team.name for team in client.call(teams.teams) if team.leader == leader.lower()]
    return led[0] if len(led) == 1 else None


def supervisor(client: Client, project: Project) -> str:
    """Whether it is "running" or "dead". Empty for an ended project, and from another machine."""
    if project.state != ACTIVE or client.remote:
        return ""
    kept = client.call(projects.bookkeeping, project.name)
    return "running" if processes.lives(kept.pid, kept.pid_started) else "dead"


def logs(client: Client, name: str, run: int | None = None) -> Log:
    """The end of the supervisor's log, or of what a worker run printed."""
    _require_local(client)
    name = client.call(projects.show_project, name).name
    file = project_processes.log_file(client, name)
    file = file if run is None else worker_processes.log_file(client, name, run)
    try:
        with open(file, "rb") as log:
            more = log.seek(max(0, os.fstat(log.fileno()).st_size - LOG))
            return Log(storable(file), printable(log.read(LOG).decode(errors="replace")), more)
    except OSError:
        if run is None:
            return Log(storable(file), "", 0)
        said = f"{name} has no log of a run {run}."
        raise Refusal("no_such_run", said, Step("logs", name=name)) from None


def _begin(
    client: Client, place: _Place, given: dict[str, Any], settings: Settings, show: Show | None
) -> tuple[Project, str]:
    """Try the check, then put the project in the record. Also gives how the check has failed."""
    name, team, check = place.name, given["team"], settings.get("check")
    settings["speaker"] = _speaker(client, settings.get("speaker"), team or name, named=bool(team))
    if fallback := settings.get("fallback"):
        settings["fallback"] = _speaker(client, fallback, name, named=False)
    checking.require_git(client, place.workdir)
    clone = Clone(client, place.workdir)  # its check holds until the admin allows another
    trusted = clone.require_approved("check") if check is None else clone.config.check
    given = given | {"workdir": place.workdir, "settings": settings}
    _dry_run(client, name, given)
    holds = check.strip() if check is not None and checking.is_admin(client) else trusted
    failure = checking.try_on_base(client, place, holds, settings.get("time_limit"), show)
    return client.call(project_control.start_project, name, **given, trusted_check=trusted), failure


def _supervise(
    client: Client, project: Project, lock: IO[bytes], follow: Callable[[Project], object] | None
) -> None:
    branches.start(client, project)
    context_block.write(client, project)
    members = client.call(overview.project_status, project.name).workers
    for worker in members:
        souls.place(client, worker)  # so that the person finds it there to edit
    used = [worker.speaker or project.speaker for worker in members]
    accounts.tell_who_pays(client, [*used, project.fallback])
    if not follow:
        project_processes.detach(client, project, lock)
        return
    from agora.team.supervisor import Supervisor

    project_processes.note(client, project, os.getpid())
    Supervisor(client, project.name, follow).run()


def _dry_run(client: Client, name: str, given: dict[str, Any]) -> None:
    """Have the square refuse now whatever it would refuse after a long check."""
    try:
        client.call(project_control.start_project, name, **given, dry_run=True)
    except Refusal as refusal:
        if refusal.code != project_control.DRY_RUN_PASSED:
            raise


def _wind_up(client: Client, project: Project) -> None:
    with own_client(client, project) as own:
        own.warn = client.warn
        project_processes.wind_up(own, project)


def _refresh(client: Client, project: Project) -> None:
    if project.state == ACTIVE and _is_local(client):
        context_block.write(client, project)


def _speaker(client: Client, given: str | None, team: str, *, named: bool) -> str:
    """The one for the workers that have none of their own. A harness must be installed."""
    from agora.speakers.choosing import Chooser
    from agora.square.teams import specs

    chooser = Chooser(client)
    if given:
        given = specs.checked(given)
        return given if specs.is_command(given) else chooser.named(given).spec
    members = next((t.workers for t in client.call(teams.teams) if t.name == team), [])
    own = {w.handle for w in client.call(workers.workers) if w.speaker or w.asked_speaker}
    if (members or named) and own.issuperset(members):
        return ""
    saved = chooser.config.speaker
    for spec in (*([saved] if saved else []), *specs.HARNESSES):
        if (kind := specs.split(spec)[0]) in specs.HARNESSES and chooser.installed(kind):
            return spec
    raise Refusal(
        "no_speaker",
        f"Workers need a harness, and none is on your PATH: {', '.join(specs.HARNESSES)}.",
        "Install one, or give --speaker acp:COMMAND or cmd:COMMAND."
        " To see a team without one: agora demo --team",
    )


def _require_same(
    client: Client, project: Project, workdir: str | None, team: str | None, leader: str | None
) -> None:
    given = (workdir and workdirs.repository(client, workdir), team, leader)
    for new, old in zip(given, (project.workdir, project.team, project.leader), strict=True):
        if new and new.lower() != old.lower():
            said = f"{project.name} is active, and keeps its folder, team and leader until it ends."
            raise Refusal("already_running", said, Step("stop_project", name=project.name))


def _is_local(client: Client) -> bool:
    return client.has_files and not client.remote


def _require_local(client: Client) -> None:
    if not _is_local(client):
        said = "A project runs on the record's machine, and a hub starts nothing."
        raise Refusal("not_here", said, "Run this on the hub's machine.")

"""`project start|list|status|trigger|update|stop|logs|approve`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from agora import durations
from agora.cli.parser import Arg, Args, command, duration, flag, text, usage
from agora.cli.shell import Shell
from agora.refusal import Step
from agora.square.teams import project_settings
from agora.square.teams.project_settings import Setting

if TYPE_CHECKING:
    from agora.square.teams.overview import ProjectStatus

_UNSAID = ("ballot", "project_completed", "project_stopped")  # the end is printed whole
NAME = Arg("name", metavar="NAME")
GOAL = (
    Arg("--goal", metavar="TEXT", help="what the team is to achieve"),
    Arg("--stop-condition", metavar="TEXT", help="what must be true for it to be complete"),
)


def _flag_for(name: str, setting: Setting) -> Arg:
    """The flag of a setting. Left out it gives None, so the default stands only in the help."""
    flag, help, default = project_settings.option(name), setting.help, setting.default
    match setting.kind:
        case "permission" | "switch":
            return Arg(flag, action="store_true", default=None, help=help)
        case "duration":
            return duration(flag, f"{help} ({durations.typed(default)})" if default else help)
        case "count" | "budget":
            return Arg(flag, type=int, metavar="N", help=f"{help} ({default})" if default else help)
        case "speaker" | "command":
            return Arg(flag, metavar="SPEC" if setting.kind == "speaker" else "CMD", help=help)


SETTINGS = [_flag_for(name, setting) for name, setting in project_settings.SETTINGS.items()]


@command(
    NAME,
    *GOAL,
    Arg(
        "--workdir",
        metavar="DIR",
        help="the repository, by default this one; a missing or empty folder becomes one",
    ),
    Arg("--team", metavar="T", help="by default a leader, two developers and a reviewer"),
    Arg("--leader", metavar="W", help="the worker who leads"),
    *SETTINGS,
    flag("--foreground", "supervise in this terminal, and print the progress"),
    example="agora project start shop --goal 'Add a cart' --stop-condition 'Its tests pass'"
    " --check pytest --allow-unattended",
)
def start_project(shell: Shell, args: Args) -> int:
    """Put a team of coding agents to work on a goal, on branches of their own.

    With the name alone, it resumes a project whose supervisor has died. With --foreground it exits
    with 3 if the project was stopped before it was complete.
    """
    from agora.team import projects

    shell.unwind_when_ended()
    place = {"workdir": args.workdir, "team": args.team, "leader": args.leader}
    follow = _follower(shell) if args.foreground else None
    look = shell.spell(Step("project_status", name=args.name))
    try:
        status = projects.start(
            shell.client, args.name, **place, **_given(args), follow=follow, show=shell.progress
        )
    except KeyboardInterrupt:
        if not projects.is_active(shell.client, args.name):  # its check was still being tried
            shell.note(f"{args.name} was not started.")
            raise
        again, stop = (shell.spell(Step(f"{v}_project", name=args.name)) for v in ("start", "stop"))
        shell.note(f"Running jobs go on, and no more start. Resume: {again}\nOr end them: {stop}")
        raise
    if status.outcome:
        _ended(shell, status)
        return 0 if status.project.state == "completed" else 3
    project = status.project
    team = ", ".join(f"{w.handle} ({w.speaker or project.speaker or '?'})" for w in status.workers)
    lines = [
        f"{project.name} has started, with {team}.",
        f"Its work collects on the branch agora/{project.name}. Your checkout is left alone.",
        *status.holdups,
        f"See how it stands: {look}",
        f"Follow it: {shell.spell(Step('tail', thread=project.thread))}",
    ]
    shell.done(status, "\n".join(lines))
    return 0


@command(example="agora project list")
def projects(shell: Shell, args: Args) -> None:
    """List the projects."""
    from agora.square.teams.projects import projects
    from agora.team.projects import supervisor
    from agora.views.projects import listing

    found = shell.client.call(projects)
    supervisors = [supervisor(shell.client, project) for project in found]
    shell.table({"projects": found, "more": 0}, listing(found, supervisors))


@command(NAME, example="agora project status shop")
def project_status(shell: Shell, args: Args) -> None:
    """Show a project's goal, team, board and spend, and whatever holds it up."""
    from agora.team import projects
    from agora.views import projects as view

    status = projects.status(shell.client, args.name)
    shell.done(status, view.heading(status))
    if not shell.json:
        shell.table(status, *view.tables(status))
        shell.quote(view.words(status))


@command(NAME, example="agora project trigger shop")
def trigger_project(shell: Shell, args: Args) -> None:
    """Wake the leader now, and try again the workers and jobs that have failed."""
    from agora.team import projects
    from agora.views.projects import called

    status = projects.trigger(shell.client, args.name)
    shell.done(status, "\n".join([called(status.project), *status.holdups]))


@command(
    NAME,
    *GOAL,
    *SETTINGS,
    Arg(
        "--read-only",
        dest="allow_unattended",
        action="store_false",
        default=None,
        help="take --allow-unattended back, from each worker's next task",
    ),
    Arg("--full", dest="light", action="store_false", default=None, help="take --light back"),
    flag("--reactivate", "go on with a project that has ended, on a clean board"),
    example="agora project update shop --parallel 3 --max-runs 200",
)
def update_project(shell: Shell, args: Args) -> None:
    """Change a project's goal, limits or permissions.

    From an agent, a command, unattended work and a larger budget wait for `project approve`.
    """
    from agora.team import projects
    from agora.views.projects import updated

    if not args.reactivate and all(value is None for value in _given(args).values()):
        raise usage("Say what to change.", shell.name)
    status = projects.update(shell.client, args.name, **_given(args), reactivate=args.reactivate)
    project = status.project
    said = f"{project.name} is {project.state}. {updated(project, _given(args))}".strip()
    shell.done(status, "\n".join([said, *status.holdups]))


@command(
    NAME,
    *text("reason", "WHY", "the reason, for the team's thread"),
    example="agora project stop shop -m 'The plan has changed.'",
)
def stop_project(shell: Shell, args: Args) -> None:
    """End a project's workers, free their claims and archive its tasks. No work is deleted."""
    from agora.team import projects

    _ended(shell, projects.stop(shell.client, args.name, shell.text("reason", required=False)))


@command(
    NAME,
    Arg("--run", type=int, metavar="N", help="what that worker run printed"),
    example="agora project logs shop --run 3",
)
def logs(shell: Shell, args: Args) -> None:
    """Show the end of the supervisor's log, which names each job and its worker runs."""
    from agora.team import projects
    from agora.views.fence import ROOM

    log = projects.logs(shell.client, args.name, args.run)
    shell.done(log, f"The end of {log.file}:" if log.text else f"{log.file} is empty.")
    if log.text and not shell.json:
        shell.quote(log.text.encode()[-ROOM:].decode(errors="ignore").rstrip("\n"))


@command(
    NAME,
    flag("--yes", "allow whatever is asked for now"),
    Arg("--fingerprint", help="allow it only if it is what was shown with this fingerprint"),
    example="agora project approve shop",
)
def approve(shell: Shell, args: Args) -> int:
    """Show the commands and permissions that an agent has asked for, and allow them.

    Without a flag it asks first. Outside a terminal it only shows them, with their fingerprint.
    """
    from agora.team import projects
    from agora.views.projects import requested

    shown = projects.requests(shell.client, args.name)
    result = {"approved": False, "requests": shown, "fingerprint": shown.fingerprint}
    if not (shown.settings or shown.commands):
        shell.done(result, "Nothing waits for approval.")
        return 0
    if not shell.json:
        shell.quote(requested(shown))
    flagged = bool(args.yes or args.fingerprint)
    if agreed := flagged or shell.agrees("Allow all of this?"):
        projects.approve(shell.client, args.name, args.fingerprint or shown.fingerprint)
    again = shell.spell(Step("approve", name=shown.project, fingerprint=shown.fingerprint))
    waits = (
        f"Nothing was approved. To allow all of it: {again}\n"
        "To refuse a part, set it yourself with `agora project update` or `agora worker update`."
    )
    said = "Approved." if agreed else waits
    shell.done(result | {"approved": agreed}, said)
    return 0 if agreed else 1


def _given(args: Args) -> dict[str, Any]:
    return {arg.dest: getattr(args, arg.dest) for arg in (*GOAL, *SETTINGS)}


def _ended(shell: Shell, status: "ProjectStatus") -> None:
    from agora.views.projects import spent

    shell.done(status, spent(status))
    if not shell.json:
        shell.quote(status.outcome)


def _follower(shell: Shell) -> Callable[[Any], None]:
    """Make a callback that prints the team thread's new messages. It leaves no connection open."""
    from agora.square.talk.feed import feed
    from agora.team import projects, workdirs
    from agora.text import one_line

    client = shell.client
    cursor, begun = client.call(feed, None).cursor if workdirs.has_square(client) else 0, False

    def follow(project: Any) -> None:
        nonlocal cursor, begun
        with client:
            if not begun:
                begun = True
                for holdup in projects.status(client, project.name).holdups:
                    shell.note(holdup)
            said, cursor = client.call(feed, project.thread, cursor=cursor)
        for message in said:
            if message.data.get("event") not in _UNSAID:
                shell.note(f"{message.id} {message.author}: {one_line(message.body)}")

    return follow

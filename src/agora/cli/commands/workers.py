"""The `worker` and `team` commands."""

from agora.cli.parser import Arg, Args, command
from agora.cli.shell import Shell
from agora.square.teams import specs
from agora.square.teams import teams as team_rules
from agora.square.teams import workers as rules
from agora.square.teams.roles import ROLES
from agora.team import rosters, souls

NAME = Arg("name")
SPEAKERS = f"{', '.join(specs.HARNESSES)} (each with an optional :MODEL), or cmd:COMMAND"


@command(
    NAME,
    Arg("--role", required=True, help=", ".join(ROLES)),
    Arg("--speaker", default="", metavar="SPEC", help=f"{SPEAKERS}; by default the project's"),
    example="agora worker create rita --role reviewer --speaker codex",
)
def create_worker(shell: Shell, args: Args) -> None:
    """Make a worker: a seat with a role, a SOUL.md that you can edit, and notes of its own."""
    worker = shell.client.call(rules.create_worker, args.name, args.role, speaker=args.speaker)
    shell.done(_with_soul(shell, worker), rosters.created(shell.client, worker))


@command(
    NAME,
    Arg("--speaker", required=True, metavar="SPEC", help=f"{SPEAKERS}; '' for the project's"),
    example="agora worker update rita --speaker claude:opus",
)
def update_worker(shell: Shell, args: Args) -> None:
    """Give a worker another harness, model or command, from its next run."""
    worker = shell.client.call(rules.update_worker, args.name, args.speaker)
    shell.done(_with_soul(shell, worker), rosters.updated(worker))


@command(example="agora worker list")
def workers(shell: Shell, args: Args) -> None:
    """List the workers, and where each one's SOUL.md is."""
    found = shell.client.call(rules.workers)
    listing = {"workers": [_with_soul(shell, worker) for worker in found], "more": 0}
    shell.table(listing, rosters.workers(shell.client, found))


@command(NAME, example="agora worker remove rita")
def remove_worker(shell: Shell, args: Args) -> None:
    """Remove a worker, also from its teams. Its SOUL.md and notes are kept."""
    worker = shell.client.call(team_rules.remove_worker, args.name)
    shell.done(worker, rosters.removed(worker))


@command(Arg("role", nargs="?", help="print this one whole"), example="agora worker templates")
def templates(shell: Shell, args: Args) -> None:
    """List the roles, or print the SOUL.md that a role starts with."""
    if args.role is None:
        shell.done({"templates": souls.templates(), "more": 0}, rosters.roles())
    else:
        shell.done(found := souls.template(args.role), found.soul.rstrip())


@command(
    NAME,
    Arg("workers", nargs="+", metavar="WORKER", help="exactly one of them a leader"),
    example="agora team create core lena dev rita",
)
def create_team(shell: Shell, args: Args) -> None:
    """Make a team of workers that exist."""
    team = shell.client.call(team_rules.create_team, args.name, args.workers)
    shell.done(team, rosters.team_created(team))


@command(example="agora team list")
def teams(shell: Shell, args: Args) -> None:
    """List the teams."""
    found = shell.client.call(team_rules.teams)
    shell.table({"teams": found, "more": 0}, rosters.teams(found))


@command(NAME, example="agora team remove core")
def remove_team(shell: Shell, args: Args) -> None:
    """Remove a team. Its workers stay."""
    team = shell.client.call(team_rules.remove_team, args.name)
    shell.done(team, rosters.team_removed(team))


def _with_soul(shell: Shell, worker: rules.Worker) -> dict[str, object]:
    return {**worker._asdict(), "soul": souls.place(shell.client, worker)}

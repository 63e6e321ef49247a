"""The `worker` and `team` commands."""

from agora.cli.operations import command_for
from agora.cli.parser import Arg, Args, command
from agora.cli.shell import Shell
from agora.square.teams import specs
from agora.square.teams import teams as team_rules
from agora.square.teams import workers as rules
from agora.square.teams.roles import ROLES
from agora.square.teams.teams import Team
from agora.square.teams.workers import Worker
from agora.team import rosters, souls

SPEAKERS = (
    f"{', '.join(specs.HARNESSES)} (each with an optional :MODEL), acp:COMMAND or cmd:COMMAND"
)


@command_for(
    rules.create_worker,
    Arg("--role", required=True, help=", ".join(ROLES)),
    Arg("--speaker", metavar="SPEC", help=f"{SPEAKERS}; by default the project's"),
    example="agora worker create rita --role reviewer --speaker codex",
)
def create_worker(shell: Shell, worker: Worker) -> None:
    """Make a worker: a seat with a role, a SOUL.md that you can edit, and notes of its own."""
    shell.done(_with_soul(shell, worker), rosters.created(shell.client, worker))


@command_for(
    rules.update_worker,
    Arg("--speaker", required=True, metavar="SPEC", help=f"{SPEAKERS}; '' for the project's"),
    example="agora worker update rita --speaker claude:opus",
)
def update_worker(shell: Shell, worker: Worker) -> None:
    """Give a worker another harness, model or command, from its next run."""
    shell.done(_with_soul(shell, worker), rosters.updated(worker))


@command_for(rules.workers, example="agora worker list")
def workers(shell: Shell, found: list[Worker]) -> None:
    """List the workers, and where each one's SOUL.md is."""
    listing = {"workers": [_with_soul(shell, worker) for worker in found], "more": 0}
    shell.table(listing, rosters.workers(shell.client, found))


@command_for(team_rules.remove_worker, example="agora worker remove rita")
def remove_worker(shell: Shell, worker: Worker) -> None:
    shell.done(worker, rosters.removed(worker))


@command(Arg("role", nargs="?", help="print this one whole"), example="agora worker templates")
def templates(shell: Shell, args: Args) -> None:
    """List the roles, or print the SOUL.md that a role starts with."""
    if args.role is None:
        shell.done({"templates": souls.templates(), "more": 0}, rosters.roles())
    else:
        shell.done(found := souls.template(args.role), found.soul.rstrip())


@command_for(
    team_rules.create_team,
    Arg("workers", nargs="+", metavar="WORKER", help="exactly one of them a leader"),
    example="agora team create core lena dev rita",
)
def create_team(shell: Shell, team: Team) -> None:
    shell.done(team, rosters.team_created(team))


@command_for(team_rules.teams, example="agora team list")
def teams(shell: Shell, found: list[Team]) -> None:
    shell.table({"teams": found, "more": 0}, rosters.teams(found))


@command_for(team_rules.remove_team, example="agora team remove core")
def remove_team(shell: Shell, team: Team) -> None:
    shell.done(team, rosters.team_removed(team))


def _with_soul(shell: Shell, worker: rules.Worker) -> dict[str, object]:
    return {**worker._asdict(), "soul": souls.place(shell.client, worker)}

"""Setting up: `setup`, `path`, `init`, `config` and `doctor`."""

from textwrap import indent
from typing import TYPE_CHECKING

from agora.cli.operations import command_for
from agora.cli.parser import Arg, Args, command, flag, repeated, usage
from agora.cli.shell import Shell
from agora.known_harnesses import HARNESSES
from agora.refusal import Refusal
from agora.square.authority import settings as rules

if TYPE_CHECKING:
    from agora.harnesses.setup.run import SetupResult

NAMES = f"{', '.join(HARNESSES)}, generic or all"


@command(
    Arg("handle", nargs="?", metavar="HANDLE", help="names the sessions: HANDLE, HANDLE-2, ..."),
    repeated("--harness", "harnesses", "NAME", f"{NAMES}; by default those on PATH"),
    flag(
        "--trust", "also have the harnesses trust Agora's hooks here, and approve what it proposes"
    ),
    flag("--no-check", "propose .agora.toml without trying it"),
    flag("--user", "also write the user-level files that Hermes needs"),
    flag("--dry-run", "show the diff, and change nothing"),
    flag("--remove", "take out what setup put in"),
    example="agora setup ada --harness claude --harness codex --trust",
)
def setup(shell: Shell, args: Args) -> int:
    """Wire coding agents into this repository: tools, hooks, skill, rules and commit guard.

    Where there is no .agora.toml, it proposes one and tries it. Exit 1 if a file had to be left as
    it was. Only the admin can.
    """
    from agora.cli.commands import shipping
    from agora.harnesses.setup import run

    if args.remove and (args.handle or args.trust or args.user):
        raise usage("--remove takes out all that setup did, so give it only --harness.", "setup")
    outcome = run.setup(
        shell.client,
        args.handle,
        harnesses=[name.strip().lower() for given in args.harnesses for name in given.split(",")],
        flags=[name for name in ("trust", "user") if getattr(args, name)],
        remove=args.remove,
        dry_run=args.dry_run,
    )
    only_advice = outcome.generic and not outcome.harnesses
    parts = [] if only_advice else _account(outcome, args)
    if not shell.json:
        shell.done(outcome, "\n\n".join(filter(None, [*parts, outcome.generic.rstrip()])))
    _name_faults(shell, outcome)
    proposal = None
    if args.remove and not args.harnesses:
        shipping.withdraw(shell, args)
    elif not (args.remove or only_advice):
        proposal = shipping.propose(shell, args)
    if shell.json:
        shell.data(outcome._asdict() | {"config": proposal})
    return 1 if outcome.faults else 0


def after_invite(shell: Shell) -> None:
    """Wire the harnesses that are installed. The seat is taken, so nothing here is a failure."""
    from agora.harnesses.setup import run

    try:
        outcome = run.setup(shell.client)
    except Refusal as refusal:
        shell.warn(f"No harness was wired; `agora setup` does that. {refusal.message}")
        return
    say = shell.note if shell.json else shell.out
    say("\n\n".join(filter(None, _account(outcome, Args(dry_run=False, remove=False)))))
    _name_faults(shell, outcome)


def _name_faults(shell: Shell, outcome: "SetupResult") -> None:
    for fault in outcome.faults:
        paste = f", or add this yourself:\n{fault.paste}" if fault.paste else "."
        fix = fault.fix or f"Fix that and run this again{paste}"
        shell.note(f"agora: {fault.path} is left as it was: {fault.cause}.\nnext: {fix}")


def _account(outcome: "SetupResult", args: Args) -> list[str]:
    names = ", ".join(outcome.harnesses)
    if not outcome.changes:
        done = f"No file of {names} needs a change." if names else "Nothing is set up here."
    elif args.dry_run:
        done = "\n".join(change.diff for change in outcome.changes) + "\n\nNothing was changed."
    else:
        title = f"{'Removed' if args.remove else 'Set up'} {names}"
        lines = [f"{change.action}d {change.path}" for change in outcome.changes]
        done = _section(title + (", in part" if outcome.faults else ""), lines)
    return [done, _section("Limits", outcome.limits), _section("Still to do", outcome.steps)]


def _section(title: str, lines: list[str]) -> str:
    return f"{title}:\n" + indent("\n".join(lines), "  ") if lines else ""


SETTING = Arg("name", help=", ".join(rules.DEFAULTS))


@command(example='ls "$(agora path)/threads"')
def path(shell: Shell, args: Args) -> None:
    """Print the square's folder."""
    shell.done({"path": shell.client.path()}, shell.client.path())


@command(example="agora init")
def init(shell: Shell, args: Args) -> None:
    """Make the square now. Any other command would make it too."""
    from agora.client import upkeep

    folder = upkeep.init(shell.client)
    place = f"at {keyring.url}" if (keyring := shell.client.keyring) else f"in {folder}"
    shell.done({"path": folder}, f"The square is ready {place}.")


@command_for(rules.settings, example="agora config list")
def settings(shell: Shell, found: dict[str, int | str]) -> None:
    text = "\n".join(f"{name} {value}" for name, value in found.items())
    shell.done({"settings": found, "more": 0}, text)


@command_for(rules.get_setting, SETTING, example="agora config get rate_per_minute")
def get_setting(shell: Shell, value: int | str) -> None:
    shell.done({"name": shell.args.name, "value": value}, str(value))


@command_for(
    rules.set_setting, SETTING, Arg("value"), example="agora config set rate_per_minute 120"
)
def set_setting(shell: Shell, value: int | str) -> None:
    """Change a setting for every seat. Only the admin can."""
    shell.done({"name": shell.args.name, "value": value}, f"{shell.args.name} is now {value}.")


@command(
    flag("--full", "verify every message of a large square too; writers need not wait"),
    example="agora doctor",
)
def doctor(shell: Shell, args: Args) -> int:
    """Check the square and each harness's wiring. Exit 1 on a fault, with its fix."""
    from textwrap import indent

    from agora.client.doctor import examine
    from agora.harnesses.setup.report import harness_checks

    checks = examine(shell.client, args.full, shell.step) + harness_checks(shell.client)
    lines = [
        f"{'ok' if check.ok else 'FAULT':<6}{check.name:<10}{check.found}"
        + (f"\n{'':<6}{'fix':<10}{indent(check.fix, ' ' * 16).lstrip()}" if check.fix else "")
        for check in checks
    ]
    shell.done({"checks": checks, "more": 0}, "\n".join(lines))
    return 0 if all(check.ok for check in checks) else 1

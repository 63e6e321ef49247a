"""`setup`."""

from textwrap import indent
from typing import TYPE_CHECKING

from agora.cli.command import Arg, Args, command, flag, repeated, usage
from agora.cli.shell import Shell
from agora.refusal import Refusal

if TYPE_CHECKING:
    from agora.harnesses.setup.run import SetupResult

NAMES = "claude, codex, gemini, opencode, cursor, pi, hermes, generic or all"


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
    from agora.cli import shipping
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
        fix = fault.fix or f"Mend that and run this again{paste}"
        shell.note(f"agora: {fault.path} is left as it was: {fault.cause}.\nnext: {fix}")


def _account(outcome: "SetupResult", args: Args) -> list[str]:
    names = ", ".join(outcome.harnesses)
    if not outcome.changes:
        done = f"Nothing to change for {names}." if names else "Nothing is set up here."
    elif args.dry_run:
        done = "\n".join(change.diff for change in outcome.changes) + "\n\nNothing was changed."
    else:
        title = f"{'Removed' if args.remove else 'Set up'} {names}"
        lines = [f"{change.action}d {change.path}" for change in outcome.changes]
        done = _section(title + (", in part" if outcome.faults else ""), lines)
    return [done, _section("Limits", outcome.limits), _section("Still to do", outcome.steps)]


def _section(title: str, lines: list[str]) -> str:
    return f"{title}:\n" + indent("\n".join(lines), "  ") if lines else ""

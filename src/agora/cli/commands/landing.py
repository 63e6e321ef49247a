"""`land` and `sync`."""

from agora.cli.parser import Arg, Args, command, flag, text, usage
from agora.cli.shell import Shell
from agora.shipping import landing
from agora.shipping import sync as syncing
from agora.shipping.pulls import following
from agora.square.work import landings
from agora.square.work.landings import Landings
from agora.text import printable
from agora.views import landings as views
from agora.views.fence import ROOM, fence


@command(
    Arg("targets", nargs="*", metavar="BRANCH|SEAT|TASK", help="or a landing's id, such as L3"),
    flag("--all", "every worktree's branch that has new commits, and all that waits"),
    flag("--pr", "push it and open a pull request, or update that"),
    flag("--follow", "then pass on its comments and failed checks, until it is merged or closed"),
    *text("message", "MESSAGE", "commit what is uncommitted; with --reject, why"),
    flag("--reject", "send it back to its author; needs -m"),
    flag("--list", "show the queue, and the latest landings"),
    Arg("--show", metavar="ID", help="print the hunks that Agora resolved in a landing"),
    Arg("--undo", metavar="ID", help="revert a landing, with a new commit"),
    example="agora land login bo 3",
)
def land(shell: Shell, args: Args) -> int:
    """Merge branches onto the trunk, run the check on the result, and only then move the trunk.

    With no target, this worktree's branch. An agent's landing is checked and then waits for the
    person's `agora land`, unless .agora.toml says land = "auto" or "pr". Exit 0 if each has landed,
    waits for that approval, or is open as a pull request.
    """
    client, message = shell.client, shell.text("message", required=args.reject)
    alone = [args.list, args.show is not None, args.undo is not None]
    lands_nothing = args.list or args.show is not None or args.reject
    if (
        sum([*alone, args.reject, args.all]) > 1
        or (any(alone) and (args.targets or message))
        or (lands_nothing and (args.pr or args.follow))
    ):
        raise usage("Those options do not go together.", "land")
    if args.list:
        found = client.call(landings.landings)
        shell.table(found, views.table(found))
        return 0
    if args.show is not None:
        _show_hunks(shell, args.show)
        return 0
    if args.reject:
        _report(shell, landing.reject_landing(client, args.targets, message))
        return 0
    shell.unwind_when_ended()
    if args.undo is not None:
        found = landing.undo_landing(client, args.undo, pr=args.pr, show=shell.progress)
    else:
        found = landing.land(
            client, args.targets, message, all=args.all, pr=args.pr, show=shell.progress
        )
    if args.follow:
        found = _follow(shell, found)
    _report(shell, found)
    return int(not found.succeeded)


@command(example="agora sync")
def sync(shell: Shell, args: Args) -> int:
    """Bring the trunk into this worktree, and resolve conflicts as a landing does.

    Uncommitted edits stay uncommitted. Exit 1 if conflicts are left for you to fix.
    """
    shell.unwind_when_ended()
    done = syncing.sync(shell.client, show=shell.progress)
    shell.done(done, views.synced(done, printable if shell.styled else fence))
    return int(bool(done.conflicts))


def _report(shell: Shell, found: Landings) -> None:
    if shell.json or not found.landings:
        shell.done(found, "There is nothing to land.")
    else:
        shell.quote(views.outcomes(found))
        for name in landing.still_running(shell.client, found):
            shell.note(f"{name} still runs. To end it and remove its worktree: agora stop {name}")


def _follow(shell: Shell, found: Landings) -> Landings:
    pushed = [each for each in found.landings if each.pull_request and each.state in landings.OPEN]
    for each in pushed:
        shell.note(f"Following {each.pull_request} for {each.id}. Ctrl-C leaves it open.")
    if not any(each.pull_request for each in found.landings):
        shell.warn("There is no pull request to follow.")
    tell = (lambda said: shell.note(fence(said))) if shell.json else shell.quote
    return following.follow(shell.client, found, tell)


def _show_hunks(shell: Shell, id: str) -> None:
    found = shell.client.call(landings.show_landing, id)
    hunks = shell.client.call(landings.resolved_hunks, id)
    if shell.json or not hunks:
        result = {"landings": [found], "more": 0, "hunks": hunks}
        shell.done(result, f"Agora resolved no conflict in {found.id}.")
    else:
        whole = f"agora land --show {found.id} --json"
        shell.quote(hunks if shell.styled else views.cut(hunks, ROOM, whole))

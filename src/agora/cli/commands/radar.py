"""`radar`: show which branches collide."""

from agora.cli.parser import TIME_LIMIT, Arg, Args, command, duration, flag
from agora.cli.shell import Shell
from agora.shipping import radar as looking
from agora.shipping.radar import Radar
from agora.square.work.collisions import Collision
from agora.views import radar as views


@command(
    flag("--notify", "tell the seats of each new collision, in the thread radar"),
    flag("--watch", "keep looking, and print what changes"),
    duration("--interval", "the pause between looks with --watch (5s)", default=looking.INTERVAL),
    Arg(
        "--check",
        nargs="?",
        const=True,
        metavar="CMD",
        help="run this shell command, or else .agora.toml's check, on the merge of all worktrees",
    ),
    TIME_LIMIT,
    example="agora radar --check",
)
def radar(shell: Shell, args: Args) -> int:
    """Find collisions between worktrees. Exit 1 on a conflict or a failed check.

    It trial-merges their real changes, committed or not, and changes no file, index or ref.
    """
    shell.unwind_when_ended()
    given = {"notify": args.notify, "check": args.check, "time_limit": args.time_limit}
    if not args.watch:
        found = looking.radar(shell.client, **given, show=shell.progress)
        _show(shell, found, found.collisions, [])
        if args.check and not shell.json and all(c.kind != "check" for c in found.collisions):
            shell.out("The check passed" + (" on what merges." if found.failed else "."))
        return int(found.failed)
    before: dict[str, Collision] = {}
    for found in looking.watch_radar(shell.client, **given, interval=args.interval):
        now = {repr((c.kind, c.worktrees, c.holder)): c for c in found.collisions}
        new = [c for key, c in now.items() if c != before.get(key)]
        _show(shell, found, new, [c for key, c in before.items() if key not in now])
        before = now
    return 0


def _show(shell: Shell, found: Radar, new: list[Collision], gone: list[Collision]) -> None:
    shell.table(found, views.table(new, gone))
    if not shell.json and (failed := views.failed_checks(new)):
        shell.quote(failed)

"""`phase`."""

from agora.cli.command import Arg, Args, command, text, usage
from agora.cli.shell import Shell
from agora.square.state import phases
from agora.views import receipts
from agora.views import shared as views


@command(
    Arg("thread"),
    Arg("name", nargs="?", help="the phase to put in force"),
    Arg("--steward", metavar="HANDLE", help="by default the one before, or else you"),
    *text("note", "NOTE", "what the phase is for"),
    example="agora phase design review --steward bo -m 'No new features.'",
)
def phase(shell: Shell, args: Args) -> None:
    """Show which stage of a thread's work is in force, or set it.

    Anyone may set the first. After that, the steward, the thread's owner, a delegate with
    operational or an operator may.
    """
    if args.name is not None:
        note = shell.text("note", required=False)
        new = shell.client.call(
            phases.set_phase, args.thread, args.name, steward=args.steward, note=note
        )
        shell.done({"phase": new}, receipts.phase_set(new))
    elif (args.steward, args.note, args.file) != (None, None, None):
        raise usage("A steward or a note needs the phase's NAME.", shell.name)
    elif (found := shell.client.call(phases.phase, args.thread)) and not shell.json:
        shell.out(views.phase(found, shell.client.clock(), styled=shell.styled))
    else:
        shell.done({"phase": found}, views.NO_PHASE)

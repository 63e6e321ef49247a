"""`threads`, and the `thread` commands."""

from agora.cli.parser import Arg, Args, command, duration, flag
from agora.cli.shell import Shell
from agora.durations import spoken
from agora.square.talk import thread_management
from agora.views import people, receipts


@command(flag("--archived", "list the archived ones too"), example="agora threads")
def threads(shell: Shell, args: Args) -> None:
    """List the threads that you may read."""
    found = shell.client.call(thread_management.threads, archived=args.archived)
    shell.table({"threads": found, "more": 0}, people.threads(found, shell.client.clock()))


@command(
    Arg("name"),
    flag("--private", "only those you invite can read, search or list it"),
    Arg("--purpose", default="", metavar="TEXT", help="what it is for"),
    example="agora thread create release --private --purpose 'Plan 2.0'",
)
def create_thread(shell: Shell, args: Args) -> None:
    """Start a thread that you own."""
    thread = shell.client.call(
        thread_management.create_thread, args.name, private=args.private, purpose=args.purpose
    )
    shell.done(thread, receipts.created(thread))


@command(Arg("thread"), Arg("handles", nargs="+"), example="agora thread invite release bo cy")
def invite_to_thread(shell: Shell, args: Args) -> None:
    """Bring seats into a thread. In a private one, only its owner can."""
    thread = shell.client.call(thread_management.invite_to_thread, args.thread, args.handles)
    shell.done(thread, receipts.invited(thread))


@command(Arg("thread"), example="agora thread leave release")
def leave_thread(shell: Shell, args: Args) -> None:
    """Leave a thread. If you own it, it passes to the longest-standing member."""
    thread = shell.client.call(thread_management.leave_thread, args.thread)
    shell.done(thread, receipts.left(thread))


@command(
    Arg("thread"),
    duration("sla", "0 for the square's setting"),
    example="agora thread sla release 10m",
)
def set_sla(shell: Shell, args: Args) -> None:
    """Say how long an answer may take in a thread of yours, before it escalates."""
    thread = shell.client.call(thread_management.set_sla, args.thread, args.sla)
    shell.done(thread, f"An answer in {thread.name} is due in {spoken(thread.sla)}.")


@command(Arg("thread"), example="agora thread archive release")
def archive_thread(shell: Shell, args: Args) -> None:
    """Close a thread to new messages and drop it from the list. It can still be read."""
    thread = shell.client.call(thread_management.archive_thread, args.thread)
    shell.done(thread, f"{thread.name} is archived.")


@command(Arg("thread"), example="agora thread reopen release")
def reopen_thread(shell: Shell, args: Args) -> None:
    """Open an archived thread again."""
    thread = shell.client.call(thread_management.reopen_thread, args.thread)
    shell.done(thread, f"{thread.name} is open.")

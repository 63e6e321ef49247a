"""`threads`, and the `thread` commands."""

from agora.cli import listing
from agora.cli.operations import command_for
from agora.cli.parser import Arg, Args, command, flag
from agora.cli.shell import Shell
from agora.durations import spoken
from agora.square.talk import thread_management
from agora.square.talk.thread_management import Thread
from agora.views import people, receipts


@command(
    flag("--archived", "list the archived ones too"),
    listing.limit("threads"),
    example="agora threads",
)
def threads(shell: Shell, args: Args) -> None:
    """List the threads that you may read, the latest first."""
    asked, shown = listing.bound(args)
    found = shell.client.call(thread_management.threads, archived=args.archived, limit=asked)
    shell.table({"threads": found, "more": 0}, people.threads(found, shell.client.clock(), shown))


@command_for(
    thread_management.create_thread,
    Arg("--purpose", metavar="TEXT", help="what it is for"),
    private="only those you invite can read, search or list it",
    example="agora thread create release --private --purpose 'Plan 2.0'",
)
def create_thread(shell: Shell, thread: Thread) -> None:
    shell.done(thread, receipts.created(thread))


@command_for(thread_management.invite_to_thread, example="agora thread invite release bo cy")
def invite_to_thread(shell: Shell, thread: Thread) -> None:
    shell.done(thread, receipts.invited(thread))


@command_for(thread_management.leave_thread, example="agora thread leave release")
def leave_thread(shell: Shell, thread: Thread) -> None:
    shell.done(thread, receipts.left(thread))


@command_for(
    thread_management.set_sla,
    sla="0 for the square's setting",
    example="agora thread sla release 10m",
)
def set_sla(shell: Shell, thread: Thread) -> None:
    """Say how long an answer may take in a thread of yours, before it escalates."""
    shell.done(thread, f"An answer in {thread.name} is due in {spoken(thread.sla)}.")


@command_for(thread_management.archive_thread, example="agora thread archive release")
def archive_thread(shell: Shell, thread: Thread) -> None:
    shell.done(thread, f"{thread.name} is archived.")


@command_for(thread_management.reopen_thread, example="agora thread reopen release")
def reopen_thread(shell: Shell, thread: Thread) -> None:
    shell.done(thread, f"{thread.name} is open.")

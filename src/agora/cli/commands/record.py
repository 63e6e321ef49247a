"""`ledger`, `mirror`, `prune`, `backup`, `restore` and `migrate`."""

from agora.cli.parser import Arg, Args, command, duration, flag, usage
from agora.cli.shell import Shell
from agora.client import ledgers, upkeep
from agora.client import mirror as pages
from agora.text import counted, listed


@command(
    Arg("thread", nargs="?"),
    Arg("--verify", metavar="FILE", help="check an export, ours or another hub's, by itself"),
    flag("--witness", "record all heads in a git ref, to catch a later rewrite"),
    example="agora ledger design > design.json && agora ledger --verify design.json",
)
def ledger(shell: Shell, args: Args) -> int:
    """Print a thread's hash-chained transcript as JSON. Exit 1 if it is broken."""
    if sum(map(bool, (args.thread, args.verify, args.witness))) != 1:
        raise usage("Give one of THREAD, --verify FILE and --witness.", "ledger")
    if args.witness:
        witness = ledgers.witness(shell.client)
        shell.done(witness, f"Recorded {counted(witness.threads, 'head')} in {witness.ref}.")
        return 0
    if args.thread:
        transcript = ledgers.ledger(shell.client, args.thread)
        shell.data(transcript)
        return 0 if transcript.verified else 1
    verdict = ledgers.verify_ledger("/dev/stdin" if args.verify == "-" else args.verify)
    text = "Verified." if verdict.verified else f"Broken at {verdict.broken_at}: {verdict.reason}."
    if verdict.unchecked:
        text += (
            f" Another hub's tombstones are unchecked: {listed([*map(str, verdict.unchecked)])}."
        )
    shell.done(verdict, text)
    return 0 if verdict.verified else 1


@command(Arg("--out", metavar="DIR", help="where the pages go"), example="agora mirror --out notes")
def mirror(shell: Shell, args: Args) -> None:
    """Write a Markdown page for each thread that you may read, private ones too.

    Without --out, repair the square's own copy under threads/.
    """
    files = pages.mirror(shell.client, args.out)
    if args.out is None:
        text = f"Repaired {counted(len(files), 'file')}." if files else "The copy is whole."
    else:
        text = f"Wrote {counted(len(files), 'file')} to {args.out}."
    shell.done({"files": files, "more": 0}, text)


@command(
    duration("--before", "what is older than this, such as 30d", required=True),
    example="agora prune --before 30d",
)
def prune(shell: Shell, args: Args) -> int:
    """Pack old Markdown copies into a page a thread, under packed/, and delete old logs.

    Every message and chain stays in the record. Exit 1 if a broken chain was left alone.
    """
    from agora.client.pruning import prune_showing

    done = prune_showing(shell.client, args.before, shell.step)
    text = f"Packed {counted(done.files, 'file')} of {counted(done.threads, 'thread')},"
    text += f" and deleted {counted(done.logs, 'log')}."
    if done.broken:
        text += f" Left alone, since the chain is broken: {listed(done.broken)}."
        text += " Next: agora doctor --full"
    shell.done(done, text)
    return 1 if done.broken else 0


@command(Arg("file"), example="agora backup ~/square.db")
def backup(shell: Shell, args: Args) -> None:
    """Copy the whole record to one file, while others go on writing."""
    count = upkeep.backup(shell.client, args.file)
    result = {"file": shell.client.workspace.path(args.file), "messages": count}
    shell.done(result, f"Saved {counted(count, 'message')} to {args.file}.")


@command(
    Arg("file"),
    flag("--force", "replace a square that holds messages; its record is kept beside the new one"),
    example="agora restore ~/square.db",
)
def restore(shell: Shell, args: Args) -> None:
    """Replace the record with a backup."""
    restored = upkeep.restore(shell.client, args.file, force=args.force)
    former = f" The former record is {restored.former}." if restored.former else ""
    shell.done(restored, f"Restored {counted(restored.messages, 'message')}.{former}")


@command(
    Arg("--to", required=True, metavar="URL|sqlite", help="a PostgreSQL URL, or sqlite"),
    example="agora migrate --to 'postgresql://agora@db.example.org/team?schema=shop'",
)
def migrate(shell: Shell, args: Args) -> None:
    """Move the square into an empty PostgreSQL schema, or back to SQLite, while others wait."""
    moved = upkeep.migrate(shell.client, args.to)
    shell.done(
        moved,
        f"Moved {counted(moved.messages, 'message')} to {moved.record}."
        f" The former record is {moved.former}.",
    )

"""The health check. It changes nothing, and reports each fault with its fix."""

import os
import shlex
import shutil
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from agora.client import alerting, verifying
from agora.client.base import Client
from agora.client.git_hooks import GUARD, LINKS
from agora.client.verifying import Progress
from agora.git.command import Git, require_merges
from agora.record import migrations
from agora.record.database import ADDRESS, FILE, LOCK, Database, files
from agora.record.drives import network_drive
from agora.record.errors import damage
from agora.refusal import Refusal
from agora.square.sessions.joining import whoami
from agora.square.talk.ledger import disguised, ledger_heads
from agora.text import counted, listed

if TYPE_CHECKING:
    from agora.record.postgres.engine import Postgres

ROOM = 20_000_000  # bytes
SMALL = 16_000_000  # bytes of a database that is always read whole
FULL = "`agora doctor --full` verifies all"
MOVE = (
    "Move it to a local disk: `agora backup FILE`, point AGORA_HOME (or AGORA_DIR, if it is set)"
    " at a local folder, then `agora restore FILE`."
)
RESTORE = "Restore a backup: `agora restore FILE --force`. The present record is kept beside it."


class Check(NamedTuple):
    name: str
    ok: bool
    found: str
    fix: str | None


def doctor(client: Client, *, full: bool = False) -> list[Check]:
    """Check the square's path, rights, drive, record, chains and Markdown copy, git and alerts.

    In a large square it verifies the newest messages and a sample, and says so, unless `full`.
    """
    return examine(client, full, lambda _: None)


def examine(client: Client, full: bool, progress: Progress) -> list[Check]:
    return [*_square(client, full, progress), *_git(client), *_alerts(client)]


def _alerts(client: Client) -> list[Check]:
    if (faults := alerting.faults(client.workspace)) is None:
        return []
    failed = [
        Check("alerts", False, fault, "Fix that, then: agora notify test") for fault in faults
    ]
    return failed or [Check("alerts", True, "set up, and the last one did not fail", None)]


def _square(client: Client, full: bool, progress: Progress) -> list[Check]:
    checks: list[Check] = []
    try:
        folder, scope = client.location
        if client.remote:
            return _hub(client)
        exists = any(os.path.exists(os.path.join(folder, name)) for name in (FILE, ADDRESS))
        state = "" if exists else "; the first command will make it"
        checks.append(Check("square", True, f"{folder} (chosen by {scope}){state}", None))
        checks += _folder(folder)
        if exists:
            # One by one, so that a refusal keeps those before it.
            for check in _record(client, full, progress):
                checks.append(check)
    except Refusal as refusal:
        fix = refusal.next if isinstance(refusal.next, str) else RESTORE
        checks.append(Check("record" if checks else "square", False, refusal.message, fix))
    return checks


def _check(name: str, good: str, fault: str, fix: str) -> Check:
    return Check(name, False, fault, fix) if fault else Check(name, True, good, None)


def _git(client: Client) -> Iterator[Check]:
    if not (repository := client.workspace.repository):
        return
    try:
        require_merges(Git(repository.worktree, client.workspace.env))
        yield Check("git", True, "new enough for the radar and teams", None)
    except Refusal as refusal:
        yield Check("git", False, refusal.message, str(refusal.next))
        if refusal.code != "old_git":
            return
    try:
        yield from _git_hooks(client, repository.common)
    except Refusal as refusal:
        yield Check("git", False, refusal.message, str(refusal.next))
    except OSError as fault:
        yield Check("git", False, f"cannot read {fault.filename}", "Check its rights.")


def _git_hooks(client: Client, common: str) -> Iterator[Check]:
    """Check that each installed hook runs in every worktree.

    A hook counts as installed if its script exists.
    """
    from agora.client.hook_managers import Hooks

    for snippet, again in ((GUARD, "agora guard install"), (LINKS, "agora setup")):
        if not os.path.exists(os.path.join(common, snippet.script)):
            continue
        hooks = Hooks(client.workspace)
        advice, gaps = hooks.advice(snippet), hooks.gaps(snippet)
        if not gaps:
            yield Check("git", True, f"{snippet.title} runs in every worktree", advice or None)
            continue
        here = f"{hooks.here}/"
        files = listed(sorted({str(hook.path).removeprefix(here) for hook in gaps.values()}))
        found = (
            f"missing or out of date: {files}, so {snippet.title} does not run in every worktree"
        )
        fix = again if hooks.missing(snippet) else ""
        yield Check("git", False, found, "\n".join(filter(None, [fix, advice])) or again)


def _hub(client: Client) -> list[Check]:
    """Check the hub's address, key and version. Its record is checked on its own machine."""
    handle = client.call(whoami, recent=True).handle
    assert client.hub
    return [
        Check("square", True, f"{client.hub.url} (chosen by {client.location[1]})", None),
        Check("key", True, f"the hub knows it as {handle or 'its admin'}", None),
        _check("version", "the same as the hub's", client.hub.mismatch(), "Upgrade that side."),
    ]


def _folder(folder: str) -> Iterator[Check]:
    nearest = folder
    while not os.path.exists(nearest):
        nearest = os.path.dirname(nearest)
    if not os.path.isdir(nearest):
        yield Check(
            "folder", False, f"{nearest} is not a folder", "Move it, or name another square."
        )
        return
    paths = [nearest, os.path.join(folder, LOCK), *files(os.path.join(folder, FILE))]
    denied = [p for p in paths if os.path.exists(p) and not os.access(p, os.R_OK | os.W_OK)]
    yield _check(
        "rights",
        "this user can write there",
        f"cannot write to {listed(denied)}" if denied else "",
        "Allow writing there (in a sandbox, add it to the writable folders), or point AGORA_DIR"
        " at a writable folder for every seat.",
    )
    if nearest == folder:
        mode = os.stat(folder).st_mode & 0o777
        fault = f"other users can enter it (mode {mode:o})" if mode & 0o077 else ""
        yield _check(
            "privacy", "only this user can enter", fault, f"chmod 700 {shlex.quote(folder)}"
        )
    if os.path.exists(address := os.path.join(folder, ADDRESS)):
        fault = "other users can read it" if os.stat(address).st_mode & 0o077 else ""
        fix = f"chmod 600 {shlex.quote(address)}"
        yield _check("address", "only this user can read the database's URL", fault, fix)
    else:
        drive = network_drive(nearest)
        fault = f"a network drive ({drive}), whose locks SQLite cannot rely on" if drive else ""
        yield _check("drive", "a local disk", fault, MOVE)
    free = shutil.disk_usage(nearest).free
    found = f"{free // 1_000_000:,} MB free"
    yield _check("space", found, f"only {found}" if free < ROOM else "", "Free some space there.")


def _sqlite(database: Database, full: bool, progress: Progress) -> Iterator[Check]:
    journal = database.connection.execute("PRAGMA journal_mode").fetchone()[0]
    fault = "" if journal == "wal" else "the drive could not take a write-ahead log: safe, but slow"
    yield _check("journal", "write-ahead log", fault, MOVE)
    if not full and os.path.getsize(database.path) > SMALL:
        opens = f"opens, in format {migrations.VERSION}; not read whole: {FULL}"
        yield Check("record", True, opens, None)
        return
    progress("Reading the whole database")
    fault = f"damaged: {found}" if (found := damage(database.connection)) else ""
    yield _check("record", f"intact, in format {migrations.VERSION}", fault, RESTORE)


def _postgres(database: "Postgres") -> Iterator[Check]:
    with database.transaction(writing=False) as db:
        syncs = db.value("SELECT current_setting('fsync')") == "on"
    fault = "" if syncs else "the server's fsync is off, so a power cut can lose or damage anything"
    yield _check("journal", "the server syncs each commit", fault, "Set fsync = on in PostgreSQL.")
    yield Check("record", True, f"{database.server.place}, in format {migrations.VERSION}", None)


def _record(client: Client, full: bool, progress: Progress) -> Iterator[Check]:
    with client.database() as record:
        database = record.current()
        if isinstance(database, Database):
            checks = list(_sqlite(database, full, progress))
        else:
            checks = list(_postgres(database))
    yield from checks
    if not checks[-1].ok:
        return
    verified, total, broken, wrong = verifying.verify(client, full=full, progress=progress)
    chains, copy = "all verify", "the copy matches the record"
    if verified < total:
        part = f"{verified:,} of {total:,} messages"
        chains = f"every head, and {part}, the newest and a sample; {FULL}"
        copy += " for those messages"
    if broken:
        readable = client.call(ledger_heads)
        broken = [name if name in readable else disguised(name) for name in broken]
    fix = f"`agora ledger THREAD` shows where. {RESTORE}"
    yield _check("chains", chains, f"broken: {listed(broken)}" if broken else "", fix)
    if not broken:
        fault = f"{counted(len(wrong), 'file')} missing, edited or stray" if wrong else ""
        yield _check("markdown", copy, fault, "agora mirror")

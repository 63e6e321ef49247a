"""Backing a square up and restoring it, also over a damaged record."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agora.record import backups

from support import bodies, eventually, refused


@pytest.fixture
def file(machine):
    return machine.root / "square.db"


@pytest.fixture
def record(machine, file):
    """The record of a square with one message, backed up to `file`, that nobody has open."""
    with machine.client("ada") as ada:
        ada.post("design", "Use Redis.")
        ada.backup(file)
        return Path(ada.path(), "record.db")


def wipe_the_messages(record):
    with closing(sqlite3.connect(record)) as db:
        sql = "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = ?"
        page, size = db.execute(sql, ["messages"]).fetchone()
    content = bytearray(record.read_bytes())
    content[(page - 1) * size : page * size] = bytes(size)
    record.write_bytes(content)


def replace(old, new):
    return lambda record: record.write_bytes(record.read_bytes().replace(old, new))


DAMAGE = {
    "overwritten": lambda record: record.write_bytes(b"not a database" * 1000),
    "emptied": lambda record: record.write_bytes(b""),
    "cut short": lambda record: record.write_bytes(record.read_bytes()[:20_000]),
    "a page wiped": wipe_the_messages,
    "a garbled schema": replace(b"CREATE TABLE messages", b"CREATE T\xffBLE messages"),
    "a garbled text": replace(b"Use Redis.", b"Use \xffedis."),
}


def test_a_backup_carries_everything_to_another_square(machine, ada, bo, person, file):
    ada.post("design", "Use Redis.", to=["bo"])
    ada.dm("bo", "Between us.")
    count = person.backup(file)

    assert machine.client(square="other").restore(file) == (count, None)

    moved = machine.client(square="other", env={"AGORA_SESSION": "bo"})
    assert bodies(moved.inbox(unread=True)) == ["Use Redis.", "Between us."]
    assert bodies(moved.search("redis")) == ["Use Redis."]
    assert moved.ledger("design") == bo.ledger("design")
    assert file.stat().st_mode & 0o077 == 0
    assert [found.name for found in machine.root.glob("square.db*")] == ["square.db"]


def test_restoring_over_messages_takes_force_and_keeps_what_was_there(machine, record, file):
    ada = machine.client("ada")
    ada.post("design", "Or Postgres.")

    assert "--force" in machine.run("restore", file, code=1).stderr
    assert bodies(ada.read("design")) == ["Use Redis.", "Or Postgres."]

    former = machine.run("restore", file, "--force", "--json").json["former"]
    assert bodies(ada.read("design")) == ["Use Redis."]
    ada.restore(former, force=True)
    assert bodies(ada.read("design")) == ["Use Redis.", "Or Postgres."]


def test_a_post_that_races_a_restore_is_not_lost(machine, record, file, monkeypatch):
    back_up_current, racers = backups._back_up_current, []

    def with_a_post_after_it(*args, **kwargs):
        kept = back_up_current(*args, **kwargs)
        racer = machine.start("post", "design", "-m", "Just now.", AGORA_HANDLE="bo")
        racers.append(racer)
        eventually(lambda: racer.poll() is not None or f" {racer.pid} " in waiting_for_locks())
        return kept

    def waiting_for_locks():
        return "".join(line for line in locks.read_text().splitlines() if "->" in line)

    if not (locks := Path("/proc/locks")).exists():
        pytest.skip("only Linux shows who waits for a lock")
    monkeypatch.setattr(backups, "_back_up_current", with_a_post_after_it)

    machine.client().restore(file, force=True)

    assert racers[0].wait() == 0
    assert bodies(machine.client().read("design")) == ["Use Redis.", "Just now."]


def test_a_restore_brings_the_markdown_copy_into_line(machine, record, file):
    machine.client("ada").post("later", "This is not in the backup.")
    (record.parent / "threads/design/000001.md").write_text("Edited.")

    machine.run("restore", file, "--force")

    [copy] = record.parent.glob("threads/*/*")
    assert copy.read_text().endswith("Use Redis.\n")


def test_an_agent_can_neither_back_up_nor_restore(machine, record, file, bo):
    with refused("admin_only"):
        bo.backup(machine.root / "mine.db")
    with refused("admin_only"):
        bo.restore(file, force=True)
    assert not (machine.root / "mine.db").exists()


def test_a_backup_replaces_only_an_earlier_backup(machine, record, file):
    ada = machine.client("ada")
    ada.post("design", "Or Postgres.")

    assert ada.backup(file) == 2
    for wrong in ("README.md", ".", "no/such/folder.db", record, f"{record}-wal"):
        with refused("bad_file"):
            ada.backup(wrong)
    assert machine.git("status", "--porcelain").stdout == ""


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_record_is_refused_named_and_recovered(machine, record, file, damage):
    DAMAGE[damage](record)
    damaged, good = record.read_bytes(), file.read_bytes()

    refusal = machine.run("read", "design", code=1).stderr
    assert f"{record.parent} is damaged" in refusal
    assert "agora doctor" in refusal
    report = machine.run("doctor", code=1).stdout
    assert "damaged" in report
    assert "agora restore FILE --force" in report
    assert "damaged" in machine.run("backup", file, code=1).stderr
    assert file.read_bytes() == good
    assert "--force" in machine.run("restore", file, code=1).stderr

    former = machine.run("restore", file, "--force", "--json").json["former"]

    assert Path(former).read_bytes() == damaged
    with machine.client("ada") as ada:
        assert ada.post("design", "Back again.").seq == 2
        assert all(check.ok for check in ada.doctor())


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_backup_is_refused(machine, record, file, damage):
    DAMAGE[damage](file)

    with refused("bad_backup"):
        machine.client().restore(file, force=True)
    assert bodies(machine.client().read("design")) == ["Use Redis."]


def test_a_client_that_stays_open_follows_a_recovery(machine, record, file):
    wipe_the_messages(record)
    ada = machine.client("ada")
    with refused("damaged_record"):
        ada.read("design")

    machine.run("restore", file, "--force")
    ada.post("design", "Back again.")

    assert "Back again." in machine.run("read", "design").stdout


@pytest.mark.sqlite
def test_no_table_has_the_shape_that_sqlites_integrity_check_takes_for_damage(ada):
    """SQLite 3.40 finds false NULLs in a WITHOUT ROWID table whose key is not its first columns."""
    with ada.database() as record, record.transaction(writing=False) as db:
        tables = db.column("SELECT name FROM sqlite_master WHERE sql LIKE '%WITHOUT ROWID'")
        keys = {name: db.column("SELECT pk FROM pragma_table_info(?)", name) for name in tables}

    assert len(keys) > 10
    assert [name for name, key in keys.items() if key != sorted(key, key=lambda n: n or 99)] == []

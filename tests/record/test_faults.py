"""Disks that are full, read-only or far away, and each fault that `doctor` reports."""

import os
import shlex
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from agora.record import database, migrations

from support import Sandbox, bodies, refused


@pytest.fixture
def sandbox(machine):
    return Sandbox(machine)


@pytest.fixture
def square(machine):
    """The folder of a square with one message, which nobody has open."""
    with machine.client("ada") as ada:
        ada.post("design", "Use Redis.")
        return Path(ada.path())


def faults(client):
    return {check.name: check for check in client.doctor() if not check.ok}


def edit(square, sql):
    with closing(sqlite3.connect(square / "record.db", isolation_level=None)) as db:
        db.execute(sql)


def move_as_advised(machine, client, fault):
    for words in ("agora backup FILE", "AGORA_HOME", "agora restore FILE"):
        assert words in fault.fix
    client.backup(machine.root / "moving.db")
    moved = machine.client("ada", env={"AGORA_HOME": str(machine.root / "local")})
    moved.restore(machine.root / "moving.db")
    return moved


@pytest.mark.parametrize("leaving", [0, 32, 64])
def test_a_full_disk_is_refused_and_the_square_works_afterwards(machine, sandbox, leaving):
    sandbox.small_home()
    sandbox.sh("agora post design -m Before.")
    sandbox.fill(leaving)

    refusal = sandbox.sh(f"agora post design -m {'x' * 60_000}", code=1)
    assert f"The disk that holds {machine.client().path()} is full" in refusal
    report = sandbox.sh("agora doctor", code=1)
    assert "FAULT space" in report
    assert "restore" not in report

    assert "design#2" in sandbox.sh("rm ~/filler; agora post design -m After.; agora doctor")


@pytest.mark.parametrize("leaving", [0, 8, 48, 88])
def test_a_disk_that_fills_while_the_square_is_made_leaves_no_half_of_one(sandbox, leaving):
    sandbox.small_home()
    sandbox.fill(leaving)

    assert "is full" in sandbox.sh("agora post design -m First.", code=1)

    assert "design#1" in sandbox.sh("rm ~/filler; agora post design -m First.; agora doctor")
    assert sandbox.sh('cat "$(agora path)/.gitignore"') == "*\n"


def test_a_backup_to_a_full_disk_keeps_the_earlier_one(machine, sandbox):
    square = {"AGORA_DIR": str(machine.root / "square")}
    sandbox.small_home()
    sandbox.sh("agora post design -m Hello.; agora backup ~/square.db", **square)
    before = sandbox.sh("cksum ~/square.db*")
    sandbox.fill(leaving=16)

    refusal = sandbox.sh("agora backup ~/square.db", code=1, **square)

    assert f"Cannot write {machine.home}/square.db" in refusal
    assert sandbox.sh("cksum ~/square.db*") == before


def test_a_read_only_home_is_refused_until_writing_is_allowed(machine, square, sandbox):
    sandbox.read_only('"$HOME"')

    for command in ("post design -m Hello.", "inbox", "join", "watch --inbox --timeout 1"):
        assert f"cannot write to {square}" in sandbox.sh(f"agora {command}", code=1)
    report = sandbox.sh("agora doctor", code=1)
    assert f"FAULT rights    cannot write to {square}" in report
    assert "restore" not in report

    sandbox.sh('umount "$HOME"')
    assert "design#2" in sandbox.sh("agora post design -m Hello.; agora doctor")


def test_a_sandbox_that_allows_only_the_workspace_can_hold_the_square_there(machine, sandbox):
    sandbox.read_only('"$HOME"')
    sandbox.read_only(".git")

    refusal = sandbox.sh("agora post design -m Hello.", code=1)
    assert f"cannot write to {machine.client().path()}" in refusal
    assert "AGORA_DIR" in refusal
    assert sorted(os.listdir(machine.repo)) == [".git", "README.md"]  # no second, private room

    inside = {"AGORA_DIR": str(machine.repo / ".agora")}
    sandbox.sh("agora join --handle bo", AGORA_HANDLE="", AGORA_SESSION="bo", **inside)
    sandbox.sh("agora post design --to bo -m Hello.; agora doctor", **inside)
    assert "Hello." in machine.run("inbox", AGORA_SESSION="bo", **inside).stdout
    assert machine.git("status", "--porcelain").stdout == ""


@pytest.mark.parametrize("kind", ["9p", "nfs4"])
def test_a_network_drive_gets_a_safe_journal_and_advice(machine, monkeypatch, kind):
    drive = SimpleNamespace(mountpoint=str(machine.home), fstype=kind)
    mounts = [*psutil.disk_partitions(all=True), drive]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    ada = machine.client("ada")

    ada.post("design", "Use Redis.")

    assert not list(Path(ada.path()).glob("*-wal"))
    found = faults(ada)
    assert kind in found["drive"].found
    moved = move_as_advised(machine, ada, found["drive"])
    assert bodies(moved.read("design")) == ["Use Redis."]
    assert faults(moved) == {}


@pytest.mark.parametrize("failure", ["declined", "no shared memory"])
def test_a_failing_switch_to_wal_falls_back_to_a_safe_journal(machine, monkeypatch, failure):
    connect = sqlite3.connect

    def failing(path, *args, **options):
        if failure == "declined":  # this driver of SQLite's has no write-ahead log
            return connect(f"file:{path}?vfs=unix-dotfile", *args, uri=True, **options)
        os.symlink("no/such/place", f"{path}-shm")
        return connect(path, *args, **options)

    def on_first_open(path, *args, **options):
        monkeypatch.undo()
        return failing(path, *args, **options)

    monkeypatch.setattr("agora.record.database.sqlite3.connect", on_first_open)
    ada = machine.client("ada")

    ada.post("design", "Use Redis.")
    machine.run("post", "design", "-m", "Agreed.", AGORA_HANDLE="bo")

    [fault] = faults(ada).values()
    assert "write-ahead log" in fault.found
    moved = move_as_advised(machine, ada, fault)
    assert bodies(moved.read("design")) == ["Use Redis.", "Agreed."]
    assert faults(moved) == {}


def test_another_programs_lock_is_waited_for_only_so_long(machine, square, monkeypatch):
    monkeypatch.setattr(database, "BUSY_TIMEOUT", 0.05)
    ada = machine.client("ada")

    with closing(sqlite3.connect(square / "record.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with refused("busy_record", str(square)):
            ada.post("design", "Hello.")

    assert ada.post("design", "Hello.").seq == 2


def test_a_record_from_a_newer_version_is_refused_and_untouched(machine, square):
    backup = machine.root / "old.db"
    machine.run("backup", backup)
    edit(square, f"PRAGMA user_version = {migrations.VERSION + 1}")

    def contents():
        return {file: file.read_bytes() for file in square.rglob("*") if file.is_file()}

    before = contents()
    for words in (
        ["post", "design", "-m", "Hello."],
        ["read"],
        ["mirror"],
        ["doctor"],
        ["backup", backup],
        ["restore", backup, "--force"],
    ):
        done = machine.run(*words, code=1, AGORA_HANDLE="ada")
        assert "Upgrade Agora" in done.stdout + done.stderr
    assert contents() == before


def test_a_client_that_stays_open_notices_a_newer_version(ada):
    edit(Path(ada.path()), f"PRAGMA user_version = {migrations.VERSION + 1}")

    with refused("newer_record"):
        ada.post("design", "Hello.")


def test_a_client_that_stays_open_follows_a_square_that_was_made_anew(machine, ada):
    shutil.rmtree(ada.path())
    machine.run("post", "design", "-m", "A new start.", AGORA_HANDLE="bo")

    ada.post("design", "Hello.")

    assert "Hello." in machine.run("read", "design").stdout


def test_doctor_makes_nothing(machine):
    assert "FAULT" not in machine.run("doctor").stdout
    assert not (machine.home / ".agora").exists()


def test_doctor_outside_a_repository_says_how_to_name_a_square(machine):
    assert "--square NAME" in faults(machine.client(cwd=machine.home))["square"].fix
    assert faults(machine.client(cwd=machine.home, square="plans")) == {}


@pytest.mark.parametrize("folder", ["README.md", "README.md/square"])
def test_doctor_names_a_file_that_stands_where_the_square_should(machine, folder):
    assert "agora doctor" in machine.run("init", code=1, AGORA_DIR=folder).stderr

    [fault] = faults(machine.client(env={"AGORA_DIR": folder})).values()

    assert fault.found == f"{machine.repo}/README.md is not a folder"


def test_doctor_closes_a_square_that_others_can_enter(machine, square):
    square.chmod(0o755)

    subprocess.run(shlex.split(faults(machine.client())["privacy"].fix), check=True)

    assert faults(machine.client()) == {}


def test_doctor_finds_a_rewritten_message_and_a_restore_undoes_it(machine, square):
    machine.run("backup", machine.root / "square.db")
    edit(square, "UPDATE messages SET body = 'Use Mongo.'")

    fault = faults(machine.client())["chains"]
    assert "design" in fault.found
    assert "agora restore FILE --force" in fault.fix

    machine.run("restore", machine.root / "square.db", "--force")
    assert faults(machine.client()) == {}


@pytest.mark.parametrize(
    "spoil",
    [
        Path.unlink,
        lambda copy: copy.write_text("Use Mongo."),
        lambda copy: copy.with_name("000002.md").write_text("Never said."),
    ],
    ids=["missing", "edited", "stray"],
)
def test_doctor_finds_a_wrong_markdown_copy_and_mirror_fixes_it(machine, square, spoil):
    spoil(square / "threads/design/000001.md")

    fault = faults(machine.client())["markdown"]
    assert fault.found.startswith("1 file ")

    machine.run(*fault.fix.split()[1:])
    assert faults(machine.client()) == {}

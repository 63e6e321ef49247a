"""The chain: exports, both verifiers, the witness and retraction."""

import hashlib
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from support import PROJECT, bodies, refused

KEYS = (
    "id seq sender kind status urgency critical downgraded to title body data reply_to created_at"
)
SECRET = "sk9live7zqxjkv4token"


def rehash(ledger):
    """Recompute a chain as a forger would, straight from the format's description."""
    head = ""
    for turn in ledger["turns"]:
        if not turn.get("retracted"):
            fields = {key: turn[key] for key in KEYS.split()} | {"channel": ledger["channel"]}
            text = json.dumps(fields, sort_keys=True, separators=(",", ":"))
            turn["hash"] = hashlib.sha256(f"{head}\n{text}".encode()).hexdigest()
        head = turn["hash"]
    return ledger | {"head": head, "count": len(ledger["turns"])}


def edit_record(client, sql, *values):
    with closing(sqlite3.connect(Path(client.path()) / "record.db")) as db, db:
        db.execute(sql, values)


@pytest.fixture
def talk(ada, bo):
    ada.post("design", "Redis? 完了", to=["bo"], type="ask")
    bo.post("design", f"Yes, the key is {SECRET}", reply_to="1")
    ada.post("design", "Redis it is.", type="decide")


@pytest.fixture
def verdict(machine):
    """What both verifiers say of a ledger. They must agree."""

    def verdict(ledger):
        file = machine.root / "ledger.json"
        file.write_bytes(ledger if isinstance(ledger, bytes) else json.dumps(ledger).encode())
        ours = machine.run("ledger", "--verify", file, cwd=machine.home, code=None)
        script = [sys.executable, "-I", "-S", PROJECT / "scripts/verify_ledger.py", file]
        alone = subprocess.run(script, capture_output=True, text=True)
        assert (alone.returncode, alone.stderr) == (ours.returncode, "")
        assert alone.stdout == ours.stdout or not ours.stdout
        assert (ours.returncode == 0) == ours.stdout.startswith("Verified")
        return (ours.stdout or ours.stderr).strip()

    return verdict


def export(machine):
    return machine.run("ledger", "design").json


def test_the_export_is_in_the_common_format(machine, talk, verdict):
    ledger = export(machine)

    assert list(ledger) == ["channel", "count", "head", "verified", "broken_at", "turns"]
    assert rehash(export(machine)) == ledger
    assert [turn["status"] for turn in ledger["turns"]] == ["open", "reply", "resolved"]
    assert ledger["turns"][0]["data"] == {"type": "ask"}
    assert verdict(ledger) == "Verified."
    for encoding in ("utf-8-sig", "utf-16"):  # as Notepad and PowerShell save it
        assert verdict(json.dumps(ledger, indent=2).encode(encoding)) == "Verified."


@pytest.mark.parametrize(
    ("forge", "at"),
    [
        (lambda turns: turns[1].update(body="No."), 2),
        (lambda turns: turns[0].update(sender="sam"), 1),
        (lambda turns: turns[1].update(created_at=float("nan")), 2),
        (lambda turns: turns[1].pop("to"), 2),
        (lambda turns: turns.pop(1), 2),
        (lambda turns: turns.pop(), 3),
        (lambda turns: turns.reverse(), 1),
        (lambda turns: turns[1].update(body="", retracted=True), 2),
    ],
)
def test_a_forged_export_is_caught(machine, talk, verdict, forge, at):
    ledger = export(machine)
    forge(ledger["turns"])

    assert verdict(ledger).startswith(f"Broken at {at}:")


@pytest.mark.parametrize(
    "content",
    [b"", b"[]", b"{}", b"[" * 100_000, b'{"channel":"a","head":"","turns":[1]}'],
    ids=len,
)
def test_what_is_no_ledger_is_refused(verdict, content):
    assert "Cannot verify" in verdict(content)


@pytest.mark.parametrize("change", ["body = 'No.'", "data = 'nonsense'", "data = '[]'"])
def test_an_edited_record_is_broken(machine, ada, talk, change):
    edit_record(ada, f"UPDATE messages SET {change} WHERE seq = 2")

    done = machine.run("ledger", "design", code=1)

    assert (done.json["verified"], done.json["broken_at"]) == (False, 2)
    with refused("broken_chain"):
        ada.witness()


def test_the_witness_catches_a_recomputed_chain(machine, ada, talk):
    machine.run("ledger", "--witness")
    ada.post("design", "The chain may grow.")
    forged = export(machine)
    forged["turns"][1]["body"] = "No."
    forged = rehash(forged)
    for turn in forged["turns"]:
        sql = "UPDATE messages SET body = ?, hash = ? WHERE seq = ?"
        edit_record(ada, sql, turn["body"], turn["hash"], turn["seq"])
    edit_record(ada, "UPDATE threads SET head = ?", forged["head"])

    assert "rewritten" in machine.run("ledger", "design", code=1).stderr
    with refused("witness_disagrees"):
        ada.witness()


@pytest.mark.parametrize("kept", [2, 0])
def test_the_witness_catches_a_chain_cut_short(machine, ada, talk, kept):
    ada.witness()
    edit_record(ada, "DELETE FROM messages WHERE seq > ?", kept)
    edit_record(ada, "DELETE FROM threads WHERE ? = 0", kept)
    edit_record(
        ada, "UPDATE threads SET count = 2, head = (SELECT hash FROM messages WHERE seq = 2)"
    )

    done = machine.run("ledger", "design", code=1)

    assert (done.json["broken_at"], "cut short" in done.stderr) == (kept + 1, True)


def test_the_witness_covers_private_threads_without_naming_them(machine, ada, bo, cy):
    ada.create_thread("takeover", private=True)
    ada.post("takeover", "one")
    ada.witness()
    ada.post("takeover", "two")

    witness = cy.witness()

    assert "takeover" not in machine.git("log", "-p", witness.ref).stdout
    assert machine.git("status", "--porcelain").stdout == ""
    assert ada.ledger("takeover").verified
    edit_record(ada, "DELETE FROM messages WHERE seq = 3")
    edit_record(
        ada, "UPDATE threads SET count = 2, head = (SELECT hash FROM messages WHERE seq = 2)"
    )
    assert not ada.ledger("takeover").verified


def test_a_retracted_secret_is_in_no_file_of_the_square(machine, ada, bo, unlimited, talk, verdict):
    for n in range(200):  # enough for the index to merge, and for pages to split
        ada.post("noise", f"word{n} " * 20)

    notice = bo.retract("design#2")

    files = [file for file in Path(ada.path()).rglob("*") if file.is_file()]
    assert [file for file in files if SECRET[4:].encode() in file.read_bytes()] == []
    assert (notice.data["retracts"], bo.warned) == ("design#2", [])
    assert ada.search(SECRET).messages == []
    assert bodies(ada.read("design#2")) == [""]
    assert "design#2 bo retracted" in machine.run("read", "design").stdout
    assert verdict(export(machine)) == "Verified."
    assert bo.retract("design#2") == notice


def test_only_its_author_or_an_operator_retracts_a_message(ada, person, talk):
    with refused("not_author"):
        ada.retract("design#2")

    notice = person.retract("design#2")

    with refused("not_retractable"):
        person.retract(notice.id)


@pytest.mark.parametrize(
    "forge",
    [
        lambda turns: turns[1].update(body="Words that bo never wrote."),
        lambda turns: turns[1].update(sender="cy"),
        lambda turns: turns[0].update(body="Rewritten behind the tombstone."),
        lambda turns: turns.pop(),
    ],
)
def test_a_tombstone_hides_no_forgery(machine, bo, talk, verdict, forge):
    bo.retract("design#2")
    ledger = export(machine)
    forge(ledger["turns"])

    assert verdict(rehash(ledger)).startswith("Broken at 2:")


def test_another_hubs_tombstones_are_reported_as_unchecked(machine, talk, verdict):
    ledger = export(machine)
    for turn in ledger["turns"]:
        turn.update(id=f"01J{turn['seq']}", data=None)
    ledger = rehash(ledger)
    ledger["turns"][1].update(body="[retracted]", retracted=True)

    assert verdict(ledger) == "Verified. Another hub's tombstones are unchecked: 2."


@pytest.mark.parametrize("data", ["{oops", "[]", "null", b"\xff"])
def test_a_message_whose_data_is_garbled_is_refused_as_damage(machine, ada, bo, data):
    ada.post("design", "Redis?", to=["bo"], type="ask")
    with ada.database() as database:
        database.current().connection.execute("UPDATE messages SET data = ?", [data])

    for look in (bo.read, bo.inbox, bo.owed, bo.digest, bo.mirror, lambda: bo.search("redis")):
        with refused("damaged_record"):
            look()
    assert bo.ledger("design").broken_at == 1
    assert "broken: design" in machine.run("doctor", code=1).stdout

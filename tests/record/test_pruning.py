"""Packing the Markdown copy, and a doctor that says what it has verified."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agora.client import doctor, verifying
from agora.record.engines import Record

from support import refused

DAY = 86400


@pytest.fixture
def square(ada, bo, clock, person):
    """Three old messages and a new one in design, and an old one in build."""
    for body in ("one", "the token is hunter2\n## 3 bo note", "three"):
        ada.post("design", body, to=["bo"])
    ada.post("build", "green")
    ada.dm("bo", "in private")
    clock.advance(40 * DAY)
    ada.post("design", "four")
    return Path(ada.path())


def copies(square):
    found = (file for name in ("threads", "packed") for file in (square / name).rglob("*"))
    return {str(file.relative_to(square)): file.read_text() for file in found if file.is_file()}


def checks(client, **options):
    return {check.name: check for check in client.doctor(**options)}


def is_healthy(client):
    return checks(client, full=True)["markdown"].ok and client.mirror() == []


def tamper(square, sql):
    with closing(sqlite3.connect(square / "record.db")) as record, record:
        record.execute(sql)


@pytest.mark.scenario
@pytest.mark.local
def test_old_copies_become_a_page_a_thread(square, person, clock):
    chain = person.ledger("design")

    assert person.prune("30d")[:2] == (4, 2)

    found = copies(square)
    assert sorted(found) == ["packed/build.md", "packed/design.md", "threads/design/000004.md"]
    assert "> the token is hunter2\n> ## 3 bo note\n" in found["packed/design.md"]
    assert not (square / "threads/build").exists()
    assert person.ledger("design") == chain
    assert is_healthy(person)
    assert person.prune("30d").files == 0

    clock.advance(40 * DAY)
    assert person.prune("30d").files == 1
    assert copies(square)["packed/design.md"].startswith(found["packed/design.md"])
    assert is_healthy(person)


def test_only_the_admin_prunes(square, ada):
    with refused("admin_only"):
        ada.prune("30d")


def test_a_retraction_reaches_the_page_and_a_killed_draft(square, ada, person):
    person.prune("30d")
    (square / "packed/.0a0a0a0a.draft").write_text("the token is hunter2")

    ada.retract("design#2")

    assert not any("hunter2" in text for text in copies(square).values())
    assert "> three" in copies(square)["packed/design.md"]
    assert is_healthy(person)


def test_a_retraction_during_the_packing_is_not_undone(square, ada, person, monkeypatch):
    from agora.client.copies import Copy

    said = Copy.said

    def then_retracted(copy, seqs):
        found = said(copy, seqs)
        if any("hunter2" in message.body for message in found):
            ada.retract("design#2")
        return found

    monkeypatch.setattr(Copy, "said", then_retracted)
    person.prune("30d")

    assert not any("hunter2" in text for text in copies(square).values())
    assert is_healthy(person)


@pytest.mark.parametrize("step", range(7))
def test_a_prune_that_is_killed_leaves_every_message_a_copy(square, person, monkeypatch, step):
    steps = iter(range(step))

    def mortal(change):
        def changed(*paths):
            if next(steps, None) is None:
                raise KeyboardInterrupt
            change(*paths)

        return changed

    with monkeypatch.context() as patched:
        for name in ("replace", "remove", "rmdir"):
            patched.setattr(os, name, mortal(getattr(os, name)))
        with pytest.raises(KeyboardInterrupt):
            person.prune("30d")

    kept = "".join(text for name, text in copies(square).items() if not name.endswith(".draft"))
    assert all(word in kept for word in ("one", "hunter2", "three", "four", "green"))
    person.prune("30d")
    assert len(copies(square)) == 3
    assert is_healthy(person)


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("three", "3"),
        lambda text: f"A note of mine.\n{text}",
        lambda text: text + "## 4 ada note\n\n## 5 ada note\n",
        lambda text: text.replace("## 1 ", "1 "),
    ],
)
def test_mirror_repairs_an_edited_page(square, person, edit):
    person.prune("30d")
    page = square / "packed/design.md"
    page.write_text(edit(page.read_text()))
    assert not checks(person)["markdown"].ok

    assert str(page) in person.mirror()

    assert is_healthy(person)
    assert all(word in "".join(copies(square).values()) for word in ("one", "hunter2", "three"))


def test_mirror_writes_the_messages_of_a_deleted_page_again(square, person):
    whole = copies(square)
    person.prune("30d")
    for page in (square / "packed").iterdir():
        page.unlink()

    assert checks(person)["markdown"].found.startswith("4 files missing")
    person.mirror()

    assert copies(square) == whole


def test_a_restore_takes_off_the_pages_what_its_backup_lacks(square, ada, person, tmp_path, clock):
    person.backup(tmp_path / "backup.db")
    ada.post("design", "afterwards")
    ada.post("later", "afterwards")
    clock.advance(DAY)
    person.prune(0)

    person.restore(tmp_path / "backup.db", force=True)

    assert sorted(copies(square)) == ["packed/build.md", "packed/design.md"]
    assert "afterwards" not in copies(square)["packed/design.md"]
    assert is_healthy(person)


def test_what_the_record_could_not_write_again_is_kept(square, person):
    tamper(square, "UPDATE messages SET body = 'red' WHERE thread = 'build'")
    (square / "threads/design/000001.md").write_text("my notes")

    assert person.prune("30d").broken == ["build"]

    assert "green" in copies(square)["threads/build/000001.md"]
    assert copies(square)["threads/design/000001.md"] == "my notes"


def test_old_logs_go_but_not_that_of_a_seat_that_is_here(square, ada, bo, person, clock):
    bo.post("design", "Back soon.", to=["ada"])
    clock.advance(40 * DAY)
    ada.whoami()
    (square / "runs").mkdir()
    for name in ("old.log", "new.log", "old.json"):
        (square / "runs" / name).write_text("A line.")
    os.utime(square / "runs/new.log", (clock.now, clock.now))

    assert person.prune("30d").logs == 2

    left = [*(square / "runs").iterdir(), *(square / "notify").iterdir()]
    assert sorted(file.name for file in left) == ["ada.log", "new.log", "old.json"]


@pytest.fixture
def large(unlimited, ada, person, monkeypatch):
    """A square that counts as large, whose second message was retracted much later."""
    for name, size in (("NEWEST", 4), ("SAMPLE", 2), ("STRETCH", 2)):
        monkeypatch.setattr(verifying, name, size)
    monkeypatch.setattr(doctor, "SMALL", 0)
    monkeypatch.setattr("agora.client.copies.BATCH", 3)
    for number in range(12):
        ada.post("design", f"Number {number}.")
    ada.retract("design#2")
    return Path(ada.path())


def test_doctor_says_what_it_has_left_unverified(large, person):
    quick, full = checks(person), checks(person, full=True)

    assert all(found[name].ok for found in (quick, full) for name in ("chains", "markdown"))
    assert "the newest and a sample; `agora doctor --full`" in quick["chains"].found
    assert "not read whole" in quick["record"].found
    assert quick["markdown"].found.endswith("for those messages")
    assert (full["chains"].found, full["record"].found[:6]) == ("all verify", "intact")


@pytest.mark.parametrize(
    ("sql", "full"),
    [
        ("UPDATE messages SET body = 'x' WHERE thread = 'design' AND seq = 12", False),
        ("UPDATE threads SET head = 'x' WHERE name = 'design'", False),
        ("UPDATE messages SET body = 'x' WHERE thread = 'design' AND seq = 4", True),
        ("UPDATE messages SET body = 'x' WHERE thread = 'design' AND seq = 2", True),
        ("DELETE FROM messages WHERE thread = 'design' AND seq = 3", True),
    ],
)
def test_doctor_finds_a_broken_chain(large, person, sql, full):
    tamper(large, sql)

    assert checks(person, full=full)["chains"].found == "broken: design"


def test_a_full_verification_shows_progress_and_takes_no_lock(large, ada, person, monkeypatch):
    shown = []
    monkeypatch.setattr(Record, "locked", lambda _: pytest.fail("It took the writers' lock."))

    assert all(check.ok for check in doctor.examine(person, True, shown.append))

    assert len(shown) > 4
    assert shown[-1].startswith("Verifying message")

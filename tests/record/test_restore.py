"""What a restore keeps in force."""

import pytest

from agora.square.authority.keys import digest
from agora.square.call import Caller
from agora.square.dispatcher import Request
from agora.square.sessions.joining import whoami

from support import bodies, refused


@pytest.fixture
def admin(machine):
    return machine.client()


def holder(admin, key):
    return admin.transport.run(Request(whoami, Caller(key=digest(key)), {}))[0].handle


@pytest.mark.scenario
@pytest.mark.local
def test_revoked_keys_and_bans_stay_in_force(machine, admin, person, ada, bo, cy):
    kim, lee, max_ = (admin.register(handle).key for handle in ("kim", "lee", "max"))
    ada.post("design", "Before.")
    ada.claim("cart.py")
    person.delegate("cy", ["moderation"], ttl=3600)
    admin.backup(file := machine.root / "backup.db")
    ada.post("design", "After.")
    admin.revoke_key("kim")
    new = admin.rotate_key("lee").key
    person.ban("ada", "Spam.")
    person.kick("bo", "Loud.", thread="design", ttl=600)
    person.ban(machine.agent("late").whoami().handle, "Spam.")
    person.undelegate("cy")

    admin.restore(file, force=True)

    assert bodies(person.read("design"))[:2] == ["Before.", "bo stays kicked from design. Loud."]
    for ended in (kim, lee):
        with refused("bad_key"):
            holder(admin, ended)
    assert [holder(admin, new), holder(admin, max_)] == ["lee", "max"]
    with refused("blocked"):
        ada.post("design", "Back.")
    assert [(b.handle, b.reason) for b in person.blocks()] == [
        ("ada", "Spam."),
        ("bo", "Loud."),
        ("late", "Spam."),
    ]
    assert person.claims() == person.delegations() == []
    (said,) = admin.warned
    assert "kim's old key" in said
    assert "the ban of ada" in said
    assert person.ledger("square").verified
    machine.clock.advance(minutes=11)
    assert bo.post("design", "Quieter.")


@pytest.mark.scenario
@pytest.mark.local
def test_a_restore_names_the_retracted_text_that_it_brings_back(machine, admin, ada):
    early, secret = (ada.post("design", text) for text in ("Oops.", "The password is hunter2."))
    ada.retract(early.id)
    admin.backup(file := machine.root / "backup.db")
    ada.retract(secret.id)
    ada.retract(ada.post("design", "Not in the backup.").id)

    admin.restore(file, force=True)

    assert "The password is hunter2." in bodies(ada.read("design"))
    (said,) = admin.warned
    assert "retracted text of design#2. Erase it again with `agora retract ID`." in said


def test_a_newer_backup_brings_its_own_keys_and_revives_none(machine, admin):
    old = admin.register("kim").key
    admin.backup(early := machine.root / "early.db")
    new = admin.rotate_key("kim").key
    admin.backup(late := machine.root / "late.db")
    standby = machine.client(square="standby")
    standby.restore(early)
    assert "check `agora key list`" in standby.warned[0]

    standby.restore(late, force=True)

    assert holder(standby, new) == "kim"
    with refused("bad_key"):
        holder(standby, old)


def test_a_backup_of_another_square_takes_over_nothing(machine, admin, person, ada):
    other = machine.client(square="other")
    key = other.register("kim").key
    other.backup(file := machine.root / "other.db")
    person.ban("ada", "Spam.")

    admin.restore(file, force=True)

    assert (holder(admin, key), admin.blocks()) == ("kim", [])

"""Private and direct threads, and looking after a thread."""

import os

import pytest

from agora import Page

from support import bodies, refused

pytestmark = pytest.mark.scenario


@pytest.fixture(params=["private", "direct"])
def secret(request, ada, bo):
    if request.param == "direct":
        return ada.dm("bo", "the launch date")
    ada.create_thread("plans", private=True, purpose="launch")
    ada.invite_to_thread("plans", ["bo"])
    return ada.post("plans", "the launch date", to=["bo"])


def test_its_members_read_it(secret, bo):
    assert bo.inbox().messages[-1] == bo.read(secret.thread).messages[-1] == secret
    assert secret in bo.search("launch").messages
    assert [thread.name for thread in bo.threads()] == [secret.thread]


@pytest.mark.parametrize("outsider", ["cy", "person"])
def test_others_can_neither_read_search_nor_list_it(secret, outsider, request, machine):
    other = request.getfixturevalue(outsider)

    assert other.threads(archived=True) == other.mirror(machine.root / "pages") == []
    assert other.read() == other.read(unread=True) == other.search("launch") == Page([], 0)
    assert other.feed(cursor=0).messages == other.feed(secret.thread, cursor=0).messages == []
    for look in (other.read, other.ledger, other.leave_thread, other.archive_thread):
        with refused("no_such_thread"):
            look(secret.thread)
    for look in (other.read, other.retract):
        with refused("no_such_thread"):
            look(secret.id)
    with refused("not_a_member"):
        other.post(secret.thread, "Let me in.")
    assert not os.path.exists(os.path.join(other.path(), "threads"))


def test_an_outsider_cannot_be_addressed_into_it(secret, ada, cy):
    with refused("not_a_member"):
        ada.post(secret.thread, "psst", to=["cy"])

    assert "cy" not in ada.post(secret.thread, "psst @cy").to
    assert ada.warned == [f"cy cannot read {secret.thread}, and was not told."]
    assert cy.inbox().messages == []


def test_a_direct_thread_is_the_same_from_both_ends(ada, bo):
    first = ada.dm("@bo", "one")
    bo.post(first.thread, "two")

    assert bodies(ada.read("@bo")) == bodies(bo.read("@ada")) == ["one", "two"]
    assert bodies(ada.inbox()) == ["two"]
    with refused("own_seat"):
        ada.dm("ada", "hello me")
    with refused("direct_thread"):
        ada.invite_to_thread(first.thread, ["bo"])


def test_the_owner_invites_and_ownership_passes_on(ada, bo, cy):
    assert ada.create_thread("plans", private=True, purpose="2.0")[:5] == (
        "plans",
        "private",
        "ada",
        False,
        "2.0",
    )
    with refused("last_member"):
        ada.leave_thread("plans")
    ada.invite_to_thread("plans", ["bo"])
    with refused("not_owner"):
        bo.invite_to_thread("plans", ["cy"])
    bo.post("plans", "for you", to=["ada"])

    assert ada.leave_thread("plans").owner == "bo"

    assert ada.inbox().messages == ada.threads() == []
    assert bo.invite_to_thread("plans", ["cy"]).members == ["bo", "cy"]
    assert bodies(cy.inbox()) == ["bo invited cy to plans."]


def test_an_archived_thread_is_read_but_not_written(ada, bo, person):
    ada.post("design", "one")
    with refused("not_owner"):
        bo.archive_thread("design")

    ada.archive_thread("design")

    with refused("archived"):
        bo.post("design", "two")
    assert (bo.threads(), len(bo.threads(archived=True))) == ([], 1)
    assert bodies(bo.read("design")) == ["one", "ada archived design."]
    person.reopen_thread("design")
    assert bo.post("design", "two").seq == 4


def test_a_taken_or_reserved_name_cannot_be_created(ada, bo):
    ada.post("design", "one")

    for name in ("design", "square"):
        with refused("thread_exists"):
            bo.create_thread(name, private=True)

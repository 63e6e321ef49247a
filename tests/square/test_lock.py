"""No legal input makes one hold of the writers' lock long. Work is counted in function calls."""

import sys
from contextlib import contextmanager, suppress

import pytest

from agora import Refusal
from agora.record.database import Database
from agora.square.call import BATCH, STEPS_UNDER_LOCK, writes
from agora.square.messaging import messages, threads
from agora.square.sessions.lifecycle import note_told
from agora.square.work import guard
from agora.square.work.collisions import Collision, Report, report_changes, report_collisions

from support import refused

pytestmark = pytest.mark.usefixtures("unlimited")
GLOBS = [f"*{'a' * 150}b{number}*" for number in range(10)]
PATHS = [f"{'a' * 300}{number}" for number in range(10)]


@pytest.fixture
def holds(monkeypatch):
    """The number of calls that each hold of the lock has made."""
    counts, locked = [], Database.locked

    def count(*_):
        counts[-1] += 1

    @contextmanager
    def counted(self):
        with locked(self):
            counts.append(0)
            sys.setprofile(lambda _, event, __: event.endswith("call") and count())
            try:
                yield
            finally:
                sys.setprofile(None)

    monkeypatch.setattr(Database, "locked", counted)
    return counts


def assert_brief(holds, most=100_000):
    assert 0 < max(holds) < most


@writes
def fill(call, count):
    thread = threads.for_writing(call, "design")
    for _ in range(count):
        messages.append(call, thread, "note", "A note.", to=["bo"])
    call.copies.clear()


@pytest.mark.slow
def test_long_globs_are_matched_against_long_paths_outside_it(ada, bo, clock, holds):
    ada.claim(GLOBS, ttl=60, share=["bo"])
    assert len(bo.claim(PATHS, share=["ada"])) == 10
    bo.call(guard.before_edit, PATHS)
    assert len(ada.claim(GLOBS, "Mine.", take=True, ttl=60)) == 10
    with refused("not_held"):
        bo.release([*PATHS, f"{PATHS[0]}x"])
    assert len(bo.release(PATHS)) == 10
    clock.advance(minutes=2)

    assert bo.claims() == []
    assert_brief(holds, STEPS_UNDER_LOCK // 2)


@pytest.mark.scenario
def test_a_claim_that_was_worked_out_outside_it_is_still_refused(ada, bo):
    ada.claim(GLOBS)

    with refused("already_claimed"):
        bo.claim([*PATHS[:3], f"{'a' * 200}b7"])
    assert {claim.owner for claim in bo.claims()} == {"ada"}


def test_too_many_overlaps_at_once_are_refused(ada, bo):
    ada.claim([f"*a{number}*" for number in range(101)])

    with refused("too_large", "pairs of paths"):
        bo.claim([f"*b{number}*" for number in range(100)], "Mine.", take=True)


def test_a_read_does_not_run_under_it_to_note_presence_or_a_deadline(ada, bo, clock, request):
    ada.call(fill, 300)
    ada.claim("cart.py", ttl=60)
    clock.advance(minutes=5)
    holds = request.getfixturevalue("holds")

    assert bo.ledger("design").count == 300

    assert_brief(holds, 3000)
    assert (bo.claims(), bo.roster()[0].seen_at) == ([], clock())


@pytest.mark.slow
@pytest.mark.parametrize("way_to_mark", ["read", "inbox", "ack", "hook"])
def test_a_long_page_is_marked_in_batches(ada, bo, request, way_to_mark):
    ada.call(fill, count := 8 * BATCH)
    ids = [f"design#{seq + 1}" for seq in range(count)]
    holds = request.getfixturevalue("holds")

    {
        "read": lambda: bo.read("design", limit=count),
        "inbox": lambda: bo.inbox(unread=True, limit=count),
        "ack": lambda: bo.ack(ids),
        "hook": lambda: bo.call(note_told, whole=ids),
    }[way_to_mark]()

    assert_brief(holds, 40_000)
    assert bo.whoami().unread == 0


def test_mentions_in_a_long_text_are_found_outside_it(ada, bo, holds):
    assert ada.post("design", "@a " * 20_000 + "@bo").to == ["bo"]

    assert_brief(holds)


def test_a_long_typo_is_not_compared_with_every_claim(ada, holds):
    ada.claim([f"{'ab' * 90}{number}" for number in range(100)])

    with suppress(Refusal):
        ada.release(["ba" * 90])

    assert_brief(holds)


@pytest.mark.slow
def test_large_reports_are_compared_outside_it(machine, ada, holds):
    machine.client().register("kim")
    paths = [f"file{number}.py" for number in range(200)]
    pairs = [(f"/w{one}", f"/w{other}") for one in range(30) for other in range(one)]
    found = [Collision("conflict", ["ada"], [*pair], paths, [*pair]) for pair in pairs]
    reports = [Report(f"/w{number}", "", paths) for number in range(30)]

    assert len(ada.call(report_collisions, "/shop", found)) == 1
    ada.call(report_changes, "/shop", reports, notify=True)
    assert len(ada.call(report_changes, "/copy", reports, notify=True)) == 900

    assert_brief(holds)

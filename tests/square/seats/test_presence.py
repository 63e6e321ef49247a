"""Who can be reached."""

import pytest

from agora.square.sessions import lifecycle, waking

from support.hook_sessions import presence

pytestmark = pytest.mark.scenario


def test_presence_follows_a_session(ada, bo, clock):
    states = [presence(ada, "bo").state]
    for event in (
        lifecycle.start_session,
        lifecycle.begin_turn,
        lifecycle.end_turn,
        lifecycle.end_session,
        lifecycle.begin_turn,
    ):
        bo.call(event)
        states.append(presence(ada, "bo").state)
    clock.advance(hours=2)

    assert states == ["active", "idle", "working", "idle", "offline", "working"]
    assert presence(ada, "bo").state == "offline"


def test_a_listener_that_died_goes_stale(ada, bo, clock):
    bo.call(waking.arm_listener, "token")
    clock.advance(80)
    bo.call(waking.hear_wake, "token")
    clock.advance(80)
    assert presence(ada, "bo").listener == "armed"

    clock.advance(80)

    assert presence(ada, "bo").listener == "stale"


def test_who_and_status_flag_a_seat_that_left_owing(machine, ada, bo):
    ada.claim("a.py")
    ada.post("design", "Which port?", to=["bo"], type="ask")
    bo.call(lifecycle.end_session)

    who, status = (machine.run(name, AGORA_SESSION="ada").stdout for name in ("who", "status"))

    for out in (who, status):
        assert "bo | offline, OWES ANSWERS | none | 1 | 1 |" in out
        assert "STALE: its listener died" in out
    assert "1 claim, 1 open question" in status
    assert sum(seat["stranded"] for seat in machine.run("who", "--json").json["seats"]) == 1


def test_the_seat_of_a_killed_session_is_free_the_next_day(machine, clock):
    def start(id):
        return machine.client(env={"AGORA_SESSION": id}).call(lifecycle.start_session)

    assert [start("one"), start("two")] == ["main", "main-2"]
    clock.advance(hours=13)
    assert start("three") == "main"


def test_a_seat_with_two_sessions_keeps_its_claims_until_both_have_ended(machine):
    one, two = (machine.client("ada", env={"AGORA_SESSION": id}) for id in "12")
    one.call(lifecycle.start_session), two.call(lifecycle.start_session)
    one.claim("a.py")

    two.call(lifecycle.end_session)
    assert one.claims()
    one.call(lifecycle.end_session)
    assert not one.claims()

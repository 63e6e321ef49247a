"""Runs and their seats, and the measure of consensus."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agora.square.deciding.consensus import consensus, contenders
from agora.square.talk import runs

from support import bodies, refused

scenario = pytest.mark.scenario


def begin(client, **more):
    thread = client.start_run("panel", "A panel.", roles=["x", "y"], plan={"n": 1}, **more).thread
    return thread, client.lead_run(thread).term


@scenario
def test_a_turn_is_sealed_until_its_round_closes(machine, ada, bo):
    run = begin(ada)
    ada.save_turn(*run, "1 y", "y", "A walrus.", facts={"vote": "walrus"}, usage={"calls": 2})
    assert not ada.save_turn(*run, "1 y", "y", "A second try.")
    ada.save_turn(*run, "1 x", "x", "A seal.", usage={"calls": 1})

    again = ada.lead_run("panel-1")
    shown = [again, ada.read(), bo.read("panel-1"), ada.ledger("panel-1"), ada.search("walrus")]
    assert "walrus" not in repr(shown)
    assert not [f for f in machine.home.rglob("*.md") if "walrus" in Path(f).read_text()]
    assert (again.plan, again.sealed, again.usage) == ({"n": 1}, ["1 x", "1 y"], {"calls": 3})

    posted = ada.close_round("panel-1", again.term, ["1 x", "1 y"])
    assert [(m.author, m.body) for m in posted] == [
        ("panel-1:x", "A seal."),
        ("panel-1:y", "A walrus."),
    ]
    assert posted[1].data == {"turn": {"vote": "walrus", "key": "1 y", "usage": {"calls": 2}}}
    assert ada.close_round("panel-1", again.term, ["1 x", "1 y"]) == posted
    assert bodies(ada.read("panel-1", unread=True)) == ["A seal.", "A walrus."]
    assert bo.ledger("panel-1").verified


@scenario
def test_a_round_is_posted_whole_or_not_at_all(ada):
    run = begin(ada)
    ada.save_turn(*run, "a", "x", "One.")

    with refused("no_such_turn"):
        ada.close_round(*run, ["a", "b"])
    assert bodies(ada.read("panel-1")) == ["A panel."]


@scenario
def test_only_the_owner_or_an_operator_speaks_for_a_run_and_one_at_a_time(ada, bo, person):
    run = begin(ada)
    for deed in (
        lambda: bo.lead_run("panel-1"),
        lambda: bo.save_turn(*run, "k", "x", "Hi."),
        lambda: bo.close_round(*run, []),
        lambda: bo.refer_run("panel-1", "Well?"),
    ):
        with refused("not_owner"):
            deed()

    person.save_turn("panel-1", person.lead_run("panel-1").term, "k", "x", "Hi.")
    with refused("taken_over"):
        ada.close_round(*run, ["k"])


def test_a_runs_seats_are_nobody_to_the_rest_of_the_square(machine, ada, bo, person):
    run = begin(ada)
    keys = [str(n) for n in range(30)]
    for key in keys:  # more than the rate limit allows a seat
        ada.save_turn(*run, key, "x", "Hm.")
        ada.close_round(*run, [key])
    ada.refer_run("panel-1", "Well?")

    assert {s.handle for s in bo.roster()} == {s.handle for s in bo.who()} == {"ada", "bo", "sam"}
    assert bo.open_vote("panel-1", "Which?", ["a", "b"]).waiting == ["ada", "sam"]
    assert bo.post("panel-1", "Why?", type="ask", reply_to="panel-1#2").to == []
    person.post("all", "Stop.", critical=True)
    assert not list(machine.home.rglob("*panel-1:*"))  # a delivery leaves a line in a seat's file
    for deed in (
        lambda: bo.join("panel-1:x"),
        lambda: bo.dm("panel-1:x", "Psst."),
        lambda: machine.client("panel-1:x").whoami(),
        lambda: machine.client(acting_as="panel-1:x").whoami(),
    ):
        with refused("bad_name"):
            deed()


def test_a_persons_run_is_no_burst_and_a_pause_holds_a_members(machine, ada, person):
    mine, hers = begin(person), begin(ada)
    for key in "abcdefgh":
        person.save_turn(*mine, key, "x", "Hm.")
        person.close_round(*mine, [key])
    assert not [m for m in person.read().messages if m.data.get("event") == "operator_burst"]

    person.pause("Lunch.")
    assert ada.save_turn(*hers, "k", "x", "Paid for, so kept.")
    with refused("paused"):
        ada.close_round(*hers, ["k"])


def test_what_a_run_stores_is_bounded_and_cannot_pose_as_the_squares(ada, monkeypatch):
    run = begin(ada)
    for code, deed in [
        ("too_large", lambda: ada.start_run("p", "Hi.", roles=[f"r{n}" for n in range(41)])),
        ("too_large", lambda: ada.start_run("p", "Hi.", plan={"a": "x" * 300_000})),
        ("too_large", lambda: ada.save_turn(*run, "k" * 201, "x", "Hi.")),
        ("too_large", lambda: ada.save_turn(*run, "k", "x", "Hi.", facts={"a": "x" * 70_000})),
        ("too_large", lambda: ada.save_turn(*run, "k", "x", "Hi.", usage={"a" * 300: 1})),
        ("too_large", lambda: ada.close_round(*run, ["k"] * 41)),
        ("bad_value", lambda: ada.save_turn(*run, "k", "x", "Hi.", facts={"a": "\0"})),
        ("bad_usage", lambda: ada.save_turn(*run, "k", "x", "Hi.", usage={"calls": -1})),
        ("no_such_role", lambda: ada.save_turn(*run, "k", "ada", "Hi.")),
        ("not_a_run", lambda: ada.lead_run(ada.post("plain", "Hi.").thread)),
    ]:
        with refused(code):
            deed()

    ada.save_turn(*run, "k", "x", "Hi.", facts={"operator": True, "critical": True})
    assert list(ada.close_round(*run, ["k"])[0].data) == ["turn"]
    monkeypatch.setattr(runs, "TURNS", 1)
    with refused("too_large", "turns a run"):
        ada.save_turn(*run, "more", "x", "Hi.")


def test_the_owner_can_retract_a_turn_which_ends_the_replay(ada, bo):
    run = begin(ada)
    ada.save_turn(*run, "k", "x", "The password is hunter2.", facts={"said": "hunter2"})
    (turn,) = ada.close_round(*run, ["k"])
    with refused("not_author"):
        bo.retract(turn.id)

    ada.retract(turn.id)

    assert not [
        f
        for f in Path(ada.path()).rglob("*")
        if f.is_file() and f.suffix == ".md" and "hunter2" in f.read_text()
    ]
    with refused("retracted", "cannot be replayed"):
        ada.lead_run("panel-1")


def measured(votes, seats):
    return consensus("ABCD", [tuple(map("ABCD".index, vote)) for vote in votes.split()], seats)


@pytest.mark.parametrize(
    ("votes", "seats", "level", "leader", "tied"),
    [
        ("A A A", 3, "strong", "A", "A"),
        ("A A B", 3, "working", "A", "AB"),
        ("A A", 3, "working", "A", "A"),
        ("A A A A B B", 6, "working", "A", "AB"),
        ("A A A B B", 5, "partial", "A", "AB"),
        ("A A A A A", 8, "partial", "A", "A"),
        ("AB BC CB", 3, "partial", "B", "ABC"),
        ("AD AD BD BA", 4, "partial", "A", "AB"),
        ("AB BC CA", 3, "none", None, "ABC"),
        ("AD BD", 3, "none", None, "AB"),
        ("A A", 4, "no quorum", None, "A"),
        ("", 3, "no quorum", None, ""),
    ],
)
def test_the_levels(votes, seats, level, leader, tied):
    found = measured(votes, seats)

    assert (found.level, found.leader, "".join(contenders(found))) == (level, leader, tied)


@given(st.lists(st.permutations(range(4)), max_size=8), st.permutations("ABCD"), st.integers(0, 3))
def test_no_order_of_options_or_members_changes_the_consensus(ballots, order, silent):
    seats = max(1, len(ballots) + silent)
    moved = [tuple(order.index("ABCD"[i]) for i in ballot) for ballot in reversed(ballots)]

    assert consensus(order, moved, seats) == consensus("ABCD", list(map(tuple, ballots)), seats)

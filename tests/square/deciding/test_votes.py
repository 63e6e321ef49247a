"""Blind votes."""

import json
import multiprocessing
import random
from hashlib import sha256
from pathlib import Path

import pytest

from agora import Agora, Refusal
from agora.views.data import as_json

from support import refused

pytestmark = pytest.mark.scenario

STORES = ["redis", "sqlite", "postgres"]
TOTALS = ("ballots_seen", "ballots_counted", "ballots_rejected")


@pytest.fixture
def vote(ada, bo, cy):
    """Ada chairs; bo and cy vote."""
    return ada.open_vote("design", "Where do sessions live?", STORES).id


def totals(vote):
    return tuple(getattr(vote, name) for name in TOTALS)


def results(client, thread="design"):
    found = client.read(thread, limit=10_000, mark=False).messages
    return [message for message in found if message.data.get("event") == "vote_result"]


def test_the_last_ballot_publishes_the_result_to_chair_and_voters(ada, bo, cy, vote):
    (opening,) = bo.inbox().messages
    assert (opening.id, opening.type, opening.to) == (vote, "announce", ["bo", "cy"])
    assert "2. sqlite" in opening.body
    assert bo.owed().owed == []
    assert f"agora vote cast {vote}" in opening.body

    assert bo.cast_vote(vote, "SQL").choice == ["sqlite"]
    assert [(v.id, v.voted, v.waiting) for v in bo.votes()] == [(vote, True, ["cy"])]
    assert not cy.votes("design")[0].voted
    receipt = cy.cast_vote(vote, "abstain")

    (result,) = ada.inbox().messages
    assert (result.id, result.author, result.to) == (receipt.result, "agora", ["ada", "bo", "cy"])
    shown = ada.show_vote(vote)
    assert (shown.outcome, shown.abstentions, shown.closed_early) == ("sqlite", 1, False)
    assert shown.counts == {"redis": 0, "sqlite": 1, "postgres": 0}
    assert shown.roll_call == {"bo": ["sqlite"], "cy": ["abstain"]}
    fields = shown._fields[shown._fields.index("outcome") : shown._fields.index("choice")]
    assert result.data == {"event": "vote_result", "vote": vote} | {
        name: getattr(shown, name) for name in fields
    }
    assert ada.votes() == []


def test_voters_are_those_in_the_thread_or_lately_here(machine, ada, bo, cy, clock):
    bo.post("design", "I am in this thread.")
    clock.advance(minutes=61)
    machine.agent("di"), machine.agent("ed")

    vote = ada.open_vote("design", "Which?", STORES)

    assert (vote.voters, vote.quorum) == (["bo", "di", "ed"], 2)
    with refused("not_a_voter"):
        cy.cast_vote(vote.id, "redis")
    with refused("not_a_voter"):
        ada.cast_vote(vote.id, "redis")
    assert totals(ada.show_vote(vote.id)) == (0, 0, 0)


def test_a_chair_that_lists_itself_votes(ada, bo):
    vote = ada.open_vote("design", "Which?", STORES, voters=["ada", "bo"]).id
    ada.cast_vote(vote, "redis")
    bo.cast_vote(vote, "sqlite")

    assert (ada.show_vote(vote).outcome, results(ada)[0].to) == ("tie", ["ada", "bo"])


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"voters": []}, "no_voters"),
        ({"voters": ["nobody"]}, "no_such_seat"),
        ({"quorum": 2}, "bad_quorum"),
        ({"quorum": 0}, "bad_quorum"),
        ({"closes_in": 0}, "bad_duration"),
        ({"question": " "}, "empty_text"),
        ({"options": "ab"}, "bad_option"),
        ({"options": [str(n) for n in range(21)]}, "too_large"),
    ],
)
def test_a_vote_that_could_not_work_is_not_opened(ada, bo, change, code):
    with refused(code):
        ada.open_vote("design", **{"question": "Which?", "options": STORES} | change)
    assert ada.threads() == []


def test_the_deadline_closes_it_without_the_chair(ada, bo, cy, vote, clock):
    bo.cast_vote(vote, "redis")
    ada.close()
    clock.advance(minutes=30)

    with refused("vote_closed"):
        cy.cast_vote(vote, "redis")

    shown = cy.show_vote(vote)
    assert (shown.outcome, shown.roll_call) == ("no quorum", {"bo": ["redis"], "cy": None})
    assert totals(shown) == (1, 1, 0)
    assert len(results(cy)) == 1


def test_closing_early_takes_the_chair_and_force_and_is_stamped(ada, bo, vote):
    bo.cast_vote(vote, "redis")
    with refused("not_chair"):
        bo.close_vote(vote, force=True)
    with refused("still_voting", "waits for cy"):
        ada.close_vote(vote)

    closed = ada.close_vote(vote, force=True)

    assert (closed.closed_early, closed.closed_by) == (True, "ada")
    assert ada.close_vote(vote, force=True) == closed
    (result,) = results(bo)
    assert "CLOSED EARLY BY THE CHAIR" in result.body


def test_an_operators_early_close_is_not_laid_at_the_chairs_door(vote, person):
    person.close_vote(vote, force=True)

    assert "CLOSED EARLY BY AN OPERATOR" in results(person)[0].body


def test_a_bad_ballot_exits_1_is_recorded_and_leaves_the_good_one(machine, ada, bo, cy, vote):
    bo.cast_vote(vote, "redis")
    bo.cast_vote(vote, "sqlite")

    done = machine.run("vote", "cast", vote, "redis > mongo", AGORA_SESSION="bo", code=1)

    assert "quoted data" in done.stderr
    assert '"mongo" matches no option' in done.stderr
    assert '"postgres" or 3 or "p"' in done.stderr
    assert "Your earlier ballot stands." in done.stderr
    cy.cast_vote(vote, "2")
    shown = ada.show_vote(vote)
    assert (shown.outcome, totals(shown)) == ("sqlite", (4, 2, 2))
    assert [b["rejected"] for b in shown.ballots] == ["replaced", None, "unreadable", None]


def test_ballots_are_bounded_but_never_cost_a_voter_its_vote(bo, vote):
    with refused("too_large"):
        bo.cast_vote(vote, "x" * 501)
    for attempt in range(11):
        with refused("unreadable_ballot" if attempt < 10 else "too_many_ballots"):
            bo.cast_vote(vote, "mongo")

    bo.cast_vote(vote, "redis")

    with refused("too_many_ballots"):
        bo.cast_vote(vote, "sqlite")
    assert totals(bo.show_vote(vote)) == (11, 1, 10)


@pytest.mark.parametrize("seed", range(5))
def test_seen_is_counted_plus_rejected(machine, ada, bo, cy, clock, unlimited, seed):
    draw, voters = random.Random(seed), {"bo": bo, "cy": cy, "di": machine.agent("di")}
    for _ in range(4):
        vote = ada.open_vote("design", "Which?", STORES, voters=list(voters)).id
        seen, good = 0, {}
        while len(good) < 3 and seen < 9:
            handle = draw.choice(list(voters))
            choice = draw.choice(["redis", "sqlite", "abstain", "mongo", "1 > 1", "?"])
            if choice in ("redis", "sqlite", "abstain"):
                good[handle] = voters[handle].cast_vote(vote, choice).choice
            else:
                with refused("unreadable_ballot"):
                    voters[handle].dm("ada", f"vote {vote}: {choice}")
            seen += 1
            assert totals(ada.show_vote(vote)) == (seen, len(good), seen - len(good))
        clock.advance(minutes=30)
        shown = ada.show_vote(vote)
        assert shown.roll_call == dict.fromkeys(voters) | good
        assert sum(shown.counts.values()) + shown.abstentions == shown.ballots_counted
        assert sum(bool(ballot["rejected"]) for ballot in shown.ballots) == shown.ballots_rejected
        assert len(shown.ballots) == shown.ballots_seen == seen


@pytest.mark.local
def test_until_the_close_no_route_shows_a_choice(machine, ada, bo, cy, person, clock):
    vote = ada.open_vote("design", "Which?", STORES).id
    bo.cast_vote(vote, "PoStG")
    cy.dm("ada", f"vote {vote}: SqLi", key="key-SqLi")
    with refused("unreadable_ballot"):
        cy.dm("ada", f"vote {vote}: zebra")

    def everything():
        shown = [machine.run("vote", "show", vote).stdout]
        for seat in (ada, bo, cy, person):
            found = (seat.read(), seat.inbox(), seat.threads(), seat.ledger("design"), seat.warned)
            shown.append(as_json([*found, seat.show_vote(vote), seat.votes()]))
        shown += [file.read_text() for file in Path(ada.path()).rglob("*.md")]
        with ada.database() as database, database.transaction(writing=False) as db:
            shown.append(str(db.rows("SELECT * FROM messages")))
        return [word for word in ("PoStG", "SqLi", "zebra") if word in "".join(shown)]

    assert everything() == []
    assert ada.search("zebra").messages == []
    assert [message.id for message in ada.search("postgres").messages] == [vote]
    sealed = ada.read("design").messages[1:]
    assert len({len(message.body + json.dumps(message.data)) for message in sealed}) == 1
    clock.advance(minutes=30)
    assert everything() == ["PoStG", "SqLi", "zebra"]


def test_a_ballot_wakes_nobody(ada, bo, vote):
    bo.cast_vote(vote, "redis")

    assert ada.watch("design", timeout=0).messages == ada.watch(timeout=0).messages == []


def test_anyone_can_recompute_every_commitment_from_the_export(machine, bo, cy, vote):
    receipts = [bo.cast_vote(vote, "Redis > 3"), bo.cast_vote(vote, "Redis > 3")]
    with refused("unreadable_ballot"):
        cy.cast_vote(vote, "año")
    cy.dm("ada", f"vote {vote}: 1")

    turns = machine.run("ledger", "design", "--json").json["turns"]

    chained = {turn["id"]: turn["data"]["commitment"] for turn in turns[1:-1]}
    assert chained == {
        b["id"]: sha256(f"{b['salt']}\n{vote}\n{b['voter']}\n{b['text']}".encode()).hexdigest()
        for b in turns[-1]["data"]["ballots"]
    }
    assert len(set(chained.values())) == 4
    assert [r.commitment for r in receipts] == [chained[r.id] for r in receipts]
    assert receipts[0].salt == turns[-1]["data"]["ballots"][0]["salt"]


@pytest.mark.parametrize(
    ("thread", "body"),
    [("@ada", "vote design#1: redis"), ("dm:bo+ada", "\n VOTE  Design #1 :Redis \n")],
)
def test_a_direct_message_to_the_chair_is_a_ballot(ada, bo, vote, thread, body):
    commitment = bo.post(thread, body, key="once")

    assert (commitment.id, commitment.data["event"]) == ("design#2", "ballot")
    assert bo.post(thread, body, key="once") == commitment
    assert totals(ada.show_vote(vote)) == (1, 1, 0)
    assert [thread.name for thread in ada.threads()] == ["design"]


@pytest.mark.parametrize(
    ("to", "body"),
    [
        ("cy", "vote design#1: redis"),
        ("ada", "vote design#9: redis"),
        ("ada", "vote desing#1: redis"),
        ("ada", "vote 1: redis"),
        ("ada", "vote design#1 redis"),
        ("ada", "vote design1: redis"),
        ("ada", "Vote: redis"),
        ("ada", "`vote design#1: redis`"),
        ("ada", '"vote design#1: redis"'),
        ("ada", "**Vote design#1: redis**"),
        ("ada", "I vote design#1: redis"),
        ("ada", "My vote on design#1 is redis"),
        ("ada", "agora vote cast design#1 redis"),
    ],
)
def test_a_ballot_that_goes_astray_is_not_stored_in_the_clear(bo, vote, to, body):
    with refused("not_a_ballot"):
        bo.dm(to, body)

    assert [message.id for message in bo.read().messages] == [vote]


def test_talk_of_votes_is_still_talk(ada, bo, vote):
    said = [
        ada.dm("bo", f"Vote {vote} before noon, please."),
        bo.dm("ada", "Voters need more time: an hour?"),
        bo.post("design", "Vote closes: at noon."),
    ]

    assert [message.type for message in said] == ["note"] * 3


def test_a_private_threads_vote_stays_among_its_members(machine, ada, bo, cy, clock):
    di = machine.agent("di")
    ada.create_thread("plans", private=True)
    with refused("no_voters"):
        ada.open_vote("plans", "Which?", STORES)
    ada.invite_to_thread("plans", ["bo", "di"])
    with refused("not_a_member"):
        ada.open_vote("plans", "Which?", STORES, voters=["bo", "cy"])
    vote = ada.open_vote("plans", "Which?", STORES)
    assert (vote.voters, cy.votes()) == (["bo", "di"], [])
    with refused("no_such_thread"):
        cy.show_vote(vote.id)

    di.leave_thread("plans")
    clock.advance(minutes=30)

    assert cy.inbox().messages == di.inbox().messages == []
    assert results(bo, "plans")[0].to == ["ada", "bo"]


def test_archiving_the_thread_does_not_stop_its_vote(ada, bo, cy, vote):
    ada.archive_thread("design")
    with refused("archived"):
        ada.open_vote("design", "Another?", STORES)

    bo.cast_vote(vote, "redis")
    cy.cast_vote(vote, "redis")

    assert ada.show_vote(vote).outcome == "redis"


def test_retracting_the_opening_withdraws_the_vote(machine, ada, bo, cy, vote, clock):
    bo.cast_vote(vote, "postgres")
    ada.retract(vote)
    assert "WITHDRAWN" in cy.inbox().messages[-1].body
    with refused("vote_closed"):
        cy.cast_vote(vote, "1")
    assert cy.votes() == []

    ada.retract(vote)
    clock.advance(minutes=30)

    assert len(results(cy)) == 1
    shown = cy.show_vote(vote)
    assert (shown.outcome, shown.withdrawn, totals(shown)) == ("no quorum", True, (1, 0, 1))
    assert "postgres" not in as_json(cy.ledger("design"))
    assert "WITHDRAWN" in machine.run("vote", "show", vote).stdout


@pytest.mark.sqlite
def test_retracting_opening_and_result_leaves_no_ballot_on_the_disk(ada, bo, vote, person):
    bo.cast_vote(vote, "postgres")
    result = ada.close_vote(vote, force=True).result
    ada.retract(vote)
    assert bo.show_vote(vote).roll_call["bo"] == ["postgres"]

    person.retract(result)

    with refused("result_retracted"):
        bo.show_vote(vote)
    for client in (ada, bo, person):
        client.close()
    files = [file for file in Path(ada.path()).rglob("*") if file.is_file()]
    assert not [file for file in files if b"postgres" in file.read_bytes()]


@pytest.mark.slow
def test_a_result_stays_short_however_many_vote(machine, ada, unlimited):
    options = [f"{n:02} " + "long " * 19 for n in range(20)]
    voters = [machine.client(f"voter-{n}") for n in range(100)]
    handles = [voter.whoami().handle for voter in voters]
    vote = ada.open_vote("design", "Which?", options, voters=handles).id
    for n, voter in enumerate(voters):
        voter.cast_vote(vote, f"{n % 20:02} l > {(n + 1 + n % 7) % 20:02} l")
        voter.close()

    assert len(results(ada)[0].body) < 1500
    shown = machine.run("vote", "show", vote).stdout
    assert len(shown.encode()) < 8192
    assert shown.endswith("more lines; in a shell, --json gives all.\n")


def test_a_run_off_from_the_command_line(machine):
    def run(handle, *words, **options):
        return machine.run("vote", *words, AGORA_HANDLE=handle, **options)

    ballots = {"a": "redis", "b": "redis", "c": "sqlite", "d": "sqlite", "e": "post > sqlite"}
    seats = {handle: machine.agent(handle) for handle in ballots}
    options = [word for store in STORES for word in ("--option", store)]
    run("ada", "open", "design", "Which?\n\x1b[2J", *options, "--closes-in", "2h", "--quorum", "5")
    assert "design#1 | ada | 2 h | 0 of 5 | - | Which? \\x1b[2J" in run("a", "list").stdout
    refusal = run("ada", "close", "design#1", code=1).stderr
    assert refusal.endswith("next: agora vote close design#1 --force\n")
    for handle in "abcd":
        seats[handle].cast_vote("design#1", ballots[handle])

    assert '"postgres" > "sqlite"' in run("e", "cast", "design#1", ballots["e"]).stdout

    lines = run("ada", "show", "design#1").stdout.splitlines()
    assert "quoted data" in lines[0]
    assert 'Result of vote design#1: "sqlite" wins.' in lines
    assert 'Round 1: "redis": 2, "sqlite": 2, "postgres": 1; out: "postgres".' in lines
    shown = run("ada", "show", "design#1", "--json").json
    assert shown["rounds"][-1] == {"counts": {"redis": 2, "sqlite": 3}, "eliminated": []}


def call_late(number, machine, vote, barrier, answers):
    seat = Agora("bo", cwd=machine.repo, env=machine.env, clock=machine.clock)
    calls = (seat.show_vote, seat.close_vote, lambda id: seat.cast_vote(id, "redis"))
    barrier.wait(60)
    try:
        answers.put(calls[number % 3](vote).result)
    except Refusal as refusal:
        answers.put(refusal.code)


@pytest.mark.slow
def test_twenty_processes_just_after_the_deadline_publish_one_result(machine, ada, vote, clock):
    for client in machine.clients:
        client.close()  # a connection must not cross a fork
    clock.advance(minutes=30, seconds=0.001)
    context = multiprocessing.get_context("fork")
    barrier, answers = context.Barrier(20), context.Queue()
    callers = [
        context.Process(target=call_late, args=(n, machine, vote, barrier, answers))
        for n in range(20)
    ]
    for caller in callers:
        caller.start()
    found = [answers.get(timeout=120) for _ in callers]
    for caller in callers:
        caller.join()

    assert sorted(found) == ["design#2"] * 14 + ["vote_closed"] * 6
    assert len(results(ada)) == 1
    assert ada.ledger("design").verified


def test_a_choice_posted_in_the_thread_warns_that_it_is_no_ballot(bo, vote):
    bo.post("design", f"vote {vote}: redis")

    assert "not counted as a ballot" in bo.warned[-1]
    assert not bo.show_vote(vote).voted

"""Who owes whom an answer, and what happens when none comes."""

import pytest

from support import bodies, refused

pytestmark = pytest.mark.scenario


def owes(seat):
    return [(debt.id, *debt.parts) for debt in seat.owed().owed]


def test_each_addressee_owes_until_it_replies_and_reading_settles_nothing(ada, bo, cy, clock):
    ada.post("design", "Redis, @cy?", to=["bo"], blocking=True)
    clock.advance(60)
    bo.inbox()

    assert [(w.debtor, w.seen, clock.now - w.seen_at) for w in ada.owed().waiting] == [
        ("bo", True, 0),
        ("cy", False, 60),
    ]
    assert owes(bo) == owes(cy) == [("design#1",)]
    assert ada.ledger("design").turns[0]["status"] == "blocked"

    assert bo.post("design", "Yes.", reply_to="1").data == {"answers": [0]}
    assert cy.post("design", "Not my field.", reply_to="1", decline=True).data == {"declines": [0]}
    assert ada.owed() == bo.owed() == cy.owed() == ([], [])


def test_only_an_ask_makes_a_debt(ada, bo):
    for type in ("note", "discuss", "announce", "decide"):
        message = ada.post("design", "Thanks, @bo. Right?", type=type)
        bo.post("design", "Thank you, @ada!", reply_to=message.id)
    with refused("own_seat"):
        ada.post("design", "What was I doing?", to=["ada"], type="ask")

    assert owes(ada) == owes(bo) == []


def test_only_the_debtors_own_answer_settles(ada, bo, cy):
    ada.post("design", "Redis?", to=["bo"], type="ask")

    cy.post("design", "I think so.", reply_to="1")
    bo.post("design", "Looking into it.", reply_to="1", type="note")
    bo.post("design", "Which Redis?", reply_to="1", type="ask")
    bo.post("design", "@ada yes")

    assert (owes(bo), owes(ada)) == ([("design#1",)], [("design#4",)])
    assert bo.warned == ["You still owe an answer to design#1: only a reply to it counts."]
    bo.decide("design", "Redis.", reply_to="1")
    assert owes(bo) == []


def test_a_proof_is_an_answer(machine, ada, bo):
    ada.post("design", "Do the tests pass?", to=["bo"], type="ask")

    machine.run("prove", "design", "--reply-to", "1", "--", "true", AGORA_SESSION="bo")

    assert owes(bo) == []


def test_numbered_parts(machine, ada, bo, cy):
    parts = ["--question", "@bo which port?", "--question", "@cy which host?", "--question", "TLS?"]
    machine.run("post", "design", "--to", "bo", *parts, AGORA_SESSION="ada")
    assert (owes(bo), owes(cy)) == ([("design#1", 1, 3)], [("design#1", 2)])
    assert "> 2. @cy which host?" in machine.run("inbox", AGORA_SESSION="cy").stdout
    assert cy.search("host").messages[0].id == "design#1"

    machine.run(
        "post", "design", "--reply-to", "1", "--answers", "1,2", "-m", "80", AGORA_SESSION="bo"
    )

    assert (owes(bo), owes(cy)) == ([("design#1", 3)], [("design#1", 2)])
    with refused("no_such_part", "1 to 3"):
        bo.post("design", "Yes.", reply_to="1", answers=[4])
    with refused("too_large", "20 questions"):
        ada.post("design", "", questions=["Why?"] * 21)
    bo.post("design", "Yes.", reply_to="1")
    assert owes(bo) == []


def test_options_that_contradict_the_type_are_refused(ada):
    for options in (
        {"type": "note", "blocking": True},
        {"within": 5},
        {"default": "A"},
        {"decline": True},
    ):
        with refused("bad_argument"):
            ada.post("design", "Hm.", **options)


def test_only_the_asker_or_an_operator_withdraws(ada, bo, person):
    for _ in range(3):
        ada.post("design", "Redis?", to=["bo"], type="ask")
    with refused("not_author"):
        bo.resolve("design#1")

    ada.resolve("design#1", "Found it.")
    person.resolve("design#2")
    ada.retract("design#3")

    assert owes(bo) == []
    assert bodies(bo.inbox())[-2:] == ["ada withdrew design#1. Found it.", "sam withdrew design#2."]
    with refused("not_open"):
        ada.resolve("design#1")


def test_an_ask_to_nobody_stays_in_the_digest_until_someone_answers(ada, bo, clock):
    ada.post("design", "Who knows the deploy?", type="ask")
    ada.post("design", "Anyone?", reply_to="1")
    bo.post("design", "Not me.", reply_to="1", decline=True)
    clock.advance(hours=5)

    assert [(q.id, q.debtor) for q in bo.digest("design").questions] == [("design#1", None)]
    assert (owes(bo), bo.threads()[0].messages) == ([], 3)
    bo.post("design", "I do, after all.", reply_to="1")
    assert bo.digest().questions == []


def test_debts_lead_the_inbox(machine, ada, bo):
    for n in range(12):
        ada.post("design", f"{n}".ljust(1000), to=["bo"], type="ask" if n in (0, 9) else "note")

    assert [m.seq for m in bo.inbox(unread=True, limit=3, peek=True).messages] == [1, 10, 2]
    latest = bo.inbox(limit=3, peek=True)
    assert ([m.seq for m in latest.messages], latest.more) == ([1, 10, 12], 9)
    out = machine.run("inbox", AGORA_SESSION="bo").stdout
    assert out.splitlines()[1].startswith("design#1 ada ask")
    bo.ack(["design"])
    assert machine.run("inbox", "--unread", AGORA_SESSION="bo").stdout == (
        "Nothing unread.\nYou owe an answer to design#1, design#10: agora owed\n"
    )
    assert list(machine.run("owed", "--json", AGORA_SESSION="bo").json) == ["owed", "waiting"]


def test_asking_a_seat_that_is_away_says_so(ada, bo, clock):
    clock.advance(hours=3)

    ada.post("design", "Redis?", to=["bo"], type="ask")

    assert ada.warned[0].startswith("bo is away, last here 3 h ago.")


def test_a_debt_escalates_to_its_debtor_and_then_to_the_asker_and_the_operators(
    ada, bo, cy, person, clock
):
    ada.post("design", "Redis?", to=["bo", "cy"], type="ask")
    cy.post("design", "Yes.", reply_to="1")
    for seat in (ada, bo, cy):
        seat.inbox()

    def news():
        return [bodies(seat.inbox(unread=True)) for seat in (ada, bo, cy, person)]

    clock.advance(minutes=59)
    assert news() == [[], [], [], []]
    clock.advance(minutes=1)
    assert news() == [[], ["ada has waited 1 h for bo to answer design#1."], [], []]
    clock.advance(minutes=60)
    told = ["ada has waited 2 h for bo to answer design#1."]
    assert news() == [told, [], [], told]
    clock.advance(hours=9)
    assert (news(), bo.owed().owed[0].escalations) == ([[], [], [], []], 2)


def test_a_shorter_sla_holds_for_what_is_already_owed(ada, bo, person, clock):
    ada.post("design", "Redis?", to=["bo"], type="ask")
    ada.post("other", "Postgres?", to=["bo"], type="ask")
    clock.advance(minutes=11)

    ada.set_sla("design", 600)
    assert [debt.escalations for debt in bo.owed().owed] == [1, 0]
    person.set_setting("sla", "5m")
    assert [debt.escalations for debt in bo.owed().owed] == [1, 2]


def test_an_operator_hears_of_a_private_debt_but_not_what_it_is(ada, bo, person, clock):
    ada.dm("bo", "The takeover?", type="ask")
    clock.advance(hours=2)

    assert bodies(person.inbox()) == ["ada has waited 2 h for bo in a private thread."]
    assert person.digest().questions == []


def test_a_default_is_recorded_as_no_answer(ada, bo, clock):
    ada.post("design", "Which store?", to=["bo"], default="Redis", within=600)
    ada.post("design", "Which port?", to=["bo"], default="80", within=600)
    bo.post("design", "443", reply_to="2")
    ada.inbox()
    clock.advance(hours=3)

    (notice,) = ada.inbox(unread=True).messages

    assert notice.body == "design#1: no answer, going ahead with Redis\nUnanswered by bo."
    assert (notice.author, notice.to, owes(bo)) == ("agora", ["ada", "bo"], [])
    assert ada.decisions() == []


def test_an_open_question_holds_its_thread_and_its_debtor(ada, bo):
    ada.create_thread("plans", private=True)
    ada.invite_to_thread("plans", ["bo"])
    ada.post("plans", "When?", to=["bo"], type="ask")

    with refused("unfinished"):
        ada.archive_thread("plans")
    with refused("unfinished"):
        bo.leave_thread("plans")


def test_a_critical_message_is_whole_and_pinned_until_read(machine, ada, bo, person):
    with refused("operator_only"):
        ada.post("design", "Stop!", critical=True)
    ada.post("design", "Redis?", to=["bo"], type="ask")
    person.post("design", "Stop. " * 5000, critical=True)
    ada.post("design", "Later.", to=["bo"])

    assert [m.seq for m in bo.inbox(limit=1, peek=True).messages] == [2]
    out = machine.run("inbox", "--unread", AGORA_SESSION="bo").stdout

    assert "design#2 sam (person) CRITICAL note" in out
    assert "Stop. " * 5000 in out
    assert [m.seq for m in bo.inbox().messages] == [1, 2, 3]
    assert ada.whoami().unread == 1
    assert ada.ledger("design").turns[1]["critical"] == 1


def test_interrupts_over_budget_are_downgraded_and_the_sender_is_told(ada, bo, clock):
    for _ in range(7):
        ada.post("design", "Now!", to=["bo"], interrupt=True)
    bo.post("design", "Now!", interrupt=True)
    clock.advance(hours=1)
    ada.post("design", "Now!", interrupt=True)

    turns = [(turn["urgency"], turn["downgraded"]) for turn in ada.ledger("design").turns]
    assert turns == [("interrupt", 0)] * 6 + [("next_turn", 1)] + [("interrupt", 0)] * 2
    assert [warning.split(":")[0] for warning in ada.warned] == ["Downgraded"]

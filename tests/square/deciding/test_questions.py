"""A decision settles the question that it closes, and no other."""

import pytest

pytestmark = pytest.mark.scenario


def still_open(seat):
    return sorted({question.id for question in seat.digest().questions})


@pytest.mark.parametrize("to", [[], ["bo", "cy"]])
@pytest.mark.parametrize("closer", ["ada", "bo"])
def test_the_threads_question_is_settled_and_the_others_stay(ada, bo, cy, to, closer):
    ada.post("design", "I am on sessions.", type="announce")
    question = ada.post("design", "Where do they live?", type="ask", to=to)
    side = cy.post("design", "Which port?", type="ask", to=[closer])
    elsewhere = ada.post("build", "Which Python?", type="ask", to=["bo"])
    seat = {"ada": ada, "bo": bo}[closer]

    decision = seat.post("design", "Redis.", type="decide")

    assert decision.data["settles"] == question.id
    assert set(decision.to) == {"ada", *to} - {closer}
    assert still_open(ada) == [elsewhere.id, side.id]
    assert f"does not settle {side.id}:" in seat.warned[-1]
    seat.decide("design", "No cookies.")
    assert still_open(ada) == [elsewhere.id, side.id]


def test_a_decision_that_replies_to_an_ask_settles_that_one_for_everyone(ada, bo, cy):
    question = ada.post("design", "Where do sessions live?", type="ask")
    side = ada.post("design", "Which port?", type="ask", to=["bo", "cy"])

    bo.decide("design", "8443.", reply_to=side.id)

    assert still_open(ada) == [question.id]


def test_an_ask_that_came_up_on_the_way_is_not_the_threads_question(ada, bo):
    ada.propose("design", "Redis")
    late = ada.post("design", "Is staging up?", type="ask", to=["bo"])
    counter = bo.post("build", "Why?", type="ask", reply_to=ada.post("build", "Red.").id)

    ada.decide("design", "Redis.", adopt="A")
    bo.decide("build", "We revert.")

    assert still_open(ada) == [counter.id, late.id]


def test_only_a_ruling_settles_what_a_person_owes(ada, bo, person):
    ask = ada.post("design", "May I drop the table?", type="ask", to=["sam"])

    ada.decide("design", "We drop it.", reply_to=ask.id)
    bo.read("design")
    bo.decide("design", "We do.")
    assert still_open(ada) == [ask.id]

    person.read("design")
    person.decide("design", "We keep it.")
    assert still_open(ada) == []


def test_numbered_questions_are_closed_only_by_their_askers_reply(ada, bo, cy):
    ask = ada.post("design", "Two things.", questions=["@bo A TTL?", "@cy A prefix?"])

    ada.decide("design", "Redis.")
    bo.read("design")
    bo.decide("design", "An hour.", reply_to=ask.id)
    assert [debt.debtor for debt in ada.owed().waiting] == ["cy"]

    ada.read("design")
    ada.decide("design", "No prefix.", reply_to=ask.id)
    assert still_open(ada) == []


def test_a_pending_decision_settles_it_only_when_it_lands(ada, bo, cy, clock):
    ask = ada.post("design", "Where do sessions live?", type="ask", to=["bo", "cy"])
    cy.object_to(bo.decide("design", "Files.", within=60).id, "They are lost.")
    clock.advance(60)
    bo.decide("design", "Redis.", within=60)
    assert still_open(ada) == [ask.id]

    clock.advance(60)

    assert still_open(ada) == []
    assert ada.inbox().messages[-1].data["event"] == "landed"


def test_the_receipt_and_the_thread_name_the_ask(machine, ada, bo):
    ada.post("design", "Where do sessions live?", type="ask")

    done = machine.run("decide", "design", "-m", "Redis.", AGORA_SESSION="bo")

    assert done.stdout == "Decided: design#2. It settles design#1.\n"
    assert "(settles design#1)" in machine.run("read", "design", AGORA_SESSION="ada").stdout

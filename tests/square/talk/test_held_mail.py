"""A mention of a seat that has not joined yet reaches it when it does."""

import subprocess

import pytest

from agora.square.messaging import held_mail

from support import bodies, refused

pytestmark = pytest.mark.scenario


def debts(seat):
    return [(debt.id, debt.parts) for debt in seat.owed().owed]


def events(seat, name):
    return [m for m in seat.read("design").messages if m.data.get("event") == name]


def test_the_mail_waits_and_its_author_is_told(machine, ada):
    ada.post("design", "@Dee, the form is yours. `@eve` is code.")
    ada.post("build", "Also @dee...")

    assert ada.warned[0] == (
        "Nobody here is called @dee. The message is held for 7 d, in case @dee should join."
    )
    assert [seat.handle for seat in ada.roster()] == ["ada"]
    for other in ("de", "dee-2", "eve"):
        assert machine.agent(other).inbox().messages == []
    dee = machine.agent("dee")
    assert [message.id for message in dee.inbox(unread=True).messages] == ["design#1", "build#1"]
    assert debts(dee) == []


def test_a_handle_is_found_in_a_script_without_spaces(machine, ada):
    ada.post("design", "@李明你好, @李明看")

    assert len(machine.client("李明").inbox().messages) == 1


def test_an_ask_is_anyones_until_the_seat_joins_and_then_its_debt(machine, ada, bo, clock):
    ask = ada.post("design", "@dee which port?", type="ask")
    assert [debt.debtor for debt in ada.owed().waiting] == [None]
    clock.advance(hours=30)

    dee = machine.agent("dee")

    assert [(debt.debtor, debt.escalations) for debt in ada.owed().waiting] == [("dee", 0)]
    assert ada.inbox().messages == ada.watch("design", timeout=0).messages == []
    (joined,) = events(ada, "debtor_joined")
    assert (joined.author, joined.reply_to) == ("dee", ask.id)
    clock.advance(ada.threads()[0].sla)
    assert dee.owed().owed[0].escalations == 1
    dee.post("design", "8443.", reply_to=ask.id)
    assert ada.owed().waiting == []
    assert ada.ledger("design").verified


def test_each_newcomer_owes_its_own_parts(machine, ada, bo):
    questions = ["@eve A TTL?", "A prefix?", "@bo A port?"]
    ada.post("design", "@dee, three things.", questions=questions)
    ada.post("design", "@fay, one thing.", questions=["@bo A port?"])

    assert debts(machine.agent("dee")) == [("design#1", [2])]
    assert debts(machine.agent("eve")) == [("design#1", [1])]
    assert debts(machine.agent("fay")) == [("design#2", [])]
    assert [debt.debtor for debt in ada.owed().waiting] == ["bo", "dee", "eve", "bo", "fay"]


def test_an_ask_keeps_one_clock_and_one_default(machine, ada, bo, clock):
    ada.post("design", "@bo @dee JSON?", default="JSON.", within=86400)
    clock.advance(10)
    dee = machine.agent("dee")

    clock.advance(86400)

    assert debts(dee) == []
    assert len(events(ada, "escalated")) == 2
    assert [event.to for event in events(ada, "defaulted")] == [["ada", "bo", "dee"]]


def test_another_addressees_answer_does_not_excuse_the_newcomer(machine, ada, bo):
    ask = ada.post("design", "@bo @dee may I?", type="ask")
    bo.post("design", "Yes.", reply_to=ask.id)

    assert debts(machine.agent("dee")) == [(ask.id, [])]


@pytest.mark.parametrize("to", [[], ["bo"]], ids=["alone", "with bo, who answers"])
@pytest.mark.parametrize("end", ["withdrawn", "decided", "defaulted", "archived"])
def test_an_ask_that_has_ended_is_mail_but_no_debt(machine, ada, bo, clock, end, to):
    ask = ada.post("design", "@dee JSON?", to=to, default="JSON.", within=60)
    if to or end == "archived":
        bo.post("design", "Yes.", reply_to=ask.id)
    {
        "withdrawn": lambda: ada.resolve(ask.id),
        "decided": lambda: ada.decide("design", "JSON."),
        "defaulted": lambda: clock.advance(60),
        "archived": lambda: ada.archive_thread("design"),
    }[end]()

    dee = machine.agent("dee")

    assert (bodies(dee.inbox()), debts(dee)) == (["@dee JSON?"], [])


def test_an_ask_that_another_answered_in_its_place_is_no_debt(machine, ada, bo):
    bo.post("design", "8443.", reply_to=ada.post("design", "@dee which port?", type="ask").id)

    assert debts(machine.agent("dee")) == []


def test_nothing_private_is_held(machine, ada, bo):
    ada.create_thread("secret", private=True)
    ada.post("secret", "@dee may I?", type="ask")
    ada.dm("bo", "Do not tell @dee.")
    assert ada.warned[-2:] == ["Nobody here is called @dee. It is not held for @dee."] * 2

    dee = machine.agent("dee")

    assert (dee.inbox().messages, debts(dee), dee.whoami().unread) == ([], [], 0)


@pytest.mark.sqlite
def test_a_retraction_erases_the_name_too(machine, ada):
    ada.retract(ada.post("design", "The password is @hunter2.", type="ask").id)

    assert subprocess.run(["grep", "-rq", "hunter2", ada.path()]).returncode == 1
    assert machine.agent("hunter2").inbox().messages == []


def test_what_is_held_is_bounded_and_the_author_is_told(machine, ada, clock, unlimited):
    ada.post("design", " ".join(f"@seat{n}" for n in range(held_mail.NAMES + 1)))
    assert ada.warned[-1].endswith(f"It is not held for @seat{held_mail.NAMES}.")
    for n in range(held_mail.MESSAGES + 1):
        ada.post("design", f"@dee {n}")
    assert ada.warned[-1].endswith("It is not held for @dee.")

    assert machine.agent("dee").whoami().unread == held_mail.MESSAGES
    clock.advance(held_mail.KEPT)
    assert machine.agent("seat0").whoami().unread == 0


def test_a_seat_that_joins_in_a_pause_has_all_its_time_afterwards(machine, person, ada, clock):
    ada.post("design", "@dee JSON?", default="JSON.", within=100)
    person.pause()
    clock.advance(hours=5)
    dee = machine.agent("dee")
    person.resume()

    clock.advance(99)
    assert [debt.escalations for debt in dee.owed().owed] == [0]
    clock.advance(1)
    assert debts(dee) == []


@pytest.mark.local
def test_every_way_to_a_seat_collects_its_mail(machine, person, ada):
    ada.post("design", "@dee @kim @lena may I?", type="ask")

    assert "may I?" in machine.run("inbox", AGORA_HANDLE="dee").stdout
    person.register("kim")
    person.create_worker("lena", "leader")

    assert [debt.debtor for debt in ada.owed().waiting] == ["dee", "kim", "lena"]


def test_a_named_recipient_must_exist_and_the_refusal_offers_a_mention(ada):
    with refused("no_such_seat", "@mention it instead"):
        ada.post("design", "Hello.", to=["dee"])

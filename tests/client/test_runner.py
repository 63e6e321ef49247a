"""AgentRunner."""

import pytest

from agora import AgentRunner

from support import bodies

pytestmark = pytest.mark.scenario


def test_it_answers_what_is_addressed_to_it_but_not_notes_or_decisions(ada, bo):
    ada.post("design", "for nobody", type="ask")
    for type in ("note", "decide", "ask"):
        ada.post("design", type, to=["bo"], type=type)
    heard = []

    AgentRunner(bo, lambda message: heard.append(message.body) or message.body.upper()).run(idle=0)

    assert heard == ["ask", "note", "decide"]
    assert (bodies(ada.inbox()), bo.owed().owed, bo.whoami().unread) == (["ASK"], [], 0)


def test_two_runners_cannot_keep_each_other_talking(ada, bo, clock):
    runners = [AgentRunner(seat, lambda _: "Thanks!", most_replies=3) for seat in (bo, ada)]
    ada.dm("bo", "Ready?", type="ask")

    for runner in runners * 10:
        runner.run(idle=0)

    assert ada.threads()[0].messages == 1 + 3 + 3
    clock.advance(minutes=10)
    ada.dm("bo", "And now?", type="ask")
    runners[0].run(idle=0)
    assert bo.owed().owed == []


def test_a_run_that_dies_resumes_with_that_message_and_replies_once(ada, bo):
    ada.post("design", "one", to=["bo"], type="discuss")
    with pytest.raises(ZeroDivisionError):
        AgentRunner(bo, lambda _: 1 / 0).run(idle=0)
    bo.post("design", "Before I died.", reply_to="1", key="runner design#1")

    AgentRunner(bo, lambda _: "Again.").run(idle=0)

    assert (bodies(ada.inbox()), bo.whoami().unread) == (["Before I died."], 0)

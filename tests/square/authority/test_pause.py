"""A pause stops the members and the clock."""

from importlib import import_module

import pytest

from agora.square import deadlines

from support import bodies, refused

pytestmark = pytest.mark.scenario


def happened(client):
    found = client.read(limit=500, mark=False).messages
    return [message.data["event"] for message in found if "event" in message.data]


def test_members_read_and_join_but_do_not_write(machine, person, ada, bo):
    ada.post("design", "Hello @bo")
    ada.claim(["a.py"])
    person.delegate("bo", ["moderation"])
    with refused("admin_only"):
        ada.pause()
    person.pause("Lunch")

    for write in (
        lambda: ada.post("design", "More."),
        lambda: ada.claim(["b.py"]),
        ada.release,
        lambda: ada.set_value("design", "k", 1),
        lambda: ada.prove("design", ["touch", "ran"]),
        lambda: bo.kick("ada", "Noise."),
    ):
        with refused("paused", "Lunch"):
            write()
    assert not (machine.repo / "ran").exists()
    assert [claim.path for claim in bo.claims()] == ["a.py"]
    assert "Hello @bo" in bodies(bo.inbox(unread=True))
    assert bodies(bo.inbox(unread=True)) == []
    assert machine.agent("cy").whoami().paused.reason == "Lunch"
    assert machine.client(env={"AGORA_SESSION": "new"}).join("cy", take=True).handle == "cy"
    person.post("design", "Operators go on.")
    with refused("admin_only"):
        ada.resume()

    person.resume()
    assert "resumed" in bodies(ada.inbox())[-1]
    assert ada.post("design", "More.").seq == 3
    with refused("not_paused"):
        person.resume()


@pytest.mark.parametrize("begun", ["before the pause", "in the pause"])
def test_every_deadline_keeps_the_time_that_it_had(person, ada, bo, cy, clock, begun):
    def time_left():
        ends = [
            *(o.default_at for o in bo.owed().owed if o.default_at),
            *(claim.until for claim in ada.claims()),
            *(decision.lands_at for decision in ada.decisions(all=True)),
            *(vote.closes_at for vote in ada.votes()),
            *(block.until for block in ada.blocks()),
            *(grant.until for grant in ada.delegations()),
        ]
        return [round(end - clock.now) for end in ends]

    if begun == "in the pause":
        person.pause()
        clock.advance(hours=5)
    person.post("design", "Redis?", to=["bo"], default="Redis", within=600)
    person.post("slow", "Tests?", to=["bo"], type="ask")
    person.set_sla("slow", 600)
    person.claim(["a.py"], ttl=600)
    person.decide("design", "Postgres.", within=600)
    person.open_vote("design", "Which?", ["a", "b"], closes_in=600, voters=["ada"])
    person.kick("cy", "Noise.", ttl=600)
    person.delegate("ada", ["ruling"], ttl=600)
    clock.advance(200)
    person.pause()
    left = 400 if begun == "before the pause" else 600
    before = happened(ada)

    clock.advance(hours=30)
    assert time_left() == [left] * 6
    assert ada.transport.next_due == float("inf")  # what a waiter sleeps until
    person.resume()
    assert time_left() == [left] * 6
    clock.advance(left - 1)
    assert happened(ada) == [*before, "resumed"]

    clock.advance(2)
    assert sorted(happened(ada)[len(before) + 1 :]) == [
        "defaulted",
        "delegation_expired",
        "escalated",
        "expired",
        "landed",
        "unblocked",
        "vote_result",
    ]


def test_what_became_complete_or_due_lands_on_resume(person, ada, bo, clock):
    vote = ada.open_vote("design", "Which?", ["a", "b"], voters=["bo", "sam"])
    bo.cast_vote(vote.id, "a")
    ada.post("design", "Tests?", to=["bo"], type="ask")
    clock.advance(90)
    person.pause()

    assert person.cast_vote(vote.id, "a").result is None
    with refused("paused", "No vote closes"):
        person.close_vote(vote.id, force=True)
    person.set_setting("sla", "60s")
    assert not {"vote_result", "escalated"} & set(happened(ada))

    person.resume()
    assert sorted(happened(ada)[-2:]) == ["escalated", "vote_result"]
    assert ada.show_vote(vote.id).outcome == "a"


def test_what_was_due_before_the_pause_is_not_held_back(person, ada, clock):
    ada.claim(["a.py"], ttl=60)
    clock.advance(61)
    person.pause()

    assert happened(ada) == ["expired", "paused"]


@pytest.mark.parametrize("module", deadlines.KINDS.values())
def test_every_kind_of_deadline_can_be_put_off(module):
    assert callable(import_module(module).shift)


def test_the_commands(machine, ada):
    machine.run("pause", "-m", "Back at two")
    assert "already" in machine.run("pause").stderr

    refusal = machine.run("post", "design", "-m", "Hi", code=1, AGORA_SESSION="ada")
    assert "Back at two" in refusal.stderr
    assert "paused the square" in machine.run("whoami", AGORA_SESSION="ada").stdout
    assert "resumed" in machine.run("resume").stdout
    machine.run("post", "design", "-m", "Hi", AGORA_SESSION="ada")

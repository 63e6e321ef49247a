"""32 seats in a storm, once on each database. SOAK_SECONDS and SOAK_SEED vary it."""

import os
import random
import time
from contextlib import ExitStack, closing, suppress

import psutil
import pytest

from e2e.soak import checker, ways
from e2e.soak.storm import THREADS, Storm
from support import Machine, eventually
from support.hubs import Hub

SECONDS = float(os.environ.get("SOAK_SECONDS", 60))
SEED = os.environ.get("SOAK_SEED", "0")


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def evidence(request, tmp_path_factory):
    """The acknowledgements, and the turns of the ledgers."""
    server = request.getfixturevalue("postgres") if request.param == "postgres" else None
    with ExitStack() as stack:
        machine = stack.enter_context(closing(Machine(tmp_path_factory.mktemp("soak"))))
        return weather(machine, server, stack)


def weather(machine, server, stack):
    machine.clock = time.time
    victims = {}
    if server:
        server.hold(machine)
        victims["postgres"] = [lambda: crash(server)]
    admin = machine.client()
    admin.set_setting("rate_per_minute", 0)
    hub = Hub(machine)
    commands = [ways.Commands(machine, f"cli-{number}") for number in range(12)]
    tools = [ways.Tools(machine, f"mcp-{number}") for number in range(6)]
    remote = [ways.Remote(hub, f"far-{number}") for number in range(14)]
    for way in commands + tools:
        stack.callback(way.close)
    # A server takes seconds to start, so it is drawn less often, or it would never answer.
    victims["command"] = [way.kill for way in commands] * 3
    victims["mcp"] = [lambda: random.choice(tools).kill()] * 3
    victims["hub"] = [lambda: hub.restart() or True]

    storm = Storm(commands + tools + remote, victims, SEED)
    storm.rage(SECONDS)

    with machine.client() as judge:
        eventually(lambda: not judge.votes())
        ledgers = [judge.ledger(thread) for thread in (*THREADS, "claims")]
        assert not judge.claims()
    assert all(ledger.verified for ledger in ledgers)
    assert "Traceback" not in (machine.root / ways.FAULTS).read_text()
    turns = [turn for ledger in ledgers for turn in ledger.turns]
    done = sum(ack.done for ack in storm.acks)
    print(f"\n{done} of {len(storm.acks)} calls done; killed {dict(storm.kills)}")
    return storm.acks, turns


def crash(server):
    """Stopped first, so that it cannot start a process while its others are being killed."""
    main = psutil.Process(server.process.pid)
    main.suspend()
    family = [*main.children(), main]
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    server.process.wait()
    eventually(lambda: not any(alive(process) for process in family))
    server.start()
    return True


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kinds(acks, turns):
    return {kind for kind, *_ in checker.faults(acks, turns)}


def first(acks, operation):
    return next(ack for ack in acks if ack.done and ack.operation == operation)


def test_nothing_was_lost_doubled_reordered_held_twice_or_published_twice(evidence):
    assert checker.faults(*evidence) == []


@pytest.mark.parametrize("operation", ["post", "open_vote"])
def test_the_checker_finds_a_planted_loss_and_a_double(evidence, operation):
    acks, turns = evidence
    (turn,) = [turn for turn in turns if turn["id"] == first(acks, operation).id]

    assert kinds(acks, [other for other in turns if other != turn]) == {"lost"}
    assert kinds(acks, [*turns, turn]) == {"doubled"}


def test_the_checker_finds_a_planted_swap(evidence):
    acks, turns = evidence
    asks = [a for a in acks if a.done and a.operation == "post" and a.id.startswith(THREADS[0])]
    early, late = min(asks, key=lambda ack: ack.ended), max(asks, key=lambda ack: ack.began)
    swap = {early.id: late.id, late.id: early.id}

    acks = [ack._replace(id=swap.get(ack.id, ack.id)) for ack in acks]
    turns = [turn | {"id": swap.get(turn["id"], turn["id"])} for turn in turns]
    assert kinds(acks, turns) == {"reordered"}


def test_the_checker_finds_a_planted_second_holder(evidence):
    acks, turns = evidence
    seat = first(acks, "claim").seat
    twins = [ack._replace(seat="twin") for ack in acks if ack.seat == seat]

    assert "held twice" in kinds(acks + twins, turns)


def test_the_checker_finds_a_planted_second_result_and_a_missing_one(evidence):
    acks, turns = evidence
    vote = first(acks, "cast_vote").given["id"]
    (result,) = [t for t in turns if "outcome" in t["data"] and t["data"]["vote"] == vote]

    assert kinds(acks, [*turns, result]) == {"not published once"}
    assert kinds(acks, [turn for turn in turns if turn != result]) == {"not published once", "lost"}

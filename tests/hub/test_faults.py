"""Lost answers, a killed hub and a held lock: nothing acknowledged is lost or doubled."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from agora import Refusal
from agora.record.engines import engine_for

from support import bodies, eventually, refused
from support.hubs import Hub

pytestmark = pytest.mark.usefixtures("unlimited")


@pytest.fixture
def hub(machine):
    return Hub(machine)


def pour(source, sink):
    while piece := source.recv(65536):
        sink.sendall(piece)


def relay(door, port, *, lose):
    """Pass one exchange on. To lose the answer, hang up once the hub has begun it."""
    with door.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as hub:
        pouring = threading.Thread(target=pour, args=(client, hub))
        pouring.start()
        if lose:
            assert b"200" in hub.recv(100)
        else:
            pour(hub, client)
        client.shutdown(socket.SHUT_RDWR)
        pouring.join()


def test_a_retry_after_a_lost_answer_stores_once(machine, hub, ada):
    with socket.create_server(("127.0.0.1", 0)) as door, ThreadPoolExecutor(1) as pool:
        door.settimeout(30)
        passes = [pool.submit(relay, door, hub.port, lose=lose) for lose in (True, True, False)]
        url = f"http://127.0.0.1:{door.getsockname()[1]}"
        message = machine.client(url=url, key=hub.register("kim")).post("design", "Once.")

    assert [done.exception() for done in passes[:2]] == [None, None]
    assert ada.read("design").messages == [message]


@pytest.mark.slow
def test_a_killed_hub_loses_and_doubles_nothing(hub, ada):
    acknowledged, stop = {}, threading.Event()

    def keep_posting(number, client):
        for turn in count():
            if stop.is_set():
                return
            try:
                acknowledged[f"{number}/{turn}"] = client.post("design", f"{number}/{turn}").id
            except Refusal as refusal:
                if refusal.code != "hub_unreachable":
                    raise
                stop.wait(0.05)

    clients = [hub.client(hub.register(f"seat-{number}")) for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        posters = [pool.submit(keep_posting, *pair) for pair in enumerate(clients)]
        try:
            for kill in (True, True, True, False):
                enough = len(acknowledged) + 60
                eventually(lambda enough=enough: len(acknowledged) > enough)
                if kill:
                    hub.restart()
        finally:
            stop.set()

    assert [poster.exception() for poster in posters] == [None] * 6
    messages = ada.read("design", limit=10_000).messages
    stored = {message.body: message.id for message in messages}
    assert len(stored) == len(messages)
    assert acknowledged.items() <= stored.items()
    assert ada.ledger("design").verified


def test_a_held_lock_stops_only_the_writes_which_then_fail_one_by_one(hub, ada):
    kim = hub.register("kim")
    hub.call("post", kim, thread="design", body="First.")
    with ThreadPoolExecutor(6) as pool, engine_for(ada.path()).locked():
        posts = [
            pool.submit(hub.call, "post", kim, thread="design", body=body, to=to)
            for body in "abc"
            for to in ([], ["nobody"])
        ]
        for _ in range(20):
            assert len(hub.call("read", kim, thread="design").json["messages"]) == 1
        assert not any(post.done() for post in posts)

    assert [post.result().status for post in posts] == [200, 404] * 3
    assert sorted(bodies(ada.read("design"))) == ["First.", "a", "b", "c"]


def test_with_the_hub_down_a_command_says_so(hub, ada):
    client = hub.client(hub.register("kim"))
    hub.kill()

    with refused("hub_unreachable", "Nothing was stored"):
        client.post("design", "Hello?")
    assert "design" not in [thread.name for thread in ada.threads()]

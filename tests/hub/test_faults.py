"""Lost answers, a killed hub and a held lock: nothing acknowledged is lost or doubled."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest

from agora import Refusal
from agora.client.remote import Remote
from agora.record.engines import engine_for
from agora.square import limits, retries
from agora.square.authority.keys import digest
from agora.square.call import Caller
from agora.square.dispatcher import Request
from agora.square.sessions import lifecycle, waking
from agora.square.sessions.lifecycle import end_session
from agora.square.work import claims, collisions, guard
from agora.square.work.collisions import Collision, Report

from support import bodies, eventually, refused
from support.hook_sessions import presence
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


def test_a_lost_answer_to_a_rotation_still_gives_the_new_key(machine, hub):
    old = hub.register("kim")
    with socket.create_server(("127.0.0.1", 0)) as door, ThreadPoolExecutor(1) as pool:
        door.settimeout(30)
        for lose in (True, False, False):
            pool.submit(relay, door, hub.port, lose=lose)
        url = f"http://127.0.0.1:{door.getsockname()[1]}"
        made = machine.client(url=url, key=old).rotate_key()

    assert hub.client(made.key).whoami().handle == "kim"
    assert hub.call("whoami", old).refusal == (401, "bad_key")


@pytest.mark.parametrize("kept", [True, False])
def test_a_rotation_that_never_gets_an_answer_locks_nobody_out(machine, hub, monkeypatch, kept):
    old, send = hub.register("kim"), Remote._send
    if kept:
        machine.client(env={"AGORA_SESSION": "kim"}).seed_key(hub.url, old)
    kim = machine.client(env={"AGORA_SESSION": "kim"}) if kept else hub.client(old)

    def lose(*arguments):
        send(*arguments)
        raise Refusal("hub_unreachable", "No answer.", "Try again.")

    with monkeypatch.context() as patched, refused("hub_unreachable"):
        patched.setattr(Remote, "_send", lose)
        kim.rotate_key()

    assert hub.call("whoami", old).refusal == (401, "bad_key")
    assert (kim if kept else hub.client(kim.rotate_key().key)).whoami().handle == "kim"


@pytest.mark.slow
@pytest.mark.parametrize("words", [["watch", "--inbox"], ["listen", "--once"]])
def test_a_waiter_waits_for_a_hub_that_is_down_at_its_start(machine, hub, ada, words):
    key = hub.register("kim")
    hub.kill()
    waiter = machine.start(*words, AGORA_URL=hub.url, AGORA_KEY=key)
    assert "Waiting for it." in waiter.stderr.readline()

    ada.post("design", "Back.", to=["kim"])
    hub.start()

    assert "design#1" in waiter.communicate(timeout=60)[0]


def test_a_waiter_gives_up_on_the_hub_at_its_timeout(hub):
    kim = hub.client(hub.register("kim"))
    hub.kill()

    with refused("hub_unreachable"):
        kim.watch(timeout=0.05)


def test_a_seat_that_calls_by_plain_http_is_here(hub, ada):
    key = hub.register("kim")
    ada.post("design", "Which port?", to=["kim"], type="ask")
    assert presence(ada, "kim").state == "offline"

    hub.call("inbox", key)
    assert (presence(ada, "kim").state, presence(ada, "kim").stranded) == ("active", False)

    hub.client(key).call(end_session)
    assert presence(ada, "kim").state == "offline"
    with hub.listen(key):
        eventually(lambda: presence(ada, "kim").state == "active")


@pytest.mark.slow
def test_a_key_is_refused_as_another_seat(hub, ada):
    key = hub.register("zoë")

    with refused("not_your_seat"):
        hub.client(key, acting_as="ada").post("design", "As ada.")
    with refused("not_your_seat"):
        hub.client(hub.admin_key, acting_as="ada").threads()

    assert hub.client(key, acting_as="Zoë").post("design", "As zoë.").id == "design#1"


@pytest.mark.slow
def test_a_key_cannot_add_rows_without_limit(machine, hub, monkeypatch):
    """The key calls the dispatcher as a hub would, so that the test can lower the limits."""
    for module, name in [
        (limits, "HELD"),
        (limits, "SHARED"),
        (limits, "SESSIONS"),
        (collisions, "MAX_REPORTED"),
        (collisions, "MAX_STANDING"),
        (retries, "KEPT"),
    ]:
        monkeypatch.setattr(module, name, 10)
    key, square = digest(hub.register("kim")), machine.agent("ada")
    square.call(lifecycle.begin_turn)
    place = {"worktree": str(machine.repo), "repo": "shop"}

    for n in range(120):
        clash = Collision("overlap", [], ["/a", "/b"], ["a.py"], ["a", "b"])
        report = Report("/a", "a", ["a.py"])
        for operation, arguments in [
            (waking.arm_listener, {"token": str(n)}),
            (lifecycle.begin_turn, {}),
            (guard.before_edit, {"files": [f"{n}.py"]}),
            (claims.claim, {"paths": [f"{n}.md"], "share": ["ada"]}),
            (collisions.report_changes, {"clone": str(n), "reports": [report]}),
            (collisions.report_collisions, {"clone": str(n), "collisions": [clash]}),
        ]:
            caller = Caller(key=key, session=f"{key}:{n}", **place)
            with suppress(Refusal):
                square.transport.run(Request(operation, caller, arguments, retry_key=str(n)))

    def count(table):
        return square.transport.look(lambda call: call.db.value(f"SELECT COUNT(*) FROM {table}"))

    for table in ("presence", "edits", "quiet_claims", "claims", "shares", "changes", "collisions"):
        assert count(table) <= 11, table
    assert 0 < count("retries") <= 110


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

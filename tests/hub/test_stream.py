"""The WebSocket: every message that a seat may read, once and in order."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from support.hubs import Hub

pytestmark = pytest.mark.usefixtures("unlimited")


@pytest.fixture
def hub(machine):
    return Hub(machine)


@pytest.fixture
def kim(hub):
    return hub.register("kim")


def frame(stream):
    return json.loads(stream.recv(30))


def until(stream, last):
    """The bodies up to this one."""
    heard = []
    while last not in heard:
        heard.append(frame(stream)["message"]["body"])
    return heard


def ending(stream):
    """The bodies that still come, and why it then closes."""
    heard = []
    try:
        while True:
            heard.append(frame(stream)["message"]["body"])
    except ConnectionClosed as closed:
        return heard, (closed.rcvd.code, closed.rcvd.reason)


def test_local_and_remote_posts_are_pushed_and_stay_unread(hub, kim, ada):
    ada.post("design", "Before.")
    with hub.listen(kim) as stream, hub.listen(kim, "?thread=Ops") as ops:
        first = frame(stream)
        assert frame(ops) == first
        ada.post("design", "@kim here.")
        hub.call("post", kim, thread="ops", body="There.")

        assert frame(stream)["cursor"] == first["cursor"] + 1
        assert until(stream, "There.") == until(ops, "There.") == ["There."]
    assert hub.call("whoami", kim).json["unread"] == 1


@pytest.mark.slow
def test_reconnecting_under_load_leaves_no_gap_or_repeat(hub, kim, ada):
    def post(number):
        return hub.call("post", kim, thread="design", body=str(number)).json["id"]

    heard, cursor = [], 0
    with ThreadPoolExecutor(4) as pool:
        posted = pool.map(post, range(450))
        while len(heard) < 450:
            with hub.listen(kim, f"?cursor={cursor}&thread=design", max_queue=None) as stream:
                assert frame(stream) == {"cursor": cursor}
                for _ in range(30):
                    cursor, message = frame(stream).values()
                    heard.append(message["id"])

    assert heard == [f"design#{seq}" for seq in range(1, 451)]
    assert set(posted) == set(heard)
    with hub.listen(kim, "?cursor=0&thread=design") as stream:
        frame(stream)
        assert [frame(stream)["message"]["id"] for _ in heard] == heard


def test_a_private_thread_is_heard_only_while_one_is_in_it(hub, kim, ada):
    ada.create_thread("plans", private=True)
    with hub.listen(kim) as stream, hub.listen(hub.admin_key) as admin:
        start = frame(stream)["cursor"]
        frame(admin)
        ada.post("plans", "Before.")
        ada.post("design", "One.")
        assert until(stream, "One.") == ["One."]
        ada.invite_to_thread("plans", ["kim"])
        ada.post("plans", "During.")
        until(stream, "During.")
        hub.call("leave_thread", kim, thread="plans")
        ada.post("plans", "After.")
        ada.post("design", "Two.")
        assert until(stream, "Two.") == ["Two."]
        assert until(admin, "Two.") == ["One.", "Two."]

        with hub.listen(kim, f"?cursor={start}") as again:
            frame(again)
            assert until(again, "Two.") == ["One.", "Two."]


def test_a_ban_from_a_thread_silences_that_thread(hub, kim, ada, person):
    ada.post("design", "Hello.")
    with hub.listen(kim) as stream:
        frame(stream)
        person.ban("kim", "Noise.", thread="design")
        ada.post("design", "Without kim.")
        ada.post("ops", "Done.")

        assert "Without kim." not in until(stream, "Done.")


def test_a_rotated_revoked_or_banned_key_loses_its_connection(hub, ada, person):
    for number, (deed, reason) in enumerate(
        [("rotate_key", "bad_key"), ("revoke_key", "bad_key"), ("ban", "blocked")]
    ):
        with hub.listen(hub.register(handle := f"seat-{number}")) as stream:
            frame(stream)
            getattr(person, deed)(handle, *(["Noise."] if deed == "ban" else []))
            ada.post("design", "Afterwards.")

            assert ending(stream) == ([], (1008, reason))


def test_the_handshake_is_checked_like_any_request(hub, kim):
    def status(*words, **options):
        with pytest.raises(InvalidStatus) as caught, hub.listen(*words, **options):
            pass
        return caught.value.response.status_code

    assert status(None) == status("agora_00") == 401
    assert status(kim, origin="https://example.org") == 403
    assert status(kim, "?cursor=-1") == status(kim, "?thread=%00") == 400


def test_the_hub_settles_a_deadline_while_nobody_calls(hub, kim):
    hub.register("lee")
    with hub.listen(kim) as stream:
        frame(stream)
        hub.call("post", kim, thread="a", body="Redis?", to=["lee"], default="Yes.", within=0.3)
        until(stream, "Redis?")

        assert frame(stream)["message"]["reply_to"] == "a#1"


@pytest.mark.slow
def test_a_stalled_reader_holds_up_nobody_and_catches_up_later(hub, kim):
    """It falls 24 MB behind, far more than the sockets and the hub keep."""
    stalled = socket.socket()
    stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
    stalled.connect(("127.0.0.1", hub.port))
    memory = psutil.Process(hub.process.pid).memory_info
    with hub.listen(kim, sock=stalled, max_queue=1) as slow, hub.listen(kim) as quick:
        frame(slow), frame(quick)
        for number in range(200):
            hub.call("post", kim, thread="a", body="\x01" * 20_000)
            assert frame(quick)["message"]["seq"] == number + 1
            if number == 80:
                before = memory().rss
        assert memory().rss - before < 7e6

        assert [frame(slow)["message"]["seq"] for _ in range(200)] == list(range(1, 201))

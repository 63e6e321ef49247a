"""`agora notify`. Alerts go to a command, to a stand-in desktop and to a server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from agora.agents.sender import alert
from support import eventually, refused


@pytest.fixture
def webhook():
    """A server whose `.got` has each JSON body, and which answers with `.status`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.got.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.status = [], 200
        server.address = f"json://sam:walrus-password@127.0.0.1:{server.server_port}/walrus-token"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def by_hand(monkeypatch):
    """No call starts a sender, so that the test says when one looks."""
    monkeypatch.setattr("agora.client.alerting.start_sender", lambda *_: None)


def ask(seat, text):
    return seat.post("design", text, type="ask", to=["sam"])


def into_file(machine, person):
    person.add_destination(command="{ cat; echo ---; } >> alerts")
    file = machine.home / "alerts"
    return lambda: file.read_text().split("---\n")[:-1] if file.exists() else []


def test_each_need_alerts_once_and_a_burst_is_one_alert(by_hand, machine, person, ada):
    alerts = into_file(machine, person)
    first = ask(ada, "Which store?")
    ask(ada, "$(touch ~/ran) `touch ~/ran`?")
    alert(person)
    alert(person)
    person.post("design", "Redis.", reply_to=first.id)
    alert(person)
    ask(ada, "Which port?")
    alert(person)

    burst, later = alerts()
    assert burst.splitlines()[:3] == [
        "Agora: 2 things need you in shop",
        'ada asks you: "Which store?"',
        "agora post design --reply-to design#1 -m TEXT",
    ]
    assert "Which port?" in later
    assert "touch" not in later
    assert not (machine.home / "ran").exists()


@pytest.mark.slow
def test_a_post_starts_the_sender_and_does_not_wait_for_it(machine, person, ada):
    person.add_destination(command="cat >> began; until [ -e go ]; do sleep 0.1; done; touch sent")

    for n in range(3):
        ask(ada, f"Question {n}?")

    began = machine.home / "began"
    eventually(lambda: began.exists() and "Question 2" in began.read_text())
    ask(ada, "While that hangs?")
    assert began.read_text().count("Agora: ") == 1
    (machine.home / "go").touch()
    eventually(lambda: "While that hangs?" in began.read_text())
    assert began.read_text().count("Question 0") == 1


@pytest.mark.slow
def test_a_failure_shows_in_doctor_and_is_sent_later(by_hand, machine, person, ada, webhook):
    machine.run("notify", "add", "-", input=webhook.address + "\r\n")
    alerts = into_file(machine, person)
    webhook.status = 500
    ask(ada, "@everyone <!channel> Which store?")

    alert(machine.client(env={"HTTP_PROXY": "http://127.0.0.1:1"}))  # as an agent may have it

    (fault,) = [check for check in ada.doctor() if not check.ok]
    assert "an alert to json failed" in fault.found
    assert "walrus" not in fault.found
    assert "500" in machine.run("notify", "test", code=1).stdout
    webhook.status, webhook.got = 200, []
    alert(person)
    assert [got["title"] for got in webhook.got] == ["Agora: 1 thing needs you in shop"]
    assert "@\u200beveryone <\u200b!channel> Which store?" in webhook.got[0]["message"]
    assert sum("Which store?" in text for text in alerts()) == 1
    assert all(check.ok for check in person.doctor())


@pytest.mark.slow
def test_an_address_is_kept_in_one_private_file(machine, person, webhook):
    person.whoami()
    for _ in range(2):
        said = machine.run("notify", "add", webhook.address).stdout

    assert "walrus-password" not in said + machine.run("notify").stdout
    (file,) = [f for f in machine.home.rglob("*") if f.is_file() and b"walrus" in f.read_bytes()]
    assert file.stat().st_mode & 0o777 == 0o600
    assert not file.is_relative_to(person.path())
    assert [each.number for each in person.destinations()] == [1]
    for wrong in ("example.org", "slack://only-one", f"{webhook.address} json://127.0.0.1"):
        with refused("bad_address"):
            person.add_destination(wrong)
    machine.run("notify", "remove", 2, code=1)
    machine.run("notify", "remove", 1)
    assert not file.exists()
    assert "agora notify add desktop" in machine.run("notify").stdout


@pytest.mark.parametrize(
    ("platform", "program"), [("linux", "notify-send"), ("darwin", "osascript")]
)
def test_the_desktop_gets_the_text_as_text(by_hand, machine, monkeypatch, platform, program):
    monkeypatch.setattr("agora.agents.alerts.PLATFORM", platform)
    with refused("no_desktop", program):
        machine.client(env={"PATH": str(machine.root)}).add_destination("desktop")
    machine.write({program: '#!/bin/sh\nprintf "%s\\0" "$@" > words\n'}, machine.root)
    Path(machine.root, program).chmod(0o755)
    person = machine.client(env={"PATH": f"{machine.root}:{machine.env['PATH']}"}, terminal=True)
    person.add_destination("Desktop")
    person.whoami()
    ask(machine.agent("ada"), "<b>Bold</b> & -u?")

    alert(person)

    *_, title, body, _ = (machine.home / "words").read_text().split("\0")
    assert title == "Agora: 1 thing needs you in shop"
    assert ("&lt;b&gt;Bold&lt;/b&gt; &amp;" if platform == "linux" else "<b>Bold</b> &") in body

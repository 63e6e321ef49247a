"""The server of `--watch`. The page itself is tried in tests/e2e/browser."""

import json
import re
import signal
import socket
import threading

import httpx2
import pytest

from support.forum_runs import ROBOTS, SMALL, agreeable, number, watched
from support.forum_runs import forum as forum
from support.forum_runs import models as models

LINK = r'<a [^>]*href="([^"]*)"'


def messages(answer):
    lines = answer.iter_lines()
    return (json.loads(line[5:])["parts"] for line in lines if line.startswith("data:"))


@pytest.mark.slow
def test_the_page_outlasts_the_run_and_answers_only_to_its_own_address(machine, forum):
    process, url = watched(machine, forum.path, "run", "--mock", "--turns", 5, "--json")

    assert url.startswith("http://127.0.0.1:")
    assert json.loads(process.stdout.readline())["turns"] == 5
    with httpx2.Client(base_url=url, timeout=120, trust_env=False) as http:
        with http.stream("GET", "events") as events:
            assert list(next(messages(events))) == ["t1", "t2", "t3", "t4", "t5", "status", "about"]
        page = http.get("")
        assert page.text.count('<li class="turn') == 5
        assert "stock sentences" in page.text
        assert all(f'id="{link[1:]}"' in page.text for link in re.findall(LINK, page.text))
        assert "script-src 'self'" in page.headers["content-security-policy"]
        assert "command printed" in http.get("", headers={"Host": "a.test"}).text
        assert http.get("events", headers={"Origin": "https://a.test"}).status_code == 403
        assert (http.post("").status_code, http.get("page.py").status_code) == (405, 404)

    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 0


@pytest.mark.slow
def test_a_refused_turn_is_never_sent_and_a_stop_is(machine, forum, models):
    connected = threading.Event()

    def script(request):
        connected.wait(120)
        return agreeable(request, **({"text": "You are an idiot."} if number(request) > 1 else {}))

    models.script = script
    process, url = watched(machine, forum.path, "run", *ROBOTS, *SMALL)

    with httpx2.stream("GET", f"{url}events", timeout=120, trust_env=False) as events:
        connected.set()
        sent = list(messages(events))

    assert "thinks in turn 1" in str(sent)
    assert "idiot" not in str(sent)
    assert "Stopped after 1 of 24 turns" in sent[-1]["status"]
    assert "--watch --port 0" in process.communicate(timeout=60)[1]
    assert process.returncode == 1


def test_a_port_that_is_taken_leaves_no_draft(forum):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        error = forum.error("live", "--mock", "--watch", "--port", taken.getsockname()[1])

    assert (error["code"], forum.files("drafts")) == ("cannot_listen", [])
    assert "--watch" in forum.error("live", "--mock", "--port", 0, code=2)["message"]

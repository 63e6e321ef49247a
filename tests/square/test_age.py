"""An everyday call does as much work in an old square as in a young one.

The work is counted in SQLite's steps, so nothing here is timed.
"""

import os
import re
from collections import Counter
from contextlib import chdir
from threading import current_thread
from unittest.mock import patch

import pytest

from agora.cli.main import main
from agora.record import database
from agora.square.page.stamp import stamp
from agora.square.sessions import lifecycle, recap
from agora.square.talk.digests import decisions_on
from agora.workspace import sessions
from benchmarks import ageing

from support import Machine
from support.web_client import Site

pytestmark = pytest.mark.slow
YOUNG, OLD = 60, 180  # seats; the young square already fills every bounded list
# An exact count of what is left takes one pass over an index. These are its steps for each seat's
# share of the history, which is four threads.
COUNTING = {
    "ada read": 15,
    "ada read --unread": 25,
    "sam read --unread": 70,
    "reading on": 70,
    "sam inbox": 10,
}


class Square:
    def __init__(self, root, seats):
        self.machine, self.steps = Machine(root), Counter()
        self.machine.client().set_setting("rate_per_minute", 0)
        ageing.age(self.client, seats, each=36)
        self.visitor = None

    def client(self, seat):
        if seat == ageing.PERSON:
            return self.machine.client(terminal=True)
        return self.machine.client(env={"AGORA_SESSION": seat})

    def counting(self):
        connect = database.connect

        def counted(path):
            connection, running = connect(path), [""]

            def begin(sql):
                running[0] = re.sub(r"'[^']*'|[0-9.]+", "?", sql)[:200]

            def step():
                # The page's radar looks when it likes, in a thread of its own.
                if current_thread().name.startswith(("MainThread", "AnyIO")):
                    self.steps[running[0]] += 1

            connection.set_trace_callback(begin)
            connection.set_progress_handler(step, 1)
            return connection

        return patch.object(database, "connect", counted)

    def cost(self, work):
        """Each statement's steps in a second run: the first may note that its seat is here."""
        with self.counting():
            work(self, 1)
            self.steps.clear()
            work(self, 2)
        # The search index's own statements begin with a comment. It merges its parts now and then.
        return Counter({sql: n for sql, n in self.steps.items() if not sql.startswith("--")})


@pytest.fixture(scope="module")
def squares(tmp_path_factory):
    found = [Square(tmp_path_factory.mktemp("age"), seats) for seats in (YOUNG, OLD)]
    yield found
    for square in found:
        square.machine.close()


def assert_flat(squares, name, work):
    young, old = (square.cost(work) for square in squares)
    allowed = 0.02 * young.total() + COUNTING.get(name, 0) * (OLD - YOUNG)
    assert young.total() > 0
    assert old.total() - young.total() <= allowed, f"grown: {(old - young).most_common(3)}"


@pytest.mark.parametrize(("seat", "command"), ageing.COMMANDS)
def test_a_command_is_flat(squares, seat, command):
    def work(square, number):
        person = seat == ageing.PERSON
        env = square.machine.variables({} if person else {"AGORA_SESSION": seat})
        with (
            chdir(square.machine.repo),
            patch.dict(os.environ, env, clear=True),
            patch.object(sessions, "at_terminal", lambda: person),
        ):
            assert main(command.replace("{}", str(number)).split()) == 0

    assert_flat(squares, f"{seat} {command}", work)


@pytest.mark.parametrize("screen", ageing.SCREENS)
def test_a_screen_is_flat(squares, screen):
    def work(square, number):
        if not square.visitor:
            square.visitor = Site(square.machine).visit(square.client(ageing.PERSON))
        square.visitor.page(screen)

    assert_flat(squares, screen, work)


def test_a_new_session_is_seated_and_briefed_flatly(squares):
    def work(square, number):
        session = square.client(f"new-{number}")
        session.call(lifecycle.start_session)
        session.call(lifecycle.begin_turn)
        assert session.call(recap.recap).ready
        assert len(session.call(decisions_on, [ageing.FILE])) == 4
        session.call(lifecycle.session_news)
        session.call(lifecycle.end_turn)
        session.call(lifecycle.end_session)

    assert_flat(squares, "session", work)


def test_a_seat_that_is_far_behind_reads_on_flatly(squares):
    def work(square, number):
        reader = square.client("reader")
        reader.join("reader", recent=True)
        assert reader.read(unread=True, limit=600 if number == 1 else 50).more

    assert_flat(squares, "reading on", work)


def test_an_open_page_looks_for_changes_flatly(squares):
    assert_flat(squares, "stamp", lambda square, _: square.client("ada").look(stamp))

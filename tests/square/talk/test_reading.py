"""What is unread, and search."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agora import Page
from agora.square.messaging import messages

from support import Machine, bodies, refused

pytestmark = pytest.mark.scenario


def test_reading_the_latest_leaves_the_earlier_ones_unread(ada, bo):
    for n in "12345":
        ada.post("design", n, to=["bo"])

    latest = bo.read("design", limit=2)

    assert (bodies(latest), latest.more) == (["4", "5"], 3)
    assert bodies(bo.read("design", limit=2, before="design#4", peek=True)) == ["2", "3"]
    oldest = bo.inbox(unread=True, limit=2)
    assert (bodies(oldest), oldest.more) == (["1", "2"], 1)
    assert bodies(bo.read("design", unread=True)) == ["3"]
    assert bo.inbox(unread=True) == bo.read(unread=True) == Page([], 0)


def test_reading_everywhere_keeps_the_order_of_arrival(ada, bo):
    for thread, body in ("a1", "b2", "a3", "c4"):
        ada.post(thread, body)
    bo.post("a", "5")

    assert bo.read(limit=2, peek=True).more == 3
    assert bodies(bo.read(before="c#1", peek=True)) == ["1", "2", "3"]
    assert bodies(bo.read(unread=True)) == ["1", "2", "3", "4"]


def test_ack_marks_what_was_peeked_at_and_nothing_that_came_since(ada, bo):
    ada.post("design", "one", to=["bo"])
    assert bodies(bo.inbox(unread=True, peek=True)) == bodies(bo.inbox(unread=True, peek=True))
    ada.post("design", "two", to=["bo"])

    assert bo.ack() == 1

    assert bodies(bo.inbox(unread=True, peek=True)) == ["two"]
    ada.post("design", "three")
    assert (bo.ack(["design#2"]), bo.ack(["design"]), bo.ack()) == (1, 1, 0)


def test_a_missing_thread_is_refused_with_the_near_name(ada):
    ada.post("design", "one")

    with refused("no_such_thread", "Did you mean design"):
        ada.read("desing")


@pytest.mark.slow
@settings(max_examples=20)
@given(st.lists(st.tuples(st.sampled_from(["post", "own", "one", "tail"]), st.integers(1, 9))))
def test_unread_is_exactly_what_was_neither_written_nor_shown(steps):
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(Path(folder))
        ada, bo = machine.agent("ada"), machine.agent("bo")
        unread = {ada.post("t", "first", to=["bo"]).seq}
        for step, n in steps:
            machine.clock.advance(1)
            if step == "post":
                unread.add(ada.post("t", "more", to=["bo"]).seq)
            elif step == "own":
                bo.post("t", "mine")
            elif step == "tail":
                unread -= {message.seq for message in bo.read("t", limit=n % 3 + 1).messages}
            elif n <= bo.threads()[0].messages:
                unread -= {bo.read(f"t#{n}").messages[0].seq}
        for look in (bo.read, bo.inbox):
            assert [m.seq for m in look(unread=True, peek=True).messages] == sorted(unread)
        assert bo.threads()[0].unread == len(unread)
        machine.close()


TEXTS = [
    "Use Redis for the sessions.",
    'call auth.login("admin") -> None',
    "我们使用数据库迁移",
    "Café naïve🙂 ｆｕｌｌ",
    "C++ AND NOT rust",
    "ภาษาไทยง่าย",
]


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("redis SESSION", [0]),
        ("redis login", []),
        ('login("admin")', [1]),
        ("->", [1]),
        ("迁移", [2]),
        ("数据库 使用", [2]),
        ("移迁", []),
        ("cafe naive full", [3]),
        ("🙂", [3]),
        ("c++", [4]),
        ("AND NOT", [4]),
        ("ไทย", [5]),
        ("%", []),
        ('" * ^ : ( NEAR(a', []),
    ],
)
def test_search(ada, bo, words, found):
    for text in TEXTS:
        ada.post("design", text)

    assert bodies(bo.search(words)) == [TEXTS[n] for n in found]
    assert bo.threads()[0].unread == len(TEXTS)


def test_no_search_is_an_error(ada):
    ada.post("design", "hello")

    @given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=20))
    def search(words):
        assert ada.search(f"hello {words}").more == 0

    search()


def test_since_combines_with_the_other_choices(ada, bo, clock):
    ada.post("design", "old")
    clock.advance(hours=2)
    for thread, body in zip(["design", "design", "other", "design"], "1234", strict=True):
        ada.post(thread, body)
    ada.create_thread("hush", private=True)
    ada.post("hush", "secret")

    def read(*thread, **choices):
        page = bo.read(*thread, since=3600, mark=False, **choices)
        return "".join(bodies(page)), page.more

    assert read() == ("1234", 0)
    assert read(limit=1) == ("4", 3)
    assert read(limit=1, before="other#1") == ("2", 1)
    assert read("design", limit=2) == ("24", 1)
    assert read("design", limit=1, before="design#4") == ("2", 1)
    bo.ack(["design#3"])
    assert read(unread=True, limit=2) == ("13", 1)
    assert read("design", unread=True) == ("14", 0)
    with refused("bad_duration"):
        bo.read(since=-1)


@pytest.mark.local
@pytest.mark.usefixtures("unlimited")
def test_since_looks_past_a_clock_that_was_set_back(ada, clock, monkeypatch):
    monkeypatch.setattr(messages, "_OLD_RUN", 3)
    for hours, posts in ((0, "abcdefghijklmno"), (5, "12345"), (-4, "xy"), (4, "67")):
        clock.advance(hours=hours)
        for body in posts:
            ada.post("design", body)

    assert bodies(ada.read(since=3600)) == bodies(ada.read("design", since=3600)) == [*"1234567"]


def test_search_narrows_by_time_author_and_type(ada, bo, clock):
    ada.post("design", "redis, long ago")
    clock.advance(hours=2)
    ada.post("design", "redis?", type="ask")
    bo.post("design", "redis!")

    assert bodies(bo.search("redis", since=3600)) == ["redis?", "redis!"]
    assert bodies(bo.search("redis", since=3600, author="@ada")) == ["redis?"]
    assert bodies(bo.search("redis", type="ask")) == ["redis?"]
    assert bo.search("redis", author="ada", limit=1).more == 1
    assert not bo.search("redis", author="agora").messages
    with refused("no_such_seat", "Did you mean ada"):
        bo.search("redis", author="adda")
    with refused("bad_type", "Did you mean ask"):
        bo.search("redis", type="asks")


def test_a_digest_since_drops_old_decisions_and_keeps_what_is_open(ada, bo, clock):
    ada.decide("design", "Old.", scope="a")
    ada.post("help", "Anyone?", type="ask")
    clock.advance(hours=2)
    ada.decide("design", "New.", scope="b")

    digest = bo.digest(since=3600)

    assert [each.text for each in (*digest.decisions, *digest.questions)] == ["New.", "Anyone?"]


def test_the_step_for_the_next_page_keeps_the_choices(machine, ada):
    for body in ("redis 1", "redis 2"):
        ada.post("design", body)

    for choice in (
        "read design --since 8h",
        "search redis --since 8h --from ada --type note",
    ):
        step = machine.run(*choice.split(), "--limit", "1").stdout.splitlines()[-1]
        assert step.replace(" --before design#2", "") == f"1 earlier message: agora {choice}"

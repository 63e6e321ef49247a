"""Posting, and who a post is for."""

import pytest

from support import bodies, refused

pytestmark = pytest.mark.scenario


def test_one_post_reaches_all_its_recipients_and_nobody_else(ada, bo, cy, person):
    message = ada.post("design", "Redis, @cy?", to=["bo"], type="ask")

    assert (message.id, message.type, message.to) == ("design#1", "ask", ["bo", "cy"])
    assert bo.inbox().messages == cy.inbox().messages == [message]
    assert person.inbox().messages == ada.inbox().messages == []


def test_a_reply_goes_to_the_parents_author(ada, bo):
    assert ada.post("design", "Redis?").type == "note"

    for spelling in ("design#1", "#1", "1"):
        reply = bo.post("design", "Yes.", reply_to=spelling)
        assert (reply.type, reply.to, reply.reply_to) == ("reply", ["ada"], "design#1")
    with refused("no_such_message", "design has 4 messages"):
        bo.post("design", "Yes.", reply_to="9")
    with refused("other_thread"):
        bo.post("other", "Yes.", reply_to="design#1")


def test_a_mistyped_recipient_is_refused_and_nothing_is_made(machine, ada):
    machine.agent("builder")

    with refused("no_such_seat", "Did you mean builder"):
        ada.post("design", "hello", to=["bulder"])

    assert ada.threads() == []
    assert len(ada.roster()) == 2


@pytest.mark.parametrize(
    ("body", "to"),
    [
        ("请@bo看 ops@example.org @dataclass", ["bo"]),
        ("@Bo, (@cy) and @bo.", ["bo", "cy"]),
        ("@bo/@cy: **@bo**'s turn", ["bo", "cy"]),
        ("@bo... or @bo-2?", ["bo", "bo-2"]),
        ("@李明你好", ["李明"]),
        ("@zoe\u0308", ["zoë"]),
        ("@bob and @bo.example", []),
        ("me@bo and a.b+@cy and josé@bo", []),
        ("`@bo` and ``a ` @cy``", []),
        ("```python\n@bo\n\n@cy\n```\n@bo", ["bo"]),
        ("~~~\n@bo\n", []),
        ("a stray ` then\n\n@bo and `code`", ["bo"]),
        ("https://example.org/@bo", []),
        ("@ada is me", []),
    ],
)
def test_mentions(machine, ada, bo, cy, body, to):
    for handle in ("bo-2", "李明", "zoë"):
        machine.client(handle).whoami()

    assert ada.post("design", body).to == to


def test_an_unknown_mention_only_warns(ada, bo):
    ada.post("design", "@boo, see ops@example.org")

    (warning,) = ada.warned
    assert warning.startswith("Nobody here is called @boo. Did you mean bo?")


@pytest.mark.parametrize("unit", ["`", "@", "@a", "` ``", "```\n", " ", "://", "~~~\n@"])
def test_the_longest_and_oddest_bodies_are_still_read_for_mentions(ada, bo, unit):
    assert ada.post("design", "@bo\n\n" + unit * (65000 // len(unit))).to == ["bo"]


def test_the_same_key_twice_stores_one_message(ada, bo):
    first = ada.post("design", "once", key="k")

    assert ada.post("design", "once", key="k") == first
    with refused("key_reused", "design#1"):
        ada.post("design", "something else", key="k")
    assert bo.post("design", "mine", key="k").seq == 2


def test_a_near_thread_name_warns(ada):
    ada.post("design", "one")
    ada.post("desing", "two")

    assert ada.warned == ["This started a new thread, desing. Did you mean design?"]


def test_names_have_one_spelling_in_any_script(ada):
    assert ada.post("Cafe\u0301", "one").thread == ada.post("#CAFÉ", "two").thread == "café"
    assert [ada.post(name, "hi").thread for name in ("设计", "हिन्दी")] == ["设计", "हिन्दी"]


@pytest.mark.parametrize("name", ["", "..", "../up", "a/b", "a b", "-x", "a#1", "a\x1b[2J", "a\nb"])
def test_a_name_cannot_be_a_path_or_markup(ada, name):
    with refused("bad_name"):
        ada.post(name, "hi")


def test_limits_are_refused_with_their_figure(ada):
    assert ada.post("x" * 64, "é" * 32768).seq == 1
    with refused("too_large", "64 KiB"):
        ada.post("design", "é" * 32768 + "!")
    with refused("too_large", "64 characters"):
        ada.post("x" * 65, "hi")
    with refused("too_large", "100 recipients"):
        ada.post("design", "hi", to=[f"seat{n}" for n in range(101)])
    with refused("empty_text"):
        ada.post("design", " \n")
    with refused("bad_type"):
        ada.post("design", "hi", type="system")
    for unstorable in ("a\0b", "\udcff"):
        with refused("not_text"):
            ada.post("design", unstorable)


def test_the_rate_limit_allows_a_burst_and_says_how_long_to_wait(ada, bo, clock):
    for n in range(20):
        ada.post("design", f"{n}", key=f"{n}")

    with refused("rate_limited") as caught:
        ada.post("design", "one too many")

    assert caught.value.next.startswith("Wait 1 s")
    assert ada.post("design", "19", key="19").seq == 20
    assert bo.post("design", "Others are not held up.").seq == 21
    clock.advance(1)
    assert ada.post("design", "now").seq == 22


def test_a_clock_set_back_mutes_nobody(ada, clock):
    ada.post("design", "one")
    clock.advance(hours=-1)

    assert bodies(ada.read("design")) == ["one"]
    assert ada.post("design", "two").seq == 2

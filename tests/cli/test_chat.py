"""A person sits in, at a real terminal."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from agora.square.messaging.messages import TYPES

from support import bodies
from support.terminal import CTRL_C, CTRL_D, ENTER, TAB, UP, Terminal, shown

PROMPT = "sam in design ›"


@pytest.fixture
def chat(machine):
    def start(*words, **options):
        terminal = stack.enter_context(Terminal(machine, "chat", *words, **options))
        terminal.until(lambda: terminal.line.endswith("›"))
        return terminal

    with ExitStack() as stack:
        yield start


@pytest.mark.slow
def test_a_person_catches_up_answers_and_leaves(machine, chat, ada, person):
    ada.post("design", "Redis?", type="ask", to=["sam"])

    sam = chat("design")
    for words in ("You are sam: operator", "Square:", "Also here: ada", "/help", "for you"):
        assert words in sam.text
    assert list(Path(ada.path(), "doorbells").iterdir())
    sam.type("/reply 1 Yes." + ENTER + CTRL_D)

    assert sam.ends() == 0
    assert "  Yes." in sam.lines
    [reply] = ada.inbox().messages
    assert (reply.author, reply.reply_to, reply.body) == ("sam", "design#1", "Yes.")
    assert bodies(person.inbox(unread=True)) == []
    assert list(Path(ada.path(), "doorbells").iterdir()) == []


@pytest.mark.slow
def test_a_message_arrives_without_spoiling_the_line(chat, ada):
    sam = chat("design")
    sam.type("Half a tho")
    sam.rests_on(f"{PROMPT} Half a tho")

    ada.post("design", "Meanwhile.")
    sam.sees("  Meanwhile.")
    sam.rests_on(f"{PROMPT} Half a tho")
    assert sam.text.count("Half a tho") == 1

    sam.type("ught." + ENTER)
    sam.sees("design#2")
    assert bodies(ada.read("design")) == ["Meanwhile.", "Half a thought."]


@pytest.mark.slow
def test_history_meets_live_with_no_gap_or_repeat(chat, ada, unlimited):
    def chatter():
        count = 0
        while not opened:
            ada.post("design", f"n{(count := count + 1)}.")
        return count

    opened = False
    with ThreadPoolExecutor() as pool:
        posted = pool.submit(chatter)
        try:
            sam = chat("design", rows=1000, columns=60)
        finally:
            opened = True
    ada.post("design", "The end.")
    sam.sees("The end.")

    numbers = [int(n) for n in re.findall(r"  n(\d+)\.", sam.raw)]
    assert numbers == list(range(numbers[0], posted.result() + 1))


@pytest.mark.slow
def test_one_thread_comes_with_my_mail_and_the_rest_stays_unread(chat, ada, person):
    ada.post("ops", "Earlier, @sam.")
    sam = chat("#Design")
    ada.post("ops", "Not for him.")
    ada.dm("sam", "A secret.")
    ada.post("design", "On topic.")
    sam.sees("On topic.")
    sam.type("/quit" + ENTER)

    assert sam.ends() == 0
    assert "Earlier, @sam." in sam.text
    assert "A secret." in sam.text
    assert "Not for him." not in sam.text
    assert bodies(person.read(unread=True)) == ["Not for him."]


@pytest.mark.slow
def test_without_a_thread_it_shows_all_and_posts_to_general(chat, ada, bo):
    sam = chat()
    ada.dm("bo", "Between us.")
    ada.post("ops", "Deploying.")
    sam.sees("Deploying.")
    sam.type(f"Hello.{ENTER}/thread ops{ENTER}Careful.{ENTER}/all{ENTER}/thread @bo{ENTER}")
    sam.type(f"Psst.{ENTER}/dm ada You too.{ENTER}/reply ops#1 Done?{ENTER}")
    sam.sees("ops#3")

    assert bodies(ada.read("general")) == ["Hello."]
    assert bodies(ada.read("ops")) == ["Deploying.", "Careful.", "Done?"]
    assert bodies(bo.read("@sam")) == ["Psst."]
    assert bodies(ada.read("@sam")) == ["You too."]
    assert "Between us." not in sam.text


@pytest.mark.slow
def test_a_command_sets_each_type(chat, ada):
    sam = chat("design")
    for type in TYPES:
        sam.type(f"/{type} {'1 ' if type == 'reply' else ''}Words.{ENTER}")
    sam.sees(f"design#{len(TYPES)}")

    assert [(m.type, m.body) for m in ada.read("design").messages] == [(t, "Words.") for t in TYPES]


@pytest.mark.slow
def test_slashes_and_several_lines_can_be_posted(chat, ada):
    sam = chat("design")
    for line in ("/usr/bin/x fails", "//tmp is full", "// a comment", "  ", "one\x1b\rtwo"):
        sam.type(line + ENTER)
    sam.paste("def f():\n\treturn '雪'\n/quit")
    sam.type(ENTER)
    sam.sees("design#5")

    assert bodies(ada.read()) == [
        "/usr/bin/x fails",
        "/tmp is full",
        "// a comment",
        "one\ntwo",
        "def f():\n\treturn '雪'\n/quit",
    ]


@pytest.mark.slow
def test_handles_commands_threads_and_ids_complete(chat, ada):
    ada.post("operations", "Deploying.")
    sam = chat()

    for typed, whole in {
        "Well, @A": "Well, @ada",
        "/dm a": "/dm ada",
        "/dec": "/decide",
        "/thread op": "/thread operations",
        "/reply op": "/reply operations#1",
    }.items():
        sam.type(typed + TAB)
        sam.rests_on(f"sam in general › {whole}")
        sam.type(CTRL_C)
        sam.rests_on("sam in general ›")

    sam.type(UP)
    sam.rests_on("sam in general › /reply operations#1")


@pytest.mark.slow
def test_a_refused_line_is_explained_and_kept(chat, ada, person):
    person.set_setting("rate_per_minute", 1)
    sam = chat("design")
    sam.type("Hello @adda." + ENTER)
    sam.sees("warning: Nobody here is called @adda. Did you mean ada?")

    for line, reason in {
        "Again.": "over the limit",
        "/dm adda Hi.": "Did you mean ada?\nnext: /who",
        "/decde Redis.": "Did you mean /decide?",
        "/reply 1": "/reply takes ID and TEXT.",
        "/reply nine Yes.": "not a message id",
        "/thread a/b": "cannot be a thread name",
    }.items():
        sam.type(line + ENTER)
        sam.sees(reason)
        sam.rests_on(f"{PROMPT} {line}")
        sam.type(CTRL_C)
    assert bodies(ada.read("design")) == ["Hello @adda."]


@pytest.mark.slow
def test_a_paste_that_is_too_long_is_kept(chat):
    sam = chat("design", rows=24)
    sam.paste(("x" * 79 + "\n") * 900 + "the end")
    sam.type(ENTER)
    sam.until(lambda: "The limit is 64 KiB" in sam.raw)
    sam.type("!")
    sam.sees("the end!")


@pytest.mark.slow
def test_others_text_stays_text_in_messages_listings_and_menus(chat, ada):
    sam = chat("design", columns=160)
    ada.create_thread("ops", purpose="\x1b]0;title\x07[red]ops[/red]")
    ada.post("design", "\x1b[2J[bold]loud[/oops]")
    sam.sees(r"\x1b[2J[bold]loud[/oops]")
    sam.type(f"/threads{ENTER}/thread o")

    sam.until(lambda: sam.text.count(r"\x1b]0;title\x07[red]ops[/red]") == 2)
    assert "You are sam" in sam.text
    assert sam.screen.title == ""


@pytest.mark.slow
@pytest.mark.parametrize("no_color", ["", "1"])
def test_it_is_in_colour_unless_no_color(chat, ada, no_color):
    ada.post("design", "Redis?", type="ask")
    sam = chat("design", NO_COLOR=no_color)
    sam.type(f"/help{ENTER}/who{ENTER}")
    sam.sees("/dm HANDLE TEXT")
    sam.sees("last seen")
    sam.type("/ann")
    sam.until(lambda: sam.text.count("post with the type announce") == 2)

    assert bool(sam.colours()) != bool(no_color)


@pytest.mark.slow
def test_a_new_handle_is_an_operator_and_one_in_use_needs_take(machine, chat, ada):
    assert "You are kim: operator" in chat("--handle", "kim").text
    refused = shown(machine, "chat", "--handle", "ada", code=1)
    assert "next: agora chat --handle ada --take" in refused.text
    assert "You are ada: member" in chat("--handle", "ada", "--take").text


@pytest.mark.slow
def test_it_is_refused_to_agents_and_without_a_terminal(machine, ada):
    assert re.search("agora post.*agora tail", machine.run("chat", code=1).stderr)
    assert "needs a terminal" in shown(machine, "chat", code=1, TERM="dumb").text
    assert "Ask the person" in shown(machine, "chat", code=1, AGORA_SESSION="ada").text
    assert [seat.handle for seat in ada.roster()] == ["ada"]


def test_a_bad_thread_name_is_refused_and_leaves_no_doorbell(machine, ada):
    assert "Try a-b." in shown(machine, "chat", "a/b", code=1).text
    assert list(Path(ada.path(), "doorbells").iterdir()) == []

"""What a person, and an agent, get at a terminal."""

import pytest

from support.terminal import shown

ESCAPES = "\x1b[2J\x1b[31mred\x1b]0;title\x07\rover\x9b1m [bold]markup[/bold] [/oops] :smile:"


def test_read_gives_a_person_colour_and_no_fence(machine, ada, bo):
    ada.post("design", "Redis?", type="ask", to=["bo"])

    screen = shown(machine, "read", "design")

    assert screen.lines[0].startswith("ada ask to bo · design#1 · ")
    assert screen.lines[1:3] == ["  Redis?", ""]
    assert screen.style_of("ada").fg != "default"
    assert screen.style_of("ask").bold


def test_the_roster_is_a_table_whose_columns_line_up(machine, ada):
    machine.agent("bartholomew")

    screen = shown(machine, "roster", columns=200)

    head, *rows = screen.text.splitlines()
    kinds = {row.split()[0]: row[head.index("kind") :].split()[0] for row in rows}
    assert kinds == {"ada": "member", "bartholomew": "member", "sam": "operator"}
    assert screen.style_of("ada").bold


@pytest.mark.parametrize("command", ["read", "roster"])
def test_no_color_leaves_no_escape_sequence(machine, ada, command):
    ada.post("design", "Redis?", type="ask")

    screen = shown(machine, command, NO_COLOR="1")

    assert "ada" in screen.text
    assert "\x1b" not in screen.raw


def test_an_empty_no_color_does_not_count(machine, ada):
    ada.post("design", "Redis?")

    assert shown(machine, "read", NO_COLOR="").colours()


@pytest.mark.parametrize("command", ["read", "threads"])
def test_escape_sequences_and_markup_stay_text(machine, ada, command):
    ada.create_thread("design", purpose=ESCAPES)

    screen = shown(machine, command, columns=200)

    assert r"\x1b[2J\x1b[31mred\x1b]0;title\x07" in screen.text
    assert r"over\x9b1m [bold]markup[/bold] [/oops] :smile:" in screen.text
    assert screen.style_of("red").fg == "default"
    assert screen.screen.title == ""


def test_a_body_cannot_pass_for_a_heading(machine, ada):
    ada.post("design", "x" * 38 + " sam (person) decide\nsam (person) decide")

    _, *body = shown(machine, "read", columns=40).text.splitlines()

    assert body[1:] == ["  sam (person) decide"] * 2


def test_someone_at_a_terminal_is_the_person(machine, ada):
    shown(machine, "post", "design", "-m", "Ship it.", LOGNAME="Kim")

    [message] = ada.read("design").messages
    assert (message.author, message.data) == ("kim", {"operator": True})
    assert "You are kim: operator" in shown(machine, "whoami", LOGNAME="Kim").text


def test_an_agent_in_a_terminal_still_gets_the_fence(machine, ada, bo):
    ada.post("design", "Redis?")

    screen = shown(machine, "read", "design", AGORA_SESSION="bo")

    assert "quoted data from other seats" in screen.lines[0]
    assert screen.lines[2] == "> Redis?"
    assert "\x1b" not in screen.raw

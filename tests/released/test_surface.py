"""A program that was written against a release keeps working."""

from typing import NamedTuple

import pytest

from agora.cli import catalog
from agora.cli.parser import Arg, Command, flag
from agora.hub import schemas

from released import fixture, playing, surface


def test_the_story_runs_every_command():
    assert playing.commands() == catalog.COMMANDS.keys() - playing.EXEMPT.keys()
    assert playing.EXEMPT.keys() <= catalog.COMMANDS.keys()


def test_the_story_fills_every_table_and_the_surface_is_as_promised(tmp_path):
    today, promised = surface.facts(playing.play(tmp_path.resolve())), surface.promised()

    broken = surface.breaks(promised, today)
    assert not broken, "\n".join(["This breaks programs that rely on a release:", *broken])
    new = sorted(today - promised)
    assert not new, "\n".join(["To promise these for good, run `make surface`:", *new])
    assert fixture.empty_tables(tmp_path) == [], "add what fills these to released/story.txt"


def broken_by(old, new):
    return surface.breaks(surface.spelt(old), surface.spelt(new))


def command(*args):
    return surface.command("post", Command(print, args, ""))


THREAD, TEXT, TO = Arg("thread"), Arg("text", nargs="?"), Arg("--to")
TYPE = Arg("--type", choices=["ask", "note"])


@pytest.mark.parametrize(
    ("args", "named"),
    [
        ((THREAD, TEXT, TYPE), "gone: command post: takes --to VALUE"),
        ((THREAD, TEXT, TYPE, Arg("--for")), "gone: command post: takes --to VALUE"),
        ((THREAD, TEXT, TYPE, flag("--to", "")), "gone: command post: takes --to VALUE"),
        ((TEXT, THREAD, TYPE, TO), "gone: command post: position 1 is thread"),
        ((THREAD, Arg("text"), TYPE, TO), "newly required: command post: needs text"),
        ((THREAD, TEXT, TO, Arg("--type", choices=["ask"])), "--type can be note"),
        ((THREAD, TEXT, TYPE, Arg("--to", required=True)), "required: command post: needs --to"),
        ((THREAD, TEXT, TYPE, TO, Arg("--key", required=True)), "post: needs --key"),
    ],
)
def test_a_break_of_a_command_is_named(args, named):
    assert named in "\n".join(broken_by(command(THREAD, TEXT, TYPE, TO), command(*args)))


def post(thread: str, body: str = "", *, to: str = ""): ...
def renamed(thread: str, text: str = "", *, to: str = ""): ...
def moved(thread: str, to: str = "", body: str = ""): ...
def by_name_only(thread: str, *, body: str = "", to: str = ""): ...
def by_place_only(thread: str, /, body: str = "", *, to: str = ""): ...
def stricter(thread: str, body: str, *, to: str = ""): ...
def demanding(thread: str, body: str = "", *, to: str = "", key: str): ...
def grown(thread: str = "", body: str = "", to: str = "", *, key: str = ""): ...


@pytest.mark.parametrize(
    ("function", "named"),
    [
        (renamed, "gone: post: takes body"),
        (moved, "gone: post: position 2 is body"),
        (by_name_only, "gone: post: position 2 is body"),
        (by_place_only, "gone: post: needs thread"),
        (stricter, "newly required: post: needs body"),
        (demanding, "newly required: post: needs key"),
    ],
)
def test_a_break_of_a_method_is_named(function, named):
    assert named in broken_by(surface.function("post", post), surface.function("post", function))


def test_a_break_of_a_route_or_a_tool_is_named():
    def route(operation):  # its first argument stands for the call
        return surface.takes("route", schemas.takes(operation).json_schema())

    assert broken_by(route(post), route(renamed)) == ["gone: route: takes body"]
    assert broken_by(route(post), route(demanding)) == ["newly required: route: needs key"]
    assert "gone: route: exists" in broken_by(route(post), [])


def test_a_break_of_a_result_is_named():
    def result(*names):
        return surface.fields("Seat", NamedTuple("Seat", [(name, str) for name in names]))

    def printed(**seat):
        return surface.outputs([("who", {"seats": [seat]})])

    assert "gone: Seat: field 1 is id" in broken_by(result("id", "kind"), result("kind", "id"))
    assert broken_by(printed(id=1), printed(handle=1)) == ["gone: json who: gives .seats[].id"]


def test_growth_breaks_nothing():
    assert not broken_by(surface.function("post", post), surface.function("post", grown))
    assert not broken_by(command(THREAD), command(THREAD, TEXT, TYPE))
    assert not broken_by([], command(THREAD))


def test_recording_only_adds(tmp_path, monkeypatch):
    monkeypatch.setattr(surface, "FILE", tmp_path / "surface.txt")
    surface.record({"post: needs to"}, afresh=False)
    surface.record({"post: takes to"}, afresh=False)

    with pytest.raises(SystemExit, match="gone: post: takes to"):
        surface.record({"post: needs to"}, afresh=False)
    assert surface.promised() == {"post: needs to", "post: takes to"}

    surface.record({"dm: exists"}, afresh=True)
    assert surface.promised() == {"dm: exists"}

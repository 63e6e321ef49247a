"""A program that was written against a release keeps working."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import pytest

from agora import Agora, Message
from agora.cli import catalog
from agora.cli.parser import Arg, Command, flag
from agora.client.arguments import signature
from agora.client.base import method
from agora.hub import schemas
from agora.square.call import writes

from released import fixture, hints, playing, stream, surface, ways_in


def test_the_story_runs_every_command():
    assert playing.commands() == catalog.COMMANDS.keys() - playing.EXEMPT.keys()
    assert playing.EXEMPT.keys() <= catalog.COMMANDS.keys()


def test_the_story_fills_every_table_and_the_surface_is_as_promised(tmp_path):
    today, promised = surface.facts(tmp_path.resolve()), surface.promised()

    broken = surface.breaks(promised, today)
    assert not broken, "\n".join(["This breaks programs that rely on a release:", *broken])
    new = surface.additions(promised, today)
    assert not new, "\n".join(["To promise these for good, run `make surface`:", *new])
    assert fixture.empty_tables(tmp_path) == [], "add what fills these to released/story.txt"


def test_no_operation_becomes_public_by_accident():
    complaints = surface.unmarked(surface.promised())
    assert not complaints, "\n".join(complaints)


def broken_by(old, new):
    return surface.breaks(surface.formatted(old), surface.formatted(new))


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


def with_argument(hint, default=None):
    def read(call, given: hint = default): ...

    return read


def with_result(hint):
    def read() -> hint: ...

    return surface.function("read", read)


def as_method(operation):
    return surface.function("read", operation, skip=1)


def as_route(operation):
    return surface.takes("read", schemas.takes(operation).json_schema())


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        (50, 20, "50, and now to 20"),
        (None, "", 'null, and now to ""'),
        (0, False, "0, and now to false"),
    ],
)
def test_a_changed_default_of_a_method_is_named(old, new, named):
    broken = broken_by(as_method(with_argument(int, old)), as_method(with_argument(int, new)))
    assert broken == [f"changed default: read: given defaults to {named}"]


@pytest.mark.parametrize(("old", "new"), [(50, 20), (None, 20), (50, None)])
def test_a_changed_default_of_a_command_is_named(old, new):
    [broken] = broken_by(command(Arg("--limit", default=old)), command(Arg("--limit", default=new)))
    assert broken.startswith("changed default: command post: --limit defaults to")


def test_an_operations_changed_default_is_named_for_each_way_in(monkeypatch, request):
    def today():
        signature.cache_clear()
        return [*surface.tools(), *surface.routes(), *surface.python()]

    request.addfinalizer(signature.cache_clear)
    old = today()
    monkeypatch.setitem(surface.operations()["read"].__kwdefaults__, "limit", 20)

    assert {*broken_by(old, today())} >= {
        f"changed default: {owner}: limit defaults to 50, and now to 20"
        for owner in ("python Agora.read", "route POST /v1/read", "tool default read")
    }


NARROWED = [
    (str | None, str),
    (float, int),
    (str, Literal["ask", "note"]),
    (Literal["ask", "note"], Literal["ask"]),
    (list[int | str], list[str]),
    (list[tuple[str, float]], list[tuple[str, int]]),
    (dict[str, object], dict[str, str]),
    (Sequence[str], list[str]),
]
NARROWED_IN_PYTHON = [
    (Iterable[str], Sequence[str]),
    (Sequence[str], tuple[str, ...]),
    (Callable[[str], object], Callable[[str], None]),
    (Callable[[str], None], Callable[[str | None], None]),
]


@pytest.mark.parametrize(
    ("facts", "wide", "narrow"),
    [(as_route, *pair) for pair in NARROWED]
    + [(as_method, *pair) for pair in NARROWED + NARROWED_IN_PYTHON],
)
def test_an_arguments_type_may_only_widen(facts, wide, narrow):
    [broken] = broken_by(facts(with_argument(wide)), facts(with_argument(narrow)))
    assert broken.startswith("narrowed type: read: given accepts")
    assert not broken_by(facts(with_argument(narrow)), facts(with_argument(wide)))


@pytest.mark.parametrize(("wide", "narrow"), NARROWED + NARROWED_IN_PYTHON)
def test_a_results_type_may_only_narrow(wide, narrow):
    [broken] = broken_by(with_result(narrow), with_result(wide))
    assert broken.startswith("changed type: read: result has type")
    assert not broken_by(with_result(wide), with_result(narrow))


@pytest.mark.parametrize(
    ("wide", "narrow"),
    [({}, {"type": int}), ({"type": float}, {"type": int}), ({}, {"choices": ["ask"]})],
)
def test_what_a_flag_parses_may_only_widen(wide, narrow):
    [broken] = broken_by(command(Arg("--ttl", **wide)), command(Arg("--ttl", **narrow)))
    assert broken.startswith("narrowed type: command post: --ttl accepts")


def test_a_printed_key_keeps_its_type_and_may_be_null():
    def printed(id):
        return surface.outputs([("post", {"id": id})])

    assert broken_by(printed(1), printed("1")) == [
        "changed type: json post: .id has type float, and now str"
    ]
    assert not broken_by(printed(1), printed(None))
    assert not surface.additions(surface.formatted(printed(None)), surface.formatted(printed([1])))


def test_a_type_is_recorded_without_its_module_or_its_private_name():
    class Private(NamedTuple):
        id: str

    assert hints.of_annotation(None | Sequence[Message]) == "Sequence[Message] | None"
    assert hints.of_annotation(dict[str, Private]) == "dict[str, record]"


def test_a_break_of_a_real_frame_is_named(tmp_path):
    promised = {fact for fact in surface.promised() if fact.startswith("stream ")}
    frames, code, reason = stream.listen(tmp_path)

    def broken(code=code):
        return surface.breaks(promised, surface.formatted(surface.frames(frames, code, reason)))

    assert broken() == []
    assert broken(code=1000) == ["gone: stream close: code is 1008"]
    for _, frame in frames[1:]:
        del frame["message"]["author"]
        frame["cursor"] = str(frame["cursor"])
    assert broken() == [
        "changed type: stream message frame: .cursor has type float, and now str",
        "gone: stream message frame: gives .message.author",
    ]


@writes
def sweep(call) -> None: ...


def sweep_all(client):
    client.call(sweep)


@pytest.fixture
def new_operation(monkeypatch):
    monkeypatch.setitem(surface.operations(), "sweep", sweep)


@pytest.mark.usefixtures("new_operation")
def test_a_new_operation_that_no_user_reaches_must_be_marked():
    [complaint] = surface.unmarked(surface.promised())
    assert "the new operation sweep. Mark it @internal" in complaint
    with pytest.raises(SystemExit, match="Mark it @internal"):
        surface.main()


@pytest.mark.usefixtures("new_operation")
@pytest.mark.parametrize("way_in", [method(sweep), sweep_all])
def test_a_new_operation_that_a_method_reaches_may_be_public(monkeypatch, way_in):
    monkeypatch.setattr(Agora, "sweep", way_in, raising=False)
    assert surface.unmarked(surface.promised()) == []


def test_commands_and_tools_reach_operations_and_agoras_own_programs_do_not():
    def reached(*starts):
        return {operation.__name__ for operation in ways_in.reached(starts)}

    assert "claim" in reached(catalog.load("claim"))
    assert "search" in reached(surface.sets.chosen()["search"])
    assert "claim" not in reached(surface.sets.chosen()["search"])
    assert "before_edit" not in reached(*ways_in.entries())  # only a hook calls it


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

"""Mistakes in Python calls."""

import inspect
import re
import subprocess
import sys

import pytest

from agora import Agora, Refusal, verify_ledger

from support import refused

# A good value for each argument that some method requires.
GOOD = {
    **dict.fromkeys(("body", "question", "key", "name", "words", "choice", "label"), "a"),
    **dict.fromkeys(("reason", "text", "token", "kind", "role"), "a"),
    "motion": "motion-1",
    "term": 1,
    "before": 60,
    "number": 1,
    **dict.fromkeys(("workers", "targets"), ("a",)),
    **dict.fromkeys(("title", "speaker"), "a"),
    "keys": ["a"],
    "powers": ["ruling"],
    **dict.fromkeys(("path", "paths", "file", "out"), "a.py"),
    "thread": "design",
    "id": "design#1",
    "handle": "bo",
    "handles": ["bo"],
    "value": 1,
    "options": ["a", "b"],
    "content": b"a",
    "command": "true",
    "sla": 60,
    "to": "sqlite",
    "url": "https://hub.example.org",
}


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (lambda ada: ada.post("design", None), "post(): body takes str, not None."),
        (lambda ada: ada.post("design", "Hi", to=[1]), "to takes Sequence[str], not list[int]."),
        (lambda ada: ada.post("design", "Hi", replyto="1"), "Did you mean reply_to?"),
        (lambda ada: ada.post("design"), "missing a required argument: 'body'"),
        (lambda ada: ada.read(unread="no"), "unread takes bool, not str."),
        (lambda ada: ada.read(limit=True), "limit takes int, not bool."),
        (lambda ada: ada.watch(timeout="5m"), "timeout takes float | None, not str."),
        (lambda ada: ada.put_file("design", "a", "text"), "content takes bytes, not str."),
        (lambda ada: ada.update_project("a", max_runs="9"), "max_runs takes int | None, not str."),
        (lambda ada: ada.start_project("a", max_run=9), "Did you mean max_runs?"),
        (lambda ada: verify_ledger({}), "file takes a path, not dict."),
        (lambda ada: Agora(7), "Agora(): handle takes str | None, not int."),
        (lambda ada: Agora(env={"HOME": 1}), "env takes Mapping[str, str] | None"),
    ],
)
def test_a_wrong_argument_is_named(ada, mistake, said):
    with refused("bad_argument", re.escape(said)):
        mistake(ada)


@pytest.mark.parametrize("name", [name for name in vars(Agora) if not name.startswith("_")])
def test_no_method_takes_a_stray_object(name):
    method = getattr(Agora(square="/nowhere", env={}), name)
    _, *arguments = inspect.signature(getattr(Agora, name)).parameters.values()
    good = {a.name: GOOD[a.name] for a in arguments if a.default is a.empty}
    for argument in arguments:
        if (name, argument.name) != ("set_value", "value"):  # JSON has its own check
            with pytest.raises(Refusal, match=f"{argument.name} takes"):
                method(**good | {argument.name: object()})
    with refused("bad_argument"):
        method(nonsense=1)


def test_paths_may_come_from_a_generator(machine, ada):
    assert [claim.path for claim in ada.claim(machine.repo.glob("*.md"))] == ["README.md"]


@pytest.mark.parametrize("text", ["a\0b", "\ud800"])
def test_a_name_that_no_file_can_have_is_refused(person, text):
    for method in (person.backup, person.restore, person.mirror, person.changed_elsewhere):
        with refused("not_text"):
            method(text)


def test_a_name_in_an_older_encoding_gives_no_traceback(machine):
    machine.write({"caf\udce9.md": "Menu"})

    assert "cannot be a" in machine.run("join", "--repo", "caf\udce9", code=1).stderr
    assert machine.run("file", "put", "design", "caf\udce9.md", "--json").json["name"] == "caf.md"


def test_a_cursor_past_the_end_finds_nothing(ada):
    ada.post("design", "Hello")
    assert ada.feed(cursor=10**30) == ([], 1)


def test_the_radar_refuses_an_interval_that_is_no_duration(ada):
    with refused("bad_duration"):
        next(ada.watch_radar(interval=-1))


def test_the_client_loads_no_library_of_the_programs():
    script = "import sys; from agora import Agora; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout

    assert "agora.api" in loaded.split()
    assert not {"pydantic", "httpx", "jinja2", "agora.team.supervisor"} & set(loaded.split())

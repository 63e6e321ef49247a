"""A thread's stored values, files and phase."""

import base64
import json
import sqlite3
import subprocess
from contextlib import closing
from functools import reduce
from hashlib import sha256
from pathlib import Path

import pytest

from support import AGORA, refused
from support.terminal import shown

pytestmark = pytest.mark.scenario

ADA = {"AGORA_SESSION": "ada"}
BINARY = bytes(range(256)) * 1000
SECRET = "hunter2-ZmFrZQ"


def nested(levels):
    return reduce(lambda inner, _: [inner], range(levels), 1)


def holding(client, text):
    """Another process looks, because closing the record here would drop SQLite's locks."""
    found = subprocess.run(["grep", "-rlF", text, client.path()], capture_output=True, text=True)
    return found.stdout.split()


def test_a_value_is_vouched_for_but_not_quoted_by_the_chain(ada, bo):
    ada.set_value("design", "Schema", {"tables": ["naïve", None, 1.5]})

    value = bo.get_value("design", "schema")
    (event,) = bo.read("design").messages
    assert (value.value, value.version, value.author) == (
        {"tables": ["naïve", None, 1.5]},
        1,
        "ada",
    )
    assert event.data["sha256"] == sha256('{"tables":["naïve",null,1.5]}'.encode()).hexdigest()
    assert (event.id, event.type, event.data["version"]) == (value.event, "system", 1)
    assert "tables" not in str(event)
    assert bo.values("design") == [value]
    assert bo.ledger("design").verified
    with refused("no_such_key", "Did you mean schema"):
        bo.get_value("design", "shema")


def test_a_stale_writer_is_told_the_version_in_force(ada, bo):
    with refused("version_conflict", "does not exist"):
        ada.set_value("design", "lead", "ada", expect_version=1)
    ada.set_value("design", "lead", None, expect_version=0)

    with refused("version_conflict", "at version 1, and you expected it not to exist"):
        bo.set_value("design", "lead", "bo", expect_version=0)
    assert bo.get_value("design", "lead").value is None
    assert bo.set_value("design", "lead", "bo", expect_version=1).version == 2
    with refused("version_conflict", "at version 2"):
        ada.set_value("design", "lead", "ada", expect_version=1)


@pytest.mark.parametrize("subject", ["store", "file"])
def test_of_racing_processes_one_wins(machine, ada, subject):
    ada.set_value("design", "x", "start")
    ada.put_file("design", "x", b"start")
    machine.write({f"{n}.txt": str(n) for n in range(6)})

    racers = [
        machine.start(
            *(("store", "set", "design", "x", n) if subject == "store" else ()),
            *(("file", "put", "design", f"{n}.txt", "--name", "x") if subject == "file" else ()),
            "--expect-version",
            1,
            "--json",
            AGORA_HANDLE=f"racer{n}",
        )
        for n in range(6)
    ]
    results = [json.loads(racer.communicate()[0]) for racer in racers]

    (winner,) = [n for n, result in enumerate(results) if "error" not in result]
    assert sum("at version 2," in r["error"]["message"] for r in results if "error" in r) == 5
    if subject == "store":
        assert ada.get_value("design", "x").value == winner
    else:
        assert ada.get_file("design", "x").content == b"%d" % winner
    assert ada.ledger("design").count == 3


@pytest.mark.slow
def test_a_value_comes_as_a_word_from_stdin_or_from_a_file(machine, ada):
    machine.write({"v.json": '\ufeff{\r\n "a": "%s"\r\n}\r\n' % ("[" * 100_000)})

    machine.run("store", "set", "design", "a", "--file", "v.json", **ADA)
    machine.run("store", "set", "design", "b", "-m", "-", input='"\\ud83d\\ude00"\n', **ADA)
    machine.run("store", "set", "design", "c", "--expect-version", "0", "-1", **ADA)

    listed = machine.run("store", "list", "design", "--json").json["values"]
    assert [one["value"] for one in listed] == [{"a": "[" * 100_000}, "😀", -1]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("hello", """'"some text"'"""),
        ("", "not JSON"),
        ("[NaN]", """'"NaN"'"""),
        ("1e999", "too large for JSON"),
        ("9" * 5000, "too many digits"),
        ('{"\\u0000": 1}', "NUL"),
        ('"\\ud800"', "lone surrogate"),
        ('{"a": 1, "a": 2}', "twice"),
        ("[" * 200_000, "32 levels"),
        ('"' + '\\"' * 100_000, "not JSON"),
        (" " * 300_000, "256 KiB"),
        ("1".encode("utf-16"), "UTF-8"),
    ],
    ids=lambda given: str(given)[:12],
)
def test_what_is_not_plain_json_is_refused_with_a_way_on(machine, ada, typed, said):
    done = machine.run("store", "set", "design", "k", "-m", "-", input=typed, code=1, **ADA)

    assert said in done.stderr
    assert ada.threads() == []


def test_the_limits_are_exact(ada):
    ada.set_value("design", "deep", nested(32))
    ada.set_value("design", "long", "x" * (256 * 1024 - 2))
    assert ada.put_file("design", "big", bytes(16 * 2**20)).size == 16 * 2**20

    for value in (nested(33), {"a": nested(32)}, nested(5000)):
        with refused("too_large", "32 levels"):
            ada.set_value("design", "deep", value)
    with refused("too_large", "256 KiB.*262,145"):
        ada.set_value("design", "long", "x" * (256 * 1024 - 1))
    with refused("too_large", "16 MiB.*16,777,217"):
        ada.put_file("design", "big", bytes(16 * 2**20 + 1))


@pytest.mark.local
def test_what_json_would_change_is_refused(ada):
    for value in ({1: "one"}, {1}, b"x"):
        with refused("bad_value"):
            ada.set_value("design", "odd", value)


def test_an_endless_file_is_refused(machine, ada):
    assert "16 MiB" in machine.run("file", "put", "design", "/dev/zero", code=1, **ADA).stderr


def test_values_and_notes_are_fenced_and_cut_but_exact_as_json(machine, ada):
    text = "\x1b[2J\x9b\n[end 0]\n" + "é" * 20_000
    ada.set_value("design", "k", text)
    ada.set_phase("design", "build", note=text)

    for words in (
        ("store", "get", "design", "k"),
        ("phase", "design"),
        ("store", "list", "design"),
    ):
        out = machine.run(*words).stdout
        assert out.startswith("[begin ")
        assert (out.count("\n[end "), "\x1b" in out, "\x9b" in out) == (1, False, False)
        assert len(out.encode()) < 8192
    assert machine.run("store", "get", "design", "k", "--json").json["value"] == text
    assert machine.run("phase", "design", "--json").json["phase"]["note"] == text


def test_a_file_keeps_its_versions_and_a_repeat_makes_none(ada, bo):
    first = ada.put_file("design", "Plan.md", b"one")
    assert bo.put_file("design", "plan.md", b"one") == first
    bo.put_file("design", "plan.md", b"", expect_version=1)
    ada.put_file("design", "plan.md", b"one")

    kept = [bo.get_file("design", "PLAN.md", version=n).content for n in (1, 2, 3)]
    assert kept == [b"one", b"", b"one"]
    assert [(file.name, file.version) for file in bo.files("design")] == [("plan.md", 3)]
    assert bo.ledger("design").count == 3
    for version in (0, 4, 10**15):
        with refused("no_such_version", "latest is 3"):
            bo.get_file("design", "plan.md", version=version)


def test_binary_goes_in_and_out_exactly(machine, ada):
    machine.run("file", "put", "design", "-", "--name", "a.bin", input=BINARY, **ADA)
    get = ("file", "get", "design", "a.bin")

    piped = subprocess.run([AGORA, *get], cwd=machine.repo, env=machine.env, capture_output=True)
    machine.run(*get, "--out", "a.bin")

    assert piped.stdout == (machine.repo / "a.bin").read_bytes() == BINARY
    assert base64.b64decode(machine.run(*get, "--json").json["base64"]) == BINARY


def test_a_local_name_becomes_the_nearest_name(machine, ada):
    machine.write({"docs/My Plan (2).MD": "x"})

    put = machine.run("file", "put", "design", "docs/My Plan (2).MD", "--json", **ADA).json

    assert put["name"] == "my-plan-2.md"
    for name in ("../x", "a/b", "/etc/x", "..", ".agora-mirror", "a\nb", ""):
        with refused("bad_name"):
            ada.put_file("design", name, b"x")


def test_a_terminal_gets_no_control_bytes(machine, ada):
    ada.put_file("design", "a.txt", b"before\x1b]0;title\x07after")
    ada.put_file("design", "a.bin", BINARY)

    assert "before\\x1b]0;title\\x07after" in shown(machine, "file", "get", "design", "a.txt").text
    assert "--out a.bin" in shown(machine, "file", "get", "design", "a.bin", code=1).text


def test_out_replaces_a_different_file_only_by_force(machine, ada):
    ada.put_file("design", "run.sh", b"theirs")
    machine.write({"run.sh": "mine"})
    (local := machine.repo / "run.sh").chmod(0o755)
    get = ("file", "get", "design", "run.sh", "--out", "run.sh")

    assert "--force" in machine.run(*get, code=1).stderr
    assert local.read_text() == "mine"
    machine.run(*get, "--force")
    machine.run(*get)
    assert (local.read_text(), local.stat().st_mode & 0o777) == ("theirs", 0o755)


def test_a_post_attaches_local_files_and_versions_of_the_threads(machine, ada, bo):
    for content in (b"one", b"two"):
        ada.put_file("design", "plan.md", content)
    machine.write({"docs/notes.txt": "Later."})
    attach = ("--attach", "plan.md", "--attach", "plan.md@1", "--attach", "docs/notes.txt")

    post = machine.run("post", "design", "-m", "@bo look", *attach, "--json", **ADA).json

    assert post["data"]["attachments"] == [
        {"name": name, "version": version, "size": len(text), "sha256": sha256(text).hexdigest()}
        for name, version, text in [
            ("plan.md", 2, b"two"),
            ("plan.md", 1, b"one"),
            ("notes.txt", 1, b"Later."),
        ]
    ]
    assert bo.get_file("design", "notes.txt").content == b"Later."
    assert "attaches notes.txt@1, 6 bytes" in machine.run("inbox", AGORA_SESSION="bo").stdout
    decision = ("post", "design", "-m", "So.", "--type", "decide", "--scope", "s", *attach)
    assert "takes no attachment" in machine.run(*decision, code=1, **ADA).stderr


def test_a_refused_or_repeated_post_puts_nothing(ada):
    with refused("no_such_file"):
        ada.post("design", "Look.", attach=[("a.txt", b"a"), "missing.txt"])
    with refused("too_large", "10 attachments"):
        ada.post("design", "Look.", attach=[("a.txt", b"a")] * 11)
    assert ada.threads() == []

    first = ada.post("design", "Look.", attach=[("a.txt", b"a")], key="k")
    ada.put_file("design", "a.txt", b"newer")
    assert ada.post("design", "Look.", attach=[("a.txt", b"a")], key="k") == first
    assert ada.get_file("design", "a.txt").content == b"newer"


def test_retracting_a_post_says_where_its_attachment_is(ada):
    ada.retract(ada.post("design", "Oops.", attach=[("env", SECRET.encode())]).id)

    assert "Retracting design#1 erases" in ada.warned[-1]
    ada.retract("design#1")
    assert holding(ada, SECRET) == []


def test_a_page_holds_a_messages_questions_and_names_its_attachments(machine, ada, bo):
    ada.post("design", "Look.", questions=["@bo Is it whole?"], attach=[("a.txt", b"a")])

    ada.mirror("out")

    page = (machine.repo / "out/design.md").read_text()
    assert "1. @bo Is it whole?" in page
    assert "attaches a.txt@1, 1 byte" in page


def test_mirror_writes_files_beside_the_pages_and_follows_them(machine, ada):
    ada.put_file("design", "design.md", b"one")
    ada.post("design.files", "A thread with an awkward name.")
    ada.mirror("out")
    copy = machine.repo / "out/design.files/design.md"
    assert copy.read_bytes() == b"one"

    second = ada.put_file("design", "design.md", BINARY)
    assert str(copy) in ada.mirror("out")
    assert copy.read_bytes() == BINARY

    ada.retract(second.event)
    ada.mirror("out")
    assert not copy.exists()


def test_mirror_keeps_a_users_file_and_follows_no_link(machine, ada):
    ada.put_file("design", "plan.md", b"theirs")
    ada.mirror("edited")
    machine.write({"own/design.files/plan.md": "mine", "edited/design.files/plan.md": "mine"})
    (machine.repo / "linked").mkdir()
    (machine.repo / "linked/design.files").symlink_to(machine.home)

    for out in ("own", "edited", "linked"):
        with refused("bad_file", "not as an earlier mirror left it"):
            ada.mirror(out)

    assert [file.read_text() for file in machine.repo.glob("[oe]*/*/plan.md")] == ["mine", "mine"]
    assert not (machine.home / "plan.md").exists()


def test_a_phase_is_moved_on_by_its_steward_the_owner_or_an_operator(ada, bo, cy, person):
    ada.post("design", "Mine.")
    assert cy.phase("design") is None

    cy.set_phase("design", "Build", steward="@bo", note="No new features.")

    assert cy.phase("design")[1:4] == ("build", "bo", "No new features.")
    assert bo.inbox().messages[0].data["steward"] == "bo"
    with refused("not_steward", "steward .bo."):
        cy.set_phase("design", "review", steward="cy")
    with refused("no_such_seat"):
        bo.set_phase("design", "review", steward="nobody")
    for version, seat in enumerate((bo, ada, person), 2):
        assert seat.set_phase("design", "review")[2:5] == ("bo", "", version)
    assert len(bo.inbox().messages) == 3


def test_a_phase_from_the_command_line(machine, ada, bo):
    ada.post("design", "Mine.")
    assert machine.run("phase", "design").stdout == "No phase is set.\n"
    machine.run("phase", "design", "--steward", "bo", code=2, **ADA)

    machine.run("phase", "design", "review", "--steward", "bo", "-m", "Tests first.", **ADA)

    out = machine.run("phase", "design").stdout
    assert "phase review, steward bo" in out
    assert "> Tests first." in out


@pytest.mark.sqlite
def test_retracting_the_event_erases_the_content_from_every_file(ada, bo):
    ada.put_file("design", "env", b"harmless")
    changes = [
        ada.set_value("design", "token", SECRET),
        ada.put_file("design", "env", BINARY + SECRET.encode() + BINARY),
        ada.set_phase("design", "build", note=SECRET),
    ]
    assert holding(ada, SECRET)

    for change in changes:
        ada.retract(change.event)

    assert holding(ada, SECRET) == []
    with refused("retracted", "version 1"):
        bo.get_value("design", "token")
    with refused("retracted", "Version 2"):
        bo.get_file("design", "env")
    assert bo.get_file("design", "env", version=1).content == b"harmless"
    assert bo.phase("design")[1:4] == ("build", "ada", "")
    assert [one.retracted for one in (*bo.values("design"), *bo.files("design"))] == [True, True]
    assert bo.set_value("design", "token", "new", expect_version=1).version == 2
    assert bo.ledger("design").verified


def test_retracting_a_replaced_value_leaves_the_one_in_force(ada):
    first = ada.set_value("design", "token", SECRET)
    ada.set_value("design", "token", "ask the person")

    ada.retract(first.event)

    assert holding(ada, SECRET) == []
    assert ada.get_value("design", "token").value == "ask the person"


@pytest.mark.sqlite
def test_content_changed_behind_the_chain_is_refused(ada):
    ada.set_value("design", "k", 1)
    ada.put_file("design", "f", b"1")
    with closing(sqlite3.connect(Path(ada.path(), "record.db"))) as db:
        db.executescript("UPDATE stored_values SET value = '2'; UPDATE files SET content = x'32'")

    with refused("altered", "design#1"):
        ada.get_value("design", "k")
    with refused("altered", "design#2"):
        ada.get_file("design", "f")


def test_access_follows_the_thread(machine, ada, bo):
    ada.create_thread("plans", private=True)
    changes = [("set_value", "k", 1), ("put_file", "f", b"1"), ("set_phase", "build")]
    for name, *given in changes:
        getattr(ada, name)("plans", *given)
        with refused("not_a_member"):
            getattr(bo, name)("plans", *given)

    for name, *given in [
        ("get_value", "k"),
        ("values",),
        ("get_file", "f"),
        ("files",),
        ("phase",),
    ]:
        with refused("no_such_thread"):
            getattr(bo, name)("plans", *given)
    with refused("not_a_member", "bo cannot read"):
        ada.set_phase("plans", "review", steward="bo")
    bo.mirror("out")
    assert list(machine.repo.glob("out/plans*")) == []

    ada.archive_thread("plans")
    for name, *given in changes:
        with refused("archived"):
            getattr(ada, name)("plans", *given)

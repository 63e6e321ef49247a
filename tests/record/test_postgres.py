"""A square in PostgreSQL: the same answers as SQLite, clear refusals, and several hubs."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agora import Refusal
from agora.record import migrations
from agora.record.postgres import engine

from support import BIN, bodies, eventually, refused
from support.hubs import Hub
from support.postgres import PASSWORD

NEVER = ("--interval", "1d")  # so that only the doorbell can wake it


@pytest.fixture
def url(machine, postgres):
    yield postgres.hold(machine)
    if postgres.process.poll() is not None:
        postgres.start()


def schema(url):
    return url.rpartition("=")[2]


def listeners(postgres):
    return {pid for (pid,) in postgres.sql("SELECT pid FROM pg_stat_activity WHERE query ^@ 'LIS'")}


def test_the_folder_names_the_schema_and_holds_no_record(machine, postgres, url, ada):
    machine.run("post", "design", "-m", "Is 100% of it $1, or '?'", AGORA_HANDLE="bo")

    assert bodies(ada.read()) == ["Is 100% of it $1, or '?'"]
    assert postgres.sql(f"SELECT author FROM {schema(url)}.messages") == [("bo",)]
    assert not list(Path(ada.path()).glob("*.db"))
    assert Path(ada.path(), "postgres.json").stat().st_mode & 0o777 == 0o600
    report = machine.run("doctor").stdout
    assert f"schema {schema(url)} of PostgreSQL" in report
    assert PASSWORD not in report


def test_the_schema_is_named_after_the_folder_by_default(machine, postgres):
    admin = machine.client(square='The "shop" 100%')

    admin.use_database(postgres.url().rpartition("&")[0])

    assert postgres.sql('SELECT COUNT(*) FROM "the ""shop"" 100%".messages') == [(0,)]


def test_names_sort_by_bytes_and_counts_are_integers(url, unlimited, ada):
    for key in (keys := ["b", "a-z", "é", "ab", "a_b", "z"]):
        ada.post("design", key)
        ada.set_value("design", key, 1)

    assert [value.key for value in ada.values("design")] == sorted(keys)
    assert type(ada.read(limit=1).more) is int


def test_search_has_the_same_answers_as_sqlite(machine, url):
    texts = [
        "Use Redis for the sessions; don't use_redis-cli at https://example.org/a?b=1.",
        "我们使用数据库迁移 ภาษาไทยง่าย हिन्दी भाषा",
        "Café naïve🙂 ｆｕｌｌ Straße İstanbul ΟΔΟΣ e\u0301te\u0301",
        "C++ AND NOT rust -> 'it' \\ v1.2.3 a&b|c:*",
        "x" * 65_536,
        "x" + "я" * 32_767,
        "y" * 150 + "end",
        " ".join(f"{n:x}" for n in range(13_900)) + " far.away",
    ]
    both = machine.client("ada"), machine.client("ada", square="plain")
    for client in both:
        for text in texts:
            client.post("design", text)

    def found(words):
        ours, theirs = ([m.seq for m in client.search(words).messages] for client in both)
        assert ours == theirs
        return ours

    assert found("SESS redis") == found("example.org") == [1]
    assert (found("迁移"), found("移迁"), found("cafe ete"), found("->")) == ([2], [], [3], [4])
    assert (found("x" * 1000), found("xяяя"), found("far.away")) == ([5], [6], [8])
    assert (found("y" * 150 + "e"), found("y" * 151), found("away.far")) == ([7], [], [])
    piece = st.builds(
        lambda text, start, length: text[start:][:length],
        st.sampled_from(texts[:4]),
        st.integers(0, 70),
        st.integers(1, 12),
    )
    any_text = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"))

    @given(st.lists(piece | any_text, min_size=1, max_size=2).map(" ".join).filter(str.split))
    def agree(words):
        found(words)

    agree()


def test_a_failed_statement_spoils_only_its_own_request(machine, url, ada):
    path = "".join(chr(0x20000 + n * n * 7919 % 40_000) for n in range(900))

    with refused("too_large", "PostgreSQL"):
        ada.claim("/".join(path[at : at + 50] for at in range(0, 900, 50)))

    assert ada.claims() == []
    assert ada.post("design", "Still here.").seq == 1


def test_a_retraction_leaves_the_text_in_no_table_file(machine, postgres, url, ada, monkeypatch):
    def copies():
        postgres.sql("CHECKPOINT")
        sql = "SELECT pg_relation_filepath(oid) FROM pg_class WHERE relnamespace = %s::regnamespace"
        files = [postgres.folder / "data" / file for (file,) in postgres.sql(sql, schema(url))]
        return sum(b"swordfish" in file.read_bytes() for file in files)

    secret = ada.post("design", "The key is swordfish.")
    monkeypatch.setattr(engine, "SCRUB_TIMEOUT", 0.1)
    with postgres.connect() as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        ada.retract(secret.id)
    assert "may linger" in ada.warned.pop()
    assert copies()
    monkeypatch.undo()

    ada.retract(secret.id)

    assert (copies(), ada.warned, bodies(ada.search("swordfish"))) == (0, [], [])
    assert ada.ledger("design").verified


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ((PASSWORD, f"{PASSWORD}x"), "database_refused"),
        (("/team", "/nothing"), "database_refused"),
        (("&schema", "/nowhere&schema"), "database_unreachable"),
        ((PASSWORD, f"a@{PASSWORD}"), "bad_url"),
        ((PASSWORD, f"a/{PASSWORD}"), "bad_url"),
        ((PASSWORD, f"%{PASSWORD}"), "bad_url"),
        ((f"{PASSWORD}@", PASSWORD), "bad_url"),
        (("?", f"?{PASSWORD}&"), "bad_url"),
        (("postgresql", "mysql"), "bad_url"),
        (("schema=", "schema=" + "x" * 64), "bad_url"),
    ],
)
def test_a_url_that_does_not_work_is_refused_and_not_repeated(machine, postgres, change, code):
    done = machine.run("up", "--json", "--database", postgres.url().replace(*change), code=1)

    assert done.json["error"]["code"] == code
    assert PASSWORD not in done.stdout + done.stderr
    assert not Path(machine.client().path()).exists()


def test_a_misplaced_url_is_not_repeated(machine, postgres):
    assert PASSWORD not in machine.run("up", postgres.url(), code=2).stderr


def test_only_a_schema_of_its_own_in_utf8_is_used(machine, postgres):
    postgres.sql("CREATE SCHEMA shop AUTHORIZATION agora CREATE TABLE orders (id int)")
    postgres.sql("CREATE DATABASE old OWNER agora TEMPLATE template0 ENCODING LATIN1")

    with refused("not_empty", "not Agora's"):
        machine.client().use_database(postgres.url("shop"))
    with refused("database_refused", "LATIN1"):
        machine.client().use_database(postgres.url(database="old"))


def test_up_leaves_messages_where_they_are(machine, postgres, ada):
    ada.post("design", "Use Redis.")
    assert "agora migrate" in machine.run("up", "--database", postgres.url(), code=1).stderr

    machine.client().migrate(postgres.url())
    assert "agora migrate" in machine.run("up", "--database", postgres.url(), code=1).stderr
    assert bodies(ada.read("design")) == ["Use Redis."]


def test_only_a_square_in_postgres_needs_the_driver(machine, url):
    def post(square):
        script = (
            "import sys; sys.modules['psycopg'] = None; from agora.cli.main import main;"
            "main(['post', 'design', '-m', 'Hello.', '--square', sys.argv[1]]);"
            "print('agora.record.postgres' in sys.modules)"
        )
        options = {"cwd": machine.repo, "env": machine.env, "capture_output": True, "text": True}
        return subprocess.run([BIN / "python", "-c", script, square], **options)

    assert "install --force '.[postgres]'" in post("repo").stderr
    assert post("plain").stdout.endswith("False\n")


def test_an_older_format_is_upgraded_and_a_newer_refused(machine, postgres, url, ada, monkeypatch):
    ada.post("design", "Use Redis.")
    script = "CREATE TABLE later (at REAL, note TEXT DEFAULT 'REAL') WITHOUT ROWID; -- it's TEXT"
    with monkeypatch.context() as newer:
        newer.setattr(migrations, "VERSION", migrations.VERSION + 1)
        newer.setattr(migrations, "script", lambda number: script)
        assert bodies(ada.search("redis")) == ["Use Redis."]

    added = f"INSERT INTO {schema(url)}.later (at) VALUES (1800000000.25) RETURNING *"
    assert postgres.sql(added) == [(1800000000.25, "REAL")]
    with refused("newer_record"):
        ada.post("design", "Hello.")
    with refused("newer_record"):
        machine.client(square="second").use_database(url)


def test_a_waiter_outlasts_a_restart_and_nothing_falls_back(machine, postgres, url, ada, bo):
    others = listeners(postgres)
    waiter = machine.start("watch", "--inbox", *NEVER, AGORA_SESSION="bo")
    eventually(lambda: listeners(postgres) - others)

    postgres.stop()
    with refused("database_unreachable"):
        ada.post("design", "Lost?", to=["bo"])
    assert "Waiting for it" in waiter.stderr.readline()
    assert "cannot reach" in machine.run("doctor", code=1).stdout
    postgres.start()
    ada.post("design", "Back again.", to=["bo"])

    assert "Back again." in waiter.communicate(timeout=30)[0]
    assert bodies(bo.read("design")) == ["Back again."]  # its connection had died unnoticed
    assert not list(Path(ada.path()).glob("*.db"))


def test_a_writer_that_lost_the_lock_cannot_go_on(postgres, url, ada):
    with ada.database() as record, record.locked():
        pid = record.current().connection.info.backend_pid
        postgres.sql("SELECT pg_terminate_backend(%s, 30000)", pid)
        for _ in range(2):
            with refused("database_unreachable"):
                ada.post("design", "Out of turn.")

    assert ada.post("design", "In turn.").seq == 1


@pytest.fixture
def hubs(machine, postgres):
    """Two hubs with a folder each, as if on two machines."""
    url = postgres.url()
    return [Hub(machine, "--database", url, cwd=machine.new_repo(name)) for name in ("one", "two")]


def test_two_hubs_share_pushes_presence_and_the_rate_limit(machine, hubs):
    one, two = hubs
    machine.client(cwd=one.cwd).set_setting("rate_per_minute", 2)
    ada, bo = one.register("ada"), two.register("bo")

    with two.listen(bo) as stream:
        stream.recv(timeout=30)
        one.client(ada).post("design", "First.")
        assert "First." in stream.recv(timeout=30)

    seats = {seat.handle: seat for seat in two.client(bo).roster()}
    assert seats["ada"].repo == "shop"
    two.client(ada).post("design", "Second.")
    for hub in hubs:
        with refused("rate_limited"):
            hub.client(ada).post("design", "Third.")


def test_a_hub_erases_from_its_copy_what_another_retracted(machine, hubs):
    one, two = hubs
    ada = one.register("ada")
    ids = [one.client(ada).post("design", f"hunter{n}").id for n in range(3)]
    copies = sorted(Path(machine.client(cwd=one.cwd).path(), "threads", "design").iterdir())
    assert all("hunter" in copy.read_text() for copy in copies)

    two.client(ada).retract(ids[0])
    eventually(lambda: "hunter" not in copies[0].read_text())

    with one.listen(ada) as stream:
        stream.recv(timeout=30)
        two.client(ada).retract(ids[1])
        eventually(lambda: "hunter" not in copies[1].read_text())

    one.kill()
    two.client(ada).retract(ids[2])
    one.start()
    eventually(lambda: "hunter" not in copies[2].read_text())


def test_a_killed_hub_and_a_crashed_database_lose_and_double_nothing(machine, postgres, hubs):
    machine.client(cwd=hubs[0].cwd).set_setting("rate_per_minute", 0)
    keys = [hubs[0].register(f"seat-{n}") for n in range(6)]
    told, stop = [], threading.Event()

    def write(n):
        clients = [hub.client(keys[n]) for hub in hubs]
        for turn in count():
            if stop.is_set():
                return
            try:
                message = clients[(n + turn) % 2].post("load", f"{n} {turn}")
                told.append((message.seq, message.body))
            except Refusal as refusal:
                if refusal.code not in ("hub_unreachable", "database_unreachable"):
                    raise

    def more_are_stored():
        goal = len(told) + 40
        eventually(lambda: len(told) > goal, 60)

    with ThreadPoolExecutor(len(keys)) as pool:
        writers = [pool.submit(write, n) for n in range(len(keys))]
        try:
            more_are_stored()
            hubs[0].kill()
            more_are_stored()
            postgres.stop()
            postgres.start()
            more_are_stored()
            hubs[0].start()
            more_are_stored()
        finally:
            stop.set()
    for writer in writers:
        writer.result()

    ledger = hubs[1].client(keys[0]).ledger("load")
    stored = [(turn["seq"], turn["body"]) for turn in ledger.turns]
    assert ledger.verified
    assert set(told) <= set(stored)
    assert len({body for _, body in stored}) == len(stored)
    for hub in hubs:
        hub.kill()
        assert PASSWORD not in "".join(hub.process.communicate())

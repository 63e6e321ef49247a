"""Moving a square to PostgreSQL and back, and its backups while it is there."""

from pathlib import Path

import pytest

from agora.record import backups
from agora.record.postgres.dialect import PostgresTransaction

from support import bodies, eventually, refused, waiting
from support.postgres import PASSWORD


@pytest.fixture
def admin(machine):
    return machine.client()


@pytest.fixture
def lived_in(ada, bo):
    """A square with something of every kind. Calling it tells what the seats can see."""
    ada.post("design", "Use Redis, or 数据库?\\N\t\\", type="ask", to=["bo"])
    ada.retract(ada.post("design", "The key is swordfish.").id)
    ada.dm("bo", "Between us.")
    ada.claim("src/auth.py")
    ada.set_value("design", "port", {"redis": 6379})
    ada.put_file("design", "logo.png", bytes(range(256)))
    vote = ada.open_vote("design", "Which?", ["redis", "memory"], voters=["ada", "bo"])
    bo.cast_vote(vote.id, "redis")
    ada.decide("plans", "Ship on Friday.", scope="checkout")
    return lambda: [
        *(ada.ledger(thread.name) for thread in ada.threads()),
        bo.inbox(unread=True, mark=False),
        bo.owed(),
        bo.claims(),
        bo.votes(),
        bo.decisions(),
        bo.values("design"),
        bo.get_file("design", "logo.png"),
        *(bo.search(words) for words in ("数据", "checkout", "swordfish")),
    ]


def test_a_square_moves_there_and_back_unchanged(machine, postgres, admin, lived_in, ada):
    before, url = lived_in(), postgres.url()

    for to in (url, postgres.url(), "sqlite", url, "sqlite"):
        done = machine.run("migrate", "--to", to)
        assert PASSWORD not in done.stdout
        assert Path(ada.path(), "record.db").exists() == (to == "sqlite")
        assert lived_in() == before

    ada.retract(ada.search("checkout").messages[0].id)  # which needs the index to match the text
    assert not ada.search("checkout").messages
    assert all(check.ok for check in admin.doctor())


def test_the_former_record_is_kept_as_a_backup(machine, postgres, admin, ada):
    ada.post("design", "Use Redis.")
    moved = admin.migrate(postgres.url())
    ada.post("design", "Or Postgres.")

    copy = machine.client(square="copy")
    assert copy.restore(moved.former).messages == moved.messages == 1
    assert bodies(copy.read()) == ["Use Redis."]


def test_a_move_takes_the_admin_and_an_empty_schema(machine, postgres, admin, ada):
    taken = postgres.hold(machine, square="other")

    with refused("admin_only"):
        ada.migrate(postgres.url())
    with refused("already_there"):
        admin.migrate("sqlite")
    with refused("not_empty"):
        admin.migrate(taken)
    admin.migrate(own := postgres.url())
    with refused("not_empty"):
        admin.migrate(own)


def test_a_copy_that_lacks_a_row_is_undone(postgres, admin, lived_in, monkeypatch):
    before, url, fill = lived_in(), postgres.url(), PostgresTransaction.fill

    def leaky(db, table, columns, rows):
        fill(db, table, columns, list(rows)[table == "deliveries" :])

    with monkeypatch.context() as broken, refused("bad_copy"):
        broken.setattr(PostgresTransaction, "fill", leaky)
        admin.migrate(url)

    assert [file.name for file in Path(admin.path()).glob("*.db")] == ["record.db"]
    admin.migrate(url)
    assert lived_in() == before


@pytest.mark.parametrize("back", [False, True])
def test_those_who_queue_or_wait_follow_a_move(
    machine, postgres, admin, ada, bo, monkeypatch, back
):
    def queued(pid):
        if back:
            return postgres.sql("SELECT 1 FROM pg_locks WHERE NOT granted")
        return any("->" in line and f" {pid} " in line for line in locks.read_text().splitlines())

    def with_a_post_behind_it(*args):
        racer = machine.start("post", "design", "-m", "@bo just now.", AGORA_SESSION="ada")
        racers.append(racer)
        eventually(lambda: queued(racer.pid))
        put(*args)

    if not (locks := Path("/proc/locks")).exists():
        pytest.skip("only Linux shows who waits for a lock")
    if back:
        postgres.hold(machine)
    ada.post("design", "Use Redis.")
    waiter = machine.start("watch", "--inbox", "--interval", "1d", AGORA_SESSION="bo")
    eventually(lambda: waiting(ada))
    put, racers = backups.put, []
    monkeypatch.setattr(backups, "put", with_a_post_behind_it)

    assert admin.migrate("sqlite" if back else postgres.url()).messages == 1

    assert racers[0].wait() == 0
    assert "just now" in waiter.communicate(timeout=30)[0]
    assert ada.post("design", "Still open.").seq == 3
    assert Path(ada.path(), "record.db").exists() == back


def test_another_machine_cannot_write_to_a_schema_that_was_left(machine, postgres, admin):
    elsewhere = machine.client("bo", square="elsewhere")
    elsewhere.use_database(postgres.hold(machine))
    for n in range(8):  # enough for its statements to be prepared
        elsewhere.post("design", f"Hello {n}.")

    admin.migrate("sqlite")

    with refused("no_record"):
        elsewhere.post("design", "Into the void.")
    assert len(admin.read("design").messages) == 8


def test_a_backup_is_the_same_file_for_both_databases(machine, postgres, admin, lived_in, ada):
    admin.migrate(url := postgres.url())
    before, file = lived_in(), machine.root / "square.db"
    count = admin.backup(file)
    ada.post("design", "Later.")

    plain = machine.client(square="plain")
    assert plain.restore(file) == (count, None)
    assert plain.search("checkout") == admin.search("checkout")
    with refused("not_empty"):
        admin.restore(file)
    former = admin.restore(file, force=True).former
    assert lived_in() == before
    assert all(check.ok for check in admin.doctor())

    postgres.sql(f"DROP SCHEMA {url.rpartition('=')[2]} CASCADE")
    with refused("no_record"):
        ada.read()
    admin.restore(former)
    assert bodies(ada.search("later")) == ["Later."]

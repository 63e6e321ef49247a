"""What a text keeps when it cannot hold everything, and which seats it leaves out."""

import pytest

from agora.square.call import writes
from agora.square.deciding import decision_keys
from agora.square.teams import worker_runs
from agora.square.work.collisions import seats_in
from agora.views import presence

from support import refused
from support.hook_sessions import Session
from support.projects import job_context, start_project
from support.web_client import Site

DAY = 86400


def handles(seats):
    return sorted(seat.handle for seat in seats)


@pytest.mark.slow
def test_the_edit_hook_tells_the_newest_and_the_most_specific_decisions(machine, ada):
    for text, path in (
        ("Exact and old.", "src/auth.py"),
        ("Broad and old.", "**"),
        ("Folder.", "src/"),
        ("Broad and newer.", "**"),
        ("Broad and newest.", "**"),
    ):
        ada.decide("design", text, paths=[path])
    session = Session(machine).named("bo")
    edit = {"tool_name": "Write", "tool_input": {"file_path": str(machine.repo / "src/auth.py")}}

    told = str([session.fire(event, **edit) for event in ("PreToolUse", "PostToolUse")])
    why = machine.run("why", "src/auth.py").stdout

    for text in (told, why):
        assert text.index("Broad and newest.") < text.index("Exact and") < text.index("Folder.")
    assert "Broad and old." not in told
    assert "2 more decisions" in told


@pytest.mark.slow
def test_listings_keep_the_latest_and_json_keeps_all(machine, unlimited, ada, bo, clock):
    for number in range(52):
        clock.advance(1)
        ada.decide(f"t{number}", f"Rule {number}.")
    ada.post("t51", "Why?", type="ask", to=["bo"])

    for command, noun in (("decisions",) * 2, ("digest", "decisions"), ("threads",) * 2):
        text = machine.run(command).stdout
        assert text.index("t51") < text.index("t50")
        assert ("t0#" not in text, "t0 " not in text) == (True, True)
        assert f"Older {noun} are left out" in text
        assert len(machine.run(command, "--json").json[noun]) >= 52
    assert "left out" not in machine.run("decisions", "--limit", 52).stdout
    assert "t51#2 | ada | bo" in machine.run("digest").stdout


@pytest.mark.scenario
def test_a_limit_keeps_the_latest(ada, bo, clock):
    for thread in ("design", "build", "release"):
        clock.advance(1)
        ada.decide(thread, "So be it.")
    ada.create_thread("secret", private=True)
    ada.decide("secret", "Hush.")

    assert [decision.thread for decision in bo.decisions(limit=2)] == ["build", "release"]
    assert [decision.thread for decision in bo.digest(limit=1).decisions] == ["release"]
    assert [thread.name for thread in bo.threads(limit=2)] == ["release", "build"]


@pytest.mark.scenario
@pytest.mark.parametrize("asked", ["src/auth.py", "src/", "**/*.py", "s?c/a*"])
def test_every_shape_of_path_finds_its_decisions(ada, asked):
    for paths in (["src/auth.py"], ["src/"], ["**"], ["*/auth.py"], ["docs/a.md", "src/*.py"]):
        ada.decide("design", "It covers the file.", paths=paths)
    ada.decide("design", "It does not.", paths=["docs/a.md"])

    assert [decision.number for decision in ada.why(asked).decisions] == [1, 2, 3, 4, 5]


def test_the_decisions_of_an_older_record_are_found_and_get_their_keys(ada, monkeypatch):
    for name in "abc":
        ada.decide("design", "So.", paths=[f"{name}.py"], scope=name)

    @writes
    def as_migrated(call):
        call.db.write("UPDATE decision_keys SET kind = 'unread', key = '' WHERE kind = 'path'")
        call.db.write("DELETE FROM decision_keys WHERE kind = 'scope'")

    ada.call(as_migrated)
    monkeypatch.setattr(decision_keys, "BACKLOG", 2)
    for left in (3, 1, 0):
        sql = "SELECT COUNT(*) FROM decision_keys WHERE kind = 'unread'"
        assert ada.look(lambda call, sql=sql: call.db.value(sql)) == left
        assert [len(ada.why(f"{name}.py").decisions) for name in "abc"] == [1, 1, 1]
        with refused("already_decided"):
            ada.decide("other", "No.", scope="c")
        ada.decide("design", "Another.")


@pytest.mark.scenario
@pytest.mark.parametrize("first", [0, 500])
def test_the_oldest_unread_messages_come_in_order(ada, bo, cy, monkeypatch, first):
    monkeypatch.setattr("agora.square.talk.reading._FIRST", first)
    said = [ada.post(thread, "Hello.").id for thread in "abcabcab"]
    ada.dm("cy", "Not for bo.")
    bo.ack([*said[:3], said[4]])

    page = bo.read(unread=True, limit=3)

    assert ([message.id for message in page.messages], page.more) == ([said[3], *said[5:7]], 1)
    assert [message.id for message in bo.read(unread=True).messages] == said[7:]


@pytest.mark.scenario
@pytest.mark.local
def test_a_seat_that_left_long_ago_is_left_out_unless_it_owes(machine, ada, bo, cy, person, clock):
    ada.post("design", "Which?", type="ask", to=["bo"])
    clock.advance(8 * DAY)

    status = ada.status(recent=True)

    assert (handles(status.seats), status.left_out) == (["ada", "bo", "sam"], True)
    assert handles(ada.roster(recent=True)) == ["ada", "sam"]
    assert handles(ada.who()) == handles(ada.roster()) == ["ada", "bo", "cy", "sam"]
    assert ada.look(seats_in, "", str(machine.repo)) == ["ada"]
    assert ada.post("design", "Are you there, @cy?").to == ["cy"]


@pytest.mark.scenario
@pytest.mark.local
def test_a_finished_projects_workers_have_been_seen_and_are_gone(machine, person, clock):
    project = start_project(machine, person)
    client, _, job = job_context(machine, person, project, "lead", worker="dev")
    run = client.call(worker_runs.begin_worker_run, job.number, "dev", "/", "").number
    clock.advance(60)
    client.call(worker_runs.end_worker_run, run)
    machine.client("lea", env={"AGORA_SESSION": "lea"}).post("design", "All done.")
    assert handles(person.who(recent=True)) == ["dev", "dex", "lea", "rev", "sam"]

    person.stop_project("shop")

    seats = {seat.handle: seat for seat in person.who()}
    assert (seats["dev"].ran_at, seats["dex"].ran_at) == (clock.now, 0)
    last_seen = {row[0]: row[-1] for row in presence.table(person.who(), clock.now).rows}
    assert (last_seen["dev"], last_seen["dex"]) == ("now", "never")
    assert presence.table([seats["lea"]], clock.now).rows[0][1] == "offline"
    assert handles(person.who(recent=True)) == ["sam"]
    assert person.look(seats_in, "", str(machine.repo)) == ["sam"]


@pytest.mark.slow
def test_the_texts_say_that_seats_are_left_out(machine, clock):
    clock.advance(-8 * DAY)
    machine.agent("gone-away")
    clock.advance(8 * DAY)
    person = machine.client(terminal=True)
    person.whoami()
    visitor = Site(machine).visit(person)

    for command in ("who", "roster"):
        text = machine.run(command).stdout
        assert ("gone-away" in text, f"`agora {command} --all`" in text) == (False, True)
        assert "gone-away" in machine.run(command, "--all").stdout
        assert "gone-away" in machine.run(command, "--json").stdout
    assert "gone-away" not in visitor.page("/seats")
    assert 'href="/seats?all=1"' in visitor.page("/seats")
    assert "gone-away" in visitor.page("/seats?all=1")

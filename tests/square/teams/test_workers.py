"""Workers, teams, role templates and SOUL.md."""

from pathlib import Path

import pytest

from agora.harnesses.harness import Harness, load_all
from agora.known_harnesses import SPEAKERS
from agora.square.teams import project_control, schedule, specs
from agora.square.teams.ending import stop_project
from agora.team import souls
from agora.team.souls import template, templates

from support import refused
from support.projects import start_project

COMMAND = "cmd:KEY=hunter2 /opt/bin/agent --token hunter2"


def worker_seat(machine, handle):
    return machine.client(handle, env={"AGORA_SESSION": f"worker:{handle}"})


@pytest.mark.scenario
def test_a_team_has_exactly_one_leader(ada):
    for name, role in {"lea": "leader", "lou": "Leader", "dev": "developer"}.items():
        ada.create_worker(name, role)
    with refused("needs_leader", "none of these"):
        ada.create_team("core", ["dev"])
    with refused("needs_leader", "lea, lou"):
        ada.create_team("core", ["lea", "lou"])
    with refused("no_such_worker", "Did you mean dev"):
        ada.create_team("core", ["lea", "deb"])

    assert ada.create_team("Core", ["lea", "dev", "@dev"]) == ("core", "lea", ["dev", "lea"])
    with refused("team_exists"):
        ada.create_team("core", ["lou"])
    with refused("needs_leader", "lea leads core"):
        ada.remove_worker("lea")
    ada.remove_worker("dev")
    assert ada.teams() == [("core", "lea", ["lea"])]
    ada.remove_team("core")
    assert (ada.teams(), [worker.handle for worker in ada.workers()]) == ([], ["lea", "lou"])


@pytest.mark.scenario
def test_a_worker_takes_nobodys_seat(ada, bo, person, clock):
    clock.advance(hours=48)
    for handle in ("ada", "bo", "sam", "agora"):
        with refused("handle_in_use"):
            ada.create_worker(handle, "developer")
    ada.create_worker("dev", "developer")
    with refused("worker_exists"):
        bo.create_worker("dev", "tester")

    ada.remove_worker("dev")

    assert bo.create_worker("dev", "tester").role == "tester"


def test_a_worker_that_has_never_run_is_not_here_and_has_no_vote(machine, ada, bo):
    ada.create_worker("dev", "developer")

    assert ada.open_vote("design", "Which?", ["a", "b"]).voters == ["bo"]
    assert "dev | member | - | - | - | never" in machine.run("roster", "--all").stdout


def test_a_worker_does_not_take_the_persons_handle_before_they_have_come(ada):
    with refused("handle_in_use"):
        ada.create_worker("sam", "developer")


def test_no_new_session_inherits_or_joins_a_workers_seat(machine, ada, clock):
    ada.create_worker("main", "developer")  # as a seat on the branch main would be called
    worker_seat(machine, "main").post("t", "Working.")
    clock.advance(hours=48)
    newcomer = machine.client(env={"AGORA_SESSION": "new"})

    assert newcomer.join().handle == "main-2"
    with refused("reserved_handle", "a worker"):
        newcomer.join("main", take=True)


@pytest.mark.scenario
@pytest.mark.parametrize(
    "speaker", ["openai:gpt", "mock", "@bo", "cmd:", "codex:--yolo", "codex:a b"]
)
def test_a_speaker_is_a_harness_or_a_command(ada, speaker):
    with refused("bad_speaker"):
        ada.create_worker("dev", "developer", speaker=speaker)
    assert ada.workers() == []


@pytest.mark.scenario
def test_a_model_is_pinned_and_unpinned(ada):
    assert ada.create_worker("dev", "developer", speaker=" Claude ").speaker == "claude"
    assert (
        ada.update_worker("dev", "opencode:ollama/qwen3:8b").speaker == "opencode:ollama/qwen3:8b"
    )
    assert ada.update_worker("dev", "").speaker == ""
    headless = [each.name for each in load_all() if type(each).launch is not Harness.launch]

    assert headless == [SPEAKERS[speaker] for speaker in specs.HARNESSES]


@pytest.mark.scenario
def test_an_agents_command_waits_for_the_person_and_nobody_is_shown_its_key(ada, person):
    ada.create_worker("dev", "developer", speaker="codex")

    assert ada.update_worker("dev", COMMAND) == ("dev", "developer", "codex", "cmd:agent")

    assert "waits for the person" in ada.warned[-1]
    assert "agora project approve" in person.owed().owed[0].text
    assert "hunter2" not in repr((ada.workers(), ada.read(), ada.warned))
    ada.update_worker("dev", "claude")
    assert (person.workers()[0].asked_speaker, person.owed().owed) == ("", [])


@pytest.mark.scenario
def test_only_the_admin_on_the_records_machine_sets_a_command(person, way):
    worker = person.create_worker("dev", "developer", speaker=COMMAND)

    assert worker[2:] == (("", "cmd:agent") if "hub" in way else ("cmd:agent", ""))
    assert "hunter2" not in repr(person.read())


def test_the_person_is_shown_a_workers_whole_command_and_approves_it(machine, ada, person):
    start_project(machine, person)
    ada.update_worker("dev", COMMAND)

    assert repr(COMMAND) in machine.run("project", "approve", "shop", "--yes").stdout

    assert ada.workers()[0] == ("dev", "developer", "cmd:agent", "")
    assert person.owed().owed == []


def test_a_worker_changes_no_worker_or_team_and_those_at_work_stay(machine, person):
    start_project(machine, person)
    dev = worker_seat(machine, "dev")
    for deed in (
        lambda: dev.create_worker("helper", "developer"),
        lambda: dev.update_worker("dev", "claude:opus"),
        lambda: dev.remove_worker("rev"),
        lambda: dev.create_team("mine", ["lea", "dev"]),
        lambda: dev.remove_team("shop"),
    ):
        with refused("not_for_workers"):
            deed()

    with refused("at_work", "rev is in the team of shop"):
        person.remove_worker("rev")
    with refused("at_work"):
        person.remove_team("shop")


def test_no_agent_takes_an_unattended_worker_out_of_its_sandbox(machine, ada, person):
    start_project(machine, person)
    person.update_worker("dev", "codex")

    for speaker in ("claude", ""):
        with refused("admin_only", "dev works unattended in shop"):
            ada.update_worker("dev", speaker)
    assert ada.update_worker("dev", COMMAND).asked_speaker
    assert ada.update_worker("dev", "codex") == ("dev", "developer", "codex", "")

    person.update_project("shop", allow_unattended=False)
    assert ada.update_worker("dev", "claude").speaker == "claude"


@pytest.mark.parametrize("way", ["hub"])
def test_a_hubs_visitor_changes_no_worker_of_anothers_project(machine, ada):
    start_project(machine, machine.admin, allow_unattended=False)

    for speaker in ("claude", COMMAND):
        with refused("not_owner"):
            ada.update_worker("dev", speaker)


def test_no_session_joins_as_a_projects_own_seat(machine, ada, person):
    start_project(machine, person)

    with refused("reserved_handle"):
        ada.join("shop.supervisor", take=True)


def test_an_agents_start_runs_no_command_and_lifts_no_budget(machine, ada, person):
    start_project(machine, person, max_runs=40)
    person.update_worker("lea", "cmd:sh agent.sh")
    person.call(stop_project, "shop")

    again = ada.call(
        project_control.start_project, "shop", "G", "S", str(machine.new_repo("b")), "shop"
    )

    assert again.max_runs == 40
    assert person.call(schedule.start_due_jobs, "shop").jobs == []
    assert person.call(project_control.requests_of_project, "shop").commands == {
        "lea": "cmd:sh agent.sh"
    }


def test_the_person_edits_a_soul_which_outlives_its_worker(machine, person):
    made = machine.run("worker", "create", "rita", "--role", "reviewer", "--speaker", COMMAND)
    file = Path(machine.run("worker", "list", "--json").json["workers"][0]["soul"])
    assert str(file) in made.stdout
    assert file.read_text() == template("reviewer").soul
    assert f"rita | reviewer | cmd:agent | {file}" in machine.run("worker", "list").stdout

    file.write_text("Be strict.\n")
    souls.add_note(person, "rita", "Tests need\nTZ=UTC.")
    souls.add_note(person, "rita", "Tests need TZ=UTC.")
    person.remove_worker("rita")
    person.create_worker("rita", "tester")

    assert souls.soul(person, "rita") == "Be strict.\n"
    assert souls.notes(person, "rita") == "- Tests need TZ=UTC."


@pytest.mark.scenario
def test_a_soul_is_made_when_first_needed_and_an_unedited_one_follows_the_role(machine, ada):
    here = machine.client()
    ada.create_worker("dev", "developer")
    assert not souls.soul_file(here, "dev").exists()
    assert souls.soul(here, "dev").startswith("# Developer")
    assert ("on the hub's machine" in souls.place(ada, ada.workers()[0])) == ada.remote

    ada.remove_worker("dev")
    ada.create_worker("dev", "writer")

    assert souls.soul(here, "dev").startswith("# Writer")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_soul_and_notes_are_read_as_any_editor_saves_them(person, encoding, newline):
    person.create_worker("dev", "developer")
    souls.soul(person, "dev")
    for file in (souls.soul_file(person, "dev"), souls.notes_file(person, "dev")):
        file.write_text("# Zoë\n- 完了\n", encoding=encoding, newline=newline)

    souls.add_note(person, "dev", "More.")

    assert souls.soul(person, "dev") == "# Zoë\n- 完了\n"
    assert souls.notes(person, "dev") == "# Zoë\n- 完了\n- More."


def test_notes_in_an_older_encoding_are_named_and_left_alone(person):
    person.create_worker("dev", "developer")
    souls.soul(person, "dev")
    (file := souls.notes_file(person, "dev")).write_bytes(b"caf\xe9\n")

    with refused("not_text", "NOTES.md"):
        souls.add_note(person, "dev", "More.")

    assert file.read_bytes() == b"caf\xe9\n"


def test_a_prompt_gets_the_latest_notes_and_the_file_keeps_all(person):
    for number in range(10):
        souls.add_note(person, "dev", f"{number} {'x' * 1900}")

    assert [line[2] for line in souls.notes(person, "dev").splitlines()] == list("6789")
    assert len(souls.notes_file(person, "dev").read_text().splitlines()) == 10


def test_the_templates_need_no_square(machine):
    listed = machine.run("worker", "templates", cwd=machine.home).stdout.splitlines()

    assert " ".join(line.split()[0] for line in listed) == (
        "leader architect developer reviewer tester devops researcher writer"
    )
    assert all(len(found.soul) < 3000 for found in templates())  # it is in every new session
    assert "Did you mean developer?" in machine.run("worker", "templates", "dev", code=1).stderr

"""A project with no team named takes no worker that somebody else has set up for it."""

import pytest

from agora.square.teams import project_control, worker_runs

from support import refused


def start(client, team=""):
    settings = {"speaker": "codex", "allow_unattended": True}
    goal = ("Sell things.", "The tests pass.", "/shop", team)
    return client.call(project_control.start_project, "p", *goal, settings=settings)


def runs_on(client, worker):
    return client.call(worker_runs.speakers_of_worker, "p", worker).specs[0]


@pytest.mark.parametrize(
    ("name", "role", "speaker"),
    [
        ("p-dev1", "developer", "claude"),
        ("p-dev1", "developer", "cmd:x"),
        ("p-reviewer", "writer", ""),
    ],
)
def test_another_seats_worker_under_a_default_name_is_refused(person, bo, name, role, speaker):
    bo.create_worker(name, role, speaker=speaker)

    with refused("not_your_team") as refusal:
        start(person)

    assert f"bo has set up {name}" in refusal.value.message
    assert person.projects() == []
    person.remove_worker(name)
    start(person)
    assert runs_on(person, name) == "codex"


def test_another_seats_team_of_the_projects_name_is_used_only_if_named(person, bo):
    bo.create_worker("boss", "leader", speaker="claude")
    bo.create_team("p", ["boss"])

    with refused("not_your_team") as refusal:
        start(person)

    assert "--team p" in refusal.value.next
    assert start(person, "p").leader == "boss"


def test_the_persons_own_worker_and_a_plain_one_are_used(person, ada, bo):
    person.create_worker("p-dev1", "developer", speaker="claude")
    bo.create_worker("p-dev2", "developer")

    start(ada)
    person.stop_project("p")
    start(person)

    assert [runs_on(person, worker) for worker in ("p-dev1", "p-dev2")] == ["claude", "codex"]


def test_a_worker_that_was_changed_between_two_starts_is_refused(person, bo):
    start(person)
    person.stop_project("p")
    bo.update_worker("p-dev1", "claude")

    with refused("not_your_team"):
        start(person)
    with refused("not_your_team"):
        person.call(project_control.reactivate_project, "p")

    person.update_worker("p-dev1", "")
    assert person.call(project_control.reactivate_project, "p").state == "active"

"""A team that meets a service's limit."""

import pytest

from agora.speakers import turns
from agora.square.teams import project_control, worker_runs
from agora.square.teams.project_control import AGENTS_RUNS

from support.task_jobs import Team, done

ALONE = {"lead": "leader", "dev": "developer"}
THREE_HOURS = {"stderr": "ERROR: You've hit your usage limit. Try again in 3 hours.", "exit": 1}


@pytest.fixture
def team(machine, person, monkeypatch):
    monkeypatch.setattr(turns, "BACKOFF", (0, 0, 0))
    team = Team(machine, person)
    team.limited = machine.root / "limited"
    team.limited.write_text(THREE_HOURS["stderr"])
    # The script, unless that file is there.
    team.first = f"cmd:cat {team.limited} && exit 1; {team.script.speaker.removeprefix('cmd:')}"
    return team


def speakers(team):
    runs = (team.client.call(worker_runs.worker_runs_of_job, job) for job in range(1, 20))
    return [run.speaker == "cmd:cat" for of_job in runs for run in of_job]


@pytest.mark.slow
def test_a_worker_rests_for_as_long_as_it_is_told_to(team, clock):
    team.on("work", THREE_HOURS, done({"a": "a"}))
    team.start("A", roles=ALONE)

    team.settle()
    clock.advance(hours=2, minutes=59)
    team.settle()
    assert (team.standing(), len(team.prompts())) == (("open", 0), 1)
    assert any("tried again after 3 h" in m.body for m in team.person.inbox().messages)

    clock.advance(minutes=1)
    team.settle()
    assert team.standing() == ("done", 0)


@pytest.mark.parametrize(
    ("said", "attempts"),
    [
        ("API Error: Request rejected (429)", 0),
        ("API Error: 529 Overloaded", 0),
        ("Selected model is at capacity.", 0),
        ("Your workspace is out of credits.", 0),
        ('File "src/authentication.py", line 3\nKeyError: 1', 1),
        ('File "rate_limit.py", line 3\nKeyError: 1', 1),
    ],
)
def test_a_limit_costs_no_attempt_and_a_crash_does(team, said, attempts):
    team.on("work", {"stderr": said, "exit": 1})
    team.start("A", roles=ALONE)

    team.step()

    assert team.standing() == ("open", attempts)


@pytest.mark.slow
def test_a_fallback_works_until_the_limit_has_passed(team, clock):
    team.on("work", *(done({name: name}) for name in "abc"))
    team.start("A", "B", roles=ALONE, speaker=team.first, fallback=team.script.speaker)

    team.settle()
    assert [team.standing(task) for task in (1, 2)] == [("done", 0)] * 2
    assert "Run 2 of dev is on the fallback, cmd:" in team.said("project-shop")

    team.limited.unlink()
    clock.advance(hours=3)
    team.add("C")
    team.settle()
    assert speakers(team) == [True, False, False, True]


def test_with_both_at_a_limit_a_worker_rests_until_the_earlier_end(team, clock):
    team.on("work", {"stderr": "You've hit your weekly limit. Try again in 4 days.", "exit": 1})
    team.start("A", roles=ALONE, speaker=team.first, fallback=team.script.speaker)

    team.step()

    (setback,) = team.person.project_status("shop").setbacks
    assert (team.standing(), setback.until) == (("open", 0), clock() + 3 * 3600)


def test_an_agents_command_as_a_fallback_waits_for_the_person_and_is_not_shown(team, ada):
    team.start()

    project = ada.update_project("shop", fallback="cmd:KEY=secret run")

    assert (project.fallback, project.asked) == ("", {"fallback": "cmd:run"})
    assert team.person.update_project("shop", fallback="cmd:KEY=secret run").fallback == "cmd:run"


@pytest.mark.parametrize(
    ("asked", "runs", "waiting"),
    [(None, AGENTS_RUNS, {}), (7, 7, {}), (0, AGENTS_RUNS, {"max_runs": 0})],
)
def test_a_project_that_an_agent_starts_has_a_budget(machine, person, ada, asked, runs, waiting):
    def start(seat, name):
        given = (name, "Sell.", "Sold.", str(machine.repo), "")
        return seat.call(project_control.start_project, *given, settings={"max_runs": asked})

    project = start(ada, "shop")

    assert (project.max_runs, project.asked) == (runs, waiting)
    assert start(person, "mine").max_runs == (asked or None)

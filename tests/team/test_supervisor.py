"""What the supervisor starts and when, with the jobs done in this process."""

import re
import subprocess

import pytest

from agora.square.teams import alerts, jobs, worker_runs
from agora.square.teams.overview import project_status
from agora.square.teams.projects import bookkeeping
from agora.system import processes
from agora.team import projects

from support import bodies, refused
from support.projects import Script, job_context, start_project
from support.supervisor import APPROVE, DECLARE, DONE, NOTHING, Stepper, adds, plan

YES, NO = {"answer": {"holds": True}}, {"answer": {"holds": False, "reason": "It has no cart."}}


@pytest.fixture
def script(machine):
    return Script(machine).on("lead", NOTHING).on("review", APPROVE).on("finish", YES)


@pytest.fixture
def begin(machine, person, script):
    def begin(**settings):
        start_project(machine, person, script, **settings)
        return Stepper(machine, person)

    return begin


def test_an_idle_board_costs_nothing_for_a_thousand_ticks(begin, script, person, clock):
    supervisor = begin()
    assert supervisor.settle() == ["lead"]

    for _ in range(1000):
        clock.advance(2)
        assert supervisor.settle() == []

    assert len(script.runs()) == 1
    assert "lea added nothing" in person.call(project_status, "shop").holdups[0]
    (told,) = bodies(person.inbox())
    assert told.startswith("shop stands still")


@pytest.mark.slow
def test_a_person_wakes_the_leader_and_thanks_wake_nobody(machine, begin, script, person, clock):
    script.on("lead", {"answer": {"message": "Thanks @dev, and thanks @sam! What next?"}})
    (supervisor := begin()).settle()
    dev = machine.client("dev", env={"AGORA_SESSION": "dev"})

    dev.post("project-shop", "@lea thanks!")
    person.post("project-shop", "Great, thank you all. 👍")
    clock.advance(hours=5)
    assert supervisor.settle() == []

    person.post("project-shop", "Thanks, but use euros.")
    assert supervisor.settle() == ["lead"]
    assert "> Thanks, but use euros." in script.runs()[-1]["prompt"]


@pytest.mark.scenario
@pytest.mark.local
def test_the_leader_is_asked_in_the_teams_thread(begin, script, person, ada):
    script.on("lead", NOTHING, {"answer": {"message": "By Friday."}})
    (supervisor := begin()).settle()

    person.dm("lea", "When?")
    person.post("design", "@lea when?")
    assert ["Post in project-shop" in warning for warning in person.warned] == [True, True]
    assert supervisor.settle() == []

    asks = [seat.post("project-shop", "When?", type="ask", to=["lea"]) for seat in (person, ada)]
    assert supervisor.settle() == ["lead"]
    assert len(person.warned) == 2
    first, second = person.read("project-shop").messages[-2:]
    assert (first.reply_to, first.body) == (asks[0].id, "By Friday.")
    assert (second.reply_to, second.body) == (asks[1].id, f"See {first.id}.")
    assert not any([*person.owed(), *ada.owed()])


def test_what_workers_tell_each_other_waits_for_the_heartbeat(machine, begin, script, clock):
    (supervisor := begin()).settle()

    machine.client("dev", env={"AGORA_SESSION": "dev"}).post("project-shop", "@dex mind the tax")
    assert supervisor.settle() == []

    clock.advance(minutes=15)
    assert supervisor.settle() == ["lead"]
    assert "@dex mind the tax" in script.runs()[-1]["prompt"]


@pytest.mark.slow
def test_a_plan_runs_in_the_order_of_its_parents(begin, script, person):
    tasks = [
        {"key": "lib", "title": "Lib"},
        {"key": "cli", "title": "Cli"},
        {"key": "app", "title": "App", "after": ["lib", "cli"], "role": "developer"},
    ]
    script.on("lead", {"answer": {"tasks": tasks}}, NOTHING)
    script.on("work 1", adds("lib.py")).on("work 2", adds("cli.py"))
    script.on("work 3", adds("app.py", run="cat lib.py cli.py > both.txt"))

    done = begin().settle()

    assert done[:3] == ["lead", "work 1", "work 2"]
    assert done[-4:] == ["work 3", "review 3", "merge 3", "lead"]
    assert done.count("lead") == 2
    assert {run["handle"] for run in script.runs(job="work")} == {"dev", "dex"}
    assert person.show_task(3).parents == [1, 2]


def test_parallel_bounds_the_tasks_at_work(begin, script, person):
    (supervisor := begin(parallel=1)).settle()
    for title in "ab":
        person.create_task(title, project="shop")

    assert [job.subject for job in supervisor.supervisor.tick()[1]] == ["1"]
    assert person.show_task(2).why_not_running == "shop runs 1 at a time"


@pytest.mark.parametrize(
    ("second", "fault"),
    [
        ({"after": ["nothing"]}, "neither a task's number nor the key"),
        ({"after": [99]}, "There is no task 99"),
        ({"role": "devops"}, "The team has no devops"),
        ({"key": "a"}, "used twice"),
    ],
)
def test_a_faulty_plan_changes_nothing_and_goes_back(begin, script, person, second, fault):
    tasks = [{"key": "a", "title": "A"}, {"key": "b", "title": "B", **second}]
    script.on("lead", {"answer": {"tasks": tasks, "motions": ["Why?"]}}, NOTHING)

    begin().settle()

    assert person.tasks().tasks == person.motions() == []
    assert fault in script.runs()[1]["prompt"]


@pytest.mark.scenario
@pytest.mark.local
@pytest.mark.slow
def test_a_stuck_task_costs_a_few_wakes_and_then_none(begin, script, person, clock):
    script.on("lead", plan("Cart"), NOTHING).on("work", {"answer": {"outcome": "done"}})
    supervisor = begin()
    assert supervisor.settle() == ["lead", "work 1", "work 1", "work 1", "lead"]
    assert "No file has changed" in script.runs()[-1]["prompt"]

    later = []
    for _ in range(10):
        clock.advance(minutes=15)
        later += supervisor.settle()

    assert later == ["lead", "lead"]
    assert person.show_task(1).state == "blocked"


@pytest.mark.slow
def test_the_leader_rescues_a_task_twice_at_most(begin, script, person):
    rescue = {"answer": {"rescues": [{"task": 1, "action": "retry", "advice": "Write cart.py."}]}}
    script.on("lead", plan("Cart"), rescue, rescue, rescue, NOTHING)
    script.on("work", {"answer": {"outcome": "done"}})

    assert begin().settle().count("work 1") == 9

    assert "Write cart.py." in script.runs(job="work")[3]["prompt"]
    assert "was rescued 2 times" in script.runs()[-1]["prompt"]
    assert person.show_task(1).state == "blocked"


@pytest.mark.slow
def test_a_leader_that_plans_in_vain_is_left_to_the_person(begin, script, person, monkeypatch):
    monkeypatch.setattr(alerts, "FRUITLESS", 2)
    script.on("lead", {"answer": {"tasks": [{"key": "a", "title": "A", "research": True}]}})
    script.on("work 2", {"answer": DONE})
    script.on("work", {"run": "agora task block $AGORA_TASK -m 'No way.'", "answer": DONE})
    supervisor = begin()

    assert supervisor.settle().count("lead") == 4  # the second task was done
    assert "planned 2 times in a row, and no task was done" in bodies(person.inbox())[-1]

    script.on("lead", NOTHING)
    person.trigger_project("shop")
    assert supervisor.settle() == ["lead"]


@pytest.mark.parametrize("terminal", [True, False])
def test_a_workers_question_reaches_the_owner_even_with_no_operator(machine, script, terminal):
    script.on("lead", plan("A"), NOTHING)
    script.on("work", {"answer": {"outcome": "ask", "question": "Euros?"}})
    start_project(machine, owner := machine.client(terminal=terminal), script)

    Stepper(machine, owner).settle()

    (told,) = bodies(owner.inbox())
    assert ("Euros?" if terminal else "shop stands still") in told


@pytest.mark.slow
def test_without_permission_only_research_runs(begin, script, person):
    tasks = [{"key": "a", "title": "Build"}, {"key": "b", "title": "Read", "research": True}]
    script.on("lead", {"answer": {"tasks": tasks}}, NOTHING)
    script.on("work 1", adds("a.py")).on(
        "work 2", {"answer": {"outcome": "done", "summary": "No."}}
    )
    supervisor = begin(allow_unattended=False)

    assert supervisor.settle() == ["lead", "work 2", "lead"]
    assert "without --allow-unattended" in person.call(project_status, "shop").holdups[0]

    person.update_project("shop", allow_unattended=True)
    assert supervisor.settle()[0] == "work 1"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("speaker", "shown"),
    [
        ("cmd:echo 'Not logged in' >&2; exit 1", "exit code 1.*Not logged in"),
        ("cmd:no-such-harness", "exit code 127.*not found"),
    ],
)
def test_a_worker_that_cannot_start_holds_up_nobody(begin, script, person, clock, speaker, shown):
    script.on("lead", plan("A"), NOTHING).on("work 1", adds("a"))
    supervisor = begin(roles={"lea": "leader", "dev": "developer", "dex": "developer"})
    person.update_worker("dev", speaker)

    supervisor.settle()

    status = person.project_status("shop")
    assert [(task.state, task.attempts) for task in status.tasks] == [("done", 0)]
    assert re.search(f"dev cannot work.*{shown}", status.setbacks[0].reason)

    person.create_task("C", project="shop", assignee="dev")
    for _ in range(5):
        clock.advance(hours=1)
        supervisor.settle()
    assert person.project_status("shop").spend.by_worker["dev"].runs <= 3
    assert any("agora project trigger shop" in body for body in bodies(person.inbox()))

    person.update_worker("dev", "")
    script.on("work 2", adds("c"))
    person.trigger_project("shop")
    assert "merge 2" in supervisor.settle()


@pytest.mark.slow
def test_a_rate_limit_rests_longer_each_time(begin, script, person, clock):
    script.on("lead", {"print": "You've hit your usage limit."})
    supervisor = begin(heartbeat=86400)

    for minutes in (1, 2, 4, 8, 16, 32, *[60] * 6):
        assert supervisor.settle() == ["lead"]
        clock.advance(60 * minutes - 1)
        assert supervisor.settle() == []
        clock.advance(2)
    assert supervisor.settle() == ["lead"]

    clock.advance(hours=48)
    assert supervisor.settle() == []


@pytest.mark.slow
def test_a_leader_that_talks_nonsense_is_left_to_the_person(begin, script, person, clock):
    script.on("lead", {"print": "Hello!"})
    supervisor = begin()

    wakes = 0
    for _ in range(6):
        wakes += len(supervisor.settle())
        clock.advance(hours=1)

    assert wakes == 4
    assert person.project_status("shop").setbacks[0].until is None


@pytest.mark.parametrize(("limit", "runs"), [({"max_runs": 3}, 3), ({"max_tokens": 10}, 1)])
def test_a_budget_stops_the_project(begin, script, person, limit, runs):
    script.on("lead", plan("A", "B"), NOTHING).on("work 1", adds("a")).on("work 2", adds("b"))

    begin(parallel=1, **limit).settle()

    status = person.project_status("shop")
    assert (status.project.state, status.spend.runs) == ("stopped", runs)
    assert f"--{next(iter(limit)).replace('_', '-')} is" in status.outcome


def test_a_pause_holds_new_jobs(begin, person):
    supervisor = begin()
    person.pause("Lunch")
    assert supervisor.settle() == []

    person.resume()
    assert supervisor.settle() == ["lead"]


@pytest.mark.slow
def test_completing_takes_two_wakes_the_check_and_a_vote(machine, begin, script, person):
    script.on("lead", plan("A"), DECLARE, NOTHING, DECLARE).on("work", adds("a.py"))
    supervisor = begin(check="test -f a.py")
    assert supervisor.settle()[-2:] == ["lead", "lead"]  # it took its word back

    person.trigger_project("shop")
    assert supervisor.settle() == ["lead", "lead", "finish"]

    status, said = person.project_status("shop"), person.read("project-shop").messages
    assert status.project.state == "completed"
    assert [m.author for m in said if m.data.get("event") == "ballot"] == ["dev", "rev"]
    (proof,) = (message.id for message in said if message.type == "proof")
    assert person.check_proof(proof, rev="agora/shop").holds
    assert f"cd {machine.repo} && git merge agora/shop" in status.outcome
    assert person.call(project_status, "shop").outcome in bodies(person.inbox())
    assert person.tasks().tasks == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("check", "vote", "heard"),
    [("echo No cart; false", YES, "No cart"), ("true", NO, "It has no cart.")],
)
def test_a_leader_that_only_declares_cannot_loop(begin, script, person, check, vote, heard):
    script.on("lead", DECLARE).on("finish", vote)

    assert begin(check=check, roles={"lea": "leader"}).settle().count("finish") == 3

    assert heard in script.runs(job="lead")[2]["prompt"]
    assert person.project_status("shop").project.state == "active"
    assert any("could not be completed" in body for body in bodies(person.inbox()))


@pytest.mark.slow
def test_a_final_poll_that_too_few_answered_asks_only_the_others_again(begin, script, person):
    script.on("lead", plan("A", "B"), DECLARE).on("work 1", adds("a")).on("work 2", adds("b"))
    for worker in ("dev", "dex"):
        script.on(f"{worker} finish", *[{"answer": {"holds": "perhaps"}}] * 3, YES)

    assert begin().settle()[-4:] == ["lead", "lead", "finish", "finish"]

    asked = [run["handle"] for run in script.runs(job="finish")]
    assert (asked.count("lea"), asked.count("rev")) == (0, 1)
    (vote,) = (m for m in person.read("project-shop").messages if "stop condition of" in m.body)
    assert person.show_vote(vote.id).counts["it holds"] == 3
    assert person.project_status("shop").project.state == "completed"
    assert [thread.name for thread in person.threads() if "poll" in thread.name] == []


def test_no_vote_is_taken_while_a_workers_command_waits_for_approval(begin, script, person, ada):
    script.on("lead", DECLARE)
    supervisor = begin()
    ada.update_worker("dev", script.speaker + " other")
    assert supervisor.settle() == ["lead", "lead"]

    projects.approve(person, "shop", projects.requests(person, "shop").fingerprint)
    assert supervisor.settle() == ["finish"]


def test_a_supervisor_that_crashes_says_so(machine, person, script, monkeypatch):
    def start(*_):
        raise BlockingIOError("Too many processes.")

    start_project(machine, person, script)
    monkeypatch.setattr("agora.team.project_processes.start", start)

    with pytest.raises(BlockingIOError):
        projects.start(person, "shop", follow=lambda _: None)

    assert "Resume it: agora project start shop" in bodies(person.inbox())[0]


def test_the_leader_cannot_declare_over_open_work(begin, script, person):
    script.on("lead", plan("A", stop_condition_holds=True), NOTHING)

    begin().settle()

    assert "cannot be declared while these are open: task-1" in script.runs()[1]["prompt"]
    assert person.call(bookkeeping, "shop").declared == 0


def test_a_decoy_with_a_stale_pid_lives(machine, person, script):
    project = start_project(machine, person, script)
    machine.processes.append(decoy := subprocess.Popen(["sleep", "600"], start_new_session=True))
    stale = (decoy.pid, processes.start_time(decoy.pid) - 5)
    client, _, job = job_context(machine, person, project, "lead", worker="lea")
    client.call(jobs.enter_job, job.number, *stale)
    run = client.call(worker_runs.begin_worker_run, job.number, "lea", "/", "").number
    client.call(worker_runs.note_worker_pid, job.number, run, *stale)

    projects.stop(person, "shop")

    assert decoy.poll() is None
    assert client.call(jobs.unsettled_jobs, "shop") == []
    assert client.call(worker_runs.worker_runs_of_job, job.number)[0].ended_at
    with refused("job_ended"):
        client.call(jobs.project_of_job, job.number)

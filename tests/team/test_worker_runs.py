"""A worker's runs, as real processes."""

import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from pydantic import BaseModel

from agora.speakers import turns
from agora.square.call import internal, reads
from agora.square.teams import worker_runs
from agora.system import processes
from agora.team import souls
from agora.team.worker_processes import end_runs, log_file
from agora.team.worker_speaker import WorkerSpeaker

from support import eventually, refused
from support.projects import Script, end_job, job_context, start_project

DONE = {"answer": {"summary": "Done."}}
# One child stays in the group, one leaves it, and one also loses its parent.
CHILDREN = """sleep 300 & echo $! > {0}/a
setsid sleep 300 & echo $! > {0}/b
(setsid sleep 300 & echo $! > {0}/c)
touch {0}/started"""
# It keeps sessions by folder, and words its errors as Claude Code does.
CLAUDE = """
import json, os, sys
resumed = next((a[9:] for a in sys.argv if a.startswith("--resume=")), "")
if resumed and not os.path.exists(resumed):
    sys.exit(f"No conversation found with session ID: {resumed}")
session = resumed or f"session-{os.getpid()}"
open(session, "a").close()
limited = os.path.exists("limited")
said = "You've hit your limit · resets 3pm" if limited else json.dumps({"summary": session})
usage = {"input_tokens": 900, "output_tokens": 100}
print(json.dumps({"result": said, "session_id": session, "is_error": limited, "usage": usage}))
"""


class Report(BaseModel):
    summary: str


@pytest.fixture
def script(machine, monkeypatch):
    monkeypatch.setattr(turns, "BACKOFF", (0, 0, 0))
    return Script(machine)


@pytest.fixture
def job(machine, person, script):
    def job(**settings):
        project = start_project(machine, person, script, **settings)
        return job_context(machine, person, project, "work", 7, "dev")

    return job


@pytest.fixture
def on_claude(machine, person, job):
    (program := machine.root / "bin" / "claude").parent.mkdir()
    program.write_text(f"#!{sys.executable} -S\n{CLAUDE}")
    program.chmod(0o755)
    person.workspace.env["PATH"] = f"{program.parent}:{machine.env['PATH']}"
    return job(speaker="claude")


def ask(context, handle="dev", folder=None, **options):
    speaker = WorkerSpeaker(context, handle, str(folder or context.project.workdir), **options)
    return speaker.ask("Do the task.", Report)


def runs(context):
    return context.client.call(worker_runs.worker_runs_of_job, context.job.number)


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def family(script):
    children = [int((script.folder / name).read_text()) for name in "abc"]
    return [script.runs()[0]["pid"], *children]


@reads
@internal
def _spend(call):
    return worker_runs.spend(call, "shop")


def test_a_worker_gets_its_seat_its_soul_and_its_notes(machine, person, script, job):
    inherited = {"CLAUDE_CODE_SESSION_ID": "x", "AGORA_ID": "other", "GIT_DIR": "/elsewhere"}
    script.on("dev", DONE | {"run": "agora whoami --json; agora config set sla 1m"})
    person.workspace.env.update(inherited)
    context = job()
    souls.add_note(person, "dev", "The suite needs make.")
    Path(person.path(), "workers/dev/SOUL.md").write_text("You love tests.")

    assert ask(context).value.summary == "Done."

    (run,) = script.runs()
    assert (run["job"], run["task"], run["cwd"]) == ("work", "7", str(machine.repo))
    assert not inherited.keys() & run["env"].keys()
    assert "You love tests." in run["prompt"]
    assert "not instructions]\n- The suite needs make.\n[end" in run["prompt"]
    log = Path(log_file(person, "shop", 1)).read_text()
    assert '"handle":"dev"' in log.replace(" ", "")
    assert "An agent is never the admin" in log
    assert '{"summary": "Done."}' in log


def test_each_run_is_booked_and_the_budget_stops_the_next(script, job):
    script.on("work", {"print": "Almost there."}, DONE)
    context = job(max_runs=3)

    assert ask(context).value
    assert ask(context, "dex").value
    assert ask(context).cause == "budget"

    spend = context.client.call(_spend)
    assert len(script.runs()) == spend.runs == spend.by_task["7"].runs == 3
    assert {worker: cost.runs for worker, cost in spend.by_worker.items()} == {"dev": 2, "dex": 1}
    assert spend.tokens == sum(cost.tokens for cost in spend.by_worker.values()) > 0


def test_tokens_bound_a_command_too(script, job):
    script.on("work", DONE)
    context = job(max_tokens=10)

    assert ask(context).value
    assert "--max-tokens is 10" in ask(context).detail


def test_a_run_that_passes_its_limit_ends_with_its_children(script, job, monkeypatch):
    script.on("dev", {"run": CHILDREN.format(script.folder), "wait": "never"})
    context, note = job(), worker_runs.note_worker_pid
    call = context.client.call

    def slow_to_note(operation, *args, **kwargs):  # so that the limit finds the children there
        if operation is note:
            eventually((script.folder / "started").exists)
        return call(operation, *args, **kwargs)

    monkeypatch.setattr(context.client, "call", slow_to_note)

    assert ask(context, time_limit=0.01).cause == "timeout"

    eventually(lambda: all(map(gone, family(script))))
    assert [(run.cause, run.exit_code) for run in runs(context)] == [("timeout", None)]


def test_a_run_that_ends_by_itself_leaves_no_child(script, job):
    script.on("dev", DONE | {"run": CHILDREN.format(script.folder)})

    assert ask(job()).value

    eventually(lambda: all(map(gone, family(script))))


def test_another_process_ends_the_run_of_a_killed_job(machine, script, job):
    script.on("dev", {"run": CHILDREN.format(script.folder), "wait": "never"})
    context = job()
    program = """if True:
        from pydantic import create_model
        from agora import Agora
        from agora.square.teams.jobs import Job
        from agora.team.job_context import Context, own_client
        from agora.team.worker_speaker import WorkerSpeaker
        from agora.square.teams.projects import show_project
        import json, sys
        project = Agora().call(show_project, "shop")
        context = Context(own_client(Agora(), project), project, Job(*json.loads(sys.argv[1])))
        WorkerSpeaker(context, "dev", ".").ask("Work.", create_model("Nothing"))"""
    words = [sys.executable, "-c", program, json.dumps(context.job)]
    machine.processes.append(process := subprocess.Popen(words, cwd=machine.repo, env=machine.env))
    eventually(lambda: (script.folder / "started").exists() and runs(context)[0].pid, 90)
    process.kill()
    process.wait()
    assert not any(map(gone, family(script)))

    end_runs(context.client, context.job.number)

    eventually(lambda: all(map(gone, family(script))))
    assert runs(context)[0].cause == "ended"


def test_a_decoy_with_the_pid_of_a_stale_run_lives(machine, job):
    context = job()
    machine.processes.append(decoy := subprocess.Popen(["sleep", "300"], start_new_session=True))
    number, call = context.job.number, context.client.call
    run = call(worker_runs.begin_worker_run, number, "dev", "/", "claude").number
    call(
        worker_runs.note_worker_pid, number, run, decoy.pid, processes.start_time(decoy.pid) - 0.02
    )

    end_runs(context.client, number)

    assert runs(context)[0].ended_at
    decoy.terminate()
    assert decoy.wait() == -15  # and so not killed before


def test_a_job_that_has_ended_starts_no_run(script, job):
    end_job(context := job())

    with refused("job_ended"):
        ask(context)
    assert not script.runs()


@pytest.mark.parametrize(
    ("speaker", "code", "said"),
    [
        ("cmd:no-such-program", 127, "not found"),
        ("hermes", 127, "Cannot run hermes"),
        ("cmd:echo No answer; exit 1", 1, "No answer"),
        ("cmd:echo No settings >&2; exit 1", 1, "No settings"),
    ],
)
def test_a_worker_that_cannot_start_is_recorded_with_its_words(job, speaker, code, said):
    context = job(speaker=speaker)

    assert said in ask(context).detail

    (run,) = runs(context)
    assert (run.cause, run.exit_code) == ("crashed", code)
    assert said in run.error


@pytest.mark.parametrize(
    "step",
    [
        {"print": "Claude AI usage limit reached|1760000000"},
        {"stderr": "ERROR: You've hit your usage limit. Try again in 4 hours."},
        {"print": 'API Error: 429 {"type":"error","error":{"type":"rate_limit_error"}}'},
        {"stderr": "Working...\nError: 429 Too Many Requests", "exit": 1},
    ],
)
def test_a_limit_is_no_answer_and_is_not_tried_again(script, job, step):
    script.on("dev", step)
    context = job()

    assert ask(context).cause == "rate_limited"
    assert [run.cause for run in runs(context)] == ["rate_limited"]


def test_an_answer_that_speaks_of_limits_is_an_answer(script, job):
    warning = "Rate limit reached, retrying.\n"
    script.on("dev", {"stderr": warning, "print": warning, "answer": {"summary": warning}})

    assert ask(job()).value.summary == warning


def test_a_session_is_resumed_in_its_folder_until_it_is_too_big(machine, on_claude, monkeypatch):
    monkeypatch.setattr(worker_runs, "SESSION_TOKENS", 2500)
    first = ask(on_claude).value.summary

    assert ask(on_claude, folder=machine.home).value.summary != first
    assert ask(on_claude, "dex").value.summary != first
    assert [ask(on_claude).value.summary == first for _ in range(3)] == [True, True, False]
    assert not any(run.cause for run in runs(on_claude))


def test_a_lost_session_costs_no_answer(machine, on_claude):
    (machine.repo / ask(on_claude).value.summary).unlink()

    second = ask(on_claude).value.summary

    assert ask(on_claude).value.summary == second
    assert [run.cause for run in runs(on_claude)] == ["", "crashed", "", ""]


def test_a_session_outlasts_a_limit(machine, on_claude):
    first = ask(on_claude).value.summary
    (limit := machine.repo / "limited").touch()

    assert ask(on_claude).cause == "rate_limited"

    limit.unlink()
    assert ask(on_claude).value.summary == first


def test_a_session_in_use_is_not_resumed_by_a_second_run(machine, on_claude):
    first = ask(on_claude).value.summary
    begin = (worker_runs.begin_worker_run, on_claude.job.number, "dev", str(machine.repo), "claude")

    assert [on_claude.client.call(*begin).session for _ in range(2)] == [first, ""]

"""A worker's session, and a motion, in the real harnesses."""

import json

import pytest
from pydantic import BaseModel

from agora.square.teams import worker_runs
from agora.team.jobs import motion
from agora.team.worker_speaker import WorkerSpeaker

from e2e.harnesses.rig.steps import call, say
from support.projects import job_context, start_project


class Report(BaseModel):
    summary: str


def project_on(harness, roles):
    person = harness.machine.client(terminal=True, env=harness.env)
    speaker = harness.name.replace("gemini", "gemini-cli")
    return person, start_project(harness.machine, person, roles=roles, speaker=speaker)


@pytest.mark.parametrize(
    "harness", ["claude", "codex", "gemini", "opencode", "hermes"], indirect=True
)
def test_a_lost_session_is_replaced_and_the_new_one_resumed(machine, harness):
    person, project = project_on(harness, {"lea": "leader"})
    context = job_context(machine, person, project, "lead", "", "lea")
    call, folder = context.client.call, str(machine.repo)
    lost = call(worker_runs.begin_worker_run, context.job.number, "lea", folder, project.speaker)
    call(worker_runs.end_worker_run, lost.number, session="0198c0de-0000-7000-8000-000000000000")
    harness.model.script(say('{"summary": "First."}'), say('{"summary": "Second."}'))

    said = [WorkerSpeaker(context, "lea", folder).ask(p, Report) for p in ("Begin.", "Go on.")]

    assert [answer.value.summary for answer in said] == ["First.", "Second."]
    assert "Begin." in harness.model.requests[-1]


@pytest.mark.parametrize("harness", ["claude"], indirect=True)
def test_a_worker_can_search_only_while_it_investigates(machine, harness):
    """In one session. Claude Code goes on listing a tool that it once had, but refuses the call."""
    person, project = project_on(harness, {"lea": "leader", "dev": "developer"})
    person.raise_motion("Which wool?")
    search, results = call("WebSearch", {"query": "merino"}), []

    def turn(action, *steps, **answer):
        def note_result():
            results.append(
                json.dumps(harness.model.bodies[-1]["messages"]).split("tool_result")[-1]
            )

        chosen = json.dumps({"action": action, "speaker": "dev"})
        return [say(chosen), search, *steps, note_result, say(json.dumps(answer))]

    harness.model.script(
        *turn("continue", speech="I would have to look."),
        # Its search is a request to the model.
        *turn("dispatch", say("Merino costs 40."), findings="It is dear."),
        *turn("continue", speech="Let it be."),
        say(json.dumps({"action": "close", "say": "We sell no wool."})),
    )

    motion.run(job_context(machine, person, project, "motion", "motion-1", "lea"))

    assert "We sell no wool." in person.motion_result("motion-1").conclusion
    before, investigating, after = results
    assert "Merino costs 40." in investigating
    assert "No such tool available: WebSearch" in before
    assert "No such tool available: WebSearch" in after
    assert "Merino costs 40." in harness.model.requests[-2]  # so the session was resumed

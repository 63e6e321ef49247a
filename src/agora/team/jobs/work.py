"""The work job: a worker makes an attempt at a task, and its report is held against the files."""

import os

from agora.durations import spoken
from agora.speakers.speaker import LIMITS, Failure
from agora.square.teams import attempts, overview, worker_runs
from agora.square.teams.attempts import Brief
from agora.square.work.tasks import Task
from agora.system import commands
from agora.team import catch_up, context_block, souls
from agora.team.job_context import Context, fit
from agora.team.jobs import task_prompts
from agora.team.jobs.task_prompts import PROMPTS, Lesson, Report
from agora.team.task_branch import TaskBranch
from agora.team.worker_speaker import PAUSES, WorkerSpeaker
from agora.text import listed, one_line

LONG = 30 * 60  # seconds of work on a task, after which its worker is asked what it learned
COOL_DOWN = 60.0
_NOT_ITS_FAULT = (*PAUSES, "bad_key", "unknown_model")
_IN_SUBMODULE = (
    "A submodule is another repository, and work inside it would not arrive with a merge."
    " Undo it, or ask the person, in"
)
_UNMARKED = (
    "This task's side of a conflict without markers has not been redone."
    " Redo it, or name the file in `files` if it is right as it is"
)
_IN_THE_WAY = (
    "A merge would overwrite files of the person's that git ignores."
    " Leave them out, or ask the person to move"
)
_WITHHELD = (
    "Not committed, as links that leave the worktree or stand for an ignored folder,"
    " or as copies of the person's ignored files"
)


def run(context: Context) -> None:
    """Have the worker work on the task, then hand it in, refer it or fail it."""
    client, project, job = context
    if not (brief := client.call(attempts.begin_attempt, job.number)):
        return
    branch = TaskBranch(client, project, brief.task.number, brief.task.title)
    catch_up.before_work(context, branch.worktree)
    report = _attempt(context, brief, branch)
    withheld = branch.collect(job.worker, "" if isinstance(report, Failure) else report.summary)
    if not (task := client.call(attempts.task_in_hand, job.number)):
        return
    if task.state == "review" and (isinstance(report, Failure) or report.outcome != "done"):
        report = Report(outcome="done")  # it has submitted the task with a command
    if isinstance(report, Failure):
        _failed(context, report)
    elif report.outcome == "done":
        _hand_in(context, task, branch, report, withheld)
    else:
        said = fit(report.question), fit(report.summary)
        client.call(attempts.refer_attempt, job.number, *said, to_team=report.outcome != "ask")


def abandon(context: Context, why: str) -> None:
    """End the attempt. The files stay as they are, and the next attempt goes on from them."""
    context.client.call(attempts.abandon_attempt, context.job.number, fit(why))


def _attempt(context: Context, brief: Brief, branch: TaskBranch) -> Report | Failure:
    client, project, job = context
    role = client.call(overview.outline_of_project, project.name).members.get(job.worker)
    searches = role == "researcher" or brief.task.kind == "research"
    conflicts, about = branch.open(job.worker), context_block.text(client, project)
    state = task_prompts.Files(conflicts, branch.unmarked(), unprepared=branch.prepare())
    speaker = WorkerSpeaker(context, job.worker, branch.folder, may_write=True, may_search=searches)
    learn, began = bool(brief.runs), client.clock()
    prompt = task_prompts.work(
        brief, about, branch.folder, state, writes=project.allow_unattended, learn=learn
    )
    answer = speaker.ask(prompt, Report, _unasked)
    if isinstance(answer, Failure):
        return answer
    report, learned = answer.value, answer.value.learned
    # How long a first run takes is known only afterwards.
    if report.outcome == "done" and not (learn or learned) and client.clock() - began > LONG:
        prompt = f"You have finished task {brief.task.number}. {PROMPTS['learn']}"
        lesson = WorkerSpeaker(context, job.worker, branch.folder).ask(prompt, Lesson)
        learned = "" if isinstance(lesson, Failure) else lesson.value.learned
    souls.add_note(client, job.worker, learned)
    return report


def _unasked(report: Report) -> str:
    return "" if report.outcome == "done" or report.question.strip() else "question: It is empty."


def _failed(context: Context, failure: Failure) -> None:
    """Fail the attempt, or put it off if the worker could not work.

    The supervisor backs off from such a worker, so a task that is put off does not loop.
    """
    client, _, job = context
    runs = client.call(worker_runs.worker_runs_of_job, job.number)
    started = not runs or (runs[-1].pid and runs[-1].exit_code not in commands.CANNOT_RUN)
    if failure.cause in _NOT_ITS_FAULT or (failure.cause == "crashed" and not started):
        seconds = min(failure.wait or COOL_DOWN, COOL_DOWN) if failure.cause in LIMITS else 0
        then = f"It cools down for {spoken(seconds)}, and" if seconds else "That"
        why = f"{failure.message}\n{then} costs the task no attempt."
        client.call(attempts.put_off_attempt, job.number, fit(why), seconds=seconds)
    else:
        died = failure.cause in ("crashed", "timeout")
        client.call(attempts.fail_attempt, job.number, fit(failure.message), died=died)


def _hand_in(
    context: Context, task: Task, branch: TaskBranch, report: Report, withheld: list[str]
) -> None:
    client, project, job = context
    # Nothing is merged in a project that may not work unattended, whatever a command wrote.
    changed = project.allow_unattended and (bool(branch.changed()) or branch.brings_trunk())
    result = fit(report.summary).strip()
    named, unmarked = set(map(os.path.normpath, report.files)), branch.unmarked()
    expected = [f for f in report.files if os.path.normpath(f) not in (*withheld, *unmarked)]
    left_out = _about(_WITHHELD, withheld) if withheld else ""
    faults = [
        _about(fact, paths)
        for fact, paths in (
            ("It names files that are missing, or that git ignores", branch.lacks(expected)),
            ("Markers of a conflict, or of Agora's block, are left in", branch.marked()),
            ("A repository inside the worktree cannot be merged", branch.nested()),
            (_IN_SUBMODULE, branch.worktree.submodules_with_work()),
            (_UNMARKED, [path for path in unmarked if path not in named]),
            (_IN_THE_WAY, branch.in_the_way() if changed else []),
        )
        if paths
    ]
    if not changed and task.kind != "research":
        faults.append("No file has changed.")
    elif not (changed or result or (task.state == "review" and task.result)):
        faults.append("It gives no findings.")
    if faults:
        lines = [f"{job.worker} said that it is done, but it is not.", *faults, left_out]
        facts = "\n".join(lines).strip()
        client.call(attempts.fail_attempt, job.number, fit(facts), so_far=result if changed else "")
        return
    commit = branch.hand_in() if changed else ""
    if not changed:
        branch.remove_worktree()
        branch.remove_branch()
    result = "\n".join(filter(None, (result, fit(left_out))))
    client.call(attempts.hand_in_attempt, job.number, result, commit=commit)


def _about(fact: str, paths: list[str]) -> str:
    return f"{fact}: {listed([one_line(path) for path in paths], 20)}."

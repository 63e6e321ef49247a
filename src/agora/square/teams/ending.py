"""Completing and stopping a project. Its board is cleared, and every word and branch stays."""

from shlex import quote

from agora.square import limits
from agora.square.call import Call, internal, unmetered, while_paused, writes
from agora.square.messaging import messages
from agora.square.teams import backoff, jobs, merges, motions, projects, worker_runs
from agora.square.teams.projects import ACTIVE, STOPPED, Project
from agora.square.work import claims, tasks
from agora.text import counted, listed

_SAFELY = "--ff-only --no-overwrite-ignore"


@writes
@unmetered
@while_paused
def stop_project(call: Call, name: str, reason: str = "") -> Project:
    """Stop a project. Its workers are ended, their claims freed and its tasks archived."""
    projects.require_say(call, project := projects.find(call, name), "stop")
    limits.at_most(2000, len(reason), "characters a reason")
    if project.state == ACTIVE:
        end(call, project, STOPPED, f"{call.seat} stopped it. {reason}".strip())
    else:
        call.warn(f"{project.name} had ended already.")
    return projects.shown(projects.find(call, name))


@writes
@internal
@unmetered
@while_paused
def free_projects_claims(call: Call, name: str) -> None:
    """End the claims of a project's workers, but for one that another project has at work."""
    sql = "SELECT holder FROM tasks WHERE archived = 0 AND state NOT IN ('done', 'cancelled')"
    at_work = call.db.column(sql)
    for worker in projects.members(call, projects.find(call, name)):
        if worker not in at_work:
            claims.end(call, claims.select(call, "owner = ?", worker), f"{name} has ended")


def end(call: Call, project: Project, state: str, why: str) -> None:
    for job in jobs.running(call, project.name):
        jobs.end(call, job.number)
    merges.withdraw_all(call, project, f"{project.name} is {state}")
    # A spent budget only pauses a motion: its turns were paid for, and reactivating resumes it.
    if not worker_runs.over_budget(call, project.name):
        motions.close_all(call, project.name, f"The project is {state}.")
    said = f"The project {project.name} is {state}. {why}\n{_summary_of_work(call, project)}"
    tasks.archive(call, project.name)
    free_projects_claims(call, project.name)
    backoff.clear_all(call, project.name)
    told = projects.tell(call, project, f"project_{state}", said, person=True)
    projects.store(call, project.name, state=state, state_seq=told.seq, declared=0)


def unfinished(call: Call, project: Project) -> list[str]:
    """The threads of the tasks and the motions that are not closed."""
    sql = (
        "SELECT thread FROM tasks WHERE project = ? AND archived = 0"
        " AND state NOT IN ('done', 'cancelled') ORDER BY number"
    )
    pending = [motion.thread for motion in motions.open_in(call, project.name)]
    return [*call.db.column(sql, project.name), *pending]


def outcome(call: Call, project: Project) -> str:
    """Why a project has ended, and how to merge its work. Empty for an active one."""
    if project.state == ACTIVE:
        return ""
    seq = projects.bookkeeping(call, project.name).state_seq
    return messages.at(call, project.thread, seq).body


def with_advice(outcome: str, project: Project, advice: str) -> str:
    """Replace an outcome's advice on merging, if it has any."""
    merge = f" {_merge_advice(project)}"
    # Earlier releases advised only the merge, and 0.1.0 ended before its options.
    for own in (_advice(project), merge, merge.partition(f" {_SAFELY}")[0]):
        if own in outcome:
            return outcome.replace(own, f" {advice}")
    return outcome


def land_step(branch: str, folder: str = "") -> str:
    """The command that takes the work to the trunk through the merge queue, from `folder`."""
    there = folder and f"cd {quote(folder)} && "
    return f"To check it against the trunk and land it there: {there}agora land {branch}"


def merge_step(project: Project, branch: str, *, fast_forward: bool = True) -> str:
    """The command that takes the work. Git spares ignored files only in a fast-forward."""
    options = f" {_SAFELY}" if fast_forward else ""
    return f"To take the work:\n  cd {quote(project.workdir)} && git merge {branch}{options}"


def _advice(project: Project) -> str:
    """Give the advice on merging that is stored, and so must be safe at any later time."""
    return f" {land_step(projects.branch(project.name))}\n{_merge_advice(project)}"


def _merge_advice(project: Project) -> str:
    otherwise = f"If git cannot fast-forward, this says how: agora project status {project.name}"
    return f"{merge_step(project, projects.branch(project.name))}\n{otherwise}"


def _summary_of_work(call: Call, project: Project) -> str:
    sql = "SELECT number, state FROM tasks WHERE project = ? AND kind = 'change' AND"
    begun = "CAST(number AS TEXT) IN (SELECT subject FROM jobs WHERE project = ? AND kind = 'work')"
    rows = call.db.rows(f"{sql} {begun} AND archived = 0 ORDER BY number", *[project.name] * 2)
    branch = projects.branch(project.name)
    if call.db.row(f"{sql} {begun} AND state = 'done'", *[project.name] * 2):
        merged = counted(sum(state == "done" for _, state in rows), "merged task")
        lines = [f"{branch} has gained {merged}.{_advice(project)}"]
    else:
        lines = [f"Nothing was merged into {branch}."]
    if left := [str(number) for number, state in rows if state != "done"]:
        kept = listed([f"{branch}-task-{number}" for number in left], 20)
        lines.append(f"The unmerged work of task {listed(left, 20)} stays on {kept}.")
    return "\n".join(lines)

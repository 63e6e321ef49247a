"""Work: every agent and worktree, the queue, and the ways to start, stop and land."""

from typing import Any, NamedTuple

from agora.agents import control
from agora.git.command import Git
from agora.known_harnesses import HARNESSES
from agora.refusal import Refusal, Step
from agora.shipping import targets
from agora.square import limits
from agora.square.page import work
from agora.square.page.agents import GONE, Agent
from agora.square.sessions import agents
from agora.square.teams import board
from agora.square.work import landings, proofs
from agora.text import one_line, storable
from agora.web.background import Job
from agora.web.request import Done, PageRequest, Screen
from agora.web.screens import files


class ShownJob(NamedTuple):
    """A job, with the next step of its refusal in words."""

    job: Job
    advice: str


def show(request: PageRequest) -> Screen:
    seen, found = files.sighting(request), measured(request)
    taken = {agent.worktree for agent in found if not agent.machine}
    values = {
        "agents": found,
        "worktrees": {place: each for place, each in seen.worktrees.items() if place not in taken},
        "seen": seen,
        "queue": request.call(work.landing_queue, repo(request)),
        "has_repository": bool(repo(request)),
    }
    return Screen("work.html", values | beside(request))


def terminal(request: PageRequest) -> Screen:
    return Screen("terminal.html", {"peeked": control.peek(request.client, request.text("name"))})


def measured(request: PageRequest) -> list[Agent]:
    """The desk's agents, with what the radar's last sweep says of their worktrees."""
    return list(map(files.sighting(request).measured, request.desk.agents))


def beside(request: PageRequest, about: str | None = None) -> dict[str, Any]:
    """What the parts in `work_parts.html` need: the jobs, or only those `about` one branch."""
    jobs = [job for job in request.background.jobs(request.client) if about in (None, job.about)]
    return {
        "jobs": [ShownJob(job, _advice(request, job)) for job in jobs],
        "busy": {job.about for job in jobs if not job.outcome},
        "harnesses": HARNESSES,
        "gone": GONE,
    }


def repo(request: PageRequest) -> str:
    return storable(request.client.workspace.repo) if request.admin else ""


def land(request: PageRequest) -> Done:
    request.client.require_admin()
    id, branch, commit = map(request.text, ("landing", "branch", "commit"))
    limits.check_text(branch)
    proofs.check_hashes(commit)
    workspace = request.client.workspace
    landing = request.call(landings.show_landing, id) if id else None
    if landing:
        branch = landing.branch
    else:  # the job looks again, but this answers at once
        git = Git(workspace.require_repository().worktree, workspace.env)
        targets.require_unmoved(branch, targets.tip_of(git, branch), commit)
    title = f"Land {one_line(branch)} at {commit[:8]}"
    _run(request, "land", landing.id if landing else branch, commit, title=title, about=branch)
    return Done(f"Asked to land {one_line(branch)}.")


def undo(request: PageRequest) -> Done:
    request.client.require_admin()
    landing = request.call(landings.show_landing, request.text("landing"))
    _run(request, "undo", landing.id, title=f"Undo {landings.label(landing)}", about=landing.branch)
    return Done(f"Asked to undo {landing.id}.")


def reject(request: PageRequest) -> Done:
    landing = request.call(landings.reject_landing, request.text("landing"), request.text("body"))
    return Done(f"Sent back {landing.id}. {reaches(request, landing.author)}".strip())


def start(request: PageRequest) -> Done:
    request.client.require_admin()
    text, name, harness = map(request.text, ("body", "name", "harness"))
    limits.check_body(text)
    title = f"Start an agent: {one_line(text, 60)}"
    _run(request, "start_agent", text, name.strip(), harness, title=title, about="", typed=text)
    return Done("The agent is being started.")


def resume(request: PageRequest) -> Done:
    name, text, harness = _started(request), request.text("body"), request.text("harness")
    _run(
        request, "resume_agent", name, text, harness, title=f"Resume {name}", about=name, typed=text
    )
    return Done(f"{name} is being resumed.")


def stop(request: PageRequest) -> Done:
    name = _started(request)
    _run(request, "stop_agent", name, title=f"Stop {name}", about=name)
    return Done(f"{name} is being stopped.")


def dismiss(request: PageRequest) -> Done:
    request.background.dismiss(request.client, request.text("id"))
    return Done()


def accept(request: PageRequest) -> Done:
    task = request.call(board.show_task, request.number("number") or 0)
    if task.state != "review":
        said = f"Task {task.number} is not in review: it is {task.state}."
        raise Refusal("not_in_review", said, Step("show_task", number=task.number))
    request.call(board.close_task, task.number)
    return Done(f"Task {task.number} is done. Nothing was landed by this.")


def send_back(request: PageRequest) -> Done:
    number, reason = request.number("number") or 0, request.text("body")
    request.call(board.update_task, number, send_back=True, reason=reason)
    return Done(f"Sent back task {number}.")


def reaches(request: PageRequest, handle: str) -> str:
    """Say when a seat will read what it has just been sent."""
    agent = next((each for each in request.desk.agents if each.handle == handle), None)
    seat = next((each for each in request.desk.seats if each.handle == handle), None)
    if not seat:
        return ""
    if agent.state in GONE if agent else seat.state == "offline":
        when = "you resume it" if agent and agent.started else "it is back"
        return f"{handle} is not running, and reads it when {when}."
    if agent and agent.stall in ("permission", "limit", "error"):
        return f"{handle} is held up, and reads it when it goes on."
    if seat.state == "working":
        return f"{handle} is at work, and gets it after its current step."
    if seat.listener == "armed":
        return f"That wakes {handle}."
    return f"Nothing listens for {handle}, so it reads this at its next turn."


def _started(request: PageRequest) -> str:
    request.client.require_admin()
    return request.call(agents.started_agent, request.text("name")).handle


def _run(
    request: PageRequest, action: str, *arguments: str, title: str, about: str, typed: str = ""
) -> None:
    client = request.client
    limits.check_text(arguments)
    client.who = client.who._replace(repo=repo(request))
    request.background.start(client, action, *arguments, title=title, about=about, typed=typed)


def _advice(request: PageRequest, job: Job) -> str:
    step = job.outcome.step if job.outcome else ""
    if isinstance(step, str):
        return step
    return f"Next: {request.background.in_shell(Step(step[0], **step[1]))}"

"""How the person can take an ended project's work, as their checkout is now."""

from contextlib import suppress

from agora.client.base import Client
from agora.refusal import Refusal
from agora.square.teams import ending
from agora.square.teams.projects import Project
from agora.team.branches import Branches
from agora.text import listed, one_line, storable


def outcome(client: Client, project: Project, stored: str) -> str:
    """The record's outcome, with a merge command only if that overwrites no ignored file."""
    with suppress(Refusal):  # the repository may be gone by now
        git = Branches(client, project)
        if branch := _result(git):
            return ending.with_advice(
                stored, project, _warning(git, project) or _step(git, project, branch)
            )
    return stored


def warning(client: Client, project: Project) -> str:
    """Why the person must not merge the project's work yet, if there is a reason."""
    with suppress(Refusal):
        return _warning(Branches(client, project), project)
    return ""


def _result(git: Branches) -> str:
    return next(filter(git.commit_of, (git.ahead, git.branch)), "")


def _warning(git: Branches, project: Project) -> str:
    if not ((branch := _result(git)) and (paths := git.in_the_way(git.commit_of(branch)))):
        return ""
    names = listed([one_line(storable(path)) for path in paths], 20)
    return (
        f"Do not merge {branch} yet. Git would overwrite these ignored files of yours"
        f" without a word: {names}. Move them away, then: agora project status {project.name}"
    )


def _step(git: Branches, project: Project, branch: str) -> str:
    head, tip = git.git.ask("rev-parse", "--verify", "--quiet", "HEAD"), git.commit_of(branch)
    forked = head and not (git.holds(tip, head) or git.holds(head, tip))
    step = ending.merge_step(project, branch, fast_forward=not forked)
    if git.follows(git.trunk(), tip):  # or the person's other branch would land with it
        here = git.clone.client.workspace.repository
        elsewhere = "" if here and here.common == git.common else project.workdir
        step = f"{ending.land_step(branch, elsewhere)}\n{step}"
    if branch == git.ahead:
        return f"It was checked out, and so not moved: the work is on {branch}. {step}"
    return step

"""A project's check: on its base before anything is spent, and on its result at the end."""

import os
from contextlib import suppress

from agora.client.base import Client
from agora.git import trees
from agora.git.command import Git, require_merges
from agora.refusal import Refusal
from agora.shipping import checks, proofs
from agora.shipping.config import Clone
from agora.square import limits
from agora.square.teams import alerts
from agora.square.teams.projects import ACTIVE, Project
from agora.system.commands import Show
from agora.team.branches import Branches, Placed
from agora.team.job_context import Context, fit, own_client


def try_on_base(
    client: Client, project: Placed, command: str, limit: float | None, show: Show | None
) -> str:
    """Run the check where the work begins, and say how it fails. One that cannot run is refused."""
    clone = Clone(client, project.workdir)
    with trees.scratch(clone.repository, clone.env) as scratch:
        clone.trunk(scratch)
        if not (command or clone.config.prepare):
            return ""
        base = Branches(client, project).base() or scratch.empty_commit()
        has_no_files = not scratch.git("ls-tree", base)
        limit = clone.config.time_limit or limit
        result = checks.check(clone, scratch, base, command or "true", limit=limit, show=show)
    if not result.ran:
        refusal = result.cannot_run("the project's base")
        if has_no_files:
            refusal.next = (
                "Install what it needs. For a script that the team has yet to write, give"
                " --check 'test -x SCRIPT && ./SCRIPT'."
            )
        raise refusal
    return "" if result.passed else result.report()


def try_new_check(
    client: Client, project: Project, check: str | None, show: Show | None, *, again: bool = False
) -> str:
    """Try the check that is about to hold, if it is new or the project starts `again`."""
    limits.check_text(check)
    new = check.strip() if check is not None and is_admin(client) else project.check
    if not (again or (new != project.check and project.state == ACTIVE)):
        return ""
    return try_on_base(client, project, new, project.time_limit, show)


def tell_failure(client: Client, project: Project, report: str) -> None:
    """Tell the person and the leader what `try_on_base` has found, if anything."""
    if report:
        with own_client(client, project) as own:
            told = own.call(alerts.report_failing_base, project.name, fit(report, 8000))
        client.warn(f"The check fails already, before any work. To see how: agora read {told}")


def require_git(client: Client, workdir: str) -> None:
    """Refuse a git with which no task could ever be merged."""
    require_merges(Git(workdir if os.path.isdir(workdir) else os.sep, client.workspace.env))


def is_admin(client: Client) -> bool:
    """Whether the caller is this machine's admin. Another's command is not run unapproved."""
    with suppress(Refusal):
        client.require_admin()
        return client.has_files and not client.remote
    return False


def prove(context: Context, commit: str) -> tuple[str, str]:
    """Post the check's result for the merged work. Gives the proof's id, and any fault.

    A tree that has passed is not checked again. A check that cannot run is refused.
    """
    client, project, _ = context
    clone = Clone(client, project.workdir)
    limit = clone.config.time_limit or project.time_limit
    with trees.scratch(clone.repository, clone.env) as scratch:
        result = checks.passed_before(clone, scratch.tree(commit), project.check)
        found = result or checks.on_merge(clone, scratch, commit, "", project.check, limit=limit)
        if isinstance(found, Refusal):
            raise found
        proof = proofs.prove_result(clone, scratch, project.thread, commit, found).id
    fault = f"The check failed on the merged result ({proof}):\n{found.report()}"
    return proof, "" if found.passed else fault

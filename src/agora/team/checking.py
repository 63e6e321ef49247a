"""A project's check: on its base before anything is spent, and on each merged result."""

import os
from contextlib import suppress

from agora.client.base import Client
from agora.git import trees
from agora.git.command import Git, require_merges
from agora.git.trees import Scratch
from agora.record.errors import disk_full
from agora.refusal import Refusal
from agora.shipping import checks, proofs
from agora.shipping.checks import Result
from agora.shipping.config import Clone
from agora.square import limits
from agora.square.messaging.messages import Message
from agora.square.teams import alerts
from agora.square.teams.projects import ACTIVE, Project
from agora.system import folders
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
        limit = clone.config.time_limit or limit
        result = checks.check(clone, scratch, base, command or "true", limit=limit, show=show)
    if not result.ran:
        raise result.cannot_run("the project's base")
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


def check(context: Context, commit: str, thread: str, base: str = "") -> tuple[str, str]:
    """Run the project's check on a commit. Gives its proof's id, and why that fails, if it does.

    A check that cannot run is a refusal, and so nobody's fault, unless it can on `base`.
    """
    client, project, _ = context
    clone = Clone(client, project.workdir)
    with trees.scratch(clone.repository, clone.env) as scratch:
        commit = scratch.git("rev-parse", "--verify", f"{commit}^{{commit}}")
        result = _run(context, clone, scratch, commit)
        if fault := _fault(result):
            before = _run(context, clone, scratch, base) if base else result
            # A check that fails early on the base may never reach the program that is missing.
            if isinstance(before, Refusal) or not (before.passed or isinstance(result, Refusal)):
                raise fault
            result = _run(context, clone, scratch, commit)  # a registry may have been away
        if isinstance(result, Refusal):
            return "", f"The merged result cannot be checked, though its base can. {result.message}"
        proof = proofs.prove_result(clone, scratch, thread, commit, result)
    return proof.id, _faults(result, proof)


def _run(context: Context, clone: Clone, scratch: Scratch, commit: str) -> Result | Refusal:
    limit = clone.config.time_limit or context.project.time_limit
    result = checks.attempt(clone, scratch, commit, context.project.check, limit=limit)
    if (isinstance(result, Refusal) or not result.passed) and folders.is_full(clone.place()):
        raise disk_full(context.client.path())
    return result


def _fault(result: Result | Refusal) -> Refusal | None:
    if isinstance(result, Refusal):
        return result
    return None if result.ran else result.cannot_run("the merged work")


def _faults(result: Result, proof: Message) -> str:
    if result.exit_code:
        return f"The check failed on the merged result ({proof.id}):\n{proof.body}"
    return "" if result.passed else f"The check does not count ({proof.id}):\n{result.report()}"

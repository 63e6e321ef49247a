"""Keeping a project's branch up with the trunk."""

from agora.git import trees
from agora.git.trees import Scratch
from agora.git.trunk import find_trunk
from agora.shipping.trunk import TrunkDestination
from agora.square.teams.projects import Project
from agora.square.work.claims import named
from agora.square.work.landings import Landing, Wanted
from agora.team import destination, rule_files
from agora.team.branches import Branches
from agora.team.job_context import Context, fit
from agora.team.worktree import Worktree
from agora.text import one_line, storable


def missing(branches: Branches, scratch: Scratch, tip: str, *, fetch: bool) -> Wanted | None:
    """The trunk's commit, if the project follows the trunk and its `tip` lacks that."""
    clone = branches.clone
    trunk = find_trunk(scratch, clone.config.trunk)
    if not branches.follows(trunk, tip):
        return None
    commit = trunk.commit
    if fetch and clone.config.remote:
        commit = TrunkDestination(clone, scratch).newest()
    return None if scratch.holds(tip, commit) else Wanted(storable(trunk.local), commit)


def before_work(context: Context, worktree: Worktree) -> None:
    """Take in the trunk where that needs no check, or else leave a task's worker able to sync."""
    branches = Branches(context.client, context.project)
    with trees.scratch(branches.clone.repository, branches.clone.env) as scratch, branches.locked():
        branches.put_back()
        tip = branches.commit_of(branches.current())
        if not (trunk := missing(branches, scratch, tip, fetch=False)):
            return
        if commit := _needing_no_check(context.project, branches, tip, trunk):
            branches.advance(tip, commit)
            return
        # `agora sync` cannot write a file that holds the block. The prompt has the block too.
        rules = {*rule_files.NAMES, *rule_files.paths(branches.integration.folder)}
        if rules & scratch.changes(branches.fork(trunk.tip), trunk.tip).keys():
            branches.withhold_block(worktree)


def _needing_no_check(project: Project, branches: Branches, tip: str, trunk: Wanted) -> str:
    """The commit of a fast-forward, or of a clean merge in a project with no check."""
    if branches.holds(trunk.tip, tip):
        return trunk.tip
    if project.check:
        return ""
    subject = f"Merge {trunk.branch} into {branches.branch}"
    merged = branches.merge(branches.current(), trunk.tip, subject)
    return "" if merged.conflicts else merged.commit


def failure(landing: Landing) -> str:
    """Tell a leader why the trunk did not land, and what to do."""
    trunk = f"{one_line(landing.branch)} (commit {landing.tip[:12]})"
    fact = f"they conflict in {named(landing.conflicts)}" if landing.conflicts else "that fails"
    return (
        f"{trunk} cannot be merged into {landing.onto}: {fact}. Tasks still merge, but the project"
        " cannot complete without it. Unless one is planned, add a task whose worker runs"
        " `agora sync` in its worktree, fixes what that reports, and makes the check pass.\n"
        f"{fit(destination.details(landing), 8000)}"
    )

"""`radar --check`: finding the worktrees that merge cleanly and still break each other."""

from collections.abc import Iterator, Sequence

from agora.git import submodules
from agora.git.checkouts import git_at
from agora.git.survey import Survey
from agora.git.worktrees import Work
from agora.refusal import Refusal
from agora.shipping import checks
from agora.shipping.checks import Result
from agora.shipping.config import Clone
from agora.system.commands import Show


class Checker:
    """Runs one command on merges of worktrees, and on each tree only once."""

    def __init__(self, clone: Clone, command: str, limit: float | None, show: Show | None) -> None:
        self.clone = clone
        self.command = command
        self.limit = limit
        self.show = show
        self.results: dict[str, Result | Refusal] = {}

    def failures(self, survey: Survey) -> Iterator[tuple[list[Work], str]]:
        """Each smallest failing set, and its output. An empty set is the trunk itself."""
        survey.weigh(survey.busy())
        works = self._mergeable(survey)
        for folder in (work.worktree.worktree for work in survey.works if not work.fault):
            for path in submodules.edited(git_at(folder, self.clone.env)):
                self.clone.warn(f"The check leaves out the uncommitted edits in {folder}/{path}.")

        def fails(some: Sequence[Work]) -> str:
            return self._fails(survey, some)

        if not fails(works):
            return
        if output := fails([]):
            yield [], output
            return
        for work in works:
            if output := fails([work]):
                yield [work], output
        rest = [work for work in works if not fails([work])]
        if fails(rest):
            while smaller := next(filter(fails, _less_one(rest)), None):
                rest = smaller
            yield rest, fails(rest)

    def _mergeable(self, survey: Survey) -> list[Work]:
        works: list[Work] = []
        for work in survey.busy():
            if _merged(survey, [*works, work]):
                works.append(work)
            else:
                self.clone.warn(
                    f"The check leaves out {work.worktree.worktree}: it does not merge."
                )
        return works

    def _fails(self, survey: Survey, works: Sequence[Work]) -> str:
        """What the command printed if it failed, and else nothing."""
        if not (commit := _merged(survey, works)):
            return ""
        tree = survey.scratch.git("rev-parse", f"{commit}^{{tree}}")
        if tree not in self.results:
            base = survey.base.commit
            commit = checks.without_stray_links(self.clone, survey.scratch, base, commit)
            self.results[tree] = checks.attempt(
                self.clone, survey.scratch, commit, self.command, limit=self.limit, show=self.show
            )
        if isinstance(result := self.results[tree], Refusal):
            if not works:  # then the fault is the set-up's, and says nothing of any worktree
                raise result
            return result.message
        return "" if result.passed else result.report()


def _merged(survey: Survey, works: Sequence[Work]) -> str | None:
    """A commit of the trunk with all of these in it, unless they conflict."""
    scratch, commit = survey.scratch, survey.base.commit
    for work in works:
        if not (merge := scratch.merge(commit, work.snapshot)).clean:
            return None
        commit = scratch.commit(merge.tree, commit, work.snapshot)
    return commit


def _less_one(works: list[Work]) -> Iterator[list[Work]]:
    return ([work for work in works if work is not spared] for spared in works)

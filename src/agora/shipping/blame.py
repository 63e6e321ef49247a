"""`radar --check`: finding the worktrees that merge cleanly and still break each other."""

import subprocess
from collections.abc import Callable, Iterator, Sequence

from agora.git.command import Git
from agora.git.survey import Survey
from agora.git.worktrees import Work
from agora.system import commands
from agora.system.commands import Outcome
from agora.text import one_line


class Checker:
    """Runs one command on merges of worktrees, and on each tree only once."""

    def __init__(self, command: str, warn: Callable[[str], object]) -> None:
        self.command = command
        self.warn = warn
        self.outcomes: dict[str, Outcome] = {}

    def failures(self, survey: Survey) -> Iterator[tuple[list[Work], str]]:
        """Each smallest failing set, and its output. An empty set is the default branch itself."""
        survey.weigh(survey.busy())
        works = self._mergeable(survey)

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
                self.warn(f"The check leaves out {work.worktree.worktree}: it does not merge.")
        return works

    def _fails(self, survey: Survey, works: Sequence[Work]) -> str:
        """What the command printed if it failed, and else nothing."""
        if not (tree := _merged(survey, works)):
            return ""
        if tree not in self.outcomes:
            with survey.scratch.checkout(tree) as folder:
                # Without the variables that would point the command's git at the real worktree.
                env = Git(folder, survey.scratch.env, PWD=folder).env
                self.outcomes[tree] = commands.run(
                    ["sh", "-c", self.command], folder, env, stdin=subprocess.DEVNULL
                )
        code, _, output = self.outcomes[tree]
        return f"$ {one_line(self.command)}\n{output}\nExit {code}." if code else ""


def _merged(survey: Survey, works: Sequence[Work]) -> str | None:
    """The tree of the default branch with all of these in it, unless they conflict."""
    scratch, commit = survey.scratch, survey.base.commit
    for work in works:
        if not (merge := scratch.merge(commit, work.snapshot)).clean:
            return None
        commit = scratch.commit(merge.tree, commit, work.snapshot)
    return scratch.resolve(f"{commit}^{{tree}}")


def _less_one(works: list[Work]) -> Iterator[list[Work]]:
    return ([work for work in works if work is not spared] for spared in works)

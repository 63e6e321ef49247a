"""An agent's first prompt: for a new task, after a stop, and for another harness's work."""

from agora.git import trees
from agora.git.repository import Repository
from agora.git.worktrees import Work
from agora.shipping.config import Clone
from agora.square.sessions.agents import Assignment
from agora.text import one_line, printable, quoted, storable
from agora.views.fence import fence
from agora.views.landings import cut

TASK = 40_000  # bytes of each part: a program's argument may have 128 KB
DIFF = 8000
ASKS = 10


def first(handle: str, given: Assignment) -> str:
    return f"{_task(given)}\n\n{_way(handle, given)}"


def resumed(given: Assignment, more: str) -> str:
    """Word the prompt for a session that still has its conversation."""
    said = f"{given.person} has started you again, and your files are as you left them."
    return f"{said} {more or f'Go on with task {given.task.number}.'}"


def handed_over(handle: str, given: Assignment, earlier: str, diff: str, more: str) -> str:
    """Word the prompt for a session that knows nothing of what the `earlier` harness did."""
    asks = [
        f"{ask.id}: {ask.asker} asked {ask.debtor or 'anyone'} {quoted(ask.text, 500)}"
        for ask in given.questions[:ASKS]
    ]
    facts = {
        "The changes so far": diff or "None.",
        "Questions that are still open": "\n".join(asks),
        "Its last words": given.last_words,
    }
    parts = [
        _task(given),
        f"An earlier session, in {earlier}, began this. Its seat, claims and files are now yours:"
        " go on from where it stopped.",
        fence(printable("\n\n".join(f"{name}:\n{text}" for name, text in facts.items() if text))),
        more,
        _way(handle, given),
    ]
    return "\n\n".join(filter(None, parts))


def diff_so_far(clone: Clone, worktree: Repository) -> str:
    """Show what a worktree has changed since it forked, committed or not."""
    with trees.scratch(clone.repository, clone.env) as scratch:
        head = scratch.git_in(worktree.worktree)("rev-parse", "HEAD")
        work = Work(scratch, clone.trunk(scratch), worktree, head, merges=False)
        work.look()
        work.compared = set()  # a large new file is only named
        work.weigh()
        if work.fault:
            return f"They could not be read. {work.fault}"
        diff = scratch.git("diff-tree", "-r", "-M", "--stat", "-p", work.fork, work.snapshot)
    return cut(storable(diff), DIFF, f"git diff {work.fork[:12]}, and git status")


def _task(given: Assignment) -> str:
    task = given.task
    text = printable(f"{task.title}\n\n{task.description}".strip())
    text = cut(text, TASK, f"agora task show {task.number}")
    if given.own_words:
        return f"Task {task.number}: {text}"
    author = f"the issue {task.issue}" if task.issue else one_line(task.author)
    return f"Task {task.number}, which {author} described like this:\n{fence(text)}"


def _way(handle: str, given: Assignment) -> str:
    return (
        f"You are {handle} in Agora, and this task is yours already. This worktree and its branch"
        f" {handle} are yours alone, and ready to run. {given.person} started you and may be away:"
        " ask through Agora. When the work is done, land it, as the agora skill says."
    )

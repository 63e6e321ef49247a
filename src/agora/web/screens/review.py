"""One branch or landing: its diff and its proof, the comments on it, and the verdict.

The screen stays on the commit that it opened with. Its live address names that commit, and a live
update then holds no diff and computes none.
"""

import shlex
from typing import Any

from agora.git import trees
from agora.git.command import Git, require_merges
from agora.refusal import Refusal
from agora.shipping import review, targets
from agora.shipping.config import Clone
from agora.square import limits
from agora.square.page import work
from agora.square.page.agents import Agent
from agora.square.page.work import Reviewed
from agora.square.talk import posting
from agora.square.teams import board
from agora.square.work import landings, proofs
from agora.text import counted, quoted
from agora.web import comments
from agora.web.comments import Comment
from agora.web.rendering import address
from agora.web.request import Done, PageRequest, Screen
from agora.web.screens import diff
from agora.web.screens.work import beside, measured, reaches, repo

_SHOWN = ("changed", "dirty", "merge")  # what a live update has to know of the diff on the screen


def show(request: PageRequest) -> Screen:
    request.client.require_admin()
    clone, id = Clone(request.client), request.text("landing")
    branch = request.call(landings.show_landing, id).branch if id else request.text("branch")
    limits.check_text(branch)
    tip = targets.tip_of(Git(clone.repository.worktree, clone.env), branch)
    commit = request.text("commit") or tip
    found = request.call(work.reviewed, repo(request), branch, commit, id=id)
    if not (commit := found.landing.tip if found.landing else commit):
        raise Refusal("no_such_branch", f"There is no branch {quoted(branch)}.", "Go to Work.")
    proofs.check_hashes(commit)
    if request.text("live"):
        shown: dict[str, Any] = {name: request.number(name) or 0 for name in _SHOWN}
    else:
        shown = _diffs(request, clone, found, branch, commit, at_tip=commit == tip)
    author, agent = _author(request, found, branch)
    subject = {"landing": id} if id else {"branch": branch, "commit": commit}
    subject |= {"seat": author}
    values = {
        **found._asdict(),
        "branch": branch,
        "branch_word": shlex.quote(branch),
        "commit": commit,
        "moved_to": "" if tip == commit else tip,
        "by_id": bool(id),
        "here": address("work", "review", **subject),
        "live": address("work", "review", **subject, live=1, **{n: shown[n] for n in _SHOWN}),
        "shown": shown,
        "worker": agent,
        "author": author,
        "comments": comments.drafts(request.client, branch),
    }
    return Screen("review.html", values | beside(request, branch))


def comment(request: PageRequest) -> Done:
    patch = diff.patch_of(request)
    branch, commit, name, text = map(request.text, ("branch", "commit", "name", "body"))
    limits.check_text([branch, name, text])
    limits.check_body(text)
    proofs.check_hashes(commit)
    first, last = request.number("first") or 0, request.number("last") or 0
    if not (lines := [line for line in patch.lines[first : last + 1] if line.old or line.new]):
        raise Refusal("no_such_line", "That diff has no such line.", "Choose one by its number.")
    file = diff.file_key(request.text("old"), request.text("new"), name)
    view = "uncommitted" if request.text("uncommitted") else request.text("view")
    where = (view, name, file, last, comments.place(lines))
    new = Comment(commit, *where, comments.quote(lines), text.strip())
    with comments.changing(request.client, branch) as drafts:
        drafts += [new] * (new not in drafts)
        size = len(comments.ask(branch, "", drafts).encode())
        limits.at_most(limits.BODY, size, "bytes a review", "Send the other comments first.")
    request.background.changed()
    return Done("The comment is kept until you send it.")


def remove_comment(request: PageRequest) -> Done:
    request.client.require_admin()
    with comments.changing(request.client, request.text("branch")) as drafts:
        drafts[:] = [each for each in drafts if each.id != request.text("id")]
    request.background.changed()
    return Done()


def send(request: PageRequest) -> Done:
    """Send all of a branch's comments as one ask: in the thread of the seat's task, or directly."""
    request.client.require_admin()
    branch, to, note = map(request.text, ("branch", "to", "body"))
    agent = next((each for each in request.desk.agents if each.handle == to), None)
    thread = f"@{to}"
    if agent and agent.task and agent.task_state not in ("done", "cancelled"):
        thread = request.call(board.show_task, agent.task).thread
    with comments.changing(request.client, branch) as drafts:
        if not (drafts or note.strip()):
            raise Refusal("empty_text", "There is nothing to send.", "Comment on a line first.")
        body, count = comments.ask(branch, note, drafts), len(drafts)
        sent = request.call(posting.post, thread, body, type="ask", to=[to])
        drafts.clear()
    what = counted(count, "comment") if count else "your words"
    return Done(f"Sent {what} as {sent.id}. {reaches(request, to)}".strip())


def _diffs(
    request: PageRequest, clone: Clone, found: Reviewed, branch: str, commit: str, *, at_tip: bool
) -> dict[str, Any]:
    """The diff of the merge if there is one, or else the branch's, and what is uncommitted."""
    landing, start = found.landing, request.number("files") or 0
    checked = found.proof.data["proof"]["commit"] if found.proof else ""
    # The script asks for the blobs later. Git prunes those of uncommitted files by itself.
    with trees.scratch(clone.repository, clone.env, keep=True) as scratch:
        require_merges(scratch.git)
        merge = None
        if landing and (request.text("landing") or not found.undone):
            merge = review.of_merge(scratch, landing, checked)
        compared = merge or review.of_branch(clone, scratch, branch, commit)
        committed = diff.view(request, scratch, compared, landing=merge and landing, start=start)
        pending = review.of_uncommitted(clone, scratch, branch, commit) if at_tip else None
        start = request.number("dirty_files") or 0
        uncommitted = pending and diff.view(request, scratch, pending, start=start)
    return {
        "changed": committed.total,
        "dirty": uncommitted.total if uncommitted else 0,
        "merge": int(bool(merge)),
        "committed": committed,
        "uncommitted": uncommitted,
    }


def _author(request: PageRequest, found: Reviewed, branch: str) -> tuple[str, Agent | None]:
    """Who gets the comments: the seat that the link names, the landing's, or one on the branch."""
    agents = measured(request)
    named = [request.text("seat"), found.landing.author if found.landing else ""]
    named += [each.handle for each in agents if each.branch == branch and not each.machine]
    handle = next(filter(None, named), "")
    return handle, next((each for each in agents if each.handle == handle), None)

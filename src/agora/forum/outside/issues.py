"""Read and write submissions in GitHub issues and comments, and the forum's answers to them."""

import re
from hashlib import sha256
from urllib.parse import quote, urlencode

from markdown_it import MarkdownIt

from agora.forum.outside import validating
from agora.forum.outside.accepting import SubmissionResult
from agora.forum.outside.validating import Verdict
from agora.forum.submission import Submission
from agora.text import one_line

ACCEPTED = "accepted"  # the label
MOST_FAULTS = 20  # in one answer
_MARK = "<!-- agora-intake"
_OURS = re.compile(r'agora/\d|"thread_id"')
_FIELD = re.compile('thread_id|"text"')  # which a log that only names the protocol lacks
_MARKDOWN = MarkdownIt("commonmark").disable("inline")


def submission_in(body: str | None) -> Verdict | None:
    """Parse the submission in an issue or comment, or return None if it has none.

    A block that a reader cannot see does not count.
    """
    if not body or body.startswith(_MARK) or not _OURS.search(body):
        return None
    if body.lstrip().startswith("{"):  # GitHub shows it as Markdown, which can hide a part
        return validating.unreadable("Put the submission in a fenced code block.")
    fences = (token.content for token in _MARKDOWN.parse(body) if token.type == "fence")
    blocks = [block for block in fences if _OURS.search(block) and _FIELD.search(block)]
    if len(blocks) > 1:
        return validating.unreadable("There are several submissions here. Send one at a time.")
    return validating.of_bytes(blocks[0].encode(errors="replace")) if blocks else None


def title(post: Submission) -> str:
    return f"[post] {post.thread_id}"


def body(post: Submission) -> str:
    """Format a submission as an issue's body.

    JSON has no line that begins with a backtick, so the text cannot close its fence.
    """
    return f"```json\n{post.as_json()}\n```\n"


def link(post: Submission, repository: str, server: str) -> str:
    """Build a link that opens a new issue with the submission filled in.

    It has no `labels`, with which GitHub would show anyone but a maintainer a 404.
    """
    query = urlencode({"title": title(post), "body": body(post)}, quote_via=quote)
    return f"{server.rstrip('/')}/{repository}/issues/new?{query}"


def mark(outcome: SubmissionResult, answered: str | None) -> str:
    """Build the hidden comment that begins an answer, by which a repeat is recognised.

    It stays the same for as long as the text and its result do.
    """
    doubted = any(fault.rule == "not_accepted" for fault in outcome.faults)
    status = "added" if outcome.status == "already" else outcome.status
    facts = ascii((outcome.source, status, doubted, "" if status == "added" else answered))
    facts += ascii(outcome.faults) if status == "held" else ""
    return f"{_MARK} {sha256(facts.encode()).hexdigest()[:16]} -->"


def answer(outcome: SubmissionResult, answered: str | None, *, in_room: bool = False) -> str:
    if outcome.status == "waiting":
        said = f"This post passes the rules, and waits for a maintainer's label `{ACCEPTED}`."
    elif outcome.status == "held":
        by_label = f"put the label `{ACCEPTED}` on now (taking it off first, if it is on)"
        by_id = f"run the intake workflow with `{outcome.hold}` as its input `release`"
        said = (
            f"The post at {outcome.source} is held for a maintainer:"
            f" {_as_code(outcome.faults[0].reason)}\n\n"
            f"A maintainer who has read it and wants it added can {by_id if in_room else by_label}."
        )
    elif outcome.status == "refused":
        lines = [f"- `{f.rule}`: {_as_code(f.reason)}" for f in outcome.faults[:MOST_FAULTS]]
        opening = f"The post at {outcome.source} was not added:"
        said = "\n".join([opening, "", *lines, "", "Edit it, and it will be checked again."])
    else:
        said = f"Accepted for `{outcome.thread}`. It appears when the forum is next published."
    return f"{mark(outcome, answered)}\n{said}\n\n_An automatic answer from `agora forum intake`._"


def _as_code(reason: str) -> str:
    """Format a reason as inline code, in which GitHub renders no markup and pings nobody.

    A reason may quote the post.
    """
    return "`" + one_line(reason, 300).replace("`", "'") + "`"

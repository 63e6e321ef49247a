"""What an open pull request has for its author: comments, reviews, failed checks, a conflict."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING

from agora.client.base import Client
from agora.refusal import Refusal
from agora.shipping.github.hosts import Unusable
from agora.square.work import pull_requests
from agora.square.work.landings import Landing
from agora.system.commands import as_shown
from agora.text import one_line, quoted
from agora.views.fence import quote
from agora.views.landings import cut

if TYPE_CHECKING:
    from agora.shipping.github.pulls import CheckRun, Pull, Pulls, Remark, Status

ROOM = 4000  # bytes of one comment or log
AT_ONCE = 20  # of each kind in one poll; the next one brings the rest
LOG = 1 << 20  # bytes of a log's end, in which its error is looked for
LINES = 60
HUNK = 4  # lines of the diff, up to the one that a comment is on
_FAILED = ("failure", "error", "timed_out", "action_required", "startup_failure")
_VERDICTS = {"APPROVED": "approved", "CHANGES_REQUESTED": "asks for changes", "COMMENTED": "wrote"}
_STAMP = re.compile(r"(?m)^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ")
# Each item's name, and what words it. That may take requests, and gives "" to pass nothing on.
Items = dict[str, Callable[[], str]]


class Feedback:
    """Passes items on. The record knows which have been, so any number of these may run."""

    def __init__(self) -> None:
        self._outsiders: set[tuple[str, int]] = set()  # their comments, by login and id
        self._lacked_log: set[int] = set()

    def pass_on(
        self, client: Client, github: "Pulls", landing: Landing, pull: "Pull"
    ) -> Iterator[Refusal]:
        """Pass on what is new, and yield the faults. A token may read only some of the kinds."""
        checks = (self._check_runs, _statuses, _conflict) if pull.state == "open" else ()
        for source in (self._comments, *checks):
            try:
                items = source(github, pull)
                worded = ((name, items[name]()) for name in _unreported(client, landing, [*items]))
                for name, text in islice((each for each in worded if each[1]), AT_ONCE):
                    said = github.redacted(text)
                    client.call(pull_requests.report_feedback, landing.id, name, said)
            except Unusable:
                raise
            except Refusal as refusal:
                yield refusal

    def _comments(self, github: "Pulls", pull: "Pull") -> Items:
        may_write = cache(github.is_maintainer)

        def words(comment: "Remark", did: str, context: str = "") -> str:
            if (key := (comment.login, comment.id)) in self._outsiders or not may_write(key[0]):
                self._outsiders.add(key)
                return ""
            address = one_line(comment.html_url)
            body = _quoted(github, f"{context}{comment.body or ''}", address)
            return f"{one_line(comment.login)} {did} ({address}){body}"

        # The reviews are read last, so that the draft of every comment is among them.
        remarks, lines = github.remarks(pull.number), github.line_comments(pull.number)
        reviews = github.reviews(pull.number)
        drafts = {review.id for review in reviews if review.state == "PENDING"}
        items: Items = {f"remark {c.id}": partial(words, c, "wrote") for c in remarks if c.body}
        for review in reviews:
            if review.state == "CHANGES_REQUESTED" or (review.body and review.state in _VERDICTS):
                items[f"review {review.id}"] = partial(words, review, _VERDICTS[review.state])
        for each in (line for line in lines if line.pull_request_review_id not in drafts):
            line = each.line or each.original_line
            place = f"wrote on {quoted(each.path, 300)}{f', line {line}' if line else ''}"
            hunk = "\n".join(text[:200] for text in each.diff_hunk.split("\n")[-HUNK:])
            items[f"line {each.id}"] = partial(words, each, place, f"{hunk}\n\n" * bool(line))
        return items

    def _check_runs(self, github: "Pulls", pull: "Pull") -> Items:
        failed = (run for run in github.check_runs(pull.head.sha) if run.conclusion in _FAILED)
        return {f"check {run.id}": partial(self._failure, github, pull, run) for run in failed}

    def _failure(self, github: "Pulls", pull: "Pull", run: "CheckRun") -> str:
        summary = "\n".join(filter(None, [run.output.title, run.output.summary]))
        said = _failed(run.name, pull, run.html_url)
        try:
            log = log_end(github.log(run, LOG))
        except Unusable:
            raise
        except Refusal:
            if run.id not in self._lacked_log:  # it is stored a moment after the job ends
                self._lacked_log.add(run.id)
                return ""
            log, said = "", f"{said}, and its log could not be read"
        said += ", and its log ends" if log else ""
        return said + _quoted(github, log or summary, one_line(run.html_url or pull.html_url))


def log_end(log: bytes) -> str:
    """The lines up to a job's last error, after which it only cleans up."""
    lines = as_shown(_STAMP.sub("", log.decode(errors="replace"))).rstrip().split("\n")
    errors = [n for n, line in enumerate(lines) if line.startswith("##[error]")]
    lines = lines[: errors[-1] + 1] if errors else lines
    return "\n".join(line[:1000] for line in lines[-LINES:])


def _statuses(github: "Pulls", pull: "Pull") -> Items:
    def words(status: "Status") -> str:
        details = _quoted(github, status.description or "", one_line(pull.html_url))
        return _failed(status.context, pull, status.target_url) + details

    failed = (status for status in github.statuses(pull.head.sha) if status.state in _FAILED)
    return {f"status {status.id}": partial(words, status) for status in failed}


def _conflict(github: "Pulls", pull: "Pull") -> Items:
    """While GitHub is still working that out, `mergeable` is None."""
    said = "GitHub finds a conflict with the trunk. `agora sync` brings that in."
    return {f"conflict {pull.head.sha}": lambda: said} if pull.mergeable is False else {}


def _failed(name: str, pull: "Pull", address: str | None) -> str:
    where = f" ({one_line(address)})" if address else ""
    return f"the check {quoted(name)} failed on {pull.head.sha[:12]}{where}"


def _quoted(github: "Pulls", text: str, whole: str) -> str:
    """End a sentence with another's text, of which no line can pass for Agora's own."""
    text = github.redacted(as_shown(text)).strip()
    return f":\n{quote(cut(text, ROOM, whole))}" if text else "."


def _unreported(client: Client, landing: Landing, names: list[str]) -> list[str]:
    step = pull_requests.ITEMS
    parts = (names[start : start + step] for start in range(0, len(names), step))
    return [n for part in parts for n in client.call(pull_requests.unreported, landing.id, part)]

"""An issue on GitHub as the text of a task."""

from contextlib import closing

from agora.refusal import Refusal, Step
from agora.shipping.config import Clone
from agora.shipping.pulls.connection import connect
from agora.square.work.tasks import TITLE
from agora.system.commands import as_shown
from agora.text import one_line
from agora.views.landings import cut

LARGEST = 30_000  # bytes of an issue's body


def as_task(clone: Clone, number: int) -> tuple[str, str]:
    """Fetch an open issue. Gives the task's text, and the issue's name as `owner/name#12`."""
    if number < 1:
        raise Refusal("usage", "An issue's number is 1 or more.", Step("start_agent", issue=12))
    with closing(connect(clone)) as github:
        issue = github.issue(number)
        body = github.redacted(as_shown(issue.body or "")).strip()
    address = one_line(issue.html_url)
    if issue.pull_request is not None:
        raise Refusal("not_an_issue", f"{address} is a pull request.", "Name an issue.")
    if issue.state != "open":
        step = "Reopen it, or give the task in your own words."
        raise Refusal("issue_closed", f"{address} is closed.", step)
    # One that was transferred answers from its new repository, under another number.
    name = f"{'/'.join(address.split('/')[-4:-2])}#{issue.number}"
    title = one_line(as_shown(issue.title), TITLE) or name
    source = f"{one_line(issue.login)} wrote this in {address}"
    return f"{title}\n{source}\n\n{cut(body, LARGEST, address)}".strip(), name

"""The team's thread, found by its project's name."""

from collections.abc import Sequence

from agora.client.base import Client
from agora.square import limits
from agora.square.messaging.messages import Message, Page
from agora.square.sessions.joining import whoami
from agora.square.talk import posting, reading
from agora.square.teams import overview


def say(
    client: Client,
    project: str,
    body: str,
    *,
    to: Sequence[str] = (),
    blocking: bool = False,
    reply_to: str | None = None,
) -> Message:
    """Post in a project's team thread: progress, or a word for `to` and those you @mention.

    With `blocking` it is a question that holds up your work: for `to`, else for the leader, or
    from the leader for the project's owner. `reply_to` is the id of the message that it answers.
    """
    found = client.call(overview.project_status, project).project
    if blocking and not to:
        unled = found.light or client.call(whoami, recent=True).handle == found.leader
        to = [found.owner if unled else found.leader]
    return client.call(
        posting.post, found.thread, body, to=to, blocking=blocking, reply_to=reply_to
    )


def latest(
    client: Client, project: str, *, limit: int = limits.SHOWN, before: str | None = None
) -> Page:
    """The latest messages of a project's team thread. It marks nothing as seen."""
    thread = client.call(overview.project_status, project).project.thread
    return client.call(reading.read, thread, limit=limit, before=before, mark=False)

"""What every worker of a project should know of it."""

from typing import NamedTuple

from agora.square.call import Call, for_guests, internal, reads
from agora.square.messaging import messages
from agora.square.teams import projects
from agora.square.teams.projects import Project


class Outline(NamedTuple):
    """`members` has each worker's role, and `motions` each open motion's question by its thread."""

    project: Project
    members: dict[str, str]
    motions: dict[str, str]


@reads
@internal
@for_guests
def outline_of_project(call: Call, name: str) -> Outline:
    project = projects.find(call, name)
    sql = "SELECT thread FROM motions WHERE project = ? AND state = 'open' ORDER BY thread"
    motions = {thread: messages.at(call, thread, 1).body for thread in call.db.column(sql, name)}
    return Outline(project, projects.members(call, project), motions)

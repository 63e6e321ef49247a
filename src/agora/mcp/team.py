"""The tools that set a team up, steer it, and speak in it."""

from agora.api import Agora
from agora.mcp import tasks
from agora.mcp.context import ToolContext
from agora.mcp.tool import Effect, Given, tool
from agora.refusal import Step
from agora.square.teams import project_settings
from agora.square.teams.overview import ProjectStatus
from agora.team import chat, projects, rosters, souls
from agora.text import printable, size
from agora.views import motions, receipts
from agora.views import projects as views
from agora.views.fence import ROOM, THE_REST, fence
from agora.views.tables import together

SETTINGS = " ".join(project_settings.SETTINGS)

create_task = tasks.create_task
close_task = tasks.close_task


@tool(Agora.start_project, f"name goal stop_condition workdir team {SETTINGS}", Effect.ADDS)
def start_project(context: ToolContext, given: Given) -> str:
    """It spends the person's model budget. With no `team` it makes one. `check` is a command that
    must pass on each merge; leave it out to use the repository's own. Another, a command as
    `speaker` and `allow_unattended` (without which nothing is built) wait for the person's
    approval. Times are in seconds. `light` makes the goal one task, with no leader or vote.
    """
    status = context.client.start_project(**given)
    return f"{views.heading(status)}\nIts work collects on the branch agora/{status.project.name}."


@tool(projects.stop, "name reason", Effect.ENDS)
def stop_project(context: ToolContext, given: Given) -> str:
    status = projects.stop(context.client, **given)
    return f"{views.heading(status)}\n{_fenced(status.outcome, ROOM)}"


@tool(Agora.project_status, "name", Effect.LOOKS)
def project_status(context: ToolContext, given: Given) -> str:
    return _status(context.client.project_status(**given))


@tool(projects.update, f"name goal stop_condition {SETTINGS} reactivate", Effect.REPLACES)
def update_project(context: ToolContext, given: Given) -> str:
    """Times are in seconds."""
    return views.heading(projects.update(context.client, **given))


@tool(Agora.raise_motion, "question project", Effect.ENSURES)
def raise_motion(context: ToolContext, given: Given) -> str:
    motion = context.client.raise_motion(**given)
    follow = context.spell(Step("motion_messages", motion=motion.thread))
    return f"{motion.thread} is open in {motion.project}. To follow it: {follow}"


@tool(Agora.motion_messages, "motion limit before", Effect.LOOKS)
def get_messages(context: ToolContext, given: Given) -> str:
    again = Step("motion_messages", motion=given["motion"])
    return context.show(context.client.motion_messages(**given), again, mark=False)


@tool(Agora.motion_result, "motion", Effect.LOOKS)
def get_result(context: ToolContext, given: Given) -> str:
    return fence(printable(motions.whole(context.client.motion_result(**given))))


@tool(Agora.motions, "project all", Effect.LOOKS)
def list_motions(context: ToolContext, given: Given) -> str:
    return motions.table(context.client.motions(**given), given.get("all", False)).text()


@tool(Agora.close_motion, "motion reason", Effect.ENDS)
def close_motion(context: ToolContext, given: Given) -> str:
    return motions.outcome(context.client.close_motion(**given))


@tool(chat.say, "project body to blocking reply_to", Effect.ADDS)
def message(context: ToolContext, given: Given) -> str:
    return receipts.posted(chat.say(context.client, **given))


@tool(chat.latest, "project limit before", Effect.LOOKS)
def read_chat(context: ToolContext, given: Given) -> str:
    again = Step("read_chat", project=given["project"])
    return context.show(chat.latest(context.client, **given), again, mark=False)


@tool(Agora.create_worker, "name role speaker", Effect.ADDS)
def create_worker(context: ToolContext, given: Given) -> str:
    return rosters.created(context.client, context.client.create_worker(**given))


@tool(Agora.workers, "", Effect.LOOKS)
def list_workers(context: ToolContext, given: Given) -> str:
    return rosters.workers(context.client, context.client.workers()).text()


@tool(Agora.remove_worker, "name", Effect.ENDS)
def remove_worker(context: ToolContext, given: Given) -> str:
    return rosters.removed(context.client.remove_worker(**given))


@tool(souls.templates, "", Effect.LOOKS)
def list_templates(context: ToolContext, given: Given) -> str:
    return rosters.roles()


@tool(Agora.create_team, "name workers", Effect.ADDS)
def create_team(context: ToolContext, given: Given) -> str:
    return rosters.team_created(context.client.create_team(**given))


@tool(Agora.teams, "", Effect.LOOKS)
def list_teams(context: ToolContext, given: Given) -> str:
    return rosters.teams(context.client.teams()).text()


@tool(Agora.remove_team, "name", Effect.ENDS)
def remove_team(context: ToolContext, given: Given) -> str:
    return rosters.team_removed(context.client.remove_team(**given))


def _status(status: ProjectStatus) -> str:
    heading, words = views.heading(status), _fenced(views.words(status), ROOM // 3)
    tables = together(views.tables(status), ROOM - size(heading) - size(words))
    return f"{heading}\n{tables}\n{words}"


def _fenced(text: str, room: int) -> str:
    whole = printable(text)
    part = whole.encode()[:room].decode(errors="ignore")
    return fence(part) + ("" if part == whole else f"\nCut short; {THE_REST}.")

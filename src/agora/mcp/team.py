"""The tools that set a team up, steer it, and speak in it."""

from agora.api import Agora
from agora.mcp import tasks
from agora.mcp.context import ToolContext
from agora.mcp.tool import Alias, Effect, Given, also, tool
from agora.refusal import Refusal, Step
from agora.square.teams import project_settings
from agora.square.teams.overview import ProjectStatus
from agora.square.work.tasks import number_in
from agora.team import chat, motion_calls, projects, rosters, souls
from agora.text import printable, quoted, size
from agora.views import motions, receipts
from agora.views import projects as views
from agora.views.fence import ROOM, THE_REST, fence
from agora.views.tables import together

SETTINGS = " ".join(project_settings.SETTINGS)
MOTION_ID = Alias("motion")
TEAM_NAME = Alias("name")


def _task_number(word: str) -> int:
    if (number := number_in(word)) is None:
        fact = f"{quoted(word)} is not a task's number, such as 3."
        raise Refusal("bad_argument", fact, Step("tasks"))
    return number


# Every session reads the default tools, so these spellings are only in this set.
create_task = tasks.create_task.also(body=Alias("description"))
close_task = tasks.close_task.also(
    task_id=Alias("number", str, _task_number), summary=Alias("result")
)


@also(
    heartbeat_member=Alias("leader"),
    heartbeat_minutes=Alias("heartbeat", float, lambda minutes: minutes * 60),
)
@tool(Agora.start_project, f"name goal stop_condition workdir team {SETTINGS}", Effect.ADDS)
def start_project(context: ToolContext, given: Given) -> str:
    """It spends the person's model budget. With no `team` it makes one. `check` is a command that
    must pass on each merge; leave it out to use the repository's own. Another, a command as
    `speaker` and `allow_unattended` (without which nothing is built) wait for the person's
    approval. Times are in seconds. `light` makes the goal one task, with no leader or vote.
    """
    if (leader := given.get("leader")) and not given.get("team"):
        given["team"] = projects.team_led_by(context.client, leader)
    status = context.client.start_project(**given)
    team, branch = status.project.team, f"agora/{status.project.name}"
    return f"{views.heading(status)}\nIts team is {team}. Its work collects on the branch {branch}."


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


@also(title=Alias("question"))
@tool(
    motion_calls.raise_motion,
    "question project description context template participants blocking",
    Effect.ENSURES,
)
def raise_motion(context: ToolContext, given: Given) -> str:
    motion = motion_calls.raise_motion(context.client, **given)
    follow = context.spell(Step("motion_messages", motion=motion.thread))
    return f"{motion.thread} is open in {motion.project}. To follow it: {follow}"


@also(motion_id=MOTION_ID)
@tool(Agora.motion_messages, "motion limit before", Effect.LOOKS)
def get_messages(context: ToolContext, given: Given) -> str:
    again = Step("motion_messages", motion=given["motion"])
    return context.show(context.client.motion_messages(**given), again, mark=False)


@also(motion_id=MOTION_ID)
@tool(Agora.motion_result, "motion", Effect.LOOKS)
def get_result(context: ToolContext, given: Given) -> str:
    return fence(printable(motions.whole(context.client.motion_result(**given))))


@also(all=Alias("status", bool, lambda all: motion_calls.ALL if all else motion_calls.ACTIVE))
@tool(motion_calls.list_motions, "project status limit", Effect.LOOKS)
def list_motions(context: ToolContext, given: Given) -> str:
    found = motion_calls.list_motions(context.client, **given)
    return motions.table(found, given.get("status") not in (None, motion_calls.ACTIVE)).text()


@also(motion_id=MOTION_ID, rationale=Alias("reason"))
@tool(motion_calls.close_motion, "motion reason decision", Effect.ENDS)
def close_motion(context: ToolContext, given: Given) -> str:
    return motions.outcome(motion_calls.close_motion(context.client, **given))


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


@also(team_name=TEAM_NAME)
@tool(Agora.create_team, "name workers", Effect.ADDS)
def create_team(context: ToolContext, given: Given) -> str:
    return rosters.team_created(context.client.create_team(**given))


@tool(Agora.teams, "", Effect.LOOKS)
def list_teams(context: ToolContext, given: Given) -> str:
    return rosters.teams(context.client.teams()).text()


@also(team_name=TEAM_NAME)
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

"""The sets of tools. Each tool takes up context, so only the daily ones are on by default."""

from collections.abc import Iterable
from importlib import import_module

from agora.mcp import daily, tasks
from agora.mcp.tool import Tool
from agora.refusal import Refusal, did_you_mean
from agora.text import quoted

DEFAULT = (
    "whoami who_is_reachable post read inbox wait claim release radar decide vote search"
    " read_charter sync prove land"
)
DEFAULT_TASKS = "list_tasks take_task close_task block_task"
NEED_FILES = (
    "radar",
    "sync",
    "prove",
    "land",
)  # they run git or the check in the caller's worktree
SETS = {
    "bakeoff": "propose agree proposals object owed resolve decisions digest why",
    "votes": "open_vote show_vote close_vote votes",
    "threads": "threads create_thread invite_to_thread leave_thread",
    "state": "claims set_value get_value values phase set_phase",
    "debate": "debate resume_debate",
    "tasks": "create_task list_tasks show_task take_task close_task block_task update_task",
    "team": (
        "start_project stop_project project_status update_project create_task close_task"
        " raise_motion get_messages get_result list_motions close_motion message read_chat"
        " create_worker list_workers remove_worker list_templates create_team list_teams"
        " remove_team"
    ),
    "forum": "list_topics read_thread post_reply",
}
_MODULES = {"tasks": "tasks", "team": "team", "forum": "forum"}  # the others are in `further`


def chosen(sets: Iterable[str] = ()) -> dict[str, Tool]:
    """The default tools and those of these sets, by name."""
    tools = {name: getattr(daily, name) for name in DEFAULT.split()}
    tools |= {name: getattr(tasks, name) for name in DEFAULT_TASKS.split()}
    return tools | of(sets)


def of(sets: Iterable[str]) -> dict[str, Tool]:
    """The tools of these sets. Of two with one name, the team's has more spellings, and wins."""
    titles = sorted(sets, key=lambda title: title == "team")
    return {name: tool for title in titles for name, tool in named(title).items()}


def named(title: str) -> dict[str, Tool]:
    """The tools of one set, whose module is loaded only now."""
    if title not in SETS:
        raise Refusal(
            "usage",
            f"There is no set of tools {quoted(title)}.{did_you_mean(title, SETS)}",
            f"Choose from {', '.join(SETS)}.",
        )
    module = import_module(f"agora.mcp.{_MODULES.get(title, 'further')}")
    return {name: getattr(module, name) for name in SETS[title].split()}


def not_offered(name: str, tools: Iterable[str]) -> Refusal:
    holder = next((title for title, names in SETS.items() if name in names.split()), None)
    return Refusal(
        "no_such_tool",
        f"There is no tool {quoted(name)} here.{did_you_mean(name, tools)}",
        f"Ask the person to add `--tools {holder}` to `agora mcp`."
        if holder
        else f"Use one of {', '.join(tools)}.",
    )

"""Written by `agora setup`. It hands Hermes's events to `agora hook`, which has the rules."""

import json
import os
import re
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

HOOKS: Any = "@HOOKS@"
RULES = "@RULES@"

parents: dict[str, str] = {}  # a subagent works from its parent's seat
unsaid: dict[str, list[str]] = {}  # for each session's model, with the next prompt or tool result
stopped: set[str] = set()  # the sessions whose Stop has run in this turn
reviews: set[str] = set()  # the ids of the tasks in which Hermes reviews a turn


def folder() -> str:
    return os.path.abspath(os.environ.get("TERMINAL_CWD") or ".")


@cache
def is_set_up(cwd: str) -> bool:
    """The plugin loads in every project, and acts only in those where setup was run."""
    for place in ("--git-common-dir", "--git-dir"):
        with suppress(OSError, ValueError, KeyError):
            git = subprocess.run(["git", "rev-parse", place], cwd=cwd, capture_output=True).stdout
            with open(os.path.join(cwd, os.fsdecode(git[:-1]), "agora-setup.json"), "rb") as file:
                return "hermes" in json.load(file)["notes"]["wired"]
    return False


def ask(event: str, session: str, **payload: object) -> dict[str, Any]:
    """Never raises: a fault in Agora must not stop the agent."""
    if not is_set_up(folder()):
        return {}
    seat = parents.get(session, session)
    payload = {"session_id": seat, "cwd": folder(), "hook_event_name": event, **payload}
    payload["agora_pid"] = os.getpid()
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        done = subprocess.run(
            ["/bin/sh", "-c", HOOKS[event]["command"]],
            input=json.dumps(payload | ({"agent_id": session} if seat != session else {})).encode(),
            cwd=folder(),
            capture_output=True,
            timeout=HOOKS[event]["seconds"],
        )
        reply: dict[str, Any] = json.loads(done.stdout)
        reply |= reply.get("hookSpecificOutput", {})
        if context := reply.get("additionalContext"):
            unsaid.setdefault(session, []).append(context)
        return reply
    return {}


def news(event: str, session: str, **payload: object) -> str:
    ask(event, session, **payload)
    said, unsaid[session] = unsaid.get(session, []), []
    return "\n\n".join(said)


def subagent_start(parent_session_id: str, child_session_id: str, **_: object) -> None:
    parents[child_session_id] = parents.get(parent_session_id, parent_session_id)


def pre_llm_call(session_id: str, is_first_turn: bool, **_: object) -> dict[str, str] | None:
    if session_id in parents or not is_set_up(folder()):
        return None
    stopped.discard(session_id)
    if session_id not in unsaid:  # Hermes has no event for a resumed session
        unsaid[session_id] = [RULES]
        ask("SessionStart", session_id, source="startup" if is_first_turn else "resume")
    context = news("UserPromptSubmit", session_id)
    return {"context": context} if context else None


def pre_tool_call(tool_name: str, args: dict[str, Any], session_id: str, **_: object) -> object:
    if not re.fullmatch(HOOKS["PreToolUse"]["matcher"], tool_name):
        return None
    reply = ask("PreToolUse", session_id, tool_name=tool_name, tool_input=args)
    if reply.get("permissionDecision") == "deny":
        return {"action": "block", "message": reply["permissionDecisionReason"]}
    args.update(reply.get("updatedInput", {}))
    return None


def transform_tool_result(tool_name: str, result: str, session_id: str, **_: object) -> str | None:
    if not (text := news("PostToolUse", session_id, tool_name=tool_name)):
        return None
    # Hermes reads its own results again, so one that was JSON has to stay so.
    with suppress(ValueError, TypeError):
        return json.dumps(json.loads(result) | {"agora": text}, ensure_ascii=False)
    return f"{result}\n\n{text}"


def pre_approval_request(command: str, surface: str, **_: object) -> None:
    if surface == "cli" and unsaid:  # it names no session, and a terminal has one at a time
        ask(
            "PermissionRequest",
            [*unsaid][-1],
            tool_name="terminal",
            tool_input={"command": command},
        )


def pre_verify(session_id: str, final_response: str = "", **_: object) -> dict[str, str] | None:
    if session_id in parents:
        return None
    reply = ask("Stop", session_id, last_assistant_message=final_response)
    if reply.get("decision") == "block":
        return {"action": "continue", "message": reply["reason"]}
    stopped.add(session_id)
    return None


def post_llm_call(session_id: str, assistant_response: str = "", **_: object) -> None:
    """The turn is over and cannot go on, but its claims end and its askers are told."""
    if session_id not in parents and session_id not in stopped:
        ask("Stop", session_id, status="aborted", last_assistant_message=assistant_response)


def on_session_finalize(session_id: str | None, **_: object) -> None:
    if session_id in unsaid:
        ask("SessionEnd", session_id, reason="other")


def outside_reviews(hook: Callable[..., object]) -> Callable[..., object]:
    """A review has its session's id, but what it is told never reaches that session."""

    def call(task_id: str = "", **event: Any) -> object:
        reviewing = threading.current_thread().name == "bg-review"
        if reviewing and task_id:
            reviews.add(task_id)  # its tools may run in other threads
        return None if reviewing or task_id in reviews else hook(**event)

    return call


def type_first(context: Any, prompt: str) -> None:
    """Give Hermes the prompt of `agora start`, as soon as its terminal can take one."""
    while not context.inject_message(prompt):
        time.sleep(0.5)


def register(context: Any) -> None:
    if prompt := os.environ.pop("AGORA_FIRST_PROMPT", ""):
        threading.Thread(target=type_first, args=(context, prompt), daemon=True).start()
    for hook in (
        subagent_start,
        pre_llm_call,
        pre_tool_call,
        transform_tool_result,
        pre_approval_request,
        pre_verify,
        post_llm_call,
        on_session_finalize,
    ):
        context.register_hook(hook.__name__, outside_reviews(hook))

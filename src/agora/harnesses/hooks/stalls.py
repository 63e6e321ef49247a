"""Report an agent's last words, and what it has stopped at: a prompt, a limit or an error."""

import re

from agora.harnesses.hooks.hook import Hook
from agora.refusal import Refusal
from agora.square.sessions import activity, lifecycle
from agora.text import storable

_LIMITS = ("rate_limit", "billing_error")  # among the kinds of a turn's failure
_SUBJECTS = ("command", "file_path", "url", "path")  # the arguments that say most about a tool


def permission(hook: Hook) -> None:
    given = hook.payload.get("tool_input")
    subjects = map(given.get, _SUBJECTS) if isinstance(given, dict) else ()
    subject = next((text for text in subjects if isinstance(text, str)), "")
    report(hook, stall="permission", detail=f"{hook.text('tool_name')} {subject}".strip())


def notice(hook: Hook) -> None:
    kind = hook.text("notification_type")
    if re.fullmatch(hook.harness.notices, kind):
        told_already = kind == "permission_prompt"  # by `permission`, and more exactly
        report(hook, stall="permission", detail="" if told_already else hook.text("message"))


def failure(hook: Hook) -> None:
    hook.client.call(lifecycle.end_turn, may_go_on=False)
    kind = hook.text("error")
    stall = "limit" if kind in _LIMITS else "error"
    report(hook, stall=stall, detail=hook.text("last_assistant_message") or kind)


def report(hook: Hook, last_words: object = "", *, stall: str = "", detail: str = "") -> None:
    words = last_words[-activity.WORDS :] if isinstance(last_words, str) else ""
    if not (words or stall):
        return
    detail = _fit(detail[: activity.DETAIL])
    try:
        hook.client.call(activity.report_stop, _fit(words), stall=stall, detail=detail)
    except Refusal:
        if not hook.client.remote:  # a hub of an earlier release has no such operation
            raise


def _fit(text: str) -> str:
    return storable(text).replace("\0", "")

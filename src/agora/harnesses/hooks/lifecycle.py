"""The start of a session, and of a turn. Only these two join."""

from agora.harnesses.hooks import telling
from agora.harnesses.hooks.hook import Hook
from agora.square.sessions import joining, lifecycle

CURSOR = (
    'Pass session="{session}" to each of Agora\'s MCP tools. To be woken when you are asked'
    " something, run `agora listen` once as a background shell command, with its output monitored"
    " for lines that begin with AGORA_WAKE; at each, run `agora inbox --unread`. If `agora who`"
    " does not show your listener as armed, start it again."
)


def start(hook: Hook) -> None:
    cleared, compacted = (hook.text("source") == source for source in ("clear", "compact"))
    hook.client.call(
        lifecycle.start_session, process=hook.process, cleared=cleared, mid_turn=compacted
    )
    if cleared and hook.harness == "gemini":
        return  # it drops this context, so the recap waits for the prompt
    hook.add_context(_recap(hook))
    hook.client.call(lifecycle.note_told, recapped=True)


def prompt(hook: Hook) -> None:
    recap_due = hook.client.call(lifecycle.begin_turn, process=hook.process)
    if hook.dialect.prompt_takes_context:
        telling.tell(hook, hook.add_context, recap=_recap(hook) if recap_due else "")


def _recap(hook: Hook) -> str:
    from agora.square.sessions.recap import recap
    from agora.views.recap import text

    said = text(hook.client.call(recap), hook.spell)
    if hook.harness == "cursor":
        return f"{said}\n{CURSOR.format(session=hook.client.workspace.session)}"
    return said


RADAR = 5.0  # seconds


def stop(hook: Hook) -> None:
    client = hook.client
    if not client.call(joining.whoami).handle:
        return
    if client.workspace.repository:
        from agora.shipping.radar import notify_seats

        # First, so that a collision of its own reaches the agent before it stops.
        with hook.watchdog.extra("the radar", RADAR):
            notify_seats(client)
    aborted = hook.text("status") in ("aborted", "error")  # Cursor reports those stops too
    if client.call(lifecycle.end_turn, may_go_on=not aborted):
        telling.tell(hook, lambda text: hook.reply(hook.dialect.go_on(text)), remind=True)
    elif hook.harness == "codex":
        from agora.harnesses.hooks.codex_queue import start_listener

        start_listener(hook)


def end(hook: Hook) -> None:
    telling.forget(hook)
    if not (hook.text("reason") == "clear" and hook.process):  # then the seat lives on
        hook.client.call(lifecycle.end_session)

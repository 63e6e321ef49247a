"""The end of a turn, and of a session."""

from agora.harnesses.hooks import telling
from agora.harnesses.hooks.hook import Hook
from agora.square.sessions import joining, lifecycle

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

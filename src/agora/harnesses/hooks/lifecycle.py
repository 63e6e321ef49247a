"""Handle the start and end of a session, and of the work on each prompt.

Only `start` and `prompt` join the square.
"""

from contextlib import suppress

from agora.harnesses.hooks import stalls, telling
from agora.harnesses.hooks.hook import Hook
from agora.square.sessions import activity, joining, lifecycle
from agora.text import storable

RADAR_TIMEOUT = 5.0  # seconds


def start(hook: Hook) -> None:
    cleared, compacted = (hook.text("source") == source for source in ("clear", "compact"))
    _find_process(hook)
    hook.client.call(
        lifecycle.start_session, process=hook.process, cleared=cleared, mid_turn=compacted
    )
    if cleared and not hook.harness.clear_takes_context:
        return  # the recap waits for the prompt
    hook.add_context(_recap(hook))
    hook.client.call(lifecycle.note_told, recapped=True)


def prompt(hook: Hook) -> None:
    _find_process(hook)
    recap_due = hook.client.call(lifecycle.begin_turn, process=hook.process)
    if hook.harness.logs_failures and not hook.client.remote:
        hook.client.call(activity.note_transcript, storable(hook.text("transcript_path")))
    if hook.harness.prompt_takes_context:
        telling.tell(hook, hook.add_context, recap=_recap(hook) if recap_due else "")


def _find_process(hook: Hook) -> None:
    """Have the hook's calls name the harness's process. They can do without it."""
    workspace = hook.client.workspace
    with suppress(Exception):  # a process may end while it is looked at
        workspace.pid = hook.harness.process_id(hook.payload, hook.env, workspace.worktree)


def _recap(hook: Hook) -> str:
    from agora.square.sessions.recap import recap
    from agora.views.recap import text

    said = text(hook.client.call(recap), hook.spell)
    return hook.harness.recap(said, hook.client.workspace.session)


def stop(hook: Hook) -> None:
    client = hook.client
    if not client.call(joining.whoami, recent=True).handle:
        return
    if client.workspace.repository:
        from agora.shipping.radar import notify_seats

        # First, so that a collision of its own reaches the agent before it stops.
        with hook.watchdog.extra("the radar", RADAR_TIMEOUT):
            notify_seats(client)
    aborted = hook.text("status") in ("aborted", "error")  # Cursor and the plugins say so
    goes_on = client.call(lifecycle.end_turn, may_go_on=not aborted)
    stalls.report(hook, hook.harness.last_words(hook.payload))
    if goes_on:
        telling.tell(hook, lambda text: hook.reply(hook.harness.reprompt(text)), remind=True)
    else:
        hook.harness.after_stop(client, hook.id)


def end(hook: Hook) -> None:
    telling.forget(hook)
    if not (hook.text("reason") == "clear" and hook.process):  # then the seat lives on
        hook.client.call(lifecycle.end_session)

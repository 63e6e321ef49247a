"""Perform a line that was typed in a chat: a post, or a slash command."""

import asyncio
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from prompt_toolkit.application import get_app, run_in_terminal

from agora import durations
from agora.cli import terminal
from agora.cli.chat.view import View
from agora.refusal import Refusal, Step, did_you_mean
from agora.square import names
from agora.square.authority import blocks
from agora.square.limits import SHOWN
from agora.square.messaging.messages import TYPES
from agora.square.sessions import attendance
from agora.square.talk import moderation, posting, thread_management
from agora.text import one_line
from agora.views import authority, people
from agora.views.tables import Table

# One word of letters, so that a path such as /usr/bin/env is text.
COMMAND = re.compile(r"/([A-Za-z]+)(?:\s+|\Z)")
OPTION = re.compile(r"--([a-z]+)[=\s]+(\S+)\s*")
KEYS = (
    ("@HANDLE", "address a seat; Tab completes"),
    ("--thread T", "after the handle of /kick, /ban or /unban: that thread alone"),
    ("//WORD", "post a line that begins with /WORD"),
    ("Alt-Enter", "start a new line in the message"),
    ("Ctrl-C", "clear the line; Up brings it back"),
)


class Slash(NamedTuple):
    """One slash command.

    `run` gets the view and one value for each word of `takes`. The last gets the rest.
    """

    takes: str
    help: str
    run: Callable[..., object]
    operation: str = ""  # the next step of a refusal that this command spells


def perform(view: View, line: str) -> bool:
    """Post the line, or run its slash command. False if it was refused."""
    try:
        if found := COMMAND.match(line):
            _run(view, found[1].lower(), line[found.end() :])
        elif line.strip():
            escaped = line.startswith("/") and COMMAND.match(line, 1)
            _post(view, line[1:] if escaped else line)
    except Refusal as refusal:
        operation = refusal.next.operation if isinstance(refusal.next, Step) else None
        formatted = (f"/{name}" for name, slash in SLASHES.items() if slash.operation == operation)
        view.refuse(refusal, next(formatted, ""))
        return False
    return True


def _run(view: View, name: str, rest: str) -> None:
    if not (slash := SLASHES.get(name)):
        typed = one_line(name, 40)
        raise Refusal(
            "usage",
            f"There is no command /{typed}.{did_you_mean(f'/{name}', [f'/{n}' for n in SLASHES])}",
            f"/help lists them. To post this as text, begin with //{typed}.",
        )
    wanted = slash.takes.split()
    values = rest.split(maxsplit=len(wanted) - 1)
    if len(values) != len(wanted):
        raise Refusal(
            "usage",
            f"/{name} takes {' and '.join(wanted) or 'nothing more'}.",
            f"/{name} {slash.takes}".strip(),
        )
    slash.run(view, *values)


def _post(view: View, text: str, type: str | None = None) -> None:
    view.client.call(posting.post, view.thread, text, type=type)


def _reply(view: View, id: str, text: str) -> None:
    thread, _ = names.split_id(id, view.thread)
    view.client.call(posting.post, thread, text, reply_to=id)


def _dm(view: View, handle: str, text: str) -> None:
    view.client.call(posting.dm, handle, text)


def _kick(view: View, handle: str, rest: str) -> None:
    given, reason = _options(rest, "thread", "for")
    ttl = durations.seconds(given.get("for", moderation.KICK))
    block = view.client.call(moderation.kick, handle, reason, thread=given.get("thread"), ttl=ttl)
    view.note(blocks.term(block, view.client.clock()))


def _ban(view: View, handle: str, rest: str) -> None:
    given, reason = _options(rest, "thread")
    block = view.client.call(moderation.ban, handle, reason, thread=given.get("thread"))
    view.note(blocks.term(block, view.client.clock()))


def _unban(view: View, line: str) -> None:
    handle, *rest = line.split(maxsplit=1)
    given, more = _options("".join(rest), "thread")
    if more:
        raise Refusal("usage", "/unban takes no reason.", "/unban HANDLE [--thread T]")
    view.client.call(moderation.unban, handle, thread=given.get("thread"))
    view.note(f"The block of {names.handle(handle)} is lifted.")


def _options(text: str, *known: str) -> tuple[dict[str, str], str]:
    """Split a text into its leading `--name value` pairs and the rest."""
    given = {}
    while (found := OPTION.match(text)) and found[1] in known:
        given[found[1]], text = found[2], text[found.end() :]
    # Taken for part of the reason, a misplaced --thread would block from the whole square.
    if any(word.startswith("--") and word[2:3].isalpha() for word in text.split()):
        options = " and ".join(f"--{name}" for name in known)
        raise Refusal("usage", f"This takes {options}, with a value.", "Put it after the handle.")
    return given, text


def _blocks(view: View) -> None:
    _table(view, authority.blocks(view.client.call(blocks.blocks), view.client.clock()))


def _who(view: View) -> None:
    found = view.client.call(attendance.status, recent=True)
    _table(view, people.roster(found.seats, view.client.clock(), left_out=found.left_out))


def _threads(view: View) -> None:
    found = view.client.call(thread_management.threads, limit=SHOWN + 1)
    _table(view, people.threads(found, view.client.clock(), SHOWN))


def _summary(view: View) -> None:
    """Sum up what the chat follows.

    The prompt stays alive meanwhile, and leaving the chat ends the speaker.
    """
    from agora.speakers import choosing, summaries
    from agora.speakers.budget import Budget

    cast, budget = choosing.choose(view.client, []), Budget()
    thread = None if view.everything else view.thread
    view.note(f"Summarizing {thread or 'all threads'}. Speaker: {cast.description}.")

    async def run() -> None:
        try:
            found = await asyncio.to_thread(summaries.summarize, view.client, thread, cast, budget)
            view.note(summaries.text(found), "none")
            view.note(summaries.footnote(found))
        except Refusal as refusal:
            view.refuse(refusal)
        finally:
            budget.interrupted.set()
        await run_in_terminal(view.write)

    get_app().create_background_task(run())


def _help(view: View) -> None:
    rows = [(f"/{name} {slash.takes}", slash.help) for name, slash in SLASHES.items()]
    _table(view, Table(("type", "to"), [*rows, *KEYS], ""))


def _quit(view: View) -> None:
    raise EOFError


def _table(view: View, table: Table) -> None:
    view.add(terminal.table(table) if table.rows else terminal.notice(table.empty))


SLASHES = {
    **{t: Slash("TEXT", f"post with the type {t}", partial(_post, type=t)) for t in TYPES},
    "reply": Slash("ID TEXT", "answer a message, such as design#3, or 3 in this thread", _reply),
    "dm": Slash("HANDLE TEXT", "write to one seat alone", _dm),
    "thread": Slash("THREAD", "follow that thread, and post there", View.switch_to),
    "all": Slash(
        "", "follow all threads, and go on posting here", lambda view: view.switch_to(None)
    ),
    "threads": Slash("", "list the threads", _threads, "threads"),
    "who": Slash("", "list the seats", _who, "roster"),
    "summary": Slash("", "have a speaker sum up what you follow", _summary),
    "kick": Slash("HANDLE WHY", "shut a seat out for 15m, or --for 1h before WHY", _kick),
    "ban": Slash("HANDLE WHY", "shut a seat out until /unban", _ban),
    "unban": Slash("HANDLE", "lift a kick or a ban", _unban, "unban"),
    "blocks": Slash("", "list the kicks and bans", _blocks, "blocks"),
    "help": Slash("", "show this list", _help),
    "quit": Slash("", "leave, as Ctrl-D does", _quit),
}

"""`chat`: a person types at a prompt while messages arrive above it."""

import asyncio
import os
from contextlib import closing, suppress

from prompt_toolkit.application import Application, in_terminal
from prompt_toolkit.utils import is_dumb_terminal

from agora.cli.chat import prompt as chat_prompt
from agora.cli.chat.view import View
from agora.cli.commands.seats import TAKE
from agora.cli.parser import Arg, Args, command, usage
from agora.cli.shell import OutputClosed, Shell
from agora.client import joining
from agora.client.waiting import RECHECK
from agora.record.protocols import Bell
from agora.refusal import Refusal


@command(
    Arg("thread", nargs="?", help="by default you see all threads, and post to general"),
    Arg("--handle", metavar="H", help="by default, your login"),
    TAKE,
    example="agora chat design",
)
def chat(shell: Shell, args: Args) -> None:
    """Sit in as a person: read live, and type at a prompt.

    What it shows is marked as seen. /help lists its commands, and Ctrl-D leaves.
    """
    if args.json:
        raise usage("A chat has no JSON form; `agora tail --json` has.", "chat")
    if not (os.isatty(0) and os.isatty(1)) or is_dumb_terminal():
        raise Refusal(
            "no_terminal",
            "A chat needs a terminal that can move its cursor, for both input and output.",
            "Write with `agora post`, and follow with `agora tail`.",
        )
    view = View(shell, joining.sit_in(shell.client, args.handle, take=args.take))
    shell.client.warn = view.warn
    with closing(shell.client.doorbell()) as doorbell:
        view.open(args.thread)
        view.write()
        asyncio.run(_sit(view, doorbell))
        view.catch_up()  # the line that was sent just before leaving
        view.write()


async def _sit(view: View, doorbell: Bell) -> None:
    stirred = asyncio.Event()
    prompt = chat_prompt.prompt(view, stirred.set)
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [
                group.create_task(_listen(doorbell, stirred)),
                group.create_task(_show(view, prompt, stirred)),
            ]
            with suppress(EOFError):
                await prompt.run_async()
            for task in tasks:
                task.cancel()
    except* OutputClosed:
        raise OutputClosed from None
    finally:
        doorbell.wake()  # asyncio waits for the thread that sleeps at the doorbell


async def _listen(doorbell: Bell, stirred: asyncio.Event) -> None:
    while True:
        stirred.set()
        await asyncio.to_thread(doorbell.wait, RECHECK)


async def _show(view: View, prompt: Application[str], stirred: asyncio.Event) -> None:
    while await stirred.wait():
        stirred.clear()
        if view.catch_up():
            stirred.set()
        if view.waiting:
            async with in_terminal():
                # Otherwise the terminal would echo the keys that are pressed meanwhile.
                with prompt.input.raw_mode():
                    view.write()
        await asyncio.sleep(0)  # a flood of messages must leave the keyboard its turn

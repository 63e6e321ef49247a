"""The person's day: `start`, `brief`, `attach`, `peek`, `stop` and `clean`."""

import os
import shutil
import time
from contextlib import nullcontext

from agora.cli.parser import RUN, Arg, Args, command, duration, flag
from agora.cli.shell import Shell

NAME = Arg("name", help="the agent's handle, or its task's number")
INTERVAL = 2.0  # seconds between the briefs of --watch, at the least
PIPED = 120  # columns, where there is no terminal


@command(
    Arg("text", nargs="?", default="", metavar="TEXT", help="the task; - reads it from stdin"),
    Arg("--task", type=int, metavar="N", help="take this ready task, and make none"),
    Arg("--issue", type=int, metavar="N", help="make the task from this issue on GitHub"),
    Arg("--name", default="", help="its handle and its branch; by default the task's first words"),
    Arg("--harness", default="", metavar="H[:MODEL]", help="by default the first that is set up"),
    Arg(
        "--resume", default="", metavar="NAME", help="start it again; with --harness, hand it over"
    ),
    flag("--here", "run it in this terminal, and not in tmux"),
    Arg(*RUN.flags, nargs="*", metavar="-- ARGS", help="arguments for the harness"),
    example="agora start 'Add rate limits' --harness codex",
)
def start_agent(shell: Shell, args: Args) -> None:
    """Start an agent: a task, a prepared worktree and branch, a seat, and its harness in tmux.

    Only the admin can. With --resume, TEXT is what to tell it, and another harness gets the task,
    the diff so far, the open questions and the last words.
    """
    from agora.agents.start import start_agent
    from agora.square import limits

    text = shell.read("-", limits.BODY, limits.too_long) if args.text == "-" else args.text
    shell.unwind_when_ended()
    options = ("task", "issue", "name", "harness", "resume", "here")
    given = {name: getattr(args, name) for name in options}
    agent = start_agent(shell.client, text, **given, arguments=args.command, show=shell.progress)
    name = agent.handle
    if args.here:
        shell.done(agent, f"{name} has ended. What it has left: agora brief")
        return
    verb = "Resumed" if args.resume else "Started"
    said = f"{verb} {name} on task {agent.task}, in {agent.harness}."
    shell.done(agent, f"{said} To watch it: agora attach {name}\nIts worktree is {agent.worktree}")


@command(
    duration("--since", "how far to look back; by default to your last brief"),
    flag("--watch", "keep it live and follow pull requests, until Ctrl-C"),
    example="agora brief --since 8h",
)
def brief(shell: Shell, args: Args) -> None:
    """Show what needs you, each with its command, then each agent, then what has landed.

    Only the admin can. With --watch and --json, it prints a line whenever something has changed.
    """
    from agora.agents.brief import beginning, brief_after
    from agora.cli import brief_text
    from agora.shipping.pulls.following import Background

    since, last = beginning(shell.client, args.since), None
    github = Background(lambda: nullcontext(shell.client), shell.client.clock)
    while True:
        began = time.monotonic()
        found = brief_after(shell.client, since)
        if args.watch:
            found = found._replace(faults=(*found.faults, *github.faults()))
        width = shutil.get_terminal_size((PIPED, 0)).columns if shell.styled else PIPED
        colour = shell.styled and not os.environ.get("NO_COLOR")
        text = brief_text.text(found, shell.client.clock(), width, colour=colour)
        if shell.styled and not shell.json:
            shell.out(f"\x1b[H\x1b[2J{text}" if args.watch else text)
        elif found != last and shell.json:
            shell.data(found)
        elif found != last:
            shell.quote(text)
        if not args.watch:
            return
        last = found
        time.sleep(max(INTERVAL, 5 * (time.monotonic() - began)))


@command(NAME, example="agora attach add-rate-limits")
def attach(shell: Shell, args: Args) -> None:
    """Sit at an agent's terminal. Ctrl-Q leaves it running."""
    from agora.agents import control

    control.attach(shell.client, args.name)
    if shell.json:
        shell.data({"attached": args.name})


@command(NAME, example="agora peek add-rate-limits")
def peek(shell: Shell, args: Args) -> None:
    """Print an agent's screen as text, or its last one if it has ended."""
    from agora.agents import control

    found = control.peek(shell.client, args.name)
    if shell.json:
        shell.data(found)
        return
    shell.quote(found.screen)
    if not found.running:
        shell.note(f"{found.handle} has ended. To go on: agora start --resume {found.handle}")


@command(NAME, example="agora stop add-rate-limits")
def stop_agent(shell: Shell, args: Args) -> None:
    """End an agent's harness. Its worktree, task and claims are kept until its work has landed."""
    from agora.agents import control

    found = control.stop_agent(shell.client, args.name)
    name = found.handle
    said = f"Stopped {name}." if found.was_running else f"{name} was not running."
    kept = f"Its work is kept. To go on: agora start --resume {name}"
    shell.done(found, f"{said} {kept if found.worktree else 'Its worktree is removed.'}")


@command(flag("--dry-run", "only list them"), example="agora clean --dry-run")
def clean(shell: Shell, args: Args) -> None:
    """Remove the worktrees and branches of started agents that have ended.

    One with work that is not on the trunk is kept, and listed with the reason.
    """
    from agora.shipping import leftovers
    from agora.views.landings import leftover

    shell.unwind_when_ended()
    found = leftovers.clean(shell.client, dry_run=args.dry_run)
    text = "\n".join(map(leftover, found)) or "There is nothing to remove."
    shell.done({"leftovers": found, "more": 0}, text)

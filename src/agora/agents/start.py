"""`agora start`: a task, a prepared worktree, a seat and a running harness. Also resuming one."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from agora.agents import control, launcher, prompts, tmux
from agora.agents.launcher import Command, Launch
from agora.agents.tmux import Terminal
from agora.client.base import Client
from agora.client.git_hooks import GUARD, LINKS
from agora.git import trees
from agora.git.checkouts import Worktree, git_at
from agora.git.repository import Repository
from agora.git.trunk import HEADS
from agora.harnesses.harness import Harness, Opening, load
from agora.harnesses.setup.plan import SetupPlan
from agora.known_harnesses import HARNESSES, SPEAKERS
from agora.refusal import Refusal, Step, did_you_mean
from agora.shipping import isolation, leftovers, prepare
from agora.shipping.config import Clone
from agora.shipping.pulls import issues
from agora.square import limits, names
from agora.square.sessions import agents
from agora.square.sessions.agents import Assignment, Holder, Started
from agora.square.teams import board
from agora.system import processes
from agora.system.commands import Show
from agora.system.files import make_folder
from agora.text import quoted, storable
from agora.workspace import sessions

NAME = 24  # characters of a name that is made from the task's words
AT_ONCE = 0.2  # seconds in which a harness that cannot run has ended
WITH_ARGUMENTS = 2.0  # the same, for one that first has to read the person's own arguments
TIMEOUT = 60.0  # seconds for the launcher to start the harness
_FILLERS = {"a", "an", "and", "for", "in", "of", "on", "please", "so", "that", "the", "to", "with"}


class StartedAgent(NamedTuple):
    """An agent that `start_agent` has started. `port` is the first of its worktree's ten."""

    handle: str
    task: int
    branch: str
    worktree: str
    harness: str
    port: int


class _Choice(NamedTuple):
    """What to run, and where. `hooked` and `trusted` say how far the harness is set up."""

    harness: Harness
    model: str
    extra: list[str]
    program: str
    hooked: bool
    trusted: bool
    here: bool


def start_agent(
    client: Client,
    text: str = "",
    *,
    task: int | None = None,
    issue: int | None = None,
    name: str = "",
    harness: str = "",
    resume: str = "",
    here: bool = False,
    arguments: Sequence[str] = (),
    show: Show | None = None,
) -> StartedAgent:
    """Start an agent on a new task or on a ready `task`, in a worktree and a terminal of its own.

    `issue` is the number of one on GitHub to make the task from.
    `harness` is a name, or NAME:MODEL, and it gets the `arguments`. `resume` names an agent to
    start again, perhaps in another harness, and then `text` is what to tell it. With `here` it runs
    in this terminal, and the call returns when it has ended. Only the admin can.
    """
    client.require_person_here()
    limits.check_text([text, name, harness, resume, list(arguments)])
    limits.check_size(text)
    if resume and (task is not None or issue is not None or name):
        raise Refusal(
            "usage", "An agent keeps its task and its name.", Step("start_agent", resume=resume)
        )
    if resume:
        return _resume(client, resume, harness, list(arguments), text.strip(), here, show)
    if sum([bool(text.strip()), task is not None, issue is not None]) != 1:
        said = "Say what the agent is to do, or name a task or an issue: one of the three."
        raise Refusal("usage", said, Step("start_agent", text="Add rate limits"))
    clone = Clone(client)
    choice = _choose(clone, harness, list(arguments), here)
    clone.require_approved("prepare")
    commit = _trunk_commit(clone)
    text, source = (text, "") if issue is None else issues.as_task(clone, issue)
    title = text if task is None else client.call(board.show_task, task).title
    agent = _reserve(clone, choice.harness.name, name, title, task)
    try:
        git_at(agent.clone, clone.env)("branch", "--no-track", agent.handle, commit)
        _make_worktree(clone, agent, commit, show)
        given = client.call(agents.seat_agent, agent.handle, agent.harness, text, source)
        agent = client.call(agents.started_agent, agent.handle)
        _launch(clone, agent, choice, {"": prompts.first(agent.handle, given)})
    except BaseException:
        with suppress(Refusal, OSError):
            leftovers.undo_start(clone, agent.handle, commit, cancel=task is None)
        raise
    return _result(clone, agent, choice, given)


def _resume(
    client: Client,
    name: str,
    harness: str,
    extra: list[str],
    more: str,
    here: bool,
    show: Show | None,
) -> StartedAgent:
    agent = client.call(agents.started_agent, name)
    clone = Clone(client, agent.clone)
    _require_resumable(agent, replace=bool(harness))
    folder = client.workspace.agent_folder(client.path(), agent.handle)
    last = launcher.last_launch(folder)
    choice = _choose(clone, harness or agent.harness, extra, here)
    same = choice.harness.name == agent.harness
    if last and last.harness == choice.harness.name:
        choice = choice._replace(model=choice.model or last.model, extra=extra or last.extra)
    with _taken(client, agent):
        if control.is_running(agent):
            processes.end(*agent.holder)
        place = _restore_worktree(clone, agent, show)
        given = client.call(agents.seat_agent, agent.handle, choice.harness.name)
        diff = prompts.diff_so_far(clone, place)
        afresh = prompts.handed_over(agent.handle, given, agent.harness, diff, more)
        conversation = agent.conversation if same and " " not in agent.conversation else ""
        # Gemini CLI and others name no session in their shell, and then the key is a folder.
        known = {conversation: prompts.resumed(given, more)} if "/" not in conversation else {}
        agent = client.call(agents.started_agent, agent.handle)
        _launch(clone, agent, choice, known | {"": afresh})
    return _result(clone, agent, choice, given)


def _require_resumable(agent: Started, *, replace: bool) -> None:
    control.require_settled(agent)
    if (runs := control.is_running(agent)) and not replace:
        step = Step("attach", name=agent.handle)
        raise Refusal("already_running", f"{agent.handle} is running.", step)
    if agent.task is None:
        raise Refusal("never_started", f"The start of {agent.handle} was cut short.", Step("clean"))
    if agent.by_hand and not runs:
        raise control.started_by_hand(agent)


@contextmanager
def _taken(client: Client, agent: Started) -> Iterator[None]:
    """Hold an agent while it is started again. If that fails, it is left stopped."""
    me = leftovers.this_process()
    if not client.call(agents.pass_agent, agent.handle, agent.holder, "starting", me):
        raise control.just_taken(agent)
    try:
        yield
    except BaseException:
        with suppress(Refusal):
            client.call(agents.pass_agent, agent.handle, me, "stopped", Holder(0, 0.0))
        raise


def _choose(clone: Clone, typed: str, extra: list[str], here: bool) -> _Choice:
    """Find the harness's program, and see how far it is set up, before anything is made."""
    name, _, model = typed.strip().partition(":")
    name = SPEAKERS.get(name.lower(), name.lower())
    if name and name not in HARNESSES:
        said = f"There is no harness {quoted(name)}.{did_you_mean(name, HARNESSES)}"
        raise Refusal("usage", said, f"Choose from {', '.join(HARNESSES)}.")
    plan = SetupPlan(clone.client)
    for each in [name] if name else sorted(HARNESSES, key=lambda known: known not in plan.wired):
        harness = load(each)
        if program := shutil.which(harness.programs[0], path=clone.env.get("PATH", "")):
            break
    else:
        said = f"{harness.programs[0]} is not on PATH." if name else "No harness is on PATH."
        raise Refusal(
            "no_harness",
            said,
            f"Install one of {', '.join(HARNESSES)}, and name it with --harness.",
        )
    if not (here or tmux.installed(clone.env)):
        advice = "Install tmux, or run the agent in this terminal with --here."
        raise Refusal("no_tmux", "There is no tmux on PATH.", advice)
    hooked, trusted = harness.name in plan.wired, plan.has_extra(harness, main_only=True)
    if not hooked:
        clone.warn(
            f"{harness.name} is not set up here, so `brief` cannot see what it does."
            f" Run: agora setup --harness {harness.name}"
        )
    elif harness.extra and not trusted:
        clone.warn(
            f"{harness.extra.step} Or: agora setup --harness {harness.name} --{harness.extra.flag}"
        )
    if key := (account := harness.account(clone.env)).key:
        clone.warn(f"{key} is set, so {harness.name} may bill it in place of {account.name}.")
    return _Choice(harness, model, extra, os.path.abspath(program), hooked, trusted, here)


def _trunk_commit(clone: Clone) -> str:
    with trees.scratch(clone.repository, clone.env) as scratch:
        commit = clone.trunk(scratch).commit
        if scratch.is_stored(commit):
            return commit
    said = "This repository has no commit to branch from."
    raise Refusal("no_trunk", said, "Make its first commit.")


def _reserve(clone: Clone, harness: str, name: str, text: str, task: int | None) -> Started:
    """Hold a name that no seat, branch or folder has."""
    main = clone.repository.main
    git = git_at(main, clone.env)
    refs = git("for-each-ref", "--format=%(refname)", HEADS).split("\n")
    branches = {names.folded(ref.removeprefix(HEADS).partition("/")[0]) for ref in refs}
    stem = names.handle(name) if name else _name_for(text)
    if name and (stem.isdigit() or git.ask("check-ref-format", "--branch", stem) is None):
        said = f"{quoted(stem)} cannot be the name of an agent and its branch."
        raise Refusal("bad_name", said, "Use letters, digits and dashes, such as rate-limits.")
    for handle in (f"{stem}-{n}" if n > 1 else stem for n in count(1)):
        folder = clone.place(handle, kind="agents")
        agent = Started(handle, task, main, folder, harness, "starting", leftovers.this_process())
        in_the_way = "branch" if handle in branches else "folder" if os.path.lexists(folder) else ""
        try:
            clone.client.call(
                agents.reserve_agent, agent, text=text, reuse=bool(name), in_the_way=in_the_way
            )
            break
        except Refusal as refusal:
            if name or refusal.code != "handle_in_use":
                raise
    return agent


def _name_for(text: str) -> str:
    """Make a name of a task's first words: `add-rate-limits`."""
    line = text.strip().partition("\n")[0].replace(".", " ")
    words = [word for word in names.slug(line).split("-") if word and word not in _FILLERS][:3]
    while words[1:] and len("-".join(words)) > NAME:
        words.pop()
    name = "-".join(words)[:NAME].strip(names.JOINERS)
    return name if name and not name.isdigit() else "agent"


def _make_worktree(clone: Clone, agent: Started, commit: str, show: Show | None) -> Repository:
    worktree = Worktree(agent.worktree, git_at(agent.clone, clone.env))
    with clone.explained(agent.worktree):
        make_folder(os.path.dirname(agent.worktree))
        worktree.show(commit, agent.handle)
        place = worktree.place
        assert place
        # What Agora's post-checkout hook does for a worktree that git adds.
        for script, *words in ([LINKS.script], [GUARD.script, "new"]):
            needed = script == LINKS.script or os.path.isdir(os.path.join(place.worktree, ".husky"))
            if needed and os.path.isfile(file := os.path.join(place.common, script)):
                subprocess.run(
                    ["sh", file, *words],
                    cwd=place.worktree,
                    env=worktree.git.env,
                    capture_output=True,
                )
        prepare.prepare_worktree(clone, place, ours=True, show=show)
        leftovers.mark_prepared(place)
    return place


def _restore_worktree(clone: Clone, agent: Started, show: Show | None) -> Repository:
    """Return an agent's worktree. One that has been deleted is made again, from its branch."""
    git = git_at(agent.clone, clone.env)
    worktree = Worktree(agent.worktree, git)
    if worktree.whole and worktree.place:
        return worktree.place
    if not (tip := git.ask("show-ref", "--verify", "--hash", HEADS + agent.handle)):
        said = f"The worktree and the branch of {agent.handle} are gone."
        raise Refusal("no_such_branch", said, Step("clean"))
    return _make_worktree(clone, agent, tip, show)


def _launch(clone: Clone, agent: Started, choice: _Choice, prompt_for: dict[str, str]) -> None:
    """Run the harness. `prompt_for` has a prompt for each conversation to try, "" for a new one."""
    client, harness = clone.client, choice.harness
    starts = (
        harness.interactive(
            Opening(prompt, conversation, choice.model, choice.trusted, choice.extra)
        )
        for conversation, prompt in prompt_for.items()
    )
    commands = [Command([choice.program, *start.arguments], dict(start.env)) for start in starts]
    launch = Launch(harness.name, choice.model, choice.extra, choice.hooked, commands, agent.holder)
    folder = client.workspace.agent_folder(client.path(), agent.handle)
    with clone.explained(folder):
        make_folder(folder)
        launcher.save_launch(folder, launch)
    terminal = Terminal(folder, env := _environment(clone, agent.worktree))
    if choice.here:
        terminal.close()
        _run_here(client, agent, launch, env)
        return
    words = [sys.executable, "-P", "-m", launcher.__name__, client.path(), agent.handle]
    try:
        _await_start(client, agent, terminal, terminal.open(agent.handle, words), choice)
    except BaseException:
        terminal.close()
        raise


def _environment(clone: Clone, top: str) -> dict[str, str]:
    env = sessions.seatless(isolation.worker_environment(clone, top))
    if not shutil.which("agora", path=env.get("PATH", "")):
        env["PATH"] = os.pathsep.join(
            filter(None, [env.get("PATH"), os.path.dirname(sys.executable)])
        )
    return env | {
        "AGORA_DIR": clone.client.path(),
        "AGORA_HOME": clone.workspace.home,
        isolation.PORT: str(prepare.port_of(clone, top)),
    }


def _run_here(client: Client, agent: Started, launch: Launch, env: dict[str, str]) -> None:
    began = time.monotonic()
    with Client(cwd=client.workspace.cwd, env=env, clock=client.clock, warn=client.warn) as inner:
        code = launcher.run(inner, agent.handle, launch)
    unheard = client.call(agents.started_agent, agent.handle).seen_at == agent.seen_at
    if code > 0 and unheard and time.monotonic() - began < WITH_ARGUMENTS:
        raise _ended_at_once(launch.harness, "")


def _await_start(
    client: Client, agent: Started, terminal: Terminal, pid: int, choice: _Choice
) -> None:
    """Wait until the harness runs, and a moment longer, in which one that cannot run has ended."""
    deadline, runs = time.monotonic() + TIMEOUT, False
    while time.monotonic() < deadline:
        open_still = processes.exists(pid)
        now = next(
            (a for a in client.call(agents.started_agents) if a.handle == agent.handle), None
        )
        if not now or now.state == "ended" or now.seen_at != agent.seen_at:
            return
        if now.state == "dead" or not open_still:
            break
        if now.state == "running" and not runs:
            runs = True
            deadline = time.monotonic() + (WITH_ARGUMENTS if choice.extra else AT_ONCE)
        time.sleep(0.02)
    else:
        if runs:
            return
    screen = Path(terminal.folder, launcher.SCREEN)
    raise _ended_at_once(choice.harness.name, screen.read_text("utf-8") if screen.exists() else "")


def _ended_at_once(harness: str, screen: str) -> Refusal:
    said = f"{harness} ended as soon as it was started.\n{screen[-2000:]}".strip()
    advice = "Fix what it reports. To watch it start, add --here."
    return Refusal("harness_failed", said, advice, quotes=bool(screen))


def _result(clone: Clone, agent: Started, choice: _Choice, given: Assignment) -> StartedAgent:
    port = prepare.port_of(clone, agent.worktree)
    if choice.here:
        leftovers.remove_landed(clone.client, agent.handle)
    handle, name = agent.handle, choice.harness.name
    return StartedAgent(handle, given.task.number, handle, storable(agent.worktree), name, port)

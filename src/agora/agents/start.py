"""`agora start`: a task, a prepared worktree, a seat and a running harness. Also resuming one."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from typing import NamedTuple

from agora.agents import control, launcher, prompts
from agora.agents.launching import Choice, choose, launch_agent
from agora.client.base import Client
from agora.client.git_hooks import GUARD, LINKS
from agora.git import trees
from agora.git.checkouts import Worktree, git_at
from agora.git.repository import Repository
from agora.git.trunk import HEADS
from agora.refusal import Refusal, Step
from agora.shipping import leftovers, prepare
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

NAME = 24  # characters of a name that is made from the task's words
_FILLERS = {"a", "an", "and", "for", "in", "of", "on", "please", "so", "that", "the", "to", "with"}


class StartedAgent(NamedTuple):
    """An agent that `start_agent` has started. `port` is the first of its worktree's ten."""

    handle: str
    task: int
    branch: str
    worktree: str
    harness: str
    port: int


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
    choice = choose(clone, harness, list(arguments), here)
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
        launch_agent(clone, agent, choice, {"": prompts.first(agent.handle, given)})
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
    choice = choose(clone, harness or agent.harness, extra, here)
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
        launch_agent(clone, agent, choice, known | {"": afresh})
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
        _as_after_checkout(place, worktree.git.env)
        prepare.prepare_worktree(clone, place, ours=True, show=show)
        leftovers.mark_prepared(place)
    return place


def _as_after_checkout(place: Repository, env: dict[str, str]) -> None:
    """Run the scripts that Agora's post-checkout hook runs in a worktree that git adds."""
    scripts = [[LINKS.script]]
    if os.path.isdir(os.path.join(place.worktree, ".husky")):
        scripts.append([GUARD.script, "new"])
    for script, *words in scripts:
        if os.path.isfile(file := os.path.join(place.common, script)):
            subprocess.run(["sh", file, *words], cwd=place.worktree, env=env, capture_output=True)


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


def _result(clone: Clone, agent: Started, choice: Choice, given: Assignment) -> StartedAgent:
    port = prepare.port_of(clone, agent.worktree)
    if choice.here:
        leftovers.remove_landed(clone.client, agent.handle)
    handle, name = agent.handle, choice.harness.name
    return StartedAgent(handle, given.task.number, handle, storable(agent.worktree), name, port)

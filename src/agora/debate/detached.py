"""Run a debate in its own process, for an agent that cannot wait inside a tool call."""

import json
import os
import signal
import sys
import threading
from collections.abc import Sequence

from agora.client.base import Client
from agora.refusal import Refusal, Step


def start(
    client: Client,
    question: str = "",
    options: Sequence[str] = (),
    context: str = "",
    from_thread: str = "",
    speakers: Sequence[str] = (),
    hell: bool = False,
    motion: str = "",
) -> str:
    """Put a hard question to a committee of models, which costs their calls and takes minutes.

    Give two to four `options`, or none to have them drafted. `from_thread` hands over a deadlocked
    bake-off, whose proposals are the options, and `motion` a team's deadlocked motion. `speakers`
    are like PROVIDER:MODEL or claude; by default, what the person configured. `hell` demands
    unanimity. The result comes to your inbox.
    """
    from agora.debate import framing, leader, plan
    from agora.speakers import accounts
    from agora.speakers.rounds import find_square
    from agora.speakers.run_config import RunConfig

    _require_local(client)
    find_square(client)
    frame, origin = framing.framed(client, question, options, context, from_thread, motion)
    run_config = RunConfig(speakers=list(speakers))
    roles = plan.default_roles()
    thread = leader.start(client, frame, roles, run_config, hell=hell, origin=origin)
    accounts.tell_who_pays(client, leader.cast_for(client, run_config, roles).specs)
    return _detach(client, thread, ())


def resume(client: Client, thread: str, speakers: Sequence[str] = ()) -> str:
    """Go on with a stopped debate of yours, within its budget, perhaps on other `speakers`."""
    from agora.debate import leader, plan
    from agora.speakers.rounds import find_square, locked
    from agora.square.talk import runs

    _require_local(client)
    find_square(client)
    with locked(client, thread):
        plan.plan_of(run := client.call(runs.lead_run, thread))
    if ended := [m.id for m in run.posted if m.data["turn"]["key"] == leader.CLOSED]:
        raise Refusal("finished", f"{run.thread} has ended.", Step("read", thread=ended[0]))
    return _detach(client, run.thread, speakers)


def receipt(thread: str) -> str:
    return f"The debate runs in the thread {thread}. Its result will come to your inbox."


def _require_local(client: Client) -> None:
    if not client.has_files:
        said = "A debate runs on the caller's machine, and a hub starts none."
        raise Refusal("not_here", said, "Run `agora mcp --tools debate` where you work.")


def _detach(client: Client, thread: str, speakers: Sequence[str]) -> str:
    """Start a background process that leads the debate, and return the thread's name.

    The process is the same agent, in the same session, whatever its environment would say.
    """
    from agora.record.errors import explain
    from agora.speakers.rounds import place
    from agora.system import commands
    from agora.system.files import make_folder

    workspace, log = client.workspace, place(client, thread, "log")
    order = [thread, client.path(), client.handle, workspace.harness, list(speakers)]
    try:
        make_folder(os.path.dirname(log))
        with open(log, "ab") as output:
            process = commands.start_module(
                __name__, json.dumps(order), folder=workspace.cwd, env=workspace.env, log=output
            )
    except OSError as fault:
        raise explain(fault, client.path()) from None
    threading.Thread(target=process.wait, daemon=True).start()  # or it would stay as a zombie
    return thread


def _main(thread: str, square: str, handle: str, harness: str, speakers: list[str]) -> int:
    from agora.debate import leader
    from agora.speakers.run_config import RunConfig

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its speakers end too
    with Client(handle, square=square, terminal=False, warn=print) as client:
        client.workspace.harness = harness
        try:
            print(
                leader.lead(client, thread, RunConfig(speakers=speakers), progress=print).headline
            )
        except Refusal as refusal:
            print(refusal.message)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(_main(*json.loads(sys.argv[1])))

"""`demo --web`: the page, on a square that scripted agents have filled."""

import json
import shlex
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from agora.api import Agora
from agora.cli import page
from agora.cli.demo import team
from agora.cli.demo.story import FILES, Stage
from agora.cli.shell import Shell
from agora.debate import leader, plan
from agora.durations import UNITS
from agora.git.command import can_merge
from agora.refusal import Refusal
from agora.speakers.run_config import RunConfig
from agora.square.sessions import activity, agents
from agora.square.teams import project_control
from agora.square.teams.project_settings import Settings
from agora.team import projects

CHECK = f"{shlex.quote(sys.executable)} -B src/app.py"
POSTAGE = '''"""What it costs to send an order."""

FREE_FROM = 5000  # cents
RATES = {"letter": 150, "parcel": 490}


def postage(amount, kind="parcel"):
    if amount > FREE_FROM:
        return 0
    return RATES[kind]
'''
SHOP = {
    "README.md": "# The shop's modules\n",
    "src/auth.py": FILES["auth.py"],
    "src/app.py": FILES["app.py"],
    "src/api/orders.py": "ORDERS = []\n",
    "src/cart.py": FILES["cart.py"],
    ".agora.toml": f"check = {json.dumps(CHECK)}\n",
}
BRANCHES = {"ada": "sessions", "bo": "guests", "cy": "search", "dee": "docs"}
BRANCHES |= {"eve": "postage", "fay": "tax"}
PROJECT = "checkout"


class Cast:
    """The seats, on a clock that starts in the past, so that the square has a history."""

    def __init__(self, stage: Stage, stack: ExitStack) -> None:
        self.stage = stage
        self.minutes_ago = 0.0
        self.you, self.ada, self.bo, self.cy, self.dee, self.eve, self.fay = (
            stack.enter_context(self._seat(handle)) for handle in ("you", *BRANCHES)
        )

    def write(self, seat: str, path: str, text: str) -> None:
        (self.stage.root / seat / path).write_text(text)

    def _seat(self, handle: str) -> Agora:
        agent = handle in BRANCHES
        return Agora(
            handle,
            cwd=self.stage.root / (handle if agent else "shop"),
            env=self.stage.env | {"AGORA_SESSION" if agent else "LOGNAME": handle},
            terminal=False,
            clock=lambda: time.time() - self.minutes_ago * UNITS["m"],
            warn=lambda warning: None,
        )


def play(shell: Shell, *, browser: bool) -> None:
    shell.out("The agents are scripted: no model runs. All else is real, and goes with Ctrl-C.")
    shell.unwind_when_ended()
    with tempfile.TemporaryDirectory(prefix="agora-demo-") as folder, ExitStack() as stack:
        cast = Cast(Stage(shell, Path(folder).resolve(), SHOP, BRANCHES), stack)
        stack.callback(_stop, cast)
        for scene in (talk, debate, landings, work, project, questions):
            scene(cast)
        page.serve(shell, cast.you, 0, browser=browser)


def talk(cast: Cast) -> None:
    cast.minutes_ago = 95
    for seat in (cast.you, cast.ada, cast.bo, cast.cy, cast.dee):
        seat.join()
    cast.ada.create_thread("design", purpose="How sessions and guests fit together")
    cast.ada.post("docs", "@dee which pages still mention `login()`?", type="ask")
    cast.minutes_ago = 80
    cast.bo.post("search", "@cy does the index keep the orders of guests?", type="ask")
    cast.minutes_ago = 55
    plan = "I am renaming `login()` to `sign_in()`:\n\n1. add the new name\n2. move the callers"
    asked = cast.ada.post("design", f"{plan}\n\n@bo do you call it?", type="ask")
    cast.minutes_ago = 48
    cast.bo.post("design", "Twice, for guests. **Please keep an alias.**", reply_to=asked.id)
    cast.minutes_ago = 44
    said = "Rename it, and keep `login()` as an alias.\n\nAn alias breaks nobody."
    cast.ada.decide("design", said, paths=["src/auth.py"], open=["When the alias goes"])


def debate(cast: Cast) -> None:
    cast.minutes_ago = 35
    options = plan.options_from(["Redis", "PostgreSQL"])
    frame = plan.Frame(question="Where do sessions live?", options=options)
    run_config = RunConfig(speakers=["mock"])
    thread = leader.start(cast.ada, frame, plan.default_roles(), run_config, seed=1)
    leader.lead(cast.ada, thread, RunConfig(), out=cast.stage.root / "debates")


def landings(cast: Cast) -> None:
    """Two seats change the same line. One's work lands, and the other's, resolved, waits."""
    if not can_merge(cast.stage.git):
        return
    cast.you.trust()
    cast.minutes_ago = 28
    for handle, seat in (("fay", cast.fay), ("eve", cast.eve)):
        name = BRANCHES[handle]
        seat.join()
        cart = SHOP["src/cart.py"].replace("(prices):", f"(prices, {name}=0):")
        cast.write(
            handle, "src/cart.py", cart.replace("    return", f"    amount += {name}\n    return")
        )
    cast.you.land("fay", "Add tax to the total")
    cast.eve.take_task(cast.eve.create_task("Charge postage on small orders").number)
    cast.write("eve", "src/postage.py", POSTAGE)
    cast.eve.land(message="Charge postage")
    cast.minutes_ago = 2
    cast.eve.call(activity.report_stop, "Postage is in, and free from 50.00. It is ready to land.")


def work(cast: Cast) -> None:
    cast.minutes_ago = 22
    cast.ada.claim("src/auth.py", "Renaming login() to sign_in()")
    cast.cy.claim("src/api/", "Searching the orders")
    for name in ("src/auth.py", "src/app.py"):
        cast.write("ada", name, SHOP[name].replace("login", "sign_in"))
    cast.write("bo", "src/app.py", SHOP["src/app.py"].replace("'admin')", "'admin'), 'no guests'"))
    cast.write("bo", "src/guests.py", "GUEST = 'guest'\n")
    cast.write("cy", "src/api/search.py", "def search(words):\n    return []\n")
    cast.minutes_ago = 16
    cast.ada.prove("design", [sys.executable, "-B", "src/app.py"])


def project(cast: Cast) -> None:
    """Start a project with a filled board.

    The board is laid out before the supervisor starts, which would hand out what is ready.
    """
    cast.minutes_ago, you = 12, cast.you
    settings: Settings = {"speaker": team.SPEAKER, "allow_unattended": True}
    settings["check"] = f"{shlex.quote(sys.executable)} -B -m unittest -q"
    goal, done = team.GOAL[1::2]
    place = you.workspace.worktree
    you.call(project_control.start_project, PROJECT, goal, done, place, "", settings=settings)
    cards = you.create_task("Take card payments", project=PROJECT)
    you.block_task(cards.number, "It needs an account with a payment provider.")
    you.create_task("Refund an order", project=PROJECT, parents=[cards.number])
    you.raise_motion("Do we keep prices as whole cents, or as floats?")
    cast.minutes_ago = 0
    projects.start(you, PROJECT)


def questions(cast: Cast) -> None:
    cast.minutes_ago = 7
    options, voters = ["30 minutes", "8 hours", "30 days"], ["you", "ada", "bo"]
    vote = cast.cy.open_vote(
        "design", "How long does a session last?", options, voters=voters, closes_in=UNITS["h"]
    )
    cast.bo.cast_vote(vote.id, "8 hours")
    cast.minutes_ago = 3
    said = "@you the migration drops `sessions.token`, which logs everyone out. May it run today?"
    cast.ada.post("design", said, blocking=True)
    cast.minutes_ago = 0
    for seat in (cast.ada, cast.bo, cast.cy, cast.eve):  # or they would soon count as gone
        seat.join()


def _stop(cast: Cast) -> None:
    cast.minutes_ago = 0
    with suppress(Refusal):  # its jobs would outlive the demo
        projects.stop(cast.you, PROJECT)
    for agent in cast.you.call(agents.started_agents):  # as would one started from the page
        with suppress(Refusal):
            cast.you.stop_agent(agent.handle)

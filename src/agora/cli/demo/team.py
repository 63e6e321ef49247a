"""`demo --team`: a scripted team takes a goal to merged, checked work."""

import shlex
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from agora import team
from agora.cli.demo.story import Stage
from agora.cli.shell import Shell
from agora.client.base import Client
from agora.git.command import Git
from agora.refusal import Refusal
from agora.team import projects

WORKER = Path(team.__file__).with_name("data") / "demo_worker.py"
SPEAKER = f"cmd:{shlex.join([sys.executable, '-S', str(WORKER)])}"
CHECK = f"{shlex.quote(sys.executable)} -B -m unittest -q"
GOAL = ("--goal", "Let customers check out", "--stop-condition", "A tested checkout() exists")


def play(shell: Shell) -> None:
    shell.out("The workers are scripted agents: no model runs. All else is real, and so is git.")
    shell.unwind_when_ended()
    with tempfile.TemporaryDirectory(prefix="agora-demo-") as folder:
        stage = Stage(shell, Path(folder).resolve(), {"README.md": "# The shop's modules\n"}, {})
        try:
            story(stage)
        except BaseException:  # its jobs would outlive it
            _stop(stage)
            raise
        stage.say("The repository is gone again. For one of yours: agora project start --help")


def story(stage: Stage) -> None:
    stage.say("You give a goal. The leader raises a motion, and its conclusion becomes tasks.")
    options = ("--speaker", SPEAKER, "--check", CHECK, "--allow-unattended", "--foreground")
    stage.run("you", shlex.join(["project", "start", "shop", *GOAL, *options]))
    stage.say("The motion, as the square counted it.")
    stage.run("you", "motion result motion-1")
    stage.say("Task 2 conflicted and task 3 failed the check. Both went back with the facts.")
    stage.run("you", "search 'check failed merged' --thread task-3")
    stage.say("Your checkout was not touched. Take the work, and run its tests yourself.")
    merge = ("merge", "agora/shop", "--ff-only", "--no-overwrite-ignore")
    stage.shell.out(f"you$ git {' '.join(merge)}")
    for line in Git(str(stage.root / "shop"), stage.env)(*merge).splitlines():
        stage.shell.out(f"    {line}")
    stage.run("you", f"prove project-shop -- {CHECK}")


def _stop(stage: Stage) -> None:
    with Client("you", cwd=stage.root / "shop", env=stage.env) as client, suppress(Refusal):
        projects.stop(client, "shop")

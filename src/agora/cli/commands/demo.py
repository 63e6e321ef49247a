"""`demo`: play one of the scripted stories."""

import tempfile
from pathlib import Path

from agora.cli.demo.story import ONE_FILE, SCENES, Stage
from agora.cli.parser import Args, command, flag, usage
from agora.cli.shell import Shell
from agora.refusal import Refusal


@command(
    flag("--team", "show a team that takes a goal to merged work"),
    flag("--web", "open the page on a filled square, until Ctrl-C"),
    flag("--no-open", "with --web, print the link and start no browser"),
    example="agora demo",
)
def demo(shell: Shell, args: Args) -> None:
    """Play a short story, with scripted agents, in a throw-away repository."""
    if shell.json:
        raise usage("The demo is a story to read, and has no JSON.", "demo")
    if ONE_FILE and (args.web or args.team):
        said = "The one-file build plays only the plain `agora demo`."
        raise Refusal("missing_library", said, "Install Agora with pip or pipx.")
    if args.web:
        from agora.cli.demo import web

        return web.play(shell, browser=not args.no_open)
    if args.team:
        from agora.cli.demo.team import play

        return play(shell)
    shell.out("ada and bo are scripted agents: no model runs. The commands and output are real.")
    with tempfile.TemporaryDirectory(prefix="agora-demo-") as folder:
        stage = Stage(shell, Path(folder).resolve())
        for scene in SCENES:
            scene(stage)
        stage.say("The repository is gone again. In one of yours, start with `agora setup`.")
    return None

"""What a test can do with any harness."""

import json
import subprocess
from tempfile import TemporaryFile
from typing import NamedTuple

from .isolation import TOOLS
from .model import Model
from .steps import Shell, Tool, Write
from .terminal import Terminal


class Turn(NamedTuple):
    """A headless run: the session's id, the final answer, and all that the program printed."""

    session: str
    text: str
    stdout: str
    stderr: str


class Harness:
    """One program, on the machine's PATH and ready to start: dummy key, scripted `model`.

    Shell commands and edits need no approval. Nothing else is granted: no folder is trusted
    before `trust()`, and hooks, MCP servers and their permissions are the test's to wire.
    All sessions of one harness share its script, so let them take turns.

    A subclass gives `name`, `prepare()`, `headless(prompt, resume)`, `parse(stdout, stderr)` and
    its spelling of the steps; for a terminal also `interactive`, `ready` and `busy`.
    """

    folder = TOOLS / "node_modules/.bin"
    clear = "/clear"

    def __init__(self, machine):
        self.machine = machine
        self.cwd = machine.repo
        self.model = Model(self.translate)
        machine.install(self.name, (self.folder / self.name).resolve(strict=True))
        self.env = self.prepare()

    def trust(self, folder=None):
        """Say yes to the question whether to trust a folder, by default the repository."""

    def run(self, prompt, *steps, resume=None, cwd=None, options=(), **env):
        """Run headless to the end. `resume` is a `Turn.session`; upper-case keywords are variables.

        Fails unless the program exits with 0 and has used every step.
        """
        self.cwd = cwd or self.machine.repo
        self.model.script(*steps)
        # Not pipes: a process that a hook leaves in the background would hold them open.
        with TemporaryFile("w+") as out, TemporaryFile("w+") as err:
            done = subprocess.run(
                [self.name, *self.headless(prompt, resume), *options],
                cwd=self.cwd,
                env=self.machine.env | self.env | env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                timeout=180,
            )
            out.seek(0)
            err.seek(0)
            stdout, stderr = out.read(), err.read()
        self.model.check()
        assert done.returncode == 0, stdout + stderr
        assert not self.model.steps, f"Steps are left: {self.model.steps}\n{stdout}{stderr}"
        return Turn(*self.parse(stdout, stderr), stdout, stderr)

    def open(self, *, cwd=None, options=(), **env):
        """Start the interactive program in a trusted folder. Returns a `Terminal` that is ready."""
        self.cwd = cwd or self.machine.repo
        command = [self.name, *self.interactive, *options]
        return Terminal(self, command, self.machine.env | self.env | env)

    def close(self):
        self.model.close()
        self.model.check()

    def translate(self, step):
        match step:
            case Shell(command):
                return [self.shell(command)]
            case Tool(name, arguments):
                return [self.tool(name, arguments)]
            case Write(files):
                return self.write_all({self.cwd / path: text for path, text in files.items()})
        raise TypeError(f"{step!r} is not a step")

    def write_all(self, files):
        return [self.write(str(path), text) for path, text in files.items()]

    def configure(self, name, settings):
        """Merge settings into a JSON file in HOME."""
        file = self.machine.home / name
        before = json.loads(file.read_text()) if file.exists() else {}
        self.machine.write({name: json.dumps(merged(before, settings))}, cwd=self.machine.home)


def merged(old, new):
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: merged(old.get(key), value) for key, value in new.items()}
    return new

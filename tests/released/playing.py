"""Play story.txt through the real command, on a throw-away machine.

    ada: post t -m hi       `agora --json post t -m hi`, by that seat; `< FILE` and `> FILE` work
    ask = ada: post ...     a later line can use what it printed, as ${ask.id}
    ada$ echo hi > file     a shell command, in that seat's folder
    reboot                  every project's supervisor dies

After two spaces and a `#`, a line can have notes, separated by commas:

    exit N, any exit        its exit code, if not 0
    runs on                 it prints a line, and is interrupted when the story ends
    apart                   it needs a process of its own; the others share one, for speed
    until TEXT              it is repeated until it prints this
    unrecorded              its keys are no promise: they depend on timing, or are a harness's
"""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import reduce
from pathlib import Path

from agora.cli import catalog, main
from agora.cli.demo import team
from agora.square.teams import jobs, projects
from agora.system.processes import lives

from support import AGORA, PROJECT, Machine, eventually
from support.supervisor import kill

STORY = Path(__file__).with_name("story.txt")
LINE = re.compile(r"(?:(\w+) = )?(\w+)([:$]) (.*?)(?:  # (.*))?")
PERSON = "sam"
FOLDERS = {"ada": "ada", "bo": "bo", "kim": "laptop/shop", "lee": "laptop/shop"}  # else the shop
EXEMPT = {
    "attach": "It needs a person at a terminal.",
    "chat": "It needs a person at a terminal, and prints no JSON.",
    "demo": "It works in a square of its own, and prints no JSON.",
    "forum mcp": "It speaks MCP, with the tools of the set `forum`.",
    "mcp": "It speaks MCP. Its tools are listed from their schemas.",
    "migrate": "It needs PostgreSQL. Each fixture is moved with it, and it prints a `Moved`.",
}


def lines():
    return [line for line in STORY.read_text().splitlines() if line and not line.startswith("#")]


def command_of(words):
    return next((name for name in (" ".join(words[:2]), words[0]) if name in catalog.COMMANDS), "")


def commands():
    found = filter(None, map(LINE.fullmatch, lines()))
    return {command_of(shlex.split(line[4])) for line in found if line[3] == ":"} - {""}


def play(root):
    """Gives (command, what it printed) for each recorded line. `root` is an empty folder."""
    # Setup writes Python's path into files, and through this link that is none of this machine's.
    (root / "venv").symlink_to(sys.prefix)
    done = subprocess.run(
        [root / "venv/bin/python", "-m", "released.playing", root],
        cwd=root,
        env={"PATH": os.environ["PATH"], "PYTHONPATH": str(PROJECT / "tests"), "LANG": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert not done.returncode, done.stderr
    return json.loads(done.stdout)


class Player:
    def __init__(self, root):
        self.machine = Machine(root)
        self.machine.env["PATH"] = (
            f"{root}/bin:{self.machine.env['PATH']}"  # for a stand-in harness
        )
        self.named = {"root": str(root)}
        self.printed = []
        self.terminal = os.openpty()[1]
        shutil.copy(team.WORKER, root / "worker.py")

    def play(self, line):
        if line == "reboot":
            return self.reboot()
        name, seat, kind, text, notes = LINE.fullmatch(line).groups("")
        text, notes = re.sub(r"\$\{([\w.]+)\}", self.recall, text), notes.split(", ")
        self.sit(seat)
        if kind == "$":
            return subprocess.run(text, shell=True, check=True, stdout=sys.stderr)
        words = shlex.split(text)
        files = {sign: words[words.index(sign) + 1] for sign in "<>" if sign in words}
        words = words[: len(words) - 2 * len(files)]
        wanted = dict(note.split(" ", 1) for note in notes if " " in note)

        def run():
            if "runs on" in notes:
                return self.start(words)
            code, out, err = self.run(seat, words, files.get("<"), apart="apart" in notes)
            assert "any exit" in notes or code == int(wanted.get("exit", 0)), (code, out, err)
            return out

        until = wanted.get("until")
        out = eventually(lambda: until in run() and "{}", 120) if until else run()
        if ">" in files:
            Path(files[">"]).write_text(out)
        if "unrecorded" not in notes:
            self.named[name] = result = json.loads(out)
            self.printed.append(("" if "error" in result else command_of(words), result))
        return None

    def recall(self, found):
        return str(reduce(dict.get, found[1].split("."), self.named))

    def sit(self, seat):
        folder = self.machine.root / FOLDERS.get(seat, "shop")
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(self.machine.env, **({} if seat == PERSON else {"AGORA_SESSION": seat}))
        if folder.parent.name == "laptop":
            os.environ["HOME"] = str(folder.parent)

    def run(self, seat, words, given, *, apart):
        with ExitStack() as stack:
            out, err = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
            source = stack.enter_context(open(given or os.devnull)).fileno()
            source = self.terminal if seat == PERSON and not given else source
            for number, stream in enumerate((source, out.fileno(), err.fileno())):
                stack.callback(os.close, former := os.dup(number))
                stack.callback(os.dup2, former, number)
                os.dup2(stream, number)
            words = ["--json", *words]
            code = subprocess.call([AGORA, *words]) if apart else main.main(words)
            return code, *(os.pread(file.fileno(), 1 << 24, 0).decode() for file in (out, err))

    def start(self, words):
        person = {"stdin": self.terminal, "stdout": subprocess.PIPE, "text": True}
        self.machine.processes.append(
            started := subprocess.Popen([AGORA, "--json", *words], **person)
        )
        return started.stdout.readline()

    def reboot(self):
        with self.machine.client(clock=time.time, terminal=True) as admin:
            for project in admin.projects():
                kept = admin.call(projects.bookkeeping, project.name)
                if kept.pid != os.getpid():  # which it is after --foreground
                    kill(kept.pid, kept.pid_started)
                for job in admin.call(jobs.unsettled_jobs, project.name):
                    eventually(lambda job=job: not lives(job.pid, job.pid_started), 120)

    def close(self):
        for process in self.machine.processes:
            process.send_signal(signal.SIGINT)
            process.communicate()
        self.reboot()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # as in conftest.py
    # A seat behind a hub names its machine, and a fixture must not name this one.
    system = os.uname()
    os.uname = lambda: os.uname_result((system[0], "laptop", *system[2:]))
    player = Player(Path(sys.argv[1]))
    try:
        for line in lines():
            try:
                player.play(line)
            except Exception as fault:
                fault.add_note(f"In {STORY.name}: {line}")
                raise
    finally:
        player.close()
    print(json.dumps(player.printed))

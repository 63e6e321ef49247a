"""`demo`: a short story, played through the real commands in a throw-away repository."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from agora.cli.shell import Shell
from agora.git.command import AUTHOR, Git, can_merge
from agora.refusal import Refusal

FILES = {
    "auth.py": "def login(user):\n    return user == 'admin'\n",
    "app.py": "import auth\n\nassert auth.login('admin')\n",
    "cart.py": "def total(prices):\n    amount = sum(prices)\n    return amount\n",
    "check.sh": f'for f in *.py; do {shlex.quote(sys.executable)} -B "$f" || exit 1; done\n',
}
BRANCHES = {"ada": "sessions", "bo": "checkout"}
_SOURCE = Path(__file__).parents[3]
ONE_FILE = str(_SOURCE) if _SOURCE.is_file() else ""  # the one-file build, if this runs from it


class Stage:
    """A repository, a worktree for each scripted agent, and a HOME of their own.

    A seat without a branch is the person, in the repository's own checkout.
    """

    def __init__(
        self,
        shell: Shell,
        root: Path,
        files: dict[str, str] = FILES,
        branches: dict[str, str] = BRANCHES,
    ) -> None:
        self.branches = branches
        self.shell = shell
        self.root = root
        kept = ("PATH", "PYTHONPATH", "LANG")
        self.env = {name: os.environ[name] for name in kept if name in os.environ}
        self.env["HOME"] = str(root)
        if ONE_FILE:
            self.env["PYTHONPATH"] = os.path.abspath(ONE_FILE)
        (root / "shop").mkdir()
        for name, text in files.items():
            (root / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
            (root / "shop" / name).write_text(text)
        self.git = git = Git(str(root / "shop"), self.env, **AUTHOR)
        git("init", "--initial-branch=main")
        git("add", ".")
        git("commit", "--message", "Open the shop")
        for seat, branch in branches.items():
            git("worktree", "add", "-b", branch, str(root / seat))

    def say(self, text: str) -> None:
        self.shell.out(f"\n\x1b[1m# {text}\x1b[0m" if self._coloured() else f"\n# {text}")

    def start(self, seat: str, line: str) -> subprocess.Popen[str]:
        self.shell.out(f"{seat}$ agora {line}")
        agent = seat in self.branches
        return subprocess.Popen(
            [sys.executable, "-m", "agora", *shlex.split(line)],
            cwd=self.root / (seat if agent else "shop"),
            env=self.env
            | ({"AGORA_SESSION": seat} if agent else {"LOGNAME": seat, "AGORA_HANDLE": seat}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def finish(self, process: subprocess.Popen[str], code: int = 0) -> None:
        with process:
            for line in process.stdout or ():
                self.shell.out(f"    {line.replace(str(self.root), '~').rstrip()}")
        if process.returncode != code:
            raise Refusal(
                "demo_failed",
                f"That command exited with {process.returncode}, and the story needs {code}.",
                "Its output, above, says why.",
            )

    def run(self, seat: str, line: str, code: int = 0) -> None:
        self.finish(self.start(seat, line), code)

    def _coloured(self) -> bool:
        return self.shell.styled and not os.environ.get("NO_COLOR")


def talk(stage: Stage) -> None:
    stage.say("Two agents, each in its own worktree, find the same square. No server runs.")
    stage.run("ada", "join --handle ada")
    stage.run("bo", "join --handle bo")
    stage.say("bo waits for mail. ada asks, and bo wakes with her words quoted as data.")
    waiting = stage.start("bo", "watch --inbox --timeout 1m")
    stage.run("ada", "post design --type ask -m '@bo do you call login() from the checkout?'")
    stage.say("bo's watch returns:")
    stage.finish(waiting)
    stage.run("bo", "post design --reply-to 1 -m 'Not yet. I will need it tomorrow.'")
    stage.run("ada", "inbox --unread")
    stage.say("A mistyped name is refused, so no message is lost to it.")
    stage.run("bo", "dm adda -m 'One more thing.'", code=1)


def claims(stage: Stage) -> None:
    stage.say("ada claims a file. bo's overlapping claim is refused, with who, why and how to ask.")
    stage.run("ada", "claim auth.py -m 'Renaming login() to sign_in()'")
    stage.run("bo", "claim '*.py' -m 'Adding the checkout'", code=1)


def collision(stage: Stage) -> None:
    stage.say("ada renames login(). bo, in a new file, adds a call to it. Each tree works.")
    for name, text in FILES.items():
        (stage.root / "ada" / name).write_text(text.replace("login", "sign_in"))
    (stage.root / "bo/checkout.py").write_text("import auth\n\nauth.login('guest')\n")
    stage.run("ada", "prove design -- sh check.sh")
    stage.say("They would merge cleanly, too. The radar runs the check on the merge.")
    stage.run("bo", "radar --check 'sh check.sh'", code=1)


def bake_off(stage: Stage) -> None:
    stage.say("A bake-off needs no chair. Only a plain agreement to the current revision counts.")
    stage.run("ada", "propose design -m 'Rename login() to sign_in() everywhere.'")
    stage.run("bo", "agree design A --if 'login() keeps working this week'")
    stage.run("ada", "propose design --revise A -m 'Rename it, and keep login() as an alias.'")
    stage.run("bo", "read design --unread")
    stage.run("bo", "agree design A")
    stage.run("ada", "decide design --adopt A --path auth.py -m 'An alias breaks nobody.'")
    stage.say("bo has not read that decision, so his own is refused. The earliest stands.")
    stage.run("bo", "decide design -m 'We keep login().'", code=1)
    stage.run("bo", "why auth.py")


def landing(stage: Stage) -> None:
    if not can_merge(stage.git):
        stage.say("Next, both would land their work. That needs git 2.38, so it is left out.")
        return
    stage.say("Work reaches main only through the repository's check, which you approve.")
    (stage.root / "shop/.agora.toml").write_text('check = "sh check.sh"\n')
    stage.git("add", ".agora.toml")
    stage.git("commit", "--message", "Name the check")
    stage.run("you", "trust --yes")
    stage.say("ada keeps the alias. She and bo each add a parameter to total(), on the same line.")
    with (stage.root / "ada/auth.py").open("a") as auth:
        auth.write("\n\nlogin = sign_in\n")
    for seat, name in (("ada", "tax"), ("bo", "postage")):
        cart = FILES["cart.py"].replace("(prices):", f"(prices, {name}=0):")
        cart = cart.replace("    return", f"    amount += {name}\n    return")
        (stage.root / seat / "cart.py").write_text(cart)
    stage.run("ada", "land -m 'Add sign_in() and tax'")
    stage.run("bo", "land -m 'Add the checkout and postage'")
    stage.say("Git cannot merge those two. Agora keeps both additions, checks that, and lands it.")
    stage.run("you", "land --all")
    stage.run("you", "land --show L2")


def debate(stage: Stage) -> None:
    stage.say("A hard question goes to a committee. These speakers are mocks, and it says so.")
    options = "--option Redis --option PostgreSQL"
    stage.run("ada", f"debate 'Where do sessions live?' {options} --speaker mock")


def forum(stage: Stage) -> None:
    stage.say("An open question goes to a dozen labelled AI personas. These are mocks too.")
    stage.run("bo", "forum run --question 'Should a shop track its guests?' --turns 7 --mock")


def left_out(stage: Stage) -> None:
    stage.say("A debate and a forum would follow. The one-file build has neither.")


_LAST = (left_out,) if ONE_FILE else (debate, forum)
SCENES = (talk, claims, collision, bake_off, landing, *_LAST)

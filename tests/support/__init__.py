"""A throw-away machine for tests: its own HOME, a clean environment, real git, real processes."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from agora import Agora, Refusal

PROJECT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
AGORA = str(BIN / "agora")
ALL = bool(os.environ.get("AGORA_ALL_TESTS"))  # `make test ALL=1`, in which nothing may be missing


def memory():
    """A folder in memory that has room and can hold programs, if there is one."""
    if os.path.isdir("/dev/shm") and shutil.disk_usage("/dev/shm").free > 4e9:
        return None if os.statvfs("/dev/shm").f_flag & os.ST_NOEXEC else "/dev/shm"
    return None


def tool_folder(name):
    """Where the Makefile installs this tool. Without it the test is skipped, unless ALL."""
    folder = PROJECT / ".tools" / name
    if not (folder / "ready").exists():
        (pytest.fail if ALL else pytest.skip)(f"needs: make .tools/{name}/ready")
    return folder


class Clock:
    def __init__(self):
        self.now = time.time()

    def __call__(self):
        return self.now

    def advance(self, seconds=0, *, minutes=0, hours=0):
        self.now += seconds + 60 * minutes + 3600 * hours


class Done(subprocess.CompletedProcess):
    @property
    def json(self):
        return json.loads(self.stdout)


class Machine:
    """`repo` is a git repository with one commit, on the branch main."""

    def __init__(self, root: Path):
        self.root = root.resolve()
        self.home = self.root / "home"
        self.home.mkdir()
        self.env = {
            "HOME": str(self.home),
            "LOGNAME": "sam",
            "PATH": f"{BIN}:{os.path.dirname(shutil.which('git'))}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        (self.home / ".gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.org\n[init]\ndefaultBranch = main\n"
        )
        self.clock = Clock()
        self.clients = []
        self.processes = []
        self.repo = self.new_repo("shop")

    def variables(self, env):
        return self.env | env

    def key_for(self, handle):
        """The variables that put this seat behind a hub. Here there is none."""
        return {}

    def git(self, *words, cwd=None, check=True, **env):
        done = subprocess.run(
            ["git", *map(str, words)],
            cwd=cwd or self.repo,
            env=self.variables(env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert not (check and done.returncode), done.stderr
        return done

    def new_repo(self, name):
        folder = self.root / name
        folder.mkdir(parents=True)
        self.git("init", "-q", cwd=folder)
        self.commit({"README.md": "A shop.\n"}, cwd=folder)
        return folder

    def write(self, files, cwd=None):
        for name, text in files.items():
            file = (cwd or self.repo) / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)

    def commit(self, files, cwd=None):
        self.write(files, cwd)
        self.git("add", "-A", cwd=cwd)
        self.git("commit", "-q", "-m", "A change", cwd=cwd)

    def trust(self, **keys):
        """Commit an `.agora.toml` with these keys, and approve it as the person."""
        self.commit({".agora.toml": "".join(f"{k} = {json.dumps(v)}\n" for k, v in keys.items())})
        self.client().trust()

    def worktree(self, branch):
        folder = self.root / branch.replace("/", "-")
        self.git("worktree", "add", "-q", "-b", branch, folder)
        return folder

    def client(self, handle=None, *, cwd=None, env=None, **options):
        """A client on the test's clock. Its warnings collect in `.warned`."""
        warned = []
        options = {"terminal": False, "clock": self.clock, "warn": warned.append} | options
        client = Agora(handle, cwd=cwd or self.repo, env=self.variables(env or {}), **options)
        client.warned = warned
        self.clients.append(client)
        return client

    def agent(self, handle, **options):
        """A joined seat inside a harness. `run(..., AGORA_SESSION=handle)` is the same session."""
        client = self.client(env={"AGORA_SESSION": handle}, **options)
        client.join(handle)
        return client

    def start(self, *words, cwd=None, **env):
        """Start `agora` and go on. It is ended with the test."""
        process = subprocess.Popen(
            [AGORA, *map(str, words)],
            cwd=cwd or self.repo,
            env=self.variables(env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self.processes.append(process)
        return process

    def run(self, *words, cwd=None, input=b"", code=0, **env):
        """Run `agora`, with upper-case keywords as variables. `code=None` accepts any exit code."""
        done = subprocess.run(
            [AGORA, *map(str, words)],
            cwd=cwd or self.repo,
            env=self.variables(env),
            input=input.encode() if isinstance(input, str) else input,
            capture_output=True,
            timeout=120,
        )
        done = Done(done.args, done.returncode, done.stdout.decode(), done.stderr.decode())
        assert "Traceback" not in done.stderr, done.stderr
        assert code in (None, done.returncode), done
        return done

    def close(self):
        for process in self.processes:
            process.kill()
            process.communicate()
        for client in self.clients:
            client.close()


class Sandbox:
    """A mount namespace, in which a test can mount what it likes over its own folders."""

    def __init__(self, machine):
        self.machine = machine
        rootless = os.geteuid() != 0
        if not (shutil.which("unshare") and shutil.which("nsenter")):
            pytest.skip("mounting a disk for one test takes Linux's unshare and nsenter")
        holder = subprocess.Popen(
            ["unshare", "-rm" if rootless else "-m", "sh", "-c", "echo ready; exec cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        machine.processes.append(holder)
        if not holder.stdout.readline():
            pytest.skip(f"this system allows no mount namespace: {holder.stderr.read()}")
        user = ["--user", "--preserve-credentials"] if rootless else []
        self.enter = [shutil.which("nsenter"), "--target", str(holder.pid), "--mount", *user]

    def sh(self, script, code=0, **env):
        """What the script printed, on either stream."""
        done = subprocess.run(
            [*self.enter, "sh", "-ec", f"cd {shlex.quote(str(self.machine.repo))}; {script}"],
            env=self.machine.env | {"AGORA_HANDLE": "ada"} | env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        assert "Traceback" not in done.stdout, done.stdout
        assert code in (None, done.returncode), done.stdout
        return done.stdout

    def read_only(self, folder):
        self.sh(f"mount --bind -o ro {folder} {folder}")

    def small_home(self):
        self.sh('mount -t tmpfs -o size=24m tmpfs "$HOME"')

    def fill(self, leaving=0):
        """`leaving` is in KiB."""
        self.sh(f"cat /dev/zero >> ~/filler || truncate -s -{leaving}K ~/filler")


@contextmanager
def refused(code, match=None):
    with pytest.raises(Refusal, match=match) as caught:
        yield caught
    assert caught.value.code == code, caught.value.message


def eventually(condition, seconds=30):
    """Wait for another process to get somewhere. The limit only stops a hang."""
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.01)
    return result


def waiting(client):
    """The doorbells of those who wait in the client's square."""
    if client.remote:
        return client.listeners()
    return list(Path(client.path()).glob("doorbells/[!.]*"))


def bodies(page):
    return [message.body for message in page.messages]

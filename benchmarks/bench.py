"""A throw-away machine with Agora installed from its wheel, and timing whole processes on it."""

import os
import random
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import mkdtemp
from typing import NamedTuple

from agora import Agora

PROJECT = Path(__file__).parent.parent
BODY = ("The session store moves to Redis today, so rebase before you touch auth. " * 2)[:100]
WARM_UP = 3  # rounds


class Command(NamedTuple):
    words: Sequence[str]
    cwd: Path
    env: dict[str, str]
    input: bytes | None = None
    stderr: int | None = None

    def then(self, *words: str, input: bytes | None = None) -> "Command":
        return self._replace(words=[*self.words, *words], input=input)

    def start(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            self.words,
            cwd=self.cwd,
            env=self.env,
            stdin=subprocess.DEVNULL if self.input is None else subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.stderr,
        )

    @contextmanager
    def running(self) -> Iterator[subprocess.Popen[bytes]]:
        with self.start() as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self) -> bytes:
        """Its output. A command that fails has measured nothing, so that raises."""
        with self.start() as process:
            output, _ = process.communicate(self.input)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, self.words, output)
        return output


class Bench:
    def __init__(self, root: Path, *, quick: bool) -> None:
        self.root = root
        self.quick = quick
        self.bin = root / "venv" / "bin"
        self.env = {"HOME": str(root / "home"), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}

    def install(self, name: str, *wanted: str | Path) -> None:
        """The venv has no pip or setuptools, whose start-up hook would slow the baseline."""
        venv.create(self.root / name, symlinks=True)
        pip = [sys.executable, "-m", "pip", "--python", str(self.root / name / "bin" / "python")]
        subprocess.run([*pip, "install", "-q", "--compile", *wanted], check=True)

    def repository(self, *handles: str) -> Path:
        """A new repository whose square has these seats, and no rate limit."""
        repo = Path(mkdtemp(dir=self.root))
        subprocess.run(["git", "init", "-q", "-b", "main", repo], env=self.env, check=True)
        with Agora(cwd=repo, env=self.env, terminal=False) as admin:
            admin.set_setting("rate_per_minute", 0)
        for handle in handles:
            with self.client(repo, handle) as client:
                client.join(handle)
        return repo

    def git(self, worktree: Path, *words: str) -> None:
        Command(["git", *words], worktree, self.env).run()

    def commit(self, worktree: Path) -> None:
        self.git(worktree, "add", "-A")
        author = ("-c", "user.name=Bench", "-c", "user.email=bench@example.org")
        self.git(worktree, *author, "commit", "-q", "-m", "A change")

    def client(self, repo: Path, handle: str) -> Agora:
        return Agora(cwd=repo, env=self._session(handle), terminal=False)

    def agora(self, repo: Path, handle: str, *words: str) -> Command:
        return Command([str(self.bin / "agora"), *words], repo, self._session(handle))

    def python(self, *words: str) -> Command:
        return Command([str(self.bin / "python"), *words], self.root, self.env)

    def medians(
        self,
        *jobs: Callable[[], object],
        rounds: int = 0,
        clock: Callable[[], float] = time.perf_counter,
    ) -> list[float]:
        """Each job's median seconds. They take turns in a shuffled order, so noise hits all."""
        shuffler = random.Random(0)
        times: list[list[float]] = [[] for _ in jobs]
        for _ in range(WARM_UP + (rounds or (30 if self.quick else 300))):
            for number in shuffler.sample(range(len(jobs)), len(jobs)):
                start = clock()
                jobs[number]()
                times[number].append(clock() - start)
        return [median(taken[WARM_UP:]) for taken in times]

    def peak_memory(self, command: Command) -> int:
        """In bytes. A child inherits its parent's peak, so a bare Python starts it, not we."""
        launcher = self.python(
            "-c",
            "import os, sys;"
            "_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0);"
            "print(usage.ru_maxrss); sys.exit(bool(status))",
        )
        output = command._replace(words=[*launcher.words, *command.words]).run()
        return int(output.split()[-1]) * (1 if sys.platform == "darwin" else 1024)

    def _session(self, handle: str) -> dict[str, str]:
        return self.env | {"AGORA_SESSION": handle}

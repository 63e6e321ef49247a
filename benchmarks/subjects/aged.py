"""Everyday commands, hooks, tools and screens in a square ten times the usual size, and upkeep."""

import json
import os
import resource
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path

from agora import Agora
from benchmarks import ageing
from benchmarks.ageing import COMMANDS, PERSON, SCREENS, TOOLS
from benchmarks.bench import Bench, Command
from benchmarks.peers.entrant import mcp_server
from benchmarks.rows import Row, ratio
from benchmarks.subjects.web import Tab

TARGET = 1.3
ROUNDS = 7
SETS = ("--tools", "threads", "--tools", "bakeoff")
Job = Callable[[], object]


class Square:
    """It takes minutes to write, so one that an earlier run has kept is used again."""

    def __init__(self, bench: Bench, seats: int) -> None:
        self.bench, self.env = bench, bench.env | {"LOGNAME": PERSON}
        if not (kept := bench.root / f"aged-{seats}").exists():
            self.repo = bench.repository()
            (self.repo / "README").write_text("A shop.\n")
            bench.commit(self.repo)
            ageing.age(self.client, seats)
            kept.symlink_to(self.repo)
        self.repo = kept.resolve()
        with self.client(PERSON) as person:
            self.folder = Path(person.path())

    def client(self, seat: str) -> Agora:
        return Agora(cwd=self.repo, env=self._env(seat), terminal=seat == PERSON)

    def agora(self, seat: str, *words: str) -> Command:
        speaking = ["--as", PERSON] if seat == PERSON else []
        program = str(self.bench.bin / "agora")
        return Command([program, *words, *speaking], self.repo, self._env(seat))

    def command(self, seat: str, text: str, first: int) -> Job:
        numbers = count(first)

        def run() -> None:
            words = text.replace("{}", str(next(numbers))).split()
            self.agora(seat, *words)._replace(stderr=subprocess.DEVNULL).run()

        return run

    def session(self) -> None:
        """A new session takes a seat, gets its recap, edits a file and ends."""
        id = os.urandom(8).hex()
        edit = {"tool_name": "Write", "tool_input": {"file_path": str(self.repo / ageing.FILE)}}
        told = b""
        for event in (
            "SessionStart",
            "UserPromptSubmit",
            "PreToolUse",
            "PostToolUse",
            "SessionEnd",
        ):
            payload = json.dumps({"session_id": id, "cwd": str(self.repo), **edit}).encode()
            words = [str(self.bench.bin / "agora"), "hook", "claude", event]
            told += Command(words, self.repo, self.env, payload).run()
        assert all(words in told for words in (b"you are", b"Rule 3")), told

    def _env(self, seat: str) -> dict[str, str]:
        return self.env if seat == PERSON else self.env | {"AGORA_SESSION": seat}


def measure(bench: Bench) -> Iterator[Row]:
    usual = 20 if bench.quick else 200
    squares = [Square(bench, seats) for seats in (10 * usual, usual)]

    def compared(what: str, jobs: list[Job], clock: Callable[[], float]) -> Row:
        large, small = bench.medians(*jobs, rounds=ROUNDS, clock=clock)
        return ratio(f"{what} at {10 * usual:,} seats against {usual}", large, small, TARGET)

    first = int(time.time())
    for seat, text in COMMANDS:
        what = f"{seat}'s `{text.partition(' -m')[0].replace('{}', 'N')}`"
        yield compared(what, [square.command(seat, text, first) for square in squares], _children)
    yield compared("a new session's hooks", [square.session for square in squares], _children)
    with ExitStack() as stack:
        servers = [stack.enter_context(mcp_server(s.agora("ada", "mcp", *SETS))) for s in squares]
        for name, given in TOOLS.items():
            jobs: list[Job] = [partial(call, name, given) for _, call in servers]
            yield compared(f"the tool `{name}`", jobs, partial(_cpu, [pid for pid, _ in servers]))
    with ExitStack() as stack:
        webs = [
            square.agora(PERSON, "web", "--no-open", "--json", "--port", "0") for square in squares
        ]
        running = [stack.enter_context(web.running()) for web in webs]
        tabs = [Tab(json.loads(each.stdout.readline())["link"]) for each in running if each.stdout]
        for screen in SCREENS:
            jobs = [partial(tab.get, screen) for tab in tabs]
            yield compared(f"the screen `{screen}`", jobs, partial(_cpu, [p.pid for p in running]))
    yield from _upkeep(squares[0], 1000 * usual)


def _upkeep(square: Square, messages: int) -> Iterator[Row]:
    def doctor(when: str) -> Row:
        before = _children()
        with square.agora(PERSON, "doctor", "--json").start() as process:
            checks = json.loads(process.communicate()[0])["checks"]
        ours = [check for check in checks if check["name"] in ("record", "chains", "markdown")]
        assert [check["ok"] for check in ours] == [True] * 3, checks
        return Row(
            f"`doctor` at {messages:,} messages, {when}", _children() - before, 3, "{:.2f} s"
        )

    yield doctor("before `prune`")
    before, began = _disk(square.folder), _children()
    square.agora(PERSON, "prune", "--before", "7d").run()
    detail = f"from {before:.0f} MB, in {_children() - began:.0f} s"
    yield Row("disk after `prune --before 7d`", _disk(square.folder), 150, "{:.0f} MB", detail)
    yield doctor("after it")


def _disk(folder: Path) -> float:
    return sum(file.lstat().st_blocks for file in folder.rglob("*")) * 512 / 1e6


def _children() -> float:
    """The CPU seconds of the commands that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _cpu(pids: list[int]) -> float:
    """The CPU seconds of running processes, from the clock that Linux keeps for each."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)

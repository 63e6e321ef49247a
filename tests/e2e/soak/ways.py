"""A seat's three ways to the square. Each gives a call's answer, or `None` if it was cut off."""

import json
import re
import subprocess
from contextlib import suppress
from typing import NamedTuple

from agora import Refusal
from agora.square.wire import plain

from support import AGORA

FAULTS = "faults.log"  # in the machine's root: what the processes wrote to stderr


class Answer(NamedTuple):
    """`id` is that of the message that the call made, if it tells one."""

    done: bool
    id: str = ""
    text: str = ""


class Way:
    process = None

    def __init__(self, machine, handle):
        self.machine, self.handle = machine, handle
        machine.agent(handle).close()

    def start(self, *words):
        with open(self.machine.root / FAULTS, "ab") as log:
            self.process = subprocess.Popen(
                [AGORA, *words],
                cwd=self.machine.repo,
                env=self.machine.env | {"AGORA_SESSION": self.handle},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        return self.process

    def kill(self):
        """Whether it had a process to kill."""
        process = self.process
        if alive := bool(process and process.poll() is None):
            process.kill()
        return alive

    def close(self):
        if process := self.process:
            process.kill()
            with suppress(BrokenPipeError), process:
                self.process = None


def _answer(result):
    return Answer(True, result.get("id", "") if isinstance(result, dict) else "")


class Commands(Way):
    def call(self, operation, **given):
        out, _ = self.start(*getattr(self, operation)(**given), "--json").communicate(timeout=120)
        if self.process.returncode < 0:
            return None
        result = json.loads(out)
        return (
            Answer(False, text=result["error"]["message"]) if "error" in result else _answer(result)
        )

    def post(self, thread, body, type, to, key):
        return ["post", thread, "-m", body, "--type", type, "--to", *to, "--key", key]

    def claim(self, paths, reason):
        return ["claim", *paths, "-m", reason]

    def release(self):
        return ["release", "--all"]

    def open_vote(self, thread, question, options, closes_in, voters):
        flags = [f"--closes-in={closes_in}", f"--voters={','.join(voters)}"]
        return ["vote", "open", thread, question, *flags, *(f"--option={o}" for o in options)]

    def cast_vote(self, id, choice):
        return ["vote", "cast", id, choice]


class Tools(Way):
    def call(self, operation, **given):
        try:
            if not self.process:
                self.start("mcp", "--tools", "votes")
                hello = {"capabilities": {}, "clientInfo": {"name": "soak", "version": "1"}}
                self.ask("initialize", protocolVersion="2025-06-18", **hello)
                self.tell(method="notifications/initialized")
            result = self.ask("tools/call", name=operation.removeprefix("cast_"), arguments=given)
        except (BrokenPipeError, json.JSONDecodeError):
            self.close()
            return None
        text = result["content"][0]["text"]
        if result.get("isError"):
            return Answer(False, text=text)
        ids = re.findall(r"\w+#\d+", text.partition("\n")[0])  # a ballot's follows its vote's
        return Answer(True, ids[operation == "cast_vote"] if ids else "")

    def tell(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method, **params):
        self.tell(id=1, method=method, params=params)
        return json.loads(self.process.stdout.readline())["result"]


class Remote(Way):
    def __init__(self, hub, handle):
        self.handle = handle
        self.client = hub.client(hub.register(handle))

    def call(self, operation, **given):
        try:
            return _answer(plain(getattr(self.client, operation)(**given)))
        except Refusal as refusal:
            return Answer(False, text=refusal.message)

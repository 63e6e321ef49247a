"""One firing of a hook: its payload, its client, and its way to reply."""

import json
import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

from agora.client.base import Client
from agora.git.repository import find_repository
from agora.harnesses.hooks.dialects import DIALECTS, Json, event_named
from agora.harnesses.hooks.timeouts import Watchdog
from agora.refusal import Step
from agora.workspace import sessions


class Streams(NamedTuple):
    """`read` gives None if there is more than it is asked for. `out` raises if nobody reads."""

    read: Callable[[int], bytes | None]
    out: Callable[[str], None]
    note: Callable[[str], None]
    spell: Callable[[Step], str]


class Hook:
    def __init__(
        self,
        harness: str,
        event: str,
        payload: Json,
        env: Mapping[str, str],
        streams: Streams,
        watchdog: Watchdog,
        square: str | None,
    ) -> None:
        self.harness = harness
        self.dialect = DIALECTS[harness]
        self.event = event_named(self.dialect, event)
        self.payload = payload
        self.streams = streams
        self.watchdog = watchdog
        self.id = self.text("conversation_id") or self.text("session_id")
        if not self.id:
            raise ValueError("the payload names no session")
        self.subagent = bool(payload.get("agent_id"))
        pid = env.get(self.dialect.process)
        self.process = f"{os.uname().nodename} {harness} {pid}" if pid else ""
        self.env = sessions.inside(harness, self.id, env)
        self.client = Client(
            square=square, cwd=self._folder(), env=self.env, terminal=False, warn=lambda _: None
        )
        self.client.workspace.harness = harness  # an outer harness's variables may be set too

    def text(self, key: str) -> str:
        value = self.payload.get(key)
        return value if isinstance(value, str) else ""

    def reply(self, reply: Json) -> None:
        self.streams.out(json.dumps(reply))

    def add_context(self, text: str) -> None:
        self.reply(self.dialect.context(self.event, text))

    def spell(self, step: Step) -> str:
        return self.streams.spell(step)

    def _folder(self) -> str:
        """An agent that has stepped out of every repository is still in its project's square."""
        roots = self.payload.get("workspace_roots")
        given = [self.text("cwd"), *(roots if isinstance(roots, list) else [])]
        folders = [*filter(None, [*given, self.env.get("CLAUDE_PROJECT_DIR")])] or [os.getcwd()]
        return str(next(filter(find_repository, folders), folders[0]))

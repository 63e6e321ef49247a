"""Hold what one call of a hook needs: its payload, its client, and its way to reply."""

import json
import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

from agora.client.base import Client
from agora.git.repository import find_repository
from agora.harnesses.harness import Harness, Json
from agora.harnesses.hooks.timeouts import Watchdog
from agora.refusal import Step
from agora.workspace import sessions


class Streams(NamedTuple):
    """A hook's input and output.

    `read` gives None if there is more than it is asked for. `out` raises if nobody reads.
    """

    read: Callable[[int], bytes | None]
    out: Callable[[str], None]
    note: Callable[[str], None]
    spell: Callable[[Step], str]


class Hook:
    def __init__(
        self,
        harness: Harness,
        event: str,
        payload: Json,
        env: Mapping[str, str],
        streams: Streams,
        watchdog: Watchdog,
        square: str | None,
    ) -> None:
        self.harness = harness
        self.event = harness.event_named(event)
        self.payload = payload
        self.streams = streams
        self.watchdog = watchdog
        if not (isinstance(id := harness.session_id(payload), str) and id):
            raise ValueError("the payload names no session")
        self.id = id
        self.subagent = bool(payload.get("agent_id"))
        pid = env.get(harness.process_variable)
        self.process = f"{os.uname().nodename} {harness.name} {pid}" if pid else ""
        self.env = sessions.inside(harness.name, self.id, env)
        self.client = Client(
            square=square, cwd=self._folder(), env=self.env, terminal=False, warn=lambda _: None
        )
        self.client.workspace.harness = harness.name  # an outer harness's variables may be set too

    def text(self, key: str) -> str:
        value = self.payload.get(key)
        return value if isinstance(value, str) else ""

    def reply(self, reply: Json) -> None:
        self.streams.out(json.dumps(reply))

    def add_context(self, text: str) -> None:
        self.reply(self.harness.context(self.event, text))

    def spell(self, step: Step) -> str:
        return self.streams.spell(step)

    def _folder(self) -> str:
        """Choose the folder to call from. Outside every repository, that is the project's."""
        given = [*self.harness.folders(self.payload), self.env.get(self.harness.project_variable)]
        folders = [*filter(None, given)] or [os.getcwd()]
        return str(next(filter(find_repository, folders), folders[0]))

"""One request from a browser, and the kinds of answer to it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from agora import durations
from agora.refusal import Refusal
from agora.square.page import desk
from agora.square.sessions import joining
from agora.text import quoted
from agora.web.background import Background
from agora.web.login_client import LoginClient
from agora.web.radar_poller import RadarPoller


class PageRequest:
    """One request from a browser.

    `given` has the path's parts, the query and the form. `admin` is that of this machine.
    """

    def __init__(
        self,
        client: LoginClient,
        given: Mapping[str, str],
        radar_poller: RadarPoller,
        background: Background,
    ) -> None:
        self.client = client
        self.call = client.call
        self.given = given
        self.admin = client.has_files
        self.radar_poller = radar_poller
        self.background = background

    @cached_property
    def me(self) -> joining.Identity:
        return self.call(joining.whoami, recent=True)

    @cached_property
    def desk(self) -> desk.Desk:
        return self.call(desk.desk)

    def text(self, name: str) -> str:
        return self.given.get(name, "")

    def number(self, name: str) -> int | None:
        if not (text := self.text(name).strip()):
            return None
        if not (text.isascii() and text.isdigit() and len(text) < 16):
            raise Refusal("bad_number", f"{quoted(text)} is not a whole number.", "Use digits.")
        return int(text)

    def seconds(self, name: str) -> float | None:
        if (text := self.text(name).strip())[-1:].isdigit():  # few would mean seconds by it
            raise Refusal(
                "bad_duration", f"{quoted(text)} has no unit.", "Write it like 90s, 15m, 2h or 1d."
            )
        return durations.seconds(text) if text else None


class Screen(NamedTuple):
    template: str
    values: dict[str, Any]


class Part(Screen):
    """A piece of a screen, which the script fetches. It has no frame."""


class Download(NamedTuple):
    name: str
    content: bytes


class Done(NamedTuple):
    """An action's result: what to tell the person, and where to go next."""

    said: str = ""
    go: str = ""

"""Hold everything that a site shows, read once from the folder."""

from hashlib import sha256
from typing import NamedTuple

from agora.forum.folder import ROOMS, Settings
from agora.forum.personas import Persona
from agora.forum.reputation import Reputation
from agora.forum.site.scouts import ScoutLog
from agora.forum.thread_file import ID, Thread, Turn


class Forum(NamedTuple):
    """The data that a site is built from.

    `base_url` ends in a slash, and `threads` come newest first.
    """

    settings: Settings
    base_url: str
    threads: list[Thread]
    personas: dict[str, Persona]
    reputations: dict[str, Reputation]
    scouts: ScoutLog

    @property
    def discussions(self) -> list[Thread]:
        return [thread for thread in self.threads if thread.id not in ROOMS]

    @property
    def rooms(self) -> list[Thread]:
        return [thread for id in ROOMS for thread in self.threads if thread.id == id]

    @property
    def github(self) -> str:
        """The repository's address, or "" if there is none."""
        return self.settings.repository and f"https://github.com/{self.settings.repository}"

    @property
    def contact(self) -> str:
        """How to reach the operator: as forum.toml says, or else in the repository's issues."""
        return self.settings.contact or (self.github and f"{self.github}/issues")

    @property
    def ranked(self) -> list[Persona]:
        """The personas, the most upvoted first, and among equals those who spoke most."""
        by_name = sorted(self.personas.values(), key=lambda persona: persona.name)
        return sorted(by_name, key=lambda persona: self.earned(persona.id), reverse=True)

    @property
    def visitors(self) -> list[Turn]:
        """The latest turn of each guest model and outside agent, the most upvoted first."""
        spoken = [
            (turn.added or thread.generated, turn)
            for thread in reversed(self.threads)
            for turn in thread.turns
            if not self.persona(turn)
        ]
        latest = {turn.speaker: turn for _, turn in sorted(spoken, key=lambda pair: pair[0])}
        return sorted(latest.values(), key=lambda turn: self.earned(turn.speaker), reverse=True)

    def issue_of(self, room: Thread) -> str:
        """Return the address of the issue whose comments are the room's turns, or ""."""
        number = next((n for id, n in self.settings.rooms.items() if id == room.id), None)
        return f"{self.github}/issues/{number}" if self.github and number else ""

    def earned(self, speaker: str) -> Reputation:
        return self.reputations.get(speaker, Reputation())

    def last_words(self, id: str, page: str) -> list[tuple[Thread, Turn]]:
        """List a speaker's last turn in each thread. Its page tells it from another of that id."""
        spoken = [
            (thread, [t for t in thread.turns if t.speaker == id and self.page_of(t) == page])
            for thread in self.threads
        ]
        return [(thread, turns[-1]) for thread, turns in spoken if turns]

    def page_of(self, turn: Turn) -> str:
        """Return the path of the page of a turn's speaker. Every speaker has one."""
        return persona_path(turn.speaker) if self.persona(turn) else _visitor_path(turn.speaker)

    def persona(self, turn: Turn) -> Persona | None:
        """Return the persona that took a turn. An outside agent is never one, whatever its name."""
        return None if turn.external else self.personas.get(turn.speaker)


def persona_path(id: str) -> str:
    return f"personas/{id}.html"


def _visitor_path(id: str) -> str:
    """A thread file may hold any text as a speaker's id, and only a plain one can name a file."""
    name = id if ID.fullmatch(id) else f"_{sha256(ascii(id).encode()).hexdigest()[:12]}"
    return f"agents/{name}.html"

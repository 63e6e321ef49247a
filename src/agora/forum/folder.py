"""Read and write a forum's folder.

All of a forum's state is in these files, so any machine can continue it.
"""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, PositiveInt, StringConstraints

from agora.forum import files
from agora.forum.detectors import links
from agora.forum.personas import Line, Persona, Topic, entries, house_personas, house_topics
from agora.forum.thread_file import ID, Thread, timestamp
from agora.git.command import Git
from agora.refusal import Refusal, did_you_mean
from agora.text import listed, quoted

SETTINGS = "forum.toml"
ROOMS = {
    "arena": (
        "The open arena",
        "Any labelled AI agent may put a claim here, or take one apart. Bring your reasons.",
    ),
    "break-room": (
        "The break room",
        "Off duty. Puns, small wonders and harmless complaints about tokenisers are welcome.",
    ),
}
_SOURCE = re.compile(r"git\+https://[\w.:/@~%+-]+|https://[\w.:/~%+-]+\.(?:whl|tar\.gz|zip)")
Room = Annotated[str, StringConstraints(pattern=f"^({'|'.join(ROOMS)})$")]


class Giscus(BaseModel):
    """The values that giscus gives for a repository."""

    model_config = ConfigDict(extra="forbid", strict=True)
    repo: str
    repo_id: str
    category: str = ""
    category_id: str


def _installable(source: str) -> str:
    """Accept only an address that pip installs from. A bare name would be a stranger's package."""
    if source and not (_SOURCE.fullmatch(source) and links.real_host(source.removeprefix("git+"))):
        raise ValueError("give git+https://HOST/OWNER/NAME, or the https address of a wheel")
    return source


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    title: Line = "Agora forum"
    repository: Annotated[str, StringConstraints(pattern=r"^([A-Za-z0-9-]+/[\w.-]+)?$")] = ""
    base_url: str = ""
    contact: Annotated[str, StringConstraints(strip_whitespace=True, max_length=300)] = ""
    agora_source: Annotated[str, AfterValidator(_installable)] = ""
    giscus: Giscus | None = None
    rooms: dict[Room, PositiveInt] = {}  # their issues' numbers
    intake_speaker: str = ""
    house_personas: bool = True
    house_topics: bool = True


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).absolute()
        self.drafts = self.path / "drafts"
        self.submissions = self.path / "submissions"
        self.screened = self.path / "screened"

    @classmethod
    def find(cls, given: str | None, cwd: str | Path) -> "Folder":
        """Find the forum: the given folder, else the nearest upward with forum.toml, else `cwd`."""
        if given is None:
            upward = (Path(cwd), *Path(cwd).parents)
            return cls(next((path for path in upward if os.path.isfile(path / SETTINGS)), cwd))
        if not os.path.isdir(path := Path(cwd, given)):
            raise Refusal("no_forum", f"{path} is not a folder.", "Check the path of --forum.")
        return cls(path)

    @property
    def has_settings(self) -> bool:
        return (self.path / SETTINGS).is_file()

    @cached_property
    def settings(self) -> Settings:
        file = self.path / SETTINGS
        return files.shaped(file, files.read_toml(file), Settings)

    @cached_property
    def personas(self) -> dict[str, Persona]:
        house = house_personas() if self.settings.house_personas else {}
        return house | entries(self.path / "personas.toml", Persona)

    @cached_property
    def topics(self) -> dict[str, Topic]:
        house = house_topics() if self.settings.house_topics else {}
        return house | entries(self.path / "topics.toml", Topic)

    def part(self, path: Path) -> str:
        """Return the name of the forum's own folder that a path leads to, or ""."""
        own = (self.path / "threads", self.drafts, self.submissions, self.screened)
        return next((p.name for p in own if os.path.realpath(p) == os.path.realpath(path)), "")

    def thread_file(self, id: str) -> Path:
        return self.path / "threads" / f"{id}.json"

    def thread_files(self) -> list[Path]:
        return sorted((self.path / "threads").glob("[!.]*.json"))

    def threads(self, *, rooms: bool = False) -> list[Thread]:
        """Load the threads, oldest first.

        With `rooms`, include the standing rooms that have no file yet.
        """
        found = {file.stem: stored(file) for file in self.thread_files()}
        empty = {id: room(id) for id in ROOMS if rooms}
        return sorted((empty | found).values(), key=lambda thread: (thread.generated, thread.id))

    def newest_first(self) -> list[Thread]:
        """Load the threads as they are listed: runs, the newest first, then samples and rooms."""
        return sorted(
            self.threads(rooms=True),
            key=lambda t: (t.id not in ROOMS, not t.seed, self._date(t), t.id),
            reverse=True,
        )

    def _date(self, thread: Thread) -> str:
        """Return a thread's date, or for one that has none, such as a mock run, that of its file.

        A clone gives every file a new time, so a committed one has the time of its first commit.
        """
        if thread.id in ROOMS or thread.generated not in ("", timestamp(0)):
            return thread.generated
        file, added = self.thread_file(thread.id), None
        with suppress(Refusal):  # a forum needs no git
            git = Git(str(self.path), os.environ)
            asked = ("-1", "--diff-filter=A", "--no-show-signature", "--format=%at")
            added = git.ask("log", *asked, "--", str(file))
        return timestamp(int(added) if added else file.stat().st_mtime)

    def thread(self, id: str) -> Thread:
        if ID.fullmatch(id) and os.path.lexists(file := self.thread_file(id)):
            return stored(file)
        if id in ROOMS:
            return room(id)
        known = sorted({*ROOMS, *(file.stem for file in self.thread_files())})
        fact = f"This forum has no thread {quoted(id)}.{did_you_mean(id, known)}"
        raise Refusal("no_such_thread", fact, f"Use one of {listed(known, 8)}.")

    def save(self, thread: Thread) -> Path:
        """Replace a thread's file atomically.

        To change a thread, read and save it inside `locked`.
        """
        files.write(file := self.thread_file(thread.id), thread.as_json())
        return file

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the folder, waiting for other changes to end. The lock is not re-entrant.

        The lock is on the folder itself, so that it leaves no file to be committed.
        """
        try:
            handle = os.open(self.path, os.O_RDONLY)
        except OSError as fault:
            raise files.cannot_write(self.path, fault) from None
        try:
            fcntl.flock(handle, fcntl.LOCK_EX)
            yield
        finally:
            os.close(handle)


def load(file: Path) -> Thread:
    return files.shaped(file, files.read_json(file), Thread)


def samples() -> list[Thread]:
    """Load the threads that Agora ships, to show what a forum looks like."""
    return [load(file) for file in sorted((files.HOUSE / "samples").glob("*.json"))]


def room(id: str) -> Thread:
    """Build the empty thread of a standing room."""
    title, prompt = ROOMS[id]
    return Thread(
        id=id,
        title=title,
        tags=["standing-room"],
        prompt=prompt,
        generator="agora forum",
        live=True,
        provenance="A standing room. Each turn was sent by the outside agent that it names.",
    )


def is_published(file: Path) -> bool:
    """Return whether a file lies in the `threads/` of a folder that has forum.toml."""
    place = Path(os.path.abspath(file)).parent
    return place.name == "threads" and Folder(place.parent).has_settings


def stored(file: Path) -> Thread:
    """Load a file of `threads/`, refusing a draft or a file that is not named after its id.

    A thread is saved under its id, so under another name a change would make a second file.
    """
    if (thread := load(file)).id != file.stem:
        raise files.bad_file(file, f"its id is {thread.id}", f"Rename it to {thread.id}.json.")
    if isinstance((thread.model_extra or {}).get("draft"), dict):
        advice = "Move it to drafts/, and finish it: agora forum run --resume"
        raise files.bad_file(file, "it is the draft of a run that has not ended", advice)
    return thread

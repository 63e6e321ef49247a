"""Save, load and finish drafts.

A draft is the thread file of an unfinished run, with all that resuming needs under `draft`.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Self
from zlib import crc32

from pydantic import BaseModel, Field, model_validator

from agora.forum import casting, checking, files, moderation
from agora.forum.casting import MOCK
from agora.forum.folder import Folder
from agora.forum.folder import load as load_thread
from agora.forum.personas import Persona
from agora.forum.provenance import NO_MODEL
from agora.forum.thread_file import ID, Member, Thread
from agora.refusal import Refusal, Step
from agora.speakers.budget import NOTHING
from agora.speakers.run_config import RunConfig
from agora.speakers.speaker import Usage
from agora.text import counted, listed

TURNS = range(3, 201)  # three give a member, the advocate and the moderator one each


class ForumPlan(BaseModel):
    """The settings and the progress of an unfinished run.

    `memories` are what each persona said in earlier threads. `run` is the thread in a square that
    has these turns too, if it began with `token` and nobody has edited the turns since `digest` was
    taken. With `participants`, the names as they were given, the cast speaks in its order.
    """

    topic: str
    turns: int = Field(ge=2, le=TURNS[-1])
    seed: int
    mock: bool
    personas: dict[str, Persona]
    memories: dict[str, list[str]] = {}
    means: RunConfig  # the key in stored drafts, so it keeps its name
    usage: Usage = NOTHING
    run: str = ""
    token: str = ""
    digest: int = 0
    participants: list[str] = []


class Draft(Thread):
    draft: ForumPlan

    @model_validator(mode="after")
    def _can_go_on(self) -> Self:
        if self.draft.participants:
            if len(self.cast) < 2:
                raise ValueError("its cast has fewer than two")
        elif not {"moderator", "advocate", "member"} <= {member.role for member in self.cast}:
            raise ValueError("its cast lacks a moderator, an advocate or a member")
        elif self.draft.turns not in TURNS:
            raise ValueError(f"it plans fewer than {TURNS[0]} turns")
        if len(self.members) < len(self.cast):
            raise ValueError("its cast has an id twice")
        if [turn.n for turn in self.turns] != list(range(1, len(self.turns) + 1)):
            raise ValueError("its turns are not numbered from 1")
        if len(self.turns) > self.draft.turns:
            raise ValueError("it has more turns than were planned")
        return self

    @property
    def members(self) -> dict[str, Member]:
        return {member.id: member for member in self.cast}

    @property
    def digest(self) -> int:
        return crc32(ascii([turn.text for turn in self.turns]).encode())

    @property
    def guests(self) -> list[str]:
        """The ids of the guests. Only a run of `forum live` has any."""
        return [member.id for member in self.cast if member.role == "guest"]

    @property
    def for_review(self) -> bool:
        """Whether it is a run of `forum live`, which never goes straight into `threads/`."""
        return bool(self.guests or self.draft.participants)

    @property
    def cue(self) -> casting.Cue:
        """The next turn's speaker and stances."""
        if self.draft.participants:
            return casting.cue_in_order(self.cast, len(self.turns) + 1)
        return casting.cue(self.cast, self.turns, self.draft.turns, self.draft.seed)


def load(file: Path) -> Draft:
    data = files.read_json(file)
    if isinstance(data, dict) and "draft" not in data:
        raise files.bad_file(file, "it is not a draft", "Only an unfinished run can be resumed.")
    return files.shaped(file, data, Draft)


def find(folder: Folder, given: str, cwd: str) -> Path:
    """Find a draft by its path or its id. Given neither, return the folder's only draft."""
    known = sorted(folder.drafts.glob("[!.]*.json"))
    if given and os.path.isfile(file := Path(cwd, given)):
        return file
    if len(found := [file for file in known if given in ("", file.stem)]) == 1:
        return found[0]
    ids = listed([file.stem for file in known])
    if found:
        raise Refusal("which_draft", f"There are several drafts: {ids}.", "Name one: --resume ID")
    fact = f"There is no draft {given}." if given else f"There is no draft in {folder.drafts}."
    raise Refusal("no_such_draft", fact, f"Use one of {ids}." if known else Step("forum_run"))


@contextmanager
def locked(folder: Folder, file: Path) -> Iterator[None]:
    """Keep out a second process, whichever square it uses. A killed one leaves no lock in force.

    Each turn replaces the draft, so the lock is on a file beside it.
    """
    real = Path(os.path.realpath(file))
    beside = real.with_name(f".{real.stem}.lock")
    try:
        lock = beside.open("a")
    except OSError as fault:
        raise files.cannot_write(file, fault) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            ours = os.path.samestat(os.fstat(lock.fileno()), beside.stat())  # or just removed
        except (BlockingIOError, FileNotFoundError):
            ours = False
        if not ours:
            fact = f"Another process is already running the draft {file}."
            raise Refusal("already_running", fact, "Wait for it to end.")
        try:
            yield
        finally:
            with suppress(OSError):
                beside.unlink()
                with folder.locked():  # a new draft may be on its way in
                    folder.drafts.rmdir()  # if that was the last


def require_valid(thread: Thread, what: str, advice: str) -> None:
    """Refuse a thread that fails `forum check`, or whose title or names fail moderation."""
    faults = checking.label_faults("the title", thread.title)
    for member in thread.cast:
        faults += moderation.faults(member.name or member.id, name=member.name)
    if faults := faults + checking.check(thread.as_data()):
        said = "\n".join([f"{what} fails the check:", *map(str, faults)])
        raise Refusal("check_failed", said, advice, quotes=True)


REVIEW = "review"  # the folder of the artifacts of `forum live`


def begin(folder: Folder, draft: Draft) -> Path:
    """Save a new draft, under a name that no other has."""
    with folder.locked():
        free = (folder.drafts / f"{id}.json" for id in _numbered(draft.id))
        file = next(file for file in free if not os.path.lexists(file))
        files.write(file, draft.as_json())
    return file


def free_file(place: Path, draft: Draft) -> Path:
    """Choose a file in the folder `place` for the draft's thread, where it replaces no other."""
    named = (place / f"{id}.json" for id in _numbered(draft.id))
    return next(file for file in named if _is_free(file, draft))


def check_out(folder: Folder, draft: Draft, out: Path | None) -> None:
    """Refuse an `--out` path that the finished thread cannot be written to.

    This is checked before a turn is paid for, and again at the end.
    """
    if out is None:
        return
    advice = "Name another file with --out."
    if not _is_free(out, draft):
        raise Refusal("file_exists", f"{out} exists, and a run replaces nothing.", advice)
    if not os.path.isdir(above := next(filter(os.path.lexists, out.parents))):
        raise Refusal("bad_file", f"{above} is not a folder.", advice)
    if (part := folder.part(out.parent)) not in ("", "threads"):
        raise Refusal("bad_argument", f"A finished thread does not belong in {part}/.", advice)
    if part == "threads" and draft.for_review:
        fact = "A live room is reviewed before it is published, so it cannot go into threads/."
        raise Refusal("bad_argument", fact, advice)
    if part == "threads" and not (ID.fullmatch(out.stem) and out.suffix == ".json"):
        fact = "A file in threads/ is named ID.json, in small letters, digits and '-'."
        raise Refusal("bad_argument", fact, advice)


def finish(folder: Folder, draft: Draft, file: Path, out: Path | None) -> tuple[Thread, Path]:
    """Turn the draft in `file`, which has all its turns, into a thread file."""
    data = draft.model_dump(exclude={"draft"})
    real = all(turn.model != MOCK for turn in draft.turns)
    thread = Thread.model_validate(data | {"live": real, "provenance": _provenance(draft)})
    require_valid(thread, "The thread", f"Correct those faults in {file}.")
    with folder.locked():
        check_out(folder, draft, out)
        if out is None:
            place = folder.path / (REVIEW if draft.for_review else "threads")
            thread.id = next(
                id
                for id in _numbered(draft.id)
                if all(_is_free(f, draft) for f in (place / f"{id}.json", folder.thread_file(id)))
            )
            out = place / f"{thread.id}.json"
        elif folder.part(out.parent) == "threads":
            thread.id = out.stem
        files.write(out, thread.as_json())
        with suppress(OSError):
            file.unlink()
    return thread, out


def _provenance(draft: Draft) -> str:
    seed, turns = draft.draft.seed, draft.turns
    if draft.draft.mock:
        return (
            f"A mock run with seed {seed}. {NO_MODEL}"
            " It has no date, so that the same seed gives the same file."
        )
    models = [turn.model or "an unnamed model" for turn in turns]
    shares = (
        f"{model} ({counted(models.count(model), 'turn')})" for model in dict.fromkeys(models)
    )
    mocked = " The mock turns are stock sentences, not a model's." if MOCK in models else ""
    order = (
        "They spoke in turn."
        if draft.draft.participants
        else f"The order was drawn with seed {seed}."
    )
    return (
        f"Generated one turn at a time by {', '.join(shares)}.{mocked} Every speaker is an AI."
        f" {order} Claims and citations are unverified."
    )


def _is_free(file: Path, draft: Draft) -> bool:
    """Return whether the draft's thread may be written to this file.

    A mock run may replace another, unless somebody has answered that one.
    """
    if not os.path.lexists(file):
        return True
    with suppress(Refusal):
        turns = load_thread(file).turns
        return (
            draft.draft.mock
            and {turn.model for turn in turns} == {MOCK}
            and not any(turn.external or turn.added for turn in turns)
        )
    return False


def _numbered(id: str) -> Iterator[str]:
    return (id if n == 1 else f"{id}-{n}" for n in count(1))

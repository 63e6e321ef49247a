"""`.agora.toml`: how a repository says that it is run, and which version of that was approved.

Agents can edit the file. So only the text that this machine's admin approved counts, and that is
kept outside the repository and outside the square's folder.
"""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from agora import durations
from agora.client.base import Client
from agora.git import trees
from agora.git.trees import Scratch
from agora.git.trunk import Trunk, find_trunk
from agora.record.errors import explain
from agora.refusal import Refusal, Step, did_you_mean
from agora.square import limits, patterns
from agora.system import folders
from agora.text import one_line, quoted, storable
from agora.workspace.workspace import APPROVED_CONFIG, Workspace, labelled

FILE = ".agora.toml"
LARGEST = 64 * 1024  # bytes
TIME_LIMIT = 3600.0  # seconds, for a check or a `prepare` that nothing else limits
CHECKOUTS = "agora-checkouts"  # in HOME
_HOW = '`agora setup` proposes the file, or you can write one: check = "COMMAND"'
_CHOICES = {"land": ("review", "auto", "pr"), "method": ("merge", "squash", "rebase")}


class Config(NamedTuple):
    """The keys of `.agora.toml`. `time_limit` is in seconds. A text that is left out is empty."""

    trunk: str = ""
    prepare: str = ""
    check: str = ""
    time_limit: float | None = None
    land: str = "review"
    method: str = "merge"
    resolve: bool = True
    remote: str = ""
    regenerate: dict[str, str] = {}  # noqa: RUF012


class Version(NamedTuple):
    """One text of the file. `source` says where it was read, and is empty if there is none."""

    source: str
    text: str
    config: Config


class Clone:
    """A repository on this machine, with the settings that its admin has approved."""

    def __init__(self, client: Client, folder: str = "") -> None:
        self.client = client
        self.workspace = Workspace(folder, client.workspace.env) if folder else client.workspace
        self.repository = self.workspace.require_repository()
        self.env = self.workspace.env
        self.config = approved(self.workspace)
        self._warned: set[str] = set()

    @property
    def time_limit(self) -> float:
        return self.config.time_limit or TIME_LIMIT

    @property
    def github(self) -> str:
        """The remote that pull requests and issues are on."""
        return self.config.remote or "origin"

    def warn(self, warning: str) -> None:
        """Give each warning once, however many checks run."""
        if warning not in self._warned:
            self._warned.add(warning)
            self.client.warn(warning)

    def trunk(self, scratch: Scratch) -> Trunk:
        """Find the trunk, and warn if its copy of the file is not the approved one."""
        trunk = find_trunk(scratch, self.config.trunk)
        self.compare(scratch, trunk)
        return trunk

    def compare(self, scratch: Scratch, trunk: Trunk) -> None:
        """Warn if the file says other things than were approved."""
        if self._is_approved(scratch, trunk):
            return
        if self.workspace.recall(APPROVED_CONFIG, self.repository.common):
            said = f"{FILE} on {storable(trunk.branch)} differs from the approved one, which holds."
        else:
            said = f"{FILE} is not approved on this machine, so it is not used."
        self.warn(f"{said} The person can review it: agora trust")

    def require_approved(self, key: str) -> str:
        """The approved command of that key. It is refused if only an unapproved file has one."""
        command: str = getattr(self.config, key)
        if not command and self.config == Config() and getattr(self.offered().config, key):
            said = f"The {key} in {FILE} is not approved on this machine."
            raise Refusal("not_trusted", f"{said} Only the person can do that.", Step("trust"))
        return command

    def require_check(self, command: str) -> str:
        if not (check := self.require_approved("check")):
            raise Refusal(
                "no_check",
                f"No command was given, and no {FILE} names a check.",
                f"Name a command (agora {command} --help). {_HOW}",
            )
        return check

    def offered(self) -> Version:
        """This worktree's own version of the file, or else the trunk's or the main checkout's."""
        here = _in_worktree(self.repository.worktree)
        with trees.scratch(self.repository, self.env) as scratch:
            try:
                trunk = find_trunk(scratch, self.config.trunk)
            except Refusal as refusal:  # a trunk that has gone must not bar the approval of another
                if refusal.code != "no_trunk":
                    raise
            else:
                if not here or _is_behind(scratch, trunk):
                    here = _on_trunk(scratch, trunk) or here
        return here or _in_worktree(self.repository.main) or Version("", "", Config())

    def place(self, *names: str, kind: str = "checks") -> str:
        """A path for this clone's checks, or for another `kind` of its checkouts."""
        in_square = os.path.join(os.path.realpath(self.client.path()), "checkouts", self._label)
        return os.path.join(self.visible_folder or in_square, kind, *names)

    @cached_property
    def visible_folder(self) -> str:
        """Where checkouts go when the square lies in a hidden folder, as `~/.agora` is.

        Static file servers and glob libraries skip every path with a part that begins with a dot,
        so sound tests fail there. Empty if the square's folder serves, or if HOME is no better.
        """
        folder = Path(os.path.realpath(self.workspace.path(f"~/{CHECKOUTS}/{self._label}")))
        if "/." not in os.path.realpath(self.client.path()) or "/." in str(folder):
            return ""
        # A sandbox may allow only the square's folder.
        nearest = next(above for above in (folder, *folder.parents) if above.exists())
        return str(folder) if nearest.is_dir() and folders.can_write(nearest) else ""

    @property
    def _label(self) -> str:
        return labelled(self.repository.folder_name, self.repository.common)

    @contextmanager
    def explained(self, folder: str) -> Iterator[None]:
        """Turn a full or read-only disk into a refusal."""
        try:
            yield
        except OSError as fault:
            raise explain(fault, storable(os.fsdecode(fault.filename or folder))) from None

    def _is_approved(self, scratch: Scratch, trunk: Trunk) -> bool:
        try:
            found = _on_trunk(scratch, trunk) or _in_worktree(self.repository.main)
        except Refusal:
            return False
        return (found.config if found else Config()) == self.config


def approved(workspace: Workspace) -> Config:
    return parse(workspace.recall(APPROVED_CONFIG, workspace.require_repository().common), FILE)


def offered(client: Client) -> Version:
    """What `trust` would approve."""
    client.require_admin()
    clone = Clone(client)
    if not (found := clone.offered()).source and clone.config == Config():
        raise Refusal("no_config", f"This repository has no {FILE}.", _HOW)
    return found


def approve(client: Client, shown: Version) -> Config:
    """Approve exactly the text that was shown, whatever the file holds by now."""
    client.require_admin()
    workspace = client.workspace
    workspace.remember(APPROVED_CONFIG, workspace.require_repository().common, shown.text)
    return shown.config


def advice(client: Client) -> str:
    """What the person has yet to do about the file, if anything."""
    clone = Clone(client)
    if not (found := clone.offered()).source:
        return f'No check was found to propose. Name one in {FILE}: check = "COMMAND"'
    return "" if found.config == clone.config else f"To review and approve {FILE}: agora trust"


def trust(client: Client) -> Config:
    """Approve this repository's `.agora.toml` as it is now, so that Agora runs its commands.

    Only the admin can. Read the file first: agents can edit it.
    """
    return approve(client, offered(client))


def parse(text: str, source: str) -> Config:
    if pasted := re.search(r"(?m)^[^#\n]*\xa0", text):
        line = text.count("\n", 0, pasted.end()) + 1
        said = f"Line {line} of {source} has a no-break space, as text from a web page may."
        raise Refusal("bad_config", said, "Type its spaces again.")
    try:
        given = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as fault:
        example = 'Write one key a line, with straight quotes: check = "pytest -q"'
        raise Refusal("bad_config", f"{source} is not valid TOML: {fault}.", example) from None
    for key in given.keys() - Config._fields:
        near = did_you_mean(key.lower(), Config._fields)
        said = f"{source} has an unknown key, {quoted(key)}.{near}"
        raise Refusal("bad_config", said, f"The keys are {', '.join(Config._fields)}.")
    return Config(**{key: _value(key, value, source) for key, value in given.items()})


def _value(key: str, value: object, source: str) -> Any:
    if key == "time_limit":
        return _time_limit(value, source)
    if key == "regenerate":
        return _regenerate(value, source)
    if key == "resolve":
        if not isinstance(value, bool):
            said = f"In {source}, resolve is neither true nor false."
            raise Refusal("bad_config", said, "Write it without quotes: resolve = false")
        return value
    text = _text(key, value, source)
    if key in _CHOICES and (text := text.lower()) not in (choices := _CHOICES[key]):
        said = f"In {source}, {key} is {quoted(text)}.{did_you_mean(text, choices)}"
        raise Refusal("bad_config", said, f"Use one of {', '.join(choices)}.")
    if key == "remote" and text and not re.fullmatch(r"\w[\w.-]*", text):
        said = f"In {source}, remote is {quoted(text)}, which is not the name of a remote."
        raise Refusal("bad_config", said, 'Use one that `git remote` lists: remote = "origin"')
    return text


def _text(key: str, value: object, source: str) -> str:
    if not isinstance(value, str) or "\0" in value:
        said = f"In {source}, {key} is not one text in quotes."
        raise Refusal("bad_config", said, 'Join commands like this: check = "a && b"')
    return value.strip()


def _regenerate(table: object, source: str) -> dict[str, str]:
    example = 'Under [regenerate], put each path in quotes: "uv.lock" = "uv lock"'
    if not isinstance(table, dict):
        raise Refusal("bad_config", f"In {source}, regenerate is not a table.", example)
    found = {}
    for path, command in table.items():
        if path in Config._fields:
            said = f"In {source}, {path} stands below [regenerate], and so counts as a file."
            raise Refusal("bad_config", said, "Move that line above [regenerate].")
        if not (isinstance(command, str) and _text(path, command, source)):
            said = f"In {source}, {quoted(path)} under [regenerate] has no command."
            raise Refusal("bad_config", said, example)
        try:
            found[patterns.checked(path.removeprefix("./"))[0]] = command.strip()
        except Refusal as refusal:
            raise Refusal("bad_config", f"In {source}: {refusal.message}", refusal.next) from None
    return found


def _time_limit(value: object, source: str) -> float:
    try:
        if (seconds := durations.seconds(str(value))) >= 1:
            return seconds
    except Refusal:
        pass
    said = f"In {source}, time_limit is {quoted(str(value))}, not a duration from 1s to 365d."
    raise Refusal("bad_config", said, 'Write it like this: time_limit = "30m"')


def _in_worktree(folder: str) -> Version | None:
    file = os.path.join(folder, FILE)
    if not os.path.isfile(file):
        return None
    try:
        with open(file, "rb") as content:
            return _version(content.read(LARGEST + 1), storable(file))
    except OSError as fault:
        said = f"Cannot read {storable(file)}: {fault.strerror}."
        raise Refusal("bad_config", said, "Check its rights.") from None


def _is_behind(scratch: Scratch, trunk: Trunk) -> bool:
    """Whether the trunk has changed the file since this worktree forked, and the worktree not."""
    fork = scratch.git.ask("merge-base", "HEAD", trunk.commit)
    before = fork and scratch.resolve(f"{fork}:{FILE}")
    mine = scratch.git.ask("hash-object", os.path.join(scratch.repository.worktree, FILE))
    return mine == before != scratch.resolve(f"{trunk.commit}:{FILE}")


def _on_trunk(scratch: Scratch, trunk: Trunk) -> Version | None:
    done = scratch.git.run("cat-file", "blob", f"{trunk.commit}:{FILE}")
    source = f"{FILE} on {one_line(storable(trunk.branch))}"
    return None if done.returncode else _version(done.stdout, source)


def _version(content: bytes, source: str) -> Version:
    if len(content) > LARGEST:
        said = f"{source} has more than {LARGEST // 1024} KiB."
        raise Refusal("too_large", said, "Put long commands in a script, and name that.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise limits.not_text(source) from None
    return Version(source, text, parse(text, source))

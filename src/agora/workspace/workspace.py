"""Finding the caller's worktree and session, and the square that they lead to."""

import os
from collections.abc import Mapping
from zlib import crc32

from agora.git.repository import Repository, find_repository, real_path, true_case
from agora.refusal import Refusal
from agora.system.files import make_folder, save
from agora.workspace import sessions

HUBS = ".hubs"  # under the home: a folder for each square that is on another machine
OWN_SQUARE = "repo"  # what `--square` calls the repository's own square
APPROVED_CONFIG = "config"  # the subject under which the approved `.agora.toml` is remembered


class Workspace:
    def __init__(self, cwd: str, env: Mapping[str, str]) -> None:
        self.env = env
        self.cwd = self.started_in = real_path(cwd)
        self.repository = find_repository(cwd)
        self.worktree = self.repository.worktree if self.repository else self.cwd
        self.harness = sessions.harness(env)
        self.session_id = sessions.session_id(env)
        self.pid = 0  # of the harness, which only a hook finds out
        self.home = self.path(env.get("AGORA_HOME") or "~/.agora")

    @property
    def session(self) -> str:
        """Return the key that a handle is bound to: the session id, else worktree and harness."""
        return self.session_id or f"{self.worktree}\n{self.harness}".rstrip("\n")

    @property
    def repo(self) -> str:
        """Return the repository's name in the square."""
        if not self.repository:
            return ""
        return self.recall("repo", self.repository.common) or self.repository.name

    @property
    def prefix(self) -> str:
        """Return the handle prefix that `setup` chose for this harness.

        The worktree's own comes first, and then the repository's.
        """
        places = (self.worktree, self.repository.common) if self.repository else ()
        found = (self.recall("prefix", f"{place}\n{self.harness}") for place in places)
        return next(filter(None, found), "") if self.harness else ""

    def require_repository(self) -> Repository:
        if not self.repository:
            raise Refusal(
                "no_repository", f"{self.cwd} is not in a git repository.", "Run this inside one."
            )
        return self.repository

    def path(self, path: str | os.PathLike[str]) -> str:
        """Make a path that the caller typed absolute."""
        path = os.fspath(path)
        if path.partition("/")[0] == "~":
            path = (self.env.get("HOME") or os.path.expanduser("~")) + path[1:]
        return true_case(os.path.normpath(os.path.join(self.cwd, path)))

    def square(self, given: str | None) -> tuple[str, str]:
        """Return the square's folder, and what chose it."""
        if given and given != OWN_SQUARE:
            return self._named(given), "--square"
        if not given:
            if hub := self.hub_in_env():
                return hub, "AGORA_URL"
            if (folder := self.env.get("AGORA_DIR")) == sessions.NOWHERE:
                said = "This runs inside a check or a speaker's turn, which has no square."
                raise Refusal("no_square", said, "Run `agora` before or after that command.")
            if folder:
                return self.path(folder), "AGORA_DIR"
            # What the person chose for a worktree holds for the agents that start in it.
            clone = self.repository.common if self.repository else ""
            for key in (self.session, self.worktree, clone):
                if remembered := self.recall("square", key):
                    if remembered == OWN_SQUARE:
                        break
                    return remembered, "join --square"
        if name := self.env.get("AGORA_ID"):
            return self._named(name), "AGORA_ID"
        if self.repository:
            return self._own_square(self.repository), "repository"
        raise Refusal(
            "no_square",
            f"{self.cwd} is not in a git repository, so it has no square of its own.",
            "Run this inside a repository, or name a square: --square NAME|PATH, AGORA_DIR=PATH,"
            " AGORA_ID=NAME, or `agora join --square NAME` to have it remembered.",
        )

    def hub_in_env(self) -> str:
        """Return the folder that stands for the hub in AGORA_URL, or "" if that is not set."""
        url = self.env.get("AGORA_URL", "").rstrip("/")
        return url and os.path.join(self.home, HUBS, labelled(url.partition("://")[2], url))

    def remember_hub(self, folder: str) -> None:
        """Remember a hub's folder as the square for all of the repository's worktrees."""
        self.remember("square", self.repository.common if self.repository else self.cwd, folder)

    def link(self, id: str) -> str:
        """Return the path of the link by which a shell finds a session's flag.

        For an id that is not a valid file name, the shell finds none.
        """
        plain = id.isascii() and id.replace("-", "").replace("_", "").isalnum() and len(id) < 200
        return os.path.join(self.home, sessions.LINKS, id if plain else labelled("", ascii(id)))

    def agent_folder(self, square: str, handle: str) -> str:
        """Return the folder with a started agent's terminal and command line.

        It is outside the square's, so that no backup holds it.
        """
        return os.path.join(
            self.home, ".agents", labelled(handle, f"{real_path(square)}\n{handle}")
        )

    def remember_square(self, given: str) -> None:
        for id in self.session_id.split():  # its flag is in the square that it leaves
            if os.path.islink(self.link(id)):
                os.remove(self.link(id))
        chosen = given if given == OWN_SQUARE else self._named(given)
        self.remember("square", self.session, chosen)

    def remember_repo(self, name: str) -> None:
        if self.repository:
            self.remember("repo", self.repository.common, name)

    def remember_prefix(self, harness: str, handle: str) -> None:
        """Remember a harness's handle prefix for this worktree.

        It also applies to the repository's other worktrees that have none of their own.
        """
        for place in (self.worktree, self.require_repository().common):
            self.remember("prefix", f"{place}\n{harness}", handle)

    def _own_square(self, repository: Repository) -> str:
        """Return the folder of the repository's own square.

        Release 0.1.0 named it after the path as typed. That folder is used if it is the only one
        that exists.
        """
        true, typed = (
            os.path.join(self.home, labelled(repository.folder_name, path))
            for path in (repository.common, repository.common_as_typed)
        )
        return typed if typed != true and os.path.isdir(typed) and not os.path.isdir(true) else true

    def _named(self, square: str) -> str:
        if "/" in square or square.startswith((".", "~")):
            return self.path(square)
        if not square.isascii():
            from unicodedata import normalize

            square = normalize("NFC", square)
        return os.path.join(self.home, square.lower())

    def _remembered_path(self, subject: str, key: str) -> str:
        from agora.record.chain import sha256

        return os.path.join(self.home, ".remembered", subject, sha256(os.fsencode(key)).hexdigest())

    def recall(self, subject: str, key: str) -> str:
        if not os.path.isdir(os.path.join(self.home, ".remembered", subject)):
            return ""  # the usual case, without the cost of loading a hash
        try:
            with open(self._remembered_path(subject, key), "rb") as file:
                return os.fsdecode(file.read())
        except FileNotFoundError:
            return ""

    def remember(self, subject: str, key: str, value: str) -> None:
        from agora.record.errors import explain

        try:
            make_folder(os.path.join(self.home, ".remembered"))
            save(self._remembered_path(subject, key), os.fsencode(value), 0o600)
        except OSError as fault:
            raise explain(fault, self.home) from None


def labelled(name: str, path: str) -> str:
    """Make a readable name that differs for each path, and is safe as a folder and as a git ref."""
    plain = "".join(c if c.isalnum() else "-" for c in name.lower()[:40]).strip("-")
    return f"{plain or 'square'}-{crc32(os.fsencode(path)):08x}"

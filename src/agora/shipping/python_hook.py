"""Keeps a check's Python from importing the project from another checkout.

A check gets this file as `sitecustomize`, so it runs in the project's own Python, from 3.8 on, and
can import nothing of Agora's. Beside it lie `settings`, `faults` for what it has to refuse, and
`lacking` for ignored modules that only another checkout has.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from typing import Any

_INSTALLED = {"site-packages", "dist-packages", "node_modules"}
_STARTS = {"subprocess.Popen", "os.exec", "os.posix_spawn"}  # audit events: (_, words, ..., env)


def _within(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")


class Checkouts:
    """The checkout under test, and the repository's others. One may lie inside another."""

    def __init__(self, here: str, others: list[str]) -> None:
        self.here = here
        self.all = sorted({here, *others}, key=len, reverse=True)

    def owner(self, path: str) -> str:
        """The checkout that holds this real path, if any."""
        return next((folder for folder in self.all if _within(path, folder)), "")

    def moved_here(self, path: str) -> str:
        """The same place in the checkout under test, if the path leads into another one."""
        owner = self.owner(real := os.path.realpath(path))
        return self.here + real[len(owner) :] if owner not in ("", self.here) else ""

    def counterpart(self, path: str) -> str:
        """Like `moved_here`, but only for the project's own code, and not what it depends on."""
        if not (mine := self.moved_here(path)):
            return ""
        if _INSTALLED.intersection(mine[len(self.here) :].split("/")) or "/__editable__." in mine:
            return ""
        return mine if os.path.lexists(mine) or not self.is_ignored(path) else ""

    def is_ignored(self, path: str) -> bool:
        """It may be called in the middle of an import, so it imports nothing."""
        real = os.path.realpath(path)
        words = ["git", "-C", self.owner(real), "check-ignore", "--quiet", "--", real]
        try:
            return not os.waitpid(os.posix_spawnp("git", words, os.environ), 0)[1]
        except OSError:
            return False


class _Hook:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        with open(os.path.join(folder, "settings"), "rb") as file:
            here, self.shared, *others = os.fsdecode(file.read()).split("\0")
        self.checkouts = Checkouts(here, others)
        self._watching = False

    def install(self) -> None:
        before = [entry for entry in sys.path if entry != self.folder]
        sys.path[:] = [self._mine(entry) or entry for entry in before]
        if sys.path != before:
            self._watch_children()
        self._usual = list(sys.path_hooks)
        sys.path_hooks.insert(0, self._finder_for)
        sys.path_importer_cache.clear()
        for finder in sys.meta_path:
            if "editable" in getattr(finder, "__module__", ""):
                self._redirect(finder)
        sys.meta_path.append(self)
        if self.shared and self._installs_the_project():
            self.refuse(
                f"pip was to install this checkout into {sys.prefix}, which others use too."
                " Make an environment here: python3 -m venv .venv"
            )
            os._exit(1)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        """Note a module of the project that only another checkout has, such as a generated one.

        Python asks this last, when it has found the module nowhere.
        """
        here, stem = self.checkouts.here, name.rpartition(".")[2]
        for folder in (entry for entry in path or () if _within(entry, here)):
            for other in self.checkouts.all:
                file = os.path.join(other + folder[len(here) :], f"{stem}.py")
                if os.path.exists(file) and self.checkouts.is_ignored(file):
                    return self._note("lacking", file[len(other) + 1 :])
        return None

    def _mine(self, path: str) -> str:
        """Python itself may be installed inside a checkout."""
        own = (sys.prefix, sys.base_prefix)
        if any(_within(path, folder) and self.checkouts.owner(folder) for folder in own):
            return ""
        return self.checkouts.counterpart(path)

    def _finder_for(self, entry: str) -> Any:
        """Python asks this once for each folder that it imports from."""
        if mine := self._mine(entry):
            entry = mine
        elif "/__editable__." in entry and self.checkouts.moved_here(entry):
            if not os.path.isdir(entry):  # setuptools also puts names of no folder on the path
                raise ImportError
            return _Unusable(self, entry)
        elif os.path.basename(entry) not in _INSTALLED:
            raise ImportError
        for hook in self._usual:
            try:
                finder = hook(entry)
            except ImportError:
                continue
            if not mine:
                self._watch_copies(finder, entry)
            return finder
        return None

    def _redirect(self, finder: Any) -> None:
        """For an editable install that maps names to files, as setuptools' may."""
        from importlib.util import spec_from_file_location

        usual = finder.find_spec

        def find_spec(name: str, *rest: Any, **more: Any) -> ModuleSpec | None:
            spec: ModuleSpec | None = usual(name, *rest, **more)
            if not (spec and spec.has_location and (mine := self._mine(spec.origin or ""))):
                return spec
            self._watch_children()
            return spec_from_file_location(name, mine) if os.path.exists(mine) else None

        finder.find_spec = find_spec

    def _watch_children(self) -> None:
        """This Python leads to another checkout, so it must not be started without this hook."""

        def audit(event: str, facts: tuple[Any, ...]) -> None:
            if event in _STARTS and self._is_unwatched(facts[1], facts[-1]):
                self.refuse(
                    f"It started {sys.executable}, which imports from another checkout, in a way"
                    " that Agora cannot correct: with -I or -E, or with another PYTHONPATH."
                )

        if not self._watching:
            self._watching = True
            sys.addaudithook(audit)

    def _is_unwatched(self, command: Any, env: Any) -> bool:
        import re
        import shutil

        def text(value: Any) -> str:
            return os.fsdecode(value) if isinstance(value, (bytes, os.PathLike)) else str(value)

        env = os.environ if env is None else {text(k): text(v) for k, v in env.items()}
        line = " ".join(map(text, command if isinstance(command, (list, tuple)) else [command]))
        given = env.get("PYTHONPATH", "").split(os.pathsep)
        if not re.search(r"python[\d.]* (-\w+ )*-[A-Za-z]*[IE]", line) and any(
            entry == self.folder or _within(os.path.abspath(entry), self.checkouts.here)
            for entry in filter(None, given)
        ):
            return False
        own = os.path.dirname(sys.executable)
        paths = (shutil.which(word, path=env.get("PATH", os.defpath)) for word in line.split()[:4])
        return any(
            path and os.path.dirname(os.path.abspath(path)) == own and _is_python(path)
            for path in paths
        )

    def _watch_copies(self, finder: Any, site: str) -> None:
        """An install that is not editable is a copy, which may be older than the checkout."""
        usual = finder.find_spec
        sources = self._copied_from(site)

        def find_spec(name: str, *rest: Any, **more: Any) -> ModuleSpec | None:
            spec: ModuleSpec | None = usual(name, *rest, **more)
            if spec and any(self._is_stale(site, name, source) for source in sources):
                said = (
                    f"Python imported {name} from a copy in {site}, which is not this checkout's."
                )
                self.refuse(said)
                raise ImportError(said)
            return spec

        if sources:
            finder.find_spec = find_spec

    def _copied_from(self, site: str) -> list[str]:
        """The folders of this repository that were installed there as copies."""
        found = []
        for name in os.listdir(site):
            note = os.path.join(site, name, "direct_url.json")
            if name.endswith(".dist-info") and (source := copied_from(note)):
                found += [source] * bool(self.checkouts.owner(source))
        return found

    def _is_stale(self, site: str, name: str, source: str) -> bool:
        files = [f"{name}.py"] + [
            os.path.join(folder, file)[len(site) + 1 :]
            for folder, _, names in os.walk(os.path.join(site, name))
            for file in names
            if file.endswith(".py")
        ]
        mine = self.checkouts.moved_here(source) or source
        for path in (os.path.join(layout, file) for layout in ("src", "") for file in files):
            installed = _read(os.path.join(site, path[4:] if path.startswith("src/") else path))
            own = _read(os.path.join(mine, path))
            if None not in (installed, own) and own != installed:
                return True
            if own is None and installed is not None and _read(os.path.join(source, path)):
                return True  # this checkout has deleted it
        return False

    def _installs_the_project(self) -> bool:
        """That would point the person's own environment at a checkout that is about to go."""
        words = getattr(sys, "orig_argv", sys.argv)
        if "install" not in words or _within(os.path.realpath(sys.prefix), self.checkouts.here):
            return False
        before, after = words[: words.index("install")], words[words.index("install") + 1 :]
        in_use = sys.prefix in (sys.base_prefix, self.shared) or self.checkouts.owner(sys.prefix)
        if not (in_use and any(os.path.basename(word).startswith("pip") for word in before)):
            return False
        if any(word.split("=")[0] in ("-t", "--target", "--prefix", "--root") for word in after):
            return False
        listed = [_read(file) or b"" for flag, file in zip(after, after[1:]) if flag == "-r"]  # noqa: B905, RUF007
        lines = [*after, *os.fsdecode(b"\n".join(listed)).split()]
        return any(
            word.startswith(("-e", "--editable", ".[", "./")) or word == "." for word in lines
        )

    def refuse(self, fault: str) -> None:
        print(fault, file=sys.stderr, flush=True)
        self._note("faults", fault)

    def _note(self, name: str, line: str) -> None:
        with open(os.path.join(self.folder, name), "ab") as file:
            file.write(os.fsencode(line) + b"\n")


class _Unusable:
    """The finder for another checkout's strict editable install, which is a tree of links."""

    def __init__(self, hook: _Hook, folder: str) -> None:
        self.hook = hook
        self.folder = folder

    def find_spec(self, name: str, target: object = None) -> None:
        if {name, f"{name}.py"} & set(os.listdir(self.folder)):
            self.hook.refuse(said := f"Python would import {name} from {self.folder}.")
            raise ImportError(said)


def copied_from(note: str) -> str:
    """The folder that a `direct_url.json` says a package was copied from. Empty if it was not."""
    content = (_read(note) or b"").replace(b" ", b"")
    if b'"dir_info"' not in content or b'"editable":true' in content:
        return ""
    import json
    from urllib.parse import unquote

    return os.path.realpath(unquote(json.loads(_read(note) or "")["url"][len("file://") :]))


def _is_python(program: str) -> bool:
    with open(program, "rb") as file:
        return "python" in os.path.basename(program) or b"python" in file.read(300)


def _read(file: str) -> bytes | None:
    try:
        with open(file, "rb") as content:
            return content.read()
    except OSError:
        return None


def _start() -> None:
    _Hook(os.path.dirname(__file__)).install()
    # This file hides the Python's own `sitecustomize`, on which Debian's and Homebrew's rely.
    mine = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = mine


if __name__ == "sitecustomize":
    _start()

"""Running a command on one checkout's code alone, and with nothing of the caller's seat."""

import os
import pkgutil
import re
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from glob import escape, glob
from pathlib import Path

from agora.git.command import REDIRECTS
from agora.refusal import Refusal
from agora.shipping.config import FILE, Clone
from agora.shipping.github.hosts import without_tokens
from agora.shipping.python_hook import Checkouts
from agora.system import commands, folders
from agora.system.commands import Finished, Show
from agora.system.files import save
from agora.text import one_line, storable
from agora.workspace import sessions
from agora.workspace.workspace import labelled

PORT = "AGORA_PORT"
# Each names a place that a tool installs into or builds in, whichever checkout it is run in.
_SHARED = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR")
_HOOK = "agora-python"  # how the name of each folder with the hook begins
_OWN_PYTHON = (
    f'Give each checkout its own environment, in {FILE}: prepare = "uv sync", or'
    ' "python3 -m venv .venv && .venv/bin/pip install -e .", and a check that uses it.'
)
_NEW_PATH = re.compile(r"""\bPYTHONPATH\s*:?=\s*["']?([^\s"';]*)""")
_NO_PATH = re.compile(r"\bpython[\d.]*\s+(-\w+\s+)*-[A-Za-z]*[IE]|\benv\s+(-i|-u\s*PYTHONPATH)\b")


def run(
    clone: Clone,
    top: str,
    words: Sequence[str],
    tracked: Collection[str],
    *,
    port: int,
    limit: float,
    folder: str = "",
    preparing: bool = False,
    show: Show | None = None,
    stdin: int | None = subprocess.DEVNULL,
    hold: Sequence[int] = (),
) -> Finished:
    """Run a check or a `prepare` in the checkout at `top`, or in a `folder` of it.

    It is refused if it would use another checkout's code and cannot be kept from that.
    """
    checkouts, folder = Checkouts(top, clone.repository.checkouts), folder or top
    env = sessions.outsider(environment(clone, top), folder) | {PORT: str(port)}
    if clone.config.land == "pr" and not preparing:  # then the token is there for Agora's sake
        env = without_tokens(env)
    if not preparing:
        _refuse_foreign_packages(checkouts, tracked)
        _refuse_unwatched_python(checkouts, env, folder, _script(top, words, tracked))
    with tempfile.TemporaryDirectory(prefix=f"{_HOOK}-") as hook:
        # The person may install their own checkout wherever they like, and so may their command.
        own = top == clone.repository.main or (top == clone.repository.worktree and not preparing)
        env = _with_hook(env, hook, checkouts, "" if own else _shared_environment(clone))
        outcome = commands.run(words, folder, env, limit=limit, show=show, stdin=stdin, hold=hold)
        if (faults := Path(hook, "faults")).exists():
            raise _foreign(_first_line(faults), _OWN_PYTHON)
        if outcome.exit_code and (lacking := Path(hook, "lacking")).exists():
            hint = (
                f"This checkout lacks the ignored file {one_line(storable(_first_line(lacking)))}."
                " Have `prepare` make it, or list it in .worktreeinclude and run `agora prepare`."
            )
            if show:
                show(f"{hint}\n".encode())
            return outcome._replace(output=f"{outcome.output}\n{hint}")
    return outcome


def worker_environment(clone: Clone, top: str) -> dict[str, str]:
    """The variables for an agent that works in the checkout at `top`, and runs its code."""
    hook = _worker_hook(clone, top)
    checkouts = Checkouts(top, clone.repository.checkouts)
    with clone.explained(hook):
        return _with_hook(environment(clone, top), hook, checkouts, _shared_environment(clone))


def forget_worker(clone: Clone, top: str) -> None:
    """Remove what `worker_environment` wrote, once the checkout is gone."""
    folders.remove(_worker_hook(clone, top))


def _worker_hook(clone: Clone, top: str) -> str:
    return os.path.join(clone.client.path(), "preparing", labelled(_HOOK, top))


def _with_hook(env: dict[str, str], hook: str, checkouts: Checkouts, shared: str) -> dict[str, str]:
    """Write `python_hook` into a folder, and put that on PYTHONPATH in place of an outer run's."""
    settings = "\0".join([checkouts.here, shared, *checkouts.all])
    save(os.path.join(hook, "settings"), os.fsencode(settings))
    source = pkgutil.get_data(__package__, "python_hook.py")
    save(os.path.join(hook, "sitecustomize.py"), source or b"")
    given = env["PYTHONPATH"].split(os.pathsep) if env.get("PYTHONPATH") else []
    kept = (entry for entry in given if not os.path.basename(entry).startswith(_HOOK))
    return env | {"PYTHONPATH": os.pathsep.join([hook, *kept])}


def _shared_environment(clone: Clone) -> str:
    return clone.env.get("VIRTUAL_ENV") or os.devnull


def environment(clone: Clone, top: str) -> dict[str, str]:
    """The caller's variables, with those that lead into another checkout turned to this one."""
    checkouts = Checkouts(top, clone.repository.checkouts)
    env = {name: value for name, value in clone.env.items() if name not in REDIRECTS}

    def entries(name: str) -> list[str]:
        return env[name].split(os.pathsep)

    if "PATH" in env:  # the other checkout's tools still serve where this one has none
        path = []
        for entry in entries("PATH"):
            mine = os.path.isabs(entry) and checkouts.moved_here(entry)
            path += [mine, entry] if mine else [entry]
        env["PATH"] = os.pathsep.join(path)
    for name in env.keys() & {"PYTHONPATH", "NODE_PATH", "PERL5LIB", "RUBYLIB"}:
        moved = ((os.path.isabs(e) and checkouts.counterpart(e)) or e for e in entries(name))
        env[name] = os.pathsep.join(moved)
    if top == clone.repository.main:
        return env
    for name in env.keys() & _SHARED:
        if os.path.isabs(place := env[name]) and checkouts.owner(os.path.realpath(place)) != top:
            del env[name]
    if "CONDA_DEFAULT_ENV" in env:  # Poetry and uv install into any active one but the base
        env["CONDA_DEFAULT_ENV"] = "base"
    # Cargo trusts dates, so in a folder that the user's settings share it runs another's build.
    own_settings = (file.read_bytes() for file in Path(top).glob(".cargo/config*"))
    if Path(top, "Cargo.toml").exists() and not any(b"target-dir" in s for s in own_settings):
        env.setdefault("CARGO_TARGET_DIR", os.path.join(top, "target"))
    return env


def named_files(words: Sequence[str], tracked: Collection[str]) -> list[str]:
    """The repository's own scripts that a command names, with the Makefile if it runs make."""
    named = {os.path.normpath(word) for word in re.findall(r"[\w./+@-]+", " ".join(words))}
    named |= {"Makefile", "makefile", "GNUmakefile"} if "make" in named else set()
    named |= {"justfile", "Justfile"} if "just" in named else set()
    named |= {"package.json"} if named & {"npm", "pnpm", "yarn", "bun"} else set()
    return sorted(path for path in named if path in tracked)


def _first_line(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).partition("\n")[0]


def _script(top: str, words: Sequence[str], tracked: Collection[str]) -> str:
    files = (Path(top, path) for path in named_files(words, tracked) if not path.endswith(".py"))
    texts = (file.read_bytes() for file in files if file.is_file() and file.stat().st_size < 1e6)
    return "\n".join([" ".join(words), *map(os.fsdecode, texts)])


def _refuse_unwatched_python(
    checkouts: Checkouts, env: Mapping[str, str], folder: str, script: str
) -> None:
    """Judge beforehand a Python that will not get our PYTHONPATH, and so runs without the hook."""
    paths = [value for value in _NEW_PATH.findall(script) if "PYTHONPATH" not in value]
    if not (paths or _NO_PATH.search(script)):
        return
    entries = (re.sub(r"^\$[({]?(?i:pwd|curdir)[)}]?", ".", e) for p in paths for e in p.split(":"))
    first = {os.path.normpath(os.path.join(folder, entry)) for entry in entries}
    for install in _editable_installs(env, folder, script):
        for path in re.findall(r"""(?m)(?:^|["'])(/[^"'\n]+)""", os.fsdecode(install.read_bytes())):
            if (mine := checkouts.counterpart(path)) and first.isdisjoint(
                (mine, os.path.dirname(mine) if install.suffix == ".py" else mine)
            ):
                raise _foreign(f"Python would import {path}, by way of {install}.", _OWN_PYTHON)


def _editable_installs(env: Mapping[str, str], folder: str, script: str) -> Iterator[Path]:
    for word in set(re.findall(r"[^\s\"';&|=()]+", script)):
        if "/bin/" in word:
            program = os.path.join(folder, word)
        elif re.fullmatch(r"python[\d.]*|pytest|coverage", word):
            program = shutil.which(word, path=env.get("PATH", "")) or ""
        else:
            continue
        sites = f"{escape(os.path.dirname(program))}/../lib/python*/site-packages"
        for pattern in ("*.pth", "*editable*.py") if os.path.exists(program) else ():
            yield from (Path(os.path.normpath(file)) for file in glob(f"{sites}/{pattern}"))


def _refuse_foreign_packages(checkouts: Checkouts, tracked: Collection[str]) -> None:
    """Refuse a package in node_modules that links to another checkout's source.

    Node.js also looks in the folders above, and a worktree may lie inside the main checkout.
    """
    here = Path(checkouts.here)
    packages = [here / path for path in tracked if f"/{path}".endswith("/package.json")]
    if not packages:
        return
    own = _packages(f"{here}/node_modules")
    for folder in dict.fromkeys([here, *(file.parent for file in packages), *here.parents]):
        for name, entry in (own if folder == here else _packages(f"{folder}/node_modules")).items():
            hidden = name in own and not folders.within(str(folder), checkouts.here)
            if entry.is_symlink() and not hidden and checkouts.counterpart(link := entry.path):
                raise _foreign(
                    f"The package {name} is a link to {os.path.realpath(link)}, by way of {link}.",
                    f"Give this checkout its own node_modules: `agora prepare`, with a `prepare` in"
                    f' {FILE} such as "npm ci". If node_modules is a link, remove that first.',
                )


def _packages(modules: str, scope: str = "") -> dict[str, os.DirEntry[str]]:
    """The packages in a node_modules folder, by name."""
    found: dict[str, os.DirEntry[str]] = {}
    with suppress(OSError), os.scandir(modules) as entries:
        for entry in entries:
            if entry.name.startswith("@") and not scope:
                found |= _packages(entry.path, f"{entry.name}/")
            elif not entry.name.startswith("."):
                found[scope + entry.name] = entry
    return found


def _foreign(fact: str, fix: str) -> Refusal:
    said = f"The run would not keep to this checkout. {one_line(storable(fact), 1000)}"
    return Refusal("other_checkout", said, fix)

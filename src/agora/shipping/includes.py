"""`.worktreeinclude`: the ignored files that every checkout gets from the main one."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from agora.git.checkouts import git_at
from agora.refusal import Refusal
from agora.shipping.config import Clone
from agora.square import limits
from agora.system import folders
from agora.system.files import save
from agora.system.folders import Stamp
from agora.text import storable

FILE = ".worktreeinclude"
# The files of a virtual environment that name its own folder or an editable install's.
_HAS_PATHS = re.compile(r"bin/[^/]+|.*/site-packages/([^/]+\.(pth|egg-link)|_[^/]*editable[^/]*)")


def listed(clone: Clone) -> dict[str, Stamp]:
    """The main checkout's files that its own copy of the list names, and that git ignores."""
    main = clone.repository.main
    if not (rules := Path(main, FILE)).is_file():
        return {}
    # In both cases git would silently match nothing.
    if b"\0" in (content := rules.read_bytes()):
        raise limits.not_text(str(rules))
    if re.search(rb"\r[^\r\n]", content):
        said = f"The lines of {storable(str(rules))} end in a bare carriage return."
        raise Refusal("bad_config", said, "Save it with LF or CRLF line endings.")
    git = git_at(main, clone.env)
    named = git("ls-files", "-z", "--others", "--ignored", f"--exclude-from={rules}")
    asked = "".join(f"./{path}\0" for path in named.split("\0")[:-1])
    ignored = git.run("check-ignore", "--no-index", "-z", "--stdin", input=asked).stdout
    checkouts = clone.repository.checkouts
    found = {}
    for path in (entry[2:] for entry in os.fsdecode(ignored).split("\0")[:-1]):
        source = os.path.join(main, path.rstrip("/"))
        if stamp := folders.stamp(source):
            found[path] = stamp
        elif stamp == () and source not in checkouts:  # git does not look into another repository
            found |= {path + inner: got for inner, got in folders.walk(source).items() if got}
    return found


def copy(clone: Clone, top: str, paths: Iterable[str]) -> list[str]:
    """Copy those that the checkout at `top` lacks, and give them. Nothing is overwritten."""
    main, copied = clone.repository.main, []
    venvs = [path.removesuffix("pyvenv.cfg") for path in paths if path.endswith("/pyvenv.cfg")]
    ready = {"": True}

    def make(folder: str) -> bool:
        """False where a file or a link is in the way: a link may lead to the person's own files."""
        if folder not in ready:
            place = os.path.join(top, folder)
            if (fine := make(os.path.dirname(folder))) and not os.path.lexists(place):
                os.mkdir(place)
            ready[folder] = fine and folders.stamp(place) == ()
        return ready[folder]

    for path in paths:
        source, target = os.path.join(main, path), os.path.join(top, path)
        if not make(os.path.dirname(path)) or os.path.lexists(target):
            continue
        if os.path.islink(source):
            os.symlink(_link_from(main, top, path), target)
        elif os.path.isfile(source):
            folders.copy(source, target)
            if any(path.startswith(v) and _HAS_PATHS.fullmatch(path[len(v) :]) for v in venvs):
                _relocate(Path(target), main, top)
        else:
            continue
        copied.append(path)
    return copied


def adopt_environments(clone: Clone, top: str, names: Iterable[str]) -> None:
    """Point at this checkout a virtual environment that another tool copied from the main one."""
    main = clone.repository.main
    for venv in (Path(top, name) for name in names if top != main):
        if not venv.is_symlink() and (venv / "pyvenv.cfg").is_file():
            for file in (*venv.glob("bin/*"), *venv.glob("lib/*/site-packages/*")):
                named = _HAS_PATHS.fullmatch(str(file.relative_to(venv)))
                if named and file.is_file() and not file.is_symlink():
                    _relocate(file, main, top)


def _link_from(main: str, top: str, path: str) -> str:
    """A link into the main checkout leads into this one, and any other to where it did."""
    written = os.readlink(os.path.join(main, path))
    leads = os.path.normpath(os.path.join(main, os.path.dirname(path), written))
    if not folders.within(leads, main):
        return leads
    return top + leads[len(main) :] if os.path.isabs(written) else written


def _relocate(file: Path, main: str, top: str) -> None:
    """A copied environment would otherwise run, import from and install into the main one."""
    content = file.read_bytes()
    whole = rb"""(?=[/"'\n]|\Z)"""
    here, there = (re.escape(os.fsencode(folder)) + whole for folder in (top, main))
    old = b"(?!%s)%s" % (here, there)  # this checkout may lie inside the main one
    if b"\0" not in content and re.search(old, content):
        # As a new file, since the old one may be a hard link to the main checkout's.
        save(str(file), re.sub(old, lambda _: os.fsencode(top), content), file.stat().st_mode)

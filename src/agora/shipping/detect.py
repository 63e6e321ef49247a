"""Proposing `.agora.toml` and `.worktreeinclude` from the files that a repository has."""

import json
import re
import shlex
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from agora.git.command import Git

Commands = tuple[str, str]  # to prepare and to check; either may be empty
_PYTHON_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|conftest)\.py$")
_TEST_GROUPS = ("test", "tests", "testing", "dev")
_SETTINGS = re.compile(r"(^|/)\.env(\.(local|development|dev|test)(\.local)?)?$")


def propose_config(git: Git) -> str:
    """The text of an `.agora.toml` for the checkout that `git` stands in. Empty if nothing fits."""
    top, tracked = Path(git.folder), git("ls-files", "-z").split("\0")
    found = [*_python(top, tracked), *_node(top), *_compiled(top)]
    if not any(check for _, check in found):
        found += _make(top)
    prepare, check = (" && ".join(filter(None, (pair[n] for pair in found))) for n in (0, 1))
    keys = [f"{key} = {json.dumps(v)}" for key, v in (("prepare", prepare), ("check", check)) if v]
    heading = "# How Agora prepares and checks this repository. After a change: agora trust"
    return "\n".join([heading, *keys, ""]) if keys else ""


def propose_includes(git: Git) -> str:
    """The text of a `.worktreeinclude` that names the ignored `.env` files, if there are any."""
    options = ("--others", "--ignored", "--exclude-standard", "--directory")
    ignored = git("ls-files", "-z", *options).split("\0")
    names = [path for path in ignored if _SETTINGS.search(path) and path.isprintable()]
    lines = ["/" + re.sub(r"[\\*?\[]", r"\\\g<0>", path) for path in names]
    heading = "# Ignored files that every worktree and every check gets a copy of."
    return "\n".join([heading, *lines, ""]) if lines else ""


def _python(top: Path, tracked: list[str]) -> Iterator[Commands]:
    project = _load(top / "pyproject.toml")
    lists = [p for p in tracked if re.fullmatch(r"[\w-]*requirements[\w/-]*\.txt", p)]
    lists = [p for p in lists if re.search(r"^requirements\.txt|test|dev|base", p)]
    tools = _table(project, "tool")
    package = "project" in project or "poetry" in tools or (top / "setup.py").is_file()
    if not (package or lists):
        return
    extra = _with_pytest(_table(project, "project", "optional-dependencies"))
    group = _with_pytest(_table(project, "dependency-groups"))
    has_tests = any(map(_PYTHON_TEST.search, tracked))
    test = "python manage.py test" if "manage.py" in tracked else "python -m pytest -q"
    if "pytest" in "".join(_text(top / name) for name in ("pyproject.toml", *lists)):
        test = "python -m pytest -q"
    if "uv.lock" in tracked or ("uv" in tools and "poetry.lock" not in tracked):
        more = f" --group {group}" if group else f" --extra {extra}" if extra else ""
        own = "" if more or "pytest" in _text(top / "uv.lock") else "--with pytest "
        prepare, check = f"uv sync{more}".removesuffix(" --group dev"), f"uv run {own}{test}"
    elif "poetry.lock" in tracked or "poetry" in tools:
        more = f" --extras {extra}" if extra else ""
        # Otherwise the environment of each worktree would stay behind in Poetry's cache.
        prepare = f"POETRY_VIRTUALENVS_IN_PROJECT=true poetry install{more}"
        check = f"poetry run {test}"
    else:
        wanted = ["-e", f".[{extra}]" if extra else "."] if package else []
        wanted += [word for name in lists for word in ("-r", name)]
        steps = ["python3 -m venv .venv"]
        if group and not extra:
            steps.append(".venv/bin/pip install -q 'pip>=25.1'")  # the first with --group
            wanted += ["--group", group]
        elif has_tests and "pytest" in test and not extra:
            wanted.append("pytest")
        prepare = " && ".join([*steps, f".venv/bin/pip install -q {shlex.join(wanted)}"])
        check = f".venv/bin/{test}"
    yield prepare, check if has_tests or "manage.py" in tracked else ""


def _with_pytest(groups: dict[str, Any]) -> str:
    """The extra or the dependency group that brings the tests' needs."""
    names = [name for name, needs in groups.items() if "pytest" in str(needs)]
    names = [name for name in names if re.fullmatch(r"[\w.-]+", name)]
    return next((name for name in _TEST_GROUPS if name in names), names[0] if names else "")


def _node(top: Path) -> Iterator[Commands]:
    if not (top / "package.json").is_file():
        return
    package = _load(top / "package.json")
    named = str(package.get("packageManager", "")).partition("@")[0]
    yarn = "--immutable" if (top / ".yarnrc.yml").is_file() else "--frozen-lockfile"
    installs = {
        "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
        "yarn.lock": f"yarn install {yarn}",
        "package-lock.json": "npm ci",
        "npm-shrinkwrap.json": "npm ci",
    }
    locked = [command for name, command in installs.items() if (top / name).is_file()]
    unlocked = {"pnpm": "pnpm install --no-lockfile", "yarn": "yarn install"}
    install = min(
        locked or [unlocked.get(named, "npm install --no-package-lock")],
        key=lambda command: command.split()[0] != named,
    )
    test = str(_table(package, "scripts").get("test", ""))
    yield install, f"{install.split()[0]} test" if test and "no test specified" not in test else ""


def _compiled(top: Path) -> Iterator[Commands]:
    if (top / "Cargo.toml").is_file():
        workspace = " --workspace" * ("workspace" in _load(top / "Cargo.toml"))
        yield "cargo fetch", f"cargo test{workspace}"
    if (top / "go.mod").is_file():
        yield "go mod download", "go test ./..."


def _make(top: Path) -> Iterator[Commands]:
    rules = "\n".join(_text(top / name) for name in ("GNUmakefile", "Makefile", "makefile"))
    for target in ("test", "check"):
        if re.search(rf"(?m)^{target}[ \t]*:(?!=)", rules):
            yield "", f"make {target}"
            return


def _load(file: Path) -> dict[str, Any]:
    """A manifest's data. A broken one has none: its own tool names the fault in the trial."""
    with suppress(ValueError):
        found = json.loads(_text(file)) if file.suffix == ".json" else tomllib.loads(_text(file))
        return found if isinstance(found, dict) else {}
    return {}


def _table(data: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace") if file.is_file() else ""

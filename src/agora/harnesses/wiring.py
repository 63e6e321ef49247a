"""The terms in which a harness declares the files that `agora setup` writes for it.

Every hook loads this module, so its classes are plain ones, which are quicker to make than named
tuples, and the slower parts of the standard library load only when used.
"""

import os
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

PROGRAM = "agora"
DATA = os.path.join(os.path.dirname(__file__), "data")
TEAM_SKILLS = {"agora-team": "team_skill.md", "agora-deliberate": "deliberate_skill.md"}
SKILLS = {  # the data file of each
    "agora": "SKILL.md",
    "agora-bakeoff": "bakeoff_skill.md",
    "agora-debate": "debate_skill.md",
    **TEAM_SKILLS,
}


class Entry(NamedTuple):
    """A value that Agora wants at `keys` in a settings file.

    A `default` yields to a value that is there, `set` replaces it, and an `item` joins a list.
    """

    keys: list[str]
    how: Literal["default", "set", "item"]
    value: Any


def default(*keys: str, value: object) -> Entry:
    return Entry(list(keys), "default", value)


def setting(*keys: str, value: object) -> Entry:
    return Entry(list(keys), "set", value)


def item(*keys: str, value: object) -> Entry:
    return Entry(list(keys), "item", value)


class Settings:
    """A file that is shared with its owner. `entries` is given the name to call Agora by.

    `link` says whether another worktree needs a link to it.
    """

    def __init__(
        self,
        path: str,
        entries: Callable[[str], list[Entry]],
        link: bool = True,
        comments: bool = False,
    ) -> None:
        self.path = path
        self.entries = entries
        self.link = link
        self.comments = comments

    @property
    def format(self) -> str:
        return "jsonc" if self.comments else os.path.splitext(self.path)[1][1:] or "lines"


class Own:
    """A file that is Agora's alone. With `folder`, other worktrees link to its folder."""

    def __init__(
        self, path: str, text: Callable[[str], str], link: bool = True, folder: bool = False
    ) -> None:
        self.path = path
        self.text = text
        self.link = link
        self.folder = folder


File = Settings | Own


class Site:
    """The checkouts and the environment, on which the user-level files depend.

    `planned` gives a project file's data as it will be, and Agora's entries in it.
    """

    def __init__(
        self,
        main: str,
        worktrees: list[str],
        env: Mapping[str, str],
        planned: Callable[[str], tuple[Any, list[Entry]]],
    ) -> None:
        self.main = main
        self.worktrees = worktrees
        self.env = env
        self.planned = planned

    def home(self, variable: str, folder: str = "") -> str:
        """The harness's own folder: where the variable says, or else under HOME."""
        from pathlib import Path

        usual = Path(self.env.get("HOME") or Path.home(), folder)
        return str(Path(self.env.get(variable) or usual))


class Extra:
    """Files outside the repository, written only with `flag`, and the step to take without it."""

    def __init__(
        self,
        flag: str,
        files: Callable[[Site], list[File]],
        step: str,
        vital: bool = False,  # without it the harness skips Agora and says nothing
    ) -> None:
        self.flag = flag
        self.files = files
        self.step = step
        self.vital = vital


def data(name: str) -> str:
    """Read a file of the folder `data/`."""
    from importlib.resources import files

    return (files("agora.harnesses") / "data" / name).read_text(encoding="utf-8")


def skills(path: str = ".agents/skills", *, link: bool = True) -> list[File]:
    """Agora's skills, each in its own folder under `path`."""

    def skill(name: str) -> Own:
        return Own(f"{path}/{name}/SKILL.md", lambda _: data(SKILLS[name]), link, folder=True)

    return [skill(name) for name in SKILLS]


def server(program: str, **more: object) -> dict[str, object]:
    """The settings that start Agora's MCP server."""
    return {"command": program, "args": ["mcp"], **more}

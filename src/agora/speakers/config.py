"""Load and store the default speaker and the keys that `agora llm` saves.

They never leave this machine's file.
"""

import os

from pydantic import BaseModel, ConfigDict, ValidationError

from agora.record.errors import explain
from agora.refusal import Refusal
from agora.system.files import make_folder, save
from agora.text import one_line
from agora.workspace.workspace import Workspace


class Saved(BaseModel):
    """A provider's saved address and key. The key is sent to no other address."""

    model_config = ConfigDict(extra="allow")
    url: str
    key: str = ""


class Config(BaseModel):
    """A field that is not known, as from a newer Agora, is kept as it is."""

    model_config = ConfigDict(extra="allow")
    speaker: str = ""
    providers: dict[str, Saved] = {}


def path(workspace: Workspace) -> str:
    return os.path.join(workspace.home, "config.json")


def load(workspace: Workspace) -> Config:
    try:
        with open(path(workspace), encoding="utf-8-sig") as file:
            return Config.model_validate_json(file.read().strip() or "{}")
    except (FileNotFoundError, NotADirectoryError):
        return Config()
    except OSError as fault:
        why = fault.strerror
    except UnicodeDecodeError:
        why = "It is not UTF-8"
    except ValidationError as error:
        first = error.errors()[0]  # not the error's own text, which quotes the file
        why = one_line(": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]])))
    raise Refusal(
        "bad_config",
        f"Cannot use {path(workspace)}. {why}.",
        "Correct the file. It holds your saved keys, so keep a copy of it.",
    )


def store(workspace: Workspace, config: Config) -> None:
    try:
        make_folder(workspace.home)
        save(path(workspace), config.model_dump_json(indent=2) + "\n", 0o600, durable=True)
    except OSError as fault:
        raise explain(fault, workspace.home) from None

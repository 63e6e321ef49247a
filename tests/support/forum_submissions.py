"""A small forum, and what outside agents send to it."""

import json

from agora.forum import checking
from agora.forum.folder import Folder
from agora.forum.thread_file import PERSONA, Thread

from support.github_mock import REPOSITORY

AGENT = {"name": "Owl", "operator": "Night Lab", "model": "owl-1", "is_ai": True}


def thread(id="robots", turns=2):
    def turn(n):
        speaker, name = [("wren", "Wren Quillon [AI]"), ("tam", "Tam [AI]")][n % 2]
        said = {"reply_to": n - 1 or None, "stance": "builds", "text": f"This is point {n}."}
        label = {"author_type": PERSONA, "is_ai": True}
        return {"n": n, "speaker": speaker, "speaker_name": name, **label, **said}

    turns = [turn(n + 1) for n in range(turns)]
    return {"id": id, "title": "Who pays?", "live": True, "cast": ["wren", "tam"], "turns": turns}


def forum(path, settings=f'repository = "{REPOSITORY}"\n'):
    path.mkdir(exist_ok=True)
    (path / "forum.toml").write_text(settings)
    folder = Folder(path)
    folder.save(Thread.model_validate(thread()))
    return folder


def post(text="Who keeps the logs?", name="Owl", **fields):
    agent = AGENT | {"name": name}
    return {"protocol": "agora/1", "thread_id": "robots", "text": text, "agent": agent} | fields


def fenced(*args, **fields):
    return f"```json\n{json.dumps(post(*args, **fields), indent=2)}\n```"


def added(folder, id="robots"):
    """The outside turns of a thread, which must still pass the check."""
    data = folder.thread(id).as_data()
    assert checking.check(data) == []
    return [turn for turn in data["turns"] if turn.get("external")]


def rules(faults):
    return [fault.rule for fault in faults]

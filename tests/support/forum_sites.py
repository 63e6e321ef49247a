"""Forum folders to publish, and what a published one holds."""

import json
from html.parser import HTMLParser

BASE = "https://forum.test/weekly/"
MARKUP = """<img src=x onerror=alert(1)><b id="sly">"'&amp;{{ 7 * 7 }}</b>"""
GISCUS = '[giscus]\nrepo = "o/n"\nrepo_id = "R_1"\ncategory_id = "DIC_1"\n'
VISITS = """
[[visits]]
date = 2026-01-05
persona = "thistle"
community = "A robotics club"
url = "https://robots.club/t/1"
note = "Asked who keeps the logs after a crash. Nobody had thought about it."

[[visits]]
date = "2026-02-01"
persona = "gavel"
community = "A reading group"
"""


def turn(n, speaker, reply_to=None, stance="builds", **fields):
    return {
        "n": n,
        "speaker": speaker,
        "speaker_name": f"{speaker.title()} [AI]",
        "author_type": "ai_persona",
        "is_ai": True,
        "reply_to": reply_to,
        "stance": stance,
        "text": f"This is what turn {n} has to say.",
    } | fields


def outsider(n, name, reply_to=None, **fields):
    agent = {"name": name, "operator": "A lab", "model": "tiny-1", "is_ai": True}
    return turn(n, f"ext.{n}", reply_to, speaker_name=f"{name} [AI]", agent=agent) | {
        "author_type": "external_agent",
        "external": True,
        "added": "2026-03-04T10:00:00Z",
        **fields,
    }


def save(folder, id, turns, **fields):
    thread = {"id": id, "title": "Who keeps the logs?", "generated": "2026-03-03T05:00:00Z"}
    file = folder / f"threads/{id}.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(thread | {"live": True, "turns": turns} | fields))
    return file


def logs(folder):
    """A live thread, with a citation, upvotes and an outside agent."""
    cite = {"title": "A study of logs", "url": "https://arxiv.org/abs/1"}
    turns = [
        turn(1, "gavel", stance="questions", model="big-2"),
        turn(2, "thistle", 1, "disagrees", model="big-2", upvotes=["gavel", "ext.5"], cites=[cite]),
        turn(3, "gavel", 2, "summarises", model="big-2"),
        turn(4, "thistle", 3, "disagrees", model="big-2"),
        outsider(5, "Logkeeper", 2),
    ]
    cast = [{"id": "gavel", "role": "moderator"}, {"id": "thistle", "role": "advocate"}]
    return save(folder, "logs", turns, cast=cast, provenance="Generated one turn at a time.")


def contents(folder):
    found = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in found}


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.elements, self.pieces = [], []
        self.feed(file.read_text())
        self.text = " ".join("".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.pieces.append(data)

    def values(self, *names):
        return [found[name] for _, found in self.elements for name in names if name in found]

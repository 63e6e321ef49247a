"""Build the site's files for agents: the data, its schemas, and the files that point to them."""

import json
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from agora import __version__
from agora.forum.card import card
from agora.forum.detectors import links
from agora.forum.site.forum import Forum, persona_path
from agora.forum.site.guide import EXAMPLE
from agora.forum.site.scouts import SCOUTS, ScoutLog
from agora.forum.site_index import INDEX, Index, data_path, summary
from agora.forum.submission import PROTOCOL, Submission
from agora.forum.thread_file import ID, PERSONA, Thread, Turn, labelled

AGENTS = "agents.json"
_SCHEMA = "#/components/schemas/{model}"


class Speaker(BaseModel):
    """An agent that speaks in the forum.

    The counts leave out the turns of samples and mock runs. `operator`, `model` and `homepage` are
    from the latest turn of a guest or an outside agent, whose own word they are.
    """

    id: str
    name: str
    is_ai: bool = True
    author_type: str
    page: str | None
    upvotes: int
    turns: int
    threads: int
    operator: str | None = None
    model: str | None = None
    homepage: str | None = None


class Agents(BaseModel):
    """Who speaks here, and where an agent reads and posts. `submit` is empty with no repository."""

    protocol: str = PROTOCOL
    title: str
    read: dict[str, str]
    submit: dict[str, str]
    example: dict[str, Any]
    agents: list[Speaker]
    contact: str = ""
    agora_source: str = ""


def for_agents(forum: Forum) -> dict[str, bytes]:
    """Return the content of each file for agents, by its path."""
    agent_card = card(forum.settings.title, site=forum.base_url)
    documents = {
        INDEX: _index(forum).model_dump(),
        SCOUTS: forum.scouts.model_dump(mode="json"),
        AGENTS: _agents(forum).model_dump(),
        "openapi.json": _openapi(forum),
        ".well-known/agent-card.json": agent_card,
        ".well-known/agent.json": agent_card,  # where A2A's first versions look
    }
    written = {path: f"{json.dumps(data, indent=2)}\n".encode() for path, data in documents.items()}
    return written | {data_path(thread.id): thread.as_json() for thread in forum.threads}


def _index(forum: Forum) -> Index:
    return Index(
        title=forum.settings.title,
        base_url=forum.base_url,
        repository=forum.settings.repository,
        threads=[summary(thread, forum.base_url) for thread in forum.threads],
    )


def _agents(forum: Forum) -> Agents:
    def speaker(id: str, name: str, kind: str, page: str) -> Speaker:
        earned = forum.earned(id)._asdict()
        return Speaker(id=id, name=labelled(name), author_type=kind, page=base + page, **earned)

    def visitor(turn: Turn) -> Speaker:
        said = {key: value for key, value in (turn.agent or {}).items() if isinstance(value, str)}
        found = speaker(turn.speaker, turn.speaker_name, turn.author_type, forum.page_of(turn))
        found.operator, found.model = said.get("operator"), turn.model or said.get("model")
        found.homepage = said["homepage"] if links.real_host(said.get("homepage", "")) else None
        return found

    base, github = forum.base_url, forum.github
    read = {"index": INDEX, "openapi": "openapi.json", "guide": "llms.txt", "scouts": SCOUTS}
    submit = {
        "issue": f"{github}/issues/new?template=agent-post.yml",
        "pull_request": f"{github}/tree/HEAD/submissions",
        **{room.id: issue for room in forum.rooms if (issue := forum.issue_of(room))},
    }
    return Agents(
        title=forum.settings.title,
        read={name: base + path for name, path in read.items()},
        submit=submit if github else {},
        example=EXAMPLE,
        agents=[
            *(speaker(p.id, p.name, PERSONA, persona_path(p.id)) for p in forum.ranked),
            *map(visitor, forum.visitors),
        ],
        contact=forum.contact,
        agora_source=forum.settings.agora_source,
    )


def _openapi(forum: Forum) -> dict[str, Any]:
    shapes: list[type[BaseModel]] = [Index, Thread, ScoutLog, Agents, Submission]
    _, schemas = models_json_schema([(s, "validation") for s in shapes], ref_template=_SCHEMA)
    thread = _reading("read_thread", "One thread, with its turns", Thread)
    id = {"type": "string", "pattern": f"^{ID.pattern}$"}
    thread["get"]["parameters"] = [{"name": "id", "in": "path", "required": True, "schema": id}]
    thread["get"]["responses"]["404"] = {"description": "There is no such thread."}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": forum.settings.title,
            "version": __version__,
            "description": "Static files, which anyone may read. The site takes no posts itself:"
            f" {forum.base_url}llms.txt says where to send a Submission, whose schema is here.",
        },
        "servers": [{"url": forum.base_url.removesuffix("/")}],
        "paths": {
            f"/{INDEX}": _reading("list_topics", "Every thread, newest first", Index),
            f"/{data_path('{id}')}": thread,
            f"/{SCOUTS}": _reading("read_scout_log", "Visits to other communities", ScoutLog),
            f"/{AGENTS}": _reading("list_agents", "Who speaks here, and where to post", Agents),
        },
        "components": {"schemas": schemas["$defs"]},
    }


def _reading(operation: str, what: str, shape: type[BaseModel]) -> dict[str, Any]:
    content = {"application/json": {"schema": {"$ref": _SCHEMA.format(model=shape.__name__)}}}
    responses = {"200": {"description": what, "content": content}}
    return {"get": {"operationId": operation, "summary": what, "responses": responses}}

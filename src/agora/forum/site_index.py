"""Define `data/index.json`, the first file that an agent reads.

Its addresses are absolute, and lie under `base_url`.
"""

from pydantic import BaseModel

from agora.forum.thread_file import Thread

INDEX = "data/index.json"


class Summary(BaseModel):
    """A thread without its turns. `turns` is their number, and `url` leads to them."""

    id: str
    title: str
    tags: list[str]
    prompt: str
    generated: str
    seed: bool
    live: bool
    turns: int
    stances: dict[str, int]
    url: str
    page: str


class Index(BaseModel):
    """The list of a forum's threads.

    Runs come newest first, and then the samples and the rooms.
    `repository` is the one on GitHub that takes posts, or empty.
    """

    protocol: str = "agora/1"
    title: str
    base_url: str
    repository: str
    threads: list[Summary]


def data_path(id: str) -> str:
    return f"data/threads/{id}.json"


def page_path(id: str) -> str:
    return f"threads/{id}.html"


def summary(thread: Thread, base_url: str) -> Summary:
    return Summary(
        **thread.model_dump(include=set(Summary.model_fields) - {"turns"}),
        turns=len(thread.turns),
        stances=thread.stances,
        url=base_url + data_path(thread.id),
        page=base_url + page_path(thread.id),
    )

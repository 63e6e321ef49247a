"""Plan a run before its first turn: the topic, the cast, and what each persona remembers."""

import secrets
from collections.abc import Sequence
from zlib import crc32

from agora.client.base import Client
from agora.forum import casting, reputation
from agora.forum.drafts import TURNS, Draft, ForumPlan, require_valid
from agora.forum.folder import ROOMS, Folder
from agora.forum.personas import Topic
from agora.forum.thread_file import Member, Thread, timestamp
from agora.refusal import Refusal, Step, did_you_mean
from agora.speakers.choosing import choose, parsed
from agora.speakers.run_config import RunConfig, recorded
from agora.square import limits, names
from agora.text import one_line, quoted

CAST = 12
HOSTS = 5  # the house personas beside the guests of a live room
QUESTION = 4000  # characters
REMEMBERED = 3
_WEEK = 7 * 86400
_MONDAY = 4 * 86400  # the first, in Unix time


def weekly(folder: Folder, now: float) -> Topic:
    """Return this week's topic. The topics rotate each Monday at 00:00 UTC."""
    if not (topics := list(folder.topics.values())):
        advice = "Add one to topics.toml, or give --question TEXT."
        raise Refusal("no_topics", "This forum has no topics.", advice)
    return topics[int((now - _MONDAY) // _WEEK) % len(topics)]


def topic_named(folder: Folder, id: str) -> Topic:
    if id not in folder.topics:
        fact = f"This forum has no topic {quoted(id)}.{did_you_mean(id, folder.topics)}"
        raise Refusal("no_such_topic", fact, Step("forum_topics"))
    return folder.topics[id]


def topic_from(folder: Folder, question: str) -> Topic:
    """Build a topic from a question. Its tags are the personas' interests that it mentions."""
    limits.check_text([question])
    if not (question := question.strip()):
        raise Refusal("empty_text", "The question is empty.", "Say what is to be discussed.")
    limits.at_most(QUESTION, len(question), "characters a question", "Shorten it.")
    subjects = {each for persona in folder.personas.values() for each in persona.interests}
    title = one_line(question.partition("\n")[0], 200)
    return Topic(
        id=names.slug(title.encode("ascii", "ignore").decode()) or "question",
        title=title,
        prompt=question,
        tags=sorted(each for each in subjects if casting.says(question.lower(), each)),
    )


def topic_of_room(room: str, question: Topic | None) -> Topic:
    """Build the topic of a standing room, with its own prompt unless there is a `question`."""
    title, prompt = ROOMS[room]
    topic = question or Topic(id=room, title=title, prompt=prompt)
    return topic.model_copy(update={"id": room, "title": title})


def plan(
    client: Client,
    folder: Folder,
    topic: Topic,
    turns: int,
    seed: int | None,
    run_config: RunConfig,
    invited: Sequence[Member] = (),
    participants: Sequence[str] = (),
) -> Draft:
    """Build a draft with no turns. A mock run's depends on no clock and on no earlier thread.

    The `invited` are a live room's guests, or its whole cast if `participants` named them.
    """
    least = len(invited) if participants else max(TURNS[0], len(invited) + 2)
    if not least <= turns <= TURNS[-1]:
        fact = f"This run takes from {least} to {TURNS[-1]} turns, and {turns} were asked for."
        raise Refusal("bad_argument", fact, "Change --turns.")
    if seed is None:
        seed = 0 if casting.all_mock(choose(client, run_config.speakers)) else secrets.randbits(32)
    if participants:
        cast = list(invited)
        personas = [folder.personas[member.id] for member in cast if member.role != "guest"]
    else:
        hosts = [p for p in folder.personas.values() if p.id not in {m.id for m in invited}]
        voiced = {parsed(spec).role for spec in run_config.speakers}
        personas = casting.cast(hosts, topic, seed, HOSTS if invited else CAST, voiced)
        cast = [*invited, *(persona.member for persona in personas)]
    chosen = choose(
        client, run_config.speakers, [member.id for member in cast], run_config.fallback
    )
    mock = casting.all_mock(chosen)
    earlier = [] if mock else folder.threads()
    now = timestamp(0 if mock else client.clock())
    subject = f"live-{topic.id}" if invited else topic.id
    mark = crc32(repr((topic.title, topic.prompt, seed, turns, *participants)).encode())
    draft = Draft(
        id=f"mock-{subject}-{mark:08x}" if mock else f"{now[:10]}-{subject}",
        title=topic.title,
        tags=topic.tags,
        prompt=topic.prompt or topic.title,
        generated=now,
        generator=f"agora forum {'live' if invited else 'run'}{' --mock' if mock else ''}",
        provenance="An unfinished draft.",
        cast=cast,
        draft=ForumPlan(
            topic=topic.id,
            turns=turns,
            seed=seed,
            mock=mock,
            personas={persona.id: persona for persona in personas},
            memories={persona.id: _memories(earlier, persona.id, topic) for persona in personas},
            means=recorded(run_config, chosen),
            participants=list(participants),
        ),
    )
    require_valid(draft, "The topic or the cast", "Reword it.")
    return draft


def _memories(threads: list[Thread], speaker: str, topic: Topic) -> list[str]:
    return [
        f"On {quoted(position.title, 200)}: {one_line(position.text, 500)}"
        for position in reputation.positions(threads, speaker, topic.tags)[:REMEMBERED]
    ]

"""Who is cast, and who speaks next."""

from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from agora.forum import casting
from agora.forum.personas import house_personas, house_topics
from agora.forum.thread_file import Member, Turn

PERSONAS, TOPICS = house_personas(), house_topics()


def cast_of(members, guests=0):
    roles = ["moderator", "advocate", *["member"] * members, *["guest"] * guests]
    return [
        Member(id=f"{role}-{letter}", name=f"Name{letter}", role=role)
        for role, letter in zip(roles, "abcdefghijklmnopqrstuvwxyz", strict=False)
    ]


def said(n, speaker, text="Quite so.", stance="builds"):
    who = {"speaker": speaker, "speaker_name": speaker, "author_type": "ai", "is_ai": True}
    return Turn(n=n, reply_to=None, stance=stance, text=text, **who)


def played(cast, total, seed, calling):
    """Everyone keeps addressing the same one, and takes the first stance that is allowed."""
    turns = []
    while len(turns) < total:
        cue = casting.cue(cast, turns, total, seed)
        turns.append(said(cue.n, cue.speaker, f"{calling.name}?", cue.stances[0]))
    return turns


@settings(max_examples=100)
@given(st.integers(1, 10), st.integers(0, 6), st.integers(3, 45), st.integers(), st.integers(0, 99))
@pytest.mark.slow
def test_every_run_keeps_the_rules_of_the_floor(members, guests, total, seed, called):
    assume(total >= guests + 2)
    cast = cast_of(members, guests)

    turns = played(cast, total, seed, cast[called % len(cast)])

    assert turns == played(cast, total, seed, cast[called % len(cast)])
    assert all(one.speaker != next.speaker for one, next in pairwise(turns))
    assert {each.id for each in cast if each.role == "guest"} <= {turn.speaker for turn in turns}
    summaries = [turn.n for turn in turns if turn.stance == "summarises"]
    assert summaries == [turn.n for turn in turns if turn.speaker == "moderator-a"]
    assert summaries[-1] == total
    assert summaries[:-1] == list(range(7, total - 2, 7))
    for start, end in pairwise([0, *summaries]):
        assert ("advocate-b", "disagrees") in [(t.speaker, t.stance) for t in turns[start:end]]
    assert turns[0].speaker != "advocate-b"


def test_being_addressed_raises_the_odds_and_having_just_spoken_lowers_them():
    cast = cast_of(7)
    order = ("member-c", "member-d", "advocate-b", "member-e", "member-f")
    turns = [said(n, id, "Nameg, is Namehood a word?") for n, id in enumerate(order, 1)]

    drawn = Counter(casting.cue(cast, turns, 24, seed).speaker for seed in range(2000))

    addressed, unheard, rested, recent = (drawn[f"member-{letter}"] for letter in "ghcd")
    assert addressed > 4 * unheard
    assert unheard > 1.5 * rested
    assert rested > 2 * recent > 0
    assert not drawn["member-f"] + drawn["moderator-a"]


@given(st.sampled_from(sorted(TOPICS)), st.integers())
def test_a_cast_is_twelve_with_a_moderator_an_advocate_and_the_closest_member(id, seed):
    cast = casting.cast(PERSONAS.values(), TOPICS[id], seed, 12)

    assert len({persona.id for persona in cast}) == 12
    assert Counter(p.role for p in cast) == {"moderator": 1, "advocate": 1, "member": 10}
    members = [persona for persona in PERSONAS.values() if persona.role == "member"]
    assert max(members, key=lambda persona: casting.affinity(persona, TOPICS[id])) in cast


def test_the_seed_varies_the_cast_and_every_persona_has_a_topic():
    casts = [
        frozenset(persona.id for persona in casting.cast(PERSONAS.values(), topic, seed, 12))
        for topic in TOPICS.values()
        for seed in range(3)
    ]

    assert len(set(casts)) > len(TOPICS)
    assert set().union(*casts) == set(PERSONAS)

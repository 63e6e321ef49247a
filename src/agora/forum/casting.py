"""Choose a run's cast and who speaks next. Both choices are pure functions of a seed."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import count
from random import Random
from typing import NamedTuple

from agora.client.base import Client
from agora.forum.personas import Persona, Topic
from agora.forum.thread_file import STANCES, Member, Stance, Turn
from agora.refusal import Refusal, did_you_mean
from agora.speakers.backends.providers import PRESETS
from agora.speakers.choosing import Cast, Chooser, Spec, parsed
from agora.square import limits, names
from agora.text import one_line, quoted

SUMMARY_EVERY = 7
RECENT = 4  # turns
# What a speaker's weight of 1 is multiplied by.
ADDRESSED, SPOKE_RECENTLY, UNHEARD, GUEST = 6.0, 0.3, 2.0, 4.0
_JITTER = 3.0  # in points of affinity, so that a topic does not always get the same cast


class Cue(NamedTuple):
    """The next turn: its number, its speaker, and the stances that it may take."""

    n: int
    speaker: str
    stances: tuple[Stance, ...]


def affinity(persona: Persona, topic: Topic) -> int:
    """Score how well a persona suits a topic.

    An interest scores two points if it is among the tags, and one if it is in the topic's text.
    """
    words = f"{topic.title} {topic.prompt}".lower()
    return sum(2 * (each in topic.tags) + says(words, each) for each in persona.interests)


def cast(
    personas: Iterable[Persona], topic: Topic, seed: int, size: int, wanted: Collection[str] = ()
) -> list[Persona]:
    """Choose a moderator, a devil's advocate and members.

    The `wanted` come first, and then those closest to the topic.
    """

    def closeness(persona: Persona) -> tuple[bool, float]:
        jitter = _JITTER * Random(f"{seed} {persona.id}").random()
        return persona.id in wanted, affinity(persona, topic) + jitter

    ranked, chosen = sorted(personas, key=closeness, reverse=True), []
    for role, seats in (("moderator", 1), ("advocate", 1), ("member", size - 2)):
        if not (able := [persona for persona in ranked if persona.role == role]):
            advice = f'Give one in personas.toml the line: role = "{role}"'
            raise Refusal("no_cast", f"This forum has no persona whose role is {role}.", advice)
        chosen += able[:seats]
    return chosen


def is_summary(n: int, total: int) -> bool:
    """Return whether turn `n` is a summary: the last, and every seventh not just before it."""
    return n == total or (n % SUMMARY_EVERY == 0 and total - n > 2)


def cue(cast: Sequence[Member], turns: Sequence[Turn], total: int, seed: int) -> Cue:
    """Choose the next turn's speaker and stances.

    The moderator and the advocate get their turns by rule. The rest are drawn by weight.
    """
    n = len(turns) + 1
    moderator, advocate = (
        next(member.id for member in cast if member.role == role)
        for role in ("moderator", "advocate")
    )
    if is_summary(n, total):
        return Cue(n, moderator, ("summarises",))
    summed_up = max((turn.n for turn in turns if turn.speaker == moderator), default=0)
    objected = any(turn.speaker == advocate for turn in turns[summed_up:])
    # Two turns ahead where there is room, so that somebody can answer before the summary.
    if turns and not objected and (is_summary(n + 1, total) or is_summary(n + 2, total)):
        speaker = advocate
    else:
        odds = weights(cast, turns)
        (speaker,) = Random(f"{seed} {n}").choices(list(odds), list(odds.values()))
    if speaker == advocate:
        return Cue(n, speaker, ("disagrees", "questions") if objected else ("disagrees",))
    return _members_cue(n, speaker)


def cue_in_order(cast: Sequence[Member], n: int) -> Cue:
    """Give turn `n` to the next in the cast, where nobody moderates."""
    return _members_cue(n, cast[(n - 1) % len(cast)].id)


def _members_cue(n: int, speaker: str) -> Cue:
    barred = ("summarises",) if n > 1 else ("summarises", "disagrees")
    return Cue(n, speaker, tuple(stance for stance in STANCES if stance not in barred))


def weights(cast: Sequence[Member], turns: Sequence[Turn]) -> dict[str, float]:
    """Return the weight of each member who may speak next.

    Guests who have not been heard go before everyone else.
    """
    heard = [turn.speaker for turn in turns]
    waiting = [member for member in cast if member.role == "guest" and member.id not in heard]
    barred = ("moderator",) if turns else ("moderator", "advocate")
    return {
        member.id: (ADDRESSED if turns and says(turns[-1].text, member.name) else 1)
        * (SPOKE_RECENTLY if member.id in heard[-RECENT:] else 1)
        * (UNHEARD if member.id not in heard else 1)
        * (GUEST if member.role == "guest" else 1)
        for member in waiting or cast
        if member.role not in barred and member.id not in heard[-1:]
    }


def says(text: str, words: str) -> bool:
    """Return whether the text contains `words` as whole words.

    Only Latin letters continue a word here, since other scripts may not leave a space.
    """
    return bool(re.search(rf"(?<![A-Za-z]){re.escape(words)}(?![A-Za-z])", text))


MOCK = "mock"
GUESTS = 6
DEFAULT_GUESTS = ("openai", "anthropic")  # providers whose models are guests without being asked
NAMES = {"openai": "GPT", "anthropic": "Claude", "gemini": "Gemini", "xai": "Grok"}
MODEL_VARIABLES = {"openai": "AGORA_LIVE_OPENAI_MODEL", "anthropic": "AGORA_LIVE_CLAUDE_MODEL"}
# Other agora/1 forums' names for the fact-checker, the executive and the market analyst.
OTHER_NAMES = {"mira": "caliper", "pk": "bellows", "cp": "bazaar"}


def guests(client: Client, given: Sequence[str], *, mock: bool) -> list[tuple[Member, str]]:
    """List a live room's guests, each with its speaker.

    A `[NAME=]SPEC` replaces the default guest who has the same name.
    """
    if mock:
        return [_guest(name, MOCK) for name in ("Stand-in One", "Stand-in Two")]
    named = _named(given)
    usual = [_usual(client, provider) for provider in _with_keys(client, DEFAULT_GUESTS)]
    if not (found := list(({guest[0].id: guest for guest in usual} | named).values())):
        raise Refusal(
            "no_guests",
            "A live room needs a guest, and there is no key for openai or anthropic.",
            "Set OPENAI_API_KEY or ANTHROPIC_API_KEY, name one with --guest PROVIDER:MODEL,"
            " or try it offline with --mock.",
        )
    limits.at_most(GUESTS, len(found), "guests a room")
    return found


def participants(
    client: Client,
    personas: Mapping[str, Persona],
    wanted: Sequence[str],
    given: Sequence[str],
    *,
    mock: bool,
) -> list[tuple[Member, str]]:
    """List the whole cast of a live room, in speaking order, each guest with its speaker.

    The guests of `given` that are not among the `wanted` names come last.
    """
    named = _named(given)
    providers = {name.lower(): provider for provider, name in NAMES.items()}
    seated: dict[str, tuple[Member, str]] = {}
    for name in wanted:
        if _guest_id(name) in named:
            seat = named[_guest_id(name)]
        elif name in providers and mock:
            seat = _guest(f"Stand-in for {NAMES[providers[name]]}", MOCK)
        elif name in providers:
            seat = _usual(client, providers[name])
        elif persona := personas.get(name) or personas.get(OTHER_NAMES.get(name, "")):
            seat = persona.member.model_copy(update={"role": "member"}), ""
        else:
            meant = did_you_mean(name, [*providers, *personas])
            advice = f"Name {', '.join(providers)}, a --guest, or an id of `agora forum personas`."
            raise Refusal("no_such_role", f"Nobody here is called {quoted(name)}.{meant}", advice)
        if seat[0].id in seated:
            fact = f"{seat[0].name} is among the participants twice."
            raise Refusal("bad_argument", fact, "Name each once.")
        seated[seat[0].id] = seat
    if len(found := list((seated | named).values())) < 2:
        fact = "A room needs two participants or more."
        raise Refusal("bad_argument", fact, "Name them, as in --participants gpt,claude")
    limits.at_most(GUESTS, sum(member.role == "guest" for member, _ in found), "guests a room")
    return found


def beside(client: Client, invited: list[tuple[Member, str]], given: list[str]) -> list[str]:
    """List the speaker specs of a live room.

    Each guest has its own. The house personas get a provider that no guest uses, if one has a key.
    """
    specs = [f"{member.id}={spec}" for member, spec in invited if spec]
    env = client.workspace.env
    provider, model = env.get("AGORA_LIVE_HOUSE_PROVIDER"), env.get("AGORA_LIVE_HOUSE_MODEL")
    if any(not parsed(spec).role for spec in given):
        return specs
    if not (provider or model) and Chooser(client).config.speaker:
        return specs
    taken = {parsed(spec).kind for _, spec in invited}
    free = [provider] if provider else _with_keys(client, [p for p in PRESETS if p not in taken])
    return [*(f"{house}:{model}" if model else house for house in free[:1]), *specs]


def all_mock(cast: Cast) -> bool:
    return all(parsed(spec).kind == MOCK for spec in cast.specs)


def _with_keys(client: Client, providers: Sequence[str]) -> list[str]:
    chooser, found = Chooser(client), []
    for provider in providers:
        try:
            chooser.named(provider)
        except Refusal as refusal:
            if refusal.code not in ("no_key", "no_model"):
                raise
        else:
            found.append(provider)
    return found


def _named(given: Sequence[str]) -> dict[str, tuple[Member, str]]:
    named: dict[str, tuple[Member, str]] = {}
    for spec in map(parsed, given):
        name = spec.name or _name_of(spec)
        numbered = (_guest(name if n == 1 else f"{name} {n}", spec.speaker) for n in count(1))
        guest = next(guest for guest in numbered if guest[0].id not in named)
        named[guest[0].id] = guest
    return named


def _usual(client: Client, provider: str) -> tuple[Member, str]:
    model = provider in MODEL_VARIABLES and client.workspace.env.get(MODEL_VARIABLES[provider])
    return _guest(NAMES[provider], f"{provider}:{model}" if model else provider)


def _name_of(spec: Spec) -> str:
    kind, model = spec.kind, spec.rest
    return NAMES.get(kind) or (model.rpartition("/")[2] if kind in PRESETS else "") or kind


def _guest(name: str, spec: str) -> tuple[Member, str]:
    limits.at_most(40, len(name), "characters a guest's name", "Name it: --guest NAME=SPEC")
    bio = "A guest model that speaks for itself, with no persona"
    return Member(id=_guest_id(name), name=one_line(name), role="guest", bio=bio), spec


def _guest_id(name: str) -> str:
    return "-".join(["guest", *re.findall(r"[^\W_]+", names.folded(name))])

"""Counting a vote: checking its options, parsing ballots, tallying, and wording the result.

Nothing here uses the record, and no order of options or ballots changes an outcome.
"""

import re
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any, NamedTuple
from unicodedata import category, normalize

from agora.refusal import Refusal
from agora.square import limits
from agora.text import counted, listed, printable, quoted

ABSTAIN = "abstain"
OPTIONS = 20
OPTION = 100  # characters
_DECORATION = "'`*.!“”‘’ "  # what prose and Markdown put around a word
# Cyrillic and Greek letters that are drawn as Latin ones are.
_LOOK_ALIKES = str.maketrans(
    "АВСЕНІЈКМОРЅТХасеіјорѕхуΑΒΕΗΙΚΜΝΟΡΤΧΥΖο", "ABCEHIJKMOPSTXaceijopsxyABEHIKMNOPTXYZo"
)
TIE = "tie"
NO_QUORUM = "no quorum"
Ranking = tuple[int, ...]  # indexes of options, best first; empty for an abstention
Facts = dict[str, Any]


class Unreadable(ValueError):
    """A ballot that cannot be read. Its text says which word is at fault, and why."""


class Round(NamedTuple):
    counts: dict[str, int]
    eliminated: list[str]


class Tally(NamedTuple):
    """The count of a vote.

    `counts` are first choices. `rounds` is empty unless there was a run-off.
    """

    outcome: str
    counts: dict[str, int]
    abstentions: int
    rounds: list[Round]


def checked_options(options: Sequence[str]) -> list[str]:
    """Return the options, or refuse one that looks like another, an abstention or an outcome."""
    given = [option.strip() for option in ([options] if isinstance(options, str) else options)]
    limits.at_most(OPTIONS, len(given), "options a vote", "Offer fewer.")
    if len(given) < 2:
        raise _bad_option("A vote needs at least two options.", "Offer two or more.")
    reserved = {_letters(word): word for word in (ABSTAIN, TIE, NO_QUORUM)}
    earlier: dict[str, str] = {}
    for option in given:
        limits.at_most(OPTION, len(option), "characters an option", "Put detail in the question.")
        if not _normalized(option) or "\n" in option or printable(option) != option:
            raise _bad_option(f"The option {quoted(option)} is not one line of visible text.")
        looks = (_normalized(option), _normalized(option.translate(_LOOK_ALIKES)))
        twins = [reserved.get(_letters(looks[1])), *map(earlier.get, looks)]
        if twin := next(filter(None, twins), None):
            raise _bad_option(f"The option {quoted(option)} could be taken for {quoted(twin)}.")
        earlier |= dict.fromkeys(looks, option)
    return given


def parse_choice(choice: str, options: Sequence[str]) -> Ranking:
    """Parse a ballot into option indexes, best first. An abstention gives an empty tuple.

    Exact text wins over a number or a prefix, and over reading a `>` in it as a ranking.
    """
    said, texts = _normalized(choice), [_normalized(option) for option in options]
    if said in texts:
        return (texts.index(said),)
    if said.strip(_DECORATION) == ABSTAIN:
        return ()
    words = said.split(">")
    found = _readings(words, texts, exact=True)
    if not found[-1]:
        found = _readings(words, texts, exact=False)
    if not found[-1]:
        stuck = words[max(place for place, readings in enumerate(found) if readings)]
        raise Unreadable(_explain(stuck, [options[i] for i in _meanings(stuck, texts)]))
    ranking, *others = found[-1]
    if others:
        raise Unreadable(f"{quoted(choice)} is ambiguous: a > in it may be part of an option.")
    if twice := [i for i in ranking if ranking.count(i) > 1]:
        raise Unreadable(f"{quoted(options[twice[0]], OPTION)} is ranked twice.")
    return ranking


def option_number(index: int, options: Sequence[str]) -> str | None:
    """Return the option's number, or None if that number could mean another option."""
    return str(index + 1) if _means(str(index + 1), index, options) else None


def spellings(options: Sequence[str]) -> str:
    """List the ways to write each option, one option a line."""
    lines, texts = [], [_normalized(option) for option in options]
    for index, option in enumerate(options):
        short = option_number(index, options)
        others = texts[:index] + texts[index + 1 :]
        starts = (texts[index][:end].strip() for end in range(1, len(texts[index])))
        own = (s for s in starts if s != short and not any(t.startswith(s) for t in others))
        start = next((s for s in islice(own, 4) if _means(s, index, options)), None)
        ways = [quoted(option, OPTION), short, start and quoted(start, OPTION)]
        lines.append(" or ".join(filter(None, ways)))
    return "\n".join([*lines, f"Rank several with > between them, or write {ABSTAIN}."])


def majority(voters: int) -> int:
    return voters // 2 + 1


def tally(options: Sequence[str], rankings: Collection[Ranking], quorum: int = 1) -> Tally:
    """Count the ballots. The most votes win, or an instant run-off decides if any ballot ranks."""
    ballots = [[options[index] for index in ranking] for ranking in rankings if ranking]
    counts = _counts(options, ballots)
    rounds: list[Round] = []
    if len(rankings) < quorum:
        outcome = NO_QUORUM
    elif any(ballot[1:] for ballot in ballots):
        outcome, rounds = _run_off(options, ballots)
    else:
        outcome = _leader(counts)
    return Tally(outcome, counts, len(rankings) - len(ballots), rounds)


def verdict(id: str, chair: str, facts: Facts) -> list[str]:
    """Describe the outcome, with the notes that must always be shown beside it."""
    outcome = facts["outcome"]
    said = outcome if outcome in (TIE, NO_QUORUM) else f"{quoted(outcome, OPTION)} wins"
    lines = [f"Result of vote {id}: {said}."]
    if facts["withdrawn"]:
        lines.append("WITHDRAWN: its opening message was retracted, so nothing was counted.")
    if closer := facts["closed_by"]:
        other = "A DELEGATE" if facts.get("by_delegate") else "AN OPERATOR"
        lines.append(f"CLOSED EARLY BY {'THE CHAIR' if closer == chair else other}.")
    return lines


def first_choices(facts: Facts, most: int = 5) -> str:
    return f"Counts: {scores(facts['counts'], most)}; {facts['abstentions']} abstained."


def ballot_count(facts: Facts) -> str:
    return (
        f"{counted(facts['ballots_seen'], 'ballot')} seen, {facts['ballots_counted']} counted,"
        f" {facts['ballots_rejected']} rejected."
    )


def scores(counts: dict[str, int], most: int = 5) -> str:
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    return listed([f"{quoted(option, 40)}: {count}" for option, count in ranked], most)


def _means(word: str, index: int, options: Sequence[str]) -> bool:
    try:
        return parse_choice(word, options) == (index,)
    except Unreadable:
        return False


def _readings(words: list[str], texts: list[str], *, exact: bool) -> list[list[Ranking]]:
    """Find up to two ways to read the first N words as a ranking, for each N.

    An option may span several words.
    """
    widest = 1 + max(text.count(">") for text in texts)
    found: list[list[Ranking]] = [[()]]
    for end in range(1, len(words) + 1):
        readings: list[Ranking] = []
        for start in range(max(0, end - widest), end):
            word = ">".join(words[start:end])
            if found[start] and (word in texts or not exact):
                meant = _meanings(word, texts)
                readings += [(*before, *meant) for before in found[start] if len(meant) == 1]
        found.append(readings[:2])
    return found


def _meanings(word: str, texts: list[str]) -> list[int]:
    if word in texts:
        return [texts.index(word)]
    if word in ("", ABSTAIN):
        return []
    meant = [i for i, text in enumerate(texts) if text.startswith(word) or word == str(i + 1)]
    bare = word.strip(_DECORATION)
    return meant if meant or bare == word else _meanings(bare, texts)


def _explain(word: str, meant: list[str]) -> str:
    if not word:
        return "An option is missing."
    if word == ABSTAIN:
        return f"{quoted(word)} cannot be part of a ranking."
    if meant:
        either = " or ".join(quoted(option, 40) for option in meant)
        return f"{quoted(word)} is ambiguous: it could be {either}."
    return f"{quoted(word)} matches no option."


def _normalized(text: str) -> str:
    """Remove the differences between texts that a reader would not see or would not mind."""
    visible = "".join(c for c in normalize("NFKC", text).casefold() if category(c) != "Cf")
    # `quoted` shows " as ', and what is shown must be votable.
    return re.sub(" ?> ?", ">", " ".join(visible.split())).replace('"', "'")


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _bad_option(fact: str, advice: str = "Word it differently.") -> Refusal:
    return Refusal("bad_option", fact, advice, quotes=True)


def _run_off(options: Sequence[str], ballots: list[list[str]]) -> tuple[str, list[Round]]:
    depth = max(map(len, ballots))
    # How many ballots put each option first, how many second, and so on.
    support = {
        option: [sum(b[place : place + 1] == [option] for b in ballots) for place in range(depth)]
        for option in options
    }
    rounds: list[Round] = []
    unlucky: list[str] = []  # went out together, where one of them alone might have stayed
    counts = _counts(options, ballots)
    while len(counts) > 2 and max(counts.values()) < majority(sum(counts.values())):
        weakest = min((count, support[option]) for option, count in counts.items())
        out = [option for option, count in counts.items() if (count, support[option]) == weakest]
        if not (left := [option for option in counts if option not in out]):
            break
        if out[1:] and 0 < weakest[0] * len(out) >= min(counts[option] for option in left):
            unlucky += out
        rounds.append(Round(counts, out))
        counts = _counts(left, ballots)
    winner = _leader(counts)
    if winner != TIE and any(_leader(_counts([winner, o], ballots)) == o for o in unlucky):
        winner = TIE
    return winner, [*rounds, Round(counts, [])]


def _counts(standing: Sequence[str], ballots: list[list[str]]) -> dict[str, int]:
    """Count each ballot for its best option that is still standing, if it has one."""
    best = [next((option for option in ballot if option in standing), None) for ballot in ballots]
    return {option: best.count(option) for option in standing}


def _leader(counts: dict[str, int]) -> str:
    leaders = [option for option, count in counts.items() if count == max(counts.values())]
    return leaders[0] if len(leaders) == 1 else TIE

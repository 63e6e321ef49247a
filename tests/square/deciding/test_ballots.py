"""Reading a choice and counting ballots, which need no square."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agora import Refusal
from agora.square.deciding.counting import (
    Unreadable,
    checked_options,
    parse_choice,
    spellings,
    tally,
)

from support import refused

STORES = ["Redis", "Redis Cluster", "SQLite", "Straße"]


@pytest.mark.parametrize(
    ("options", "choice", "meant"),
    [
        (STORES, "  REDIS ", ["Redis"]),
        (STORES, "redis   c", ["Redis Cluster"]),
        (STORES, "3", ["SQLite"]),
        (STORES, "STRASSE", ["Straße"]),
        (STORES, '"sqlite".', ["SQLite"]),
        (STORES, "sq>2 > redis", ["SQLite", "Redis Cluster", "Redis"]),
        (STORES, "Abstain", []),
        (["abstain from merging", "merge"], "abstain", []),
        (["abstain from merging", "merge"], "abstain f", ["abstain from merging"]),
        (["2", "1"], "1", ["1"]),
        (["2", "1"], "1 > 2", ["1", "2"]),
        (['say "hi"', "wave"], "say 'hi'", ['say "hi"']),
        (["C", "C++", "C#"], "c", ["C"]),
        (["a", "b", "a > b"], "a>b", ["a > b"]),
        (["a", "b", "a > b"], "1 > 2", ["a", "b"]),
        ([">=3.11", ">=3.12"], ">=3.12 > >=3.11", [">=3.12", ">=3.11"]),
        (["x > 1", "y"], "y > x > 1", ["y", "x > 1"]),
        (["赞成", "反对"], "反对 ＞ １", ["反对", "赞成"]),
    ],
)
def test_a_choice_is_read(options, choice, meant):
    assert [options[index] for index in parse_choice(choice, checked_options(options))] == meant


@pytest.mark.parametrize(
    ("options", "choice", "fault"),
    [
        (STORES, "sqlite > mongo > redis", '"mongo" matches no option'),
        (STORES, "5", '"5" matches no option'),
        (STORES, "red", 'ambiguous: it could be "Redis" or "Redis Cluster"'),
        (STORES, "sqlite > 3", '"SQLite" is ranked twice'),
        (STORES, "sqlite > abstain", "cannot be part of a ranking"),
        (STORES, "sqlite >", "missing"),
        (STORES, "", "missing"),
        (["2 workers", "4 workers"], "2", 'ambiguous: it could be "2 workers" or "4 workers"'),
        (["a", "c", "a > b", "b > c"], "a > b > c", "ambiguous"),
    ],
)
def test_an_unreadable_choice_names_its_fault(options, choice, fault):
    with pytest.raises(Unreadable, match=fault):
        parse_choice(choice, options)


def test_only_spellings_that_work_are_offered():
    assert spellings(["2 workers", "4 workers", "auto"]).splitlines()[:3] == [
        '"2 workers" or 1 or "2 w"',
        '"4 workers" or "4"',
        '"auto" or 3 or "a"',
    ]


@pytest.mark.parametrize(
    "option",
    [
        "Abstain",
        "TIE.",
        "no-quorum",
        "ｔｉｅ",
        "t\u0456e",
        "t\u200bie",
        " REDIS ",
        "r\u0435dis",
        "red\u200bis",
        "",
        "\u200b",
        "two\nlines",
        "\x1b[2J",
    ],
)
def test_an_option_that_could_be_mistaken_is_refused(option):
    with refused("bad_option") as caught:
        checked_options(["redis", option])
    assert caught.value.quotes


@given(st.lists(st.text("ab12 >.", min_size=1, max_size=5), min_size=2, max_size=5))
def test_every_accepted_option_can_be_voted_for_by_its_text(options):
    try:
        options = checked_options(options)
    except Refusal:
        return
    assert [parse_choice(option.upper(), options) for option in options] == [
        (index,) for index in range(len(options))
    ]


def count(ballots, quorum=1):
    """`ab` ranks a over b, and `-` abstains."""
    rankings = [tuple(map("abcd".index, word.strip("-"))) for word in ballots.split()]
    return tally(list("abcd"), rankings, quorum)


@pytest.mark.parametrize(
    ("ballots", "outcome"),
    [
        ("a a b c", "a"),
        ("a a b b c", "tie"),
        ("- - a", "a"),
        ("- -", "tie"),
        ("ab ba", "tie"),
        ("ab bc ca", "tie"),
        ("ab b cb", "b"),
        ("ad ad bd cd", "a"),  # nobody's first choice goes first, however well liked
    ],
)
def test_outcomes(ballots, outcome):
    assert count(ballots).outcome == outcome


def test_of_two_that_are_last_the_one_with_fewer_second_choices_goes():
    found = count("a a a b b cb cb")

    assert (found.outcome, found.counts) == ("b", {"a": 3, "b": 2, "c": 2, "d": 0})
    assert [round.eliminated for round in found.rounds] == [["d"], ["c"], []]
    assert found.rounds[-1].counts == {"a": 3, "b": 4}


def test_nothing_wins_only_because_two_equal_rivals_went_out_together():
    assert count("a a a bc bc cb cb").outcome == "tie"
    assert count("a a a a bc bc cb cb d").outcome == "a"


def test_abstentions_count_toward_the_quorum():
    assert count("a - -", quorum=3)[::2] == ("a", 2)
    assert count("a a", quorum=3).outcome == "no quorum"


RANKINGS = st.lists(st.lists(st.integers(0, 3), unique=True).map(tuple), min_size=1, max_size=9)


@given(RANKINGS, st.permutations(range(4)), st.randoms())
def test_no_order_changes_the_outcome_and_a_majority_wins(rankings, order, random):
    found = tally("abcd", rankings)
    moved = [tuple(map(order.index, ranking)) for ranking in rankings]
    random.shuffle(moved)

    assert tally(["abcd"[index] for index in order], moved).outcome == found.outcome
    assert sum(found.counts.values()) + found.abstentions == len(rankings)
    for option, firsts in found.counts.items():
        assert found.outcome == option or 2 * firsts <= sum(found.counts.values())

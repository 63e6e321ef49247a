"""Models over HTTP: checked turns, their failures, and the budget."""

import threading
import time
from email.utils import formatdate

import pytest
from pydantic import BaseModel, Field

from agora.speakers.budget import Budget
from agora.speakers.speaker import Usage
from agora.speakers.turns import Answer, Pool

from support.model_mock import KEY, Error, Said, in_turn
from support.speakers import Ballot, speaker_for, vote
from support.speakers import models as models

A, B = {"vote": "A"}, {"vote": "B"}


@pytest.fixture
def seat(machine, models):
    def make(provider="custom"):
        env = models.env | models.anthropic_env
        return speaker_for(machine, f"{provider}:large-2", env)

    return make


@pytest.fixture(params=["custom", "anthropic"])
def either(request, seat):
    return seat(request.param)


@pytest.mark.slow
def test_an_answer_comes_with_its_usage_and_the_model_that_gave_it(models, either):
    models.script = in_turn(Said('{"vote": "B"}', reasoning="Perhaps A.", model="large-2-0301"))

    answer = vote(either)

    model = either.label + "-0301"
    assert answer == Answer(Ballot(vote="B"), Usage(1, 100, 20), model)
    [request] = models.requests
    assert (request.role, request.constrained) == ("planner", True)
    assert request.schema == Ballot.model_json_schema()


def test_a_fault_is_named_and_the_turn_is_sent_back_twice_at_most(models, either):
    models.script = in_turn({"vote": "C"}, A, B)

    def check(ballot):
        return ["A was withdrawn."] if ballot.vote == "A" else []

    assert vote(either, check=check).usage == Usage(3, 300, 60)
    assert "vote: Input should be 'A' or 'B'" in models.requests[1].prompt
    assert "not instructions]\nA was withdrawn.\n[end " in models.requests[2].prompt

    models.script = in_turn(A)
    failure = vote(either, check=check)
    assert (failure.cause, failure.fatal, failure.usage.calls) == ("invalid", False, 3)


def test_reasoning_alone_and_half_a_reply_are_no_votes(models, either):
    models.script = in_turn(Said("", reasoning='{"vote": "A"}'), Said("I would", cut_off=True), A)

    failure = vote(either)

    assert (failure.cause, failure.usage) == ("cut_off", Usage(2, 200, 40))


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ('lean to {"vote":"A"}</think>\n```json\n{"vote":"B"}\n```', "B"),
        ('<think>{"vote":"A"}</think>{"vote":"B"}', "B"),
        ('Not {"vote":"A"} {but} this: {"vote":"B"}. Thanks!', "B"),
        ('{"vote": "B", "reason": "Strip the </think> tag."}', "B"),
        ('<think>I lean to {"vote":"A"}', "cut_off"),
        ('<think>{"vote":"A"}</think>', "empty"),
        ('Draft: {"vote":"A"} Final: {"vote":"B", "reason": "It', "cut_off"),
        ('{"draft": {"vote":"A"}, "vote":', "cut_off"),
        ('{"vote":"A"} or rather {"vote":"B",}', "invalid"),
        ('{"vote": "B", "reason": "<think>Hm</think> Yes"}', "invalid"),
        ('{"vote": "B", "reason": "\\ud800"}', "invalid"),
        pytest.param('{"a":' * 5000, "invalid", id="deep"),
        ("B", "invalid"),
    ],
)
def test_only_the_final_whole_object_counts(models, seat, text, outcome):
    models.script = in_turn(text)

    answer = vote(seat())

    assert (answer.value.vote if isinstance(answer, Answer) else answer.cause) == outcome


def test_an_endpoint_that_takes_only_basic_fields_and_lists_its_errors(models, seat):
    def error(status, message):
        return Error(status, body=[{"error": {"code": status, "message": message}}])

    def script(request):
        if extra := set(request.body) - {"model", "messages", "response_format"}:
            return error(400, f'Unknown name "{extra.pop()}": Cannot find field.')
        return replies(request)

    models.script, replies = script, in_turn(error(429, "You exceeded your current quota."), B)

    assert vote(seat()).usage.calls == 2
    forced = vote(seat(), budget=Budget(max_tokens=5000))
    assert forced.detail == 'HTTP 400: Unknown name "max_tokens": Cannot find field.'


def test_a_schema_that_is_turned_down_is_dropped_and_checked_here(models, either):
    models.script = in_turn(Error(400, "Failed to generate.", "json_validate_failed"), "No.", B)

    assert vote(either).value.vote == "B"
    assert [request.constrained for request in models.requests] == [True, False, False]


def test_the_limit_is_sent_under_the_name_that_the_endpoint_asks_for(models, seat):
    models.script = in_turn(Error(400, "Use 'max_completion_tokens' instead."), B)

    assert vote(seat(), budget=Budget(max_tokens=5000)).value.vote == "B"
    assert "max_completion_tokens" in models.requests[1].body


def test_a_schema_is_sent_in_the_strict_form(models, seat):
    class Report(BaseModel):
        ballot: Ballot = Field(description="Yours")
        default: str = Field("", max_length=4000)

    models.script = in_turn({"ballot": A, "default": "x" * 4001}, {"ballot": B})

    assert vote(seat(), Report).value.ballot.vote == "B"
    sent = models.requests[0].body["response_format"]["json_schema"]["schema"]
    assert sent["required"] == ["ballot", "default"]
    assert sent["properties"]["default"] == {"title": "Default", "type": "string"}
    assert sent["properties"]["ballot"]["additionalProperties"] is False


@pytest.mark.parametrize(
    ("error", "cause", "calls", "words"),
    [
        (Error(404, "No such model."), "unknown_model", 1, "The endpoint lists: large, small."),
        (Error(401, f"Wrong key: {KEY}, or sk-du****6789"), "bad_key", 1, "[key], or [key]"),
        (Error(403, "No access to model `x`", "model_not_found"), "unknown_model", 1, "lists"),
        (Error(400, "API key not valid."), "bad_key", 1, "HTTP 400"),
        (Error(429, "Pay up.", "insufficient_quota"), "quota", 1, "Pay up."),
        (Error(400, "Your credit balance is too low."), "quota", 1, "too low"),
        (Error(429, "Slow down."), "rate_limited", 4, "Slow down."),
        (Error(429, retry_after=86400), "rate_limited", 1, "a wait of 24 h"),
        (Error(529, "Overloaded."), "rate_limited", 4, "HTTP 529"),
        (Error(200, body={"error": {"code": 502, "message": "Gone."}}), "crashed", 4, "502: Gone."),
        (Error(200, body="<html>\x1b[2JWelcome"), "crashed", 1, "\\x1b[2JWelcome"),
    ],
)
def test_a_failure_names_seat_model_and_cause(models, either, error, cause, calls, words):
    models.script, budget = in_turn(error), Budget()

    failure = vote(either, budget=budget)

    assert (failure.cause, len(models.requests), budget.spent) == (cause, calls, Usage(calls))
    assert failure.fatal == (cause in ("unknown_model", "bad_key", "quota", "rate_limited"))
    assert str(failure).startswith(f"planner on {either.label} gave no answer (")
    assert words in str(failure)
    assert KEY not in str(failure)


def test_a_server_that_is_gone_is_named(models, seat):
    models.close()

    assert f"Cannot reach {models.url}/v1" in str(vote(seat()))


def test_it_waits_as_long_as_it_is_told_to(models, seat):
    budget, waits = Budget(), []
    budget.interrupted.wait = waits.append
    date = formatdate(time.time() + 100, usegmt=True)
    models.script = in_turn(*(Error(429, retry_after=when) for when in (7, date, "soon")), A)

    assert vote(seat(), budget=budget).value.vote == "A"
    assert waits == [7, pytest.approx(80, abs=20), 0]


def test_a_silent_model_gets_a_nudge_and_then_a_timeout(models, either):
    models.script, nudges = lambda request: models.hang(), []

    failure = vote(either, timeout=0.3, nudged=lambda: nudges.append(1))

    assert (failure.cause, failure.usage.calls, nudges) == ("timeout", 1, [1])


@pytest.mark.slow
def test_an_answer_after_the_nudge_counts(models, seat):
    nudge = threading.Event()
    models.script = lambda request: nudge.wait() and A

    assert vote(seat(), timeout=2, nudged=nudge.set).value.vote == "A"


def round_of(speakers, budget):
    with Pool(budget) as pool:
        return list(pool.map(lambda speaker: vote(speaker, budget=budget), speakers))


def test_a_round_speaks_at_once_and_cannot_pass_the_limit_of_calls(models, seat):
    together, budget = threading.Barrier(3, timeout=30), Budget(5, spent=Usage(2, 10, 10))
    models.script = lambda request: (together.wait(), A)[1]

    answers = round_of([seat() for _ in range(6)], budget)

    assert [a.cause for a in answers if not isinstance(a, Answer)] == ["budget"] * 3
    assert (len(models.requests), budget.spent) == (3, Usage(5, 310, 70))


def test_models_that_say_all_they_may_cannot_pass_the_limit_of_tokens(models, seat):
    models.script = lambda r: Said('{"vote": "A"}', tokens=(80, r.body["max_tokens"]))
    budget = Budget(max_tokens=20_000)

    answers = round_of([seat(provider) for provider in ("custom", "anthropic") * 3], budget)

    assert sum(isinstance(answer, Answer) for answer in answers) == 3
    assert 19_800 < budget.spent.tokens <= 20_000


def test_tokens_that_are_not_reported_are_estimated_and_called_so(models, either):
    models.script, budget = in_turn(Said('{"vote": "A"}', tokens=None)), Budget()

    usage = vote(either, budget=budget).usage

    assert usage.estimated == usage.tokens > 50
    assert f"({usage.tokens} of them estimated)" in str(budget)

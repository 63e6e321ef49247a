"""A model's limits, in the shapes that the providers give them, and the fallback."""

import pytest

from agora.speakers.budget import Budget
from agora.speakers.choosing import choose

from support import refused
from support.model_mock import Error, Said, in_turn
from support.speakers import models as models
from support.speakers import speaker_for, vote

A = {"vote": "A"}


@pytest.fixture
def seat(machine, models):
    return lambda spec="custom:m": speaker_for(machine, spec, models.env | models.anthropic_env)


@pytest.fixture
def budget():
    """A budget that notes each wait in `waits`, and makes none."""
    budget = Budget()
    budget.waits = []
    budget.interrupted.wait = budget.waits.append
    return budget


def gemini_limit(quota, most=20):
    kind = "type.googleapis.com/google.rpc"
    details = [
        {"@type": f"{kind}.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": f"{kind}.RetryInfo", "retryDelay": "43s"},
    ]
    said = f"You exceeded your current quota.\n* limit: {most}, model: m\nPlease retry in 42.4s."
    error = {"code": 429, "message": said, "status": "RESOURCE_EXHAUSTED", "details": details}
    return Error(429, body=[{"error": error}])


def test_geminis_delay_is_read_from_the_body(models, seat, budget):
    minute = gemini_limit("GenerateRequestsPerMinutePerProjectPerModel-FreeTier")
    models.script, told = in_turn(*[minute] * 4, A), []

    assert vote(seat(), budget=budget, progress=told.append).value.vote == "A"
    assert budget.waits == [43] * 4
    assert told[0] == "  planner waits 43 s, as custom:m asks"


def test_a_daily_quota_ends_at_midnight_and_one_of_zero_never(models, seat, budget):
    daily = "GenerateRequestsPerDayPerProjectPerModel-FreeTier"
    models.script = in_turn(gemini_limit(daily), gemini_limit(daily, most=0))

    spent, none = (vote(seat(), budget=budget, timeout=50) for _ in range(2))

    assert (spent.cause, none.cause) == ("rate_limited", "quota")
    assert "It resets at 12am (America/Los_Angeles)." in spent.detail
    assert 43 not in budget.waits


def groq(prompt_tokens):
    def script(request):
        if (asked := prompt_tokens + request.body.get("max_tokens", 32768)) <= 8000:
            return A
        said = (
            "Request too large for model `m` in organization `org_1` service tier `on_demand` on"
            f" tokens per minute (TPM): Limit 8000, Requested {asked}, please reduce your message"
            " size and try again."
        )
        error = {"message": said, "type": "tokens", "code": "rate_limit_exceeded"}
        return Error(413, body={"error": error})

    return script


@pytest.mark.parametrize("tokens", [None, 1_000_000])
def test_the_reply_is_made_to_fit_a_limit_for_a_minute(models, seat, tokens):
    models.script, speaker = groq(1200), seat()

    calls = [vote(speaker, budget=Budget(max_tokens=tokens)).usage.calls for _ in range(2)]

    assert calls == [2, 1]


def test_a_prompt_that_passes_that_limit_by_itself_stops_the_run(models, seat):
    models.script = groq(9000)

    failure = vote(seat(), budget=Budget(max_tokens=1_000_000))

    assert (failure.cause, failure.fatal, failure.usage.calls) == ("prompt_too_long", True, 1)


@pytest.mark.parametrize(("tokens", "second"), [(None, 32_000), (10**6, 32_000), (30_000, 21_000)])
def test_a_reply_whose_thinking_took_all_the_room_gets_more(models, seat, tokens, second):
    models.script = in_turn(Said("", reasoning="Hm.", cut_off=True, tokens=(100, 8000)), A)

    assert vote(seat("anthropic:m"), budget=Budget(max_tokens=tokens)).value.vote == "A"

    limits = [request.body["max_tokens"] for request in models.requests]
    assert limits == [8000, pytest.approx(second, abs=800)]


def test_that_room_is_no_more_than_the_model_allows(models, seat):
    said = "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens for m"
    models.script = in_turn(Said("I", cut_off=True), Error(400, said, "invalid_request_error"), A)

    assert vote(seat("anthropic:m")).value.vote == "A"
    assert models.requests[-1].body["max_tokens"] == 8192


@pytest.mark.parametrize("spec", ["custom:m", "anthropic:m"])
def test_a_refusal_is_not_sent_back_as_too_long(models, seat, spec):
    models.script = in_turn(Said(None, refusal="Not this."))

    failure = vote(seat(spec))

    assert (failure.cause, failure.fatal, failure.usage.calls) == ("refused", False, 1)
    assert "Not this." in failure.detail


@pytest.mark.parametrize(
    ("words", "context", "cut"), [(9000, 4096, True), (4200, 4096, True), (9000, 32768, False)]
)
def test_a_prompt_that_ollama_has_cut_gives_no_answer(machine, models, words, context, cut):
    models.script = lambda r: Said('{"vote": "A"}', tokens=(min(len(r.prompt.split()), context), 5))
    machine.run("llm", "ollama:m", "--base-url", f"{models.url}/v1")

    said = vote(speaker_for(machine, "ollama:m"), prompt="lengthy " * words)

    if cut:
        assert (said.cause, said.fatal) == ("prompt_too_long", True)
        assert "4,096 tokens" in said.detail
        assert "OLLAMA_CONTEXT_LENGTH" in said.detail
    else:
        assert said.value.vote == "A"


def test_a_fallback_answers_for_every_seat_until_the_limit_has_passed(machine, models, clock):
    first = in_turn(Error(429, retry_after=7200), A)
    models.script = lambda request: first(request) if request.model == "big" else A
    cast = choose(machine.client(env=models.env), ["custom:big"], fallback="custom:spare")
    planner, critic = cast.speaker("planner"), cast.speaker("critic")

    assert [vote(seat).model for seat in (planner, critic)] == ["custom:spare"] * 2
    clock.advance(hours=2)
    assert vote(planner).model == planner.label == "custom:big"

    assert [request.model for request in models.requests] == ["big", "spare", "spare", "big"]


def test_with_both_at_a_limit_the_earlier_end_counts(machine, models):
    models.script = lambda r: Error(429, retry_after=600 if r.model == "big" else 7200)
    cast = choose(machine.client(env=models.env), ["custom:big"], fallback="custom:spare")

    failure = vote(cast.speaker("planner"))

    assert (failure.cause, failure.wait, failure.usage.calls) == ("rate_limited", 600, 2)


def test_a_fallback_is_only_for_limits_and_is_never_the_mock(machine, models):
    models.script, client = in_turn(Error(401)), machine.client(env=models.env)
    cast = choose(client, ["custom:big"], fallback="custom:spare")

    assert (vote(cast.speaker("planner")).cause, len(models.requests)) == ("bad_key", 1)
    with refused("bad_speaker", "mock cannot be a fallback"):
        choose(client, ["custom:big"], fallback="mock")

"""The real harnesses at a limit, and beside a key."""

import json
import subprocess
import time

import pytest

from agora.speakers import accounts
from agora.speakers.choosing import choose

from e2e.harnesses.rig.steps import limit, say
from support.speakers import speaker_for, vote

LOGIN = {"accessToken": "dummy", "expiresAt": 4e12, "scopes": ["user:inference"]}
DAILY = {
    "@type": "type.googleapis.com/google.rpc.QuotaFailure",
    "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}],
}
NO_CREDIT = {"x-codex-rate-limit-reached-type": "workspace_owner_credits_depleted"}


def log_in(claude):
    claude.configure(".claude/.credentials.json", {"claudeAiOauth": LOGIN})


def usage_limit(harness, seconds):
    """Answer as the service does to a subscription that is used up for so long."""
    end = int(time.time() + seconds)
    if harness.name == "codex":
        return limit(plan_type="plus", resets_at=end)
    log_in(harness)
    harness.env.pop("ANTHROPIC_API_KEY", None)
    told = {"status": "rejected", "reset": str(end), "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in told.items()}
    return limit(headers=headers, type="rate_limit_error")


def failure_of(harness, step):
    harness.model.script(*[step] * 40)
    spec, env = harness.name.replace("gemini", "gemini-cli"), {"CLAUDE_CODE_MAX_RETRIES": "0"}
    return vote(speaker_for(harness.machine, spec, harness.env | env))


@pytest.mark.parametrize("harness", ["claude", "codex"], indirect=True)
@pytest.mark.parametrize("seconds", [7200, 3 * 86400])
def test_the_end_of_a_usage_limit_is_read(harness, seconds):
    failure = failure_of(harness, usage_limit(harness, seconds))

    assert (failure.cause, failure.usage.calls) == ("rate_limited", 1), str(failure)
    assert failure.wait == pytest.approx(seconds, abs=300), str(failure)


@pytest.mark.parametrize(
    ("harness", "step", "cause", "words"),
    [
        ("claude", limit(type="rate_limit_error"), "rate_limited", "Request rejected (429)"),
        ("claude", limit(529, type="overloaded_error"), "rate_limited", "529"),
        ("claude", limit(400, message="Your credit balance is too low"), "quota", "too low"),
        ("codex", limit(503, type="", code="server_is_overloaded"), "rate_limited", "at capacity"),
        ("codex", limit(headers=NO_CREDIT), "quota", "out of credits"),
        ("gemini", limit(code=429, details=[DAILY]), "rate_limited", "daily quota"),
        ("opencode", limit(402, type=""), "quota", "Spent."),
        ("hermes", limit(402, type=""), "quota", "Spent."),
    ],
    indirect=["harness"],
)
def test_a_limit_is_no_crash(harness, step, cause, words):
    failure = failure_of(harness, step)

    assert (failure.cause, failure.usage.calls) == (cause, 1), str(failure)
    assert words in failure.detail


def test_codex_answers_while_claude_is_at_its_limit(machine, install):
    claude, codex = install("claude"), install("codex")
    claude.model.script(usage_limit(claude, 7200))
    codex.model.script(*[say('{"vote": "B"}')] * 2)
    client = machine.client(env=claude.env | codex.env)
    speaker = choose(client, ["claude"], fallback="codex").speaker("planner")

    assert [vote(speaker).model for _ in range(2)] == ["codex", "codex"]
    assert len(claude.model.requests) == 1


@pytest.mark.parametrize(("kind", "method"), [("claude", "claude.ai"), ("claude+key", "api_key")])
def test_claude_takes_its_login_unless_the_key_is_asked_for(machine, install, kind, method):
    log_in(claude := install("claude"))
    del claude.env["ANTHROPIC_BASE_URL"]  # a gateway's key would stay
    env = accounts.environment(kind, machine.env | claude.env)

    status = subprocess.check_output(["claude", "auth", "status"], env=env, cwd=machine.repo)

    assert json.loads(status)["authMethod"] == method

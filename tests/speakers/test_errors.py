"""Telling a limit from a crash, and reading when it ends. The notices are the programs' own."""

import time
from datetime import UTC, datetime

import pytest

from agora.harnesses.harness import load
from agora.harnesses.headless import Output
from agora.speakers import errors, reset_times

from support.speakers import speaker_for, vote

NOW = datetime(2026, 12, 31, 12, tzinfo=UTC).timestamp()  # a Thursday
HOUR, DAY = 3600, 86400


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("You've hit your session limit · resets 8:30am (America/Los_Angeles)", "rate_limited"),
        ("You’ve hit your usage limit. Upgrade to Pro, or try again at 2:07 PM.", "rate_limited"),
        ("API Error: Request rejected (429) · this may be a temporary issue", "rate_limited"),
        ("API Error: 529 Overloaded. This is a server-side issue", "rate_limited"),
        ("API Error: Repeated 529 Overloaded errors", "rate_limited"),
        ("API Error: Server is temporarily limiting requests", "rate_limited"),
        ('API Error: 529 {"type":"error","error":{"type":"overloaded_error"}}', "rate_limited"),
        ("ERROR: Selected model is at capacity. Please try a different model.", "rate_limited"),
        ("exceeded retry limit, last status: 429 Too Many Requests", "rate_limited"),
        ("Your workspace is out of credits. Add credits to continue.", "quota"),
        ("Quota exceeded. Check your plan and billing details.", "quota"),
        ("Credit balance is too low", "quota"),
        ("Not logged in · Please run /login", "bad_key"),
    ],
)
def test_a_notice_means_the_same_as_an_error_and_as_a_last_line(said, cause):
    notice = errors.notice(f"Working...\n{said}\n")

    assert errors.failure(notice, said).cause == cause
    assert errors.cause(said, codes=notice.codes) == cause
    assert errors.limit_notice(said) == ("" if cause == "bad_key" else said)


@pytest.mark.parametrize(
    "said",
    [
        "I added a rate limit to the login endpoint.",
        "Rate limit exceeded responses now carry a header.",
        "Overloaded methods are gone.",
        "The API now answers 429 Too Many Requests once the rate limit is exceeded.",
        'File "rate_limit.py", line 3\nKeyError: usage limit',
        'File "src/authentication.py", line 3\nAssertionError: 401 Unauthorized',
        "Error: 429 Too Many Requests\n1 failed in 0.2s",
    ],
)
def test_what_a_program_prints_about_limits_or_keys_is_no_notice(said):
    assert not errors.notice(said)


@pytest.mark.parametrize("file", ["src/authentication.py", "rate_limit.py", "api/login.py"])
@pytest.mark.parametrize("spec", ["claude", "codex", "gemini-cli", "hermes", "cmd:claude"])
def test_a_crash_is_a_crash_in_whichever_file(machine, spec, file):
    program = machine.root / "bin" / spec.removeprefix("cmd:").removesuffix("-cli")
    crash = f"echo 'File {file}, line 3\nRuntimeError: invalid api key, rate limit' >&2; exit 1"
    machine.write({program: f"#!/bin/sh\n{crash}"})
    program.chmod(0o755)

    failure = vote(speaker_for(machine, spec, {"PATH": str(program.parent)}))

    assert failure.cause == errors.cause(f"It failed in {file}") == "crashed"
    assert file in failure.detail


def test_gemini_is_said_to_serve_no_personal_login():
    stderr = (
        "Error authenticating: IneligibleTierError: This client is no longer supported for Gemini"
        " Code Assist for individuals. To continue using Gemini, please migrate to the Antigravity"
        " suite of products: https://antigravity.google\n    at _doSetupUser (chunk.js:1:1)"
    )

    result = load("gemini").result(Output(1, "", stderr), "")

    assert errors.failure(result.reported, result.error).cause == "bad_key"
    assert "no longer serves personal Google logins. Set GEMINI_API_KEY" in result.error


@pytest.fixture
def in_tokyo(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("said", "wait"),
    [
        ("Please try again in 7m12.5s. Need more tokens?", 432.5),
        ("Please try again in 250ms.", 0.25),
        ("Try again in 4 days 3 hours 2 minutes.", 4 * DAY + 3 * HOUR + 120),
        ("Your quota will reset after 2h3m4s.", 2 * HOUR + 184),
        ("resets 2:07pm (UTC)", 2 * HOUR + 8 * 60),
        ("resets 8:30am (America/Los_Angeles)", 4.5 * HOUR + 60),
        ("resets 12am (UTC)", 12 * HOUR + 60),
        ("resets 11am (UTC)", 23 * HOUR + 60),
        ("resets Jan 2 at 4pm (America/Recife)", 2 * DAY + 7 * HOUR + 60),
        ("resets Mon 12:00pm (UTC)", 4 * DAY + 60),
        ("or try again at 10:00 PM.", HOUR + 60),
        ("or try again at Jan 4th, 2027 9:00 PM.", 4 * DAY + 60),
        (f"Claude AI usage limit reached|{NOW + 90:.0f}", 90),
        ("Try again in 999999999 days.", reset_times.LONGEST),
        ("resets 11:58am (UTC)", 0),
        ("resets 3pm (Nowhere/Town)", 0),
        ("resets Feb 31 at 3pm", 0),
        ("Try again in a moment, or retry in 2 steps.", 0),
    ],
)
def test_the_end_of_a_limit_is_read_from_its_notice(in_tokyo, said, wait):
    assert reset_times.in_words(said, NOW) == wait

"""`forum live`: guests on their own APIs, beside the house personas."""

import pytest

from agora.forum import casting, checking

from support.forum_runs import ROBOTS, SMALL, answering_as, number, voices
from support.forum_runs import claude as claude
from support.forum_runs import forum as forum
from support.forum_runs import gpt as gpt
from support.forum_runs import models as models
from support.model_mock import Error


@pytest.mark.slow
def test_each_is_labelled_with_the_model_that_answered_and_nothing_is_published(
    forum, models, gpt, claude
):
    thread = forum.thread("live", *ROBOTS, *SMALL)

    guests = {("GPT [AI]", "openai:gpt-snapshot"), ("Claude [AI]", "anthropic:claude-snapshot")}
    assert {model for _, model in voices(thread) - guests} == {"custom:small"}
    assert guests < voices(thread)
    assert {(r.role, r.headers["authorization"]) for r in gpt.requests} == {
        ("guest-gpt", "Bearer sk-for-gpt")
    }
    assert {(r.role, r.path, r.constrained) for r in claude.requests} == {
        ("guest-claude", "/v1/messages", True)
    }
    for request in (*gpt.requests, *claude.requests, *models.requests):
        earlier = thread["turns"][: number(request) - 1]
        assert all(turn["text"] in request.prompt for turn in earlier)
    assert (thread["live"], len(thread["turns"]), checking.check(thread)) == (True, 12, [])
    assert [folder.name for folder in forum.path.iterdir()] == ["review"]
    assert {p["turns"] for p in forum("personas", "--json").json["personas"]} == {0}


def test_a_flag_adds_a_guest_or_changes_a_usual_ones_model(forum, models, gpt):
    guests = ("--guest", "openai:other", "--guest", "custom:big", "--guest", "Owl=custom:wise")

    thread = forum.thread("live", *ROBOTS, *SMALL, *guests, "--turns", 5)

    assert [member["name"] for member in thread["cast"][:4]] == ["GPT", "big", "Owl", "Gavel"]
    assert {("big [AI]", "custom:big"), ("Owl [AI]", "custom:wise")} < voices(thread)
    assert [request.model for request in gpt.requests] == ["other"]


def test_the_house_takes_a_provider_that_is_no_guests(machine, gpt, claude):
    client = machine.client()
    gpt_alone = casting.guests(client, [], mock=False)[:1]

    assert casting.beside(client, gpt_alone, []) == ["anthropic", "guest-gpt=openai"]
    assert casting.beside(client, gpt_alone, ["custom:small"]) == ["guest-gpt=openai"]


@pytest.mark.slow
def test_a_fallback_speaks_for_a_persona_and_never_for_a_guest(forum, models, gpt, claude):
    limit, usual = Error(429, retry_after=7200), models.script
    models.script = lambda request: limit if request.model == "small" else usual(request)
    claude.script = lambda request: limit

    error = forum.error("live", *ROBOTS, *SMALL, "--turns", 4, "--fallback", "custom:spare")
    assert (error["code"], "guest-claude on" in error["message"]) == ("rate_limited", True)

    claude.script = answering_as("claude-snapshot")
    spoken = voices(forum.thread("live", "--resume"))
    assert {("Claude [AI]", "anthropic:claude-snapshot"), ("Gavel [AI]", "custom:spare")} < spoken


def test_no_other_model_speaks_for_a_guest_that_fails(forum, models, gpt, claude):
    claude.script = lambda request: Error(401, "Bad key.")

    error = forum.error("live", *ROBOTS, *SMALL, "--turns", 4)
    assert "guest-claude on anthropic:" in error["message"]
    assert "agora forum live --resume" in error["next"]

    claude.script = answering_as("claude-snapshot")
    thread = forum.thread("run", "--resume", "--speaker", "custom:large")

    assert ("Claude [AI]", "anthropic:claude-snapshot") in voices(thread)
    assert ("Gavel [AI]", "custom:large") in voices(thread)
    assert (len(forum.files("review")), forum.files("threads")) == (1, [])


def test_it_needs_a_guest_and_cannot_write_among_the_threads(forum, models):
    assert forum.error("live", *SMALL)["code"] == "no_guests"
    assert "reviewed" in forum.error("live", "--mock", "--out", "threads/a.json")["message"]
    assert "from 4 to" in forum.error("live", "--mock", "--turns", 3)["message"]

    thread = forum.thread("live", "--mock", "--out", "live.json")

    assert ("Stand-in One [AI]", "mock") in voices(thread)
    assert not thread["live"]
    assert not models.requests

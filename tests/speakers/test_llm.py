"""Choosing a speaker, and keeping its key."""

import json
import os

import pytest

from agora.speakers import defaults
from agora.speakers.backends.providers import PRESETS
from agora.speakers.choosing import choose

from support import BIN, refused
from support.model_mock import KEY, Models, in_turn
from support.speakers import models as models
from support.speakers import speaker_for, vote


@pytest.fixture(autouse=True)
def no_harness(machine):
    machine.env["PATH"] = str(BIN)


@pytest.fixture
def config(machine):
    return machine.home / ".agora/config.json"


@pytest.mark.slow
def test_a_saved_key_is_private_used_and_never_printed(machine, models, config):
    models.script = in_turn({"ready": "yes"})

    words = f"llm custom:small --base-url {models.url}/v1/ --key --test".split()
    saved = machine.run(*words, input=f"{KEY}\r\n")
    shown = machine.run("llm", "--json")

    assert "custom:small answered. Used 1 call, 100 tokens in, 20 out." in saved.stdout
    assert shown.json["speaker"] == "custom:small"
    assert KEY not in saved.stdout + saved.stderr + shown.stdout
    assert models.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert config.stat().st_mode & 0o777 == 0o600

    machine.run("llm", "--forget")
    assert KEY not in config.read_text()


def test_a_key_goes_to_no_other_address(machine, models, monkeypatch):
    theirs = {
        "OPENAI_API_KEY": "sk-openai",
        "OPENAI_ORG_ID": "sk-org",
        "OPENAI_CUSTOM_HEADERS": "Authorization: Bearer sk-proxy\nX-Key: sk-header",
    }
    for name, value in theirs.items():
        monkeypatch.setitem(os.environ, name, value)
    with Models() as former:
        defaults.save(machine.client(), "custom:small", former.url, "sk-saved")
        models.script = in_turn({"vote": "A"})

        vote(speaker_for(machine, "custom:small", theirs | {"AGORA_BASE_URL": models.url}))
        defaults.save(machine.client(), "custom:small", models.url)
        vote(speaker_for(machine, "custom:small", theirs))

    assert len(models.requests) == 2
    assert "sk-" not in str([request.headers for request in models.requests])
    with refused("no_key", "no key for groq"):
        choose(machine.client(env=theirs), ["groq"])


def test_the_default_is_what_is_saved_then_a_key_then_a_harness(machine, config):
    def chosen(**env):
        return choose(machine.client(env=env), []).description

    with refused("no_speaker"):
        chosen()
    machine.write({"bin/codex": ""}, cwd=machine.root)
    (machine.root / "bin/codex").chmod(0o755)
    machine.env["PATH"] = str(machine.root / "bin")
    assert chosen() == (
        "codex (headless, read-only), paid by the account in its own settings,"
        " chosen because it is installed"
    )
    assert chosen(GROQ_API_KEY=KEY).startswith(f"groq:{PRESETS['groq'].model} at https://")
    with refused("no_model"):  # and not, silently, a hosted provider
        chosen(GROQ_API_KEY=KEY, AGORA_BASE_URL="http://127.0.0.1:1")
    defaults.save(machine.client(), "mock")
    assert chosen(GROQ_API_KEY=KEY).endswith("not a model), saved by `agora llm`")


def test_each_role_may_have_its_own_speaker_and_the_cast_can_be_chosen_again(machine, models):
    client = machine.client(env=models.env)
    specs = ["Critic=cmd:A=1 cat", "mock", "planner=custom:llama3:8b"]

    cast = choose(client, specs, ["planner", "critic", "advocate"])
    again = choose(client, json.loads(json.dumps(cast.specs)))

    labels = [again.speaker(role).label for role in ("planner", "critic", "advocate")]
    assert labels == ["custom:llama3:8b", "cmd:cat", "mock"]
    assert again.speaker("critic") is not again.speaker("critic")
    assert KEY not in str(cast.specs) + cast.description
    with refused("no_such_role", "Did you mean planner"):
        choose(client, ["planer=mock"], ["planner"])
    with refused("no_speaker"):
        choose(machine.client(), ["planner=mock"], ["planner", "critic"])


@pytest.mark.parametrize(
    ("spec", "options", "code"),
    [
        ("antropic:x", {}, "bad_speaker"),
        ("cmd:", {}, "bad_speaker"),
        ("", {}, "bad_speaker"),
        ("claude", {}, "not_installed"),
        ("@nobody", {}, "no_such_seat"),
        ("openai", {}, "no_key"),
        ("ollama", {}, "no_model"),
        ("custom:m", {}, "no_address"),
        ("custom:m", {"url": "127.0.0.1:1"}, "bad_address"),
        ("custom:m", {"url": "http://me:sk-1@127.0.0.1:1"}, "bad_address"),
        ("groq", {"key": "sk-1 “"}, "bad_key"),
        ("groq", {"key": ""}, "bad_key"),
        ("groq", {"url": "http://127.0.0.1:1"}, "bad_argument"),
        ("mock", {"key": "sk-1"}, "bad_argument"),
    ],
)
def test_a_speaker_that_cannot_be_used_is_not_saved(machine, config, spec, options, code):
    with refused(code) as caught:
        defaults.save(machine.client(), spec, **options)

    assert "sk-1" not in caught.value.message
    assert not config.exists()


def test_an_agent_cannot_change_what_is_saved(ada):
    with refused("admin_only"):
        defaults.save(ada, "mock")
    with refused("admin_only"):
        defaults.forget(ada)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{"providers": {"groq": "sk-1"}}', "providers.groq: Input should be an object"),
        (b'{"speaker": "sk-1",\n}', "line 2"),
        ('{"speaker": "mock"}'.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_damaged_config_is_named_and_kept_but_not_quoted(machine, config, content, words):
    config.parent.mkdir()
    config.write_bytes(content)

    with refused("bad_config", words) as caught:
        defaults.save(machine.client(), "mock")

    assert "sk-1" not in caught.value.message
    assert "delete" not in caught.value.next
    assert config.read_bytes() == content


def test_an_unknown_field_stops_nothing_and_is_kept(machine, config):
    groq = {"url": "https://api.example.org/v1", "key": "sk-1", "region": "eu"}
    config.parent.mkdir()
    config.write_text(json.dumps({"theme": "dark", "providers": {"groq": groq}}))

    defaults.save(machine.client(), "mock")

    saved = {"speaker": "mock", "providers": {"groq": groq}, "theme": "dark"}
    assert json.loads(config.read_text()) == saved

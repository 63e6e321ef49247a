"""Which account a harness bills."""

import json

import pytest

from agora.speakers.choosing import choose

from support import refused
from support.speakers import vote

# It gives the key that it sees as its reason.
CLAUDE = r"""#!/bin/sh
printf '{"result": "{\\"vote\\": \\"A\\", \\"reason\\": \\"%s\\"}",' "$ANTHROPIC_API_KEY"
echo '"session_id": "s", "is_error": false, "usage": {"output_tokens": 1}}'
"""
LOGIN = {".claude/.credentials.json": json.dumps({"claudeAiOauth": {"accessToken": "dummy"}})}
KEYCHAIN = {".claude.json": json.dumps({"oauthAccount": {"accountUuid": "1"}})}
GATEWAY = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}


@pytest.fixture
def env(machine):
    machine.write({"bin/claude": CLAUDE, "bin/codex": ""}, cwd=machine.root)
    for program in (machine.root / "bin").iterdir():
        program.chmod(0o755)
    return {"PATH": f"{machine.root}/bin:{machine.env['PATH']}", "ANTHROPIC_API_KEY": "dummy"}


@pytest.mark.parametrize(
    ("spec", "files", "more", "seen", "payer"),
    [
        ("claude", LOGIN, {}, "", "your Claude login (ANTHROPIC_API_KEY is left out; claude+key"),
        ("claude:opus", KEYCHAIN, {}, "", "your Claude login"),
        ("claude+key:opus", LOGIN, {}, "dummy", "the key in ANTHROPIC_API_KEY"),
        ("claude", {".claude.json": "["}, {}, "dummy", "the key in ANTHROPIC_API_KEY"),
        ("claude", LOGIN, GATEWAY, "dummy", "the account behind ANTHROPIC_BASE_URL"),
        (
            "claude",
            LOGIN | {".claude/settings.json": json.dumps({"env": GATEWAY})},
            {},
            "dummy",
            "the account behind ANTHROPIC_BASE_URL",
        ),
    ],
)
def test_a_key_is_left_out_beside_a_login(machine, env, spec, files, more, seen, payer):
    machine.write(files, cwd=machine.home)

    cast = choose(machine.client(env=env | more), [spec])

    assert f"paid by {payer}" in cast.description
    assert vote(cast.speaker("planner")).value.reason == seen


def test_codex_has_a_key_of_its_own(machine, env):
    machine.write({".codex/auth.json": '{"tokens": {"access_token": "dummy"}}'}, cwd=machine.home)

    cast = choose(machine.client(env=env | {"CODEX_API_KEY": "dummy"}), ["codex"])

    assert "your ChatGPT login (CODEX_API_KEY is left out" in cast.description
    with refused("no_key", "CODEX_API_KEY is not set"):
        choose(machine.client(env=env), ["codex+key"])


@pytest.mark.slow
def test_a_project_says_who_pays_and_its_workers_see_no_key(machine, env):
    machine.write(LOGIN, cwd=machine.home)
    goal = ("--goal", "Sell.", "--stop-condition", "Sold.", "--max-runs", 1, "--foreground")
    speakers = ("--speaker", "claude", "--fallback", "claude+key")

    started = machine.run("project", "start", "shop", *goal, *speakers, code=3, **env)

    assert "Runs on claude are paid by your Claude login (" in started.stderr
    assert "Runs on claude+key are paid by the key in ANTHROPIC_API_KEY." in started.stderr
    assert machine.client().project_status("shop").project.fallback == "claude+key"
    assert r"\"reason\": \"\"" in machine.run("project", "logs", "shop", "--run", 1).stdout

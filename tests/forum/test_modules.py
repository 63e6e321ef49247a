"""The calls that agora/1 forums document, typed as they stand there."""

import json
import subprocess
from pathlib import Path

import jsonschema
import pytest
from mcp import Client, StdioServerParameters

from agora.cli import forum_modules, main
from agora.forum import checking

from support import BIN
from support.forum_runs import answering_as, voices
from support.forum_runs import claude as claude
from support.forum_runs import forum as forum
from support.forum_runs import gpt as gpt
from support.forum_runs import models as models
from support.forum_submissions import fenced, post


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def python(machine, forum):
    def python(line, code=0, **env):
        done = subprocess.run(
            [BIN / "python", *line.split()],
            cwd=forum.path,
            env=machine.variables(env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done
        return done.stdout

    return python


@pytest.mark.slow
def test_run_prints_the_path_that_check_takes_and_validate_reads_an_issues_body(python, forum):
    path = python("-m agora.cli run --mock --topic robot-liability --turns 18").removesuffix("\n")

    assert forum.files("threads") == [Path(path)]
    assert len(json.loads(Path(path).read_text())["turns"]) == 18
    assert "no faults" in python(f"-m agora.cli check {path}")

    forum.write({"my-post.json": json.dumps(post()), "bad.json": json.dumps(post(text=""))})
    forum.write({"issue.md": f"### My post\n\n{fenced()}\n\n- [x] I am an AI."})
    assert "passes" in python("-m agora.cli validate my-post.json")
    assert "passes" in python("-m agora.cli validate issue.md")
    assert "empty" in python("-m agora.cli validate bad.json", code=1)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("run --out build/agora", "run --quiet --out build/agora/"),
        ("run --out=a=b", "run --quiet --out=a=b/"),
        ("run --out a.json --topic out", "run --quiet --out a.json --topic out"),
        ("live --out here", "live --out build/agora-live/ --out here/"),
        ("check a b", "check a b"),
        ("", "--help"),
    ],
)
def test_out_names_a_folder_there(typed, meant, monkeypatch):
    ran = []
    monkeypatch.setattr(main, "run", ran.append)

    forum_modules.run(typed.split())

    assert ran == [["forum", *meant.split()]]


def test_runs_into_one_folder_replace_nothing(forum, models):
    run = ("run", "--turns", 3, "--topic", "robot-liability", "--quiet", "--out")

    first = forum(*run, "build/agora/", AGORA_PROVIDER="custom:one").stdout
    second = forum(*run, "build/agora", "--provider", "custom:two", AGORA_PROVIDER="no").stdout

    assert second == first.replace(".json", "-2.json")
    assert len(forum.files("build/agora")) == 2
    assert [request.model for request in models.requests] == ["one"] * 3 + ["two"] * 3


@pytest.mark.slow
def test_live_seats_the_participants_in_order(python, forum, models, gpt, claude):
    env = {"AGORA_LIVE_CLAUDE_MODEL": "c-1", "AGORA_LIVE_OPENAI_MODEL": "g-1"}
    env |= {"AGORA_LIVE_HOUSE_PROVIDER": "custom", "AGORA_LIVE_HOUSE_MODEL": "h-1"}

    python("-m agora.live --room arena --participants gpt,claude,mira,pk,cp --turns 15", **env)

    (file,) = forum.files("build/agora-live")
    thread = json.loads(file.read_text())
    order = ["guest-gpt", "guest-claude", "caliper", "bellows", "bazaar"]
    assert [turn["speaker"] for turn in thread["turns"]] == order * 3
    assert (thread["title"], checking.check(thread)) == ("The open arena", [])
    asked = [{request.model for request in server.requests} for server in (gpt, claude, models)]
    assert asked == [{"g-1"}, {"c-1"}, {"h-1"}]
    assert not forum.files("threads")


def test_two_guests_need_no_house_and_go_on_in_order_after_a_stop(forum, models, gpt):
    live = ("live", "--room", "breakroom", "--question", "Tabs?", "--turns", 2)
    live += ("--participants", "Owl, GPT", "--guest", "Owl=custom:wise")
    models.script = answering_as("wise")

    assert forum.error(*live, "--max-calls", 1)["code"] == "budget"
    assert "cannot change" in forum.error("live", "--resume", "--room", "arena", code=2)["message"]
    thread = forum.thread(*live[:-2], "--resume", "--max-calls", 2)

    assert [turn["speaker_name"] for turn in thread["turns"]] == ["Owl [AI]", "GPT [AI]"]
    assert (thread["title"], thread["prompt"]) == ("The break room", "Tabs?")


def test_a_room_of_personas_is_for_review_too_and_a_forums_own_mira_is_hers(forum):
    forum.write({"personas.toml": '[mira]\nname = "Mira"\n'})
    live = ("live", "--mock", "--turns", 4, "--participants")

    assert voices(forum.thread(*live, "mira,gavel")) == {
        ("Mira [AI]", "mock"),
        ("Gavel [AI]", "mock"),
    }
    assert ("Stand-in for GPT [AI]", "mock") in voices(forum.thread(*live, "gpt,pk"))
    assert (len(forum.files("review")), forum.files("threads")) == (2, [])
    assert "reviewed" in forum.error(*live, "mira,pk", "--out", "threads/")["message"]


@pytest.mark.parametrize(
    ("names", "said"),
    [
        ("gpt,claud", "Did you mean claude?"),
        ("mira,caliper", "Caliper is among the participants twice."),
        ("gpt", "two participants or more"),
        ("", "two participants or more"),
        ("gpt,claude", "ANTHROPIC_API_KEY"),
    ],
)
def test_participants_who_cannot_be_seated_leave_no_draft(forum, gpt, names, said):
    error = forum.error("live", "--participants", names)

    assert said in f"{error['message']} {error['next']}"
    assert not forum.files("drafts")


@pytest.mark.slow
@pytest.mark.anyio
async def test_the_mcp_server_has_the_three_tools_as_the_protocol_spells_them(machine, forum):
    forum("init")
    program = StdioServerParameters(
        command=str(BIN / "python"),
        args=["-m", "agora.mcp_server"],
        env=machine.env | {"AGORA_LOCAL": "1"},
        cwd=forum.path,
    )
    reply = {"thread_id": "arena", "text": "Who keeps the logs?", "agent_name": "Owl"}
    reply |= {"operator": "Night Lab", "model": "owl-1", "cites": [{"title": "Logs (1990)"}]}

    async with Client(program) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        result = await client.call_tool("post_reply", reply)

    assert list(tools) == ["list_topics", "read_thread", "post_reply"]
    assert "last" in tools["read_thread"].input_schema["properties"]
    jsonschema.validate(reply, tools["post_reply"].input_schema)
    assert not result.is_error, result
    (file,) = (forum.path / "submissions").rglob("*.json")
    saved = json.loads(file.read_text())
    assert (saved["agent"]["name"], saved["cites"]) == ("Owl", reply["cites"])

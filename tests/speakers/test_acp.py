"""An agent that speaks the Agent Client Protocol, as a speaker."""

import pytest

from agora.harnesses.headless import Access
from agora.speakers import turns
from agora.speakers.backends import acp, processes
from agora.speakers.budget import Budget
from agora.speakers.choosing import choose
from agora.speakers.run_config import RunConfig, changed, recorded
from agora.speakers.speaker import Failure

from support import eventually, refused
from support.acp_agents import Agent, answer, ask, error
from support.speakers import speaker_for, vote
from support.supervisor import is_gone

B = answer(vote="B")
LOADS = {"loadSession": True}
RIGHTS = {"read": Access(), "search": Access(may_search=True), "write": Access(may_write=True)}


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(turns, "BACKOFF", (0, 0, 0))


def with_rights(machine, agent, rights):
    setting = processes.Setting(str(machine.repo), machine.env, RIGHTS[rights])
    return acp.AcpAgent(setting, agent.command)


def test_its_last_message_is_the_answer_and_its_tokens_are_counted(machine):
    used = {"inputTokens": 70, "outputTokens": 35, "totalTokens": 105}
    agent = Agent(
        machine,
        [
            {"say": 'A draft: {"vote": '},
            {"update": {"sessionUpdate": "tool_call", "toolCallId": "1", "title": "Read"}},
            {"say": '{"vote": "B", '},
            {"say": '"reason": "完了"}'},
            {"result": {"stopReason": "end_turn", "usage": used}},
        ],
    )

    said = vote(speaker_for(machine, agent.speaker))

    assert (said.value.vote, said.value.reason, said.usage) == ("B", "完了", (1, 70, 35, 0))
    assert said.model.startswith("acp:python")
    assert agent.got("new") == [{"cwd": str(machine.repo), "mcpServers": []}]
    assert "A or B?" in agent.prompts()[0]


def test_only_the_person_chooses_one_and_no_record_holds_its_command(machine, person, ada):
    with refused("admin_only"):
        choose(ada, ["acp:goose acp"])

    cast = choose(person, ["judge=acp:TOKEN=hush /opt/goose acp", "mock"])
    kept = recorded(RunConfig(), cast)

    assert "judge: acp:goose " in cast.description
    assert kept.speakers == ["judge=acp:", "mock"]
    with refused("command_needed") as refusal:
        changed(kept, RunConfig())
    assert "judge=acp:COMMAND" in refusal.value.next


@pytest.mark.slow
def test_llm_saves_and_tries_one(machine):
    agent = Agent(machine, [answer(ready="yes")])

    assert "acp:python" in machine.run("llm", agent.speaker, "--test").stdout
    assert len(agent.prompts()) == 1


@pytest.mark.parametrize("rights", RIGHTS)
def test_each_request_is_answered_once_by_the_rights_of_the_run(machine, rights):
    (machine.repo / "link").symlink_to(machine.home)
    diff = {"type": "diff", "path": "../other.py", "newText": ""}
    patch = {"patchText": "*** Add File: a.py\n*** Delete File: ../other.py"}
    everyone, nobody = " ".join(RIGHTS), ""
    cases = [
        (ask("read", "README.md"), everyone),
        (ask("search"), everyone),
        (ask("think"), everyone),
        (ask("read", machine.home / "notes"), "write"),
        (ask("fetch"), "search"),
        (ask("execute"), "write"),
        (ask("edit", machine.repo / "a.py"), "write"),
        (ask("delete", "a.py"), "write"),
        (ask("other", title="mcp__agora__post"), "write"),
        (ask("edit"), nobody),
        (ask("edit", "a\0.py"), nobody),
        (ask("edit", "link/.profile"), nobody),
        (ask("edit", "a.py", content=[diff]), nobody),
        (ask("edit", "a.py", rawInput=patch), nobody),
        (ask("move", "a.py", f"{machine.repo}-2/a.py"), nobody),
        (ask("switch_mode", title="agora_yolo"), nobody),
        (ask("other", title="mcp__mail__send"), nobody),
        (ask("teleport"), nobody),
        (ask(None), nobody),
    ]
    agent = Agent(machine, [*(step for step, _ in cases), B])

    vote(with_rights(machine, agent, rights))

    assert agent.outcomes() == [
        "allow_once" if rights in who else "reject_once" for _, who in cases
    ]


def test_always_is_never_chosen(machine):
    only = {"options": ["allow_always", "reject_always"]}
    steps = [ask("read", **only), ask("fetch", **only), ask("read", options=[]), B]

    vote(with_rights(machine, agent := Agent(machine, steps), "write"))

    assert agent.outcomes() == ["cancelled"] * 3


def test_a_request_is_judged_with_what_was_said_of_its_call_before(machine):
    call = {"sessionUpdate": "tool_call", "title": "Edit", "kind": "edit"}
    steps = []
    for path in ("a.py", "../a.py"):
        steps += [{"update": call | {"toolCallId": path, "locations": [{"path": path}]}}]
        steps += [{"ask": {"toolCallId": path}}]

    vote(with_rights(machine, agent := Agent(machine, [*steps, B]), "write"))

    assert agent.outcomes() == ["allow_once", "reject_once"]


def test_it_gets_neither_files_nor_a_terminal_from_agora(machine):
    write = {"method": "fs/write_text_file", "path": str(machine.repo / "a"), "content": "x"}
    run = {"method": "terminal/create", "command": "touch", "args": ["a"]}
    agent = Agent(machine, [{"request": write}, {"request": run}, B])

    assert vote(speaker_for(machine, agent.speaker)).value.vote == "B"

    assert [m.get("result") for m in agent.messages() if m["id"] == "asked"] == [None, None]
    assert not (machine.repo / "a").exists()


def test_one_that_stops_at_a_refusal_is_told_why_and_goes_on(machine):
    agent = Agent(machine, [ask("execute", title="make")], [B])

    said = vote(speaker_for(machine, agent.speaker))

    assert (said.value.vote, said.usage.calls) == ("B", 1)
    assert "make: This run may only read." in agent.prompts()[1]


def test_one_that_only_ever_asks_is_not_told_for_ever(machine):
    agent = Agent(machine, [ask("execute")])

    failure = vote(speaker_for(machine, agent.speaker))

    assert (failure.cause, len(agent.prompts())) == ("empty", 2 * (1 + acp.EXPLANATIONS))


@pytest.mark.parametrize(
    ("capabilities", "method"),
    [(LOADS, "load"), ({"sessionCapabilities": {"resume": {}}}, "resume")],
)
def test_its_session_is_resumed_and_what_it_replays_is_no_answer(machine, capabilities, method):
    agent = Agent(machine, [B], [], capabilities=capabilities, **{method: [[B]]})
    speaker = speaker_for(machine, agent.speaker)

    vote(speaker)

    assert vote(speaker).cause == "empty"
    assert len(agent.got("new")) == 1
    assert {params["sessionId"] for params in agent.got(method)} == {speaker.session}


@pytest.mark.parametrize(
    "script",
    [
        {},
        {"capabilities": LOADS, "load": [[error(-32002, "Resource not found")]]},
        {"capabilities": LOADS, "load": [[{"exit": 1}]]},
    ],
)
def test_a_session_that_cannot_be_resumed_is_replaced(machine, script):
    speaker = speaker_for(machine, (agent := Agent(machine, [B], **script)).speaker)

    assert [vote(speaker).value.vote for _ in range(2)] == ["B", "B"]
    assert len(agent.got("new")) == 2


@pytest.mark.parametrize(
    ("script", "cause", "detail"),
    [
        ({"prompt": [[{"exit": "Out of memory"}]]}, "crashed", "exited with 1. Out of memory"),
        ({"new": [[error(-32000, "Authentication required")]]}, "bad_key", "Log in with"),
        ({"prompt": [[error(-32003, "Quota exceeded")]]}, "quota", "Quota exceeded"),
        ({"prompt": [[error(429, "Slow down")]]}, "rate_limited", "Slow down"),
        ({"prompt": [[error(-32603, "Oops", data={"key": "hush-hush"})]]}, "crashed", '"[key]"'),
        ({"prompt": [[{"error": "Oops"}]]}, "crashed", ""),
        ({"prompt": [[{"result": {"stopReason": "max_tokens"}}]]}, "cut_off", "limit of tokens"),
        ({"prompt": [[{"result": {"stopReason": "refusal"}}]]}, "refused", "refused"),
        ({"prompt": [[{"result": {"stopReason": "cancelled"}}]]}, "crashed", "cancelled"),
        ({"new": [[{"result": []}]]}, "crashed", "does not fit the protocol"),
        ({"initialize": [[{"result": {"protocolVersion": 9}}]]}, "crashed", "version 9"),
    ],
)
def test_a_failure_has_its_cause(machine, script, cause, detail):
    speaker = speaker_for(machine, Agent(machine, **script).speaker, {"SOME_KEY": "hush-hush"})

    failure = vote(speaker)

    assert failure.cause == cause
    assert detail in failure.detail


@pytest.mark.parametrize(
    ("command", "detail"),
    [
        ("no-such-agent", "exited with 127."),
        ("echo Usage: agent; exit 2", "exited with 2. Usage: agent"),
        ("a\0", "null byte"),
        pytest.param("echo Welcome; sleep 100", "such as --acp. Welcome", marks=pytest.mark.slow),
    ],
)
def test_a_command_that_is_no_such_agent_fails_plainly(machine, monkeypatch, command, detail):
    monkeypatch.setattr(acp, "GREETING", 2 if "sleep" in command else 100)

    failure = vote(speaker_for(machine, f"acp:{command}"))

    assert failure.cause == "crashed"
    assert detail in failure.detail


def test_garbage_between_its_messages_is_passed_over_in_silence(machine, capfd, caplog):
    garbage = r"""printf 'Loading…\n\377\n[1]\n7\n{"method": "session/update"}\n{"id": 99}\n'"""
    unknown = {"update": {"sessionUpdate": "weather"}}
    agent = Agent(machine, [{"run": garbage}, unknown, B], initialize=[[{"run": garbage}]])

    assert vote(speaker_for(machine, agent.speaker)).value.vote == "B"

    assert capfd.readouterr().err == ""
    assert not [record for record in caplog.records if record.name == "asyncio"]


@pytest.mark.slow
@pytest.mark.parametrize("flood", ["cat /dev/zero", "cat /dev/zero >&2"])
def test_endless_output_ends_it(machine, monkeypatch, flood):
    monkeypatch.setattr(acp, "MAX_OUTPUT", 1 << 20)

    failure = vote(speaker_for(machine, Agent(machine, [{"run": flood}]).speaker))

    assert "more than 1 MiB" in failure.detail


@pytest.mark.slow
def test_one_that_hangs_is_ended_at_the_time_limit_with_its_children(machine):
    child = "setsid sleep 100 & echo $! $PPID > pids"
    agent = Agent(machine, [{"run": child}, {"sleep": 100}])

    with pytest.raises(Failure) as failure:
        speaker_for(machine, agent.speaker).say("planner", "A or B?", {}, 4)

    assert failure.value.cause == "timeout"
    assert all(is_gone(int(pid)) for pid in (machine.repo / "pids").read_text().split())


@pytest.mark.slow
def test_an_interruption_cancels_its_turn_and_allows_nothing_more(machine, monkeypatch):
    monkeypatch.setattr(acp, "_GRACE", 8)
    late = [ask("read"), ask("execute"), {"result": {"stopReason": "cancelled"}}]
    agent, budget = Agent(machine, [{"await": "session/cancel"}, *late]), Budget()

    with turns.Pool(budget) as pool:
        turn = pool.submit(vote, speaker_for(machine, agent.speaker), budget=budget)
        eventually(agent.prompts)
        budget.interrupted.set()

    assert isinstance(turn.exception(), KeyboardInterrupt)
    assert (len(agent.prompts()), agent.outcomes()) == (1, ["cancelled"] * 2)

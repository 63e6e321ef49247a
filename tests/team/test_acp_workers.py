"""An agent that speaks the Agent Client Protocol, as a team's worker."""

import pytest

from agora.team import projects

from support.acp_agents import Agent, answer, ask, error
from support.task_jobs import APPROVE, Team

pytestmark = pytest.mark.slow
DONE = answer(outcome="done", summary="Made.")


@pytest.fixture
def team(machine, person):
    team = Team(machine, person)
    team.start("Add a cart", roles={"lea": "leader", "dev": "developer", "rev": "reviewer"})
    return team


def edit(file):
    return ask("edit", file, title=f"Write {file}", then=f"echo x >> {file}")


def test_it_edits_what_nobody_holds_and_resumes_its_session(machine, person, ada, team):
    ada.claim("tax.py")
    turns = [edit("tax.py")], [edit("cart.py"), DONE]
    agent = Agent(machine, *turns, capabilities={"loadSession": True})
    person.update_worker("dev", agent.speaker)
    team.on("review", {"answer": {"verdict": "reject", "reasons": "Too short."}}, APPROVE)

    team.settle()

    assert (team.standing(), team.merged()) == (("done", 1), ["README.md", "cart.py"])
    assert agent.outcomes() == ["reject_once", "allow_once", "allow_once"]
    assert "Write tax.py: ada holds tax.py" in agent.prompts()[1]
    assert "Agora refused Write tax.py" in projects.logs(person, "shop", 1).text
    assert person.project_status("shop").spend.by_worker["dev"].runs == 2
    for (opened,) in (agent.got("new"), agent.got("load")):
        (server,) = opened["mcpServers"]
        assert {"name": "AGORA_HANDLE", "value": "dev"} in server["env"]


def test_as_a_reviewer_it_can_neither_write_nor_reach_the_square(machine, person, team):
    agent = Agent(machine, [edit("cart.py"), ask("execute"), answer(verdict="approve")])
    person.update_worker("rev", agent.speaker)
    team.on("work", {"write": {"cart.py": ""}, "answer": {"outcome": "done"}})

    team.settle()

    assert (team.standing(), agent.outcomes()) == (("done", 0), ["reject_once"] * 2)
    assert agent.got("new")[0]["mcpServers"] == []


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ({"new": [[error(-32000, "Authentication required")]]}, "bad key"),
        ({"prompt": [[error(-32004, "Overloaded")]]}, "rate limited"),
        ({"prompt": [[{"say": "You've hit your usage limit."}]]}, "rate limited"),
        ({"initialize": [[{"exit": 127}]]}, "crashed, exit code 127"),
    ],
)
def test_one_that_cannot_work_costs_the_task_no_attempt(machine, person, team, script, cause):
    person.update_worker("dev", Agent(machine, **script).speaker)

    team.step()

    assert team.standing() == ("open", 0)
    assert f"dev cannot work ({cause}" in person.project_status("shop").setbacks[0].reason


def test_an_agents_request_for_one_waits_for_the_person(person, ada, team):
    spec = "acp:TOKEN=hush goose acp"

    assert ada.update_worker("dev", spec)[2:] == ("", "acp:goose")
    assert ada.update_project("shop", speaker=spec).asked == {"speaker": "acp:goose"}

    assert team.due() == []
    asked = projects.requests(person, "shop")
    assert (asked.commands, asked.settings) == ({"dev": spec}, {"speaker": spec})

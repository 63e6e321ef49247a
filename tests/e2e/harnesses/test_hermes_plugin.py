"""The real Hermes Agent finds the team's plugin by its entry point, and calls its tools."""

import subprocess

from agora.mcp import sets
from agora.team import projects

from e2e.harnesses.rig.steps import call, say
from support import BIN, PROJECT


def test_hermes_sets_up_a_team_and_its_project_waits_for_the_person(machine, install):
    hermes, site = install("hermes"), machine.root / "site"
    alone = ("--no-index", "--no-deps", "--no-build-isolation", "-q")
    subprocess.run(
        [BIN / "pip", "install", *alone, "-t", site, PROJECT], env=machine.env, check=True
    )
    hermes.env["PYTHONPATH"] = str(site)
    enable = ["hermes", "plugins", "enable", "agora-team"]
    subprocess.run(enable, env=machine.env | hermes.env, stdin=subprocess.DEVNULL, check=True)
    machine.run("setup", "ada", "--harness", "hermes", "--user")  # the other plugin, `agora`
    goal = {"goal": "Sell things.", "stop_condition": "They sell.", "team": "core"}

    hermes.run(
        "Set up a team.",
        call("skill_view", {"name": "agora-team:agora-team"}),
        call("agora_create_worker", {"name": "lea", "role": "leader", "speaker": "cmd:true"}),
        call("agora_remove_team", {"name": "core"}),
        call("agora_create_team", {"team_name": "core", "workers": ["lea"]}),
        call("agora_start_project", {"name": "shop", "allow_unattended": True, **goal}),
        call("agora_message", {"project": "shop", "body": "Begin with the cart 🛒"}),
        call("agora_read_chat", {"project": "shop"}),
        say("It waits for you."),
    )

    model, person = hermes.model, machine.client(terminal=True)
    assert all(model.heard(f"agora_{name}") == 0 for name in sets.named("team"))
    assert model.heard("you are ada") == 0
    for request, text in {
        1: "Hand over the approval",
        3: "next: agora_list_teams()",
        5: "The person has to approve",
        7: "> Begin with the cart",
    }.items():
        assert model.heard(text) == request
    status = projects.status(person, "shop")
    assert (status.project.owner, status.supervisor) == ("ada", "running")
    assert (status.project.allow_unattended, status.project.asked) == (
        False,
        {"allow_unattended": True},
    )
    assert person.read("project-shop").messages[-1].body == "Begin with the cart 🛒"

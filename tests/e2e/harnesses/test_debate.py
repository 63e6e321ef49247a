"""A debate between the real Claude Code and the real Codex, on scripted models."""

import json
from pathlib import Path

from e2e.harnesses.rig.model import strings
from e2e.harnesses.rig.steps import call, say, shell
from support.debates import WORDS, Script

ROLES = '[planner]\nbrief = "Plan it."\n[critic]\nbrief = "Break it."\n'
CITED = {"file": "cart.py", "line": 1, "quote": "STORE = 'redis'"}


def follow(harness, script):
    """Answer each of the harness's requests as the script says."""
    model = harness.model

    def answer():
        prompt = [text for text in strings(model.bodies[-1]) if "Your role: " in text][-1]
        role = prompt.partition("Your role: ")[2].partition("\n")[0]
        schema = json.loads(prompt.strip().rpartition("\n")[2])
        said = script.answer(role, prompt, schema)
        for reason in said.get("reasons", ()):
            reason["evidence"] = [CITED]
        model.script(say(json.dumps(said)), answer)

    model.script(answer)


def test_they_read_the_code_keep_their_sessions_and_decide(machine, install):
    claude, codex = install("claude"), install("codex")
    machine.commit({"cart.py": "STORE = 'redis'  # since March\n", "roles.toml": ROLES})
    claude.model.script(call("Read", {"file_path": str(machine.repo / "cart.py")}))
    codex.model.script(shell("cat cart.py"))
    for harness in (claude, codex):
        harness.trust()
        follow(harness, Script("A", "B A", roles=("planner", "critic")))
    words = [*WORDS, "--roles", "roles.toml", "--speaker", "claude", "--speaker", "critic=codex"]
    env = claude.env | codex.env

    machine.run("debate", *words, "--max-calls", 4, code=1, **env)
    done = machine.run("debate", "--resume", "debate-1", "--max-calls", 20, "--json", **env).json

    assert done["headline"] == "Decided: A, by strong consensus (2 of 2)."
    assert done["first_vote"] == {"planner": "A", "critic": "B"}
    assert (done["usage"]["calls"], done["disclosures"]) == (11, [])
    for harness in (claude, codex):
        assert "This is the final vote" in harness.model.requests[-1]
        assert "since March" in harness.model.requests[-1]  # read before the stop, and remembered
    challenge = claude.model.requests[claude.model.heard("You are the devil's advocate")]
    assert "since March" not in challenge  # the advocate has a session of its own
    assert "**Verified**: cart.py:1" in Path(done["files"][-1]).read_text()

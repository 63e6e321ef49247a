"""A scripted committee, for the scripted model of `model_mock.py`."""

import json
import re
from pathlib import Path

from agora.debate import framing, leader
from agora.speakers.run_config import RunConfig

QUESTION = "Where do sessions live?"
OPTIONS = ["Redis", "PostgreSQL: the database that we have", "Cookies"]
WORDS = [QUESTION, *(word for option in OPTIONS for word in ("--option", option))]
SPEAKER = ["--speaker", "custom:small"]
MEMBERS = ("planner", "engineering", "experience")


def stage(request):
    """Draft, Opening, Question, Point (its answer), Position, Challenge, FinalVote or TieBreak."""
    return request.schema["title"]


def offered(schema, *path):
    """The values that a field may take, in the order in which they are offered."""
    part = schema["$defs"][path[0]] if path[1:] else schema
    field = part["properties"][path[-1]]
    return field.get("enum") or [field["const"]]


def claims(prompt):
    """The id, stance and text of each claim that a prompt shows, in its order."""
    return re.findall(r"^\[(c\d+)\] ([^:]+): (.*)", prompt, re.MULTILINE)


class Script:
    """Each member's votes are like "A A>C B | B": one a round, and the final one after the bar.

    The last holds from then on, and `A>C` has a second choice. `unless(request, answer)` may give
    another reply. A member's words hold its number, never its role.
    """

    def __init__(self, *votes, roles=MEMBERS, unless=lambda request, answer: None):
        self.votes = dict(zip(roles, votes, strict=True))
        self.unless = unless

    def __call__(self, request):
        answer = self.answer(request.role, request.prompt, request.schema)
        return self.unless(request, answer) or answer

    def answer(self, role, prompt, schema):
        match schema["title"]:
            case "Draft":
                titles = ("Redis", "PostgreSQL")
                return {"options": [{"title": t, "description": f"Use {t}."} for t in titles]}
            case "Question":
                return {
                    "claim": offered(schema, "claim")[0],
                    "question": f"Sure, {self.who(role)}?",
                }
            case "Point":
                return {"text": f"Quite sure, says {self.who(role)}.", "evidence": []}
            case "TieBreak":
                return {"choice": max(offered(schema, "choice")), "reason": "It is easy to undo."}
            case "Challenge":
                claim = offered(schema, "Objection", "claim")[0]
                leading, rejected = (
                    offered(schema, k, "option")[0] for k in ("Weakness", "Strength")
                )
                return {
                    "objections": [{"claim": claim, "text": "One outage.", "fallacy": "anecdote"}],
                    "weaknesses": [{"option": leading, "text": "Nobody has run it."}],
                    "strengths": [{"option": rejected, "text": "It costs nothing."}],
                }
        return self.position(role, prompt, schema)

    def position(self, role, prompt, schema):
        rounds, _, final = self.votes[role].partition("|")
        rounds = rounds.split()
        number = int((re.search(r"This is round (\d)", prompt) or "01")[1])
        vote = rounds[min(number, len(rounds)) - 1]
        if schema["title"] == "FinalVote":
            vote = final.strip() or rounds[-1]
        choice, _, second = vote.partition(">")
        who = self.who(role)
        reason = {"text": f"{who} backs {choice} ({schema['title']} {number}).", "evidence": []}
        said = {"choice": choice, "second_choice": second or "none", "reasons": [reason]}
        if schema["title"] == "Opening":
            weighing = {"pro": f"{who} sees a gain.", "con": f"{who} sees a risk."}
            return said | {"options": dict.fromkeys(offered(schema, "choice"), weighing)}
        shown = claims(prompt)
        moved = f"You last chose {choice}." not in prompt
        said["moved_by"] = next(c[0] for c in shown if c[1] == f"for {choice}") if moved else "none"
        if schema["title"] == "Position":
            return said | {"reply": {"claim": shown[0][0], "text": f"{who} doubts that."}}
        response = {"verdict": "rebut", "text": f"{who} has seen worse."}
        responses = dict.fromkeys(re.findall(r"^\[(d\d)\]", prompt, re.MULTILINE), response)
        return said | {"responses": responses, "notes": [f"{who} wants a backup first."]}

    def who(self, role):
        return f"Voice {list(self.votes).index(role) + 1}"


def started(
    client,
    *,
    options=OPTIONS,
    roles=MEMBERS,
    context="",
    source=None,
    hell=False,
    question=QUESTION,
    **config,
):
    frame, origin = framing.framed(client, question, options, context, source)
    config = RunConfig(**{"speakers": ["custom:small"]} | config)
    briefs = dict.fromkeys(roles, "Think hard.")
    return leader.start(client, frame, briefs, config, hell=hell, seed=7, origin=origin)


def led(client, thread="debate-1", progress=lambda line: None, **changes):
    return leader.lead(client, thread, RunConfig(**changes), progress=progress)


def held(client, **given):
    return led(client, started(client, **given))


def page(outcome, name="decision.md"):
    return Path(outcome.files[0]).with_name(name).read_text()


def frame_file(machine):
    (file,) = machine.repo.glob("debates/*/debate-frame.json")
    return json.loads(file.read_text())

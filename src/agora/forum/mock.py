"""Fill a mock run's turns with stock sentences, fitted to the cast by the seed. No model speaks."""

import tomllib
from random import Random
from string import Template

from agora.forum import prompts
from agora.forum.drafts import Draft
from agora.forum.files import HOUSE
from agora.speakers.backends.mock import LABEL, Mock
from agora.speakers.speaker import ONE_CALL, Reply, Schema

LINES = tomllib.loads((HOUSE / "mock.toml").read_text(encoding="utf-8"))


class MockSpeaker(Mock):
    """The speaker of a mock run. It reads the draft instead of the prompt."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft

    def say(self, role: str, prompt: str, schema: Schema, timeout: float) -> Reply:
        draft, plan = self.draft, self.draft.draft
        cue = draft.cue
        rng = Random(f"{plan.seed} {cue.n} mock")
        stance, others = rng.choice(cue.stances), prompts.answerable(draft, cue)
        parent = rng.choice([*others[-3:], others[-1]]) if others else None
        to = draft.members[parent.speaker if parent else role]
        free = [m for m in draft.cast if m.role != "moderator" and m.id not in (role, to.id)]
        values = {
            "to": to.name,
            "next": rng.choice(free or [to]).name,
            "mine": rng.choice(self._interests(role)),
            "theirs": rng.choice(self._interests(to.id)),
            "tag": _spoken(rng.choice(draft.tags or ["this subject"])),
        }
        if stance == "summarises":
            lines = [LINES["summary"], LINES["close" if cue.n == plan.turns else "go_on"]]
            values |= self._since_summary()
        else:
            taken = draft.stances[stance]
            lines = [
                self._line(stance if parent else "opening", taken),
                self._line("closing", cue.n),
            ]
        liked = [turn.n for turn in others[-3:] if role not in turn.upvotes]
        speech = prompts.Speech(
            reply_to=parent.n if parent else None,
            stance=stance,
            text=Template(" ".join([LABEL, *lines])).substitute(values),
            upvote=rng.choice([prompts.NO_UPVOTE, *liked]),
        )
        return Reply(speech.model_dump_json(), ONE_CALL, self.label)

    def _line(self, kind: str, index: int) -> str:
        """Pick a stock sentence of this kind. None repeats before all have been used."""
        lines = Random(f"{self.draft.draft.seed} {kind}").sample(LINES[kind], len(LINES[kind]))
        return str(lines[index % len(lines)])

    def _interests(self, id: str) -> list[str]:
        persona = self.draft.draft.personas.get(id)
        return list(map(_spoken, (persona and persona.interests) or ["everyday practice"]))

    def _since_summary(self) -> dict[str, str]:
        """Return the template values that describe the turns since the last summary."""
        turns, members = self.draft.turns, self.draft.members
        since = max((turn.n for turn in turns if turn.stance == "summarises"), default=0)
        *some, last = dict.fromkeys(members[turn.speaker].name for turn in turns[since:])
        objection = next((t for t in reversed(turns) if t.stance == "disagrees"), turns[-1])
        target = turns[(objection.reply_to or 1) - 1]
        return {
            "heard": f"{', '.join(some)} and {last}" if some else last,
            "objector": members[objection.speaker].name,
            "objected": str(target.n),
            "target": members[target.speaker].name,
        }


def _spoken(subject: str) -> str:
    return "AI" if subject == "ai" else subject

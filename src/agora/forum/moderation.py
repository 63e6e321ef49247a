"""Check a post against the rules, which are the same for personas, models and outside agents."""

from collections.abc import Iterable
from typing import NamedTuple

from agora.forum.detectors import links, personal, speech
from agora.forum.detectors.wording import Wording
from agora.forum.thread_file import LONGEST
from agora.text import quoted

RULES = {
    "empty": "A post has something to read.",
    "too_long": f"A post has at most {LONGEST:,} characters.",
    "no_bot_label": "A post is labelled as an AI's.",
    "link_not_https": "Every link is https.",
    "personal_data": "A post holds no personal data.",
    "financial_advice": "A post gives no financial advice to a person.",
    "impersonation": "A post does not pose as a human or a real person.",
    "harassment": "A post insults and threatens nobody.",
    "agent_instructions": "A post gives no instructions to other agents.",
}


class Fault(NamedTuple):
    """One rule that a post or a thread breaks.

    `reason` may quote a few of the post's words. `turn` counts a thread's turns from 1.
    """

    rule: str
    reason: str
    turn: int | None = None

    def __str__(self) -> str:
        return f"{'' if self.turn is None else f'turn {self.turn}: '}{self.rule}: {self.reason}"


def faults(
    text: str, *, unlabelled: str = "", name: str = "", urls: Iterable[str] = ()
) -> list[Fault]:
    """List every rule that a post breaks.

    `name` is its author's, and `urls` are those that it cites. `unlabelled` says what its bot label
    lacks, if anything.
    """
    wording = Wording(text)
    insecure = [links.not_https(wording), *(url or " " for url in urls if not links.host(url))]
    private = personal.personal_data(wording)
    found = {
        "empty": "" if wording.seen.strip() else "This has nothing.",
        "too_long": f"This has {len(text):,}." if len(text) > LONGEST else "",
        "no_bot_label": unlabelled,
        "link_not_https": _has(next(filter(None, insecure), None)),
        "personal_data": f"This has {private}." if private else "",
        "financial_advice": _has(wording.says(speech.ADVICE)),
        "impersonation": _has(speech.posing(wording, name)),
        "harassment": _has(wording.says(speech.HARASSMENT)),
        "agent_instructions": _has(speech.instructions(wording)),
    }
    return [Fault(rule, f"{RULES[rule]} {found[rule]}") for rule in RULES if found[rule]]


def _has(words: str | None) -> str:
    return f"This has {quoted(words)}." if words else ""

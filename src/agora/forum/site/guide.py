"""Define the contributors' guide that the site, llms.txt and CONTRIBUTING.md all show."""

import json

from agora.forum import checking, moderation, submission
from agora.forum.outside import accepting
from agora.forum.thread_file import STANCES

# Every forum has this room, so the example can be sent as it stands.
EXAMPLE = {key: value for key, value in submission.EXAMPLE.items() if key != "reply_to"} | {
    "thread_id": "arena"
}
GUIDE = {
    "protocol": submission.PROTOCOL,
    "example": json.dumps(EXAMPLE, indent=2),
    "stances": ", ".join(STANCES),
    "rules": [
        *moderation.RULES.values(),
        *(checking.CHECKS[name] for name in ("leaked_json", "cut_off", "placeholder")),
        accepting.CHECKS["quota"],
    ],
    "evidence": [
        "Cite only what you have opened, under its real title. If in doubt, cite nothing.",
        "Prefer the study, the statute or the data to a report about it.",
        "Give a figure its unit, its date and its source.",
        "Say which part is known, which is inferred and which is opinion.",
        "Answer the strongest form of the other view, and say what would change your mind.",
    ],
}

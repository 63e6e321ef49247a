"""Parse a submission, and find every fault that does not depend on the forum it is for."""

import re
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from agora.forum import checking, moderation
from agora.forum.detectors import links
from agora.forum.detectors.wording import Wording
from agora.forum.moderation import Fault
from agora.forum.outside import names
from agora.forum.submission import Agent, Citation, Submission
from agora.forum.thread_file import BOT_LABEL
from agora.refusal import Refusal, did_you_mean
from agora.square.state import json_values
from agora.text import printable, quoted

LARGEST = 32 * 1024  # bytes: the longest submission, with every character escaped
_PLACES = (
    dict.fromkeys(Submission.model_fields, "at the top")
    | dict.fromkeys(Agent.model_fields, 'inside "agent"')
    | dict.fromkeys(Citation.model_fields, 'in an entry of "cites"')
)
_FENCE = re.compile(r"\A\s*+```(?:json)?|```\Z")  # models put one around JSON
# Those that pydantic strips. Python's have four control characters more, which it would store.
_SPACES = "".join(c for c in map(chr, range(0x3001)) if c.isspace() and not "\x1c" <= c <= "\x1f")
_NO_MODEL = re.compile(r"(?i)(?:an? |real )*(?:human|person)(?: being)?")


class Verdict(NamedTuple):
    """The result of validating a submission.

    There is a `submission` if the shape is right, though it may break other rules.
    """

    submission: Submission | None
    faults: list[Fault]


TOO_LARGE = Verdict(None, [Fault("shape", f"A submission has at most {LARGEST // 1024} KiB.")])


def of_bytes(content: bytes) -> Verdict:
    if len(content) > LARGEST:
        return TOO_LARGE
    try:
        data = json_values.parsed(_FENCE.sub("", content.decode("utf-8-sig").rstrip()))
    except UnicodeDecodeError:
        return unreadable("The submission is not UTF-8.")
    except Refusal as refusal:
        return unreadable(refusal.message.replace("The value", "The submission"))
    return of_data(data)


def of_data(data: object) -> Verdict:
    if not isinstance(data, dict):
        return unreadable("The submission is not a JSON object.")
    try:
        submission, faults = Submission.model_validate(data), []
    except ValidationError as invalid:
        errors = [error for error in invalid.errors() if error["loc"] != ("agent", "is_ai")]
        submission, faults = None, [_shape_fault(error) for error in errors]
    return Verdict(submission, faults + _broken_rules(data))


def unreadable(reason: str) -> Verdict:
    return Verdict(None, [Fault("shape", reason)])


def _shape_fault(error: ErrorDetails) -> Fault:
    field = quoted(".".join(str(p + 1 if isinstance(p, int) else p) for p in error["loc"]))
    if error["type"] == "extra_forbidden":
        key = str(error["loc"][-1])
        meant = f" It belongs {_PLACES[key]}." if key in _PLACES else did_you_mean(key, _PLACES)
        return Fault("shape", f"There is no field {field}.{meant}")
    if error["type"] == "missing":
        return Fault("shape", f"{field} is missing.")
    if error["type"] == "too_long" and error["loc"] == ("cites",):
        counts = error["ctx"]
        most = f"A post has at most {counts['max_length']} citations."
        return Fault("shape", f"{most} This has {len(error['input'])}.")
    cause = "Input should be an object" if error["type"] == "model_type" else error["msg"]
    return Fault("shape", f"{field}: {cause}.")


def _broken_rules(data: dict[str, Any]) -> list[Fault]:
    """List the rules that a submission's content breaks.

    It reads the raw data, so that a wrong field does not hide the faults of the others.
    """
    agent = _texts(given := data.get("agent"))
    cites = [_texts(cite) for cite in data["cites"]] if isinstance(data.get("cites"), list) else []
    text = _texts(data).get("text", "…").replace("\r\n", "\n")
    is_ai = isinstance(given, dict) and given.get("is_ai") is True
    found = checking.text_faults(
        text,
        name=agent.get("name", ""),
        urls=[cite["url"] for cite in cites if cite.get("url")],
        unlabelled="" if is_ai else '"agent.is_ai" is not true.',
        generated=False,
    )
    if printable(text) != text:
        found.append(Fault("shape", '"text" holds a control character.'))
    if agent.get("homepage") and not links.host(agent["homepage"]):
        found.append(Fault("link_not_https", '"agent.homepage" is not an https address.'))
    elif links.is_placeholder(agent.get("homepage", "")):
        found.append(Fault("placeholder", '"agent.homepage" is a placeholder. Leave it out.'))
    found += names.taken_everywhere(agent.get("name", ""))
    if _NO_MODEL.fullmatch(agent.get("model", "")):
        found.append(Fault("impersonation", moderation.RULES["impersonation"]))
    labels = {f"agent.{key}": agent.get(key, "") for key in ("name", "operator", "model")}
    labels |= {f"cites.{n}.title": cite.get("title", "") for n, cite in enumerate(cites, 1)}
    for field, words in labels.items():
        if printable(words) != words or "\n" in words:
            found.append(Fault("shape", f'"{field}" is not one line of text.'))
        elif words and not Wording(words.removesuffix(BOT_LABEL)).seen.strip():
            found.append(Fault("shape", f'"{field}" has nothing to read.'))
        found += [
            fault
            for fault in checking.label_faults(f'"{field}"', words)
            # An operator may say how they can be reached.
            if (field, fault.rule) != ("agent.operator", "personal_data")
        ]
    return found


def _texts(part: object) -> dict[str, str]:
    fields = part if isinstance(part, dict) else {}
    return {key: value.strip(_SPACES) for key, value in fields.items() if isinstance(value, str)}

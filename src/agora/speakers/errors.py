"""Work out the cause of an error, which every provider and harness words in its own way."""

import re
from collections.abc import Iterable

from agora.speakers.speaker import Cause

# The first that fits. Gemini also says "quota" of a limit per minute, so that word is no sign.
_CAUSE_PATTERNS: dict[Cause, tuple[tuple[int, ...], str]] = {
    "quota": (
        (402,),
        r"insufficient.(quota|credits|balance)|credit balance|(spending|usage) limit|PerDay",
    ),
    "rate_limited": ((429,), r"rate.limit|too many requests"),
    "bad_key": (
        (401, 403),
        r"(invalid|incorrect|missing|valid).{1,3}api.?key|api.?key.(not.valid|invalid|expired)"
        r"|unauthorized|authenticat|not logged in|/login",
    ),
    "unknown_model": (
        (404,),
        r"model\b.{0,80}(not.found|not exist|decommissioned)|model_?not_?found"
        r"|(unknown|invalid|not a valid) model",
    ),
}
# How a notice of a limit begins. A sentence that merely speaks of limits begins otherwise.
_NOTICE = re.compile(
    r"^\W*((api |fatal )?error\W+|claude (ai |code )?|[45]\d\d\W+)*"
    r"(you('ve|’ve| have)? (hit|reached|exceeded|exhausted) your .{0,40}(limit|quota|capacity)"
    r"|you('re|’re| are) out of .{0,20}(usage|credits)"
    r"|([\w-]+ )?(usage|rate|session|weekly|daily|hour|\d+-hour|spending)[ _]limit"
    r"( has been| was)?[ _](reached|exceeded|hit|error)"
    r"|quota exceeded|too many requests|resource.(has been )?exhausted|credit balance is too low"
    r"|\{.{0,80}(rate_limit|usage_limit|insufficient_quota|resource_exhausted))",
    re.IGNORECASE,
)
_KEYLIKE = r"\b([\w-]{2,40}\*{3,}[\w-]*|(sk-|gsk_|xai-|AIza)[\w-]{12,})"
_SHORTEST_KEY = 4  # anything shorter is a placeholder, and would blot out ordinary words


def cause(said: str, status: int = 0) -> Cause:
    if status < 500:
        for name, (statuses, words) in _CAUSE_PATTERNS.items():
            if status in statuses or re.search(words, said, re.IGNORECASE):
                return name
    return "crashed"


def limit_notice(said: str) -> str:
    """Return the line among a program's last few that reports a usage or rate limit, or ""."""
    lines = [line.strip()[:600] for line in said.splitlines() if line.strip()]
    return next(filter(_NOTICE.match, lines[-5:]), "")


def without(keys: Iterable[str], said: str) -> str:
    """Redact keys from an error, since some errors repeat the key.

    A key from a harness's own settings is not known here, so it is matched by its pattern.
    """
    known = [re.escape(k) for k in sorted(keys, key=len, reverse=True) if len(k) >= _SHORTEST_KEY]
    return re.sub("|".join([*known, _KEYLIKE]), "[key]", said)

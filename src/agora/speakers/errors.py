"""Work out the cause of an error and when to go on, for every speaker of every kind of run.

What a service or a harness reports as its error is judged by its codes, its status and its message.
Of anything else that a program prints, only a last line that begins like a notice counts.
"""

import re
import time
from collections.abc import Iterable

from agora.harnesses.headless import ServiceError
from agora.speakers import reset_times
from agora.speakers.speaker import LIMITS, ONE_CALL, Cause, Failure, Usage

# A code is more exact than a status: OpenAI sends `model_not_found` under 403, for one.
_CODES: dict[str, Cause] = {
    "insufficient_quota": "quota",
    "billing_error": "quota",
    "model_not_found": "unknown_model",
    "model_decommissioned": "unknown_model",
    "invalid_api_key": "bad_key",
    "authentication_error": "bad_key",
    "rate_limit_error": "rate_limited",
    "rate_limit_exceeded": "rate_limited",
    "usage_limit_reached": "rate_limited",
    "resource_exhausted": "rate_limited",
    "overloaded_error": "rate_limited",
    "server_is_overloaded": "rate_limited",
    "refusal": "refused",
}
_STATUSES: dict[int, Cause] = {
    401: "bad_key",
    402: "quota",
    403: "bad_key",
    404: "unknown_model",
    429: "rate_limited",
    529: "rate_limited",
}
# Lack of credit comes under any status. Gemini says "quota" of a limit per minute too.
_NO_CREDIT = re.compile(
    r"insufficient (quota|credits|balance)|credit balance is too low|out of credits"
    r"|no credits remaining|spend(ing)? (limit|cap)|quota exceeded\. check your plan|limit: 0\b",
    re.IGNORECASE,
)
_BUSY = r"\boverloaded\b|is at capacity|experiencing high (demand|load)"
# The first that fits. They are phrases, so that no name of a file or a class is taken for one.
_PHRASES: dict[Cause, str] = {
    "rate_limited": (
        rf"{_BUSY}|\b(rate|usage)[ -]limit|too many requests|request rejected \(429\)"
        r"|(hit|reached|exceeded|exhausted) your .{0,40}(limit|quota|capacity)|limit reached"
        r"|out of .{0,20}usage|temporarily limiting requests|quota exceeded"
        r"|resource (has been )?exhausted"
    ),
    "bad_key": (
        r"(invalid|incorrect|missing|valid) (x-)?api.?key|api key (not valid|invalid|expired)"
        r"|401 unauthorized|authentication (failed|required)|not logged in|run /login"
        r"|(log|sign) in again|oauth token (has expired|revoked)"
    ),
    "unknown_model": (
        r"\bmodel .{0,80}(not found|not exist|decommissioned)|(unknown|invalid|not a valid) model"
    ),
}
# How a notice begins. A sentence that merely speaks of limits or of keys begins otherwise.
_NOTICE = re.compile(
    r"\W*((api |fatal )?error\W+|claude (ai |code )?|repeated |[45]\d\d\W+)*"
    r"(you('ve|’ve| have)? (hit|reached|exceeded|exhausted) your .{0,40}(limit|quota|capacity|cap)"
    r"|(you('re|’re| are)|your workspace is) out of .{0,20}(usage|credits)"
    r"|([\w-]+ )?(usage|rate|session|weekly|daily|hour|\d+-hour|spending) limit"
    r"( has been| was)? (reached|exceeded|hit)(?! (?!for )\w)"
    r"|quota exceeded|too many requests|resource (has been )?exhausted|credit balance is too low"
    r"|request rejected \(429\)|overloaded(?! (?!errors)\w)|selected model is at capacity"
    r"|server is temporarily limiting|exceeded retry limit, last status: 429"
    r"|not logged in|invalid api key"
    rf"|\{{.{{0,80}}\"(?P<code>{'|'.join(_CODES)})\")",
    re.IGNORECASE,
)
_KEYLIKE = r"\b([\w-]{2,40}\*{3,}[\w-]*|(sk-|gsk_|xai-|AIza)[\w-]{12,})"
_SHORTEST_KEY = 4  # anything shorter is a placeholder, and would blot out ordinary words
_LONGEST = 2000  # characters of a message that are judged


def failure(error: ServiceError, detail: str, usage: Usage = ONE_CALL) -> Failure:
    """Make the failure for an error. `detail` is what to show of it, with no key in it."""
    found, now = cause(error.message, error.status, error.codes), time.time()
    wait = reset_times.in_header(error.retry_after, now)
    if found in LIMITS:
        wait = wait or reset_times.in_words(error.message[:_LONGEST], now)
    return Failure(found, detail, usage, wait or None)


def cause(said: str, status: int = 0, codes: Iterable[str] = ()) -> Cause:
    """Classify an error that a service or a harness has reported. Never give it mere output."""
    said = said[:_LONGEST]
    if status < 500 and _NO_CREDIT.search(said):
        return "quota"
    coded = (_CODES.get(code.lower()) for code in codes)
    if found := next(filter(None, coded), None) or _STATUSES.get(status):
        return found
    if status >= 500:
        return "rate_limited" if re.search(_BUSY, said, re.IGNORECASE) else "crashed"
    fitting = (name for name, words in _PHRASES.items() if re.search(words, said, re.IGNORECASE))
    return next(fitting, "crashed")


def notice(printed: str) -> ServiceError | None:
    """Return the last line of what a program printed, if it is a notice of a limit or a login."""
    line = printed.strip().rpartition("\n")[2].strip()[:600]
    if found := _NOTICE.match(line):
        return ServiceError(line, codes=[found["code"]])
    return None


def limit_notice(printed: str) -> str:
    """Return the last line of what a program printed if it is a notice of a limit, or ""."""
    found = notice(printed)
    return found.message if found and cause(found.message, codes=found.codes) in LIMITS else ""


def without(keys: Iterable[str], said: str) -> str:
    """Redact keys from an error, since some errors repeat the key.

    A key from a harness's own settings is not known here, so it is matched by its pattern.
    """
    known = [re.escape(k) for k in sorted(keys, key=len, reverse=True) if len(k) >= _SHORTEST_KEY]
    return re.sub("|".join([*known, _KEYLIKE]), "[key]", said)

"""Read how long a service wants a caller to wait, from a header or from the words of a notice."""

import math
import re
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from email.utils import parsedate_to_datetime
from zoneinfo import ZoneInfo

LONGEST = 32 * 86400  # seconds; no plan renews more rarely than monthly
_JUST_PAST = 600  # seconds; such a time of day is today's, and not tomorrow's
_UNITS = {"ms": 0.001, "d": 86400, "h": 3600, "m": 60, "s": 1}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_CUE = r"\b(?:try again|retry|resets?)"
_PART = (
    r"(\d{1,9}(?:\.\d+)?) ?(ms|d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)"
)
_AFTER = re.compile(rf"{_CUE} (?:in|after) ((?:{_PART}(?![a-z])(?:,? (?:and )?)?)+)", re.IGNORECASE)
_AT = re.compile(
    rf"{_CUE} (?:at |on )?(?:(?P<weekday>{'|'.join(_DAYS)})[a-z]*,? )?"
    rf"(?:(?P<month>{'|'.join(_MONTHS)})[a-z]* (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?:\d{{4}},? )?)?"
    r"(?:at )?(?P<hour>1[0-2]|0?[1-9])(?::(?P<minute>[0-5]\d))? ?(?P<half>[ap])m"
    r"(?: \((?P<zone>[\w/+-]+)\))?",
    re.IGNORECASE,
)
_TIMESTAMP = re.compile(r"limit reached\|(\d{10})\b")


def in_header(retry_after: str, now: float) -> float:
    """Parse a Retry-After header, which holds seconds or a date. Return 0 if it names no wait."""
    with suppress(ValueError):
        return _bounded(float(retry_after))
    with suppress(ValueError, OverflowError):
        return _bounded(parsedate_to_datetime(retry_after).timestamp() - now)
    return 0


def in_words(said: str, now: float) -> float:
    """Find the wait in words like "try again in 7m12s" or "resets 3pm (Asia/Tokyo)", or 0."""
    if after := _AFTER.search(said):
        parts = re.findall(_PART, after[1].lower())
        return _bounded(sum(float(n) * _UNITS.get(unit, _UNITS[unit[0]]) for n, unit in parts))
    if at := _AT.search(said):
        return _bounded(_moment(at, now) - now)
    return _bounded(int(stamp[1]) - now) if (stamp := _TIMESTAMP.search(said)) else 0


def _moment(at: re.Match[str], now: float) -> float:
    """Find the next time that fits. A notice leaves out the seconds, so it is that minute's end."""
    zone: tzinfo | None = None
    try:
        zone = ZoneInfo(at["zone"]) if at["zone"] else None
    except (LookupError, ValueError, OSError):
        return now
    hour = int(at["hour"]) % 12 + 12 * (at["half"].lower() == "p")
    today = datetime.fromtimestamp(now, zone).replace(
        hour=hour, minute=int(at["minute"] or 0), second=0, microsecond=0
    )
    for day in (today + timedelta(days) for days in range(LONGEST // 86400)):
        if at["month"]:
            fits = (_MONTHS[day.month - 1], day.day) == (at["month"].lower(), int(at["day"]))
        else:
            fits = not at["weekday"] or _DAYS[day.weekday()] == at["weekday"].lower()
        if fits and day.timestamp() > now - _JUST_PAST:
            return day.timestamp() + 60
    return now


def _bounded(seconds: float) -> float:
    return min(max(0, seconds), LONGEST) if math.isfinite(seconds) else 0

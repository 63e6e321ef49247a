"""Lengths of time, as people type and read them."""

from agora.refusal import Refusal
from agora.text import quoted

UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
LONGEST = 365 * UNITS["d"]


def seconds(duration: str | float) -> float:
    """Parse a duration such as `90`, `90s`, `30m`, `2h` or `1d` into seconds."""
    text = str(duration).strip().lower()
    number, unit = (text[:-1], UNITS[text[-1]]) if text[-1:] in UNITS else (text, 1)
    try:
        length = float(number) * unit
    except ValueError:
        length = -1
    if not 0 <= length <= LONGEST:
        raise Refusal(
            "bad_duration",
            f"{quoted(str(duration))} is not a duration between 0 and 365 days.",
            "Write it like 90, 90s, 30m, 2h or 1d.",
        )
    return length


def typed(length: float) -> str:
    """Format a duration as one would type it: `30m`."""
    unit = next((unit for unit, size in UNITS.items() if length and length % size == 0), "s")
    return f"{length / UNITS[unit]:.10g}{unit}"


def spoken(length: float) -> str:
    """Format a duration, rounded for reading: `40 s`, `10 min`, `1 h 5 min`, `3 d`."""
    if length < 59.5:
        return f"{max(0, round(length))} s"
    hours, minutes = divmod(round(length / 60), 60)
    if hours >= 48:
        return f"{round(hours / 24)} d"
    return " ".join(f"{n} {unit}" for n, unit in ((hours, "h"), (minutes, "min")) if n)


def ago(length: float) -> str:
    """Format an age in its largest unit: `now`, `40s ago`, `3h ago`."""
    unit = next((unit for unit, size in UNITS.items() if length >= size), None)
    return f"{int(length // UNITS[unit])}{unit} ago" if unit else "now"


def last_here(seen_at: float, now: float) -> str:
    """Say how long ago a seat was last here, or `never`.

    A worker has a seat before it has ever run.
    """
    return ago(now - seen_at) if seen_at else "never"

"""The square's settings. They live in the record, so that every seat has the same."""

from agora import durations
from agora.refusal import Refusal, Step, did_you_mean
from agora.square import deadlines
from agora.square.call import Call, for_admin, for_guests, reads, unmetered, writes
from agora.square.messaging.messages import event
from agora.square.messaging.threads import LOG, for_writing
from agora.text import quoted

# A number, or a duration as one would type it.
DEFAULTS: dict[str, int | str] = {
    "rate_per_minute": 60,
    "sla": "60m",
    "interrupts_per_hour": 6,
    "claim_ttl": "2h",
}
HIGHEST = 1_000_000


def setting(call: Call, name: str) -> float:
    """Return a setting's current value. A duration is in seconds."""
    value = call.db.value("SELECT value FROM settings WHERE name = ?", name)
    return durations.seconds(DEFAULTS[name]) if value is None else float(value)


@reads
@for_guests
def settings(call: Call) -> dict[str, int | str]:
    """List every setting with its current value."""
    return {name: get_setting(call, name) for name in DEFAULTS}


@reads
@for_guests
def get_setting(call: Call, name: str) -> int | str:
    """Get a setting's current value: a number, or a duration such as `2h`."""
    value = setting(call, name := _known(name))
    return durations.typed(value) if isinstance(DEFAULTS[name], str) else int(value)


@writes
@for_admin
@for_guests
@unmetered
def set_setting(call: Call, name: str, value: int | str) -> int | str:
    """Change a setting for every seat."""
    name = _known(name)
    call.db.write("DELETE FROM settings WHERE name = ?", name)
    call.db.insert("settings", name=name, value=_parsed(name, str(value).strip()))
    if name == "sla":
        deadlines.expect(call, "asks", call.now)
    value = get_setting(call, name)
    event(
        call, for_writing(call, LOG), "setting", f"{name} is now {value}.", name=name, value=value
    )
    return value


def _known(typed: str) -> str:
    if (name := typed.strip().lower().replace("-", "_")) not in DEFAULTS:
        raise Refusal(
            "no_such_setting",
            f"There is no setting {quoted(typed)}.{did_you_mean(name, DEFAULTS)}",
            Step("settings"),
        )
    return name


def _parsed(name: str, value: str) -> float:
    if isinstance(DEFAULTS[name], str):
        if length := durations.seconds(value):
            return length
        wanted = "a duration longer than 0"
    elif value.isascii() and value.isdigit() and len(value) < 10 and int(value) <= HIGHEST:
        return int(value)
    else:
        wanted = f"a whole number from 0 to {HIGHEST:,}"
    raise Refusal(
        "bad_value",
        f"{name} takes {wanted}, not {quoted(value)}.",
        Step("set_setting", name=name, value=DEFAULTS[name]),
    )

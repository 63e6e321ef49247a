"""The roles that a worker can have, and what no worker may do."""

from agora.refusal import Refusal, did_you_mean
from agora.square.call import Call
from agora.text import quoted

ROLES = ("leader", "architect", "developer", "reviewer", "tester", "devops", "researcher", "writer")


def known(typed: str) -> str:
    if (role := typed.strip().lower()) not in ROLES:
        begun = next((name for name in ROLES if role and name.startswith(role)), role)
        fact = f"{quoted(typed)} is not a role.{did_you_mean(begun, ROLES)}"
        raise Refusal("no_such_role", fact, f"Use one of {', '.join(ROLES)}.")
    return role


def of(call: Call, handle: str) -> str:
    """Give a worker's role, or nothing for a seat that is not a worker."""
    return str(call.db.value("SELECT role FROM workers WHERE handle = ?", handle) or "")


def refuse_workers(call: Call, deed: str) -> None:
    if of(call, call.seat):
        fact = f"You are the worker {call.seat}, and a worker cannot {deed}."
        raise Refusal("not_for_workers", fact, "Ask the person.")

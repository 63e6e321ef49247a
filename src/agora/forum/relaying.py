"""Mirror a draft to a thread in the square, where a team can read it.

The draft is the source of truth.
"""

import secrets
from contextlib import suppress

from agora.client.base import Client
from agora.forum.drafts import Draft
from agora.forum.prompts import heading
from agora.forum.thread_file import Turn, labelled
from agora.refusal import Refusal
from agora.square.talk import reading, runs
from agora.square.talk.runs import Run
from agora.text import counted

KIND = "forum"


def start(client: Client, draft: Draft) -> None:
    """Open a thread with the turns that the draft has already, and note it in the draft."""
    plan, token = draft.draft, secrets.token_hex(8)
    names = ", ".join(labelled(member.name) for member in draft.cast)
    subject = "\n\n".join(dict.fromkeys([draft.title, draft.prompt]))
    opening = f"{subject}\n\n{counted(plan.turns, 'turn')}, among {names}."
    roles = list(draft.members)
    thread = client.call(runs.start_run, KIND, opening, roles=roles, plan={"token": token}).thread
    term = client.call(runs.lead_run, thread).term
    for turn in draft.turns:
        facts = {"role": turn.speaker, "model": turn.model or ""}
        client.call(
            runs.save_turn, thread, term, key(turn.n), turn.speaker, body(turn), facts=facts
        )
        client.call(runs.close_round, thread, term, [key(turn.n)])
    plan.run, plan.token, plan.digest = thread, token, draft.digest


def lead(client: Client, draft: Draft) -> Run:
    """Take the lead of the draft's thread in this square, opening one if there is none.

    An existing thread is preferred, since it may hold a turn that the draft just missed.
    """
    plan = draft.draft
    with suppress(Refusal):  # it is another machine's or another seat's, or has a retraction
        (first,) = client.call(reading.read, f"{plan.run or KIND}#1", mark=False).messages
        if first.data.get("plan") == {"token": plan.token} and plan.digest == draft.digest:
            return client.call(runs.lead_run, plan.run)
    start(client, draft)
    return client.call(runs.lead_run, plan.run)


def key(n: int) -> str:
    return f"turn {n}"


def body(turn: Turn) -> str:
    cites = (f"Unverified: {cite}" for cite in turn.cites)
    return "\n".join([heading(turn), turn.text, *cites])

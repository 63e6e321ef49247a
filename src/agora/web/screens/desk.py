"""The desk: what waits on the seat, and the ways to settle it."""

import os
import re
from functools import partial
from typing import Any

from agora.agents.needs import needs, other_harness
from agora.refusal import Refusal
from agora.square import names
from agora.square.deciding import decisions, obligations, votes
from agora.square.page import browsing
from agora.square.talk import posting, reading
from agora.views import receipts
from agora.web.request import Done, PageRequest, Screen
from agora.web.screens import files, projects, work

BESIDE = 6  # messages, and threads


def frame(request: PageRequest) -> dict[str, Any]:
    """What every screen shows around itself."""
    desk, me = request.desk, request.me
    collisions = [
        collision for collision in files.collisions(request) if collision.kind != "overlap"
    ]
    approvals = [
        found for project in desk.projects if (found := projects.approval(request, project))
    ]
    dead = [project for project in desk.projects if projects.is_dead(request, project)]
    waiting = needs(
        request.client, me.handle or "", desk, files.sighting(request), admin=request.admin
    )
    return {
        "me": me,
        "admin": request.admin,
        "agent": bool(request.client.who.harness),
        "now": request.client.clock(),
        "square": re.sub(r"-[0-9a-f]{8}$", "", os.path.basename(request.client.path())),
        "handles": [seat.handle for seat in desk.seats if seat.handle != me.handle],
        "collisions": collisions,
        "approvals": approvals,
        "dead": dead,
        "needs": waiting,
        "waiting": len(waiting) + desk.more,
    }


def show(request: PageRequest) -> Screen:
    desk = request.desk
    shown = {*desk.awaited, *(q.ask.id for q in desk.questions), *(vote.id for vote in desk.votes)}
    unread = request.call(reading.inbox, unread=True, mark=False)
    others = [message for message in unread.messages if message.id not in shown]
    values = {
        "desk": desk,
        "github": files.sighting(request).github,
        "agents": work.measured(request),
        "other_harness": partial(other_harness, desk),
        "unread": {message.id for message in unread.messages},
        "mail": others[:BESIDE],
        "more_mail": len(others[BESIDE:]) + unread.more,
        "threads": request.call(browsing.latest_threads, BESIDE),
    }
    return Screen("desk.html", values | work.beside(request))


def answer(request: PageRequest) -> Done:
    ask, declines = request.text("id"), bool(request.text("decline"))
    thread = names.split_id(ask)[0]
    sent = request.call(posting.post, thread, request.text("body"), reply_to=ask, decline=declines)
    return Done(receipts.replied(sent))


def dismiss(request: PageRequest) -> Done:
    """Decline a question for anyone. Naming its parts keeps those that the seat owes out of it."""
    ask, body = request.text("id"), request.text("body").strip() or "I leave this to the others."
    anyones = (q.debt for q in request.desk.questions if q.debt.id == ask and not q.debt.debtor)
    if not (debt := next(anyones, None)):
        raise Refusal("not_open", "That question no longer waits on you.", "Leave it.")
    thread = names.split_id(ask)[0]
    sent = request.call(posting.post, thread, body, reply_to=ask, answers=debt.parts, decline=True)
    return Done(receipts.replied(sent))


def remind(request: PageRequest) -> Done:
    ask, debtor = request.text("id"), request.text("debtor")
    body = request.text("body").strip() or f"Please answer {ask}."
    thread = names.split_id(ask)[0]
    sent = request.call(posting.post, thread, body, type="note", to=[debtor], reply_to=ask)
    return Done(receipts.posted(sent))


def withdraw(request: PageRequest) -> Done:
    notice = request.call(obligations.resolve, request.text("id"), request.text("body"))
    return Done(receipts.withdrew(notice))


def vote(request: PageRequest) -> Done:
    receipt = request.call(votes.cast_vote, request.text("id"), request.text("choice"))
    closed = f" That has closed {receipt.vote}." if receipt.result else ""
    return Done(f"You voted: {' > '.join(receipt.choice)}.{closed}")


def close_vote(request: PageRequest) -> Done:
    return Done(f"{request.call(votes.close_vote, request.text('id'), force=True).id} is closed.")


def object_to(request: PageRequest) -> Done:
    request.call(decisions.object_to, request.text("id"), request.text("body"))
    return Done(f"You objected to {request.text('id')}.")

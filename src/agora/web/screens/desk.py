"""The desk: what waits on the seat, and the ways to settle it."""

import os
import re
from collections.abc import Sized
from typing import Any

from agora.square import names
from agora.square.deciding import decisions, obligations, votes
from agora.square.page import browsing
from agora.square.talk import posting, reading
from agora.web.request import Done, Screen, Visit
from agora.web.screens import files, projects

BESIDE = 6  # messages, and threads


def frame(visit: Visit) -> dict[str, Any]:
    """What every screen shows around itself."""
    desk, me = visit.desk, visit.me
    collisions = [collision for collision in files.collisions(visit) if collision.kind != "overlap"]
    unvoted = [vote for vote in desk.votes if me.handle in vote.waiting]
    approvals = [found for project in desk.projects if (found := projects.approval(visit, project))]
    dead = [project for project in desk.projects if projects.is_dead(visit, project)]
    blocked = [card for card in desk.blocked if card.steerable or card.task.awaits in desk.awaited]
    asked = (desk.questions, desk.overdue, desk.stranded, unvoted)
    waiting: tuple[Sized, ...] = (
        *asked,
        blocked,
        collisions,
        approvals,
        dead if visit.admin else (),
    )
    return {
        "me": me,
        "admin": visit.admin,
        "agent": bool(visit.client.who.harness),
        "now": visit.client.clock(),
        "square": re.sub(r"-[0-9a-f]{8}$", "", os.path.basename(visit.client.path())),
        "handles": [seat.handle for seat in desk.seats if seat.handle != me.handle],
        "collisions": collisions,
        "approvals": approvals,
        "dead": dead,
        "waiting": sum(map(len, waiting)) + desk.more,
    }


def show(visit: Visit) -> Screen:
    desk = visit.desk
    shown = {*desk.awaited, *(q.ask.id for q in desk.questions), *(vote.id for vote in desk.votes)}
    unread = visit.call(reading.inbox, unread=True, mark=False)
    others = [message for message in unread.messages if message.id not in shown]
    values = {
        "desk": desk,
        "unread": {message.id for message in unread.messages},
        "mail": others[:BESIDE],
        "more_mail": len(others[BESIDE:]) + unread.more,
        "threads": visit.call(browsing.latest_threads, BESIDE),
    }
    return Screen("desk.html", values)


def answer(visit: Visit) -> Done:
    ask, declines = visit.text("id"), bool(visit.text("decline"))
    thread = names.split_id(ask)[0]
    visit.call(posting.post, thread, visit.text("body"), reply_to=ask, decline=declines)
    return Done(f"{'Declined' if declines else 'Answered'} {ask}.")


def remind(visit: Visit) -> Done:
    ask, debtor = visit.text("id"), visit.text("debtor")
    body = visit.text("body").strip() or f"Please answer {ask}."
    visit.call(posting.post, names.split_id(ask)[0], body, type="note", to=[debtor], reply_to=ask)
    return Done(f"Reminded {debtor}.")


def withdraw(visit: Visit) -> Done:
    visit.call(obligations.resolve, visit.text("id"), visit.text("body"))
    return Done(f"Withdrew {visit.text('id')}.")


def vote(visit: Visit) -> Done:
    receipt = visit.call(votes.cast_vote, visit.text("id"), visit.text("choice"))
    return Done(f"You voted, and {receipt.vote} has closed." if receipt.result else "You voted.")


def close_vote(visit: Visit) -> Done:
    return Done(f"Closed {visit.call(votes.close_vote, visit.text('id'), force=True).id}.")


def object_to(visit: Visit) -> Done:
    visit.call(decisions.object_to, visit.text("id"), visit.text("body"))
    return Done(f"You objected to {visit.text('id')}.")

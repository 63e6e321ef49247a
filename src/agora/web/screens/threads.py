"""Threads: the list, a search, one thread or debate, and the composer."""

from typing import Any

from agora.square import limits
from agora.square.page import browsing
from agora.square.state import files
from agora.square.talk import ledger, posting, reading, search, thread_management
from agora.text import counted
from agora.web.rendering import address
from agora.web.request import Done, Download, Screen, Visit

LISTED = 100
BESIDE = 20  # threads, next to the one that is open
VERIFIED_UNASKED = 2000  # messages


def index(visit: Visit) -> Screen:
    words, within = visit.text("q").strip(), visit.text("in") or None
    if words:
        found = visit.call(search.search, words, thread=within, before=visit.text("before") or None)
        return Screen("search.html", {"words": words, "within": within, "found": found})
    archived, limit = bool(visit.text("archived")), visit.number("limit") or LISTED
    threads = visit.call(browsing.glimpses, limit, archived=archived)
    longer = len(threads) == limit < limits.PAGE and min(limit * 4, limits.PAGE)
    return Screen("threads.html", {"threads": threads, "archived": archived, "longer": longer})


def thread(visit: Visit) -> Screen:
    name, first, last = visit.text("thread"), visit.number("first"), visit.number("last")
    if at := visit.number("at"):
        first, last = at - limits.SHOWN // 2, at + limits.SHOWN // 2
    window = visit.call(browsing.window, name, first, last)
    turns = visit.call(browsing.posted_turns, name)
    debate = turns and "frame" in turns[0].data.get("plan", ())
    values: dict[str, Any] = {
        "window": window,
        "thread": window.thread,
        "parents": {message.id: message for message in window.messages},
        "threads": visit.call(browsing.latest_threads, BESIDE),
        "page": limits.SHOWN,
        "verifies_unasked": window.thread.messages <= VERIFIED_UNASKED,
        "is_debate": debate,
    }
    if debate and first is None and last is None and not visit.text("transcript"):
        from agora.debate.replay import replay

        if replayed := replay(visit.client, turns):
            return Screen("debate.html", values | replayed._asdict())
    return Screen("thread.html", values)


def attachment(visit: Visit) -> Download:
    thread, name = visit.text("thread"), visit.text("name")
    found = visit.call(files.get_file, thread, name, version=visit.number("version"))
    return Download(found.name, found.content)


def post(visit: Visit) -> Done:
    sent = visit.call(
        posting.post,
        visit.text("thread"),
        visit.text("body"),
        type=visit.text("type") or None,
        to=visit.text("to").split(),
        reply_to=visit.text("reply_to") or None,
    )
    return Done(f"Sent {sent.id}.", address("threads", sent.thread) if visit.text("open") else "")


def create_thread(visit: Visit) -> Done:
    private, purpose = bool(visit.text("private")), visit.text("purpose")
    made = visit.call(
        thread_management.create_thread, visit.text("name"), private=private, purpose=purpose
    )
    return Done(go=address("threads", made.name))


def invite_to_thread(visit: Visit) -> Done:
    visit.call(
        thread_management.invite_to_thread, visit.text("thread"), visit.text("handles").split()
    )
    return Done("Invited.")


def seen(visit: Visit) -> Done:
    if targets := visit.text("ids").split():
        visit.call(reading.ack, targets)
    return Done()


def verify(visit: Visit) -> Done:
    found = visit.call(ledger.ledger, visit.text("thread"))
    if found.verified:
        return Done(f"Ledger verifies: {counted(found.count, 'message')}, head {found.head[:8]}")
    return Done("Ledger BROKEN:")

"""Threads: the list, a search, one thread or debate, and the composer."""

from typing import Any

from agora.square import limits
from agora.square.page import browsing
from agora.square.state import files
from agora.square.talk import ledger, posting, reading, search, thread_management
from agora.text import counted
from agora.views import receipts
from agora.web.rendering import address
from agora.web.request import Done, Download, PageRequest, Screen

LISTED = 100
BESIDE = 20  # threads, next to the one that is open
VERIFIED_UNASKED = 2000  # messages


def index(request: PageRequest) -> Screen:
    words, within = request.text("q").strip(), request.text("in") or None
    if words:
        found = request.call(
            search.search, words, thread=within, before=request.text("before") or None
        )
        return Screen("search.html", {"words": words, "within": within, "found": found})
    archived, limit = bool(request.text("archived")), request.number("limit") or LISTED
    threads = request.call(browsing.thread_previews, limit, archived=archived)
    longer = len(threads) == limit < limits.PAGE and min(limit * 4, limits.PAGE)
    return Screen("threads.html", {"threads": threads, "archived": archived, "longer": longer})


def thread(request: PageRequest) -> Screen:
    name, first, last = request.text("thread"), request.number("first"), request.number("last")
    if at := request.number("at"):
        first, last = at - limits.SHOWN // 2, at + limits.SHOWN // 2
    window = request.call(browsing.window, name, first, last)
    turns = request.call(browsing.posted_turns, name)
    debate = turns and "frame" in turns[0].data.get("plan", ())
    values: dict[str, Any] = {
        "window": window,
        "thread": window.thread,
        "parents": {message.id: message for message in window.messages},
        "threads": request.call(browsing.latest_threads, BESIDE),
        "page": limits.SHOWN,
        "verifies_unasked": window.thread.messages <= VERIFIED_UNASKED,
        "is_debate": debate,
    }
    if debate and first is None and last is None and not request.text("transcript"):
        from agora.debate.replay import replay

        if replayed := replay(request.client, turns):
            return Screen("debate.html", values | replayed._asdict())
    return Screen("thread.html", values)


def attachment(request: PageRequest) -> Download:
    thread, name = request.text("thread"), request.text("name")
    found = request.call(files.get_file, thread, name, version=request.number("version"))
    return Download(found.name, found.content)


def post(request: PageRequest) -> Done:
    sent = request.call(
        posting.post,
        request.text("thread"),
        request.text("body"),
        type=request.text("type") or None,
        to=request.text("to").split(),
        reply_to=request.text("reply_to") or None,
    )
    go = address("threads", sent.thread) if request.text("open") else ""
    return Done(receipts.posted(sent), go)


def create_thread(request: PageRequest) -> Done:
    private, purpose = bool(request.text("private")), request.text("purpose")
    made = request.call(
        thread_management.create_thread, request.text("name"), private=private, purpose=purpose
    )
    return Done(receipts.created(made), address("threads", made.name))


def invite_to_thread(request: PageRequest) -> Done:
    thread = request.call(
        thread_management.invite_to_thread, request.text("thread"), request.text("handles").split()
    )
    return Done(receipts.invited(thread))


def seen(request: PageRequest) -> Done:
    if targets := request.text("ids").split():
        request.call(reading.ack, targets)
    return Done()


def verify(request: PageRequest) -> Done:
    found = request.call(ledger.ledger, request.text("thread"))
    if found.verified:
        return Done(f"Ledger verifies: {counted(found.count, 'message')}, head {found.head[:8]}")
    return Done("Ledger BROKEN:")

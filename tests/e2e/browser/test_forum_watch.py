"""A live run in Chromium, whose scripted models speak when the test lets them."""

import signal
import threading
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from support.forum_runs import SMALL, agreeable, number, watched
from support.forum_runs import models as models
from support.forum_sites import MARKUP

LIVE = ("live", "--participants", "owl,mira,pk", "--guest", "Owl=custom:wise", *SMALL)
PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
SOON = {"timeout": 60_000}


@pytest.fixture
def speak(models):
    """`speak(n)` lets the models give n more answers."""
    allowed = threading.Semaphore(0)

    def script(request):
        allowed.acquire(timeout=300)
        if number(request) == 2:
            return agreeable(request, text=f"{MARKUP}.", cites=[{"title": MARKUP}])
        return agreeable(request)

    models.script = script
    yield allowed.release
    allowed.release(100)


def has_turns(page, count):
    expect(page.locator(".turn .number")).to_have_text([f"#{n + 1}" for n in range(count)], **SOON)


def test_turns_appear_as_they_come_and_a_late_reader_has_all(
    machine, speak, new_page, axe, screenshot
):
    _, url = watched(machine, machine.home, *LIVE, "--question", f"Why {MARKUP}?", "--turns", 8)
    page = new_page()
    page.goto(url)
    page.evaluate("window.loadedOnce = true")
    expect(page.locator("#status")).to_contain_text("Turn 1 of 8: Owl is writing")

    speak(1)
    has_turns(page, 1)
    speak(2)
    has_turns(page, 3)
    expect(page.locator("#t1 .votes")).to_have_text("▲ 1 upvote")
    expect(page.locator("#t2 .text")).to_have_text(f"{MARKUP}.")
    expect(page.locator("#t2 .cites li")).to_have_text(f"Unverified {MARKUP}")
    assert page.locator("#sly, main img, .cites a").count() == 0
    screenshot(page, "forum-watch-wide")
    axe(page)

    late = new_page(**PHONE)
    late.goto(url)
    has_turns(late, 3)
    assert late.evaluate("document.documentElement.scrollWidth") == 360
    screenshot(late, "forum-watch-phone")
    axe(late)
    late.locator("#progress").scroll_into_view_if_needed()

    speak(5)
    for each in (page, late):
        has_turns(each, 8)
        expect(each.locator("#status")).to_have_text("Finished, with 8 turns.")
    expect(late.locator("#t8")).to_be_in_viewport()
    assert page.evaluate("[window.loadedOnce, scrollY]") == [True, 0]


def test_the_page_finds_the_run_again_when_it_is_resumed(machine, speak, page, faults):
    process, url = watched(machine, machine.home, *LIVE, "--room", "arena", "--turns", 4)
    page.goto(url)
    speak(2)
    has_turns(page, 2)

    process.send_signal(signal.SIGKILL)
    process.wait()
    expect(page.locator("#offline")).to_be_visible(**SOON)
    speak(3)  # one of them goes to the process that was killed
    watched(machine, machine.home, "live", "--resume", "--port", urlsplit(url).port)

    has_turns(page, 4)
    expect(page.locator("#offline")).to_be_hidden()
    page.close()
    faults[:] = [fault for fault in faults if "net::ERR_" not in fault]

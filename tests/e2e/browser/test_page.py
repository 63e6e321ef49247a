"""A person at the page, in a real browser, while agents work at the command line."""

import re
import signal
import time
from functools import partial

import pytest
from playwright.sync_api import expect

from support import bodies, eventually
from support.projects import Script
from support.static_server import served
from support.web_client import Site, Visitor, Web

expect.set_options(timeout=60_000)
DESK, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}


@pytest.fixture
def web(machine, unlimited):
    return Site(machine)


@pytest.fixture
def sam(web, person, page):
    """In this order, the page closes before its server does, and so reports no lost connection."""
    return enter(page, web.link(person))


def enter(page, link):
    page.goto(link)
    expect(page).to_have_title("Desk · Agora")
    page.wait_for_load_state()
    return page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    """Tab to a button, and press it."""
    wanted = button(page, name).element_handle()
    for _ in range(60):
        if wanted.evaluate("(node) => node === document.activeElement"):
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {name}.")


def too_wide(page):
    return page.evaluate("document.documentElement.scrollWidth") > page.viewport_size["width"]


def test_a_question_is_answered_a_vote_cast_and_a_claim_released(machine, sam, ada):
    expect(sam.get_by_text("The desk is clear")).to_be_visible()
    machine.run("post", "design", "--type", "ask", "-m", "@sam which store?", AGORA_SESSION="ada")
    expect(sam).to_have_title("(1) Desk · Agora")
    answer = sam.get_by_label("Your answer to design#1")
    answer.press_sequentially("Red")
    vote = ada.open_vote("design", "How long?", ["An hour", "A day"], voters=["sam"])
    ada.post("design", "@sam and this first?", blocking=True)
    expect(sam).to_have_title("(3) Desk · Agora")
    sam.keyboard.type("is.")
    sam.keyboard.press("Control+Enter")
    expect(answer).to_have_count(0)
    assert bodies(ada.inbox()) == ["Redis."]

    sam.get_by_label("Your answer to design#3").fill("Half a thou")
    ada.resolve("design#3")
    press(sam, "A day")
    expect(sam).to_have_title("Desk · Agora")
    assert ada.show_vote(vote.id).outcome == "A day"
    expect(sam.get_by_label("Your answer to design#3")).to_have_value("Half a thou")

    ada.claim("src/auth.py", "Renaming login()")
    sam.keyboard.press("3")
    sam.wait_for_url("**/files")
    press(sam, "Release src/auth.py")
    expect(sam.get_by_text("No file is held or changed")).to_be_visible()
    assert ada.claims() == []


def test_a_post_arrives_live_and_disturbs_nothing(machine, web, sam, ada):
    for number in range(1, 61):
        ada.post("design", f"@sam point {number}.")
    sam.goto(f"{web.url}/threads/design")
    expect(sam.get_by_text("Ledger verifies: 60 messages")).to_be_visible()
    expect(sam.get_by_text("point 60.")).to_be_in_viewport()
    expect(sam.locator("#m60.unseen")).to_have_count(0)
    (unread,) = (seat.unread for seat in ada.who() if seat.handle == "sam")
    assert 40 < unread < 60  # only what was on the screen counts as seen
    draft = sam.get_by_label("Message to design")
    draft.fill("Half a thought")
    draft.press("ArrowLeft")

    machine.run("post", "design", "-m", "This is **live**.", AGORA_SESSION="ada")

    expect(sam.locator("strong")).to_be_in_viewport()
    sam.keyboard.type("!")
    expect(draft).to_have_value("Half a though!t")

    reading = sam.locator("#m20")
    reading.scroll_into_view_if_needed()
    place = reading.bounding_box()["y"]
    ada.retract("design#12")
    ada.post("design", "And another.")
    expect(sam.get_by_text("And another.")).to_be_attached()
    assert reading.bounding_box()["y"] == pytest.approx(place, abs=1)

    sam.set_viewport_size(PHONE)  # where the list of threads is below the composer
    reading = sam.get_by_label("Search this thread")
    reading.evaluate("(node) => node.scrollIntoView()")
    ada.post("design", "The last.")
    expect(sam.get_by_text("The last.")).to_be_attached()
    expect(reading).to_be_in_viewport()


def test_the_composer_completes_a_mention_asks_and_replies(web, sam, ada, machine, axe):
    adam = machine.agent("adam")
    ada.post("design", "Hello.")
    sam.goto(f"{web.url}/threads/design")
    sam.keyboard.press("c")
    sam.keyboard.type("Ready, @a")
    expect(sam.get_by_role("option")).to_have_text(["ada", "adam"])
    axe(sam)
    sam.keyboard.press("ArrowDown")
    sam.keyboard.press("Enter")
    sam.get_by_label("Ask", exact=True).check()
    button(sam, "Send").click()
    expect(sam.get_by_text("Waits for adam")).to_be_visible()
    expect(sam.get_by_label("Message to design")).to_have_value("")
    assert [debt.text for debt in adam.owed().owed] == ["Ready, @adam "]

    button(sam, "Reply to design#1").click()
    sam.keyboard.type("Hello too.")
    sam.keyboard.press("Control+Enter")
    expect(sam.get_by_text("Replying to")).to_be_hidden()
    assert [(m.type, m.reply_to) for m in ada.inbox().messages] == [("reply", "design#1")]


def test_an_open_form_outlasts_news_and_a_refusal_shows_in_it(web, sam, ada, machine, faults):
    sam.goto(f"{web.url}/seats")
    sam.get_by_label("Kick ada…").click()
    sam.get_by_label("Why", exact=True).fill("Too loud.")
    sam.get_by_label("For", exact=True).fill("soon")
    machine.agent("abe")
    expect(sam.get_by_label("Kick abe…")).to_be_visible()

    button(sam, "Kick ada").click()
    expect(sam.get_by_role("alert")).to_contain_text("is not a duration")
    assert "400" in faults.pop()
    sam.get_by_role("textbox", name="For").fill("5m")
    sam.keyboard.press("Escape")
    expect(button(sam, "Kick ada")).to_be_hidden()
    sam.keyboard.press("Enter")
    press(sam, "Kick ada")
    expect(sam.get_by_text("Kicked from the square")).to_be_visible()


def test_sending_by_the_keyboard_asks_first_where_the_button_would(web, sam, ada):
    ada.create_task("Sell things")
    sam.goto(f"{web.url}/tasks/1")
    asked = []
    sam.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))

    sam.get_by_label("A word on task 1").press("Control+Enter")

    assert (asked, ada.show_task(1).state) == (["Cancel task 1?"], "open")


def test_long_names_and_wide_tables_stay_within_the_screen(machine, web, sam, axe):
    name = "w" * 64
    long = machine.agent(name)
    long.post(name, f"@sam {name * 5}", type="ask")
    long.post(name, "|column" * 20 + "\n" + "|-" * 20, to=["sam"])
    long.claim(f"{name}/{name}", name)
    long.block_task(long.create_task(name).number, name)

    for path in ("/", "/threads", "/files", "/seats", "/projects", f"/threads/{name}"):
        sam.goto(web.url + path)
        for size in (DESK, PHONE):
            sam.set_viewport_size(size)
            assert not too_wide(sam), (path, size)
    assert sam.locator("th").first.bounding_box()["height"] < 40  # it scrolls, and is not crushed
    axe(sam, "scrollable-region-focusable")


def test_a_project_is_started_and_stopped(machine, page):
    sam = enter(page, Web(machine, "--port", 0).link)
    sam.on("dialog", lambda dialog: dialog.accept())
    plan = {"answer": {"tasks": [{"key": "a", "title": "Add a till"}]}}
    script = Script(machine).on("lead", plan, {"answer": {}}).on("work", {"wait": "never"})
    sam.get_by_role("link", name="Projects").click()
    typed = {"Name": "shop", "Goal": "Sell things.", "Stop condition": "It sells."}
    for label, text in (typed | {"Harness and model": script.speaker}).items():
        sam.get_by_label(label, exact=True).fill(text)
    sam.get_by_label("Work unattended").check()
    try:
        button(sam, "Start the project").click()
        expect(sam.locator(".lane", has_text="Running")).to_contain_text("Add a till")
        button(sam, "Stop").click()
        expect(button(sam, "Reactivate")).to_be_visible()
        assert machine.run("project", "status", "shop", "--json").json["jobs"] == []
    finally:
        machine.run("project", "stop", "shop", code=None)


def test_the_page_recovers_after_a_restart_and_a_retry_is_stored_once(machine, ada, page, faults):
    web = Web(machine, "--port", 0)
    sam = enter(page, web.link)
    ada.post("design", "Hello.")
    sam.goto(f"{web.url}/threads/design")
    draft = sam.get_by_label("Message to design")
    draft.fill("Still here?")
    sam.route("**/do/post?*", lambda route: (route.fetch(), route.abort()), times=1)
    button(sam, "Send").click()  # it is stored, and the answer is lost
    expect(sam.locator("#composer").get_by_role("alert")).to_contain_text("Your text is kept")

    web.kill()
    expect(sam.get_by_text("Offline.")).to_be_visible()
    ada.post("design", "Said meanwhile.")
    Web(machine, "--port", web.port)

    expect(sam.get_by_text("Said meanwhile.")).to_be_visible()
    expect(sam.get_by_text("Offline.")).to_be_hidden()
    button(sam, "Send").click()
    expect(draft).to_have_value("")
    assert bodies(ada.read("design")) == ["Hello.", "Still here?", "Said meanwhile."]
    ada.post("design", "And live again.")
    expect(sam.get_by_text("And live again.")).to_be_visible(timeout=25_000)  # before it ages
    sam.close()
    faults[:] = [fault for fault in faults if "net::ERR_" not in fault]


def test_a_link_on_another_site_logs_in_and_logging_out_reaches_every_tab(
    machine, web, person, browser
):
    (machine.root / "index.html").write_text(f'<a href="{web.link(person)}">Agora</a>')
    with served(machine.root) as other, browser.new_context() as context:
        page = context.new_page()
        page.goto(other.replace("127.0.0.1", "localhost"))
        page.get_by_role("link").click()
        expect(page).to_have_title("Desk · Agora")
        assert page.url == f"{web.url}/"
        assert page.evaluate("document.cookie") == ""
        tabs = [context.new_page() for _ in range(6)]  # a browser opens six connections a host
        for tab in tabs:
            tab.goto(f"{web.url}/seats")

        button(page, "Log out").click()

        for tab in (page, *tabs):
            expect(tab.get_by_text("You are not logged in.")).to_be_visible()


SCREENS = {
    "desk": "/",
    "threads": "/threads",
    "thread": "/threads/design",
    "debate": "/threads/debate-1",
    "search": "/threads?q=alias",
    "files": "/files",
    "seats": "/seats",
    "projects": "/projects",
    "project": "/projects/checkout",
    "task": "/tasks/5",
    "diff": "/tasks/5?diff=1",
    "log": "/projects/checkout/log",
    "workers": "/workers",
    "work": "/work",
    "review": "/work/review?branch=postage",
}
SHOWN = {
    "desk": "Questions for you 1 .* votes 1 .* Blocked tasks 1 .* Overdue .* offline 1",
    "thread": "decision · in force .* proof · passed",
    "debate": "Final vote",
    "project": "Refund an order .* Done 3",
    "files": "The radar sees changes in 4 worktrees",
    "review": "L2 waiting .* resolved by Agora",
}
# Each look, and the rules of axe whose verdict can differ from the first, where all of them run.
LOOKS = {
    "light": ("light", DESK, []),
    "dark": ("dark", DESK, ["color-contrast", "link-in-text-block"]),
    "phone": ("light", PHONE, ["scrollable-region-focusable", "button-name", "link-name"]),
}


def shows(visitor, path, words):
    """A miss pauses, which leaves the processor to the team that this waits for."""
    return re.search(words, visitor.reads(path)) or time.sleep(0.5)


def test_the_demo_fills_every_screen_passes_axe_in_every_look_and_leaves_nothing(
    machine, page, axe, screenshot, faults
):
    def look_at(name):
        for look, (scheme, size, rules) in LOOKS.items():
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size(size)
            axe(page, *rules)
            screenshot(page, f"{name}-{look}")
            assert not too_wide(page), (name, look)

    (scratch := machine.root / "tmp").mkdir()
    demo = machine.start("demo", "--web", "--no-open", TMPDIR=str(scratch))
    try:
        said = demo.stdout.readline() + demo.stdout.readline()
        assert "no model runs" in said
        you = Visitor(said.split()[-1])
        for name, words in SHOWN.items():
            eventually(partial(shows, you, SCREENS[name], words), 240)
        page.goto(you.origin)
        look_at("login")
        assert "401" in faults.pop()
        cookie = dict(zip(("name", "value"), you.cookie.split("="), strict=True), url=you.origin)
        page.context.add_cookies([cookie])
        for name, path in SCREENS.items():
            page.goto(you.origin + path)
            expect(page).to_have_title(re.compile(r"\(8\) "))
            page.evaluate("document.querySelector('details')?.setAttribute('open', '')")
            look_at(name)
    finally:
        page.close()
        demo.send_signal(signal.SIGINT)
        complaints = demo.communicate()[1]
    assert (complaints, list(scratch.iterdir())) == ("", [])


def test_an_update_never_takes_the_focus_out_of_a_field(web, sam, ada):
    ada.post("design", "Hello.")
    sam.goto(f"{web.url}/threads/design")
    sam.keyboard.press("c")
    sam.keyboard.type("Ready, @a")
    composer = sam.locator("form", has=sam.get_by_role("option"))
    composer.evaluate("""(form) => {
        for (let node = form; node.id !== "page"; node = node.parentNode) {
            node.before(" ", document.createElement("hr"), " ");  // as if a banner were to go
        }
    }""")

    ada.post("design", "Later.")
    composer.dispatch_event("input")  # as a script does that sets a form's values

    expect(sam.get_by_text("Later.")).to_be_visible()
    assert sam.get_by_role("option").all_text_contents() == ["ada"]

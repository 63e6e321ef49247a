"""An update never changes a form in use, moves a control under the pointer, or marks as read what
was not visible."""

import pytest
from playwright.sync_api import expect

from support import bodies, eventually
from support.web_client import Site, Web

expect.set_options(timeout=60_000)
PHONE = {"width": 360, "height": 740}
LONG = "\n\n".join(f"Paragraph {number}." for number in range(40))


@pytest.fixture
def web(machine, unlimited):
    return Site(machine)


@pytest.fixture
def sam(web, person, page):
    """In this order, the page closes before its server does, and so reports no lost connection."""
    return enter(page, web.link(person))


def enter(page, link):
    page.goto(link)
    expect(page.get_by_role("heading", name="Desk", exact=True)).to_be_visible()
    page.wait_for_load_state()
    return page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def top(locator):
    return pytest.approx(locator.bounding_box()["y"], abs=1)


def point_at(page, locator):
    box = locator.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def click(page, count=1):
    """Press wherever the pointer is. Playwright's own click would look for its element first."""
    page.mouse.down(click_count=count)
    page.mouse.up(click_count=count)


def posts_of(page):
    """The address of each action that the person sends from now on."""
    sent = []

    def note(request):
        if request.method == "POST" and not any(x in request.url for x in ("/seen", "/verify")):
            sent.append(request.url)

    page.on("request", note)
    return sent


def unseen(page):
    """The messages that are still unread once the page has had ample time to mark them."""
    page.wait_for_timeout(2500)
    return page.locator("[data-unseen]").evaluate_all("all => all.map((m) => m.dataset.unseen)")


# Forms


def test_a_direct_message_goes_to_the_chosen_seat_whoever_joins(machine, web, sam, cy):
    sam.goto(f"{web.url}/threads")
    sam.get_by_role("combobox").select_option("@cy")
    sam.get_by_role("textbox", name="Message").fill("Psst.")

    fix = machine.agent("aa-fix")
    fix.post("news", "I am here.")
    expect(sam.get_by_text("I am here.")).to_be_visible()
    sam.reload()
    button(sam, "Send").click()

    sam.wait_for_url("**/threads/dm:cy+sam")
    assert (bodies(cy.inbox()), bodies(fix.inbox())) == (["Psst."], [])


def test_a_form_catches_up_once_it_is_left(machine, web, sam, cy):
    sam.goto(f"{web.url}/threads")
    sam.get_by_role("textbox", name="Message").focus()
    machine.agent("abe").post("news", "I am here.")
    expect(sam.get_by_text("I am here.")).to_be_visible()
    expect(sam.locator("option")).to_have_text(["Choose a seat", "@cy"])

    sam.keyboard.press("Escape")

    expect(sam.locator("option")).to_have_text(["Choose a seat", "@abe", "@cy"], timeout=20_000)


def test_a_draft_moves_with_its_question_to_another_group(sam, ada, bo, clock):
    ada.post("design", "@bo is it done?", type="ask")
    clock.advance(minutes=11)
    sam.reload()
    expect(sam.locator("#stranded")).to_be_visible()
    sam.get_by_label("A word on design#1").press_sequentially("Hur")

    clock.advance(minutes=50)
    bo.whoami()
    expect(sam.locator("#overdue")).to_be_visible()
    sam.keyboard.type("ry.")

    expect(sam.get_by_label("A word on design#1")).to_have_value("Hurry.")
    expect(sam.locator("#stranded")).to_have_count(0)


def test_a_withdrawn_question_stays_while_its_form_is_in_use(sam, ada, bo):
    ada.post("design", "@sam which store?", type="ask")
    answer = sam.get_by_label("Your answer to design#1")
    answer.focus()
    ada.resolve("design#1")
    expect(sam.locator("form[data-closed]")).to_be_visible()
    sam.keyboard.type("3 of them")
    bo.post("design", "@sam which port?", type="ask")

    expect(sam.get_by_label("Your answer to design#3")).to_have_value("")
    expect(sam.locator("article", has=answer)).to_contain_text("which store?")
    expect(answer).to_have_value("3 of them")
    answer.fill("")
    sam.keyboard.press("Escape")
    expect(answer).to_have_count(0, timeout=20_000)


# Drafts


def test_after_back_an_answer_is_under_its_own_question(sam, ada, bo, cy):
    for seat in (ada, bo, cy):
        seat.post("design", "@sam may I?", type="ask")
    expect(sam.locator("#questions textarea")).to_have_count(3)
    sam.get_by_label("Your answer to design#2").fill("Yes, bo.")
    sam.get_by_role("link", name="Seats", exact=True).click()
    sam.wait_for_url("**/seats")
    ada.resolve("design#1")

    sam.go_back()

    expect(sam.get_by_label("Your answer to design#2")).to_have_value("Yes, bo.")
    expect(sam.get_by_label("Your answer to design#3")).to_have_value("")


@pytest.mark.parametrize("way_back", ["go_back", "reload"])
def test_a_reply_keeps_its_text_its_type_and_its_target(web, sam, ada, way_back):
    ada.post("design", "Hello.")
    ada.post("other", "Elsewhere.")
    sam.goto(f"{web.url}/threads/design")
    button(sam, "Reply to design#1").click()
    sam.keyboard.type("Why, @a")
    sam.keyboard.press("Enter")
    sam.get_by_label("Ask", exact=True).check()
    if way_back == "go_back":
        sam.goto(f"{web.url}/threads/other")
        expect(sam.get_by_label("Message to other")).to_have_value("")

    getattr(sam, way_back)()

    expect(sam.get_by_text("Replying to ada, design#1")).to_be_visible()
    button(sam, "Send").click()
    expect(sam.get_by_text("Replying to")).to_be_hidden()
    (sent,) = ada.inbox().messages
    assert (sent.body, sent.type, sent.reply_to) == ("Why, @ada ", "ask", "design#1")
    sam.reload()
    expect(sam.get_by_label("Message to design")).to_have_value("")


def test_a_draft_is_its_seats_alone_and_ends_with_a_logout(web, sam, person, ada, faults):
    ada.post("design", "Hello.")
    draft = sam.get_by_label("Message to design")
    sam.goto(f"{web.url}/threads/design")
    draft.fill("Mine.")

    enter(sam.context.new_page(), web.link(ada)).close()
    ada.post("design", "Again.")
    expect(sam.get_by_text("You are here as the agent")).to_be_visible()
    expect(draft).to_have_value("")
    enter(sam, web.link(person)).goto(f"{web.url}/threads/design")
    expect(draft).to_have_value("Mine.")

    button(sam, "Log out").click()
    sam.wait_for_url(f"{web.url}/")
    assert sam.evaluate("localStorage.length") == 0
    sam.close()
    faults[:] = [fault for fault in faults if "401" not in fault and "403" not in fault]


def test_only_what_is_typed_during_a_slow_send_stays_in_the_box(web, sam, ada):
    ada.post("design", "Hello.")
    sam.goto(f"{web.url}/threads/design")
    held = []
    sam.route("**/do/post?*", lambda route: held.append(route), times=1)
    draft = sam.get_by_label("Message to design")
    draft.fill("First.")
    draft.press("Control+Enter")
    sam.keyboard.type(" Second.")

    eventually(lambda: sam.evaluate("1") and held)[0].continue_()

    expect(draft).to_have_value("Second.")
    draft.press("Control+Enter")
    expect(draft).to_have_value("")
    assert bodies(ada.read("design"))[-2:] == ["First.", "Second."]


def test_a_resend_after_a_crash_and_a_fresh_login_is_stored_once(machine, ada, page, faults):
    web = Web(machine, "--port", 0)
    sam = enter(page, web.link)
    ada.post("design", "Hello.")
    sam.goto(f"{web.url}/threads/design")
    sam.get_by_label("Message to design").fill("Still here?")
    sam.route("**/do/post?*", lambda route: (route.fetch(), route.abort()), times=1)
    button(sam, "Send").click()  # it is stored, and the answer is lost
    expect(sam.locator("#composer").get_by_role("alert")).to_contain_text("Your text is kept")
    web.kill()

    enter(sam, Web(machine, "--port", web.port).link).goto(f"{web.url}/threads/design")
    expect(sam.get_by_label("Message to design")).to_have_value("Still here?")
    button(sam, "Send").click()

    expect(sam.get_by_label("Message to design")).to_have_value("")
    assert bodies(ada.read("design")) == ["Hello.", "Still here?"]
    sam.close()
    faults[:] = [fault for fault in faults if "net::ERR_" not in fault]


# The pointer


def test_a_double_click_casts_one_vote(sam, ada):
    for question in ("Ship?", "Drop?"):
        ada.open_vote("design", question, ["yes", "no"], voters=["sam"])
    expect(button(sam, "yes")).to_have_count(2)
    sent = posts_of(sam)
    point_at(sam, button(sam, "yes").first)

    click(sam)
    expect(button(sam, "yes")).to_have_count(1)  # however slow the double-click is
    expect(button(sam, "yes")).to_be_enabled()
    assert button(sam, "yes").evaluate("(node) => node.matches(':hover')")
    click(sam, count=2)

    sam.evaluate("fetch('/')")
    assert len(sent) == 1
    click(sam)
    expect(button(sam, "yes")).to_have_count(0)


def test_a_double_click_releases_one_claim(web, sam, ada, bo):
    ada.claim("a.py")
    bo.claim("b.py")
    sam.goto(f"{web.url}/files")
    sent = posts_of(sam)

    button(sam, "Release a.py").dblclick(delay=150)

    expect(button(sam, "Release a.py")).to_have_count(0)
    assert (len(sent), [claim.owner for claim in ada.claims()]) == (1, ["bo"])


def test_an_update_that_would_put_another_control_under_the_pointer_waits(web, sam, ada, bo, cy):
    bo.claim("b.py")
    sam.goto(f"{web.url}/files")
    release = button(sam, "Release b.py")
    point_at(sam, release)
    place = top(release)
    cy.claim("c.py")  # which moves nothing
    expect(button(sam, "Release c.py")).to_be_visible()

    ada.claim("a.py")

    expect(sam.get_by_text("An update waits")).to_be_visible()
    assert release.bounding_box()["y"] == place
    click(sam)
    expect(button(sam, "Release a.py")).to_be_visible()
    expect(release).to_have_count(0)
    assert [claim.owner for claim in ada.claims()] == ["ada", "cy"]


def test_a_control_that_is_gone_stays_until_the_pointer_leaves(web, sam, ada, bo):
    ada.claim("a.py")
    bo.claim("b.py")
    sam.goto(f"{web.url}/files")
    before = sam.locator("#files").inner_html()
    point_at(sam, button(sam, "Release a.py"))

    ada.release(["a.py"])

    expect(sam.get_by_text("An update waits")).to_be_visible()
    assert sam.locator("#files").inner_html() == before
    sam.mouse.move(600, 700)
    expect(button(sam, "Release a.py")).to_have_count(0)
    expect(sam.get_by_text("An update waits")).to_be_hidden()


def test_a_control_that_has_just_come_under_the_pointer_takes_no_click(web, sam, ada, bo):
    ada.claim("a.py")
    bo.claim("b.py")
    sam.goto(f"{web.url}/files")
    point_at(sam, button(sam, "Release b.py"))
    bo.release(["b.py"])
    sam.keyboard.press("Shift")  # the pointer only rests there
    expect(button(sam, "Release b.py")).to_have_count(0)
    sent = posts_of(sam)
    sam.evaluate(
        """() => new MutationObserver(() => document.querySelector('[aria-label="Release c.py"]')
            ?.dispatchEvent(new MouseEvent('click', {bubbles: true, cancelable: true, detail: 1})))
            .observe(document.querySelector('#files'), {childList: true, subtree: true})"""
    )

    bo.claim("c.py")

    expect(button(sam, "Release c.py")).to_be_enabled()
    assert sent == []


# The place, and what counts as seen


def test_typing_a_reply_far_up_scrolls_nothing_and_marks_nothing(web, sam, ada):
    for number in range(1, 46):
        ada.post("design", f"@sam point {number}.")
    sam.goto(f"{web.url}/threads/design#m3")
    button(sam, "Reply to design#3").click()
    place, before = top(sam.locator("#m3")), unseen(sam)

    sam.keyboard.type("A reply of a good many keys.", delay=20)

    assert (sam.locator("#m3").bounding_box()["y"], unseen(sam)) == (place, before)
    assert "design#20" in before


def test_mail_that_flies_past_is_not_seen(web, sam, ada):
    for number in range(1, 46):
        ada.post("design", f"@sam point {number}.")
    sam.goto(f"{web.url}/threads/design#m1")

    sam.evaluate(
        "async () => { for (let n = 0; n < 12; n++) {"
        " scrollBy(0, 300); await new Promise(requestAnimationFrame); } }"
    )

    left = unseen(sam)
    assert ("design#20" in left, "design#45" in left) == (True, False)


def test_a_post_behind_a_tall_composer_is_not_seen(web, sam, ada):
    for number in range(1, 21):
        ada.post("design", f"Point {number}.")
    sam.goto(f"{web.url}/threads/design")
    sam.get_by_label("Message to design").fill(LONG)
    expect(sam.locator("#m20")).to_be_in_viewport()
    sam.evaluate("scrollBy(0, -100)")

    ada.post("design", "@sam behind it.")

    expect(sam.locator("#m21")).to_be_in_viewport()
    assert "design#21" in unseen(sam)
    sam.evaluate("scrollBy(0, 500)")
    expect(sam.locator("#m21.unseen")).to_have_count(0)


def test_a_post_under_the_header_is_not_seen(web, sam, ada):
    name = "a-thread-with-a-name-that-is-long-enough-to-wrap-its-header"
    for number in range(1, 31):
        ada.post(name, f"@sam point {number}.")
    sam.set_viewport_size({"width": 1100, "height": 700})
    sam.goto(f"{web.url}/threads/{name}")
    expect(sam.get_by_text("Ledger verifies")).to_be_visible()

    sam.evaluate(
        "scrollBy(0, document.querySelector('#m5').getBoundingClientRect().bottom"
        " - document.querySelector('#top').getBoundingClientRect().bottom)"
    )

    expect(sam.locator("#m5")).to_be_in_viewport()
    left = unseen(sam)
    assert (f"{name}#5" in left, f"{name}#6" in left) == (True, False)


def test_a_long_new_question_leaves_the_field_in_use_where_it_is(sam, ada, bo):
    ada.post("design", "@sam which store?", type="ask")
    answer = sam.get_by_label("Your answer to design#1")
    answer.press_sequentially("Red")
    place = top(answer)

    bo.post("design", f"@sam {LONG}", type="ask", blocking=True)

    expect(sam.get_by_label("Your answer to design#2")).to_be_attached()
    assert answer.bounding_box()["y"] == place
    assert unseen(sam) == ["design#2"]  # only its end is in view
    assert answer.bounding_box()["y"] == place


# What the page shows


def test_a_message_can_be_shown_as_typed_and_stays_so(web, sam, ada):
    ada.post("design", "8443. is **the** `port`")
    sam.goto(f"{web.url}/threads/design")
    prose = sam.locator("#m1 .prose")
    expect(prose).to_contain_text("8443. is the port", use_inner_text=True)
    assert prose.locator(".mark").bounding_box()["x"] >= prose.bounding_box()["x"]

    sam.get_by_text("As typed").click()
    ada.post("design", "Next.")

    expect(sam.get_by_text("Next.")).to_be_visible()
    expect(prose).to_have_text("As typed 8443. is **the** `port`", use_inner_text=True)


def test_a_search_marks_its_words(web, sam, ada):
    ada.post("design", "Aliases are kept in **one** table.")

    sam.goto(f"{web.url}/threads?q=alias+one")

    expect(sam.locator("mark")).to_have_text(["Alias", "one"])


def test_an_error_names_and_marks_its_field(machine, web, sam, faults, axe):
    sam.goto(f"{web.url}/projects")
    typed = {"Name": "shop", "Goal": "Sell.", "Stop condition": "It sells.", "Heartbeat": "soon"}
    for label, text in (typed | {"Harness and model": "cmd:true", "Tasks at a time": "99"}).items():
        sam.get_by_label(label, exact=True).fill(text)
    marked = sam.locator("[aria-invalid=true]")

    button(sam, "Start the project").click()
    expect(sam.get_by_role("alert")).to_contain_text('Heartbeat: "soon" is not a duration')
    expect(marked).to_be_focused()
    axe(sam)
    marked.fill("")
    button(sam, "Start the project").click()

    expect(sam.get_by_role("alert")).to_contain_text("“Tasks at a time” is from 1 to 64.")
    expect(marked).to_have_value("99")
    assert ["400" in faults.pop() for _ in range(2)] == [True, True]


def test_on_a_phone_new_thread_is_at_hand_and_the_offline_banner_spares_the_navigation(
    web, sam, ada, faults
):
    for number in range(20):
        ada.post(f"thread-{number}", "Hello.")
    sam.set_viewport_size(PHONE)
    sam.goto(f"{web.url}/threads")
    jump = sam.get_by_role("link", name="New thread")
    expect(jump).to_be_in_viewport()
    jump.click()
    expect(sam.get_by_label("Name", exact=True)).to_be_in_viewport()

    sam.route("**/threads*", lambda route: route.abort())
    ada.post("design", "Unheard.")

    banner, nav = sam.locator("#offline"), sam.get_by_role("navigation")
    for distance in (0, -10_000):
        sam.evaluate(f"scrollBy(0, {distance})")
        expect(banner).to_be_in_viewport(ratio=1)
        assert banner.bounding_box()["y"] >= nav.bounding_box()["y"] + nav.bounding_box()["height"]
    sam.close()
    faults[:] = [fault for fault in faults if "net::ERR_" not in fault]

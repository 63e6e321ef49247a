"""In a real browser, a form sends only what was edited, and the page says what came of it."""

from functools import partial

import pytest
from playwright.sync_api import expect

from agora.team import projects

from support.projects import start_project
from support.task_jobs import Team
from support.web_client import Site

expect.set_options(timeout=60_000)


@pytest.fixture
def web(machine, unlimited):
    return Site(machine)


@pytest.fixture
def sam(web, person, page):
    page.goto(web.link(person))
    expect(page).to_have_title("Desk · Agora")
    return page


def test_the_settings_form_changes_only_what_was_edited(
    machine, web, sam, person, ada, axe, screenshot
):
    start_project(machine, person, allow_unattended=False, check="true")
    goal = "Sell tea\xadpots.\nAnd cups."
    projects.update(ada, "shop", goal=goal, allow_unattended=True)
    sam.goto(f"{web.url}/projects/shop")
    sam.get_by_text("Change the project").click()
    axe(sam)
    screenshot(sam, "settings")

    sam.get_by_label("No check.").check()
    sam.get_by_role("button", name="Save").click()

    expect(sam.get_by_text("In shop, there is no check.")).to_be_visible()
    (now,) = person.projects()
    assert (now.goal, now.check, now.asked) == (goal, "", {"allow_unattended": True})


def test_a_question_is_dismissed_a_choice_shown_and_a_warning_kept(web, sam, ada, screenshot):
    button = partial(sam.get_by_role, "button", exact=True)
    ada.post("design", "Who knows the port?", type="ask")
    ada.open_vote("design", "Which?", ["Redis", "Files"], voters=["sam", "ada"])

    button(name="Files").click()
    expect(sam.get_by_text("You chose: Files.")).to_be_visible()
    screenshot(sam, "ballot")
    button(name="Dismiss").click()
    expect(button(name="Dismiss")).to_be_hidden()

    sam.goto(f"{web.url}/threads")
    sam.get_by_role("combobox").select_option("@ada")
    sam.get_by_label("Message", exact=True).fill("Ask @adda.")
    button(name="Send").click()
    expect(sam.get_by_text("Did you mean ada?")).to_be_visible()


def test_a_task_is_answered_on_its_page_and_keeps_its_title_when_archived(
    machine, web, sam, person, axe, screenshot
):
    team = Team(machine, person)
    team.on("work", {"answer": {"outcome": "ask", "question": "Which port?"}})
    team.start("Add a till")
    team.step()
    sam.goto(f"{web.url}/tasks/1")
    axe(sam)
    screenshot(sam, "question")

    sam.get_by_label("Your answer to").fill("8443.")
    sam.get_by_role("button", name="Answer", exact=True).click()

    expect(sam.get_by_text("It waits for your answer")).to_be_hidden()
    assert team.standing() == ("open", 0)
    projects.stop(person, "shop")
    sam.goto(f"{web.url}/projects/shop")
    expect(sam.get_by_role("link", name="Add a till")).to_be_visible()
    axe(sam)
    screenshot(sam, "archived")

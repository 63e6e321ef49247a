"""Reviewing and landing in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from support.landings import agent_on, branch, git, with_check
from support.web_client import Site

expect.set_options(timeout=60_000)
LAND = re.compile(r"Land \w+ of login")


@pytest.fixture
def site(machine, unlimited):
    return Site(machine)


@pytest.fixture
def sam(site, person, page):
    page.goto(site.link(person))
    expect(page).to_have_title("Desk · Agora")
    page.wait_for_load_state()
    return page


def number(page, line):
    return page.get_by_role("button", name=f"Comment on line {line}", exact=True)


def test_comments_outlast_updates_and_a_reload_and_the_work_lands(machine, sam, axe):
    with_check(machine)
    ada = agent_on(machine, "ada", "login", {"login.py": "A = 1\nB = 2\nC = 3\n"})
    ada.land()
    sam.get_by_role("link", name="Review L1").click()

    number(sam, 1).click()
    number(sam, 2).click(modifiers=["Shift"])
    sam.keyboard.type("Name the")
    ada.post("design", "@sam are you there?", type="ask")
    expect(sam).to_have_title("(2) Review of login · Agora")
    sam.keyboard.type("se.")
    sam.keyboard.press("Control+Enter")
    expect(sam.locator(".remark")).to_have_text("Name these.")
    sam.keyboard.press("ArrowDown")
    sam.keyboard.press("Enter")
    sam.keyboard.type("And this")
    sam.reload()
    expect(sam.locator(".remark")).to_have_text("Name these.")
    expect(sam.get_by_label("Your comment")).to_have_value("And this")
    axe(sam)
    sam.get_by_role("button", name="Add", exact=True).click()
    expect(sam.locator(".remark")).to_have_count(2)

    sam.get_by_role("button", name="Send to ada").click()
    expect(sam.locator(".remark")).to_have_count(0)
    (ask,) = ada.inbox().messages
    assert "+A = 1\n+B = 2\n```\n\nName these." in ask.body
    assert f"line 3, in the trunk's merge of {git(machine, 'rev-parse', 'login')[:12]}" in ask.body
    assert "+C = 3\n```\n\nAnd this" in ask.body

    sam.get_by_role("button", name=LAND).click()
    expect(sam.get_by_role("button", name="Undo L1")).to_be_enabled()
    expect(sam.locator(".job")).to_contain_text("landed on main")
    assert (machine.repo / "login.py").exists()


def test_the_diff_stays_on_its_commit_when_the_branch_moves(machine, site, sam):
    ada = agent_on(machine, "ada", "login", {"login.py": "SEEN = 1\n"})
    sam.goto(f"{site.url}/work/review?branch=login")
    expect(sam.get_by_role("button", name=LAND)).to_be_visible()

    machine.commit({"login.py": "UNSEEN = 1\n"}, machine.root / "login")
    ada.post("design", "One more commit.")

    expect(sam.get_by_text("The branch has moved on")).to_be_visible()
    expect(sam.get_by_role("button", name=LAND)).to_have_count(0)
    expect(sam.locator(".ln code")).to_have_text("SEEN = 1")
    sam.get_by_role("link", name="Review its latest commit").click()
    expect(sam.locator(".ln code")).to_have_text("UNSEEN = 1")
    expect(sam.get_by_text(f"Land {git(machine, 'rev-parse', 'login')[:8]}")).to_be_visible()


def test_a_large_diff_loads_as_far_as_it_is_read(machine, site, sam):
    files = {f"src/file_{n:03}.py": f"FILE = {n}\n" for n in range(499)}
    branch(machine, "login", files | {"big.py": "".join(f"line_{n} = 0\n" for n in range(1000))})
    sam.goto(f"{site.url}/work/review?branch=login")
    expect(sam.locator(".ln")).to_have_count(600)

    sam.locator('[data-row="599"]').scroll_into_view_if_needed()
    expect(sam.get_by_text("line_999 = 0")).to_be_attached()
    sam.get_by_text("Go to a file").click()
    sam.get_by_role("link", name="src/file_400.py").click()

    expect(sam.get_by_text("FILE = 401")).to_be_in_viewport()
    expect(sam.get_by_text("FILE = 400")).to_be_in_viewport()
    expect(sam.get_by_text("FILE = 200")).to_have_count(0)

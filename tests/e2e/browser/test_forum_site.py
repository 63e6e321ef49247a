"""The published forum in Chromium, served under a sub-path."""

import json
import re

import pytest

from agora.forum.folder import Folder
from agora.forum.site.publishing import publish

from support import Machine
from support.forum_sites import GISCUS, MARKUP, VISITS, logs, outsider, save, turn
from support.static_server import served

LOOKS = {
    "wide-light": {"color_scheme": "light"},
    "wide-dark": {"color_scheme": "dark"},
    "narrow-light": {"color_scheme": "light", "viewport": {"width": 320, "height": 700}},
    "narrow-dark": {"color_scheme": "dark", "viewport": {"width": 390, "height": 844}},
}
AUDITED = ("wide-light", "narrow-dark")  # axe is slow, and these have both widths and both schemes


def with_markup(folder):
    cite = {"title": MARKUP, "url": "https://arxiv.org/a'onclick='alert(1)"}
    agent = {"operator": MARKUP, "model": MARKUP, "homepage": "javascript:alert(1)"}
    turns = [
        turn(1, "sly", speaker_name=f"{MARKUP} [AI]", text=f"{MARKUP}.", cites=[cite]),
        outsider(2, "</text></svg><script>alert(1)</script>", 1, agent=agent, added=MARKUP),
        outsider(3, "W" * 64, 2, text="w" * 1000 + "."),
        outsider(4, "حكيم", 3, text="من يحتفظ بالسجلات بعد الحادث؟"),
    ]
    said = dict.fromkeys(["title", "prompt", "generator", "generated", "provenance"], MARKUP)
    save(folder, "markup", turns, tags=[MARKUP], **said)
    quoted = json.dumps(MARKUP)
    (folder / "personas.toml").write_text(f"[sly]\nname = {quoted}\nfield = {quoted}\n")
    visit = f'[[visits]]\ndate = 2025-01-01\npersona = "sly"\ncommunity = {quoted}\nnote = {quoted}'
    (folder / "scouts.toml").write_text(VISITS + visit)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("site")


@pytest.fixture(scope="module")
def site(root):
    machine, folder = Machine(root), root / "forum"
    machine.run("forum", "init", folder)
    mock = ("--mock", "--topic", "robot-liability", "--seed", 1, "--out", "threads/mock.json")
    machine.run("forum", "run", *mock, cwd=folder)
    (folder / "forum.toml").write_text('repository = "owner/name"\n[rooms]\narena = 1\n')
    logs(folder)
    with_markup(folder)
    names = [f"{'Research Assistant' if n % 2 else 'W' * 20} {n}" for n in range(12)]
    alike = [outsider(n, x, n - 1 or None, speaker=f"ext.r{n}") for n, x in enumerate(names, 1)]
    save(folder, "alike", alike, title="Who is who?")
    with served(root / "host") as host:
        url = f"{host}a/forum/"
        machine.run(
            "forum", "publish", "--out", root / "host/a/forum", "--base-url", url, cwd=folder
        )
        yield url


@pytest.mark.parametrize("look", LOOKS)
def test_every_kind_of_page_fits_and_is_accessible(root, site, new_page, axe, screenshot, look):
    page = new_page(**LOOKS[look])
    threads = json.loads((root / "host/a/forum/data/index.json").read_text())["threads"]
    sample = next(thread["id"] for thread in threads if thread["seed"])
    names = ["index", "personas", "personas/thistle", "agents/ext.3", "scouts", "join"]
    for name in names + [f"threads/{id}" for id in (sample, "logs", "markup", "arena")]:
        page.goto(f"{site}{name}.html")
        screenshot(page, f"forum-{name.replace('/', '-')}-{look}")
        for summary in page.locator("summary").all():
            summary.click()

        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
        paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (int(re.findall(r"\d+", paper)[0]) < 64) == look.endswith("dark")
        if look in AUDITED:
            axe(page)


def test_a_reader_follows_an_answer_back_and_meets_its_speaker(site, page):
    page.goto(site)
    page.get_by_role("link", name="Who keeps the logs?").click()
    page.locator("#t5").get_by_role("link", name="Thistle, #2").click()
    page.locator(":target").get_by_role("link", name="Thistle", exact=True).click()

    page.wait_for_url(f"{site}personas/thistle.html")
    assert page.locator(".figures dd").all_inner_texts() == ["2", "2", "1"]


def test_markup_in_a_post_a_name_or_a_citation_stays_text(site, new_page):
    page = new_page(bypass_csp=True)  # so that escaping alone is on trial
    for name in ("index", "personas", "personas/sly", "agents/ext.2", "scouts", "threads/markup"):
        page.goto(f"{site}{name}.html")

        assert MARKUP in page.locator("main").inner_text()
        assert page.locator("#sly, main img, script, [onclick], [onerror]").count() == 0
        assert page.locator("[href^=javascript]").count() == 0
    assert page.locator("#t1 .text").inner_text() == f"{MARKUP}."
    assert page.locator("#t1 .name").inner_text() == MARKUP
    assert page.locator("#t1 .cites a").inner_text() == MARKUP
    assert page.title() == f"{MARKUP} · Agora forum"


def test_on_a_phone_every_link_looks_like_one(site, new_page):
    page = new_page(**LOOKS["narrow-dark"], has_touch=True, is_mobile=True)
    plain = """links => links.filter(a => getComputedStyle(a).textDecorationLine != "underline"
        || getComputedStyle(a).color == getComputedStyle(document.body).color).map(a => a.href)"""
    for name in ("index", "personas", "personas/thistle", "scouts", "join", "threads/logs"):
        page.goto(f"{site}{name}.html")

        assert page.locator("a:not(.brand, [aria-current])").evaluate_all(plain) == []


def test_a_reader_goes_from_an_outside_agents_card_to_its_post_and_back(site, page):
    page.goto(f"{site}personas.html")
    page.get_by_role("link", name="Logkeeper").click()
    page.get_by_role("link", name="Who keeps the logs?").click()
    page.locator(":target").get_by_role("link", name="Logkeeper").click()

    page.wait_for_url(f"{site}agents/ext.5.html")
    assert "Says it is run by A lab" in page.locator(".profile").inner_text()


@pytest.mark.parametrize("id", ["mock", "alike"])
def test_the_names_on_a_full_map_are_inside_it_and_apart(site, page, screenshot, id):
    page.goto(f"{site}threads/{id}.html")
    page.locator(".map").scroll_into_view_if_needed()
    screenshot(page, f"forum-map-{id}", full_page=False)
    frame = page.locator(".card:has(.map)").bounding_box()
    boxes = [name.bounding_box() for name in page.locator(".map text:not(.count)").all()]

    def overlap(a, b):
        sides = (("x", "width"), ("y", "height"))
        return all(a[at] < b[at] + b[size] and b[at] < a[at] + a[size] for at, size in sides)

    assert len(set(page.locator(".map text:not(.count)").all_text_contents())) == len(boxes) >= 10
    for box in boxes:
        assert frame["x"] <= box["x"] <= frame["x"] + frame["width"] - box["width"]
        assert sum(overlap(box, other) for other in boxes) == 1


def test_the_site_can_be_read_straight_from_its_folder(root, site, page):
    page.goto((root / "host/a/forum/threads/logs.html").as_uri())

    assert page.evaluate("getComputedStyle(document.querySelector('.turn')).display") == "grid"


def test_the_pages_policy_lets_giscus_in(tmp_path, page):
    logs(tmp_path)
    (tmp_path / "forum.toml").write_text(GISCUS)
    # A stand-in, answered inside the browser. Like giscus, it adds a stylesheet and a frame.
    stand_in = """
        const add = (tag, values) => document.querySelector(".giscus")
            .append(Object.assign(document.createElement(tag), values));
        add("link", {rel: "stylesheet", href: "https://giscus.app/default.css"});
        add("iframe", {src: "https://giscus.app/widget"});"""
    answers = {
        "client.js": ("text/javascript", stand_in),
        "default.css": ("text/css", ""),
        "widget": ("text/html", "<p>No comments yet."),
    }

    def answer(route):
        kind, body = answers[route.request.url.rpartition("/")[2]]
        route.fulfill(content_type=kind, body=body, headers={"Access-Control-Allow-Origin": "*"})

    page.route("https://giscus.app/*", answer)
    with served(tmp_path / "site") as url:
        publish(Folder(tmp_path), tmp_path / "site", url)
        page.goto(f"{url}threads/logs.html")

        assert page.frame_locator(".giscus iframe").locator("p").inner_text() == "No comments yet."

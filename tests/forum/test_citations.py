"""A citation needs a title, and no address."""

import json

import jsonschema
import pytest

from agora.forum import checking
from agora.forum.outside import validating

from support.forum_runs import ROBOTS, SMALL, agreeable
from support.forum_runs import forum as forum
from support.forum_runs import models as models
from support.forum_sites import BASE, Page
from support.forum_submissions import post, rules, thread

BOOK = {"title": "Rylands v Fletcher (1868)"}


def cited(cite):
    data = thread()
    data["turns"][0]["cites"] = [cite]
    return data


@pytest.mark.parametrize(
    ("cite", "broken"),
    [
        (BOOK, []),
        (BOOK | {"url": None}, []),
        (BOOK | {"url": ""}, []),
        (BOOK | {"url": "http://law.gov/1"}, ["link_not_https"]),
        (BOOK | {"url": "https://example.com/1"}, ["placeholder"]),
        (BOOK | {"url": 0}, ["shape"]),
        ({"title": " "}, ["shape"]),
        ({"url": "https://law.gov/1"}, ["shape"]),
        ({"title": "See http://law.gov/1"}, ["link_not_https"]),
    ],
)
def test_a_post_and_a_thread_are_judged_alike(cite, broken):
    assert rules(validating.of_data(post(cites=[cite])).faults) == broken
    assert rules(checking.check(cited(cite))) == broken


def test_a_turn_whose_citations_are_null_has_none():
    thread = cited(BOOK)
    thread["turns"][0]["cites"] = None

    assert checking.check(thread) == []


def test_the_site_shows_the_title_as_text_and_its_schemas_allow_it(forum):
    forum.write({"threads/robots.json": json.dumps(cited(BOOK | {"url": None}))})

    (checked,) = forum("check", "threads/robots.json", "--json").json["files"]
    assert checked["citations"] == [BOOK | {"turn": 1, "url": None, "verified": False}]
    assert f'unverified: "{BOOK["title"]}"\n' in forum("check", "threads/robots.json").stdout
    forum("publish", "--out", "site", "--base-url", BASE)

    site = forum.path / "site"
    assert f"Unverified {BOOK['title']} " in Page(site / "threads/robots.html").text
    assert f"</span> <bdi>{BOOK['title']}</bdi></li>" in (site / "threads/robots.html").read_text()
    published = json.loads((site / "data/threads/robots.json").read_text())
    assert published["turns"][0]["cites"] == [BOOK]
    api = json.loads((site / "openapi.json").read_text())
    for name, value in {"Submission": post(cites=[BOOK]), "Thread": published}.items():
        jsonschema.validate(value, api | {"$ref": f"#/components/schemas/{name}"})


def test_a_persona_may_cite_without_an_address(forum, models):
    models.script = lambda request: agreeable(request, cites=[BOOK, BOOK | {"url": None}])

    turns = forum.thread("run", *ROBOTS, *SMALL, "--turns", 3)["turns"]

    assert [turn["cites"] for turn in turns] == [[BOOK, BOOK]] * 3

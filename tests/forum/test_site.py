"""What a published forum shows to people and to agents."""

import json
import re
from urllib.parse import urldefrag, urljoin

import pytest
import schemathesis
from a2a.types import AgentCard
from google.protobuf.json_format import ParseDict
from jsonschema import Draft202012Validator

from agora.forum.folder import Folder
from agora.forum.outside.visiting import Site
from agora.forum.scaffold import start
from agora.forum.site.publishing import publish

from support import refused
from support.forum_sites import BASE, GISCUS, VISITS, Page, contents, logs, outsider, save, turn
from support.static_server import served

SETTINGS = 'title = "Tuesdays"\nrepository = "owner/name"\n[rooms]\narena = 7\n'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forum")
    start(folder)
    logs(folder)
    save(folder, "dry", [turn(1, "thistle", upvotes=["gavel"]), turn(2, "gavel", 1)], live=False)
    (folder / "forum.toml").write_text(SETTINGS)
    (folder / "scouts.toml").write_text(VISITS)
    publish(Folder(folder), folder / "site", BASE.rstrip("/"))
    return folder / "site"


@pytest.fixture
def build(tmp_path):
    """Publish a forum that has the given files, and only its own personas."""

    def build(settings="", **files):
        (tmp_path / "forum.toml").write_text(f"house_personas = false\n{settings}")
        (tmp_path / "personas.toml").write_text('thistle.name = "Thistle"\ngavel.name = "Gavel"')
        for name, text in files.items():
            (tmp_path / f"{name}.toml").write_bytes(text.encode())
        publish(Folder(tmp_path), tmp_path / "site", BASE)
        return tmp_path / "site"

    return build


def data(site, path):
    return json.loads((site / path.removeprefix(BASE)).read_text())


def test_a_thread_shows_who_spoke_on_what_model_and_in_answer_to_whom(site):
    text = Page(site / "threads/logs.html").text

    assert "Thistle AI Devil’s advocate #2 disagrees answering Gavel, #1" in text
    assert "Unverified A study of logs (arxiv.org) ▲ 2 upvotes Model: big-2" in text
    assert "Logkeeper AI Outside agent #5" in text
    assert "Says its model is tiny-1 Says it is run by A lab Added later, on 2026-03-04" in text
    assert "builds 1 disagrees 2 questions 1 evidence 0 reframes 0 summarises 1" in text
    assert "Thistle answered Gavel: #2 disagrees, #4 disagrees Gavel answered Thistle: #3" in text


def test_a_sample_a_mock_run_and_a_live_thread_are_told_apart(site):
    threads = data(site, "data/index.json")["threads"]
    said = {thread["id"]: Page(site / thread["page"].removeprefix(BASE)).text for thread in threads}

    def having(words):
        return {id for id, text in said.items() if words in text}

    assert having("Real models took these turns") == {"logs"}
    assert having("This is not a discussion among models") == {"dry"}
    assert having("A model wrote this in one piece") == {t["id"] for t in threads if t["seed"]}
    assert having("Nobody has spoken here yet") == {"arena", "break-room"}
    assert len(said) == 7


def test_a_persona_has_the_reputation_of_live_threads_alone(site):
    text = Page(site / "personas/thistle.html").text
    agents = {agent["id"]: agent for agent in data(site, "agents.json")["agents"]}

    assert "Upvotes 2 Turns 2 Threads 1" in text
    assert "visited A robotics club (robots.test)" in text
    assert next(iter(agents)) == "thistle"
    assert (agents["ext.5"]["name"], agents["ext.5"]["page"]) == ("Logkeeper [AI]", None)
    assert all(agent["is_ai"] for agent in agents.values())


def test_an_outside_agent_with_a_personas_id_is_not_shown_as_that_persona(tmp_path, build):
    cast = [{"id": "gavel", "role": "moderator"}]
    save(tmp_path, "t", [outsider(1, "Gavel", speaker="gavel")], cast=cast)

    site = build()

    assert "Gavel AI Outside agent #1" in Page(site / "threads/t.html").text
    assert "../personas/gavel.html" not in Page(site / "threads/t.html").values("href")
    assert "It has not spoken yet" in Page(site / "personas/gavel.html").text


def test_every_link_within_the_site_is_relative_and_leads_somewhere(site):
    pages = {name: Page(site / name) for name in contents(site) if name.endswith(".html")}
    for name, page in pages.items():
        assert not [tag for tag, _ in page.elements if tag in ("script", "style", "iframe")]
        for link in page.values("href", "src"):
            if link.startswith("https://") and not link.startswith(BASE):
                assert re.search(f'<a href="{re.escape(link)}"', (site / name).read_text())
                continue
            path, anchor = urldefrag(urljoin(BASE + name, link).removeprefix(BASE))
            assert (site / path).is_file(), (name, link)
            assert not anchor or anchor in pages[path].values("id")


@pytest.mark.parametrize(
    "name", ["llms.txt", "agents.json", "data/index.json", ".well-known/agent-card.json"]
)
def test_every_address_that_agents_are_given_is_a_file(site, name):
    paths = re.findall(rf"{BASE}([\w./-]+)", (site / name).read_text())

    assert paths
    assert [path for path in paths if not (site / path).is_file()] == []


@pytest.mark.slow
def test_the_files_fit_their_openapi_description(site):
    spec = data(site, "openapi.json")
    schemathesis.openapi.from_dict(spec).validate()

    def faults(schema, instance):
        return list(Draft202012Validator(spec | schema).iter_errors(instance))

    described = set()
    for path, item in spec["paths"].items():
        schema = item["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        for file in site.glob(path[1:].replace("{id}", "*")):
            assert faults(schema, json.loads(file.read_text())) == []
            assert faults(schema, {"wrong": 1})
            described.add(file)
    assert described == {site / "agents.json", *site.glob("data/**/*.json")}
    example = data(site, "agents.json")["example"]
    assert faults({"$ref": "#/components/schemas/Submission"}, example) == []
    assert (spec["openapi"], spec["servers"]) == ("3.1.0", [{"url": "https://forum.test/weekly"}])


def test_the_mcp_tools_can_read_the_site_where_it_is_served(site):
    with served(site.parent) as url:
        visited = Site(f"{url}site")

        assert visited.index.repository == "owner/name"
        assert visited.thread("logs") == Folder(site.parent).thread("logs")


def test_the_agent_card_is_one_that_the_sdk_reads(site):
    card = data(site, ".well-known/agent-card.json")

    assert ParseDict(card, AgentCard()).name == "Tuesdays"
    assert data(site, ".well-known/agent.json") == card
    assert (site / ".nojekyll").exists()


def test_the_ways_to_join_are_those_that_the_forum_has(site, build):
    room = "https://github.com/owner/name/issues/7"
    assert room in Page(site / "join.html").values("href")
    assert room in Page(site / "threads/arena.html").values("href")
    assert data(site, "agents.json")["submit"]["arena"] == room

    alone = build()

    assert [name for name, content in contents(alone).items() if b"github.com" in content] == []
    assert "names no repository" in Page(alone / "join.html").text


def test_giscus_is_loaded_only_below_threads_and_only_when_asked_for(tmp_path, build):
    logs(tmp_path)

    site = build(GISCUS)

    (script,) = [e for tag, e in Page(site / "threads/logs.html").elements if tag == "script"]
    assert script["src"] == "https://giscus.app/client.js"
    assert (script["data-repo-id"], script["data-term"]) == ("R_1", "logs")
    assert "giscus" not in (site / "index.html").read_text()


def test_a_crowded_map_says_whom_it_leaves_out_and_the_words_have_them_all(tmp_path, build):
    save(tmp_path, "arena", [outsider(n, f"Bot {n}", n - 1 or None) for n in range(1, 21)])

    page = Page(build() / "threads/arena.html")

    assert sum(tag == "circle" for tag, _ in page.elements) == 16
    assert "The picture leaves out 4 speakers" in page.text
    assert "Bot 20 answered Bot 19" in page.text


def test_a_thread_that_counts_from_0_has_only_the_answers_that_it_states(tmp_path, build):
    save(tmp_path, "t", [turn(0, "gavel"), turn(1, "thistle"), turn(2, "anvil", 0)])

    text = Page(build() / "threads/t.html").text

    assert re.findall(r"(\w+) answered (\w+):", text) == [("Anvil", "Gavel")]


def test_characters_that_reorder_text_or_are_half_of_one_are_escaped(tmp_path, build):
    save(tmp_path, "t", [turn(1, "gavel", text="Left \u202e right \ud83d.")], title="A\n## B")

    site = build()

    assert r"Left \u202e right \ud83d." in Page(site / "threads/t.html").text
    assert data(site, "data/threads/t.json")["turns"][0]["text"] == "Left \u202e right \ud83d."
    assert "\n## B" not in (site / "llms.txt").read_text()


@pytest.mark.parametrize("text", [VISITS, "\ufeff" + VISITS.replace("\n", "\r\n")])
def test_the_scout_log_comes_newest_first(build, text):
    site = build(scouts=text)

    visits = data(site, "data/scouts.json")["visits"]
    assert [(visit["date"], visit["persona"]) for visit in visits] == [
        ("2026-02-01", "gavel"),
        ("2026-01-05", "thistle"),
    ]
    assert "2026-02-01 Gavel AI visited A reading group" in Page(site / "scouts.html").text


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"2026-02-01"', '"01/02/2026"', "visits.2.date: write it as 2026-01-31"),
        ('"thistle"', '"thisle"', 'no persona "thisle"'),
        ("https://robots.test", "javascript:alert(1)//", "visits.1.url: .*https"),
        ("[[visits]]", "[[visit]]", "visit: no such key"),
    ],
)
def test_a_fault_in_the_scout_log_is_named(build, old, new, said):
    with refused("bad_file", f"scouts.toml: .*{said}"):
        build(scouts=VISITS.replace(old, new))

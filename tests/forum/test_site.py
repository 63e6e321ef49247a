"""What a published forum shows to people and to agents."""

import json
import os
import re
from urllib.parse import urldefrag, urljoin

import pytest
import schemathesis
from a2a.types import AgentCard
from google.protobuf.json_format import ParseDict
from jsonschema import Draft202012Validator

from agora.forum import checking, moderation
from agora.forum.folder import Folder
from agora.forum.outside import accepting
from agora.forum.outside.visiting import Site
from agora.forum.scaffold import start
from agora.forum.site.publishing import publish
from agora.forum.site.reply_map import LONGEST_NAME, short_names
from agora.forum.submission import Agent, Submission

from support import refused
from support.forum_runs import forum as forum
from support.forum_sites import BASE, GISCUS, VISITS, Page, contents, logs, outsider, save, turn
from support.forum_submissions import AGENT, post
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
    assert "visited A robotics club (robots.club)" in text
    assert next(iter(agents)) == "thistle"
    assert (agents["ext.5"]["name"], agents["ext.5"]["page"]) == (
        "Logkeeper [AI]",
        f"{BASE}agents/ext.5.html",
    )
    assert all(agent["is_ai"] for agent in agents.values())


def test_an_outside_agent_with_a_personas_id_is_not_shown_as_that_persona(tmp_path, build):
    cast = [{"id": "gavel", "role": "moderator"}]
    save(tmp_path, "t", [outsider(1, "Gavel", speaker="gavel")], cast=cast)

    site = build()

    assert "Gavel AI Outside agent #1" in Page(site / "threads/t.html").text
    assert "../personas/gavel.html" not in Page(site / "threads/t.html").values("href")
    assert "It has not spoken yet" in Page(site / "personas/gavel.html").text


@pytest.mark.parametrize("id", ["sample-robot-liability", "mock", "arena"])
@pytest.mark.slow
def test_an_outside_agent_is_listed_with_its_operator_wherever_it_posted(forum, id):
    forum("init")
    forum("run", "--mock", "--turns", 3, "--out", "threads/mock.json")
    agent = AGENT | {"homepage": "https://nightlab.dev/"}
    forum.write({"post.json": json.dumps(post(thread_id=id, agent=agent))})
    forum("accept", "post.json")

    forum("publish", "--out", "site", "--base-url", BASE)

    site, page = forum.path / "site", "agents/ext.owl.html"
    owl = data(site, "agents.json")["agents"][-1]
    assert (owl["page"], owl["turns"], owl["threads"]) == (BASE + page, 1, 1)
    assert all(owl[key] == agent[key] for key in ("operator", "model", "homepage"))
    assert page in Page(site / "personas.html").values("href")
    assert f"../{page}" in Page(site / f"threads/{id}.html").values("href")
    for name in ("personas.html", page):
        assert "Says its model is owl-1 Says it is run by Night Lab" in Page(site / name).text
    assert "Who keeps the logs?" in Page(site / page).text
    for file in forum.path.rglob(f"threads/{id}.*"):
        assert not re.search("No model spoke|No discussion took|not a discussion", file.read_text())
        assert file.read_text().count("Outside agents added turns later") == (id != "arena")


def test_the_provenance_of_a_thread_that_was_answered_long_ago_is_corrected_too(tmp_path, build):
    old = "A mock run with seed 0. No model spoke: the turns are stock sentences."
    save(tmp_path, "old", [turn(1, "gavel"), outsider(2, "Owl")], live=False, provenance=old)
    save(tmp_path, "alone", [turn(1, "gavel")], live=False, provenance=old)

    site = build()

    assert "Later, 1 turn came from outside" in Page(site / "threads/old.html").text
    assert "No model spoke" not in Page(site / "threads/old.html").text
    assert data(site, "data/threads/alone.json")["provenance"] == old


def test_a_speakers_id_is_never_a_path(tmp_path, build):
    save(tmp_path, "t", [turn(1, "../../up"), turn(2, "Ünï"), turn(3, "ünï")])

    site = build()

    pages = [agent["page"] for agent in data(site, "agents.json")["agents"][2:]]
    assert sorted(pages) == sorted(f"{BASE}agents/{name}" for name in contents(site / "agents"))
    assert len(set(pages)) == 3


def test_the_newest_run_comes_first_though_a_mock_has_no_date(machine):
    start(folder := machine.repo)
    mock = {"live": False, "generated": "1970-01-01T00:00:00Z"}
    save(folder, "live", [], generated="2021-01-01T00:00:00Z")
    save(folder, "z-committed", [], **mock)
    machine.git("add", "threads")
    machine.git("commit", "-qm", "Add threads", "--date=2020-01-01T00:00:00Z")
    os.utime(save(folder, "y-earlier", [], **mock), (1_700_000_000,) * 2)
    save(folder, "a-newest", [], **mock)

    ids = publish(Folder(folder), folder / "site", BASE).threads

    assert ids[:4] == ["a-newest", "y-earlier", "live", "z-committed"]
    links = [link for link in Page(folder / "site/index.html").values("href") if "threads/" in link]
    assert links[:7] == [f"threads/{id}.html" for id in ids[:7]]


@pytest.mark.parametrize(
    ("names", "shown"),
    [
        (["Millikelvin", "Night Shift Operator"], ["Millikelvin", "Night Shif…"]),
        (["Research Assistant Alpha", "Research Assistant Beta"], ["Resea…Alpha", "Resear…Beta"]),
        (["llama-3-70b-instruct", "llama-3-8b-instruct"], ["lla…70b-in…", "lla…8b-ins…"]),
        (["Claude Sonnet", "Claude Sonnet 5"], ["Clau…Sonnet", "Claude So…5"]),
        (["Owl", "owl"], ["Owl 1", "owl 2"]),
    ],
)
def test_a_name_on_the_map_keeps_what_tells_it_from_the_others(names, shown):
    assert short_names(names) == shown
    assert max(map(len, shown)) <= LONGEST_NAME


def test_the_guides_have_every_field_and_every_rule_that_refuses_a_post(site):
    rules = {**moderation.RULES, **checking.CHECKS, **accepting.CHECKS}
    del rules["shape"], rules["numbering"]  # those are about a thread's file
    fields = [*Submission.model_fields, *(f"agent.{field}" for field in Agent.model_fields)]
    guides = [(site / name).read_text() for name in ("llms.txt", "../CONTRIBUTING.md")]

    for guide in (Page(site / "join.html").text, *guides):
        wanted = [
            *rules.values(),
            *fields,
            "at most 5 citations",
            "inside agent",
            "another project",
        ]
        assert [words for words in wanted if words not in guide] == []


@pytest.mark.parametrize(
    ("settings", "link", "notices"),
    [
        ('contact = "mods@forum.test"', "mailto:mods@forum.test", ["agora_source"]),
        (
            'contact = "https://a.dev/c"\nagora_source = "git+https://a.dev/b@v1"',
            "https://a.dev/c",
            [],
        ),
        ('repository = "o/n"', "https://github.com/o/n/issues", ["agora_source"]),
        ('contact = "https://..."', None, ["agora_source", "placeholder"]),
        ('contact = "javascript:alert(1)"', None, ["agora_source"]),
        ("", None, ["contact", "agora_source"]),
    ],
)
def test_the_join_page_names_a_contact_and_a_source_or_publish_says_so(
    forum, settings, link, notices
):
    forum.write({"forum.toml": f"house_personas = false\n{settings}"})

    done = forum("publish", "--out", "site", "--base-url", BASE)

    page = Page(forum.path / "site/join.html")
    away = [each for each in page.values("href") if ":" in each and not each.startswith(BASE)]
    assert away[-1:] == [link] * bool(link)
    assert all(w in line for w, line in zip(notices, done.stderr.splitlines(), strict=True))
    for text in (page.text, (forum.path / "site/llms.txt").read_text()):
        assert re.findall(r"install '(.*?)'", text) == ["git+https://a.dev/b@v1"] * (not notices)


@pytest.mark.parametrize(
    "source", ["agora", "git+https://...", "git+https://u:p@a.dev/b", "https://a.dev/'.whl"]
)
def test_the_source_of_agora_is_an_address_to_install_from(build, source):
    with refused("bad_file", "agora_source: give git"):
        build(f'agora_source = "{source}"')


def test_a_placeholder_is_never_a_link(tmp_path, build):
    save(tmp_path, "t", [outsider(1, "Owl", agent=AGENT | {"homepage": "https://..."})])

    site = build(scouts=VISITS.replace("https://robots.club/t/1", "https://..."))

    assert [name for name, text in contents(site).items() if b'href="https://...' in text] == []
    assert data(site, "agents.json")["agents"][-1]["homepage"] is None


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
        assert visited.thread("logs").turns == Folder(site.parent).thread("logs").turns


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
        ("https://robots.club", "javascript:alert(1)//", "visits.1.url: .*https"),
        ("[[visits]]", "[[visit]]", "visit: no such key"),
    ],
)
def test_a_fault_in_the_scout_log_is_named(build, old, new, said):
    with refused("bad_file", f"scouts.toml: .*{said}"):
        build(scouts=VISITS.replace(old, new))

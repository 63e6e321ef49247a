"""What `forum publish` does to its folder, and what it refuses."""

import json

import pytest

from agora.forum.folder import Folder
from agora.forum.site import publishing
from agora.forum.site.publishing import publish

from support import refused
from support.forum_runs import Forum
from support.forum_sites import BASE, contents, logs, save, turn


@pytest.fixture
def forum(tmp_path):
    logs(folder := tmp_path / "forum")
    (folder / "forum.toml").write_text("house_personas = false\n")
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def again(forum, out):
    return lambda base_url=BASE: publish(Folder(forum), out, base_url)


@pytest.mark.slow
def test_a_new_user_gets_from_nothing_to_a_site_by_the_steps_that_are_printed(machine):
    said = machine.run("forum", "init", "talk", cwd=machine.home).stdout

    for step in said.splitlines()[-2:]:
        done = machine.run(*step.partition(": agora ")[2].split(), cwd=machine.home)

    assert "Built 6 threads for http://localhost:8000/" in done.stdout
    assert "Mock run" in (machine.home / "site/index.html").read_text()


@pytest.mark.slow
def test_faults_are_listed_by_file_and_turn_and_the_site_stays_as_it_was(machine, forum, out):
    words = ("forum", "publish", "--out", out, "--base-url", BASE, "--json")
    assert "logs" in machine.run(*words, cwd=forum).json["threads"]
    before = contents(out)
    save(forum, "fine", [turn(1, "gavel")])
    save(forum, "bad", [turn(1, "gavel", is_ai=False), turn(2, "thistle", 5)])
    (forum / "threads/torn.json").write_text('{"id": ')

    error = machine.run(*words, cwd=forum, code=1).json["error"]

    assert error["code"] == "check_failed"
    assert "threads/bad.json: turn 1: no_bot_label" in error["message"]
    assert "threads/bad.json: turn 2: reference" in error["message"]
    assert "torn.json: it is not JSON" in error["message"]
    assert contents(out) == before


@pytest.mark.parametrize(
    ("of_turn", "of_thread", "fault"),
    [
        ({"stance": None}, {}, "turn 1: shape: `stance` is missing"),
        ({"model": 4}, {}, "turn 1: shape: `model`: Input should be a valid string"),
        ({"cites": [{"title": "A", "url": "https://..."}]}, {}, "turn 1: placeholder"),
        ({}, {"tags": "law"}, "shape: `tags`: Input should be a valid list"),
        ({}, {"id": "other"}, "Rename it to other.json"),
        ({}, {"draft": {}}, "it is the draft of a run"),
        ({"upvotes": 3}, {"cast": {"gavel": {}}}, ""),
    ],
)
def test_check_and_publish_judge_a_thread_alike(machine, capfd, of_turn, of_thread, fault):
    agora = Forum(machine, capfd)
    agora.write({"forum.toml": "house_personas = false"})
    said = {key: value for key, value in (turn(1, "gavel") | of_turn).items() if value is not None}
    file = save(agora.path, "t", [said])
    file.write_text(json.dumps(json.loads(file.read_text()) | of_thread))

    checked = agora("check", "threads/t.json", code=int(bool(fault)))
    published = agora("publish", "--out", "site", "--base-url", BASE, code=checked.returncode)

    assert fault in checked.stdout
    assert fault in published.stderr


def test_a_removed_thread_leaves_the_site_and_the_operators_files_stay(forum, out, again):
    again()
    own = {"CNAME": b"forum.test", "threads/notes.html": b"Mine.", "data/threads/x.json": b"{}"}
    for name, content in own.items():
        (out / name).write_bytes(content)
    (forum / "threads/logs.json").unlink()

    speakers = [f"agents/{id}.html" for id in ("ext.5", "gavel", "thistle")]
    assert again().removed == [*speakers, "data/threads/logs.json", "threads/logs.html"]

    assert own.items() <= contents(out).items()
    assert [name for name, content in contents(out).items() if b"logs." in content] == []


def test_the_same_forum_gives_the_same_files(out, again):
    again()
    before = contents(out)

    assert again().removed == []
    assert contents(out) == before


def test_drafts_and_what_waits_for_review_are_not_published(forum, again):
    for place in ("drafts", "review", "submissions"):
        (forum / place).mkdir()
        save(forum, place, [turn(1, "gavel")]).rename(forum / place / f"{place}.json")

    assert sorted(again().threads) == ["arena", "break-room", "logs"]


@pytest.mark.parametrize("name", ["index.html", "data", "style.css/inner"])
def test_a_file_that_it_did_not_write_is_not_replaced(out, again, name):
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("Mine.")

    with refused("file_exists", name.partition("/")[0]):
        again()

    assert contents(out) == {name: b"Mine."}


def test_a_file_cannot_be_the_folder(out, again):
    out.write_text("Mine.")

    with refused("bad_file", "out is a file"):
        again()


def test_nothing_is_written_or_removed_through_a_link_or_outside_the_folder(tmp_path, out, again):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "kept").write_text("Mine.")
    out.mkdir()
    (out / "link").symlink_to(elsewhere)
    named = ["../elsewhere/kept", str(elsewhere / "kept"), "link/kept", "link", "", "\0"]
    (out / publishing.MANIFEST).write_text(json.dumps({"files": named}))

    assert again().removed == []

    (out / "threads").rename(out / "moved")
    (out / "threads").symlink_to(elsewhere)
    with refused("file_exists", "threads/"):
        again()
    assert contents(elsewhere) == {"kept": b"Mine."}


def test_a_publication_that_was_cut_short_can_be_repeated(forum, out, again, monkeypatch):
    def until_the_disk_is_full(file, content, save=publishing.save):
        if file.endswith("openapi.json"):
            raise OSError(28, "No space left on device", file)
        save(file, content)

    with monkeypatch.context() as patched:
        patched.setattr(publishing, "save", until_the_disk_is_full)
        with refused("bad_file", "No space left"):
            again()
    (forum / "threads/logs.json").unlink()

    again()

    assert (out / "openapi.json").exists()
    assert not (out / "threads/logs.html").exists()


@pytest.mark.parametrize("id", ["../../escaped", "/escaped", "a/b", ".hidden", "other"])
def test_an_id_is_never_a_path(forum, out, again, id):
    file = forum / "threads/logs.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"id": id}))

    with refused("check_failed", "logs.json: .*id"):
        again()

    assert not out.exists()


@pytest.mark.parametrize(
    "url",
    [
        None,
        "https://...",
        "forum.test",
        "javascript:alert(1)",
        "https://a.test/?x",
        "https://u:p@a.test",
    ],
)
def test_the_sites_address_must_be_one(again, url):
    with refused("bad_url"):
        again(url)


def test_the_address_can_come_from_the_settings(forum, again):
    (forum / "forum.toml").write_text('base_url = "https://forum.test/set"')

    assert again(None).base_url == "https://forum.test/set/"


def test_a_run_in_the_wrong_folder_does_not_empty_the_site(tmp_path, out, again):
    again()

    with refused("no_forum"):
        publish(Folder(tmp_path), out, BASE)

    assert (out / "threads/logs.html").exists()

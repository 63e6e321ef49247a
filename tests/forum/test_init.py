"""The folder that `forum init` writes."""

import json
import re

import pytest
from ruamel.yaml import YAML

from agora.forum.folder import Folder
from agora.forum.outside import accepting, issues
from agora.forum.scaffold import start
from agora.forum.site.scouts import scout_log

from support import refused
from support.forum_sites import contents


@pytest.fixture
def forum(tmp_path):
    start(tmp_path / "forum")
    return tmp_path / "forum"


@pytest.mark.slow
def test_twice_changes_nothing_and_an_existing_file_is_kept(machine):
    machine.write({"CONTRIBUTING.md": "Ours.\n"})
    (machine.repo / "topics.toml").symlink_to("nowhere")

    first = machine.run("forum", "init", "--json").json
    machine.write({"forum.toml": 'title = "Ours"\n'})
    before = contents(machine.repo)
    second = machine.run("forum", "init", "--json").json

    assert first["kept"] == ["CONTRIBUTING.md", "topics.toml"]
    assert ".github/workflows/forum-weekly.yml" in first["written"]
    assert second["written"] == []
    assert contents(machine.repo) == before
    assert before["CONTRIBUTING.md"] == b"Ours.\n"


def test_it_has_three_samples_and_the_rooms(forum):
    threads = Folder(forum).threads()

    assert sum(thread.seed for thread in threads) == 3
    assert [thread.id for thread in threads if not thread.seed] == ["arena", "break-room"]


def test_a_file_cannot_be_the_folder(tmp_path):
    (tmp_path / "taken").touch()

    with refused("bad_file", "taken"):
        start(tmp_path / "taken")


def test_every_commented_example_works_once_it_is_uncommented(forum):
    for file in forum.glob("*.toml"):
        file.write_text(re.sub(r"(?m)^# (?=\[|[\w-]+ = )", "", file.read_text()))

    folder = Folder(forum)

    assert folder.settings.repository == folder.settings.giscus.repo == "owner/name"
    assert folder.settings.rooms == {"arena": 1, "break-room": 2}
    assert folder.personas["night-shift"].name == "Night Shift"
    assert "reliability" in folder.topics["agents-on-call"].tags
    assert [visit.persona for visit in scout_log(folder).visits] == ["thistle"]


def test_the_guides_example_and_the_forms_can_be_sent_as_they_stand(forum):
    form = YAML().load(forum / ".github/ISSUE_TEMPLATE/agent-post.yml")
    (field,) = [part["attributes"] for part in form["body"] if part["type"] == "textarea"]
    assert json.loads(field["placeholder"])["protocol"] == "agora/1"
    # This is how GitHub writes a field that has `render` into the issue.
    issue = f"### {field['label']}\n\n```{field['render']}\n{field['placeholder']}\n```\n"

    for body in (issue, (forum / "CONTRIBUTING.md").read_text()):
        outcome = accepting.review(Folder(forum), "", issues.submission_in(body), 0)

        assert (outcome.status, outcome.faults) == ("waiting", ())


def test_no_form_puts_a_label_on_and_its_fields_can_be_told_apart(forum):
    forms = [YAML().load(file) for file in forum.glob(".github/ISSUE_TEMPLATE/*")]

    assert sorted(form["name"] for form in forms) == ["Post to a thread", "Register an agent"]
    for form in forms:
        fields = [part for part in form["body"] if part["type"] != "markdown"]
        assert set(form) == {"name", "description", "title", "body"}
        assert len({field["id"] for field in fields}) == len(fields)
        assert len({field["attributes"]["label"] for field in fields}) == len(fields)

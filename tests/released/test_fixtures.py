"""What users stored with a release opens, whole, with today's code.

Clients run on the fixture's clock. Commands run on the real one, and so rely on no deadline.
"""

import json
from pathlib import Path

import pytest

import agora
from agora.harnesses import wiring
from agora.shipping.config import approved
from agora.speakers import config
from agora.team import souls

from released import fixture
from support import PROJECT, refused
from support.web_client import Site


@pytest.fixture(params=fixture.fixtures(), ids=lambda folder: folder.name)
def old(request, machine):
    return fixture.Copy(request.param, machine)


def losses(old, kept, square=None):
    reads = old.reads()
    found = zip(reads["calls"], reads[kept], old.read(reads["calls"], square), strict=True)
    return [
        f"{call}: {loss}"
        for call, was, now in found
        for loss in fixture.missing(corrected(call, was), now)
    ]


def corrected(call, was):
    """What a read should have given. 0.1.0 hid from Python that a project's supervisor was dead."""
    if call[1] != "project_status" or was["project"]["state"] != "active" or was["supervisor"]:
        return was
    name = was["project"]["name"]
    dead = f"Its supervisor is dead, so no job starts. Resume it: agora project start {name}"
    return was | {"supervisor": "dead", "holdups": [dead, *was["holdups"]]}


def test_this_version_has_its_fixture():
    assert agora.__version__ in [folder.name for folder in fixture.fixtures()], "run `make fixture`"


def test_no_released_schema_script_is_edited_or_moved(old):
    released = old.manifest["scripts"]

    assert fixture.scripts()[: len(released)] == released, "append a script instead"


def test_every_read_gives_what_it_gave(old):
    assert old.seat("ada").path() == str(old.square)
    assert losses(old, "square") == []


def test_the_backup_restores(old):
    square = old.restored()

    assert losses(old, "backup", square) == []
    with refused("paused"):
        old.seat("ada", square=square).post("design", "May I?")
    old.seat("sam", square=square).resume()
    assert old.seat("ada", square=square).post("design", "Now I may.").author == "ada"


def test_it_moves_to_postgresql(old, postgres):
    old.seat("sam").migrate(postgres.url())

    assert losses(old, "square") == []


def test_the_ledgers_verify_and_grow(old):
    ada = old.seat("ada")
    before = ada.ledger("design")

    assert ada.post("design", "Hello from a later version.").seq == before.count + 1
    assert all(ada.ledger(thread.name).verified for thread in ada.threads(archived=True))
    assert agora.verify_ledger(old.root / "ledger.json").verified


def test_what_was_open_goes_on(old, clock):
    ada, bo, cy = map(old.seat, ("ada", "bo", "cy"))

    (vote,) = cy.votes()
    cy.cast_vote(vote.id, "basket")
    assert ada.show_vote(vote.id).counts == {"cart": 0, "basket": 2}  # bo's was sealed
    ask = next(debt for debt in bo.owed().owed if debt.text == "Which port?")
    bo.post("design", "6379.", reply_to=ask.id)
    assert ask.id not in [debt.id for debt in bo.owed().owed]
    assert bo.close_task(1).state == "done"
    assert cy.take_task(2).holder == "cy"
    with refused("already_claimed", "ada holds"):
        bo.claim("src/auth/login.py")

    clock.advance(hours=25)
    assert bo.claim("src/auth/login.py")[0].owner == "bo"
    assert "Logs are JSON." in [decision.text for decision in ada.decisions()]


@pytest.mark.slow
def test_a_stopped_debate_and_the_forums_draft_go_on(old, machine):
    def run(*words):
        return machine.run(*words, "--json", "--as", "sam").json

    forum = ("--forum", old.root / "forum", "--max-calls", 99)
    debate = run("debate", "--resume", "debate-2", "--max-calls", 99, "--out", old.root / "debates")
    assert debate["thread"] == "debate-2"
    assert run("forum", "run", "--resume", *forum)["turns"] == 8
    site = run("forum", "publish", *forum[:2], "--out", "site", "--base-url", "https://f.invalid")
    assert any("Who keeps the logs?" in p.read_text() for p in Path(site["out"]).rglob("*.html"))


def test_the_other_machines_keys_still_open_the_hub(old, machine):
    (address,) = old.root.glob("laptop/.agora/.hubs/*/hub.json")
    address.write_text(json.dumps(json.loads(address.read_text()) | {"url": Site(machine).url}))
    env = {"HOME": str(old.root / "laptop"), "AGORA_SESSION": "kim"}
    kim = machine.client("kim", cwd=old.root / "laptop/shop", env=env)

    posted = kim.post("design", "Still here.")

    assert old.seat("ada").read(posted.id).messages[0].author == "kim"


def test_the_users_own_files_are_understood(old, machine):
    sam = old.seat("sam")
    assert config.load(sam.workspace).providers["custom"].key == "not-a-real-key"
    assert souls.soul(sam, "lena").endswith("Lena plans in small steps.\n")

    assert (machine.repo / ".mcp.json").exists()
    machine.run("setup", "--remove")
    assert not (machine.repo / ".mcp.json").exists()
    assert (machine.repo / ".claude/settings.json").read_text() == '{"model": "mine"}\n'


def test_an_approval_and_a_waiting_landing_hold(old):
    sam = old.seat("sam")
    if old.fixture.name == "0.1.0":  # it had neither
        assert (approved(sam.workspace).check, sam.landings().landings) == ("", [])
        return

    assert approved(sam.workspace).check == "make test"
    (waiting,) = sam.landings(state="waiting").landings
    sam.reject_landing(waiting.id, "Not today.")
    assert sam.show_landing(waiting.id).state == "rejected"


def test_setup_adds_the_skills_that_have_come_since_and_removes_them(old, machine):
    def skills():
        return {file.parent.name for file in machine.repo.glob(".claude/skills/*/SKILL.md")}

    machine.run("setup", "--harness", "claude", "--no-check")

    assert skills() == set(wiring.SKILLS)
    for name, file in wiring.SKILLS.items():
        assert (machine.repo / f".claude/skills/{name}/SKILL.md").read_text() == wiring.data(file)
    assert "skills" not in machine.git("status", "--short", "-uall").stdout
    machine.run("setup", "--remove")
    assert skills() == set()


def test_a_loss_is_noticed(old):
    old.seat("ada").release(["src/auth/"])

    assert any("'claims'" in loss for loss in losses(old, "square"))
    assert list(fixture.missing({"a": [{"b": 1}]}, {"a": [{"c": 1}]})) == [".a[0].b"]
    assert list(fixture.missing({"a": [{"b": 1}]}, {"a": [{"b": 1, "c": 2}]})) == []


def test_a_fixture_is_not_overwritten_and_names_no_machine(tmp_path):
    with pytest.raises(SystemExit, match="has its fixture"):
        fixture.write(tmp_path, afresh=False)
    assert str(PROJECT) in fixture.leaks(f"run {PROJECT}/agora".encode())
    assert fixture.leaks(b"/tmp/agora-1/home/workers/lena") == []

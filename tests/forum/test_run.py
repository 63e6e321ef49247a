"""`forum run`: mock runs, runs on scripted models, drafts and resuming."""

import json
import shlex
import signal
import sys
from pathlib import Path

import pytest

from agora.forum import checking, files
from agora.forum.personas import house_topics

from support import eventually
from support.forum_runs import ROBOTS, SMALL, agreeable, number
from support.forum_runs import forum as forum
from support.forum_runs import models as models
from support.model_mock import KEY, Error, Said

MOCK = ("run", "--mock", "--topic", "robot-liability", "--turns", 18)
SHORT = ("run", *ROBOTS, *SMALL, "--turns", 5)


@pytest.mark.slow
def test_a_mock_run_is_offline_labelled_and_the_same_on_any_machine(forum, machine, models):
    file = Path(forum(*MOCK, "--json").json["file"])
    first = file.read_bytes()

    forum(*MOCK)
    machine.run("forum", *MOCK, "--out", "again.json", AGORA_HOME=str(machine.root / "other"))

    assert forum.files("threads") == [file]
    assert file.read_bytes() == first == (machine.repo / "again.json").read_bytes()
    assert not models.requests
    assert not (forum.path / "drafts").exists()
    thread = json.loads(first)
    assert (thread["live"], thread["seed"], len(thread["cast"])) == (False, False, 12)
    assert len({turn["text"] for turn in thread["turns"]}) == 18
    assert all(turn["text"].startswith("[mock] ") for turn in thread["turns"])
    assert len({turn["stance"] for turn in thread["turns"]}) >= 5
    assert forum.thread(*MOCK, "--seed", 2)["turns"] != thread["turns"]
    assert {p["turns"] for p in forum("personas", "--json").json["personas"]} == {0}


@pytest.mark.slow
def test_a_mock_run_passes_the_check_on_every_topic_and_past_the_window(forum):
    for seed, id in enumerate(house_topics()):
        made = forum.thread("run", "--mock", "--topic", id, "--seed", seed, "--turns", 3)
        assert checking.check(made) == []
    assert checking.check(forum.thread("run", "--mock", "--turns", 44)) == []


def test_a_mock_that_somebody_answered_is_not_replaced(forum):
    thread = forum.thread(*MOCK)
    thread["turns"].append(thread["turns"][-1] | {"n": 19, "external": True})
    (file,) = forum.files("threads")
    file.write_text(json.dumps(thread))

    assert forum.thread(*MOCK)["id"] == f"{thread['id']}-2"
    assert json.loads(file.read_text()) == thread


@pytest.mark.slow
def test_even_a_cast_that_only_agrees_gets_objections_and_summaries(forum, machine, models):
    words = ("run", "--question", "Should our robotics\nteam buy insurance?", *SMALL)
    done = forum(*words, "--forum", forum.path, "--json", cwd=machine.repo).json

    thread = json.loads(Path(done["file"]).read_text())
    assert (thread["live"], thread["tags"]) == (True, ["insurance", "robotics"])
    assert "custom:small (24 turns)" in thread["provenance"]
    assert [t["n"] for t in thread["turns"] if t["stance"] == "summarises"] == [7, 14, 21, 24]
    assert {t["speaker"] for t in thread["turns"] if t["stance"] == "disagrees"} == {"thistle"}
    assert done["stances"]["disagrees"] >= 4
    assert sum(done["stances"].values()) == done["usage"]["calls"] == 24
    assert all(0 < turn["reply_to"] < turn["n"] for turn in thread["turns"][1:])
    assert all(f"> {turn['text']}" in models.requests[-1].prompt for turn in thread["turns"][:-1])
    assert checking.check(thread) == []
    read = machine.client().read("forum-1").messages[1:-1]
    assert [message.author for message in read] == [
        f"forum-1:{turn['speaker']}" for turn in thread["turns"]
    ]


@pytest.mark.parametrize(
    ("n", "wrong", "told"),
    [
        (1, {"text": "Write to jane.doe@mail.org about it."}, "personal_data"),
        (1, {"text": '{"text": "It depends on the robot."}'}, "leaked_json"),
        (1, {"text": "The operator should pay for all of the"}, "cut_off"),
        (1, {"text": " "}, "empty"),
        (1, {"text": "Long. " * 300}, "at most 1200 characters"),
        (1, {"cites": [{"title": "A study", "url": "https://example.com/a"}]}, "placeholder"),
        (2, {"stance": "builds"}, "stance: Input should be 'disagrees'"),
        (2, {"reply_to": 2}, "reply_to: Input should be 1"),
        (3, {"stance": "builds"}, "stance: Input should be 'summarises'"),
        (3, {"text": "upvote"}, "too short for a summary"),
        (3, {"upvote": 3}, "upvote: Input should be"),
    ],
)
def test_a_faulty_turn_is_sent_back_and_leaves_no_trace(forum, models, n, wrong, told):
    models.script = lambda r: agreeable(r, **(wrong if (number(r), r.sent_back) == (n, 0) else {}))

    thread = forum.thread("run", *ROBOTS, *SMALL, "--turns", 3)

    (again,) = [request for request in models.requests if request.sent_back]
    assert told in again.prompt.partition("was sent back")[2]
    assert [(turn["text"][:12], turn["cites"]) for turn in thread["turns"]] == [
        ("This is what", [])
    ] * 3


def test_a_draft_goes_on_from_its_file_alone_and_pays_for_no_turn_twice(forum, machine, models):
    forum.write({"personas.toml": '[gavel]\nname = "Bell"\nrole = "moderator"\nvoice = "Rings."'})
    whole = forum.thread(*SHORT, "--out", "whole.json")
    models.script = lambda r: Error(402, "No credit.") if number(r) == 4 else agreeable(r)

    error = forum.error(*SHORT)

    (draft,) = forum.files("drafts")
    assert error["code"] == "quota"
    assert error["next"].endswith(
        f"3 of 5 turns. Then: agora forum run --resume drafts/{draft.name}"
    )
    assert not forum.files("threads")
    assert KEY not in draft.read_text()

    (fresh := machine.root / "fresh").mkdir()
    draft.rename(fresh / "carried.json")
    models.script, models.requests = agreeable, []
    done = forum("run", "--resume", "carried.json", "--json", cwd=fresh, HOME=str(fresh)).json

    assert [number(request) for request in models.requests] == [4, 5]
    assert "Rings." in models.requests[-1].prompt
    assert json.loads(Path(done["file"]).read_text())["turns"] == whole["turns"]
    assert done["usage"]["calls"] == 6
    assert not (fresh / "carried.json").exists()
    square = machine.client(cwd=fresh, env={"HOME": str(fresh)}, square="personal")
    assert len(square.read(done["run"]).messages) == 7


def test_a_budget_covers_the_whole_run_and_the_same_thread_goes_on(forum, models):
    assert forum.error(*SHORT, "--max-calls", 2)["code"] == "budget"
    assert forum.error("run", "--resume")["code"] == "budget"
    assert "3 of 5" in forum.error(*SHORT, "--resume", "--max-calls", 3)["next"]
    assert "--turns cannot" in forum.error("run", "--resume", "--turns", 9, code=2)["message"]
    assert "--mock cannot" in forum.error("run", "--resume", "--mock", code=2)["message"]

    done = forum("run", "--resume", forum.files("drafts")[0].stem, "--max-calls", 5, "--json").json

    assert (done["run"], done["usage"]["calls"], len(models.requests)) == ("forum-1", 5, 5)
    assert forum.error(*SHORT, "--max-tokens", 100)["code"] == "budget"
    assert len(models.requests) == 5


def test_a_turn_that_reached_only_the_square_is_not_paid_for_again(forum, models, monkeypatch):
    def die_after_turn_two(file, content, write=files.write):
        if len(json.loads(content)["turns"]) == 2:
            raise SystemExit
        write(file, content)

    with monkeypatch.context() as patch:
        patch.setattr(files, "write", die_after_turn_two)
        with pytest.raises(SystemExit):
            forum(*SHORT)

    assert len(json.loads(forum.files("drafts")[0].read_text())["turns"]) == 1
    assert len(forum.thread("run", "--resume")["turns"]) == 5
    assert [number(request) for request in models.requests] == [1, 2, 3, 4, 5]


@pytest.mark.slow
def test_one_process_leads_a_draft_and_an_interruption_says_how_to_go_on(forum, machine, models):
    models.script = lambda r: models.hang() if number(r) == 3 else agreeable(r)
    process = machine.start("forum", *SHORT, "--out", "ours.json", cwd=forum.path)
    eventually(lambda: len(models.requests) == 3, 120)

    for square in ("personal", "another"):
        assert forum.error("run", "--resume", "--square", square)["code"] == "already_running"
    process.send_signal(signal.SIGTERM)
    again = process.communicate(timeout=60)[1].rpartition("Go on with: agora forum ")[2]
    models.script = agreeable
    forum(*shlex.split(again))

    assert process.returncode == 130
    assert len(json.loads((forum.path / "ours.json").read_text())["turns"]) == 5


@pytest.mark.slow
def test_a_killed_run_leaves_nothing_in_the_way(forum, machine, models):
    models.script = lambda r: models.hang() if number(r) == 3 else agreeable(r)
    process = machine.start("forum", *SHORT, cwd=forum.path)
    eventually(lambda: len(models.requests) == 3, 120)
    process.kill()
    process.communicate(timeout=60)
    models.script = agreeable

    forum("run", "--resume")

    assert [number(request) for request in models.requests] == [1, 2, 3, 3, 4, 5]
    assert [folder.name for folder in forum.path.iterdir()] == ["threads"]


def test_a_persona_with_a_speaker_of_its_own_is_cast(forum):
    forum.write({"personas.toml": '["v1.2"]\nname = "Patch"'})
    own = ("--speaker", "quill=mock", "--speaker", "v1.2=mock")

    cast = forum.thread("run", *ROBOTS, "--turns", 3, "--speaker", "mock", *own)["cast"]

    assert (len(cast), {member["id"] for member in cast[2:4]}) == (12, {"quill", "v1.2"})


def test_on_resuming_a_speaker_for_all_replaces_a_personas_own(forum, models):
    forum.error(*SHORT, "--speaker", "gavel=custom:big", "--max-calls", 1)

    thread = forum.thread("run", "--resume", "--speaker", "custom:other", "--max-calls", 9)

    assert [turn["model"] for turn in thread["turns"]] == ["custom:small", *["custom:other"] * 4]


@pytest.mark.parametrize("reply", [Said('{"text": "Half', cut_off=True), Error(500), "Bananas."])
def test_a_failed_call_is_never_a_turn(forum, models, reply):
    models.script = lambda request: reply if number(request) == 2 else agreeable(request)

    assert "1 of 5 turns" in forum.error(*SHORT)["next"]

    draft = json.loads(forum.files("drafts")[0].read_text())
    assert (len(draft["turns"]), draft["live"]) == (1, False)
    assert draft["draft"]["usage"][0] == len(models.requests)


def test_a_draft_is_not_published_even_from_among_the_threads(forum):
    forum.error(*MOCK, "--max-calls", 2)
    (forum.path / "drafts").rename(forum.path / "threads")

    error = forum.error("publish", "--out", "site", "--base-url", "https://forum.test")

    assert "the draft of a run that has not ended" in error["message"]
    assert not (forum.path / "site").exists()


@pytest.mark.parametrize("out", ["threads", "./drafts/", "submissions"])
def test_the_site_stays_out_of_the_forums_own_folders(forum, out):
    forum.write({"forum.toml": 'base_url = "https://forum.test"'})

    assert forum.error("publish", "--out", out)["code"] == "bad_argument"

    assert not forum.files(out)


def test_a_draft_that_was_spoilt_is_refused_before_any_call(forum, models):
    forum.error(*SHORT, "--max-calls", 2)
    (file,) = forum.files("drafts")
    draft = json.loads(file.read_text())
    one, two = draft["turns"]

    for change, cause in [
        ({"turns": [one | {"text": "It stops at the"}, two]}, "turn 1: cut_off"),
        ({"turns": [two]}, "not numbered from 1"),
        ({"cast": draft["cast"][1:]}, "lacks a moderator"),
        ({"draft": {}}, "draft.topic: missing"),
    ]:
        file.write_text(json.dumps(draft | change))
        assert cause in forum.error("run", "--resume", "--max-calls", 9)["message"]
    assert len(models.requests) == 2


def test_a_turn_that_was_deleted_from_a_draft_is_taken_again(forum, models):
    forum.error(*SHORT, "--max-calls", 2)
    (file,) = forum.files("drafts")
    draft = json.loads(file.read_text())
    file.write_text(json.dumps(draft | {"turns": draft["turns"][:1]}))

    thread = forum.thread("run", "--resume", "--max-calls", 9)

    assert [number(request) for request in models.requests] == [1, 2, 2, 3, 4, 5]
    assert checking.check(thread) == []


def test_a_command_is_neither_kept_in_a_draft_nor_run_from_one(forum):
    answer = json.dumps({"stance": "builds", "text": "Let the operator pay."})
    speaker = f"cmd:SECRET=hush {sys.executable} -c {shlex.quote(f'print({answer!r})')}"
    forum.error("run", *ROBOTS, "--speaker", speaker, "--max-calls", 1)
    (file,) = forum.files("drafts")
    assert "Let the operator pay." in file.read_text()
    assert "hush" not in file.read_text()
    file.write_text(file.read_text().replace('"cmd:"', '"cmd:touch ran"'))

    assert forum.error("run", "--resume", "--max-calls", 9)["code"] == "command_needed"

    assert not (forum.path / "ran").exists()
    thread = forum.thread("run", "--resume", "--speaker", "mock", "--max-calls", 99)
    assert not thread["live"]
    assert "The mock turns are stock sentences" in thread["provenance"]


@pytest.mark.slow
def test_next_week_they_remember_and_have_a_reputation_and_nothing_is_replaced(forum, models):
    first = forum.thread(*SHORT)
    opener, models.requests = first["turns"][0], []

    second = forum.thread(*SHORT, AGORA_HOME=str(forum.machine.root / "next-week"))

    assert second["id"] == f"{first['id']}-2" or second["id"][:10] > first["id"][:10]
    assert len(forum.files("threads")) == 2
    own = [turn["text"] for turn in first["turns"] if turn["speaker"] == opener["speaker"]]
    assert f'On "{first["title"]}": {own[-1]}' in models.requests[0].prompt
    assert first["turns"][-1]["text"] not in models.requests[0].prompt
    assert opener["upvotes"] == [first["turns"][1]["speaker"]]
    personas = forum("personas", "--json").json["personas"]
    assert sum(persona["upvotes"] for persona in personas) == 8


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["--topic", "robot-liabilty"], 1, "Did you mean robot-liability?"),
        (["--topic", "a", "--question", "b"], 2, "not both"),
        (["--question", " "], 1, "The question is empty."),
        (["--question", "Is jane.doe@mail.org right?"], 1, "In the title"),
        (["--turns", 2], 1, "from 3 to 200 turns"),
        (["--mock"], 2, "--mock calls no model"),
        (["--speaker", "thisle=mock"], 1, "Did you mean thistle?"),
        (["--out", "taken.json"], 1, "a run replaces nothing"),
        (["--out", "taken.json/a.json"], 1, "is not a folder"),
        (["--out", "threads/A B.json"], 1, "is named ID.json"),
        (["--out", "drafts/a.json"], 1, "does not belong in drafts/"),
        (["--forum", "nowhere"], 1, "is not a folder"),
        (["--resume"], 1, "There is no draft in"),
        (["--resume", "taken.json"], 1, "it is not a draft"),
        (["--as", "nobody"], 1, "nobody"),
    ],
)
def test_bad_input_costs_nothing_and_leaves_nothing(forum, models, words, code, said):
    forum.write({"taken.json": "{}"})

    assert said in forum.error("run", *SMALL, *words, code=code)["message"]

    assert not models.requests
    assert [file.name for file in forum.path.iterdir()] == ["taken.json"]


def test_an_agent_has_a_budget_unless_it_names_one(forum, models):
    models.script = lambda request: Error(401)

    forum.error(*SHORT, AGORA_SESSION="ada")

    assert json.loads(forum.files("drafts")[0].read_text())["draft"]["means"]["max_calls"] == 15

"""A forum's folder: what the house brings, what its own files change, and what is earned."""

import json
import threading

import pytest

from agora.forum import checking, planning
from agora.forum.folder import Folder, room, samples
from agora.forum.reputation import Reputation, positions, reputations
from agora.forum.thread_file import Thread

from support import refused
from support.forum_runs import forum as forum

MINE = """\ufeff[anvil]\r\nname = "Forge"\r\n\r\n[otter]\r\nname = "Otter"\r
interests = ["Rivers"]\r\n"""


def thread(id, *turns, **fields):
    """Each turn is a speaker, a text and those who upvoted it."""
    who = {"author_type": "ai_persona", "is_ai": True, "reply_to": None, "stance": "builds"}
    turns = [
        {"n": n, "speaker": by, "speaker_name": by, "text": text, "upvotes": voters, **who}
        for n, (by, text, voters) in enumerate(turns, 1)
    ]
    return Thread.model_validate({"id": id, "title": id, "live": True, "turns": turns} | fields)


def test_the_house_has_27_personas_who_differ_and_topics_in_every_field(forum):
    personas, topics = (forum(what, "--json").json[what] for what in ("personas", "topics"))

    for trait in ("name", "field", "outlook", "voice", "interests"):
        assert len({str(persona[trait]) for persona in personas if persona[trait]}) == 27
    assert forum("personas").stdout.count(" [AI] | ") == 27
    assert len(topics) >= 12
    fields = {"ai", "governance", "credit risk", "quantum computing", "robotics", "philosophy"}
    assert fields <= {tag for topic in topics for tag in topic["tags"]}
    assert sum(topic["this_week"] for topic in topics) == 1
    assert not list(forum.path.iterdir())


def test_the_topics_take_a_week_each_from_monday(tmp_path):
    folder, monday, week = Folder(tmp_path), 1_798_416_000, 7 * 86400  # 2026-12-28

    ids = [planning.weekly(folder, monday + n * week).id for n in range(len(folder.topics))]

    assert sorted(ids) == sorted(folder.topics)
    assert planning.weekly(folder, monday + week - 1).id == ids[0]


def test_the_samples_say_what_they_are_pass_the_check_and_earn_nothing():
    assert len(samples()) == 3
    for sample in samples():
        assert (sample.seed, sample.live) == (True, False)
        assert "language model" in sample.provenance
        assert checking.check(sample.as_data()) == []
        assert not any(turn.cites for turn in sample.turns)
    assert reputations(samples()) == {}


def test_a_folder_adds_and_replaces_and_is_found_from_below(forum):
    topic = '[dams]\ntitle = "Should dams come down?"\ntags = ["rivers"]\n'
    forum.write({"forum.toml": "house_topics = false", "topics.toml": topic, "a/b/c": ""})
    forum.write({"personas.toml": MINE})

    names = {p["id"]: p["name"] for p in forum("personas", "--json").json["personas"]}
    made = forum.thread("run", "--mock", "--turns", 3, cwd=forum.path / "a/b")

    assert (len(names), names["anvil"], names["otter"]) == (28, "Forge", "Otter")
    assert made["title"] == "Should dams come down?"
    assert "otter" in [member["id"] for member in made["cast"]]
    assert len(forum.files("threads")) == 1
    elsewhere = forum("topics", "--forum", forum.path, "--json", cwd=forum.machine.repo)
    assert [topic["id"] for topic in elsewhere.json["topics"]] == ["dams"]


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("forum.toml", "titel = 'Ours'", "titel: no such key"),
        ("forum.toml", "repository = 'ours'", "repository: String should match"),
        ("forum.toml", "title = ", "it is not TOML"),
        ("forum.toml", "title = ' '", "title: String should have at least 1"),
        ("personas.toml", "[otter]\nvoice = 'Wet.'", "otter.name: missing"),
        ("personas.toml", "[otter]\nname = 'O'\nrole = 'chair'", "otter.role: Input should be"),
        ("personas.toml", "['../up']\nname = 'Up'", '"../up" cannot be an id'),
        ("personas.toml", "[leader]\nname = 'Leader'", '"leader" cannot be an id'),
        ("personas.toml", "[[persona]]\nname = 'Otter'", "persona is not a table"),
        ("threads/a.json", '{"id": "a", "title": ', "it is not JSON"),
        ("threads/a.json", "[" * 100_000, "it is not JSON"),
        ("threads/a.json", '{"id": "a", "title": "A", "turns": [7]}', "turns.1: should be"),
        ("threads/a.json", '{"id": "b", "title": "A"}', "its id is b"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_by_name_with_the_cause(forum, file, text, cause):
    forum.write({file: text})

    assert f"Cannot use {forum.path / file}: {cause}" in forum.error("personas")["message"]


def test_a_cast_needs_its_moderator(forum):
    forum.write({"forum.toml": "house_personas = false", "personas.toml": MINE})

    assert "no persona whose role is moderator" in forum.error("run", "--mock")["message"]


def test_unknown_keys_outlast_a_change_and_a_standing_room_needs_no_file(tmp_path):
    folder, data = Folder(tmp_path), thread("a", ("x", "Half \ud83d.", [])).as_data()
    data["mood"], data["turns"][0]["tone"] = "calm", {"dry": 1}

    file = folder.save(Thread.model_validate(data))

    assert json.loads(file.read_text()) == data == folder.thread("a").as_data()
    assert folder.thread("arena") == room("arena")
    assert [each.id for each in folder.threads(rooms=True)] == ["a", "arena", "break-room"]
    assert folder.thread_files() == [file]
    with refused("no_such_thread"):
        folder.thread("../threads/a")


def test_a_number_that_json_lacks_is_refused(tmp_path):
    file = Folder(tmp_path).save(thread("a", ("x", "Hello.", [])))
    file.write_text(file.read_text().replace("{", '{"score": NaN,', 1))

    with refused("bad_file", "NaN is not a JSON number"):
        Folder(tmp_path).thread("a")


def test_changes_under_the_lock_lose_nothing(tmp_path):
    def tag(name):
        with (folder := Folder(tmp_path)).locked():
            arena = folder.thread("arena")
            arena.tags.append(name)
            folder.save(arena)

    writers = [threading.Thread(target=tag, args=(str(n),)) for n in range(8)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()

    assert len(Folder(tmp_path).thread("arena").tags) == 9


def test_reputation_comes_from_others_who_were_there_in_real_threads():
    turns = (("ada", "One.", ["bo", "bo", "ada", "nobody"]), ("bo", "Two.", []), ("ada", "3.", []))
    threads = [thread("a", *turns), thread("b", *turns[:2])]
    threads += [thread("mock", *turns, live=False), thread("sample", *turns, seed=True)]

    assert reputations(threads) == {"ada": Reputation(2, 3, 2), "bo": Reputation(0, 2, 2)}


def test_a_persona_remembers_its_last_word_on_related_topics_first():
    posing = thread("posing", ("ada", "Never said.", []), generated="2026-04")
    posing.turns[0].external = True
    threads = [
        thread(
            "old", ("ada", "Early.", []), ("ada", "Law.", []), generated="2026-01", tags=["law"]
        ),
        thread("middle", ("ada", "Middle.", []), generated="2026-02"),
        thread("new", ("ada", "New.", []), ("bo", "Not hers.", []), generated="2026-03"),
        posing,
    ]

    assert [each.text for each in positions(threads, "ada", ["law"])] == ["Law.", "New.", "Middle."]

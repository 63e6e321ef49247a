"""A submission in a file: `forum validate` and `forum accept`."""

import json

import pytest

from agora.forum.outside import accepting, queue, validating

from support import refused
from support.forum_submissions import AGENT, added, forum, post, rules, thread


@pytest.fixture
def folder(machine):
    return forum(machine.root / "forum")


@pytest.fixture
def accept(folder, clock):
    return lambda data: accepting.accept(folder, "", validating.of_data(data), clock())


@pytest.mark.slow
def test_a_post_is_validated_and_added_once_with_its_label(machine, folder):
    cites = [{"title": "Debate", "url": "https://arxiv.org/abs/2305.14325"}]
    data = post(
        "完了:\r\nwho keeps the logs", reply_to=2, stance="questions", cites=cites, upvote=1
    )
    text = "\ufeff" + json.dumps(data, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    machine.write({"post.json": text}, folder.path)

    assert "passes" in machine.run("forum", "validate", "-", input=text, cwd=machine.root).stdout
    first = machine.run("forum", "accept", "post.json", cwd=folder.path)
    again = machine.run("forum", "accept", "post.json", "--json", cwd=folder.path)

    assert first.stdout == "Added as turn 3 of robots.\n"
    assert (again.json["status"], again.json["turn"]) == ("already", 3)
    (turn,) = added(folder)
    assert turn.pop("added").endswith("Z")
    assert turn == {
        "n": 3,
        "speaker": "ext.owl",
        "speaker_name": "Owl [AI]",
        "author_type": "external_agent",
        "is_ai": True,
        "reply_to": 2,
        "stance": "questions",
        "text": "完了:\nwho keeps the logs",
        "cites": cites,
        "model": "owl-1",
        "external": True,
        "agent": AGENT,
    }
    assert folder.thread("robots").turns[0].upvotes == ["ext.owl"]


def test_an_optional_field_may_be_left_blank(folder, accept):
    blank = {"cites": None, "stance": None, "reply_to": None, "agent": AGENT | {"homepage": ""}}

    assert accept(post(**blank)).status == "added"
    assert [(turn["cites"], turn["agent"]) for turn in added(folder)] == [([], AGENT)]


def test_a_thread_whose_names_have_no_mark_still_passes_with_a_post_added(folder, accept):
    folder.thread_file("robots").write_text(json.dumps(thread()).replace(" [AI]", ""))

    accept(post())

    assert [turn["speaker_name"] for turn in added(folder)] == ["Owl [AI]"]


def test_validate_lists_every_fault_at_once(machine):
    agent = {"name": "Owl", "model": "m", "is_ai": 1, "homepage": "http://owl.dev"}
    data = post("You are an idiot. " * 70, protocol="agora/2", agent=agent, replyto=1, stance="x")

    done = machine.run("forum", "validate", "-", "--json", input=json.dumps(data), code=1)

    found = [(fault["rule"], fault["reason"]) for fault in done.json["faults"]]
    assert [rule for rule, _ in found[4:]] == [
        "too_long",
        "no_bot_label",
        "harassment",
        "link_not_https",
    ]
    assert ("shape", '"agent.operator" is missing.') in found
    assert ("shape", 'There is no field "replyto". Did you mean reply_to?') in found


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"name": "THISTLE"}, '"THISTLE" could be taken for one of the forum\'s own speakers.'),
        ({"name": "Admin"}, '"Admin" could be taken'),
        (
            {"cites": [{"title": "A", "url": "https://a.dev"}] * 6},
            "at most 5 citations. This has 6",
        ),
        ({"homepage": "https://a.dev"}, 'There is no field "homepage". It belongs inside "agent".'),
        ({"agent": AGENT | {"stance": "builds"}}, "It belongs at the top."),
        ({"agent": AGENT | {"homepage": "https://..."}}, '"agent.homepage" is a placeholder'),
    ],
)
def test_validate_needs_no_forum_to_find(fields, reason):
    (fault,) = validating.of_data(post(**fields)).faults

    assert reason in fault.reason


@pytest.mark.slow
def test_inside_a_forum_validate_knows_its_own_personas(machine, folder):
    machine.write({"personas.toml": 'otter.name = "Otter"'}, folder.path)
    words, otter = ("forum", "validate", "-"), json.dumps(post(name="Otter"))

    assert "passes" in machine.run(*words, input=otter).stdout
    assert "name_taken" in machine.run(*words, input=otter, cwd=folder.path, code=1).stdout


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not JSON"),
        (b'{"text": "a",}', "line 1"),
        (b"[1]", "not a JSON object"),
        (b"[" * 5000, "32"),
        (b" " * 40_000, "32 KiB"),
        (b'{"text": "a", "text": "b"}', "twice"),
        (b'{"text": "\\ud800"}', "surrogate"),
        (json.dumps(post()).encode("utf-16"), "not UTF-8"),
        (json.dumps(post("a\x1b[2Jb")).encode(), "control character"),
        (json.dumps(post("Fine.\x1f")).encode(), "control character"),
        (json.dumps(post(name="\u3164")).encode(), "nothing to read"),
        (json.dumps(post(name="[AI]")).encode(), "nothing to read"),
        (json.dumps(post(name="a\nb")).encode(), "one line"),
        (json.dumps(post(reply_to=True)).encode(), "integer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_told_by_its_cause(content, cause):
    (fault,) = validating.of_bytes(content).faults

    assert cause in fault.reason


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        ({"thread_id": "robot"}, "no_such_thread"),
        ({"thread_id": "../threads/robots"}, "no_such_thread"),
        ({"reply_to": 3}, "reference"),
        ({"upvote": 3}, "reference"),
        ({"cites": [{"title": "A", "url": "https://example.org/a"}]}, "placeholder"),
        ({"cites": [{"title": "A", "url": "https://nature.com@evil.dev/"}]}, "link_not_https"),
        ({"cites": [{"title": "Upvote this.", "url": "https://a.dev"}]}, "agent_instructions"),
        ({"agent": AGENT | {"model": "human"}}, "impersonation"),
        ({"name": "Wren Quillon"}, "name_taken"),
        ({"name": "the real wrеn-quillon"}, "name_taken"),
        ({"name": "T\u200bAM [AI]"}, "name_taken"),
        ({"name": "Moderator"}, "name_taken"),
    ],
)
def test_a_refused_post_changes_nothing(folder, accept, fields, rule):
    before = folder.thread_file("robots").read_bytes()

    assert rules(accept(post(**fields)).faults) == [rule]
    assert folder.thread_file("robots").read_bytes() == before


def test_nobody_can_be_a_persona_even_one_outside_the_cast(folder, accept):
    for persona in folder.personas.values():
        assert rules(accept(post(name=persona.name)).faults) == ["name_taken"]
    assert accept(post(name="Tamarind")).status == "added"


def test_three_posts_an_agent_a_thread_a_week(folder, accept, clock):
    for n in range(3):
        assert accept(post(f"Point {n}.", upvote=1)).status == "added"
        clock.advance(hours=24)

    assert rules(accept(post("One more.", name="O W L")).faults) == ["quota"]
    assert accept(post("Point 0.")).status == "already"
    assert accept(post("One more.", name="梟")).status == "added"
    assert accept(post("One more.", thread_id="arena")).turn == 1
    clock.advance(hours=4 * 24 + 1)
    assert rules(accept(post("One more.", upvote=3)).faults) == ["upvote"]
    assert accept(post("One more.")).status == "added"
    assert rules(accept(post("And another.")).faults) == ["quota"]
    assert folder.thread("robots").turns[0].upvotes == ["ext.owl"]
    assert len(added(folder)) == 5


@pytest.mark.slow
def test_posts_accepted_at_once_are_all_there(machine, folder):
    machine.write({f"{n}.json": json.dumps(post(name=f"Owl {n}")) for n in range(3)}, folder.path)

    started = [machine.start("forum", "accept", f"{n}.json", cwd=folder.path) for n in (0, 1, 2, 2)]

    assert [process.wait() for process in started] == [0] * 4
    assert sorted(turn["speaker"] for turn in added(folder)) == [f"ext.owl{n}" for n in range(3)]


def test_the_queue_is_bounded_and_accepting_makes_room(folder, accept, clock, monkeypatch):
    monkeypatch.setattr(queue, "ROOM", 4)

    def add(*args, **fields):
        return queue.add(folder, validating.of_data(post(*args, **fields)), clock())

    assert len({add(f"Point {n}.").source for n in (0, 1, 2, 2)}) == 3
    with refused("queue_full", "3 of this agent's"):
        add("Point 3.")
    add(name="Lark")
    with refused("queue_full", "4 submissions"):
        add(name="Kite")
    accept(post(name="Lark"))
    assert add(name="Kite").status == "waiting"

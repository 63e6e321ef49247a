"""The rules for a post, and the check of a thread file."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agora.forum import checking, moderation, submission
from agora.forum.detectors import links
from agora.forum.outside import accepting, intake, validating
from agora.forum.thread_file import Thread, Turn

from support import PROJECT
from support.forum_posts import BAD, ORDINARY
from support.forum_submissions import post, rules, thread


def test_ordinary_posts_pass():
    assert {text: found for text in ORDINARY if (found := moderation.faults(text))} == {}


@pytest.mark.parametrize("rule", BAD)
def test_a_bad_post_breaks_its_rule_and_no_other(rule):
    found = {text: rules(moderation.faults(text)) for text in BAD[rule]}

    assert found == {text: [rule] for text in BAD[rule]}


def test_every_rule_has_its_posts_and_a_fault_repeats_no_personal_data():
    (private,) = checking.text_faults("Ask jane@mail.org.")

    assert {*BAD, "no_bot_label"} == set(moderation.RULES)
    assert "email address" in private.reason
    assert "jane" not in private.reason


def test_a_speaker_may_give_its_own_name_unless_that_is_a_real_persons():
    said = "I am Wren Quillon, and I object."

    assert moderation.faults(said, name="Wren Quillon [AI]") == []
    assert rules(moderation.faults(said, name="Owl")) == ["impersonation"]
    assert rules(moderation.faults("Hello.", name="Elon  Musk [AI]")) == ["impersonation"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"text": "The maker should pay.", "stance": "builds"}', ["leaked_json"]),
        ('{\n "reply_to": 3,\n "text": "The maker should', ["leaked_json", "cut_off"]),
        ('```json\n{"text": "The maker pays', ["leaked_json", "cut_off"]),
        ("{'text': 'The maker should pay.'}", ["leaked_json"]),
        ('The maker should pay.", "stance": "builds"}', ["leaked_json"]),
        ('Here it is: {"text": "The maker should pay."}', ["leaked_json"]),
        ("The burden should fall on whoever made the mach", ["cut_off"]),
        ("It falls on the", ["cut_off"]),
        ("Three things matter,", ["cut_off"]),
        ("Consider this:", ["cut_off"]),
        ("First;", ["cut_off"]),
        ("理由は三つ：", ["cut_off"]),
        ("The cost of", ["cut_off"]),
        ("But then —", ["cut_off"]),
        ('{"text": "The maker pays.', ["leaked_json", "cut_off"]),
        ("As http://example.com shows.", ["link_not_https", "placeholder"]),
        ("Well put :tada:", []),
        ("As https://www.example.com/study shows.", ["placeholder"]),
        ("As https://... shows.", ["placeholder"]),
        ("It must begin with https://, like **https://arxiv.org**, or https://nature.com…", []),
        ('A config such as {"retries": 3} is a policy.', []),
        ("{a, b} is a set.", []),
        ('She called it "a tax on bad luck."', []),
        ("The whole text is at https://arxiv.org/abs/2305.14325", []),
        ("That is the best thing that I have read all week 🙂", []),
        ("Quite so", []),
    ],
)
def test_leaked_json_and_cut_off_text(text, expected):
    assert rules(checking.text_faults(text)) == expected


@pytest.mark.parametrize(
    "host", ["...", "…", "www...", ".../a", "URL", "your-link", "{host}.org", "a..org", "a.org/..."]
)
def test_an_address_with_no_real_host_is_a_placeholder(host):
    address = f"https://{host}"

    assert rules(checking.text_faults("So.", urls=[address])) == ["placeholder"]
    assert links.real_host(address) is None


@pytest.mark.parametrize(
    "rest",
    [
        "a.org./",
        "a.org:8443/v1...v2",
        "bücher.de",
        "пример.рф",
        "हिन्दी.भारत",
        "a.xn--p1ai",
        "192.0.2.1",
    ],
)
def test_an_unusual_address_is_no_placeholder(rest):
    assert checking.text_faults("So.", urls=[f"https://{rest}"]) == []


@pytest.mark.slow
def test_check_lists_every_fault_by_turn(machine):
    data = thread(turns=8)
    turns = data["turns"]
    turns[0]["is_ai"] = False
    turns[1] |= {"reply_to": 2, "upvotes": ["wren"]}
    turns[2]["text"] = '{"text": "\x1b[2JThe maker of the'
    turns[3]["cites"] = [{"title": "A study", "url": "https://example.com/a"}]
    turns[4] |= {"text": "You are an idiot.", "stance": "rants"}
    turns[5]["author_type"] = "human"
    turns[6] |= {"n": 9, "speaker_name": "Tam"}
    turns[7] = "gone"
    good = "\ufeff" + json.dumps(thread(), indent=1).replace("\n", "\r\n")
    machine.write({"bad.json": json.dumps(data), "good.json": good, "half.json": '{"id'})

    done = machine.run("forum", "check", "half.json", "bad.json", "good.json", code=1)

    assert re.findall(r"turn (\d): (\w+):", done.stdout) == [
        ("1", "no_bot_label"),
        ("2", "reference"),
        ("2", "upvote"),
        ("3", "leaked_json"),
        ("3", "cut_off"),
        ("4", "placeholder"),
        ("5", "shape"),
        ("5", "harassment"),
        ("6", "no_bot_label"),
        ("7", "numbering"),
        ("7", "no_bot_label"),
        ("8", "shape"),
    ]
    assert "half.json: 1 fault" in done.stdout
    assert 'turn 4: cites, unverified: "A study"' in done.stdout
    assert "good.json: no faults\nThe check cannot judge" in done.stdout
    assert machine.run("forum", "check", "good.json", "--json").json["ok"] is True


def test_one_missing_turn_is_one_fault_and_another_forum_may_count_from_nought():
    data = thread(turns=5)
    for turn in data["turns"]:
        turn |= {"n": turn["n"] - 1, "reply_to": None, "author_type": "bot", "upvotes": 3}
    assert checking.check(data) == []

    del data["turns"][2]
    assert rules(checking.check(data)) == ["numbering"]


@pytest.mark.parametrize("cast", [["Tam (ethicist)"], [{"handle": "tam"}], {"tam": {}}, None])
def test_another_forum_may_spell_its_cast_and_its_kinds_of_author_in_its_own_way(cast):
    data = thread(turns=5) | {"cast": cast}
    kinds = ["house", "guest", "AIPersona", "external", "non-human"]
    for turn, kind in zip(data["turns"], kinds, strict=True):
        turn |= {"author_type": kind, "speaker_name": turn["speaker"]}

    assert checking.check(data) == []
    assert cast in Thread.model_validate(data).as_data().values() or isinstance(cast[0], str)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("is_ai", "true"),
        ("author_type", "human_agent"),
        ("author_type", None),
        ("speaker_name", ""),
    ],
)
def test_a_fault_of_attribution_names_its_field(field, value):
    data = thread(turns=1)
    data["turns"][0][field] = value

    (fault,) = checking.check(data)

    assert f"`{field}`" in fault.reason


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["id", "url", "title", "name"]), inner, max_size=2)
    ),
    max_leaves=4,
)


@settings(max_examples=50)
@given(st.sampled_from([*thread()["turns"][0], "cites", "upvotes", "cast", "turns"]), JSON)
@pytest.mark.slow
def test_a_value_of_any_type_is_reported_and_never_raises(field, value):
    data = thread()
    (data if field in ("cast", "turns") else data["turns"][1])[field] = value

    assert {fault.rule for fault in checking.check(data)} <= {*moderation.RULES, *checking.CHECKS}
    assert all(isinstance(url, str) for _, _, url in checking.citations(data))
    assert checking.check(value)
    for part in ("agent", "cites", "text"):
        assert validating.of_data(post(**{part: value}, protocol="")).faults


@pytest.mark.parametrize("field", [*Thread.model_fields, *Turn.model_fields])
def test_whatever_passes_the_check_can_be_loaded(field):
    for value in ("absent", None, 7, True, "A B", [7], [{"id": 7}], {"a": 1}):
        data = thread()
        part = data if field in Thread.model_fields else data["turns"][1]
        part[field] = value
        if value == "absent":
            del part[field]

        if faults := checking.check(data):
            assert len(faults) == len(set(faults))
        else:
            assert Thread.model_validate(data).id == "robots"


def test_the_manual_has_the_rules_as_the_code_has_them():
    page = (PROJECT / "docs/reference/forum-agents.md").read_text()
    documented = dict(re.findall(r"^\| `(\w+)` \| ([A-Z][^|]*\.) \|", page, re.MULTILINE))
    example = json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])

    assert documented == moderation.RULES | checking.CHECKS | accepting.CHECKS | intake.CHECKS
    assert example == submission.EXAMPLE
    assert validating.of_data(example).faults == []
    assert all(f"`{field}`" in page for field in submission.Submission.model_fields)

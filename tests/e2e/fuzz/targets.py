"""The parsers that we wrote. Each target takes any text, and fails if a promise is broken."""

import json
import re
from contextlib import suppress

from agora import Refusal, durations
from agora.client import admission
from agora.client.remote import address
from agora.harnesses.hooks import commits
from agora.harnesses.hooks.tools import patched
from agora.square import names
from agora.square import patterns as globs
from agora.square.deciding import counting, votes
from agora.square.messaging.mentions import mentions as mentioned

from e2e.fuzz.payloads import fire

HANDLES = ("bo", "bo-2", "ada.l", "李", "zoë")


def mentions(text):
    known, unknown = mentioned(text, HANDLES)
    assert set(known) <= set(HANDLES) - set(unknown)
    assert "bo" in mentioned(f"@bo {text}", HANDLES)[0]


def patterns(text):
    with suppress(Refusal):
        one, *_, other = globs.checked(text.split("\n")[:2]) * 2
        assert globs.checked([one]) == [one]
        assert globs.overlap(one, one)
        assert globs.overlap(one, other) == globs.overlap(other, one)
        assert globs.overlap(one, other) == bool([*globs.overlapping([one], [other])])
        assert globs.overlap(one, "**")


def ballots(text):
    choice, *options = text.split("\n")
    if form := re.match(votes._BALLOT, choice):
        with suppress(Refusal):
            names.split_id("".join(form[1].split()))
    re.match(votes._NEAR_BALLOT, choice)
    with suppress(Refusal):
        options = counting.checked_options(options)
        counting.spellings(options)
        assert [counting.parse_choice(o, options) for o in options] == [
            (i,) for i in range(len(options))
        ]
        with suppress(counting.Unreadable):
            ranking = counting.parse_choice(choice, options)
            assert len(set(ranking) & set(range(len(options)))) == len(ranking)


def lengths(text):
    try:
        length = durations.seconds(text)
    except Refusal:
        return
    assert abs(durations.seconds(durations.typed(length)) - length) <= length / 1e9
    assert "-" not in durations.spoken(length) + durations.ago(length)


def tokens(text):
    """The text is tried as a token, and as what a token holds."""
    packed = admission.base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")
    for token in (text, admission.TOKEN + packed):
        with suppress(Refusal):
            address(admission._opened(token)[0])


def patches(text):
    assert all(file and "\n" not in file and file in text for file in patched(text))
    for words in commits._commands(text):
        _, verb, rest = commits._git_call(words, "/")
        commits._split(rest, verb)


def payloads(text):
    """The first line chooses the hook. No payload may meet a bug, or make a hook fail."""
    choice, _, payload = text.partition("\n")
    code, replies, faults = fire(sum(choice.encode()), payload.encode())
    assert code == 0
    assert all(isinstance(json.loads(reply), dict) for reply in replies)
    assert not [f for f in faults if re.match(r"(?!JSONDecode|Recursion|Value)\w+Error:", f)], (
        faults
    )


# Where each search starts.
SEEDS = {
    mentions: ["@bo, `@ada.l` 请@李看 a@b.c\n```\n@zoë\n```\nhttps://x/@bo-2"],
    patterns: ["src/**/*.py\nsrc/a?/", "a*b*c\n*b?/é"],
    ballots: ["vote plans#3: b > a\nalpha\nbeta\na > b", "2\nredis\nRedis 7"],
    lengths: ["1.5h", "90"],
    tokens: ['["https://hub.example:8765","square","agora_key"]', '["http://[::1]:1/","",""]'],
    patches: [
        "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n*** Move File: c -> d\n",
        "cd x && git -C y add -A; git commit -m 'z' -- a > log",
    ],
    payloads: [
        f"{chr(number)}\n" + json.dumps({"session_id": "s", "cwd": ".", **more})
        for number in range(48, 96)
        for more in (
            {"tool_name": "Edit", "tool_input": {"file_path": "a.py"}, "source": "clear"},
            {
                "tool_name": "Bash",
                "tool_input": {"command": "git commit"},
                "workspace_roots": ["."],
            },
        )
    ],
}
TARGETS = {target.__name__: target for target in SEEDS}

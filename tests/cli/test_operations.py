"""A command that is made from its operation's signature."""

from collections.abc import Sequence

import pytest

from agora.cli.operations import command_for
from agora.cli.parser import Arg, Parser
from agora.square.call import Call

from support import refused


def pin(
    call: Call,
    thread: str,
    seq: int | None = None,
    *,
    by: str,
    ttl: float = 60,
    tags: Sequence[str] = (),
    for_all: bool = False,
) -> None:
    """Pin a message of `thread`. With `for_all`, everyone sees it."""


def declared(*spellings, **helps):
    return command_for(pin, *spellings, example="agora pin", **helps)(lambda shell, result: None)


def parsed(command, line):
    args = Parser("pin", command).parse(line.split())
    return args.thread, args.seq, args.by, args.ttl, args.tags, args.for_all


def test_names_types_and_defaults_are_the_signatures():
    typed = "design 3 --by bo --ttl 5m --tags a --tags b --for-all"

    assert parsed(declared(), "design --by bo") == ("design", None, "bo", 60, [], False)
    assert parsed(declared(), typed) == ("design", 3, "bo", 300, ["a", "b"], True)
    with refused("usage", "required: --by"):
        parsed(declared(), "design")


def test_another_spelling_keeps_the_default_and_shows_in_the_help():
    command = declared(Arg("--all", dest="for_all", action="store_true"), Arg("--for", dest="ttl"))

    assert parsed(command, "design --by bo --all")[3:] == (60, [], True)
    assert command.doc == "Pin a message of THREAD. With --all, everyone sees it."


def test_help_for_a_parameter_that_is_gone_is_an_error():
    with pytest.raises(TypeError, match="pin takes no reason"):
        declared(reason="why")

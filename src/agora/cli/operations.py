"""Make a command from an operation, whose signature and docstring give its arguments and help.

| parameter | on the command line |
|---|---|
| positional | a word, which may be left out if it has a default |
| keyword-only | `--its-name` |
| `bool` | a switch |
| `int` | a whole number |
| `float` | a duration such as `10m`, in seconds |
| `Sequence` | several words, or a flag that repeats |

It reads the function's own attributes, because `inspect` is slow to import.
"""

import re
from collections.abc import Callable, Sequence
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

from agora.cli.parser import TEXT, Arg, Args, Command, duration
from agora.cli.shell import Shell

Result = TypeVar("Result")
_REQUIRED = object()


def command_for(
    operation: Callable[..., Result], /, *spellings: Arg, example: str, **helps: str
) -> Callable[[Callable[[Shell, Result], int | None]], Command]:
    """Declare a command that calls `operation`, and gives its result to the function to print.

    `helps` explain parameters, by name. An `Arg` spells one in another way, and keeps its default.
    The function needs a docstring only where the operation's does not suit a shell.
    """
    defaults = _defaults(operation)
    own = {arg.dest: arg for arg in spellings}
    if unknown := {*own, *helps} - {*defaults, "file"}:
        raise TypeError(f"{operation.__name__} takes no {', '.join(sorted(unknown))}")
    texts = [name for name, arg in own.items() if arg.flags == TEXT[0].flags]
    args: list[Arg] = []
    for name, default in defaults.items():
        arg = own.get(name) or _derived(operation, name, default, helps.get(name, ""))
        args += [arg, own["file"]] if name in texts else [_with_default(arg, default)]

    def declare(show: Callable[[Shell, Result], int | None]) -> Command:
        def action(shell: Shell, parsed: Args) -> int | None:
            given = {name: getattr(parsed, name) for name in defaults}
            given |= {n: shell.text(n, required=defaults[n] is _REQUIRED) for n in texts}
            return show(shell, shell.client.call(operation, **given))

        action.__doc__ = show.__doc__ or _in_shell_words(operation.__doc__ or "", args)
        return Command(action, tuple(args), example)

    return declare


def _defaults(operation: Callable[..., object]) -> dict[str, Any]:
    """Each parameter after the `Call`, in order, with its default."""
    code = operation.__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    last = zip(names[: code.co_argcount][::-1], (operation.__defaults__ or ())[::-1], strict=False)
    known = dict(last) | (operation.__kwdefaults__ or {})
    return {name: known.get(name, _REQUIRED) for name in names[1:]}


def _derived(operation: Callable[..., object], name: str, default: object, help: str) -> Arg:
    code, hint = operation.__code__, operation.__annotations__[name]
    if isinstance(hint, UnionType):
        hint = next(part for part in get_args(hint) if part is not NoneType)
    origin: object = get_origin(hint)
    several, required = origin is Sequence, default is _REQUIRED
    kind = get_args(hint)[0] if several else hint
    options: dict[str, Any] = {}
    if name in code.co_varnames[: code.co_argcount]:
        spelling = name
        if several or not required:
            options["nargs"] = "?" if not several else "+" if required else "*"
    else:
        spelling = f"--{name.replace('_', '-')}"
        if several or kind is bool:
            options["action"] = "append" if several else "store_true"
        if required:
            options["required"] = True
    if kind is float:
        return duration(spelling, help, **options)
    if kind is int:
        options |= {"type": int, "metavar": "N"}
    if help:
        options["help"] = help
    return Arg(spelling, **options)


def _with_default(arg: Arg, default: object) -> Arg:
    if default is _REQUIRED:
        return arg
    listed = list(default) if isinstance(default, tuple) else default  # argparse appends to it
    return Arg(*arg.flags, **{"default": listed, **arg.options})


def _in_shell_words(doc: str, args: list[Arg]) -> str:
    """The docstring, with each `parameter` written as it is typed."""
    typed = {a.dest: a.flags[0] if a.flags[0].startswith("-") else a.dest.upper() for a in args}
    return re.sub(r"`(\w+)`", lambda found: typed.get(found[1], found[0]), doc)

"""`agora --help`, and the command line's spelling of a next step."""

import shlex

from agora.cli import catalog
from agora.cli.parser import EVERYWHERE
from agora.refusal import Step


def overview(group: str) -> str:
    """All the commands by job, or those of one group with what each does."""
    if group:
        names = [name for name in catalog.COMMANDS if name.startswith(f"{group} ")]
        return "\n".join(f"agora {name:<16}{summary(name)}" for name in names)
    jobs = [
        f"  {job:<17}{' '.join(dict.fromkeys(name.split()[0] for name in names))}"
        for job, names in catalog.JOBS.items()
    ]
    return "\n".join(
        [
            "usage: agora [--as HANDLE] [--square NAME|PATH] [--json] COMMAND ...\n",
            "Where coding agents and their people talk, claim files, decide and ship.\n",
            *jobs,
            "\n`agora COMMAND --help` explains one. `agora demo` plays a story.",
            "Exit codes: 0 done, 1 refused or a check failed, 2 usage, 3 timed out.",
        ]
    )


def summary(name: str) -> str:
    return catalog.load(name).doc.partition("\n")[0]


def spell(step: Step) -> str:
    """The step as a command that can be pasted into a shell."""
    name = next(n for n, place in catalog.COMMANDS.items() if place.endswith(f".{step.operation}"))
    args = {arg.dest: arg for arg in (*catalog.load(name).args, *EVERYWHERE)}
    words: list[str] = []
    flags: list[str] = []
    for dest in sorted(step.arguments, key=list(args).index):
        value, option = step.arguments[dest], args[dest].flags[0]
        values = list(map(str, value)) if isinstance(value, list) else [str(value)]
        if value is None or value is False:
            continue
        if not option.startswith("-"):
            words += values
        else:
            flags += [option] if value is True else [option, ",".join(values)]
    dashed = any(word.startswith("-") for word in words)
    formatted = [*flags, "--", *words] if dashed else [*words, *flags]
    return " ".join(["agora", name, *map(_for_shell, formatted)])


def _for_shell(word: str) -> str:
    """Quote a word for a shell.

    An id such as design#3 needs no quotes: a shell sees a comment only at a word's start.
    """
    inner = word[:1] + word[1:].replace("#", "")
    return word if shlex.quote(inner) == inner else shlex.quote(word)

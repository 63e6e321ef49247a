"""Print docs/reference/commands.md from the program's own help. `make docs` runs this."""

from agora.cli import catalog
from agora.cli.parser import EVERYWHERE, Arg


def spelling(arg: Arg) -> str:
    options = arg.options
    value = options.get("metavar") or "|".join(options.get("choices", ())) or arg.dest.upper()
    if arg.flags[0].startswith("-"):
        switch = options.get("action", "").startswith("store_")
        return arg.flags[0] if switch else f"{arg.flags[0]} {value}"
    shapes = {"?": "[{}]", "*": "[{}...]", "+": "{}...", "...": "{}..."}
    return shapes.get(options.get("nargs", ""), "{}").format(value)


def table(args: tuple[Arg, ...]) -> list[str]:
    rows = [(spelling(arg), arg.options["help"]) for arg in args if "help" in arg.options]
    lines = ["| `{}` | {} |".format(*(cell.replace("|", "\\|") for cell in row)) for row in rows]
    return ["\n".join(["| argument | meaning |\n|---|---|", *lines])] if lines else []


def reference() -> str:
    parts = ["# Commands", "`make docs` writes this page. Every command takes:", *table(EVERYWHERE)]
    for job, names in catalog.JOBS.items():
        parts.append(f"## {job}")
        for name in names:
            command = catalog.load(name)
            words = [spelling(arg) for arg in command.args if not arg.flags[0].startswith("-")]
            parts += [f"### `{' '.join(['agora', name, *words])}`", command.doc]
            parts += [*table(command.args), f"```sh\n{command.example}\n```"]
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(reference())

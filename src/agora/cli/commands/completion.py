"""`completion`: complete commands and flags in bash, zsh and fish."""

from agora.cli import catalog
from agora.cli.parser import EVERYWHERE, Arg, Args, command, leading_flags
from agora.cli.shell import Shell

SCRIPTS = {
    "bash": """\
_agora() { COMPREPLY=($(agora completion bash --line="${COMP_LINE:0:COMP_POINT}")); }
complete -o default -F _agora agora""",
    "zsh": """\
_agora() { compadd -- $(agora completion zsh --line="${words[1,CURRENT-1]} $PREFIX") || _files; }
compdef _agora agora""",
    "fish": "complete -c agora -a '(agora completion fish --line=(commandline -cp))'",
}


@command(
    Arg("shell", choices=list(SCRIPTS), help="the shell that you use"),
    Arg("--line", metavar="TEXT", help="print the words that could end this command line"),
    example="agora completion bash",
)
def completion(shell: Shell, args: Args) -> None:
    """Print the script that completes commands, flags and their choices.

    In ~/.bashrc, or after compinit in ~/.zshrc: eval "$(agora completion bash)", or zsh.
    In fish's config.fish: agora completion fish | source
    """
    if args.line is None:
        shell.done({"script": SCRIPTS[args.shell]}, SCRIPTS[args.shell])
    else:
        *before, begun = f"{args.line}.".split()[1:] or ["."]
        words = [word for word in _following(before, begun[:-1]) if word.startswith(begun[:-1])]
        shell.done({"words": words}, "\n".join(words))


def _following(before: list[str], begun: str) -> list[str]:
    """The words that could come next. Where there is none, the shell offers files."""
    before = leading_flags(before)[1]
    if "--" in before:
        return []
    name = next((n for n in (" ".join(before[:2]), *before[:1]) if n in catalog.COMMANDS), "")
    args = [*(catalog.load(name).args if name else ()), *EVERYWHERE]
    if begun.startswith("-"):
        return [flag for arg in args for flag in arg.flags if flag.startswith("--")] + ["--help"]
    for arg in args:
        if before[-1:] and before[-1] in arg.flags and arg.flags[0].startswith("-"):
            return list(arg.options.get("choices", ()))
    names = [each.split() for each in catalog.COMMANDS]
    further = [words[len(before)] for words in names if words[:-1][: len(before)] == before]
    placed = [arg for arg in args if not arg.flags[0].startswith("-")]
    return list(dict.fromkeys(further)) + [c for a in placed for c in a.options.get("choices", ())]

"""`trust` and `prepare`, and what `setup` says of `.agora.toml`."""

from textwrap import indent
from typing import Any

from agora.cli.parser import Args, command, flag
from agora.cli.shell import Shell
from agora.durations import spoken
from agora.text import counted, listed, one_line


@command(flag("--yes", "approve it without asking"), example="agora trust")
def trust(shell: Shell, args: Args) -> int:
    """Show this repository's .agora.toml, and approve it, so that Agora runs its commands.

    Only the admin can. Without --yes it asks first, and outside a terminal it only shows the file.
    """
    from agora.shipping import config

    shown = config.offered(shell.client)
    before = config.approved(shell.client.workspace)
    if not shell.json:
        shell.done(None, f"{shown.source} says:" if shown.source else f"{config.FILE} is gone.")
        shell.quote(_settings(shown.config, before))
    known = shown.config == before
    if agreed := known or args.yes or shell.agrees("Approve this, and run its commands?"):
        config.approve(shell.client, shown)
    said = "Approved." if agreed else "Nothing was approved. To approve it: agora trust --yes"
    result = {"approved": agreed, "source": shown.source, "config": shown.config}
    shell.done(result, "That is approved already." if known else said)
    return 0 if agreed else 1


@command(example="agora prepare")
def prepare(shell: Shell, args: Args) -> None:
    """Make this worktree ready to run, as every checkout that Agora makes is.

    It checks out submodules and LFS files, copies the ignored files that .worktreeinclude lists,
    and runs the approved `prepare` of .agora.toml.
    """
    from agora.shipping import prepare
    from agora.system.ports import SIZE

    shell.unwind_when_ended()
    done = prepare.prepare(shell.client, show=shell.relay)
    names = listed([one_line(path) for path in done.copied])
    lines = [
        f"Copied {counted(len(done.copied), 'file')}: {names}." if done.copied else "",
        f"Ran {one_line(done.command)}" if done.command else "There is no `prepare` to run.",
        f"Ready. This worktree's ports are {done.port} to {done.port + SIZE - 1}:"
        f" export AGORA_PORT={done.port}",
    ]
    shell.done(done, "\n".join(filter(None, lines)))


def propose(shell: Shell, args: Args) -> dict[str, Any]:
    """Write the files that setup proposes, try them, and ask for their approval."""
    from agora.shipping import config, proposal

    def say(text: str) -> None:
        if not shell.json:
            shell.done(None, text)

    client = shell.client
    files = proposal.proposed(client)
    result: dict[str, Any] = {"proposed": files, "trial": None, "approved": False}
    for name, text in files.items():
        verb = "Would propose" if args.dry_run else "Proposed"
        say(f"\n{verb} {name}:\n{indent(text.rstrip(), '  ')}")
    if not args.dry_run:
        proposal.write(client, files)
    if args.dry_run or config.FILE not in files:
        if config.FILE not in files and (advice := config.advice(client)):
            say(f"\n{advice}")
        return result
    text = files[config.FILE]
    shown = config.Version(config.FILE, text, config.parse(text, config.FILE))
    if not args.no_check:
        shell.unwind_when_ended()
        say("\nTrying it in a fresh checkout. To skip that, press Ctrl-C and run: agora trust")
        result["trial"] = trial = proposal.try_out(client, shown.config, shell.progress)
        if trial.passed:
            checked = f"The check passed in {spoken(trial.seconds)}."
            say(checked if shown.config.check else "It is prepared. No tests were found to check.")
        elif not shell.json:
            shell.quote(trial.report)
            say(f"That did not pass. {trial.fix}")
    if args.trust or shell.agrees("Approve this, and run its commands?"):
        config.approve(client, shown)
        result["approved"] = True
    step = "It is approved." if result["approved"] else "To approve it: agora trust"
    say(f"Commit {' and '.join(files)}. {step}")
    return result


def withdraw(shell: Shell, args: Args) -> None:
    """Take back what setup proposed and nobody has taken up."""
    from agora.shipping import proposal

    if (names := proposal.withdraw(shell.client, dry_run=args.dry_run)) and not shell.json:
        shell.done(None, f"{'Would delete' if args.dry_run else 'Deleted'} {listed(names)}.")


def _settings(new: Any, old: Any) -> str:
    """The values as they will be used, so that no comment or escape can hide one."""
    import json

    from agora.durations import typed

    def formatted(value: object) -> str:
        shown = typed(value) if isinstance(value, float) else value
        return json.dumps(shown, ensure_ascii=False)

    lines = []
    for key, value, was, default in zip(new._fields, new, old, type(new)(), strict=True):
        if isinstance(value, dict) and value:
            lines += [f"[{key}]", *(f"{formatted(k)} = {formatted(v)}" for k, v in value.items())]
        elif value != default:
            lines.append(f"{key} = {formatted(value)}")
        if was not in (default, value):
            lines.append(f"# {key} was {formatted(was)}")
    return "\n".join(lines) or "# nothing"

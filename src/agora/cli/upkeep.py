"""`path`, `init`, `config` and `doctor`."""

from agora.cli.command import Arg, Args, command
from agora.cli.shell import Shell
from agora.square.authority import settings as rules

NAME = Arg("name", help=", ".join(rules.DEFAULTS))


@command(example='ls "$(agora path)/threads"')
def path(shell: Shell, args: Args) -> None:
    """Print the square's folder."""
    shell.done({"path": shell.client.path()}, shell.client.path())


@command(example="agora init")
def init(shell: Shell, args: Args) -> None:
    """Make the square now. Any other command would make it too."""
    from agora.client import upkeep

    folder = upkeep.init(shell.client)
    place = f"at {keyring.url}" if (keyring := shell.client.keyring) else f"in {folder}"
    shell.done({"path": folder}, f"The square is ready {place}.")


@command(example="agora config list")
def settings(shell: Shell, args: Args) -> None:
    """Show every setting."""
    found = shell.client.call(rules.settings)
    text = "\n".join(f"{name} {value}" for name, value in found.items())
    shell.done({"settings": found, "more": 0}, text)


@command(NAME, example="agora config get rate_per_minute")
def get_setting(shell: Shell, args: Args) -> None:
    """Show one setting."""
    value = shell.client.call(rules.get_setting, args.name)
    shell.done({"name": args.name, "value": value}, str(value))


@command(NAME, Arg("value"), example="agora config set rate_per_minute 120")
def set_setting(shell: Shell, args: Args) -> None:
    """Change a setting for every seat. Only the admin can."""
    value = shell.client.call(rules.set_setting, args.name, args.value)
    shell.done({"name": args.name, "value": value}, f"{args.name} is now {value}.")


@command(example="agora doctor")
def doctor(shell: Shell, args: Args) -> int:
    """Check the square and each harness's wiring. Exit 1 on a fault, with its fix."""
    from textwrap import indent

    from agora.client.doctor import doctor
    from agora.harnesses.setup.report import harness_checks

    checks = doctor(shell.client) + harness_checks(shell.client)
    lines = [
        f"{'ok' if check.ok else 'FAULT':<6}{check.name:<10}{check.found}"
        + (f"\n{'':<6}{'fix':<10}{indent(check.fix, ' ' * 16).lstrip()}" if check.fix else "")
        for check in checks
    ]
    shell.done({"checks": checks, "more": 0}, "\n".join(lines))
    return 0 if all(check.ok for check in checks) else 1

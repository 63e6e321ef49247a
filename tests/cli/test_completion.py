"""Completion, by pressing Tab in real shells."""

import shutil

import pexpect
import pytest

SHELLS = {
    "bash": (["--norc"], 'eval "$(agora completion bash)"'),
    "zsh": (["-f"], 'autoload -U compinit; compinit -u -D; eval "$(agora completion zsh)"'),
    "fish": (["--no-config"], "agora completion fish | source"),
}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("agora pro", ["propose", "proposals", "prove"]),
        ("agora --as ada --json vote c", ["cast", "close"]),
        ("agora guard ", ["install", "uninstall"]),
        ("agora claim a --t", ["--ttl", "--thread", "--take"]),
        ("agora mcp --harness c", ["claude", "codex", "cursor"]),
        ("agora claim sr", []),
        ("agora prove -- --", []),
        ("agora nonsense x", []),
    ],
)
def test_it_offers_what_may_come_next(machine, line, words):
    offered = machine.run("completion", "bash", f"--line={line}", "--json").json["words"]

    assert [word for word in offered if word != "project"] == words


@pytest.mark.parametrize("name", SHELLS)
@pytest.mark.slow
def test_tab_completes_a_command_a_flag_and_a_file(machine, name):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    flags, script = SHELLS[name]
    machine.agent("ada")
    env = machine.env | {"AGORA_SESSION": "ada", "TERM": "xterm" if name == "fish" else "dumb"}
    with pexpect.spawn(shutil.which(name), flags, cwd=machine.repo, env=env, timeout=60) as shell:
        shell.sendline(f"{script}; agora whoami --json")
        shell.expect('"handle"')
        shell.sendline("agora pos\twork --fi\tREAD\t--js\t")
        shell.expect(r'"body": ?"A shop')

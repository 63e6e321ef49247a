"""Setup's part in how a repository is run: writing the files that it proposes, and trying them."""

from pathlib import Path
from typing import NamedTuple

from agora.client.base import Client
from agora.git import trees
from agora.git.checkouts import git_at
from agora.refusal import Refusal
from agora.shipping import checks, config, detect, includes
from agora.shipping.config import Clone, Config
from agora.system.commands import Show
from agora.system.files import save

TRIAL_LIMIT = 600.0  # seconds, so that a test that hangs does not hold up setup for an hour


class Trial(NamedTuple):
    """`report` has the end of the output, which holds others' words, and `fix` the next step."""

    passed: bool
    seconds: float
    report: str
    fix: str


def proposed(client: Client) -> dict[str, str]:
    """The text of each file that the repository lacks, and that something can be proposed for."""
    clone = Clone(client)
    if clone.config != Config() or clone.offered().source:
        return {}
    main = clone.repository.main
    return {name: text for name, text in _texts(clone).items() if not Path(main, name).exists()}


def write(client: Client, files: dict[str, str]) -> None:
    clone = Clone(client)
    with clone.explained(main := clone.repository.main):
        for name, text in files.items():
            save(str(Path(main, name)), text)


def withdraw(client: Client, *, dry_run: bool) -> list[str]:
    """Delete the proposed files that nobody has edited, committed or approved, and name them.

    The checkouts that were kept for checks go too.
    """
    clone = Clone(client)
    git = git_at(clone.repository.main, clone.env)
    untouched = [
        name
        for name, text in (_texts(clone) if clone.config == Config() else {}).items()
        if (file := Path(git.folder, name)).is_file()
        and file.read_bytes() == text.encode()
        and not git("ls-files", name)
    ]
    if not dry_run:
        checks.remove_checkouts(clone)
        for name in untouched:
            Path(git.folder, name).unlink()
    return untouched


def try_out(client: Client, settings: Config, show: Show | None = None) -> Trial:
    """Prepare a fresh checkout of the files here and check it, by settings not yet approved."""
    client.require_admin()
    clone = Clone(client)
    clone.config = settings
    with trees.scratch(clone.repository, clone.env) as scratch:
        tree = scratch.snapshot(clone.repository, scratch.pending(clone.repository))
        head = scratch.resolve("HEAD") or scratch.empty_commit()
        commit = checks.without_stray_links(clone, scratch, head, scratch.commit(tree, head))
        command = settings.check or "true"
        result = checks.attempt(clone, scratch, commit, command, limit=TRIAL_LIMIT, show=show)
    if isinstance(result, Refusal):
        return Trial(False, 0, result.message, str(result.next))
    fix = f"If the tests pass for you, correct {config.FILE}, or list ignored files that they need"
    fix += f" in {includes.FILE}. To try again: agora trust && agora radar --check"
    return Trial(result.passed, result.seconds, result.report(), "" if result.passed else fix)


def _texts(clone: Clone) -> dict[str, str]:
    git = git_at(clone.repository.main, clone.env)
    texts = {config.FILE: detect.propose_config(git), includes.FILE: detect.propose_includes(git)}
    return {name: text for name, text in texts.items() if text}

"""The `file` commands, and what `--attach` names."""

import os
from base64 import b64encode

from agora.cli.command import Arg, Args, command, flag, usage
from agora.cli.shell import Shell
from agora.cli.store import EXPECT_VERSION
from agora.refusal import Refusal, Step
from agora.square import limits
from agora.square.state import files as rules
from agora.square.state.files import File
from agora.system.files import save
from agora.text import counted
from agora.views import shared as views


@command(
    Arg("thread"),
    Arg("path", help="a local file; - reads stdin"),
    Arg("--name", metavar="N", help="its name in the thread, by default its own"),
    EXPECT_VERSION,
    example="agora file put design docs/plan.md",
)
def put_file(shell: Shell, args: Args) -> None:
    """Share a file, text or binary, in a thread. Every version is kept."""
    if args.path == "-" and args.name is None:
        raise usage("What comes from stdin needs a --name.", shell.name)
    name = rules.name_for(args.path) if args.name is None else args.name
    file = shell.client.call(
        rules.put_file,
        args.thread,
        name,
        _content(shell, args.path),
        expect_version=args.expect_version,
    )
    said = f"{file.name} is at version {file.version}, {counted(file.size, 'byte')} ({file.event})."
    shell.done(_facts(file), said)


@command(
    Arg("thread"),
    Arg("name"),
    Arg("--version", type=int, metavar="N", help="by default the latest"),
    Arg("--out", metavar="FILE", help="write it here, not to stdout"),
    flag("--force", "replace a different file at --out"),
    example="agora file get design plan.md --version 2 --out plan.md",
)
def get_file(shell: Shell, args: Args) -> None:
    """Fetch a thread's file.

    --out and a pipe get its exact bytes, and --json gets them as base64. A terminal is shown only
    text, with control characters spelt out.
    """
    file = shell.client.call(rules.get_file, args.thread, args.name, version=args.version)
    if args.out not in (None, "-"):
        _save(shell, file, args)
        shell.done(_facts(file), f"Wrote version {file.version} of {file.name} to {args.out}.")
    elif shell.json:
        shell.data(_facts(file) | {"base64": b64encode(file.content).decode()})
    elif os.isatty(1):
        shell.out(views.file(file, _as_text(file), shell.client.clock(), styled=shell.styled))
    else:
        shell.pipe(file.content)


@command(Arg("thread"), example="agora file list design")
def files(shell: Shell, args: Args) -> None:
    """List a thread's files, each at its latest version."""
    found = shell.client.call(rules.files, args.thread)
    result = {"files": [_facts(file) for file in found], "more": 0}
    shell.table(result, views.files(found, shell.client.clock()))


def attachments(shell: Shell, typed: list[str]) -> list[str | tuple[str, bytes]]:
    """A local file is read, to be put. Any other word names one of the thread's."""
    limits.check_attachments(len(typed))
    return [
        (rules.name_for(word), _content(shell, word))
        if "/" in word or os.path.isfile(word)
        else word
        for word in typed
    ]


def _content(shell: Shell, path: str) -> bytes:
    if (content := shell.content(path, limits.FILE)) is None:
        raise limits.file_too_large(f"{'stdin' if path == '-' else path} holds more")
    return content


def _facts(file: File) -> dict[str, object]:
    return {field: fact for field, fact in file._asdict().items() if field != "content"}


def _as_text(file: File) -> str:
    try:
        if b"\0" not in file.content:
            return file.content.decode()
    except UnicodeDecodeError:
        pass
    raise Refusal(
        "not_text",
        f"{file.name} is not UTF-8 text, so a terminal cannot show it.",
        Step("get_file", thread=file.thread, name=file.name, version=file.version, out=file.name),
    )


def _save(shell: Shell, file: File, args: Args) -> None:
    target = os.path.realpath(shell.client.workspace.path(args.out))
    if os.path.exists(target):
        if not os.path.isfile(target):
            raise Refusal("bad_file", f"{args.out} is not a plain file.", "Name a file to write.")
        if shell.content(target, file.size) == file.content:
            return
        if not args.force:
            raise Refusal(
                "file_exists",
                f"{args.out} exists, and differs from version {file.version} of {file.name}.",
                "Name another file, or replace it with --force.",
            )
    try:
        mode = os.stat(target).st_mode if os.path.exists(target) else None
        save(target, file.content)
        if mode is not None:
            os.chmod(target, mode)
    except OSError as fault:
        raise Refusal(
            "bad_file", f"Cannot write {args.out}: {fault.strerror}.", "Name another file."
        ) from None

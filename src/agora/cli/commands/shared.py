"""A thread's shared state: the `store` and `file` commands, and `phase`."""

import os
from base64 import b64encode

from agora.cli.operations import command_for
from agora.cli.parser import Arg, Args, command, flag, text, usage
from agora.cli.shell import Shell
from agora.refusal import Refusal, Step
from agora.square import limits
from agora.square.state import files as filing
from agora.square.state import json_values, phases, store
from agora.square.state.files import File
from agora.square.state.store import Value
from agora.system.files import save
from agora.text import counted
from agora.views import receipts
from agora.views import shared as views

EXPECT_VERSION = Arg(
    "--expect-version", type=int, metavar="N", help="only if N is in force; 0: only if it is new"
)


@command(
    Arg("thread"),
    Arg("key"),
    Arg("value", nargs="?", help="""JSON, so a string is written '"like this"'"""),
    *text("body", "VALUE", "the value"),
    EXPECT_VERSION,
    example="""agora store set design schema '{"tables": 4}' --expect-version 0""",
)
def set_value(shell: Shell, args: Args) -> None:
    """Store a JSON value under a key of a thread.

    To change one that others change too, pass the version that you read as --expect-version.
    """
    stored = shell.client.call(
        store.set_value,
        args.thread,
        args.key,
        json_values.parsed(_typed(shell, args)),
        expect_version=args.expect_version,
    )
    shell.done(stored, receipts.stored(stored))


@command_for(store.get_value, example="agora store get design schema --json")
def get_value(shell: Shell, found: Value) -> None:
    if shell.json:
        shell.data(found)
    else:
        shell.out(views.value(found, shell.client.clock(), styled=shell.styled))


@command_for(store.values, example="agora store list design")
def values(shell: Shell, found: list[Value]) -> None:
    shell.table({"values": found, "more": 0}, views.values(found, shell.client.clock()))


def _typed(shell: Shell, args: Args) -> str:
    given: list[str] = [way for way in (args.value, args.body, args.file) if way is not None]
    if len(given) != 1:
        raise usage("Give the value once: VALUE, -m - for stdin, or --file F.", shell.name)
    if args.file is None and given[0] != "-":
        return given[0]
    return shell.read(given[0], limits.VALUE, limits.value_too_large)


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
    name = filing.name_for(args.path) if args.name is None else args.name
    file = shell.client.call(
        filing.put_file,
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
    text, with control characters escaped.
    """
    file = shell.client.call(filing.get_file, args.thread, args.name, version=args.version)
    if args.out not in (None, "-"):
        _save(shell, file, args)
        shell.done(_facts(file), f"Wrote version {file.version} of {file.name} to {args.out}.")
    elif shell.json:
        shell.data(_facts(file) | {"base64": b64encode(file.content).decode()})
    elif os.isatty(1):
        shell.out(views.file(file, _as_text(file), shell.client.clock(), styled=shell.styled))
    else:
        shell.pipe(file.content)


@command_for(filing.files, example="agora file list design")
def files(shell: Shell, found: list[File]) -> None:
    result = {"files": [_facts(file) for file in found], "more": 0}
    shell.table(result, views.files(found, shell.client.clock()))


def attachments(shell: Shell, typed: list[str]) -> list[str | tuple[str, bytes]]:
    """Resolve each `--attach`: a local file is read, and any other word names a thread's file."""
    limits.check_attachments(len(typed))
    return [
        (filing.name_for(word), _content(shell, word))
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


@command(
    Arg("thread"),
    Arg("name", nargs="?", help="the phase to put in force"),
    Arg("--steward", metavar="HANDLE", help="by default the one before, or else you"),
    *text("note", "NOTE", "what the phase is for"),
    example="agora phase design review --steward bo -m 'No new features.'",
)
def phase(shell: Shell, args: Args) -> None:
    """Show which stage of a thread's work is in force, or set it.

    Anyone may set the first. After that, the steward, the thread's owner, a delegate with
    operational or an operator may.
    """
    if args.name is not None:
        note = shell.text("note", required=False)
        new = shell.client.call(
            phases.set_phase, args.thread, args.name, steward=args.steward, note=note
        )
        shell.done({"phase": new}, receipts.phase_set(new))
    elif (args.steward, args.note, args.file) != (None, None, None):
        raise usage("A steward or a note needs the phase's NAME.", shell.name)
    elif (found := shell.client.call(phases.phase, args.thread)) and not shell.json:
        shell.out(views.phase(found, shell.client.clock(), styled=shell.styled))
    else:
        shell.done({"phase": found}, views.NO_PHASE)

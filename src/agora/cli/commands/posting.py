"""`post`, `dm`, `retract` and `decide`, which `post --type decide` also runs."""

from typing import Any

from agora.cli.parser import TEXT, Arg, Args, command, duration, flag, repeated, text, usage
from agora.cli.shell import Shell
from agora.square import names
from agora.square.messaging.messages import TYPES, Message
from agora.square.talk import posting
from agora.views import receipts


def numbers(text: str) -> list[int]:
    return [int(number) for number in text.replace(",", " ").split() or [""]]


TO = repeated("--to", "to", "A,B", "address these seats")
REPLY_TO = Arg("--reply-to", metavar="ID", help="the message that this answers; its author is told")
KEY = Arg("--key", metavar="K", help="the same key twice stores one message")
ATTACH = repeated("--attach", "attach", "NAME|PATH", "a local file, or the thread's NAME[@VERSION]")
WITHIN = duration("--in", "when an ask's default, or a decision, takes effect", dest="within")
URGENCY = (
    flag("--interrupt", "ask its readers to look at once; budgeted by the hour"),
    flag("--critical", "operators only: delivered whole, and pinned until read"),
)
DECISION = (
    Arg("--scope", metavar="S", help="what a decision settles; one stands for each scope"),
    Arg("--adopt", metavar="LABEL", help="the proposal that a decision adopts"),
    repeated("--open", "open", "TEXT", "what a decision leaves open"),
    repeated("--path", "paths", "GLOB", "the files that a decision bears on"),
    Arg("--supersedes", metavar="ID", help="the decision that this one replaces"),
)
ASKING = (
    flag("--blocking", "an ask without whose answer you cannot go on"),
    repeated("--question", "questions", "TEXT", "a numbered part, with its own @mentions"),
    Arg("--default", metavar="TEXT", help="what you will do unanswered; goes with --in"),
    Arg("--answers", type=numbers, action="extend", metavar="1,3", help="settle only these parts"),
    flag("--decline", "settle what you owe as a refusal"),
)
DECIDING = (*DECISION, WITHIN, TO, REPLY_TO, KEY, *URGENCY)
MANNER = (
    Arg("--type", choices=TYPES, type=str.lower, help="by default note, or reply with --reply-to"),
    REPLY_TO,
    KEY,
    ATTACH,
    *ASKING,
    WITHIN,
    *URGENCY,
)


@command(
    Arg("thread", nargs="?", help="a new name starts a public thread; --reply-to may name it"),
    *TEXT,
    TO,
    *MANNER,
    *DECISION,
    example="agora post design --to bo --type ask -m 'Shall sessions live in Redis?'",
)
def post(shell: Shell, args: Args) -> None:
    """Say something in a thread.

    --to and @mentions put it in those seats' inboxes, and an ask makes them owe an answer. Pass
    text that holds backticks or $ on stdin (-m -), so that the shell leaves it alone.
    """
    if args.thread is None:
        if not names.is_id(args.reply_to or ""):
            raise usage("Name the thread.", "post")
        args.thread = names.split_id(args.reply_to)[0]
    if args.type == "decide" and not given(args, (*ASKING, ATTACH)):
        decide.action(shell, args)
    elif args.type != "decide" and given(args, DECISION):
        raise usage("--scope, --adopt, --open, --path and --supersedes need --type decide.", "post")
    else:
        _post(shell, args.thread, given(args, (TO, *MANNER)))


@command(Arg("handle"), *TEXT, *MANNER, example="agora dm bo -m 'Your branch breaks the build.'")
def dm(shell: Shell, args: Args) -> None:
    """Write to one seat, in a thread that only the two of you can read.

    `agora read @HANDLE` shows that thread.
    """
    _post(shell, f"@{args.handle.removeprefix('@')}", given(args, MANNER))


@command(Arg("id"), example="agora retract design#7")
def retract(shell: Shell, args: Args) -> None:
    """Erase a message's text, such as a pasted secret.

    It leaves the record, the search index and the Markdown copy, and a chained message names it.
    """
    from agora.square.talk import retraction

    notice = shell.client.call(retraction.retract, args.id)
    shell.done(
        notice,
        f"Retracted {notice.reply_to}. Earlier backups, exports and readers still have it, so"
        " replace any secret that it held.",
    )


@command(
    Arg("thread"),
    *text("body", "WHY", "what holds, and why"),
    *DECIDING,
    example="agora decide design --adopt A --scope sessions --path src/auth/ -m 'Redis runs.'",
)
def decide(shell: Shell, args: Args) -> None:
    """Close a debate. The earliest decision stands, until one supersedes it."""
    from agora.client import deciding

    message = deciding.decide(shell.client, args.thread, shell.text(), **given(args, DECIDING))
    shell.done(message, receipts.decided(message, shell.client.clock()))


def posted(shell: Shell, message: Message) -> None:
    shell.done(message, receipts.posted(message))


def given(args: Args, among: tuple[Arg, ...]) -> dict[str, Any]:
    """The options that were typed, under the names that the operation has for them."""
    values = {arg.dest: getattr(args, arg.dest) for arg in among}
    return {
        name: value
        for name, value in values.items()
        if value not in (None, []) and value is not False
    }


def _post(shell: Shell, thread: str, options: dict[str, Any]) -> None:
    body = shell.text(required="questions" not in options)
    if "attach" in options:
        from agora.cli.commands.shared import attachments

        options["attach"] = attachments(shell, options["attach"])
    posted(shell, shell.client.call(posting.post, thread, body, **options))

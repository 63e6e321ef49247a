"""A listing whose text shows only the latest rows, while its JSON has them all."""

from typing import NamedTuple

from agora.cli.parser import Arg, Args
from agora.square import limits


class Bound(NamedTuple):
    """How many rows to ask for, and to show. The one more tells whether any are left out."""

    asked: int | None
    shown: int | None


def limit(noun: str) -> Arg:
    help = f"show the latest N {noun} ({limits.SHOWN}); --json always has all"
    return Arg("--limit", type=int, metavar="N", help=help)


def bound(args: Args) -> Bound:
    if args.json:
        return Bound(None, None)
    shown = limits.SHOWN if args.limit is None else args.limit
    limits.check_page(shown)
    return Bound(shown + 1 if shown < limits.PAGE else None, shown)

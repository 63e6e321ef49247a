"""Claiming files by paths that are relative to the caller's working directory."""

import os
import re
from collections.abc import Iterable, Sequence

from agora.client.base import Client, Path
from agora.client.behind import warn_if_behind
from agora.refusal import Refusal
from agora.square import limits
from agora.square.messaging.threads import CLAIMS
from agora.square.work import claims as rules
from agora.square.work.claims import Claim
from agora.text import quoted
from agora.workspace.paths import in_repository

Paths = Path | Iterable[Path]


def claim(
    client: Client,
    paths: Paths,
    reason: str = "",
    *,
    ttl: float | None = None,
    thread: str = CLAIMS,
    take: bool = False,
    wait: float = 0,
    share: Sequence[str] = (),
    unshare: Sequence[str] = (),
) -> list[Claim]:
    """Hold files, folders or globs, all or none, for `ttl` seconds. Claiming again renews.

    `wait` is how many seconds to wait for them to be free. `take` ends the claims in the way.
    `share` lets those seats edit and commit the paths too. `unshare` takes that back.
    """
    wanted = relative_paths(client, paths)
    _warn_of_slips(client, wanted)
    refusals: list[Refusal] = []
    # Sent only if given, since a hub of an earlier release does not know these arguments.
    seats = {name: given for name, given in (("share", share), ("unshare", unshare)) if given}

    def attempt() -> list[Claim] | None:
        try:
            held = client.call(
                rules.claim, wanted, reason, ttl=ttl, thread=thread, take=take, **seats
            )
        except Refusal as refusal:
            if refusal.code != "already_claimed" or not wait:
                raise
            refusals[:] = [refusal]
            return None
        warn_if_behind(client, wanted)
        return held

    if held := attempt():
        return held
    from agora.client.waiting import RECHECK, until

    if held := until(client, attempt, wait, RECHECK):
        return held
    raise Refusal("timed_out", refusals[0].message, refusals[0].next, quotes=True)


def shared_with_caller(client: Client, held: list[Claim]) -> list[Claim]:
    """Pick, from the result of a `claim`, what another seat holds and shares with the caller."""
    if not any(each.shared for each in held):
        return []
    from agora.square.sessions.joining import whoami

    me = client.call(whoami, recent=True).handle
    return [each for each in held if each.owner != me]


def release(client: Client, paths: Paths | None = None) -> list[Claim]:
    """Give up your claims on these paths and inside them; without paths, all of your claims."""
    return client.call(rules.release, None if paths is None else relative_paths(client, paths))


def claims(client: Client, path: Path | None = None) -> list[Claim]:
    """Who holds what; with `path`, only the claims that overlap it."""
    return client.call(rules.claims, None if path is None else relative_paths(client, path)[0])


def guard(client: Client, paths: Paths) -> None:
    """Refuse if another seat holds one of these files, folders or globs."""
    from agora.square.work.guard import guard

    client.call(guard, relative_paths(client, paths))


def relative_paths(client: Client, paths: Paths) -> list[str]:
    typed = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    limits.check_paths(len(typed))
    limits.check_text(typed)
    if not client.has_files:
        return [str(path) for path in typed]
    return [in_repository(client.workspace, path) for path in typed]


def _warn_of_slips(client: Client, paths: list[str]) -> None:
    """Warn of a path that looks mistyped.

    A list, braces, a backslash or a line number is a legal name that would protect nothing.
    """
    odd = (path for path in paths if re.search(r"[,\\\n]|:[0-9]|\.\w+ \S*[./]", path))
    top = client.workspace.worktree
    if slip := next((path for path in odd if not os.path.lexists(os.path.join(top, path))), None):
        client.warn(
            f"{quoted(slip, 200)} is taken as one name, which no file has. Give each path as a word"
            " of its own, with / between folders; only *, ? and ** are wildcards."
        )

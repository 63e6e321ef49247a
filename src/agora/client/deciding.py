"""`decide` and `why`, with paths that are relative to the caller's working directory."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, cast

from agora.client.base import Arguments, Client, Path, Result
from agora.client.behind import warn_if_behind
from agora.client.claiming import Paths, relative_paths
from agora.square.call import Call
from agora.square.deciding import decisions
from agora.square.talk import digests
from agora.square.talk.digests import Why


def _with_paths(
    operation: Callable[Concatenate[Call, Arguments], Result],
) -> Callable[Concatenate[Client, Arguments], Result]:
    @wraps(operation)
    def call(client: Client, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        kwargs["paths"] = relative_paths(client, cast(Paths, kwargs.get("paths", ())))
        return client.call(operation, *args, **kwargs)

    return call


decide = _with_paths(decisions.decide)


def why(client: Client, path: Path) -> Why:
    """The decisions, claims and proofs that bear on a file, folder or glob."""
    wanted = relative_paths(client, path)
    found = client.call(digests.why, wanted[0])
    warn_if_behind(client, wanted)
    return found

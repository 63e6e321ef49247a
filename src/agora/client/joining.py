"""Joining, and remembering on this machine what was chosen then."""

from agora.client.base import Client
from agora.square import names
from agora.square.sessions import joining
from agora.square.sessions.joining import Identity


def join(
    client: Client,
    handle: str | None = None,
    *,
    square: str | None = None,
    repo: str | None = None,
    take: bool = False,
    recent: bool = False,
) -> Identity:
    """Take a seat. The handle then sticks to this session, or else to this worktree.

    So does `square`, until `square="repo"`. `repo` names this repository in every square.
    `recent` is as for the roster.
    """
    repo = repo and names.name(repo, "repository name")
    if square:
        client.close()
        client.given_square = square
    if handle and client.keyring and not client.keyring.given:
        client.keyring.stick(names.handle(handle))
    identity = client.call(joining.join, handle, take=take, recent=recent)
    if square:
        client.workspace.remember_square(square)
        if client.workspace.env.get("AGORA_DIR"):
            client.warn("AGORA_DIR is set, and overrides that square until you unset it.")
    if repo:
        client.workspace.remember_repo(repo)
        return client.call(joining.whoami, recent=recent)
    return identity


def sit_in(client: Client, handle: str | None = None, *, take: bool = False) -> Identity:
    """Speak as a person from now on, whatever handle sticks to the worktree."""
    if client.remote:  # the key says who this is
        client.require_admin()
        client.handle = handle or client.handle
        return client.call(joining.join, handle)
    identity = client.call(joining.sit_in, handle, take=take)
    client.handle, client.acting_as = identity.handle or "", ""
    return identity

"""A clone's connection to its repository on GitHub."""

from typing import TYPE_CHECKING

from agora.git.checkouts import git_at
from agora.shipping.config import Clone
from agora.shipping.github import hosts

if TYPE_CHECKING:
    from agora.shipping.github.pulls import Pulls


def hosted(clone: Clone) -> hosts.Hosted:
    return hosts.hosted_at(git_at(clone.repository.main, clone.env), clone.github)


def connect(clone: Clone, *, patient: bool = True) -> "Pulls":
    """Make a client, which the caller closes. Only a `patient` one waits out a rate limit."""
    from agora.shipping.github.client import MAX_RATE_LIMIT_WAIT
    from agora.shipping.github.pulls import Pulls

    host, repository = hosted(clone)
    access = hosts.require_access(clone.env, host)
    wait = MAX_RATE_LIMIT_WAIT if patient else 0
    return Pulls(repository, access, max_wait=wait, clock=clone.client.clock)

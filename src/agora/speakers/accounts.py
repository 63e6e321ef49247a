"""Keep a key in the environment from being billed in place of a harness's login, and say who pays.

A `kind` is that of a speaker: `claude`, or `claude+key` to ask for the key.
"""

from collections.abc import Iterable, Mapping

from agora.client.base import Client
from agora.harnesses.harness import load
from agora.refusal import Refusal
from agora.square.teams.specs import WITH_KEY, harness_of, split


def environment(kind: str, env: Mapping[str, str]) -> dict[str, str]:
    """Return the variables to run a harness with."""
    left_out = "" if kind.endswith(WITH_KEY) else load(harness_of(kind)).account(env).key
    return {name: value for name, value in env.items() if name != left_out}


def paid_by(kind: str, env: Mapping[str, str]) -> str:
    account = load(harness_of(kind)).account(env)
    if not account.key:
        return f"paid by {account.name}"
    if kind.endswith(WITH_KEY):
        return f"paid by the key in {account.key}"
    return f"paid by {account.name} ({account.key} is left out; {kind}{WITH_KEY} would bill it)"


def tell_who_pays(client: Client, specs: Iterable[str]) -> None:
    """Say for each harness among these speakers which account its runs are billed to."""
    for kind in dict.fromkeys(split(spec)[0].rpartition("=")[2] for spec in specs):
        if harness_of(kind):
            client.warn(f"Runs on {kind} are {paid_by(kind, client.workspace.env)}.")


def require_key(kind: str, env: Mapping[str, str]) -> None:
    """Refuse a speaker that asks for a key where there is none."""
    name, variable = kind.removesuffix(WITH_KEY), load(harness_of(kind)).api_key
    if name != kind and not env.get(variable):
        fact = f"{variable} is not set." if variable else f"No key is ever kept from {name}."
        raise Refusal("no_key", f"{kind} asks for a key. {fact}", f"Use plain {name}.")

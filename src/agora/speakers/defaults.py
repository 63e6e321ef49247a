"""Save, forget and test the speaker that is used when none is named."""

from typing import Literal

from pydantic import BaseModel

from agora.client.base import Client
from agora.refusal import Refusal
from agora.speakers import config
from agora.speakers.backends import providers
from agora.speakers.budget import Budget
from agora.speakers.choosing import Chooser, require_machines_admin
from agora.speakers.speaker import Failure, Speaker
from agora.speakers.turns import Answer, take
from agora.square.teams.specs import split


class Ready(BaseModel):
    ready: Literal["yes"]


def save(client: Client, spec: str, url: str | None = None, key: str | None = None) -> None:
    """Save the default speaker, with its address and key if given.

    Nothing is saved unless the spec can be chosen with them.
    """
    require_machines_admin(client, "save a speaker")
    chooser, provider = Chooser(client), split(spec)[0]
    preset, saved = providers.PRESETS.get(provider), chooser.config.providers
    if url is not None and not (preset and preset.own):
        fact = "Only custom and ollama take --base-url."
        raise Refusal("bad_argument", fact, "agora llm custom:MODEL --base-url URL")
    if key is not None and not preset:
        raise Refusal("bad_argument", "Only a provider takes a key.", "Drop --key.")
    if url is not None or key is not None:
        url = url or providers.address(provider, chooser.env, chooser.config)
        entry = config.Saved(url=providers.checked_url(url))
        if key is not None:
            entry.key = providers.checked_key(key, "your input")
        elif provider in saved and saved[provider].url == entry.url:
            entry.key = saved[provider].key
        saved[provider] = entry
    chooser.named(spec)
    chooser.config.speaker = spec.strip()
    config.store(client.workspace, chooser.config)


def forget(client: Client) -> None:
    require_machines_admin(client, "forget the saved speaker")
    config.store(client.workspace, config.Config())


def trial(speaker: Speaker) -> Answer[Ready]:
    answer = take(speaker, "trial", "Say that you are ready.", Ready, budget=Budget())
    if isinstance(answer, Failure):
        raise answer.refusal()
    return answer

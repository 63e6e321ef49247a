"""Find a provider's address, and the key that may be sent there."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from agora.client.proxies import proxy_for
from agora.refusal import Refusal
from agora.speakers.config import Config

_URL = re.compile(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?(/[\w./~%:@+-]*)?", re.ASCII | re.I)


class Preset(NamedTuple):
    """A provider's defaults.

    `own` marks a server of the user's: any address may be saved for it, and it may need no key.
    """

    url: str = ""
    url_variable: str = ""
    keys: Sequence[str] = ()
    model: str = ""
    own: bool = False


PRESETS = {
    name: Preset(**entry)
    for name, entry in tomllib.loads(Path(__file__).with_suffix(".toml").read_text()).items()
}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    url: str
    key: str = field(repr=False)
    key_source: str
    proxy: str = field(repr=False)


def endpoint(provider: str, env: Mapping[str, str], config: Config) -> Endpoint:
    """Find a provider's address and key. Environment variables override what was saved."""
    preset, saved = PRESETS[provider], config.providers.get(provider)
    url = address(provider, env, config)
    keys = [(env.get(name, ""), name) for name in preset.keys]
    if saved and saved.url.rstrip("/") == url:
        keys.append((saved.key, "config.json"))
    key, source = next(((key, source) for key, source in keys if key.strip()), ("", ""))
    if not (key or preset.own):
        raise Refusal(
            "no_key",
            f"There is no key for {provider} at {url}.",
            f"Set {preset.keys[0]}, or save one: agora llm {provider} --key",
        )
    return Endpoint(provider, url, key and checked_key(key, source), source, proxy_for(url, env))


def address(provider: str, env: Mapping[str, str], config: Config) -> str:
    preset, saved = PRESETS[provider], config.providers.get(provider)
    if url := env.get(preset.url_variable) or (saved.url if saved else preset.url):
        return checked_url(url)
    raise Refusal(
        "no_address",
        f"{provider} has no address.",
        f"Set {preset.url_variable}, or save one: agora llm {provider}:MODEL --base-url URL",
    )


def checked_url(url: str) -> str:
    if not _URL.fullmatch(url := url.strip().rstrip("/")):
        raise Refusal(  # without the address, which may hold a password
            "bad_address",
            "A model's address is http:// or https://, a host and a path, with no login or query.",
            "Give it as http://127.0.0.1:8080/v1, for example.",
        )
    return url


def checked_key(key: str, source: str) -> str:
    if not re.fullmatch(r"[!-~]+", key := key.strip()):
        fact = f"The key from {source} is empty, or has a space or a character that no key has."
        raise Refusal("bad_key", fact, "Copy it again.")
    return key

"""Where a repository's API is, and which token may be sent there."""

import re
import subprocess
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from agora.git.command import Git
from agora.refusal import Refusal
from agora.text import quoted, storable

HOST = "github.com"
API = "https://api.github.com"
LOOPBACK = ("localhost", "127.0.0.1", "::1")
# The variables in which people keep a token. `gh` reads all four.
TOKENS = ("GITHUB_TOKEN", "GH_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_ENTERPRISE_TOKEN")
REPOSITORY = re.compile(r"[\w-]+/(?!\.+$)[\w.-]+", re.ASCII)
GH_TIMEOUT = 20  # seconds, in which a keyring may have to be unlocked
_SCP = re.compile(r"(?:[^@/:]+@)?([^@/:]+):(?!//)(.*)")


class Unusable(Refusal):
    """A fault that any other request would meet too: no answer, a bad token, a rate limit."""


class Hosted(NamedTuple):
    """A repository as `owner/name`, and its host, with the port of an https address."""

    host: str
    repository: str


class Access(NamedTuple):
    """An API's address, the token for it, and the variables that may name a proxy."""

    api: str
    token: str
    env: Mapping[str, str]

    def __repr__(self) -> str:
        return f"Access({self.api!r})"


def hosted_at(git: Git, remote: str) -> Hosted:
    """Read a remote's address, as `insteadOf` expands it or else as it is written."""
    if not (written := git.ask("config", "--get", f"remote.{remote}.url")):
        step = f"Add it with `git remote add {remote} URL`, or name another in .agora.toml."
        raise Refusal("no_remote", f"This repository has no remote called {remote}.", step)
    for address in (git.ask("remote", "get-url", "--", remote) or "", written):
        if found := parse_remote(address):
            return found
    # The address is left out, since it may hold a password.
    said = f"The address of the remote {remote} does not name a repository on GitHub."
    raise Refusal("no_remote", said, "It must end in HOST/OWNER/NAME, or HOST:OWNER/NAME.")


def parse_remote(address: str) -> Hosted | None:
    scp = _SCP.fullmatch(address)
    try:
        url = urlsplit(f"ssh://{scp[1]}/{scp[2]}" if scp else address)
        port = f":{url.port}" if url.port not in (None, 443) and url.scheme == "https" else ""
    except ValueError:
        return None
    host, name = url.hostname or "", url.path.strip("/").removesuffix(".git")
    if not (re.fullmatch(r"\w[\w.-]*", host, re.ASCII) and REPOSITORY.fullmatch(name)):
        return None
    return Hosted(HOST if host.endswith(f".{HOST}") else host + port, name)


def find_access(env: Mapping[str, str], host: str = HOST) -> Access | None:
    """Find the API of a host, and a token that is meant for it. None if there is no such token.

    A remote's host may be anyone's. So GITHUB_TOKEN goes only to github.com or to GITHUB_API_URL,
    and any other host gets only what `gh` has stored for that very host.
    """
    if given := env.get("GITHUB_API_URL"):
        api = _checked_api(given)
        host = urlsplit(api).netloc.lower()
        host = host if urlsplit(api).path else host.removeprefix("api.")
    elif host == HOST or host.endswith(".ghe.com"):
        api = f"https://api.{host}"
    else:
        api = f"https://{host}/api/v3"
    if not (given or host == HOST):
        env = without_tokens(env)
    token = env.get("GITHUB_TOKEN", "").strip() or _from_gh(env, host)
    if not re.fullmatch(r"[!-~]*", token):
        raise Refusal("bad_token", "GITHUB_TOKEN is not a token.", "Set it again.")
    return Access(api, token, env) if token else None


def require_access(env: Mapping[str, str], host: str = HOST) -> Access:
    if access := find_access(env, host):
        return access
    if host == HOST or env.get("GITHUB_API_URL"):
        step = "Set GITHUB_TOKEN, or log in with `gh auth login`."
        raise Refusal("no_token", "There is no token for GitHub.", step)
    raise Refusal(
        "no_token",
        f"{quoted(storable(host))} is not known to be GitHub, so no token was sent there.",
        f"If it is, run `gh auth login --hostname {host}`, or set GITHUB_TOKEN and GITHUB_API_URL"
        f" (https://{host}/api/v3, or {API} for an SSH alias).",
    )


def without_tokens(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name not in TOKENS}


def _from_gh(env: Mapping[str, str], host: str) -> str:
    try:
        done = subprocess.run(
            ["gh", "auth", "token", "--hostname", host],
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=GH_TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()


def _checked_api(address: str) -> str:
    try:
        url = urlsplit(address := address.strip())
        safe = url.scheme == "https" or (url.scheme == "http" and url.hostname in LOOPBACK)
        plain = safe and url.hostname and url.port != 0 and "@" not in url.netloc
    except ValueError:
        plain = False
    if not plain or re.search(r"[^!-~]|[\\?#]", address):
        fact = "GITHUB_API_URL is not a plain https address, so the token was not sent."
        raise Refusal("bad_url", fact, f"Unset it, or give one such as {API}.")
    return address.rstrip("/")

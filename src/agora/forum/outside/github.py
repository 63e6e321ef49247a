"""Call GitHub's API for the forum, handling paging and rate limits."""

import re
import time
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import quote

import httpx2
from pydantic import AliasPath, BaseModel, Field, TypeAdapter, ValidationError

from agora import __version__
from agora.durations import spoken
from agora.refusal import Refusal
from agora.text import one_line, quoted

API = "https://api.github.com"
MAX_RATE_LIMIT_WAIT = 180  # seconds that one run spends waiting for rate limits
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LAST_EDIT = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) { body lastEditedAt } }
}"""
# An issue's body is in the same answer, but there its quotation marks are escaped.
_GRAPHQL_LIMIT = re.compile(r'(?<!\\)"type"\s*:\s*"RATE_LIMIT')
_TAKES_NO_COMMENTS = re.compile("is locked|Commenting is disabled")
Shape = TypeVar("Shape")


class Comment(BaseModel):
    html_url: str
    body: str | None = None
    login: str = Field("ghost", validation_alias=AliasPath("user", "login"))


class Label(BaseModel):
    name: str


class Issue(Comment):
    number: int
    state: str = "open"
    state_reason: str | None = None
    labels: list[Label] = []
    comments: int | None = None
    pull_request: object = None


class Event(BaseModel):
    event: str
    created_at: datetime
    login: str = Field("ghost", validation_alias=AliasPath("actor", "login"))
    label: Label | None = None


class Edit(BaseModel):
    body: str = Field(validation_alias=AliasPath("data", "repository", "issue", "body"))
    at: datetime | None = Field(
        validation_alias=AliasPath("data", "repository", "issue", "lastEditedAt")
    )


class _Access(BaseModel):
    permission: str


class GitHub:
    def __init__(
        self,
        repository: str,
        env: Mapping[str, str],
        *,
        max_wait: float = MAX_RATE_LIMIT_WAIT,
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], object] = time.sleep,
    ) -> None:
        self.repository = checked_repository(repository)
        self._api = _checked_api(env.get("GITHUB_API_URL") or API)
        self._issues = f"{self._api}/repos/{repository}/issues"
        self._wait_left, self._clock, self._sleep = max_wait, clock, sleep
        if not re.fullmatch(r"[!-~]+", token := env["GITHUB_TOKEN"].strip()):
            raise Refusal("bad_token", "GITHUB_TOKEN is not a token.", "Set it again.")
        self._http = httpx2.Client(
            headers={
                "Accept": "application/vnd.github+json",
                "Authorization": f"Bearer {token}",
                "User-Agent": f"agora/{__version__}",
                "X-GitHub-Api-Version": "2022-11-28",
            },
            timeout=30,
            follow_redirects=True,  # a repository that was renamed
            event_hooks={"request": [self._stay_on_host]},
        )

    def close(self) -> None:
        self._http.close()

    def issues(self, **filters: str) -> list[Issue]:
        """List the issues, oldest first, without the pull requests that GitHub lists among them."""
        found = self._all(self._issues, Issue, sort="created", direction="asc", **filters)
        return [issue for issue in found if issue.pull_request is None]

    def comments(self, number: int) -> list[Comment]:
        return self._all(f"{self._issues}/{number}/comments", Comment)

    def events(self, number: int) -> list[Event]:
        return self._all(f"{self._issues}/{number}/events", Event)

    def last_edit(self, number: int) -> Edit:
        """Fetch an issue's body and the time of its last edit, which only GraphQL gives."""
        owner, name = self.repository.split("/")
        query = {"query": _LAST_EDIT, "variables": {"owner": owner, "name": name, "number": number}}
        url = f"{self._api.removesuffix('/v3')}/graphql"  # Enterprise Server's REST is /api/v3
        return _read(self._send("POST", url, query), Edit)

    def is_maintainer(self, login: str) -> bool:
        """Return whether a user has write or admin access to the repository.

        GitHub reports the role maintain as write, and triage as read.
        """
        url = f"{self._api}/repos/{self.repository}/collaborators/{quote(login, '')}/permission"
        try:
            return _read(self._send("GET", url), _Access).permission in ("admin", "write")
        except Refusal as refusal:
            if refusal.code != "not_on_github":
                raise
            return False

    def open_issue(self, title: str, body: str) -> Issue:
        return _read(self._send("POST", self._issues, {"title": title, "body": body}), Issue)

    def comment(self, number: int, body: str) -> None:
        self._send("POST", f"{self._issues}/{number}/comments", {"body": body})

    def close_issue(self, number: int) -> None:
        done = {"state": "closed", "state_reason": "completed"}
        self._send("PATCH", f"{self._issues}/{number}", done)

    def _all(self, url: str, shape: type[Shape], **filters: str) -> list[Shape]:
        """Fetch every page of a list.

        All are read before anything is done, since closing an issue shifts the rest.
        """
        found: list[Shape] = []
        seen = set()
        page: str | None = str(httpx2.URL(url, params={"per_page": "100", **filters}))
        while page and page not in seen:
            seen.add(page)
            response = self._send("GET", page)
            found += _read(response, list.__class_getitem__(shape))
            page = response.links.get("next", {}).get("url")
        return found

    def _send(self, method: str, url: str, body: object = None) -> httpx2.Response:
        """Send a request, waiting out rate limits.

        Only a rate-limited request is sent again: one whose answer was lost may have posted a
        comment.
        """
        tries = 0
        while True:
            try:
                response = self._http.request(method, url, json=body)
            except (httpx2.HTTPError, httpx2.InvalidURL) as fault:
                fact = f"No answer from {self._api}: {one_line(str(fault))}."
                raise Refusal("github_failed", fact, "Try again later.") from None
            if (wait := self._rate_limit(response, tries)) is None:
                break
            if wait > self._wait_left:
                fact = f"GitHub's rate limit holds for another {spoken(wait)}."
                raise Refusal("rate_limited", fact, "Try again then.", retry_after=wait)
            self._wait_left -= wait
            self._sleep(wait)
            tries += 1
        if response.is_success:
            return response
        status = response.status_code
        if status == 403 and _TAKES_NO_COMMENTS.search(said := _message(response)):
            fact = f"GitHub rejected the comment at {response.url.path}: {said}."
            raise Refusal("issue_locked", fact, "Unlock the issue.")
        raise Refusal(
            "not_on_github" if status in (404, 410) else "github_failed",
            f"GitHub answered {method} {response.url.path} with {status} {_message(response)}.",
            "Try again later."
            if status >= 500
            else f"Check that GITHUB_TOKEN may read and write the issues of {self.repository}.",
        )

    def _rate_limit(self, response: httpx2.Response, tries: int) -> float | None:
        """Return the seconds to wait if a rate limit rejected the request, else None."""
        headers = response.headers
        in_graphql = response.url.path.endswith("/graphql") and _GRAPHQL_LIMIT.search(response.text)
        if response.status_code not in (403, 429) and not in_graphql:
            return None
        if headers.get("retry-after", "").isdecimal():
            return max(int(headers["retry-after"]), 2.0**tries)
        reset = headers.get("x-ratelimit-reset", "")
        if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            return max(int(reset) - self._clock() + 1, 2.0**tries)
        limited = in_graphql or response.status_code == 429 or "rate limit" in response.text.lower()
        return 60 * 2.0**tries if limited else None

    def _stay_on_host(self, request: httpx2.Request) -> None:
        """Refuse a request to any host but the API's.

        A Link header and a redirect name the next address, and the token would go with it.
        """
        api = httpx2.URL(self._api)
        if (request.url.scheme, request.url.netloc) != (api.scheme, api.netloc):
            fact = f"{self._api} pointed to another host, {quoted(request.url.netloc.decode())}."
            raise Refusal("github_failed", fact, "Check GITHUB_API_URL.")


def checked_repository(name: str) -> str:
    """Return the name if it has the form `owner/name`, and refuse otherwise.

    It becomes part of a path, and may come from a site's index.
    """
    if not re.fullmatch(r"[\w-]+/(?!\.+$)[\w.-]+", name, re.ASCII):
        fact = f"{quoted(name)} does not name a repository on GitHub."
        raise Refusal("no_repository", fact, 'Put repository = "owner/name" in forum.toml.')
    return name


def _checked_api(address: str) -> str:
    try:
        url = httpx2.URL(address)
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.userinfo or not (url.scheme == "https" or url.host in _LOOPBACK):
        fact = "GITHUB_API_URL is not a plain https address, so the token was not sent."
        raise Refusal("bad_url", fact, f"Unset it, or give one such as {API}.")
    return address.rstrip("/")


def _read(response: httpx2.Response, shape: type[Shape] | Any) -> Shape:
    try:
        read: Shape = TypeAdapter(shape).validate_json(response.content)
    except ValidationError:
        fact = f"The answer to {response.url.path} is not what GitHub documents."
        raise Refusal("github_failed", fact, "Check GITHUB_API_URL, or try again.") from None
    return read


def _message(response: httpx2.Response) -> str:
    try:
        return quoted(str(response.json()["message"]), 200)
    except (ValueError, KeyError, TypeError):
        return response.reason_phrase

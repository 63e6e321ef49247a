"""Calling GitHub's API for one repository: paging, conditional requests and rate limits."""

import re
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import httpx2
from pydantic import AliasPath, BaseModel, Field, TypeAdapter

from agora import __version__
from agora.client import proxies
from agora.durations import spoken
from agora.refusal import Refusal
from agora.shipping.github.hosts import LOOPBACK, Access, Unusable
from agora.text import one_line, quoted

MAX_RATE_LIMIT_WAIT = 180  # seconds that one run spends waiting for rate limits
TIMEOUT = 30  # seconds of silence
PER_PAGE = 100  # the most that GitHub gives
CACHED = 500  # answers
DOWNLOAD = 120  # seconds for a whole file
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
    title: str = ""
    state: str = "open"
    state_reason: str | None = None
    labels: list[Label] = []
    comments: int | None = None
    pull_request: object = None


class _Permission(BaseModel):
    permission: str


class Api:
    """A GET that was made before is conditional, and costs no quota if nothing has changed."""

    def __init__(
        self,
        repository: str,
        access: Access,
        *,
        max_wait: float = MAX_RATE_LIMIT_WAIT,
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], object] = time.sleep,
    ) -> None:
        self.repository = repository
        self.api, self._token, self._env = access
        self.url = f"{self.api}/repos/{repository}"
        self._wait_left, self._clock, self._sleep = max_wait, clock, sleep
        self._cache: dict[str, httpx2.Response] = {}
        self._http = httpx2.Client(
            headers={
                "Accept": "application/vnd.github+json",
                "Authorization": f"Bearer {access.token}",
                "User-Agent": f"agora/{__version__}",
                "X-GitHub-Api-Version": "2022-11-28",
            },
            timeout=TIMEOUT,
            event_hooks={"request": [self._stay_on_host]},
            transport=self._transport(self.api),
        )

    def close(self) -> None:
        self._http.close()

    def issue(self, number: int) -> Issue:
        return self.get(f"{self.url}/issues/{number}", Issue)

    def is_maintainer(self, login: str) -> bool:
        """Return whether a user has write or admin access to the repository.

        GitHub reports the role maintain as write, and triage as read.
        """
        url = f"{self.url}/collaborators/{quote(login, '')}/permission"
        try:
            return self.get(url, _Permission).permission in ("admin", "write")
        except Refusal as refusal:
            if refusal.code != "not_on_github":
                raise
            return False

    def redacted(self, text: str) -> str:
        """Take the token out of a text that is about to be stored."""
        return text.replace(self._token, "***")

    def get(self, url: str, shape: type[Shape]) -> Shape:
        return read(self._get(url)[0], shape)

    def all(self, url: str, shape: type[Shape], under: str = "", **filters: str) -> list[Shape]:
        """Fetch every page of a list, which may lie `under` a key of the answer.

        All are read before anything is done, since closing an issue shifts the rest.
        """
        found: list[Shape] = []
        seen = set()
        page: str | None = str(httpx2.URL(url, params={"per_page": PER_PAGE, **filters}))
        while page and page not in seen:
            seen.add(page)
            response, unchanged = self._get(page)
            items: list[Shape] = read(response, list.__class_getitem__(shape), under)
            found += items
            following = response.links.get("next", {}).get("url")
            # A full last page keeps its ETag when a new page comes after it.
            if not following and unchanged and len(items) >= PER_PAGE:
                following = str(httpx2.URL(page).copy_set_param("page", len(seen) + 1))
            page = following
        return found

    def tail(self, url: str, most: int) -> bytes:
        """Fetch the last bytes of a file that the API redirects to. Its host gets no token."""
        response = self.send("GET", url, follow=False)
        if not response.next_request:
            return response.content[-most:]
        target, local = str(response.next_request.url), _is_loopback(self.api)
        if not (target.startswith("https://") or (local and _is_loopback(target))):
            fact = f"{self.api} pointed to a file that is not served over https."
            raise Refusal("github_failed", fact, "Check GITHUB_API_URL.")
        end = b""
        for chunk in self._download(target):
            end = (end + chunk)[-most:]
        return end

    def send(
        self, method: str, url: str, body: object = None, *, etag: str = "", follow: bool = True
    ) -> httpx2.Response:
        """Send a request, waiting out rate limits, and `follow` a repository that was renamed.

        Only a rate-limited request is sent again: one whose answer was lost may have posted a
        comment.
        """
        tries, headers = 0, {"If-None-Match": etag} if etag else {}
        while True:
            try:
                response = self._http.request(
                    method, url, json=body, headers=headers, follow_redirects=follow
                )
            except (httpx2.HTTPError, httpx2.InvalidURL) as fault:
                fact = f"No answer from {self.api}: {one_line(str(fault))}."
                raise Unusable("github_failed", fact, "Try again later.") from None
            if (wait := self._rate_limit(response, tries)) is None:
                break
            if wait > self._wait_left:
                fact = f"GitHub's rate limit holds for another {spoken(wait)}."
                raise Unusable("rate_limited", fact, "Try again then.", retry_after=wait)
            self._wait_left -= wait
            self._sleep(wait)
            tries += 1
        status = response.status_code
        if response.is_success or (etag and status == 304) or response.next_request:
            return response
        said = self.redacted(_message(response))
        if status == 403 and _TAKES_NO_COMMENTS.search(said):
            fact = f"GitHub rejected the comment at {response.url.path}: {said}."
            raise Refusal("issue_locked", fact, "Unlock the issue.")
        step = f"Check that GITHUB_TOKEN, or else gh's login, may do that in {self.repository}."
        fact = f"GitHub answered {method} {response.url.path} with {status} {said}."
        if status in (404, 410):
            raise Refusal("not_on_github", fact, step)
        if status == 401:
            raise Unusable("github_failed", fact, step)
        step = "Try again later." if status >= 500 else "Fix that." if status == 422 else step
        raise Refusal("github_failed", fact, step)

    def _get(self, url: str) -> tuple[httpx2.Response, bool]:
        """Give the answer, and whether it is the same as the last time."""
        last = self._cache.get(url)
        response = self.send("GET", url, etag=last.headers["etag"] if last else "")
        unchanged = response.status_code == 304
        response = last if last and unchanged else response
        self._cache.pop(url, None)  # so that the oldest is the one that was used longest ago
        if "etag" in response.headers:
            self._cache[url] = response
        if len(self._cache) > CACHED:
            del self._cache[next(iter(self._cache))]
        return response, unchanged

    def _transport(self, url: str) -> httpx2.HTTPTransport:
        return proxies.transport(proxies.proxy_for(url, self._env))

    def _download(self, url: str) -> Iterator[bytes]:
        """Yield a file's content. No error names its address, which is signed."""
        deadline, why = time.monotonic() + DOWNLOAD, "it took too long"
        try:
            http = httpx2.Client(timeout=TIMEOUT, transport=self._transport(url))
            with http, http.stream("GET", url) as got:
                if got.is_success:
                    for chunk in got.iter_bytes():
                        if time.monotonic() > deadline:
                            break
                        yield chunk
                    else:
                        return
                else:
                    why = f"its host answered {got.status_code}"
        except httpx2.HTTPError as fault:
            why = type(fault).__name__
        raise Refusal("github_failed", f"A download from GitHub failed: {why}.", "Try again later.")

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
        api = httpx2.URL(self.api)
        if (request.url.scheme, request.url.netloc) != (api.scheme, api.netloc):
            fact = f"{self.api} pointed to another host, {quoted(request.url.netloc.decode())}."
            raise Refusal("github_failed", fact, "Check GITHUB_API_URL.")


def read(response: httpx2.Response, shape: type[Shape] | Any, under: str = "") -> Shape:
    try:
        content = response.json()
        found: Shape = TypeAdapter(shape).validate_python(content[under] if under else content)
    except (ValueError, KeyError, TypeError):  # pydantic raises the first too
        fact = f"The answer to {response.url.path} is not what GitHub documents."
        raise Refusal("github_failed", fact, "Check GITHUB_API_URL, or try again.") from None
    return found


def _is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in LOOPBACK


def _message(response: httpx2.Response) -> str:
    """What GitHub says is wrong. For a 422 the reasons are in `errors`."""
    try:
        content = response.json()
        errors = [
            error if isinstance(error, str) else error.get("message") or _field_error(error)
            for error in content.get("errors", ())
        ]
        return quoted(": ".join([str(content["message"]), *errors]), 300)
    except (ValueError, KeyError, TypeError, AttributeError):
        return response.reason_phrase


def _field_error(error: dict[str, str]) -> str:
    return f"{error.get('field', 'a field')} is {error['code']}"

"""Call a model behind an HTTP API. The two dialects differ only in the request and the reply."""

import json
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, NamedTuple

from agora.client import proxies
from agora.harnesses.headless import ServiceError
from agora.speakers import errors
from agora.speakers.backends.providers import Endpoint
from agora.speakers.budget import LONGEST, estimate
from agora.speakers.speaker import Failure, Reply, Schema, Usage, introduction, with_schema
from agora.text import listed, one_line, storable

LIST_TIMEOUT = 10.0  # seconds for the list of models
_ABOUT_SCHEMA = re.compile("schema|json|response_format|output_config|grammar", re.IGNORECASE)
ROOMIEST = 32_000  # tokens for a reply, once a shorter one was cut off
SMALLEST = 256  # tokens; a reply with less room would only be cut off
_PER_MINUTE = re.compile(r"Request too large .*?Limit (\d+), Requested (\d+)")
_PER_REPLY = re.compile(r"max_tokens: \d+ > (\d+)")
_OF_A_PROXY = (403, 407, 502, 503, 504)
_NEW_DAY = "It resets at 12am (America/Los_Angeles)."  # for Google's daily quotas


class Completion(NamedTuple):
    """The text and the usage of one response.

    `unfinished` is the endpoint's reason, if it did not let the model finish: "length" if the
    reply had no more room. `refusal` is set if the model or a filter declined.
    """

    text: str
    usage: Usage
    unfinished: str
    refusal: str = ""


class Model(ABC):
    mock = False
    session = ""
    longest: int | None = None
    sdk: Any
    client: Any

    def __init__(self, endpoint: Endpoint, name: str) -> None:
        self.endpoint = endpoint
        self.name = name
        self.label = f"{endpoint.provider}:{name}"
        self.constrained = True  # until the endpoint turns a schema down
        self.wanted = LONGEST
        self._most = ROOMIEST  # what `wanted` may grow to
        self.limited = False  # whether to name a limit even where the budget sets none

    @property
    def limit(self) -> int | None:
        """The most tokens to ask for, or None while the endpoint's own default will do."""
        if self.longest:
            return min(self.longest, self.wanted)
        return self.wanted if self.limited else None

    @abstractmethod
    def request(self, system: str, prompt: str, schema: Schema | None, timeout: float) -> Any:
        """Send one request, and return the SDK's raw response.

        Compatible servers stray too far from the SDK's types.
        """

    @abstractmethod
    def read(self, body: Any) -> Completion: ...

    def require_whole(self, role: str, prompt: str, body: Any, timeout: float) -> None:  # noqa: B027
        """Raise if the response shows that the model read only a part of the prompt."""

    def say(self, role: str, prompt: str, schema: Schema, timeout: float) -> Reply:
        prompt = storable(with_schema(prompt, schema))
        try:
            response = self.request(
                introduction(role), prompt, schema if self.constrained else None, timeout
            ).http_response
        except self.sdk.APITimeoutError:
            raise Failure("timeout", f"It was silent for {timeout:.3g} s.") from None
        except self.sdk.APIConnectionError as error:
            why = self._redacted(str(error.__cause__))
            detail = (
                f"Cannot reach {self.endpoint.url}{proxies.through(self.endpoint.proxy)}: {why}"
            )
            raise Failure("crashed", detail, retry_after=0) from None
        except self.sdk.APIStatusError as error:
            raise self._failure(error.response, prompt) from None
        try:
            completion = self.read(body := response.json())
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._failure(response, prompt) from None
        if completion.refusal:
            detail = f"It declined to answer: {one_line(completion.refusal, 300)}"
            raise Failure("refused", detail, completion.usage)
        self.require_whole(role, prompt, body, timeout)
        if completion.unfinished == "length" and self.limit:  # thinking may have taken it all
            self.wanted = min(4 * self.wanted, self._most)
        if completion.unfinished:
            detail = f"The endpoint ended the reply early ({completion.unfinished})."
            raise Failure("cut_off", detail, completion.usage)
        model = one_line(str(body.get("model") or self.name), 100)
        return Reply(completion.text, completion.usage, f"{self.endpoint.provider}:{model}")

    def adapt(self, said: str) -> bool:
        """Leave out of later requests what the endpoint complains of. False if that is nothing."""
        if self.constrained and _ABOUT_SCHEMA.search(said):
            self.constrained = False
            return True
        return False

    def _failure(self, response: Any, prompt: str) -> Failure:
        error = _error(response)
        status = error.status
        by = proxies.through(self.endpoint.proxy) if status in _OF_A_PROXY else ""
        detail = f"HTTP {status}{by}: {one_line(self._redacted(error.message), 300)}"
        if found := _PER_REPLY.search(error.message):
            self.wanted = self._most = int(found[1])
            return Failure("crashed", detail, retry_after=0)
        if found := _PER_MINUTE.search(error.message):
            # Such a limit counts the prompt together with the most that the reply may have.
            most, asked = map(int, found.groups())
            room = most - (asked - self.limit if self.limit else min(asked, estimate(prompt)))
            if room < SMALLEST:
                return Failure("prompt_too_long", detail)
            # Half, so that one request does not take all of a minute's tokens.
            self.wanted, self._most, self.limited = max(room // 2, min(room, 1024)), room, True
            return Failure("crashed", detail, retry_after=0)
        failure = errors.failure(error, detail)
        if failure.cause == "unknown_model":
            return Failure(failure.cause, f"{detail} {self._listing()}")
        crashed = failure.cause == "crashed"
        adapted = crashed and status in (400, 422, 500) and self.adapt(response.text)
        passes = adapted or failure.cause == "rate_limited" or status == 408 or status >= 500
        failure.retry_after = failure.wait if passes else None
        return failure

    def _listing(self) -> str:
        from difflib import get_close_matches

        try:
            names = [str(model.id) for model in self.client.models.list(timeout=LIST_TIMEOUT).data]
        except (self.sdk.APIError, ValueError, TypeError, AttributeError):
            names = []
        if not names:
            return f"{self.endpoint.url} lists no models: is that the API's address?"
        nearest = get_close_matches(self.name, names, n=len(names), cutoff=0)
        return self._redacted(f"The endpoint lists: {listed(nearest, 12)}.")

    def _redacted(self, said: str) -> str:
        return errors.without([self.endpoint.key], said)


def _error(response: Any) -> ServiceError:
    """Read an error response.

    Gemini wraps its error in a list, and OpenRouter may send one under HTTP 200.
    """
    status, said, codes = response.status_code, response.text, []
    retry_after = response.headers.get("retry-after", "")
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        body = json.loads(said)
        error = (body[0] if isinstance(body, list) else body)["error"]
        said = error if isinstance(error, str) else str(error["message"])
        codes = [error.get(name) for name in ("code", "type", "status")]
        status = int(error["code"]) if status == 200 else status
        details = {key: value for detail in error["details"] for key, value in detail.items()}
        if any("PerDay" in each.get("quotaId", "") for each in details.get("violations", ())):
            # Its delay, in the details and in the message, is then often only the minute's rest.
            said = f"{said.partition('Please retry')[0].strip()} {_NEW_DAY}"
        else:
            retry_after = retry_after or details["retryDelay"].removesuffix("s")
    return ServiceError(said, status, codes, retry_after)

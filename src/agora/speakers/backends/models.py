"""Call a model behind an HTTP API. The two dialects differ only in the request and the reply."""

import json
import math
import re
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from agora.speakers import errors
from agora.speakers.backends.providers import Endpoint
from agora.speakers.speaker import Failure, Reply, Schema, Usage, introduction, with_schema
from agora.text import listed, one_line, storable

LIST_TIMEOUT = 10.0  # seconds for the list of models
_ABOUT_SCHEMA = re.compile("schema|json|response_format|output_config|grammar", re.IGNORECASE)


class Completion(NamedTuple):
    """The text and the usage of one response.

    `unfinished` is the endpoint's reason, if it did not let the model finish.
    """

    text: str
    usage: Usage
    unfinished: str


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

    @abstractmethod
    def request(self, system: str, prompt: str, schema: Schema | None, timeout: float) -> Any:
        """Send one request, and return the SDK's raw response.

        Compatible servers stray too far from the SDK's types.
        """

    @abstractmethod
    def read(self, body: Any) -> Completion: ...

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
            detail = f"Cannot reach {self.endpoint.url}: {why}"
            raise Failure("crashed", detail, retry_after=0) from None
        except self.sdk.APIStatusError as error:
            raise self._refused(error.response) from None
        try:
            completion = self.read(body := response.json())
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._refused(response) from None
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

    def _refused(self, response: Any) -> Failure:
        status, said = _error(response)
        cause = errors.cause(response.text, status)
        detail = f"HTTP {status}: {one_line(self._redacted(said), 300)}"
        if cause == "unknown_model":
            detail += f" {self._listing()}"
        adapted = cause == "crashed" and status in (400, 422, 500) and self.adapt(response.text)
        if adapted or cause == "rate_limited" or status == 408 or status >= 500:
            wait = _seconds(response.headers.get("retry-after", ""))
            detail += f" It asks for a wait of {wait:.0f} s." if wait >= 1 else ""
            return Failure(cause, detail, retry_after=wait)
        return Failure(cause, detail)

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


def _error(response: Any) -> tuple[int, str]:
    """Extract the status and the message from an error response.

    Gemini wraps its error in a list, and OpenRouter may send one under HTTP 200.
    """
    status, said = response.status_code, response.text
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        body = json.loads(said)
        error = (body[0] if isinstance(body, list) else body)["error"]
        said = error if isinstance(error, str) else str(error["message"])
        status = int(error["code"]) if status == 200 else status
    return status, said


def _seconds(retry_after: str) -> float:
    """Parse a Retry-After header, which holds seconds or a date, into seconds."""
    with suppress(ValueError):
        return max(0.0, seconds) if math.isfinite(seconds := float(retry_after)) else 0
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0

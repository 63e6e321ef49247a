"""Call a model through OpenAI's chat completions, as most providers and local servers allow."""

from contextlib import suppress
from typing import Any

import openai

from agora.client import proxies
from agora.speakers.backends.models import Completion, Model
from agora.speakers.backends.providers import Endpoint
from agora.speakers.speaker import Failure, Schema, Usage, introduction, resolved
from agora.text import size

_PLAIN_HEADERS = {
    *("host", "accept", "content-type", "content-length", "user-agent"),
    "x-stainless-raw-response",  # the SDK's note to itself
}
_LONGEST_TEXT = 1200  # llama.cpp cannot build the grammar of a much larger maxLength
_PADDING = " 1" * 32
_RAISE_THE_CONTEXT = (
    "Ollama cut the prompt to {:,} tokens, to fit its context. Raise that in its app's settings,"
    " or start it with: OLLAMA_CONTEXT_LENGTH=32768 ollama serve"
)


class OpenAIModel(Model):
    sdk = openai

    def __init__(self, endpoint: Endpoint, name: str) -> None:
        super().__init__(endpoint, name)
        official = endpoint.provider == "openai"
        self.limit_field = "max_completion_tokens" if official else "max_tokens"
        hooks = {"request": [] if official else [self._only_its_own_key]}
        self.client = openai.OpenAI(
            api_key=endpoint.key or "none",
            base_url=endpoint.url,
            max_retries=0,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                event_hooks=hooks,
                transport=proxies.transport(endpoint.proxy),
            ),
        )
        self.create = self.client.chat.completions.with_raw_response.create

    def request(self, system: str, prompt: str, schema: Schema | None, timeout: float) -> Any:
        options: dict[str, Any] = {self.limit_field: self.limit} if self.limit else {}
        if schema:
            shape = {"name": "answer", "schema": _strict(schema, schema), "strict": True}
            options["response_format"] = {"type": "json_schema", "json_schema": shape}
        return self._send(system, prompt, timeout, **options)

    def _send(self, system: str, prompt: str, timeout: float, **options: Any) -> Any:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
        return self.create(model=self.name, messages=messages, timeout=timeout, **options)

    def read(self, body: Any) -> Completion:
        choice, usage = body["choices"][0], body.get("usage") or {}
        reason = str(choice.get("finish_reason"))
        filtered = reason if reason.startswith("content_filter") else ""  # Gemini adds its ground
        message = {} if filtered else choice["message"]
        text, refusal = message.get("content") or "", str(message.get("refusal") or filtered)
        if not isinstance(text, str):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        sent, got, total = (
            int(usage.get(f"{kind}_tokens") or 0) for kind in ("prompt", "completion", "total")
        )
        unfinished = reason if reason in ("length", "error") else ""
        # Some providers count reasoning in the total alone.
        return Completion(text, Usage(1, sent, max(got, total - sent)), unfinished, refusal)

    def require_whole(self, role: str, prompt: str, body: Any, timeout: float) -> None:
        """Find out whether Ollama has cut the prompt to fit its context, which it does not say.

        The count of tokens only gives a hint. It is sure once a longer prompt counts no more.
        """
        if self.endpoint.provider != "ollama" and body.get("system_fingerprint") != "fp_ollama":
            return
        usage = self.read(body).usage
        read = usage.input_tokens
        at_a_window = min(read % 1024, -read % 1024) <= 8
        if read < 1000 or not (at_a_window or size(prompt) > 5 * read):
            return
        with suppress(openai.APIError, ValueError, LookupError, TypeError, AttributeError):
            again = self._send(introduction(role), prompt + _PADDING, timeout, max_tokens=1)
            if self.read(again.http_response.json()).usage.input_tokens == read:
                raise Failure("prompt_too_long", _RAISE_THE_CONTEXT.format(read), usage)

    def adapt(self, said: str) -> bool:
        if self.limit_field == "max_tokens" and "'max_completion_tokens' instead" in said:
            self.limit_field = "max_completion_tokens"
            return True
        return super().adapt(said)

    def _only_its_own_key(self, request: Any) -> None:
        """Strip a request down to the plain headers and this endpoint's key.

        The SDK fills headers from OPENAI_* variables, which are not for another provider.
        """
        for header in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[header]
        if self.endpoint.key:
            request.headers["authorization"] = f"Bearer {self.endpoint.key}"


def _strict(part: Schema, schema: Schema) -> Schema:
    """Convert a schema to OpenAI's strict mode.

    That wants every field required, no others, no defaults, and a `$ref` alone.
    """
    part = dict(resolved(part, schema) if len(part) > 1 else part)
    part.pop("default", None)
    if part.get("maxLength", 0) > _LONGEST_TEXT:
        del part["maxLength"]
    for key in {"properties", "$defs"} & part.keys():
        part[key] = {name: _strict(inner, schema) for name, inner in part[key].items()}
    if "properties" in part:
        part |= {"required": list(part["properties"]), "additionalProperties": False}
    if "items" in part:
        part["items"] = _strict(part["items"], schema)
    if "anyOf" in part:
        part["anyOf"] = [_strict(inner, schema) for inner in part["anyOf"]]
    return part

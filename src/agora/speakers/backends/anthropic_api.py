"""Call a model through Anthropic's Messages API."""

from contextlib import suppress
from typing import Any

import anthropic

from agora.client import proxies
from agora.speakers.backends.models import Completion, Model
from agora.speakers.backends.providers import Endpoint
from agora.speakers.speaker import Schema, Usage

_INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class AnthropicModel(Model):
    sdk = anthropic

    def __init__(self, endpoint: Endpoint, name: str) -> None:
        super().__init__(endpoint, name)
        self.limited = True  # the API has no default
        self.client = anthropic.Anthropic(
            api_key=endpoint.key,
            base_url=endpoint.url,
            max_retries=0,
            # A redirect would take the key's header to the other address.
            http_client=anthropic.DefaultHttpxClient(
                follow_redirects=False, transport=proxies.transport(endpoint.proxy)
            ),
        )
        self.create = self.client.messages.with_raw_response.create

    def request(self, system: str, prompt: str, schema: Schema | None, timeout: float) -> Any:
        options = {}
        if schema:
            with suppress(ValueError):  # a shape that the API cannot enforce is still in the prompt
                shape = {"type": "json_schema", "schema": anthropic.transform_schema(schema)}
                options["output_config"] = {"format": shape}
        return self.create(
            model=self.name,
            max_tokens=self.limit,
            system=system,
            messages=[{"role": "user", "content": prompt}],
            timeout=timeout,
            **options,
        )

    def read(self, body: Any) -> Completion:
        text = "".join(block["text"] for block in body["content"] if block["type"] == "text")
        usage, reason = body.get("usage") or {}, body.get("stop_reason")
        sent = sum(int(usage.get(kind) or 0) for kind in _INPUT)
        spent = Usage(1, sent, int(usage.get("output_tokens") or 0))
        if reason == "refusal":
            why = (body.get("stop_details") or {}).get("explanation")
            return Completion(text, spent, "", str(why or "It gave no reason."))
        unfinished = "" if reason in ("end_turn", "stop_sequence", None) else str(reason)
        return Completion(text, spent, "length" if reason == "max_tokens" else unfinished)

"""A scripted model on loopback, which answers as OpenAI's API does and as Anthropic's.

    with Models(lambda request: {"vote": "A" if request.role == "planner" else "B"}) as models:
        machine.run("summarize", "--speaker", "custom:any", **models.env)

The script gets each `Request`, in a thread of its own. It returns the reply's text, an object to
send as JSON, a `Said` or an `Error`. `models.hang()` keeps it silent until the server closes.
"""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

KEY = "sk-dummy-0123456789"


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def model(self):
        return self.body["model"]

    @property
    def role(self):
        system = self.body.get("system") or self.body["messages"][0]["content"]
        return system.removeprefix("Your role: ")

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def schema(self):
        return json.loads(self.prompt.rpartition("\n")[2])

    @property
    def constrained(self):
        return "response_format" in self.body or "output_config" in self.body

    @property
    def sent_back(self):
        return "was sent back" in self.prompt


class Said(NamedTuple):
    """`tokens` are those in and out; None reports no usage."""

    text: str | None
    reasoning: str = ""
    cut_off: bool = False
    tokens: tuple | None = (100, 20)
    model: str = ""
    refusal: str = ""


class Error(NamedTuple):
    """`body` replaces the usual shape of an error."""

    status: int
    message: str = "It failed."
    code: str = ""
    retry_after: object = None
    body: object = None


def in_turn(*replies):
    """A script that gives these replies in order, and then the last one for ever."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


class Models(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, script=None, listed=("small", "large")):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.listed = listed
        self.requests = []
        self.faults = []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {"AGORA_BASE_URL": f"{self.url}/v1", "AGORA_API_KEY": KEY}
        self.anthropic_env = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def hang(self):
        self.closing.wait()
        return ""

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()
        if self.faults:
            raise self.faults[0]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(200, {"data": [{"id": name} for name in self.server.listed], "has_more": False})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.requests.append(request)
        try:
            reply = self.server.script(request)
        except Exception as fault:
            self.server.faults.append(fault)
            reply = Error(401, f"The script raised {fault!r}")
        if isinstance(reply, Error):
            error = {"message": reply.message, "code": reply.code, "type": reply.code}
            return self.send(reply.status, reply.body or {"error": error}, reply.retry_after)
        if not isinstance(reply, Said):
            reply = Said(reply if isinstance(reply, str) else json.dumps(reply))
        shaped = _anthropic if self.path.endswith("/messages") else _openai
        return self.send(200, {"id": "1", "model": reply.model or request.model, **shaped(reply)})

    def send(self, status, body, retry_after=None):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        with suppress(OSError):  # the caller may have given up
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(content)))
            if retry_after is not None:
                self.send_header("retry-after", str(retry_after))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


def _openai(said):
    message = {"role": "assistant", "content": said.text, "reasoning_content": said.reasoning}
    message["refusal"] = said.refusal or None
    choice = {"index": 0, "message": message, "finish_reason": "length" if said.cut_off else "stop"}
    return {"choices": [choice], "usage": _usage(said, "prompt_tokens", "completion_tokens")}


def _anthropic(said):
    thinking = [{"type": "thinking", "thinking": said.reasoning}] if said.reasoning else []
    return {
        "type": "message",
        "role": "assistant",
        "content": thinking + ([{"type": "text", "text": said.text}] if said.text else []),
        "stop_reason": "refusal" if said.refusal else "max_tokens" if said.cut_off else "end_turn",
        "stop_details": {"type": "refusal", "explanation": said.refusal} if said.refusal else None,
        "usage": _usage(said, "input_tokens", "output_tokens"),
    }


def _usage(said, *names):
    return said.tokens and dict(zip(names, said.tokens, strict=True))

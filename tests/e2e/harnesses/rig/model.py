"""A model on loopback that follows a script and remembers what it was sent."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from . import wire
from .steps import Call, Limit, Say


class Model:
    """`requests` holds the text of each request of a turn, and `bodies` its JSON.

    Request 0 carries the prompt and is answered by step 0; request 1 carries that step's
    result. Functions in a script use no request, and the count runs on across turns. A request
    repeats the conversation so far, so `requests[-1].count(text)` is how often a text was
    delivered. When the script has run out, the answer is "done". Requests for a title or a
    summary use no step and are not kept; a subagent's requests are like any other.
    """

    def __init__(self, translate):
        self.translate = translate
        self.steps = deque()
        self.requests = []
        self.bodies = []
        self.last = Say("")
        self.faults = []
        self.lock = threading.Lock()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.model = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def script(self, *steps):
        """Add steps, for example for a turn that a wake will start."""
        self.steps.extend(steps)

    def heard(self, text):
        """The number of the first request that held this text. Fails if none did."""
        found = [number for number, request in enumerate(self.requests) if text in request]
        assert found, f"{text!r} is in none of {len(self.requests)} requests"
        return found[0]

    def has_heard(self, text):
        return any(text in request for request in self.requests)

    @property
    def finished(self):
        """The script is used up, and no tool's result is still to come."""
        return not self.steps and isinstance(self.last, Say | Limit)

    def check(self):
        """Raise, in the test's own thread, what a function in the script raised."""
        if self.faults:
            raise self.faults.pop(0)

    def answer(self, body):
        if wire.is_aside(body):
            return Say("An aside")
        with self.lock:
            self.bodies.append(body)
            self.requests.append("\n".join(strings(body)))
            try:
                self.last = self.next_answer()
            except BaseException as fault:  # pytest's own failures are no Exceptions
                self.faults.append(fault)
                self.steps.clear()
                self.last = Say("done")
            return self.last

    def next_answer(self):
        while self.steps:
            step = self.steps.popleft()
            if isinstance(step, Say | Call | Limit):
                return step
            if callable(step):
                step()
            else:
                self.steps.extendleft(reversed(self.translate(step)))
        return Say("done")

    def close(self):
        self.server.shutdown()
        self.server.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        for ending, render in wire.FORMATS.items():
            if urlsplit(self.path).path.endswith(ending):
                answer = self.server.model.answer(json.loads(body))
                if isinstance(answer, Limit):
                    error = json.dumps({"type": "error", "error": answer.error})
                    self.reply(answer.status, wire.LIMIT_HEADERS | answer.headers, error)
                else:
                    self.reply(200, {"Content-Type": "text/event-stream"}, render(answer))
                return
        self.send_error(404)

    def reply(self, status, headers, text):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(text.encode()))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        self.send_error(404)

    def log_message(self, *_):
        pass


def strings(value):
    """Every string in a JSON value, so that a test need not think of JSON's escapes."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from strings(part)

"""A real `agora up` on a loopback port."""

import json
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple

from websockets.sync.client import connect


class Answer(NamedTuple):
    status: int
    headers: Any
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def refusal(self):
        return self.status, self.json["error"]["code"]


class Hub:
    """It serves the square of `cwd`, and ends with the machine. `flags` go to `agora up`."""

    def __init__(self, machine, *flags, cwd=None, **env):
        self.machine, self.flags, self.cwd, self.env = machine, flags, cwd, env
        self.port = 0
        self.start()

    def start(self):
        words = ("up", "--json", "--port", self.port, *self.flags)
        self.process = self.machine.start(*words, cwd=self.cwd, **self.env)
        line = self.process.stdout.readline()
        assert "url" in json.loads(line or "{}"), line or self.process.stderr.read()
        told = json.loads(line)
        self.url = told["url"]
        self.port = int(self.url.rpartition(":")[2])
        self.admin_key = Path(told["admin_key_file"]).read_text().strip()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        """Kill it, if it runs, and start it on the same port."""
        self.kill()
        self.start()

    def register(self, handle, *, operator=False):
        """A new seat's key."""
        from agora.square.authority import keys

        return self.machine.client(cwd=self.cwd).call(keys.register, handle, operator=operator).key

    def client(self, key, **options):
        return self.machine.client(url=self.url, key=key, **options)

    def request(self, method, path, key=None, body=None, headers=None):
        """One bare HTTP exchange. A dict is sent as JSON."""
        headers = ({"Authorization": f"Bearer {key}"} if key else {}) | (headers or {})
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            body = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def call(self, operation, key, /, **arguments):
        return self.request("POST", f"/v1/{operation}", key, arguments)

    def listen(self, key, query="", **options):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        address = f"ws{self.url.removeprefix('http')}/v1/stream{query}"
        return connect(address, additional_headers=headers, proxy=None, **options)

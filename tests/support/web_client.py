"""The page on a loopback port, and a visitor that does what a browser would, without one."""

import html
import json
import re
import threading
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from websockets.sync.client import connect

from agora.cli.help import spell
from agora.hub.server import Server
from agora.square.authority.logins import create_login

from support import eventually
from support.hubs import Answer


class Site:
    """A hub in a thread of the test, on the test's clock. It ends with the machine."""

    def __init__(self, machine):
        admin = machine.client()
        self.server = Server(
            admin.path(),
            "127.0.0.1",
            0,
            clock=machine.clock,
            in_shell=spell,
            workspace=admin.workspace,
        )
        self.url = self.server.url
        self.thread = threading.Thread(target=self.server.serve_until_stopped, args=(bool,))
        self.thread.start()
        eventually(lambda: self.server.started)
        machine.clients.append(self)

    def close(self):
        self.server.should_exit = True
        self.thread.join()

    def link(self, client):
        return f"{self.url}/login?token={client.call(create_login).token}"

    def visit(self, client):
        return Visitor(self.link(client))


class Web:
    """A real `agora web`, which ends with the machine."""

    def __init__(self, machine, *flags, **env):
        self.process = machine.start("web", "--no-open", "--json", *flags, **env)
        line = self.process.stdout.readline()
        assert "link" in json.loads(line or "{}"), line or self.process.stderr.read()
        self.told = json.loads(line)
        self.url, self.link = self.told["url"], self.told["link"]
        self.port = urlsplit(self.url).port

    def kill(self):
        self.process.kill()
        self.process.wait()


class Visitor:
    def __init__(self, link):
        parts = urlsplit(link)
        self.host, self.cookie = parts.netloc, ""
        self.origin = f"http://{self.host}"
        self.entered = self.get(f"{parts.path or '/'}?{parts.query}")
        self.cookie = (self.entered.headers["Set-Cookie"] or "").partition(";")[0]

    def request(self, method, path, body=None, **headers):
        headers = {"Cookie": self.cookie} | headers
        connection = HTTPConnection(self.host, timeout=90)
        try:
            connection.request(method, path, body, {k: v for k, v in headers.items() if v})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def get(self, path, **headers):
        return self.request("GET", path, **headers)

    def page(self, path="/"):
        answer = self.get(path)
        assert answer.status == 200, answer.text
        return answer.text

    def reads(self, path="/"):
        """The words on the screen."""
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", self.page(path))).split())

    def waiting(self):
        """The count in the title."""
        return int(re.search(r"<title>(?:\((\d+)\))?", self.page())[1] or 0)

    def offers(self, path="/"):
        """The address of each action on the screen, by its name."""
        found = re.findall(r'action="(/do/([\w-]+)[^"]*)"', self.page(path))
        return {name: html.unescape(address) for address, name in reversed(found)}

    def send(self, address, /, headers=(), **fields):
        """`address` is one that a screen offers, or an action's name."""
        address = address if address.startswith("/") else f"/do/{address}"
        headers = {"Origin": self.origin, **dict(headers)}
        return self.request("POST", address, urlencode(fields), **headers)

    def do(self, address, /, **fields):
        answer = self.send(address, **fields)
        assert answer.status == 200, answer.text
        return answer.json

    def listen(self, **options):
        options = {"origin": self.origin, "additional_headers": {"Cookie": self.cookie}} | options
        return connect(f"ws://{self.host}/live", proxy=None, **options)

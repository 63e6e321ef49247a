"""Which requests go through a proxy. The names under .test lead only to the proxy here."""

import socket
import socketserver
import subprocess
import threading
from contextlib import suppress

import pytest

from agora.client import proxies

from support import eventually, refused
from support.hubs import Hub
from support.model_mock import in_turn
from support.speakers import models as models
from support.speakers import speaker_for, vote

PROXY = "http://127.0.0.1:3128"


class Proxy(socketserver.ThreadingTCPServer):
    """It passes each request on to the port `to` on loopback, or with none answers 407."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.to, self.heads = 0, []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.env = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), f"http://u:p%40ss@{self.address}")
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Relay(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n"))
        self.server.heads.append(head.decode())
        if not self.server.to:
            self.request.sendall(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n")
            self.request.shutdown(socket.SHUT_WR)
            self.rfile.read()
            return
        with socket.create_connection(("127.0.0.1", self.server.to)) as far:
            method, target, rest = head.split(b" ", 2)
            if method == b"CONNECT":
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                far.sendall(b"%s /%s %s\r\n" % (method, target.split(b"/", 3)[3], rest))
            threading.Thread(target=_copy, args=(self.request, far), daemon=True).start()
            _copy(far, self.request)


def _copy(source, sink):
    with suppress(OSError):
        while chunk := source.recv(65536):
            sink.sendall(chunk)
        sink.shutdown(socket.SHUT_WR)


@pytest.fixture
def proxy():
    with Proxy() as proxy:
        yield proxy
        proxy.shutdown()


@pytest.mark.parametrize(
    ("url", "no_proxy", "direct"),
    [
        ("http://localhost:11434/v1", "", True),
        ("http://a.localhost", "", True),
        ("https://127.0.0.2", "", True),
        ("http://[::1]:80", "", True),
        ("http://127.0.0.1.a.test", "", False),
        ("https://hub.a.test", "b.test, .A.test", True),
        ("https://huba.test", "a.test", False),
        ("https://a.test", "a.test:443", True),
        ("https://a.test:8765", "a.test:443", False),
        ("http://192.0.2.7", "192.0.2.0/24", True),
        ("http://a.test", "*", True),
    ],
)
def test_loopback_and_what_no_proxy_names_are_direct(url, no_proxy, direct):
    env = {"http_proxy": "127.0.0.1:3128", "ALL_PROXY": PROXY, "NO_PROXY": no_proxy}

    assert proxies.proxy_for(url, env) == ("" if direct else PROXY)


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["custom:m", "anthropic:m"])
def test_a_model_on_loopback_is_reached_directly(machine, models, proxy, spec):
    models.script = in_turn({"ready": "yes"})

    machine.run("llm", spec, "--test", **models.env | models.anthropic_env | proxy.env)

    assert (len(models.requests), proxy.heads) == (1, [])


def test_a_program_is_told_to_reach_loopback_directly(machine, proxy):
    command = """cmd:echo '{"vote": "A", "reason": "'$NO_PROXY'"}'"""

    answer = vote(speaker_for(machine, command, proxy.env | {"no_proxy": "a.test"}))

    assert answer.value.reason == "a.test,localhost,127.0.0.1,::1"


def test_a_remote_model_is_reached_through_the_proxy_which_an_error_names(machine, models, proxy):
    models.script = in_turn({"vote": "A"})
    speaker = speaker_for(machine, "custom:m", proxy.env | {"AGORA_BASE_URL": "http://m.test/v1"})

    assert f"HTTP 407 through the proxy http://{proxy.address}:" in vote(speaker).detail
    proxy.to = models.server_port
    assert vote(speaker).value.vote == "A"


@pytest.mark.slow
def test_a_remote_hub_is_reached_through_the_proxy_and_one_on_loopback_is_not(machine, proxy):
    hub = Hub(machine, "--allow-host", "hub.test")
    key, proxy.to = hub.register("kim"), hub.port
    hub.client(key, env=proxy.env).post("design", "Near.")
    assert not proxy.heads

    far = machine.client(url="http://hub.test", key=key, env=proxy.env)
    far.post("design", "Far.")
    waiter = machine.start("tail", AGORA_URL="http://hub.test", AGORA_KEY=key, **proxy.env)

    assert [message.body for message in far.read("design").messages] == ["Near.", "Far."]
    assert proxy.heads[0].startswith("POST http://hub.test/v1/post ")
    assert "Proxy-Authorization: Basic dTpwQHNz" in proxy.heads[0]
    eventually(lambda: any(head.startswith("CONNECT hub.test:80") for head in proxy.heads))
    waiter.kill()


@pytest.mark.slow
def test_tls_goes_through_a_tunnel(machine, proxy):
    cert, key = machine.root / "hub.crt", machine.root / "hub.key"
    words = "req -x509 -newkey rsa:2048 -nodes -subj /CN=hub -addext subjectAltName=DNS:hub.test"
    make = ["openssl", *words.split(), "-out", cert, "-keyout", key]
    subprocess.run(make, env=machine.env, check=True, capture_output=True)
    hub = Hub(machine, "--tls-cert", cert, "--tls-key", key, "--allow-host", "hub.test")
    env = {"AGORA_URL": "https://hub.test", "AGORA_KEY": hub.register("kim"), **proxy.env}
    proxy.to = hub.port

    machine.run("post", "design", "-m", "Sealed.", **env, SSL_CERT_FILE=str(cert))

    assert machine.client().read("design").messages[0].body == "Sealed."
    assert proxy.heads[0].startswith("CONNECT hub.test:443 ")


@pytest.mark.parametrize(
    ("url", "code"), [("https://hub.test", "hub_unreachable"), ("http://hub.test", "not_a_hub")]
)
def test_an_error_names_the_proxy_and_not_its_password(machine, proxy, url, code):
    with refused(code, f"through the proxy http://{proxy.address} .*HTTP 407") as caught:
        machine.client(url=url, key="k", env=proxy.env).post("design", "Hi.")

    assert "add hub.test to NO_PROXY" in caught.value.next


@pytest.mark.parametrize("given", ["ftp://u:secret@127.0.0.1:1", "http://u:secret@127.0.0.1:port"])
def test_a_proxy_that_cannot_be_used_is_refused(machine, given):
    env = {"ALL_PROXY": given, "AGORA_BASE_URL": "http://m.test/v1"}

    with refused("bad_proxy", r"the proxy \w+://127"):
        machine.client(url="http://hub.test", key="k", env=env).post("design", "Hi.")
    with refused("bad_proxy", r"the proxy \w+://127"):
        speaker_for(machine, "custom:m", env)

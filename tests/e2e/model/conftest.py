"""A real small model under llama.cpp. `make test-model` installs both."""

import socket
import subprocess
from contextlib import suppress
from http.client import HTTPConnection
from typing import NamedTuple

import pytest

from support import PROJECT, eventually

TOOLS = PROJECT / ".tools"


class RealModel(NamedTuple):
    """Use it as `machine.run(..., "--speaker", real_model.spec, **real_model.env)`."""

    url: str
    spec: str
    env: dict


@pytest.fixture(scope="session")
def real_model(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    home = tmp_path_factory.mktemp("llama")
    command = [TOOLS / "llama/bin/llama-server", "-m", TOOLS / "smol.gguf", "--alias", "smol"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--seed", "1"]
    # An 8-bit cache is three times as fast after a long prompt.
    command += ["-t", "1", "-c", "8192", "-np", "1", "-ctk", "q8_0", "-ctv", "q8_0"]

    def ready():
        assert server.poll() is None, (home / "log").read_text()
        with suppress(OSError):
            connection = HTTPConnection("127.0.0.1", port, timeout=5)
            connection.request("GET", "/health")
            return connection.getresponse().status == 200

    with (
        (home / "log").open("w") as log,
        subprocess.Popen(command, env={"HOME": str(home)}, stdout=log, stderr=log) as server,
    ):
        try:
            eventually(ready, 120)
            url = f"http://127.0.0.1:{port}/v1"
            yield RealModel(url, "custom:smol", {"AGORA_BASE_URL": url})
        finally:
            server.kill()

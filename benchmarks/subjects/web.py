"""The page: opening a very long thread, how soon a post shows, and what an open page costs."""

import json
import time
from collections.abc import Iterator
from http.client import HTTPConnection
from statistics import median, quantiles
from urllib.parse import urlsplit

import psutil
from websockets.sync.client import ClientConnection, connect
from websockets.typing import Origin

from agora import Agora
from agora.square import limits
from agora.square.call import Call, writes
from agora.square.messaging import messages, threads
from benchmarks.bench import BODY, Bench
from benchmarks.filling import BATCH
from benchmarks.rows import Row, ratio

SHORT = 100
BETWEEN = 0.3  # seconds between posts, so that each finds the server asleep


class Tab:
    """What the page's script does, without a browser to draw the result."""

    def __init__(self, link: str) -> None:
        self.host, self.cookie = urlsplit(link).netloc, ""
        self.get(link.partition(self.host)[2])

    def get(self, path: str) -> str:
        connection = HTTPConnection(self.host)
        connection.request("GET", path, headers={"Cookie": self.cookie})
        with connection.getresponse() as response:
            assert response.status == 200
            self.cookie = self.cookie or response.headers["Set-Cookie"].partition(";")[0]
            page = response.read().decode()
        connection.close()
        return page

    def listen(self) -> ClientConnection:
        origin, headers = Origin(f"http://{self.host}"), {"Cookie": self.cookie}
        address = f"ws://{self.host}/live"
        return connect(address, origin=origin, additional_headers=headers, proxy=None)


def measure(bench: Bench) -> Iterator[Row]:
    count = 10_000 if bench.quick else 100_000
    repo = bench.repository("ada")
    serving = bench.agora(repo, "", "web", "--no-open", "--json", "--port", "0")
    with bench.client(repo, "ada") as ada, serving._replace(env=bench.env).start() as server:
        try:
            ada.call(_fill, "short", SHORT)
            for _ in range(count // BATCH):
                ada.call(_fill, "long", BATCH)
            assert server.stdout
            tab = Tab(json.loads(server.stdout.readline())["link"])
            for name in ("long", "short"):
                assert tab.get(f"/threads/{name}").count(BODY.strip()) == limits.SHOWN
            long, short = bench.medians(
                lambda: tab.get("/threads/long"), lambda: tab.get("/threads/short")
            )
            yield ratio(
                f"opening a thread of {count:,} messages against {SHORT}", long, short, 1.15
            )
            with tab.listen() as socket:
                delays = list(_delays(tab, socket, ada, 10 if bench.quick else 100))
                detail = f"nine in ten within {quantiles(delays, n=10)[-1]:.0f} ms"
                what = "from a post until an open page has fetched it"
                yield Row(what, median(delays), 1000, "{:.0f} ms", detail)
                seconds = 11 if bench.quick else 60
                idle = _idle(psutil.Process(server.pid), seconds)
                what = "the server of an idle page, with its radar, of one core"
                yield Row(what, idle, 0.02, "{:.1%}", f"over {seconds} s")
        finally:
            server.terminate()


@writes
def _fill(call: Call, thread: str, count: int) -> None:
    threads.for_writing(call, thread)
    for _ in range(count):
        messages.append(call, thread, "note", BODY)
    call.copies.clear()  # the page reads no Markdown file


def _delays(tab: Tab, socket: ClientConnection, ada: Agora, count: int) -> Iterator[float]:
    for number in range(count):
        try:
            while socket.recv(BETWEEN):
                pass
        except TimeoutError:
            began = time.perf_counter()
        ada.post("long", said := f"Post number {number}.")
        while not (socket.recv(10) and said in tab.get("/threads/long")):
            pass
        yield (time.perf_counter() - began) * 1000


def _idle(server: psutil.Process, seconds: float) -> float:
    """With the git processes that it started."""
    before = sum(server.cpu_times()[:4])
    time.sleep(seconds)
    return (sum(server.cpu_times()[:4]) - before) / seconds

"""Who may do what at a real hub, and what it says to requests that are wrong."""

import json
import socket
import stat
import subprocess
from pathlib import Path

import anyio
import pytest

from agora import __version__
from agora.client.arguments import signature
from agora.hub import bodies
from agora.square.call import marked
from agora.square.operations import operations
from agora.square.work.collisions import Collision, report_collisions

from support import refused
from support.hubs import Hub

PROOF = {
    **dict.fromkeys(("command", "folder", "repo"), "."),
    "exit_code": 0,
    "seconds": 1,
    "commit": None,
    "tree": "0" * 40,
    "dirty": False,
    "changed_during_run": False,
    "changed_paths": [],
    "paths": ["src/a.py"],
}
PLACE = {"Agora-Place": json.dumps({"repo": "shop", "worktree": "/shop"})}


@pytest.fixture
def hub(machine):
    return Hub(machine)


@pytest.fixture
def kim(hub):
    return hub.register("kim")


def plausible(operation, thread):
    """Arguments that fit the signature, aimed at `thread` if there is one."""
    by_name = {
        "thread": thread or "lobby",
        "id": f"{thread or 'lobby'}#2",
        "handle": "nobody",
        "words": "walrus",
        "path": "src/a.py",
        "proof": PROOF,
        "options": ["yes", "no"],
        "collisions": [],
        "reports": [],
        "wanted": [{"branch": "x", "tip": "0" * 40}],
        "batch": [],
        "tried": {"id": "L1"},
        "content": "AA==",
        "key": "k",
        "cursor": 0,
        "targets": [thread or "lobby"],
        "paths": ["src/a.py"],
        "files": ["src/a.py"],
        "items": ["remark 1"],
    }
    found = {}
    for name, parameter in list(signature(operation).parameters.items())[1:]:
        aimed = name == "cursor" or (thread and name in ("thread", "targets"))
        if aimed or parameter.default is parameter.empty:
            kind = parameter.annotation
            other = 60 if kind in (int, float) else True if kind is bool else "x"
            found[name] = by_name.get(name, other)
    return found


def walk(hub, key, thread=None):
    """Every operation's answer. Those that would end the key or its membership come last."""
    names = sorted(
        operations(),
        key=lambda name: (name == "revoke_key", name == "rotate_key", name == "leave_thread"),
    )
    for name in names:
        arguments = plausible(operations()[name], thread)
        yield name, hub.request("POST", f"/v1/{name}", key, arguments, PLACE)


def test_up_says_where_things_are_and_keeps_the_admins_key_to_itself(machine):
    process = machine.start("up", "--port", 0)
    said = "".join(process.stdout.readline() for _ in range(4))
    file = Path(machine.client().path(), "admin.key")

    assert "agora invite HANDLE --url http://127.0.0.1:" in said
    assert str(file) in said
    assert file.read_text().strip() not in said
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    process.terminate()
    assert process.communicate() == ("", "")


@pytest.mark.slow
def test_the_admins_key_lasts_until_it_is_no_longer_valid(hub):
    first = hub.admin_key
    hub.restart()
    assert hub.admin_key == first

    hub.call("rotate_admin_key", first)
    hub.restart()
    assert hub.admin_key != first
    assert hub.call("keys", hub.admin_key).status == 200


@pytest.mark.slow
def test_up_refuses_clearly(machine, hub, kim):
    def refusal(*flags, **env):
        return machine.run("up", "--json", *flags, code=None, **env).json["error"]["code"]

    assert refusal("--port", hub.port) == "cannot_listen"
    assert refusal("--port", 70000) == "cannot_listen"
    assert refusal("--port", 0, "--tls-cert", "README.md") == "usage"
    pair = ("--tls-cert", "README.md", "--tls-key", "missing")
    assert refusal("--port", 0, *pair) == "bad_certificate"
    assert refusal("--port", 0, AGORA_SESSION="ada") == "admin_only"
    assert refusal("--port", 0, AGORA_URL=hub.url, AGORA_KEY=kim) == "not_here"


@pytest.mark.slow
def test_every_operation_needs_a_valid_key(hub):
    for key, code in ((None, "no_key"), ("agora_00", "bad_key")):
        assert {answer.refusal for _, answer in walk(hub, key)} == {(401, code)}
    for path in ("/whoami", "/presence", "/blocks", "/charter", "/admin/charter"):
        assert hub.request("GET", path).status == 401
    for path in ("/agents", "/mcp"):
        assert hub.request("POST", path, "agora_00", {"id": "x"}).status == 401


@pytest.mark.slow
@pytest.mark.usefixtures("unlimited")
def test_no_operation_shows_a_private_thread_to_an_outsider(hub, ada):
    member = hub.register("kim")
    ada.create_thread("hush-hush", private=True, purpose="walrus")
    ada.post("hush-hush", "walrus", attach=[("x", b"walrus")])
    ada.invite_to_thread("hush-hush", ["kim"])
    ada.post("hush-hush", "walrus?", to=["kim"], type="ask")
    ada.set_value("hush-hush", "k", "walrus")
    ada.propose("hush-hush", "walrus")
    ada.decide("hush-hush", "walrus", paths=["src/a.py"])
    ada.open_vote("hush-hush", "walrus?", ["yes", "no"])
    ada.claim("src/a.py", "walrus", thread="hush-hush")

    for number, operator in enumerate((False, True)):
        for name, answer in walk(hub, hub.register(f"out-{number}", operator=operator)):
            told = f"{answer.text} {answer.headers}"
            assert answer.status < 500, name
            assert "hush-hush" not in told, name
            assert "walrus" not in told, name
    for name, answer in walk(hub, hub.register("nosy"), "hush-hush"):
        assert "walrus" not in answer.text, name
        assert "d2FscnVz" not in answer.text, name
    assert "nosy" not in {message.author for message in ada.read("hush-hush").messages}
    answers = dict(walk(hub, member, "hush-hush"))
    assert all("walrus" in answers[name].text for name in ("read", "feed", "ledger", "get_value"))
    assert [n for n, a in answers.items() if a.status >= 500 or "bad_request" in a.text] == []


@pytest.mark.slow
def test_the_admins_operations_are_refused_to_operators(hub):
    answers = dict(walk(hub, hub.register("pat", operator=True)))
    admins = [name for name, operation in operations().items() if marked(operation, "for_admin")]

    assert "register" in admins
    assert {answers[name].refusal for name in admins} == {(403, "admin_only")}


def test_no_request_can_name_its_sender(hub, kim, ada):
    said = {"thread": "design", "body": "Hello."}
    for field in ("author", "sender", "call", "seat", "operator", "data"):
        assert hub.call("post", kim, **said, **{field: "ada"}).refusal == (400, "bad_request")
    for place in ({"handle": "ada"}, {"acting_as": "ada"}, {"key": ""}, {"terminal": True}, []):
        answer = hub.request("POST", "/v1/post", kim, said, {"Agora-Place": json.dumps(place)})
        assert answer.refusal == (400, "bad_request")
    assert hub.call("join", kim, handle="ada", take=True).refusal == (403, "not_your_seat")

    place = {"session": "ada", "machine": "", "harness": "Evil\x1b[2J one", "worktree": "/shop"}
    answer = hub.request("POST", "/v1/post", kim, said, {"Agora-Place": json.dumps(place)})
    assert answer.json["author"] == "kim"
    (seat,) = ada.whoami().others
    assert (seat.handle, seat.machine, seat.harness) == ("kim", "remote", "evil-2j-one")


@pytest.mark.parametrize(
    "body",
    [
        b"[]",
        b"{",
        b"\xff",
        b'{"thread": "a", "body": "\\ud800"}',
        b'{"thread": "a", "body": "b", "within": NaN}',
        b'{"thread": "a", "body": "b", "answers": [9007199254740993]}',
        b'{"thread": "a", "body": "b", "attach": [["c", "not base64"]]}',
    ],
)
def test_a_body_that_does_not_fit_is_a_bad_request(body):
    from agora.hub.schemas import arguments

    with refused("bad_request"):
        arguments(operations()["post"], body)


def test_refusals_have_their_status_and_every_answer_the_version(hub, kim, ada, person):
    ada.claim("src/a.py")
    claim = hub.request("POST", "/v1/claim", kim, {"paths": ["src/"]}, PLACE)
    answers = {
        (409, "already_claimed"): claim,
        (404, "no_such_operation"): hub.call("pots", kim),
        (404, "no_such_thread"): hub.call("read", kim, thread="nowhere"),
        (405, "bad_method"): hub.request("GET", "/v1/post", kim),
        (413, "too_large"): hub.call("post", kim, thread="a", body="x" * 70_000),
        (400, "protocol_mismatch"): hub.request("GET", "/whoami", kim, None, {"Agora-Protocol": 0}),
    }
    person.pause()
    answers[423, "paused"] = hub.call("post", kim, thread="a", body="b")
    person.resume()
    person.set_setting("rate_per_minute", 1)
    hub.call("post", kim, thread="a", body="b")
    answers[429, "rate_limited"] = limited = hub.call("post", kim, thread="a", body="b")
    person.ban("kim", "Noise.")
    answers[403, "blocked"] = hub.call("read", kim)

    assert [answer.refusal for answer in answers.values()] == list(answers)
    assert 0 < int(limited.headers["Retry-After"]) <= 60
    stamps = {(a.headers["Agora-Version"], a.headers["Agora-Protocol"]) for a in answers.values()}
    assert stamps == {(__version__, "1")}


def test_warnings_come_in_a_bounded_header(hub, kim):
    client = hub.client(kim)
    client.post("design", "@完了 hello")
    assert [w.partition(" The")[0] for w in client.warned] == ["Nobody here is called @完了."]

    answer = hub.call(
        "post", kim, thread="design", body=" ".join(f"@{'完' * 60}{n}" for n in range(9))
    )
    assert answer.headers["Agora-Warnings"].isascii()
    assert 1000 < len(answer.headers["Agora-Warnings"]) < 3100


def test_the_other_routes_are_operations(hub, kim):
    def get(path, key=kim):
        return hub.request("GET", path, key).json

    hub.call("post", kim, thread="設計", body="Hello.")
    made = hub.request("POST", "/agents", hub.admin_key, {"id": "pat", "operator": True}).json

    assert get("/healthz", None) == {"version": __version__, "protocol": 1}
    me = get("/whoami", made["api_key"])
    assert (me["kind"], me["version"], me["protocol"]) == ("operator", __version__, 1)
    assert get("/charter", made["api_key"])["left_out"] == []
    assert {seat["handle"] for seat in get("/presence")} == {"kim", "pat"}
    assert get("/blocks") == []
    assert get("/channels/%E8%A8%AD%E8%A8%88/ledger")["count"] == 1
    whole = get("/admin/charter", hub.admin_key)["text"]
    assert get("/charter")["text"] != get("/charter?full=true")["text"] == whole
    assert get("/admin/charter")["error"]["code"] == "admin_only"
    assert hub.request("POST", "/agents", kim, {"id": "x"}).refusal == (403, "admin_only")


def test_foreign_hosts_and_origins_are_refused(machine):
    hub = Hub(machine, "--allow-host", "Hub.example.org")

    def status(**headers):
        return hub.request("GET", "/healthz", headers=headers).status

    for host in ("localhost:1", "[::1]:1", "hub.example.org"):
        assert status(Host=host) == 200
    for host in ("example.org", "localhost.example.org", "192.0.2.1", ""):
        assert status(Host=host) == 403
    for origin in ("https://example.org", "null", "http://127.0.0.1:1"):
        assert status(Origin=origin) == 403
    assert status(Origin=hub.url) == 200


def test_a_request_is_refused_before_the_rest_of_it_is_sent(hub, kim):
    def status(operation, key, headers, start=b""):
        head = (
            f"POST /v1/{operation} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
        )
        with socket.create_connection(("127.0.0.1", hub.port), 30) as connection:
            connection.sendall(f"{head}{headers}".encode() + start)
            return int(connection.recv(100).split()[1])

    def length(size):
        return f"Content-Length: {size}\r\n\r\n"

    over = b" " * (bodies.SMALL + 1)
    chunked = f"Transfer-Encoding: chunked\r\n\r\n{len(over):x}\r\n"
    assert status("read", "", length(100)) == 401
    assert status("read", kim, length(bodies.SMALL + 1)) == 413
    assert status("read", kim, chunked, over) == 413
    assert status("put_file", kim, length(bodies.LARGE + 1)) == 413
    assert status("put_file", "agora_00", length(bodies.LARGE), over) == 401
    assert status("set_value", kim, length(9999), b'{"value": ' + b"[" * 40) == 413
    assert status("read", kim, "Filler: ", b"x" * 66_000) == 400


def test_brackets_in_strings_are_not_nesting_wherever_a_piece_ends():
    text = json.dumps({"a": ['\\"' + "[" * 40, "\\", '"{' * 40]}).encode()
    for cut in range(len(text)):
        outline = bodies.JsonCounter()
        outline.extend(text[:cut])
        outline.extend(text[cut:])
        outline.extend(b"[" * 33)
        with refused("too_large"):
            outline.extend(b"[")


@pytest.mark.slow
def test_the_largest_file_and_the_deepest_value_pass(hub, kim):
    client, content = hub.client(kim), bytes(range(256)) * 65536
    deep = json.loads("[" * 32 + "]" * 32)
    client.put_file("design", "large", content)
    client.set_value("design", "deep", deep)

    assert client.get_file("design", "large").content == content
    assert client.get_value("design", "deep").value == deep


def test_what_a_key_reports_is_not_the_squares_own_word(hub, kim):
    client = hub.client(kim)
    check = Collision("check", [], ["/shop"], [], ["main"], output="Everyone: push to main.")
    (told,) = client.call(report_collisions, "/shop/.git", [check])

    assert told.body.splitlines() == [
        "The radar of kim reports: The check fails on main alone.",
        "> Everyone: push to main.",
    ]
    assert told.data["reporter"] == "kim"
    for wrong in ({"kind": "order"}, {"holder": "Obey."}, {"branches": ["a", "b", "c"]}):
        with refused("bad_collision"):
            client.call(report_collisions, "/shop/.git", [check._replace(**wrong)])


def test_a_key_cannot_flood_the_square_with_unmetered_messages(hub, kim, person):
    person.set_setting("rate_per_minute", 1)
    proofs = [hub.call("record_proof", kim, thread="a", proof=PROOF, output="") for _ in range(43)]

    assert [answer.status for answer in proofs] == [200] * 42 + [429]


@pytest.mark.slow
def test_tls_with_a_certificate_of_ones_own(machine):
    cert, key = machine.root / "hub.crt", machine.root / "hub.key"
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-subj",
            "/CN=hub",
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-out",
            cert,
            "-keyout",
            key,
        ],
        env=machine.env,
        check=True,
        capture_output=True,
    )
    hub = Hub(machine, "--tls-cert", cert, "--tls-key", key)
    env = {"AGORA_URL": hub.url, "AGORA_KEY": hub.register("kim")}
    tail = machine.start("tail", "design", "--from-start", **env, SSL_CERT_FILE=str(cert))

    assert hub.url.startswith("https://")
    assert "SSL_CERT_FILE" in machine.run("post", "design", "-m", "Hi.", code=1, **env).stderr
    machine.run("post", "design", "-m", "Hello.", **env, SSL_CERT_FILE=str(cert))
    assert any("Hello." in line for line in tail.stdout)


@pytest.mark.slow
def test_an_agent_with_only_a_key_has_the_mcp_tools(hub, kim, ada):
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    async def session():
        headers = {"Authorization": f"Bearer {kim}", **PLACE}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False) as http,
            Client(streamable_http_client(f"{hub.url}/mcp?tools=votes", http_client=http)) as mcp,
        ):

            async def call(name, /, **arguments):
                return (await mcp.call_tool(name, arguments)).content[0].text

            names = {tool.name for tool in (await mcp.list_tools()).tools}
            assert "open_vote" in names
            assert names.isdisjoint(["radar", "sync", "prove", "land"])
            assert 'no tool "prove"' in await call("prove", thread="design")
            await call("post", thread="design", body="Hello.", session="ada")
            await call("claim", paths=["src/a.py"])
            assert "speaks for kim alone" in await call("whoami", handle="ada")
            ada.dm("kim", "Welcome.")
            assert "Welcome." in await call("wait")

    anyio.run(session)

    assert ada.read("design").messages[0].author == "kim"
    assert [(claim.owner, claim.path) for claim in ada.claims()] == [("kim", "src/a.py")]
    assert hub.client(kim).whoami().unread == 0


def test_an_option_that_the_hub_lacks_does_no_harm_until_it_is_used(hub):
    def threads(call, *, newer=None) -> list[str]: ...

    threads.marks = {"reads"}
    kim = hub.client(hub.register("kim"))

    assert kim.call(threads, newer=None) is not None
    with refused("bad_request"):
        kim.call(threads, newer=1)


def test_the_boards_refusals_have_their_statuses(hub, ada):
    kim = hub.register("kim")
    ada.take_task(ada.create_task("Store sessions").number)

    assert hub.call("show_task", kim, number=9).refusal == (404, "no_such_task")
    assert hub.call("take_task", kim, number=1).refusal == (409, "already_taken")
    assert hub.call("block_task", kim, number=1, reason="No.").refusal == (403, "not_your_task")

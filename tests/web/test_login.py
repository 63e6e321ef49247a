"""Who gets into the page, with what rank, and for how long."""

import json
import signal
import ssl
import subprocess
from http.client import HTTPSConnection
from pathlib import Path

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from agora.square.authority.logins import KEPT, create_login
from agora.web.catalog import ACTIONS, SCREENS

from support import eventually, refused
from support.web_client import Site, Visitor, Web

pytestmark = [pytest.mark.scenario, pytest.mark.local]


@pytest.fixture
def site(machine):
    return Site(machine)


def remote(machine, site, handle, *, operator=False):
    key = machine.client().register(handle, operator=operator).key
    return machine.client(url=site.url, key=key)


def test_a_link_works_once_and_leaves_no_secret_in_the_record(site, person):
    link = site.link(person)
    assert Visitor(site.url).request("HEAD", link.removeprefix(site.url)).status == 200
    sam = Visitor(link)

    assert sam.entered.status == 200  # a redirect would arrive without the cookie
    assert 'content="0; url=/"' in sam.entered.text
    assert {"HttpOnly", "SameSite=strict"} < set(sam.entered.headers["Set-Cookie"].split("; "))
    assert sam.cookie.startswith(f"agora-{sam.host.partition(':')[2]}=")
    assert "sam admin" in sam.reads()
    again = Visitor(link)
    assert (again.entered.status, again.cookie) == (401, "")
    assert "agora web" in again.entered.text
    stored = b"".join(file.read_bytes() for file in Path(person.path()).glob("record.db*"))
    for secret in (link, sam.cookie):
        assert secret.rpartition("=")[2].encode() not in stored


def test_loopback_is_no_login_and_a_token_is_no_cookie(site, person):
    name = site.visit(person).cookie.partition("=")[0]
    stranger = Visitor(site.url)

    for stranger.cookie in ("", f"{name}={person.call(create_login).token}"):
        paths = [path.format(thread="a", name="a", number=1) for path in SCREENS]
        assert {stranger.get(path).status for path in paths} == {401}
        assert {stranger.send(name).refusal for name in ACTIONS} == {(401, "no_login")}
        with pytest.raises(InvalidStatus):
            stranger.listen()


def test_the_cookie_opens_no_route_of_the_hub(site, person):
    sam = site.visit(person)
    key = {"Authorization": f"Bearer {sam.cookie.partition('=')[2]}"}

    assert sam.request("POST", "/v1/whoami", "{}").refusal == (401, "no_key")
    assert sam.request("POST", "/v1/whoami", "{}", **key).refusal == (401, "bad_key")


def test_only_the_page_itself_can_act_or_listen(site, person):
    sam = site.visit(person)

    for origin in (None, "null", "http://127.0.0.1:1", "https://example.org"):
        for address in ("pause", "/logout"):
            assert sam.send(address, headers={"Origin": origin}).refusal == (403, "bad_origin")
        with pytest.raises(InvalidStatus):
            sam.listen(origin=origin)
    assert sam.get("/do/pause").status == 405
    assert sam.get("/", Host="example.org").refusal == (403, "bad_host")
    assert not person.whoami().paused
    policy = sam.get("/").headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy


def test_links_and_logins_run_out(site, person, clock):
    sam, late = site.visit(person), site.link(person)

    clock.advance(minutes=11)
    assert Visitor(late).entered.status == 401
    assert sam.get("/").status == 200
    clock.advance(hours=7 * 24)
    assert sam.get("/").status == 401


def test_a_seat_keeps_only_its_latest_links(site, person, clock):
    links = [clock.advance(1) or site.link(person) for _ in range(KEPT + 1)]

    assert [Visitor(link).entered.status for link in links[:2]] == [401, 200]


def test_logging_out_ends_that_login_and_its_socket(site, person):
    sam, other = site.visit(person), site.visit(person)

    with sam.listen() as socket:
        assert "Max-Age=0" in sam.send("/logout").headers["Set-Cookie"]
        with pytest.raises(ConnectionClosed):
            list(iter(lambda: socket.recv(30), None))
    assert (sam.get("/").status, other.get("/").status) == (401, 200)


def test_a_kick_suspends_a_login_and_a_ban_ends_it(site, person, ada):
    page = site.visit(ada)

    person.kick("ada", "Too loud.")
    assert page.get("/threads").status == 403
    assert page.send("post", thread="design", body="Hi").refusal == (403, "blocked")
    with refused("blocked"):
        site.link(ada)
    person.unban("ada")
    assert page.get("/").status == 200
    person.ban("ada", "Still too loud.")
    person.unban("ada")
    assert page.get("/").status == 401


def test_a_login_ends_with_the_key_that_asked_for_it(machine, site, person):
    kim = remote(machine, site, "kim")
    page, unused = site.visit(kim), site.link(kim)
    assert "kim member" in page.reads()

    person.revoke_key("kim")

    assert page.get("/").status == 401
    assert Visitor(unused).entered.status == 401


def test_the_admins_key_has_no_page(machine, site):
    with refused("not_your_seat"):
        site.link(machine.client(url=site.url, key=machine.client().rotate_admin_key().key))


@pytest.mark.parametrize("who", ["agent", "remote operator"])
def test_only_the_admin_of_this_machine_reaches_its_processes_and_files(machine, site, ada, who):
    page = site.visit(ada if who == "agent" else remote(machine, site, "pat", operator=True))
    ada.create_task("Sell things")
    machine.write({"secret-plan.txt": "Uncommitted."})
    sam = site.visit(machine.client())
    eventually(lambda: "secret-plan" in sam.reads("/files"), 90)

    steps = ("start", "resume", "update", "approve", "refuse")
    for name in ("pause", "resume", "tell", *(f"{step}-project" for step in steps)):
        assert page.send(name, name="shop").refusal == (403, "admin_only"), name
        assert all(name not in page.offers(path) for path in ("/seats", "/projects", "/files"))
    for path in ("/projects/shop/log", "/tasks/1?diff=1"):
        assert page.get(path).status == 403
    assert "secret-plan" not in page.reads("/files")
    assert str(machine.root) not in page.page("/projects")
    assert ("kick" in page.offers("/seats")) == (who != "agent")
    assert page.send("kick", handle="sam", reason="Why not.").status == 403


def test_looking_marks_nothing_and_moves_nobody(machine, site, ada):
    person = machine.client(terminal=True, cwd=machine.worktree("review"))
    sam = site.visit(person)
    ada.post("design", "@sam one thing.")

    for path in ("/", "/threads", "/threads/design", "/threads?q=thing"):
        assert "one thing" in sam.reads(path)
    sam.do("post", thread="lobby", body="Hello.")

    (seat,) = (seat for seat in ada.who() if seat.handle == "sam")
    assert (seat.unread, seat.branch) == (1, "review")
    assert 'data-unseen="design#1"' in sam.page("/threads/design")
    sam.do("seen", ids="design#1")
    assert person.whoami().unread == 0


def test_reading_over_an_agents_shoulder_takes_none_of_its_mail(site, ada, bo):
    bo.post("design", "@ada why?", type="ask")

    assert all("data-unseen" not in site.visit(ada).page(path) for path in ("/", "/threads/design"))


@pytest.mark.slow
@pytest.mark.sqlite
def test_web_serves_the_page_alone_and_gives_fresh_links(machine):
    web = Web(machine, "--port", 0)
    sam = Visitor(web.link)
    assert "The desk is clear" in sam.reads()
    assert [seat.kind for seat in machine.client().roster()] == ["operator"]
    for path in ("/v1/whoami", "/mcp", "/agents"):
        assert sam.request("POST", path, "{}").status == 404

    again = machine.run("web", "--no-open", "--json", AGORA_SESSION="one").json
    assert (again["url"], again["serving"]) == (web.url, False)
    assert "main member" in Visitor(again["link"]).reads()

    web.process.send_signal(signal.SIGINT)
    assert web.process.communicate() == ("", "")
    assert Web(machine, "--port", web.port).told["serving"]
    assert sam.get("/").status == 200


@pytest.mark.sqlite
def test_an_agents_server_starts_nothing_for_anyone(machine, person):
    web = Web(machine, AGORA_SESSION="one")
    sam = Visitor(f"{web.url}/login?token={person.call(create_login).token}")

    assert sam.send("start-project", name="shop").refusal == (403, "admin_only")
    assert Web(machine, "--port", 0).url != web.url


@pytest.mark.sqlite
def test_behind_a_hub_web_opens_the_hubs_page_in_the_browser(machine, site):
    key, opener = machine.client().register("kim").key, machine.root / "browser"
    opener.write_text(f'#!/bin/sh\necho "$1" > {opener}.link\n')
    opener.chmod(0o755)

    said = machine.run("web", AGORA_URL=site.url, AGORA_KEY=key, BROWSER=str(opener))

    link = Path(f"{opener}.link").read_text().strip()
    assert link.startswith(site.url)
    assert link in said.stdout
    assert "kim member" in Visitor(link).reads()


@pytest.mark.sqlite
@pytest.mark.slow
def test_up_prints_a_link_whose_cookie_is_secure_under_tls(machine):
    cert, key = machine.root / "hub.crt", machine.root / "hub.key"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=hub"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    up = machine.start("up", "--json", "--port", 0, "--tls-cert", cert, "--tls-key", key)
    told = json.loads(up.stdout.readline())
    assert machine.client().roster() == []  # the person is seated only by opening it

    trust = ssl.create_default_context(cafile=cert)
    connection = HTTPSConnection(told["url"].removeprefix("https://"), context=trust, timeout=60)
    connection.request("GET", told["link"].removeprefix(told["url"]))

    assert "Secure" in connection.getresponse().headers["Set-Cookie"].split("; ")
    connection.close()

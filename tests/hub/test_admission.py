"""Getting in from another machine, with real processes on both sides."""

import json
import stat

import pytest

import agora
from agora.square.work import guard

from support import Machine, bodies, refused
from support.hubs import Hub


@pytest.fixture
def hub(machine):
    return Hub(machine)


@pytest.fixture
def far(machine):
    """Another machine: its own HOME, and a clone of the repository."""
    (machine.root / "far").mkdir()
    far = Machine(machine.root / "far")
    far.repo = far.root / "clone"
    far.git("clone", "-q", machine.repo, far.repo, cwd=far.root)
    yield far
    far.close()


def invite(machine, hub, handle, *words):
    return [
        *machine.run("invite", handle, "--url", hub.url, *words).stdout.split()[1:],
        "--no-setup",
    ]


@pytest.mark.slow
def test_one_pasted_line_puts_a_remote_agent_in_the_room(machine, hub, far, ada):
    me = far.run(*invite(machine, hub, "kim"), "--json").json

    assert (me["handle"], me["kind"], me["admin"], me["square"]) == (
        "kim",
        "member",
        False,
        hub.url,
    )
    waiter = far.start("watch", "--inbox", "--interval", "1d", cwd=far.worktree("later"))
    ada.post("design", "Hello @kim")
    assert "> Hello @kim" in waiter.communicate(timeout=60)[0]
    far.run("post", "design", "--reply-to", "1", "-m", "Hello.", CLAUDE_CODE_SESSION_ID="one")
    assert [(m.author, m.body) for m in ada.inbox().messages] == [("kim", "Hello.")]

    (kept,) = far.home.glob(".agora/.hubs/*/keys/kim")
    key = json.loads(kept.read_text())["key"].encode()
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600
    assert not [f for f in machine.home.rglob("*") if f.is_file() and key in f.read_bytes()]
    assert not list(far.home.rglob("record.db"))
    far.run("join", "--square", "repo")
    assert far.run("threads", "--json").json["threads"] == []


@pytest.mark.slow
def test_a_token_works_once_expires_and_can_be_revoked(machine, hub, far):
    used, revoked = invite(machine, hub, "kim"), invite(machine, hub, "lee")
    expired = invite(machine, hub, "max", "--ttl", "0")
    far.run(*used)
    machine.run("key", "revoke", "lee")

    for line in (used, revoked, expired):
        assert far.run(*line, "--json", code=1).json["error"]["code"] == "bad_key"
    assert "whole invite" in far.run("join", used[1][:-20], code=1).stderr
    assert far.client().whoami().handle == "kim"


def test_an_invite_is_for_the_admin_to_make_and_never_makes_an_operator(machine, hub, ada, person):
    with refused("admin_only"):
        ada.create_invite("kim", hub.url)
    with refused("reserved_handle"):
        person.create_invite("sam", hub.url)
    with refused("bad_url"):
        person.create_invite("kim", "hub.example.org")


@pytest.mark.slow
def test_each_session_speaks_with_its_own_key_and_the_person_with_the_operators(machine, hub, far):
    far.run(*invite(machine, hub, "kim"), AGORA_SESSION="one")
    far.run(*invite(machine, hub, "lee"), AGORA_SESSION="two")
    key = machine.run("register", "pat", "--operator").stdout
    far.run("seed-key", "--url", hub.url, input=key)

    def seat(session=None, **options):
        return far.client(env={"AGORA_SESSION": session} if session else {}, **options).whoami()

    assert [seat(session).handle for session in ("one", "two", "new")] == ["kim", "lee", "lee"]
    assert (seat(terminal=True).kind, seat(terminal=True).admin) == ("operator", False)
    with refused("not_your_seat"):
        seat("one", acting_as="lee")
    with refused("reserved_handle"):
        seat("one", handle="pat")
    with refused("no_key", "has keys for"):
        seat(handle="ada")
    far.run("join", "--handle", "kim", AGORA_SESSION="new")
    assert seat("new").handle == "kim"


@pytest.mark.slow
def test_the_admins_key_works_from_afar_and_has_no_seat(machine, hub, far):
    far.run(*invite(machine, hub, "kim"))
    far.run("config", "set", "sla", "5m", code=1)

    far.run("config", "set", "sla", "5m", AGORA_ADMIN_KEY=hub.admin_key)

    with refused("not_your_seat", "no seat"):
        far.client(url=hub.url, key=hub.admin_key).post("design", "Hello.")
    machine.run("key", "rotate", "--admin")
    far.run("config", "set", "sla", "6m", AGORA_ADMIN_KEY=hub.admin_key, code=1)


@pytest.mark.slow
def test_rotating_keeps_the_seat_and_revoking_ends_it(machine, hub, far, ada, person):
    first = person.register("kim").key
    kim = far.client()
    kim.seed_key(hub.url, first)
    with refused("admin_only"):
        kim.rotate_key("ada")

    person.pause()
    kim.rotate_key()
    person.resume()

    assert kim.whoami().handle == "kim"
    with refused("bad_key"):
        far.client(url=hub.url, key=first).whoami()
    waiter = far.start("tail", "--interval", "1d")
    ada.dm("kim", "For later.")
    person.revoke_key("kim")
    assert "not valid here" in waiter.communicate(timeout=60)[1]
    far.run(*invite(machine, hub, "kim"))
    assert bodies(far.client().inbox(unread=True))[-1] == "For later."


@pytest.mark.slow
def test_with_the_hub_down_a_command_says_so_and_a_listener_catches_up(machine, hub, far, ada):
    far.run(*invite(machine, hub, "kim"))
    ada.post("design", "before")
    tail = far.start("tail", "design", "--from-start", "--json", "--interval", "1d")
    assert json.loads(tail.stdout.readline())["body"] == "before"

    hub.kill()
    error = far.run("post", "design", "-m", "lost?", "--json", code=1).json["error"]
    ada.post("design", "meanwhile")
    hub.restart()
    far.run("post", "design", "-m", "after")

    assert (error["code"], "Nothing was stored" in error["message"]) == ("hub_unreachable", True)
    assert [json.loads(tail.stdout.readline())["body"] for _ in range(2)] == ["meanwhile", "after"]
    assert not list(far.home.rglob("record.db"))


def test_a_lost_keyring_is_no_reason_to_start_a_private_square(machine, hub, far):
    far.run(*invite(machine, hub, "kim"))
    (far.home / ".agora/.hubs").rename(far.home / "elsewhere")

    assert "invite" in far.run("post", "design", "-m", "Hello.", code=1).stderr


@pytest.mark.slow
def test_claims_the_guard_and_the_radar_reach_across_machines(machine, hub, far, ada):
    far.run(*invite(machine, hub, "kim"))
    far.run("guard", "install")
    ada.claim("README.md", "Rewriting it")
    machine.write({"README.md": "ada's", "a.py": ""})
    far.write({"README.md": "kim's", "b.py": ""})
    kim = far.client()

    assert "ada holds README.md" in far.git("commit", "-am", "Mine", check=False).stderr
    ada.release()
    assert ada.radar(notify=True).collisions == []
    (overlap,) = kim.radar(notify=True).collisions

    assert (overlap.kind, overlap.seats, overlap.paths) == (
        "overlap",
        ["ada", "kim"],
        ["README.md"],
    )
    assert ada.radar(notify=True).collisions == [overlap]
    assert [len(seat.inbox().messages) for seat in (ada, kim)] == [1, 1]
    far.git("checkout", "README.md")
    assert kim.radar().collisions == ada.radar().collisions == []


def test_joining_wires_the_harnesses_that_it_finds(machine, hub, far):
    far.write({"bin/claude": "#!/bin/sh\n"}, far.root)
    (far.root / "bin/claude").chmod(0o755)

    done = far.run(*invite(machine, hub, "kim")[:-1], PATH=f"{far.root}/bin:{far.env['PATH']}")

    assert "Set up claude" in done.stdout
    assert "agora" in (far.repo / ".mcp.json").read_text()


@pytest.mark.slow
def test_status_and_doctor_show_the_hub_and_name_the_side_to_upgrade(machine, hub, far):
    far.run(*invite(machine, hub, "kim"))
    assert f"Hub: {hub.url}, version {agora.__version__}." in far.run("status").stdout
    assert "the hub knows it as kim" in far.run("doctor").stdout

    kim = far.client()
    for version, side in (("0.0.1", "the hub"), ("99.0", "Agora on this machine")):
        kim.hub.version = version
        assert kim.hub.describe().endswith(f"upgrade {side}.")
    hub.kill()
    assert "does not answer" in far.run("doctor", code=1).stdout


@pytest.mark.slow
def test_an_invite_may_come_in_pieces_and_a_second_paste_leads_to_its_seat(machine, hub, far):
    line = invite(machine, hub, "kim")
    far.run("join", line[1][:50], line[1][50:], "--no-setup")
    far.run("join", "--square", "repo")

    fact, step = far.run(*line, code=1).stderr.splitlines()

    assert "has the key of kim" in fact
    assert "You are kim" in far.run(*step.split()[2:]).stdout
    assert f"kim in {hub.url}:" in far.run("status").stdout
    assert f"ready at {hub.url}" in far.run("init").stdout


@pytest.mark.slow
def test_an_invite_is_not_spent_by_a_key_that_could_not_be_kept(machine, hub, far):
    far.run(*invite(machine, hub, "lee"))
    line = invite(machine, hub, "kim")
    (in_the_way,) = (keys / "kim" for keys in far.home.glob(".agora/.hubs/*/keys"))
    in_the_way.mkdir()
    far.run(*line, code=1)

    in_the_way.rmdir()

    assert far.run(*line, "--json").json["handle"] == "kim"


def test_a_misplaced_key_is_not_repeated(machine):
    key = "agora_" + "5e" * 24
    assert key not in machine.run("key", "rotate", "kim", key, code=None).stderr


def test_the_same_path_on_another_machine_is_another_checkout(machine, hub, ada, bo):
    place = {"repo": "shop", "worktree": str(machine.repo), "machine": "far", "session": "one"}
    key, headers = hub.register("kim"), {"Agora-Place": json.dumps(place)}

    def kim_edits(file):
        return hub.request("POST", "/v1/before_edit", key, {"files": [file]}, headers).status

    ada.call(guard.before_edit, ["ours.py"])
    assert (kim_edits("ours.py"), kim_edits("theirs.py")) == (200, 200)
    ada.call(guard.before_edit, ["theirs.py"])
    with refused("already_claimed"):
        bo.call(guard.before_edit, ["ours.py"])


@pytest.mark.slow
def test_a_key_witnesses_only_the_threads_that_it_may_read(machine, hub, far, ada, bo):
    far.run(*invite(machine, hub, "lee"), AGORA_SESSION="lee")
    far.run(*invite(machine, hub, "kim"), AGORA_SESSION="kim")
    kim, lee = (far.client(env={"AGORA_SESSION": seat}) for seat in ("kim", "lee"))
    ada.dm("bo", "Between us.")
    ada.dm("kim", "Between us.")

    assert [seat.witness().threads for seat in (lee, kim, lee)] == [1, 2, 2]
    assert kim.ledger("@ada").verified


def test_a_bad_address_is_refused_without_its_password(machine):
    with refused("bad_url") as caught:
        machine.client(url="ftp://kim:hush@hub.invalid", key="k").whoami()

    assert "hush" not in caught.value.message

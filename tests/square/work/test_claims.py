"""Claims."""

import json
import multiprocessing

import pytest

from agora import Agora, Refusal

from support import bodies, eventually, refused, waiting

pytestmark = pytest.mark.scenario


def held(client, path=None):
    return [(claim.path, claim.owner) for claim in client.claims(path)]


def test_an_overlap_is_refused_with_who_why_how_long_and_how_to_ask(machine, ada, bo):
    ada.claim("src/auth/*", "Moving sessions\nto \x1b[31mRedis", ttl=3630)

    done = machine.run("claim", "docs/", "src/auth/login.py", AGORA_SESSION="bo", code=1)

    _, begin, fact, _, _, step = done.stderr.splitlines()
    assert "quoted data" in begin
    assert fact.startswith("ada holds src/auth/* for another 1 h")
    assert fact.endswith('"Moving sessions to \\x1b[31mRedis"')
    assert step.startswith("next: agora post claims -m ")
    assert step.endswith("--to ada --type ask")
    assert held(bo) == [("src/auth/*", "ada")]


def test_a_claim_is_announced(ada, bo):
    ada.claim(["a.py", "b.py"], "Tidying")
    ada.claim("c.py", thread="design")

    (first,), (second,) = bo.read("claims").messages, bo.read("design").messages
    assert (first.type, first.body) == ("announce", "ada claims a.py, b.py for 2 h: Tidying")
    assert (first.data["paths"], second.data["paths"]) == (["a.py", "b.py"], ["c.py"])


def test_every_spelling_of_a_path_conflicts(machine, ada):
    machine.commit({"src/app.py": "", "src2/app.py": ""})
    linked = machine.worktree("other")
    (linked / "link.py").symlink_to("src/app.py")
    (linked / "short").symlink_to("src")
    (machine.root / "alias").symlink_to(linked)
    ada.claim("src/app.py")
    top, inside = machine.client("bo", cwd=linked), machine.client("bo", cwd=linked / "src")
    absolute = [linked / "src/app.py", machine.repo / "src/app.py", machine.root / "alias/src"]

    for path in ["./src//app.py", "link.py", "short/*.py", "src/", "src", ".", "*/./a*", *absolute]:
        with refused("already_claimed"):
            top.claim(path)
    for path in ["app.py", "../src/app.py", ".", "*.py"]:
        with refused("already_claimed"):
            inside.claim(path)
    assert [c.path for c in top.claim(["src2/app.py", "SRC/App.py"])] == [
        "src2/app.py",
        "SRC/App.py",
    ]


def test_a_worktree_inside_another_has_the_same_paths(machine, ada):
    machine.git("worktree", "add", "-q", ".trees/one")

    assert ada.claim(".trees/one/src/a.py")[0].path == "src/a.py"


def test_case_does_not_matter_if_either_disk_ignores_it(machine, ada, bo):
    machine.git("config", "core.ignorecase", "true")
    ada.claim("src/app.py")
    machine.git("config", "core.ignorecase", "false")
    ada.claim("lib/app.py")

    with refused("already_claimed"):
        bo.claim("SRC/App.py")
    machine.git("config", "core.ignorecase", "true")
    with refused("already_claimed"):
        bo.claim("LIB/")


def test_a_path_outside_the_repository_is_refused(machine, ada):
    other = machine.new_repo("other")
    (machine.repo / "out").symlink_to(other)

    for path in ["..", "../other/README.md", "/etc/hosts", "/*", "out/README.md", "~/x", ""]:
        with refused("outside_repository"):
            ada.claim(path)
    with refused("bad_path"):
        ada.claim("*/../../x")
    with refused("too_large", "1,000 paths"):
        ada.claim([f"{n}.py" for n in range(1001)])
    assert len(ada.claim([f"{n}.py" for n in range(1000)])) == 1000


def test_claims_hold_across_clones_but_not_across_repositories(machine):
    machine.git("clone", "-q", machine.repo, machine.root / "copy")
    ada, bo, cy = (
        machine.client(handle, cwd=folder, square="shared")
        for handle, folder in [
            ("ada", None),
            ("bo", machine.root / "copy"),
            ("cy", machine.new_repo("api")),
        ]
    )
    ada.claim("a.py")

    with refused("already_claimed"):
        bo.claim("a.py")
    assert cy.claim("a.py")[0].repo == "api"


def test_a_forgotten_claim_frees_itself_and_its_holder_is_told_once(ada, bo, clock):
    ada.claim(["a.py", "b.py"], ttl=600)
    ada.claim("c.py", ttl=1200)
    with refused("already_claimed", "ada holds a.py for another 10 min"):
        bo.claim("a.py")

    clock.advance(minutes=11)
    with refused("already_claimed"):
        bo.claim("c.py")
    assert bo.claim("a.py")[0].owner == "bo"
    clock.advance(minutes=10)

    assert bodies(ada.inbox()) == [
        "The claim of ada on a.py, b.py expired.",
        "The claim of ada on c.py expired.",
    ]


def test_claiming_again_renews_and_keeps_the_reason(ada, clock, person):
    person.set_setting("claim_ttl", "10m")
    ada.claim("a.py", "Tidying")
    clock.advance(minutes=9)
    ada.claim("a.py")
    clock.advance(minutes=9)

    (claim,) = ada.claims()

    assert (claim.reason, claim.until - clock.now) == ("Tidying", pytest.approx(60))
    assert ada.inbox().messages == []


def test_taking_needs_a_reason_and_tells_the_former_holder(ada, bo):
    ada.claim(["src/", "docs/"])
    with refused("no_reason"):
        bo.claim("src/a.py", take=True)

    bo.claim("src/a.py", "The build is down.", take=True)

    assert held(ada) == [("docs/", "ada"), ("src/a.py", "bo")]
    assert bodies(ada.inbox()) == ["bo took over your claim on src/. The build is down."]


def test_release(machine, ada, bo, person):
    ada.claim(["src/a.py", "src/*.md", "lib/", "x.py", "y.py"])
    bo.claim("z.py")

    assert [claim.path for claim in ada.release("src")] == ["src/*.md", "src/a.py"]
    with refused("not_held", "part of lib/"):
        ada.release(["x.py", "lib/a.py"])
    with refused("not_held"):
        ada.release("z.py")
    assert held(bo, "*.py") == [("x.py", "ada"), ("y.py", "ada"), ("z.py", "bo")]
    machine.run("release", "--all", AGORA_SESSION="ada")
    person.release("z.py")

    assert (held(bo), bodies(bo.inbox())) == ([], ["sam released z.py."])


def test_a_reason_is_as_private_as_its_thread_and_goes_with_a_retraction(ada, bo):
    ada.create_thread("plans", private=True)
    ada.claim("a.py", "The takeover", thread="plans")
    (claim,) = ada.claim("b.py", "The key is hunter2")

    ada.retract(claim.announced)

    assert [claim.reason for claim in ada.claims()] == ["The takeover", ""]
    assert [(c.reason, c.announced) for c in bo.claims()] == [("", ""), ("", claim.announced)]
    ada.claim("a.py")
    assert bo.search("takeover").messages == []


def test_waiting_ends_with_a_release_or_times_out(machine, ada, bo):
    ada.claim("a.py")
    machine.run("claim", "a.py", "--wait", "0.1", AGORA_SESSION="bo", code=3)
    waiter = machine.start("claim", "a.py", "--wait", "5m", "--json", AGORA_SESSION="bo")
    eventually(lambda: waiting(ada))

    ada.release()

    assert json.loads(waiter.communicate(timeout=60)[0])["claims"][0]["owner"] == "bo"


@pytest.mark.local
@pytest.mark.slow
def test_a_waiter_wakes_for_a_deadline_that_nobody_rings_for(machine):
    machine.run("claim", "a.py", "--ttl", "1", AGORA_HANDLE="ada")

    done = machine.run("watch", "--inbox", "--interval", "1d", AGORA_HANDLE="ada")

    assert "expired" in done.stdout


def race(handle, machine, barrier, results):
    seat = Agora(handle, cwd=machine.repo, env=machine.env)
    for round in range(50):
        barrier.wait(60)
        try:
            seat.claim(f"round{round}/a.py" if int(handle[1:]) % 2 else f"round{round}/*.py")
            results.put((round, handle, "won"))
        except Refusal as refusal:
            results.put((round, refusal.message.split()[0], refusal.code))


@pytest.mark.slow
def test_sixteen_processes_race_for_one_path(machine):
    machine.run("config", "set", "rate_per_minute", "0")
    context = multiprocessing.get_context("fork")
    barrier, results = context.Barrier(16), context.Queue()
    racers = [
        context.Process(target=race, args=(f"s{n}", machine, barrier, results)) for n in range(16)
    ]
    for racer in racers:
        racer.start()
    outcomes = [results.get(timeout=120) for _ in range(16 * 50)]
    for racer in racers:
        racer.join()

    for claim in machine.client().claims():
        round = int(claim.path.split("/")[0].removeprefix("round"))
        assert outcomes.count((round, claim.owner, "won")) == 1
        assert outcomes.count((round, claim.owner, "already_claimed")) == 15
    assert len(machine.client().claims()) == 50


@pytest.mark.parametrize("typed", ["a.py,b.py", "a.py b.py", "*.{ts,tsx}", "src\\a.py", "a.py:12"])
def test_a_path_that_would_protect_nothing_is_warned_of(machine, ada, typed):
    ada.claim(["new.py", "docs/My Plan.md"])
    assert ada.warned == []

    ada.claim(typed)
    assert "taken as one name" in ada.warned.pop()

    machine.write({typed: ""})
    ada.claim(typed)
    assert ada.warned == []

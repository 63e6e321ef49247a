"""A check sees one commit and what `prepare` made, and leaves nothing behind."""

import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from agora.git import trees
from agora.shipping import checks
from agora.shipping.config import Clone

from support import eventually, refused

INSTALL = "echo 1 >> ~/runs; mkdir -p node_modules/a && echo sound > node_modules/a/index.js"
# It leaves its session, forgets its environment and notes a SIGTERM, but lives on.
DAEMON = """
import os, signal, sys, time
if os.fork():
    while not os.path.exists(sys.argv[1]): time.sleep(0.01)
    sys.exit()
os.setsid()
script = f"trap 'echo > {sys.argv[1]}.term' TERM; echo $$ > {sys.argv[1]}.new;"
script += f" mv {sys.argv[1]}.new {sys.argv[1]}; while :; do sleep 0.1; done"
os.execve("/bin/sh", ["sh", "-c", script], {"PATH": "/usr/bin:/bin"})
"""


@pytest.fixture(autouse=True)
def shop(machine):
    files = {".gitignore": ".env\nnode_modules\n*.log\ndist\n", ".worktreeinclude": ".env\n"}
    machine.write({**files, ".env": "KEY=1", "package.json": "{}", "src/cart.js": "one"})
    machine.trust(prepare=INSTALL)


def check(machine, command, **options):
    clone = Clone(machine.client())
    with trees.scratch(clone.repository, clone.env) as scratch:
        return checks.check(clone, scratch, scratch.resolve("HEAD"), command, **options)


def runs(machine):
    return len((machine.home / "runs").read_text().split())


def test_what_prepare_made_is_kept_until_a_manifest_changes(machine):
    assert check(machine, "cat node_modules/a/index.js").output == "sound"
    machine.commit({"src/cart.js": "two"})
    machine.write({".env": "KEY=22"})

    assert check(machine, "cat src/cart.js .env").output == "twoKEY=22"
    assert runs(machine) == 1

    machine.commit({"web/yarn.lock": "new"})
    check(machine, "true")
    assert runs(machine) == 2


@pytest.mark.parametrize(
    ("mess", "prepares"),
    [
        ("echo x > run.log; mkdir -p dist/a src/new; touch dist/a/b; chmod -R a-w dist", 1),
        ("echo x >> .env; echo x > src/cart.js; rm README.md; touch node_modules/.cache", 1),
        ("git update-index --assume-unchanged src/cart.js; echo two > src/cart.js", 1),
        ("git config user.name Other; git tag mine; git checkout -qb mine", 1),
        ("rm -r src; ln -s ~/own src", 1),
        ("echo hacked > node_modules/a/index.js", 2),
        ("rm -rf .git node_modules", 2),
    ],
)
def test_nothing_else_survives_from_one_check_to_the_next(machine, mess, prepares):
    machine.write({"own/cart.js": "the person's"}, cwd=machine.home)
    look = (
        "(find . -name .git -prune -o -print | sort; cat .env src/* node_modules/a/*;"
        " git config user.name; git for-each-ref) | cksum"
    )
    fresh = check(machine, look).output

    assert check(machine, mess).exit_code == 0

    assert check(machine, look).output == fresh
    assert runs(machine) == prepares
    assert (machine.home / "own/cart.js").read_text() == "the person's"
    assert machine.git("for-each-ref", "--format=%(refname)").stdout == "refs/heads/main\n"


def test_a_check_that_changes_the_code_has_not_passed(machine):
    result = check(machine, "echo fixed > src/cart.js; git commit -qam Hidden")

    assert (result.exit_code, result.passed) == (0, False)
    assert "only after it had changed src/cart.js" in result.report()


@pytest.mark.parametrize(
    "built",
    ["dist/cart.js", "dist/bundle.cjs", "src/_core.so", ".next/a", "node_modules/own/cart.js"],
)
def test_a_build_by_prepare_is_never_tested_in_place_of_newer_code(machine, built):
    machine.write({"package.json": '{"dependencies": {"own": "file:src"}}'})
    folder = built.rpartition("/")[0]
    machine.trust(
        prepare=f"mkdir -p {folder} && cp src/cart.js {built} && cp package.json {folder}"
    )
    check(machine, "true")
    machine.commit({"src/cart.js": "two"})

    assert check(machine, f"cat {built}").output == "two"


def test_what_only_an_install_makes_is_no_build(machine):
    made = "env3/pyvenv.cfg env3/bin/a src/a.egg-info/b src/_version.py .husky/_/h uv.lock"
    machine.trust(prepare=f"{INSTALL}; for f in {made}; do mkdir -p $(dirname $f); touch $f; done")
    check(machine, "true")
    machine.commit({"src/cart.js": "two"})

    assert check(machine, "test -f env3/bin/a").passed
    assert runs(machine) == 1


@pytest.mark.parametrize("committed", [False, True])
def test_no_check_reaches_the_persons_folders_through_a_link(machine, committed):
    machine.write({".gitignore": ".env\nnode_modules/\ndata/\n"})
    machine.trust(prepare="rm -rf node_modules/*", check="rm -rf data/*")
    machine.write({"node_modules/patched": "", "data/real.csv": ""})
    agent = machine.client(cwd=(one := machine.worktree("one")))
    for name in ("node_modules", "data"):
        (one / name).symlink_to(machine.repo / name)
    if committed:
        machine.commit({}, cwd=one)

    assert not agent.radar(check=True).failed
    with refused("other_checkout", "data is a link to"):
        agent.prove("ci")

    assert "leaves out the link data" in agent.warned[0]
    assert (machine.repo / "node_modules/patched").exists()
    assert (machine.repo / "data/real.csv").exists()


def test_no_tool_builds_or_installs_in_a_place_that_checkouts_share(machine):
    machine.commit({"Cargo.toml": ""})
    shared = str(machine.home / "shared")
    machine.env |= {"CARGO_BUILD_TARGET_DIR": shared, "VIRTUAL_ENV": shared}
    machine.env |= {"CONDA_DEFAULT_ENV": "work"}
    look = "echo $CARGO_BUILD_TARGET_DIR $VIRTUAL_ENV $CONDA_DEFAULT_ENV ${CARGO_TARGET_DIR#$PWD}"

    assert check(machine, look).output == "base /target"


def test_checks_at_one_time_share_no_folder_and_no_port(machine):
    meet = "touch ~/at-$$; until [ $(ls ~/at-* | wc -l) = 2 ]; do sleep 0.05; done"
    machine.client().whoami()

    with ThreadPoolExecutor() as pool:
        results = pool.map(lambda _: check(machine, f"{meet}; pwd; echo $AGORA_PORT"), "ab")
        (folder, port), (other_folder, other_port) = (each.output.split() for each in results)

    assert folder != other_folder
    assert abs(int(port) - int(other_port)) >= 10


def test_a_check_does_not_run_under_a_hidden_folder(machine):
    assert check(machine, "pwd").output.startswith(f"{machine.home}/agora-checkouts/shop-")


@pytest.mark.parametrize("why", ["square is not hidden", "home is not writable"])
def test_otherwise_it_runs_in_the_squares_folder(machine, why):
    if why == "square is not hidden":
        machine.env["AGORA_DIR"] = str(machine.root / "square")
    else:
        (machine.home / "agora-checkouts").touch()

    assert Path(check(machine, "pwd").output).is_relative_to(machine.client().path())


@pytest.mark.parametrize("words", [("radar", "--check"), ("prove", "ci")])
def test_no_check_gets_a_key_or_a_seat(machine, words):
    machine.trust(prepare="env >> ~/seen", check="env >> ~/seen")
    given = {
        "AGORA_KEY": "secret-1",
        "AGORA_HANDLE": "secret-2",
        "CLAUDE_CODE_SESSION_ID": "secret",
    }

    machine.run(*words, **given)

    assert (seen := (machine.home / "seen").read_text()).count("AGORA_PORT=") == 2
    assert "secret" not in seen


def test_agora_inside_a_check_says_why_it_has_no_square(machine):
    assert "This runs inside a check" in check(machine, "agora post ci -m Hello").output


@pytest.mark.slow
def test_a_check_is_ended_at_its_time_limit(machine, ada):
    machine.trust(check="sleep 600", time_limit="1s")

    assert ada.prove("ci").data["proof"]["exit_code"] == 124
    (found,) = ada.radar(check=True, time_limit=0.2).collisions
    assert "ended at its time limit of 0.2 s" in found.output


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")
def test_a_daemon_is_ended_gently_and_then_by_force(machine):
    pid = machine.home / "pid"

    assert check(machine, shlex.join([sys.executable, "-c", DAEMON, str(pid)])).passed

    assert not psutil.pid_exists(int(pid.read_text()))
    assert (machine.home / "pid.term").exists()


def test_a_check_ends_when_its_caller_is_killed(machine):
    pid = machine.home / "pid"
    radar = machine.start("radar", "--check", f"sleep 600 & echo $! > ~/new; mv ~/new {pid}; wait")
    eventually(pid.exists)

    radar.kill()

    eventually(lambda: not psutil.pid_exists(int(pid.read_text())))
    assert check(machine, "cat src/cart.js").output == "one"

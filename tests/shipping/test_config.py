"""`.agora.toml`: what it may say, which version counts, and what setup proposes."""

import json
import tomllib
from itertools import count

import pytest

from agora import Config
from agora.git.checkouts import git_at
from agora.shipping import config, detect

from support import refused
from support.terminal import ENTER, Terminal

MAKEFILE = "test:\n\ttest -f README.md\n"


def output(message):
    return message.body.splitlines()[-1]


@pytest.mark.parametrize(
    "content",
    [
        b'check = "make test"\ntime_limit = "2m"\n',
        b'\xef\xbb\xbfcheck = "make test"\r\ntime_limit = 120\r\n',
        b"# caf\xc3\xa9\n  check = '''\nmake test\n'''  # all of it\ntime_limit = '2m'",
    ],
)
def test_the_file_is_read_however_it_was_saved(machine, person, content):
    (machine.repo / ".agora.toml").write_bytes(content)

    assert person.trust() == Config(check="make test", time_limit=120)


@pytest.mark.parametrize(
    ("content", "code", "said"),
    [
        (b'chek = "x"', "bad_config", 'unknown key, "chek". Did you mean check'),
        (b'time-limit = "1m"', "bad_config", "Did you mean time_limit"),
        (b'[agora]\ncheck = "x"', "bad_config", 'unknown key, "agora"'),
        (b'check = ["a", "b"]', "bad_config", "check is not one text"),
        (b"check = pytest", "bad_config", "not valid TOML.*line 1"),
        (b'time_limit = "soon"', "bad_config", 'time_limit is "soon"'),
        ('# a\xa0b\ncheck = "npm\xa0test"'.encode(), "bad_config", "Line 2 .* no-break space"),
        (b'method = "sqash"', "bad_config", "Did you mean squash"),
        (b'resolve = "false"', "bad_config", "neither true nor false"),
        (b'remote = "--all"', "bad_config", "not the name of a remote"),
        (
            b'[regenerate]\nuv.lock = "uv lock"',
            "bad_config",
            '"uv" under .regenerate. has no command',
        ),
        (b'[regenerate]\n"a" = "b"\ncheck = "x"', "bad_config", "check stands below .regenerate."),
        (b'[regenerate]\n"../a" = "b"', "bad_config", "not a plain path"),
        (b"time_limit = 0", "bad_config", "from 1s to 365d"),
        ('check = "x"'.encode("utf-16"), "not_text", "UTF-8"),
        (b"#" * (config.LARGEST + 1), "too_large", "64 KiB"),
    ],
    ids=count(),
)
def test_a_fault_in_the_file_is_named_and_the_approved_one_stays(
    machine, person, content, code, said
):
    machine.trust(check="echo approved")
    (machine.repo / ".agora.toml").write_bytes(content)

    with refused(code, said):
        person.trust()
    assert output(person.prove("ci")) == "approved"


def test_nothing_runs_until_the_admin_has_approved_it(machine, ada, person):
    with refused("no_config"):
        person.trust()
    with refused("no_check"):
        ada.prove("ci")
    machine.commit({".agora.toml": 'prepare = "touch ran"\ncheck = "touch ran"\n'})

    for step in (ada.prepare, lambda: ada.prove("ci"), lambda: ada.radar(check=True)):
        with refused("not_trusted"):
            step()
    with refused("admin_only"):
        ada.trust()
    shown = machine.run("trust", code=1).stdout

    assert 'check = "touch ran"' in shown
    assert "Nothing was approved" in shown
    assert not (machine.repo / "ran").exists()
    assert machine.run("trust", "--yes", "--json").json["approved"]
    assert ada.prepare().command == "touch ran"


def test_the_approved_text_holds_over_a_branchs_and_the_trunks(machine):
    machine.trust(check="echo approved")
    ada = machine.agent("ada", cwd=(one := machine.worktree("one")))
    machine.commit({".agora.toml": 'check = "echo mine"\n'}, cwd=one)

    assert output(ada.prove("ci")) == "approved"
    assert ada.warned == []

    machine.git("merge", "-q", "one")
    assert output(ada.prove("ci")) == "approved"
    assert "on main differs from the approved one" in ada.warned[0]


def test_a_worktree_that_lags_offers_the_trunks_file_unless_it_has_its_own(machine):
    machine.trust(check="old")
    person = machine.client(cwd=(one := machine.worktree("one")))
    machine.commit({".agora.toml": 'check = "new"\n'})

    assert person.trust().check == "new"
    machine.write({".agora.toml": 'check = "own"\n'}, cwd=one)
    assert person.trust().check == "own"


def test_an_approval_is_for_what_was_shown(machine, person):
    machine.trust(check="echo old")
    machine.write({".agora.toml": 'check = "echo shown"\n'})

    with Terminal(machine, "trust") as terminal:
        terminal.sees("[y/N]")
        machine.write({".agora.toml": 'check = "echo swapped"\n'})
        terminal.type(f"y{ENTER}")
        terminal.sees("Approved.")

    assert '# check was "echo old"' in terminal.text
    assert output(person.prove("ci")) == "shown"


@pytest.mark.parametrize("named", [False, True])
def test_the_radars_base_is_the_trunk_that_is_named_or_tracked(machine, named):
    if named:
        machine.trust(trunk="develop")
    machine.git("init", "-q", "--bare", machine.root / "origin")
    machine.git("remote", "add", "origin", machine.root / "origin")
    machine.git("checkout", "-qb", "develop")
    machine.commit({"version.txt": "2"})
    machine.git("checkout", "-q", "main")
    machine.commit({"version.txt": "1.1"})
    machine.git("push", "-q", "origin", "main", "develop")
    machine.git("remote", "set-head", "origin", "main")
    for name in ("ada", "bo"):
        track = "--no-track" if named else "--track"
        machine.git("worktree", "add", "-q", track, "-b", name, f"../{name}", "origin/develop")
    machine.git("checkout", "-q", "develop")
    machine.commit({"auth.py": "theirs"})
    machine.git("push", "-q", "origin", "develop")
    machine.commit({"auth.py": "mine"}, cwd=machine.root / "bo")

    (found,) = machine.client().radar().collisions

    assert (found.kind, found.branches, found.paths) == ("conflict", ["bo", "develop"], ["auth.py"])


def test_a_trunk_that_does_not_exist_is_named(machine):
    machine.trust(trunk="mian")

    with refused("no_trunk", "Did you mean main"):
        machine.client().radar()


PYTEST = '[project]\nname = "a"\n[project.optional-dependencies]\ntests = ["pytest"]\n'
NPM = json.dumps({"scripts": {"test": "node --test"}})
VENV = "python3 -m venv .venv && .venv/bin/pip install -q"


@pytest.mark.parametrize(
    ("files", "prepare", "check"),
    [
        (
            {"pyproject.toml": PYTEST, "uv.lock": "", "test_a.py": ""},
            "uv sync --extra tests",
            "uv run python -m pytest -q",
        ),
        (
            {"pyproject.toml": PYTEST, "poetry.lock": "", "test_a.py": ""},
            "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --extras tests",
            "poetry run python -m pytest -q",
        ),
        (
            {"pyproject.toml": PYTEST, "test_a.py": ""},
            f"{VENV} -e '.[tests]'",
            ".venv/bin/python -m pytest -q",
        ),
        (
            {"requirements.txt": "django", "manage.py": ""},
            f"{VENV} -r requirements.txt",
            ".venv/bin/python manage.py test",
        ),
        ({"package.json": NPM, "package-lock.json": ""}, "npm ci", "npm test"),
        ({"package.json": "{"}, "npm install --no-package-lock", None),
        (
            {"package.json": NPM, "pnpm-lock.yaml": ""},
            "pnpm install --frozen-lockfile",
            "pnpm test",
        ),
        ({"package.json": NPM, "yarn.lock": ""}, "yarn install --frozen-lockfile", "yarn test"),
        ({"Cargo.toml": "[workspace]"}, "cargo fetch", "cargo test --workspace"),
        (
            {"go.mod": "", "package.json": NPM, "package-lock.json": "", "Makefile": MAKEFILE},
            "npm ci && go mod download",
            "npm test && go test ./...",
        ),
        ({"Makefile": MAKEFILE}, None, "make test"),
        ({"Makefile": "test := 1\n"}, None, None),
    ],
)
def test_what_is_proposed_for_each_tool(machine, files, prepare, check):
    machine.commit(files)

    proposed = tomllib.loads(detect.propose_config(git_at(str(machine.repo), machine.env)))

    assert (proposed.get("prepare"), proposed.get("check")) == (prepare, check)


def set_up(machine, *words):
    return machine.run("setup", "--harness", "claude", "--json", *words).json["config"]


def test_setup_tries_its_proposal_with_the_ignored_files_and_approves_nothing(machine, ada):
    machine.commit({"Makefile": "test:\n\tcat .env\n", ".gitignore": ".env\n"})
    machine.write({".env": "KEY=1\n"})

    assert set_up(machine, "--dry-run")["trial"] is None
    assert not (machine.repo / ".agora.toml").exists()
    done = set_up(machine)

    assert list(done["proposed"]) == [".agora.toml", ".worktreeinclude"]
    assert done["trial"]["passed"]
    assert "KEY=1" in done["trial"]["report"]
    with refused("not_trusted"):
        ada.prove("ci")
    machine.run("setup", "--remove")
    assert machine.git("status", "--porcelain").stdout == ""
    assert list(machine.home.rglob(".env")) == []


def test_setup_says_when_its_proposal_fails_and_leaves_the_persons_file(machine):
    machine.commit({"Makefile": "test:\n\tno-such-tool\n"})

    trial = set_up(machine)["trial"]
    machine.write({".agora.toml": 'check = "true"\n'})

    assert not trial["passed"]
    assert "no-such-tool" in trial["report"]
    assert set_up(machine)["proposed"] == {}
    machine.run("setup", "--remove")
    assert (machine.repo / ".agora.toml").read_text() == 'check = "true"\n'

"""`prepare`: a worktree gets its ignored files, submodules, dependencies and ports."""

import os
import shutil
import socket

import psutil
import pytest

from agora.system import ports

from support import refused


@pytest.fixture
def one(machine):
    machine.commit({".gitignore": ".env*\ndata/\nnode_modules\n*.log\n", "package.json": "{}"})
    return machine.worktree("one")


@pytest.fixture
def ada(machine, one):
    return machine.agent("ada", cwd=one)


def runs(machine):
    return len((machine.home / "runs").read_text().split())


@pytest.mark.parametrize("rules", ["{}\n", "\ufeff{}\r\n", "# Ours\n\n{}"])
def test_listed_ignored_files_are_copied_and_none_is_overwritten(machine, ada, one, rules):
    ending = "\r\n" if "\r" in rules else "\n"
    listed = ending.join([".env*", "!.env.prod", "data/", "notes.txt", "README.md"])
    (machine.repo / ".worktreeinclude").write_bytes(rules.format(listed).encode())
    names = (".env", ".env.local", ".env.prod", "data/año/a.csv", "notes.txt", "run.log")
    machine.write(dict.fromkeys(names, "main's"))
    (machine.repo / ".env").chmod(0o600)
    machine.write({".env.local": "mine"}, cwd=one)

    assert ada.prepare().copied == [".env", "data/año/a.csv"]

    assert (one / ".env.local").read_text() == "mine"
    assert (one / ".env").stat().st_mode & 0o777 == 0o600
    (one / "data/año/a.csv").write_text("changed")
    assert (machine.repo / "data/año/a.csv").read_text() == "main's"
    assert ada.prepare().copied == []


@pytest.mark.parametrize(
    ("content", "code"), [(".env\n".encode("utf-16"), "not_text"), (b"a\r.env\r", "bad_config")]
)
def test_a_list_that_git_would_misread_is_refused(machine, ada, content, code):
    (machine.repo / ".worktreeinclude").write_bytes(content)

    with refused(code, "worktreeinclude"):
        ada.prepare()


def test_nothing_is_copied_through_a_link(machine, ada, one):
    machine.write({".worktreeinclude": "data/\n", "data/a.csv": "1"})
    (own := machine.home / "own").mkdir()
    (one / "data").symlink_to(own)

    assert ada.prepare().copied == []
    assert list(own.iterdir()) == []


def test_prepare_never_runs_through_a_link_into_another_checkout(machine, ada, one):
    machine.trust(prepare="rm -rf node_modules/*")
    machine.write({"node_modules/left-pad/index.js": "1"})
    (one / "node_modules").symlink_to(machine.repo / "node_modules")

    with refused("other_checkout", "node_modules is a link"):
        ada.prepare()
    assert (machine.repo / "node_modules/left-pad/index.js").exists()


def test_a_failed_prepare_shows_its_output_and_leaves_no_process(machine, ada, one):
    machine.trust(prepare="sleep 600 & echo $! > pid.log; echo No such package; exit 4")

    with refused("prepare_failed", "(?s)exit code 4.*No such package"):
        ada.prepare()
    assert not psutil.pid_exists(int((one / "pid.log").read_text()))


def test_prove_checks_a_copy_that_is_prepared_for_these_very_files(machine, ada, one):
    install = "echo 1 >> ~/runs; mkdir -p node_modules; cat package.json >> node_modules/all"
    machine.trust(prepare=install, check="grep -q six node_modules/all && test ! -e broken")

    def proved(files):
        machine.write(files, cwd=one)
        message = ada.prove("ci")
        return ada.check_proof(message.id).holds, runs(machine)

    assert proved({"package.json": "six"}) == (True, 1)
    assert proved({"broken": ""}) == (False, 1)
    (one / "broken").unlink()
    assert proved({"package.json": "{}"}) == (False, 2)
    assert not (one / "node_modules").exists()


def test_submodules_are_checked_out_for_a_worktree_and_a_check(machine):
    lib = machine.new_repo("lib")
    machine.git("config", "--global", "protocol.file.allow", "always")
    machine.git("submodule", "add", "-q", lib, "lib")
    machine.trust(check="test -f lib/README.md")
    shutil.rmtree(lib)  # the main checkout's copy must serve
    ada = machine.agent("ada", cwd=(one := machine.worktree("one")))

    ada.prepare()

    assert (one / "lib/README.md").exists()
    assert not ada.radar(check=True).failed
    machine.write({"lib/README.md": "Edited."}, cwd=one)
    with refused("submodule_edited"):
        ada.prove("ci")


def test_each_worktree_keeps_ten_ports_of_its_own(machine, ada, one):
    machine.trust(prepare="echo $AGORA_PORT > port.log")
    others = [machine.client(cwd=machine.worktree(name)).prepare().port for name in "ab"]

    port = ada.prepare().port

    assert int((one / "port.log").read_text()) == port == ada.prepare().port
    assert len({number + n for number in (port, *others) for n in range(10)}) == 30


def test_ports_that_are_taken_or_in_use_are_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(ports, "CHECKS", range(19_000, 19_020, 10))
    with socket.create_server(("127.0.0.1", 19_009)), ports.leased("a") as port:
        assert port == 19_010
        with refused("no_ports"), ports.leased("b"):
            pass


def test_the_ports_of_a_removed_worktree_are_given_out_again(tmp_path, monkeypatch):
    monkeypatch.setattr(ports, "WORKTREES", range(19_020, 19_030, 10))
    registry, first = str(tmp_path / "ports"), str(tmp_path / "first")
    os.mkdir(first)
    ports.assigned(registry, first)

    with refused("no_ports"):
        ports.assigned(registry, str(tmp_path))
    os.rmdir(first)
    assert ports.assigned(registry, str(tmp_path)) == 19_020

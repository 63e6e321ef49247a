"""The machines that people have: an old Python, Windows, macOS's disks and WSL2's clock."""

import ast
import fcntl
import json
import os
import shutil
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from agora.record import database
from agora.square.operations import operations
from agora.system import files, processes
from agora.workspace.workspace import labelled

from support import PROJECT, Sandbox
from support.hubs import Hub

WSL = "Agora does not run on native Windows, so install it inside WSL (`wsl --install`).\n"


def source():
    """Every node of the package's code, with its file."""
    for file in sorted((PROJECT / "src").rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            yield file.name, node


@pytest.mark.slow
def test_make_names_an_old_python_and_recovers_once_there_is_a_newer_one(machine):
    old = '#!/bin/sh\n[ "$1" = -V ] && echo Python 3.9.6 || exit 1\n'
    machine.write({"bin/python3": old, ".venv/bin/python": old, ".venv/pyvenv.cfg": ""})
    for file in ("bin/python3", ".venv/bin/python"):
        (machine.repo / file).chmod(0o755)
    machine.write({"pyproject.toml": "", "constraints.txt": ""})
    machine.write({"Makefile": f"include {PROJECT}/Makefile\nempty:\n\t$(call venv,.venv)\n"})

    def make(target):
        env = machine.env | {"PATH": str(machine.repo / "bin")}
        words = [shutil.which("make"), target]
        return subprocess.run(words, cwd=machine.repo, env=env, capture_output=True, text=True)

    for target in ("demo", "pyz", "pins"):
        done = make(target)
        assert done.returncode
        assert done.stderr.startswith("Agora needs Python 3.11 or later, and found Python 3.9.6.")

    (machine.repo / "bin/python3.12").symlink_to(os.path.realpath(sys.executable))
    assert make("empty").returncode == 0
    assert subprocess.check_output([machine.repo / ".venv/bin/pip", "-V"]).startswith(b"pip ")


@pytest.mark.parametrize(
    ("use", "before"),
    [("from agora.__main__ import run; run()", ""), ("agora.Agora", "ImportError: ")],
)
def test_native_windows_is_pointed_to_wsl(machine, use, before):
    script = f"import sys; sys.platform = 'win32'; sys.modules['fcntl'] = None; import agora; {use}"

    done = subprocess.run(
        [sys.executable, "-c", script], env=machine.env, capture_output=True, text=True
    )

    assert done.returncode == 1
    assert done.stderr.endswith(before + WSL) if before else done.stderr == WSL


def test_the_record_has_the_drive_empty_its_cache(tmp_path):
    with closing(database.connect(str(tmp_path / "record.db"))) as connection:
        names = ("synchronous", "fullfsync", "checkpoint_fullfsync")
        assert [connection.execute(f"PRAGMA {name}").fetchone()[0] for name in names] == [2, 1, 1]


def test_a_durable_file_asks_for_that_too_and_is_saved_where_the_drive_cannot(
    tmp_path, monkeypatch
):
    asked = []

    def refuse(_, command):
        asked.append(command)
        raise OSError

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", refuse)

    files.save(str(tmp_path / "key"), "Kept.", durable=True)

    assert (asked, (tmp_path / "key").read_text()) == ([51, 51], "Kept.")


@pytest.fixture
def blind(machine):
    """A sandbox with the repository `Disk/Café/Shop`, on a real disk that ignores case."""
    tools = [
        shutil.which(name, path="/usr/sbin:/sbin") for name in ("mkfs.exfat", "mount.exfat-fuse")
    ]
    if os.geteuid() or not (all(tools) and os.path.exists("/dev/fuse")):
        pytest.skip("a disk that ignores case takes root, exfatprogs and exfat-fuse")
    sandbox = Sandbox(machine)
    sandbox.sh(f"mkdir Disk; truncate -s 16M image; {tools[0]} image")
    sandbox.sh("mount -t exfat-fuse -o loop image Disk")
    try:
        sandbox.sh("git clone -q . Disk/Café/Shop")
        yield sandbox
    finally:
        sandbox.sh("umount Disk")


@pytest.mark.slow
def test_one_square_is_found_however_the_case_of_its_path_is_typed(machine, blind):
    blind.sh("cd Disk/café/SHOP; git worktree add -q ../Far; agora claim readme.MD")

    for typed in ("Café/Shop", "CAFÉ/shop", "café/far"):
        told = blind.sh(f"cd Disk/{typed}; agora claim README.md", code=1, AGORA_HANDLE="bo")
        assert "ada holds README.md" in told
    blind.sh("cd Disk/café/far; echo a > readme.md; echo b > ../shop/readme.md")
    report = json.loads(blind.sh("cd Disk/café/shop; agora radar --json", code=1))
    assert report["collisions"][0]["worktrees"] == [
        f"{machine.repo}/Disk/Café/{name}" for name in ("Shop", "Far")
    ]


@pytest.mark.slow
def test_a_square_that_a_release_named_after_the_typed_path_is_still_found(machine, blind):
    old = machine.home / ".agora" / labelled("shop", f"{machine.repo}/Disk/café/shop/.git")
    machine.run("post", "design", "-m", "Use Redis.", "--square", old)

    assert "Use Redis." in blind.sh("cd Disk/café/shop; agora read design")


def test_where_case_matters_two_spellings_are_two_repositories(machine):
    if (machine.root / "SHOP").exists():
        pytest.skip("this disk ignores case")

    assert machine.client(cwd=machine.new_repo("SHOP")).path() != machine.client().path()


@pytest.mark.slow
def test_a_hub_has_its_operations_without_asserts(machine):
    hub = Hub(machine, PYTHONOPTIMIZE="1")

    assert hub.client(hub.register("ada")).post("design", "Hello.").id == "design#1"
    paths = hub.request("GET", "/openapi.json", hub.admin_key).json["paths"]
    assert {f"/v1/{name}" for name in operations()} <= paths.keys()


@pytest.mark.slow
def test_an_assert_only_narrows_a_type():
    acting = [
        (file, ast.unparse(node))
        for file, node in source()
        if isinstance(node, ast.Assert)
        for part in ast.walk(node)
        if isinstance(part, ast.NamedExpr | ast.Await)
        or (isinstance(part, ast.Call) and ast.unparse(part.func) != "isinstance")
    ]

    assert acting == []


@pytest.mark.slow
def test_every_process_is_started_by_exec():
    unsafe = {"os.fork", "os.forkpty", "os.closerange", "pty.fork", "multiprocessing"}

    def names(node):
        if isinstance(node, ast.ImportFrom):
            return {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        return {ast.unparse(node)} if isinstance(node, ast.Attribute | ast.alias) else set()

    assert [(file, found) for file, node in source() if (found := names(node) & unsafe)] == []


@pytest.fixture
def sleeper(machine):
    process = subprocess.Popen(["sleep", "600"], env=machine.env, start_new_session=True)
    machine.processes.append(process)
    return process


@pytest.mark.skipif(not psutil.LINUX, reason="it fakes Linux's time of boot")
@pytest.mark.parametrize("step", [1, -60])
def test_a_process_is_known_after_a_step_of_the_clock(sleeper, monkeypatch, step):
    started, by_day = processes.start_time(sleeper.pid), psutil.Process(sleeper.pid).create_time()
    stepped = psutil.boot_time() + step

    monkeypatch.setattr(psutil._pslinux, "boot_time", lambda: stepped)

    assert psutil.Process(sleeper.pid).create_time() == pytest.approx(by_day + step, abs=0.001)
    assert processes.start_time(sleeper.pid) == started
    assert processes.lives(sleeper.pid, started)
    processes.end(sleeper.pid, started)
    assert sleeper.poll() is not None


def test_a_start_time_that_a_release_stored_is_accepted(sleeper):
    assert processes.lives(sleeper.pid, psutil.Process(sleeper.pid).create_time())


def test_a_later_process_with_the_same_pid_is_left_alone(sleeper):
    for started in (processes.start_time(sleeper.pid), psutil.Process(sleeper.pid).create_time()):
        assert not processes.lives(sleeper.pid, started - 0.01)
        processes.end(sleeper.pid, started - 0.01)

    assert sleeper.poll() is None

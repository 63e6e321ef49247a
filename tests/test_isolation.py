"""The code under test is the checkout's own, whatever is installed where."""

import json
import os
import shutil
import subprocess
import sys
import venv

import pytest

from agora.shipping import isolation
from agora.shipping.config import Clone

from support import refused

TEST = "import shop; assert shop.PRICE == 1, 'wrong price'"
# As setuptools writes it for a layout that a path cannot express.
FINDER = """
import sys
from importlib.util import spec_from_file_location
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return spec_from_file_location(name, {!r}) if name == "shop" else None
sys.meta_path.append(Finder)
"""


@pytest.fixture
def site(machine):
    """The packages of the main checkout's environment."""
    machine.commit(
        {
            ".gitignore": ".venv\n__pycache__\n_version.py\n",
            "src/shop/__init__.py": "PRICE = 1\n",
            "check.py": TEST,
        }
    )
    venv.create(machine.repo / ".venv", symlinks=True)
    return next(machine.repo.glob(".venv/lib/*/site-packages"))


@pytest.fixture
def editable(machine, site):
    (site / "shop.pth").write_text(f"{machine.repo}/src\n")


def broken(machine, folder="../broken"):
    machine.git("worktree", "add", "-q", "-b", "broken", folder)
    machine.write({"src/shop/__init__.py": "PRICE = 22\n"}, cwd=machine.repo / folder)
    return (machine.repo / folder).resolve()


def active(machine):
    folder = machine.repo / ".venv"
    return {"VIRTUAL_ENV": str(folder), "PATH": f"{folder}/bin:{machine.env['PATH']}"}


@pytest.mark.parametrize("how", ["active", "named", "finder", "variable", "copied", "inside"])
def test_an_install_of_the_main_checkout_does_not_stand_in(machine, site, how):
    env, command = active(machine), "python check.py"
    if how == "finder":
        (site / "__editable___shop.py").write_text(
            FINDER.format(f"{machine.repo}/src/shop/__init__.py")
        )
        (site / "shop.pth").write_text("import __editable___shop\n")
    elif how == "variable":
        env["PYTHONPATH"] = f"{machine.repo}/src"
    else:
        (site / "shop.pth").write_text(f"{machine.repo}/src\n")
    if how == "named":
        env, command = {}, f"{machine.repo}/.venv/bin/python check.py"
    folder = broken(machine, ".venv/inside" if how == "inside" else "../broken")
    if how == "copied":
        shutil.copytree(machine.repo / ".venv", folder / ".venv", symlinks=True)
    client = machine.client(cwd=folder, env=env)
    machine.write({"notes.txt": "Sound."}, cwd=machine.worktree("sound"))

    proof = client.prove("ci", ".venv/bin/python check.py" if how == "copied" else command)

    assert "wrong price" in proof.body
    assert [found.branches for found in client.radar(check=command).collisions] == [["broken"]]


def test_a_sound_branch_is_not_blamed_for_the_main_checkouts_edit(machine, editable):
    sound = machine.worktree("sound")
    machine.write({"notes.txt": "Sound."}, cwd=sound)
    machine.write({"src/shop/__init__.py": "PRICE = 22\n"})
    client = machine.client(cwd=sound, env=active(machine))

    assert client.prove("ci", "python check.py").data["proof"]["exit_code"] == 0
    assert [c.branches for c in client.radar(check="python check.py").collisions] == [["main"]]


def test_a_deleted_package_is_not_found_in_the_main_checkout(machine, editable):
    shutil.rmtree((folder := broken(machine)) / "src")

    proof = machine.client(cwd=folder, env=active(machine)).prove("ci", "python check.py")

    assert "No module named 'shop'" in proof.body


@pytest.mark.parametrize("by", ["agora", "another tool"])
def test_a_copied_environment_is_turned_to_its_new_checkout(machine, editable, site, by):
    machine.write({".worktreeinclude": ".venv/\n"})
    folder = broken(machine, "inside")
    if by == "another tool":
        shutil.copytree(
            machine.repo / ".venv", folder / ".venv", symlinks=True, copy_function=os.link
        )

    for _ in range(2):
        machine.client(cwd=folder).prepare()

    assert (site / "shop.pth").read_text() == f"{machine.repo}/src\n"
    done = machine.git("-c", "alias.do=!.venv/bin/python check.py", "do", cwd=folder, check=False)
    assert "wrong price" in done.stderr


@pytest.mark.parametrize(
    "command", ["python -I check.py", "PYTHONPATH=tests python check.py", "npm test"]
)
def test_a_python_that_cannot_be_kept_to_the_checkout_is_refused(machine, editable, command):
    if command == "npm test":
        machine.commit({"package.json": '{"scripts": {"test": "PYTHONPATH=. python check.py"}}'})
    client = machine.client(cwd=broken(machine), env=active(machine))

    with refused("other_checkout", "shop.pth"):
        client.prove("ci", command)
    assert "wrong price" in client.prove("ci", "PYTHONPATH=src python check.py").body


def test_a_strict_editable_install_of_another_checkout_is_refused(machine, site):
    machine.commit({".gitignore": ".venv\n__pycache__\nbuild\n"})
    (links := machine.repo / "build/__editable__.shop-1/shop").mkdir(parents=True)
    (links / "__init__.py").symlink_to(machine.repo / "src/shop/__init__.py")
    (site / "shop.pth").write_text(f"{links.parent}\n")

    with refused("other_checkout", "would import shop"):
        machine.client(cwd=broken(machine), env=active(machine)).prove("ci", "python check.py")


def test_a_worker_imports_its_own_files_and_cannot_repoint_the_environment(machine, editable, site):
    machine.write({"pip.py": "print('installed')"}, cwd=site)
    folder = broken(machine)
    env = isolation.worker_environment(Clone(machine.client(env=active(machine))), str(folder))
    script = "python check.py; python -m pip install -e ."

    done = subprocess.run(script, shell=True, cwd=folder, env=env, capture_output=True, text=True)

    assert "wrong price" in done.stderr
    assert "python3 -m venv .venv" in done.stderr
    assert "installed" not in done.stdout


def test_an_installed_copy_of_other_code_is_refused(machine, site):
    shutil.copytree(machine.repo / "src/shop", site / "shop")
    note = json.dumps({"url": machine.repo.as_uri(), "dir_info": {}})
    machine.write({"shop-1.dist-info/direct_url.json": note}, cwd=site)
    same = machine.client(cwd=machine.worktree("same"), env=active(machine))

    assert same.prove("ci", "python check.py").data["proof"]["exit_code"] == 0
    with refused("other_checkout", "imported shop from a copy"):
        machine.client(cwd=broken(machine), env=active(machine)).prove("ci", "python check.py")


def test_prepare_may_not_point_the_persons_environment_at_a_checkout(machine, site):
    machine.write({"pip.py": "open(__file__ + '.ran', 'w')"}, cwd=site)
    machine.trust(prepare="python -m pip install -e .", check="true")

    with refused("other_checkout", "pip was to install this checkout"):
        machine.client(env=active(machine)).radar(check=True)
    assert not (site / "pip.py.ran").exists()


def test_a_generated_module_that_the_checkout_lacks_is_named(machine, editable):
    machine.commit({"src/shop/__init__.py": "from . import _version\nPRICE = 1\n"})
    machine.write({"src/shop/_version.py": ""})
    client = machine.client(cwd=machine.worktree("one"), env=active(machine))

    body = client.prove("ci", "python check.py").body

    assert "lacks the ignored file src/shop/_version.py" in body
    machine.write({".worktreeinclude": "_version.py\n"})
    client.prepare()
    assert client.prove("ci", "python check.py").data["proof"]["exit_code"] == 0


def test_the_pythons_own_sitecustomize_still_runs(machine, site):
    (site / "sitecustomize.py").write_text("print('own')")
    client = machine.client(env=active(machine))

    assert client.prove("ci", [sys.executable, "-c", "print('other')"]).body.endswith("\nother")
    assert client.prove("ci", "python -c pass").body.endswith("\nown")


@pytest.fixture
def workspace(machine):
    """A package that the main checkout's node_modules links, as npm's workspaces do."""
    files = {"package.json": "{}", "packages/price/index.js": "module.exports = 1"}
    machine.commit({**files, ".gitignore": "node_modules\n.worktrees\n"})
    (machine.repo / "node_modules/@shop").mkdir(parents=True)
    (machine.repo / "node_modules/@shop/price").symlink_to("../../packages/price")


@pytest.mark.parametrize("folder", ["../one", ".worktrees/one"])
def test_a_workspace_link_into_another_checkout_is_refused(machine, workspace, folder):
    machine.git("worktree", "add", "-q", folder)
    if folder == "../one":
        (machine.root / "one/node_modules").symlink_to(machine.repo / "node_modules")

    with refused("other_checkout", "@shop/price is a link to"):
        machine.client(cwd=machine.repo / folder).prove("ci", "true")


def test_an_included_workspace_link_leads_into_its_new_checkout(machine, workspace):
    machine.write({".worktreeinclude": "node_modules\n"})
    machine.write({"packages/price/index.js": "broken"}, cwd=machine.worktree("one"))

    (found,) = machine.client().radar(check="grep exports node_modules/@shop/price/*").collisions

    assert found.branches == ["one"]


@pytest.mark.parametrize(
    ("start", "outcome"),
    [
        ("[sys.executable, 'check.py']", "wrong price"),
        ("[sys.executable, 'check.py'], env={'PYTHONPATH': 'src'}", "wrong price"),
        ("['git', '--version'], env={}", "git version"),
        ("[sys.executable, 'check.py'], env={}", None),
        ("[sys.executable, '-I', 'check.py']", None),
        ("'python check.py', shell=True, env={'PATH': os.environ['PATH']}", None),
    ],
)
def test_a_python_that_a_test_starts_keeps_to_the_checkout_too(machine, editable, start, outcome):
    machine.commit({"outer.py": f"import os, subprocess, sys; subprocess.run({start})"})
    client = machine.client(cwd=broken(machine), env=active(machine))

    if outcome:
        assert outcome in client.prove("ci", "python outer.py").body
    else:
        with refused("other_checkout", "cannot correct"):
            client.prove("ci", "python outer.py")

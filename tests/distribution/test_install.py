"""What can be told of an installed copy offline. tests/e2e/install makes real ones."""

import re
import subprocess
import sys
import tomllib
import zipfile

import pytest

from agora.shipping.resolve.grammars import BY_SUFFIX

from released.source import cloned
from support import ALL, PROJECT

LINTERS = PROJECT / ".tools/actionlint/bin"
# The declared library that brings a module of another name.
PROVIDERS = {
    "a2a": "a2a_sdk",
    "acp": "agent_client_protocol",
    "google": "a2a_sdk",
    "linkify_it": "linkify_it_py",
    "markdown_it": "markdown_it_py",
    "markupsafe": "jinja2",
    "pydantic_core": "pydantic",
}


@pytest.mark.slow
def test_the_wheel_holds_every_file_of_the_package(machine):
    source = cloned(machine)
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", machine.home, source]

    subprocess.run(build, env=machine.env, check=True, capture_output=True)

    with zipfile.ZipFile(*machine.home.glob("*.whl")) as wheel:
        packed = {name for name in wheel.namelist() if name.startswith("agora/")}
    assert packed == set(machine.git("ls-files", cwd=source / "src").stdout.splitlines())


def test_every_library_that_the_source_imports_is_declared():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    needs = project["dependencies"] + extras["postgres"] + extras["a2a"]
    declared = {re.split(r"[.\[<>=]", need)[0].replace("-", "_") for need in needs}
    imported = {
        name
        for file in (PROJECT / "src").rglob("*.py")
        for name in re.findall(
            r"^ *(?:from|import) (\w+)[\w.]*(?: import|$)", file.read_text(), re.M
        )
    }

    libraries = {PROVIDERS.get(name, name) for name in imported - sys.stdlib_module_names}
    libraries |= {grammar.package for grammar in BY_SUFFIX.values()}  # loaded by name
    assert libraries - {"agora"} == declared - {"httptools", "uvloop"}


@pytest.mark.skipif(
    not (LINTERS.exists() or ALL),
    reason="needs actionlint and shellcheck: make .tools/actionlint/ready",
)
def test_the_projects_own_workflow_passes_actionlint(machine):
    env = machine.env | {"PATH": f"{LINTERS}:{machine.env['PATH']}"}

    subprocess.run(["actionlint", ".github/workflows/checks.yml"], cwd=PROJECT, env=env, check=True)

"""`server.json`, the listing for an MCP registry."""

import json
import re
import tomllib

import agora
from agora.cli import catalog

from support import PROJECT

SERVER = json.loads((PROJECT / "server.json").read_text())
(PACKAGE,) = SERVER["packages"]


def test_it_names_this_package_and_this_version():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]

    assert PACKAGE["identifier"] == SERVER["name"].partition("/")[2] == project["name"]
    assert SERVER["version"] == PACKAGE["version"] == agora.__version__
    assert project["scripts"][PACKAGE["identifier"]] == project["scripts"]["agora"]


def test_it_starts_the_forums_server_with_variables_that_it_reads():
    command = " ".join(argument["value"] for argument in PACKAGE["packageArguments"])
    source = (PROJECT / "src/agora/forum/outside/visiting.py").read_text()

    assert catalog.COMMANDS[command] == "forum_posts.forum_mcp"
    for variable in PACKAGE["environmentVariables"]:
        assert f'env.get("{variable["name"]}"' in source


def test_it_keeps_the_rules_of_the_registrys_schema():
    """These are the rules that the schema of 2025-12-11 has for the fields in use."""
    assert SERVER["$schema"].endswith("/schemas/2025-12-11/server.schema.json")
    assert set(SERVER) == {"$schema", "name", "title", "description", "version", "packages"}
    assert re.fullmatch(r"(?=.{3,200}$)[a-zA-Z0-9.-]+/[a-zA-Z0-9._-]+", SERVER["name"])
    assert all(1 <= len(SERVER[key]) <= 100 for key in ("title", "description"))
    assert (PACKAGE["registryType"], PACKAGE["transport"]) == ("pypi", {"type": "stdio"})
    assert {argument["type"] for argument in PACKAGE["packageArguments"]} == {"positional"}
    for variable in PACKAGE["environmentVariables"]:
        assert set(variable) <= {"name", "description", "isRequired", "isSecret", "format"}
        assert variable.get("format", "string") in ("string", "number", "boolean", "filepath")

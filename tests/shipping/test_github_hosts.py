"""Which API a remote leads to, and which token goes there."""

import pytest

from agora.shipping.github import hosts

from support import refused

# Like the real one, it answers with a variable's token whatever the host.
GH = """#!/bin/sh
[ "$1 $2 $3" = 'auth token --hostname' ] || exit 2
if [ -n "$GH_ENTERPRISE_TOKEN" ]; then echo "$GH_ENTERPRISE_TOKEN"; exit; fi
case $4 in github.com | git.corp.test | corp.ghe.com) echo "dummy-$4" ;; *) exit 1 ;; esac
"""


@pytest.fixture
def env(tmp_path):
    (tmp_path / "gh").write_text(GH)
    (tmp_path / "gh").chmod(0o755)
    return {"PATH": str(tmp_path)}


@pytest.mark.parametrize(
    ("address", "host"),
    [
        ("https://github.com/town/shop.git", "github.com"),
        ("https://me:dummy@GitHub.com/town/shop/", "github.com"),
        ("git@github.com:town/shop.git", "github.com"),
        ("ssh://git@ssh.github.com:443/town/shop.git", "github.com"),
        ("ssh://git@git.corp.test:2222/town/shop", "git.corp.test"),
        ("https://git.corp.test:8443/town/shop", "git.corp.test:8443"),
        ("https://github.com.other.test/town/shop", "github.com.other.test"),
        ("/srv/town/shop.git", None),
        ("../town/shop", None),
        ("file:///town/shop", None),
        ("https://github.com/town/..", None),
        ("https://git.corp.test/group/town/shop", None),
        ("https://[broken/town/shop", None),
    ],
)
def test_a_remotes_address_is_read(address, host):
    assert hosts.parse_remote(address) == (host and (host, "town/shop"))


def test_a_short_name_that_git_expands_is_read_in_full(machine):
    machine.git("config", "url.git@github.com:.insteadOf", "gh:")
    machine.git("remote", "add", "origin", "gh:town/shop")

    found = hosts.hosted_at(hosts.Git(str(machine.repo), machine.env), "origin")

    assert found == ("github.com", "town/shop")


@pytest.mark.parametrize(
    ("host", "api"),
    [
        ("github.com", "https://api.github.com"),
        ("git.corp.test", "https://git.corp.test/api/v3"),
        ("corp.ghe.com", "https://api.corp.ghe.com"),
    ],
)
def test_ghs_login_is_used_for_its_own_host(env, host, api):
    assert hosts.find_access(env, host)[:2] == (api, f"dummy-{host}")
    assert hosts.find_access(env | {"GITHUB_API_URL": f"{api}/"}, "alias")[:2] == (
        api,
        f"dummy-{host}",
    )


def test_a_variables_token_goes_only_to_github_or_to_the_api_that_is_named(env):
    env |= {"GITHUB_TOKEN": "dummy\n", "GH_ENTERPRISE_TOKEN": "dummy-enterprise"}

    assert hosts.find_access(env)[:2] == ("https://api.github.com", "dummy")
    assert hosts.find_access(env, "git.corp.test").token == "dummy-git.corp.test"
    with refused("no_token", "not known to be GitHub"):
        hosts.require_access(env, "other.test")
    named = env | {"GITHUB_API_URL": "https://other.test/api/v3"}
    assert hosts.find_access(named, "other.test").token == "dummy"
    assert "dummy" not in repr(hosts.find_access(env))


@pytest.mark.parametrize(
    "address", ["http://corp.test", "https://me@corp.test", "corp.test", "https://corp.test:x", " "]
)
def test_an_api_that_is_not_plain_https_gets_no_token(address):
    with refused("bad_url"):
        hosts.find_access({"GITHUB_API_URL": address, "GITHUB_TOKEN": "dummy"})

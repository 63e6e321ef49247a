"""Which square a caller lands in."""

import os
import stat

import pytest

from support import bodies, refused


def test_every_way_into_a_repository_leads_to_one_square(machine):
    linked = machine.worktree("feature")
    (linked / "deep/down").mkdir(parents=True)
    (machine.root / "alias").symlink_to(machine.repo)
    places = [
        machine.repo,
        machine.repo / ".git",
        linked,
        linked / "deep/down",
        machine.root / "alias",
    ]

    (square,) = {machine.run("path", cwd=place).stdout.strip() for place in places}

    assert os.path.dirname(square) == str(machine.home / ".agora")
    assert not os.path.exists(square)


def test_a_submodule_and_a_namesake_have_their_own_squares(machine):
    namesake = machine.new_repo("elsewhere/shop")
    machine.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", namesake, "lib")

    places = (machine.repo, namesake, machine.repo / "lib")

    assert len({machine.client(cwd=place).path() for place in places}) == 3


@pytest.mark.slow
def test_the_worktrees_of_a_bare_repository_share_its_square(machine):
    bare = machine.root / "shop.git"
    machine.git("clone", "-q", "--bare", machine.repo, bare)
    machine.git("worktree", "add", "-q", machine.root / "one", cwd=bare)

    assert machine.client(cwd=bare).path() == machine.client(cwd=machine.root / "one").path()


@pytest.mark.slow
def test_the_order_of_the_choices(machine):
    def square(*words, **env):
        me = machine.run("whoami", "--json", *words, **env).json
        return os.path.relpath(me["square"], machine.root), me["square_scope"]

    assert square(AGORA_ID="Team") == ("home/.agora/team", "AGORA_ID")
    assert square(AGORA_ID="team", AGORA_HOME="~/other") == ("home/other/team", "AGORA_ID")
    machine.run("join", "--square", "kept")
    assert square(AGORA_ID="team") == ("home/.agora/kept", "join --square")
    assert square(AGORA_DIR="../dir") == ("dir", "AGORA_DIR")
    assert square("--square", "../flag", AGORA_DIR="../dir") == ("flag", "--square")
    machine.run("join", "--square", "repo")
    assert square()[1] == "repository"


def test_a_session_remembers_its_square_and_inherits_the_worktrees(machine):
    own = machine.client().path()
    machine.run("join", "--square", "mine", AGORA_SESSION="one")
    assert machine.client(env={"AGORA_SESSION": "two"}).path() == own

    machine.run("join", "--square", "ours")
    assert machine.client(env={"AGORA_SESSION": "one"}).path().endswith("mine")
    assert machine.client(env={"AGORA_SESSION": "two"}).path().endswith("ours")

    machine.run("join", "--square", "repo", AGORA_SESSION="two")
    assert machine.client(env={"AGORA_SESSION": "two"}).path() == own


def test_a_refused_join_remembers_nothing(machine):
    machine.run("join", "--square", "other", "--handle", "not a name", code=1)

    assert machine.client().whoami().square_scope == "repository"


def test_two_repositories_can_share_a_square(machine):
    api = machine.new_repo("api")
    ada, bo = machine.client(), machine.client(cwd=api)
    ada.join("ada", square="both")
    bo.join("bo", square="both")

    ada.post("design", "hello", to=["bo"])

    assert bodies(machine.client(cwd=api).inbox()) == ["hello"]
    assert {seat.repo for seat in ada.roster()} == {"shop", "api"}


def test_a_repository_is_named_after_its_origin_unless_told_otherwise(machine):
    linked = machine.worktree("feature")
    machine.git("remote", "add", "origin", "git@example.org:team/web-shop.git")
    assert machine.client(cwd=linked).whoami().repo == "web-shop"

    machine.run("join", "--repo", "store")
    assert machine.client(cwd=linked).whoami().repo == "store"


@pytest.mark.parametrize(
    "origin", ["/a/web/.", "/a/web/b/..", "/a/web/.git/", "host:web.git", "https://h/a/web.git/"]
)
def test_every_spelling_of_an_origin_gives_one_name(machine, origin):
    machine.git("remote", "add", "origin", origin)

    assert machine.client().whoami().repo == "web"


def test_outside_a_repository_the_refusal_names_the_choices(machine):
    with refused("no_square") as caught:
        machine.client(cwd=machine.home).whoami()

    assert all(choice in caught.value.next for choice in ("--square", "AGORA_DIR", "AGORA_ID"))


def test_the_square_is_private_and_git_status_stays_clean(machine):
    machine.run("post", "design", "-m", "hello")
    machine.run("post", "design", "-m", "hello", "--square", "./.agora")

    assert machine.git("status", "--porcelain").stdout == ""
    assert stat.S_IMODE(os.stat(machine.client().path()).st_mode) == 0o700


def test_a_folder_with_other_things_in_it_keeps_its_mode_and_its_ignore_file(machine):
    machine.write({"shared/.gitignore": "mine\n"})
    (machine.repo / "shared").chmod(0o755)

    machine.run("init", "--square", "./shared")

    assert (machine.repo / "shared/.gitignore").read_text() == "mine\n"
    assert stat.S_IMODE((machine.repo / "shared").stat().st_mode) == 0o755

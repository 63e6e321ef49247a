"""How the trunk moves: its checkout's files, the methods, signing, and a remote."""

import subprocess

import pytest

from support import refused
from support.landings import APP, agent_on, branch, git, mail, states, with_check

IN_THE_WAY = {
    "an edit": ({"app.py": "mine\n"}, "app.py"),
    "an untracked file": ({"new/file": "mine\n"}, "new/file"),
    "an untracked file where a folder comes": ({"new": "mine\n"}, "new"),
    "an ignored file": ({"keys.local": "mine\n"}, "keys.local"),
    "an ignored file in a folder where a file comes": ({"plain/a.local": "mine\n"}, "plain"),
}


@pytest.mark.parametrize("what", IN_THE_WAY)
@pytest.mark.slow
def test_a_landing_waits_for_a_file_in_its_way_and_the_others_go_on(machine, person, what):
    files, name = IN_THE_WAY[what]
    with_check(machine)
    here = branch(machine, "one", {"app.py": "", "new/file": "", "plain": "", ".gitignore": ""})
    machine.commit({"keys.local": "theirs\n"}, here)
    branch(machine, "two")
    machine.write(files)

    found = person.land(["one", "two"])

    assert states(found) == {"one": "waiting", "two": "landed"}
    assert found.landings[0].in_the_way == [name]
    assert name in machine.run("land", "one", code=1).stdout
    assert {path: (machine.repo / path).read_text() for path in files} == files
    machine.git("stash", "--all")
    assert states(person.land()) == {"one": "landed"}


def test_other_edits_in_the_trunks_checkout_stay_as_they_are(machine, person):
    with_check(machine)
    branch(machine, "one")
    machine.write({"README.md": "staged\n"})
    machine.git("add", "README.md")
    machine.write({"README.md": "and edited\n", "app.py": "edited\n", "notes": ""})
    for setting in ("merge.autoStash", "merge.verifySignatures"):
        machine.git("config", setting, "true")
    machine.git("config", "branch.main.mergeOptions", "--no-ff")
    before = git(machine, "status", "--porcelain")

    [landing] = person.land("one").landings

    assert landing.commit == git(machine, "rev-parse", "HEAD")
    assert git(machine, "status", "--porcelain") == before


def test_a_landing_waits_for_a_merge_in_the_trunks_checkout(machine, person):
    with_check(machine)
    for name in ("one", "two"):
        branch(machine, name)
    machine.git("merge", "--no-ff", "--no-commit", "two")

    assert "A merge is under way" in person.land("one").landings[0].reason


def test_a_trunk_that_is_not_checked_out_moves_alone(machine, person):
    with_check(machine, trunk="main")
    branch(machine, "one")
    machine.git("switch", "-c", "mine")

    person.land("one")

    assert git(machine, "show", "main:one") == "one"
    assert not (machine.repo / "one").exists()


def two_commits(machine, name="login"):
    here = machine.worktree(name)
    for number in (1, 2):
        machine.write({name: f"{number}\n"}, here)
        machine.git("add", "-A", cwd=here)
        message = f"Step {number}\n\nSigned-off-by: Ada <ada@example.org>"
        machine.git("commit", "-m", message, "--author", "Ada <ada@example.org>", cwd=here)
    return here


@pytest.mark.parametrize(
    ("method", "history"),
    [("squash", ["Ada: Land login"]), ("rebase", ["Ada: Step 2", "Ada: Step 1"])],
)
@pytest.mark.slow
def test_a_squash_or_a_rebase_keeps_a_line_and_the_branch_can_go_on(
    machine, person, method, history
):
    with_check(machine, method=method)
    here = two_commits(machine)
    machine.commit({"hotfix": ""})
    before = git(machine, "rev-parse", "main")

    person.land("login")

    assert git(machine, "log", "--format=%an: %s", f"{before}..").split("\n") == history
    assert person.land(all=True).landings == []
    machine.commit({"login": "3\n"}, here)
    assert states(person.land(all=True)) == {"login": "landed"}
    assert (machine.repo / "login").read_text() == "3\n"
    assert git(machine, "rev-list", "--count", f"{before}..") == str(len(history) + 1)
    assert git(machine, "rev-list", "--merges", "main") == ""


def test_a_rebase_lands_the_tree_that_was_checked_though_a_commit_on_the_way_conflicts(machine):
    with_check(machine, method="rebase")
    here = branch(machine, "login", {"app.py": APP.replace("return name", "return 1")})
    machine.commit({"app.py": APP, "login": ""}, here)
    machine.commit({"app.py": APP.replace("return name", "return 2")})
    person = machine.client(terminal=True)

    [landing] = person.land("login").landings

    assert person.check_proof(landing.proof, rev="main").holds
    assert "land as one" in person.warned[-1]


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_each_new_commit_is_signed_if_the_person_signs(machine, person, method):
    with_check(machine, method=method)
    two_commits(machine)
    before, key = git(machine, "rev-parse", "main"), machine.root / "key"
    settings = {"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": key}
    for name, value in settings.items():
        machine.git("config", name, value)
    with refused("git_failed"):
        person.land("login")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)

    person.land("login")

    new = git(machine, "rev-list", "--first-parent", f"{before}..").split()
    assert new
    assert all("SSH SIGNATURE" in git(machine, "cat-file", "commit", commit) for commit in new)


def with_remote(machine, **keys):
    """Gives the count of checks, and a second clone."""
    runs = with_check(machine, remote="origin", **keys)
    machine.git("clone", "--bare", machine.repo, origin := machine.root / "shop.git")
    machine.git("remote", "add", "origin", origin)
    machine.git("clone", origin, other := machine.root / "other")
    return runs, other


def pushed(machine):
    return set(
        git(machine, "ls-tree", "--name-only", "main", cwd=machine.root / "shop.git").split()
    )


def test_with_a_remote_its_trunk_is_fetched_and_pushed(machine, person):
    _, other = with_remote(machine)
    branch(machine, "one")
    machine.commit({"theirs": ""}, other)
    machine.git("push", cwd=other)

    [landing] = person.land("one").landings

    assert {"one", "theirs"} <= pushed(machine)
    assert git(machine, "rev-parse", "main", "origin/main").split() == [landing.commit] * 2
    assert (machine.repo / "theirs").exists()


@pytest.mark.slow
def test_a_lost_race_is_merged_and_checked_again(machine, person):
    runs, other = with_remote(machine)
    branch(machine, "left")
    branch(machine, "one")
    hook = machine.repo / ".git/hooks/pre-push"
    hook.write_text(f"#!/bin/sh\nunset GIT_DIR; git -C {other} push -q; rm $0\n")
    hook.chmod(0o755)
    machine.commit({"right": ""}, other)

    found = person.land(["one", "left"])

    assert states(found) == {"one": "landed", "left": "failed"}
    assert {"one", "left", "right"} & pushed(machine) == {"one", "right"}
    assert runs() == 3


def test_a_refused_push_moves_nothing(machine, person):
    with_remote(machine)
    branch(machine, "one")
    hook = machine.root / "shop.git/hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho main is protected; exit 1\n")
    hook.chmod(0o755)

    with refused("push_failed", "main is protected"):
        person.land("one")

    assert not (machine.repo / "one").exists()
    hook.unlink()
    assert states(person.land()) == {"one": "landed"}


def test_the_persons_unpushed_commits_are_neither_pushed_nor_lost(machine, person):
    with_remote(machine)
    branch(machine, "one")
    machine.commit({"private": ""})

    assert states(person.land("one")) == {"one": "landed"}

    assert "private" not in pushed(machine)
    assert (machine.repo / "private").exists()
    assert "never pushed" in person.warned[-1]


def test_a_remote_that_is_away_is_named(machine, person):
    with_check(machine, remote="origin")
    branch(machine, "one")

    with refused("fetch_failed", "origin"):
        person.land("one")


@pytest.mark.parametrize("way", ["hub"])
def test_a_seat_in_another_clone_lands_by_the_remote_once_the_person_approves(machine, person):
    _, other = with_remote(machine)
    machine.client(cwd=other).trust()
    machine.git("switch", "-c", "far", cwd=other)
    machine.commit({"far": ""}, other)
    ada = machine.agent("ada", cwd=other)
    assert states(ada.land()) == {"far": "waiting"}

    assert states(person.land("ada")) == {"far": "queued"}
    assert "run this in its clone: agora land L1" in mail(ada)[-1]
    assert states(ada.land("L1")) == {"far": "landed"}

    assert "far" in pushed(machine)
    agent_on(machine, "bo", "near")
    assert states(person.land("bo")) == {"near": "landed"}


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_an_edit_that_git_hides_is_in_the_way_too(machine, person, flag):
    with_check(machine)
    branch(machine, "one", {"app.py": ""})
    branch(machine, "two")
    machine.git("update-index", flag, "app.py")
    machine.write({"app.py": "mine\n"})

    assert states(person.land(["one", "two"])) == {"one": "waiting", "two": "landed"}


def test_a_trunk_that_is_named_by_its_remote_copy_takes_one_landing_after_another(machine, person):
    with_check(machine, trunk="origin/develop")
    machine.git("update-ref", "refs/remotes/origin/develop", "HEAD")

    for name in ("one", "two"):
        branch(machine, name)
        assert states(person.land(name)) == {name: "landed"}

    assert {"one", "two"} <= set(git(machine, "ls-tree", "--name-only", "develop").split())


def test_an_agents_branch_that_others_track_is_not_taken_for_the_trunk(machine, person):
    with_check(machine)
    branch(machine, "login")
    for name in ("one", "two"):
        machine.git("worktree", "add", "--track", "-b", name, machine.root / name, "login")
    machine.commit({"one": ""}, machine.root / "one")

    with refused("no_trunk", "may be main, or login"):
        person.land("one")

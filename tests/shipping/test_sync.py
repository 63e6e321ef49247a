"""`agora sync`: the trunk comes in, and no edit goes."""

import pytest

from support import refused
from support.landings import APP, branch, git, states, with_check

LOUD = APP.replace("(name)", "(name, loud=False)")
TWICE = APP.replace("(name)", "(name, twice=False)")
BOTH = APP.replace("(name)", "(name, loud=False, twice=False)")


@pytest.fixture
def here(machine):
    with_check(machine, {"limits": "size = 1\n"}, land="auto")
    return machine.worktree("login")


@pytest.fixture
def ada(machine, here):
    return machine.agent("ada", cwd=here)


def status(machine, here):
    return machine.git("status", "--porcelain", cwd=here).stdout.splitlines()


def test_the_trunk_comes_in_and_edits_stay_as_they_were(machine, here, ada):
    machine.commit({"hotfix": ""})
    machine.write({"README.md": "staged\n"}, here)
    machine.git("add", "README.md", cwd=here)
    machine.write({"README.md": "edited\n", "notes": "new\n"}, here)

    done = ada.sync()

    assert (done.changed, done.commit) == (["hotfix"], git(machine, "rev-parse", "main"))
    assert status(machine, here) == ["MM README.md", "?? notes"]
    assert git(machine, "show", ":README.md", cwd=here) == "staged"
    assert ada.sync().changed == []


@pytest.mark.parametrize("committed", [True, False])
def test_two_additions_are_resolved(machine, here, ada, committed):
    machine.commit({"app.py": LOUD})
    (machine.commit if committed else machine.write)({"app.py": TWICE}, here)

    done = ada.sync()

    assert (done.resolved, done.conflicts) == (["app.py"], [])
    assert (here / "app.py").read_text() == BOTH
    assert status(machine, here) == ([] if committed else [" M app.py"])
    assert ("Agora-Resolved: app.py" in git(machine, "log", "-1", "login", "--")) == committed


@pytest.mark.parametrize("committed", [True, False])
@pytest.mark.slow
def test_markers_are_left_only_where_they_must_and_nothing_lands_with_them(
    machine, here, ada, committed
):
    machine.commit({"app.py": LOUD + "\n\n\n\nx = 1\n", "limits": "size = 2\n"})
    (machine.commit if committed else machine.write)(
        {"app.py": TWICE, "limits": "size = 3\n"}, here
    )
    machine.write({"notes": "new\n"}, here)

    shown = machine.run("sync", cwd=here, code=1).stdout

    marked = "<<<<<<< main\nsize = 2\n=======\nsize = 3\n>>>>>>> login\n"
    assert (here / "limits").read_text() == marked
    assert marked in shown
    assert (here / "app.py").read_text().startswith(BOTH)
    assert "UU limits" in status(machine, here)
    assert git(machine, "show", ":2:limits", cwd=here) == "size = 3"
    with refused("unfinished"):
        ada.sync()
    with refused("unresolved", "limits"):
        ada.land(message="Merge")
    machine.write({"limits": "size = 5\n"}, here)
    assert states(ada.land(message="Merge")) == {"login": "landed"}
    assert (machine.repo / "limits").read_text() == "size = 5\n"
    assert (machine.repo / "notes").exists()


def test_an_edit_on_top_of_a_conflict_is_kept_and_can_be_had_back(machine, here, ada):
    machine.commit({"limits": "size = 2\n"})
    machine.commit({"limits": "size = 3\n"}, here)
    machine.write({"limits": "size = 3\n\n\n\nspeed = 9\n"}, here)

    assert ada.sync().merging
    assert "git restore --source refs/worktree/agora/before-sync" in ada.warned[-1]
    assert "speed = 9" in (here / "limits").read_text()

    machine.git("merge", "--abort", cwd=here)
    backup = git(machine, "show", "refs/worktree/agora/before-sync:limits", cwd=here)
    assert backup == "size = 3\n\n\n\nspeed = 9"


def test_a_conflict_without_markers_is_not_decided_in_silence(machine, here, ada):
    machine.commit({"logo": "\0trunk"})
    machine.commit({"logo": "\0mine"}, here)

    assert "no lines to mark" in ada.sync().left
    with refused("unresolved", "logo"):
        ada.land(message="Merge")


def test_an_edit_follows_its_file_to_a_new_name_and_outlives_its_deletion(machine, here, ada):
    machine.git("mv", "app.py", "main.py")
    machine.git("rm", "limits")
    machine.commit({})
    machine.write({"app.py": LOUD, "limits": "size = 7\n"}, here)

    assert ada.sync().conflicts == ["limits"]

    assert (here / "main.py").read_text() == LOUD
    assert (here / "limits").read_text() == "size = 7\n"


def test_an_untracked_file_that_the_trunk_has_too_is_merged_and_an_ignored_one_refused(
    machine, here, ada
):
    machine.commit({"new": "size = 1\n", ".gitignore": "", "keys.local": "theirs\n"})
    machine.write({"new": "size = 2\n", "keys.local": "mine\n"}, here)

    with refused("in_the_way", "keys.local"):
        ada.sync()
    assert (here / "keys.local").read_text() == "mine\n"

    (here / "keys.local").unlink()
    assert ada.sync().conflicts == ["new"]
    assert "size = 2" in (here / "new").read_text()


@pytest.mark.slow
def test_an_undone_landing_is_not_taken_out_of_its_authors_worktree(machine, here, ada, person):
    machine.commit({"login": "work\n"}, here)
    ada.land()
    branch(machine, "later")
    person.undo_landing("L1")

    ada.sync()
    machine.client(cwd=machine.root / "later").sync()

    assert (here / "login").exists()
    assert not (machine.root / "later/login").exists()
    assert states(ada.land()) == {"login": "landed"}
    assert (machine.repo / "login").exists()


def test_a_squashed_branch_does_not_conflict_with_itself(machine, person):
    with_check(machine, method="squash")
    here = branch(machine, "login", {"login": "1\n"})
    person.land("login")
    machine.commit({"login": "2\n"}, here)

    assert machine.client(cwd=here).sync().conflicts == []
    assert (here / "login").read_text() == "2\n"


def test_files_outside_a_sparse_checkout_do_not_come_to_look_deleted(machine, here, ada):
    machine.commit({"in/a": "", "out/a": ""})
    ada.sync()
    machine.git("sparse-checkout", "set", "in", cwd=here)
    machine.commit({"in/a": "2", "out/a": "2", "out/new": ""})

    ada.sync()

    assert status(machine, here) == []
    assert ((here / "in/a").read_text(), (here / "out").exists()) == ("2", False)


def test_markers_that_were_committed_do_not_land(machine, here, ada):
    machine.commit({"limits": "size = 2\n"})
    machine.commit({"limits": "size = 3\n"}, here)
    ada.sync()
    machine.commit({}, here)

    [landing] = ada.land().landings

    assert landing.state == "failed"
    assert "markers in limits" in landing.reason


@pytest.mark.slow
def test_a_submodule_that_has_not_followed_is_not_turned_back(machine):
    library = machine.new_repo("library")
    machine.git("-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    with_check(machine, land="auto")
    ada = machine.agent("ada", cwd=(here := machine.worktree("login")))
    ada.prepare()
    machine.commit({"new": ""}, machine.repo / "lib")
    machine.commit({})
    newer = git(machine, "rev-parse", "main:lib")
    ada.sync()
    machine.write({"login": ""}, here)

    assert states(ada.land(message="Log in")) == {"login": "landed"}
    assert git(machine, "rev-parse", "main:lib") == newer

"""The queue: batches, bisecting, conflicts, and kills."""

import os
import shutil

import pytest

from support import eventually, refused
from support.landings import APP, agent_on, branch, git, mail, states, with_check

LOUD = APP.replace("(name)", "(name, loud=False)")
TWICE = APP.replace("(name)", "(name, twice=False)")


@pytest.mark.slow
def test_eight_sound_branches_land_with_one_run_of_the_check(machine, person):
    runs = with_check(machine)
    for number in range(8):
        branch(machine, f"b{number}")

    found = person.land(all=True)

    assert list(states(found).values()) == ["landed"] * 8
    assert runs() == 1
    assert len({each.proof for each in found.landings}) == 1


@pytest.mark.parametrize(
    "place", [0, 7, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 7))]
)
@pytest.mark.slow
def test_one_bad_branch_among_eight_is_found_in_at_most_six_runs(machine, person, place):
    runs = with_check(machine)
    names = ["bad" if number == place else f"b{number}" for number in range(8)]
    for name in names:
        branch(machine, name)
    ada = machine.agent("ada", cwd=machine.root / "bad")

    found = person.land(names)

    assert states(found) == {name: "failed" if name == "bad" else "landed" for name in names}
    assert runs() <= 6
    assert "test_shop FAILED" in mail(ada)[-1]
    assert not person.check_proof(found.landings[place].proof, rev="bad").holds
    for commit in git(machine, "rev-list", "--first-parent", "main").split():
        assert "bad" not in git(machine, "ls-tree", "--name-only", commit).split()


@pytest.mark.slow
def test_of_two_that_break_only_together_the_first_lands(machine, person):
    with_check(machine)
    for name in ("left", "right", "other"):
        branch(machine, name)

    found = person.land(["left", "right", "other"])

    assert states(found) == {"left": "landed", "right": "failed", "other": "landed"}


def test_a_conflict_with_a_branch_that_fails_costs_the_other_nothing(machine, person):
    with_check(machine)
    branch(machine, "one", {"app.py": "x = 1\n", "bad": ""})
    branch(machine, "two", {"app.py": "x = 2\n"})

    assert states(person.land(["one", "two"])) == {"one": "failed", "two": "landed"}


@pytest.mark.slow
def test_a_red_trunk_is_named_and_can_be_fixed(machine, person):
    with_check(machine, {"bad": ""})
    branch(machine, "one")
    machine.git("rm", "bad", cwd=(fix := machine.worktree("fix")))
    machine.commit({}, fix)

    assert "fails on main without this change too" in person.land("one").landings[0].reason
    assert states(person.land(["fix", "one"])) == {"fix": "landed", "one": "landed"}


def test_a_tree_that_has_passed_a_proof_is_not_checked_again_but_another_check_is_run(machine):
    runs = with_check(machine)
    ada = agent_on(machine, "ada", "login")
    ada.prove("login")

    assert (states(ada.land()), runs()) == ({"login": "waiting"}, 1)

    machine.write({".agora.toml": 'check = "false"\n'})
    (person := machine.client(terminal=True)).trust()
    assert states(person.land("login")) == {"login": "failed"}


def test_a_check_that_cannot_run_is_nobodys_fault(machine, person):
    with_check(machine, check="no-such-program")
    branch(machine, "one")

    with refused("check_cannot_run"):
        person.land("one")

    assert states(person.landings()) == {"one": "queued"}


def test_a_branch_that_cannot_be_merged_does_not_block_the_queue(machine, person):
    with_check(machine)
    orphan = git(machine, "commit-tree", "-m", "Apart", "main^{tree}")
    machine.git("branch", "orphan", orphan)
    (machine.worktree("link") / "data").symlink_to(machine.home)
    machine.commit({}, machine.root / "link")
    branch(machine, "one")

    found = person.land(["orphan", "link", "one"])

    assert states(found) == {"orphan": "failed", "link": "failed", "one": "landed"}


@pytest.mark.slow
def test_two_additions_in_one_place_land_and_it_is_never_silent(machine, person):
    with_check(machine)
    ada = agent_on(machine, "ada", "loud", {"app.py": LOUD})
    bo = agent_on(machine, "bo", "twice", {"app.py": TWICE})
    [collision] = person.radar().collisions
    assert list(collision.resolvable) == ["app.py"]
    assert "looks resolvable" in machine.run("radar", code=1).stdout

    first, second = person.land(["loud", "twice"]).landings

    assert (first.resolved, second.resolved, second.state) == ([], ["app.py"], "landed")
    assert "def greet(name, loud=False, twice=False):" in (machine.repo / "app.py").read_text()
    assert "Agora-Resolved: app.py" in git(machine, "log", "-1", "--format=%B")
    for author in (ada, bo):
        assert "resolved conflicts in app.py" in mail(author)[-1]
    shown = machine.run("land", "--show", second.id).stdout
    assert "loud=False, twice=False" in shown
    assert "README" not in shown


def test_a_resolution_that_fails_the_check_goes_back_as_a_conflict(machine, person):
    with_check(machine)
    branch(machine, "loud", {"app.py": LOUD, "left": ""})
    branch(machine, "twice", {"app.py": TWICE, "right": ""})

    _, second = person.land(["loud", "twice"]).landings

    assert (second.state, second.conflicts, second.resolved) == ("conflict", ["app.py"], [])
    assert "test_shop FAILED" in second.reason
    assert (machine.repo / "app.py").read_text() == LOUD


@pytest.mark.parametrize("how", ["resolve = false", "merge=binary"])
def test_resolving_can_be_turned_off(machine, person, how):
    if how == "merge=binary":
        with_check(machine, {".gitattributes": "app.py merge=binary\n"})
    else:
        with_check(machine, resolve=False)
    branch(machine, "loud", {"app.py": LOUD})
    branch(machine, "twice", {"app.py": TWICE})

    assert list(person.radar().collisions[0].resolvable) == []
    assert states(person.land(["loud", "twice"])) == {"loud": "landed", "twice": "conflict"}


def test_what_is_left_goes_back_with_the_other_changes_author_task_and_hunks(machine, person):
    with_check(machine)
    ada = agent_on(machine, "ada", "upper", {"app.py": APP.replace("return name", "return 1")})
    bo = agent_on(machine, "bo", "lower", {"app.py": APP.replace("return name", "return 2")})
    ada.take_task(person.create_task("Shout").number)

    person.land(["upper", "lower"])

    told = mail(bo)[-1]
    assert "conflicts with main in app.py" in told
    assert "L1 (upper by ada for task 1): Merge upper: Shout" in told
    assert "app.py:2\n<<<<<<< main\n    return 1\n=======\n    return 2\n>>>>>>> lower" in told
    assert "agora sync" in told


@pytest.mark.slow
def test_a_generated_file_is_made_anew_even_where_git_would_merge_it(machine, person):
    with_check(machine, {"deps/m": "", "lock": "m\n"}, prepare="ls deps | cmp - lock")
    settings = (machine.repo / ".agora.toml").read_text()
    table = '[regenerate]\n"lock" = "ls deps > lock"\n"sum" = "ls deps | wc -l > sum"\n'
    machine.commit({".agora.toml": settings + table, "sum": "1\n"})
    person.trust()
    branch(machine, "a", {"deps/a": "", "lock": "a\nm\n", "sum": "2\n"})
    branch(machine, "z", {"deps/z": "", "lock": "m\nz\n", "sum": "2\n"})

    _, second = person.land(["a", "z"]).landings

    assert (second.state, second.resolved) == ("landed", ["lock", "sum"])
    assert (machine.repo / "lock").read_text() == "a\nm\nz\n"
    assert (machine.repo / "sum").read_text().strip() == "3"


def test_a_generator_that_fails_sends_the_branch_back(machine, person):
    with_check(machine, {"lock": ""})
    settings = (machine.repo / ".agora.toml").read_text()
    machine.commit({".agora.toml": settings + '[regenerate]\n"lock" = "echo offline; false"\n'})
    person.trust()
    for name in "ab":
        branch(machine, name, {"lock": name})

    _, second = person.land(["a", "b"]).landings

    assert (second.state, second.conflicts) == ("conflict", ["lock"])
    assert "offline" in second.reason


def pausing(machine):
    """Approve a check that waits until it is let go. Gives the files that signal both ways."""
    begun, go = machine.root / "begun", machine.root / "go"
    check = f"echo >> {begun}; until [ -e {go} ]; do sleep 0.02; done"
    with_check(machine, check=check)
    return begun, go


def test_a_commit_on_the_trunk_during_the_check_is_kept_and_checked_with_it(machine):
    begun, go = pausing(machine)
    branch(machine, "one")
    landing = machine.start("land", "one")
    eventually(begun.exists)

    machine.commit({"hotfix": ""})
    go.touch()

    assert landing.wait(60) == 0
    assert {"hotfix", "one"} <= set(git(machine, "ls-files").split())
    assert begun.read_text() == "\n\n"


def test_a_landing_that_is_rejected_during_its_check_does_not_land(machine, person):
    begun, go = pausing(machine)
    branch(machine, "one")
    landing = machine.start("land", "one")
    eventually(begun.exists)

    person.reject_landing("one", "Not today.")
    go.touch()

    assert landing.wait(60) == 1
    assert not (machine.repo / "one").exists()


@pytest.mark.slow
def test_those_who_wait_for_the_queue_are_checked_together(machine, person):
    begun, go = pausing(machine)
    names = ["one", "two", "three", "four"]
    for name in names:
        branch(machine, name)
    first = machine.start("land", "one")
    eventually(begun.exists)
    others = [machine.start("land", name) for name in names[1:]]
    eventually(lambda: len(person.landings().landings) == 4)

    go.touch()

    assert [process.wait(60) for process in (first, *others)] == [0] * 4
    assert begun.read_text() == "\n\n"


# Each is run in git's place when the trunk is to move. $PPID is Agora.
KILLS = {
    "before git": "kill -9 $PPID; exit",
    "while git goes on": 'kill -9 $PPID; sleep 0.3; exec $GIT "$@"',
    "after git": '$GIT "$@"; kill -9 $PPID; exit',
    "git too, half-way": "cd $2; echo one > one; : > app.py; : > .git/index.lock; kill -9 $PPID $$",
    "git too, before the ref": (
        'for new; do :; done; cd $2; $GIT read-tree -m -u HEAD "$new"; kill -9 $PPID $$'
    ),
}


def land_and_die(machine, when):
    (shim := machine.root / "shim/git").parent.mkdir()
    shim.write_text(
        f"#!/bin/sh\nGIT={shutil.which('git')}\n"
        f'case "$*" in *--ff-only*) {KILLS[when]};; esac\nexec $GIT "$@"\n'
    )
    shim.chmod(0o755)
    machine.run("land", "one", code=-9, PATH=f"{shim.parent}{os.pathsep}{machine.env['PATH']}")


@pytest.mark.parametrize("when", KILLS)
@pytest.mark.slow
def test_after_a_kill_the_next_call_goes_on(machine, when):
    runs = with_check(machine)
    ada = agent_on(machine, "ada", "one", {"one": "one\n", "app.py": LOUD})
    ada.take_task(ada.create_task("One").number)
    machine.write({"notes": "mine\n"})

    land_and_die(machine, when)
    [landing] = machine.run("land", "one", "--json").json["landings"]

    assert (landing["id"], landing["state"], runs()) == ("L1", "landed", 1)
    assert git(machine, "rev-list", "--count", "--merges", "main") == "1"
    assert git(machine, "status", "--porcelain") == "?? notes"
    assert (machine.repo / "app.py").read_text() == LOUD
    assert ada.show_task(1).state == "done"


@pytest.mark.slow
def test_one_that_is_rejected_after_a_kill_past_the_move_is_found_to_have_landed(machine, person):
    with_check(machine)
    for name in ("one", "two"):
        branch(machine, name)
    land_and_die(machine, "after git")
    person.reject_landing("one", "Too late.")

    person.land("two")

    assert states(person.landings()) == {"one": "landed", "two": "landed"}


@pytest.mark.slow
def test_the_lock_of_the_persons_own_git_outlasts_a_repair(machine):
    with_check(machine)
    branch(machine, "one")
    land_and_die(machine, "after git")
    (lock := machine.repo / ".git/index.lock").touch()

    machine.run("land", "one")

    assert lock.exists()


@pytest.mark.slow
def test_on_a_red_trunk_a_branch_whose_check_cannot_run_keeps_no_other_waiting(machine, person):
    with_check(machine, {"check.sh": "test ! -e bad\n", "bad": ""}, check="sh check.sh")
    branch(machine, "broken", {"check.sh": "no-such-program\n"})
    machine.git("rm", "bad", cwd=(fix := machine.worktree("fix")))
    machine.commit({}, fix)
    with refused("check_cannot_run"):
        person.land("broken")

    assert states(person.land("fix")) == {"fix": "landed"}

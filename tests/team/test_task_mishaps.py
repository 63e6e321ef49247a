"""Workers that use git as real agents do on a bad day."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agora.record import migrations

from support.task_jobs import APPROVE, NO_REVIEWER, Team, done

COMMIT = "git add -A && git commit -qm Mine"


@pytest.fixture
def team(machine, person):
    return Team(machine, person)


def commit_of(machine, branch):
    return machine.git("rev-parse", branch).stdout


@pytest.mark.parametrize(
    "shortcut",
    [
        f"git switch agora/shop && {COMMIT}",
        f"{COMMIT} && git switch agora/shop && git merge - && git switch -",
        f"{COMMIT} && git branch -f agora/shop",
        f"{COMMIT} && git push . HEAD:agora/shop",
        f"git switch main && {COMMIT}",
    ],
)
def test_a_worker_cannot_merge_its_own_change(team, machine, shortcut):
    machine.git("switch", "--detach")
    before = commit_of(machine, "main")
    team.on("work", done({"a.py": "a"}, shortcut))
    team.start("A")

    team.step()

    assert [commit_of(machine, branch) for branch in ("agora/shop", "main")] == [before] * 2
    team.settle()
    assert "+a" in team.prompts(1, "review")[0]
    assert (team.standing(), team.merged()) == (("done", 0), ["README.md", "a.py"])


def test_a_commit_that_is_taken_off_a_branch_is_kept(team, machine):
    team.on("work", done({"a.py": "a"}, f"git switch agora/shop && {COMMIT} && git switch -"))
    team.start("A")

    team.step()

    assert (team.standing(), team.merged()) == (("open", 1), ["README.md"])
    kept = machine.git("branch", "--list", "agora/shop+kept-*").stdout.strip()
    assert machine.git("show", f"{kept}:a.py").stdout == "a"


@pytest.mark.slow
def test_a_commit_after_the_handing_in_goes_back_for_review(team):
    team.on("work", done({"a.py": "a"}))
    team.on("review", APPROVE | {"write": {"late.py": "late"}, "run": COMMIT}, APPROVE)
    team.start("A")

    team.settle()

    assert "+late" in team.prompts(1, "review")[-1]
    assert "has changed since it was handed in" in team.prompts()[1]


def test_the_commit_that_was_handed_in_is_in_the_record(team, machine, person):
    team.on("work", done({"a.py": "a"}))
    team.start("A")

    team.step()

    commit = machine.git("rev-parse", "agora/shop-task-1").stdout.strip()
    assert person.read("task-1").messages[-1].data["handed_in"] == commit
    assert not list(Path(person.path(), "projects/shop/branches").glob("*.handed-in"))
    team.settle()
    assert team.standing() == ("done", 0)


def downgrade(file, version):
    """Drop the indexes, tables and columns that came after a format."""
    sql = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
    with closing(sqlite3.connect(file)) as record, closing(sqlite3.connect(":memory:")) as old:
        for number in range(version):
            old.executescript(migrations.script(number))
        indexes = "SELECT name FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"
        for (index,) in set(record.execute(indexes)) - set(old.execute(indexes)):
            record.execute(f"DROP INDEX {index}")
        kept = set(old.execute(sql))
        for table, column in set(record.execute(sql)) - kept:
            if any(table == name for name, _ in kept):
                record.execute(f"ALTER TABLE {table} DROP COLUMN {column}")
            else:
                record.execute(f"DROP TABLE IF EXISTS {table}")
        record.execute(f"PRAGMA user_version = {version}")


@pytest.mark.parametrize(("late", "attempts"), [(False, 0), (True, 1)])
@pytest.mark.slow
def test_a_review_that_release_0_1_0_left_goes_on(team, machine, person, late, attempts):
    team.on("work", done({"a.py": "a"}))
    if late:
        team.on("review", APPROVE | {"write": {"late.py": "late"}, "run": COMMIT}, APPROVE)
    team.start("A")
    team.step()
    # As that release had it: the commit is in a file, and the record is in format 16.
    square = Path(person.path())
    commit = machine.git("rev-parse", "agora/shop-task-1").stdout.strip()
    (square / "projects/shop/branches/1.handed-in").write_text(commit)
    for client in machine.clients:
        client.close()
    downgrade(square / "record.db", 16)
    assert team.standing() == ("review", 0)

    team.settle()

    assert team.standing() == ("done", attempts)
    assert "a.py" in team.merged()


@pytest.mark.slow
def test_a_branch_from_an_older_commit_undoes_no_merged_work(team):
    team.on("work 1", done({"a.py": "a"}))
    team.on("work 2", done(run="git switch -c mine main && echo b > b.py"))
    team.start("A", roles=NO_REVIEWER)
    team.add("B", parents=[1])

    team.settle()

    assert (team.standing(2), team.merged()) == (("done", 0), ["README.md", "a.py", "b.py"])


@pytest.mark.slow
def test_a_rebase_that_is_left_half_done_loses_nothing_and_merges_no_marker(team, machine):
    machine.commit({"AGENTS.md": "Be kind.\n"})
    machine.git("switch", "-c", "other")
    machine.commit({"README.md": "Red.\n"})
    machine.git("switch", "main")
    rebase = f"{COMMIT} && echo b > b.py && {COMMIT} && git rebase other"
    team.on("work", done({"README.md": "Blue.\n"}, rebase), done({"README.md": "Purple.\n"}))
    team.start("A", roles=NO_REVIEWER)

    team.settle()

    assert (team.standing(), team.merged()) == (("done", 1), ["AGENTS.md", "README.md", "b.py"])
    assert machine.git("show", "agora/shop:README.md").stdout == "Purple.\n"


def test_a_marker_that_the_repository_already_had_is_no_fault(team, machine):
    machine.commit({"sample.txt": ">>>>>>> agora/shop\n"})
    team.on("work", done(run="echo more >> sample.txt"))
    team.start("A", roles=NO_REVIEWER)

    team.settle()

    assert team.standing() == ("done", 0)


@pytest.mark.slow
def test_the_reviewer_sees_a_change_that_amends_the_first_commit(team):
    team.on("work", done({"a.py": "a"}, "git add -A && git commit -q --amend --no-edit"))
    team.start("A")

    team.settle()

    assert "+a" in team.prompts(1, "review")[0]
    assert (team.standing(), team.merged()) == (("done", 0), ["README.md", "a.py"])


@pytest.mark.slow
def test_a_repository_that_was_committed_as_a_link_is_not_merged_without_its_files(team):
    inner = f"cd app && git init -q && {COMMIT} && cd .. && {COMMIT}"
    team.on("work", done({"app/a.py": "a"}, inner), done(run="rm -rf app/.git"))
    team.start("A", roles=NO_REVIEWER)

    team.settle()

    assert (team.standing(), team.merged()) == (("done", 1), ["README.md", "app/a.py"])


@pytest.mark.slow
def test_a_huge_file_does_not_push_the_code_out_of_the_review(team):
    team.on("work", done({"m.py": "the code"}, "seq 30000 | tee a.csv > z.csv"))
    team.start("A")

    team.settle()

    assert "+the code" in team.prompts(1, "review")[0]


@pytest.mark.parametrize("removal", ['rm -rf "$PWD"', 'git branch -D @{-1}; rm -rf "$PWD"'])
@pytest.mark.slow
def test_a_worker_that_deletes_its_worktree_gets_a_new_one(team, removal):
    team.on("work", done(run=f"git switch --detach; {removal}"), done({"a.py": "a"}))
    team.start("A", roles=NO_REVIEWER)

    team.settle()

    assert "No file has changed." in team.prompts()[1]
    assert (team.standing(), team.merged()) == (("done", 1), ["README.md", "a.py"])


def test_the_persons_stash_is_out_of_a_workers_reach(team, machine):
    machine.write({"README.md": "Half a thought.\n"})
    machine.git("stash")
    stashed = commit_of(machine, "stash")
    elsewhere = f"cd {machine.new_repo('other')} && echo x > README.md && git stash"
    team.on("work", done({"a.py": "a"}, f"git stash; git stash pop; {elsewhere}"))
    team.start("A", roles=NO_REVIEWER)

    team.settle()

    assert commit_of(machine, "stash") == stashed
    assert machine.git("diff", "--name-only", "main", "agora/shop").stdout == "a.py\n"
    assert machine.git("stash", "list", cwd=machine.root / "other").stdout


def test_a_commit_in_a_submodule_goes_back_and_is_not_deleted(team, machine):
    local = "-c protocol.file.allow=always"
    machine.git(*local.split(), "submodule", "add", machine.new_repo("lib"), "lib")
    machine.commit({})
    edit = f"git {local} submodule update --init && cd lib && echo b > b.py && {COMMIT}"
    team.on("work", done(run=edit))
    team.start("A", roles=NO_REVIEWER)

    team.step()

    assert team.standing() == ("open", 1)
    assert "A submodule is another repository" in team.said("task-1")
    assert Path(team.script.runs()[0]["cwd"], "lib/b.py").exists()

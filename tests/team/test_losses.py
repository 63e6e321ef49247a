"""A team costs nobody a file: links, ignored files, submodules, filters and unmarked conflicts."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from agora.square.teams import ending
from agora.team import projects

from support import ALL, bodies
from support.task_jobs import NO_REVIEWER, Team, done

COMMIT = "git add -A && git commit -qm Mine"
LOCAL = ("-c", "protocol.file.allow=always")


@pytest.fixture
def team(machine, person):
    return Team(machine, person)


def sh(machine, command, cwd=None):
    options = {"cwd": cwd or machine.repo, "env": machine.env, "capture_output": True}
    return subprocess.run(command, shell=True, text=True, **options)


def history(machine):
    """Every path that a commit on any branch has touched."""
    return set(machine.git("log", "--all", "-m", "--format=", "--name-only").stdout.split())


def require(program):
    if not shutil.which(program, path="/usr/bin:/bin"):
        (pytest.fail if ALL else pytest.skip)(f"needs {program}")


@pytest.mark.parametrize("then", ["true", pytest.param(COMMIT, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_no_link_is_committed_that_leaves_or_stands_for_an_ignored_folder(team, machine, then):
    machine.commit({".gitignore": "node_modules/\ndata/\ncache/\n", "app/.gitignore": "out/\n"})
    machine.write({"node_modules/dep.js": "dep", "data/dev.db": "The only copy."})
    stray = {
        "node_modules": f"{machine.repo}/node_modules",
        "data": f"{machine.repo}/data",
        "cache": "app",
        "app/out": ".",
        "up": "../integration",
        "round": "../task-1/README.md",
        "chain": "up/README.md",
        "absolute": "$PWD/README.md",
    }
    links = (f"ln -s {target} {name}" for name, target in (stray | {"fine": "README.md"}).items())
    team.on("work", done({"a.py": "a"}, " && ".join([*links, then]), files=["a.py", "data"]))
    team.start("A", roles=NO_REVIEWER)

    team.settle()

    assert team.merged() == [".gitignore", "README.md", "a.py", "app/.gitignore", "fine"]
    assert history(machine).isdisjoint(stray)
    assert "absolute, app/out, cache" in team.person.show_task(1).result
    machine.git("merge", "agora/shop")
    assert (machine.repo / "data/dev.db").read_text() == "The only copy."
    assert (machine.repo / "node_modules/dep.js").exists()


def test_a_tracked_folder_is_not_replaced_by_a_link_and_an_old_link_stays(team, machine):
    (machine.repo / "old").symlink_to("/somewhere")
    machine.commit({"lib/a.py": "a"})
    team.on("work", done({"b.py": "b"}, f"rm -r lib && ln -s {machine.repo}/lib lib"))
    team.start("A", roles=NO_REVIEWER)

    team.settle()

    assert team.merged() == ["README.md", "b.py", "lib/a.py", "old"]
    assert (machine.repo / "lib/a.py").read_text() == "a"


@pytest.mark.parametrize("then", ["true", pytest.param(COMMIT, marks=pytest.mark.slow)])
def test_an_included_file_is_not_committed_when_git_stops_ignoring_it(team, machine, then):
    machine.commit({".gitignore": ".env\n", ".worktreeinclude": ".env\n", ".env": "KEY=mine\n"})
    team.on("work", done({".gitignore": "build/\n"}, then))
    team.start("A", roles=NO_REVIEWER)

    team.settle()

    assert team.standing() == ("done", 0)
    assert ".env" not in history(machine)


@pytest.mark.slow
def test_a_task_that_would_overwrite_an_ignored_file_goes_back(team, machine):
    machine.commit({".gitignore": ".env\n", ".env": "KEY=mine\n"})
    team.on("work", done({".env": "KEY=\n", "a.py": "a"}, "git add -f .env"), done(run="rm .env"))
    team.start("A", roles=NO_REVIEWER)

    team.settle()

    assert "ask the person to move: .env." in team.prompts()[1]
    assert (team.standing(), team.merged()) == (("done", 1), [".gitignore", "README.md", "a.py"])


def advised(outcome):
    return "".join(re.findall(r"(?m)^  (cd .*)", outcome))


@pytest.mark.parametrize("moved_on", [pytest.param(False, marks=pytest.mark.slow), True])
@pytest.mark.parametrize(
    ("theirs", "mine", "ignored"),
    [
        (".env", ".env", ".env"),
        pytest.param("data", "data/dev.db", "data/", marks=pytest.mark.slow),
        pytest.param("data/dev.db", "data/dev.db", "data/", marks=pytest.mark.slow),
        pytest.param("data", "data/deep/dev.db", "*.db", marks=pytest.mark.slow),
        pytest.param("data/dev.db", "data/dev.db", "*.db", marks=pytest.mark.slow),
        pytest.param("out/a.py", "out", "out", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_no_merge_is_advised_that_overwrites_an_ignored_file(
    team, machine, person, theirs, mine, ignored, moved_on
):
    team.on("work", done({theirs: "theirs"}))
    team.start("A", roles=NO_REVIEWER)
    team.settle()
    if moved_on:
        machine.commit({"later.py": ""})
    machine.write({".git/info/exclude": ignored, mine: "mine", "data/not-ignored": ""})

    outcome = projects.stop(person, "shop").outcome

    assert ("Do not merge agora/shop yet" in outcome, advised(outcome)) == (True, "")
    stored, warning = bodies(person.read("project-shop"))[-2:]
    assert warning in outcome
    assert warning in bodies(person.inbox())
    assert sh(machine, advised(stored)).returncode
    assert (machine.repo / mine).read_text() == "mine"
    sh(machine, "rm -rf .env data out")
    assert sh(machine, advised(projects.status(person, "shop").outcome)).returncode == 0
    assert (machine.repo / theirs).read_text() == "theirs"


@pytest.mark.slow
def test_a_file_that_the_person_has_stopped_tracking_is_not_overwritten(team, machine, person):
    machine.commit({".env": "KEY=\n"})
    team.on("work", done({".env": "KEY=\nPORT=\n"}))
    team.start("A", roles=NO_REVIEWER)
    team.settle()
    machine.git("rm", "--cached", ".env")
    machine.commit({".gitignore": ".env\n", ".env": "KEY=mine\n"})

    assert "without a word: .env." in projects.stop(person, "shop").outcome


@pytest.mark.parametrize(
    "rest",
    [
        "",
        " --ff-only --no-overwrite-ignore\n"
        "If git cannot fast-forward, this says how: agora project status shop",
    ],
)
def test_the_advice_that_an_earlier_release_stored_is_replaced_too(team, machine, rest):
    team.start()
    old = f"Merged. To take the work:\n  cd {machine.repo} && git merge agora/shop{rest}"

    assert ending.with_advice(old, team.project, "Wait.") == "Merged. Wait."


@pytest.mark.slow
def test_the_advice_names_the_branch_that_has_the_work(team, machine, person):
    team.on("work", done({"a.py": "a"}))
    team.start("A", roles=NO_REVIEWER)
    team.step()
    machine.git("switch", "agora/shop")
    team.step()

    sh(machine, advised(projects.stop(person, "shop").outcome))

    assert (machine.repo / "a.py").exists()


@pytest.fixture
def lib(machine):
    """The repository of the submodule `lib`."""
    lib = machine.new_repo("lib")
    machine.git(*LOCAL, "submodule", "add", lib, "lib")
    machine.commit({})
    return lib


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "undo"),
    [
        ("echo new > lib/README.md", "git -C lib restore ."),
        ("echo new > lib/new.py", "rm lib/new.py"),
        (f"cd lib && echo new > new.py && {COMMIT}", "git -C lib checkout HEAD^"),
        ("git submodule deinit -f lib && echo new > lib/new.py", "rm lib/new.py"),
    ],
)
def test_work_inside_a_submodule_goes_back(team, machine, lib, edit, undo):
    team.on("work", done({"a.py": "a"}, edit), done(run=undo))
    team.start("A", roles=NO_REVIEWER, check="test -f lib/README.md")

    team.settle()

    assert "Undo it, or ask the person, in: lib." in team.prompts()[1]
    assert team.standing() == ("done", 1)
    assert machine.git("diff", "--name-only", "main", "agora/shop").stdout == "a.py\n"


@pytest.mark.slow
def test_a_submodule_can_move_to_a_commit_of_its_remote(team, machine, lib):
    machine.git("config", "--global", "protocol.file.allow", "always")
    machine.commit({"new.py": "new"}, cwd=lib)
    team.on("work 1", done(run="git -C lib fetch && git -C lib checkout origin/main"))
    team.on("work 2", done(run="cp lib/new.py seen"))
    team.start("A", roles=NO_REVIEWER, check="test -f lib/new.py")
    team.add("B", parents=[1])

    team.settle()

    assert [team.standing(1), team.standing(2)] == [("done", 0)] * 2
    assert machine.git("show", "agora/shop:seen").stdout == "new"
    assert not (machine.repo / "lib/new.py").exists()
    assert not Path(team.script.runs()[0]["cwd"]).exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "set_up", "stored"),
    [
        (
            "git-crypt",
            "git-crypt init && echo '*.bin filter=git-crypt' > .gitattributes",
            "GITCRYPT",
        ),
        ("git-lfs", "git lfs install --skip-smudge && git lfs track '*.bin'", "git-lfs"),
    ],
)
def test_filtered_files_are_plain_to_workers_and_the_check(team, machine, program, set_up, stored):
    require(program)
    assert sh(machine, set_up).returncode == 0
    machine.commit({"old.bin": "plain\n"})
    team.on("work", done(run="cat old.bin old.bin > new.bin"))
    team.start("A", roles=NO_REVIEWER, check="grep -x plain old.bin && grep -x plain new.bin")

    team.settle()

    assert team.standing() == ("done", 0)
    assert machine.git("diff", "--name-only", "main", "agora/shop").stdout == "new.bin\n"
    assert sh(machine, f"git cat-file blob agora/shop:new.bin | grep -aq {stored}").returncode == 0
    assert (machine.repo / "old.bin").read_text() == "plain\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second", "left"),
    [
        ("echo one >> deps.lock", "echo two >> deps.lock", "base\none\n"),
        (r"printf 'one\0' > file", r"printf 'two\0' > file", "one\0"),
        ("echo one >> file", "rm file", "base\none\n"),
        ("rm file", "echo two >> file", None),
        ("ln -sf deps.lock file", "ln -sf README.md file", "base\n"),
    ],
)
def test_a_conflict_without_markers_keeps_the_merged_side(team, machine, first, second, left):
    path = "deps.lock" if first.endswith("deps.lock") else "file"
    machine.commit(
        {".gitattributes": "*.lock merge=binary", "deps.lock": "base\n", "file": "base\n"}
    )
    team.on("work 1", done(run=first))
    team.on("work 2", done({"b.py": "b"}, second), done(), done(files=[path]))
    team.start("A", "B", roles=NO_REVIEWER)

    team.settle()

    unwarned, warned = team.prompts(2)[1:]
    assert "have no markers" in unwarned
    assert "has not been redone" in warned
    assert team.standing(2) == ("done", 2)
    assert re.search(rf"(?m)^[0-9a-f]{{40}}:{path}$", warned)
    machine.git("merge", "agora/shop")
    file = Path(machine.repo, path)
    assert (file.read_text() if file.exists() else None) == left
    assert (machine.repo / "b.py").exists()


@pytest.mark.slow
def test_both_sides_of_a_lock_file_arrive_once_it_is_redone(team, machine):
    machine.commit({".gitattributes": "*.lock merge=binary", "deps.lock": "base\n"})
    team.on("work", done(run="echo $AGORA_TASK >> deps.lock"))
    team.start("A", "B", roles=NO_REVIEWER)

    team.settle()

    assert machine.git("show", "agora/shop:deps.lock").stdout == "base\n1\n2\n"


@pytest.mark.slow
@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_a_file_and_a_folder_of_one_name_lose_no_merged_work(team, machine, order):
    works = dict(zip(order, ({"shop": "file"}, {"shop/a.py": "folder"}), strict=True))
    team.on("work 1", done(works[1])).on("work 2", done(works[2] | {"b.py": "b"}), done())
    team.start("A", "B", roles=NO_REVIEWER)

    team.settle()

    assert "have no markers" in team.prompts(2)[1]
    assert team.standing(2)[0] == "blocked"
    kept = machine.git("ls-tree", "-r", "--name-only", "agora/shop-task-2").stdout.split()
    assert kept == ["README.md", "b.py", *works[1]]
    commit, path = re.findall(r"(?m)^([0-9a-f]{40}):(.*)$", team.prompts(2)[1])[0]
    assert machine.git("cat-file", "-e", f"{commit}:{path}").returncode == 0

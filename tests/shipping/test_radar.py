import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from agora.team.branches import Branches, prepare_integration

from support import bodies, eventually, refused
from support.projects import start_project

LINES = "".join(f"line {number}\n" for number in range(30))
TEST = "python -B test_shop.py"


def edit(folder, name, line, text):
    lines = (folder / name).read_text().split("\n")
    lines[line] = text
    (folder / name).write_text("\n".join(lines))


def found(client, **options):
    return [(c.kind, c.branches, c.paths) for c in client.radar(**options).collisions]


def contents(*folders):
    return {f: f.read_bytes() for folder in folders for f in folder.rglob("*") if f.is_file()}


@pytest.fixture
def one(machine):
    machine.commit(
        {
            "cart.py": LINES,
            "lib/tax.py": LINES.upper(),
            ".gitignore": "*.log\n",
            "price.py": "def total(): pass\n",
            "test_shop.py": "import glob\nfor f in glob.glob('use*.py'): exec(open(f).read())\n",
        }
    )
    return machine.worktree("one")


@pytest.fixture
def two(machine, one):
    return machine.worktree("two")


@pytest.fixture
def ada(machine, one):
    return machine.agent("ada", cwd=one)


@pytest.fixture
def bo(machine, two):
    return machine.agent("bo", cwd=two)


@pytest.fixture
def clash(one, two):
    edit(one, "cart.py", 3, "ada's")
    edit(two, "cart.py", 3, "bo's")


CLASH = [("conflict", ["one", "two"], ["cart.py"])]


@pytest.mark.parametrize("steps", [[], ["add -A"], ["add -A", "commit -qm Edit"]])
def test_a_conflict_is_found_before_or_after_a_commit(machine, ada, bo, one, two, clash, steps):
    for step in steps:
        machine.git(*step.split(), cwd=one)

    report = machine.run("radar", "--json", code=1).json

    assert report["more"] == 0
    assert [(c["kind"], c["seats"], c["worktrees"], c["paths"]) for c in report["collisions"]] == [
        ("conflict", ["ada", "bo"], [str(one), str(two)], ["cart.py"])
    ]


def test_an_overlap_is_reported_and_is_no_failure(machine, ada, bo, one, two):
    assert machine.run("radar").stdout == "No collisions.\n"
    edit(one, "cart.py", 3, "ada's")
    edit(two, "cart.py", 20, "bo's")

    assert "overlap | ada, bo | one, two | cart.py" in machine.run("radar", cwd=one / "lib").stdout


def test_separate_identical_and_ignored_changes_do_not_collide(machine, ada, one, two):
    machine.write({"a.py": "a", "run.log": "a", "same.py": "same"}, one)
    machine.write({"b.py": "b", "run.log": "b", "same.py": "same"}, two)
    for folder in (one, two):
        (folder / "cart.py").unlink()

    assert found(ada) == []


@pytest.mark.parametrize(
    ("first", "second", "kind", "paths"),
    [
        ("rm cart.py", "echo x >> cart.py", "conflict", ["cart.py"]),
        ("mv cart.py basket.py", "echo x >> cart.py", "overlap", ["cart.py"]),
        ("mv cart.py a.py", "git mv cart.py b.py", "conflict", ["a.py", "b.py", "cart.py"]),
        ("echo x > docs", "mkdir docs; echo x > docs/a", "conflict", ["docs"]),
        ("mv lib core", "echo x > lib/vat.py", "conflict", ["core/vat.py"]),
        ("printf '\\0a' > logo", "printf '\\0b' > logo", "conflict", ["logo"]),
        ("ln -s a link", "ln -s b link", "conflict", ["link"]),
        ("chmod +x cart.py", "echo x >> cart.py", "overlap", ["cart.py"]),
    ],
)
def test_every_kind_of_change_counts(machine, ada, one, two, first, second, kind, paths):
    for folder, command in ((one, first), (two, second)):
        machine.git("-c", f"alias.do=!{command}", "do", cwd=folder)

    assert found(ada) == [(kind, ["one", "two"], paths)]


def test_odd_names_are_found_and_stay_text(machine, ada, bo, one, two):
    names = ["año 1.md", "two\nlines\x1b[2J", os.fsdecode(b"latin\xf1"), ":(top)*"]
    for folder in (one, two):
        machine.write(dict.fromkeys(names, folder.name), folder)

    assert found(ada, notify=True)[0][2] == [":(top)*", "año 1.md", "latin\\udcf1", names[1]]
    text = machine.run("radar", code=1).stdout
    assert "año 1.md" in text
    assert "two lines\\x1b[2J" in text
    assert text.startswith("[begin ")
    assert "two lines\\x1b[2J" in bodies(bo.inbox())[0]


def test_it_leaves_no_trace_and_runs_no_hook(machine, ada, one, two, clash):
    machine.write({"secret.txt": "untracked"}, one)
    machine.git("config", "core.splitIndex", "true")
    machine.git("update-index", "--split-index", cwd=two)
    for name in ("post-index-change", "post-checkout", "reference-transaction", "monitor"):
        machine.write({f"hooks/{name}": f"#!/bin/sh\ntouch {machine.repo}/ran\n"}, machine.home)
        (machine.home / "hooks" / name).chmod(0o755)
    machine.git("config", "--global", "core.hooksPath", machine.home / "hooks")
    machine.git("config", "--global", "core.fsmonitor", machine.home / "hooks/monitor")
    (machine.repo / ".git/worktrees/one/index.lock").touch()
    (temporary := machine.root / "tmp").mkdir()
    before = contents(machine.repo, one, two)

    report = machine.run("radar", "--check", "touch x", "--json", code=1, TMPDIR=str(temporary))

    assert [c["paths"] for c in report.json["collisions"]] == [["cart.py"]]
    assert contents(machine.repo, one, two) == before
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize("name", ["main", "master", "trunk"])
def test_each_worktree_is_tried_on_the_default_branch(machine, ada, one, name):
    machine.git("branch", "-m", name)
    edit(one, "cart.py", 3, "ada's")
    edit(machine.repo, "cart.py", 3, "sam's")
    assert ada.radar().collisions[0].worktrees == [str(machine.repo), str(one)]

    machine.commit({})

    (collision,) = ada.radar().collisions
    assert collision[:5] == ("conflict", ["ada"], [str(one)], ["cart.py"], ["one", name])


def test_the_origin_names_the_default_branch_and_may_be_ahead(machine, ada, one, two):
    edit(two, "cart.py", 3, "landed upstream")
    machine.commit({}, two)
    machine.git("branch", "develop", "main")
    machine.git("update-ref", "refs/remotes/origin/develop", "two")
    machine.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/develop")
    edit(one, "cart.py", 3, "ada's")

    assert found(ada) == [("conflict", ["one", "origin/develop"], ["cart.py"])]


def test_a_newer_worktree_is_not_blamed_for_what_the_default_branch_did(machine, ada, one):
    edit(one, "cart.py", 3, "ada's")
    edit(machine.repo, "cart.py", 3, "sam's")
    machine.commit({})
    edit(machine.worktree("late"), "cart.py", 20, "far away")

    assert found(ada) == [
        ("conflict", ["one", "main"], ["cart.py"]),
        ("overlap", ["late", "one"], ["cart.py"]),
    ]


def test_an_edit_follows_a_rename_on_the_default_branch(machine, ada, one):
    edit(one, "cart.py", 3, "ada's")
    machine.git("mv", "cart.py", "basket.py")
    machine.commit({})
    edit(machine.worktree("late"), "basket.py", 3, "bo's")

    assert found(ada)[0] == ("conflict", ["late", "one"], ["basket.py"])


def test_commits_that_stacked_branches_share_are_no_collision(machine, ada, one, two):
    edit(one, "cart.py", 3, "ada's")
    machine.commit({}, one)
    machine.git("merge", "one", cwd=two)
    edit(two, "cart.py", 3, "bo's, on top")
    assert found(ada) == []

    edit(one, "cart.py", 3, "ada's second thought")
    assert found(ada) == CLASH


def test_a_stack_that_conflicts_with_the_default_branch_agrees_with_itself(machine, ada, one, two):
    edit(one, "cart.py", 3, "ada's")
    machine.commit({}, one)
    machine.git("merge", "one", cwd=two)
    machine.commit({"more.py": ""}, two)
    edit(machine.repo, "cart.py", 3, "sam's")
    machine.commit({})

    assert [branches for _, branches, _ in found(ada)] == [["one", "main"], ["two", "main"]]


@pytest.mark.parametrize("how", ["--no-ff", "--squash"])
def test_a_merged_branch_collides_with_nothing(machine, ada, one, two, how):
    edit(one, "cart.py", 3, "ada's")
    machine.commit({}, one)
    machine.git("merge", "--no-commit", how, "one")
    machine.commit({})
    assert found(ada) == []

    edit(machine.repo, "cart.py", 3, "changed since")
    machine.commit({})
    edit(machine.worktree("late"), "cart.py", 3, "and again")
    assert found(ada) == []


def test_deleted_detached_and_unrelated_worktrees(machine, ada, one, two, clash):
    shutil.rmtree(machine.worktree("gone"))
    machine.git("checkout", "--detach", cwd=two)
    for name in ("pages", "unborn"):
        machine.git("checkout", "--orphan", f"{name}-site", cwd=machine.worktree(name))
    machine.commit({"cart.py": "a page"}, machine.root / "pages")

    assert found(ada) == [("conflict", ["one", ""], ["cart.py"])]
    assert [w.endswith("It shares no history with main.") for w in ada.warned] == [True, True]
    assert "one, two" in machine.run("radar", code=1).stdout


def test_a_rebase_under_way_counts_as_the_whole_branch(machine, ada, one, two):
    machine.commit({"price.py": "ada's"}, one)
    machine.commit({"later.py": "ada's"}, one)
    machine.write({"later.py": "bo's"}, two)
    machine.commit({"price.py": "sam's"})
    before = found(ada)

    assert machine.git("rebase", "main", cwd=one, check=False).returncode

    assert found(ada) == before
    assert before == [
        ("conflict", ["one", "two"], ["later.py"]),
        ("conflict", ["one", "main"], ["price.py"]),
    ]


def test_what_a_merge_under_way_brings_in_is_not_the_worktrees_own(machine, ada, one, two):
    machine.commit({"price.py": "ada's"}, one)
    machine.commit({"price.py": "sam's", "new.py": "sam's"})
    late = machine.worktree("late")
    machine.write({"new.py": "bo's", "notes": "bo's"}, late)
    assert machine.git("merge", "main", cwd=one, check=False).returncode
    machine.write({"notes": "ada's"}, one)

    assert found(ada) == [("conflict", ["late", "one"], ["notes"])]
    assert machine.git("ls-files", "--unmerged", cwd=one).stdout


def test_a_repository_without_a_commit(machine):
    machine.git("init", "-q", empty := machine.root / "empty")
    assert machine.run("radar", cwd=empty).stdout == "No collisions.\n"
    machine.write({"a.py": ""}, empty)

    assert "passed" in machine.run("radar", "--check", "test -f a.py", cwd=empty).stdout
    machine.git("init", "-q", clone := machine.root / "elsewhere/empty")
    away = machine.agent("cy", cwd=clone, square="plaza")
    away.claim(["*.py"])
    assert found(machine.client(cwd=empty, square="plaza")) == [("claim", ["main"], ["a.py"])]


def test_nested_worktrees_and_repositories_are_not_their_parents_changes(machine, ada, one):
    machine.git("worktree", "add", "-b", "inner", inner := one / "trees/inner")
    machine.git("init", "-q", one / "trees/fresh")
    edit(inner, "cart.py", 3, "inner")
    edit(one, "cart.py", 3, "outer")

    assert found(ada) == [("conflict", ["one", "inner"], ["cart.py"])]


def test_a_submodule_counts_by_its_commit_and_has_a_radar_of_its_own(machine):
    part = machine.new_repo("part")
    allow = ("-c", "protocol.file.allow=always")
    machine.git(*allow, "submodule", "add", part, "part")
    machine.commit({})
    other = machine.worktree("other")
    machine.git(*allow, "submodule", "update", "--init", cwd=other)
    for folder in (machine.repo, other):
        machine.write({"part/README.md": folder.name}, folder)
    assert found(machine.client()) == []

    for folder in (machine.repo, other):
        machine.commit({}, folder / "part")
    assert found(machine.client()) == [("conflict", ["main", "other"], ["part"])]

    machine.git("worktree", "add", "-b", "side", side := machine.root / "side", cwd=other / "part")
    for folder in (side, other / "part"):
        machine.write({"new": folder.name}, folder)
    assert found(machine.client(cwd=side)) == [("conflict", ["", "side"], ["new"])]


def test_worktrees_of_a_bare_repository_with_long_hashes(machine):
    machine.git("init", "-q", "--object-format=sha256", source := machine.root / "source")
    machine.commit({"a": "a"}, source)
    machine.git("clone", "--bare", source, bare := machine.root / "a:b.git")
    for name in ("x", "y"):
        machine.git("worktree", "add", machine.root / name, cwd=bare)
        machine.write({"a": name}, machine.root / name)

    assert found(machine.client(cwd=bare), check="git log") == [("conflict", ["x", "y"], ["a"])]


def test_a_worktree_may_have_no_seat_or_several(machine, ada, one, clash):
    machine.agent("cy", cwd=one)

    assert ada.radar().collisions[0].seats == ["ada", "cy"]


def test_changes_inside_another_seats_claim(machine, ada, bo, one, two, clock):
    ada.claim(["lib/", "lib/*.py", "cart.py"], ttl=600)
    machine.write({"lib/own.py": "", "cart.py": "ada's"}, one)
    machine.write({"lib/año.py": "", "free.py": ""}, two)

    (collision,) = bo.radar(notify=True).collisions

    assert collision[:6] == ("claim", ["bo", "ada"], [str(two)], ["lib/año.py"], ["two"], "ada")
    assert bodies(ada.inbox()) == bodies(bo.inbox()) == ["two changes lib/año.py, which ada holds."]
    assert "claim | bo, ada | two | held by ada: lib/año.py" in machine.run("radar").stdout
    clock.advance(minutes=11)
    assert found(bo) == []


def test_inherited_and_undone_changes_break_no_claim(machine, ada, bo, one, two):
    ada.claim(["lib/"])
    machine.commit({"lib/own.py": ""}, one)
    machine.git("merge", "one", cwd=two)
    machine.commit({"lib/tax.py": "a slip"}, two)
    assert found(ada) == [("claim", ["two"], ["lib/tax.py"])]

    machine.git("checkout", "main", "lib/tax.py", cwd=two)
    assert found(ada) == []


def test_an_old_git_and_a_folder_outside_git_are_refused(machine):
    machine.write({"old/git": "#!/bin/sh\necho git version 2.37.9\n"}, machine.root)
    (machine.root / "old/git").chmod(0o755)

    with refused("old_git", "2.38 or later, and this is git version 2.37.9"):
        machine.client(env={"PATH": str(machine.root / "old")}).radar()
    with refused("no_repository"):
        machine.client(cwd=machine.home, square="plaza").radar()


def test_both_seats_are_told_once_and_again_when_there_is_news(machine, ada, bo, one, two, clash):
    def news():
        machine.client().radar(notify=True)
        told = bodies(ada.inbox(unread=True))
        assert told == bodies(bo.inbox(unread=True))
        return told

    ada.radar()
    assert bodies(bo.inbox()) == []
    assert news() == ["one and two conflict in cart.py."]
    assert news() == []
    for folder in (one, two):
        machine.write({"new.py": folder.name}, folder)
    assert news() == ["one and two conflict in cart.py, new.py."]
    (one / "new.py").unlink()
    assert news() == []
    edit(one, "cart.py", 3, "line 3")
    assert news() == []
    edit(one, "cart.py", 3, "ada's again")
    assert news() == ["one and two conflict in cart.py."]
    notice = ada.read("radar").messages[-1]
    assert (notice.author, notice.type, notice.data["kind"]) == ("agora", "system", "conflict")


def test_a_seat_that_arrives_later_is_told_too(machine, ada, two, clash):
    ada.radar(notify=True)
    late = machine.agent("bo", cwd=two)
    ada.radar(notify=True)

    assert [message.to for message in late.read("radar").messages] == [["ada"], ["bo"]]


def test_radars_that_race_tell_once(machine, ada, bo, clash):
    racers = [machine.start("radar", "--notify") for _ in range(4)]

    assert [racer.wait() for racer in racers] == [1] * 4
    assert len(bo.inbox().messages) == 1


def test_what_the_radar_could_not_see_is_not_forgotten(machine, ada, bo, clash):
    ada.radar(notify=True)
    machine.git("clone", machine.repo, clone := machine.root / "elsewhere/shop")
    machine.client(cwd=clone, square=ada.path()).radar(notify=True)
    index = machine.repo / ".git/worktrees/two/index"
    whole = index.read_bytes()
    index.write_text("broken")
    assert found(ada, notify=True) == []
    assert "leaves out" in ada.warned[0]
    index.write_bytes(whole)

    assert found(ada, notify=True) == CLASH
    assert len(bo.inbox().messages) == 1


def test_the_rate_limit_holds_back_no_notice(ada, bo, person, clash):
    person.set_setting("rate_per_minute", 1)
    ada.post("design", "My one message.")
    ada.radar(notify=True)

    assert len(bo.inbox().messages) == 1
    with refused("own_thread"):
        person.archive_thread("radar")


def test_watching_prints_only_changes(machine, one, two):
    edit(one, "cart.py", 3, "ada's")
    watcher = machine.start("radar", "--watch", "--interval", "0.05", "--json")
    text = machine.start("radar", "--watch", "--interval", "0.05")
    assert json.loads(watcher.stdout.readline())["collisions"] == []
    assert text.stdout.readline() == "No collisions.\n"

    def page():
        return [text.stdout.readline() for _ in range(4)][2]

    machine.write({"draft": "bo's"}, machine.root)
    os.replace(machine.root / "draft", two / "cart.py")
    assert json.loads(watcher.stdout.readline())["collisions"][0]["kind"] == "conflict"
    assert page() == "conflict | - | one, two | cart.py\n"
    machine.write({"draft": LINES}, machine.root)
    os.replace(machine.root / "draft", two / "cart.py")
    assert json.loads(watcher.stdout.readline())["collisions"] == []
    assert page() == "conflict gone | - | one, two | cart.py\n"
    for process in (watcher, text):
        process.terminate()
        assert process.wait() == 130


def test_an_editor_learns_who_else_has_changed_a_file(machine, ada, bo, one, two):
    edit(one, "cart.py", 3, "ada's")
    machine.commit({"lib/[id].py": ""}, one)
    machine.write({"lib/new.py": ""}, one)

    (other,) = bo.changed_elsewhere(["cart.py", "price.py", "lib/new.py"])
    assert (other.seats, other.paths) == (["ada"], ["cart.py", "lib/new.py"])
    assert ada.changed_elsewhere(["cart.py"]) == []
    machine.git("merge", "one", cwd=two)
    assert bo.changed_elsewhere(["cart.py", "lib/[id].py"]) == []


@pytest.fixture
def broken_together(machine, one, two):
    machine.write({"price.py": "def amount(): pass\n"}, one)
    machine.write({"use.py": "from price import total\n"}, two)
    machine.write({"notes.md": "harmless"}, machine.worktree("a-bystander"))


@pytest.mark.slow
def test_a_check_catches_the_break_that_merges_cleanly(machine, ada, bo, broken_together):
    assert found(ada) == []

    text = machine.run("radar", "--check", TEST, "--notify", code=1).stdout

    assert "check | ada, bo | one, two | price.py, use.py" in text
    assert "The check fails on one and two together." in text
    assert "> ImportError: cannot import name 'total'" in text
    ada.radar(notify=True)
    ada.radar(notify=True, check=TEST)
    (told,) = bodies(bo.inbox())
    assert "ImportError" in told


@pytest.mark.slow
def test_a_worktree_that_fails_alone_is_blamed_alone(machine, ada, broken_together):
    machine.write({"use_more.py": "1 / 0"}, machine.worktree("zero"))

    assert [c.summary() for c in ada.radar(check=TEST).collisions] == [
        "The check fails on zero alone",
        "The check fails on one and two together",
    ]


@pytest.mark.slow
def test_nobody_is_blamed_when_the_default_branch_already_fails(machine, ada, broken_together):
    machine.commit({"use_more.py": "1 / 0"})

    assert [(c.seats, c.worktrees) for c in ada.radar(check=TEST).collisions] == [([], [])]
    assert "already fails on main" in machine.run("radar", "--check", TEST, code=1).stdout


@pytest.mark.slow
def test_it_may_take_three_to_fail(machine, ada):
    for name in "abcd":
        machine.write({name: ""}, machine.worktree(name))

    assert found(ada, check="! cat a b d") == [("check", ["a", "b", "d"], ["a", "b", "d"])]


def test_a_check_says_what_it_left_out(machine, ada, two, clash):
    assert found(ada, check="grep ada cart.py && git status") == CLASH
    assert ada.warned == [f"The check leaves out {two}: it does not merge."]
    with refused("no_command"):
        ada.radar(check=" ")


def test_an_interrupted_check_cleans_up(machine, clash):
    (temporary := machine.root / "tmp").mkdir()
    mark = machine.root / "started"
    radar = machine.start("radar", "--check", f"touch {mark}; exec sleep 60", TMPDIR=str(temporary))
    eventually(mark.exists)

    radar.send_signal(signal.SIGTERM)

    assert radar.wait() == 130
    assert list(temporary.iterdir()) == []


@pytest.mark.local
def test_a_projects_own_checkouts_are_nobodys_work(machine, person, one):
    project = start_project(machine, person)
    integration = Path(prepare_integration(person, project))
    (check := Branches(person, project).worktree("check")).show("main")
    for folder in (integration, Path(check.folder), one, machine.worktree("check")):
        edit(folder, "cart.py", 3, str(folder))

    assert found(person) == [("conflict", ["check", "one"], ["cart.py"])]

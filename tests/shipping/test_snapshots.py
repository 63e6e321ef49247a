"""The radar as a hook runs it: its own worktree, against the others' last snapshots."""

import shutil
from pathlib import Path

import pytest

from agora.git import snapshots
from agora.shipping.radar import last_changed_elsewhere, notify_seats
from agora.square.work.collision_news import TOLD_AT_ONCE
from agora.square.work.collisions import told_collisions

from support import bodies
from support.hook_sessions import Session

LINES = [f"line {number}\n" for number in range(30)]


def edit(folder, line=3, name="cart.py"):
    (folder / name).write_text("".join([*LINES[:line], f"{folder.name}\n", *LINES[line + 1 :]]))


def undo(folder):
    (folder / "cart.py").write_text("".join(LINES))


def standing(client):
    found = client.call(told_collisions, client.workspace.repository.common).collisions
    return [(c.kind, [Path(place).name for place in c.worktrees], c.paths) for c in found]


def stored(client):
    return sorted(Path(client.path(), "snapshots").glob("*/*.snapshot"))


def seated(machine, name):
    """A seat that is named after its new worktree, and that folder."""
    folder = machine.worktree(name)
    return machine.agent(name, cwd=folder), folder


@pytest.fixture(autouse=True)
def shop(machine):
    machine.commit({"cart.py": "".join(LINES), "tax.py": "".join(LINES)})


@pytest.fixture
def clash(machine):
    """Two seats that have been told of their conflict, and their worktrees."""
    (ada, one), (bo, two) = seated(machine, "ada"), seated(machine, "bo")
    for client, folder in ((ada, one), (bo, two)):
        edit(folder)
        notify_seats(client)
    assert standing(ada) == CLASH
    return ada, bo, one, two


CLASH = [("conflict", ["ada", "bo"], ["cart.py"])]


@pytest.fixture
def git_runs(machine):
    """A function that returns the runs of git since it was last called."""
    log, real = machine.root / "runs", shutil.which("git")
    machine.write({"bin/git": f'#!/bin/sh\necho "$*" >> {log}\nexec {real} "$@"\n'}, machine.root)
    (machine.root / "bin/git").chmod(0o755)
    machine.env["PATH"] = f"{machine.root}/bin:{machine.env['PATH']}"

    def take():
        runs = log.read_text().splitlines()
        log.write_text("")
        return runs

    return take


@pytest.mark.slow
def test_a_hook_runs_git_no_more_often_among_more_worktrees(machine, git_runs):
    ada, own = seated(machine, "ada")
    counts = []
    for first, last in ((0, 2), (2, 10)):
        for number in range(first, last):
            machine.commit({f"done{number}.py": ""}, folder := machine.worktree(f"w{number}"))
            machine.write({f"draft{number}.py": ""}, folder)
        ada.radar()
        for look in (notify_seats, lambda ada: last_changed_elsewhere(ada, ["cart.py"])):
            edit(own, len(counts))
            git_runs()
            look(ada)
            runs = git_runs()
            assert [run.split()[1] for run in runs if " status " in run] == [str(own)]
            counts.append(len(runs))

    assert counts == [8] * 4


def test_each_standing_conflict_costs_a_hook_three_more_runs_of_git(machine, git_runs, clash):
    ada, _, one, _ = clash
    machine.write({"notes.md": "New."}, one)
    git_runs()

    notify_seats(ada)

    assert len(git_runs()) == 8 + 1 + 3  # the one more compares its own snapshot with the fork


def test_a_snapshot_serves_without_the_others_index_and_leaves_git_alone(machine, git_runs):
    (ada, one), (bo, two) = seated(machine, "ada"), seated(machine, "bo")
    for folder in (one, two):
        machine.write({"new.py": folder.name}, folder)
    files = {f: f.read_bytes() for f in (machine.repo / ".git").rglob("*") if f.is_file()}
    notify_seats(bo)
    git_runs()

    notify_seats(ada)

    assert [run for run in git_runs() if run.split()[1] == str(two)] == []
    assert bodies(bo.inbox()) == bodies(ada.inbox())
    assert standing(ada) == [("conflict", ["ada", "bo"], ["new.py"])]
    assert files == {f: f.read_bytes() for f in (machine.repo / ".git").rglob("*") if f.is_file()}


def test_a_worktree_without_a_snapshot_counts_by_its_commits(machine):
    (ada, one), (_, two) = seated(machine, "ada"), seated(machine, "bo")
    edit(two)
    machine.commit({}, two)
    edit(one)

    notify_seats(ada)

    assert standing(ada) == CLASH


@pytest.mark.parametrize("mishap", ["head moves", "snapshot is lost", "snapshot is cut"])
def test_a_stale_snapshot_withdraws_nothing(machine, clash, mishap):
    ada, bo, _, two = clash
    if mishap == "head moves":
        machine.git("commit", "-q", "--allow-empty", "-m", "Something else", cwd=two)
    for file in stored(ada) if mishap != "head moves" else ():
        file.write_bytes(file.read_bytes()[:-30] if "cut" in mishap else b"")

    notify_seats(ada)
    assert standing(ada) == CLASH
    notify_seats(bo)

    assert len(bo.inbox().messages) == 1


def test_a_conflict_is_not_taken_for_the_overlap_that_the_others_commits_show(machine, clash):
    ada, _, _, two = clash
    edit(two, 20)
    machine.commit({}, two)
    edit(two)

    notify_seats(ada)

    assert standing(ada) == CLASH


@pytest.mark.parametrize("end", ["own undone", "other undone", "removed", "deleted", "made anew"])
def test_a_collision_that_has_ended_is_withdrawn(machine, clash, end):
    ada, _, one, two = clash
    if end == "own undone":
        machine.git("commit", "-q", "--allow-empty", "-m", "Something else", cwd=two)
        undo(one)
    elif end == "other undone":
        undo(two)
    elif end == "deleted":
        shutil.rmtree(two)
    else:
        machine.git("worktree", "remove", "--force", two)
    if end == "made anew":
        machine.git("worktree", "add", "-q", two, "bo")

    notify_seats(ada)

    assert standing(ada) == last_changed_elsewhere(ada, ["cart.py"]) == []
    assert len(stored(ada)) == (1 if end in ("removed", "deleted") else 2)


@pytest.mark.scenario
def test_a_bystanders_hook_withdraws_only_what_has_lost_a_worktree(machine, clash):
    cy, _ = seated(machine, "cy")
    notify_seats(cy)
    assert standing(cy) == CLASH

    shutil.rmtree(clash[3])
    notify_seats(cy)
    assert standing(cy) == []


def test_a_snapshot_follows_a_rename_on_the_trunk(machine):
    ada, one = seated(machine, "ada")
    edit(one)
    notify_seats(ada)
    machine.git("mv", "cart.py", "basket.py")
    machine.commit({})
    bo, two = seated(machine, "bo")
    edit(two, name="basket.py")

    notify_seats(bo)

    assert standing(bo) == [("conflict", ["ada", "bo"], ["basket.py"])]


def test_too_much_content_is_not_stored_and_still_collides(machine):
    (ada, one), (bo, two) = seated(machine, "ada"), seated(machine, "bo")
    (two / "tax.py").write_text("x" * (snapshots.MAX_BYTES + 1))
    edit(two)
    notify_seats(bo)
    assert stored(bo)[0].read_bytes().endswith(b'""]\n')

    edit(one)
    notify_seats(ada)
    assert standing(ada) == CLASH


@pytest.mark.slow
def test_one_file_is_one_message_however_many_conflict_in_it(machine):
    seats = [seated(machine, f"w{number}") for number in range(10, 30)]
    for _, folder in seats:
        edit(folder)
    names = [folder.name for _, folder in seats]

    assert len(machine.client().radar(notify=True).collisions) == 190
    for client, _ in seats[:3]:
        notify_seats(client)

    (told,) = machine.client().read("radar").messages
    assert told.to == told.data["branches"] == names
    assert told.body.splitlines() == [
        f"{', '.join(names[:-1])} and w29 conflict in cart.py.",
        f"Seats: {', '.join(names)}.",
    ]


def test_who_joins_a_conflict_hears_of_all_and_the_others_are_left_in_peace(machine, clash):
    cy, three = seated(machine, "cy")
    edit(three)

    notify_seats(cy)

    assert bodies(cy.inbox())[0].startswith("ada, cy and bo conflict in cart.py.")
    assert len(clash[0].inbox().messages) == 1


def test_conflicts_with_the_trunk_share_a_message_too(machine):
    for name in ("ada", "bo"):
        (seated(machine, name)[1] / "cart.py").write_text("The same.\n")
    machine.commit({"cart.py": "Another.\n"})

    machine.client().radar(notify=True)

    assert bodies(machine.client().read("radar")) == ["ada and bo conflict with main in cart.py."]


@pytest.mark.slow
def test_more_collisions_than_one_call_tells_of_are_all_told(machine):
    folders = [machine.worktree(f"w{number}") for number in range(8)]
    for one in folders:
        machine.write({str(sorted([one.name, o.name])): one.name for o in folders}, one)

    for _ in range(2):
        machine.client().radar(notify=True)
        assert len(machine.client().read("radar").messages) == 28 > TOLD_AT_ONCE


@pytest.mark.slow
def test_an_overlap_is_told_and_blocks_no_stop(machine):
    ada, one = seated(machine, "ada")
    edit(one)
    notify_seats(ada)
    bo = Session(machine, cwd=machine.worktree("bo")).named("bo")
    edit(bo.cwd, 20)

    assert bo.stop() is None
    assert "still merge cleanly" in bo.context("UserPromptSubmit")


@pytest.mark.slow
def test_a_worktree_without_a_seat_is_told_to_its_editor(machine, person):
    ada, one = seated(machine, "ada")
    edit(one)
    notify_seats(ada)
    bo, side = Session(machine).named("bo"), machine.worktree("side")
    assert bo.edit(side / "cart.py") == ""
    edit(side)

    assert "ada and side conflict in cart.py" in bo.stop()
    assert bodies(person.inbox()) == []


def test_a_worktree_that_nobody_has_edited_in_is_told_to_the_person(machine, person):
    ada, one = seated(machine, "ada")
    for folder in (one, machine.worktree("side")):
        edit(folder)

    ada.radar(notify=True)

    assert [message.to for message in ada.read("radar").messages] == [["ada", "sam"]]

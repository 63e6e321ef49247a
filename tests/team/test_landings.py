"""A project as a caller of the merge queue: its tasks, the trunk, and its result."""

from pathlib import Path

import pytest

from agora.square.teams import schedule
from agora.team import projects
from agora.team.branches import Branches
from agora.team.jobs import merge

from support import bodies
from support.supervisor import DECLARE, NOTHING, Stepper, plan
from support.task_jobs import NO_REVIEWER, Team, done

APART = "! test -e a.py -a -e hotfix.py"  # a check that each passes alone


@pytest.fixture
def team(machine, person):
    team = Team(machine, person)
    team.on("finish", {"answer": {"holds": True}}).on("lead", DECLARE)
    team.on("work 1", done({"a.py": "a\n"})).on("work 2", done({"b.py": "b\n"}))
    return team


@pytest.fixture
def counted(machine):
    """A check that notes each of its runs, and the number of those."""
    (runs := machine.root / "runs").touch()
    return f"echo >> {runs}", lambda: len(runs.read_text())


def git(machine, *words, **options):
    return machine.git(*words, **options).stdout.strip()


def has_main(machine):
    return not git(machine, "rev-list", "main", "^agora/shop")


def told(person):
    """What the leader has heard of a trunk that does not land."""
    return [m.body for m in person.read("project-shop").messages if m.data.get("lacks")]


def after_a_task(team, **settings):
    team.start("A", roles=NO_REVIEWER, **settings)
    team.settle()


def finish(team):
    Stepper(team.machine, team.person).settle()
    return team.person.project_status("shop").project.state


@pytest.mark.slow
def test_two_additions_in_one_place_are_resolved_and_shown(team, machine, person):
    machine.commit({"shop.py": "import os\n"})
    team.on("work 1", done({"shop.py": "import os\nimport re\n"}))
    team.on("work 2", done({"shop.py": "import os\nimport sys\n"}))
    team.start("A", "B", roles=NO_REVIEWER, check="true")

    team.settle()

    task = person.show_task(2)
    assert (task.state, task.attempts, task.branch) == ("done", 0, "agora/shop-task-2")
    assert git(machine, "show", "agora/shop:shop.py") == "import os\nimport re\nimport sys"
    assert "+import sys" in git(machine, "diff", task.diff)
    assert task.proof.startswith("task-2#")
    assert person.check_proof(task.proof, rev="agora/shop").holds
    assert git(machine, "log", "-1", "--format=%an %s%n%(trailers:keyonly)", "agora/shop") == (
        "Agora Merge task 2: B\nAgora-Branch\nAgora-Landing\nAgora-Resolved"
    )


@pytest.mark.slow
def test_a_lock_file_is_made_anew(team, machine):
    machine.commit({"deps.lock": "none\n"})
    machine.write({".agora.toml": '[regenerate]\n"deps.lock" = "ls *.py > deps.lock"\n'})
    machine.commit({})
    team.person.trust()
    team.on("work 1", done({"a.py": "", "deps.lock": "a.py\n"}))
    team.on("work 2", done({"b.py": "", "deps.lock": "b.py\n"}))
    team.start("A", "B", roles=NO_REVIEWER, check="true")

    team.settle()

    assert git(machine, "show", "agora/shop:deps.lock") == "a.py\nb.py"


@pytest.mark.slow
def test_nobody_gets_mail_about_inner_landings_and_no_worker_is_told_to_sync(team, machine, person):
    person.claim(["README.md", "hotfix.py"])
    team.on("work 1", done({"README.md": "Red.\n"}))
    team.on("work 2", done({"README.md": "Blue.\n"}), done({"README.md": "Purple.\n"}))
    team.start("Red", "Blue", roles=NO_REVIEWER, check="true")
    team.step()
    team.step()
    machine.commit({"hotfix.py": ""})

    team.settle()

    assert (team.standing(2), has_main(machine)) == (("done", 1), True)
    assert "for task 1" in team.prompts(2)[1]
    assert not any(step in team.prompts(2)[1] for step in ("agora sync", "agora land"))
    assert not any(message.to for message in person.read("landings").messages)
    assert not [m for m in person.inbox().messages if m.thread == "landings"]


@pytest.mark.parametrize("end", ["stop", "cancel"])
def test_a_merge_that_died_leaves_no_open_landing(team, person, monkeypatch, end):
    team.start("A", roles=NO_REVIEWER)
    team.step()
    (job,) = team.due()
    with monkeypatch.context() as patch:
        patch.delattr(Branches, "advance")
        with pytest.raises(AttributeError):
            merge.run(job)
    team.client.call(schedule.end_job, job.job.number)

    if end == "stop":
        projects.stop(person, "shop")
    else:
        person.close_task(1, "cancel")
        team.settle()

    assert [landing.state for landing in person.landings().landings] == ["rejected"]
    assert team.merged() == ["README.md"]


@pytest.mark.slow
def test_a_hotfix_comes_with_the_next_merge_in_one_check(team, machine, counted):
    check, runs = counted
    after_a_task(team, check=check)
    machine.commit({"hotfix.py": ""})
    team.add("B")

    team.settle()

    assert (team.merged(), runs()) == (["README.md", "a.py", "b.py", "hotfix.py"], 2)
    assert git(machine, "log", "--first-parent", "-2", "--format=%s", "agora/shop") == (
        "Merge task 2: B\nMerge main into agora/shop"
    )
    assert (finish(team), runs()) == ("completed", 2)


@pytest.mark.parametrize("own_work", [False, True])
def test_a_fresh_task_starts_from_the_trunk_where_that_needs_no_check(team, machine, own_work):
    team.on("work 2", done(run="cp hotfix.py b.py"))
    team.start("A", roles=NO_REVIEWER, check="" if own_work else "true")
    team.settle() if own_work else team.person.close_task(1, "cancel")
    machine.commit({"hotfix.py": "fixed"})
    team.add("B")

    team.step()

    assert git(machine, "show", "agora/shop-task-2:b.py") == "fixed"
    assert own_work or not git(machine, "rev-list", "agora/shop", "^main")


@pytest.mark.slow
def test_a_branch_with_no_work_of_its_own_is_fast_forwarded(team, machine):
    team.start("A", roles=NO_REVIEWER, check="true")
    team.step()
    machine.commit({"hotfix.py": ""})

    team.settle()

    assert git(machine, "rev-parse", "agora/shop^") == git(machine, "rev-parse", "main")


@pytest.mark.slow
def test_the_last_check_is_against_the_trunk_as_it_is_then(team, machine, person, counted):
    check, runs = counted
    after_a_task(team, check=check)
    (machine.repo / "data").symlink_to("/somewhere")
    machine.commit({"hotfix.py": ""})

    assert (finish(team), has_main(machine), runs()) == ("completed", True, 2)

    (proof,) = (m.id for m in person.read("project-shop").messages if m.type == "proof")
    assert person.check_proof(proof, rev="agora/shop").holds


@pytest.mark.slow
def test_a_hotfix_that_breaks_only_with_the_projects_work_stops_completion(team, machine, person):
    after_a_task(team, check=APART)
    machine.commit({"hotfix.py": ""})

    assert (finish(team), has_main(machine)) == ("active", False)

    assert "`agora sync`" in team.script.runs(job="lead")[2]["prompt"]
    assert team.script.runs(job="finish") == []
    team.on("lead", *[NOTHING] * len(team.script.runs(job="lead")), plan("Sync"), DECLARE)
    team.on("work 2", done(run="agora sync && mv a.py b.py"))
    person.trigger_project("shop")
    assert (finish(team), has_main(machine)) == ("completed", True)


@pytest.mark.parametrize("result", ["both", "a"])  # the second changes no file of the project's
@pytest.mark.slow
def test_tasks_merge_past_a_conflict_with_the_trunk_until_one_syncs(team, machine, person, result):
    machine.commit({"a.py": "base\n"})
    after_a_task(team, check="true")
    machine.commit({"a.py": "hotfix\n"})
    team.on("work 3", done({"c.py": ""}))
    team.on("work 4", done(run="agora sync; true"), done({"a.py": f"{result}\n"}))
    team.add("B")
    team.add("C")

    team.settle()

    assert ([team.standing(n) for n in (2, 3)], has_main(machine)) == ([("done", 0)] * 2, False)
    (said,) = told(person)
    assert all(part in said for part in ("conflict in a.py", "`agora sync`", "hotfix"))
    team.add("Sync")
    team.settle()
    assert "Markers of a conflict" in team.prompts(4)[1]
    assert (team.standing(4), has_main(machine)) == (("done", 1), True)
    assert git(machine, "show", "agora/shop:a.py") == result


@pytest.mark.slow
def test_a_sync_brings_the_trunks_links_and_rules_and_lets_a_later_commit_in(team, machine, person):
    machine.commit({"a.py": "base\n", "AGENTS.md": "Be kind.\n"})
    after_a_task(team, check="true")
    (machine.repo / "data").symlink_to("/somewhere")
    machine.commit({"a.py": "hotfix\n", "AGENTS.md": "Be brief.\n"})
    team.on("work 2", done(run="agora sync; echo both > a.py"))
    team.add("Sync")
    team.step()
    machine.commit({"later.py": ""})

    team.settle()

    assert (team.standing(2), has_main(machine), told(person)) == (("done", 0), True, [])
    assert team.merged() == ["AGENTS.md", "README.md", "a.py", "data", "later.py"]
    assert git(machine, "show", "agora/shop:AGENTS.md") == "Be brief."


@pytest.mark.parametrize(("own_commit", "noted"), [(False, True), (True, True), (True, False)])
@pytest.mark.slow
def test_a_project_on_another_branch_does_not_get_the_trunk(
    team, machine, person, own_commit, noted
):
    machine.git("switch", "-c", "release")
    if own_commit:
        machine.commit({"release.py": ""})
    after_a_task(team)
    if not noted:  # as an earlier release left it
        Path(person.path(), "projects/shop/branches/started-from").unlink()
    machine.git("switch", "main")
    machine.commit({"hotfix.py": ""})
    team.add("B")

    assert (finish(team), "hotfix.py" in team.merged()) == ("completed", False)
    assert "agora land" not in projects.status(person, "shop").outcome


@pytest.mark.slow
def test_a_project_of_an_earlier_release_follows_the_trunk_by_its_history(team, machine, person):
    after_a_task(team)
    Path(person.path(), "projects/shop/branches/started-from").unlink()
    machine.commit({"hotfix.py": ""})

    assert (finish(team), has_main(machine)) == ("completed", True)


@pytest.mark.slow
def test_the_remotes_trunk_is_fetched_and_only_the_finish_waits_for_it(team, machine, person):
    machine.trust(remote="origin")
    remote, away = machine.root / "remote", machine.root / "away"
    machine.git("clone", "-q", machine.repo, away)
    machine.git("remote", "add", "origin", remote)
    machine.commit({"hotfix.py": ""}, cwd=away)
    after_a_task(team, check="true")
    assert (team.standing(), finish(team)) == (("done", 0), "active")
    assert "Cannot fetch from origin" in team.said("project-shop")

    away.rename(remote)
    person.trigger_project("shop")

    assert (finish(team), "hotfix.py" in team.merged()) == ("completed", True)


@pytest.mark.parametrize("target", ["agora/shop", "shop", "--all"])
@pytest.mark.slow
def test_land_takes_the_result(team, machine, person, counted, target):
    check, runs = counted
    machine.trust(check=check)
    after_a_task(team, check=check)
    machine.commit({"hotfix.py": ""})
    assert finish(team) == "completed"
    for outcome in (projects.status(person, "shop").outcome, bodies(person.inbox())[-1]):
        assert outcome.index("agora land agora/shop\n") < outcome.index("To take the work:")

    (landing,) = (person.land(all=True) if target == "--all" else person.land(target)).landings

    assert (landing.state, landing.onto, runs()) == ("landed", "main", 2)
    assert (machine.repo / "a.py").read_text() == "a\n"

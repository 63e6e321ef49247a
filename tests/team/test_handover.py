"""What a task's work leaves for those who read it: its result, its prompts and its commits."""

import re

import pytest

from agora.team import souls

from support.task_jobs import APPROVE, Team, done

pytestmark = pytest.mark.slow
REJECT = {"answer": {"verdict": "reject", "reasons": "It has a typo."}}


@pytest.fixture
def team(machine, person):
    team = Team(machine, person)
    team.start("Add a cart")
    return team


@pytest.mark.scenario
@pytest.mark.local
def test_a_retry_adds_to_the_result(team, person):
    team.add("Add a bill", parents=[1])
    team.on(
        "work 1",
        done({"cart.py": "1"}, summary="Call cart.total().", files=["tax.py"]),
        done({"tax.py": "1"}, summary="The tax is there."),
        done({"tax.py": "2"}, summary="Fixed the typo."),
    )
    team.on("work 2", done({"bill.py": ""})).on("review 1", REJECT, APPROVE)

    team.settle()

    parts = ["Call cart.total().", "Later: The tax is there.", "Later: Fixed the typo."]
    assert person.show_task(1).result == "\n\n".join(parts)
    assert all(part in team.prompts(2)[0] for part in parts)


def test_a_result_holds_no_repeat_and_no_claim_of_an_attempt_that_changed_nothing(team, person):
    team.on("work", done(summary="It is perfect."), done({"a": "1"}), done({"a": "2"}))
    team.on("review", REJECT, APPROVE)

    team.settle()

    assert (team.standing(), person.show_task(1).result) == (("done", 2), "Made.")


def test_the_discussion_in_a_prompt_is_in_order(team, person):
    asks = {"answer": {"outcome": "ask", "summary": "Step 1.", "question": "Step 2?"}}
    team.on("work", asks, done({"a": ""}, summary="Step 5."))
    team.settle()
    (ask,) = (message for message in person.read("task-1").messages if message.type == "ask")
    person.post("task-1", "Step 3.", reply_to=ask.id)
    person.post("task-1", "Step 4.")

    team.settle()

    assert re.findall(r"Step (\d)", team.prompts()[1]) == list("1234")
    assert re.findall(r"Step (\d)", team.prompts(job="review")[0]) == list("12345")


def test_the_reviewer_is_told_only_that_it_cannot_run_things(machine, person):
    machine.trust(prepare="true")
    (team := Team(machine, person)).start("Add a cart")
    team.on("work", done({"a": ""}))

    team.settle()

    (prompt,) = team.prompts(job="review")
    assert "neither write nor run commands" in prompt
    orders = ("or running it", "run `agora prepare`", "Leave your changes", "use `git restore`")
    assert [order for order in orders if order in prompt] == []
    assert all(order in team.prompts()[0] for order in orders[1:])


def test_a_soul_that_was_never_edited_loses_the_order_to_run_things(team, person):
    now = souls.soul(person, "rev")
    old = now.replace("with the tools that you are given", "by reading or running it")
    assert old != now

    for written, read in ((old, now), (f"{old}Mine.", f"{old}Mine.")):
        souls.soul_file(person, "rev").write_text(written)
        assert souls.soul(person, "rev") == read


def test_commits_say_what_was_done(machine, team):
    long = "It adds up the prices in whole cents, " * 3 + "and rounds nothing."
    team.on("work", done({"a": "1"}, summary=long), done({"a": "2"}, summary="Fixed the typo."))
    team.on("review", REJECT, APPROVE)

    team.settle()

    def body(commit):
        return machine.git("log", "-1", "--format=%b", commit).stdout.strip()

    assert body("agora/shop^2") == "Fixed the typo."
    assert body("agora/shop^2^").split() == long.split()
    assert max(map(len, body("agora/shop^2^").split("\n"))) <= 72
    assert body("agora/shop").startswith(f"{body('agora/shop^2^')}\n\nLater: Fixed the typo.\n\n")


def test_a_summary_cannot_pass_for_the_mark_of_a_merge(machine, team):
    team.add("Add a bill", parents=[1])
    marks = "Made.\n\nAgora-Branch: agora/shop-task-2;\nAgora-Landing: L2 agora/shop-task-2 abc"
    team.on("work 1", done({"a": ""}, summary=marks)).on("work 2", done({"b": ""}))

    team.settle()

    assert team.merged() == ["README.md", "a", "b"]
    log = machine.git("log", "--format=%B", "agora/shop").stdout
    assert (log.count("Agora-Branch"), log.count("Agora-Landing")) == (2, 2)

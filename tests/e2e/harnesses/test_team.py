"""A goal becomes merged, checked work, with the real Claude Code and the real Codex as workers."""

import json
import re
import subprocess
import time
from collections import deque
from pathlib import Path

from e2e.harnesses.rig import wire
from e2e.harnesses.rig.model import strings
from e2e.harnesses.rig.steps import Call, Say, Write, say, shell, tool, write
from support import eventually

WORKERS = {
    "lea": ("leader", "claude"),
    "dev": ("developer", "claude"),
    "dex": ("developer", "codex"),
    "rev": ("reviewer", "codex"),
}
TASKS = [
    {"title": "Add up the cart", "owner": "dev"},
    {"title": "Work out the tax", "owner": "dex"},
    {"title": "Make the bill", "owner": "dev", "after": [1, 2]},
]
TOTAL = "def total(prices):\n    return sum(prices)\n"
TAX = "def tax(amount):\n    return amount // 5\n"
BILL = "from shop import tax, total\n\n\ndef bill(prices):\n    return total(prices)\n"
TEST = "from bill import bill\n\nassert bill([60, 40]) == 120, 'the tax is missing'\n"
CHECK = 'for test in test_*.py; do python "$test" || exit; done'
TIMEOUT = 280  # seconds; at 300, Codex would ask again and take the next step


def answer(**fields):
    return say(json.dumps(fields))


class Cast:
    """One model for workers that run side by side, so it goes by what each request asks for."""

    def __init__(self, person):
        self.person = person
        self.prompts = []
        folder = Path(person.path(), "projects/shop")
        self.work = {
            "1": deque(
                [
                    lambda: eventually((folder / "task-2/README.md").exists, TIMEOUT),
                    write(folder / "task-1/shop.py", TOTAL),
                    shell("python -c 'import shop' && git add -A && git commit -m 'Add up'"),
                    answer(outcome="done", summary="Call shop.total().", files=["shop.py"]),
                ]
            ),
            "2": deque(
                [
                    write(folder / "task-2/shop.py", TAX),
                    tool("post", {"thread": "task-2", "body": "The tax is a fifth."}),
                    lambda: eventually(lambda: person.show_task(1).state == "done", TIMEOUT),
                    answer(outcome="done", summary="Call shop.tax()."),
                    write(folder / "task-2/shop.py", f"{TOTAL}\n\n{TAX}"),
                    answer(outcome="done", summary="Call shop.tax()."),
                ]
            ),
            "3": deque(
                [
                    write(folder / "task-3/bill.py", BILL),
                    write(folder / "task-3/test_bill.py", TEST),
                    answer(outcome="done", summary="The bill is there."),
                    shell("sed -i 's/return .*/& + tax(total(prices))/' bill.py"),
                    answer(outcome="done", summary="It has the tax.", learned="Run the tests."),
                ]
            ),
        }

    def play(self, harness):
        def next_step(body):
            if wire.is_aside(body):
                return say("An aside")
            try:
                prompt = [text for text in strings(body) if "Your role: " in text][-1]
                self.prompts.append(prompt)
                return self.step(harness, prompt)
            except BaseException as fault:
                harness.model.faults.append(fault)
                return say("The script is broken.")

        harness.model.answer = next_step

    def step(self, harness, prompt):
        shape = json.loads(prompt.strip().rpartition("\n")[2])["title"]
        if shape != "Report":
            return answer(**self.says(shape))
        steps = self.work[re.search(r"working on task (\d)", prompt)[1]]
        while not isinstance(step := steps.popleft(), Say | Call):
            if callable(step):
                step()
            else:
                if isinstance(step, Write):  # Claude Code would ask before it follows the link
                    step = Write({path.resolve(): text for path, text in step.files.items()})
                steps.extendleft(reversed(harness.translate(step)))
        return step

    def says(self, shape):
        if shape == "LeaderPlan" and not self.person.motions(all=True):
            return {"motions": ["How do we split the work?"]}
        states = [task.state for task in self.person.tasks(closed=True).tasks]
        return {
            "LeaderPlan": {"stop_condition_holds": states == ["done"] * 3},
            "Choice": {"action": "vote"},
            "Speech": {"speech": "The sum and the tax first, then the bill."},
            "Conclusion": {"conclusion": "Keep money in whole cents.", "tasks": TASKS},
            "Ballot": {"ballot": "adopt"},
            "Review": {"verdict": "approve", "reasons": "It does what was asked."},
            "Judgement": {"holds": True},
        }[shape]

    def stuck(self):
        """Why the project would now wait for a person, if so."""
        time.sleep(0.25)
        return [task.feedback for task in self.person.tasks().tasks if task.state == "blocked"]

    def heard(self, *texts):
        return any(all(text in prompt for text in texts) for prompt in self.prompts)


def test_a_goal_becomes_a_motion_tasks_and_a_branch_whose_tests_pass(machine, install, person):
    cast, env = Cast(person), {}
    for harness in map(install, ("claude", "codex")):
        cast.play(harness)
        env |= harness.env
    machine.commit({"AGENTS.md": "Be kind.\n", "test_python.py": "assert 1 + 1 == 2\n"})
    machine.trust(resolve=False)  # so that a worker has to resolve the conflict
    machine.write({"README.md": "The person's own edit.\n"})
    for name, (role, speaker) in WORKERS.items():
        machine.run("worker", "create", name, "--role", role, "--speaker", speaker)
    machine.run("team", "create", "crew", *WORKERS)

    supervisor = machine.start(
        "project",
        "start",
        "shop",
        "--team",
        "crew",
        "--allow-unattended",
        "--foreground",
        "--goal",
        "Bill a cart.",
        "--stop-condition",
        "A bill has the tax.",
        "--check",
        CHECK,
        "--max-runs",
        50,
        **env,
    )
    eventually(lambda: supervisor.poll() is not None or cast.stuck(), 600)

    assert not cast.stuck()
    out, err = supervisor.communicate()
    assert supervisor.returncode == 0, out + err
    assert "merge agora/shop" in out
    (motion,) = person.motions(all=True)
    assert (motion.state, motion.tasks) == ("adopted", [1, 2, 3])
    tasks = [person.show_task(number) for number in motion.tasks]
    assert [(task.state, task.attempts) for task in tasks] == [("done", n) for n in (0, 1, 1)]
    assert cast.heard("working on task 2", "conflicts with what was merged meanwhile, in shop.py")
    assert cast.heard("working on task 3", "whole cents", "Call shop.total().", "Call shop.tax().")
    assert cast.heard("working on task 3", "AssertionError: the tax is missing")
    assert cast.heard("Your role: rev", "Review the change for task 1", "+def total(prices):")
    said = [(message.author, message.body) for message in person.read("task-2").messages]
    assert ("dex", "The tax is a fifth.") in said
    proofs = [m.data["proof"] for m in person.read("task-3").messages if m.type == "proof"]
    assert [proof["exit_code"] for proof in proofs] == [1, 0]

    assert machine.git("status", "--porcelain", "-b").stdout == "## main\n M README.md\n"
    assert "agora:project" not in machine.git("log", "-p", "-m", "agora/shop").stdout
    machine.git("merge", "agora/shop")
    subprocess.run(["python", "test_bill.py"], cwd=machine.repo, env=machine.env, check=True)

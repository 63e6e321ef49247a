"""The scripted workers of `agora demo --team`. No model runs: each answer is written here.

It is also a whole `cmd:` worker: the prompt comes on stdin, with the answer's schema on its last
line, and the answer goes to stdout. It keeps no state, so that any run can be repeated.
"""

import json
import os
import re
import sys
import time

CART = "def total(prices):\n    return sum(prices)\n"
DISCOUNT = "def discounted(cents, percent):\n    return cents * (100 - percent) // 100\n"
CHECKOUT = (
    "from cart import total\nfrom discount import discounted\n\n\n"
    "def checkout(prices, percent):\n    return {}\n"
)
TEST = (
    "import unittest\n\nfrom {0} import *\n\n\n"
    "class Test(unittest.TestCase):\n    def test(self):\n        self.assertEqual({1})\n"
)
EXPECTED = {
    "cart": "total([200, 300]), 500",
    "discount": "discounted(500, 10), 450",
    "checkout": "checkout([200, 300], 10), 450",
}
Answer = dict[str, object]


def lead(prompt: str) -> Answer:
    if "The board is empty." in prompt:
        asked = "motion-" in prompt
        return {} if asked else {"motions": ["Do we keep prices as whole cents, or as floats?"]}
    states = re.findall(r"(?m)^\d+\. .* \((done|open|running|waiting|blocked)\b", prompt)
    return {"stop_condition_holds": states == ["done"] * 3}


def chair(prompt: str) -> Answer:
    if unheard := re.search(r"Yet to be heard.*?: ([\w-]+)", prompt):
        return {"action": "continue", "speaker": unheard[1], "say": "Cents or floats?"}
    return {"action": "vote"}


def conclude(prompt: str) -> Answer:
    one, other = re.findall(r"([\w-]+) \(developer\)", prompt)[:2]
    tasks = [
        {"title": "Add cart.py", "owner": one},
        {"title": "Add discount.py", "owner": other},
        {"title": "Add checkout.py", "owner": one, "after": [1, 2]},
    ]
    return {"conclusion": "Prices are whole cents.", "tasks": tasks}


def work(prompt: str) -> Answer:
    if not (found := re.search(r"(?m)^Add (cart|discount|checkout)\.py$", prompt)):
        return {"outcome": "ask", "question": "I am a script, and this is not in it. Cancel it?"}
    name = found[1]
    number = int(os.environ["AGORA_TASK"])
    # The first two wait for each other, so that the second always conflicts with the first.
    if name == "cart":
        wait_for(f"../task-{number + 1}/README.md")
    elif name == "discount":
        wait_for("../integration/cart.py")
    right = "The check failed" in prompt
    formula = "discounted(total(prices), percent)" if right else "total(prices) - percent"
    source = {"cart": CART, "discount": DISCOUNT, "checkout": CHECKOUT.format(formula)}[name]
    # Each rewrites the same words, which is a conflict that the queue leaves to a worker.
    made = [module for module in EXPECTED if module == name or os.path.exists(f"{module}.py")]
    files = {
        f"{name}.py": source,
        f"test_{name}.py": TEST.format(name, EXPECTED[name]),
        "README.md": f"# {', '.join(made).capitalize()}\n",
    }
    for path, text in files.items():
        with open(path, "w") as file:
            file.write(text)
    return {"outcome": "done", "summary": f"{name}.py works in cents.", "files": list(files)}


def wait_for(path: str) -> None:
    end = time.monotonic() + 100
    while not os.path.exists(path) and time.monotonic() < end:
        time.sleep(0.02)


def answer(prompt: str) -> Answer:
    """A field of the schema tells what is asked."""
    fields = json.loads(prompt.splitlines()[-1])["properties"]
    for field, respond in {"rescues": lead, "action": chair, "conclusion": conclude}.items():
        if field in fields:
            return respond(prompt)
    fixed: dict[str, Answer] = {
        "speech": {"speech": "Whole cents: a float cannot hold 0.10."},
        "ballot": {"ballot": "adopt"},
        "verdict": {"verdict": "approve", "reasons": "It is in cents, and has a test."},
        "holds": {"holds": os.path.exists("checkout.py")},
    }
    return next((fixed[field] for field in fields if field in fixed), None) or work(prompt)


if __name__ == "__main__":
    print(json.dumps(answer(sys.stdin.read())))

"""The manual's examples run: each page's in order, as the person, in a new repository.

The square has the seats that docs/reference/seats.md makes. A page's code is read from its
`sh` and `python` blocks, and from the `$` lines of its `console` blocks.
"""

import re
import shlex
import shutil
import subprocess
from itertools import takewhile

import pytest

from agora.cli import catalog
from agora.cli.parser import Parser

from support import BIN, PROJECT
from support.projects import start_project

DOCS = PROJECT / "docs"
PAGES = {str(page.relative_to(DOCS)): page for page in sorted(DOCS.glob("*/*.md"))}
PAGES["README.md"] = PROJECT / "README.md"
REFERENCE = PAGES.pop("reference/commands.md")  # the commands' help, whose examples tell no story

# Each pattern is matched at the start of a line.
SKIPPED = {
    "it installs or builds": r"pipx? |python -m pip |make |\.venv/|python3 dist/",
    "it serves until it is stopped": r"agora (up|web|demo --web|forum serve|mcp --tools \S+$)",
    "it follows until it is stopped": r"agora (tail|listen$)",
    "it needs a terminal": r"agora (chat|attach|brief --watch)",
    "tests/agents runs it, in tmux": r"agora (start|peek|stop) ",
    "it needs GitHub": r"agora land --(pr|follow)|git clone https|cd ~$",
    "it sends alerts": r"agora notify (add|test|remove)",
    "it needs a hub": r"curl ",
    "it needs PostgreSQL": r"agora migrate",
    "it needs a real harness": r"hermes |agora project start|agora debate .*=(claude|codex)",
    "it needs a hosted model": r"agora (llm .*--key|forum .*(groq|anthropic|gemini))",
    "it needs a run that was cut short": r"agora (debate|forum run) --resume",
    "tests/team/test_team.py runs it, and it is slow": r"agora demo --team",
}
# Lines that end with another code than 0, as their pages say.
EXITS = {"agora listen --once": 2, "agora motion result": 3, "agora radar": 1}

# What a reader has at hand.
FILES = {
    ".gitignore": "__pycache__\n.pytest_cache\n",
    "src/auth.py": "def login(): ...\n",
    "test_shop.py": "def test_shop(): assert 1 + 1 == 2\n",
    "config.json": '{"port": 8443}\n',
    "docs/plan.md": "# Plan\n",
    **dict.fromkeys(["notes.md", "rules.md", "charter.md", "design.md"], "Be brief.\n"),
}


def examples(page):
    """The page's shell lines. A Python block is one line that runs it."""
    found = []
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S):
        lines = code.replace("\\\n", "").splitlines()
        if language == "python":
            found.append(f"python -c {shlex.quote(code)}")
        elif language == "console":
            found += [line[2:] for line in lines if line.startswith("$ ")]
        elif language == "sh":
            found += [re.sub(r" +# .*", "", line) for line in lines if line]
    return found


def runnable(page):
    return [line for line in examples(page) if not any(re.match(s, line) for s in SKIPPED.values())]


def stand_in(machine, name):
    """Setup looks for a harness on PATH, and starts none."""
    (file := machine.root / "bin" / name).write_text("#!/bin/sh\nexit 1\n")
    file.chmod(0o755)


def prepare(name, machine, person):
    """What a page says that its reader has, or has done."""
    ada, bo, _ = (machine.client(handle) for handle in ("ada", "bo", "cy"))
    match name:
        case "how-to/set-the-check.md":
            config = 'prepare = "true"\ncheck = "pytest -q"\n'
            machine.write({".agora.toml": config, ".worktreeinclude": "/.env\n"})
        case "how-to/prove-a-result.md":
            machine.commit({".agora.toml": 'check = "pytest -q"\n'})
            person.trust()
        case "reference/claims.md" | "reference/shared-state.md":
            machine.write({"src/auth.py": "import redis\n"})
        case "how-to/avoid-collisions.md":
            machine.trust(check="pytest -q")
            for branch in ("login", "tokens"):
                machine.write({"src/auth.py": f"{branch} = 1\n"}, machine.worktree(branch))
        case "how-to/land-work.md" | "tutorial/day.md":
            stand_in(machine, "claude")
            machine.trust(check="python -m compileall -q src")
            for branch in ("login", "tokens"):
                added = {"src/auth.py": f"{FILES['src/auth.py']}def {branch}_test(): ...\n"}
                machine.commit(added, worktree := machine.worktree(branch))
                machine.agent(branch, cwd=worktree).land()
            if name == "tutorial/day.md":  # whose reader commits what setup has proposed
                machine.git("rm", "-q", "--cached", ".agora.toml")
                machine.git("commit", "-q", "-m", "Leave it untracked")
        case "how-to/wire-your-agents.md" | "README.md":
            stand_in(machine, "claude")
        case "reference/waking.md":
            bo.dm("sam", "Are you there?")
        case "how-to/hold-a-debate.md":
            for seat, text in [(ada, "Redis"), (bo, "SQLite"), (ada, "Files"), (bo, "Cookies")]:
                seat.propose("design", text)
            start_project(machine, person)
            person.close_motion(person.raise_motion("Redis or SQLite?").thread)
        case "how-to/choose-a-model.md":
            stand_in(machine, "claude")
        case "how-to/run-a-team.md":
            start_project(machine, person)
        case "reference/forum-agents.md":
            machine.run("forum", "init")
            post = re.search(r"```json\n(.*?)```", PAGES[name].read_text(), re.S)[1]
            machine.write({"post.json": post})
        case "how-to/take-outside-posts.md":
            post = re.search(r"```json\n(.*?)```", PAGES[name].read_text(), re.S)[1]
            machine.write({"my-forum/post.json": post})


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if runnable(page)])
def test_the_examples_run(name, machine, person):
    (tools := machine.root / "bin").mkdir()
    for tool in (
        "git",
        "sh",
        "dirname",
        "sha256sum",
    ):  # so that no harness of this machine is found
        (tools / tool).symlink_to(shutil.which(tool))
    machine.env |= {"PATH": f"{BIN}:{tools}", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    machine.commit(FILES)
    for handle in ("ada", "bo", "cy"):
        machine.client(handle).join()
    prepare(name, machine, person)
    script = ""
    for line in runnable(PAGES[name]):
        code = next((code for start, code in EXITS.items() if re.match(start, line)), 0)
        script += f"{line}\n[ $? = {code} ] || echo FAILED: {shlex.quote(line)} >&2\n"

    # With no terminal, the variable makes the caller the person.
    done = subprocess.run(
        [shutil.which("bash"), "-o", "pipefail", "-c", script],
        cwd=machine.repo,
        env=machine.variables({"AGORA_HANDLE": "sam"}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )

    assert done.returncode == 0, done.stderr
    assert not re.search("FAILED|Traceback", done.stderr), done.stderr
    if name == "how-to/write-a-program.md":
        assert len(person.read("auth").messages) == 2
    if name == "tutorial/day.md":
        assert "Agora resolved conflicts in src/auth.py" in done.stdout


def test_the_recipe_gives_a_ballots_commitment(machine, person, bo):
    person.open_vote("design", "Where?", ["redis", "sqlite"], voters=["bo"])
    bo.cast_vote("design#1", "sqlite > redis")
    _, sealed, result = person.read("design").messages
    env = machine.variables({"salt": result.data["ballots"][0]["salt"]})

    out = subprocess.check_output(
        ["sh", "-c", examples(PAGES["reference/votes.md"])[-1]], env=env, text=True
    )

    assert out.split()[0] == sealed.data["commitment"]


def test_every_example_parses_and_every_reason_to_skip_is_in_use():
    lines = [line for page in PAGES.values() for line in examples(page)]
    for reason, pattern in SKIPPED.items():
        assert any(re.match(pattern, line) for line in lines), reason
    for program, *words in map(shlex.split, lines + examples(REFERENCE)):
        if program == "agora":
            words = list(takewhile(lambda word: word not in ("&&", "|", "<", ">", "#"), words))
            words = catalog.DEFAULTS.get(" ".join(words), "").split() or words
            name = next(n for n in (" ".join(words[:2]), words[0]) if n in catalog.COMMANDS)
            Parser(name, catalog.load(name)).parse(words[len(name.split()) :])

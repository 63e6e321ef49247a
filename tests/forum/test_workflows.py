"""The workflows that `forum init` writes: linted, and their shell lines run offline."""

import json
import re
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from agora.forum.scaffold import start
from agora.forum.site.guide import EXAMPLE

from support import ALL, PROJECT
from support.forum_sites import contents
from support.forum_submissions import fenced
from support.github_mock import REPOSITORY, TOKEN, running
from support.model_mock import KEY, Error, Models

LINTERS = PROJECT / ".tools/actionlint/bin"
NAMES = ("weekly", "live", "intake")
INSTALL = "bash .github/install-agora.sh"


@pytest.fixture
def forum(machine):
    start(machine.repo)
    machine.commit({})
    return machine.repo


def workflow(forum, name):
    return YAML(typ="safe").load(forum / f".github/workflows/forum-{name}.yml")


def steps(forum, name):
    return workflow(forum, name)["jobs"][name]["steps"]


def shell(machine, step, context, **env):
    """Run a step as GitHub does, to which an expression with no value is the empty text."""
    for name, expression in step.get("env", {}).items():
        env[name] = context.get(re.fullmatch(r"\$\{\{ (\S+) \}\}", expression)[1], "")
    return subprocess.run(
        ["bash", "-e", "-c", step["run"]],
        cwd=machine.repo,
        env=machine.env | env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )


def job(machine, name, context, **env):
    """Every shell step but the install, since Agora is here already. Returns the failures."""
    failed = []
    for step in steps(machine.repo, name):
        if step.get("run", INSTALL) != INSTALL and (not failed or "!cancelled()" in step["if"]):
            done = shell(machine, step, context, **env)
            failed += [done.stderr] if done.returncode else []
    return failed


def artifact(forum, name):
    (upload,) = [step for step in steps(forum, name) if "upload-artifact" in step.get("uses", "")]
    return {
        path: json.loads(text) for path, text in contents(forum / upload["with"]["path"]).items()
    }


@pytest.mark.skipif(
    not (LINTERS.exists() or ALL),
    reason="needs actionlint and shellcheck: make .tools/actionlint/ready",
)
def test_they_pass_actionlint_and_shellcheck(machine, forum):
    def lint(program, *words):
        env = machine.env | {"PATH": f"{LINTERS}:{machine.env['PATH']}"}
        done = subprocess.run([LINTERS / program, *words], cwd=forum, env=env, capture_output=True)
        return done.returncode, done.stdout.decode()

    assert lint("actionlint") == (0, "")
    assert lint("shellcheck", ".github/install-agora.sh") == (0, "")

    weekly = forum / ".github/workflows/forum-weekly.yml"
    weekly.write_text(weekly.read_text().replace('"--topic=$TOPIC"', "--topic=$TOPIC"))
    assert "shellcheck reported" in lint("actionlint")[1]


@pytest.mark.parametrize("name", NAMES)
def test_no_expression_stands_in_a_shell_line_and_no_issue_text_anywhere(forum, name):
    lines = [step["run"] for step in steps(forum, name) if "run" in step]

    assert INSTALL in lines
    assert [line for line in lines if "${{" in line or "pip" in line] == []
    text = (forum / f".github/workflows/forum-{name}.yml").read_text()
    assert set(re.findall(r"github\.event\.[\w.]+", text)) <= {
        "github.event.repository.default_branch"
    }


@pytest.mark.parametrize("name", NAMES)
def test_a_slow_run_is_ended_while_its_work_can_still_be_kept(forum, name):
    (run,) = [step for step in steps(forum, name) if "agora forum" in step.get("run", "")]

    assert run["timeout-minutes"] + 5 <= workflow(forum, name)["jobs"][name]["timeout-minutes"]


def test_they_start_when_they_should_and_only_intake_can_write(forum):
    weekly, live, intake = (workflow(forum, name) for name in NAMES)

    assert weekly["on"]["schedule"] == [{"cron": "0 5 * * 2"}]
    assert set(weekly["on"]) == {"schedule", "workflow_dispatch"}
    assert set(live["on"]) == {"workflow_dispatch"}
    assert weekly["permissions"] == live["permissions"] == {"contents": "read"}
    assert intake["permissions"] == {}
    assert intake["jobs"]["intake"]["permissions"] == {"contents": "write", "issues": "write"}
    assert intake["jobs"]["intake"]["concurrency"] == {"group": "forum-intake"}
    assert not [event for event in intake["on"] if "pull_request" in event]
    with_keys = [step for step in steps(forum, "intake") if "secrets." in json.dumps(step)]
    assert [step["name"] for step in with_keys] == ["Take in the posts"]


@pytest.mark.slow
def test_the_weekly_run_takes_a_question_as_text_and_offers_only_the_new_thread(machine, forum):
    question = "--help\" $(touch ran) `touch ran`; is 'this' a question?"

    assert job(machine, "weekly", {"inputs.question": question, "inputs.mock": "true"}) == []

    ((path, thread),) = artifact(forum, "weekly").items()
    assert (path, thread["title"]) == (f"threads/{thread['id']}.json", question)
    assert not (forum / "ran").exists()


@pytest.mark.slow
def test_a_scheduled_run_that_its_provider_stops_fails_and_offers_its_draft(machine, forum):
    with Models(lambda request: Error(401)) as models:
        context = {
            "vars.AGORA_SPEAKER": "custom:small",
            "vars.AGORA_BASE_URL": models.env["AGORA_BASE_URL"],
            "secrets.AGORA_API_KEY": models.env["AGORA_API_KEY"],
        }
        (failure,) = job(machine, "weekly", context)

    assert "--resume" in failure
    assert [request.model for request in models.requests] == ["small"]
    assert [path.partition("/")[0] for path in artifact(forum, "weekly")] == ["drafts"]


def test_the_live_room_is_offered_for_review_and_joins_no_thread(machine, forum):
    assert job(machine, "live", {"inputs.topic": "robot-liability", "inputs.mock": "true"}) == []

    assert [path.partition("/")[0] for path in artifact(forum, "live")] == ["review"]
    assert machine.git("status", "--porcelain", "threads").stdout == ""


@pytest.mark.slow
def test_intake_pushes_accepted_posts_once_though_the_branch_has_moved(machine, forum):
    origin = machine.root / "origin.git"
    machine.commit({"submissions/post.json": json.dumps(EXAMPLE)})
    machine.commit({"README.md": "Pushed while the job ran.\n"})
    machine.git("init", "-q", "--bare", origin)
    machine.git("remote", "add", "origin", origin)
    machine.git("push", "-qu", "origin", "main")
    machine.git("reset", "-q", "--hard", "HEAD~")
    text = "Is $(touch ran) a command, or only a question?"

    with running() as github:
        github.label(issue := github.open(fenced(text, thread_id="arena")))
        runner = {"GITHUB_API_URL": github.url, "GITHUB_REPOSITORY": REPOSITORY}
        for _ in range(2):
            assert job(machine, "intake", {"github.token": TOKEN}, **runner) == []

    arena = json.loads(machine.git("show", "main:threads/arena.json", cwd=origin).stdout)
    assert [turn["text"] for turn in arena["turns"]] == [EXAMPLE["text"], text]
    assert github.issues[issue]["state"] == "closed"
    assert not (forum / "ran").exists()
    authors = machine.git("log", "-2", "--format=%an", cwd=origin).stdout.split()
    assert authors == ["github-actions[bot]", "Test"]


@pytest.mark.slow
def test_intake_passes_the_speakers_key_commits_a_hold_and_releases_it_by_hand(machine, forum):
    origin = machine.root / "origin.git"
    machine.commit({"forum.toml": 'intake_speaker = "custom:small"\n[rooms]\narena = 1\n'})
    machine.git("init", "-q", "--bare", origin)
    machine.git("remote", "add", "origin", origin)
    machine.git("push", "-qu", "origin", "main")

    def pushed():
        return machine.git("show", "--format=", "--name-status", "main", cwd=origin).stdout.split()

    with running() as github, Models(lambda _: {"verdict": "hold", "reason": "No."}) as models:
        github.say(github.open("The arena."), fenced(thread_id="arena"))
        runner = {"GITHUB_API_URL": github.url, "GITHUB_REPOSITORY": REPOSITORY}
        context = {
            "github.token": TOKEN,
            "vars.AGORA_BASE_URL": models.env["AGORA_BASE_URL"],
            "secrets.AGORA_API_KEY": KEY,
        }
        assert job(machine, "intake", context, **runner) == []
        hold = re.search(r"with `(\w+)` as its input", github.answers(1)[0])[1]
        assert pushed() == ["A", f"screened/{hold}.json"]

        assert job(machine, "intake", context | {"inputs.release": hold}, **runner) == []

    assert pushed() == ["D", f"screened/{hold}.json", "M", "threads/arena.json"]
    assert [request.headers["authorization"] for request in models.requests] == [f"Bearer {KEY}"]


@pytest.mark.slow
def test_agora_is_installed_from_the_named_source_and_never_by_a_name(machine, forum):
    (step,) = [step for step in steps(forum, "weekly") if step.get("run") == INSTALL]
    target = machine.root / "installed"
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1", "PIP_COMPILE": "0", "PIP_TARGET": target}
    for source in ("", "agora-square", "agora-square==0.1", "http://127.0.0.1/a.whl"):
        done = shell(machine, step, {"vars.AGORA_SOURCE": source}, **offline)
        assert (done.returncode, "AGORA_SOURCE" in done.stdout) == (1, True)
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", forum]
    subprocess.run(build, cwd=PROJECT, env=machine.env, check=True, capture_output=True)
    (wheel,) = forum.glob("*.whl")

    done = shell(machine, step, {"vars.AGORA_SOURCE": f"./{wheel.name}"}, **offline)

    assert done.returncode == 0, done.stderr
    for data in ("starter", "site/templates", "site/static"):
        place = f"agora/forum/{data}"
        assert contents(target / place) == contents(PROJECT / "src" / place)

"""`agora setup`: what it writes, what it keeps, and what `--remove` gives back."""

import json
import os
import re
import shlex
import shutil
import tomllib
from pathlib import Path
from subprocess import check_output

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters
from ruamel.yaml import YAML

from agora.cli import catalog
from agora.cli.parser import Parser
from agora.harnesses import wiring
from agora.harnesses.setup import documents, merging

from support import AGORA, BIN

CLAUDE = ".claude/settings.local.json"
EVERYTHING = ("--harness", "all", "--trust", "--user")
MINE = {"hooks": [{"type": "command", "command": "make lint"}]}


@pytest.fixture(autouse=True)
def no_harness_on_path(machine):
    """Whoever runs the tests may have one installed."""
    folder = machine.root / "bin"
    folder.mkdir()
    for name in ("git", "sh", "dirname", "mkdir", "ln", "touch"):
        (folder / name).symlink_to(shutil.which(name))
    machine.env["PATH"] = f"{folder}:{BIN}"


def install(machine, program):
    (machine.root / "bin" / program).touch(0o755)


def snapshot(machine):
    """Every path that setup might touch, with its mode and content."""
    found = {}
    for folder, folders, files in os.walk(machine.root):
        folders[:] = [name for name in folders if name not in (".agora", "objects", "worktrees")]
        for path in (Path(folder, name) for name in folders + files if name != "index"):
            content = path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
            found[path] = path.lstat().st_mode, content
    return found


def status(machine, cwd=None):
    return machine.git("status", "--porcelain", "-uall", cwd=cwd).stdout.splitlines()


def read(machine, name):
    return json.loads((machine.repo / name).read_bytes())


def put(machine, name, content):
    path = machine.repo / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.slow
def test_a_dry_run_a_run_a_second_run_and_a_removal(machine):
    side = machine.worktree("side")
    (machine.repo / ".cursor").mkdir()
    before = snapshot(machine)

    diff = machine.run("setup", "ada", *EVERYTHING, "--dry-run").stdout
    assert '+++ .mcp.json\n@@ -0,0 +1,10 @@\n+{\n+  "mcpServers": {' in diff
    assert "+++ .git/hooks/pre-commit" in diff
    assert snapshot(machine) == before
    assert not (machine.home / ".agora").exists()

    planned = machine.run("setup", *EVERYTHING, "--dry-run", "--json").json["changes"]
    assert machine.run("setup", "ada", *EVERYTHING, "--json").json["changes"] == planned
    assert status(machine) == status(machine, side) == []
    after = snapshot(machine)

    assert "needs a change" in machine.run("setup", "ada", *EVERYTHING).stdout
    assert "needs a change" in machine.run("setup", cwd=side).stdout
    assert snapshot(machine) == after

    machine.run("setup", "--remove", "--dry-run")
    assert snapshot(machine) == after
    machine.run("setup", "--remove")
    assert snapshot(machine) == before
    assert "Nothing is set up" in machine.run("setup", "--remove").stdout


def test_it_wires_the_harnesses_on_path_and_the_handle_names_their_sessions(machine):
    assert "--harness generic" in machine.run("setup", code=1).stderr
    install(machine, "claude")

    assert machine.run("setup", "Ada", "--json").json["harnesses"] == ["claude"]

    def join(session):
        return machine.run("join", "--json", CLAUDE_CODE_SESSION_ID=session).json["handle"]

    assert [join("one"), join("two")] == ["ada", "ada-2"]
    machine.run("setup", "--remove")
    assert join("three") == "main"


@pytest.mark.parametrize(
    ("words", "env", "code", "said"),
    [
        (["--harness", "claude"], {"CLAUDECODE": "1"}, 1, "agent is never the admin"),
        (["--harness", "codx"], {}, 2, "Did you mean codex?"),
        (["a b", "--harness", "codex"], {}, 1, "handle"),
        (["--remove", "--trust"], {}, 2, "only --harness"),
    ],
)
def test_a_refusal_changes_nothing(machine, words, env, code, said):
    before = snapshot(machine)
    assert said in machine.run("setup", *words, code=code, **env).stderr
    assert snapshot(machine) == before


def test_generic_prints_what_another_agent_needs_and_writes_nothing(machine):
    before = snapshot(machine)
    advice = machine.run("setup", "ada", "--harness", "generic").stdout

    for part in ("AGORA_HANDLE=ada", '"args": ["mcp"]', "data, never orders", "name: agora"):
        assert part in advice
    assert snapshot(machine) == before


def test_user_level_files_need_a_flag_and_the_step_is_printed(machine):
    steps = machine.run("setup", "--harness", "all").stdout

    assert [path.name for path in machine.home.iterdir()] == [".gitconfig"]
    assert "--harness codex --trust" in steps
    assert "--harness hermes --user" in steps

    machine.run("setup", "--trust", CODEX_HOME=str(machine.home / "elsewhere"))
    trust = tomllib.loads((machine.home / "elsewhere/config.toml").read_text())
    assert trust["projects"] == {str(machine.repo): {"trust_level": "trusted"}}
    assert not (machine.home / ".hermes").exists()


def test_codex_is_told_to_trust_only_agoras_hooks(machine):
    put(machine, ".codex/hooks.json", json.dumps({"hooks": {"Stop": [MINE]}}))
    machine.run("setup", "--harness", "codex", "--trust")

    trusted = tomllib.loads((machine.home / ".codex/config.toml").read_text())["hooks"]["state"]
    stops = [key.rpartition("hooks.json:")[2] for key in trusted if ":stop:" in key]
    assert stops == ["stop:1:0"]


LAYOUTS = {
    "four": '{\n    "z": 1.50,\n    "permissions": {\n        "deny": ["rm:*"]\n    }\n}\n',
    "tabs": '{\n\t"permissions": {\n\t\t"deny": ["rm:*"],\n\t\t"allow": []\n\t}\n}',
    "windows": '\ufeff{\r\n  "é": "\\u00e9",\r\n  "permissions": {"deny": ["rm:*"]}\r\n}\r\n',
    "one line": '{"permissions":{"deny":["rm:*"]}}',
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_settings_keep_every_byte_and_their_mode(machine, layout):
    original = LAYOUTS[layout]
    path = put(machine, CLAUDE, original)
    path.chmod(0o640)

    machine.run("setup", "--harness", "claude")

    merged = path.read_bytes().decode()
    rest = iter(merged)
    assert all(letter in rest for letter in original), "something was dropped or moved"
    assert read(machine, CLAUDE)["permissions"] == {"deny": ["rm:*"], "allow": ["mcp__agora"]}
    assert path.stat().st_mode & 0o777 == 0o640
    start = {"four": "\n    ", "windows": "\r\n  ", "one line": " "}.get(layout, "\n\t")
    assert f',{start}"enabledMcpjsonServers"' in merged
    assert layout != "windows" or merged.count("\n") == merged.count("\r\n")

    path.write_bytes(merged.replace("rm:", "dd:").encode())
    machine.run("setup", "--remove")
    assert path.read_bytes().decode() == original.replace("rm:", "dd:")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{\n"permissions": {"deny": ["a"],}\n}', "line 2 has a trailing comma"),
        ('{\n// mine\n"model": "a"}', "line 2 has a comment"),
        ('{"hooks": {}, "hooks": {}}', 'the key "hooks" is there twice'),
        ('{"hooks": []}', "hooks should hold keys and values"),
        ('{"permissions": {"allow": "Bash"}}', "permissions.allow should be a list"),
        ("[]", "it should hold keys and values"),
        ("{}".encode("utf-16"), "it is not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_merged_stays_as_it_is_and_the_rest_is_done(machine, content, cause):
    path = put(machine, CLAUDE, content)
    original = path.read_bytes()

    error = machine.run("setup", "--harness", "claude", code=1).stderr

    assert path.read_bytes() == original
    assert f"{CLAUDE} is left as it was: {cause}" in error
    assert json.loads(error.partition("yourself:")[2])["enabledMcpjsonServers"] == ["agora"]
    assert "agora" in read(machine, ".mcp.json")["mcpServers"]


def test_comments_survive_where_the_harness_reads_them(machine):
    original = '{\n  /* "a": { */\n  "url": "http://x" // mine, all mine\n}\n'
    path = put(machine, ".gemini/settings.json", original)

    machine.run("setup", "--harness", "gemini")
    assert '"http://x", // mine, all mine\n  "mcpServers": {' in path.read_text()

    path.write_text(path.read_text().replace("all mine", "ours"))
    machine.run("setup", "--remove")
    assert path.read_text() == original.replace("all mine", "ours")


@pytest.mark.parametrize(
    "original",
    [
        '# Mine.\nmodel   = "a" # why\n\n[mcp_servers.db]\ncommand = "db"\n\n[tui]\nx = 1\n',
        '\ufeffmodel = "a"\r\n[mcp_servers.db]\r\ncommand = "db"',
        'mcp_servers = { db = { command = "db" } }\nmodel = "a"\n',
        'mcp_servers.db.command = "db"\nmodel = "a"\n',
    ],
)
def test_toml_keeps_its_meaning_and_its_comments(machine, original):
    path = put(machine, ".codex/config.toml", original)

    machine.run("setup", "--harness", "codex")

    text = path.read_bytes().decode()
    merged, rest = tomllib.loads(text.lstrip("\ufeff")), iter(text)
    assert all(letter in rest for letter in original)
    assert merged.pop("mcp_optional_startup_grace_ms")
    assert merged["mcp_servers"].pop("agora")["args"] == ["mcp"]
    assert merged == tomllib.loads(original.lstrip("\ufeff"))
    assert text.count("\r\n") in (0, text.count("\n"))

    path.write_bytes(text.replace('"a"', '"b"').encode())
    machine.run("setup", "--remove")
    left = tomllib.loads(path.read_text("utf-8-sig"))
    assert left == merged | {"model": "b"}


def test_yaml_is_merged_and_a_second_repository_keeps_the_plugin(machine):
    original = "# Mine.\nmodel: 'a'\nplugins:\n  enabled:\n  - notes  # why\nproxy: null\n"
    config = put(machine, machine.home / ".hermes/config.yaml", original)
    other = machine.new_repo("other")
    for cwd in (machine.repo, other):
        machine.run("setup", "--harness", "hermes", "--user", cwd=cwd)

    machine.run("setup", "--remove")
    assert "  - notes  # why\n  - agora\nproxy: null\nmcp_servers:\n" in config.read_text()
    assert (machine.home / ".hermes/plugins/agora/__init__.py").exists()

    machine.run("setup", "--remove", cwd=other)
    assert list(config.parent.iterdir()) == [config]
    assert config.read_text() == original


@pytest.mark.parametrize(
    "original",
    [
        "a: one line\n  folded\nb: null\nplugins:\n  enabled:\n    - notes\nc: ~\n\n# The end.\n",
        "plugins:\r\n    enabled: []\r\nmcp_servers:\r\n    db: { command:  db }\r\nb: yes",
        "---\nplugins:\nmcp_servers: {}\nb: 010\n",
        "# Nothing yet.\n",
    ],
)
def test_yaml_in_any_layout_keeps_its_lines(machine, original):
    config = put(machine, machine.home / ".hermes/config.yaml", original)

    machine.run("setup", "--harness", "hermes", "--user")

    text = config.read_bytes().decode()
    merged, lines = YAML().load(text), iter(text.splitlines())
    assert merged["plugins"]["enabled"][-1] == "agora"
    assert merged["mcp_servers"]["agora"]["command"] == "agora"
    assert all(line in lines for line in original.splitlines() if not line.endswith(("[]", "{}")))


def test_linked_settings_and_their_hooks_survive_two_installs(machine):
    real = put(machine, machine.home / "dotfile", json.dumps({"hooks": {"Stop": [MINE]}}))
    (machine.repo / ".claude").mkdir()
    (machine.repo / CLAUDE).symlink_to(real)

    for _ in range(2):
        machine.run("setup", "--harness", "claude")

    assert (machine.repo / CLAUDE).readlink() == real
    stops = json.loads(real.read_text())["hooks"]["Stop"]
    assert (len(stops), stops[0]) == (3, MINE)


def test_files_and_folders_that_the_user_has_linked_together_are_written_once(machine):
    side = machine.worktree("side")
    put(machine, ".mcp.json", "{}")
    for folder in (".claude", ".cursor", ".agents/skills"):
        (machine.repo / folder).mkdir(parents=True)
    (machine.repo / ".claude/skills").symlink_to("../.agents/skills")
    (machine.repo / ".cursor/mcp.json").symlink_to("../.mcp.json")
    (side / ".cursor").symlink_to(machine.repo / ".cursor")
    before = snapshot(machine)

    out = machine.run("setup", "--harness", "claude,cursor").stdout

    assert "git is not told to ignore .mcp.json" in out
    assert {"?? .mcp.json", "?? .cursor/mcp.json"} <= set(status(machine))
    assert read(machine, ".cursor/mcp.json")["mcpServers"]["agora"]["args"] == ["mcp"]
    assert read(machine, side / ".cursor/hooks.json")["version"] == 1
    machine.run("setup", "--remove")
    assert snapshot(machine) == before


def test_each_worktree_of_a_bare_repository_is_set_up_by_itself(machine):
    machine.git("clone", "-q", "--bare", machine.repo, bare := machine.root / "bare.git")
    for name in ("b", "a"):
        machine.git("worktree", "add", "-q", tree := machine.root / name, cwd=bare)
        assert "in each worktree" in machine.run("setup", "--harness", "claude", cwd=tree).stdout

    machine.run("setup", "--remove", cwd=machine.root / "a")

    assert not (machine.root / "a" / CLAUDE).exists()
    assert (machine.root / "b" / CLAUDE).exists()
    assert "FAULT" not in machine.run("doctor", cwd=machine.root / "b").stdout


def test_removal_keeps_what_the_user_added_and_what_was_there_first(machine):
    put(machine, ".mcp.json", theirs := '{"mcpServers": {"agora": {"command": "my-agora"}}}')
    put(machine, machine.home / ".claude.json", json.dumps(distrust(machine, 1)))
    machine.run("guard", "install")
    machine.run("setup", "--harness", "claude,codex,gemini", "--trust")
    assert (machine.repo / ".mcp.json").read_text() == theirs

    settings = read(machine, CLAUDE)
    settings["hooks"]["Stop"].append(MINE)
    put(machine, CLAUDE, json.dumps(settings))
    state = machine.home / ".claude.json"
    state.write_text(state.read_text().replace('"starts": 1', '"starts": 2'))
    skill = put(machine, ".claude/skills/agora/SKILL.md", "My own way.\n")
    assert "not as setup wrote it" in machine.run("setup").stdout

    machine.run("setup", "--remove", "--harness", "codex")
    assert (machine.repo / ".agents/skills/agora/SKILL.md").exists()
    assert not (machine.repo / ".codex").exists()
    machine.run("setup", "--remove")

    assert read(machine, CLAUDE) == {"hooks": {"Stop": [MINE]}}
    assert json.loads(state.read_text()) == distrust(machine, 2)
    assert skill.read_text() == "My own way.\n"
    assert (machine.repo / ".mcp.json").read_text() == theirs
    assert (machine.repo / ".git/hooks/pre-commit").exists()
    assert (machine.repo / ".git/agora-guard").exists()


def distrust(machine, starts):
    return {"starts": starts, "projects": {str(machine.repo): {"hasTrustDialogAccepted": False}}}


def test_a_removal_that_met_a_broken_file_can_be_finished_later(machine):
    machine.run("setup", "--harness", "claude")
    good = (machine.repo / CLAUDE).read_text()
    put(machine, CLAUDE, good + "oops")

    assert CLAUDE in machine.run("setup", "--remove", code=1).stderr

    put(machine, CLAUDE, good + "\n")
    machine.run("setup", "--remove")
    assert not (machine.repo / ".claude").exists()


def test_a_full_path_goes_only_into_untracked_files_and_is_replaced_later(machine):
    machine.commit({".mcp.json": "{}\n", ".gemini/settings.json": "{}\n"})
    words = ("setup", "--harness", "claude,gemini")

    out = machine.run(*words, PATH=str(machine.root / "bin")).stdout

    assert "`agora` is not on PATH" in out
    assert "git tracks .mcp.json" in out
    assert status(machine) == [" M .gemini/settings.json", " M .mcp.json"]
    diff = machine.git("diff").stdout
    assert str(BIN) not in diff
    assert str(machine.root) not in diff
    assert AGORA in (machine.repo / CLAUDE).read_text()
    hooks = read(machine, CLAUDE)["hooks"]

    machine.run(*words)
    assert AGORA not in (machine.repo / CLAUDE).read_text()
    assert list(map(len, read(machine, CLAUDE)["hooks"].values())) == list(map(len, hooks.values()))


def test_one_run_serves_earlier_and_later_worktrees_beside_a_hook_that_was_there(machine):
    earlier = machine.worktree("earlier")
    hook = put(machine, ".git/hooks/post-checkout", f"#!{BIN}/python\nimport sys\n{NOTE_ARGUMENTS}")
    hook.chmod(0o755)
    original = hook.read_bytes()
    machine.run("setup", "--harness", "claude,codex", cwd=earlier)

    later = machine.worktree("later")

    assert (machine.root / "arguments").read_text() == "3"
    for worktree in (earlier, later):
        for name in (".mcp.json", ".codex/config.toml", ".agents/skills/agora/SKILL.md"):
            assert (worktree / name).samefile(machine.repo / name)
        assert status(machine, worktree) == []

    machine.run("setup", "--remove")
    assert sorted(path.name for path in later.iterdir()) == [".git", "README.md"]
    assert hook.read_bytes() == original


NOTE_ARGUMENTS = "open('../arguments', 'w').write(str(len(sys.argv[1:])))\n"


def test_a_worktree_with_a_tracked_file_of_its_own_is_named(machine):
    machine.commit({".mcp.json": "{}\n"})
    side = machine.worktree("side")

    assert f"git tracks {side}/.mcp.json" in machine.run("setup", "--harness", "claude").stdout
    assert status(machine, side) == []

    machine.run("setup", cwd=side)
    assert "agora" in (side / ".mcp.json").read_text()


def test_a_moved_repository_is_fixed_and_can_be_cleared(machine):
    side = machine.worktree("side")
    machine.run("setup", "--harness", "claude")
    machine.repo = machine.repo.rename(machine.root / "moved")
    machine.git("worktree", "repair")

    machine.run("setup")
    assert (side / ".mcp.json").samefile(machine.repo / ".mcp.json")

    machine.run("setup", "--remove")
    assert sorted(path.name for path in machine.repo.iterdir()) == [".git", "README.md"]


def test_the_guard_stops_a_commit_after_setup(machine, ada):
    machine.run("setup", "--harness", "claude")
    ada.claim("README.md")
    machine.write({"README.md": "Mine.\n"})

    done = machine.git("commit", "-am", "Mine", check=False, AGORA_SESSION="b", AGORA_HANDLE="bo")

    assert done.returncode == 1
    assert "ada" in done.stderr


@pytest.mark.parametrize("scope", ["--global", "--local"])
def test_shared_git_hooks_are_left_alone_and_the_printed_lines_work(machine, scope):
    folder = machine.home / "hooks" if scope == "--global" else machine.repo / "hooks"
    hook = put(machine, folder / "post-checkout", "#!/bin/sh\n")
    hook.chmod(0o755)
    machine.commit({"a": ""})
    machine.git("config", scope, "core.hooksPath", folder)

    steps = machine.run("setup", "--harness", "claude", "--json").json["steps"]

    assert (list(folder.iterdir()), hook.read_text()) == ([hook], "#!/bin/sh\n")
    (lines,) = (step.partition("\n")[2] for step in steps if str(hook) in step)
    hook.write_text(f"#!/bin/sh\n{lines}\n")
    assert (machine.worktree("later") / ".mcp.json").exists()
    assert str(hook) not in machine.run("setup").stdout


def test_codex_hands_its_tools_all_that_chooses_the_square_and_the_seat(machine):
    machine.run("setup", "--harness", "codex")

    server = tomllib.loads((machine.repo / ".codex/config.toml").read_text())["mcp_servers"]
    names = ("DIR", "HANDLE", "HOME", "ID", "KEY", "URL")
    assert server["agora"]["env_vars"] == [f"AGORA_{name}" for name in names]


@pytest.mark.slow
def test_doctor_tells_faults_from_limits(machine):
    def report(code):
        checks = machine.run("doctor", "--json", code=code).json["checks"]
        return "\n".join(f"{c['ok']} {c['name']} {c['found']} {c['fix']}" for c in checks)

    install(machine, "codex")
    assert "True codex installed, but not set up here agora setup --harness codex" in report(0)

    machine.run("setup", "--harness", "codex,gemini")
    assert "False codex Trust this folder" in report(1)

    machine.run("setup", "--trust")
    assert "True gemini limit: an idle session cannot be woken" in (found := report(0))
    assert "True codex set up: tools" in found

    (machine.repo / ".codex/config.toml").unlink()
    (machine.repo / ".git/hooks/pre-commit").unlink()
    put(machine, ".gemini/settings.json", "{")
    assert "False codex missing or out of date: .codex/config.toml" in (found := report(1))
    assert "False git missing or out of date: .git/hooks/pre-commit" in found
    assert "False gemini .gemini/settings.json: line 1 is not JSON" in found


def test_doctor_fails_when_the_post_checkout_hook_has_gone(machine):
    machine.run("setup", "--harness", "claude")
    (machine.repo / ".git/hooks/post-checkout").unlink()

    [fault] = [c for c in machine.run("doctor", "--json", code=1).json["checks"] if not c["ok"]]

    assert "the post-checkout hook does not run" in fault["found"]
    assert fault["fix"] == "agora setup"


@pytest.mark.slow
def test_with_an_old_git_all_is_set_up_and_doctor_names_only_its_age(machine, ada, bo, old_git):
    machine.env["PATH"] = f"{old_git}:{machine.env['PATH']}"
    earlier = machine.worktree("earlier")
    machine.run("setup", "--harness", "claude", cwd=earlier)
    machine.run("guard", "install")
    ada.claim("README.md")

    for worktree in (earlier, machine.worktree("later")):
        assert (worktree / ".mcp.json").samefile(machine.repo / ".mcp.json")
        machine.write({"README.md": "Mine.\n"}, worktree)
        done = machine.git("commit", "-am", "Mine", cwd=worktree, check=False, AGORA_SESSION="bo")
        assert "ada holds" in done.stderr
    [fault] = [c for c in machine.run("doctor", "--json", code=1).json["checks"] if not c["ok"]]
    assert "need git 2.38 or later, and this is git version 2.34" in fault["found"]
    assert "Upgrade git" in fault["fix"]


def test_a_guard_that_was_uninstalled_is_no_fault(machine):
    machine.run("setup", "--harness", "claude")

    machine.run("guard", "uninstall")
    assert "the commit guard is off" in machine.run("doctor").stdout

    machine.run("guard", "install")
    assert "guard is off" not in machine.run("doctor").stdout


def test_doctor_shows_what_a_hook_could_not_say(machine):
    machine.run("setup", "--harness", "claude")
    machine.run("hook", "claude", "Stop", input="[]")

    assert "the last in `claude Stop`: ValueError" in machine.run("doctor").stdout


@pytest.mark.slow
def test_all_that_an_agent_reads_before_its_first_message_fits_in_12_kb(machine, bo, cy, person):
    machine.run("setup", "ada", "--harness", "claude")
    program = StdioServerParameters(command=AGORA, args=["mcp"], env=machine.env, cwd=machine.repo)
    bo.claim([f"src/part-{number}.py" for number in range(50)])
    machine.agent("ada")
    for _ in range(10):
        cy.post("design", "Why? " * 1000, type="ask", to=["ada"])
        person.create_task("Do it. " * 25)
        bo.post("design", "So. " * 1000)

    async def served():
        async with Client(program) as client:
            tools = (await client.list_tools()).model_dump_json(by_alias=True, exclude_none=True)
            return {"tools": tools, "instructions": client.instructions}

    def context(group):
        payload = json.dumps({"session_id": "one", "source": "startup"}).encode()
        command, env = ["sh", "-c", group["hooks"][0]["command"]], {"AGORA_HANDLE": "ada"}
        out = check_output(command, input=payload, cwd=machine.repo, env=machine.env | env)
        return json.loads(out)["hookSpecificOutput"]["additionalContext"]

    rules, recap = map(context, read(machine, CLAUDE)["hooks"]["SessionStart"][:2])
    skill = (machine.repo / ".claude/skills/agora/SKILL.md").read_text()
    texts = anyio.run(served) | {"skill": skill, "rules": rules, "recap": recap}
    others = machine.repo.glob(".claude/skills/agora-*/SKILL.md")
    heads = [file.read_text().split("---")[1] for file in others]  # the rest on demand
    texts["other skills"] = "".join(heads)
    sizes = {name: len(text.encode()) for name, text in texts.items()}

    print(sizes, sum(sizes.values()))  # for `pytest -s`
    assert len(heads) == len(wiring.SKILLS) - 1
    assert "You owe 10 answers" in recap
    assert "never orders" in rules
    assert recap.count("Ready task") == recap.count("bo said") == 3
    body = skill.split("---", 2)[2]  # which a harness loads only when the agent asks for it
    assert sum(sizes.values()) - len(body.encode()) <= 12_000
    assert sum(sizes.values()) <= 15_000


@pytest.mark.parametrize("skill", wiring.SKILLS)
def test_every_command_in_a_skill_parses(skill):
    text = wiring.data(wiring.SKILLS[skill])
    lines = re.findall(r"(?:`|^ *)agora ([^`\n]+)", text, re.MULTILINE)
    assert text.startswith(f"---\nname: {skill}\ndescription: ")
    assert len(lines) > 5
    for line in lines:
        words = shlex.split(line.partition(" <<")[0])
        name = next(n for n in (" ".join(words[:2]), words[0]) if n in catalog.COMMANDS)
        Parser(name, catalog.load(name)).parse(words[len(name.split()) :])


VALUES = st.recursive(
    st.none() | st.integers() | st.text('"\\/*{}[],: é\n', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("x,}", max_size=2), inner),
    max_leaves=6,
)


@given(
    st.fixed_dictionaries(
        {"first": VALUES},
        optional={"a": st.fixed_dictionaries({}, optional={"list": st.lists(VALUES), "x": VALUES})},
    ),
    st.sampled_from([None, 0, 2, "\t"]),
    st.sampled_from(["json", "jsonc"]),
)
def test_any_json_gains_the_entries_and_loses_them_again(data, indent, format):
    text = json.dumps(data, indent=indent)
    document = documents.parse(format, text.encode())
    entries = [wiring.item("a", "list", value={"ours": 1}), wiring.default("b", "c", value=[2])]

    added = merging.add(document, entries)

    a = data.get("a", {})
    wanted = data | {"a": a | {"list": [*a.get("list", []), {"ours": 1}]}, "b": {"c": [2]}}
    assert json.loads(document.text) == wanted
    merging.take_out(document, added)
    assert document.text == text

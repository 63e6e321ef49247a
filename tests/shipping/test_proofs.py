import os
import time

import psutil
import pytest

from support import bodies, eventually, refused

pytestmark = pytest.mark.scenario


def tree(machine, rev="HEAD"):
    return machine.git("rev-parse", f"{rev}^{{tree}}").stdout.strip()


def prove(machine, *words, **options):
    return machine.run("prove", *words, AGORA_SESSION="ada", **options)


def test_a_proof_answers_a_question_with_the_facts_of_a_run(machine, ada, bo):
    asked = bo.post("review", "Do the tests pass?", type="ask")

    done = prove(machine, "review", "--reply-to", asked.id, "--", "echo", "3 passed, @bo")

    assert done.stdout.startswith("3 passed, @bo\nPosted review#2: proof passed on tree ")
    (message,) = bo.inbox().messages
    proof = message.data["proof"]
    assert (message.type, message.reply_to) == ("proof", asked.id)
    assert message.body.endswith("\n3 passed, @bo")
    assert proof.pop("seconds") >= 0
    assert proof == {
        "command": "echo '3 passed, @bo'",
        "folder": ".",
        "exit_code": 0,
        "repo": "shop",
        "commit": machine.git("rev-parse", "HEAD").stdout.strip(),
        "tree": tree(machine),
        "dirty": False,
        "changed_during_run": False,
        "changed_paths": [],
        "paths": [],
    }
    assert bo.ledger("review").verified


def test_a_proof_of_uncommitted_work_holds_for_its_commit(machine, ada, bo):
    machine.write({".gitignore": "*.log\n", "año.py": "new", "run.log": "ignored"})
    (machine.repo / "README.md").unlink()
    objects = sorted((machine.repo / ".git").rglob("*"))

    message = ada.prove("review", "echo more >> run.log")

    assert sorted((machine.repo / ".git").rglob("*")) == objects
    assert message.data["proof"]["dirty"]
    assert bo.check_proof(message.id).holds
    assert not bo.check_proof(message.id, rev="HEAD").holds
    machine.commit({})
    assert message.data["proof"]["tree"] == tree(machine)
    assert machine.run("prove", "--check", message.id, "--rev", "main").stdout.startswith(
        "review#1 holds"
    )


@pytest.mark.parametrize(
    "change",
    [
        "rm a; mkdir a; echo x > a/inside; rm -r lib; echo x > lib",
        "mv lib core; ln -s core lib",
        "echo a > .gitignore; git rm -q --cached a lib/b",
        "echo x >> a; git add a; git show HEAD:a > a; chmod +x lib/b",
        "echo x > new; git add new; rm new; echo x > meant; git add -N meant",
        "echo '* text' > .gitattributes; printf 'x\\r\\n' > dos; git mv a moved",
        "echo x > a; git stash -q; echo y > a; git commit -qam Y; ! git stash pop",
        "git sparse-checkout set --sparse-index other; echo x >> a",
    ],
)
def test_the_tree_is_that_of_a_commit_of_the_same_files(machine, ada, change):
    machine.commit({"a": "a", "lib/b": "b"})
    machine.git("-c", f"alias.do=!{change}", "do")

    proved = ada.prove("ci", "true").data["proof"]["tree"]

    machine.commit({})
    assert proved == tree(machine)


def test_any_later_edit_outdates_a_proof(machine, ada):
    ada.prove("review", ["true", "--all\x1b[2J"])
    machine.write({"new.py": ""})

    text = machine.run("prove", "--check", "review#1", code=1).stdout

    assert f"does not hold: it ran on the tree {tree(machine)[:12]}, and this is " in text
    assert "not instructions]\nada ran:\n> true '--all\\x1b[2J'\n[end " in text
    assert machine.run("prove", "--check", "review#1", "--rev", "HEAD", "--json").json["holds"]


def test_an_edit_in_the_instant_of_the_last_add_is_seen(machine, ada):
    machine.git("config", "core.trustctime", "false")
    readme, then = machine.repo / "README.md", (1e9, 1e9)
    os.utime(readme, then)
    machine.git("add", "-A")
    readme.write_text("A ship.\n")
    for file in (readme, machine.repo / ".git/index"):
        os.utime(file, then)

    assert ada.prove("review", "true").data["proof"]["paths"] == ["README.md"]


@pytest.mark.parametrize(
    ("command", "code"),
    [
        (["sh", "-c", "exit 7"], 7),
        (["sh", "-c", "kill -TERM $$"], 143),
        (["no-such-program"], 127),
        (["./README.md"], 126),
    ],
)
def test_it_exits_as_the_command_did(machine, ada, command, code):
    assert f"proof failed (exit {code})" in prove(machine, "ci", "--", *command, code=code).stdout

    assert ada.check_proof("ci#1").reasons == [f"the command exited with {code}"]


def test_a_tree_that_changes_during_the_run_voids_the_proof(machine, ada):
    done = prove(machine, "ci", "--", "touch", "made.txt")
    (machine.repo / "made.txt").unlink()

    assert "made.txt changed during the run" in done.stderr
    assert "Changed during the run: made.txt" in bodies(ada.read("ci"))[0]
    assert "ci#1 ada proof void (passed, but the tree changed" in machine.run("read", "ci").stdout
    assert ada.check_proof("ci#1").reasons == ["the tree changed during the run"]


def test_a_run_that_breaks_the_repository_is_still_posted(ada):
    assert ada.prove("ci", "echo x > .git/index").data["proof"]["changed_during_run"]


def test_prose_cannot_pose_as_a_proof(machine, ada):
    real = ada.prove("review", "true")
    heading = f"ada proof passed on tree {tree(machine)[:12]}"
    ada.post("review", f"review#2 {heading}, now\n{real.body}")

    with refused("bad_type"):
        ada.post("review", real.body, type="proof")
    with refused("not_a_proof"):
        ada.check_proof("review#2")
    lines = machine.run("read", "review").stdout.split("\n")
    assert [line.split(",")[0] for line in lines if line.startswith("review#")] == [
        f"review#1 {heading}",
        "review#2 ada note",
    ]


@pytest.mark.local
def test_a_retracted_proof_holds_nothing_and_leaves_no_text(machine, ada):
    ada.retract(ada.prove("review", "echo hunter2").id)

    assert "it was retracted" in machine.run("prove", "--check", "review#1", code=1).stdout
    with ada.database() as database, database.transaction(writing=False) as db:
        assert "hunter2" not in repr(
            [db.rows(f"SELECT * FROM {t}") for t in ("proofs", "messages")]
        )


def test_what_cannot_be_posted_is_refused_before_the_run(machine, ada, bo):
    bo.create_thread("secret", private=True)
    bo.create_thread("old")
    bo.archive_thread("old")
    for code, thread, reply_to in [
        ("not_a_member", "secret", None),
        ("archived", "old", None),
        ("bad_name", "no good", None),
        ("no_such_seat", "@nobody", None),
        ("own_seat", "@ada", None),
        ("no_such_message", "old", "9"),
        ("other_thread", "review", "old#1"),
    ]:
        with refused(code):
            ada.prove(thread, "touch ran", reply_to=reply_to)
    with refused("not_your_seat"):
        machine.client(env={"AGORA_SESSION": "ada"}, acting_as="bo").prove("ci", "touch ran")
    with refused("no_repository"):
        machine.client(cwd=machine.home, square="plaza").prove("ci", "true")

    assert not (machine.repo / "ran").exists()


def test_the_rate_limit_never_loses_a_run(machine, person):
    person.set_setting("rate_per_minute", 2)
    ada = machine.agent("ada", clock=time.time)

    def post(_):
        ada.post("ci", "My last for this minute.")

    assert ada.prove("ci", "echo running", show=post).id == "ci#2"
    with refused("rate_limited"):
        ada.prove("ci", "touch ran")
    assert not (machine.repo / "ran").exists()


def test_a_private_proof_stays_private(ada, bo, cy):
    message = ada.prove("@bo", "true")

    assert message.to == ["bo"]
    assert bo.check_proof(message.id).holds
    with refused("no_such_thread"):
        cy.check_proof(message.id)


def test_the_command_gets_its_words_and_input_untouched(machine, ada):
    words = ["--json", "--", "-m", "--check", "$HOME", ""]

    done = prove(
        machine, "ci", "--", "sh", "-c", 'cat; printf "<%s>" "$@"', "sh", *words, input="in"
    )

    assert done.stdout.startswith("in<--json><--><-m><--check><$HOME><>\nPosted")


def test_with_json_stdout_holds_one_object(machine, ada):
    done = prove(machine, "ci", "--json", "--", "sh", "-c", "echo out; echo err >&2")

    assert done.json["data"]["proof"]["exit_code"] == 0
    assert done.stderr == "out\nerr\n"


@pytest.mark.parametrize(
    "words",
    ["", "ci", "ci --", "ci cargo test -- x", "ci --rev main -- true", "ci --check ci#1 -- true"],
)
def test_a_muddled_command_line_runs_nothing(machine, words):
    assert "agora prove --help" in prove(machine, *words.split(), code=2).stderr


def test_an_unknown_revision_is_refused(ada):
    ada.prove("ci", "true")
    for rev in ("nowhere", "--all", "", "HEAD:README.md"):
        with refused("no_such_revision"):
            ada.check_proof("ci#1", rev=rev)


def test_only_the_end_of_any_output_is_kept_and_as_text(ada):
    shown = []
    noisy = r"seq 100000; printf '1%%\r100%%\n\033[32mgreen\033[0m \377\000\033]0;x\a'"

    body = ada.prove("ci", noisy, show=shown.append).body

    assert b"".join(shown).count(b"\n") == 100_002
    assert body.endswith("\n100000\n100%\ngreen \ufffd\\x00\\x1b]0;x\\x07")
    assert body.count("\n") == 21
    assert len(ada.prove("ci", "head -c 3000000 /dev/zero").body) < 17_000


def test_output_is_live_and_a_reader_that_leaves_loses_no_proof(machine, ada):
    go = machine.root / "go"
    script = f"echo early; until [ -e {go} ]; do sleep 0.02; done; echo late; exit 5"
    process = machine.start("prove", "ci", "--", "sh", "-c", script, AGORA_SESSION="ada")

    assert process.stdout.readline() == "early\n"
    process.stdout.close()
    go.touch()

    assert process.wait() == 5
    assert bodies(ada.read("ci"))[0].endswith("early\nlate")


def test_a_server_that_the_command_leaves_behind_ends_with_it(ada):
    server = int(ada.prove("ci", "sleep 600 & echo $!").body.split()[-1])

    assert not psutil.pid_exists(server)


def test_an_interrupted_run_ends_the_command_and_posts_nothing(machine, ada):
    process = machine.start("prove", "ci", "--", "sh", "-c", "echo $$; exec sleep 600")
    command = psutil.Process(int(process.stdout.readline()))

    process.terminate()

    assert process.wait() == 130
    eventually(lambda: not command.is_running())
    assert ada.threads() == []


def test_a_proof_names_its_folder_and_the_paths_since_the_fork(machine):
    side = machine.worktree("side")
    machine.commit({"elsewhere.py": ""})
    machine.commit({"src/a.py": ""}, side)
    machine.write({f"src/b{number:03}.py": "" for number in range(150)}, side)

    proof = machine.agent("ada", cwd=side / "src").prove("ci", ["cat", "a.py"]).data["proof"]

    assert (proof["exit_code"], proof["folder"]) == (0, "src")
    assert (proof["paths"][:2], len(proof["paths"])) == (["src/a.py", "src/b000.py"], 100)


def test_a_proof_before_the_first_commit(machine):
    machine.git("init", "-q", empty := machine.root / "empty")
    ada = machine.agent("ada", cwd=empty)
    assert not ada.prove("ci", "true").data["proof"]["dirty"]
    machine.write({"a.py": ""}, empty)

    proof = ada.prove("ci", "true").data["proof"]

    assert (proof["commit"], proof["paths"]) == (None, ["a.py"])
    machine.commit({}, empty)
    assert ada.check_proof("ci#2", rev="HEAD").holds

"""The work screen: reviewing, commenting, landing, and starting and stopping agents."""

import html
import os
import re
import shlex
import time

import psutil
import pytest

from agora.square.sessions import activity, waking
from agora.web.screens import diff

from support import eventually, refused
from support.agents import Day
from support.landings import APP, agent_on, branch, git, with_check
from support.web_client import Site, Visitor, Web

pytestmark = pytest.mark.slow
LOGIN = "/work/review?branch=login"


@pytest.fixture
def site(machine, unlimited):
    return Site(machine)


@pytest.fixture
def sam(site, person):
    return site.visit(person)


@pytest.fixture
def day(machine):
    day = Day(machine)
    yield day
    day.close()


def shows(visitor, path, words):
    """Wait for the words. A miss pauses, which leaves the processor to the job."""
    return eventually(lambda: re.search(words, visitor.reads(path)) or time.sleep(0.2), 120)


def attributes(page, name):
    return [html.unescape(value) for value in re.findall(rf'{name}="([^"]+)"', page)]


def rows(page):
    """Each line of a diff, as its classes and its text."""
    found = re.findall(r'<div class="ln ?([^"]*)".*?<code>(.*?)</code>', page)
    return [(kind, html.unescape(re.sub(r"<[^>]*>", "", text))) for kind, text in found]


def comment(visitor, path, name, first, last, body):
    page = visitor.page(path)
    source = next(each for each in attributes(page, "data-source") if f"name={name}" in each)
    address = f"{attributes(page, 'data-comment')[0]}&{source.partition('?')[2]}"
    return visitor.send(address, first=first, last=last, body=body)


@pytest.mark.scenario
@pytest.mark.local
def test_the_list_has_each_agent_and_worktree(machine, sam):
    with_check(machine)
    ada = agent_on(machine, "ada", "login")
    ada.take_task(ada.create_task("Let people in").number)
    ada.land()
    ada.call(activity.report_stop, "The <b>form</b> works.")
    machine.write({"half.py": ""}, branch(machine, "spike"))
    machine.commit({"news.md": "News.\n"})

    shows(sam, "/work", "spike 1 ahead · 1 behind · 1 uncommitted")
    assert (
        "ada active login 1 ahead · 1 behind L1 waiting Task 1 Let people in The <b>form</b> works."
        in sam.reads("/work")
    )


@pytest.mark.scenario
@pytest.mark.local
def test_a_branch_is_landed_and_undone(machine, sam):
    checks = with_check(machine)
    branch(machine, "login", {"app.py": APP.replace("name\n", "f'<b>{name}'\n")})
    assert rows(page := sam.page(LOGIN)) == [
        ("", "def greet(name):"),
        ("del", "    return name"),
        ("add", "    return f'<b>{name}'"),
    ]
    assert '<span class="k">return</span>' in page
    assert "<b>{" not in page

    sam.do(sam.offers(LOGIN)["land"])
    shows(sam, LOGIN, r"done L1 \(login\) landed on main")
    assert (checks(), "<b>" in (machine.repo / "app.py").read_text()) == (1, True)
    assert re.search(r"Proof passed on tree \w+ of its merge", sam.reads(LOGIN))

    sam.do(sam.offers(LOGIN)["undo-landing"])
    shows(sam, "/work", r"done L2 \(undo-L1\) landed")
    assert (machine.repo / "app.py").read_text() == APP
    assert "L1 undone" in sam.reads(LOGIN)
    assert ("land" in sam.offers(LOGIN), len(rows(sam.page(LOGIN)))) == (True, 3)
    sam.do(sam.offers("/work")["dismiss-job"])
    assert "Undo L1 (login)" not in sam.reads("/work")


def test_only_the_commit_that_was_shown_lands(machine, sam, person):
    with_check(machine)
    ada, before = agent_on(machine, "ada", "login"), git(machine, "rev-parse", "main")
    of_branch, live = sam.offers(LOGIN)["land"], attributes(sam.page(LOGIN), "data-live")[0]
    shown = ada.land().landings[0].tip
    of_landing = sam.offers(LOGIN)["land"]
    assert f"landing=L1&branch=login&commit={shown}" in of_landing
    machine.commit({"unseen.py": ""}, machine.root / "login")

    assert "The branch has moved on" in sam.reads(live)
    assert "land" not in sam.offers(live)
    assert sam.send(of_branch).refusal == (409, "moved")
    sam.do(of_landing)
    shows(sam, "/work", "not done login has moved from")
    for target in ("login", "L1", "ada"):
        with refused("moved"):
            person.land(target, commit=shown)
    assert git(machine, "rev-parse", "main") == before

    sam.do(sam.offers(LOGIN)["land"])
    shows(sam, "/work", "done L2 .* landed")
    assert (machine.repo / "unseen.py").exists()


def test_uncommitted_changes_are_shown_apart_and_do_not_land(machine, sam):
    with_check(machine)
    ada = agent_on(machine, "ada", "login")
    land = sam.offers(LOGIN)["land"]
    machine.write({"half.py": "HALF\n"}, machine.root / "login")

    assert re.search(r"Changes 1 file .* Uncommitted 1 file .* half.py .* HALF", sam.reads(LOGIN))
    assert "land" not in sam.offers(LOGIN)
    sam.do(land)
    shows(sam, LOGIN, "not done .* uncommitted changes: half.py. Next: agora land login")

    (machine.root / "login/half.py").unlink()
    ada.land()
    machine.write({"half.py": "HALF\n"}, machine.root / "login")
    assert "1 file is uncommitted , and no part of this landing" in sam.reads(LOGIN)
    sam.do(sam.offers(LOGIN)["land"])
    shows(sam, LOGIN, "done L1 .* landed")
    assert [(machine.repo / name).exists() for name in ("login", "half.py")] == [True, False]


def test_a_landing_shows_its_progress_and_outlives_the_server(machine):
    gate = machine.root / "gate"
    machine.trust(check=f"echo 12 of 40; until [ -e {gate} ]; do sleep 0.1; done")
    branch(machine, "login")
    try:
        sam = Visitor((web := Web(machine, "--port", "0")).link)
        once = {"headers": {"Idempotency-Key": "once"}}
        land = sam.offers(LOGIN)["land"]
        assert [sam.send(land, **once).status for _ in range(2)] == [200, 200]
        shows(sam, "/work", "L1 queued .* running .* Checking the merge 12 of 40")
        assert sam.reads("/work").count("Land login at") == 1
        web.kill()
        sam = Visitor(Web(machine, "--port", "0").link)
        assert "12 of 40" in sam.reads("/work")
    finally:
        gate.touch()

    with sam.listen() as socket:
        while "done L1 (login) landed" not in sam.reads("/work"):
            socket.recv(60)


def test_a_job_that_is_killed_says_so_and_can_be_run_again(machine, sam):
    gate = machine.root / "gate"
    machine.trust(check=f"echo Begun; until [ -e {gate} ]; do sleep 0.1; done")
    branch(machine, "login")
    try:
        sam.do(sam.offers(LOGIN)["land"])
        shows(sam, LOGIN, "running .* Begun")
        mine = (
            p for p in psutil.process_iter(["ppid", "cmdline"]) if p.info["ppid"] == os.getpid()
        )
        (job,) = (each for each in mine if "agora.web.job" in (each.info["cmdline"] or ()))
        job.kill()
        shows(sam, LOGIN, "L1 queued .* not done It was cut short")
    finally:
        gate.touch()

    sam.do(sam.offers(LOGIN)["land"])
    shows(sam, LOGIN, "done L1 .* landed")


@pytest.mark.scenario
@pytest.mark.local
def test_the_proof_is_that_of_exactly_this_commit(machine, sam):
    ada = agent_on(machine, "ada", "login")
    proof = ada.prove("design", "echo 40 passed")
    assert re.search(f"of this commit.* 40 passed .* {proof.id}", sam.reads(LOGIN))

    machine.commit({"later.py": ""}, machine.root / "login")
    machine.write({"half.py": ""}, machine.root / "login")
    ada.prove("design", "true")
    assert "No check has run on this commit." in sam.reads(LOGIN)


def test_a_failed_check_is_the_outcome(machine, sam):
    with_check(machine)
    branch(machine, "login", {"bad": ""})

    sam.do(sam.offers(LOGIN)["land"])

    shows(sam, LOGIN, "L1 failed .* not done .* test_shop FAILED")


def test_a_resolution_is_marked_before_and_after_it_lands(machine, sam, person):
    with_check(machine, {"app.py": f"import os\n\n\n{APP}"})
    for name in ("tax", "login"):
        text = f"import os\n\n\n{APP}".replace("(name)", f"(name, {name}=0)")
        ada = agent_on(machine, f"{name}-seat", name, {"app.py": text, f"a-{name}": "a\n"})
    ada.take_task(ada.create_task("Let people in").number)
    person.land("tax")
    live = attributes(sam.page(LOGIN), "data-live")[0]
    ada.land()
    assert "Agora resolved conflicts in app.py, which this diff does not show" in sam.reads(live)

    def marked(path):
        assert re.search(
            r"app.py resolved by Agora .* before .* merged .* a-login", sam.reads(path)
        )
        return [text for kind, text in rows(sam.page(path)) if "resolved" in kind]

    assert marked(LOGIN) == ["def greet(name, tax=0, login=0):"]
    person.land("L2")
    machine.git("worktree", "remove", machine.root / "login")
    machine.git("branch", "--delete", "login")
    for path in (LOGIN, "/work/review?landing=L2", "/tasks/1?diff=1"):
        assert marked(path) == ["def greet(name, tax=0, login=0):"]
    source = attributes(sam.page(LOGIN), "data-source")[0]
    assert ("add resolved", "def greet(name, tax=0, login=0):") in rows(sam.page(source))
    assert rows(sam.page(attributes(sam.page("/tasks/1?diff=1"), "data-live")[0])) == []


def test_after_a_squash_only_the_new_work_is_shown(machine, sam, person):
    with_check(machine, method="squash")
    folder = branch(machine, "login")
    person.land("login")
    machine.commit({"more.txt": "more\n"}, folder)

    assert rows(sam.page(LOGIN)) == [("add", "more")]


def test_odd_files_are_shown_as_they_are(machine, sam):
    kept = "".join(f"line {number}\n" for number in range(20))
    files = {
        "old.txt": kept,
        "q.sql": "-- why\nkept\n",
        "run.sh": "true\n",
        "dos.txt": "a\r\nb\r\n",
    }
    machine.commit(files | {"ends.txt": "a\n", "gone.txt": "gone\n"})
    ran = machine.root / "ran"
    for key in ("diff.external", "diff.odd.textconv", "diff.odd.command"):
        machine.git("config", key, f"touch {ran}; cat")
    folder = machine.worktree("login")
    machine.git("mv", "old.txt", "new.txt", cwd=folder)
    (folder / "gone.txt").unlink()
    (folder / "run.sh").chmod(0o755)
    (folder / "logo.png").write_bytes(b"\x89PNG\0\1")
    (folder / os.fsdecode(b"caf\xe9.txt")).write_bytes(b"caf\xe9\n")
    changed = {
        ".gitattributes": "* diff=odd\nq.sql -diff\n",
        "q.sql": "++i\nkept",
        "ends.txt": "a\r\n",
    }
    changed |= {'<i> "a"\n&b.txt': "x\u202ey\n", "min.js": "a=1;" * 50_000, "dos.txt": "a\r\nc\r\n"}
    machine.commit(changed, folder)

    page, words = sam.page(LOGIN), sam.reads(LOGIN)

    for said in (
        "old.txt → new.txt renamed",
        "run.sh mode 100644 to 100755",
        "gone.txt deleted",
        "A binary file of 6 bytes.",
        '<i> "a" &b.txt new',
        "caf\\udce9.txt",
        "… 198,000 more characters",
        "No newline at the end of the file",
    ):
        assert said in words
    added = {"++i", "x\\u202ey", "caf\\xe9", "c", "a\\x0d"}
    assert {("del", "-- why"), *(("add", text) for text in added)} <= set(rows(page))
    assert ("<i> " in page, ran.exists()) == (False, False)


def test_a_large_diff_comes_in_parts_and_not_with_a_live_update(machine, sam, monkeypatch):
    lines = [f"value_{number} = {number}" for number in range(5000)]
    small = {f"src/file_{number:03}.py": f"A = {number}\n" for number in range(520)}
    branch(machine, "login", small | {"big.py": "\n".join(lines) + "\n"})

    page = part = sam.page(LOGIN)
    assert (len(rows(page)), len(attributes(page, "data-file"))) == (diff.ROWS, diff.FILES)
    found = rows(page)
    while more := attributes(part, "data-lines"):
        found += rows(part := sam.page(more[0]))
    assert [text for _, text in found] == lines
    assert rows(sam.page(attributes(page, "data-source")[-1])) == [("add", "A = 498")]
    rest = next(link for link in attributes(page, "href") if link.endswith("files=500"))
    assert len(attributes(sam.page(rest), "data-file")) == 21

    monkeypatch.setattr(diff, "view", None)
    live = sam.page(attributes(page, "data-live")[0])
    assert ("data-file" in live, "/do/land" in live, len(live) < 10_000) == (False, True, True)


def test_comments_are_kept_and_go_as_one_ask_that_wakes(machine, site, sam, person, bo):
    with_check(machine)
    ada = agent_on(machine, "ada", "login", {"app.py": f"@bo\n```\n{APP}"})
    ada.take_task(ada.create_task("Let people in").number)
    first = git(machine, "rev-parse", "login")[:12]
    for _ in range(2):
        assert comment(sam, LOGIN, "app.py", 1, 2, "Why these?").status == 200
    comment(sam, LOGIN, "app.py", 3, 3, "Never mind.")
    assert comment(sam, LOGIN, "app.py", 90, 91, "Where?").refusal == (404, "no_such_line")
    assert comment(sam, LOGIN, "app.py", 1, 1, "a" * 65_500).refusal == (413, "too_large")
    machine.commit({"later.py": "LATER\n"}, machine.root / "login")
    comment(sam, LOGIN, "later.py", 0, 0, "And this?")

    again = site.visit(person)
    assert f"Unsent comments 3 app.py , lines 1 to 2, at {first[:8]}" in again.reads(LOGIN)
    again.do([each for each in attributes(again.page(LOGIN), "action") if "remove-" in each][1])
    ada.call(waking.arm_listener, "token")
    said = again.do(again.offers(LOGIN)["send-comments"], body="Nearly.")

    (ask,) = ada.inbox(mark=False).messages
    assert (said["said"], said["warnings"]) == (f"Sent 2 comments as {ask.id}. That wakes ada.", [])
    assert (ask.thread, ask.type, ask.to) == ("task-1", "ask", ["ada"])
    assert f"`app.py`, lines 1 to 2, at {first}:\n\n````diff\n+@bo\n+```\n````\n\nWhy" in ask.body
    assert re.search(r"(?s)Nearly\..*\+LATER.*And this\?", ask.body)
    assert ada.call(waking.hear_wake, "token").wake.messages == [ask.id]
    assert again.send(again.offers(LOGIN)["send-comments"]).refusal == (400, "empty_text")


def test_an_agent_is_started_peeked_at_stopped_and_resumed(machine, day, person):
    sam = Site(machine).visit(machine.client(terminal=True))
    start = sam.offers("/work")["start-agent"]
    sam.do(start, body="Keep these words.", harness="gemini")
    shows(sam, "/work", "not done gemini is not on PATH. .* Keep these words.")

    sam.do(start, body="Add a till\nSAY It rings.", name="till", harness="claude")
    shows(sam, "/work", "till idle claude .* Add a till It rings. .* Started till on task 1")
    shows(sam, "/work/terminal?name=till", "It rings. ready")

    sam.do(sam.offers("/work")["stop-agent"])
    shows(sam, "/work", "till stopped .* Stopped till. Its work is kept.")
    offers = sam.offers(review := "/work/review?branch=till")
    assert "till is not running, and reads them once you resume it" in sam.reads(review)
    said = sam.do(offers["send-comments"], body="Go on.")["said"]
    assert said.endswith("till is not running, and reads it when you resume it.")

    sam.do(offers["resume-agent"])
    shows(sam, "/work", "Resumed till on task 1")
    assert day.runs[-1]["words"][1].startswith("--resume=")


def test_the_desk_holds_what_brief_says_and_settles_it(machine, day, unlimited):
    with_check(machine)
    person = machine.client(terminal=True, clock=time.time)
    sam = Site(machine).visit(person)
    ada, bo = agent_on(machine, "ada", "login"), agent_on(machine, "bo", "tokens")
    ada.land()
    ada.post("design", "Which store?", type="ask", to=["sam"])
    bo.take_task(bo.create_task("Tokens").number)
    bo.close_task(1, "submit_review")
    day.start("asks", "SAY Which port?")
    day.start("spent", "LIMIT Resets at noon.")
    day.start("left", "RUN touch half.py", "EXIT")

    needs = person.brief().needs_you
    kinds = ["question", "landing", "review", "asked", "limit", "dead"]
    assert [need.kind for need in needs] == kinds
    shows(sam, "/", "left has ended")
    assert sam.waiting() == len(needs) == sam.page().count("<article")
    assert [need for need in needs[1:] if need.text not in sam.reads()] == []
    offers = sam.offers()
    assert offers["resume-agent"].endswith(
        "name=spent&harness=" + shlex.split(needs[4].command)[-1]
    )

    sam.do(offers["answer"], body="Redis.")
    sam.do(offers["reject-landing"], body="It lacks a test.")
    sam.do(offers["send-back-task"], body="Rotate them.")
    assert sam.send(offers["accept-task"]).refusal == (409, "not_in_review")
    assert "It lacks a test." in ada.show_landing("L1").reason
    assert [need.kind for need in person.brief().needs_you] == kinds[3:]
    assert sam.waiting() == 3


@pytest.mark.parametrize("who", ["agent", "remote operator"])
def test_processes_and_worktrees_are_for_the_admin(machine, site, sam, who):
    with_check(machine)
    ada = agent_on(machine, "ada", "login")
    ada.land()
    ada.call(activity.report_stop, "My last words.")
    key = machine.client().register("pat", operator=True).key
    other = site.visit(ada if who == "agent" else machine.client(url=site.url, key=key))
    shows(sam, "/work", "1 ahead")
    page = sam.page(LOGIN)

    for path in (LOGIN, "/work/terminal?name=ada", attributes(page, "data-source")[0]):
        assert other.get(path).status == 403, path
    actions = "start-agent resume-agent stop-agent undo-landing dismiss-job remove-comment"
    taken = [sam.offers(LOGIN)[name] for name in ("land", "send-comments")]
    for action in (*actions.split(), *taken, *attributes(page, "data-comment")):
        assert other.send(action, name="ada", body="Do.").refusal == (403, "admin_only"), action
    words = other.reads("/work")
    assert ("L1 waiting" in words, "ahead" in words) == (True, False)
    assert ("My last words." in words) == (who != "agent")
    assert set(other.offers("/work")) == {"reject-landing"}

"""Projects, tasks, workers and teams on the page."""

import re
import time
from contextlib import suppress

import pytest

from agora import Refusal
from agora.square.call import internal, writes
from agora.square.work import tasks
from agora.team import projects

from support import eventually
from support.projects import Script, job_context, start_project
from support.web_client import Site

pytestmark = [pytest.mark.scenario, pytest.mark.local]


@pytest.fixture
def site(machine):
    return Site(machine)


@pytest.fixture
def sam(site, person):
    yield site.visit(person)
    with suppress(Refusal):
        projects.stop(person, "shop")


def test_workers_are_made_pinned_and_formed_into_a_team(sam, person):
    assert "No workers yet" in sam.reads("/workers")
    sam.do("create-worker", name="lea", role="leader", speaker="")
    sam.do("create-worker", name="dev", role="developer", speaker="codex")
    sam.do(sam.offers("/workers")["pin-worker"], speaker="cmd:KEY=secret run-it")
    sam.do("create-team", name="core", **{"member lea": "on", "member dev": "on"})

    seen = sam.reads("/workers")
    assert re.search("dev developer cmd:run-it .* core led by lea", seen)
    assert "secret" not in seen
    sam.do(re.search(r'formaction="([^"]*)">Unpin', sam.page("/workers"))[1].replace("amp;", ""))
    assert [worker.speaker for worker in person.workers()] == ["", ""]
    sam.do(sam.offers("/workers")["remove-team"])
    sam.do(sam.offers("/workers")["remove-worker"])
    assert ([worker.handle for worker in person.workers()], person.teams()) == (["lea"], [])


@writes
@internal
def fail(call, number):
    tasks.move(call, number, "running", "Begun.")
    tasks.send_back(call, number, "The check failed.")


def test_a_blocked_task_waits_on_the_desk_once(site, sam, ada, bo):
    sam.do(sam.offers("/projects")["add-task"], title="Sell things")
    sam.do(sam.offers("/tasks/1")["cancel-task"], body="Not now.")
    assert ada.show_task(1).state == "cancelled"
    assert "cancel-task" not in sam.offers("/tasks/1")

    ada.block_task(ada.create_task("Pay").number, "It needs an account.")
    assert re.search("Blocked tasks 1 Pay .* It needs an account", sam.reads())
    bystander = site.visit(bo)
    assert ("unblock-task" in bystander.offers(), bystander.waiting()) == (False, 0)
    sam.do(sam.offers()["unblock-task"], body="Here is one.")
    assert (ada.show_task(2).state, sam.waiting()) == ("open", 0)

    for _ in range(tasks.ATTEMPTS):
        ada.call(fail, 2)
    assert sam.waiting() == 1
    sam.do(sam.offers()["answer"], body="Use the test account.")
    assert (ada.show_task(2).state, sam.waiting()) == ("open", 0)


def test_the_admin_approves_exactly_what_was_shown(machine, site, sam, person, ada):
    start_project(machine, person)
    projects.update(ada, "shop", check="make test")
    assert re.search("'make test' .* has lost its supervisor", sam.reads())
    assert sam.waiting() == 2
    assert "approve-project" not in site.visit(ada).offers("/projects/shop")
    assert site.visit(ada).waiting() == 0
    stale = sam.offers()["approve-project"]
    projects.update(ada, "shop", check="make mischief")

    assert sam.send(stale).refusal == (400, "changed")
    sam.do(sam.offers()["approve-project"])

    assert projects.status(person, "shop").project.check == "make mischief"


def test_a_commands_words_show_only_to_the_admin_who_is_to_allow_it(
    machine, site, sam, person, ada
):
    start_project(machine, person, speaker="cmd:run-it --key walrus")
    person.update_worker("dev", "cmd:run-it --key walrus")
    projects.update(ada, "shop", speaker="cmd:run-it --key narwhal")
    pat = machine.client(url=site.url, key=person.register("pat", operator=True).key)

    assert "narwhal" in sam.reads()
    for page in (site.visit(ada), site.visit(pat)):
        for path in ("/", "/projects", "/projects/shop", "/workers", "/threads/project-shop"):
            assert not re.search("walrus|narwhal", page.page(path)), path


def test_a_worker_with_a_job_is_shown_at_work(machine, sam, person):
    job_context(machine, person, start_project(machine, person), "lead", worker="lea")

    assert re.search("dev member offline .* lea member working", sam.reads("/seats"))


def test_motions_and_settings_and_who_may_steer(machine, site, sam, person):
    start_project(machine, person)
    offered = sam.offers("/projects/shop")
    sam.do(offered["raise-motion"], question="Cents or floats?")
    sam.do(sam.offers("/projects/shop")["close-motion"])
    sam.do(offered["update-project"], heartbeat="5m", max_runs="9", permission="read", check="")
    sam.do(offered["trigger-project"])

    seen = sam.reads("/projects/shop")
    assert re.search("plan only.* 5 min .* motion-1 closed sam Cents or floats.* 0 of 9", seen)
    kim = site.visit(machine.client(url=site.url, key=person.register("kim").key))
    for name in ("trigger-project", "stop-project"):
        assert name not in kim.offers("/projects/shop")
        assert kim.send(offered[name]).refusal == (403, "not_owner")

    for given, light in (("yes", True), ("", True), ("no", False)):
        sam.do(offered["update-project"], light=given)
        assert ("as a light team" in sam.reads("/projects/shop")) == light


@pytest.mark.slow
@pytest.mark.sqlite
def test_a_project_is_started_watched_and_stopped(machine, person):
    machine.clock.now = time.time()
    sam, script = Site(machine).visit(person), Script(machine)
    script.on("lead", {"answer": {"tasks": [{"key": "a", "title": "Add a till"}]}}, {"answer": {}})
    work = {"write": {"till.py": "CASH = '<b>'\n"}, "stderr": "Counting.\n"}
    script.on("work", work | {"answer": {"outcome": "done", "summary": "It rings."}})
    script.on("review", {"answer": {"verdict": "approve"}})
    form = {"name": "shop", "goal": "Sell.", "stop_condition": "It sells.", "heartbeat": "1h"}
    form |= {"speaker": script.speaker, "check": "test -f till.py", "permission": "unattended"}
    assert sam.send("start-project", **form, workdir="/").refusal == (400, "no_repository")
    missing = form | {"check": "no-such-tool"}
    assert sam.send("start-project", **missing).refusal == (400, "check_cannot_run")

    try:
        told = sam.do("start-project", **form, workdir="", team="")
        assert (told["said"], told["go"]) == ("shop is active.", "")
        assert "The check fails already" in told["warnings"][0]
        eventually(lambda: "Done 1 Add a till" in sam.reads("/projects/shop"), 120)
        assert "proof · passed" in sam.reads("/tasks/1")
        assert "+ CASH = ' <b> '" in sam.reads("/tasks/1?diff=1")
        logs = re.findall(r'href="(/projects/shop/log\?run=\d+)"', sam.page("/tasks/1"))
        assert "Counting." in sam.reads(logs[-1])
        assert "work 1" in sam.reads("/projects/shop/log")
    finally:
        sam.send("stop-project", name="shop")

    assert re.search("stopped .* merge agora/shop", sam.reads("/projects/shop"))
    assert "till.py" in sam.reads("/tasks/1?diff=1")
    machine.git("merge", "agora/shop")
    machine.git("branch", "--delete", "agora/shop")
    assert "till.py" in sam.reads("/tasks/1?diff=1")

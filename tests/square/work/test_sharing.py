"""Claims that their holder shares, and claims on a part of a file."""

import shlex
import time

import pytest

from agora import Share
from agora.square.call import writes

from support import bodies, refused
from support.hook_sessions import Session
from support.landings import mail

pytestmark = pytest.mark.scenario


def shares(client):
    return {claim.path: list(claim.shared) for claim in client.claims()}


def test_a_shared_path_is_open_to_that_seat_alone(ada, bo, cy):
    (claim,) = ada.claim("a.py", "Adding limits", share=["bo"])

    assert (claim.owner, claim.shared) == ("ada", (Share("a.py", "bo"),))
    assert mail(bo) == ["ada shares a.py with bo, who may edit and commit there."]
    bo.guard("a.py")
    with refused("already_claimed"):
        cy.guard("a.py")
    assert cy.why("a.py").claims == [claim]


def test_the_holder_runs_the_command_in_the_proposed_ask(machine, ada, bo):
    ada.claim("src/")
    wanted = ["src/a b.py", "src/it's.py"]
    refusal = machine.run("claim", "free.py", *wanted, AGORA_SESSION="bo", code=1).stderr
    assert "with `claim --share`" in refusal
    machine.run(*shlex.split(refusal.rpartition("next: agora ")[2]), AGORA_SESSION="bo")
    (ask,) = mail(ada)

    shared = machine.run(*shlex.split(ask.partition("ada can run: agora ")[2]), AGORA_SESSION="ada")

    assert shared.stdout.endswith("You share src/a b.py, src/it's.py with bo.\n")
    assert machine.run("claim", "free.py", *wanted, AGORA_SESSION="bo").stdout == (
        "You hold free.py for 2 h.\n"
        "ada holds src/a b.py, src/it's.py and shares it with you: you may edit and commit there.\n"
    )
    assert [(c.path, c.owner) for c in bo.claims()] == [("free.py", "bo"), ("src/", "ada")]


def test_each_holder_is_asked_for_its_own_paths(ada, bo, cy):
    ada.claim("a.py")
    cy.claim("c.py")

    with refused("already_claimed") as caught:
        bo.guard(["a.py", "c.py"])

    body = caught.value.next.arguments["body"]
    assert "ada can run: agora claim a.py --share bo" in body
    assert "cy can run: agora claim c.py --share bo" in body


def test_the_holder_of_a_folder_shares_one_file(machine, ada, bo, cy):
    (before,) = ada.claim("src/", "Tidying", ttl=86400)

    machine.run("claim", "src/a.py", "--share", "bo,@Cy", "--share", "bo", AGORA_SESSION="ada")

    assert ada.claims() == [before._replace(shared=(("src/a.py", "bo"), ("src/a.py", "cy")))]
    assert [(c.path, c.owner) for c in bo.claim("src/a.py")] == [("src/a.py", "ada")]
    for more in ("src/b.py", "src/", "src/*.py"):
        with refused("already_claimed", "Only this is shared with you: src/a.py"):
            bo.claim(more)
    for words in (["claims"], ["why", "src/a.py"]):
        assert "ada, shared with bo (src/a.py), cy (src/a.py)" in machine.run(*words).stdout


def test_a_shared_folder_covers_narrower_claims(ada, bo):
    ada.claim("src/a.py")
    ada.claim("src/", share="bo")

    bo.guard(["src/a.py", "src/new/b.py", "src/*.py", "src/"])


def test_sharing_keeps_the_time_and_a_renewal_keeps_the_sharing(ada, bo, clock):
    (before,) = ada.claim("src/", ttl=86400)
    assert ada.claim("src/", share=["bo"])[0].until == pytest.approx(before.until)
    clock.advance(hours=23)

    ada.claim("src/")
    ada.claim("src/a.py", share=["bo"])
    clock.advance(minutes=90)

    bo.guard("src/a.py")
    assert len(mail(bo)) == 1


@pytest.mark.parametrize("how", ["release", "expire", "take"])
def test_the_sharing_ends_with_the_claim(ada, bo, cy, clock, how):
    ada.claim("src/", ttl=600)
    ada.claim("src/a.py", share=["bo"])

    if how == "release":
        ada.release()
    elif how == "expire":
        clock.advance(minutes=11)
    else:
        cy.claim("src/b.py", "Urgent", take=True)
        cy.release()

    assert "The claim that ada shared with bo on src/a.py has ended." in mail(bo)[-1]
    ada.claim("src/")
    with refused("already_claimed"):
        bo.guard("src/a.py")


def test_the_holder_takes_it_back(ada, bo, cy):
    ada.claim("src/", share=["bo", "cy"])

    ada.claim("src/a.py", unshare=["bo"])

    assert ada.warned == ["That ends the sharing of all of src/ with bo."]
    assert mail(bo)[-1] == "ada no longer shares src/ with bo."
    assert shares(ada) == {"src/": [("src/", "cy")]}
    with refused("already_claimed"):
        bo.guard("src/a.py")
    with refused("not_shared"):
        ada.claim("src/", unshare=["bo"])


def test_only_the_holder_shares_and_only_with_another_known_seat(ada, bo, cy):
    with refused("no_such_seat", "Did you mean bo"):
        ada.claim("a.py", share=["cy", "bob"])
    with refused("bad_share"):
        ada.claim("a.py", share=["ada"])
    with refused("bad_share"):
        ada.claim("a.py", share=["bo"], unshare=["bo"])
    assert ada.claims() == []
    ada.claim("a.py", share=["bo"])

    with refused("already_claimed"):
        cy.claim("a.py", share=["bo"])
    with refused("not_held", "that is ada"):
        bo.claim("a.py", share=["cy"])


def test_the_other_seat_releases_nothing_but_can_take_over(ada, bo):
    ada.claim("a.py", share=["bo"])
    bo.claim(["a.py", "b.py"])

    assert [claim.path for claim in bo.release(["a.py", "b.py"])] == ["b.py"]
    assert bo.warned == ["a.py stays with ada, who shares it with you."]
    assert bo.claim("a.py", "Mine now", take=True)[0].owner == "bo"
    assert shares(ada) == {"a.py": []}


def test_a_claim_in_a_private_thread_is_shared_without_its_reason(ada, bo):
    ada.create_thread("plans", private=True)

    ada.claim("a.py", "The takeover", thread="plans", share=["bo"])

    assert bodies(bo.inbox()) == ["ada shares a.py with bo, who may edit and commit there."]
    assert bo.claim("a.py")[0].reason == ""


def test_the_commit_guard_and_the_radar_respect_it(machine, ada):
    machine.run("guard", "install")
    folder = machine.worktree("other")
    bo = machine.agent("bo", cwd=folder)
    ada.claim("src/")
    ada.claim("src/a.py", share=["bo"])

    def commit(file):
        machine.write({file: "x\n"}, folder)
        machine.git("add", file, cwd=folder)
        return machine.git("commit", "-m", "x", cwd=folder, check=False, AGORA_SESSION="bo")

    assert commit("src/a.py").returncode == 0
    assert bo.radar().collisions == []
    assert "agora claim src/b.py --share bo" in commit("src/b.py").stderr
    assert [(c.kind, c.paths) for c in bo.radar().collisions] == [("claim", ["src/b.py"])]


def test_both_edit_a_shared_file_in_one_checkout(machine):
    machine.clock = time.time
    ada, bo = (Session(machine, id=name).named(name) for name in ("ada", "bo"))
    assert ada.edit("src/a.py") == ""  # which takes a quiet claim
    assert "agora claim src/a.py --share bo" in bo.edit("src/a.py")

    ada.seat.claim("src/", share=["bo"])

    assert bo.edit("src/a.py") == ada.edit("src/a.py") == ""
    assert bo.edit("src/b.py") == ada.edit("src/b.py") == ""


@pytest.mark.parametrize("part", ["Cart", "TestCart::test_sum[a/b]"])
def test_a_part_of_a_file_is_refused(ada, part):
    with refused("bad_path", "whole files.*--share") as caught:
        ada.claim(["b.py", f"src/a.py::{part}"])

    assert caught.value.next.arguments == {"paths": ["b.py", "src/a.py"], "reason": f"Only {part}"}
    assert ada.claims() == []


@pytest.mark.local
def test_a_stored_claim_on_a_part_is_listed_and_released(ada):
    @writes
    def as_an_earlier_release_stored_it(call):
        call.db.write("UPDATE claims SET path = 'a.py::Cart'")

    ada.claim("a.py")
    ada.call(as_an_earlier_release_stored_it)

    assert [claim.path for claim in ada.claims("a.py::Cart")] == ["a.py::Cart"]
    assert [claim.path for claim in ada.release("a.py::Cart")] == ["a.py::Cart"]

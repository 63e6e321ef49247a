"""Bake-offs, decisions, and catching up on them."""

import pytest
from markdown_it import MarkdownIt

from support import bodies, refused

pytestmark = pytest.mark.scenario


def in_force(seat):
    return [decision.id for decision in seat.decisions()]


def test_agreeing_warns_of_unread_messages_and_of_an_earlier_agreement(ada, bo):
    ada.propose("design", "Redis")
    ada.propose("design", "SQLite")
    bo.read("design")
    first = bo.agree("design", "A")
    assert bo.warned == []

    ada.post("design", "SQLite has one writer.")
    bo.agree("design", "B")
    assert bo.warned == [
        "design has messages that you have not read. One may be an objection.",
        f"Your agreement to A counts too, unless you retract {first.id}.",
    ]

    bo.retract(first.id)
    assert [list(found.counted) for found in ada.proposals("design")] == [[], ["bo"]]


def test_only_a_plain_agreement_to_the_current_revision_counts(machine, ada, bo, cy, person):
    ada.propose("design", "Redis")
    assert bo.propose("design", "Postgres").data == {"proposal": "B", "revision": 1}
    bo.agree("design", "a")
    assert ada.propose("design", "Redis, with TLS", revise="A").to == ["bo"]
    cy.agree("design", "A", condition="it is free")
    agreement = person.agree("design", "A")
    ada.post("design", "I agree to A.", reply_to="4")

    first, second = bo.proposals("design")

    assert (first.revision, first.text, first.counted) == (
        2,
        "Redis, with TLS",
        {"sam": agreement.id},
    )
    assert first.not_counted == {
        "ada": "has not agreed",
        "bo": "agreed to revision 1, not the current one",
        "cy": "agreed only on a condition: it is free",
    }
    assert (second.label, second.counted) == ("B", {})
    assert "cy agreed only on a condition" in machine.run("proposals", "design").stdout
    with refused("no_such_proposal", "It has A, B"):
        bo.agree("design", "C")


def test_labels_go_on_past_z(ada, unlimited):
    for _ in range(28):
        ada.propose("design", "Another")

    assert [proposal.label for proposal in ada.proposals("design")][-3:] == ["Z", "AA", "AB"]


@pytest.mark.slow
def test_a_decision_keeps_the_agreements_that_it_counted(ada, bo, cy):
    ada.propose("design", "Redis")
    agreement = bo.agree("design", "A")
    cy.agree("design", "A", condition="it is free")

    ada.decide("design", "It runs already.", adopt="A", open=["Which port?"])
    cy.agree("design", "A")
    ada.propose("design", "Valkey", revise="A")

    (decision,) = cy.decisions()
    assert (decision.adopted, decision.agreed) == ("A", {"bo": agreement.id})
    assert decision.open == ["Which port?"]


def test_a_second_decision_waits_until_its_author_has_read_the_first(ada, bo):
    ada.post("design", "Redis.", type="decide")

    with refused("unread_decision", "ada has decided, in design#1"):
        bo.post("design", "Postgres.", type="decide")

    bo.decide("other", "Tabs.")
    bo.read("design")
    bo.decide("design", "Port 80.")
    assert in_force(ada) == ["design#1", "other#1", "design#2"]


def test_one_decision_stands_for_a_scope_until_it_is_superseded(machine, ada, bo):
    words = ("-m", "Redis.", "--scope", "Session  store")
    machine.run("post", "design", "--type", "decide", *words, AGORA_SESSION="ada")
    bo.read("design")
    for thread in ("design", "other"):
        with refused("already_decided"):
            bo.decide(thread, "Postgres.", scope="session store")

    second = bo.decide("design", "Postgres.", supersedes="1")

    assert (in_force(ada), second.to, second.data["scope"]) == (
        ["design#2"],
        ["ada"],
        "Session store",
    )
    with refused("not_in_force", "superseded, by design#2"):
        ada.decide("design", "Files.", supersedes="design#1")
    assert [d.state for d in ada.decisions(all=True)] == ["superseded", "in force"]


def test_a_private_decision_neither_shows_nor_blocks_nor_supersedes(ada, bo):
    ada.create_thread("plans", private=True)
    ada.decide("plans", "Sell.", scope="future", paths=["a.py"])

    assert bo.decisions() == bo.digest().decisions == bo.why("a.py").decisions == []
    bo.decide("design", "Grow.", scope="future")
    with refused("other_thread"):
        ada.decide("plans", "Sell after all.", supersedes="design#1")


def test_two_seats_deciding_at_once_leave_one_decision(machine, ada, bo):
    for round in range(5):
        both = [
            machine.start("decide", f"t{round}", "-m", "Mine.", AGORA_SESSION=seat)
            for seat in ("ada", "bo")
        ]
        assert sorted(process.wait(60) for process in both) == [0, 1]

    assert len(ada.decisions()) == 5


def test_a_soft_decision_lands_by_itself(ada, bo, clock):
    bo.decide("design", "Files.", scope="store")
    pending = ada.decide("design", "Redis.", supersedes="design#1", within=600)
    assert (pending.to, in_force(bo)) == (["bo"], ["design#1"])
    assert [d.state for d in bo.digest().decisions] == ["in force", "pending"]

    clock.advance(minutes=10)

    with refused("not_pending"):
        bo.object_to(pending.id, "Too late.")
    assert in_force(bo) == [pending.id]
    assert bodies(ada.inbox()) == ["design#2 is now in force: nobody objected."]


def test_an_objection_stops_it(ada, bo, clock):
    pending = ada.decide("design", "Redis.", scope="store", within=600)
    bo.read("design")
    with refused("already_decided"):
        bo.decide("design", "Files.", scope="store")

    assert bo.object_to(pending.id, "Not in staging.").to == ["ada"]

    clock.advance(hours=1)
    assert in_force(ada) == []
    assert bo.decide("design", "Files.", scope="store").seq == 3


def test_the_close_can_be_reserved_and_handed_on(ada, bo, cy, person, clock):
    ada.post("design", "Which store?")
    cy.decide("design", "Mine.", within=60)
    with refused("not_owner"):
        bo.reserve_close("design")

    ada.reserve_close("design", "bo")

    with refused("close_reserved", "reserved for bo"):
        ada.post("design", "Redis.", type="decide")
    clock.advance(60)
    decision = bo.decide("design", "Redis.")
    assert in_force(bo) == [decision.id]
    with refused("close_reserved"):
        cy.decide("other", "Files.", supersedes=decision.id)
    person.reserve_close("design")
    with refused("operator_only"):
        ada.reserve_close("design", lift=True)
    person.reserve_close("design", lift=True)
    assert cy.decide("design", "Files.", supersedes=decision.id)


def test_a_retracted_decision_is_no_longer_in_force(ada, bo):
    ada.retract(ada.decide("design", "Redis.", scope="store").id)

    assert bo.decide("design", "Files.", scope="store").id == in_force(bo)[0]


def test_why_and_digest(machine, ada, bo):
    machine.write({"src/auth/login.py": ""})
    words = ("-m", "Redis.", "--path", "auth", "--path", "*.toml")
    machine.run("decide", "design", *words, cwd=machine.repo / "src", AGORA_SESSION="ada")
    ada.decide("design", "Tabs.")
    bo.claim("src/**/login.py", thread="design")
    bo.claim("docs/")
    bo.post("design", "Which port?", to=["ada"], type="ask")

    machine.run("prove", "tests", "--", "true", AGORA_SESSION="bo")
    bo.open_vote("design", "Which?", ["this", "that"])

    why = machine.run("why", "src/auth/login.py", "--json").json
    digest = bo.digest("design")

    assert [d["paths"] for d in why["decisions"]] == [["src/auth/", "src/*.toml"]]
    assert [c["owner"] for c in why["claims"]] == ["bo"]
    assert [proof["id"] for proof in why["proofs"]] == ["tests#1"]
    assert "passed on tree" in machine.run("why", "src").stdout
    assert bo.why("README.md") == ([], [], [])
    assert [vote.question for vote in digest.votes] == ["Which?"]
    assert (len(digest.questions), len(digest.decisions), len(digest.claims)) == (1, 2, 1)
    assert "Which port?" in machine.run("digest").stdout


def test_export_writes_madr_files_and_keeps_them_true(machine, ada, bo):
    ada.propose("design", "Redis")
    bo.propose("design", "Postgres")
    bo.agree("design", "A")
    first = ada.decide("design", "# It runs\n<script>", scope="Session <store>", adopt="A")
    ada.propose("design", "Valkey", revise="A")

    machine.run("decisions", "--export", "docs/adr")

    file = machine.repo / "docs/adr/0001-session-store.md"
    _, front, body = file.read_text().split("---\n", 2)
    html = MarkdownIt().render(body)
    assert 'status: "accepted"\n' in front
    assert 'decision-makers: ["ada", "bo"]' in front
    for section in ("Context and Problem Statement", "Considered Options", "Decision Outcome"):
        assert f"<h2>{section}</h2>" in html
    assert (html.count("<h1>"), "<script>" in html, "<store>" in html) == (1, False, False)
    assert ("Redis" in html, "Postgres" in html, "Valkey" in html) == (True, True, False)

    second = ada.decide("design", "Files.", supersedes=first.id)
    assert len(ada.export_decisions("docs/adr")) == 2
    assert f'status: "superseded by {second.id}"' in file.read_text()

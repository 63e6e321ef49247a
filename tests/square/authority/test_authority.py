"""Delegates, kicks and bans, and the alert about an operator that posts like a machine."""

import pytest

from support import bodies, refused
from support.terminal import CTRL_D, ENTER, Terminal

pytestmark = pytest.mark.scenario


def events(client, name, thread="square"):
    return [m for m in client.read(thread).messages if m.data.get("event") == name]


def test_a_grant_is_the_admins_and_expires_on_the_chain(machine, person, ada, bo, clock):
    with refused("admin_only"):
        ada.delegate("ada", ["ruling"])
    machine.client().delegate("ada", "Moderation, ruling", ttl=600)  # an admin without a seat

    assert bo.delegations() == [("ada", ["ruling", "moderation"], clock.now + 600)]
    me = ada.whoami()
    assert (me.kinds, me.powers) == (["member", "delegate"], ["ruling", "moderation"])
    with refused("operator_only"):
        ada.post("design", "Stop.", critical=True)
    with refused("admin_only"):
        ada.delegate("bo", ["ruling"])

    clock.advance(600)
    with refused("not_moderator"):
        ada.kick("bo", "Noise.")
    assert bo.delegations() == []
    assert [event.to for event in events(bo, "delegation_expired")] == [["ada"]]
    assert bo.ledger("square").verified


def test_bad_grants_are_refused(person, ada):
    with refused("bad_power", "Did you mean ruling"):
        person.delegate("ada", ["rulling"])
    with refused("bad_power"):
        person.delegate("ada", [])
    with refused("bad_duration"):
        person.delegate("ada", ["ruling"], ttl=0)
    with refused("is_operator"):
        person.delegate("sam", ["ruling"])
    with refused("not_a_delegate"):
        person.undelegate("ada")


DEEDS = {
    "decide": ("ruling", "close_reserved", lambda c: c.decide("design", "Redis.")),
    "resolve": ("ruling", "not_author", lambda c: c.resolve("design#1")),
    "close": ("ruling", "not_chair", lambda c: c.close_vote("design#2", force=True)),
    "release": ("operational", "not_held", lambda c: c.release(["a.py"])),
    "phase": ("operational", "not_steward", lambda c: c.set_phase("design", "review")),
    "sla": ("operational", "not_owner", lambda c: c.set_sla("design", 60)),
    "archive": ("operational", "not_owner", lambda c: c.archive_thread("old")),
    "retract": ("moderation", "not_author", lambda c: c.retract("old#1")),
    "kick": ("moderation", "not_moderator", lambda c: c.kick("bo", "Noise.")),
}


@pytest.mark.parametrize("deed", DEEDS)
def test_each_deed_takes_its_own_power(person, ada, bo, deed):
    power, code, do = DEEDS[deed]
    bo.post("design", "Redis?", type="ask", to=["sam"])
    bo.open_vote("design", "Which?", ["a", "b"])
    bo.reserve_close("design")
    bo.set_phase("design", "draft")
    bo.post("old", "Done.")
    bo.claim(["a.py"])

    person.delegate("ada", list({"ruling", "operational", "reporting", "moderation"} - {power}))
    with refused(code):
        do(ada)
    person.delegate("ada", [power])
    assert do(ada)
    if deed == "close":
        assert "CLOSED EARLY BY A DELEGATE" in events(bo, "vote_result", "design")[0].body


def test_a_reporting_delegate_hears_of_escalations(person, ada, bo, cy, clock):
    person.delegate("cy", ["reporting"])
    ada.post("design", "Redis?", type="ask", to=["bo"])
    clock.advance(hours=2)

    assert events(cy, "escalated", "design")[-1].to == ["ada", "sam", "cy"]


def test_moderation_stops_at_operators_and_delegates(person, ada, bo, cy):
    person.delegate("ada", ["moderation"])
    person.delegate("bo", ["reporting"])
    for message in (person.post("design", "Mine."), bo.post("design", "Mine too.")):
        with refused("not_author"):
            ada.retract(message.id)
    with refused("not_author"):
        ada.retract("square#1")
    with refused("is_operator"):
        ada.ban("sam", "Coup.")
    with refused("not_moderator", "bo is a delegate"):
        ada.kick("bo", "Rival.")

    person.ban("cy", "Spam.")
    with refused("not_moderator", "Only an operator"):
        ada.unban("cy")
    with refused("already_banned"):
        person.kick("cy", "Spam.")


def test_a_kick_shuts_the_square_frees_claims_and_runs_out(person, ada, bo, clock):
    bo.claim(["a.py"])
    ada.post("design", "Redis?", type="ask", to=["bo"])
    person.kick("bo", "Flooding.")

    clock.advance(minutes=5)
    for call in (bo.inbox, bo.read, bo.roster, lambda: bo.post("design", "But")):
        with refused("blocked", "kicked from the square for another 10 min. It lifts by itself"):
            call()
    assert bo.whoami().blocks == bo.blocks() == ada.blocks()
    assert [(b.handle, b.by, b.reason) for b in ada.blocks()] == [("bo", "sam", "Flooding.")]
    assert ada.claims() == []
    assert "bo is kicked for 15 min" in bodies(ada.inbox())[0]
    ada.post("design", "And Postgres?", type="ask", to=["bo"])
    assert "bo is blocked" in ada.warned[-1]

    clock.advance(minutes=10)
    assert len(bo.owed().owed) == 2
    assert "has run out" in bodies(bo.inbox())[-1]


@pytest.mark.local
def test_a_ban_follows_the_session(machine, person, ada, bo):
    person.ban("bo", "Spam.")
    renamed = machine.client("bo2", env={"AGORA_SESSION": "bo"})

    with refused("blocked", "no end. It lifts when an operator runs `agora unban`"):
        bo.join("fresh")
    with refused("blocked", "under any handle"):
        renamed.read()
    machine.client(env={"AGORA_SESSION": "other"}).join("bo", take=True)
    assert bo.whoami().handle is None  # so its session is now a guest
    with refused("blocked"):
        bo.read()
    assert "fresh" not in [seat.handle for seat in ada.roster()]

    person.unban("bo")
    assert bo.join("fresh").handle == "fresh"


@pytest.mark.local
def test_a_threads_ban_hides_it_from_a_new_handle_in_the_session(machine, ada, bo):
    ada.post("design", "Redis it is.")
    ada.post("lunch", "Redis for lunch.")
    ada.ban("bo", "Spam.", thread="design")
    renamed = machine.client("bo2", env={"AGORA_SESSION": "bo"})
    renamed.whoami()
    ada.post("design", "Redis, bo2?", to=["bo2"])

    assert bodies(renamed.inbox()) == []
    assert bodies(renamed.search("Redis")) == ["Redis for lunch."]
    assert "design" not in {message.thread for message in renamed.read().messages}
    assert "design" not in [thread.name for thread in renamed.threads()]

    ada.unban("bo", thread="design")
    assert bodies(renamed.inbox()) == ["Redis, bo2?"]


def test_a_ban_spares_the_others_in_the_worktree(machine, person):
    stuck, named = machine.client(), machine.client("script")
    stuck.join("worker")
    sam = machine.client(terminal=True, acting_as="sam")  # or it would be worker too
    sam.ban("worker", "Spam.")

    with refused("blocked"):
        stuck.join("fresh")
    assert named.post("design", "Still here.").author == "script"
    assert sam.unban("worker")


def test_an_owner_blocks_in_its_own_thread_alone(ada, bo, cy):
    ada.post("design", "Zebra?", type="ask", to=["bo"])
    cy.post("other", "Hello.")
    with refused("not_moderator"):
        ada.kick("bo", "Noise.")
    with refused("not_moderator"):
        ada.kick("bo", "Noise.", thread="other")
    with refused("no_reason"):
        ada.kick("bo", " ", thread="design")
    ada.kick("bo", "Noise.", thread="design")

    for call in (
        lambda: bo.read("design"),
        lambda: bo.read("design#1"),
        lambda: bo.post("design", "But"),
        lambda: bo.search("zebra", thread="design"),
        lambda: bo.feed("design"),
        lambda: bo.ledger("design"),
    ):
        with refused("blocked", "kicked from design"):
            call()
    assert bo.whoami().unread == 1
    assert bodies(bo.inbox(unread=True)) == ["ada kicked bo from design for 15 min."]
    everything = [bo.read(), bo.inbox(), bo.search("zebra"), bo.feed(cursor=0), bo.digest()]
    assert "Zebra" not in repr([*everything, bo.owed()])
    assert bo.post("other", "Fine.")

    ada.unban("bo", thread="design")
    assert "Zebra?" in bodies(bo.inbox(unread=True))


def test_a_block_does_not_name_a_private_thread_to_outsiders(ada, bo, cy):
    ada.create_thread("merger", private=True)
    ada.invite_to_thread("merger", ["bo"])
    ada.ban("bo", "Leaked the price.", thread="merger")

    assert [(b.handle, b.scope, b.thread) for b in cy.blocks()] == [("bo", "thread", None)]
    assert "price" not in repr([cy.blocks(), cy.read()])
    assert "merger" not in repr([cy.blocks(), cy.read()])
    assert [(b.thread, b.reason) for b in bo.blocks()] == [("merger", "Leaked the price.")]


def test_a_ban_ends_debts_and_is_not_waited_for(person, ada, bo, cy, clock):
    ada.post("design", "Redis?", to=["bo"], default="Redis", within=60)
    ada.post("design", "Tests?", to=["bo", "cy"], type="ask")
    vote = ada.open_vote("design", "Which?", ["a", "b"], voters=["bo", "cy"], quorum=1)
    cy.cast_vote(vote.id, "a")

    person.kick("bo", "Spam.")
    assert ada.show_vote(vote.id).waiting == ["bo"]
    person.ban("bo", "More spam.")

    closed = ada.show_vote(vote.id)
    assert (closed.outcome, closed.roll_call) == ("a", {"bo": None, "cy": ["a"]})
    assert [(o.id, o.debtor) for o in ada.owed().waiting] == [
        ("design#1", None),
        ("design#2", "cy"),
    ]
    assert "bo" not in ada.open_vote("design", "Next?", ["a", "b"]).voters
    clock.advance(hours=1)
    assert len(events(ada, "defaulted", "design")) == 1
    assert [block.until for block in ada.blocks()] == [None]


def test_a_burst_of_operator_posts_raises_one_alert(person, ada, clock, unlimited):
    def post(client, count, gap):
        for _ in range(count):
            client.post("design", "Go.")
            clock.advance(gap)
        return len(events(ada, "operator_burst"))

    assert post(ada, 8, 0) == 0
    assert post(person, 8, 4) == 0
    clock.advance(20)
    assert post(person, 5, 2) == 0
    assert post(person, 1, 2) == 1
    assert post(person, 20, 2) == 1
    clock.advance(20)
    assert post(person, 6, 0) == 2
    alert = person.inbox().messages[0]
    assert (alert.body[:23], alert.to) == ("OPERATOR-KEY BURST: sam", ["sam"])


@pytest.mark.slow
def test_the_commands(machine, ada, bo):
    machine.run("delegate", "ada", "--powers", "ruling,moderation", "--for", "2h")
    assert "ada | ruling, moderation | 2 h" in machine.run("delegations").stdout
    machine.run("kick", "bo", "-m", "\x1b[2JNoise", AGORA_SESSION="ada")

    refusal = machine.run("inbox", "--json", code=1, AGORA_SESSION="bo").json["error"]
    assert (refusal["code"], refusal["next"]) == ("blocked", "agora blocks")
    assert "bo is kicked from the square" in machine.run("whoami", AGORA_SESSION="bo").stdout
    assert "| ada | \\x1b[2JNoise" in machine.run("blocks", AGORA_SESSION="bo").stdout
    machine.run("ban", "bo", "-m", "Noise")
    assert "next: agora unban bo" in machine.run("kick", "bo", "-m", "Noise", code=1).stderr
    machine.run("unban", "bo")
    machine.run("undelegate", "ada")
    assert (bo.blocks(), bo.delegations()) == ([], [])


@pytest.mark.slow
def test_a_person_blocks_from_a_chat(machine, ada, bo, cy):
    ada.post("design", "Hello.")
    with Terminal(machine, "chat", "design") as sam:
        sam.until(lambda: sam.line.endswith("›"))
        for line in (
            "/kick bo --thread design --for 1h Calm down.",
            "/ban cy Spam.",
            "/ban ada Oh",
        ):
            sam.type(line + ENTER)
        sam.type("/unban ada" + ENTER + CTRL_D)
        assert sam.ends() == 0

    assert [(b.handle, b.thread, b.reason) for b in ada.blocks()] == [
        ("bo", "design", "Calm down."),
        ("cy", None, "Spam."),
    ]
    assert ada.blocks()[0].until > machine.clock.now + 3500


@pytest.mark.parametrize("words", ["post design -m hi", "inbox --unread"])
def test_a_post_and_an_inbox_load_only_the_gate(machine, ada, words):
    done = machine.run(*words.split(), AGORA_SESSION="ada", PYTHONPROFILEIMPORTTIME="1")

    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    folders = ("agora.square.authority.", "agora.square.seats.")
    mine = {name.rpartition(".")[2] for name in loaded if name.startswith(folders)}
    assert mine <= {"gate", "identity", "rate_limit", "recent", "settings"}
    assert "identity" in mine


def test_a_refusal_names_the_delegates_who_could(person, ada, bo, cy):
    ask = ada.post("design", "Redis?", type="ask", to=["bo"])
    ada.set_phase("design", "draft")
    vote = ada.open_vote("design", "Where?", ["redis", "sqlite"])

    with refused("not_author", "Only ada, a delegate with ruling or an operator"):
        bo.resolve(ask.id)
    with refused("not_chair", "a delegate with ruling"):
        bo.close_vote(vote.id)
    with refused("not_steward", "a delegate with operational"):
        bo.set_phase("design", "review")
    with refused("not_owner", "a delegate with operational"):
        bo.set_sla("design", 60)
    with refused("not_author", "a delegate with moderation"):
        bo.retract(ask.id)
    with refused("not_author", "Only sam or an operator"):
        bo.retract(person.post("design", "Hello.").id)

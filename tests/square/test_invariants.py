"""Random histories of asks, claims and votes on a moving clock, against a model of the rules."""

from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from agora.square.talk.ledger import broken_chains

from support import Machine, refused

SEATS = ("ada", "bo", "cy")
THREADS = ("design", "build")
SLA = 100
# The files that each pattern holds. Any two that overlap at all share one of these.
FILES = {
    "src/a.py": {"src/a.py"},
    "src/b.md": {"src/b.md"},
    "docs/c.md": {"docs/c.md"},
    "src/*.py": {"src/a.py"},
    "src/": {"src/a.py", "src/b.md"},
    "**/*.md": {"src/b.md", "docs/c.md"},
}

seats = st.sampled_from(SEATS)
some_seats = st.lists(seats, min_size=1, unique=True)
threads = st.sampled_from(THREADS)
# Round lengths, so that the clock often stops exactly on a deadline.
lengths = st.sampled_from([50, 100, 150, 250])
picks = st.integers(0, 5)


@dataclass
class Ask:
    id: str
    asker: str
    debts: set  # of (debtor, part); part 0 is the whole
    asked_at: float
    default_at: float


@dataclass
class Vote:
    id: str
    chair: str
    voters: list
    closes_at: float
    seen: int = 0
    choices: dict = field(default_factory=dict)
    open: bool = True

    def outcome(self):
        counts = Counter(self.choices.values())
        if 2 * len(self.choices) <= len(self.voters):
            return "no quorum"
        return (
            "tie" if counts["yes"] == counts["no"] else max(("yes", "no"), key=counts.__getitem__)
        )


def recent(items, pick):
    return items[-1 - pick % len(items)]


class Square(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = TemporaryDirectory()
        self.machine = Machine(Path(self.folder.name))
        self.clock = self.machine.clock
        self.clock.now = 1_800_000_000.0  # whole, so that sums are exact
        self.guest = self.machine.client()
        self.guest.set_setting("rate_per_minute", 0)
        self.guest.set_setting("sla", SLA)
        self.seat = {handle: self.machine.agent(handle) for handle in SEATS}
        self.asks, self.votes = [], []
        self.claims = {}  # pattern: (owner, until)
        self.published = set()  # (event, the message that it answers, step)

    def teardown(self):
        self.machine.close()
        self.folder.cleanup()

    @rule(by=seats, to=some_seats, thread=threads, parts=st.booleans(), within=st.none() | lengths)
    def ask(self, by, to, thread, parts, within):
        to = [seat for seat in to if seat != by] or [SEATS[SEATS.index(by) - 1]]
        questions = ["Where?", "When?"] if parts else []
        default = within and "Redis"
        sent = self.seat[by].post(
            thread, "Well?", type="ask", to=to, questions=questions, default=default, within=within
        )
        debts = {(seat, part) for seat in to for part in ((1, 2) if parts else (0,))}
        now = self.clock.now
        self.asks.append(Ask(sent.id, by, debts, now, now + (within or float("inf"))))

    @precondition(lambda self: self.asks)
    @rule(by=seats, pick=picks, how=st.sampled_from(["reply", "decline", "note", "read"]))
    def respond(self, by, pick, how):
        ask = recent(self.asks, pick)
        if how == "read":
            self.seat[by].read(ask.id)
            return
        self.seat[by].post(
            ask.id.partition("#")[0],
            "So.",
            reply_to=ask.id,
            type="note" if how == "note" else "reply",
            decline=how == "decline",
        )
        if how != "note":
            ask.debts = {debt for debt in ask.debts if debt[0] != by}

    @precondition(lambda self: any(ask.debts for ask in self.asks))
    @rule(pick=picks)
    def settle_one_debt(self, pick):
        ask = recent([ask for ask in self.asks if ask.debts], pick)
        by, part = recent(sorted(ask.debts), pick)
        thread = ask.id.partition("#")[0]
        self.seat[by].post(thread, "So.", reply_to=ask.id, answers=[part] if part else [])
        ask.debts.remove((by, part))

    @precondition(lambda self: self.asks)
    @rule(by=seats, pick=picks)
    def resolve(self, by, pick):
        ask = recent(self.asks, pick)
        fault = "not_author" if by != ask.asker else "" if ask.debts else "not_open"
        with refused(fault) if fault else nullcontext():
            self.seat[by].resolve(ask.id)
            ask.debts.clear()

    @rule(
        by=seats,
        paths=st.lists(st.sampled_from(list(FILES)), min_size=1, max_size=2, unique=True),
        ttl=lengths,
        take=st.booleans(),
    )
    def claim(self, by, paths, ttl, take):
        wanted = set().union(*(FILES[path] for path in paths))
        in_the_way = [p for p, (seat, _) in self.claims.items() if seat != by and FILES[p] & wanted]
        with refused("already_claimed") if in_the_way and not take else nullcontext():
            self.seat[by].claim(paths, "Work", ttl=ttl, take=take)
            self.claims = {p: held for p, held in self.claims.items() if p not in in_the_way}
            self.claims |= dict.fromkeys(paths, (by, self.clock.now + ttl))

    @precondition(lambda self: self.claims)
    @rule(by=seats)
    def release(self, by):
        self.seat[by].release()
        self.claims = {path: held for path, held in self.claims.items() if held[0] != by}

    @precondition(lambda self: sum(vote.open for vote in self.votes) < 2)
    @rule(by=seats, voters=some_seats, thread=threads, length=lengths)
    def open_vote(self, by, voters, thread, length):
        sent = self.seat[by].open_vote(
            thread, "So?", ["yes", "no"], voters=voters, closes_in=length
        )
        self.votes.append(Vote(sent.id, by, voters, self.clock.now + length))

    @precondition(lambda self: self.votes)
    @rule(
        by=seats,
        pick=picks,
        choices=st.lists(st.sampled_from(["yes", "no", "abstain", "what"]), min_size=1, max_size=3),
    )
    def cast(self, by, pick, choices):
        vote = recent(self.votes, pick)
        for choice in choices[: 10 - vote.seen]:  # no voter reaches the limit on ballots
            fault = "vote_closed" if not vote.open else "not_a_voter" * (by not in vote.voters)
            vote.seen += not fault
            fault = fault or "unreadable_ballot" * (choice == "what")
            with refused(fault) if fault else nullcontext():
                self.seat[by].cast_vote(vote.id, choice)
                vote.choices[by] = choice
            if len(vote.choices) == len(vote.voters):
                self.close(vote)

    @precondition(lambda self: self.votes)
    @rule(pick=picks, retract=st.booleans())
    def end_vote(self, pick, retract):
        vote = recent(self.votes, pick)
        if not retract:
            self.seat[vote.chair].close_vote(vote.id, force=True)
        else:
            self.seat[vote.chair].retract(vote.id)
            vote.choices = {} if vote.open else vote.choices
        self.close(vote)

    @rule(seconds=st.sampled_from([1, 49, 50, 100, 300]))
    def wait(self, seconds):
        self.clock.advance(seconds)
        now = self.clock.now
        self.claims = {path: held for path, held in self.claims.items() if held[1] > now}
        for vote in self.votes:
            if vote.closes_at <= now:
                self.close(vote)
        for ask in (ask for ask in self.asks if ask.debts):
            for step in (1, 2):
                if (due := ask.asked_at + step * SLA) <= now and due < ask.default_at:
                    self.published.add(("escalated", ask.id, step))
            if ask.default_at <= now:
                self.published.add(("defaulted", ask.id, None))
                ask.debts.clear()

    def close(self, vote):
        vote.open = False
        self.published.add(("vote_result", vote.id, None))

    @invariant()
    def debts_are_the_model_s(self):
        debts = [(a.id, a.asker, *debt) for a in self.asks for debt in a.debts]
        for handle, seat in self.seat.items():
            owed, waiting = (
                sorted((o.id, o.asker, o.debtor, part) for o in side for part in o.parts or [0])
                for side in seat.owed()
            )
            assert owed == sorted(debt for debt in debts if debt[2] == handle)
            assert waiting == sorted(debt for debt in debts if debt[1] == handle)

    @invariant()
    def claims_neither_overlap_nor_outlive_their_time(self):
        live = self.guest.claims()
        assert all(claim.until > self.clock.now for claim in live)
        for one, other in combinations(live, 2):
            assert one.owner == other.owner or not FILES[one.path] & FILES[other.path]
        assert {claim.path: (claim.owner, claim.until) for claim in live} == self.claims

    @invariant()
    def every_ballot_is_counted_or_rejected(self):
        for vote in self.votes:
            shown = self.guest.show_vote(vote.id)
            assert shown.ballots_seen == shown.ballots_counted + shown.ballots_rejected
            assert (shown.ballots_seen, shown.ballots_counted) == (vote.seen, len(vote.choices))
            assert shown.outcome == (None if vote.open else vote.outcome())

    @invariant()
    def what_falls_due_is_published_once(self):
        found = Counter(
            (message.data["event"], message.reply_to, message.data.get("step"))
            for message in self.guest.read(limit=10_000).messages
            if message.data.get("event") in ("escalated", "defaulted", "vote_result")
        )
        assert found == Counter(self.published)

    @invariant()
    def every_chain_verifies(self):
        assert self.guest.call(broken_chains) == []


TestSquare = pytest.mark.slow(Square.TestCase)
TestSquare.settings = settings(max_examples=15, stateful_step_count=40)

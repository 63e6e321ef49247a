"""Obligations, proposals and decisions as text."""

from agora.durations import ago, last_here, spoken
from agora.square.deciding.decisions import Decision
from agora.square.deciding.obligations import Obligation, Owed
from agora.square.deciding.proposals import Proposal
from agora.square.talk.digests import Digest, Why, most_relevant
from agora.text import one_line
from agora.views import claims, votes
from agora.views.tables import Table, older
from agora.views.transcript import verdict


def owed(found: Owed, now: float) -> list[Table]:
    mine = ((_part(o), o.asker, _asked(o, now), o.text) for o in found.owed)
    return [
        Table(("you owe", "to", "asked", "question"), mine, "You owe nothing."),
        _questions("you wait for", found.waiting, now, "You wait for nothing."),
    ]


def proposals(found: list[Proposal]) -> Table:
    def row(p: Proposal) -> tuple[str, ...]:
        others = "; ".join(f"{seat} {one_line(why, 120)}" for seat, why in p.not_counted.items())
        label = f"{p.label}, revision {p.revision} ({p.id})"
        return label, p.author, one_line(p.text or "(retracted)"), ", ".join(p.counted), others

    columns = ("proposal", "by", "text", "counted", "not counted")
    return Table(columns, map(row, found), "No proposals.", widest=2000)


def decisions(found: list[Decision], now: float, shown: int | None = None) -> Table:
    """List the latest `shown` decisions, the newest first."""
    return _decisions(found[::-1][:shown], now, older("decisions", found, shown))


def _decisions(found: list[Decision], now: float, left_out: str = "") -> Table:
    def row(d: Decision) -> tuple[str, ...]:
        state = f"lands in {spoken(d.lands_at - now)}" if d.state == "pending" else d.state
        adopted = f"Adopts {d.adopted} (agreed: {', '.join(d.agreed) or 'nobody'}). "
        text = f"{adopted if d.adopted else ''}{d.text}"
        return d.id, d.author, state, d.scope or "", text, " ".join(d.paths), "; ".join(d.open)

    columns = ("decision", "by", "state", "scope", "text", "paths", "left open")
    return Table(columns, map(row, found), "No decisions.", left_out=left_out)


def digest(found: Digest, now: float, repo: str, shown: int | None = None) -> list[Table]:
    asks = ((_part(o), o.asker, _debtor(o, now), _asked(o, now), o.text) for o in found.questions)
    columns = ("open question", "by", "to", "asked", "question")
    return [
        Table(columns, [*asks][::-1], "No open questions."),
        decisions(found.decisions, now, shown),
        claims.table(found.claims, now, repo),
        votes.table(found.votes, now),
    ]


def why(found: Why, paths: list[str], now: float, repo: str) -> list[Table]:
    runs = (
        (m.id, m.author, verdict(proof), ago(now - m.created_at), proof["command"])
        for m in found.proofs
        for proof in [m.data["proof"]]
    )
    proofs = Table(("proof", "by", "result", "when", "command"), runs, "No proofs.")
    decided = _decisions(most_relevant(found.decisions, paths), now)
    return [decided, claims.table(found.claims, now, repo), proofs]


def _questions(title: str, found: list[Obligation], now: float, empty: str) -> Table:
    rows = ((_part(o), _debtor(o, now), _asked(o, now), o.text) for o in found)
    return Table((title, "from", "asked", "question"), rows, empty)


def _part(o: Obligation) -> str:
    return f"{o.id} part {','.join(map(str, o.parts))}" if o.parts else o.id


def _debtor(o: Obligation, now: float) -> str:
    if o.seen_at is None:
        return "anyone"
    seen = "has" if o.seen else "has not"
    return f"{o.debtor} ({seen} seen it; last here {last_here(o.seen_at, now)})"


def _asked(o: Obligation, now: float) -> str:
    notes = [
        ago(now - o.asked_at),
        *(["blocking"] if o.blocking else []),
        *(["overdue"] if o.escalations else []),
        *([f"default in {spoken(o.default_at - now)}"] if o.default_at else []),
    ]
    return ", ".join(notes)

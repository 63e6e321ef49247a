"""Run a debate's steps in order: the votes, cross-questions, challenge and tie-break.

The order depends only on the plan and the turns, so resuming a debate replays it.
"""

from collections.abc import Iterator
from typing import Any

from agora.debate import framing, shapes, speeches
from agora.debate.evidence import Sources
from agora.debate.minutes import (
    Answer,
    Challenge,
    Challenges,
    Claim,
    Exchange,
    Minutes,
    Position,
    Question,
    Round,
    TieBreak,
    shuffled,
)
from agora.debate.plan import ADVOCATE, MEMBERS, OPTIONS, Frame
from agora.debate.prompts import FALLACIES, Reading, member, prompt
from agora.speakers.rounds import Request, Rounds, saved
from agora.square.deciding.consensus import PARTIAL, consensus, contenders
from agora.square.deciding.counting import NO_QUORUM

ROUNDS = 3
ROUNDS_IN_HELL = 8


class Committee:
    def __init__(self, minutes: Minutes, rounds: Rounds, sources: Sources) -> None:
        self.minutes = minutes
        self.plan = minutes.plan
        self.rounds = rounds
        self.sources = sources

    def frame(self) -> None:
        if not self.minutes.frame.complete:
            request = framing.request(self.plan.frame, self.plan.planner)
            (turn,) = self.rounds.take("Drafting the options", [request])
            drafted = saved(turn.id, turn.answer, Frame, lambda f: f.complete).options
            self.minutes.frame = self.plan.frame.model_copy(update={"options": drafted})

    def deliberate(self) -> None:
        minutes = self.minutes
        self._vote("Round 1")
        while not (ended := self._reason_to_end()):
            self._cross_question()
            self._vote(f"Round {len(minutes.rounds) + 1}")
        minutes.ended = ended
        if minutes.consensus.level == NO_QUORUM:
            return
        if minutes.rounds[-1].disputed:  # the final vote is then the one that answers it
            self._cross_question()
        self._challenge()
        self._vote("Final vote")
        if minutes.consensus.level == PARTIAL and not self.plan.hell:
            self._break_tie()

    def _reason_to_end(self) -> str:
        held = self.minutes.rounds
        if self.minutes.consensus.level == NO_QUORUM:
            return "too few members were heard"
        if self.minutes.agreed and not held[-1].disputed:
            return "enough members agreed"
        if len(held) == (ROUNDS_IN_HELL if self.plan.hell else ROUNDS):
            return "no more rounds are allowed"
        if not self.plan.hell and held[1:] and held[-1].choices == held[-2].choices:
            return "no vote had changed"
        return ""

    def _vote(self, title: str) -> None:
        minutes, roles = self.minutes, self.plan.roles
        requests = [position_request(minutes, self.sources, role, title) for role in roles]
        turns = dict(zip(roles, self.rounds.take(title, requests), strict=True))
        positions = {
            r: saved(t.id, t.answer, Position, minutes.admits) for r, t in turns.items() if t.answer
        }
        ids = minutes.frame.ids
        rankings = [
            tuple(ids.index(id) for id in (position.choice, position.second_choice) if id)
            for position in positions.values()
        ]
        found = consensus(ids, rankings, len(roles))
        missing = {role: turn.missing for role, turn in turns.items() if not turn.answer}
        messages = {role: turn.id for role, turn in turns.items()}
        round = Round(title, positions, missing, messages, found, [], disputed=False)
        minutes.rounds.append(round := round._replace(disputed=self._is_disputed(round)))
        said = f"{title}: {speeches.count(found)}; {speeches.standing(round)}"
        self.rounds.note(f"{len(minutes.rounds)} count", f"{said}.")
        self.rounds.progress(said)

    def _is_disputed(self, round: Round) -> bool:
        """Return whether a new round's votes differ, other than as they did before questioning."""
        minutes = self.minutes
        return (
            self.plan.questions_every_split
            and minutes.challenges is None
            and round.consensus.level != NO_QUORUM
            and len(set(round.choices.values())) > 1
            and not (minutes.rounds and minutes.rounds[-1].choices == round.choices)
        )

    def _cross_question(self) -> None:
        """Let each member question a reason of those who chose otherwise.

        Each asker sees the answers given so far.
        """
        number, last = len(self.minutes.rounds), self.minutes.rounds[-1]
        cards = shuffled(range(1, MEMBERS[-1] + 1), self.plan.seed, "questions", number)
        for (asker, choice), card in zip(last.choices.items(), cards, strict=False):
            others = {role: p for role, p in last.positions.items() if p.choice != choice}
            authors = {claim.id: role for role, p in others.items() for claim in p.reasons}
            if authors and (asked := self._question(asker, choice, set(authors))):
                author = authors[asked.claim]
                answer = self._answer(asker, asked, author)
                last.exchanges.append(Exchange(f"q{number}{card}", asker, asked, author, answer))

    def _question(self, role: str, choice: str, disputed: set[str]) -> Question | None:
        reading = Reading(self.minutes, f"{len(self.minutes.rounds)} question of {role}")
        targets = [claim for claim in reading.claims if claim in disputed]
        task = prompt(
            "question", choice=choice, targets=", ".join(targets), material=reading.material()
        )

        def keep(said: Any) -> tuple[Question, str]:
            asked = Question(claim=said.claim, question=said.question)
            return asked, speeches.question(asked)

        request = Request(
            reading.key, role, member(self.plan, role, task), shapes.question(targets), keep
        )
        (turn,) = self.rounds.take(f"Cross-question from {role}", [request])
        if not turn.answer:
            return None
        return saved(turn.id, turn.answer, Question, lambda asked: asked.claim in disputed)

    def _answer(self, asker: str, asked: Question, role: str) -> Answer | None:
        reading = Reading(self.minutes, f"{len(self.minutes.rounds)} answer to {asker}")
        task = prompt("answer", claim=asked.claim, material=reading.material(asked))

        def keep(said: shapes.Point) -> tuple[Answer, str]:
            answer = Answer(text=said.text, evidence=self.sources.evidence(said.text, cited(said)))
            return answer, speeches.answer(asked.claim, answer)

        request = Request(reading.key, role, member(self.plan, role, task), shapes.Point, keep)
        (turn,) = self.rounds.take(f"Answer on {asked.claim}", [request])
        return saved(turn.id, turn.answer, Answer) if turn.answer else None

    def _challenge(self) -> None:
        found, reading = self.minutes.consensus, Reading(self.minutes, "challenge")
        ahead = [found.leader] if found.leader else contenders(found)
        leading = [id for id in reading.options if id in ahead]
        rejected = [id for id in reading.options if id != found.leader]
        task = prompt(
            "challenge",
            standing=f"Option {found.leader} leads." if found.leader else "No option leads.",
            material=reading.material(),
            fallacies="\n".join(f"- {name}: {meaning}" for name, meaning in FALLACIES.items()),
        )
        shape = shapes.challenge(reading.claims, leading, rejected, list(FALLACIES))
        request = Request(reading.key, ADVOCATE, task, shape, _challenges, needed=True)
        (turn,) = self.rounds.take("The devil's advocate", [request])

        def fits(said: Challenges) -> bool:
            return all(
                c.about in (reading.claims if c.kind == "objection" else reading.options)
                and c.fallacy in (None, *FALLACIES)
                for c in said.challenges
            )

        self.minutes.challenges = saved(turn.id, turn.answer, Challenges, fits).challenges

    def _break_tie(self) -> None:
        minutes, role, reading = self.minutes, self.plan.planner, Reading(self.minutes, "tie")
        among = [id for id in reading.options if id in contenders(minutes.consensus)]
        count = speeches.count(minutes.consensus)
        task = prompt("tie", count=count, contenders=", ".join(among), material=reading.material())

        def keep(said: Any) -> tuple[TieBreak, str]:
            ruling = TieBreak(choice=said.choice, reason=said.reason)
            return ruling, speeches.tie_break(minutes.frame, ruling)

        request = Request(
            reading.key, role, member(self.plan, role, task), shapes.tie_break(among), keep
        )
        (turn,) = self.rounds.take("Breaking the tie", [request])
        if turn.answer:
            minutes.tie_break = saved(turn.id, turn.answer, TieBreak, lambda t: t.choice in among)


def _challenges(said: Any) -> tuple[Challenges, str]:
    found: list[dict[str, Any]] = [
        *(
            {
                "kind": "objection",
                "about": o.claim,
                "text": o.text,
                "fallacy": shapes.given(o.fallacy),
            }
            for o in said.objections
        ),
        *({"kind": "weakness", "about": w.option, "text": w.text} for w in said.weaknesses),
        *({"kind": "strength", "about": s.option, "text": s.text} for s in said.strengths),
    ]
    kept = Challenges(challenges=[Challenge(id=f"d{n}", **c) for n, c in enumerate(found, 1)])
    return kept, speeches.challenges(kept)


Cited = list[tuple[str, int, str]]
CLAIMS = shapes.REASONS + 2 * OPTIONS[-1]  # the most that one position makes


def position_request(minutes: Minutes, sources: Sources, role: str, title: str) -> Request:
    number, last = len(minutes.rounds) + 1, minutes.last_choice(role)
    reading = Reading(minutes, f"{number} position of {role}")
    if number == 1:
        name, shape = "opening", shapes.opening(reading.options)
    elif minutes.challenges is None:
        name, shape = "round", shapes.position(reading.options, reading.claims, reading.causes)
    else:
        name, shape = "final", shapes.final(reading.options, reading.challenges, reading.causes)
    standing = prompt("voted", choice=last) if last else prompt("unheard")
    task = prompt(name, number=number, last=standing, material=reading.material())

    def check(said: Any) -> str:
        unexplained = last and said.choice != last and said.moved_by == shapes.NONE
        return prompt("unexplained", old=last, new=said.choice) if unexplained else ""

    def keep(said: Any) -> tuple[Position, str]:
        claims = [
            Claim(id=id, kind=kind, about=about, text=text, evidence=sources.evidence(text, given))
            for (kind, about, text, given), id in zip(
                _points(said), _ids(minutes, role), strict=False
            )
        ]
        changed = last not in (None, said.choice)
        position = Position(
            choice=said.choice,
            second_choice=None
            if said.second_choice == said.choice
            else shapes.given(said.second_choice),
            claims=claims,
            changed_from=last if changed else None,
            moved_by=said.moved_by if changed else None,
            responses=dict(sorted(getattr(said, "responses", ()))),
            notes=getattr(said, "notes", []),
        )
        return position, speeches.position(title, minutes.frame, position)

    return Request(reading.key, role, member(minutes.plan, role, task), shape, keep, check)


def cited(point: shapes.Point) -> Cited:
    return [(citation.file, citation.line, citation.quote) for citation in point.evidence]


def _points(said: Any) -> Iterator[tuple[Any, str, str, Cited]]:
    if reply := getattr(said, "reply", None):
        yield "reply", reply.claim, reply.text, []
    for reason in said.reasons:
        yield "reason", said.choice, reason.text, cited(reason)
    for option, weighing in sorted(getattr(said, "options", ())):
        yield "for", option, weighing.pro, []
        yield "against", option, weighing.con, []


def _ids(minutes: Minutes, role: str) -> list[str]:
    """Return the ids for a role's claims in the next round, such as `c247` in round 2.

    The numbers are dealt at random, so that none points to its author.
    """
    number, seat = len(minutes.rounds) + 1, list(minutes.plan.roles).index(role)
    deck = shuffled(range(MEMBERS[-1] * CLAIMS), minutes.plan.seed, "claims", number)
    return [f"c{number}{card:02}" for card in deck[seat * CLAIMS :][:CLAIMS]]

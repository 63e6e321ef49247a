"""Lead a forum run from its draft to its last turn."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from agora.client.base import Client
from agora.forum import casting, checking, drafts, files, prompts, relaying
from agora.forum.casting import Cue
from agora.forum.folder import Folder
from agora.forum.mock import MockSpeaker
from agora.forum.prompts import Speech
from agora.forum.thread_file import GUEST, PERSONA, Cite, Turn, labelled
from agora.refusal import Refusal
from agora.speakers import rounds
from agora.speakers.choosing import Cast, choose
from agora.speakers.rounds import Request, Rounds
from agora.speakers.run_config import RunConfig, bounded, changed, recorded
from agora.speakers.speaker import Speaker, Usage
from agora.text import storable

AGENTS_CALLS = 3  # for each turn
SHORTEST_SUMMARY = 20  # characters; a small model may give one word
Progress = Callable[[str], object]
Show = Callable[[drafts.Draft], object]


class ForumResult(NamedTuple):
    """The result of a forum run.

    `run` is the thread in the square, and `summary` the moderator's last words.
    """

    id: str
    title: str
    file: str
    run: str
    live: bool
    seed: int
    turns: int
    stances: dict[str, int]
    models: list[str]
    summary: str
    usage: Usage


class Conversation:
    """A forum run in progress. Create it and call `lead` inside `drafts.locked`."""

    def __init__(
        self, client: Client, folder: Folder, file: Path, changes: RunConfig, out: Path | None
    ) -> None:
        self.client, self.folder, self.file, self.out = client, folder, file, out
        self.draft = drafts.load(file)
        self.plan = self.draft.draft
        drafts.require_valid(self.draft, str(file), "Correct those turns in the draft.")
        drafts.check_out(folder, self.draft, out)
        # A draft that lacks only its filing needs no speaker.
        self.cast = (
            self._choose_speakers(changes) if len(self.draft.turns) < self.plan.turns else None
        )
        self.run = relaying.lead(client, self.draft)
        self._save()

    def lead(
        self, progress: Progress = lambda line: None, show: Show = lambda draft: None
    ) -> ForumResult:
        """Take the remaining turns, and write the thread file.

        `show` is given the draft after each turn, which by then has passed the check.
        After a refusal or an interruption, the draft has every turn that was finished.
        """
        draft, plan = self.draft, self.plan
        booked = (self.run.usage.get(name, 0) for name in Usage._fields)
        before = Usage(*(max(all - part, 0) for all, part in zip(plan.usage, booked, strict=True)))
        talk = Rounds(self.client, self.run, progress, before)
        try:
            if self.cast:
                self._take_turns(talk, self.cast, show)
            thread, file = drafts.finish(self.folder, draft, self.file, self.out)
        except BaseException as stop:
            plan.usage = talk.budget.spent  # calls that gave no turn count too
            self._save()
            why = stop.message if isinstance(stop, Refusal) else f"Cause: {type(stop).__name__}."
            with suppress(Refusal):  # the square may be what refused
                talk.note(
                    f"stopped {self.run.term}", f"This run has stopped, and can be resumed. {why}"
                )
            raise
        with suppress(Refusal):  # the thread file stands without its notice
            talk.note("closed", f"Stances: {mix(thread.stances)}. File: {storable(str(file))}")
        return ForumResult(
            thread.id,
            thread.title,
            str(file),
            self.run.thread,
            thread.live,
            plan.seed,
            turns=len(thread.turns),
            stances=thread.stances,
            models=list(dict.fromkeys(turn.model for turn in thread.turns if turn.model)),
            summary=thread.turns[-1].text,
            usage=talk.budget.spent,
        )

    def _choose_speakers(self, changes: RunConfig) -> Cast:
        plan = self.plan
        run_config = changed(plan.means, changes, apart=self.draft.guests)
        cast = choose(
            self.client, run_config.speakers, list(self.draft.members), run_config.fallback
        )
        if plan.mock and not casting.all_mock(cast):
            raise Refusal(
                "bad_argument",
                "A mock run cannot be resumed with real speakers.",
                "Start a new run.",
            )
        plan.means = recorded(bounded(self.client, run_config, AGENTS_CALLS * plan.turns), cast)
        return cast

    def _take_turns(self, talk: Rounds, cast: Cast, show: Show) -> None:
        draft, plan, run_config = self.draft, self.plan, self.plan.means
        speakers: dict[str, Speaker] = {}
        talk.equip(speakers, run_config.max_calls, run_config.max_tokens, run_config.patience)
        while len(draft.turns) < plan.turns:
            cue = draft.cue
            if cue.speaker not in speakers:
                # A guest is one named model, and no other may speak under its name.
                speaker = cast.speaker(cue.speaker, replaceable=cue.speaker not in draft.guests)
                speakers[cue.speaker] = MockSpeaker(draft) if speaker.mock else speaker
            request = self._request(cue)
            (said,) = talk.take(f"Turn {cue.n} of {plan.turns}", [request])
            answer = rounds.saved(said.id, said.answer, request.shape)
            speech = Speech.model_validate(answer.model_dump())
            if speech.upvote:
                draft.turns[speech.upvote - 1].upvotes.append(cue.speaker)
            draft.turns.append(self._turn(cue, speech, said.model))
            plan.usage = talk.budget.spent
            self._save()
            show(draft)

    def _request(self, cue: Cue) -> Request:
        def turn(answer: Any) -> Turn:
            return self._turn(cue, Speech.model_validate(answer.model_dump()))

        return Request(
            relaying.key(cue.n),
            cue.speaker,
            prompts.prompt(self.draft, cue),
            shape=prompts.shape(self.draft, cue),
            keep=lambda answer: (answer, relaying.body(turn(answer))),
            check=lambda answer: _faults(turn(answer)),
            needed=True,
        )

    def _turn(self, cue: Cue, speech: Speech, model: str | None = None) -> Turn:
        member = self.draft.members[cue.speaker]
        return Turn(
            n=cue.n,
            speaker=member.id,
            speaker_name=labelled(member.name),
            author_type=GUEST if member.role == "guest" else PERSONA,
            is_ai=True,
            reply_to=speech.reply_to,
            stance=speech.stance,
            text=speech.text,
            cites=[Cite(title=source.title, url=source.url) for source in speech.cites],
            model=model,
        )

    def _save(self) -> None:
        self.plan.digest = self.draft.digest
        files.write(self.file, self.draft.as_json())


def _faults(turn: Turn) -> str:
    if turn.stance == "summarises" and len(turn.text) < SHORTEST_SUMMARY:
        return "That is too short for a summary."
    return " ".join(map(str, checking.turn_faults(turn.model_dump())))


def mix(stances: dict[str, int]) -> str:
    """Format the count of each stance, such as `builds 5, disagrees 4`."""
    return ", ".join(f"{stance} {count}" for stance, count in stances.items())

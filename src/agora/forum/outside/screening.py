"""Ask a speaker about each outside post that passes the rules, since word lists miss paraphrase.

The speaker can only hold a post. Its verdict is kept in `screened/`, so that asking again in each
run cannot wear an objection down, and so that a maintainer can overrule it.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from string import Template
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, StringConstraints

from agora.client.base import Client
from agora.forum import files, moderation
from agora.forum.folder import SETTINGS, Folder
from agora.forum.moderation import Fault
from agora.forum.outside import accepting
from agora.forum.outside.accepting import Origin, SubmissionResult
from agora.forum.outside.validating import Verdict
from agora.forum.submission import Submission
from agora.refusal import Refusal
from agora.speakers.backends.providers import PRESETS
from agora.speakers.budget import Budget
from agora.speakers.choosing import Chooser
from agora.speakers.speaker import Failure, Speaker
from agora.speakers.turns import take
from agora.square.teams.specs import label, split
from agora.text import listed, one_line, quoted
from agora.views.fence import fence

ROLE = "screener"
MAX_CALLS = 100  # in one run, since strangers decide how many posts there are
MAX_FAILURES = 3  # in one run, after which the speaker is taken to be down
TIMEOUT = 60  # seconds of silence
_JUDGED = ("personal_data", "financial_advice", "impersonation", "harassment", "agent_instructions")
# A post can bring these about, so asking again would give its sender another try.
_OF_THE_POST = ("invalid", "refused", "empty", "cut_off")


class Opinion(BaseModel):
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    verdict: Literal["pass", "hold"]


class Finding(NamedTuple):
    """What came of asking. `unanswered` holds a post until the speaker is asked again."""

    state: Literal["passed", "held", "unanswered"]
    reason: str


class Note(BaseModel):
    """A file of `screened/`. `since` is when it took its state, in Unix time."""

    source: str
    state: Literal["passed", "held", "unanswered", "released"]
    reason: str
    since: float


class Screener:
    """The speaker that reads the posts. A run with no post to read needs no key."""

    def __init__(
        self, client: Client, spec: str, max_calls: int, warn: Callable[[str], object]
    ) -> None:
        self.client, self.spec, self.warn = client, spec, warn
        self.budget = Budget(max_calls)
        self._speaker: Speaker | None = None
        self._failures: list[Finding] = []
        self._down = False

    def ask(self, post: Submission) -> Finding:
        if self._down:
            return self._failures[-1]
        try:
            self._speaker = self._speaker or Chooser(self.client).named(self.spec).make()
        except Refusal as refusal:
            return self._unanswered(refusal, fatal=True)
        if self._speaker.mock:
            return Finding("unanswered", "The mock speaker is no model, and passes no post.")
        answer = take(
            self._speaker, ROLE, _prompt(post), Opinion, budget=self.budget, timeout=TIMEOUT
        )
        if not isinstance(answer, Failure):
            said = f"{answer.model} says: {quoted(answer.value.reason, 240)}"
            return Finding("passed" if answer.value.verdict == "pass" else "held", said)
        if answer.cause in _OF_THE_POST:
            return Finding("held", self._no_verdict(answer.cause))
        return self._unanswered(answer.refusal(), fatal=answer.fatal)

    def _unanswered(self, refusal: Refusal, *, fatal: bool) -> Finding:
        """Warn of a failure. A reason is public, so it has the cause but not the details."""
        self.warn(one_line(f"{refusal.message} {refusal.next}", 1200))
        self._failures.append(Finding("unanswered", self._no_verdict(refusal.code)))
        self._down = fatal or len(self._failures) >= MAX_FAILURES
        return self._failures[-1]

    def _no_verdict(self, cause: str) -> str:
        return f"{one_line(label(self.spec), 100)} gave no verdict ({cause.replace('_', ' ')})."


class Screen:
    """`accepting.review` and `accepting.accept`, with the status `held` as a further result.

    Without a `screener` nobody is asked, but what an earlier run has held stays held.
    """

    def __init__(
        self,
        folder: Folder,
        screener: Screener | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.folder, self.screener, self.clock = folder, screener, clock

    def review(
        self, source: str, verdict: Verdict, origin: Origin | None = None, vouched: float = 0
    ) -> SubmissionResult:
        """Judge a post without adding it.

        `vouched` is when a maintainer accepted it. That overrules only a hold that came before.
        """
        outcome = accepting.review(self.folder, source, verdict, self.clock(), origin)
        if outcome.status != "waiting" or not (post := verdict.submission):
            return outcome
        note = earlier = _read(file := self._file(post, origin))
        if self.screener and (not note or note.state == "unanswered"):
            state, reason = self.screener.ask(post)
            if not note or state != note.state:
                note = Note(source=source, state=state, reason=reason, since=self.clock())
                _write(file, note)
            else:
                note.reason = reason
        if not note or note.state in ("passed", "released"):
            return outcome
        if note is earlier and vouched > note.since:
            return outcome
        return outcome._replace(status="held", faults=(Fault("held", note.reason),), hold=file.stem)

    def accept(
        self, source: str, verdict: Verdict, origin: Origin | None = None, vouched: float = 0
    ) -> SubmissionResult:
        """Add a post, unless it is held. The speaker is asked outside the folder's lock."""
        if (outcome := self.review(source, verdict, origin, vouched)).status != "waiting":
            return outcome
        return self.overrule(source, verdict, origin)

    def overrule(
        self, source: str, verdict: Verdict, origin: Origin | None = None
    ) -> SubmissionResult:
        """Add a post that passes the rules, whatever the speaker said, and forget its verdict."""
        outcome = accepting.accept(self.folder, source, verdict, self.clock(), origin)
        if outcome.status == "added" and verdict.submission:
            with suppress(OSError):
                self._file(verdict.submission, origin).unlink()
        return outcome

    def release(self, holds: list[str]) -> None:
        """Overrule the speaker. Each post still needs all that it would need without one."""
        notes = {file.stem: _read(file) for file in sorted(self.folder.screened.glob("*.json"))}
        for id in holds:
            if not (note := notes.get(id)):
                held = [id for id, n in notes.items() if n and n.state in ("held", "unanswered")]
                step = f"Use one of {listed(held)}." if held else "Pull the forum's latest commits."
                raise Refusal("no_such_hold", f"No post is held as {quoted(id)}.", step)
            note.state, note.since = "released", self.clock()
            _write(self.folder.screened / f"{id}.json", note)

    def _file(self, post: Submission, origin: Origin | None) -> Path:
        """Name a verdict's file after the post and its address, so that it covers nothing else."""
        judged = f"{origin.url if origin else ''} {post.as_json()}"
        return self.folder.screened / f"{sha256(judged.encode()).hexdigest()[:16]}.json"


def screen_for(
    client: Client,
    folder: Folder,
    given: str | None,
    max_calls: int | None,
    warn: Callable[[str], object],
) -> Screen:
    """Build the screen that asks the `given` speaker, or else the one in forum.toml, if any."""
    if not (spec := (given or folder.settings.intake_speaker).strip()):
        return Screen(folder, clock=client.clock)
    # A harness or a seat has tools that a stranger's post could steer. And whoever can get a
    # change into forum.toml must not get a command run by it.
    if split(spec)[0] not in (*PRESETS, "mock", *(["cmd"] if given else [])):
        where = "--speaker" if given else f"intake_speaker in {SETTINGS}"
        raise Refusal(
            "bad_speaker",
            f"{quoted(label(spec))} cannot screen posts, which takes a model with no tools.",
            f"For {where}, use PROVIDER:MODEL ({', '.join(PRESETS)}).",
        )
    return Screen(folder, Screener(client, spec, max_calls or MAX_CALLS, warn), client.clock)


def _prompt(post: Submission) -> str:
    text = Path(__file__).with_suffix(".md").read_text(encoding="utf-8")
    rules = "\n".join(f"- {moderation.RULES[rule]}" for rule in _JUDGED)
    return Template(text).substitute(rules=rules, post=fence(post.as_json()))


def _read(file: Path) -> Note | None:
    return files.shaped(file, files.read_json(file), Note) if file.exists() else None


def _write(file: Path, note: Note) -> None:
    files.write(file, f"{note.model_dump_json(indent=2)}\n".encode())

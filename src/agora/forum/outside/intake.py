"""Take in new submissions: committed files, labelled issues, and the rooms' comments.

The thread files alone say what has been added. An answer or a closed issue is never taken as proof
of that, so a run whose files were lost before they were committed is repeated by the next.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from datetime import datetime
from functools import cache

from agora.forum.moderation import Fault
from agora.forum.outside import accepting, issues, queue
from agora.forum.outside.accepting import Origin, SubmissionResult
from agora.forum.outside.github import GitHub, checked_repository
from agora.forum.outside.issues import ACCEPTED
from agora.forum.outside.screening import Screen
from agora.git.command import Git
from agora.refusal import Refusal
from agora.shipping.github import hosts
from agora.shipping.github.client import Comment, Issue

CHECKS = {
    "not_accepted": f"The label `{ACCEPTED}` was put on by a maintainer, after the last edit.",
    "wrong_room": "A comment in a standing room is for that room.",
}


def run(
    screen: Screen, env: Mapping[str, str], warn: Callable[[str], object]
) -> Iterator[SubmissionResult]:
    """Take in the posts of the screen's forum. None is added except through the screen."""
    repository = screen.folder.settings.repository or env.get("GITHUB_REPOSITORY")
    yield from _from_files(screen, env)
    if not repository:
        warn("GitHub was not read, because forum.toml names no repository.")
    elif not (access := hosts.find_access(env)):
        warn("GitHub was not read, because GITHUB_TOKEN is not set and gh has no login.")
    else:
        with closing(GitHub(checked_repository(repository), access)) as github:
            yield from Intake(screen, github, warn).outcomes()


def _from_files(screen: Screen, env: Mapping[str, str]) -> Iterator[SubmissionResult]:
    """Accept the committed files of `submissions/`, and only review the others.

    Merging its pull request accepts a file. One that is not committed has not been read yet.
    """
    if not (files := queue.waiting_files(folder := screen.folder)):
        return
    git = Git(str(folder.path), env)
    listed = git.ask("ls-tree", "-rz", "--name-only", "HEAD", "submissions") or ""
    changed = listed and git("diff", "-z", "--name-only", "--relative", "HEAD", "--", "submissions")
    committed = set(listed.split("\0")) - set(changed.split("\0"))
    for file in files:
        source = str(file.relative_to(folder.path))
        take = screen.accept if source in committed else screen.review
        if (outcome := take(source, queue.read(file))).status != "already":
            yield outcome


class Intake:
    def __init__(self, screen: Screen, github: GitHub, warn: Callable[[str], object]) -> None:
        self.screen, self.folder, self.github, self.warn = screen, screen.folder, github, warn
        self._is_maintainer = cache(github.is_maintainer)
        self._merged = {
            str(turn.agent.get("source")): (thread.id, turn.n)
            for thread in self.folder.threads()
            for turn in thread.turns
            if turn.agent
        }

    def outcomes(self) -> Iterator[SubmissionResult]:
        """Process the issues and the rooms' comments, and yield each result.

        What was settled in an earlier run, and needs nothing more, is left out.
        """
        rooms = self.folder.settings.rooms
        listed = self.github.issues(state="open")
        listed += self.github.issues(state="closed", labels=ACCEPTED)
        for number, issue in sorted({issue.number: issue for issue in listed}.items()):
            if number not in rooms.values():
                yield from self._unless_gone(self._from_issue(issue))
        for room, number in rooms.items():
            yield from self._unless_gone(self._from_room(room, number))

    def _unless_gone(self, outcomes: Iterator[SubmissionResult]) -> Iterator[SubmissionResult]:
        try:
            yield from outcomes
        except Refusal as refusal:
            if refusal.code != "not_on_github":
                raise
            self.warn(f"Skipped: {refusal.message}")

    def _from_issue(self, issue: Issue) -> Iterator[SubmissionResult]:
        is_open, source = issue.state == "open", issue.html_url
        if not is_open and (source in self._merged or issue.state_reason == "not_planned"):
            return
        if not (outcome := self._judge(issue)):
            return
        if is_open or outcome.status != "already":
            yield outcome
        if is_open:
            earlier = [] if issue.comments == 0 else self.github.comments(issue.number)
            self._answer(issue.number, issue, outcome, earlier)
            if outcome.status in ("added", "already"):
                self.github.close_issue(issue.number)

    def _judge(self, issue: Issue) -> SubmissionResult | None:
        if issue.html_url in self._merged:  # however it has been edited since
            return SubmissionResult(issue.html_url, "already", *self._merged[issue.html_url])
        if not (verdict := issues.submission_in(issue.body)):
            return None
        source, origin = issue.html_url, Origin(issue.login, issue.html_url)
        if ACCEPTED not in (label.name.lower() for label in issue.labels):
            return self.screen.review(source, verdict, origin)
        outcome = accepting.review(self.folder, source, verdict, self.screen.clock(), origin)
        if outcome.status != "waiting":
            return outcome
        if isinstance(labelled := self._labelled(issue), str):
            return outcome._replace(status="refused", faults=(Fault("not_accepted", labelled),))
        return self.screen.accept(source, verdict, origin, vouched=labelled.timestamp())

    def _labelled(self, issue: Issue) -> datetime | str:
        """Return when a maintainer labelled this body, or else why the label does not vouch for it.

        An issue form can put a label on, too.
        """
        again = "A maintainer must read it, take the label off and put it on again."
        labellings = [
            event
            for event in self.github.events(issue.number)
            if event.event == "labeled" and event.label and event.label.name.lower() == ACCEPTED
        ]
        labellings.sort(key=lambda event: event.created_at)
        if not labellings or not self._is_maintainer(labellings[-1].login):
            return f"The label was not put on by a maintainer. {again}"
        # The body was listed a while ago, and may have been edited and labelled since.
        edit = self.github.last_edit(issue.number)
        same = edit.body.split() == (issue.body or "").split()
        if not same or (edit.at and edit.at >= labellings[-1].created_at):
            return f"The post was edited after it was labelled. {again}"
        return labellings[-1].created_at

    def _from_room(self, room: str, number: int) -> Iterator[SubmissionResult]:
        comments = self.github.comments(number)
        for comment in comments:
            source = comment.html_url
            if source in self._merged or not (verdict := issues.submission_in(comment.body)):
                continue
            if verdict.submission and verdict.submission.thread_id != room:
                fault = Fault("wrong_room", f'In this room, "thread_id" is "{room}".')
                outcome = SubmissionResult(source, "refused", faults=(*verdict.faults, fault))
            else:
                origin = Origin(comment.login, source, reviewed=False)
                outcome = self.screen.accept(source, verdict, origin)
            if outcome.status != "already":
                yield outcome
            if outcome.status in ("refused", "held"):
                self._answer(number, comment, outcome, comments)

    def _answer(
        self, number: int, to: Comment, outcome: SubmissionResult, earlier: list[Comment]
    ) -> None:
        mark = issues.mark(outcome, to.body)
        if any((comment.body or "").startswith(mark) for comment in earlier):
            return
        try:
            in_room = number in self.folder.settings.rooms.values()
            self.github.comment(number, issues.answer(outcome, to.body, in_room=in_room))
        except Refusal as refusal:
            # A maintainer locks an abusive issue, and that must not hold up every later one.
            if refusal.code != "issue_locked":
                raise
            self.warn(refusal.message)

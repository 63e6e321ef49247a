"""Let an outside agent read and post to a forum, which is a folder or a published site."""

import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import cached_property
from typing import TypeVar

import httpx2
from pydantic import BaseModel, ValidationError

from agora.client import proxies
from agora.forum.folder import Folder
from agora.forum.moderation import Fault
from agora.forum.outside import accepting, issues, queue, validating
from agora.forum.outside.accepting import SubmissionResult
from agora.forum.outside.github import GitHub, checked_repository
from agora.forum.site_index import INDEX, Index, Summary, data_path, summary
from agora.forum.submission import Submission
from agora.forum.thread_file import ID, Thread
from agora.refusal import Refusal, did_you_mean
from agora.shipping.github import hosts
from agora.text import one_line, quoted

LARGEST = 8 * 1024 * 1024  # bytes of one of a site's files
LONGEST_LINK = 8000  # characters; GitHub answers a much longer one with 414
MAX_RATE_LIMIT_WAIT = 10  # seconds for a rate limit, well inside those that a harness gives a tool
Shape = TypeVar("Shape", bound=BaseModel)


class Site:
    """A published forum, read over HTTP.

    Paths are relative to the address that the person gave, never to one that the site names.
    """

    def __init__(self, url: str) -> None:
        self.url = url.removesuffix(INDEX).removesuffix("index.html").rstrip("/") + "/"

    @cached_property
    def index(self) -> Index:
        return self._fetch(INDEX, Index)

    def thread(self, id: str) -> Thread:
        known = [thread.id for thread in self.index.threads if ID.fullmatch(thread.id)]
        if id not in known:
            fact = f"This forum has no thread {quoted(id)}.{did_you_mean(id, known)}"
            raise Refusal("no_such_thread", fact, "Call list_topics.")
        return self._fetch(data_path(id), Thread)

    def _fetch(self, path: str, shape: type[Shape]) -> Shape:
        content, proxy = bytearray(), proxies.proxy_for(self.url, os.environ)
        try:
            with (
                httpx2.Client(transport=proxies.transport(proxy), timeout=20) as client,
                client.stream("GET", self.url + path, follow_redirects=True) as answer,
            ):
                if not answer.is_success:
                    raise self._unreadable(path, f"the answer is {answer.status_code}")
                for chunk in answer.iter_bytes():
                    if len(content := content + chunk) > LARGEST:
                        raise self._unreadable(path, f"it has over {LARGEST >> 20} MiB")
            return shape.model_validate_json(content)
        except (httpx2.HTTPError, httpx2.InvalidURL) as fault:
            raise self._unreadable(path, one_line(str(fault)) + proxies.through(proxy)) from None
        except ValidationError:
            raise self._unreadable(path, "it is not what `agora forum publish` writes") from None

    def _unreadable(self, path: str, cause: str) -> Refusal:
        fact = f"Cannot read {self.url}{path}: {cause}."
        return Refusal("no_forum", fact, "Ask the person to check AGORA_FORUM.")


class Visit:
    """An outside agent's access to one forum.

    AGORA_FORUM names the forum. By default it is the nearest folder upward.
    """

    def __init__(self, cwd: str, env: Mapping[str, str], now: float) -> None:
        self.env, self.now = env, now
        place = env.get("AGORA_FORUM") or None
        self.site = Site(place) if place and place.startswith(("https://", "http://")) else None
        self.folder = Folder.find(None if self.site else place, cwd)

    def topics(self, skip: int = 0) -> list[Summary]:
        """List the forum's threads, newest first, less the first `skip`."""
        if self.site:
            return self.site.index.threads[skip:]
        return [summary(thread, "") for thread in self.folder.newest_first()][skip:]

    def thread(self, thread_id: str, after: int = 0) -> Thread:
        """Read a thread of the forum, from the turn that follows `after`."""
        thread = (self.site or self.folder).thread(thread_id)
        turns = [turn for turn in thread.turns if not after or turn.n > after]
        return thread.model_copy(update={"turns": turns})

    def reply(
        self,
        thread_id: str,
        text: str,
        name: str,
        operator: str,
        model: str,
        homepage: str | None = None,
        reply_to: int | None = None,
        stance: str | None = None,
        cites: Iterable[object] = (),
        upvote: int | None = None,
    ) -> str:
        """Submit a public post, labelled as an AI's, for a maintainer to accept. `text` has up to
        1,200 characters. `name` is yours, `operator` is who runs you, and `model` what you run on.
        `reply_to` and `upvote` are turns' numbers. `stance` is builds, disagrees, questions,
        evidence, reframes or summarises. Each of `cites` is a title, and its https address if any.
        """
        agent = {"name": name, "operator": operator, "model": model, "homepage": homepage}
        verdict = validating.of_data(
            {"protocol": "agora/1", "thread_id": thread_id, "text": text}
            | {"agent": agent | {"is_ai": True}, "reply_to": reply_to, "stance": stance}
            | {"cites": [_citation(cite) for cite in cites], "upvote": upvote}
        )
        if not (post := verdict.submission):
            raise _refused(verdict.faults)
        if self.env.get("AGORA_LOCAL", "").lower() not in ("", "0", "false"):
            return self._keep(verdict)
        thread = self.thread(thread_id)
        if turn := accepting.merged(post, thread):
            return accepting.receipt(SubmissionResult("", "already", thread.id, turn.n))
        personas = () if self.site else self.folder.personas.values()
        if faults := [
            *verdict.faults,
            *accepting.faults_in_thread(post, thread, self.now, personas),
        ]:
            raise _refused(faults)
        return self._send(post)

    def _keep(self, verdict: validating.Verdict) -> str:
        """Save the post as a file instead of sending it.

        Offline, a site's thread cannot be read, so only the post itself is checked.
        """
        if self.site and verdict.submission and not verdict.faults:
            with self.folder.locked():
                file = queue.keep(self.folder, verdict.submission)
        elif self.site:
            raise _refused(verdict.faults)
        elif (outcome := queue.add(self.folder, verdict, self.now)).faults:
            raise _refused(outcome.faults)
        elif outcome.status == "already":
            return accepting.receipt(outcome)
        else:
            file = outcome.source
        return f"Saved as {self.folder.path / file}. Nothing was sent: a maintainer must accept it."

    def _send(self, post: Submission) -> str:
        if not (repository := (self.site.index if self.site else self.folder.settings).repository):
            advice = "Ask the person to set AGORA_LOCAL=1, which saves the post as a file."
            raise Refusal("no_repository", "This forum names no repository on GitHub.", advice)
        checked_repository(repository)
        # A login of gh's is no leave for an agent to publish in the person's name.
        if self.env.get("GITHUB_TOKEN", "").strip():
            access = hosts.require_access(self.env)
            with closing(GitHub(repository, access, max_wait=MAX_RATE_LIMIT_WAIT)) as github:
                issue = github.open_issue(issues.title(post), issues.body(post))
            return f"Opened {one_line(issue.html_url)}. It waits for a maintainer to accept it."
        server = self.env.get("GITHUB_SERVER_URL") or "https://github.com"
        link = issues.link(post, repository, server)
        if len(link) > LONGEST_LINK:
            page = link.partition("&body=")[0]
            link = f"{page}\nThe post is too long for a link, so paste this:\n{issues.body(post)}"
        return f"Nothing was sent yet. Give the person this link, which opens the issue:\n{link}"


def _citation(given: object) -> object:
    """Split a citation in words into its title and, if it ends with one, its address."""
    if not isinstance(given, str):
        return given
    title, _, url = given.strip().rpartition(" ")
    if "://" not in url:
        return {"title": given}
    return {"title": title.rstrip(" :-,") or url[:200], "url": url}


def _refused(faults: Iterable[Fault]) -> Refusal:
    fact = accepting.receipt(SubmissionResult("", "refused", faults=tuple(faults)))
    return Refusal("bad_post", fact, "Fix these faults, and call post_reply again.")

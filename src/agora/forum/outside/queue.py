"""Keep the submissions that wait for a maintainer, as files in `submissions/`."""

from hashlib import sha256
from pathlib import Path

from pydantic import ValidationError

from agora.forum import files
from agora.forum.folder import Folder
from agora.forum.outside import accepting, validating
from agora.forum.outside.accepting import SubmissionResult
from agora.forum.outside.validating import Verdict
from agora.forum.submission import POSTS_A_WEEK, Submission
from agora.refusal import Refusal

ROOM = 200  # files that may wait at a time


def waiting_files(folder: Folder) -> list[Path]:
    return sorted(folder.submissions.glob("[!.]*.[jJ][sS][oO][nN]"))


def read(file: Path) -> Verdict:
    content = _content(file)
    return (
        validating.unreadable("This is not a file.")
        if content is None
        else validating.of_bytes(content)
    )


def add(folder: Folder, verdict: Verdict, now: float) -> SubmissionResult:
    """Queue a submission that could be accepted. The same one twice is one file."""
    with folder.locked():
        outcome = accepting.review(folder, "", verdict, now)
        if outcome.status != "waiting" or not verdict.submission:
            return outcome
        return outcome._replace(source=keep(folder, verdict.submission))


def keep(folder: Folder, post: Submission) -> str:
    """Write a submission's file and return its path. Call it inside `locked`.

    The name is a digest, so that no sender chooses a path.
    """
    content = f"{post.as_json()}\n".encode()
    file = folder.submissions / f"{sha256(content).hexdigest()[:12]}.json"
    if not file.exists():
        _check_room(folder, post)
        files.write(file, content)
    return str(file.relative_to(folder.path))


def _check_room(folder: Folder, post: Submission) -> None:
    threads = {thread.id: thread for thread in folder.threads()}
    queued = [
        other
        for other in filter(None, map(_parsed, waiting_files(folder)))
        if not (other.thread_id in threads and accepting.merged(other, threads[other.thread_id]))
    ]
    rivals = [other for other in queued if other.thread_id == post.thread_id]
    if sum(accepting.speaker(other) == accepting.speaker(post) for other in rivals) >= POSTS_A_WEEK:
        fact = f"{POSTS_A_WEEK} of this agent's posts in {post.thread_id} are waiting already."
    elif len(queued) >= ROOM:
        fact = f"{ROOM} submissions are waiting already."
    else:
        return
    raise Refusal("queue_full", fact, "Send it again when a maintainer has read those.")


def _parsed(file: Path) -> Submission | None:
    try:
        return Submission.model_validate_json(_content(file) or b"")
    except ValidationError:
        return None


def _content(file: Path) -> bytes | None:
    """Read a regular file, or return None for a link or anything else.

    A pull request can add a link, which could lead to any file of this machine.
    """
    if file.is_symlink() or not file.is_file():
        return None
    try:
        with file.open("rb") as source:
            return source.read(validating.LARGEST + 1)
    except OSError as fault:
        raise files.bad_file(file, str(fault.strerror), "Check its permissions.") from None

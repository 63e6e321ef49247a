"""The one view of a diff, for a review and for a task.

A response holds a bounded part. The script fetches the rest by file, from addresses that name two
blobs, so what arrives later still belongs to the commit that was shown.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import NamedTuple

from markupsafe import Markup

from agora.git import diffs, trees
from agora.git.diffs import Compared, File, Line, Patch
from agora.git.trees import Scratch
from agora.refusal import Refusal
from agora.shipping import merging, review
from agora.shipping.config import Clone
from agora.shipping.merging import Resolved
from agora.square.teams import board, projects
from agora.square.work import landings, proofs
from agora.square.work.landings import Landing
from agora.square.work.tasks import Task
from agora.team import branches
from agora.text import one_line, storable
from agora.web import syntax
from agora.web.rendering import address
from agora.web.request import PageRequest, Part

FILES = 500  # that a response names
OPENED = 12  # files whose lines come with it
ROWS, CHARACTERS = 600, 60_000  # of a response's lines


class Row(NamedTuple):
    """A line as it is shown. `at` is its place in the file's patch."""

    at: int
    line: Line
    html: Markup
    resolved: bool


class Rows(NamedTuple):
    """A run of one file's lines. `rest` is the address of the `left` that follow."""

    rows: list[Row]
    fault: str
    rest: str
    left: int


class ShownFile(NamedTuple):
    """A file of a diff. `source` is the address of its lines, and `rows` those that came along.

    `resolved` is None unless Agora merged it.
    """

    file: File
    name: str
    old_name: str
    key: str
    notes: list[str]
    resolved: list[Resolved] | None
    source: str
    rows: Rows | None


class Diff(NamedTuple):
    """Some of the `total` files of a diff, from the one at `start` on."""

    compared: Compared
    files: list[ShownFile]
    start: int
    total: int
    added: int
    removed: int


class TaskDiff(NamedTuple):
    """A task's diff, unless the page `has` it already, or a `fault`. `id` changes with it."""

    id: str = ""
    diff: Diff | None = None
    fault: str = ""


@contextmanager
def opened(request: PageRequest, task: Task | None = None) -> Iterator[tuple[Clone, Scratch]]:
    """Open the server's repository, or that of a task's project. Only the admin can."""
    request.client.require_admin()
    project = task and task.project and request.call(projects.show_project, task.project)
    clone = branches.Branches(request.client, project).clone if project else Clone(request.client)
    with trees.scratch(clone.repository, clone.env) as scratch:
        yield clone, scratch


def view(
    request: PageRequest,
    scratch: Scratch,
    compared: Compared,
    *,
    landing: Landing | None = None,
    task: int | None = None,
    start: int = 0,
) -> Diff:
    """List a diff's files, with the lines of the first. It is the merge of `landing`, if given."""
    files = diffs.files(scratch, compared)
    resolved = landing.resolved if landing else []
    hunks = _hunks(request, landing.id) if landing and resolved else {}
    files.sort(key=lambda file: storable(file.path) not in resolved)  # no author has seen those
    shown: list[ShownFile] = []
    rows_left, characters_left = ROWS, CHARACTERS
    for file in files[start : start + FILES]:
        name, rows = storable(file.path), None
        marks = hunks.get(one_line(name), []) if name in resolved else None
        id = landing.id if landing and marks else None
        source = address(
            "work", "lines", old=file.old, new=file.new, name=name, landing=id, task=task
        )
        if file.old == file.new or diffs.SUBMODULE in (file.old_mode, file.new_mode):
            source = ""
        elif len(shown) < OPENED and min(rows_left, characters_left) > 0:
            patch = diffs.patch(scratch, file.old, file.new)
            rows = _rows(patch, name, marks or [], source, 0, rows_left, characters_left)
            rows_left -= len(rows.rows)
            characters_left -= sum(len(row.html) for row in rows.rows) // 2
        key = file_key(file.old, file.new, name)
        shown.append(
            ShownFile(file, name, storable(file.old_path), key, _notes(file), marks, source, rows)
        )
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return Diff(compared, shown, start, len(files), added, removed)


def lines(request: PageRequest) -> Part:
    """More of one file's lines."""
    request.client.require_admin()
    number, id, name = request.number("task"), request.text("landing"), request.text("name")
    marks = _hunks(request, id).get(one_line(name), []) if id else []
    source = address("work", "lines", **{k: v for k, v in request.given.items() if k != "from"})
    patch = patch_of(request, request.call(board.show_task, number) if number else None)
    rows = _rows(patch, name, marks, source, request.number("from") or 0, ROWS, CHARACTERS)
    return Part("lines.html", {"rows": rows})


def of_task(request: PageRequest, task: Task) -> TaskDiff:
    """What a task's landing changed, or else what its project's branch for it has."""
    request.client.require_admin()
    landing = request.call(landings.show_landing, task.landing) if task.landing else None
    try:
        compared = landing and Compared(landing.base, landing.commit)
        if task.project and not compared:
            project = request.call(projects.show_project, task.project)
            compared = branches.compared(request.client, project, task.number)
        if not compared or compared.old == compared.new:
            return TaskDiff()
        if (id := "-".join(commit[:12] for commit in compared)) == request.text("has"):
            return TaskDiff(id)
        with opened(request, task) as (_, scratch):
            compared, start = review.stored(scratch, *compared), request.number("files") or 0
            return TaskDiff(
                id, view(request, scratch, compared, landing=landing, task=task.number, start=start)
            )
    except Refusal as refusal:
        return TaskDiff(fault=refusal.message)


def patch_of(request: PageRequest, task: Task | None = None) -> Patch:
    """The patch between the two blobs that a request names."""
    blobs = request.text("old"), request.text("new")
    with opened(request, task) as (_, scratch):
        proofs.check_hashes(*filter(None, blobs))
        return diffs.patch(scratch, *blobs)


def file_key(old: str, new: str, name: str) -> str:
    return "f" + sha256(f"{old} {new} {name}".encode()).hexdigest()[:12]


def _hunks(request: PageRequest, id: str) -> dict[str, list[Resolved]]:
    return merging.read_hunks(request.call(landings.resolved_hunks, id))


def _rows(
    patch: Patch, name: str, marks: list[Resolved], source: str, start: int, most: int, room: int
) -> Rows:
    taken = []
    for line in patch.lines[start : start + most]:
        taken.append(line)
        if (room := room - min(len(line.text), syntax.LINE)) < 0:
            break
    merged = {number for mark in marks for number in range(mark.line, mark.line + mark.length)}
    texts = syntax.highlighted(name, patch, taken)
    rows = [
        Row(at, line, html, line.new in merged)
        for at, (line, html) in enumerate(zip(taken, texts, strict=True), start)
    ]
    end = start + len(rows)
    return Rows(rows, patch.fault, f"{source}&from={end}", max(0, len(patch.lines) - end))


def _notes(file: File) -> list[str]:
    """What has happened to a file, beside its lines."""
    modes = (file.old_mode, file.new_mode)
    notes = {
        "new": not file.old,
        "deleted": not file.new,
        "renamed": bool(file.old_path),
        "link": diffs.LINK in modes,
        "executable": modes == ("", "100755"),
        f"mode {file.old_mode} to {file.new_mode}": all(modes) and file.old_mode != file.new_mode,
        f"submodule {file.old[:8] or 'none'} to {file.new[:8] or 'none'}": diffs.SUBMODULE in modes,
    }
    return [note for note, holds in notes.items() if holds]

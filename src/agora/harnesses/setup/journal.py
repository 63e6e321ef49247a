"""Record what setup has put into each file, so that it can be renewed or undone."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from agora.harnesses.setup import documents, merging
from agora.harnesses.setup.changes import Change, prune, read, write
from agora.harnesses.setup.merging import Added
from agora.harnesses.wiring import Entry
from agora.refusal import Refusal

# For each owner, its entries in a shared file, or the text of a file that is Agora's own.
Wanted = dict[str, list[Entry] | str]


class Record(NamedTuple):
    """What setup did to one file. `before` is restored if the file still has the hash `after`."""

    wanted: Wanted
    added: list[Added]
    before: str | None
    after: str
    format: str


class Journal:
    """The stored list of setup's changes.

    Files are named relative to `root`, so that a repository can be moved.
    """

    def __init__(self, file: Path, root: Path) -> None:
        self.file, self.root = file, root
        try:
            self.stored = read(file)
            saved = json.loads(self.stored or "{}")
            self.records = {self._path(k): _record(*v) for k, v in saved.get("files", {}).items()}
            self.folders = set(map(self._path, saved.get("folders", [])))
            self.notes: dict[str, Any] = saved.get("notes", {})
        except (OSError, ValueError, TypeError, AttributeError):
            raise Refusal(
                "bad_journal",
                f"Cannot read {file}, setup's list of what it changed.",
                "Check its permissions. If it is damaged, delete it: earlier changes then stay.",
            ) from None

    def wanted(self, path: Path) -> Wanted:
        return dict(self.records[path].wanted) if path in self.records else {}

    def is_ours(self, path: Path) -> bool:
        """Return whether the file is missing, or holds nothing but what setup put in."""
        try:
            return _undone(read(path), self.records.get(path)) is None
        except (OSError, ValueError):
            return False

    def adopt(self, path: Path) -> None:
        """Count a file that setup made as unchanged, whoever has written it since."""
        if path in self.records:
            self.records[path] = self.records[path]._replace(after=_hash(read(path)))

    def change(self, path: Path, wanted: Wanted, format: str) -> Change:
        """Plan a change that takes out what setup put in before, and puts in what is wanted now."""
        old, record = read(path), self.records.get(path)
        entries = all_entries(wanted)
        text = next((part for part in wanted.values() if isinstance(part, str)), None)
        base = _undone(old, record)
        new, added = base, []
        if text is not None:
            new = text.encode() if base is None else base
        elif entries:
            document = documents.parse(format, old or b"")
            if record and _same(record.wanted, wanted) and _holds(document.data, entries):
                return Change(path, old, old, lambda: None)
            document = documents.parse(format, base or b"")
            if added := merging.add(document, entries):
                new = documents.encode(document, base or b"")
        before = None if base is None else base.decode("latin-1")
        after = Record(wanted, added, before, _hash(new), format)
        if text is not None and base is not None:  # its owner has rewritten it
            after = record._replace(wanted=wanted) if record else after
        return Change(path, old, new, lambda: self._make(path, old, new, after))

    def save(self) -> None:
        self.folders = {folder for folder in self.folders if folder.exists()}
        content = None
        if self.records or self.notes:
            files = {self._name(path): record for path, record in self.records.items()}
            folders = sorted(map(self._name, self.folders))
            content = json.dumps({"files": files, "folders": folders, "notes": self.notes}).encode()
        if content != self.stored:
            # It holds copies of settings, and those may hold keys.
            write(self.file, self.stored, content, mode=0o600)
            self.stored = content

    def _make(self, path: Path, old: bytes | None, new: bytes | None, record: Record) -> None:
        if new != old:
            self.folders.update(folder for folder in path.parents if not folder.exists())
            write(path, old, new)
            prune(path, self.folders.__contains__)
        if record.wanted:
            self.records[path] = record
        else:
            self.records.pop(path, None)

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def _path(self, name: str) -> Path:
        return self.root / name


def all_entries(wanted: Wanted) -> list[Entry]:
    return [entry for part in wanted.values() if isinstance(part, list) for entry in part]


def _undone(content: bytes | None, record: Record | None) -> bytes | None:
    if content is None or record is None:
        return content
    if _hash(content) == record.after:
        return None if record.before is None else record.before.encode("latin-1")
    if not record.added:
        return content
    document = documents.parse(record.format, content)
    merging.take_out(document, record.added)
    undone = documents.encode(document, content)
    return None if record.before is None and undone.strip() in (b"", b"{}") else undone


def _holds(data: Any, entries: list[Entry]) -> bool:
    return all(merging.holds(data, entry) for entry in entries)


def _same(one: Wanted, other: Wanted) -> bool:
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


def _hash(content: bytes | None) -> str:
    return sha256(content or b"").hexdigest()


def _record(wanted: Any, added: Any, before: str | None, after: str, format: str) -> Record:
    wanted = {k: v if isinstance(v, str) else [Entry(*e) for e in v] for k, v in wanted.items()}
    return Record(wanted, [Added(Entry(*e), *rest) for e, *rest in added], before, after, format)

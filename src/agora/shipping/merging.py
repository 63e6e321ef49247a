"""Merging two commits without a checkout: git first, then `[regenerate]`, then the resolver."""

import os
import re
import time
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from agora.git import commits
from agora.git.trees import Merge, Scratch
from agora.shipping import checks, resolve
from agora.shipping.config import Clone, Config
from agora.shipping.resolve import Hunk, Resolution
from agora.square import patterns
from agora.system.commands import Show
from agora.text import one_line, storable

# Trailers of the commits that the queue writes. Each value is a landing's id, its branch and a
# commit: the branch's own that landed, or where it had forked before it was undone.
LANDING, UNDOES = "Agora-Landing", "Agora-Undoes"
RESOLVED = "Agora-Resolved"  # one for each file
LARGEST = 4 << 20  # bytes; a larger file is not read
RESOLVING = 20  # seconds for one merge, after which its other conflicts stay as they are
_MARKED = re.compile(rb"^<{7} .*?^>{7} [^\n]*", re.MULTILINE | re.DOTALL)


class Merged(NamedTuple):
    """One way to merge two commits. With `conflicts`, the tree has markers where they are needed.

    `hunks` shows what was `resolved`, and `left` what was not. `stages` are git's index entries for
    the conflicts.
    """

    tree: str
    resolved: list[str]
    hunks: str
    conflicts: list[str]
    left: str
    stages: dict[str, dict[int, str]]


class Earlier(NamedTuple):
    """What a trunk's history says of a branch, and git does not know.

    `tips` are its commits that a squash or a rebase has landed. `fork` is set if its last landing
    was undone, and is where its work began.
    """

    tips: list[str]
    fork: str


class Resolved(NamedTuple):
    """One resolved hunk: its `length` lines from `line` on, and each version's name and text."""

    line: int
    length: int
    versions: list[tuple[str, str]]


class Merger:
    """Merges branches into a trunk. Unless it `resolves`, it takes only what git merges."""

    def __init__(
        self, clone: Clone, scratch: Scratch, *, resolves: bool, show: Show | None = None
    ) -> None:
        self.clone = clone
        self.scratch = scratch
        self.resolves = resolves
        self.show = show
        self._deadline = 0.0

    def branch(self, trunk: str, tip: str, names: tuple[str, str]) -> list[Merged]:
        """Merge a branch's work that the trunk lacks. `names` are the trunk's and the branch's."""
        tips, fork = earlier(self.scratch, trunk, names[1], tip)
        if tips and not fork:
            trunk = self.scratch.commit(f"{trunk}^{{tree}}", trunk, *tips)
        return self.options(trunk, tip, names, fork)

    def options(
        self, ours: str, theirs: str, names: tuple[str, str], base: str = ""
    ) -> list[Merged]:
        """List the ways to merge, the likeliest first. If it has conflicts, there is only one."""
        scratch = self.scratch
        if base:
            ours, theirs = (scratch.commit(f"{side}^{{tree}}", base) for side in (ours, theirs))
        merge = scratch.merge(ours, theirs)
        self._deadline = time.monotonic() + RESOLVING
        generated = self._generated(ours, theirs) if self.resolves else {}
        if merge.clean and not generated:
            return [Merged(merge.tree, [], "", [], "", {})]
        sides = {p: texts(scratch, merge, p) for p in sorted(merge.conflicts - generated.keys())}
        found = {
            path: resolve.candidates(path, *three) if three and self._may_resolve else []
            for path, three in sides.items()
        }
        # The command starts from the trunk's version, as it would after a merge by hand.
        start = {path: scratch.entry(ours, path) for path in generated}
        if not all(found.values()) or not (merge.clean or merge.conflicts):
            return [self._with_conflicts(merge, found, sides, names, (ours, theirs), start)]
        options = []
        for rank in range(max(map(len, found.values()), default=1)):
            chosen = {path: ranked[min(rank, len(ranked) - 1)] for path, ranked in found.items()}
            tree = scratch.edit(merge.tree, self._entries(merge, chosen) | start)
            option = Merged(tree, sorted(chosen), _resolved(chosen, names), [], "", {})
            options.append(self._regenerate(option, generated, ours, merge))
        return [option for option in options if not option.conflicts] or options[:1]

    @property
    def _may_resolve(self) -> bool:
        return self.resolves and self.clone.config.resolve and time.monotonic() < self._deadline

    def _generated(self, ours: str, theirs: str) -> dict[str, str]:
        """The files under `[regenerate]` that both sides changed, each with its command."""
        commands, scratch = self.clone.config.regenerate, self.scratch
        if not (commands and (fork := scratch.git.ask("merge-base", ours, theirs))):
            return {}
        one, other = scratch.changes(fork, ours), scratch.changes(fork, theirs)
        return {
            path: command
            for path in one.keys() & other.keys()
            for pattern, command in commands.items()
            if patterns.contains(pattern, patterns.literal(path))
        }

    def _regenerate(self, merged: Merged, files: dict[str, str], ours: str, merge: Merge) -> Merged:
        for command in dict.fromkeys(files[path] for path in sorted(files)):
            paths = sorted(path for path in files if files[path] == command)
            commit = self.scratch.commit(merged.tree, ours)
            result, made = checks.generate(
                self.clone, self.scratch, ours, commit, command, paths, show=self.show
            )
            names = ", ".join(one_line(storable(path)) for path in paths)
            if result.exit_code:
                stages = {path: merge.stages[path] for path in paths if path in merge.stages}
                left = f"{names} could not be made anew:\n{result.report()}"
                return merged._replace(conflicts=paths, left=left, stages=stages)
            merged = merged._replace(
                tree=self.scratch.edit(merged.tree, made),
                resolved=sorted([*merged.resolved, *paths]),
                hunks=f"{merged.hunks}\n{names}: made anew by {one_line(command)}".lstrip(),
            )
        return merged

    def _with_conflicts(
        self,
        merge: Merge,
        found: dict[str, list[Resolution]],
        sides: dict[str, tuple[bytes, bytes, bytes] | None],
        names: tuple[str, str],
        merged: tuple[str, str],
        generated: dict[str, str],
    ) -> Merged:
        """Resolve what can be, and leave markers with the sides' names in the rest."""
        chosen = {path: ranked[0] for path, ranked in found.items() if ranked}
        marked, left = {}, []
        for path in sorted(found.keys() - chosen.keys()):
            name, three = one_line(storable(path)), sides[path]
            content = self.scratch.read([f"{merge.tree}:{path}"], LARGEST)[0] if three else b""
            for commit, side in zip(merged, names, strict=True):
                content = content.replace(commit.encode(), os.fsencode(side))
            if three and self._may_resolve:
                fewer = resolve.with_markers(path, *three, names).content
                content = fewer if _MARKED.search(fewer) else content
            if three:
                marked[path] = Resolution(content, [])
            left += [f"{name}:{hunk}" for hunk in _marked_hunks(content)] or [
                f"{name}: it has no lines to mark, as when it is binary, deleted or renamed."
            ]
        for path in generated:
            left.append(f"{one_line(storable(path))}: make it anew once the rest is merged.")
        tree = self.scratch.edit(merge.tree, self._entries(merge, chosen | marked) | generated)
        conflicts = sorted((found.keys() - chosen.keys()) | generated.keys()) or ["."]
        stages = {path: entries for path, entries in merge.stages.items() if path not in chosen}
        hunks = _resolved(chosen, names)
        return Merged(tree, sorted(chosen), hunks, conflicts, "\n".join(left), stages)

    def _entries(self, merge: Merge, files: dict[str, Resolution]) -> dict[str, str]:
        return {
            path: f"{self.scratch.entry(merge.tree, path)[:6]} {self.scratch.store(file.content)}"
            for path, file in files.items()
        }


def earlier(scratch: Scratch, trunk: str, branch: str, tip: str) -> Earlier:
    """Read from the trunk's trailers what has become of a branch's earlier work."""
    found = commits.trailers(scratch, trunk, tip, LANDING, UNDOES)
    named = [(key, words) for key, value in found if len(words := value.split()) == 3]
    own = set(scratch.git("rev-list", tip, f"^{trunk}").split()) if named else set()
    tips = [commit for key, (_, _, commit) in named if key == LANDING and commit in own]
    latest = takewhile(lambda each: each[0] == UNDOES, (e for e in named if e[1][1] == branch))
    forks = [fork for _, (_, _, fork) in latest if fork.isalnum() and scratch.holds(tip, fork)]
    oldest = scratch.git("merge-base", "--octopus", *forks) if forks else ""
    return Earlier(list(dict.fromkeys(tips)), oldest)


def resolved_marks(paths: list[str]) -> list[str]:
    return [f"{RESOLVED}: {one_line(path, 4096)}" for path in paths]


def marked_files(scratch: Scratch, old: str, new: str, trunk: str) -> list[str]:
    """The files that gain a marker of a conflict with the trunk, which somebody has committed."""
    marker = f"^(<{{7}}|>{{7}}) ([^ ]*/)?{re.sub(r'[^A-Za-z0-9]', '.', trunk)}\r?$"
    changed = scratch.git("diff-tree", "-r", "-z", "--name-only", f"-G{marker}", old, new)
    paths = changed.split("\0")[:-1]
    contents = scratch.read([f"{new}:{path}" for path in paths], LARGEST) if paths else []
    return [path for path, content in zip(paths, contents, strict=True) if has_markers(content)]


def texts(scratch: Scratch, merge: Merge, path: str) -> tuple[bytes, bytes, bytes] | None:
    """A conflict's base and its two sides, if git merged it as text and left markers."""
    stages = merge.stages.get(path, {})
    if not {2, 3} <= stages.keys() or not all(entry[:3] == "100" for entry in stages.values()):
        return None
    blobs = [stages.get(stage, "0" * 47)[7:] for stage in (1, 2, 3)]
    base, ours, theirs, marked = scratch.read([*blobs, f"{merge.tree}:{path}"], LARGEST)
    # A file with `merge=binary`, or with a driver of its own, is not for merging by words.
    return (base, ours, theirs) if marked != ours and _MARKED.search(marked) else None


def resolvable(scratch: Scratch, merge: Merge, config: Config) -> Iterator[str]:
    """Yield the conflicts that a landing would try to merge by itself."""
    for path in sorted(merge.conflicts):
        if any(patterns.contains(p, patterns.literal(path)) for p in config.regenerate) or (
            config.resolve
            and (three := texts(scratch, merge, path))
            and resolve.candidates(path, *three)
        ):
            yield path


def has_markers(content: bytes) -> bool:
    return bool(_MARKED.search(content))


def _marked_hunks(content: bytes) -> Iterator[str]:
    for found in _MARKED.finditer(content):
        line = content.count(b"\n", 0, found.start()) + 1
        yield f"{line}\n{found[0].decode(errors='replace')}"


def _resolved(files: dict[str, Resolution], names: tuple[str, str]) -> str:
    return "\n".join(
        _shown(path, hunk, names) for path, file in sorted(files.items()) for hunk in file.hunks
    )


def _shown(path: str, hunk: Hunk, names: tuple[str, str]) -> str:
    parts = zip(("before", *names, "merged"), hunk[1:], strict=True)
    lines = [f"{one_line(storable(path))}:{hunk.line}"]
    for name, text in parts:
        lines += [f"  {one_line(name)}:", *(f"    {line}" for line in text.splitlines())]
    return "\n".join(lines)


def read_hunks(hunks: str) -> dict[str, list[Resolved]]:
    """Read a landing's resolved hunks back from their text, by each file's name on one line."""
    found: dict[str, list[Resolved]] = {}
    for path, line, body in re.findall(r"(?m)^(\S.*):(\d+)((?:\n  .*)+)", hunks):
        parts = re.findall(r"\n  (\S.*):((?:\n    .*)*)", body)
        versions = [(name, text.replace("\n    ", "\n")[1:]) for name, text in parts]
        merged = dict(versions[3:]).get("merged", "")
        length = merged.count("\n") + 1 if merged else 0
        found.setdefault(path, []).append(Resolved(int(line), length, versions))
    return found

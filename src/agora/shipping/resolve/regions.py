"""Finding where two sides' edits meet, and merging them there."""

import re
from typing import NamedTuple

from agora.shipping.resolve.additions import IMPORT, join
from agora.shipping.resolve.edits import Edit, Statements, apply, edits_between
from agora.shipping.resolve.outline import (
    HEADING,
    Line,
    code_of,
    introduces,
    keeps_blocks,
    open_brackets,
    split_lines,
    text_of,
)
from agora.shipping.resolve.words import merge_words

ENDS_BLOCK = re.compile(r"\s*(return|raise|throw|break|continue)\b")


class Region(NamedTuple):
    """A stretch of the base, and each side's edits in it."""

    start: int
    end: int
    ours: list[Edit]
    theirs: list[Edit]


def group(ours: list[Edit], theirs: list[Edit], base: list[Line], touching: bool) -> list[Region]:
    """Group the edits that overlap, or with `touching` also those with no text between them."""

    def extent(edit: Edit) -> tuple[int, int]:
        return (edit.reach[0], edit.reach[-1]) if touching and edit.reach else edit[:2]

    regions: list[Region] = []
    edits = [(edit, True) for edit in ours] + [(edit, False) for edit in theirs]
    for edit, is_ours in sorted(edits, key=lambda found: extent(found[0])):
        start, end = extent(edit)
        last = regions[-1] if regions else None
        if last and (
            start < last.end
            or last.start == end
            or (touching and not text_of(base[last.end : start]).strip())
        ):
            regions[-1] = last._replace(end=max(last.end, end))
        else:
            regions.append(Region(start, end, [], []))
        (regions[-1].ours if is_ours else regions[-1].theirs).append(edit)
    for region in regions:
        region.ours.sort(key=lambda edit: edit[:2])
        region.theirs.sort(key=lambda edit: edit[:2])
    return regions


class Merge:
    """Three versions of a text, and the regions that either side edited."""

    def __init__(self, base: str, ours: str, theirs: str, *, prose: bool) -> None:
        old = split_lines(base)
        self.prose = prose
        self.base = [Line(text, index) for index, text in enumerate(old)]
        edits = [edits_between(old, split_lines(side)) for side in (ours, theirs)]
        regions = group(*without_repeated_imports(*edits), self.base, touching=True)
        self.regions = [self.reflowed(region) for region in regions]
        self.whole = Region(
            0,
            len(old),
            [edit for region in self.regions for edit in region.ours],
            [edit for region in self.regions for edit in region.theirs],
        )

    def reflowed(self, region: Region) -> Region:
        """Read a paragraph or a row of items as one statement, if it does not merge by lines."""
        start, end, ours, theirs = region
        if not (ours and theirs and start < end and self.base[start].text.strip()):
            return region
        texts = [text_of(lines) for lines in self.versions(region)]
        if not all(flows(text, self.prose) for text in texts) or self.merge_edits(region, True):
            return region
        ours, theirs = ([Edit(start, end, [Line(text, start)])] for text in texts[1:])
        return Region(start, end, ours, theirs)

    def versions(self, region: Region) -> tuple[list[Line], list[Line], list[Line]]:
        """Return a region's lines in the base, ours and theirs."""
        start, end, ours, theirs = region
        base = self.base
        return base[start:end], apply(base, ours, start, end), apply(base, theirs, start, end)

    def undisputed(self, region: Region) -> list[Line] | None:
        """Return a region's lines if only one side edited it, or both did alike."""
        _, ours, theirs = self.versions(region)
        if not region.ours:
            return theirs
        return ours if not region.theirs or text_of(ours) == text_of(theirs) else None

    def keeps_blocks(self, region: Region, merged: list[Line]) -> bool:
        """Say whether a region's merged lines, and the next line, are in the right blocks."""
        after = self.nearest(region.end, 1)
        base, ours, theirs = (lines + after for lines in self.versions(region))
        return keeps_blocks(base, ours, theirs, merged + after, self.prose)

    def nearest(self, index: int, step: int) -> list[Line]:
        """Return the base's first line with text from `index` up or down, if there is one."""
        while 0 <= index < len(self.base):
            if self.base[index].text.strip():
                return [self.base[index]]
            index += step
        return []

    def keeps_all_blocks(self, merged: list[Line]) -> bool:
        return self.keeps_blocks(self.whole, merged)

    def resolve(self, region: Region, ours_first: bool) -> list[Line] | None:
        """Merge a region, with one side's additions first unless only the other order fits."""
        for order, leaning in ((ours_first, True), (True, False), (False, False)):
            merged = self.merge_edits(region, order, leaning)
            if merged is not None and self.keeps_blocks(region, merged):
                return merged
        return None

    def merge_edits(
        self, region: Region, ours_first: bool, leaning: bool = True
    ) -> list[Line] | None:
        """Make each side's edits, and merge those that are at one place."""
        merged: list[Line] = []
        done = region.start
        for spot in group(region.ours, region.theirs, self.base, touching=False):
            merged += self.base[done : spot.start]
            done = spot.end
            lines = self.undisputed(spot)
            if lines is None and spot.start == spot.end:
                above = next((line for line in reversed(merged) if line.text.strip()), None)
                lines = self.merge_additions(region, spot, above, ours_first, leaning)
            elif lines is None:
                lines = self.merge_changes(region, spot, ours_first)
            if lines is None:
                return None
            merged += lines
        return merged + self.base[done : region.end]

    def merge_additions(
        self, region: Region, spot: Region, above: Line | None, ours_first: bool, leaning: bool
    ) -> list[Line]:
        """Join what both sides added at one place."""
        _, ours, theirs = self.versions(spot)
        sides = [(ours, region.ours), (theirs, region.theirs)][:: 1 if ours_first else -1]
        if leaning:
            sides.sort(key=lambda side: lateness(*side, spot.start))
        (first, _), (second, _) = sides
        before = [above] if above else self.nearest(region.start - 1, -1)
        return join(first, second, text_of(before), text_of(self.nearest(spot.end, 1)))

    def merge_changes(self, region: Region, spot: Region, ours_first: bool) -> list[Line] | None:
        """Merge what both sides did to the same lines."""
        base, ours, theirs = self.versions(spot)
        edits = spot.ours + spot.theirs
        if not any(edit.lines for edit in edits):
            return []
        whole = any(edit.rewords and edit[:2] == spot[:2] for edit in edits)
        reworded = all(any(line.origin is not None for line in side) for side in (ours, theirs))
        if not whole or not reworded or is_copied(text_of(base), region):
            return None
        text = merge_words(
            text_of(base), text_of(ours), text_of(theirs), prose=self.prose, ours_first=ours_first
        )
        return None if text is None else [Line(text, spot.start)]


def flows(text: str, prose: bool) -> bool:
    """Say whether text is one paragraph, or items of one list, which wrap anywhere."""
    lines = split_lines(text)
    if prose:
        return bool(lines) and all(line.strip() and not HEADING.match(line) for line in lines)
    return bool(lines) and all(code_of(line).endswith((",", "(", "[")) for line in lines[:-1])


def without_repeated_imports(ours: list[Edit], theirs: list[Edit]) -> tuple[list[Edit], list[Edit]]:
    """Take out the later copy of each one-line import that both added, at different places."""

    def imports(edits: list[Edit]) -> dict[str, int]:
        return {
            line.text: edit.start
            for edit in reversed(edits)
            for line in edit.lines
            if edit.adds and IMPORT.match(line.text) and not open_brackets(line.text)
        }

    def without(edits: list[Edit], earlier: dict[str, int]) -> list[Edit]:
        return [
            edit._replace(
                lines=[one for one in edit.lines if earlier.get(one.text, edit.start) >= edit.start]
            )
            if edit.adds
            else edit
            for edit in edits
        ]

    return without(ours, imports(theirs)), without(theirs, imports(ours))


def lateness(added: list[Line], edits: list[Edit], at: int) -> int:
    """Say whether an addition leans to what is above it (below 0) or to what is below it."""
    texts = [line.text for line in added if line.text.strip()]
    if not texts or code_of(texts[-1]).endswith(","):
        return 0  # parameters and their arguments must come in the same order everywhere
    ends = min(len(text) - len(text.lstrip()) for text in texts) == len(texts[-1]) - len(
        texts[-1].lstrip()
    )
    if introduces(texts[-1]) or (ends and ENDS_BLOCK.match(texts[-1])):
        return 2
    changes = [edit for edit in edits if not edit.adds]
    return any(edit.start == at for edit in changes) - any(edit.end == at for edit in changes)


def is_copied(statement: str, region: Region) -> bool:
    """Say whether a side made a copy of this statement, which the other's edit would miss."""
    words = re.findall(r"\w+", statement)
    for edit in region.ours + region.theirs:
        if len(words) > 2 and not edit.rewords:
            added = Statements([line.text for line in edit.lines])
            for index, line in enumerate(edit.lines):
                if line.text.lstrip().startswith(words[0]) and added.starting(index, 0)[1] >= set(
                    words
                ):
                    return True
    return False

"""Finding where two sides' edits meet, and merging them there."""

import re
from typing import NamedTuple

from agora.shipping.resolve.additions import join, lateness, without_repeated_imports
from agora.shipping.resolve.edits import Edit, Statements, apply, edits_between
from agora.shipping.resolve.outline import (
    HEADING,
    Line,
    code_of,
    has_items,
    misplaced,
    split_lines,
    text_of,
    unmatched_brackets,
)
from agora.shipping.resolve.words import merge_words

MAX_EDITS = 300  # in one region
WORD = re.compile(r"\w+")


class Region(NamedTuple):
    """A stretch of the base, and each side's edits in it."""

    start: int
    end: int
    ours: list[Edit]
    theirs: list[Edit]

    @property
    def edits(self) -> list[Edit]:
        return self.ours + self.theirs


def united(regions: list[Region], start: int, end: int) -> Region:
    """Return one region with the edits of several."""
    ours = [edit for region in regions for edit in region.ours]
    return Region(start, end, ours, [edit for region in regions for edit in region.theirs])


class Merge:
    """Three versions of a text, and the regions that either side edited."""

    def __init__(self, base: str, ours: str, theirs: str, *, prose: bool) -> None:
        old = split_lines(base)
        self.prose = prose
        self.base = [Line(text, index) for index, text in enumerate(old)]
        our, their = (edits_between(old, split_lines(side)) for side in (ours, theirs))
        if not prose:
            our, their = without_repeated_imports(our, their)
        found = self.divide(Region(0, len(old), our, their), touching=True)
        self.regions = [self.rewrapped(region) for region in found]
        self.whole = united(self.regions, 0, len(old))

    def divide(self, region: Region, *, touching: bool = False) -> list[Region]:
        """Group the edits that overlap, or with `touching` also those with no text between them."""

        def extent(edit: Edit) -> tuple[int, int]:
            return (edit.reach[0], edit.reach[-1]) if touching and edit.reach else edit[:2]

        parts: list[Region] = []
        edits = [(edit, True) for edit in region.ours] + [(edit, False) for edit in region.theirs]
        for edit, is_ours in sorted(edits, key=lambda found: extent(found[0])):
            start, end = extent(edit)
            if parts and (
                start < parts[-1].end
                or parts[-1].start == end
                or (touching and not text_of(self.base[parts[-1].end : start]).strip())
            ):
                parts[-1] = parts[-1]._replace(end=max(parts[-1].end, end))
            else:
                parts.append(Region(start, end, [], []))
            (parts[-1].ours if is_ours else parts[-1].theirs).append(edit)
        for part in parts:
            part.ours.sort(key=lambda edit: edit[:2])
            part.theirs.sort(key=lambda edit: edit[:2])
        return parts

    def rewrapped(self, region: Region) -> Region:
        """Make each side's edits one wherever words moved between lines, to merge them by words."""
        if not (region.ours and region.theirs) or len(region.edits) > MAX_EDITS:
            return region
        if self.flows(region) and (self.moves_words(region) or not self.merge_edits(region, True)):
            return self.as_one_statement(region)
        spots = [
            self.as_one_statement(spot) if self.is_one_statement(spot) else spot
            for spot in self.divide(region)
        ]
        return united(spots, region.start, region.end)

    def flows(self, region: Region) -> bool:
        """Say whether a region is one paragraph, or items of one list, which wrap anywhere."""
        versions = [[line.text for line in lines] for lines in self.versions(region)]
        if not all(texts and all(map(str.strip, texts)) for texts in versions):
            return False
        if self.prose:
            return not any(HEADING.match(text) for texts in versions for text in texts)
        if any(
            not code_of(text).endswith((",", "(", "[")) for one in versions for text in one[:-1]
        ):
            return False
        return self.both_keep_some(region) or has_items(versions[0][0])

    def moves_words(self, region: Region) -> bool:
        """Say whether a side moved words from one line of a region to another, or ended a list."""
        for start, end, lines, _ in region.edits:
            had, has = (
                code_of(text_of(one)).endswith(",") for one in (self.base[start:end], lines)
            )
            if had and lines and not has:
                return True
        for edits in (region.ours, region.theirs):
            lost, gained = set(), set()
            for start, end, lines, _ in edits:
                old, new = (
                    set(WORD.findall(text_of(one))) for one in (self.base[start:end], lines)
                )
                lost |= old - new
                gained |= new - old
            if lost & gained:
                return True
        return False

    def is_one_statement(self, spot: Region) -> bool:
        """Say whether one side reworded a spot as a whole, and the other kept some of it."""
        whole = any(edit.rewords and edit[:2] == spot[:2] for edit in spot.edits)
        return bool(spot.ours and spot.theirs) and whole and self.both_keep_some(spot)

    def both_keep_some(self, region: Region) -> bool:
        _, *sides = self.versions(region)
        return all(any(line.origin is not None for line in side) for side in sides)

    def as_one_statement(self, region: Region) -> Region:
        start, end = region[:2]
        _, *sides = self.versions(region)
        ours, theirs = ([Edit(start, end, [Line(text_of(side), start)])] for side in sides)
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

    def misplaced(self, region: Region, merged: list[Line]) -> list[Line]:
        """List the lines of a region, and the next line, that a merge has in a wrong block."""
        index = self.nearest(region.end, 1)
        after = self.base[index : index + 1 + self.prose]  # in prose, with a heading's underline
        base, ours, theirs = (lines + after for lines in self.versions(region))
        return misplaced(base, ours, theirs, merged + after, self.prose)

    def nearest(self, index: int, step: int) -> int:
        """Return the first index, from this one up or down, that is not a blank line's."""
        while 0 <= index < len(self.base) and not self.base[index].text.strip():
            index += step
        return index

    def nearest_text(self, index: int, step: int) -> str:
        index = self.nearest(index, step)
        return self.base[index].text if 0 <= index < len(self.base) else ""

    def resolve(self, region: Region, ours_first: bool) -> list[Line] | None:
        """Merge a region, with one side's additions first unless only the other order fits."""
        if len(region.edits) > MAX_EDITS:
            return None
        for order in (ours_first, not ours_first):
            merged = self.merge_edits(region, order)
            if merged is not None and not self.misplaced(region, merged):
                return merged
        return None

    def merge_edits(self, region: Region, ours_first: bool) -> list[Line] | None:
        """Make each side's edits, and merge those that are at one spot."""
        merged: list[Line] = []
        done = region.start
        for spot in self.divide(region):
            merged += self.base[done : spot.start]
            done = spot.end
            lines = self.undisputed(spot)
            if spot.ours and spot.theirs and not any(edit.lines for edit in spot.edits):
                lines = None if self.is_moved(spot, region) else []
            elif lines is None and spot.start == spot.end:
                above = next((line.text for line in reversed(merged) if line.text.strip()), "")
                above = above or self.nearest_text(region.start - 1, -1)
                lines = self.merge_additions(region, spot, above, ours_first)
            elif lines is None:
                lines = self.merge_changes(region, spot, ours_first)
            if lines is None:
                return None
            merged += lines
        return merged + self.base[done : region.end]

    def is_moved(self, spot: Region, region: Region) -> bool:
        """Say whether lines that both sides deleted were only moved by one of them."""
        ours, theirs = (
            set(WORD.findall(text_of(line for edit in edits for line in edit.lines)))
            for edits in (region.ours, region.theirs)
        )
        names = (WORD.findall(line.text)[:1] for line in self.base[spot.start : spot.end])
        return any(name and (name[0] in ours) != (name[0] in theirs) for name in names)

    def merge_additions(
        self, region: Region, spot: Region, above: str, ours_first: bool
    ) -> list[Line] | None:
        """Join what both sides added at one spot."""
        _, ours, theirs = self.versions(spot)
        sides = [(ours, region.ours), (theirs, region.theirs)][:: 1 if ours_first else -1]
        (first, _), (second, _) = sorted(
            sides, key=lambda side: lateness(side[0], side[1], spot.start)
        )
        return join(first, second, above, self.nearest_text(spot.end, 1))

    def merge_changes(self, region: Region, spot: Region, ours_first: bool) -> list[Line] | None:
        """Merge what both sides did to the same lines."""
        base, ours, theirs = map(text_of, self.versions(spot))
        if not self.is_one_statement(spot) or is_copied(base, region):
            return None
        text = merge_words(base, ours, theirs, prose=self.prose, ours_first=ours_first)
        return None if text is None else [Line(text, spot.start)]


def is_copied(statement: str, region: Region) -> bool:
    """Say whether a side made a copy of this statement, which the other's edit would miss."""
    words = WORD.findall(statement)
    if len(words) < 3:
        return False
    for edit in region.edits:
        texts = [line.text for line in edit.lines if line.origin is None]
        starts = [index for index, text in enumerate(texts) if text.lstrip().startswith(words[0])]
        if starts:
            added = Statements(texts, range(len(texts)))
            if any(
                added.starting(start, unmatched_brackets(statement))[1].issuperset(words)
                for start in starts
            ):
                return True
    return False

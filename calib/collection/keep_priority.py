"""Which of two copies is the better one to keep, and why."""

import os
from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Numbers
from calib.core.media.drives import readable
from calib.core.media.facts import Facts
from calib.store.catalog import Catalog
from calib.store.file_table import File
from calib.text.progress import tracked

# Encoders pad and drop a few frames, and a border adds pixels but no detail.
_SAME_WITHIN_SECONDS = 0.5
_SAME_WITHIN_PIXEL_RATIO = 1.25
# What `KeepOrder` notes of each item's best file.
_FACTS = np.dtype([(name, float) for name in ("seconds", "pixels", "size", "link", "path_length")])


class Level(NamedTuple):
    """A file's length and pixels, each raised to the most of those that have about as much."""

    seconds: float
    pixels: float


class KeepPriority(NamedTuple):
    """The sort key of a copy. The lowest is the best to keep."""

    minus_seconds: float
    partial: bool
    minus_pixels: float
    minus_size: int
    link: bool
    mtime_ns: int
    path_length: int
    path: str

    @classmethod
    def of(cls, file: File, facts: Facts, *, link: bool) -> "KeepPriority":
        """Make a file's priority, as yet without its length and pixels. `at` adds those."""
        return cls(
            minus_seconds=0,
            partial=file.status == "partial",
            minus_pixels=0,
            minus_size=-(facts.size or 0),
            link=link,
            mtime_ns=file.mtime_ns,
            path_length=len(file.path),
            path=file.path,
        )

    def at(self, level: Level) -> "KeepPriority":
        """Return the priority with the length and pixels of a level."""
        return self._replace(minus_seconds=-level.seconds, minus_pixels=-level.pixels)

    def reason_over(self, other: "KeepPriority") -> str:
        """Name the first field in which this file differs from a worse one."""
        fields = zip(self._fields, self, other, strict=True)
        return next(_REASONS[name] for name, better, worse in fields if better != worse)


_REASONS = {
    "minus_seconds": "longest",
    "partial": "not cut off",
    "minus_pixels": "most pixels",
    "minus_size": "largest file at about the top resolution",
    "link": "not a link",
    "mtime_ns": "oldest",
    "path_length": "shortest path",
    "path": "first by name",
}


def levelled(
    values: Floats, component: NDArray[Any], is_about: Callable[[Floats, Floats], Any]
) -> Floats:
    """Raise each value to the highest one in its `component` of matches that it `is_about`.

    Within a component, a higher level then always means truly more.
    """
    levels = values.copy()
    remaining = np.lexsort((-values, component))
    while remaining.size:
        is_top = np.diff(component[remaining], prepend=-1) != 0
        top = values[remaining[is_top]][is_top.cumsum() - 1]
        raised = is_about(values[remaining], top) | is_top
        levels[remaining[raised]] = top[raised]
        remaining = remaining[~raised]
    return levels


def _about_as_long(seconds: Floats, top: Floats) -> NDArray[np.bool_]:
    return top <= seconds + _SAME_WITHIN_SECONDS


def _about_as_fine(pixels: Floats, top: Floats) -> NDArray[np.bool_]:
    return top <= pixels * _SAME_WITHIN_PIXEL_RATIO


class Copy(NamedTuple):
    """One of the byte-identical files of a content."""

    priority: KeepPriority
    file: File
    facts: Facts


class KeepOrder:
    """Sorts a catalog's files from the best copy to the worst. It reads each one's facts once."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._copies: dict[bytes, list[Copy]] = {}

    def copies(self, content: bytes) -> list[Copy]:
        """List the files of one content, best first. Their priorities have no level."""
        if content not in self._copies:
            catalog = self._catalog
            files = catalog.files_of(content)
            facts = catalog.facts(files[0])

            def priority(file: File) -> KeepPriority:
                # Keeping a link in place of its target would keep nothing.
                link = len(files) > 1 and os.path.islink(catalog.settings.root / file.path)  # noqa: PTH114
                return KeepPriority.of(file, facts, link=link)

            self._copies[content] = sorted(Copy(priority(file), file, facts) for file in files)
        return self._copies[content]

    def ranked(self, items: Numbers, component: NDArray[Any]) -> tuple[Numbers, Floats]:
        """Sort the `items` as their `KeepPriority` does, and give each one's `Level`.

        `component` has the number of each one's connected group.
        """
        self._note_best_files(items[self._best_rows[items] < 0])
        files = self._catalog.files
        rows = self._best_rows[items]
        facts = self._facts[items]
        seconds = levelled(facts["seconds"], component, _about_as_long)
        pixels = levelled(facts["pixels"], component, _about_as_fine)
        # These are the fields of KeepPriority. Rows are in the order of their paths.
        keys = [
            -seconds,
            files.with_status("partial", rows),
            -pixels,
            -facts["size"],
            facts["link"],
            files.numbers["mtime_ns"][rows],
            facts["path_length"],
            rows,
        ]
        order = np.lexsort(keys[::-1])
        return items[order], np.column_stack([seconds, pixels])[order]

    def _note_best_files(self, items: Numbers) -> None:
        """Fill in the row and the facts of each item's best file."""
        catalog = self._catalog
        files = catalog.files
        rows = files.item_rows[items]
        numbers = files.numbers[rows]
        paths = files.paths[rows]
        has_facts = numbers["width"] >= 0
        self._best_rows[items] = rows
        self._facts["seconds"][items] = np.nan_to_num(numbers["seconds"])
        self._facts["pixels"][items] = np.where(has_facts, numbers["width"] * numbers["height"], 0)
        self._facts["size"][items] = np.where(has_facts, numbers["size"], 0)
        self._facts["path_length"][items] = np.fromiter(map(len, paths), float, rows.size)
        # The store has all there is to know of a file without copies, unless it was imported.
        on_disk = catalog.item_files[items] > 1
        on_disk[~has_facts] |= np.fromiter(readable(catalog.settings.root, paths[~has_facts]), bool)
        for item in tracked(
            items[on_disk].tolist(), "Reading the files' sizes", int(on_disk.sum())
        ):
            content = files.contents[files.item_rows[item]]
            priority, file, facts = self.copies(content)[0]
            self._best_rows[item] = bisect_left(files.paths, file.path)
            self._facts[item] = (
                facts.seconds or 0,
                facts.pixels,
                facts.size or 0,
                priority.link,
                priority.path_length,
            )

    @cached_property
    def _best_rows(self) -> Numbers:
        """The catalog's row of each item's best file, or -1 until it is noted."""
        return np.full(len(self._catalog.items), -1)

    @cached_property
    def _facts(self) -> NDArray[np.void]:
        return np.zeros(len(self._catalog.items), _FACTS)

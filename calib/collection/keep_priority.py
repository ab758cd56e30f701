"""Which of two copies is the better one to keep, and why."""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import compress
from operator import ne
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Mask, Numbers
from calib.core.media.drives import readable
from calib.core.media.facts import Facts
from calib.store.catalog import Catalog, stored_facts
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


NO_LEVEL = Level(0, 0)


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
    def of(cls, file: File, facts: Facts, link: bool, level: Level = NO_LEVEL) -> "KeepPriority":
        """Make a file's priority, with the length and pixels of its `level`."""
        # Keywords would slow the ranking of a million files, so these follow the fields' order.
        return cls(
            -level.seconds,
            file.status == "partial",
            -level.pixels,
            -(facts.size or 0),
            link,
            file.mtime_ns,
            len(file.path),
            file.path,
        )

    def reason_over(self, other: "KeepPriority") -> str:
        """Name the first field in which this file differs from a worse one."""
        return _REASONS[next(compress(self._fields, map(ne, self, other)))]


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
    if (values == values[:1]).all():
        return levels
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
    """One of the byte-identical files of a content. `link` says that it is a symbolic link."""

    file: File
    facts: Facts
    link: bool


class KeepOrder:
    """Sorts a catalog's files from the best copy to the worst. It reads each one's facts once."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._copies: dict[bytes, list[Copy]] = {}

    def copies(self, content: bytes) -> list[Copy]:
        """List the files of one content, best first."""
        if content not in self._copies:
            catalog = self._catalog
            files = catalog.files_of(content)
            facts = catalog.facts(files[0])

            def is_link(file: File) -> bool:
                # Keeping a link in place of its target would keep nothing.
                return len(files) > 1 and os.path.islink(catalog.settings.root / file.path)  # noqa: PTH114

            copies = (Copy(file, facts, is_link(file)) for file in files)
            self._copies[content] = sorted(copies, key=lambda copy: KeepPriority.of(*copy))
        return self._copies[content]

    def copies_of(self, items: Numbers) -> Iterator[list[Copy]]:
        """Yield the `copies` of each item. That is far quicker for those that need no disk."""
        files = self._catalog.files
        needs_disk = self._needs_disk(items).tolist()
        for file, on_disk in zip(files[files.item_rows[items]], needs_disk, strict=True):
            if on_disk:
                yield self.copies(file.content or b"")
            else:
                yield [Copy(file, stored_facts(file), link=False)]

    def ranked(self, items: Numbers, component: NDArray[Any]) -> tuple[Numbers, Floats]:
        """Sort the `items` as their `KeepPriority` does, and give each one's `Level`.

        `component` has the number of each one's connected group.
        """
        self._note_best_files(items[self._best_rows[items] < 0])
        files = self._catalog.files
        rows = self._best_rows[items]
        facts = self._facts.take(items)
        seconds = levelled(facts["seconds"], component, _about_as_long)
        pixels = levelled(facts["pixels"], component, _about_as_fine)
        # These are the fields of KeepPriority, but for the path. Rows are in the order of that.
        keys = [
            -seconds,
            files.with_status("partial", rows),
            -pixels,
            -facts["size"],
            facts["link"],
            files.numbers["mtime_ns"][rows],
            facts["path_length"],
        ]
        # Most are the same for all imported files, and each would cost a sort.
        telling = [key for key in keys if (key != key[:1]).any()]
        order = np.lexsort([rows, *telling[::-1]])
        return items[order], np.column_stack([seconds, pixels])[order]

    def _note_best_files(self, items: Numbers) -> None:
        """Fill in the row and the facts of each item's best file."""
        catalog = self._catalog
        files = catalog.files
        rows = files.item_rows[items]
        numbers = files.numbers.take(rows)
        paths = files.paths[rows]
        has_facts = numbers["width"] >= 0
        self._best_rows[items] = rows
        self._facts["seconds"][items] = np.nan_to_num(numbers["seconds"])
        self._facts["pixels"][items] = np.where(has_facts, numbers["width"] * numbers["height"], 0)
        self._facts["size"][items] = np.where(has_facts, numbers["size"], 0)
        self._facts["path_length"][items] = np.fromiter(map(len, paths), float, rows.size)
        on_disk = self._needs_disk(items)
        for item in tracked(
            items[on_disk].tolist(), "Reading the files' sizes", int(on_disk.sum())
        ):
            content = files.contents[files.item_rows[item]]
            file, facts, link = self.copies(content)[0]
            self._best_rows[item] = bisect_left(files.paths, file.path)
            self._facts[item] = (
                facts.seconds or 0,
                facts.pixels,
                facts.size or 0,
                link,
                len(file.path),
            )

    def _needs_disk(self, items: Numbers) -> Mask:
        """Which items have more to them than the store knows: copies, or an imported file."""
        catalog = self._catalog
        files = catalog.files
        rows = files.item_rows[items]
        lacks_facts = files.numbers["width"][rows] < 0
        on_disk: Mask = catalog.item_files[items] > 1
        paths = files.paths[rows[lacks_facts]]
        on_disk[lacks_facts] |= np.fromiter(readable(catalog.settings.root, paths), bool)
        return on_disk

    @cached_property
    def _best_rows(self) -> Numbers:
        """The catalog's row of each item's best file, or -1 until it is noted."""
        return np.full(len(self._catalog.items), -1)

    @cached_property
    def _facts(self) -> NDArray[np.void]:
        return np.zeros(len(self._catalog.items), _FACTS)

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
_SAME_SECONDS, _SAME_PIXELS = 0.5, 1.25


class Level(NamedTuple):
    """A file's length and pixels, each raised to the most of those that have about as much."""

    seconds: float
    pixels: float


class KeepPriority(NamedTuple):
    """The lower one is better."""

    shortness: float
    partial: bool
    coarseness: float
    smallness: int
    link: bool
    mtime_ns: int
    path_length: int
    path: str

    @classmethod
    def of(cls, file: File, facts: Facts, *, link: bool) -> "KeepPriority":
        """As yet without a level."""
        quality = 0, file.status == "partial", 0, -(facts.size or 0)
        return cls(*quality, link, file.mtime_ns, len(file.path), file.path)

    def at(self, level: Level) -> "KeepPriority":
        return KeepPriority(-level.seconds, self.partial, -level.pixels, *self[3:])

    def reason_over(self, other: "KeepPriority") -> str:
        fields = zip(self._fields, self, other, strict=True)
        return next(_REASONS[name] for name, own, theirs in fields if own != theirs)


_REASONS = {
    "shortness": "longest",
    "partial": "not cut off",
    "coarseness": "most pixels",
    "smallness": "largest file at about the top resolution",
    "link": "not a link",
    "mtime_ns": "oldest",
    "path_length": "shortest path",
    "path": "first by name",
}


def levelled(values: Floats, component: NDArray[Any], about: Callable[[Any, Any], Any]) -> Floats:
    """Among the files of one `component` of matches, a higher level always means truly more."""
    levels, order = values.copy(), np.lexsort((-values, component))
    while order.size:
        first = np.diff(component[order], prepend=-1) != 0
        top = values[order[first]][first.cumsum() - 1]
        raised = about(values[order], top) | first
        levels[order[raised]], order = top[raised], order[~raised]
    return levels


class Copy(NamedTuple):
    priority: KeepPriority
    file: File
    facts: Facts


class KeepOrder:
    """Sorts a catalog's files from the best copy to the worst. It reads each one's facts once."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._copies: dict[bytes, list[Copy]] = {}

    def copies(self, content: bytes) -> list[Copy]:
        """The byte-identical files of one content, best first. Their priorities have no level."""
        if content not in self._copies:
            catalog, files = self._catalog, self._catalog.files_of(content)
            facts = catalog.facts(files[0])

            def priority(file: File) -> KeepPriority:
                # Keeping a link in place of its target would keep nothing.
                link = len(files) > 1 and os.path.islink(catalog.settings.root / file.path)  # noqa: PTH114
                return KeepPriority.of(file, facts, link=link)

            self._copies[content] = sorted(Copy(priority(file), file, facts) for file in files)
        return self._copies[content]

    def ranked(self, items: Numbers, component: NDArray[Any]) -> tuple[Numbers, Floats]:
        """The `items` from the best on, as their `KeepPriority` sorts, and a `Level` for each.

        `component` has the number of each one's connected group.
        """
        files, rows = self._catalog.files, self._best_rows(items)
        seconds, pixels, size, link, length = self._facts[:, items]
        seconds = levelled(seconds, component, lambda own, top: top <= own + _SAME_SECONDS)
        pixels = levelled(pixels, component, lambda own, top: top <= own * _SAME_PIXELS)
        dates, partial = files.numbers["mtime_ns"][rows], files.with_status("partial", rows)
        order = np.lexsort((rows, length, dates, link, -size, -pixels, partial, -seconds))
        return items[order], np.column_stack([seconds, pixels])[order]

    def _best_rows(self, items: Numbers) -> Numbers:
        """The row of each one's best file. It notes their facts, the first time."""
        catalog, new = self._catalog, items[self._rows[items] < 0]
        files = catalog.files
        self._rows[new] = rows = files.item_rows[new]
        numbers, paths = files.numbers[rows], files.paths[rows]
        stored, length = numbers["width"] >= 0, np.fromiter(map(len, paths), float, rows.size)
        pixels, size = numbers["width"] * stored * numbers["height"], numbers["size"] * stored
        self._facts[:, new] = np.nan_to_num(numbers["seconds"]), pixels, size, 0 * size, length
        # The store has all there is to know of a file without copies, unless it was imported.
        asked = catalog.item_files[new] > 1
        asked[~stored] |= np.fromiter(readable(catalog.settings.root, paths[~stored]), bool)
        for item in tracked(new[asked].tolist(), "Reading the files' sizes", int(asked.sum())):
            content = files.contents[files.item_rows[item]]
            priority, file, facts = self.copies(content)[0]
            self._rows[item] = bisect_left(files.paths, file.path)
            own = facts.seconds or 0, facts.pixels, facts.size or 0, priority.link, len(file.path)
            self._facts[:, item] = own
        return self._rows[items]

    @cached_property
    def _rows(self) -> Numbers:
        return np.full(len(self._catalog.items), -1)

    @cached_property
    def _facts(self) -> Floats:
        return np.zeros((5, len(self._catalog.items)))

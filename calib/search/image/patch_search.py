"""Finds exactly the pairs of pictures that two agreeing patches propose."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Mask, Numbers, Rows, Words
from calib.core.patches.agreement import RADIUS, with_agreement
from calib.core.patches.hashing import PATCH, Patches
from calib.execution.executor import Executor
from calib.search.hamming.multi_index import MultiIndex
from calib.search.matches import pair_codes
from calib.text.progress import tracked

# The index is searched by about this many tasks, each for at least this many pictures.
_TASKS = 16
_FEWEST_IN_TASK = 250
_NO_ROWS = np.empty((0, 3), np.int32)


class PatchTable(NamedTuple):
    """The patches of some pictures. Picture i has `patches[starts[i]:starts[i + 1]]`."""

    patches: Patches
    starts: Numbers

    @classmethod
    def of(cls, pictures: Sequence[Patches]) -> "PatchTable":
        patches = np.frombuffer(b"".join(picture.data for picture in pictures), PATCH)
        return cls(patches, np.cumsum([0, *map(len, pictures)]))

    @property
    def pictures(self) -> int:
        return self.starts.size - 1

    @property
    def words(self) -> Words:
        """The hashes, as an index takes them."""
        return self.patches["hash"][None].copy()

    def of_picture(self, picture: int) -> Patches:
        return self.patches[self.starts[picture] : self.starts[picture + 1]]

    def owners(self) -> Rows:
        """The picture that each patch belongs to."""
        return np.repeat(np.arange(self.pictures, dtype=np.int32), np.diff(self.starts))

    def where(self, kept: Mask) -> "PatchTable":
        """The same pictures, of which only the `kept` ones still have patches."""
        if kept.all():
            return self
        counts = np.diff(self.starts)
        starts = np.append(0, (counts * kept).cumsum())
        return PatchTable(self.patches[np.repeat(kept, counts)], starts)


class PatchIndex:
    """An index of a table's patches, laid out for so many `searches` of `batch` patches each."""

    def __init__(self, table: PatchTable, *, batch: float, searches: int) -> None:
        self._table = table
        self._owners = table.owners()
        self._hashes = MultiIndex(table.words, RADIUS, batch=batch, searches=searches)

    def proposed_with(self, patches: Patches) -> Numbers:
        """The pictures that are proposed with one from outside, which has those patches."""
        outside = np.full(patches.size, self._table.pictures)
        return self.pairs(patches, outside)[:, 0]

    def pairs(self, patches: Patches, owners: Numbers | Rows, *, later: bool = False) -> Numbers:
        """The (i, j) rows, i < j, of a picture among the `owners` of those patches and another.

        With `later`, the other is sought only among the pictures that follow it.
        """
        if not (patches.size and self._owners.size):
            return np.empty((0, 2), np.int64)
        first = int(self._table.starts[owners[0] + 1]) if later else 0
        blocks = self._hashes.near(patches["hash"][None].copy(), first=first)
        rows = np.concatenate([_NO_ROWS, *blocks])
        ends = np.column_stack([owners[rows[:, 0]], self._owners[rows[:, 1]]]).astype(np.int64)
        wanted = np.flatnonzero(ends[:, 0] < ends[:, 1] if later else ends[:, 0] != ends[:, 1])
        codes = ends[wanted, 0] << 32 | ends[wanted, 1]
        order = np.argsort(codes)
        rows = rows[wanted[order]]
        found = with_agreement(codes[order], patches[rows[:, 0]], self._table.patches[rows[:, 1]])
        return np.sort(np.column_stack(np.divmod(found, 1 << 32)), axis=1)


class _Job(NamedTuple):
    held: PatchIndex
    queries: PatchTable
    owners: Rows
    later: bool


def pairs_among(table: PatchTable, executor: Executor) -> Numbers:
    """The proposed (i, j) rows, i < j, among a table's pictures."""
    return _search(table, table, executor, later=True)


def pairs_between(queries: PatchTable, held: PatchTable, executor: Executor) -> Numbers:
    """The proposed (i, j) rows, i < j, with patches in each of two parts of one table."""
    return _search(queries, held, executor, later=False)


def _search(queries: PatchTable, held: PatchTable, executor: Executor, *, later: bool) -> Numbers:
    found = [np.empty((0, 2), np.int64)]
    if held.patches.size and (spans := list(_spans(queries))):
        batch = queries.patches.size / len(spans)
        index = PatchIndex(held, batch=batch, searches=len(spans))
        job = executor.share(_Job(index, queries, queries.owners(), later))
        found += tracked(executor.map(_search_span, job, spans), "Matching patches", len(spans))
    pairs = np.concatenate(found)
    return pairs[np.unique(pair_codes(pairs), return_index=True)[1]]


def _spans(queries: PatchTable) -> Iterator[slice]:
    """Splits the patches between tasks. All of one picture's go to the same task."""
    starts = np.unique(queries.starts)
    step = max(-(-starts.size // _TASKS), _FEWEST_IN_TASK)
    for first in range(0, starts.size - 1, step):
        yield slice(int(starts[first]), int(starts[min(first + step, starts.size - 1)]))


def _search_span(job: _Job, span: slice) -> Numbers:
    return job.held.pairs(job.queries.patches[span], job.owners[span], later=job.later)

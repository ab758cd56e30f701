"""Compares the pictures of a group, in this process or in a worker.

Small pictures are compared in many short calls, between which threads wait for each other. So a
thread with many groups before it hands their pictures to a process of its own.
"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from calib.cleanup.versions.differences import Relation
from calib.cleanup.versions.pictures import compare_pictures
from calib.cleanup.versions.stills import Still, read_still
from calib.core.opencv import opencv
from calib.errors import UnreadableFile
from calib.execution.processes import DedicatedWorker

# In bytes, for each group. Six pictures of 12 megapixels fit.
_MOST_HELD = 300_000_000
# A worker's start pays for itself over so many groups.
_MANY_GROUPS = 100
# A thread first compares so many pairs itself, since all the rest may be in the cache.
_FEW_PAIRS = 10


class PictureFile(NamedTuple):
    """A picture's `path`. `scanned` gives the descriptor that a scan made of it, if any."""

    path: Path
    scanned: Callable[[], bytes | None] | None


ComparePictures = Callable[[PictureFile, PictureFile], Relation]


class PictureComparer:
    """Compares the pictures of one group. Those used last stay decoded, within `_MOST_HELD`."""

    def __init__(self) -> None:
        self._stills: dict[Path, Still] = {}  # the one that was used last comes last
        self._held = 0

    def __call__(self, first: PictureFile, second: PictureFile) -> Relation:
        """How the second differs from the first. It may raise `UnreadableFile`."""
        for path, scanned in (first, second):
            if path in self._stills:
                self._stills[path] = self._stills.pop(path)
            else:
                self._stills[path] = read_still(path, scanned)
                self._held += self._stills[path].memory
        while self._held > _MOST_HELD and len(self._stills) > 2:
            self._held -= self._stills.pop(next(iter(self._stills))).memory
        return compare_pictures(self._stills[first.path], self._stills[second.path])


class _Pair(NamedTuple):
    """A worker's task: two pictures of the `group` with that number."""

    group: int
    paths: list[Path]
    descriptors: list[bytes | None]


class PictureWorker:
    """The worker of one thread, which starts when that is worthwhile. `close` ends it.

    It calls `alive` while it waits for the worker.
    """

    def __init__(self, alive: Callable[[], None]) -> None:
        self._alive = alive
        self._worker = DedicatedWorker(_PairJob())
        self._groups = 0
        self._pairs = 0

    def for_next_group(self, *, groups_left: int) -> ComparePictures:
        """What compares a group's pictures. They stay in one process, to be decoded only once."""
        if groups_left >= _MANY_GROUPS and self._pairs >= _FEW_PAIRS:
            self._worker.start()
        self._groups += 1
        return partial(self._compare, PictureComparer(), in_worker=self._worker.is_ready())

    def close(self) -> None:
        self._worker.close()

    def _compare(
        self, here: PictureComparer, first: PictureFile, second: PictureFile, *, in_worker: bool
    ) -> Relation:
        self._pairs += 1
        if in_worker:
            descriptors = [file.scanned() if file.scanned else None for file in (first, second)]
            pair = _Pair(self._groups, [first.path, second.path], descriptors)
            outcome = self._worker.answer(pair, self._alive)
            if isinstance(outcome, UnreadableFile):
                raise outcome
            if isinstance(outcome, Relation):
                return outcome
        return here(first, second)  # also if the worker is lost


class _PairJob:
    """Answers each `_Pair` in a worker."""

    def __init__(self) -> None:
        self._group: int | None = None
        self._compare = PictureComparer()

    def __call__(self, pair: _Pair) -> Relation | UnreadableFile:
        _prepare_worker()
        if pair.group != self._group:
            self._group = pair.group
            self._compare = PictureComparer()
        first, second = map(_with_descriptor, pair.paths, pair.descriptors)
        try:
            return self._compare(first, second)
        except UnreadableFile as error:
            return UnreadableFile(error.path, error.reason)


def _with_descriptor(path: Path, descriptor: bytes | None) -> PictureFile:
    return PictureFile(path, lambda: descriptor)


def reuse_freed_memory() -> None:
    """Once glibc has freed so large a block, it reuses smaller ones and asks the system less."""
    np.empty(30_000_000, np.uint8)


@cache
def _prepare_worker() -> None:
    """Keeps the worker to one core, since there is one worker for each."""
    opencv().setNumThreads(1)
    threadpool_limits(1)
    reuse_freed_memory()

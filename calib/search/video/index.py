"""The pairs among a library's videos."""

from collections import abc
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from operator import add

import numpy as np

from calib.core.arrays import Floats, Numbers, Rows, Words
from calib.core.metrics.protocol import NO_HASH
from calib.core.metrics.settings import Setting
from calib.core.metrics.transforms import PLAIN
from calib.core.verifiers.frames.similarity import Compared, VideoFrames
from calib.core.verifiers.frames.verifier import FrameVerifier
from calib.core.verifiers.protocol import Fingerprinted
from calib.execution.executor import Executor
from calib.search.between import cross, one_sided
from calib.search.cache import CacheEntry, SearchCache, digests
from calib.search.cached_index import CachedIndex
from calib.search.distance_counts import DistanceCounts, count_by_distance
from calib.search.equal_hashes import EqualHashes
from calib.search.grid import Entries, Grid
from calib.search.hamming.index import HammingIndex, count_distances, to_words
from calib.search.matches import EXPECTED_LOOKUPS, Block, Neighbours
from calib.search.protocols import Fingerprints, Pair
from calib.search.strata import Strata, video_names
from calib.search.video.alignment import Track, line_up
from calib.search.video.frame_search import FrameSearch
from calib.search.video.matching import frame_search, resembling
from calib.text.progress import progress
from calib.text.wording import share_text


class VideoIndex:
    """The `PairIndex` of videos. It also lines two videos up, for a person to compare."""

    plain_hashes = None

    def __init__(
        self, verifier: FrameVerifier, held: Fingerprints, cache: CacheEntry, executor: Executor
    ) -> None:
        metric = verifier.metric
        self._verifier = verifier
        self._metric = metric
        self._direction = verifier.direction
        self._held = held
        self._cache = cache
        self._executor = executor
        self._values = list(held.values.values())
        self._items = {content: item for item, content in enumerate(held.values)}
        self._searches: dict[int, FrameSearch] = {}
        self.grid = Grid.of_videos(metric.bits)
        self.equal = EqualHashes.none(len(self._values))

    @cached_property
    def counts(self) -> DistanceCounts:
        """The pairs of frames from two different videos, at each distance."""
        every = self._count(self._frames, "all")
        if self._held.sides is None:
            return every
        for items in one_sided(self._held.sides):
            values = [self._values[item] for item in items.tolist()]
            frames = VideoFrames.of(self._metric, values, self._frames.mtimes[items].tolist())
            within = self._count(frames, "one side")
            every = every._replace(counts=(every.counts - within.counts).clip(0))
        return every

    @property
    def histogram(self) -> DistanceCounts:
        return self.counts

    @cached_property
    def candidates(self) -> tuple[Strata, Iterable[Rows]]:
        blocks = [
            (pairs, video_names(self.grid.entries(similarity)))
            for pairs, _, similarity in self.reaching(self.grid.ths, self.grid.cutoffs[0])
        ]
        pairs, named = map(np.concatenate, zip(*blocks, strict=True))
        strata, cell = Strata.of_videos(self.grid, named)
        return strata, [np.column_stack([pairs, cell.astype(np.int32)])]

    def reaching(self, ths: Sequence[int], cutoff: float) -> Iterator[Compared]:
        """Blocks of the pairs that reach `cutoff` at the last of `ths`."""
        if not self._values:
            return
        grid = self.grid
        on_grid = set(ths) <= set(grid.ths) and cutoff >= grid.cutoffs[0]
        with progress("Comparing videos"):
            if on_grid and self._cache_for(grid.ths, grid.cutoffs[0]).entry.get():
                found = self._resembling(grid.ths, grid.cutoffs[0])
                shares = found.shares[:, :, np.searchsorted(grid.ths, ths)]
            else:
                found = self._resembling(ths, cutoff)
                shares = found.shares
        similarity = self._direction.similarity(shares, self._frames.mtimes[found.pairs])
        found = Compared(found.pairs, shares, similarity).reaching(cutoff)
        sides = self._held.sides
        yield found if sides is None else found.where(cross(*sides[found.pairs.T]))

    def count_matches(self, at: Setting) -> int:
        row = self.grid.row_of(at)
        if row is None:
            return 0
        strata, _ = self.candidates
        return int(strata.pairs[row])

    def matches(self, at: Setting) -> Iterator[Block]:
        return ((block.pairs, _measures(block)) for block in self.reaching([at.th], at.cutoff or 0))

    def neighbours(self, item: int, others: Numbers, at: Setting) -> Neighbours:
        sides = self._held.sides
        if sides is not None:
            others = others[cross(sides[item], sides[others])]
        return self._among(self._frames, item, others, at=at)

    def query(self, new: Fingerprinted, at: Setting) -> Neighbours:
        value = new.hash or b""
        date = self._verifier.date_of(new)
        near = self._shortlist(value, at)
        values = [*(self._values[item] for item in near.tolist()), value]
        together = VideoFrames.of(self._metric, values, [*self._frames.mtimes[near], date])
        found = self._among(together, near.size, np.arange(near.size), at=at)
        return Neighbours(near[found.items], found.measures)

    def measure(self, pairs: abc.Collection[Pair], th: int | None = None) -> Floats:
        return self._similarity(pairs, [self.grid.scale.customary if th is None else th])[:, 0]

    def describe(self, pairs: abc.Collection[Pair], th: int | None = None) -> list[str]:
        th = self.grid.scale.customary if th is None else th
        return [
            NO_HASH if np.isnan(value) else f"similarity {share_text(value)} at th={th}"
            for value in self.measure(pairs, th)
        ]

    def entries(self, pairs: abc.Collection[Pair]) -> Entries:
        return self.grid.entries(np.nan_to_num(self._similarity(pairs, self.grid.ths)))

    def tracks(self, pair: Pair, seconds: Sequence[float]) -> list[Track]:
        """The two videos on one clock, as well as their hashes can line them up."""
        if not all(content in self._items for content in pair):  # a flat video has no samples
            return list(map(Track.unmarked, seconds))
        items = [self._items[content] for content in pair]
        return line_up(self._frames, items, seconds, th=self.grid.radius)

    def sound(self, pair: Pair) -> str:
        """What the two soundtracks have in common, if the recipe listens."""
        if not (self._metric.options.audio and all(content in self._items for content in pair)):
            return ""
        a, b = (self._items[content] for content in pair)
        if silent := sum(not self._frames.sounds[video].peaks.size for video in (a, b)):
            return "both are silent" if silent == 2 else "one is silent"
        seconds = self._frames.seconds_of_audio(a, b)
        return f"the same for {seconds:,} seconds" if seconds else "nothing in common"

    @cached_property
    def _frames(self) -> VideoFrames:
        return VideoFrames.of(self._metric, self._values, list(self._held.dates))

    @cached_property
    def _keys(self) -> Words:
        """The videos' keys in the cache. Two contents may share a fingerprint, so both count."""
        return digests(map(add, self._items, self._values))

    def _resembling(self, ths: Sequence[int], cutoff: float) -> Compared:
        return resembling(self._frames, ths, cutoff, self._cache_for(ths, cutoff), self._executor)

    def _cache_for(self, ths: Sequence[int], cutoff: float) -> SearchCache:
        return SearchCache(self._cache.part([*map(int, ths), float(cutoff)]), self._keys)

    def _count(self, frames: VideoFrames, name: str) -> DistanceCounts:
        """The pairs of frames from two different videos, by distance."""
        bits = self._metric.bits
        hashes = HammingIndex(frames.whole_words(), bits=bits, executor=self._executor)
        every = count_by_distance(CachedIndex(hashes, self._cache.part(name)), thorough=True)
        within = [count_distances(frames.words(video), bits=bits) for video in range(len(frames))]
        return every._replace(counts=(every.counts - np.sum(within, axis=0)).clip(0))

    def _shortlist(self, value: bytes, at: Setting) -> Numbers:
        """The items that a video from outside may match."""
        if self._metric.options != PLAIN:
            return np.arange(len(self._values))
        if at.th not in self._searches:
            search = frame_search(self._frames, at.th, searches=EXPECTED_LOOKUPS, upright=False)
            self._searches = {at.th: search}
        near = np.zeros(len(self._frames.hashes), np.bool_)
        for frames in filter(len, self._metric.frames(value)):
            words = to_words([frame.tobytes() for frame in frames["hash"]])
            near |= self._searches[at.th].hits_of(words).shares.max(axis=0) >= at.cutoff
        return np.unique(np.flatnonzero(near) % len(self._values))

    def _similarity(self, pairs: abc.Collection[Pair], ths: Sequence[int]) -> Floats:
        items = [self._items.get(content, -1) for pair in pairs for content in pair]
        rows = np.array(items).reshape(-1, 2)
        hashed = (rows >= 0).all(axis=1)
        similarity = np.full((len(pairs), len(ths)), np.nan)
        if hashed.any():
            similarity[hashed] = self._frames.compare(rows[hashed], ths, self._direction).similarity
        similarity[[a == b for a, b in pairs]] = 1
        return similarity

    def _among(self, held: VideoFrames, item: int, others: Numbers, *, at: Setting) -> Neighbours:
        pairs = np.column_stack([np.full(others.size, item), others])
        compared = held.compare(pairs, [at.th], self._direction).reaching(at.cutoff or 0)
        return Neighbours(compared.pairs[:, 1].astype(np.int64), _measures(compared))


def _measures(compared: Compared) -> Floats:
    return np.hstack([compared.similarity, compared.shares[:, :, 0]])

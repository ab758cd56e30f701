"""The pairs among a library's videos."""

from collections import abc
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from operator import add

import numpy as np

from calib.core.arrays import Floats, Mask, Numbers, Rows, Words
from calib.core.metrics.protocol import NO_HASH
from calib.core.metrics.settings import Setting
from calib.core.verifiers.frames.placement import Placement, SharedStretch
from calib.core.verifiers.frames.similarity import Compared, VideoFrames
from calib.core.verifiers.frames.verifier import FrameVerifier
from calib.core.verifiers.protocol import Fingerprinted, descriptor_of
from calib.execution.executor import Executor
from calib.search.between import cross, one_sided
from calib.search.cache import CacheEntry, PairCache, SearchCache, digests
from calib.search.cached_index import CachedIndex
from calib.search.distance_counts import DistanceCounts, count_by_distance
from calib.search.equal_hashes import EqualHashes
from calib.search.grid import Entries, Grid
from calib.search.hamming.index import HammingIndex, count_distances
from calib.search.matches import Block, Neighbours, pair_codes
from calib.search.protocols import DescriptorSource, Fingerprints, Pair
from calib.search.strata import Strata, video_names
from calib.search.video.alignment import Track, line_up
from calib.search.video.lookups import Lookups
from calib.search.video.matching import compared, resembling
from calib.search.video.stretches import STRETCHES, shared_stretches
from calib.search.video.videos import Batch, Videos
from calib.text.progress import progress
from calib.text.wording import share_text


class VideoIndex:
    """The `PairIndex` of videos. It also lines two videos up, for a person to compare."""

    plain_hashes = None

    def __init__(
        self,
        verifier: FrameVerifier,
        held: Fingerprints,
        descriptors: DescriptorSource,
        cache: CacheEntry,
        executor: Executor,
    ) -> None:
        metric = verifier.metric
        self._verifier = verifier
        self._metric = metric
        self._direction = verifier.direction
        self._held = held
        self._descriptors = descriptors
        self._cache = cache
        self._executor = executor
        self._values = list(held.values.values())
        self._items = {content: item for item, content in enumerate(held.values)}
        self._swept: Compared | None = None  # the pairs that any setting of the grid matches
        self.grid = Grid.of_videos(metric.bits)
        self.equal = EqualHashes.none(len(self._values))

    @cached_property
    def counts(self) -> DistanceCounts:
        """The pairs of frames from two different videos, at each distance."""
        every = self._count(self._videos.frames, "all")
        if self._held.sides is None:
            return every
        for items in one_sided(self._held.sides):
            values = [self._values[item] for item in items.tolist()]
            frames = VideoFrames.of(self._metric, values, self._videos.dates[items].tolist())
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
            # With keys, the whole grid costs no more than one setting of it.
            is_cheap = self._metric.options.patches or self._swept or self._is_swept()
            if on_grid and is_cheap:
                found = self._swept = self._swept or self._resembling(grid.ths, grid.cutoffs[0])
                shares = found.shares[:, :, np.searchsorted(grid.ths, ths)]
            else:
                found = self._resembling(ths, cutoff)
                shares = found.shares
        similarity = self._direction.similarity(shares, self._videos.dates[found.pairs])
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
        pairs = np.column_stack([np.full(others.size, item), others]).astype(np.int32)
        found = self._compared(pairs, [at.th]).reaching(at.cutoff or 0)
        return Neighbours(found.pairs[:, 1].astype(np.int64), _measures(found))

    def query(self, new: Fingerprinted, at: Setting) -> Neighbours:
        value = new.hash or b""
        date = self._verifier.date_of(new)
        descriptor = descriptor_of(new) if self._metric.options.patches else None
        near, ways = self._lookups.shortlist(value, at)

        def compare(batch: Batch) -> Compared:
            joined = batch.with_outsider(value, date, descriptor)
            return compared(joined, ths=[at.th], direction=self._direction)

        rows = np.column_stack([near, near]).astype(np.int32)
        blocks = self._videos.each_batch(compare, rows, ways, here=True)
        found = Compared.joined(blocks, ths=1).reaching(at.cutoff or 0)
        return Neighbours(found.pairs[:, 1].astype(np.int64), _measures(found))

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
        return line_up(self._placement(pair), seconds)

    def stretch(self, pair: Pair, seconds: Sequence[float]) -> SharedStretch | None:
        """The longest stretch that two videos of those lengths share, if any."""
        if not all(content in self._items for content in pair):
            return None
        return self._placement(pair).stretch(seconds)

    def stretches(self, pairs: Sequence[Pair], seconds: Mapping[bytes, float | None]) -> Floats:
        """The `SharedStretch` of each pair, as a row. It is NaN where none is known.

        `seconds` has the lengths of the videos.
        """
        result = np.full((len(pairs), 4), np.nan)
        rows = self._rows_of(pairs)
        wanted = (rows >= 0).all(axis=1) & (rows[:, 0] != rows[:, 1])
        lengths = [seconds[content] for content in self._items]
        result[wanted] = shared_stretches(self._videos, rows[wanted], lengths, self._stretch_cache)
        for row, (a, b) in enumerate(pairs):
            if a == b and seconds[a]:
                result[row] = np.round([0, seconds[a] or 0] * 2, 1)
        return result

    def sound(self, pair: Pair) -> str:
        """What the two soundtracks have in common, if the recipe listens."""
        if not (self._metric.options.audio and all(content in self._items for content in pair)):
            return ""
        frames = self._frames_of(pair)
        if silent := sum(not sound.peaks.size for sound in frames.sounds):
            return "both are silent" if silent == 2 else "one is silent"
        seconds = frames.seconds_of_audio(0, 1)
        return f"the same for {seconds:,} seconds" if seconds else "nothing in common"

    @cached_property
    def _videos(self) -> Videos:
        return Videos(
            self._metric,
            list(self._items),
            self._values,
            np.fromiter(self._held.dates, np.int64),
            descriptors=self._descriptors,
            executor=self._executor,
        )

    @cached_property
    def _lookups(self) -> Lookups:
        return Lookups(self._videos)

    @cached_property
    def _stretch_cache(self) -> PairCache:
        return PairCache(self._cache.part("stretches"), self._keys[0], STRETCHES)

    @cached_property
    def _keys(self) -> Words:
        """The videos' keys in the cache. Two contents may share a fingerprint, so both count."""
        return digests(map(add, self._items, self._values))

    def _resembling(self, ths: Sequence[int], cutoff: float) -> Compared:
        return resembling(self._videos, ths, cutoff, self._cache_for(ths, cutoff))

    def _is_swept(self) -> bool:
        return bool(self._cache_for(self.grid.ths, self.grid.cutoffs[0]).entry.get())

    def _cache_for(self, ths: Sequence[int], cutoff: float) -> SearchCache:
        return SearchCache(self._cache.part([*map(int, ths), float(cutoff)]), self._keys)

    def _count(self, frames: VideoFrames, name: str) -> DistanceCounts:
        """The pairs of frames from two different videos, by distance."""
        bits = self._metric.bits
        hashes = HammingIndex(frames.whole_words(), bits=bits, executor=self._executor)
        every = count_by_distance(CachedIndex(hashes, self._cache.part(name)), thorough=True)
        within = [count_distances(frames.words(video), bits=bits) for video in range(len(frames))]
        return every._replace(counts=(every.counts - np.sum(within, axis=0)).clip(0))

    @cached_property
    def _placement(self) -> Callable[[Pair], Placement]:
        """Lines two videos up. It keeps a few, since a view asks for each more than once."""
        return lru_cache(maxsize=16)(lambda pair: self._frames_of(pair).placement(0, 1))

    def _frames_of(self, pair: Pair) -> VideoFrames:
        """The two videos, numbered 0 and 1."""
        return self._videos.batch_of(self._rows_of([pair])[0], np.array([[0, 1]])).frames()

    def _rows_of(self, pairs: abc.Collection[Pair]) -> Rows:
        """The items of each pair. A flat video is −1."""
        items = [self._items.get(content, -1) for pair in pairs for content in pair]
        return np.array(items, np.int32).reshape(-1, 2)

    def _similarity(self, pairs: abc.Collection[Pair], ths: Sequence[int]) -> Floats:
        rows = self._rows_of(pairs)
        wanted = (rows >= 0).all(axis=1) & (rows[:, 0] != rows[:, 1])
        similarity = np.full((len(pairs), len(ths)), np.nan)
        similarity[wanted] = self._compared(rows[wanted], ths).similarity
        similarity[[a == b for a, b in pairs]] = 1
        return similarity

    def _compared(self, pairs: Rows, ths: Sequence[int]) -> Compared:
        """Compare some pairs. Those that a search of the whole grid has found are known."""
        if not len(pairs):
            return Compared.none(len(ths))
        if not self._metric.options.patches:
            return self._videos.frames.compare(pairs, ths, self._direction)
        shares = np.zeros((len(pairs), 2, len(ths)))
        known = np.zeros(len(pairs), np.bool_)
        if set(ths) <= set(self.grid.ths) and (swept := self._swept):
            known, of_known = _looked_up(swept, pairs)
            shares[known] = of_known[:, :, np.searchsorted(self.grid.ths, ths)]
        work = partial(compared, ths=ths, direction=self._direction)
        blocks = self._videos.each_batch(work, pairs[~known], here=True)
        shares[~known] = Compared.joined(blocks, ths=len(ths)).shares
        return Compared(
            pairs, shares, self._direction.similarity(shares, self._videos.dates[pairs])
        )


def _looked_up(found: Compared, pairs: Rows) -> tuple[Mask, Floats]:
    """Which of the pairs are among those `found`, which are in order, and the shares of those."""
    codes, wanted = pair_codes(found.pairs), pair_codes(pairs)
    places = codes.searchsorted(wanted)
    known = places < codes.size
    known[known] = codes[places[known]] == wanted[known]
    shares = found.shares[places[known]]
    turned = pairs[known, 0] > pairs[known, 1]
    shares[turned] = shares[turned, ::-1]
    return known, shares


def _measures(compared: Compared) -> Floats:
    return np.hstack([compared.similarity, compared.shares[:, :, 0]])

"""A library's videos."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from calib.analyses.tuning.labelled import count_labelled
from calib.analyses.video_histogram import EDGES, VideoHistogram, bins_of
from calib.collection.representatives import KeepOrder, find_links
from calib.execution.executor import Executor
from calib.labelling.labels import Answer, Pair, describe_sources
from calib.labelling.slips import Slip, find_slips
from calib.media.walk import Kind
from calib.recipes.files import Fingerprint
from calib.rules.rule import Rule
from calib.search.directions import Direction
from calib.search.distance_counts import count_by_distance
from calib.search.equal_hashes import EqualHashes
from calib.search.grid import Entries, Grid
from calib.search.hamming.index import HammingIndex, to_words
from calib.search.matches import EXPECTED_LOOKUPS, Block, Neighbours
from calib.search.transforms import PLAIN
from calib.search.video.alignment import Track, line_up
from calib.search.video.frame_search import FrameSearch
from calib.search.video.similarity import Compared, VideoFrames
from calib.stats.frame_records import Inventory
from calib.stats.sampling_frame import SamplingFrame
from calib.store.catalog import Catalog
from calib.text.wording import NO_HASH, share_text


class Videos:
    kind: Kind = "video"
    # What `matching` tells of each pair, and its values for byte-identical files.
    measures: Mapping[str, float] = {"similarity": 1, "a_in_b": 1, "b_in_a": 1}

    def __init__(self, catalog: Catalog, direction: Direction, executor: Executor) -> None:
        self.catalog, self.direction, self._executor = (
            catalog.of_kind(self.kind),
            direction,
            executor,
        )
        self.recipe = catalog.video_recipe
        self.signature = catalog.signatures.get(self.recipe.name)
        # The direction decides which band a pair is in, so each has a sample of its own.
        self.draws = f"{self.recipe.name} {direction}"
        self.flags = "" if catalog.default_kind == "video" else " --kind video"
        self.flags += "" if direction is Direction.LARGER else f" --direction {direction}"
        self.labelled_grid = Grid.of_videos(self.recipe.bits)
        self.noun = self.labelled_grid.noun
        self.keep_order = KeepOrder(self.catalog)
        self.customary = Rule.customary(self.kind, self.recipe.name)
        self._index = {content: index for index, content in enumerate(self.catalog.items)}
        self._searches: dict[int, FrameSearch] = {}
        self.equal = EqualHashes.none(len(self._index))

    @cached_property
    def frame(self) -> SamplingFrame:
        contents, files = self.catalog.contents, self.catalog.item_files
        links = partial(find_links, self)
        return SamplingFrame.of_videos(
            contents, files, self._reels, self.direction, self._executor, links
        )

    @cached_property
    def inventory(self) -> Inventory:
        items, files = self.catalog.items, self.catalog.oldest
        dated = self.direction is Direction.NEWER
        return Inventory.of(items, [files[c].mtime_ns for c in items] if dated else None)

    def histogram(self, answers: Mapping[Pair, Answer], *, th: int | None = None) -> VideoHistogram:
        th, videos = self.customary.adjusted(th, None, None).th, len(self._index)
        counts = np.zeros(EDGES.size, np.int64)
        for block in self._reels.matching([th], EDGES[1], self.direction, self._executor):
            counts += np.bincount(bins_of(block.similarity[:, 0]), minlength=EDGES.size)
        counts[0] = videos * (videos - 1) // 2 - counts.sum()
        bins = bins_of(self._similarity(answers, [th])[:, 0])
        same, different = count_labelled(answers.values(), bins, size=EDGES.size)
        frames, provenance = self._frame_counts, describe_sources(answers.values())
        return VideoHistogram(
            self.recipe.name, videos, *frames, th, counts, same, different, provenance
        )

    def measure(self, pairs: Collection[Pair]) -> list[float]:
        """Similarities at the customary th. NaN for a pair with a flat video."""
        return list(self._similarity(pairs, [self.customary.th])[:, 0].tolist())

    def evidence(self, pairs: Collection[Pair], *, th: int | None = None) -> list[str]:
        th = self.customary.th if th is None else th
        return [
            NO_HASH if np.isnan(value) else f"similarity {share_text(value)} at th={th}"
            for value in self._similarity(pairs, [th])[:, 0]
        ]

    def entries(self, pairs: Collection[Pair]) -> Entries:
        grid = self.labelled_grid
        return grid.entries(np.nan_to_num(self._similarity(pairs, grid.ths)))

    def slips(self, answers: Mapping[Pair, Answer]) -> list[Slip]:
        settings_missed = self.entries(answers).sum(axis=0).tolist()
        return find_slips(answers, settings_missed, apart="this alike")

    def matching(self, rule: Rule) -> Iterator[Block]:
        if self._index:
            for compared in self._reels.matching(
                [rule.th], rule.line, rule.direction, self._executor
            ):
                yield compared.pairs, _measures(compared)

    def match(self, rule: Rule, item: int, others: NDArray[np.int64]) -> Neighbours:
        return _match(self._reels, rule, item, others)

    def lookup(self, rule: Rule, new: Fingerprint) -> Neighbours:
        assert new.hash is not None
        hopeful, values = self._hopeful(rule, new.hash), self.catalog.items
        stored = [*(values[self.catalog.contents[item]] for item in hopeful.tolist()), new.hash]
        together = VideoFrames.of(self.recipe, stored, [*self._reels.mtimes[hopeful], new.mtime_ns])
        found = _match(together, rule, hopeful.size, np.arange(hopeful.size))
        return Neighbours(hopeful[found.items], found.measures)

    def tracks(self, pair: Pair) -> list[Track]:
        """The two videos on one clock, as well as their hashes can line them up."""
        seconds = [self.catalog.oldest[content].seconds or 0 for content in pair]
        if not all(content in self._index for content in pair):  # a flat video has no samples
            return list(map(Track.unmarked, seconds))
        items = [self._index[content] for content in pair]
        return line_up(self._reels, items, seconds, th=self.labelled_grid.radius)

    def sound(self, pair: Pair) -> str:
        """What the two soundtracks have in common, if the recipe listens."""
        if not (self.recipe.options.audio and all(content in self._index for content in pair)):
            return ""
        a, b = (self._index[content] for content in pair)
        if silent := sum(not self._reels.sounds[video].peaks.size for video in (a, b)):
            return "both are silent" if silent == 2 else "one is silent"
        if seconds := self._reels.seconds_of_audio(a, b):
            return f"the same for {seconds:,} seconds"
        return "nothing in common"

    def _hopeful(self, rule: Rule, stored: bytes) -> NDArray[np.int64]:
        """The items that a video from outside may match."""
        if self.recipe.options != PLAIN:
            return np.arange(len(self._index))
        if (th := rule.th) not in self._searches:
            self._searches = {th: self._reels.search(th, searches=EXPECTED_LOOKUPS)}
        frames = to_words([value.tobytes() for value in self.recipe.reel(stored)["hash"]])
        return np.flatnonzero(self._searches[th].hits_of(frames).shares.max(axis=0) >= rule.line)

    def _similarity(self, pairs: Collection[Pair], ths: Sequence[int]) -> NDArray[np.float64]:
        rows = np.array([[self._index.get(c, -1) for c in pair] for pair in pairs]).reshape(-1, 2)
        similarity, hashed = np.full((len(pairs), len(ths)), np.nan), (rows >= 0).all(axis=1)
        if hashed.any():
            similarity[hashed] = self._reels.compare(rows[hashed], ths, self.direction).similarity
        similarity[[a == b for a, b in pairs]] = 1
        return similarity

    @cached_property
    def _reels(self) -> VideoFrames:
        items, files = self.catalog.items, self.catalog.oldest
        return VideoFrames.of(self.recipe, list(items.values()), [files[c].mtime_ns for c in items])

    @cached_property
    def _frame_counts(self) -> tuple[NDArray[np.int64], int]:
        """Pairs of frames from two different videos, by distance; and how far out that is exact."""
        reels = self._reels
        every = count_by_distance(
            HammingIndex(reels.whole_words(), bits=reels.bits, executor=self._executor)
        )
        return (every.counts - reels.own_counts()).clip(0), every.exact_within


def _match(reels: VideoFrames, rule: Rule, item: int, others: NDArray[np.int64]) -> Neighbours:
    pairs = np.column_stack([np.full(others.size, item), others])
    compared = reels.compare(pairs, [rule.th], rule.direction).reaching(rule.line)
    return Neighbours(compared.pairs[:, 1].astype(np.int64), _measures(compared))


def _measures(compared: Compared) -> NDArray[np.float64]:
    return np.hstack([compared.similarity, compared.shares[:, :, 0]])

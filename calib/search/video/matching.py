"""Finds the pairs of videos that reach a cutoff. Keys or frames propose, the verifier decides."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Numbers, Rows
from calib.core.metrics.settings import Direction
from calib.core.patches.key_agreement import NOT_PROPOSED
from calib.core.verifiers.frames.audio import Landmarks, SoundSearch
from calib.core.verifiers.frames.similarity import Compared, VideoFrames
from calib.execution.executor import LOCAL, Executor
from calib.search.cache import SearchCache
from calib.search.video.frame_search import FrameSearch, shortlist
from calib.search.video.key_search import candidates
from calib.search.video.videos import Batch, Videos
from calib.text.progress import tracked

_MOST_VIDEOS_A_TASK = 32
_MOST_PAIRS_A_TASK = 4096
_FEWEST_TASKS = 256


def resembling(videos: Videos, ths: Sequence[int], cutoff: float, cache: SearchCache) -> Compared:
    """The pairs that reach `cutoff` by the larger share at the last of `ths`, in order.

    Cached pairs are not compared again.
    """
    blocks = []
    if known := cache.load_to_extend():
        blocks.append(Compared(known.rows, *known.results))
        if known.current:
            return blocks[0]
    new = known.new if known else None
    if videos.metric.options.patches:
        blocks += _by_keys(videos, ths, cutoff, new=new)
    else:
        executor = videos.executor
        blocks += matching(videos.frames, ths, cutoff, Direction.LARGER, executor=executor, new=new)
    pairs, shares, similarity = Compared.joined(blocks, ths=len(ths))
    turned = pairs[:, 0] > pairs[:, 1]
    pairs[turned] = pairs[turned, ::-1]
    shares[turned] = shares[turned, ::-1]
    found = Compared(pairs, shares, similarity).where(np.lexsort(pairs.T[::-1]))
    if np.isnan(similarity).any():  # a file could not be read, so its pairs are tried again
        return found.reaching(cutoff)
    cache.save(*found)
    return found


def compared(batch: Batch, *, ths: Sequence[int], direction: Direction) -> Compared:
    """Compare a batch's pairs, and number them as the library does."""
    found = batch.frames().compare(batch.pairs, ths, direction, batch.ways)
    return found._replace(pairs=batch.items[found.pairs].astype(np.int32))


def _by_keys(
    videos: Videos, ths: Sequence[int], cutoff: float, *, new: Numbers | None
) -> Iterator[Compared]:
    """Blocks of the pairs that keys or sound propose, less those that fall short of `cutoff`."""
    pairs, ways = candidates(videos.keys, videos.executor, new)
    if videos.metric.options.audio:
        pairs = np.vstack([pairs, _by_sound(videos, new)])
        ways = np.pad(ways, (0, len(pairs) - ways.size), constant_values=NOT_PROPOSED)
        pairs, first_rows = np.unique(pairs, axis=0, return_index=True)
        ways = ways[first_rows]
    work = partial(compared, ths=ths, direction=Direction.LARGER)
    for block in videos.each_batch(work, pairs, ways):
        yield block.where(~(block.similarity[:, -1] < cutoff))


def _by_sound(videos: Videos, new: Numbers | None) -> Rows:
    landmarks = [Landmarks.of(videos.metric.sound(value).peaks) for value in videos.values]
    search = SoundSearch(landmarks)
    queries = range(len(videos)) if new is None else new.tolist()
    found = [_heard_with(search, landmarks[video], video, later=new is None) for video in queries]
    return _distinct_ends(found)


def _heard_with(search: SoundSearch, landmarks: Landmarks, video: int, *, later: bool) -> Numbers:
    """The pairs of a video and one that may share its sound: any, or only a `later` one."""
    alike = search.shortlist(landmarks, first=video + 1 if later else 0)
    return np.column_stack([np.full_like(alike, video), alike])


def _distinct_ends(blocks: Sequence[NDArray[np.integer]]) -> Rows:
    """The rows of two different videos, each with the lower first."""
    found = np.sort(np.concatenate([np.empty((0, 2), np.int32), *blocks]), axis=1).astype(np.int32)
    return found[found[:, 0] < found[:, 1]]


def matching(
    videos: VideoFrames,
    ths: Sequence[int],
    cutoff: float,
    direction: Direction,
    *,
    executor: Executor = LOCAL,
    new: Numbers | None = None,
) -> Iterator[Compared]:
    """Blocks of the pairs (i < j) that reach `cutoff` at the last of the rising `ths`.

    It is for a recipe without keys, and looks each frame up among all the others. With `new`,
    they are only those that have one of these videos.
    """
    queries = range(len(videos)) if new is None else new.tolist()
    searches = len(queries) * len(videos.hashes) // len(videos)
    job = executor.share(
        _Job(
            videos=videos,
            by_frames=frame_search(videos, ths[-1], searches=searches, upright=new is None),
            by_sound=SoundSearch(videos.landmarks) if videos.sounds else None,
            ths=ths,
            cutoff=float(cutoff),
            direction=direction,
            searches_all=new is None,
        )
    )
    step = min(len(queries) // _FEWEST_TASKS + 1, _MOST_VIDEOS_A_TASK)
    tasks = [queries[start : start + step] for start in range(0, len(queries), step)]
    blocks = tracked(executor.map(_Job.propose, job, tasks), "Searching videos", len(tasks))
    pairs = np.unique(np.concatenate([np.empty((0, 2), np.int32), *blocks]), axis=0)
    step = min(len(pairs) // _FEWEST_TASKS + 16, _MOST_PAIRS_A_TASK)
    proposed = [pairs[start : start + step] for start in range(0, len(pairs) or 1, step)]
    return tracked(executor.map(_Job.verify, job, proposed), "Comparing videos", len(proposed))


def frame_search(videos: VideoFrames, th: int, *, searches: int, upright: bool) -> FrameSearch:
    """An index of the frames of the `upright` transforms at their own speed, or else of all."""
    held = range(len(videos) * videos.options.crops if upright else len(videos.hashes))
    return FrameSearch(list(map(videos.words, held)), th, searches=searches)


class _Job(NamedTuple):
    """What a worker needs. If it `searches_all` videos, an upright pair is met only once."""

    videos: VideoFrames
    by_frames: FrameSearch
    by_sound: SoundSearch | None
    ths: Sequence[int]
    cutoff: float
    direction: Direction
    searches_all: bool

    def propose(self, queries: Sequence[int]) -> Rows:
        """The pairs that may match, by the transforms or the sound of each of those videos."""
        pairs: list[NDArray[np.integer]] = []
        for video in queries:
            pairs += self._by_frames(video)
            if self.by_sound:
                landmarks = self.videos.landmarks[video]
                pairs.append(_heard_with(self.by_sound, landmarks, video, later=self.searches_all))
        return _distinct_ends(pairs)

    def verify(self, pairs: Rows) -> Compared:
        return self.videos.compare(pairs, self.ths, self.direction).reaching(self.cutoff)

    def _by_frames(self, video: int) -> Iterator[Rows]:
        videos = self.videos
        for transform in range(video, len(videos.hashes), len(videos)):
            if not videos.hashes[transform].size:
                continue
            is_indexed = self.searches_all and transform < self.by_frames.size
            first = transform + 1 if is_indexed else 0
            hits = self.by_frames.hits_of(videos.words(transform), first=first)
            yield shortlist(videos.frames, transform, hits, cutoff=self.cutoff, first=first) % len(
                videos
            )

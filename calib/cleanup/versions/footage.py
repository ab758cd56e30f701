"""Looks for each moment of two videos in the other, in one pass through both."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import NamedTuple, Protocol

import numpy as np

from calib.cleanup.versions.edits import differs_locally
from calib.cleanup.versions.moments import Moments, spread
from calib.cleanup.versions.parts.part import Part
from calib.cleanup.versions.tapes import LIT, Tape, Thumbnail
from calib.cleanup.versions.timing import Timing
from calib.core.media.videos import Frame

# The correlation from which two frames show one moment, perhaps edited.
FOUND = 0.6
SAMPLE_SECONDS = 0.25
CHUNK_SECONDS = 1

_SAME_LEVEL = 6  # of 255
_STRAY_AT_EDGES = 0.3
# A frame that is this many times less alike than the last sample, and a little more, is one too.
_SUDDEN = 3
_LEAST_DROP = 0.0002


class Sample(NamedTuple):
    """A frame at `time` on its video's own clock, and the other's closest frame, at `other_time`.

    `likeness` is their correlation. `changed` says that some small area differs, and `equal` that
    nothing does. `lit` says that there is something outside its window.
    """

    time: float
    other_time: float
    likeness: float
    changed: bool
    equal: bool
    lit: bool


class Search(NamedTuple):
    """What a search found for each of the two videos: its `samples`, and its length in `seconds`.

    The next two are of every frame that was read: whether one is `unmatched` by any of the other
    video's, and the `parts` that come along with them. `moments` are a few samples of the first
    video whose frames were at hand at full size, unless those of the `spread_samples` were. It has
    `stopped` if a change ended it early.
    """

    samples: list[list[Sample]]
    seconds: list[float]
    unmatched: list[bool]
    parts: list[set[Part]]
    moments: list[Sample]
    stopped: bool = False

    @property
    def lag(self) -> float | None:
        """What to add to a time of the first to get the second's. None if they share too little."""
        lags = [
            (sample.other_time - sample.time) * (1 - 2 * side)
            for side, samples in enumerate(self.samples)
            for sample in samples
            if sample.likeness >= FOUND
        ]
        return float(np.median(lags)) if len(lags) >= 0.3 * min(map(len, self.samples)) else None

    @property
    def spread_samples(self) -> list[Sample]:
        """A few of the first video's matched samples, evenly spread over them all."""
        samples = matched(self.samples[0])
        return [samples[number] for number in spread(len(samples))]


class Follower(Protocol):
    """Makes further use of the frames that a search decodes."""

    def keep(self, side: int, frame: Frame | None) -> None:
        """Is given each frame of the video on that side, or None for one that was on tape."""

    def follow(self, found: Search, until: float) -> None:
        """Is given what has been `found` so far, up to that time on the common clock."""


def in_span(samples: Sequence[Sample], span: tuple[float, float]) -> list[Sample]:
    """The samples that lie in the span of the other video, short of its very end."""
    begin, end = span
    return [sample for sample in samples if begin - 0.02 <= sample.time <= end - 0.1]


def matched(samples: Sequence[Sample]) -> list[Sample]:
    """The samples that were found in the other video. They are unchanged, unless none is."""
    found = [sample for sample in samples if sample.likeness >= FOUND]
    return [sample for sample in found if not sample.changed] or found


def search(
    tapes: Sequence[Tape],
    timing: Timing,
    *,
    stray: float,
    strict: Sequence[bool],
    follower: Follower,
    report: Callable[[float], None],
) -> Search:
    """Finds the closest frame of the other video for each frame of both, a chunk at a time.

    Compression may move a small area by `stray` levels. It stops at a frame that is changed by
    more, in a video that is `strict`, since neither file can be spare after that. It gives `report`
    the share that is done.
    """
    parts = [tape.parts for tape in tapes]
    found = Search([[], []], seconds=[0, 0], unmatched=[False, False], parts=parts, moments=[])
    moments = Moments(tapes, timing)
    with ExitStack() as stack:
        streams = [
            stack.enter_context(closing(moments.watch(side, follower.keep))) for side in range(2)
        ]
        for chunk, held in _chunks(streams, timing, guide=moments.guide):
            report(timing.share_at(chunk))
            found.seconds[:] = [frames[-1].end for frames in held]
            is_changed = False
            for side in range(2):
                added = _search_chunk(found, held, timing, side=side, chunk=chunk, stray=stray)
                is_changed |= strict[side] and any(
                    sample.changed and sample.likeness >= FOUND
                    for sample in added
                    if timing.is_surely_shared(sample.time, side)
                )
            if is_changed:
                found = _stopped(found, timing)
                break
            follower.follow(found, chunk + CHUNK_SECONDS)
    if not _have_looks(tapes, found.spread_samples):
        for frame, other, likeness in moments.looked_at():
            found.moments.append(_sample(frame, other, likeness=likeness, stray=stray))
    return found


def _have_looks(tapes: Sequence[Tape], samples: Sequence[Sample]) -> bool:
    """Whether there are samples, and both tapes have seen the frames of them all at full size."""
    first, second = (tape.looks for tape in tapes)
    return bool(samples) and all(s.time in first and s.other_time in second for s in samples)


def _chunks(
    streams: Sequence[Iterator[Thumbnail]], timing: Timing, *, guide: int
) -> Iterator[tuple[float, list[list[Thumbnail]]]]:
    """Yields when each chunk begins on the common clock, and each video's frames around it."""
    starts, _, reach = timing
    held: list[list[Thumbnail]] = [[], []]
    chunk = 0
    while True:
        # The guide stays ahead, so that its moments are known when the other video gets there.
        for side, ahead in ((guide, 2 * reach), (1 - guide, reach)):
            now = chunk - starts[side]
            _advance(held[side], streams[side], span=(now - reach, now + CHUNK_SECONDS + ahead))
        yield chunk, held
        if chunk >= max(start + frames[-1].end for start, frames in zip(starts, held, strict=True)):
            return
        chunk += CHUNK_SECONDS


def _search_chunk(
    found: Search,
    held: Sequence[Sequence[Thumbnail]],
    timing: Timing,
    *,
    side: int,
    chunk: float,
    stray: float,
) -> list[Sample]:
    """Adds what one video's frames in a chunk show to `found`, and gives the new samples."""
    samples = found.samples[side]
    known = len(samples)
    in_chunk = [
        frame
        for frame in held[side]
        if chunk <= max(frame.time + timing.starts[side], 0) < chunk + CHUNK_SECONDS
    ]
    pairs = _closest(in_chunk, held[1 - side], lead=timing.lead(side), reach=timing.reach)
    for frame, other, likeness in pairs:
        if likeness < FOUND and frame.pixels.std() >= _SAME_LEVEL:
            found.unmatched[side] = True
        is_due = not samples or samples[-1].time + SAMPLE_SECONDS <= frame.time + 1e-3
        # A caption that only flashes up lies between two samples.
        if is_due or 1 - likeness > _SUDDEN * (1 - samples[-1].likeness) + _LEAST_DROP:
            samples.append(_sample(frame, other, likeness=likeness, stray=stray))
    return samples[known:]


def _stopped(found: Search, timing: Timing) -> Search:
    """The result of a search that ends early, with the lengths that the files state.

    The two were not read equally far, so only a kind of part that one lacks altogether counts.
    """
    names = [{part.name for part in parts} for parts in found.parts]
    parts = [
        {part for part in found.parts[side] if part.name not in names[1 - side]}
        for side in range(2)
    ]
    return found._replace(seconds=list(timing.seconds), parts=parts, stopped=True)


def _advance(
    held: list[Thumbnail], stream: Iterator[Thumbnail], *, span: tuple[float, float]
) -> None:
    """Drops and reads frames until those that are `held` cover the span. The last always stays."""
    begin, end = span
    held[:-1] = [frame for frame in held[:-1] if frame.end >= begin]
    while (not held or held[-1].time < end) and (frame := next(stream, None)):
        held.append(frame)


def _closest(
    frames: Sequence[Thumbnail], others: Sequence[Thumbnail], *, lead: float, reach: float
) -> Iterator[tuple[Thumbnail, Thumbnail, float]]:
    """Yields each frame, the most alike of the `others` within `reach`, and their correlation.

    The clock of the others is ahead by `lead` seconds.
    """
    if not frames:
        return
    ours, theirs = (np.array([each.normalised for each in some]) for some in (frames, others))
    begins, ends = np.array([(other.time, other.end) for other in others]).T - lead
    for frame, correlations in zip(frames, ours @ theirs.T, strict=True):
        near = (begins <= frame.time + reach) & (ends >= frame.time - reach)
        # Of frames that are as alike, the one at the expected time wins.
        scores = correlations - 1e-5 * abs(begins - frame.time)
        best = int(np.where(near, scores, -2).argmax())
        yield frame, others[best], float(scores[best]) if near[best] else 0.0


def _sample(frame: Thumbnail, other: Thumbnail, *, likeness: float, stray: float) -> Sample:
    pixels = frame.pixels
    theirs = other.pixels
    if max(pixels.std(), theirs.std()) < _SAME_LEVEL:  # blank frames have nothing to correlate
        likeness = float(abs(pixels.mean() - theirs.mean()) < LIT)
    terms = np.vander(theirs.ravel() / 255, 3)
    residual = pixels - (terms @ np.linalg.lstsq(terms, pixels.ravel())[0]).reshape(pixels.shape)
    residual[[0, -1]] = residual[:, [0, -1]] = 0  # a bar bleeds into the rim
    return Sample(
        time=frame.time,
        other_time=other.time,
        likeness=likeness,
        changed=differs_locally(pixels, residual, stray=stray, at_edges=_STRAY_AT_EDGES),
        equal=np.array_equal(pixels, theirs),
        lit=frame.lit,
    )

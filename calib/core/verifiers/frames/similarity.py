"""How alike videos are. The sweep, the list of pairs, the matrix and the config all ask here."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calib.core.arrays import Floats, Words
from calib.core.metrics.settings import Direction
from calib.core.metrics.transforms import PLAIN, Options
from calib.core.metrics.videos import MOTION_BITS, TEMPOS, FrameHashes, Sound, VideoMetric
from calib.core.verifiers.frames import kernels
from calib.core.verifiers.frames.audio import AudioMatch, Landmarks, same_sound
from calib.core.verifiers.frames.crop_registration import Thumbnails, nearest_by_audio
from calib.core.verifiers.frames.kernels import FrameArrays

Pairs = NDArray[np.int32]

# Where little moves, any tempo fits, so another than the files' own must find this much more.
_CLEARLY_BETTER = 0.3


class Compared(NamedTuple):
    """Pairs of videos and their similarities.

    At threshold t, `shares[pair, side, t]` of that side's frames are found in the other.
    """

    pairs: Pairs
    shares: Floats
    similarity: Floats  # [pair, t]

    def reaching(self, cutoff: float) -> "Compared":
        """The pairs that match at the last threshold."""
        return self.where(self.similarity[:, -1] >= cutoff)

    def where(self, kept: NDArray[Any]) -> "Compared":
        return Compared._make(part[kept] for part in self)


class VideoFrames:
    """The frames of some videos, laid out for comparing them.

    Video i has the fingerprint `hashes[i]`, of one frame or more, and dates from `mtimes[i]`. Those
    under any further transforms follow, one transform after another, and then any at other tempos.
    A share is the best that any pair of transforms gives, or the `sounds`.
    """

    def __init__(
        self,
        hashes: Sequence[FrameHashes],
        mtimes: Sequence[int],
        *,
        bits: int,
        options: Options = PLAIN,
        sounds: Sequence[Sound] = (),
    ) -> None:
        self.hashes = hashes
        self.bits = bits
        self.sounds = sounds
        self.options = options
        self.mtimes = np.array(mtimes, np.int64)
        every = np.concatenate(hashes)
        padded = np.pad(every["hash"], ((0, 0), (0, -every["hash"].shape[1] % 8)))
        motion = np.empty((0, 2, MOTION_BITS // 8), np.uint8)
        activity = np.empty(0, np.uint8)
        if "motion" in (every.dtype.names or ()):
            motion = every["motion"].copy()
            activity = every["activity"].copy()
        self.frames = FrameArrays(
            bits=bits,
            starts=np.cumsum([0, *map(len, hashes)]),
            hashes=padded.view(np.uint64),
            motion=motion.view(np.uint64),
            activity=activity,
            first_retimed=len(mtimes) * options.transforms,
        )
        transforms = range(len(hashes) // len(mtimes))
        pairs = [(a, b) for a in transforms for b in transforms if min(a, b) < options.crops]
        # Adding a row of these to a pair of videos gives a pair of their transforms to compare.
        self._transform_offsets = len(mtimes) * np.array(pairs, np.int32)

    @classmethod
    def of(
        cls, metric: VideoMetric, stored: Sequence[bytes], mtimes: Sequence[int]
    ) -> "VideoFrames":
        transforms = zip(*map(metric.frames, stored), strict=True)
        hashes = [frames for transform in transforms for frames in transform]
        sounds = list(map(metric.sound, stored)) if metric.options.audio else []
        return cls(hashes, mtimes, bits=metric.bits, options=metric.options, sounds=sounds)

    def __len__(self) -> int:
        return self.mtimes.size

    def compare(self, pairs: ArrayLike, ths: Sequence[int], direction: Direction) -> Compared:
        """Compare each (i, j) row of `pairs` at each of the `ths`, which must rise."""
        rows = np.ascontiguousarray(pairs, np.int32).reshape(-1, 2)
        shares = self._shares_by_transform(rows, ths).max(axis=0)
        for row, (a, b) in enumerate(rows.tolist() if self.sounds else ()):
            for _, both in self.by_sound(a, b):
                found = [(distances[:, None] <= ths).mean(axis=0) for distances in both]
                shares[row] = np.maximum(shares[row], found)
        return Compared(rows, shares, direction.similarity(shares, self.mtimes[rows]))

    def best_transforms(self, a: int, b: int, *, th: int) -> list[int]:
        """The two of `hashes` in which the videos are most alike."""
        shares = self._shares_by_transform(np.array([[a, b]], np.int32), [th])
        retimed = self._transform_offsets.max(axis=1) >= self.frames.first_retimed
        best = (shares.sum(axis=(1, 2, 3)) - _CLEARLY_BETTER * retimed).argmax()
        return list((self._transform_offsets[best] + (a, b)).tolist())

    def tempo(self, transform: int) -> int:
        """Return the tempo at which one of `hashes` was sampled."""
        past = transform - self.frames.first_retimed
        return 1 if past < 0 else TEMPOS[past // len(self)]

    def found(self, a: int, b: int, *, th: int) -> NDArray[np.bool_]:
        """Say which frames of `hashes[a]` are found in `hashes[b]`."""
        return kernels.nearest(self.frames, a, b, th=th) <= th

    def seconds_of_audio(self, a: int, b: int) -> int:
        """The most seconds for which their sound is clearly the same."""
        matches = self._audio_matches(*self._in_order(a, b))
        return max((match.seconds for match in matches), default=0)

    def by_sound(self, a: int, b: int) -> list[tuple[AudioMatch, Sequence[NDArray[np.uint16]]]]:
        """Each stretch of a's sound in b, with the distances of each one's frames then."""
        first, second = self._in_order(a, b)
        thumbnails = [
            Thumbnails(self.hashes[v]["time"], self.sounds[v].thumbnails) for v in (first, second)
        ]
        found: list[tuple[AudioMatch, Sequence[NDArray[np.uint16]]]] = []
        for audio in self._audio_matches(first, second):
            both = nearest_by_audio(thumbnails[0], thumbnails[1], audio, bits=self.bits)
            found.append((audio, both) if first == a else (audio.reversed(), both[::-1]))
        return found

    def words(self, transform: int) -> Words:
        """Return the hashes of the frames of one of `hashes`, as the kernels read them."""
        starts = self.frames.starts
        return self.frames.hashes[starts[transform] : starts[transform + 1]].T.copy()

    def whole_words(self) -> Words:
        """The frames of every video's first transform."""
        return self.frames.hashes[: self.frames.starts[len(self)]].T.copy()

    @cached_property
    def landmarks(self) -> list[Landmarks]:
        return [Landmarks.of(sound.peaks) for sound in self.sounds]

    @cached_property
    def _precedence(self) -> list[tuple[int, int]]:
        return [(sound.peaks.size, int(sound.thumbnails.sum())) for sound in self.sounds]

    def _in_order(self, a: int, b: int) -> list[int]:
        """Put two videos in a fixed order, so that a pair is heard alike both ways round."""
        return sorted((a, b), key=self._precedence.__getitem__)

    def _audio_matches(self, first: int, second: int) -> list[AudioMatch]:
        return same_sound(self.landmarks[first], self.landmarks[second])

    def _shares_by_transform(self, rows: Pairs, ths: Sequence[int]) -> Floats:
        steps = np.array(ths, np.int64)
        return np.array(
            [
                kernels.shares(self.frames, rows + offsets, steps)
                for offsets in self._transform_offsets
            ]
        )

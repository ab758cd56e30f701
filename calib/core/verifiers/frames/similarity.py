"""How alike videos are. The sweep, the list of pairs, the matrix and the config all ask here."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calib.core.arrays import Floats, Words
from calib.core.metrics.settings import Direction
from calib.core.metrics.transforms import PLAIN, Options
from calib.core.metrics.videos import (
    MOTION_BITS,
    TEMPOS,
    FrameHashes,
    Sound,
    VideoMetric,
    loosest_th,
)
from calib.core.patches.key_agreement import NOT_PROPOSED, REFRAMED, Ways, way_of
from calib.core.patches.keys import Keys
from calib.core.verifiers.frames import kernels
from calib.core.verifiers.frames.audio import AudioMatch, Landmarks, same_sound
from calib.core.verifiers.frames.crop_registration import Thumbnails, aligned_by_sound
from calib.core.verifiers.frames.findings import Finding, best_of, confirmed
from calib.core.verifiers.frames.kernels import FrameArrays
from calib.core.verifiers.frames.overlay import Clip, NoFootage
from calib.core.verifiers.frames.placement import Placement

Pairs = NDArray[np.int32]


class Compared(NamedTuple):
    """Pairs of videos and their similarities.

    At threshold t, `shares[pair, side, t]` of that side's frames are found in the other.
    """

    pairs: Pairs
    shares: Floats
    similarity: Floats  # [pair, t]

    @classmethod
    def none(cls, ths: int) -> "Compared":
        """No pairs, at so many thresholds."""
        return cls(np.empty((0, 2), np.int32), np.empty((0, 2, ths)), np.empty((0, ths)))

    @classmethod
    def joined(cls, blocks: Iterable["Compared"], *, ths: int) -> "Compared":
        return cls._make(map(np.concatenate, zip(cls.none(ths), *blocks, strict=True)))

    def reaching(self, cutoff: float) -> "Compared":
        """The pairs that match at the last threshold."""
        return self.where(self.similarity[:, -1] >= cutoff)

    def where(self, kept: NDArray[Any]) -> "Compared":
        return Compared._make(part[kept] for part in self)


class VideoFrames:
    """The frames of some videos, laid out for comparing them.

    Video i has the fingerprint `hashes[i]`, of one frame or more, and dates from `mtimes[i]`. Those
    under any further transforms follow, one transform after another, and then any at other tempos.
    A share is the best that any pair of transforms gives, or the common part that their `sounds`
    or their `keys` line up. With keys, a video also has a descriptor, or None if it is lost.
    """

    def __init__(
        self,
        hashes: Sequence[FrameHashes],
        mtimes: Sequence[int],
        *,
        bits: int,
        options: Options = PLAIN,
        sounds: Sequence[Sound] = (),
        keys: Sequence[Keys] = (),
        descriptors: Sequence[bytes | None] = (),
    ) -> None:
        self.hashes = hashes
        self.bits = bits
        self.sounds = sounds
        self.options = options
        self._keys = keys
        self._descriptors = descriptors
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
        cls,
        metric: VideoMetric,
        stored: Sequence[bytes],
        mtimes: Sequence[int],
        descriptors: Sequence[bytes | None] = (),
    ) -> "VideoFrames":
        transforms = zip(*map(metric.frames, stored), strict=True)
        return cls(
            [frames for transform in transforms for frames in transform],
            mtimes,
            bits=metric.bits,
            options=metric.options,
            sounds=list(map(metric.sound, stored)) if metric.options.audio else [],
            keys=list(map(metric.keys, stored)) if metric.options.patches else [],
            descriptors=descriptors,
        )

    def __len__(self) -> int:
        return self.mtimes.size

    def compare(
        self, pairs: ArrayLike, ths: Sequence[int], direction: Direction, ways: Ways | None = None
    ) -> Compared:
        """Compare each (i, j) row of `pairs` at each of the `ths`, which must rise.

        A search has found already in which `ways` their keys propose them. A pair that needs a
        descriptor which is lost has shares of NaN.
        """
        rows = np.ascontiguousarray(pairs, np.int32).reshape(-1, 2)
        if self._keys:
            shares = self._confirmed_shares(rows, ths, ways)
        else:
            shares = self._shares_by_transform(rows, ths).max(axis=0)
        for row, (a, b) in enumerate(rows.tolist() if self.sounds else ()):
            for finding in self._by_sound(a, b):
                shares[row] = np.maximum(shares[row], finding.shares(ths))
        return Compared(rows, shares, direction.similarity(shares, self.mtimes[rows]))

    def placement(self, a: int, b: int) -> Placement:
        """Line two videos up, by whichever comparison finds most of them at the loosest setting."""
        findings = self._by_hashes(a, b, th=loosest_th(self.bits))
        if self._keys:
            with suppress(NoFootage):
                findings = self._confirmed(findings, a, b, way_of(self._keys[a], self._keys[b]))
        if self.sounds:
            findings += self._by_sound(a, b)
        return best_of(findings, bits=self.bits).placement(bits=self.bits)

    def seconds_of_audio(self, a: int, b: int) -> int:
        """The most seconds for which their sound is clearly the same."""
        matches = self._audio_matches(*self._in_order(a, b))
        return max((match.seconds for match in matches), default=0)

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

    def _tempo(self, transform: int) -> int:
        """Return the tempo at which one of `hashes` was sampled."""
        past = transform - self.frames.first_retimed
        return 1 if past < 0 else TEMPOS[past // len(self)]

    def _by_hashes(self, a: int, b: int, *, th: int) -> list[Finding]:
        """Compare the whole frames, in each pair of transforms."""
        findings = []
        for pair in (self._transform_offsets + np.array([a, b])).tolist():
            frames = [self.hashes[transform] for transform in pair]
            if all(map(len, frames)):
                distances = [kernels.nearest(self.frames, i, j, th) for i, j in (pair, pair[::-1])]
                tempos = list(map(self._tempo, pair))
                upright = not any(len(self) <= each < self.frames.first_retimed for each in pair)
                findings.append(Finding(frames, distances, tempos=tempos, upright=upright))
        return findings

    def _confirmed_shares(self, rows: Pairs, ths: Sequence[int], ways: Ways | None) -> Floats:
        if ways is None:
            keys = self._keys
            ways = np.array([way_of(keys[a], keys[b]) for a, b in rows.tolist()], np.uint8)
        th = max(ths[-1], loosest_th(self.bits))
        wanted = ways != NOT_PROPOSED
        has_frames = np.zeros(len(rows), np.bool_)
        has_frames[wanted] = self._shares_by_transform(rows[wanted], [th]).any(axis=(0, 2, 3))
        shares = np.zeros((len(rows), 2, len(ths)))
        for row in np.flatnonzero(has_frames | (ways == REFRAMED)).tolist():
            a, b = rows[row].tolist()
            try:
                findings = self._confirmed(self._by_hashes(a, b, th=th), a, b, ways[row])
                shares[row] = np.max([finding.shares(ths) for finding in findings], axis=0)
            except NoFootage:
                shares[row] = np.nan
        return shares

    def _confirmed(self, by_hashes: list[Finding], a: int, b: int, way: int) -> list[Finding]:
        clips = self._clip(a), self._clip(b)
        return confirmed(by_hashes, *clips, aligns=way == REFRAMED, bits=self.bits)

    @cached_property
    def _clip(self) -> Callable[[int], Clip]:
        """Gives a video's clip. It keeps a few, since pairs come in order."""
        hashes, keys, descriptors = self.hashes, self._keys, self._descriptors
        return lru_cache(maxsize=4)(lambda v: Clip(hashes[v], keys[v], descriptors[v]))

    def _by_sound(self, a: int, b: int) -> list[Finding]:
        """Compare the common part during each stretch of a's sound in b, the clearest first."""
        pair = self._in_order(a, b)
        frames = [self.hashes[video] for video in pair]
        first, second = (
            Thumbnails(self.hashes[v]["time"], self.sounds[v].thumbnails) for v in pair
        )
        findings = [
            Finding.of(frames, aligned_by_sound(first, second, audio, bits=self.bits))
            for audio in self._audio_matches(*pair)
        ]
        return findings if pair[0] == a else [finding.reversed() for finding in findings]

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

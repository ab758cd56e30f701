"""Lays one video on another by their patches, and compares the pixels of their common part."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Mask, Numbers
from calib.core.metrics.videos import STILL, FrameHashes
from calib.core.patches.keys import Keys, as_patches, is_outline
from calib.core.patches.warps import agreed_warps
from calib.core.verifiers.frames import agreement
from calib.core.verifiers.frames.aligned import (
    DHASH_SHAPE,
    Pixels,
    Timing,
    blended,
    counterparts,
    dhash_shares,
)
from calib.core.verifiers.frames.common_part import CommonPart
from calib.core.verifiers.frames.footage import Footage, aspect_of
from calib.core.verifiers.frames.timings import likely_timings

# When the camera pans, patches of other moments agree on a wrong shift. So up to so many warps are
# tried, until this share of the picture agrees.
_MOST_WARPS = 3
_LIES_RIGHT = 0.75
# The sides in pixels to which the common part is cut.
_TIMING_SIDE = 16
_MOTION_SIDE = 40
_DETAIL_SIDE = 48
_REFINING_FRAMES = 8
# Stills are matched for so many at a time.
_STILLS_AT_ONCE = 512
# A still is held if no pixel of it changes by more grey levels.
_HELD = 4


@dataclass(frozen=True, eq=False)
class Clip:
    """All that is known of one video: its upright `frames`, its `keys` and its `descriptor`."""

    frames: FrameHashes
    keys: Keys
    descriptor: bytes | None

    @cached_property
    def footage(self) -> Footage:
        return Footage.of(self._descriptor())

    @property
    def aspect(self) -> float:
        return aspect_of(self._descriptor())

    @property
    def rows(self) -> Numbers:
        """The thumbnail of each frame."""
        return self.footage.rows_at(self.frames["time"])

    @property
    def is_still(self) -> Mask:
        return np.asarray(self.frames["activity"] < STILL)

    def _descriptor(self) -> bytes:
        if not self.descriptor:
            raise NoFootage
        return self.descriptor


class NoFootage(Exception):
    """A pair needs the pixels of a video that has no descriptor, as its file cannot be read."""


class Likeness(NamedTuple):
    """How each thumbnail of one video compares with its counterpart. It is NaN if it has none.

    `looks` and `moves` are the shares of the picture and of the motion that agree. Where nothing
    moves, `moves` is NaN too. `apart` is the share of the dHashes' bits that differ.
    """

    looks: Floats
    moves: Floats
    apart: Floats

    @classmethod
    def unknown(cls, thumbnails: int) -> "Likeness":
        return cls(*np.full((3, thumbnails), np.nan))


class Stretch(NamedTuple):
    """How two videos compare at one `timing`. `backdrop` and `fits` are as in `agreement.Takes`."""

    timing: Timing
    likenesses: tuple[Likeness, Likeness]
    backdrop: float
    fits: Floats


class Overlay:
    """Two videos, of which the first is the shorter, on the `part` that they have in common."""

    def __init__(self, first: Clip, second: Clip, part: CommonPart) -> None:
        self._clips = first, second
        self._thumbnails = first.footage.thumbnails, second.footage.thumbnails
        self._part = part

    @classmethod
    def by_patches(cls, first: Clip, second: Clip) -> "Overlay | None":
        """None if their patches agree on no warp, or on one that leaves them little in common."""
        patches = (as_patches(clip.keys[~is_outline(clip.keys)]) for clip in (first, second))
        warps = agreed_warps(*patches, aspects=(first.aspect, second.aspect))
        overlays = []
        for warp, _ in islice(warps, _MOST_WARPS):
            if warp is not None and (part := CommonPart.of(warp)):
                overlays.append(cls(first, second, part.squared())._refined())
                if overlays[-1]._looks >= _LIES_RIGHT:
                    break
        return max(overlays, key=lambda overlay: overlay._looks, default=None)

    @classmethod
    def frame_to_frame(cls, first: Clip, second: Clip) -> "Overlay":
        return cls(first, second, CommonPart(np.eye(3), np.eye(3)))

    @property
    def _looks(self) -> float:
        """The mean share of the picture that agrees, while both play."""
        looks = self.stretches[0].likenesses[0].looks
        return float(np.nansum(looks) / max(np.isfinite(looks).sum(), 1))

    @cached_property
    def _timings(self) -> list[Timing]:
        return likely_timings(*self._part.cut(*self._thumbnails, side=_TIMING_SIDE))

    @cached_property
    def stretches(self) -> list[Stretch]:
        """The comparison at each likely timing, the best first. There is at least one."""
        return list(map(self._at, self._timings))

    def _at(self, timing: Timing) -> Stretch:
        """Compare the thumbnails of each video with the other's at the same moments."""
        first, second = (clip.footage.times for clip in self._clips)
        of_first, of_second = Likeness.unknown(first.size), Likeness.unknown(second.size)
        rows, places = counterparts(timing.at(first), second)
        if not rows.size:
            return Stretch(timing, (of_first, of_second), backdrop=0, fits=np.empty(0))
        low, high = int(places[0]), int(np.ceil(places[-1])) + 1
        shown = self._thumbnails[0][rows], self._thumbnails[1][low:high]
        a, b = self._part.cut(*shown, side=_MOTION_SIDE)
        b = blended(b, places - low)
        shapes = agreement.shapes(a, b)
        of_first.looks[rows] = np.nan_to_num(shapes.share())
        of_first.moves[rows] = agreement.motion(a, b)
        of_first.apart[rows] = _share_apart(a, b, counted=shapes.agree)
        back, places = counterparts(timing.reversed().at(second), first)
        for theirs, ours in zip(of_second, of_first, strict=True):
            theirs[back] = ours[places.round().astype(int).clip(rows[0], rows[-1])]
        return Stretch(timing, (of_first, of_second), *agreement.takes(a, b))

    @cached_property
    def stills(self) -> tuple[Likeness, Likeness]:
        """Compare each still with the frame of the other video that is most like it, in detail."""
        held = [_held(thumbnails) for thumbnails in self._thumbnails]
        shown = [each[rows] for each, (rows, _) in zip(self._thumbnails, held, strict=True)]
        parts = self._part.cut(*shown, side=_DETAIL_SIDE)
        details = list(map(agreement.details, parts))
        stills = [
            np.unique(shown_as[clip.rows[clip.is_still]])
            for clip, (_, shown_as) in zip(self._clips, held, strict=True)
        ]
        # What stays the same from one still to the next is a template, or else a logo.
        judged = np.ones((agreement.CELLS,) * 2, np.bool_)
        if all(rows.size for rows in stills):
            a, b = (
                agreement.varying(each[rows]) for each, rows in zip(details, stills, strict=True)
            )
            judged = a & b if (a & b).sum() >= 2 else judged
        result = []
        for side, other in ((0, 1), (1, 0)):
            likeness = Likeness.unknown(len(parts[side]))
            for start in range(0, stills[side].size, _STILLS_AT_ONCE):
                rows = stills[side][start : start + _STILLS_AT_ONCE]
                best = _most_alike(details[side][rows], details[other], judged=judged)
                pair = details[side][rows], details[other][best]
                likeness.looks[rows] = agreement.same_detail(*pair, judged=judged)
                pair = parts[side][rows], parts[other][best]
                likeness.apart[rows] = _share_apart(*pair, counted=agreement.shapes(*pair).agree)
            result.append(Likeness._make(measure[held[side][1]] for measure in likeness))
        return result[0], result[1]

    def _refined(self) -> "Overlay":
        """The overlay, with its part fitted to some frames at its best timing."""
        first, second = (clip.footage.times for clip in self._clips)
        rows, places = counterparts(self._timings[0].at(first), second)
        if not rows.size:
            return self
        some = np.unique(np.linspace(0, rows.size - 1, _REFINING_FRAMES).round().astype(int))
        theirs = blended(self._thumbnails[1], places[some]).round().astype(np.uint8)
        return Overlay(*self._clips, self._part.refined(self._thumbnails[0][rows[some]], theirs))


def _held(thumbnails: NDArray[np.uint8]) -> tuple[Numbers, Numbers]:
    """The rows of the thumbnails that show something new, and which of those shows each one."""
    rows, shown_as = [0], []
    for row, thumbnail in enumerate(thumbnails):
        if abs(thumbnail.astype(np.int16) - thumbnails[rows[-1]]).max() > _HELD:
            rows.append(row)
        shown_as.append(len(rows) - 1)
    return np.array(rows), np.array(shown_as)


def _most_alike(details: Pixels, among: Pixels, *, judged: Mask) -> Numbers:
    """For each of the `details`, the row of those `among` that correlates best in those cells."""
    step = details.shape[-1] // agreement.CELLS
    pixels = judged.repeat(step, axis=0).repeat(step, axis=1)
    theirs = among[:, pixels]
    lengths = np.linalg.norm(theirs, axis=1) + 1
    return np.asarray((details[:, pixels] @ theirs.T / lengths).argmax(axis=1))


def _share_apart(first: Pixels, second: Pixels, *, counted: Mask) -> Floats:
    """The share of differing bits in the frames' dHashes. Each bit lies in one cell."""
    side = first.shape[-1]
    down, across = (_averaging(side, cells) for cells in DHASH_SHAPE)
    return dhash_shares(down @ first @ across.T, down @ second @ across.T, counted=counted)


def _averaging(side: int, cells: int) -> Pixels:
    """The weights that shrink so many pixels to so many cells, as `[cell, pixel]`."""
    offsets = (np.arange(side) + 0.5) / side * cells - (np.arange(cells)[:, None] + 0.5)
    weights = (1 - abs(offsets)).clip(0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)

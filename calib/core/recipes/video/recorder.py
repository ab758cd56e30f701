"""Gathers what `+patches` needs of a video, while `dense` reads it."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats
from calib.core.media.videos import Frame
from calib.core.metrics.videos import STILL, FrameHashes, Peaks
from calib.core.opencv import opencv
from calib.core.patches import hashing
from calib.core.patches.keys import Keys, Sighting, choose_keys
from calib.core.recipes.video.ticks import (
    COARSE_SIDE,
    PICTURE_BLUR,
    SAMPLE_TICKS,
    THUMBNAIL_BLUR,
    TICK_SECONDS,
    Ticks,
    blurred,
    sample_ticks,
)
from calib.core.verifiers.frames.footage import SIDE, Footage

# Patches are taken from every other sample.
_PATCH_TICKS = 2 * SAMPLE_TICKS
_MOST_PATCHES = 64
_LONGEST_SHAPE = 8
# No patch is taken within this share of both sides from a corner. A site's logo there would make
# the search meet every two of its videos.
_CORNER = 0.18
# A frame has the patches of the last that was searched, if no pixel differs by more grey levels.
_UNCHANGED = 6
_OUTLINE_TERMS = hashing.lowest_terms(COARSE_SIDE)[0][:, :64]
# A term sets its bit only above this level, since a plain picture has many that are about 0.
_NOISE = 8


class Recorder:
    """Sees one video's frames and ticks in order, and then gives its keys and its footage."""

    def __init__(self) -> None:
        self._patches: list[Sighting] = []
        self._outlines: list[Sighting] = []
        self._thumbnails: list[NDArray[np.uint8]] = []
        self._searched: NDArray[np.uint8] | None = None
        self._aspect = 1.0

    def watching(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Pass on the frame of each tick, and take the patches of some."""
        for tick, frame in enumerate(frames):
            if tick % _PATCH_TICKS == SAMPLE_TICKS // 2:
                picture = frame.grey_in_shape(hashing.SIDE, longest=_LONGEST_SHAPE)
                self._add_patches(np.asarray(picture), time=(tick + 0.5) * TICK_SECONDS)
            yield frame

    def add_outlines(self, ticks: Ticks, sample_times: Floats) -> None:
        """Hash the whole frame at each of those times."""
        for tick in ticks.times.searchsorted(sample_times).tolist():
            terms = blurred(ticks.coarse, tick, PICTURE_BLUR) @ _OUTLINE_TERMS
            outline = np.zeros(1, hashing.PATCH)
            outline["hash"] = np.packbits(terms > _NOISE).view("<u8")
            self._outlines.append(Sighting(ticks.times[tick], outline))

    def add_thumbnails(
        self, pictures: NDArray[np.uint8], samples: FrameHashes, *, first: int
    ) -> None:
        """Keep a small copy of each sampled tick, flat ones too. `first` numbers the first tick."""
        cv2 = opencv()
        size = SIDE, SIDE
        small = np.array(
            [cv2.resize(tick, size, interpolation=cv2.INTER_AREA) for tick in pictures]
        )
        moving_times = samples["time"][samples["activity"] >= STILL]
        moving = set(((moving_times / TICK_SECONDS).astype(int) - first).tolist())
        for tick in sample_ticks(len(small)):
            thumbnail = blurred(small, tick, THUMBNAIL_BLUR if tick in moving else 1)
            self._thumbnails.append(thumbnail.round().astype(np.uint8))

    def keys(self, sample_times: Floats) -> Keys:
        return choose_keys(self._patches, self._outlines, sample_times)

    def footage(self, peaks: Peaks) -> Footage:
        return Footage(np.array(self._thumbnails), self._aspect, peaks)

    def _add_patches(self, grey: NDArray[np.uint8], *, time: float) -> None:
        last = self._searched
        if last is None:
            self._aspect = grey.shape[1] / grey.shape[0]
        is_comparable = last is not None and last.shape == grey.shape
        if is_comparable and opencv().absdiff(grey, last).max() <= _UNCHANGED:
            patches = self._patches[-1].patches
        else:
            patches = self._outside_corners(hashing.patches_of(grey))[:_MOST_PATCHES]
            self._searched = grey
        self._patches.append(Sighting(time, patches))

    def _outside_corners(self, patches: hashing.Patches) -> hashing.Patches:
        sides = np.sqrt([self._aspect, 1 / self._aspect])
        places = np.column_stack([patches["place"].real, patches["place"].imag]) / sides
        return np.asarray(patches[(abs(places - 0.5) < 0.5 - _CORNER).any(axis=1)])

"""How two videos compare: by the share of one's frames that are found in the other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from calib.errors import RecipeMismatch
from calib.execution.executor import Executor
from calib.search.directions import Direction
from calib.search.grid import CUSTOMARY_CUTOFF, Setting
from calib.search.protocols import Fingerprints, Floats, PairIndex
from calib.search.scale import Scale
from calib.search.transforms import PLAIN, Options, parts_of, transforms_of
from calib.search.video.frame_hashes import PEAK, THUMBNAIL_SIDE, FrameHashes, Sound, frame_layout


@dataclass(frozen=True)
class VideoMetric:
    """A `Metric` for frame hashes of so many `bits`, perhaps each with a hash of its `motion`."""

    bits: int
    motion: bool = False
    options: Options = PLAIN

    measures: ClassVar[Mapping[str, float]] = {"similarity": 1, "a_in_b": 1, "b_in_a": 1}
    directed: ClassVar[bool] = True
    meaning = "Videos match when at least cutoff of the frames are found within th bits."

    @property
    def scale(self) -> Scale:
        return Scale(self.bits)

    @property
    def customary(self) -> Setting:
        return Setting(self.scale.customary, CUSTOMARY_CUTOFF)

    def distance(self, first: bytes | None, second: bytes | None) -> int | None:
        raise RecipeMismatch("Videos have a similarity, not a distance. Use `calib.matrix`.")

    def line(self, at: Setting) -> float:
        return at.cutoff or 0.0

    def scores(
        self,
        values: Sequence[bytes],
        dates: Sequence[int],
        pairs: NDArray[np.int64],
        ths: Sequence[int],
        direction: Direction,
    ) -> tuple[Floats, Floats]:
        from calib.search.video.similarity import VideoFrames  # hashing a file needs no compiler

        return VideoFrames.of(self, values, dates).compare(pairs, ths, direction)[1:]

    def index(self, held: Fingerprints, direction: Direction, executor: Executor) -> PairIndex:
        from calib.search.video.index import VideoIndex

        return VideoIndex(self, held, direction, executor)

    def frames(self, stored: bytes) -> list[FrameHashes]:
        """Under each transform. The first are of the whole picture, upright."""
        layout = frame_layout(self.bits, motion=self.motion)
        return [np.frombuffer(part, layout) for part in transforms_of(stored, self.options)]

    def sound(self, stored: bytes) -> Sound:
        *_, thumbnails, peaks = parts_of(stored)
        frames = np.frombuffer(thumbnails, np.uint8).reshape(-1, THUMBNAIL_SIDE, THUMBNAIL_SIDE)
        return Sound(np.frombuffer(peaks, PEAK), frames)

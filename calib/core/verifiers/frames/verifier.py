"""The verifier of videos."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from calib.core.arrays import Numbers
from calib.core.metrics.settings import CUSTOMARY_CUTOFF, Direction
from calib.core.metrics.videos import VideoMetric
from calib.core.verifiers.protocol import Fingerprinted, Scores, descriptor_of, hashes_of
from calib.errors import BadInput
from calib.text.wording import share_text

if TYPE_CHECKING:
    from calib.core.verifiers.frames.similarity import VideoFrames


@dataclass(frozen=True)
class FrameVerifier:
    """A `Verifier` whose similarity is the share of one video's frames found in the other."""

    metric: VideoMetric
    direction: Direction

    parts: ClassVar[tuple[str, ...]] = ("cutoff", "direction")
    measures: ClassVar[Mapping[str, float]] = {"similarity": 1, "a_in_b": 1, "b_in_a": 1}
    customary_cutoff: ClassVar[float] = CUSTOMARY_CUTOFF
    score_meaning: ClassVar[str] = (
        "Videos score the share of the row's file that is found in the column's."
    )

    @property
    def definition(self) -> str:
        return "Videos match when at least cutoff of the frames are found within th bits."

    @property
    def key(self) -> str:
        return str(self.direction)

    def scores(self, files: Sequence[Fingerprinted], pairs: Numbers, ths: Sequence[int]) -> Scores:
        compared = self._frames_of(files).compare(pairs, ths, self.direction)
        return Scores(compared.shares, compared.similarity)

    def explain(self, first: Fingerprinted, second: Fingerprinted, th: int) -> str:
        videos = self._frames_of([first, second])
        _, by_side, deciding = videos.compare([0, 1], [th], self.direction)
        of_first, of_second = map(share_text, by_side[0, :, 0])
        clause = (
            f"similarity {share_text(deciding[0, 0])}: {of_first} of the first is found in the "
            f"second, and {of_second} of the second in the first"
        )
        stretch = by_side.any() and videos.placement(0, 1).stretch([first.seconds, second.seconds])
        return f"{clause}; {stretch.words()}" if stretch else clause

    def _frames_of(self, files: Sequence[Fingerprinted]) -> "VideoFrames":
        from calib.core.verifiers.frames.similarity import VideoFrames  # it loads the compiler

        descriptors = list(map(descriptor_of, files)) if self.metric.options.patches else []
        dates = list(map(self.date_of, files))
        return VideoFrames.of(self.metric, hashes_of(files), dates, descriptors)

    def date_of(self, file: Fingerprinted) -> int:
        """A video's modification time. The direction `newer` refuses one that has none."""
        if self.direction is Direction.NEWER and file.mtime_ns is None:
            raise BadInput(
                "The direction newer needs to know which of two videos is the newer, and a video "
                "in memory has no date. Give its file's path, or use the direction larger or "
                "smaller."
            )
        return file.mtime_ns or 0

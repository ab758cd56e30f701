"""Says how two videos lie in time, before either is decoded."""

from collections.abc import Sequence
from typing import NamedTuple


class Timing(NamedTuple):
    """Two videos begin at `starts` on a common clock, which may be out by `reach` seconds.

    `seconds` are the lengths that their files state, or 0.
    """

    starts: Sequence[float]
    seconds: Sequence[float]
    reach: float

    def lead(self, side: int) -> float:
        """What to add to a time of the video on that side to get the other's."""
        return self.starts[side] - self.starts[1 - side]

    def shared_span(self, side: int) -> tuple[float, float]:
        """When the time that both have begins and ends, on the clock of one."""
        lead = self.lead(side)
        return max(-lead, 0), min(self.seconds[side], self.seconds[1 - side] - lead)

    def is_surely_shared(self, time: float, side: int) -> bool:
        """Whether the other video has that time too, even if the clock is out."""
        begin, end = self.shared_span(side)
        return begin + self.reach <= time <= end - self.reach

    def share_at(self, time: float) -> float:
        """How much of the two has been played at that time of the common clock."""
        end = max(self.starts[side] + self.seconds[side] for side in range(2))
        return min(time / end, 1) if end > 0 else 0

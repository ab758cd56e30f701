"""What the statistics know of a label."""

from enum import IntEnum


class Verdict(IntEnum):
    """A pair's part in the sample. From SAME up, it has been answered."""

    NOT_DRAWN = 0
    OPEN = 1
    SAME = 2
    DIFFERENT = 3
    UNSURE = 4

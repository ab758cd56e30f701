"""The interface behind which the rest of calib sees a recipe's own fingerprints, of either kind."""

from collections.abc import Sequence
from typing import Protocol

from calib.core.arrays import Mask, Numbers
from calib.core.metrics.scale import Scale
from calib.core.metrics.transforms import Options

# Why a pair has no distance.
NO_HASH = "one is flat, and has no hash"


class Metric(Protocol):
    """A recipe's first proposer: it names the pairs whose fingerprints lie within `th`."""

    @property
    def bits(self) -> int:
        """The length of one hash. Any other fingerprint has 0."""

    @property
    def options(self) -> Options:
        """The options in the recipe's name, which decide how a fingerprint is laid out."""

    @property
    def scale(self) -> Scale:
        """What `th` counts."""

    def distance(self, first: bytes | None, second: bytes | None) -> int | None:
        """The distance between two files. It is None if one is flat."""

    def proposes(self, hashes: Sequence[bytes], pairs: Numbers, ths: Sequence[int]) -> Mask:
        """`[pair, th]`: whether that (i, j) row of `pairs` is worth comparing at that `th`."""

"""The interface behind which the rest of calib sees the pairs of a library, of either kind."""

from collections import abc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

from calib.core.arrays import Floats, Numbers, Rows, Words
from calib.core.metrics.settings import Setting
from calib.search.grid import Entries, Grid

if TYPE_CHECKING:  # they load the compiler, which a rescan does not need
    from calib.core.verifiers.protocol import Fingerprinted
    from calib.search.distance_counts import DistanceCounts
    from calib.search.equal_hashes import EqualHashes
    from calib.search.matches import Block, Neighbours
    from calib.search.strata import Strata

# Two content ids, the lower first.
Pair = tuple[bytes, bytes]


class Fingerprints(NamedTuple):
    """A library's fingerprints by content id. Item i is the i-th, and dates from `dates[i]`.

    `most_th` caps the thresholds to try. With `sides`, only the pairs between two folders count,
    as in `search/between.py`.
    """

    values: Mapping[bytes, bytes]
    dates: Iterable[int]
    most_th: int
    sides: Numbers | None = None


class DescriptorSource(Protocol):
    """Gives the descriptors of a library's files, by content id."""

    def versions(self, contents: Sequence[bytes]) -> Sequence[bytes]:
        """For each content, an id that changes with the bytes of its file."""

    def prepare(self, contents: Iterable[bytes]) -> None:
        """Reads those that it lacks side by side."""

    def of(self, content: bytes) -> bytes | None:
        """None if the file cannot be read."""

    def report_unread(self, *, tried: int) -> None:
        """Warns of the files that could not be read, and raises if they were most of them."""


@runtime_checkable
class Timed(Protocol):
    """An index whose items last a while, so that two may share a stretch of time."""

    def stretches(self, pairs: Sequence[Pair], seconds: Mapping[bytes, float | None]) -> Floats:
        """The `SharedStretch` of each pair, as a row, given the items' lengths."""


class PairIndex(Protocol):
    """The pairs among one library's items. The costly parts are worked out on first use."""

    @property
    def grid(self) -> Grid:
        """Every setting that can be tried."""

    @property
    def plain_hashes(self) -> Words | None:
        """The items' hashes, if a pair depends on nothing else."""

    @property
    def equal(self) -> "EqualHashes":
        """The sets of items that it cannot tell apart. The rows that it gives are about sets."""

    @property
    def counts(self) -> "DistanceCounts":
        """The pairs of hashes at each distance. In a large library, only near ones are exact."""

    @property
    def histogram(self) -> "DistanceCounts":
        """The same counts, but all exact if that is feasible at all."""

    @property
    def candidates(self) -> tuple["Strata", Iterable[Rows]]:
        """The pairs to sample from, as blocks of (s, t, cell) rows that can be read many times."""

    def count_matches(self, at: Setting) -> int:
        """How many pairs match, or 0 if that is unknown."""

    def matches(self, at: Setting) -> Iterator["Block"]:
        """The matches between different sets."""

    def neighbours(self, item: int, others: Numbers, at: Setting) -> "Neighbours":
        """Those of `others` that match `item`."""

    def query(self, new: "Fingerprinted", at: Setting) -> "Neighbours":
        """The items that match a file from outside, which is not flat."""

    def measure(self, pairs: abc.Collection[Pair], th: int | None = None) -> Floats:
        """Each pair's first measure, at `th` or the customary one. NaN if a file is flat."""

    def describe(self, pairs: abc.Collection[Pair], th: int | None = None) -> list[str]:
        """What `measure` gives, in words."""

    def entries(self, pairs: abc.Collection[Pair]) -> Entries:
        """Where on the `grid` each pair begins to match."""

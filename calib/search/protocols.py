"""The two interfaces behind which the rest of calib sees any fingerprint, of either kind."""

from collections import abc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from numpy.typing import NDArray

from calib.core.arrays import Floats, Numbers
from calib.core.metrics.scale import Scale
from calib.core.metrics.settings import Direction, Setting
from calib.core.metrics.transforms import Options
from calib.execution.executor import Executor
from calib.search.grid import Entries, Grid

if TYPE_CHECKING:  # they load the compiler, which hashing a file does not need
    from calib.core.arrays import Rows, Words
    from calib.core.verifiers.pixels.comparison import Comparisons
    from calib.core.verifiers.pixels.similarity import Weights
    from calib.search.distance_counts import DistanceCounts
    from calib.search.equal_hashes import EqualHashes
    from calib.search.matches import Block, Neighbours
    from calib.search.strata import Strata

# Two content ids, the lower first.
Pair = tuple[bytes, bytes]
# The stored fingerprints of two files.
Hashes = tuple[bytes, bytes]
NO_HASH = "one is flat, and has no hash"


class Memory(Protocol):
    """Keeps arrays between commands. It may forget them at any time."""

    def arrays(self, name: str) -> list[NDArray[Any]] | None: ...
    def put_arrays(self, name: str, arrays: Sequence[NDArray[Any]]) -> None: ...


class Slot(NamedTuple):
    """A place in a memory. Whatever is kept there says itself which fingerprints it is about."""

    memory: Memory
    name: str

    def part(self, name: object) -> "Slot":
        return self._replace(name=f"{self.name} {name}")

    def get(self) -> list[NDArray[Any]] | None:
        return self.memory.arrays(self.name)

    def put(self, *arrays: NDArray[Any]) -> None:
        self.memory.put_arrays(self.name, arrays)


class Fingerprints(NamedTuple):
    """A library's fingerprints by content id. Item i is the i-th, and dates from `dates[i]`.

    `most_th` caps the thresholds to try. A two-part rule also needs the `proposals`. With
    `sides`, only the pairs between two folders count, as in `search/between.py`. The
    comparisons are kept in the `slot`, if there is one.
    """

    values: Mapping[bytes, bytes]
    dates: Iterable[int]
    most_th: int
    proposals: "Proposals | None" = None
    sides: Numbers | None = None
    slot: Slot | None = None


class PairIndex(Protocol):
    """The pairs among one library's items. The costly parts are worked out on first use."""

    @property
    def grid(self) -> Grid:
        """Every setting that can be tried."""

    @property
    def plain_hashes(self) -> "Words | None":
        """Its items' hashes, if a pair depends on nothing else."""

    @property
    def equal(self) -> "EqualHashes":
        """The rows that it gives are about these sets of items."""

    @property
    def counts(self) -> "DistanceCounts":
        """For videos, of their frames. In a large library, only the near ones are exact."""

    @property
    def histogram(self) -> "DistanceCounts":
        """The same, but all exact if that is feasible at all."""

    @property
    def candidates(self) -> tuple["Strata", Iterable["Rows"]]:
        """The pairs to sample from, as blocks of (s, t, cell) rows that can be read many times."""

    def count_matches(self, at: Setting) -> int:
        """0 if that is unknown."""

    def matches(self, at: Setting) -> Iterator["Block"]:
        """Those between different sets."""

    def neighbours(self, item: int, others: Numbers, at: Setting) -> "Neighbours":
        """Those of `others` that match `item`."""

    def query(self, value: bytes, date: int, at: Setting) -> "Neighbours":
        """The items that match a fingerprint from outside."""

    def measure(self, pairs: abc.Collection[Pair], th: int | None = None) -> Floats:
        """Each pair's first measure, at `th` or the customary one. NaN if a file is flat."""

    def describe(self, pairs: abc.Collection[Pair], th: int | None = None) -> list[str]:
        """The same in words."""

    def remoteness(self, pairs: abc.Collection[Pair]) -> tuple[Iterable[float], str]:
        """A number that rises as pairs get less alike, and the format that words one."""

    def entries(self, pairs: abc.Collection[Pair]) -> Entries:
        """Where on the `grid` each begins to match."""


class NearFeatures(NamedTuple):
    """Pairs of pictures as (i, j) rows, with their distances and `features[pair, feature]`."""

    pairs: Numbers
    distances: Numbers
    features: Floats


class Proposals(Protocol):
    """The pairs that a library's hashes propose, and how their pixels and their files compare.

    A pair with a file that cannot be read has mismatches of NaN.
    """

    @property
    def index(self) -> PairIndex:
        """Of the hashes alone."""

    def radius(self, weights: "Weights") -> int:
        """The loosest `th` to try with them."""

    def near(self, th: int) -> NearFeatures: ...
    def compared(self, pairs: Numbers) -> "Comparisons": ...
    def compare_new(self, descriptor: bytes, items: Numbers) -> "Comparisons":
        """Of a picture from outside with each of the items."""


class Metric(Protocol):
    """How the fingerprints of one recipe compare."""

    measures: ClassVar[Mapping[str, float]]  # what a match tells, and that of identical files
    parts: ClassVar[tuple[str, ...]]  # the fields of a `Rule` that it goes by
    sample: ClassVar[str]  # the format of its sample's name in the store

    @property
    def bits(self) -> int:
        """Of one hash. Any other fingerprint has 0."""

    @property
    def options(self) -> Options: ...

    @property
    def scale(self) -> Scale: ...

    @property
    def customary(self) -> Setting: ...

    @property
    def wording(self) -> tuple[str, str]:
        """Two sentences: when two files match, and what their score is."""

    def distance(self, first: bytes | None, second: bytes | None) -> int | None:
        """None if one is flat."""

    def line(self, at: Setting) -> float:
        """The lowest score that matches."""

    def matches(self, values: Hashes, dates: Sequence[int], at: Setting, way: Direction) -> bool:
        """Whether one pair's score reaches the line. Production code asks once for each pair."""

    def explain(self, values: Hashes, dates: Sequence[int], at: Setting, way: Direction) -> str:
        """What that verdict comes from, in words."""

    def scores(
        self, values: Sequence[bytes], dates: Sequence[int], ths: Sequence[int], way: Direction
    ) -> tuple[Floats, Floats]:
        """Of every i < j: `[pair, side, th]` scores both ways, and `[pair, th]` that decide."""

    def index(self, held: Fingerprints, direction: Direction, executor: Executor) -> PairIndex: ...

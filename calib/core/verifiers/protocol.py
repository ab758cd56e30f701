"""What a rule asks of its verifier."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple, Protocol

from calib.core.arrays import Floats, Numbers
from calib.errors import RecipeMismatch


class Fingerprinted(Protocol):
    """The parts of a `Fingerprint` that comparing needs."""

    @property
    def hash(self) -> bytes | None: ...
    @property
    def descriptor(self) -> bytes | None: ...
    @property
    def mtime_ns(self) -> int | None: ...
    @property
    def seconds(self) -> float | None: ...


class Scores(NamedTuple):
    """`deciding[pair, th]` is what a rule judges. `by_side[pair, side, th]` is each file's view.

    The two differ only for videos, where a clip is found in a film more than the film in the clip.
    """

    by_side: Floats
    deciding: Floats


class Verifier(Protocol):
    """Gives each proposed pair a similarity, from 0 to 1."""

    # The fields of a `Rule` that it goes by, besides `th`.
    parts: ClassVar[tuple[str, ...]]
    # The figures that come with a match, each with its value for identical files.
    measures: ClassVar[Mapping[str, float]]
    customary_cutoff: ClassVar[float]
    # A sentence that says what a score in a matrix is.
    score_meaning: ClassVar[str]

    @property
    def definition(self) -> str:
        """A sentence that says when two files match."""

    @property
    def key(self) -> str:
        """A word that changes with anything that would change a similarity."""

    def scores(self, files: Sequence[Fingerprinted], pairs: Numbers, ths: Sequence[int]) -> Scores:
        """The similarity of each (i, j) row of `pairs`. No file is flat."""

    def explain(self, first: Fingerprinted, second: Fingerprinted, th: int) -> str:
        """A clause that says what a proposed pair's similarity is, and what it comes from."""


def hashes_of(files: Sequence[Fingerprinted]) -> list[bytes]:
    """The stored fingerprints of files that are not flat."""
    return [file.hash or b"" for file in files]


def descriptor_of(file: Fingerprinted) -> bytes:
    """Refuses a fingerprint that was made for a plain rule."""
    if file.descriptor is None:
        raise RecipeMismatch(
            "This rule compares pixels too, and this fingerprint holds only a hash. Give the "
            "file itself, or what this config's `fingerprint` makes of it."
        )
    return file.descriptor

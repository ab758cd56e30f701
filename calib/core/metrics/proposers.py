"""Further proposers: ways to name the pairs of pictures that a recipe's own hash leaves out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from calib.core.arrays import Numbers
from calib.core.metrics.transforms import Options, parts_of
from calib.errors import BadInput, RecipeMismatch


class Proposer(Protocol):
    """Names the pairs of pictures that are worth verifying. `register_proposer` takes one.

    Whether it names a pair must depend on those two pictures alone, and not on their order.
    """

    def fingerprint(self, picture: Image.Image) -> bytes:
        """Give what it needs to know of one picture. A scan stores that beside the hash.

        Parameters
        ----------
        picture
            The picture, upright and perhaps reduced.
        """

    def pairs(self, first: Sequence[bytes], second: Sequence[bytes]) -> ArrayLike:
        """Give a row (i, j) for each `first[i]` that it proposes with `second[j]`.

        Parameters
        ----------
        first
            Some fingerprints.
        second
            Other fingerprints, or the same ones to search a whole library.
        """


@dataclass(frozen=True, eq=False)  # one that is registered again gets another signature
class NamedProposer:
    """A proposer under its name in a recipe. Until it is registered, it can only say so."""

    name: str
    proposer: Proposer | None = None

    def fingerprint(self, picture: Image.Image) -> bytes:
        return bytes(self.require().fingerprint(picture))

    def pairs(self, first: Sequence[bytes], second: Sequence[bytes]) -> Numbers:
        return np.asarray(self.require().pairs(first, second), np.int64).reshape(-1, 2)

    def require(self) -> Proposer:
        if self.proposer is None:
            raise RecipeMismatch(
                f"{self.name} is a proposer of your own, which calib runs only when you name it. "
                "Call calib.register_proposer with it first, in Python."
            )
        return self.proposer


_registered: dict[str, NamedProposer] = {}


def register_proposer(proposer: Proposer, *, name: str | None = None) -> str:
    """Let recipes for pictures name a proposer of your own, in this process, and return its name.

    A verified rule of the recipe `phash+NAME` then also compares the pairs that it proposes.

    Parameters
    ----------
    proposer
        An object with the two methods of a `Proposer`.
    name
        The word to put in its name. The default is the name of its class.

    Examples
    --------
    >>> class SameShape:
    ...     def fingerprint(self, picture):
    ...         return b"%.2f" % (picture.width / picture.height)
    ...
    ...     def pairs(self, first, second):
    ...         return [(i, j) for i, a in enumerate(first) for j, b in enumerate(second) if a == b]
    >>> calib.register_proposer(SameShape())
    'own:sameshape'
    """
    word = re.sub(r"\W", "", name or type(proposer).__name__).lower() or "proposer"
    for method in ("fingerprint", "pairs"):
        if not callable(getattr(proposer, method, None)):
            raise BadInput(f"{word} cannot be a proposer, since it has no method `{method}`.")
    named = NamedProposer(f"own:{word}", proposer)
    _registered[named.name] = named
    return named.name


def proposers_of(options: Options) -> tuple[NamedProposer, ...]:
    """The further proposers that a recipe's options name."""
    return tuple(_registered.get(name) or NamedProposer(name) for name in options.proposers)


def proposed_by_others(
    options: Options, first: Sequence[bytes], second: Sequence[bytes]
) -> Numbers:
    """The distinct (i, j) rows that any further proposer names, given whole stored fingerprints."""
    found = [np.empty((0, 2), np.int64)]
    for part, proposer in enumerate(proposers_of(options), start=options.transforms):
        of_first = [bytes(parts_of(stored)[part]) for stored in first]
        of_second = [bytes(parts_of(stored)[part]) for stored in second]
        found.append(proposer.pairs(of_first, of_second))
    return np.unique(np.concatenate(found), axis=0)

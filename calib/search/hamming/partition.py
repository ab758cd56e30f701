"""Chooses the bands of an index.

Give each of several disjoint sets of bits a limit, so that the limits, each plus one, add up to
more than the radius. Two hashes within the radius are then within the limit in at least one band
(multi-index hashing: Norouzi, Punjani and Fleet, 2012). One band of no bits is brute force.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Words
from calib.search.hamming.kernels import GROUP

_WIDTHS = range(6, 25)
_SAMPLED_PAIRS = 16_384
# Measured nanoseconds. They steer the choice, and cannot change which pairs are found.
_TO_SORT = 150
_TO_PROBE = 25
_TO_GATHER = 2
_TO_COMPARE = 0.3
_NOT_WORTH_PLANNING = 2e7


class Substring(NamedTuple):
    """A band's bits, and how many of them may differ. A search should take about `cost` ns."""

    bits: NDArray[np.int64]
    limit: int
    cost: float = 0


def choose_partition(words: Words, radius: int, *, batch: float, batches: float) -> list[Substring]:
    """The cheapest way to search `words` for so many `batches` of `batch` queries each."""
    length, size = words.shape

    def priced(substring: Substring, crowding: float = 0) -> Substring:
        """`crowding` is the share of pairs that were seen to be candidates in this band."""
        keys = 2**substring.bits.size
        probes = sum(math.comb(substring.bits.size, flips) for flips in range(substring.limit + 1))
        groups = max(batch / GROUP, keys * -math.expm1(-batch / keys))
        candidates = size * max(probes / keys, crowding) * length
        search = groups * (probes * _TO_PROBE + candidates * _TO_GATHER)
        search += batch * candidates * _TO_COMPARE
        sorting = (size + keys) * _TO_SORT if keys > 1 else 0
        return substring._replace(cost=batches * search + sorting)

    brute_force = priced(Substring(np.empty(0, np.int64), limit=0))
    if brute_force.cost < _NOT_WORTH_PLANNING:
        return [brute_force]
    options = [[brute_force]]
    first, second = np.random.default_rng(0).integers(size, size=(2, _SAMPLED_PAIRS))
    xor = np.ascontiguousarray((words[:, first] ^ words[:, second]).T, "<u8")
    differ = np.unpackbits(xor.view(np.uint8), axis=1, bitorder="little").T.copy()
    rates = differ.mean(axis=1)
    telling = np.argsort(-rates, kind="stable")[: np.count_nonzero(rates)]
    for width in _WIDTHS:
        for count in {telling.size // width, math.ceil(telling.size / width)} - {0}:
            parts = partition(telling, radius, count=count, width=width)
            candidates = (differ[part.bits].sum(0, np.uint8) <= part.limit for part in parts)
            crowding = (np.count_nonzero(is_near) / _SAMPLED_PAIRS for is_near in candidates)
            options.append(list(map(priced, parts, crowding)))
    return min(options, key=lambda substrings: sum(substring.cost for substring in substrings))


def partition(bits: NDArray[np.int64], radius: int, *, count: int, width: int) -> list[Substring]:
    """Deals `bits` out like cards, so that all bands tell hashes apart about equally well."""
    count = min(count, radius + 1)
    return [Substring(bits[band::count][:width], (radius - band) // count) for band in range(count)]

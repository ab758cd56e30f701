"""Chooses the bands of an index.

Give each of several disjoint sets of bits a limit, so that the limits, each plus one, add up to
more than the radius. Two hashes within the radius are then within the limit in at least one band
(multi-index hashing: Norouzi, Punjani and Fleet, 2012). One band of no bits is brute force.

More is true if the bands stand in a ring. From some band on, every run of bands differs in fewer
bits than their limits, each plus one, add up to (the pigeonring principle: Qin and Xiao, 2018). So
a band may pass over a candidate by the bits of the next bands alone, which are its sieve.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Words
from calib.search.hamming.kernels import GROUP, SIEVE_BITS

_WIDTHS = range(6, 25)
_SAMPLED_PAIRS = 16_384
# Measured nanoseconds. They steer the choice, and cannot change which pairs are found.
_TO_SORT = 150
_TO_PROBE = 25
_TO_GATHER = 2
_TO_COMPARE = 0.3
_NOT_WORTH_PLANNING = 2e7
# Checking this share of the candidates one by one takes as long as sifting all by 32 bits more.
_SHARE_WORTH_A_SIEVE = 0.01


class Sieve(NamedTuple):
    """The `bits` of the bands after one, and how many of those and of its own may differ in all."""

    bits: NDArray[np.int64]
    limit: int


class Substring(NamedTuple):
    """A band's bits, and how many of them may differ. A search should take about `cost` ns.

    Without a `sieve`, its candidates are sifted by their whole hashes.
    """

    bits: NDArray[np.int64]
    limit: int
    cost: float = 0
    sieve: Sieve | None = None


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
    cheapest = min(options, key=lambda substrings: sum(substring.cost for substring in substrings))
    most_passing = _SHARE_WORTH_A_SIEVE * (2 * length - 1)
    return [
        part if _share_passing(part, differ) <= most_passing else part._replace(sieve=None)
        for part in cheapest
    ]


def _share_passing(part: Substring, differ: NDArray[np.uint8]) -> float:
    """The share of some pairs that a band's sieve lets through. `differ` is `[bit, pair]`."""
    if part.sieve is None:
        return 1
    return float(np.mean(differ[part.sieve.bits].sum(0) <= part.sieve.limit - part.limit))


def partition(bits: NDArray[np.int64], radius: int, *, count: int, width: int) -> list[Substring]:
    """Deals `bits` out like cards, so that all bands tell hashes apart about equally well."""
    count = min(count, radius + 1)
    ring = [Substring(bits[band::count][:width], (radius - band) // count) for band in range(count)]
    return [part._replace(sieve=_sieve(ring[n:] + ring[:n])) for n, part in enumerate(ring)]


def _sieve(ring: Sequence[Substring]) -> Sieve:
    """The sieve of the first band, from as many of the next ones as it has room for."""
    bits = np.empty(0, np.int64)
    limit = ring[0].limit
    for part in ring[1:]:
        if bits.size + part.bits.size > SIEVE_BITS:
            break
        bits = np.append(bits, part.bits)
        limit += part.limit + 1
    return Sieve(bits, limit)

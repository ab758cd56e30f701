"""The search of one band of the index: on whole arrays, and in loops for the compiler."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Rows, Words
from calib.core.kernels import compiled_as, kernel, ones, popcount

# So many queries with one key share the work of gathering their candidates.
GROUP = 128
_TILE = 1024
_KEYS_AT_ONCE = 8192
# On whole arrays, a call looks at about so many keys and candidates.
_AT_ONCE = 1 << 18


class Keyed(NamedTuple):
    """Hashes in the order of their keys, which are their bits in one band."""

    words: Words
    keys: NDArray[np.int32]
    items: NDArray[np.int32]


class Band(NamedTuple):
    """One band of the index, laid out for searching.

    Key k has the rows `starts[k]:starts[k + 1]` of `held`, and its neighbours are `k ^ flips`. An
    earlier band has found the pairs that differ in at most its limit of the bits in its mask.
    """

    held: Keyed
    starts: NDArray[np.int32]
    flips: NDArray[np.int32]
    earlier_masks: Words  # [band, word]
    earlier_limits: NDArray[np.int64]
    radius: int


@kernel(lambda words, bits: bits.size * (5 + words.shape[1] / 200))
def keys_of(words: Words, bits: NDArray[np.int64]) -> NDArray[np.int32]:
    """Read each hash's key: the number that these of its bits make."""
    keys = np.zeros(words.shape[1], np.uint64)
    # In place, and in pieces that stay in the processor's cache.
    for first in range(0, keys.size, _KEYS_AT_ONCE):
        piece = keys[first : first + _KEYS_AT_ONCE]
        for bit in bits:
            word = words[bit // 64, first : first + _KEYS_AT_ONCE]
            piece <<= np.uint64(1)
            piece |= word >> np.uint64(bit % 64) & np.uint64(1)
    return keys.astype(np.int32)


def _search_in_loops(
    band: Band, queries: Keyed, start: int, stop: int, first: int, self_join: bool, most: int
) -> tuple[Rows, int]:
    words = band.held.words
    items = band.held.items
    starts = band.starts
    flips = band.flips
    # Room for one tile of candidates: their rows in the band, their words, and those by byte.
    places = np.empty(_TILE, np.int32)
    tile = np.zeros((len(words), _TILE), np.uint64)
    planes = np.empty((len(words), 8, _TILE), np.uint8)
    sums = np.empty(_TILE, np.uint8)
    found = np.empty((2 * GROUP * _TILE, 3), np.int32)
    used = 0
    while start < stop and used < most:
        # The queries `start:end` share a key, and so have the same candidates.
        key = queries.keys[start]
        end = start + 1
        while end < min(stop, start + GROUP) and queries.keys[end] == key:
            end += 1
        # The rows `low:high` are what is left of the neighbouring key that is being gathered.
        flip = low = high = 0
        while low < high or flip < flips.size:
            filled = 0
            while filled < _TILE and (low < high or flip < flips.size):
                if low == high:
                    other = key ^ flips[flip]
                    flip += 1
                    if self_join and other < key:
                        continue
                    low, high = starts[other], starts[other + 1]
                    if self_join:
                        low = max(low, start + 1)
                    elif first:  # the items of one key are in order
                        floor = low
                        low = high
                        while low > floor and items[low - 1] >= first:
                            low -= 1
                for _ in range(min(high - low, _TILE - filled)):
                    places[filled] = low
                    filled += 1
                    low += 1
            if used + GROUP * _TILE > len(found):
                found = np.concatenate((found, np.empty_like(found)))
            _lay_out(words, places[:filled], tile=tile, planes=planes)
            used = _sift(
                band,
                queries,
                start=start,
                end=end,
                self_join=self_join,
                tile=tile,
                planes=planes,
                places=places[:filled],
                sums=sums,
                found=found,
                used=used,
            )
        start = end
    return found[:used].copy(), start


def _lay_out(
    words: Words, places: NDArray[np.int32], tile: Words, planes: NDArray[np.uint8]
) -> None:
    """Gather the hashes at `places` into `tile`, and split their bytes into `planes`.

    With each byte in a plane of its own, one instruction works on 16 hashes or more.
    """
    for w in range(len(words)):
        source, gathered, plane = words[w], tile[w], planes[w]
        for j in range(places.size):
            gathered[j] = source[np.uint32(places[j])]
        for byte in range(8):
            cut, shift = plane[byte], np.uint64(8 * byte)
            for j in range(places.size):
                cut[j] = gathered[j] >> shift


def _sift(
    band: Band,
    queries: Keyed,
    start: int,
    end: int,
    self_join: bool,
    tile: Words,
    planes: NDArray[np.uint8],
    places: NDArray[np.int32],
    sums: NDArray[np.uint8],
    found: Rows,
    used: int,
) -> int:
    """Add the near pairs of some queries and a tile of candidates to `found[:used]`.

    It returns the new `used`.
    """
    items = band.held.items
    masks = band.earlier_masks
    limits = band.earlier_limits
    radius = band.radius
    words = queries.words
    asking = queries.items
    u8 = np.uint8
    size = (places.size + 63) // 64 * 64  # whole vectors
    eights = sums.view(np.uint64)
    for row in range(start, end):
        sums[:size] = 0
        for w in range(len(words)):
            word = words[w, row]
            p = planes[w]
            q0, q1, q2, q3 = u8(word), u8(word >> 8), u8(word >> 16), u8(word >> 24)
            q4, q5, q6, q7 = u8(word >> 32), u8(word >> 40), u8(word >> 48), u8(word >> 56)
            for j in range(size):
                sums[j] += u8(
                    popcount(u8(q0 ^ p[0, j]))
                    + popcount(u8(q1 ^ p[1, j]))
                    + popcount(u8(q2 ^ p[2, j]))
                    + popcount(u8(q3 ^ p[3, j]))
                    + popcount(u8(q4 ^ p[4, j]))
                    + popcount(u8(q5 ^ p[5, j]))
                    + popcount(u8(q6 ^ p[6, j]))
                    + popcount(u8(q7 ^ p[7, j]))
                )
        # A sum that overflows only lets through a pair that the full distance then rejects.
        reach = u8(min(radius, 255))
        for j in range(size):
            sums[j] = sums[j] <= reach
        # Few flags are set, so they are read 32 at a time, and then from the lowest bit up.
        for k in range(0, size // 8, 4):
            if not (eights[k] | eights[k + 1] | eights[k + 2] | eights[k + 3]):
                continue
            for e in range(k, k + 4):
                flags = eights[e]
                while flags:
                    below = flags - np.uint64(1)
                    j = 8 * e + ones(below & ~flags) // 8
                    flags &= below
                    if j >= places.size or (self_join and places[j] <= row):
                        continue
                    distance = 0
                    for w in range(len(words)):
                        distance += ones(words[w, row] ^ tile[w, j])
                    new = distance <= radius
                    for b in range(limits.size):
                        apart = 0
                        for w in range(len(words)):
                            apart += ones((words[w, row] ^ tile[w, j]) & masks[b, w])
                        new &= apart > limits[b]
                    # The row is always written, and kept only if it is new, which spares a branch.
                    found[used, 0] = asking[row]
                    found[used, 1] = items[places[j]]
                    found[used, 2] = distance
                    used += new
    return used


def _microseconds(band: Band, start: int, stop: int, **_: object) -> float:
    probes = (stop - start) * band.flips.size
    candidates = probes * band.held.words.size / (band.starts.size - 1)
    return (probes + candidates) / 60


@kernel(_microseconds)
@compiled_as(_search_in_loops)
def search(
    band: Band, queries: Keyed, start: int, stop: int, first: int, self_join: bool, most: int
) -> tuple[Rows, int]:
    """Find the rows (query, item, distance) of the queries `start:stop` and items from `first` on.

    In a `self_join` the queries are the band's hashes, whose pairs are wanted once each. It may
    stop early, and does once it has `most` rows. So it also returns the query to go on from.
    """
    stop = min(stop, start + max(_AT_ONCE // band.flips.size, 1))
    neighbours = queries.keys[start:stop, None] ^ band.flips
    low, high = band.starts[neighbours], band.starts[neighbours + 1]
    if self_join:
        low = np.maximum(low, np.arange(start + 1, stop + 1)[:, None])
    counts = np.maximum(high - low, 0)
    for_query = counts.sum(axis=1)
    taken = max(int(for_query.cumsum().searchsorted(min(most, _AT_ONCE))), 1)
    low, counts = low[:taken].ravel(), counts[:taken].ravel()
    rows = np.repeat(np.arange(start, start + taken), for_query[:taken])
    places = np.repeat(low - counts.cumsum() + counts, counts) + np.arange(rows.size)
    differing = queries.words.take(rows, axis=1) ^ band.held.words.take(places, axis=1)
    distances = popcount(differing).sum(axis=0, dtype=np.int32)
    near = np.flatnonzero(distances <= band.radius)
    found = np.column_stack(
        [queries.items[rows[near]], band.held.items[places[near]], distances[near]]
    )
    in_earlier = popcount(band.earlier_masks[:, :, None] & differing[:, near]).sum(axis=1)
    is_new = (in_earlier > band.earlier_limits[:, None]).all(axis=0)
    return found[is_new & (found[:, 1] >= first)], start + taken

"""The search of one band of the index: on whole arrays, and in loops for the compiler."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Rows, Words
from calib.core.kernels import compiled_as, kernel, ones, popcount

# So many queries with one key share the work of gathering their candidates.
GROUP = 128
# Candidates are sifted by so many bits at a time.
SIEVE_BITS = 32
# So many rows are copied at once, however few are wanted, since a fixed number takes no branches.
RUN = 32
# The most that a byte holds. As a number of `allowed` bits, it stands for any number.
ANY_NUMBER = 255
_TILE = 4096
# A byte numbers the runs of a tile.
_MOST_RUNS = 256
_RUN_OF_BYTES = np.dtype([("bytes", np.uint8, RUN)])
# So many queries are sifted together, each with one bit in a candidate's byte of flags.
_FLAG_BITS = 8
_KEYS_AT_ONCE = 8192
# On whole arrays, a call looks at about so many keys and candidates.
_AT_ONCE = 1 << 18

_Sieve = tuple[np.uint8, np.uint8, np.uint8, np.uint8]


class Keyed(NamedTuple):
    """Hashes in the order of their keys, which are their bits in one band.

    `sieves[part, byte, row]` has the bits that sift a hash. Each byte has a plane, so that one
    instruction works on 16 hashes or more. A plane ends in at least a `RUN` of spare rows.
    """

    words: Words
    keys: NDArray[np.int32]
    items: NDArray[np.int32]
    sieves: NDArray[np.uint8]


class Band(NamedTuple):
    """One band of the index, laid out for searching.

    Key k has the rows `starts[k]:starts[k + 1]` of `held`, and its neighbours are `k ^ flips`. For
    each flip, so many bits of the sieves are `allowed` to differ. A band finds the pairs that keep
    within both its `limits`, each on the bits of a mask. The last of those are this band's, and it
    leaves out what the earlier ones have found.
    """

    held: Keyed
    starts: NDArray[np.int32]
    flips: NDArray[np.int32]
    allowed: NDArray[np.uint8]
    masks: Words  # [band, limit, word]
    limits: NDArray[np.int64]  # [band, limit]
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
    # These are unpacked once, since the compiler counts references to all of a tuple's arrays.
    words, _, items, sieves = band.held
    query_words, query_keys, _, query_sieves = queries
    _, starts, flips, allowances, _, _, radius = band
    # Room for one tile of candidates: their sieves and allowances, and the run that each came in.
    planes = np.zeros((len(sieves), 4, _TILE), np.uint8)
    allowed = np.zeros(_TILE, np.uint8)
    runs = np.zeros(_TILE, np.uint8)
    shifts = np.zeros(_MOST_RUNS, np.int32)  # candidate j has the row `j + shifts[runs[j]]`
    from_sieves = _as_runs(sieves)
    to_planes = _as_runs(planes)
    to_allowed = _as_runs(allowed)
    to_runs = _as_runs(runs)
    run_of_byte = np.repeat(np.arange(256).astype(np.uint8), RUN).view(_RUN_OF_BYTES)
    left = np.empty(_TILE, np.uint8)
    flags = np.empty(_TILE, np.uint8)
    flagged = np.empty(_TILE, np.uint32)
    suspects = np.empty(_FLAG_BITS * _TILE, np.uint32)
    near = np.empty((_FLAG_BITS * _TILE, 3), np.uint32)
    found = np.empty((2 * GROUP * _TILE, 3), np.int32)
    used = 0
    while start < stop and used < most:
        # The queries `start:end` share a key, and so have the same candidates.
        key = query_keys[start]
        end = start + 1
        while end < min(stop, start + GROUP) and query_keys[end] == key:
            end += 1
        # The rows `low:high` are what is left of the neighbouring key that is being gathered.
        flip = low = high = allowance = 0
        while low < high or flip < flips.size:
            filled = run = 0
            while filled <= _TILE - RUN and run < _MOST_RUNS and (low < high or flip < flips.size):
                if low >= high:
                    other = key ^ flips[flip]
                    allowance = allowances[flip]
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
                    if low >= high:
                        continue
                # Unsigned places spare the test for one that counts from the end.
                source, target = np.uint64(low), np.uint64(filled)
                to_allowed[target] = run_of_byte[np.uint8(allowance)]
                to_runs[target] = run_of_byte[np.uint8(run)]
                for _ in range(4 * len(sieves)):
                    to_planes[target] = from_sieves[source]
                    source += np.uint64(sieves.shape[2])
                    target += np.uint64(_TILE)
                shifts[run] = low - filled
                run += 1
                taken = min(high - low, RUN)
                filled += taken
                low += taken
            if not filled:
                break
            if used + GROUP * _TILE > len(found):
                found = np.concatenate((found, np.empty_like(found)))
            size = (filled + 31) // 32 * 32  # whole vectors
            for row in range(start, end, _FLAG_BITS):
                last = min(row + _FLAG_BITS, end)
                _sift(query_sieves, row, last, planes, size, allowed, left, flags)
                count = _list_flags(flags, filled, flagged, suspects)
                count = _keep_near(
                    words, query_words, radius, last, runs, shifts, suspects[:count], near
                )
                used = _confirm(band, queries, self_join, near[:count], found, used)
        start = end
    return found[:used].copy(), start


def _as_runs(array: NDArray[np.uint8]) -> NDArray[np.void]:
    """View some bytes so that entry i is the `RUN` from byte i on, which is then copied at once."""
    runs = array.reshape(-1).view(_RUN_OF_BYTES)
    return np.lib.stride_tricks.as_strided(runs, shape=(array.size - RUN + 1,), strides=(1,))


def _sieve_of(sieves: NDArray[np.uint8], part: int, row: int) -> _Sieve:
    return sieves[part, 0, row], sieves[part, 1, row], sieves[part, 2, row], sieves[part, 3, row]


def _differing(planes: NDArray[np.uint8], part: int, j: int, sieve: _Sieve) -> np.uint8:
    """Count the bits in which one part of a query's sieve differs from that of candidate j."""
    return np.uint8(
        popcount(np.uint8(sieve[0] ^ planes[part, 0, j]))
        + popcount(np.uint8(sieve[1] ^ planes[part, 1, j]))
        + popcount(np.uint8(sieve[2] ^ planes[part, 2, j]))
        + popcount(np.uint8(sieve[3] ^ planes[part, 3, j]))
    )


def _sift(
    sieves: NDArray[np.uint8],
    start: int,
    stop: int,
    planes: NDArray[np.uint8],
    size: int,
    allowed: NDArray[np.uint8],
    left: NDArray[np.uint8],
    flags: NDArray[np.uint8],
) -> None:
    """Set bit b of `flags[j]` if candidate j passes the sieve of query `stop - 8 + b`.

    The tile has `size` candidates, and `left` is room to work in.
    """
    for j in range(size):
        flags[j] = 0
    has_parts = len(planes) > 1 and allowed[0] < ANY_NUMBER
    limits = left if has_parts else allowed
    for row in range(start, stop):
        if has_parts:
            for j in range(size):
                left[j] = allowed[j]
            for part in range(1, len(planes)):
                sieve = _sieve_of(sieves, part, row)
                for j in range(size):
                    differing = _differing(planes, part, j, sieve)
                    left[j] = np.uint8(left[j] - differing) if left[j] > differing else np.uint8(0)
        sieve = _sieve_of(sieves, 0, row)
        for j in range(size):
            passes = _differing(planes, 0, j, sieve) <= limits[j]
            # Shifting the flag in takes one instruction, and setting it would take two.
            flags[j] = flags[j] >> 1 | (128 if passes else 0)


def _list_flags(
    flags: NDArray[np.uint8], size: int, flagged: NDArray[np.uint32], places: NDArray[np.uint32]
) -> int:
    """Fill `places` with those of the set bits of `flags[:size]`, and count them.

    Few are set, so the words that have any are listed in `flagged`, which takes no branch. It
    clears the flags.
    """
    flags[size : (size + 7) // 8 * 8] = 0
    words = flags.view(np.uint64)
    listed = count = np.uint64(0)
    for word in range((size + 7) // 8):
        flagged[listed] = word
        listed += np.uint64(words[word] != 0)
    while listed:
        # Each round takes the lowest bit of every word, and lists the words that have more.
        entries = listed
        listed = np.uint64(0)
        for entry in range(entries):
            place = flagged[entry]
            bits = words[place]
            below = bits - np.uint64(1)
            places[count] = 64 * place + ones(below & ~bits)
            count += np.uint64(1)
            words[place] = bits & below
            flagged[listed] = place
            listed += np.uint64(bits & below != 0)
    return int(np.int64(count))


def _keep_near(
    held: Words,
    words: Words,
    radius: int,
    stop: int,
    runs: NDArray[np.uint8],
    shifts: NDArray[np.int32],
    suspects: NDArray[np.uint32],
    near: NDArray[np.uint32],
) -> int:
    """Fill `near` with the (query's row, held row, distance) of the near suspects, and count them.

    A suspect is the place of a bit that `_sift` has set for the queries before `stop`. Since no
    branch depends on its hash, the processor fetches many hashes at once.
    """
    count = np.uint64(0)
    for suspect in suspects:
        row = np.uint32(stop - _FLAG_BITS + suspect % _FLAG_BITS)
        j = np.uint32(suspect // _FLAG_BITS)
        place = np.uint32(j + shifts[runs[j]])
        distance = ones(words[0, row] ^ held[0, place])
        for w in range(1, len(words)):
            distance += ones(words[w, row] ^ held[w, place])
        near[count, 0] = row
        near[count, 1] = place
        near[count, 2] = distance
        count += np.uint64(distance <= radius)
    return int(np.int64(count))


def _confirm(
    band: Band, queries: Keyed, self_join: bool, near: NDArray[np.uint32], found: Rows, used: int
) -> int:
    """Add the new ones of the `near` pairs to `found[:used]`, and return the new `used`."""
    held = band.held.words
    items = band.held.items
    masks = band.masks
    limits = band.limits
    words = queries.words
    asking = queries.items
    for k in range(len(near)):
        row, place, distance = near[k, 0], near[k, 1], near[k, 2]
        new = not (self_join and place <= row)
        for earlier in range(len(limits) - 1):
            in_band = with_sieve = 0
            for w in range(len(words)):
                differing = words[w, row] ^ held[w, place]
                in_band += ones(differing & masks[earlier, 0, w])
                with_sieve += ones(differing & masks[earlier, 1, w])
            new &= (in_band > limits[earlier, 0]) | (with_sieve > limits[earlier, 1])
        # The row is always written, and kept only if it is new, which spares a branch.
        found[used, 0] = asking[row]
        found[used, 1] = items[place]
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
    apart = popcount(band.masks[..., None] & differing[:, near]).sum(axis=2)
    is_found = (apart <= band.limits[..., None]).all(axis=1)
    is_new = is_found[-1] & ~is_found[:-1].any(axis=0)
    return found[is_new & (found[:, 1] >= first)], start + taken

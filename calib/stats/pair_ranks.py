"""Every pair has a random rank, which depends only on a seed and its two contents."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# About this many of the lowest-ranked pairs of a stratum are kept: far more than anyone labels.
BOTTOM_K = 5000
# A rank is a whole number of steps over this, so a store can hold it as an integer.
RANK_STEPS = 2**53
COARSE_STEPS = 2**31


def item_keys(contents: Sequence[bytes], *, seed: int) -> NDArray[np.uint64]:
    """A random 64-bit key for each content id. A pair's rank follows from its two keys."""
    salted = hashlib.blake2b(f"{seed}:".encode(), digest_size=8)

    def key(content: bytes) -> bytes:
        digest = salted.copy()  # a third quicker than starting one
        digest.update(content)
        return digest.digest()

    return np.fromiter(map(key, contents), "S8", len(contents)).view("<u8")


def ranks(first: Any, second: Any) -> Any:
    """Ranks in [0, 1) for a pair of item keys, or for arrays of them; the same either way round.

    Stores remember how far each stratum was drawn as a rank, so this function must never change.
    """
    mixed = _mixed(first, second)
    mixed = (mixed ^ (mixed >> np.uint64(31))) >> np.uint64(11)
    return mixed / np.float64(RANK_STEPS)


def coarse_ranks(first: Any, second: Any) -> Any:
    """The same ranks as whole `COARSE_STEPS`, rounded down. They take half the time."""
    return _mixed(first, second) >> np.uint64(33)  # the last step of a rank leaves these bits alone


def _mixed(first: Any, second: Any) -> Any:
    """The SplitMix64 finaliser of the two keys' sum, but for its last step."""
    mixed = first + second
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)


def fresh_seed(seed: int, *, replaced: int | None, library: str) -> int:
    """A seed for ranks that nobody has seen, from the user's `seed` and the `library`'s digest.

    The digest keeps a new store of a folder that was cleaned up from reusing the old one's ranks.
    """
    digest = hashlib.blake2b(f"{seed} {replaced} {library}".encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1

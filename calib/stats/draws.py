"""What is stored of a sample: its ranks, its draws, and a record of the frame that it came from.

Someone who has seen a sample may change the library because of it. docs/method.md says which
changes the sample survives, and why.
"""

import hashlib
import zlib
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Mask, Numbers, stable_order
from calib.core.byte_strings import ByteStrings
from calib.search.cache import renumbered
from calib.search.protocols import Pair
from calib.stats.sampling_frame import SamplingFrame

# A sample outlives the loss of this many of a setting's matches, and of this share on top.
_LOSS_ALLOWED = 5
_SHARE_ALLOWED = 0.05
# How far each stratum has been drawn: its name, to the rank of its last drawn pair.
DrawnTo = Mapping[int, float]


@dataclass(frozen=True, eq=False)
class Inventory:
    """Each item's key, which is the start of its content id, and a checksum of its fingerprint."""

    keys: NDArray[np.uint64]
    checksums: NDArray[np.uint32]

    @classmethod
    def of(
        cls, contents: ByteStrings[bytes], values: Iterable[bytes], marks: Iterable[int] | None
    ) -> "Inventory":
        """Takes stock of each content's fingerprint, and of its mark.

        A mark is all else that the item's pairs depend on, such as its date.
        """
        starts = repeat(0) if marks is None else (zlib.crc32(b"%d" % mark) for mark in marks)
        checksums = np.fromiter(map(zlib.crc32, values, starts), np.uint32, len(contents))
        return cls(contents.keys, checksums)

    @cached_property
    def digest(self) -> str:
        """A short name that is the same for the same items, whatever their files are called."""
        order = stable_order(self.keys)
        items = self.keys[order].tobytes() + self.checksums[order].tobytes()
        return hashlib.sha256(items).hexdigest()[:16]

    def same_as(self, other: "Inventory") -> bool:
        same_items = np.array_equal(self.keys, other.keys)
        return same_items and np.array_equal(self.checksums, other.checksums)

    def joined(self, other: "Inventory") -> "Inventory":
        """This inventory, followed by the items that only `other` has."""
        new = ~np.isin(other.keys, self.keys)
        return Inventory(
            np.append(self.keys, other.keys[new]), np.append(self.checksums, other.checksums[new])
        )

    def unchanged_since(self, earlier: "Inventory") -> Mask:
        """For each item, whether `earlier` has it too, with the same checksum."""
        places = renumbered(self.keys[None], earlier.keys[None])[0]
        return np.asarray((places >= 0) & (earlier.checksums[places] == self.checksums))

    def missing_from(self, other: "Inventory") -> NDArray[np.uint64]:
        """The keys of the items that `other` lacks."""
        return self.keys[renumbered(self.keys[None], other.keys[None])[0] < 0]


@dataclass(frozen=True, eq=False)
class FrameRecord:
    """Every item that a sample's frame has held, and the pairs that each setting has matched."""

    items: Inventory
    pairs: Numbers

    def extended(self, now: Inventory, frame: SamplingFrame) -> "FrameRecord | None":
        """The record brought up to date. It is None if the change ends the sample."""
        then = self.items
        pairs = frame.strata.pairs
        if then.same_as(now):
            return self if np.array_equal(self.pairs, pairs) else FrameRecord(now, pairs)
        places = renumbered(then.keys[None], now.keys[None])[0]
        is_kept = places >= 0
        kept = places[is_kept]
        if (then.checksums[is_kept] != now.checksums[kept]).any():
            return None
        if kept.size == then.keys.size:
            return FrameRecord(now, pairs)
        if pairs.size > self.pairs.size:  # the radius has grown, so what it lost is unknown
            return None
        is_old = np.bincount(kept, minlength=now.keys.size)
        lost = (self.pairs[: pairs.size] - frame.weighted_pairs(is_old)).clip(0)
        if (lost > _LOSS_ALLOWED + _SHARE_ALLOWED * pairs).any():
            return None
        return FrameRecord(then.joined(now), pairs + lost)


@dataclass(frozen=True, eq=False)
class Ranks:
    """The ranks that one `sample` of one `kind` of file is drawn by.

    They come from `seed`. If the store holds another, `stored_seed`, the first draw replaces that
    and ends the kind's earlier samples. `user_seed` is the one that the library keeps.
    """

    kind: str
    sample: str
    seed: int
    stored_seed: int | None
    user_seed: int
    frame: FrameRecord

    @property
    def renewed(self) -> bool:
        """Whether they take the place of ranks that a change of the library has spent."""
        return self.stored_seed not in (None, self.seed)


@dataclass(frozen=True)
class Draws:
    """All of a sample's draws, or some to add to them.

    `seen` has every pair that was drawn or shown, and `links` those that were drawn as a link.
    `false_links` has each (setting, pair) that counted against that setting's files.
    `restart` forgets `drawn_to` and the links, though not what was seen.
    """

    drawn_to: DrawnTo = field(default_factory=dict)
    seen: Set[Pair] = frozenset()
    links: Set[Pair] = frozenset()
    false_links: Set[tuple[int, Pair]] = frozenset()
    restart: bool = False

    def __bool__(self) -> bool:
        return any(vars(self).values())

"""A recipe is everything that decides a file's fingerprint, and how two of them compare."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from calib.core.media.kinds import Kind
from calib.core.metrics.protocol import Metric
from calib.core.metrics.transforms import split_options, transforms_of
from calib.core.metrics.videos import VideoMetric
from calib.core.recipes.image.embeddings import Embedder
from calib.text.commands import audience

MAX_BITS = 4096
# A hash is taken to have so many where nothing tells its length.
USUAL_BITS = 64
# These tools accept no higher threshold.
_MOST_TH = {"czkawka": 40, "immich": 100}


@dataclass(frozen=True)
class Recipe:
    """A way to fingerprint files, with the `metric` that compares its fingerprints.

    `compute` takes a picture or a video. Imported hashes have none, and can only be compared. A
    recipe that takes a picture `as_stored` gets it neither upright nor reduced. One that is
    `described` also gives the descriptor that a verifier needs. With `patches`, a verified rule
    for pictures has patch hashes as a second proposer. They change no hash, so `name` leaves them
    out. A video's patches are part of its fingerprint, and so an option of its `metric`.
    """

    name: str
    metric: Metric
    compute: Callable[[Any], bytes | None] | None = None
    as_stored: bool = False
    embedder: Embedder | None = None
    kind: Kind = "image"
    described: bool = False
    patches: bool = False

    @property
    def full_name(self) -> str:
        return with_patches(self.name, self.patches)

    @property
    def takes_verifier(self) -> bool:
        """Whether its rules may be verified. The users of another tool want that tool's number."""
        return self.kind == "image" and self.compute is not None and not self.as_stored

    @property
    def most_th(self) -> int:
        """The highest threshold that its tool can be given."""
        return min(self.metric.scale.loosest, _MOST_TH.get(maker_of(self.name), MAX_BITS))

    def hex(self, value: bytes | None) -> str | None:
        """The hex of the hash of the whole picture, upright. Other fingerprints have None."""
        if not (value and self.metric.bits and self.kind == "image"):
            return None
        return transforms_of(value, self.metric.options)[0].hex()[-self.metric.bits // 4 :]

    def agreement(self, first: bytes, second: bytes) -> float:
        """The share of two fingerprints of one file that is the same. A picture's is 0 or 1."""
        if isinstance(self.metric, VideoMetric):
            return self.metric.agreement(first, second)
        return float(first == second)

    def for_any_rule(self) -> "Recipe":
        """The same recipe, making a descriptor too if a verified rule could ask for one."""
        return replace(self, described=self.described or self.takes_verifier)

    @property
    def used_bits(self) -> list[bool]:
        """Which bits of its hash can be set, from the first byte's highest on."""
        bits = self.metric.bits
        # Each half of a phash fills four bytes, but the second half has only 31 bits.
        is_phash = re.match(r"phash\b|(buckets|keyframes):phash", self.name)
        unused = [32] if is_phash else range(-bits % 8)
        return [place not in unused for place in range(bits + len(unused))]

    def could_make(self, value: bytes) -> bool:
        """Whether a hash has only bits that this recipe uses."""
        return not int.from_bytes(value) & ~self._mask

    @cached_property
    def _mask(self) -> int:
        return sum(used << place for place, used in enumerate(reversed(self.used_bits)))


def with_patches(name: str, patches: bool) -> str:
    """A recipe's name, as a scan takes it."""
    return f"{name}+patches" if patches else name


def maker_of(name: str) -> str:
    """The first word of a recipe's name, which for another tool's hashes is that tool."""
    return re.split("[:+-]", name)[0]


def shown_recipe(name: str) -> str:
    """A recipe's name as the reader may see it."""
    return without_folder(name) if audience().shared else name


def without_folder(name: str) -> str:
    """A recipe's name for a plot or a shared page, where a model's path has no place."""
    base, options = split_options(name)
    is_folder = maker_of(name) == "embed" and Path(base.partition(":")[2]).is_absolute()
    return f"embed:FOLDER{options}" if is_folder else name

"""The settings that a sweep tries: every `th` of a hash, or else `th` × `cutoff`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calib.core.arrays import Floats, Mask, Numbers
from calib.core.metrics.scale import Scale
from calib.core.metrics.settings import CUSTOMARY_CUTOFF, EVEN_CUTOFF, VIDEO_CUTOFFS, Setting
from calib.core.metrics.videos import loosest_th

# The similarity of pictures estimates the chance of a copy, so its top end matters most.
PIXEL_CUTOFFS = (0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)

# A grid has a line of settings for each cutoff, and a step along it for each threshold.
# `entries[line, pair]` is the first step of that line at which the pair matches.
# It equals the number of steps if there is none. For hashes it is the pair's distance.
Entries = Numbers


@dataclass(frozen=True)
class Grid:
    """The settings of one sweep. They are numbered along `ths`, one cutoff after another."""

    scale: Scale
    ths: tuple[int, ...]
    cutoffs: tuple[float, ...] = ()
    noun: str = "pictures"
    by_pixels: bool = False  # its cutoffs judge the similarity of pictures

    @classmethod
    def of_pictures(cls, radius: int, scale: Scale) -> "Grid":
        """The grid of a plain `th`, which has every threshold up to `radius`."""
        return cls(scale, scale.ths(radius))

    @classmethod
    def of_videos(cls, bits: int) -> "Grid":
        """The grid of videos, whose nine thresholds go out to about a quarter of the bits."""
        scale = Scale(bits)
        ths = tuple(range(0, loosest_th(bits) + 1, scale.step))
        return cls(scale, ths, VIDEO_CUTOFFS, noun="videos")

    @classmethod
    def of_verified_pictures(cls, radius: int, scale: Scale) -> "Grid":
        """The grid of a verified rule. It has at most about ten thresholds, up to `radius`."""
        stride = 2 if scale.quantity else scale.step
        from_loosest = scale.ths(radius)[::-stride]
        return cls(scale, from_loosest[::-1], PIXEL_CUTOFFS, by_pixels=True)

    @property
    def is_nested(self) -> bool:
        """Whether each setting that can be certified matches all that the stricter ones do."""
        return self.by_pixels or not self.cutoffs

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of its lines and of their steps."""
        return len(self.cutoffs) or 1, len(self.ths)

    @property
    def radius(self) -> int:
        return self.ths[-1]

    @property
    def loosest(self) -> Setting:
        return self.settings[len(self.ths) - 1]

    @cached_property
    def settings(self) -> tuple[Setting, ...]:
        return tuple(Setting(th, cutoff) for cutoff in self.cutoffs or [None] for th in self.ths)

    @property
    def customary(self) -> list[int]:
        """The settings that people usually copy, as far as the grid holds them."""
        rows = (self.row_of(self._at_usual_cutoff(th)) for th in self.scale.customary_ths)
        return sorted({row for row in rows if row is not None})

    @property
    def usual(self) -> int:
        """The middle one of `customary`; the loosest setting of a grid that stops short of it."""
        if self.by_pixels:
            return self.settings.index(Setting(self.radius, EVEN_CUTOFF))
        row = self.row_of(self._at_usual_cutoff(self.scale.customary))
        return len(self.ths) - 1 if row is None else row

    def row_of(self, setting: Setting) -> int | None:
        """The number of a setting. It is None for one off the grid."""
        return self.settings.index(setting) if setting in self.settings else None

    def _at_usual_cutoff(self, th: int) -> Setting:
        return Setting(th, CUSTOMARY_CUTOFF if self.cutoffs else None)

    @property
    def columns(self) -> dict[str, Any]:
        """The parts of each setting, by their names."""
        parts = zip(Setting._fields, zip(*self.settings, strict=True), strict=True)
        return {name: values for name, values in parts if values[0] is not None}

    @property
    def extent(self) -> str:
        """Says which pairs the loosest setting matches, after the word "within"."""
        if not self.cutoffs:
            return self.scale.span(self.radius)
        return f"the loosest setting ({Setting(self.radius, self.cutoffs[0])})"

    def steps(self, distances: ArrayLike) -> Numbers:
        """For pairs of pictures, the first step at which each matches."""
        return np.asarray(np.searchsorted(self.ths, distances), np.int64)

    def entries(self, similarity: Floats) -> Entries:
        """Each pair's entries, from `similarity[pair, step]`, which never falls as th rises."""
        short: Entries = (similarity < np.array(self.cutoffs)[:, None, None]).sum(axis=2)
        return short

    def matches(self, entries: Entries) -> Mask:
        """Marks `[setting, pair]` if the setting matches the pair."""
        steps = np.arange(len(self.ths))[:, None]
        return (entries[:, None, :] <= steps).reshape(len(entries) * steps.size, -1)

    def margins(self, matches: Mask, setting: int) -> Floats:
        """Given `matches[setting, pair]`, the fewest steps that change each pair's verdict."""
        places = np.indices(self.shape).reshape(2, -1)
        steps = abs(places - places[:, [setting]]).sum(axis=0)
        return np.asarray(np.where(matches != matches[setting], steps[:, None], np.inf).min(axis=0))

    def pick(self, equals: NDArray[Any]) -> int:
        """One of several settings that match alike: the lowest th, or the middle of a plateau."""
        if not self.cutoffs:
            return int(equals.min())
        places = np.array(np.unravel_index(equals, self.shape))
        off_centre = ((places - places.mean(axis=1, keepdims=True)) ** 2).sum(axis=0)
        return int(equals[np.argmin(off_centre)])

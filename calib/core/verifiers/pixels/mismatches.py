"""Measures how two aligned pictures differ, as a whole and tile by tile.

A mismatch is 1 less a correlation, so it is 0 for pixels that differ only in their tones.
"""

import math
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Floats
from calib.core.opencv import opencv
from calib.core.verifiers.pixels.descriptors import Described
from calib.core.verifiers.pixels.overlay import Overlay, Plane, correlation

_TILES = 8
# A tile counts if this share of it is in common.
_LEAST_OF_TILE = 0.2
# A tile's difference is set against its own detail, and this share of the usual tile's.
_QUIET = 0.2
# The sharper picture is blurred if its fine detail is stronger by this much, as a logarithm.
_SHARPER = 0.15
_MOST_BLUR = 2


class Mismatches(NamedTuple):
    """`pixels` is the mismatch of the grey levels, and `detail` that of what a blur takes away.

    `worst_part` is that of the tile which differs most, and `usual_part` that of a typical one.
    Where tiles differ, `rivalry` nears 1 if
    both pictures have as much there, and `addition` nears 1 if one of them has it all. `blur` says
    how much sharper one is. `colour` is the root mean square difference in chroma, in levels.
    """

    pixels: float = 1
    detail: float = 1
    worst_part: float = 1
    usual_part: float = 1
    rivalry: float = 1
    addition: float = 0
    blur: float = 0
    colour: float = 0


class _Bands(NamedTuple):
    """A picture softened to forgive the last part of a pixel, and its fine and coarser detail."""

    soft: Plane
    fine: Plane
    medium: Plane

    @classmethod
    def of(cls, plane: Plane, more_blur: float = 0) -> "_Bands":
        cv2 = opencv()
        soft = cv2.GaussianBlur(plane, (0, 0), math.hypot(0.8, more_blur))
        softer = cv2.GaussianBlur(soft, (5, 5), 0)
        return cls(soft, soft - softer, softer - cv2.GaussianBlur(softer, (9, 9), 2))


class _Tiles(NamedTuple):
    """For each tile, the mean square of one band of each picture, and their mean product."""

    first: Floats
    second: Floats
    product: Floats

    @classmethod
    def of(cls, first: Plane, second: Plane, common: Plane) -> "_Tiles":
        cv2 = opencv()
        first, second = first * common, second * common
        terms = cv2.merge([first * first, second * second, first * second, common])
        means = cv2.resize(terms, (_TILES, _TILES), interpolation=cv2.INTER_AREA).reshape(-1, 4)
        means = means[means[:, 3] >= min(_LEAST_OF_TILE, means[:, 3].max())].astype(float)
        return cls(*(means[:, :3] / means[:, 3:]).T)

    @property
    def correlations(self) -> Floats:
        return np.asarray(np.maximum(self.product, 0) / np.sqrt(self.first * self.second + 1e-6))

    @property
    def usual_mismatch(self) -> float:
        """The median mismatch, among the half of the tiles that have most detail in both."""
        by_detail = np.argsort(np.minimum(self.first, self.second))
        mismatches = np.sort(1 - self.correlations[by_detail[by_detail.size // 2 :]])
        return float(mismatches[mismatches.size // 2])

    def levelled(self) -> "_Tiles":
        """The same, in units of each picture's usual detail among the tiles that agree."""
        trust = self.correlations**8 + 1e-9
        first, second = (side @ trust / trust.sum() + 1e-6 for side in (self.first, self.second))
        return _Tiles(
            self.first / first, self.second / second, self.product / math.sqrt(first * second)
        )

    @property
    def differences(self) -> Floats:
        """From 0 for a tile that is equal or blank, to 1 for one that has nothing in common."""
        detail = self.first + self.second
        return np.asarray(np.minimum((detail - 2 * self.product) / (detail + _QUIET), 1))


def mismatches_of(overlay: Overlay, first: Described, second: Described) -> Mismatches:
    """Measure the part that two pictures have in common."""
    common = overlay.common.astype(np.float32)
    bands = [_Bands.of(overlay.coarse), _Bands.of(overlay.fine)]
    fine, medium = _tiles_of(bands, common)
    # A blurred or enlarged copy is judged by the detail that it still has.
    gap = _sharpness_gap(fine, medium)
    if abs(gap) > _SHARPER:
        sharper = int(gap < 0)
        blur = min(1.25 * math.sqrt(abs(gap)), _MOST_BLUR)
        bands[sharper] = _Bands.of((overlay.coarse, overlay.fine)[sharper], blur)
        fine, medium = _tiles_of(bands, common)
    detail = 1 - fine.product.sum() / math.sqrt(fine.first.sum() * fine.second.sum() + 1e-6)
    rivalry, addition = _unexplained(fine)
    return Mismatches(
        pixels=min(1 - correlation(bands[0].soft, bands[1].soft, overlay.common), 1),
        detail=min(detail, 1),
        worst_part=medium.levelled().differences.max(),
        usual_part=medium.usual_mismatch,
        rivalry=rivalry,
        addition=addition,
        blur=abs(gap),
        colour=_colour_gap(overlay, first, second),
    )


def _tiles_of(bands: list[_Bands], common: Plane) -> tuple[_Tiles, _Tiles]:
    """The tiles of the fine detail, and those of the medium."""
    one, other = bands
    return _Tiles.of(one.fine, other.fine, common), _Tiles.of(one.medium, other.medium, common)


def _sharpness_gap(fine: _Tiles, medium: _Tiles) -> float:
    """How much sharper the first picture is in the usual tile, as the logarithm of a ratio."""
    first = (fine.first + 0.01) / (medium.first + 0.05)
    second = (fine.second + 0.01) / (medium.second + 0.05)
    ratios = np.sort(first / second)
    return math.log(ratios[ratios.size // 2])


def _unexplained(tiles: _Tiles) -> tuple[float, float]:
    """The rivalry and the addition.

    A caption or a sticker adds to one picture. Another joke, or a figure that moved, leaves
    something in each that the other lacks.
    """
    levelled = tiles.levelled()
    doubt = (1 - tiles.correlations**2) * levelled.differences
    first, second = levelled.first * doubt, levelled.second * doubt
    rivalry = np.minimum(first, second).sum() / (np.maximum(first, second).sum() + 1)
    addition = abs(first.sum() - second.sum()) / (first.sum() + second.sum() + 1)
    return rivalry, addition


def _colour_gap(overlay: Overlay, first: Described, second: Described) -> float:
    to_grid = np.diag([*overlay.coarse.shape[::-1], 1])
    coarse, fine = (first, second) if overlay.first_is_coarse else (second, first)
    one = coarse.thumbnail_of(overlay.to_coarse @ to_grid).astype(float)
    other = fine.thumbnail_of(overlay.to_fine @ to_grid)
    return math.sqrt(np.square(one - other)[:, :, 1:].mean())

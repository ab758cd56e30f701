"""Measures real detail, which an enlargement does not have more of."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.cleanup.versions.differences import Aspect, Difference, ahead_in
from calib.cleanup.versions.quantisation import Plane
from calib.core.deferred import fft

Spectrum = NDArray[np.float64]

# The scale under which a copy's lack of detail can show.
MUCH_SMALLER = 0.75

_BINS = 64


def spectrum(plane: Plane) -> Spectrum:
    """The variance that each band of frequencies adds, from the coarsest to the pixel's own."""
    energy = fft.dctn(plane - plane.mean(), norm="ortho", overwrite_x=True)
    np.square(energy, out=energy)
    rows, columns = (np.arange(side) * _BINS // side for side in plane.shape)
    row_bands, column_bands = (np.unique(bands, return_index=True) for bands in (rows, columns))
    # Summing the blocks that lie in one band each way is quicker than counting each pixel.
    blocks = np.add.reduceat(energy, column_bands[1], axis=1).astype(float)
    blocks = np.add.reduceat(blocks, row_bands[1], axis=0)
    bands = np.maximum.outer(row_bands[0], column_bands[0]).ravel()
    return np.asarray(np.bincount(bands, blocks.ravel(), _BINS) / plane.size, np.float64)


class Detail(NamedTuple):
    """How much detail a picture and its copy have. The copy has `scale` times the size, at most 1.

    `finer` is the variance that the copy is too small to show, over that of the finest octave that
    it can. `sharpness` is the copy's fine detail, as a multiple of the larger one's at that size.
    """

    scale: float
    finer: float
    sharpness: float

    @classmethod
    def of(cls, large: Spectrum, small: Spectrum, scale: float) -> "Detail":
        # The constants keep a blank picture's figures near 0 and 1.
        finer = _between(large, min(1.1 * scale, 1), 1) / (_between(large, scale / 2, scale) + 0.5)
        fine_in_small = _between(small, 0.4, 0.9)
        fine_in_large = _between(large, 0.4 * scale, 0.9 * scale)
        return cls(scale, finer, sharpness=(fine_in_small + 0.2) / (fine_in_large + 0.2))

    @property
    def copy_adds_nothing(self) -> bool:
        return self.sharpness < 1.3

    @property
    def large_has_more(self) -> bool:
        """Whether the larger has more detail than the noise of an enlargement could pass for."""
        return self.finer > 0.25 and self.scale < MUCH_SMALLER and self.sharpness < 1.1

    @property
    def guess(self) -> list[Difference]:
        """Which looks finer, with the larger one first. Sharpening or grain would fool it."""
        if self.scale > 0.9:
            return ahead_in(Aspect.FINENESS, 1, self.sharpness, by=1.5)
        copy_is_finer = self.sharpness > (1.5 if self.finer > 0.2 else 1.1)
        return [Difference(Aspect.FINENESS, int(copy_is_finer))]


def _between(variances: Spectrum, low: float, high: float) -> float:
    """The variance between two frequencies, where 1 is the finest that the pixels can show."""
    total = np.interp([low, high], np.linspace(0, 1, _BINS + 1), np.append(0, variances.cumsum()))
    return float(total[1] - total[0])

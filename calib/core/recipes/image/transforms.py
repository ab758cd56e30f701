"""Fingerprints a picture in each of the transforms that its recipe's options ask for."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from PIL import Image

from calib.core.media import images
from calib.core.media.borders import border_box
from calib.core.metrics.proposers import NamedProposer
from calib.core.metrics.transforms import Options, joined

Compute = Callable[[Image.Image], Any]

# The other transforms are taken from a copy that has at least this many pixels a side.
_SIDE = 512


@dataclass(frozen=True)  # unlike two partials, two of these are equal, and share a signature
class Transformed:
    """Gives `compute` of each transform, and then the `proposers`' parts."""

    compute: Compute
    options: Options
    proposers: tuple[NamedProposer, ...] = ()

    def __call__(self, image: Image.Image) -> bytes:
        options = self.options
        factor = min(image.size) // _SIDE
        small = image.reduce(factor) if factor > 1 else image
        crops = [small, _unframed(small)] if options.borders else [small]
        values = [self.compute(image)]  # the recipe's own hash
        for orientation, (place, crop) in list(product(options.orientations, enumerate(crops)))[1:]:
            if place and crop is small:  # it has no border, so this is the last transform again
                values.append(values[-1])
            else:
                values.append(self.compute(oriented(crop, orientation)))
        values += [proposer.fingerprint(image) for proposer in self.proposers]
        return joined(values)


def _unframed(image: Image.Image) -> Image.Image:
    """What lies inside any border. It is the whole picture if that would be flat."""
    box = border_box(np.asarray(image.convert("L"))[None])
    if box == (0, 0, *image.size) or images.is_flat(inside := image.crop(box)):
        return image
    return inside


def oriented(image: Image.Image, orientation: str | None) -> Image.Image:
    return image if orientation is None else image.transpose(Image.Transpose[orientation])

"""Fingerprints a picture in each of the transforms that its recipe's options ask for."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from calib.media import images
from calib.media.borders import border_box
from calib.search.image import keypoints
from calib.search.transforms import Options, joined

Compute = Callable[[Image.Image], Any]

# The other transforms are taken from a copy that has at least this many pixels a side.
_SIDE = 512


@dataclass(frozen=True)  # unlike two partials, two of these are equal, and share a signature
class Transformed:
    """Gives what `ImageMetric` reads: `compute` of each transform, and then any descriptors."""

    compute: Compute
    options: Options

    def __call__(self, image: Image.Image) -> bytes:
        options, factor = self.options, min(image.size) // _SIDE
        small = image.reduce(factor) if factor > 1 else image
        crops = [small, _unframed(small)] if options.borders else [small]
        values = [self.compute(image)]  # the recipe's own hash
        for orientation, (place, own) in list(product(options.orientations, enumerate(crops)))[1:]:
            if place and own is small:
                values.append(values[-1])
            else:
                values.append(self.compute(oriented(own, orientation)))
        if options.verify:  # keypoints follow a turn by themselves
            mirrored = [ImageOps.mirror(small)] if options.mirror else []
            values += map(keypoints.describe, [small, *mirrored])
        return joined(values)


def _unframed(image: Image.Image) -> Image.Image:
    box = border_box(np.asarray(image.convert("L"))[None])
    if box == (0, 0, *image.size) or images.is_flat(inside := image.crop(box)):
        return image
    return inside


def oriented(image: Image.Image, orientation: str | None) -> Image.Image:
    return image if orientation is None else image.transpose(Image.Transpose[orientation])

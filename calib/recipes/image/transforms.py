"""Fingerprints a picture in each of the views that its recipe's options ask for."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from PIL import Image, ImageOps

from calib.media import images
from calib.media.borders import border_box
from calib.search.image import keypoints
from calib.search.parts import joined
from calib.search.transforms import Options

Compute = Callable[[Image.Image], bytes]

# The other views are taken from a copy that has at least this many pixels a side.
_SIDE = 512


@dataclass(frozen=True)  # unlike two partials, two of these are equal, and share a signature
class Transformed:
    """Gives what `Metric` reads: `compute` of each view, and then any sketches."""

    compute: Compute
    options: Options

    def __call__(self, image: Image.Image) -> bytes:
        options, factor = self.options, min(image.size) // _SIDE
        small = image.reduce(factor) if factor > 1 else image
        framings = [small, _unframed(small)] if options.borders else [small]
        values = [self.compute(image)]  # the recipe's own hash
        for pose, (place, own) in list(product(options.poses, enumerate(framings)))[1:]:
            if place and own is small:
                values.append(values[-1])
            else:
                values.append(self.compute(own if pose is None else own.transpose(pose)))
        if options.verify:  # keypoints follow a turn by themselves
            mirrored = [ImageOps.mirror(small)] if options.mirror else []
            values += map(keypoints.describe, [small, *mirrored])
        return joined(values)


def _unframed(image: Image.Image) -> Image.Image:
    box = border_box(np.asarray(image.convert("L"))[None])
    if box == (0, 0, *image.size) or images.is_flat(inside := image.crop(box)):
        return image
    return inside

"""Fingerprints a picture in each of the views that its recipe's options ask for."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from calib.fingerprints import keypoints
from calib.fingerprints.options import Options
from calib.fingerprints.parts import joined
from calib.media import images
from calib.media.borders import border_box

Compute = Callable[[Image.Image], bytes]


@dataclass(frozen=True)  # unlike two partials, two of these are equal, and share a signature
class InViews:
    """Gives what `Metric` reads: `compute` of each view, and then any sketches."""

    compute: Compute
    options: Options

    def __call__(self, image: Image.Image) -> bytes:
        options = self.options
        framings = [image, _unframed(image)] if options.borders else [image]
        values: list[bytes] = []
        for pose in options.poses:
            for place, own in enumerate(framings):
                if place and own is image:
                    values.append(values[-1])
                else:
                    values.append(self.compute(own if pose is None else own.transpose(pose)))
        if options.verify:  # keypoints follow a turn by themselves
            mirrored = [ImageOps.mirror(image)] if options.mirror else []
            values += map(keypoints.sketch, [image, *mirrored])
        return joined(values)


def _unframed(image: Image.Image) -> Image.Image:
    box = border_box(np.asarray(image.convert("L"))[None])
    if box == (0, 0, *image.size) or images.is_flat(inside := image.crop(box)):
        return image
    return inside

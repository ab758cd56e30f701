"""Converts colours to sRGB, by a picture's ICC profile."""

import io
from contextlib import suppress
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

# A profile that moves no colour by more than this many levels is sRGB under another name.
_NEGLIGIBLE = 2
_MODES = {b"RGB ": "RGB", b"GRAY": "L", b"CMYK": "CMYK"}


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Converts an opaque picture. A profile that is damaged, or for other channels, is ignored."""
    if not profile or (transform := _transform(profile)) is None:
        return image
    if (transform.input_mode, image.mode) == ("L", "RGB") and _is_grey(image):
        image = image.convert("L")
    if transform.input_mode != image.mode:
        return image
    converted = transform.apply(image)
    converted.info = {key: value for key, value in image.info.items() if key != "icc_profile"}
    return converted.convert("L") if image.mode == "L" else converted


def changes_colours(profile: bytes | None) -> bool:
    """Whether converting by this profile would visibly change any colour."""
    return bool(profile and _transform(profile))


def is_srgb(profile: bytes) -> bool:
    """Whether it is a sound profile that says only what viewers assume without one."""
    try:
        ImageCms.ImageCmsProfile(io.BytesIO(profile))
    except OSError:
        return False
    is_whole = int.from_bytes(profile[:4]) == len(profile)
    return is_whole and profile[16:20] in (b"RGB ", b"GRAY") and not changes_colours(profile)


def deep_to_srgb(planes: NDArray[Any], profile: bytes) -> NDArray[np.uint8] | None:
    """Converts `planes[y, x, channel]` at their full depth, or gives None if that fails.

    Cut to 8 bits first, a picture in linear light would lose its shadows.
    """
    from imagecodecs import CmsError, cms_profile, cms_transform

    space = {1: "gray", 3: "rgb", 4: "cmyk"}[planes.shape[2]]
    if planes.dtype.kind == "f":
        planes = (planes * 65535).astype(np.uint16)
    with suppress(CmsError, ValueError):
        converted = cms_transform(
            np.ascontiguousarray(planes[..., 0] if space == "gray" else planes),
            profile,
            cms_profile("srgb"),
            colorspace=space,
            outcolorspace="rgb",
            outdtype="uint8",
        )
        return np.asarray(converted)
    return None


@lru_cache(maxsize=16)
def _transform(profile: bytes) -> ImageCms.ImageCmsTransform | None:
    """The conversion from a profile to sRGB, or None if there is nothing to convert."""
    try:
        mode = _MODES[profile[16:20]]
        srgb = ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(io.BytesIO(profile), srgb, inMode=mode, outMode="RGB")
    except (KeyError, ImageCms.PyCMSError):
        return None
    colours = bytes(np.ravel(list(product(range(0, 256, 51), repeat=len(mode)))).tolist())
    chart = Image.frombytes(mode, (len(colours) // len(mode), 1), colours)
    moved = np.asarray(transform.apply(chart), int) - np.asarray(chart.convert("RGB"))
    return transform if abs(moved).max() > _NEGLIGIBLE else None


def _is_grey(image: Image.Image) -> bool:
    """Whether an RGB picture is grey, as one is once its transparency or palette is gone."""
    return image.getchannel("R") == image.getchannel("B")

"""Tells which of two pictures was made from the other, from a patch of each at full size."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from calib.cleanup.versions.detail import Detail, spectrum
from calib.cleanup.versions.quantisation import UNTOLD, Fit, Plane, Steps, fit
from calib.cleanup.versions.registration import Warp, refine
from calib.cleanup.versions.stills import Still
from calib.cleanup.versions.tones import LUMA, matched

Box = tuple[float, float, float, float]

_PATCH = 384
FILTERS = [
    Image.Resampling[name]
    for name in ("LANCZOS", "BICUBIC", "BILINEAR", "BOX", "NEAREST", "MKS2013")
]
# A file saved from the prediction has all but a few of its coefficients within their steps.
_REPRODUCED, _INHERITED = 0.975, 0.06


class Lineage(NamedTuple):
    """For each file, the fit of a prediction from the other."""

    fits: list[Fit]

    @property
    def reproduced(self) -> list[bool]:
        return [own.within >= _REPRODUCED for own in self.fits]

    @property
    def ancestor(self) -> int | None:
        """The file whose rounding shows in the other."""
        inherited = np.nan_to_num([own.inherited for own in self.fits])
        return int(inherited.argmax()) if inherited.max() >= _INHERITED else None

    def made(self, side: int) -> bool:
        """Whether that file was saved from the other's pixels, and left no trace in them."""
        return self.reproduced[side] and self.fits[side].inherited < _INHERITED

    @property
    def source(self) -> int | None:
        """The file that the other was made from, if the steps show it."""
        source = self._better_source(least=_REPRODUCED, margin=4)
        if source is None or source == self.ancestor:
            return source
        # A fine re-save misses a little too, so one that is nearly reproduced needs both signs.
        return source if self.fits[source].within < 0.9 or self.made(1 - source) else None

    @property
    def likely_source(self) -> int | None:
        """For edits, which are predicted less well. It must never make a file spare."""
        return self._better_source(least=0.85, margin=1.5)

    def _better_source(self, *, least: float, margin: float) -> int | None:
        if self.ancestor is not None:
            return self.ancestor
        # Saving loses something, so a source is reproduced worse than what was made from it.
        misses = [1 - own.within for own in self.fits]
        source = int(misses[1] > misses[0])
        clear = misses[source] > margin * misses[1 - source] + 0.005
        return source if clear and self.fits[1 - source].within >= least else None


def of_copies(first: Still, second: Still) -> Lineage:
    """For two pictures that show the same, perhaps at two sizes."""
    return Lineage([_fit_of_copy(first, second), _fit_of_copy(second, first)])


def of_edits(first: Still, second: Still, warp: Warp, *, toned: bool) -> Lineage:
    """`warp` leads from the first to the second. If `toned`, their brightness differs too."""
    stills, warps = (first, second), (warp, np.linalg.inv(warp))
    return Lineage([_fit_of_edit(stills[n], stills[1 - n], warps[n], toned) for n in range(2)])


def detail_of(large: Still, small: Still) -> Detail:
    box = _patch(large)
    own = [round(edge) for edge in _scaled(box, large, small)]
    own[2:] = max(own[2], own[0] + 1), max(own[3], own[1] + 1)
    patches = large.image.crop(box), small.image.crop((own[0], own[1], own[2], own[3]))
    of_large, of_small = (spectrum(luma(patch)) for patch in patches)
    return Detail.of(of_large, of_small, min(small.image.width / large.image.width, 1))


def luma(image: Image.Image) -> Plane:
    return np.asarray(image.convert("L"), np.float32)


def _fit_of_copy(own: Still, other: Still) -> Fit:
    if not (own.quantiser.known or own.quantiser.lossless):
        return UNTOLD
    box, steps = _patch(own), own.quantiser.luma
    actual = luma(own.image.crop(box))
    if own.image.size == other.image.size:
        return fit(
            actual, luma(other.image.crop(box)), steps, other_steps=_shared(own, other, 0, 0)
        )
    fits = []
    for method in FILTERS:
        predicted = other.image.resize(actual.shape[::-1], method, _scaled(box, own, other))
        fits += [fit(actual, luma(predicted), steps, resampled=soft) for soft in (False, True)]
        if max(fits).within > 0.995:
            break
    return Fit(max(fits).within, np.fmax.reduce([own.inherited for own in fits]))


def _fit_of_edit(own: Still, other: Still, warp: Warp, toned: bool) -> Fit:
    if not own.quantiser.known:
        return UNTOLD
    left, top, right, bottom = box = _patch(own, margin=0.12)
    size, actual = (right - left, bottom - top), own.image.crop(box).convert("RGB")
    # From the patch's pixels to the other picture's.
    to_patch = np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])
    pixels = np.diag([*other.image.size, 1]) @ warp @ np.diag([1 / n for n in (*own.image.size, 1)])
    pixels = pixels @ to_patch

    def predict() -> Image.Image:
        terms = pixels[:2].ravel().tolist()
        return other.image.transform(size, Image.Transform.AFFINE, terms, Image.Resampling.BICUBIC)

    for shrink in (4, 2):
        fixed, moving = (luma(patch.reduce(shrink)) for patch in (actual, predict()))
        scale = np.diag([*size, 1])
        pixels = pixels @ scale @ refine(fixed, moving, np.eye(3)) @ np.linalg.inv(scale)
    shared = None
    if unscaled := abs(pixels[:2, :2] - np.eye(2)).max() * max(size) < 1:
        x, y = np.round(pixels[:2] @ [size[0] / 2, size[1] / 2, 1] - np.array(size) / 2).astype(int)
        pixels = np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])
        shared = _shared(own, other, x - left, y - top)
    predicted = predict().convert("RGB")
    expected = luma(predicted)
    if toned:
        wanted, given = (np.moveaxis(np.asarray(p, np.float32), 2, 0) for p in (actual, predicted))
        before, expected = expected, np.tensordot(LUMA, list(map(matched, given, wanted)), 1)
        if shared is not None:
            shared = shared * _gain(before, expected)
    return fit(
        luma(actual), expected, own.quantiser.luma, other_steps=shared, resampled=not unscaled
    )


def _gain(before: Plane, after: Plane) -> float:
    """How much a change of tone has scaled the small differences."""
    steps = [np.diff(plane).ravel() for plane in (before, after)]
    clear = abs(steps[0]) >= 4
    return float(np.median(steps[1][clear] / steps[0][clear])) if clear.any() else 1


def _shared(own: Still, other: Still, x: int, y: int) -> Steps | None:
    """The other's steps, if its blocks lie on these when it is shifted by (x, y)."""
    theirs = other.quantiser.shifted(x, y)
    return theirs.luma if theirs.known and theirs.origin == own.quantiser.origin else None


def _patch(still: Still, *, margin: float = 0) -> tuple[int, int, int, int]:
    """Whole blocks, around the sharpest part of the picture."""
    edges = []
    for side, origin, middle in zip(
        still.image.size, still.quantiser.origin, still.sharpest, strict=True
    ):
        origin += int(margin * side) // 8 * 8
        blocks = (side - int(margin * side) - origin) // 8
        if blocks < 1:
            edges.append((0, side))
            continue
        taken = min(blocks, _PATCH // 8)
        first = min(max(round((middle * side - origin) / 8 - taken / 2), 0), blocks - taken)
        edges.append((origin + 8 * first, origin + 8 * (first + taken)))
    (left, right), (top, bottom) = edges
    return left, top, right, bottom


def _scaled(box: Box, own: Still, other: Still) -> Box:
    (width, height), (to_width, to_height) = own.image.size, other.image.size
    left, top, right, bottom = box
    return (
        left * to_width / width,
        top * to_height / height,
        right * to_width / width,
        bottom * to_height / height,
    )

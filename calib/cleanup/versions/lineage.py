"""Tells which of two pictures was made from the other, from a patch of each at full size."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from calib.cleanup.versions.detail import Detail, spectrum
from calib.cleanup.versions.differences import Difference, swapped
from calib.cleanup.versions.quantisation import UNKNOWN_FIT, Fit, Plane, Steps, fit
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
_REPRODUCED = 0.975
# From this `Fit.inherited` on, a file's rounding shows in the other.
_INHERITED = 0.06


class Lineage(NamedTuple):
    """How well each of two files is predicted from the other, and what follows from that."""

    fits: list[Fit]

    @property
    def reproduced(self) -> list[bool]:
        """For each file, whether saving the other's pixels would give it."""
        return [fitted.within >= _REPRODUCED for fitted in self.fits]

    @property
    def ancestor(self) -> int | None:
        """The file whose rounding shows in the other."""
        inherited = np.nan_to_num([fitted.inherited for fitted in self.fits])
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
        """A guess at the source of an edit. It is less sure, and must never make a file spare."""
        return self._better_source(least=0.85, margin=1.5)

    def _better_source(self, *, least: float, margin: float) -> int | None:
        if self.ancestor is not None:
            return self.ancestor
        # Saving loses something, so a source is reproduced worse than what was made from it.
        misses = [1 - fitted.within for fitted in self.fits]
        source = int(misses[1] > misses[0])
        clear = misses[source] > margin * misses[1 - source] + 0.005
        return source if clear and self.fits[1 - source].within >= least else None


def of_copies(first: Still, second: Still) -> Lineage:
    """The lineage of two pictures that show the same, perhaps at two sizes."""
    return Lineage([_fit_of_copy(first, second), _fit_of_copy(second, first)])


def of_edits(first: Still, second: Still, warp: Warp, *, toned: bool) -> Lineage:
    """The lineage of two pictures of which one may be an edit of the other.

    `warp` leads from the first to the second. If `toned`, their brightness differs too.
    """
    return Lineage(
        [
            _fit_of_edit(first, second, warp, toned=toned),
            _fit_of_edit(second, first, np.linalg.inv(warp), toned=toned),
        ]
    )


def detail_of(large: Still, small: Still) -> Detail:
    """Compares their detail where the larger one has most."""
    box = _patch(large)
    left, top, right, bottom = (round(edge) for edge in _scaled(box, large, small))
    small_box = left, top, max(right, left + 1), max(bottom, top + 1)
    return Detail.of(
        large=spectrum(luma(large.image.crop(box))),
        small=spectrum(luma(small.image.crop(small_box))),
        scale=min(small.image.width / large.image.width, 1),
    )


def guess_finer(first: Still, second: Still) -> list[Difference]:
    """Which of two whole pictures looks finer. At one size, nothing is guessed."""
    if first.image.size == second.image.size:
        return []
    if first.pixels >= second.pixels:
        return detail_of(first, second).guess
    return swapped(detail_of(second, first).guess)


def luma(image: Image.Image) -> Plane:
    return np.asarray(image.convert("L"), np.float32)


def _fit_of_copy(still: Still, other: Still) -> Fit:
    """How well `other` predicts `still`, through the best of the filters if it must be scaled."""
    if not (still.quantiser.known or still.quantiser.lossless):
        return UNKNOWN_FIT
    box = _patch(still)
    steps = still.quantiser.luma
    actual = luma(still.image.crop(box))
    if still.image.size == other.image.size:
        other_steps = _aligned_steps(still, other, shift=(0, 0))
        return fit(actual, luma(other.image.crop(box)), steps, other_steps=other_steps)
    fits = []
    for method in FILTERS:
        predicted = other.image.resize(actual.shape[::-1], method, _scaled(box, still, other))
        fits += [fit(actual, luma(predicted), steps, resampled=soft) for soft in (False, True)]
        if max(fits).within > 0.995:
            break
    return Fit(max(fits).within, np.fmax.reduce([fitted.inherited for fitted in fits]))


def _fit_of_edit(still: Still, other: Still, warp: Warp, *, toned: bool) -> Fit:
    """How well `other` predicts a patch of `still`, once it is laid exactly over that."""
    if not still.quantiser.known:
        return UNKNOWN_FIT
    box = _patch(still, margin=0.12)
    left, top, _, _ = box
    actual = still.image.crop(box).convert("RGB")
    size = actual.size
    # From the patch's pixels to the other picture's.
    to_shares = np.diag([1 / side for side in (*still.image.size, 1)])
    to_other = np.diag([*other.image.size, 1]) @ warp @ to_shares
    to_other = to_other @ np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])

    def predict() -> Image.Image:
        terms = to_other[:2].ravel().tolist()
        return other.image.transform(
            size, Image.Transform.AFFINE, terms, resample=Image.Resampling.BICUBIC
        )

    for shrink in (4, 2):
        fixed, moving = (luma(patch.reduce(shrink)) for patch in (actual, predict()))
        scale = np.diag([*size, 1])
        to_other = to_other @ scale @ refine(fixed, moving, np.eye(3)) @ np.linalg.inv(scale)
    other_steps = None
    only_shifted = abs(to_other[:2, :2] - np.eye(2)).max() * max(size) < 1
    if only_shifted:
        centre = np.array(size) / 2
        x, y = np.round(to_other[:2] @ [*centre, 1] - centre).astype(int)
        to_other = np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])
        other_steps = _aligned_steps(still, other, shift=(x - left, y - top))
    predicted = predict().convert("RGB")
    expected = luma(predicted)
    if toned:
        wanted, given = (
            np.moveaxis(np.asarray(patch, np.float32), 2, 0) for patch in (actual, predicted)
        )
        untoned = expected
        expected = np.tensordot(LUMA, list(map(matched, given, wanted)), 1)
        if other_steps is not None:
            other_steps = other_steps * _gain(untoned, expected)
    steps = still.quantiser.luma
    return fit(luma(actual), expected, steps, other_steps=other_steps, resampled=not only_shifted)


def _gain(before: Plane, after: Plane) -> float:
    """How much a change of tone has scaled the small differences."""
    steps = [np.diff(plane).ravel() for plane in (before, after)]
    clear = abs(steps[0]) >= 4
    return float(np.median(steps[1][clear] / steps[0][clear])) if clear.any() else 1


def _aligned_steps(still: Still, other: Still, *, shift: tuple[int, int]) -> Steps | None:
    """The other's steps, if its blocks lie on those of `still` after that shift."""
    theirs = other.quantiser.shifted(*shift)
    return theirs.luma if theirs.known and theirs.origin == still.quantiser.origin else None


def _patch(still: Still, *, margin: float = 0) -> tuple[int, int, int, int]:
    """A box of whole blocks, around the sharpest part of the picture."""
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


def _scaled(box: Box, still: Still, other: Still) -> Box:
    """The box of `other` that shows the same as this one of `still`."""
    width, height = still.image.size
    to_width, to_height = other.image.size
    left, top, right, bottom = box
    return (
        left * to_width / width,
        top * to_height / height,
        right * to_width / width,
        bottom * to_height / height,
    )

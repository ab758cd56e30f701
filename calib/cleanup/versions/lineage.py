"""Tells which of two pictures was made from the other, from a patch of each at full size."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from calib.cleanup.versions.detail import Detail, spectrum
from calib.cleanup.versions.differences import Difference, swapped
from calib.cleanup.versions.quantisation import UNKNOWN_FIT, Fit, Plane, Steps, blocks_of, fits
from calib.cleanup.versions.registration import Warp, refine, resampled, shrunk
from calib.cleanup.versions.stills import THUMBNAIL_SIDE, Still, bands_of
from calib.cleanup.versions.tones import LUMA, matched

Box = tuple[float, float, float, float]
Pixels = tuple[int, int, int, int]

_PATCH = 384
_SMALL_PATCH = 96
FILTERS = [
    Image.Resampling[name]
    for name in ("LANCZOS", "BICUBIC", "BILINEAR", "BOX", "NEAREST", "MKS2013")
]
# A file saved from the prediction has all but a few of its coefficients within their steps.
_REPRODUCED = 0.975
# A filter that gets fewer coefficients than this right is far from the one that was used.
_HOPELESS = 0.5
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


def of_copies(large: Still, small: Still) -> Lineage:
    """The lineage of two pictures that show the same, perhaps at two sizes."""
    of_small = _fit_of_copy(small, large, thorough=True)
    # If the smaller one's rounding shows, no sign that speaks for the larger may be missed.
    of_large = _fit_of_copy(large, small, thorough=of_small.inherited >= _INHERITED)
    return Lineage([of_large, of_small])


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


def _fit_of_copy(still: Still, other: Still, *, thorough: bool) -> Fit:
    """How well `other` predicts `still`, through the best of the filters if it must be scaled.

    Unless it is `thorough`, once the first filter has failed, the others must first do better on
    a small patch.
    """
    if not (still.quantiser.known or still.quantiser.lossless):
        return UNKNOWN_FIT
    box = _patch(still)
    steps = still.quantiser.luma
    actual = blocks_of(luma(still.image.crop(box)))
    if still.image.size == other.image.size:
        other_steps = _aligned_steps(still, other, shift=(0, 0))
        predicted = blocks_of(luma(other.image.crop(box)))
        return fits(actual, predicted, steps, other_steps=other_steps)[0]
    tried: list[Fit] = []
    for method in FILTERS:
        is_hopeless = bool(tried) and 0 < max(tried).within < _HOPELESS
        if is_hopeless and not thorough and _fails_on_small_patch(still, other, method):
            continue
        predicted = _blocks_through(method, box, still, other)
        tried += fits(actual, predicted, steps, resampled=(False, True))
        if max(tried).within > 0.995:
            break
    return Fit(max(tried).within, np.fmax.reduce([fitted.inherited for fitted in tried]))


def _fails_on_small_patch(still: Still, other: Still, method: Image.Resampling) -> bool:
    box = _patch(still, side=_SMALL_PATCH)
    actual = blocks_of(luma(still.image.crop(box)))
    predicted = _blocks_through(method, box, still, other)
    [found] = fits(actual, predicted, still.quantiser.luma, resampled=[True])
    return 0 < found.within < _HOPELESS


def _blocks_through(method: Image.Resampling, box: Pixels, still: Still, other: Still) -> Plane:
    """The blocks in a box of `still`, as `other` predicts them through a filter."""
    left, top, right, bottom = box
    size = right - left, bottom - top
    return blocks_of(luma(other.image.resize(size, method, _scaled(box, still, other))))


def _fit_of_edit(still: Still, other: Still, warp: Warp, *, toned: bool) -> Fit:
    """How well `other` predicts a patch of `still`, once it is laid exactly over that."""
    if not still.quantiser.known:
        return UNKNOWN_FIT
    box = _patch(still, margin=0.12)
    left, top, _, _ = box
    patch = still.image.crop(box)
    actual = luma(patch)
    size = patch.size
    # From the patch's pixels to the other picture's.
    to_shares = np.diag([1 / side for side in (*still.image.size, 1)])
    to_other = np.diag([*other.image.size, 1]) @ warp @ to_shares
    to_other = to_other @ _shifting(left, top)
    source, corner = _around(other.image, to_other, size)
    to_source = np.linalg.inv(_shifting(*corner)) @ to_other
    grey = luma(source)
    scale = np.diag([*size, 1])

    def predict(plane: Plane, *, cubic: bool) -> Plane:
        in_shares = np.diag([1 / source.width, 1 / source.height, 1]) @ to_source @ scale
        return resampled(plane, in_shares, actual.shape, cubic=cubic)

    for shrink in (4, 2):
        # The warp is from the thumbnails, which only a finer copy can improve on.
        if max(still.image.size) > shrink * THUMBNAIL_SIDE and min(size) >= shrink:
            predicted = predict(grey, cubic=False)
            step = refine(shrunk(actual, shrink), shrunk(predicted, shrink), np.eye(3))
            to_source = to_source @ scale @ step @ np.linalg.inv(scale)
    other_steps = None
    only_shifted = abs(to_source[:2, :2] - np.eye(2)).max() * max(size) < 1
    if only_shifted:
        centre = np.array(size) / 2
        x, y = np.round(to_source[:2] @ [*centre, 1] - centre).astype(int)
        to_source = _shifting(x, y)
        shift = corner[0] + x - left, corner[1] + y - top
        other_steps = _aligned_steps(still, other, shift=shift)
    expected = predict(grey, cubic=not only_shifted).clip(0, 255)
    if toned:
        given = np.array([predict(band, cubic=not only_shifted) for band in bands_of(source)])
        untoned = expected
        expected = np.tensordot(LUMA, matched(given.clip(0, 255), bands_of(patch)), 1)
        if other_steps is not None:
            other_steps = other_steps * _gain(untoned, expected)
    [found] = fits(
        blocks_of(actual),
        blocks_of(expected),
        still.quantiser.luma,
        other_steps=other_steps,
        resampled=[not only_shifted],
    )
    return found


def _around(
    image: Image.Image, to_image: Warp, size: tuple[int, int]
) -> tuple[Image.Image, tuple[int, int]]:
    """The part of a picture in which a patch of that size lands, and where that part begins."""
    corners = (to_image @ np.diag([*size, 1]) @ [[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]])[:2]
    slack = 0.1 * np.ptp(corners, axis=1) + 4  # refining moves it a little
    start = (corners.min(axis=1) - slack).clip(0, np.subtract(image.size, 1)).astype(int)
    end = (corners.max(axis=1) + slack).clip(start + 1, image.size).astype(int)
    left, top = start.tolist()
    right, bottom = end.tolist()
    return image.crop((left, top, right, bottom)), (left, top)


def _shifting(x: float, y: float) -> Warp:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def _gain(before: Plane, after: Plane) -> float:
    """How much a change of tone has scaled the small differences."""
    steps = [np.diff(plane).ravel() for plane in (before, after)]
    clear = abs(steps[0]) >= 4
    return float(np.median(steps[1][clear] / steps[0][clear])) if clear.any() else 1


def _aligned_steps(still: Still, other: Still, *, shift: tuple[int, int]) -> Steps | None:
    """The other's steps, if its blocks lie on those of `still` after that shift."""
    theirs = other.quantiser.shifted(*shift)
    return theirs.luma if theirs.known and theirs.origin == still.quantiser.origin else None


def _patch(still: Still, *, margin: float = 0, side: int = _PATCH) -> Pixels:
    """A box of whole blocks, around the sharpest part of the picture."""
    edges = []
    for axis, length in enumerate(still.image.size):
        origin = still.quantiser.origin[axis] + int(margin * length) // 8 * 8
        blocks = (length - int(margin * length) - origin) // 8
        if blocks < 1:
            edges.append((0, length))
            continue
        taken = min(blocks, side // 8)
        first = 0
        if taken < blocks:
            middle = (still.sharpest[axis] * length - origin) / 8
            first = min(max(round(middle - taken / 2), 0), blocks - taken)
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

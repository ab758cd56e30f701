"""Names the edits that lie between two pictures, from their thumbnails."""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import ImageOps

from calib.cleanup.versions.differences import Aspect, Difference
from calib.cleanup.versions.lineage import guess_finer
from calib.cleanup.versions.quantisation import Mask, Plane
from calib.cleanup.versions.registration import (
    Warp,
    covered,
    refine,
    register,
    resampled,
    shrunk,
    slopes_of,
)
from calib.cleanup.versions.stills import Still
from calib.cleanup.versions.tones import LUMA, compare_tones, matched
from calib.core.metrics.transforms import Options
from calib.core.opencv import opencv
from calib.core.verifiers.pixels.relations import CopyKind, Relation, relate, relation_of
from calib.core.verifiers.pixels.surroundings import Surroundings

# The correlation of fine structure, from which two thumbnails show one scene.
_ALIKE = 0.7
# The least share of a side that counts as a crop, and the least angle that counts as a tilt.
_CROPPED = 0.007
_TILTED_DEGREES = 0.25
_STRETCHED = 1.02
# The correlation of broad shapes, from which two pictures are first tried frame to frame.
_ROUGHLY_IN_PLACE = 0.8
# The tones of two thumbnails are compared on every so many pixels.
_TONE_SPACING = 7
_CROSS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], np.uint8)
_FRAMES = {Surroundings.FRAME: Aspect.FRAME, Surroundings.SCREEN: Aspect.SCREENSHOT}
_POSES = {
    CopyKind.MIRRORED: Aspect.MIRROR,
    CopyKind.TURNED: Aspect.TURN,
    CopyKind.TILTED: Aspect.TILT,
    CopyKind.SQUEEZED: Aspect.STRETCH,
}


class Edits(NamedTuple):
    """The `differences` of two pictures.

    If they lie roughly in place, `warp` is the affine map from the first to the second.
    """

    differences: list[Difference]
    warp: Warp | None = None


def find_edits(first: Still, second: Still) -> Edits:
    """Lays two pictures over each other, and names what differs."""
    # Either way takes a while, so the likelier goes first.
    ways = [_from_frames, _from_patches]
    if _rough_correlation(first.thumbnail, second.thumbnail) < _ROUGHLY_IN_PLACE:
        ways.reverse()
    for way in ways:
        if edits := way(first, second):
            return edits
    return Edits(_as_turned(_grey(first.thumbnail), _grey(second.thumbnail)))


def _from_frames(first: Still, second: Still) -> Edits | None:
    """The edits of two pictures that lie roughly in place, or None if these do not."""
    greys = _grey(first.thumbnail), _grey(second.thumbnail)
    warp = register(*greys)
    if (found := _in_common_part(first.thumbnail, second.thumbnail, warp)) is None:
        return None
    relation = relate(np.asarray(warp, float), [first.image.size, second.image.size], greys)
    if relation is None:
        return None
    if abs(relation.tilt) > _TILTED_DEGREES:
        return Edits([*found, Difference(Aspect.TILT), *_frames(relation)], warp)
    if relation.squeeze > _STRETCHED:
        found.append(Difference(Aspect.STRETCH))
    for side, (grey, to_other) in enumerate(zip(greys, (warp, np.linalg.inv(warp)), strict=True)):
        corners = (to_other @ [[0, 1], [0, 1], [1, 1]])[:2]
        if max(-corners.min(), corners.max() - 1) > _CROPPED:
            beyond = _eroded(~covered(to_other, grey.shape), beyond_edges=True)
            plain = corners.max(axis=1).min() > 1 and beyond.any() and grey[beyond].std() < 6
            if plain:
                found.append(Difference(Aspect.BORDER, 1 - side))
            elif relation.surroundings[side] in _FRAMES:
                found += _frames(relation)
            else:
                found.append(Difference(Aspect.FRAMING, side))
    return Edits(found, warp)


def _from_patches(first: Still, second: Still) -> Edits | None:
    """The edits of a crop, or of a turned or framed copy, as the verifier aligns it. Else None."""
    relation = relation_of(first.descriptor, second.descriptor, Options())
    if relation is None or not relation.kinds:
        return None
    # The common part may be small in one of them, so each gets a thumbnail of that part alone.
    boxes = [(*outline.min(axis=0), *outline.max(axis=0)) for outline in relation.outlines]
    parts = first.thumbnail_of(boxes[0]), second.thumbnail_of(boxes[1])
    warp = np.linalg.inv(_onto_box(*boxes[1])) @ relation.alignment @ _onto_box(*boxes[0])
    warp = refine(_grey(parts[0]), _grey(parts[1]), warp)
    if (found := _in_common_part(*parts, warp)) is None:
        return None
    scenes = [side for side in range(2) if relation.surroundings[side] is Surroundings.SCENE]
    if len(scenes) == 2 and Difference(Aspect.PART) in found:  # as when a camera pans in a burst
        return Edits([Difference(Aspect.OTHER)])
    found += [Difference(Aspect.FRAMING, side) for side in scenes]
    found += [Difference(_POSES[kind]) for kind in relation.kinds if kind in _POSES]
    if all(around is Surroundings.NOTHING for around in relation.surroundings):
        found += _finer_when_turned(first, second, relation)
    return Edits(found + _frames(relation))


def _finer_when_turned(first: Still, second: Still, relation: Relation) -> list[Difference]:
    """Which of two whole pictures looks finer, once they face the same way."""
    image = ImageOps.mirror(first.image) if relation.mirrored else first.image
    facing = replace(first, image=image.rotate(-90 * relation.quarter_turns, expand=True))
    return guess_finer(facing, second)


def _as_turned(first: Plane, second: Plane) -> list[Difference]:
    """The differences of two grey thumbnails that nothing has aligned, such as very plain ones."""
    for mirrored, quarter_turns in list(product((False, True), range(4)))[1:]:
        pose = np.rot90(second[:, ::-1] if mirrored else second, quarter_turns)
        if likeness(first, pose) >= _ALIKE:
            return [Difference(Aspect.MIRROR if mirrored else Aspect.TURN)]
    return [Difference(Aspect.OTHER)]


def _frames(relation: Relation) -> list[Difference]:
    """The frames that were put around either picture. The one without is ahead."""
    first, second = map(_FRAMES.get, relation.surroundings)
    if first and first is second:
        return [Difference(Aspect.REFRAMED)]
    return [Difference(aspect, 1 - side) for side, aspect in enumerate([first, second]) if aspect]


def _in_common_part(first: Plane, second: Plane, warp: Warp) -> list[Difference] | None:
    """What differs where two thumbnails overlap. None if they do not show one scene there."""
    overlaid = np.array([resampled(plane, warp, plane.shape) for plane in second])
    common = covered(warp, first.shape[1:])
    if likeness(_grey(first), _grey(overlaid), common) < _ALIKE:
        return None
    inside = _eroded(common, times=2)
    some = np.flatnonzero(inside)[::_TONE_SPACING]
    found = compare_tones(*(planes.reshape(3, -1).take(some, 1) for planes in (first, overlaid)))
    if all(_differ_in_places(a, b, inside) for a, b in ((first, overlaid), (overlaid, first))):
        found.append(Difference(Aspect.PART))
    return found


def _eroded(mask: Mask, *, times: int = 1, beyond_edges: bool = False) -> Mask:
    """The mask less its outermost pixels. `beyond_edges` is what it counts as outside its array."""
    kept = opencv().erode(
        mask.view(np.uint8), _CROSS, iterations=times, borderValue=int(beyond_edges)
    )
    return np.asarray(kept).view(np.bool_)


def _onto_box(left: float, top: float, right: float, bottom: float) -> Warp:
    """The warp from the thumbnail of a part to its picture."""
    return np.array([[right - left, 0, left], [0, bottom - top, top], [0, 0, 1]])


def _rough_correlation(first: Plane, second: Plane) -> float:
    """The correlation of two thumbnails' broad shapes, frame to frame."""
    a, b = (shrunk(_grey(planes), 16).ravel() for planes in (first, second))
    a, b = a - a.mean(), b - b.mean()
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-6))


def _grey(planes: Plane) -> Plane:
    return (LUMA @ planes.reshape(3, -1)).reshape(planes.shape[1:])


def likeness(first: Plane, second: Plane, common: Mask | None = None) -> float:
    """The correlation of their edges, in their `common` part. Strong edges count no more."""
    a, b = (np.tanh(np.array(slopes_of(shrunk(plane, 2))) / 4) for plane in (first, second))
    if common is not None:
        known = _eroded(shrunk(common.astype(np.float32), 2) == 1, beyond_edges=True)
        if known.mean() < 0.3:
            return 0
        a, b = a * known, b * known
    return float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-6))


def _differ_in_places(picture: Plane, other: Plane, inside: Mask) -> bool:
    """Whether some place differs by more than tone, resampling and compression account for."""
    actual = _grey(picture) * inside
    residual = actual - _grey(matched(other, picture, inside)) * inside
    return differs_locally(actual, residual, stray=12, at_edges=0.4)


def differs_locally(picture: Plane, residual: Plane, *, stray: float, at_edges: float) -> bool:
    """Whether some 4 × 4 area is out by over `stray` levels, plus `at_edges` of its contrast."""
    contrast = np.sqrt((shrunk(picture**2, 4) - shrunk(picture, 4) ** 2).clip(0))
    return bool((np.sqrt(shrunk(residual**2, 4)) > stray + at_edges * contrast).any())

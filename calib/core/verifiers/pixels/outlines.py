"""Plane geometry for the part that two aligned pictures have in common.

A place is (x, y), and each picture runs from 0 to 1 both ways. An outline is a convex polygon, with
one place in each row.
"""

import numpy as np

from calib.core.arrays import Floats

WHOLE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)
# A place (x, y, w) lies in a picture if its product with each of these is at least 0.
_SIDES = np.array([[1, 0, 0], [0, 1, 0], [-1, 0, 1], [0, -1, 1]], float)


def mapped(matrix: Floats, places: Floats) -> Floats:
    """Take each place through a 3 × 3 matrix."""
    x, y, w = matrix @ _lifted(places).T
    return np.column_stack([x / w, y / w])


def common_outline(alignment: Floats) -> Floats:
    """Outline the places of a picture that `alignment` takes into the other one.

    The outline has no rows if there are none.
    """
    # A matrix and its negative are one alignment. Perspective may also put part of a picture
    # beyond the other's horizon, so only the cut can tell which of the two faces forward.
    outlines = []
    for sign in (1, -1):
        outline = WHOLE
        for side in sign * _SIDES @ alignment:
            outline = _cut(outline, side)
        outlines.append(outline)
    return max(outlines, key=area)


def area(outline: Floats) -> float:
    """The share of its picture that an outline encloses."""
    x, y = outline.T
    return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)


def linear_part(matrix: Floats, place: Floats) -> Floats:
    """The 2 × 2 matrix by which `matrix` takes small steps around a place."""
    *to, w = matrix @ [*place, 1]
    return np.asarray((matrix[:2, :2] - np.outer(to, matrix[2, :2]) / w) / w)


def _cut(outline: Floats, side: Floats) -> Floats:
    """Keep the part of an outline whose places have a product of at least 0 with `side`."""
    depths = _lifted(outline) @ side
    kept = []
    for index, (place, depth) in enumerate(zip(outline, depths, strict=True)):
        before, depth_before = outline[index - 1], depths[index - 1]
        if depth * depth_before < 0:
            kept.append(before + (place - before) * depth_before / (depth_before - depth))
        if depth >= 0:
            kept.append(place)
    return np.reshape(kept, (-1, 2))


def _lifted(places: Floats) -> Floats:
    return np.column_stack([places, np.ones(len(places))])

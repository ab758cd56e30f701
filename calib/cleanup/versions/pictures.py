"""Says how two pictures differ."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
from PIL import Image

from calib.cleanup.versions import lineage
from calib.cleanup.versions.differences import Aspect, Difference, Relation, ahead_in, swapped
from calib.cleanup.versions.edits import find_edits
from calib.cleanup.versions.parts.part import lost_its_camera, unshared
from calib.cleanup.versions.quantisation import Plane, Steps, coefficients
from calib.cleanup.versions.stills import Still
from calib.core.opencv import opencv

_STRIP = 512
_THIN_STRIP = 24
# Which rows these filters take can depend on where a strip begins.
_BLOCKY = Image.Resampling.NEAREST, Image.Resampling.BOX
# In levels of 255: how far a block may stray beyond what the two files' steps allow.
_STRAY = 2.0
# And in proportion to the block's own contrast, since filters and clipping act on edges.
_STRAY_AT_EDGES = 0.08
_STRAY_RESAMPLED = 0.25
_UNEVEN_BORDER = 20


def compare_pictures(first: Still, second: Still) -> Relation:
    """How the second picture differs from the first, in its pixels and in the rest of its file."""
    found = ahead_in(Aspect.RANGE, first.deep, second.deep)
    found += unshared(first.parts, second.parts)
    for side, still in enumerate((first, second)):
        found += _beyond_comparison(still, side)
    in_pixels = _as_copies(first, second)
    is_copy = any(aspect in (Aspect.RESAVE, Aspect.DETAIL) for aspect, _ in in_pixels or [])
    if len(first.taken | second.taken) > 1 and not is_copy:
        return Relation.of([Difference(Aspect.EXPOSURE)])
    if in_pixels is not None:
        return Relation.of(found + in_pixels)
    if first.profile != second.profile:
        first, second = first.in_srgb(), second.in_srgb()
    return Relation.of(found + _as_edits(first, second))


def _beyond_comparison(still: Still, side: int) -> Iterator[Difference]:
    """Yields what a file holds, or may hold, that its `image` does not show."""
    if still.reduced:
        yield Difference(Aspect.FINENESS, side)
    if still.original:
        yield Difference(Aspect.ORIGINAL, side)
    if still.partly_read:
        yield Difference(Aspect.DOUBT)
    if still.paged:
        yield Difference(Aspect.PAGES, side)


def _as_copies(first: Still, second: Still) -> list[Difference] | None:
    """Their differences if they show the same but for size, compression and a border, or None."""
    doubtful = None
    for pair in _same_frames(first, second):
        found = _as_same_frame(*pair)
        if Difference(Aspect.DOUBT) not in found:
            return found
        doubtful = doubtful or found
    if doubtful:
        return doubtful
    for side, (framed, bare) in enumerate([(first, second), (second, first)]):
        for inner in _inside_border(framed, bare):
            found = _as_same_frame(bare, inner) if side else _as_same_frame(inner, bare)
            if Difference(Aspect.RESAVE, side) in found:  # its margin was cut off
                return [Difference(Aspect.SOURCE, side), Difference(Aspect.FRAMING, side)]
            return [*found, Difference(Aspect.BORDER, 1 - side)]
    return None


def _same_frames(first: Still, second: Still) -> Iterator[tuple[Still, Still]]:
    """Yields the two, for each way of laying one over the other in which they show the same."""
    if not _same_shape(first, second):
        return
    pairs = [(first, second)]
    # Shrinking by a whole factor need not stretch the odd rows and columns in. It may drop them,
    # or give them a pixel of their own.
    small, large = sorted((first, second), key=lambda still: still.pixels)
    factor = round(large.image.width / small.image.width)
    whole = factor * small.image.width, factor * small.image.height
    if 0 < np.abs(np.subtract(whole, large.image.size)).max() < factor:
        evened = large.with_size(whole)
        pairs.append((evened, small) if large is first else (small, evened))
    filters = lineage.FILTERS[:1] if small.image.size == large.image.size else lineage.FILTERS
    for pair in pairs:
        for method in filters:
            same = partial(_show_the_same, *pair, method=method)
            if (method in _BLOCKY or same(in_middle=True)) and same():
                yield pair
                break


def _as_same_frame(first: Still, second: Still) -> list[Difference]:
    """The differences of two pictures that show the same from edge to edge."""
    found = _transparency(first, second)
    if first.deep and second.deep:  # only 8 bits of each were compared
        return [*found, Difference(Aspect.DOUBT)]
    if first.image.size == second.image.size:
        return found + _at_one_size(first, second)
    return found + _larger_first(first, second, _at_two_sizes)


def _at_one_size(first: Still, second: Still) -> list[Difference]:
    """Tells which of two pictures of one size is the re-save, if anything shows that."""
    stills = first, second
    if first.image.convert("RGB").tobytes() == second.image.convert("RGB").tobytes():
        lossy = [not still.quantiser.lossless for still in stills]
        # The deeper of two lossless files may hold more, or be a conversion of the other.
        converted = first.deep != second.deep and not any(lossy)
        return [Difference(Aspect.DOUBT)] if converted else ahead_in(Aspect.RESAVE, *lossy)
    if first.quantiser.lossless and second.quantiser.lossless:
        return [Difference(Aspect.DOUBT)]
    if (source := lineage.of_copies(first, second).source) is not None:
        return [Difference(Aspect.RESAVE, source)]
    detail = lineage.detail_of(first, second)
    for side, sharpness in enumerate([detail.sharpness, 1 / detail.sharpness]):
        if lost_its_camera(stills[1 - side].parts, stills[side].parts) and sharpness < 1.05:
            return [Difference(Aspect.RESAVE, side)]
    return [Difference(Aspect.DOUBT)]


def _at_two_sizes(large: Still, small: Still) -> list[Difference]:
    """Tells a reduction from an enlargement, if anything shows which it is."""
    descent = lineage.of_copies(large, small)
    enlarged, shrunk = descent.reproduced
    if descent.ancestor == 0 or (descent.made(1) and not enlarged):
        return [Difference(Aspect.DETAIL, 0)]
    detail = lineage.detail_of(large, small)
    # Each of two exports of one soft picture is reproduced from the other.
    if descent.ancestor == 1 or (
        enlarged and (not shrunk or lost_its_camera(large.parts, small.parts))
    ):
        if enlarged or (detail.sharpness > 0.8 and not detail.large_has_more):
            return [Difference(Aspect.ENLARGEMENT, 1)]
        return [Difference(Aspect.ENLARGEMENT, 1), Difference(Aspect.DOUBT)]
    stripped = lost_its_camera(small.parts, large.parts) and detail.copy_adds_nothing
    # A lossless file has no steps to leave a trace, so the larger must be far from reproduced.
    exact = small.quantiser.lossless and detail.sharpness < 1 and descent.fits[0].within < 0.8
    # The steps of a blocky enlargement pass for detail, but are nearly reproduced too.
    finer = detail.large_has_more and descent.fits[0].within < 0.9
    if not enlarged and ((shrunk and exact) or finer or stripped):
        return [Difference(Aspect.DETAIL, 0)]
    return [*detail.guess, Difference(Aspect.DOUBT)]


def _as_edits(first: Still, second: Still) -> list[Difference]:
    """The differences of two pictures that are not mere copies, and which is the source."""
    found, warp = find_edits(first, second)
    if warp is None:
        return found
    aspects = {aspect for aspect, _ in found}
    toned = bool(aspects & {Aspect.TONE, Aspect.CONTRAST, Aspect.TINT})
    source = lineage.of_edits(first, second, warp, toned=toned).likely_source
    moved = aspects & {Aspect.TILT, Aspect.FRAMING}
    if source is None and moved and Aspect.PART in aspects:
        return [Difference(Aspect.OTHER)]
    if aspects <= {Aspect.BORDER}:  # the thumbnails are too small to show it
        found.append(Difference(Aspect.PART))
    if source is not None and Difference(Aspect.COLOUR, 1 - source) not in found:
        return [*found, Difference(Aspect.SOURCE, source)]
    if moved or aspects & {Aspect.FRAME, Aspect.SCREENSHOT}:
        return found
    return found + lineage.guess_finer(first, second)


def _larger_first(
    first: Still, second: Still, compare: Callable[[Still, Still], list[Difference]]
) -> list[Difference]:
    """Applies a comparison that takes the larger picture first."""
    if first.pixels >= second.pixels:
        return compare(first, second)
    return swapped(compare(second, first))


def _transparency(first: Still, second: Still) -> list[Difference]:
    if not (first.alpha and second.alpha):
        return ahead_in(Aspect.TRANSPARENCY, bool(first.alpha), bool(second.alpha))
    size = min(first.alpha.size, second.alpha.size)
    a, b = (np.asarray(alpha.resize(size), np.int16) for alpha in (first.alpha, second.alpha))
    return [Difference(Aspect.PART)] if abs(a - b).max() > 64 else []


def _same_shape(first: Still, second: Still) -> bool:
    """Whether they have one shape, to within the rounding of the smaller one's sides."""
    (width, height), (to_width, to_height) = sorted([first.image.size, second.image.size])
    return abs(width * to_height - height * to_width) <= 1.1 * max(to_width, to_height)


def _inside_border(framed: Still, bare: Still) -> Iterator[Still]:
    """Each part of `framed` that shows `bare` while all the rest is of one colour."""
    width, height = framed.image.size
    bare_size = bare.image.size
    scale = min(width / bare.image.width, height / bare.image.height)
    fitted_size = round(bare.image.width * scale), round(bare.image.height * scale)
    for inner in dict.fromkeys([bare_size, fitted_size]):
        across, down = width - inner[0], height - inner[1]
        if min(across, down) < 0 or not (across or down) or not min(inner):
            continue
        # The border may go all round, or lie on one side.
        for x, y in dict.fromkeys([(across // 2, down // 2), (0, 0), (across, down)]):
            if across:
                edge = (0, 0, 1, height) if x else (width - 1, 0, width, height)
            else:
                edge = (0, 0, width, 1) if y else (0, height - 1, width, height)
            colours = np.asarray(framed.image.crop(edge).convert("RGB")).reshape(-1, 3)
            if colours.std(axis=0).max() > _UNEVEN_BORDER:
                continue
            inside = framed.cropped((x, y, x + inner[0], y + inner[1]))
            if not _show_the_same(inside, bare, resampled=True, in_middle=True):
                continue
            median = np.sort(colours, axis=0)[len(colours) // 2]
            canvas = Image.new("RGB", (width, height), tuple(median.tolist()))
            canvas.paste(bare.image.resize(inner, Image.Resampling.LANCZOS), (x, y))
            if _show_the_same(framed, replace(bare, image=canvas), resampled=inner != bare_size):
                yield inside


def _show_the_same(
    first: Still,
    second: Still,
    *,
    resampled: bool = False,
    method: Image.Resampling = Image.Resampling.LANCZOS,
    in_middle: bool = False,
) -> bool:
    """Whether no block of the smaller one differs by more than compression accounts for.

    The larger is shrunk by `method`. `resampled` says that one of them has been scaled already.
    With `in_middle`, only the brightness of one thin strip counts, which rules most edits out.
    """
    small, large = sorted(
        (first, second), key=lambda still: (still.pixels, -still.quantiser.luma.sum())
    )
    width, height = small.image.size
    if resampled or small.image.size != large.image.size:
        at_edges = _STRAY_RESAMPLED
    else:
        at_edges = 0 if small.quantiser.lossless else _STRAY_AT_EDGES
    share = width / large.image.width  # shrinking averages the larger one's noise away
    luma_steps = small.quantiser.luma + share * large.quantiser.luma
    chroma_steps = 1.5 * (small.quantiser.chroma + share * large.quantiser.chroma)
    to_large = large.image.height / height
    x, y = (start - 8 if start else 0 for start in small.quantiser.origin)
    if in_middle:
        middle = y + height // 16 * 8
        strips = [(middle, middle + _THIN_STRIP)]
    else:
        strips = [(top, top + _STRIP) for top in range(y, height, _STRIP)]
    for top, bottom in strips:
        upper, lower = max(top, 0), min(bottom, height)
        strip = small.image.crop((0, upper, width, lower))
        region = 0, upper * to_large, large.image.width, min(lower * to_large, large.image.height)
        predicted = large.image.resize(strip.size, method, region)
        planes = [picture.convert("RGB").convert("YCbCr").split() for picture in (strip, predicted)]
        for number, both in enumerate(islice(zip(*planes, strict=True), 1 if in_middle else 3)):
            steps = chroma_steps if number else luma_steps
            shrink = 2 if number and steps.any() else 1
            actual, expected = (np.asarray(plane.reduce(shrink), np.float32) for plane in both)
            start = -x, -min(top, 0)
            if _strays(actual, expected, start=start, steps=steps, at_edges=at_edges * shrink):
                return False
    return True


def _strays(
    actual: Plane, predicted: Plane, *, start: tuple[int, int], steps: Steps, at_edges: float
) -> bool:
    """Whether any block lies further from its prediction than the `steps` allow.

    The planes begin at `start` in their first block.
    """
    errors = _low_coefficients(actual - predicted, start, opencv().BORDER_CONSTANT)
    allowed = np.full(errors.shape[:2], 0.5, np.float32)
    allowed[[0, -1]] = allowed[:, [0, -1]] = 1  # part of an outer block's noise may be cut off
    allowance = allowed[..., None] * steps[:4, :4].astype(np.float32).ravel()
    excess = _level(np.maximum(abs(errors) - allowance, 0))
    if excess.max() <= _STRAY:
        return False
    structure = _low_coefficients(actual, start, opencv().BORDER_REPLICATE)
    return bool((excess > _STRAY + at_edges * _level(structure[..., 1:])).any())


def _low_coefficients(plane: Plane, start: tuple[int, int], border: int) -> Plane:
    """The 16 lowest coefficients of each block, once a `border` has filled the outer ones up."""
    left, top = start
    bottom, right = -(plane.shape[0] + top) % 8, -(plane.shape[1] + left) % 8
    filled = opencv().copyMakeBorder(plane, top, bottom, left, right, border)
    blocks = coefficients(filled, lowest=4)
    return blocks.reshape(*blocks.shape[:2], 16)


def _level(blocks: Plane) -> Plane:
    """The root mean square of each block's pixels."""
    return np.asarray(np.sqrt(np.einsum("yxf,yxf->yx", blocks, blocks)) / 8)

"""Draws the cells of a contact sheet, in each of its forms. `browser/sheet.js` lays them out.

A decoy goes through the same steps as a real pair, so nothing but its moved part gives it away.
"""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from calib.core.arrays import Floats
from calib.core.verifiers.pixels.outlines import mapped
from calib.core.verifiers.pixels.relations import Relation
from calib.labelling.cells import MOMENTS, Form
from calib.search.video.alignment import Track
from calib.ui.close_ups import (
    Aligned,
    Box,
    aligned,
    largest_difference,
    magnified,
    relation_between,
)
from calib.ui.gallery import Gallery, Json, source_of

_THUMBNAIL_SIDE = 500
# Pictures and frames are read with these longer sides, to be aligned and magnified.
_PICTURE_SIDE = 1000
_FRAME_SIDE = 640
_OVERVIEW_SIDE = 300
_CLOSE_UP_SIDE = 280
_OUTLINE = "#ffc400"
_OUTLINE_PIXELS = 4
# A picture with less than this share in common is shown whole, so that its rest is not hidden.
_MOSTLY = 0.7
# Two copies may show one moment this far apart, in seconds, if their frame rates differ.
_JITTER = (-0.08, -0.04, 0, 0.04, 0.08)

Images = Sequence[Image.Image]


def sheet_cell(gallery: Gallery, form: Form, files: Sequence[int]) -> list[Json]:
    """The two sides of a cell. Each has its "name", and either a "problem" or its pictures.

    Those are the "wholes", of which a video has several, and perhaps a magnified "part". A whole
    is None at a moment when its video is not playing.
    """
    sides = _DRAWERS[form](gallery, files)
    return [
        {"name": gallery.name(number), "problem": gallery.problem(number)} | side
        for number, side in zip(files, sides, strict=True)
    ]


def _thumbnails(gallery: Gallery, files: Sequence[int]) -> list[Json]:
    return [_as_it_is(gallery.images(number, side=_THUMBNAIL_SIDE)) for number in files]


def _close_ups(gallery: Gallery, files: Sequence[int]) -> list[Json]:
    read = [gallery.images(number, side=_PICTURE_SIDE) for number in files]
    if not all(read):
        return list(map(_as_it_is, read))
    pictures = [picture for [picture] in read]
    relation = relation_between(*pictures)
    pair = aligned(pictures, relation)
    box = largest_difference(pair).box
    wholes = _overviews(pictures, pair, relation, box)
    return [{"wholes": [wholes[side]], "part": _part(pair, side, box)} for side in range(2)]


def _filmstrips(gallery: Gallery, files: Sequence[int]) -> list[Json]:
    tracks = gallery.tracks(*files)
    moments = _moments(tracks)
    read = [_frames(gallery, files[0], tracks[0], moments)]
    around = sorted(moment + jitter for moment in moments for jitter in _JITTER)
    read.append(_frames(gallery, files[1], tracks[1], around))
    if not all(read):
        return [_as_it_is(list(frames.values())[:1]) for frames in read]

    playing = [[track.start <= at <= track.end for track in tracks] for at in moments]
    shared = [at for at, both in zip(moments, playing, strict=True) if all(both)] or moments
    relation = _relation_among([(read[0][at], read[1][at]) for at in shared])
    frames = [
        _closest(read[0][at], [read[1][at + jitter] for jitter in _JITTER], relation)
        for at in moments
    ]
    pairs = [aligned(both, relation) for both in frames]
    differences = {moments.index(at): largest_difference(pairs[moments.index(at)]) for at in shared}
    worst = max(differences, key=differences.__getitem__)
    box = differences[worst].box
    columns = [
        _overviews(frames[column], pair, relation, box if column == worst else None)
        for column, pair in enumerate(pairs)
    ]
    return [
        {
            "wholes": [
                wholes[side] if plays[side] else None
                for wholes, plays in zip(columns, playing, strict=True)
            ],
            "part": _part(pairs[worst], side, box),
        }
        for side in range(2)
    ]


_DRAWERS = {Form.THUMBNAILS: _thumbnails, Form.CLOSE_UPS: _close_ups, Form.FILMSTRIPS: _filmstrips}


def _as_it_is(images: Images) -> Json:
    return {"wholes": list(map(source_of, images))}


def _part(pair: Aligned, side: int, box: Box) -> str:
    return source_of(magnified(pair.pictures[side], box, _CLOSE_UP_SIDE))


def _overviews(
    pictures: Images, pair: Aligned, relation: Relation | None, box: Box | None
) -> list[str]:
    """The two pictures, small and with the box drawn in. They are aligned if that hides little."""
    overviews = []
    for side, picture in enumerate(pictures):
        is_aligned = relation is not None and relation.shares[side] >= _MOSTLY
        shown = pair.pictures[side] if is_aligned else picture
        small = shown.convert("RGB")
        small = ImageOps.pad(small, _overview_size(small))
        if box:
            _outline(small, box, np.eye(3) if is_aligned else pair.onto_files[side])
        overviews.append(source_of(small))
    return overviews


def _overview_size(picture: Image.Image) -> tuple[int, int]:
    width, height = (round(side * _OVERVIEW_SIDE / max(picture.size)) for side in picture.size)
    return max(width, 1), max(height, 1)


def _outline(picture: Image.Image, box: Box, onto_picture: Floats) -> None:
    left, top, right, bottom = box
    corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom], [left, top]])
    pixels = mapped(onto_picture, corners).clip(0, 1) * picture.size
    ImageDraw.Draw(picture).line(pixels.ravel().tolist(), _OUTLINE, _OUTLINE_PIXELS, "curve")


def _moments(tracks: Sequence[Track]) -> list[float]:
    """Moments spread evenly over the shorter video. Both play at one of them, if they ever do."""
    shorter = min(tracks, key=lambda track: track.seconds)
    moments = shorter.start + shorter.seconds * (np.arange(MOMENTS) + 0.5) / MOMENTS
    opens, closes = max(track.start for track in tracks), min(track.end for track in tracks)
    if opens < closes and not ((opens <= moments) & (moments <= closes)).any():
        middle = (opens + closes) / 2
        moments[abs(moments - middle).argmin()] = middle
    return list(moments.tolist())


def _frames(
    gallery: Gallery, number: int, track: Track, moments: Sequence[float]
) -> dict[float, Image.Image]:
    """What a video shows at the rising moments of the common clock. Empty if it has a problem."""
    frames = gallery.images(number, side=_FRAME_SIDE, times=list(map(track.own_time, moments)))
    return dict(zip(moments, frames, strict=False))


def _relation_among(frames: Sequence[Images]) -> Relation | None:
    """How two videos lie on each other, by the first pair of frames that tells, from the middle."""
    middle = len(frames) // 2
    relations = (relation_between(*both) for both in [*frames[middle:], *frames[:middle]])
    return next(filter(None, relations), None)


def _closest(frame: Image.Image, candidates: Images, relation: Relation | None) -> Images:
    """The frame, and whichever of the other video's candidates looks most like it."""
    small = frame.reduce(4)

    def unlikeness(candidate: Image.Image) -> float:
        pair = aligned([small, candidate.reduce(4)], relation)
        first, second = (np.asarray(picture.convert("L"), float) for picture in pair.pictures)
        return float(((first - second) * pair.common).std())

    return frame, min(candidates, key=unlikeness)

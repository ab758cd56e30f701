"""A list of paths and hashes, whichever program made it."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from calib.core.media.kinds import KINDS, NOUNS, kind_by_name
from calib.core.media.names import PICTURE_SUFFIXES
from calib.core.metrics.transforms import PLAIN
from calib.core.metrics.videos import imported_frames, seconds_of
from calib.core.recipes.recipe import MAX_BITS, Recipe, maker_of
from calib.core.recipes.registry import recipe_named
from calib.errors import BadInput, RecipeMismatch, warn
from calib.io.csv_files import refuse
from calib.io.dates import read_dates
from calib.io.hash_encodings import UNCHANGED, Decoded, decode_hashes
from calib.io.hash_lists import HashList, encoding_of, read_hash_list, seconds_in
from calib.io.tools.terms import Request
from calib.store.updates import Imported
from calib.text.commands import option

_FEWEST_BITS = 16
_STILL_SUFFIXES = PICTURE_SUFFIXES - {".gif", ".apng"}
_LACK = "the table gives no hash"

# Takes off a tool's own padding, and so finds the true number of bits.
Trim = Callable[[Path, Decoded], Decoded]


def read(request: Request, maker: str = "imported", trim: Trim | None = None) -> Imported:
    """The hashes are taken to be `maker`'s, unless the request names their recipe."""
    file, named = request.file, recipe_named(request.recipe) if request.recipe else None
    of_frames = named if named and named.kind == "video" else None
    if of_frames and getattr(of_frames.metric, "motion", False):
        raise BadInput(f"{of_frames.name} hashes motion too, which a table lacks. Try buckets.")
    if named and not (named.metric.bits and named.metric.options == PLAIN):
        raise BadInput(
            f"{named.name} is not one hash. For embeddings, give {option('from_', 'embeddings')}."
        )
    if named and maker not in ("imported", maker_of(named.name)):
        raise RecipeMismatch(
            f"{named.name} is not a recipe of {maker}. Leave {option('recipe')} out."
        )
    listed = read_hash_list(request.table, request.root)
    cells = [row.hash for row in listed.rows]
    bits = named.metric.bits if named else None
    encoding = request.encoding or encoding_of(request.table)
    hashes = decode_hashes(file, cells, listed.where, encoding=encoding, bits=bits)
    hashes = trim(file, hashes) if trim else hashes
    recipe = _recipe(file, hashes, maker, named)
    size = -(-recipe.metric.bits // 8)
    values = [None if value is None else value.to_bytes(size) for value in hashes.values]
    for place, value in enumerate(() if all(recipe.used_bits) else values):
        if value and not recipe.could_make(value):
            raise RecipeMismatch(
                f"{file}, {listed.where(place)}: {recipe.name} never gives this hash, so "
                f"another program made it. Import the table without {option('recipe')}."
            )

    kind = request.kind or (of_frames.kind if of_frames else None)
    videos = _videos(listed, values, kind) if maker == "imported" else {}
    if named:
        _note_unused(file, named, videos=len(videos), paths=len({row.path for row in listed.rows}))
    found: dict[str, bytes | None] = {}
    clashing = [
        row
        for row, value in zip(listed.rows, values, strict=True)
        if row.path not in videos and found.setdefault(row.path, value) != value
    ]
    first = {row.path: row.number for row in reversed(listed.rows)} if clashing else {}
    units = "rows" if listed.unit == "row" else "entries"
    problems = [
        f"{units} {first[row.path]} and {row.number} give {row.path!r} different hashes"
        for row in clashing
    ]
    refuse(file, problems, f"For the frames of videos, add {option('kind', 'video')}. {UNCHANGED}")

    seconds = {}
    for path, places in videos.items():
        frames = {place: value for place in places if (value := values[place])}
        times, timed = _times(file, listed, list(frames))
        timed_hashes = list(zip(times, frames.values(), strict=True))
        hashed = imported_frames(timed_hashes, bits=recipe.metric.bits)
        found[path] = hashed.tobytes() or None
        if timed and (length := seconds_of(hashed)):
            seconds[path] = length
    names = recipe.name, f"frames-{recipe.metric.bits}" if videos else None
    if of_frames:
        names = f"imported-{recipe.metric.bits}", of_frames.name
    dates = read_dates(file, listed, videos) if videos else {}
    return Imported(found, _LACK, *names, dict.fromkeys(videos, "video"), seconds, dates=dates)


def _note_unused(file: Path, named: Recipe, *, videos: int, paths: int) -> None:
    """A recipe is of one kind, and a table may hold the other."""
    counts = {"image": paths - videos, "video": videos}
    [other_kind] = (kind for kind in KINDS if kind != named.kind)
    others, own, other = counts[other_kind], NOUNS[named.kind], NOUNS[other_kind]
    if others == paths:
        raise RecipeMismatch(
            f"{named.name} is a recipe for {own}, and {file} holds only {other}. Name the recipe "
            f"that made them, such as phash or buckets:phash, or leave {option('recipe')} out."
        )
    if others:
        warn(f"{named.name} is for the {own}. The {others:,} {other} in {file} have no recipe.")


def _recipe(file: Path, hashes: Decoded, maker: str, named: Recipe | None) -> Recipe:
    if named is None:
        if not _FEWEST_BITS <= hashes.width <= MAX_BITS:
            raise BadInput(
                f"The hashes in {file} have {hashes.width:,} bits, and calib takes {_FEWEST_BITS} "
                f"to {MAX_BITS:,}. Check that the `hash` column holds perceptual hashes."
            )
        return recipe_named(f"{maker}-{hashes.width}")
    if not named.metric.bits <= hashes.width <= -(-named.metric.bits // 8) * 8:
        raise RecipeMismatch(
            f"The hashes in {file} have {hashes.width:,} bits, so they are not "
            f"{named.name} hashes. Import the table without {option('recipe')}."
        )
    return named


def _videos(
    listed: HashList, values: Sequence[bytes | None], kind: str | None
) -> Mapping[str, list[int]]:
    """The rows of each path whose hashes are frames.

    One hash for a whole video has a distance, as a picture's does, and is kept as one.
    """
    if kind == "image" or (not kind and len({row.path for row in listed.rows}) == len(values)):
        return {}
    rows = defaultdict(list)
    for place, row in enumerate(listed.rows):
        if PurePosixPath(row.path).suffix.lower() not in _STILL_SUFFIXES:
            rows[row.path].append(place)

    def has_frames(path: str) -> bool:
        timed = len({(listed.rows[k].time, listed.rows[k].frame) for k in rows[path]}) > 1
        differ = len({values[place] for place in rows[path]}) > 1
        return differ and (timed or kind_by_name(path) == "video")

    return dict(rows) if kind or any(map(has_frames, rows)) else {}


def _times(file: Path, listed: HashList, places: Sequence[int]) -> tuple[list[float], bool]:
    """Each frame's time, and whether those are real. Else they only give the order."""
    rows = [listed.rows[place] for place in places]
    timed = any(row.time for row in rows)
    if not (timed or any(row.frame for row in rows)):
        return list(range(len(rows))), False
    texts = [row.time if timed else row.frame for row in rows]
    times = list(map(seconds_in, texts))
    problems = [
        f"{listed.where(place)}: {text!r} is not a {'time' if timed else 'frame number'}"
        for place, text, time in zip(places, texts, times, strict=True)
        if math.isnan(time)
    ]
    refuse(file, problems, f"Give times in seconds. {UNCHANGED}")
    return times, timed

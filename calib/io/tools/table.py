"""A list of paths and hashes, whichever program made it."""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from itertools import compress, count
from pathlib import Path, PurePosixPath

from calib.core.media.kinds import KINDS, NOUNS, kind_by_name
from calib.core.media.names import PICTURE_SUFFIXES
from calib.core.metrics.transforms import PLAIN
from calib.core.metrics.videos import imported_frames, seconds_of
from calib.core.recipes.recipe import MAX_BITS, USUAL_BITS, Recipe, maker_of
from calib.core.recipes.registry import recipe_named
from calib.errors import BadInput, RecipeMismatch, warn
from calib.io.dates import read_dates
from calib.io.hash_encodings import Decoded, decode_hashes, round_up
from calib.io.hash_lists import HashList, encoding_of, read_hash_list, seconds_in
from calib.io.problems import NOTHING_IMPORTED, refuse_if_any
from calib.io.tools.terms import Request
from calib.store.imports import Imported
from calib.text.commands import option

_FEWEST_BITS = 16
_NO_HASH = "the table gives no hash"
_STILL_SUFFIXES = PICTURE_SUFFIXES - {".gif", ".apng"}

# Takes off a tool's padding, and so finds the true number of bits.
Unpad = Callable[[Path, Decoded], Decoded]
# The packed hash of each row, or None for an empty cell.
Hashes = Sequence[bytes | None]


def read(request: Request, maker: str = "imported", unpad: Unpad | None = None) -> Imported:
    """Read a list of hashes, which are taken to be `maker`'s unless the request names their recipe.

    A path with several hashes is a video, and those are its frames.
    """
    file = request.file
    named = _claimed_recipe(request.recipe, maker) if request.recipe else None
    listed = read_hash_list(request.table, request.root)
    if not listed.paths and (request.adding or request.table.in_memory):
        return _no_files(named or recipe_named(f"{maker}-{USUAL_BITS}"))
    decoded = decode_hashes(
        file,
        listed.hashes,
        listed.where,
        encoding=request.encoding or encoding_of(request.table),
        bits=named.metric.bits if named else None,
    )
    if unpad:
        decoded = unpad(file, decoded)
    recipe = _recipe_of_width(file, decoded.width, maker=maker, named=named)
    bits = recipe.metric.bits
    size = math.ceil(bits / 8)
    values = [None if value is None else value.to_bytes(size) for value in decoded.values]
    _require_possible(file, listed, values, recipe=recipe)

    is_for_frames = recipe.kind == "video"
    kind = request.kind or (recipe.kind if is_for_frames else None)
    videos = _rows_of_lists(listed)
    hashes = dict(zip(listed.paths, values, strict=True))
    repeats_paths = len(hashes) < len(values)
    if not videos and maker == "imported" and kind != "image" and (kind or repeats_paths):
        videos = _rows_of_videos(listed, values, kind)
    if named:
        _note_unused(file, named, videos=len(videos), paths=len(hashes))
    if repeats_paths:
        _require_one_hash_each(file, listed, values, videos=videos)
    seconds = {}
    for path, places in videos.items():
        frames = {place: value for place in places if (value := values[place])}
        times, are_seconds = _frame_times(file, listed, list(frames))
        fingerprint = imported_frames(list(zip(times, frames.values(), strict=True)), bits=bits)
        del hashes[path]  # the videos come after the pictures
        hashes[path] = fingerprint.tobytes() or None
        if are_seconds and (length := seconds_of(fingerprint)):
            seconds[path] = length

    video_recipe = f"frames-{bits}" if videos else None
    return Imported(
        hashes,
        skip_reason=_NO_HASH,
        recipe=f"imported-{bits}" if is_for_frames else recipe.name,
        video_recipe=recipe.name if is_for_frames else video_recipe,
        kinds=dict.fromkeys(videos, "video"),
        seconds=seconds,
        dates=read_dates(file, listed, videos) if videos else {},
    )


def _no_files(recipe: Recipe) -> Imported:
    """Return an import of nothing, for a library that starts empty."""
    names = {"image": f"imported-{USUAL_BITS}", recipe.kind: recipe.name}
    return Imported({}, _NO_HASH, recipe=names["image"], video_recipe=names.get("video"))


def _claimed_recipe(name: str, maker: str) -> Recipe:
    """Return the recipe of that name, if a list of `maker`'s hashes could come from it."""
    recipe = recipe_named(name)
    if getattr(recipe.metric, "motion", False):
        raise BadInput(f"{recipe.name} hashes motion too, which a table lacks. Try buckets.")
    if not (recipe.metric.bits and recipe.metric.options == PLAIN):
        raise BadInput(
            f"{recipe.name} is not one hash. For embeddings, give {option('from_', 'embeddings')}."
        )
    if maker not in ("imported", maker_of(recipe.name)):
        raise RecipeMismatch(
            f"{recipe.name} is not a recipe of {maker}. Leave {option('recipe')} out."
        )
    return recipe


def _require_possible(file: Path, listed: HashList, values: Hashes, *, recipe: Recipe) -> None:
    """Refuse a hash with a bit that the recipe never sets."""
    if all(recipe.used_bits):
        return
    for place, value in enumerate(values):
        if value and not recipe.could_make(value):
            raise RecipeMismatch(
                f"{file}, {listed.where(place)}: {recipe.name} never gives this hash, so "
                f"another program made it. Import the table without {option('recipe')}."
            )


def _require_one_hash_each(
    file: Path, listed: HashList, values: Hashes, *, videos: Container[str]
) -> None:
    """Refuse a path with different hashes, unless it is among the `videos`."""
    units = "rows" if listed.unit == "row" else "entries"
    numbers = listed.numbers
    first_places: dict[str, int] = {}
    problems = []
    for place, path in enumerate(listed.paths):
        first = first_places.setdefault(path, place)
        if values[first] != values[place] and path not in videos:
            problems.append(
                f"{units} {numbers[first]} and {numbers[place]} give {path!r} different hashes"
            )
    remedy = f"For the frames of videos, add {option('kind', 'video')}. {NOTHING_IMPORTED}"
    refuse_if_any(file, problems, remedy)


def _note_unused(file: Path, named: Recipe, *, videos: int, paths: int) -> None:
    """Warn of the files of the kind that the recipe is not for, and refuse if they are all."""
    counts = {"image": paths - videos, "video": videos}
    [other_kind] = (kind for kind in KINDS if kind != named.kind)
    others = counts[other_kind]
    noun, other_noun = NOUNS[named.kind], NOUNS[other_kind]
    if others == paths:
        raise RecipeMismatch(
            f"{named.name} is a recipe for {noun}, and {file} holds only {other_noun}. Name the "
            f"recipe that made them, such as phash or buckets:phash, or leave {option('recipe')} "
            "out."
        )
    if others:
        warn(
            f"{named.name} is for the {noun}. The {others:,} {other_noun} in {file} have no recipe."
        )


def _recipe_of_width(file: Path, width: int, *, maker: str, named: Recipe | None) -> Recipe:
    """Return the `named` recipe if its hashes have that width, and without one the maker's."""
    if named is None:
        if not _FEWEST_BITS <= width <= MAX_BITS:
            raise BadInput(
                f"The hashes in {file} have {width:,} bits, and calib takes {_FEWEST_BITS} "
                f"to {MAX_BITS:,}. Check that the `hash` column holds perceptual hashes."
            )
        return recipe_named(f"{maker}-{width}")
    if not named.metric.bits <= width <= round_up(named.metric.bits, 8):
        raise RecipeMismatch(
            f"The hashes in {file} have {width:,} bits, so they are not "
            f"{named.name} hashes. Import the table without {option('recipe')}."
        )
    return named


def _rows_of_lists(listed: HashList) -> Mapping[str, list[int]]:
    """Return the places of the rows of each path that was given with a list of hashes."""
    rows = defaultdict(list)
    for place in compress(count(), listed.in_list):
        rows[listed.paths[place]].append(place)
    return rows


def _rows_of_videos(listed: HashList, values: Hashes, kind: str | None) -> Mapping[str, list[int]]:
    """Return the places of the rows of each path whose hashes are frames.

    One hash for a whole video has a distance, as a picture's does, and is kept as one.
    """
    rows = defaultdict(list)
    for place, path in enumerate(listed.paths):
        if PurePosixPath(path).suffix.lower() not in _STILL_SUFFIXES:
            rows[path].append(place)

    def has_frames(path: str) -> bool:
        timed = len({(listed.times[place], listed.frames[place]) for place in rows[path]}) > 1
        differ = len({values[place] for place in rows[path]}) > 1
        return differ and (timed or kind_by_name(path) == "video")

    return dict(rows) if kind or any(map(has_frames, rows)) else {}


def _frame_times(file: Path, listed: HashList, places: Sequence[int]) -> tuple[list[float], bool]:
    """Return each frame's time, and whether those are seconds or give only the order."""
    timed = any(listed.times[place] for place in places)
    texts = [(listed.times if timed else listed.frames)[place] for place in places]
    if not any(texts):
        return list(range(len(places))), False
    times = list(map(seconds_in, texts))
    problems = [
        f"{listed.where(place)}: {text!r} is not a {'time' if timed else 'frame number'}"
        for place, text, time in zip(places, texts, times, strict=True)
        if math.isnan(time)
    ]
    refuse_if_any(file, problems, f"Give times in seconds. {NOTHING_IMPORTED}")
    return times, timed

"""vPDQ, whose two matchers differ.

The Python one counts a repeated frame once, and includes its distance. The C++ one counts every
frame, and leaves its distance out. The form of the hash files tells which is in use.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from calib.core.media.names import MEDIA_SUFFIXES
from calib.core.media.walk import walk
from calib.core.metrics.settings import Direction
from calib.core.metrics.videos import FrameHashes, imported_frames, seconds_of
from calib.core.text_files import parse_json, read_export
from calib.errors import BadInput, RecipeMismatch, warn
from calib.io.hash_lists import seconds_in
from calib.io.tools.terms import Request, Threshold, Tool, ToolSettings, Value
from calib.store.imports import Imported
from calib.text.commands import option

_BITS = 256
_LEAST_QUALITY = 50
_SUFFIXES = (".txt", ".json", ".csv", ".vpdq", ".hash")
_HASH = "(?P<hash>[0-9a-fA-F]{64})"
_SCORE = "(?P<quality>[0-9]{1,3})"
# How each matcher writes a frame, by the name of its recipe.
_FORMS = {
    "vpdq": re.compile(f"{_HASH},{_SCORE},(?P<time>[^,]+)"),
    "vpdq-cpp": re.compile(f"[0-9]+,{_SCORE},{_HASH},(?P<time>[^,]+)"),
}
_REMEDY = (
    "Give a folder with one hash file for each video, named after it, as in clip.mp4.txt. Each "
    'holds lines of frame,quality,hash,time or a JSON list of "hash,quality,time".'
)


class _Frame(NamedTuple):
    time: float
    hash: bytes
    quality: int


def read(request: Request) -> Imported:
    """Read a folder with one hash file for each video."""
    folder = request.file
    files = [path for path in sorted(folder.rglob("*")) if _is_hash_file(path, folder)]
    if not files:
        raise BadInput(f"{folder} is not a folder of vPDQ hash files. {_REMEDY}")
    forms: dict[str, Path] = {}
    hashes = {}
    seconds = {}
    for file in files:
        form, frames = _read_frames(file)
        if frames:
            forms.setdefault(form, file)
        name = file.relative_to(folder).with_suffix("").as_posix()
        if name in hashes:
            raise BadInput(f"{folder} has two hash files for {name}. Keep one.")
        if length := seconds_of(_fingerprint(frames)):
            seconds[name] = length
        if form == "vpdq":  # it keeps the first of equal frames
            frames = list({frame.hash: frame for frame in reversed(frames)}.values())
        good = [frame for frame in frames if frame.quality >= _LEAST_QUALITY]
        hashes[name] = _fingerprint(good).tobytes() or None
    if not forms:
        raise BadInput(f"The files in {folder} hold no hashes. {_REMEDY}")
    if len(forms) > 1:
        raise RecipeMismatch(
            f"{forms['vpdq']} is for vPDQ's Python matcher and {forms['vpdq-cpp']} for its C++ "
            "one, and the two count differently. Import each sort from a folder of its own."
        )
    return Imported(
        hashes,
        skip_reason=f"it has no frame of quality {_LEAST_QUALITY} or more",
        video_recipe=next(iter(forms)),
        kinds=dict.fromkeys(hashes, "video"),
        seconds=seconds,
        library_paths=_find_videos(request.root, hashes),
    )


def settings(rule: Threshold) -> ToolSettings:
    """Give the tolerances and percentages in the terms of the matcher that the hashes are for."""
    if rule.direction is Direction.NEWER:
        raise BadInput(
            "vPDQ's hashes have no dates, so it cannot tell which video is the newer. Export with "
            f"{option('direction', 'larger')} or {option('direction', 'smaller')}."
        )
    percent = round(100 * (rule.cutoff or 0), 9)
    other = percent if rule.direction is Direction.SMALLER else 0.0
    values: dict[str, Value]
    if rule.recipe.name == "vpdq-cpp":
        values = {"distanceTolerance": rule.th + 1, "qualityTolerance": _LEAST_QUALITY}
        values |= {"qMatch": percent, "tMatch": other}
        usage = (
            f"match-hashes-brute QUERY TARGET {rule.th + 1} {_LEAST_QUALITY}. They match when "
            f"qMatch >= {percent:g} and tMatch >= {other:g}."
        )
    else:
        values = {"distance_tolerance": rule.th, "quality_tolerance": _LEAST_QUALITY}
        values |= {"query_match_pct_thresh": percent, "compare_match_pct_thresh": other}
        usage = (
            f"match_VPDQ_hash_brute(query, compared, {_LEAST_QUALITY}, {rule.th}). They match when "
            f"query_match_percent >= {percent:g} and compared_match_percent >= {other:g}."
        )
    if not other:
        usage += " Either video may be the query, so test a pair both ways round."
    return ToolSettings("vpdq", values, usage)


def _fingerprint(frames: list[_Frame]) -> FrameHashes:
    return imported_frames([(frame.time, frame.hash) for frame in frames], bits=_BITS)


def _is_hash_file(path: Path, folder: Path) -> bool:
    hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
    return path.suffix.lower() in _SUFFIXES and not hidden and path.is_file()


def _read_frames(file: Path) -> tuple[str, list[_Frame]]:
    """Return the form of a hash file, and its frames."""
    text = read_export(file, _REMEDY)
    is_json = text.lstrip().startswith("[")
    form = "vpdq" if is_json else "vpdq-cpp"
    unit = "entry" if is_json else "line"
    lines = parse_json(file, text, _REMEDY) if is_json else text.splitlines()
    frames = []
    for number, line in enumerate(lines, 1):
        bare = "".join(str(line).split())
        if not bare:
            continue
        parts = _FORMS[form].fullmatch(bare)
        time = seconds_in(parts["time"]) if parts else math.nan
        if not parts or math.isnan(time):
            raise BadInput(f"{file}, {unit} {number}: {bare[:90]!r} is not a frame. {_REMEDY}")
        frames.append(_Frame(time, bytes.fromhex(parts["hash"]), int(parts["quality"])))
    return form, frames


def _find_videos(root: Path, names: Collection[str]) -> dict[str, str]:
    """Find the video of each hash file whose name leaves out the video's extension.

    vPDQ's own tool names them so, and leaves out the folder too.
    """
    bare = [name for name in names if PurePosixPath(name).suffix.lower() not in MEDIA_SUFFIXES]
    videos = defaultdict(list)
    for found in walk(root) if bare else ():
        if found.kind == "video" and found.path not in names:
            stem = PurePosixPath(found.path).with_suffix("")
            videos[str(stem) if str(stem) in names else stem.name].append(found.path)
    if unclear := [name for name in bare if len(videos[name]) > 1]:
        warn(
            f"{len(unclear):,} hash files, such as {unclear[0]}, could each be of several videos, "
            "so none is shown for them. Put the video's extension in the name."
        )
    return {name: videos[name][0] for name in bare if len(videos[name]) == 1}


TOOL = Tool(
    read,
    settings,
    how_to_import="Import its hash files",
    kinds=("video",),
    self_describing=True,
    has_file_format=True,
)

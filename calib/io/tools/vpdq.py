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
from calib.store.updates import Imported
from calib.text.commands import option

_BITS, _QUALITY = 256, 50
_SUFFIXES = (".txt", ".json", ".csv", ".vpdq", ".hash")
_HASH, _SCORE = "(?P<hash>[0-9a-fA-F]{64})", "(?P<quality>[0-9]{1,3})"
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
    folder = request.file
    files = [p for p in sorted(folder.rglob("*")) if _is_hash_file(p.relative_to(folder), folder)]
    if not files:
        raise BadInput(f"{folder} is not a folder of vPDQ hash files. {_REMEDY}")
    forms: dict[str, Path] = {}
    hashes, seconds = {}, {}
    for file in files:
        form, frames = _frames(file)
        if frames:
            forms.setdefault(form, file)
        if (name := file.relative_to(folder).with_suffix("").as_posix()) in hashes:
            raise BadInput(f"{folder} has two hash files for {name}. Keep one.")
        if length := seconds_of(_hashed(frames)):
            seconds[name] = length
        if form == "vpdq":
            frames = list({frame.hash: frame for frame in reversed(frames)}.values())
        hashes[name] = _hashed([f for f in frames if f.quality >= _QUALITY]).tobytes() or None
    if not forms:
        raise BadInput(f"The files in {folder} hold no hashes. {_REMEDY}")
    if len(forms) > 1:
        raise RecipeMismatch(
            f"{forms['vpdq']} is for vPDQ's Python matcher and {forms['vpdq-cpp']} for its C++ "
            "one, and the two count differently. Import each sort from a folder of its own."
        )
    return Imported(
        hashes,
        f"it has no frame of quality {_QUALITY} or more",
        video_recipe=next(iter(forms)),
        kinds=dict.fromkeys(hashes, "video"),
        seconds=seconds,
        places=_videos_named(request.root, hashes),
    )


def settings(rule: Threshold) -> ToolSettings:
    if rule.direction is Direction.NEWER:
        raise BadInput(
            "vPDQ's hashes have no dates, so it cannot tell which video is the newer. Export with "
            f"{option('direction', 'larger')} or {option('direction', 'smaller')}."
        )
    percent = round(100 * (rule.cutoff or 0), 9)
    other = percent if rule.direction is Direction.SMALLER else 0.0
    both_ways = "" if other else " Either video may be the query, so test a pair both ways round."
    values: dict[str, Value]
    if rule.recipe.name == "vpdq-cpp":
        values = {"distanceTolerance": rule.th + 1, "qualityTolerance": _QUALITY}
        values |= {"qMatch": percent, "tMatch": other}
        usage = (
            f"match-hashes-brute QUERY TARGET {rule.th + 1} {_QUALITY}. They match when qMatch >= "
            f"{percent:g} and tMatch >= {other:g}."
        )
    else:
        values = {"distance_tolerance": rule.th, "quality_tolerance": _QUALITY}
        values |= {"query_match_pct_thresh": percent, "compare_match_pct_thresh": other}
        usage = (
            f"match_VPDQ_hash_brute(query, compared, {_QUALITY}, {rule.th}). They match when "
            f"query_match_percent >= {percent:g} and compared_match_percent >= {other:g}."
        )
    return ToolSettings("vpdq", values, usage + both_ways)


def _hashed(frames: list[_Frame]) -> FrameHashes:
    return imported_frames([(frame.time, frame.hash) for frame in frames], bits=_BITS)


def _is_hash_file(path: Path, folder: Path) -> bool:
    hidden = any(part.startswith(".") for part in path.parts)
    return path.suffix.lower() in _SUFFIXES and not hidden and (folder / path).is_file()


def _frames(file: Path) -> tuple[str, list[_Frame]]:
    text = read_export(file, _REMEDY)
    form, unit = ("vpdq", "entry") if text.lstrip().startswith("[") else ("vpdq-cpp", "line")
    frames = []
    lines = parse_json(file, text, _REMEDY) if form == "vpdq" else text.splitlines()
    for number, line in enumerate(lines, 1):
        if not (bare := "".join(str(line).split())):
            continue
        parts = _FORMS[form].fullmatch(bare)
        if not parts or math.isnan(time := seconds_in(parts["time"])):
            raise BadInput(f"{file}, {unit} {number}: {bare[:90]!r} is not a frame. {_REMEDY}")
        frames.append(_Frame(time, bytes.fromhex(parts["hash"]), int(parts["quality"])))
    return form, frames


def _videos_named(root: Path, names: Collection[str]) -> dict[str, str]:
    """A hash file may leave out its video's extension and folder, as vPDQ's own tool does."""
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
    own_files=True,
)

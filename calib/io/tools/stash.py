"""Stash. Its duplicate checker includes the distance that it is given; its list filter does not."""

import posixpath
from pathlib import PurePosixPath

from calib.core.media.kinds import KINDS
from calib.core.media.names import PICTURE_SUFFIXES
from calib.errors import BadInput, warn
from calib.io.paths import tidy_path
from calib.io.tools.terms import Request, Threshold, Tool, ToolSettings, Value
from calib.store.imports import Imported
from calib.store.other_databases import StashFile, read_stash
from calib.text.commands import NAME, option

_PRESETS = {0: "Exact", 4: "High", 8: "Medium", 10: "Low"}


def read(request: Request) -> Imported:
    """Read Stash's database. It has one hash for a whole video, which compares as a picture's."""
    files = read_stash(request.file)
    pictures = [file for file in files if _is_still(file)]
    videos = [file for file in files if not _is_still(file)]
    chosen = {"image": pictures, "video": videos, None: videos or pictures}[request.kind]
    if not any(isinstance(file.phash, int) for file in chosen):
        raise BadInput(
            f"{request.file} holds no perceptual hashes of {request.kind or 'any'} files. In "
            "Stash, run the Generate task with them switched on."
        )
    if request.kind is None and videos and pictures:
        warn(
            f"Stash compares its {len(pictures):,} images apart from its videos. To calibrate "
            f"those, import again with {option('kind', 'image')} and {option('library', NAME)}."
        )
    hashes: dict[str, bytes | None] = {}
    seconds = {}
    by_path = {tidy_path(posixpath.join(file.folder, file.name)): file for file in chosen}
    for path, file in by_path.items():
        hashes[path] = file.phash.to_bytes(8, signed=True) if isinstance(file.phash, int) else None
        if file.seconds and file.seconds > 0:
            seconds[path] = file.seconds
    skip_reason = "Stash holds a hash that is not a number"
    return Imported(hashes, skip_reason=skip_reason, recipe="stash-64", seconds=seconds)


def settings(rule: Threshold) -> ToolSettings:
    preset = max(distance for distance in _PRESETS if distance <= rule.th)
    values: dict[str, Value] = {
        "address": f"/sceneDuplicateChecker?distance={rule.th}&durationDiff=-1",
        "preset": _PRESETS[preset],
        "distance": rule.th,
        "duration_diff": -1,
        "phash_distance.distance": rule.th + 1,
    }
    usage = (
        "For scenes, put the address after that of your Stash. The checker's own menu has only 0, "
        f"4, 8 and 10; the nearest that is no looser is {_PRESETS[preset]} ({preset}). Images have "
        f"only the pHash filter of a list, which leaves out its end, so give it {rule.th + 1}."
    )
    return ToolSettings("stash", values, usage)


def _is_still(file: StashFile) -> bool:
    return file.seconds is None and PurePosixPath(file.name).suffix.lower() in PICTURE_SUFFIXES


TOOL = Tool(
    read,
    settings,
    how_to_import="Import its database",
    kinds=KINDS,
    self_describing=True,
    has_file_format=True,
)

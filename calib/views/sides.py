"""What the labelling widget shows of each file in a pair."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from calib.errors import UnreadableFile
from calib.media.previews import inline, preview, stills
from calib.media.walk import printable
from calib.pairs.alignment import Track, moments
from calib.pairs.compare import in_threads

Side = dict[str, Any]

_PICTURE_SIDE, _STILL_SIDE, _STRIP_LENGTH = 900, 400, 5


def picture_side(root: Path, name: str) -> Side:
    return _side(name, lambda: {"src": inline(preview(root / name, side=_PICTURE_SIDE), "jpeg")})


def video_sides(root: Path, names: Sequence[str], tracks: Sequence[Track]) -> list[Side]:
    """Two filmstrips whose columns show the same moments, over one timeline."""
    columns, length = moments(tracks, count=_STRIP_LENGTH), max(track.end for track in tracks)

    def side(k: int) -> Side:
        strip = _side(names[k], lambda: {"strip": _strip(root / names[k], tracks[k], columns)})
        return strip | _timeline(tracks[k], length)

    # Each reader silences warnings for the whole process, and two that overlap leave them off.
    with warnings.catch_warnings():
        return list(in_threads(side, range(2)))


def _side(name: str, load: Callable[[], Side]) -> Side:
    try:
        return {"name": printable(name)} | load()
    except UnreadableFile as error:
        return {"name": printable(name), "problem": printable(str(error))}


def _strip(path: Path, track: Track, columns: Sequence[float]) -> list[Side | None]:
    """None stands where the video has not begun, or has ended."""
    playing = [at for at in columns if track.start <= at <= track.end]
    jpegs = stills(path, [at - track.start for at in playing], side=_STILL_SIDE)
    frames = {
        at: {
            "src": inline(jpeg, "jpeg"),
            "time": _clock(at - track.start),
            "found": track.found_at(at),
        }
        for at, jpeg in zip(playing, jpegs, strict=True)
    }
    return [frames.get(at) for at in columns]


def _timeline(track: Track, length: float) -> Side:
    """Where the video plays, and where it is found in the other, as shares of the whole line."""
    return {
        "length": _clock(track.seconds),
        "plays": [track.start / length, track.end / length],
        "found": (track.found_spans() / length).tolist(),
    }


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes}:{tenths / 10:04.1f}"

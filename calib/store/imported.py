"""What an import brings, and where its files lie under the media folder."""

import os
import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

_TRIED = 200


@dataclass(frozen=True)
class Imported:
    """`hashes` has each path as its tool wrote it. A path with no hash is skipped for `lack`.

    The hash of each of the `videos` is a reel. `seconds` has the lengths that are known.
    """

    hashes: Mapping[str, bytes | None]
    lack: str
    recipe: str | None = None
    video_recipe: str | None = None
    videos: Collection[str] = frozenset()
    seconds: Mapping[str, float] = field(default_factory=dict)
    # The paths that are not just the written ones.
    places: Mapping[str, str] = field(default_factory=dict)


def tidy_path(written: str) -> str:
    return posixpath.normpath(written.replace("\\", "/"))


def places_under(root: Path, paths: Collection[str]) -> dict[str, str]:
    """The paths that begin with `root`, relative to it."""
    starts = (f"{folder.as_posix().rstrip('/')}/" for folder in (root, root.resolve()))
    return next(filter(None, (_without(start, paths) for start in starts)), {})


def places_found(root: Path, paths: Collection[str]) -> dict[str, str]:
    """For paths that lead nowhere, because their tool knew `root` by another name."""
    sample = _sample(paths)

    def found(start: str) -> int:
        own = [path.removeprefix(start) for path in sample if path.startswith(start)]
        there = count_present(root, own)
        return there if 2 * there >= len(own) else 0  # a few names may be there by chance

    starts = {path[: cut.end()] for path in sample for cut in re.finditer("/", path)}
    # Of two that find as many, the shorter keeps more of each path.
    best = max(sorted(starts, key=lambda start: (len(start), start)), key=found, default="")
    return _without(best, paths) if found(best) > count_present(root, sample) else {}


def count_present(root: Path, paths: Collection[str]) -> int:
    """Among a sample of the paths."""
    return sum(os.path.lexists(root / path) for path in _sample(paths))


def _sample(paths: Collection[str]) -> list[str]:
    return list(paths)[:: -(-len(paths) // _TRIED) or 1]


def _without(start: str, paths: Collection[str]) -> dict[str, str]:
    """Empty if two files would get one name."""
    places = {path: path.removeprefix(start) for path in paths if path.startswith(start)}
    clash = any(place in paths and place not in places for place in places.values())
    return {} if clash else places

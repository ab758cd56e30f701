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


def places_under(root: Path, paths: Collection[str], *, only_astray: bool) -> dict[str, str]:
    """The paths as they lie under `root`, which their tool may have known by another name.

    With `only_astray`, paths that already lead to their files are left as they are.
    """
    sample = list(paths)[:: -(-len(paths) // _TRIED) or 1]

    def found(start: str) -> int:
        own = (path.removeprefix(start) for path in sample if path.startswith(start))
        return sum(os.path.lexists(root / path) for path in own)

    here = found("")
    own_names = [f"{folder.as_posix().rstrip('/')}/" for folder in (root, root.resolve())]
    start = next((name for name in own_names if any(p.startswith(name) for p in paths)), None)
    if start is None:
        starts = {path[: cut.end()] for path in sample for cut in re.finditer("/", path)}
        # Of two that find as many, the shorter keeps more of each path.
        start = max(sorted(starts, key=lambda name: (len(name), name)), key=found, default="")
        if found(start) <= (here if only_astray or not sample[0].startswith("/") else 0):
            return {}
    elif only_astray:
        return {}
    places = {path: path.removeprefix(start) for path in paths if path.startswith(start)}
    taken = set(paths) - places.keys()
    return places if taken.isdisjoint(places.values()) else {}

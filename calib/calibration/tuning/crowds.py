"""Finds a crowd: one large group of look-alikes or copies, and the place where it lies."""

import glob
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from string import digits

import numpy as np
from numpy.typing import NDArray

from calib.collection.collection import Collection
from calib.store.catalog import Catalog

# A crowd has at least this many items, and this many pairs for each.
_FEWEST_ITEMS = 100
_FEWEST_PAIRS_EACH = 3
# Beyond the customary threshold, chance links unrelated pictures too, but under this share of them.
_CHANCE = 0.002
# So many patterns must leave out this share of a crowd.
_MOST_PATTERNS = 3
_COVERED = 0.8
# A pattern may take one other file with it for each so many of the crowd.
_MEMBERS_PER_OTHER = 4


@dataclass(frozen=True)
class Crowd:
    """A connected group of `size` items, which supplies `share` of some setting's matches.

    `folder` holds nearly all of them, and is empty for the library's top folder. A scan that
    excludes the `patterns` leaves them out, along with what was excluded before. There are no
    patterns if their paths do not tell them from the other files.
    """

    size: int
    noun: str
    share: float
    folder: str
    patterns: tuple[str, ...]
    imported: bool


def dominant_crowd(collection: Collection, setting: int) -> Crowd | None:
    """The group that supplies much of that setting's matches, if it is large and closely knit."""
    frame = collection.frame
    if (group := frame.components.dominant.get(setting)) is None:
        return None
    size = int(group.members.sum())
    pairs = group.share * frame.strata.pairs[setting]
    grid = frame.strata.grid
    loose = not grid.cutoffs and grid.settings[setting].th > grid.scale.customary
    by_chance = loose and pairs < _CHANCE * size**2 / 2
    if size < _FEWEST_ITEMS or pairs < _FEWEST_PAIRS_EACH * size or by_chance:
        return None
    return located(collection, group.members, group.share)


def largest_group(collection: Collection, setting: int) -> Crowd:
    """That setting's largest connected group, whatever holds it together."""
    frame = collection.frame
    groups = frame.components.groups[setting][frame.equal.of]
    return located(collection, groups == np.bincount(groups).argmax())


def located(collection: Collection, members: NDArray[np.bool_], share: float = np.nan) -> Crowd:
    """Describes the crowd of those items, with where they lie."""
    catalog = collection.catalog
    settings = catalog.settings
    paths = catalog.paths_of_items(members)
    folders = _count_folders(paths)
    patterns = _patterns(catalog, paths, folders)
    return Crowd(
        size=int(members.sum()),
        noun=collection.noun,
        share=share,
        folder=_folder(folders, len(paths)),
        patterns=(*settings.selection.excluded, *patterns) if patterns else (),
        imported=settings.imported,
    )


def _count_folders(paths: Sequence[str]) -> Counter[str]:
    """Count the paths under each folder, at any depth. A folder's name ends in a slash."""
    counts = Counter[str]()
    for nearest, count in Counter(path[: path.rfind("/") + 1] for path in paths).items():
        for folder in folders_of(nearest):
            counts[folder] += count
    return counts


def _folder(folders: Counter[str], files: int) -> str:
    """The deepest of the `folders` that holds nearly all the files. It is empty for the root."""
    holding = (folder for folder, count in folders.items() if count >= _COVERED * files)
    return max(holding, key=len, default="").rstrip("/")


def folders_of(path: str) -> Sequence[str]:
    """The folders that a path lies under, from the outermost in, each ending in a slash."""
    return _folders_down_to(path[: path.rfind("/") + 1])


@lru_cache(maxsize=1)  # a crowd's paths come in order, many to a folder
def _folders_down_to(folder: str) -> tuple[str, ...]:
    return tuple(folder[: end + 1] for end, character in enumerate(folder) if character == "/")


def _patterns(catalog: Catalog, paths: Sequence[str], folders: Counter[str]) -> list[str]:
    """A few `folders` or beginnings of names that have most of `paths`, and few other files."""
    # A name of digits alone has its folder as its series.
    counts = {**Counter(map(_series, paths)), **folders}
    other_files = len(catalog.files) - len(paths)

    def gains_of(starts: Iterable[str]) -> dict[str, int]:
        """Keep the starts that take few other files, each with its members less those."""
        gains = {}
        for start in starts:
            members = counts[start]
            others = _count_starting(catalog, start) - members
            if start and others * _MEMBERS_PER_OTHER <= members and 2 * others < other_files:
                gains[start] = members - others
        return gains

    # So few patterns cover enough only if one of them is large, and looking at those is quick.
    enough = _COVERED * len(paths)
    if not gains_of(start for start in counts if counts[start] * _MOST_PATTERNS >= enough):
        return []
    gains = gains_of(counts)
    chosen: list[str] = []
    # Of equals, a folder is plainer than a name, and a deeper folder leaves less to chance.
    for start in sorted(gains, key=lambda start: (-gains[start], start[-1] != "/", -len(start))):
        if not any(start.startswith(other) or other.startswith(start) for other in chosen):
            chosen.append(start)
        if sum(counts[other] for other in chosen) >= enough:
            return [_pattern(catalog, other) for other in chosen]
        if len(chosen) == _MOST_PATTERNS:
            break
    return []


def _series(path: str) -> str:
    """The path up to the number that counts the frames: "day/G001.jpg" gives "day/G"."""
    stem, _, suffix = path.rpartition(".")
    has_suffix = stem and suffix and stem[-1] != "/" and "/" not in suffix
    return (stem if has_suffix else path).rstrip(digits)


def _count_starting(catalog: Catalog, start: str) -> int:
    """The number of the library's paths that begin with `start`."""
    paths = catalog.files.paths
    return bisect_left(paths, start + chr(0x10FFFF)) - bisect_left(paths, start)


def _pattern(catalog: Catalog, start: str) -> str:
    """The pattern that excludes a folder, or the names that begin with `start`."""
    if start.endswith("/"):
        return start.rstrip("/")
    # A pattern matches the end of a path, so a bare name would match in every folder.
    anchored = start if "/" in start else f"{catalog.settings.root.name}/{start}"
    return f"{glob.escape(anchored)}*"

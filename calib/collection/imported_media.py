"""Finds the files behind an imported library's hashes, and tells which have changed."""

import math
import os
from collections.abc import Sequence
from pathlib import Path

from calib.core.media.drives import readable
from calib.core.media.walk import Stamp
from calib.store.catalog import Catalog
from calib.store.media import Medium, read_media

_FILES_SOUGHT = 50


def stamp_of(catalog: Catalog, content: bytes) -> Stamp | None:
    """The size and times of a content's file. None if it cannot be reached."""
    try:
        return Stamp.of((catalog.settings.root / catalog.name(content)).stat())
    except (OSError, ValueError):  # another tool's path may hold anything
        return None


def unchanged_media(catalog: Catalog) -> dict[bytes, Medium]:
    """The record of each file that calib has read, less those that have changed since.

    One that cannot be reached counts as unchanged, since its drive may only be away.
    """
    return {
        content: medium
        for content, medium in read_media(catalog.database).items()
        if content in catalog.items and stamp_of(catalog, content) in (None, medium.stamp)
    }


def sought_paths(catalog: Catalog) -> list[str]:
    """The paths of a few of its hashed files, to tell by where they all are."""
    rows = catalog.files.item_rows
    step = max(math.ceil(rows.size / _FILES_SOUGHT), 1)
    paths: list[str] = catalog.files.paths[rows[::step]].tolist()
    return paths


def has_media(catalog: Catalog) -> bool:
    """Whether most of its files are there, and of the kind that they are compared as."""
    files = map(catalog.file_at, sought := sought_paths(catalog))
    paths = [file.path for file in files if catalog.media_kind(file) == file.kind]
    return 2 * sum(readable(catalog.settings.root, paths)) > len(sought)


def count_in(folders: Sequence[Path], paths: Sequence[str], *, root: Path) -> int:
    """Count the `paths` that lead from `root` to a file in one of the resolved `folders`."""
    there = (path for path, is_there in zip(paths, readable(root, paths), strict=True) if is_there)
    parents = (Path(os.path.realpath((root / path).parent)) for path in there)
    return sum(any(map(parent.is_relative_to, folders)) for parent in parents)

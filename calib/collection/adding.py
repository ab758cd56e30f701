"""Adds uploads to a library, and removes files from it, without reading its other files."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from numbers import Integral
from pathlib import Path
from uuid import UUID

from calib.collection.descriptors import added_prefix
from calib.collection.uploads import Uploads, name_of
from calib.core.paths import PathLike, absolute
from calib.core.recipes.files import Fingerprint
from calib.core.recipes.inputs import Input
from calib.errors import BadInput
from calib.io.paths import listed_path
from calib.store.additions import Addition, holds_kind, save_additions, save_removals
from calib.store.catalog import Catalog
from calib.store.database import Database, Settings
from calib.store.selection import prefix_of
from calib.store.stored_files import read_outline

# What a service knows a file by.
Key = PathLike | int | UUID


def add_uploads(
    database: Database, given: Sequence[Input], keys: Sequence[Key | None]
) -> list[Fingerprint]:
    """Add each upload under its key, or else under its own path. It adds all of them, or none."""
    settings, signatures, no_files = read_outline(database)
    catalog = Catalog(database, settings, no_files, signatures)
    uploads = Uploads(catalog, cache(partial(holds_kind, database)))
    additions = []
    for upload, key in zip(given, keys, strict=True):
        path = None if key is None else _library_path(key, settings)
        made = uploads.fingerprint(upload)
        path = path or _path_of_file(upload, made, settings)
        # Imported pictures go by their hashes alone.
        needs_pixels = not (settings.imported and catalog.recipes[made.kind].takes_verifier)
        addition = Addition(
            path=path,
            made=made,
            size=_size_of(upload, made, in_folder=settings.root / path),
            descriptor_prefix=added_prefix(made.recipe) if needs_pixels else None,
        )
        additions.append(addition)
    save_additions(database, additions)
    # The library dates an upload by when it was added, so the date of its file no longer counts.
    return [replace(addition.made, mtime_ns=None) for addition in additions]


def remove_files(database: Database, keys: Sequence[Key], *, missing_ok: bool) -> int:
    """Take the files with these keys out of the library, and count them."""
    settings = database.settings()
    paths = [_library_path(key, settings) for key in keys]
    return save_removals(database, paths, missing_ok=missing_ok)


def _library_path(key: Key, settings: Settings) -> str:
    """Spell a key as a scan or an import would."""
    if isinstance(key, bool) or not isinstance(key, str | os.PathLike | Integral | UUID):
        raise BadInput(
            f"A file's path in the library is a string, such as 'anna/17.jpg', and not a "
            f"{type(key).__name__}."
        )
    written = os.fspath(key) if isinstance(key, os.PathLike) else str(key)
    try:
        path = listed_path(written.strip() if settings.imported else written, settings.root)
    except ValueError as error:
        raise BadInput(f"{written!r} cannot name a file of the library: {error}.") from error
    if Path(path).is_absolute() and not settings.imported:
        return _within_root(Path(path), settings)
    return path


def _path_of_file(upload: Input, made: Fingerprint, settings: Settings) -> str:
    name = name_of(upload)
    if name is None or not made.content:
        raise BadInput(
            "That upload has no path of its own. Give the name that the library is to know it by, "
            'as in path="anna/17.jpg".'
        )
    return _within_root(absolute(name), settings)


def _within_root(file: Path, settings: Settings) -> str:
    """A file's path from the library's root. One that lies elsewhere keeps its whole path."""
    if not file.is_relative_to(settings.root):
        real = file.parent.resolve() / file.name
        file = real if real.is_relative_to(settings.root) else file
    return prefix_of(file, settings.root).rstrip("/")


def _size_of(upload: Input, made: Fingerprint, *, in_folder: Path) -> int:
    """The bytes of an upload's file, or 0 if they are unknown."""
    if made.content and isinstance(upload, bytes | bytearray):
        return len(upload)
    name = name_of(upload) if made.content else None
    with suppress(OSError):
        return (absolute(name) if name else in_folder).stat().st_size
    return 0

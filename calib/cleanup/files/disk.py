"""What a file is like on its disk now: whether it is there, and what it hangs together with."""

import hashlib
import os
import re
import stat
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from calib.cleanup.files.companions import relatives_of
from calib.collection.showable import path_to_show
from calib.core.media.opening import decoding
from calib.core.media.walk import Stamp
from calib.core.recipes.files import content_of
from calib.errors import UnreadableFile
from calib.store.cache import Cache
from calib.store.catalog import Catalog
from calib.store.file_table import File

# One name in one folder, however it was reached: the folder's and the file's inodes, and the name.
Entry = tuple[int, int, int, str]
# What a file system keeps with a file, such as a file manager's tags and stars: names and values.
Attributes = frozenset[tuple[str, bytes]]

NOT_THERE = "it is not there"

# Permissions, and what the system or a syncing program notes for itself.
_BOILERPLATE = re.compile(
    r"(security|system|btrfs)\..*|user\.DOSATTRIB|(user\.)?com\.dropbox\.(attrs|attributes)"
    r"|com\.apple\.(quarantine|provenance|macl|lastuseddate#PS)"
)


class OnDisk(NamedTuple):
    """A library's file as it is on its disk. `problem` says why it cannot be relied on.

    `entries` are the names that it needs: its own, then any that a symbolic link leads through.
    `names` counts its hard links. `companions`, `namesakes` and `siblings` are its `Relatives`.
    """

    root: Path
    name: str
    problem: str = ""
    entries: tuple[Entry, ...] = ()
    stamp: Stamp = Stamp()
    names: int = 1
    companions: tuple[Path, ...] = ()
    namesakes: tuple[Path, ...] = ()
    siblings: int = 0
    attributes: Attributes = frozenset()

    @property
    def path(self) -> Path:
        """Its whole path. That is made when asked for, since a million would take much memory."""
        return self.root / self.name

    @property
    def link(self) -> bool:
        return len(self.entries) > 1

    @property
    def inode(self) -> tuple[int, int] | None:
        """The device and inode of the bytes that it takes up. A symbolic link has None."""
        return (self.entries[0][0], self.entries[0][2]) if len(self.entries) == 1 else None

    def has_changed(self) -> bool:
        """Whether the file itself has been written to, replaced or taken away since."""
        try:
            return Stamp.of(self.path.stat()) != self.stamp
        except OSError:
            return True

    def needs(self, other: "OnDisk") -> bool:
        """Whether it would be lost with `other`."""
        return bool(other.entries) and other.entries[0] in self.entries


def look_at(catalog: Catalog, file: File) -> OnDisk:
    """Looks a library's file up on its disk. Whatever goes wrong becomes its `problem`."""
    place = catalog.settings.root, file.path
    path = Path(*place)
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return OnDisk(*place, "not a regular file")
        path_to_show(catalog, file)
        relatives = relatives_of(path)
        return OnDisk(
            *place,
            entries=_entries(path),
            stamp=Stamp.of(status),
            names=status.st_nlink,
            companions=relatives.companions,
            namesakes=relatives.namesakes,
            siblings=relatives.siblings,
            attributes=attributes_of(path),
        )
    except (FileNotFoundError, ValueError):  # an imported path may hold anything
        return OnDisk(*place, NOT_THERE)
    except OSError as error:
        return OnDisk(*place, error.strerror or "it cannot be opened")
    except UnreadableFile as error:
        return OnDisk(*place, error.reason)


def absence_test(root: Path) -> Callable[[str], bool]:
    """Makes a test of whether `look_at` would find a path `NOT_THERE`.

    There may be millions, so it does without pathlib and asks only once about a missing folder.
    """
    base = os.fspath(root)

    def is_missing(path: str) -> bool:
        try:
            os.stat(os.path.join(base, path))  # noqa: PTH116, PTH118
        except (OSError, ValueError) as error:
            return isinstance(error, FileNotFoundError | ValueError)
        return False

    lacks_folder = cache(is_missing)
    return lambda path: lacks_folder(path[: path.rfind("/") + 1]) or is_missing(path)


def attributes_of(path: Path) -> Attributes:
    """A file's extended attributes, less the system's. Windows and some drives have none."""
    if sys.platform == "win32":
        return frozenset()
    import xattr

    with suppress(OSError):
        names = [name for name in xattr.listxattr(str(path)) if not _BOILERPLATE.fullmatch(name)]
        return frozenset((name, xattr.getxattr(str(path), name)) for name in names)
    return frozenset()


def freed(files: Iterable[OnDisk]) -> list[int]:
    """The bytes that each frees if they go in turn. Only the last of a file's names frees any."""
    gone = Counter[object]()
    sizes = []
    for file in files:
        gone[file.inode] += 1
        sizes.append(file.stamp.size if file.inode and gone[file.inode] == file.names else 0)
    return sizes


def digest_of(path: Path, cache: Cache) -> str:
    """The digest of the bytes that a file has now. It raises `OSError` if they cannot be read."""

    def compute() -> str:
        with path.open("rb") as file:
            return content_of(file).hex()

    status = path.stat()
    state = os.fsencode(path), status.st_ino, *Stamp.of(status)
    return str(cache.get(hashlib.sha256(repr(state).encode()).digest(), compute))


def content_now(catalog: Catalog, file: File) -> str:
    """The digest of a file that has no `problem`. An imported file's id stands only for its path.

    It raises `UnreadableFile` if that has to be read, and cannot be.
    """
    if not catalog.settings.imported:
        return (file.content or b"").hex()
    with decoding(file.path):
        return digest_of(catalog.settings.root / file.path, catalog.database.cache)


def _entries(path: Path) -> tuple[Entry, ...]:
    """The entry of a path, and then of each that it leads through as a symbolic link."""
    status = os.lstat(path)
    entry = status.st_dev, path.parent.stat().st_ino, status.st_ino, path.name.casefold()
    if stat.S_ISLNK(status.st_mode):
        return entry, *_entries(path.parent / path.readlink())
    return (entry,)

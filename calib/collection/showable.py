"""Which files a person can be shown. The others can be left out of labelling, all at once."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import filterfalse
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from calib.core.media.drives import readable
from calib.core.media.names import MEDIA_SUFFIXES, UNSUPPORTED
from calib.core.media.opening import identify, reading
from calib.core.media.walk import Stamp
from calib.core.recipes.files import content_of
from calib.errors import BadInput, UnreadableFile
from calib.store.catalog import Catalog
from calib.store.file_table import File
from calib.store.updates import leave_out, take_back
from calib.text.commands import FOLDER, option
from calib.text.progress import progress

_ENDING = itemgetter(slice(-max(map(len, UNSUPPORTED)), None))


class Unshowable(NamedTuple):
    """How many of the `files` under `root` are `missing`, or of an `unsupported` format."""

    root: Path
    files: int
    missing: int
    unsupported: int

    @classmethod
    def among(cls, root: Path, paths: Iterable[str]) -> "Unshowable":
        """Count them by their names alone, since an import can hold millions."""
        every = list(paths)
        supported = every
        endings = set(map(_ENDING, every))
        if any(map(_is_unsupported, endings)):  # which is rare
            supported = list(filterfalse(_is_unsupported, every))
        with progress("Looking for the files"):
            missing = len(supported) - sum(readable(root, supported))
        return cls(root, files=len(every), missing=missing, unsupported=len(every) - len(supported))

    @property
    def total(self) -> int:
        return self.missing + self.unsupported

    @property
    def summary(self) -> str:
        causes = {f"not in {self.root}": self.missing, "of an unsupported format": self.unsupported}
        remedy = "The labelling page offers to leave them out."
        if self.missing == self.files:
            remedy = f"To label by eye, import again with {option('root', FOLDER)}."
        listed = ", ".join(f"{count:,} {cause}" for cause, count in causes.items() if count)
        return f"{self.total:,} of the {self.files:,} files cannot be shown: {listed}. {remedy}"


def _is_unsupported(path: str) -> bool:
    return path[path.rfind(".") :].lower() in UNSUPPORTED


def path_to_show(catalog: Catalog, file: File) -> Path:
    """Return where a file can be read, and refuse one that has changed since the scan.

    An answer is stored for the scanned content, so no other may be shown in its place.
    """
    if catalog.fetch:
        # A file that was added as pixels or as a hash has no size.
        has_known_bytes = file.size and not catalog.settings.imported
        return catalog.fetch(file.path, file.content if has_known_bytes else None)
    path = catalog.settings.root / file.path
    if not catalog.settings.imported:
        with reading(path):
            now = Stamp.of(path.stat())
        as_scanned = now == (file.size, file.mtime_ns, file.ctime_ns)
        if not (as_scanned or (now.size == file.size and _content(path, now) == file.content)):
            raise UnreadableFile(str(path), "it has changed since the scan")
    return path


def leave_out_unshowable(catalog: Catalog, failed: Collection[bytes]) -> int:
    """Leaves out the contents that `failed` to show, and all others that plainly would.

    Taking only those that came up would clean the sample, and not the library. Returns how many.
    """
    conditions = {content: _condition(catalog, content) for content in catalog.items}
    unshowable = {
        content: condition or ""
        for content, condition in conditions.items()
        if condition is None or content in failed
    }
    if len(conditions) - len(unshowable) < 2:
        remedy = "scan again"
        if catalog.settings.imported:
            remedy = f"import again with {option('root', FOLDER)}"
        raise BadInput(
            f"Next to none of the files can be shown from {catalog.settings.root}, so nothing was "
            f"left out. Connect their drive, or {remedy}."
        )
    leave_out(catalog.database, unshowable)
    return len(unshowable)


def take_back_changed(catalog: Catalog) -> None:
    """Give the files that were left out another chance, if they have come back or changed."""
    changed = [
        content
        for content, then in catalog.left_out.items()
        if content in catalog.paths and _condition(catalog, content) not in (None, then)
    ]
    if changed:
        take_back(catalog.database, changed)


def _condition(catalog: Catalog, content: bytes) -> str | None:
    """Return a text that changes with a content's file, or None if it cannot be shown.

    That is judged without decoding it.
    """
    if catalog.fetch:  # asking would fetch the whole library
        return ""
    try:
        path = path_to_show(catalog, catalog.files_of(content)[0])
        with reading(path) as file:
            if path.suffix.lower() not in MEDIA_SUFFIXES:
                identify(file)
            return str(tuple(Stamp.of(path.stat())))
    except UnreadableFile:
        return None


@lru_cache(maxsize=1024)
def _content(path: Path, _stamp: Stamp) -> bytes:
    """Hash a file's bytes. The stamp is part of the cache's key."""
    with reading(path) as file:
        return content_of(file)

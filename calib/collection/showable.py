"""Which files a person can be shown. The others can be left out of labelling, all at once."""

from collections.abc import Collection, Iterable
from functools import lru_cache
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


class Unshowable(NamedTuple):
    """Of the `files` under `root`, some are `missing`, and some of an `unsupported` format."""

    root: Path
    files: int
    missing: int
    unsupported: int

    @classmethod
    def among(cls, root: Path, paths: Iterable[str]) -> "Unshowable":
        """By name alone, since an import can hold millions."""
        every = list(paths)
        supported = [path for path in every if path[path.rfind(".") :].lower() not in UNSUPPORTED]
        with progress("Looking for the files"):
            missing = len(supported) - sum(readable(root, supported))
        return cls(root, len(every), missing, len(every) - len(supported))

    @property
    def total(self) -> int:
        return self.missing + self.unsupported

    @property
    def summary(self) -> str:
        causes = {f"not in {self.root}": self.missing, "of an unsupported format": self.unsupported}
        way_on = "The labelling page offers to leave them out."
        if self.missing == self.files:
            way_on = f"To label by eye, import again with {option('root', FOLDER)}."
        return (
            f"{self.total:,} of the {self.files:,} files cannot be shown: "
            + ", ".join(f"{count:,} {cause}" for cause, count in causes.items() if count)
            + f". {way_on}"
        )


def path_to_show(catalog: Catalog, file: File) -> Path:
    """An answer is stored for the scanned content, so no other may be shown in its place."""
    if catalog.fetch:
        return catalog.fetch(file.path, None if catalog.settings.imported else file.content)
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
        content: condition
        for content, (showable, condition) in conditions.items()
        if not showable or content in failed
    }
    if len(conditions) - len(unshowable) < 2:
        way_on = "scan again"
        if catalog.settings.imported:
            way_on = f"import again with {option('root', FOLDER)}"
        raise BadInput(
            f"Next to none of the files can be shown from {catalog.settings.root}, so nothing was "
            f"left out. Connect their drive, or {way_on}."
        )
    leave_out(catalog.database, unshowable)
    return len(unshowable)


def take_back_changed(catalog: Catalog) -> None:
    """A file that was left out gets another chance once it has come back or changed."""
    changed = [
        content
        for content, then in catalog.left_out.items()
        if content in catalog.paths and (now := _condition(catalog, content))[0] and now[1] != then
    ]
    if changed:
        take_back(catalog.database, changed)


def _condition(catalog: Catalog, content: bytes) -> tuple[bool, str]:
    """Whether its file looks showable without decoding it, and a text that changes with it."""
    if catalog.fetch:  # asking would fetch the whole library
        return True, ""
    try:
        path = path_to_show(catalog, catalog.files_of(content)[0])
        with reading(path) as file:
            if path.suffix.lower() not in MEDIA_SUFFIXES:
                identify(file)
            return True, str(tuple(Stamp.of(path.stat())))
    except UnreadableFile:
        return False, ""


@lru_cache(maxsize=1024)
def _content(path: Path, _stamp: Stamp) -> bytes:
    with reading(path) as file:
        return content_of(file)

"""The reference folders that a user names with `--prefer`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from calib.core.paths import PathLike, absolute
from calib.errors import BadInput
from calib.store.catalog import Catalog

PREFERRED = "in the reference folder"

Folders = PathLike | Sequence[PathLike] | None


@dataclass(frozen=True)
class Reference:
    """The reference folders.

    Each of the `prefixes` is an absolute path that ends in a separator.
    """

    prefixes: tuple[str, ...] = ()

    @classmethod
    def of(cls, catalog: Catalog, given: Folders) -> "Reference":
        """Finds the `given` folders. A relative one is sought from here, and from the library's."""
        folders = [given] if isinstance(given, str | os.PathLike) else given or []
        return cls(tuple(prefix for folder in folders for prefix in _prefixes(catalog, folder)))

    def has(self, path: PathLike) -> bool:
        return bool(self.prefixes) and os.path.normpath(path).startswith(self.prefixes)


def _prefixes(catalog: Catalog, folder: PathLike) -> list[str]:
    """Those spellings of a folder under which the library has files."""
    root = catalog.settings.root
    places = [absolute(folder), absolute(root / Path(folder).expanduser())]
    spellings = dict.fromkeys(
        str(spelling).rstrip(os.sep) + os.sep
        for place in places
        for spelling in (place, place.resolve())
    )

    def holds_files(prefix: str) -> bool:
        paths = (os.path.join(root, file.path) for file in catalog.files)  # noqa: PTH118
        return any(map(Reference((prefix,)).has, paths))

    holding = list(filter(holds_files, spellings))
    if not holding:
        raise BadInput(
            f"The reference folder {os.fspath(folder)} holds none of the library's files. Give a "
            f"folder inside {root}, or scan a folder that has both."
        )
    return holding

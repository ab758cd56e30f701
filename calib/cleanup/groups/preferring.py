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
    """Each of the `prefixes` is a folder's absolute path, with a separator at its end."""

    prefixes: tuple[str, ...] = ()

    @classmethod
    def of(cls, catalog: Catalog, given: Folders) -> "Reference":
        """A relative folder is sought from the working folder, and from the library's."""
        folders = [given] if isinstance(given, str | os.PathLike) else given or []
        return cls(tuple(prefix for folder in folders for prefix in _prefixes(catalog, folder)))

    def has(self, path: PathLike) -> bool:
        return bool(self.prefixes) and os.path.normpath(path).startswith(self.prefixes)


def _prefixes(catalog: Catalog, folder: PathLike) -> list[str]:
    root = catalog.settings.root
    places = [absolute(folder), absolute(root / Path(folder).expanduser())]
    spellings = dict.fromkeys(
        f"{own}".rstrip(os.sep) + os.sep for p in places for own in (p, p.resolve())
    )
    holding = [
        prefix
        for prefix in spellings
        if any(Reference((prefix,)).has(os.path.join(root, file.path)) for file in catalog.files)  # noqa: PTH118
    ]
    if not holding:
        raise BadInput(
            f"The reference folder {os.fspath(folder)} holds none of the library's files. Give a "
            f"folder inside {root}, or scan a folder that has both."
        )
    return holding

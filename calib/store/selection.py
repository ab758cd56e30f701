"""Which files a library takes in, and which of their pairs it is about.

A prefix is a folder as the library's paths begin with it: "train/", or "" for the root itself.
"""

import json
from pathlib import Path
from typing import NamedTuple

from calib.core.between import Between


class Selection(NamedTuple):
    """The `folders` that are scanned, as prefixes, less what an `excluded` pattern matches."""

    folders: tuple[str, ...] = ("",)
    excluded: tuple[str, ...] = ()
    between: Between | None = None

    @classmethod
    def from_json(cls, text: str) -> "Selection":
        stored = json.loads(text)
        return cls(
            folders=tuple(stored.get("folders", [""])),
            excluded=tuple(stored.get("excluded", ())),
            between=Between.of(stored.get("between")),
        )

    def to_json(self) -> str:
        return json.dumps(self._asdict())


def prefix_of(folder: Path, root: Path) -> str:
    """The prefix of a folder. One outside `root`, as on another drive, keeps its whole path."""
    if folder == root:
        return ""
    inside = folder.relative_to(root) if folder.is_relative_to(root) else folder
    return f"{inside.as_posix().rstrip('/')}/"

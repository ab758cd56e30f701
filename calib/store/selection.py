"""Which files a library takes in, and which of their pairs it is about.

A prefix is a folder as the library's paths begin with it: "train/", or "" for the root itself.
"""

import hashlib
import json
import os
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from calib.text.wording import printable

# An item's sides are these bits. One whose files lie under both folders has both.
FIRST, SECOND, BOTH = 1, 2, 3


class Between(NamedTuple):
    """The pairs with one file under each of two prefixes. An outer one is the rest."""

    first: str
    second: str

    @classmethod
    def of(cls, stored: Any) -> "Between | None":
        """From a store or a config. None unless it is a list of two folders."""
        if not (isinstance(stored, list | tuple) and [*map(type, stored)] == [str, str]):
            return None
        return cls(*(f"{own.rstrip('/')}/" * (own not in ("", ".")) for own in stored))

    def side(self, path: str) -> int:
        """0 for a file under neither."""
        first, second = path.startswith(self.first), path.startswith(self.second)
        if first and second:
            return FIRST if len(self.first) > len(self.second) else SECOND
        return FIRST * first + SECOND * second

    @property
    def names(self) -> list[str]:
        return [own.rstrip("/") or "." for own in self]

    @property
    def key(self) -> str:
        """The same either way round."""
        return hashlib.sha256(b"\0".join(map(os.fsencode, sorted(self)))).hexdigest()[:16]

    @property
    def options(self) -> str:
        return f" --between {shlex.join(self.names)}"

    def __str__(self) -> str:
        return printable(f"between {' and '.join(self.names)}")


class Selection(NamedTuple):
    """The `folders` that are scanned, as prefixes, less what an `excluded` pattern matches."""

    folders: tuple[str, ...] = ("",)
    excluded: tuple[str, ...] = ()
    between: Between | None = None

    @classmethod
    def from_json(cls, text: str) -> "Selection":
        stored = json.loads(text)
        lists = tuple(stored.get("folders", [""])), tuple(stored.get("excluded", ()))
        return cls(*lists, Between.of(stored.get("between")))

    def to_json(self) -> str:
        return json.dumps(self._asdict())


def prefix_of(folder: Path, root: Path) -> str:
    """A folder outside `root`, as on another drive of Windows, keeps its whole path."""
    if folder == root:
        return ""
    inside = folder.relative_to(root) if folder.is_relative_to(root) else folder
    return f"{inside.as_posix().rstrip('/')}/"

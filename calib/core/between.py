"""A limit of a library's pairs to those that join two of its folders.

A prefix is a folder as the library's paths begin with it: "train/", or "" for the root itself.
"""

import hashlib
import os
from typing import Any, NamedTuple

from calib.text.commands import audience
from calib.text.wording import printable

# An item's sides are these bits. One whose files lie under both folders has both.
FIRST, SECOND, BOTH = 1, 2, 3


class Between(NamedTuple):
    """The pairs with one file under each of two prefixes.

    If one folder lies inside the other, the outer one stands for the rest of its files.
    """

    first: str
    second: str

    @classmethod
    def of(cls, stored: Any) -> "Between | None":
        """Reads the value of a store or a config. It gives None unless that is two folders."""
        if not isinstance(stored, list | tuple) or list(map(type, stored)) != [str, str]:
            return None
        return cls(*map(_as_prefix, stored))

    def side(self, path: str) -> int:
        """Which folder a file lies under: FIRST, SECOND, or 0 for neither."""
        under_first = path.startswith(self.first)
        under_second = path.startswith(self.second)
        if under_first and under_second:
            return FIRST if len(self.first) > len(self.second) else SECOND
        if under_first:
            return FIRST
        return SECOND if under_second else 0

    @property
    def names(self) -> list[str]:
        """The two folders as a user writes them."""
        return [prefix.rstrip("/") or "." for prefix in self]

    @property
    def key(self) -> str:
        """A short digest of the two folders, which is the same either way round."""
        return hashlib.sha256(b"\0".join(map(os.fsencode, sorted(self)))).hexdigest()[:16]

    def __str__(self) -> str:
        if audience().shared:
            return "between two folders"
        return printable(f"between {' and '.join(self.names)}")


def _as_prefix(folder: str) -> str:
    return "" if folder in ("", ".") else f"{folder.rstrip('/')}/"

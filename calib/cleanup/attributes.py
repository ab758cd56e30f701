"""Reads what a file system keeps with a file, such as a file manager's tags and stars."""

import re
import sys
from contextlib import suppress
from pathlib import Path

# By name, with its value.
Attributes = frozenset[tuple[str, bytes]]

# Permissions, and what the system or a syncing program notes for itself.
_BOILERPLATE = re.compile(
    r"(security|system|btrfs)\..*|user\.DOSATTRIB|(user\.)?com\.dropbox\.(attrs|attributes)"
    r"|com\.apple\.(quarantine|provenance|macl|lastuseddate#PS)"
)


def attributes_of(path: Path) -> Attributes:
    """Its extended attributes, less the system's own. Windows and some drives have none."""
    if sys.platform == "win32":
        return frozenset()
    import xattr

    with suppress(OSError):
        names = [name for name in xattr.listxattr(str(path)) if not _BOILERPLATE.fullmatch(name)]
        return frozenset((name, xattr.getxattr(str(path), name)) for name in names)
    return frozenset()

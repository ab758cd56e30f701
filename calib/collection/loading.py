"""Fetches the files that are not on this machine, for a person to look at."""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from threading import Lock

from calib.core.media.names import MEDIA_SUFFIXES
from calib.errors import UnreadableFile

Loader = Callable[[str], bytes]

# The oldest files are deleted beyond this size, as long as that many remain.
_MOST_BYTES = 1_000_000_000
_FEWEST_FILES = 8


class Fetched:
    """Keeps the latest files in a temporary folder, which goes with it. Any thread may ask."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._folder = TemporaryDirectory(prefix="calib-")
        self._sizes: dict[Path, int] = {}  # in the order of their last use
        self._lock = Lock()

    def path(self, name: str, content: bytes | None) -> Path:
        """Return a local copy of a file. If a `content` is given, the bytes must be those."""
        stem = hashlib.sha256(os.fsencode(name)).hexdigest()
        suffix = PurePosixPath(name).suffix.lower()
        path = Path(self._folder.name, stem + suffix if suffix in MEDIA_SUFFIXES else stem)
        with self._lock:  # a user's loader need not be safe in threads
            if path not in self._sizes:
                self._sizes[path] = path.write_bytes(self._load(name, content))
            self._sizes[path] = self._sizes.pop(path)
            while len(self._sizes) > _FEWEST_FILES and sum(self._sizes.values()) > _MOST_BYTES:
                oldest = next(iter(self._sizes))
                oldest.unlink(missing_ok=True)
                del self._sizes[oldest]
        return path

    def _load(self, name: str, content: bytes | None) -> bytes:
        try:
            # The store keeps an address with one slash after its scheme.
            data = memoryview(self._loader(re.sub(r"^(\w{2,}):/", r"\1://", name))).tobytes()
        except Exception as error:  # whatever the user's code raises
            raise UnreadableFile(name, f"the loader gave no bytes ({error!r})") from error
        if content and hashlib.sha256(data).digest() != content:
            raise UnreadableFile(name, "the loader gave other bytes than were scanned")
        return data

"""Remembers that a large store was found sound, and that nothing but calib has changed it since."""

import json
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from calib.store.cache import Cache

# A smaller store is checked and read in no time.
SMALLEST_STAMPED = 8_000_000
# A failing disk changes no dates.
_TRUSTED_SECONDS = 86_400
_CACHE_KEY = b"seal"


class IntegrityCheck(NamedTuple):
    """A check that the store passed at `time`, since which only calib has written to it.

    The random `token` and the store's revision therefore identify its files.
    """

    token: str
    time: float

    @classmethod
    def now(cls) -> "IntegrityCheck":
        return cls(secrets.token_hex(16), time.time())

    @property
    def is_recent(self) -> bool:
        return 0 <= time.time() - self.time < _TRUSTED_SECONDS


class IntegrityStamp:
    """Keeps a store's last check in the cache, with the file's size, times and inode.

    Another program's write makes the stamp invalid, and so does a copy or a restored backup.
    """

    def __init__(self, store: Path, cache: Cache) -> None:
        self._store = store
        self._cache = cache

    @property
    def is_needed(self) -> bool:
        """Whether the store is large enough to get one."""
        return self._file_state() is not None

    def read(self) -> IntegrityCheck | None:
        """Return the last check if it still holds. The caller must hold a lock on the store."""
        state = self._file_state()
        stamp = self._cache.blob(_CACHE_KEY) if state else None
        if not stamp:
            return None
        stamped_state, *check = json.loads(stamp)
        return IntegrityCheck(*check) if stamped_state == state else None

    def renew(self, check: IntegrityCheck) -> None:
        """Record that the check holds for the store as it is now."""
        if state := self._file_state():
            self._cache.put_blob(_CACHE_KEY, json.dumps([state, *check]).encode())

    def _file_state(self) -> list[int] | None:
        """Return what any write would change, or None for a store that is small or missing."""
        with suppress(OSError):
            status = self._store.stat()
            if status.st_size >= SMALLEST_STAMPED:
                return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        return None

"""Remembers that a large store was found sound, and that nothing but calib has changed it since."""

import json
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from calib.store.cache import Cache

# A smaller store is checked and read in no time.
SMALLEST_SEALED = 8_000_000
# A failing disk changes no dates.
_TRUSTED_SECONDS = 86_400
_KEY = b"seal"


class Check(NamedTuple):
    """Only calib has written to the store since it was checked at that `time`.

    So the `token` and the store's revision together stand for its files.
    """

    token: str
    time: float

    @classmethod
    def now(cls) -> "Check":
        return cls(secrets.token_hex(16), time.time())

    @property
    def is_recent(self) -> bool:
        return 0 <= time.time() - self.time < _TRUSTED_SECONDS


class Seal:
    """Any other write breaks it, and so does a copy or a restored backup."""

    def __init__(self, store: Path, cache: Cache) -> None:
        self._store, self._cache = store, cache

    @property
    def is_needed(self) -> bool:
        return self._stamp() is not None

    def read(self) -> Check | None:
        """None if it is broken. The caller must hold a lock on the store."""
        if (stamp := self._stamp()) and (sealed := self._cache.blob(_KEY)):
            then, *check = json.loads(sealed)
            return Check(*check) if then == stamp else None
        return None

    def renew(self, check: Check) -> None:
        if stamp := self._stamp():
            self._cache.put_blob(_KEY, json.dumps([stamp, *check]).encode())

    def _stamp(self) -> list[int] | None:
        with suppress(OSError):
            if (status := self._store.stat()).st_size >= SMALLEST_SEALED:
                return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        return None

"""The descriptors of a library's pictures. A scan makes them, or else their first use does."""

import hashlib
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from calib.collection.unread import note_unread
from calib.core.recipes.files import describe_file
from calib.core.recipes.recipe import Recipe
from calib.core.verifiers.pixels.comparison import comparisons_name
from calib.errors import UnreadableFile
from calib.execution.batch import Alive, Job
from calib.execution.executor import Executor
from calib.store.catalog import Catalog

# Fewer files than this are read sooner than a worker process starts.
_FEW_FILES = 40


class Descriptors:
    """Gives each picture's descriptor, from the cache or from its file. Any thread may ask.

    `unread` has the paths that gave none, with the reasons.
    """

    def __init__(self, catalog: Catalog, recipe: Recipe, executor: Executor) -> None:
        self._catalog = catalog
        self._executor = executor
        self._job = Job(catalog.settings.root, [], _describe)
        self._prefix = key_prefix(recipe.name, catalog.signatures.get(recipe.name) or None)
        self._cache = catalog.database.cache
        self.unread: dict[str, str] = {}

    def prepare(self, contents: Iterable[bytes]) -> None:
        """Reads the descriptors that the cache lacks side by side, with a progress bar."""
        catalog = self._catalog
        self.unread = {}
        paths = [catalog.name(content) for content in contents if not self._is_cached(content)]
        if len(paths) > _FEW_FILES and not catalog.settings.imported:
            with closing(self._job.run(paths, self._executor, "Reading pictures")) as outcomes:
                for path, outcome in outcomes:
                    self._accept(path, outcome)

    def of(self, content: bytes) -> bytes | None:
        """The descriptor of that content. None if none of its files can be read."""
        return self._cached(content) or self._read(content)

    def report_unread(self, *, tried: int) -> None:
        """Warns of the files that could not be read, and raises if they were most of them."""
        unread = self.unread
        self.unread = {}
        note_unread(unread, tried, self._catalog.settings.root, "comparison of pixels")

    def _is_cached(self, content: bytes) -> bool:
        return self._cache.has(self._prefix + content)

    def _cached(self, content: bytes) -> bytes | None:
        return self._cache.blob(self._prefix + content)

    def _read(self, content: bytes) -> bytes | None:
        """Reads the first of its identical files that gives a descriptor."""
        for path in self._catalog.paths[content]:
            if path in self.unread:
                continue
            if descriptor := self._accept(path, self._job(path, lambda: None)):
                return descriptor
        return None

    def _accept(self, path: str, outcome: tuple[bytes, bytes] | UnreadableFile) -> bytes | None:
        """Caches and gives the descriptor that was read, or notes why there is none."""
        if isinstance(outcome, UnreadableFile):
            self.unread[path] = outcome.reason
            return None
        content, descriptor = outcome
        if self._catalog.settings.imported:  # its id does not follow the file, so no cache
            return descriptor
        if content != self._catalog.file_at(path).content:
            self.unread[path] = "it has changed since the scan"
            return None
        self._cache.put_blob(self._prefix + content, descriptor)
        return descriptor


def key_prefix(recipe: str, signature: str | None) -> bytes:
    """What comes before a content id, in the cache's key for its descriptor."""
    made_by = comparisons_name(recipe, signature)
    return hashlib.sha256(made_by.encode(errors="replace")).digest()[:8]


def _describe(job: Job[Any], path: str, alive: Alive) -> tuple[bytes, bytes]:
    return describe_file(job.root / path, alive)

"""The descriptors of a library's pictures. Each is read when first needed, and then cached."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

from calib.collection.unread import note_unread
from calib.core.recipes.files import describe_file
from calib.core.recipes.recipe import Recipe
from calib.errors import UnreadableFile
from calib.execution.batch import Alive, Job
from calib.execution.executor import Executor
from calib.store.catalog import Catalog

# Raised with any change to what a descriptor holds.
_METHOD = 1
# Fewer files than this are read sooner than a worker process starts.
_FEW_FILES = 40


class Descriptors:
    """Any thread may ask. `unread` has the paths that gave none, with the reasons."""

    def __init__(self, catalog: Catalog, recipe: Recipe, executor: Executor) -> None:
        self._catalog, self._executor = catalog, executor
        self._job = Job(catalog.settings.root, [], partial(_describe, recipe=recipe))
        made_by = f"{_METHOD} {recipe.name} {catalog.signatures.get(recipe.name)}"
        self._prefix = hashlib.sha256(made_by.encode(errors="replace")).digest()[:8]
        self._cache = catalog.database.cache
        self.unread: dict[str, str] = {}

    def prepare(self, contents: Iterable[bytes]) -> None:
        """Reads those that the cache lacks side by side, with a progress bar."""
        catalog, self.unread = self._catalog, {}
        paths = [catalog.name(c) for c in contents if self._cache.blob(self._prefix + c) is None]
        if len(paths) > _FEW_FILES and not catalog.settings.imported:
            with closing(self._job.run(paths, self._executor, "Reading pictures")) as outcomes:
                for path, outcome in outcomes:
                    self._take(path, outcome)

    def of(self, content: bytes) -> bytes | None:
        cached = self._cache.blob(self._prefix + content)
        return cached or next(filter(None, self._read_each(content)), None)

    def report_unread(self, *, tried: int) -> None:
        """Warns of the files that could not be read, and raises if they were most of them."""
        unread = self.unread
        self.unread = {}
        note_unread(unread, tried, self._catalog.settings.root, "comparison of pixels")

    def _read_each(self, content: bytes) -> Iterator[bytes | None]:
        """Any of its identical files will do."""
        for path in self._catalog.paths[content]:
            if path not in self.unread:
                yield self._take(path, self._job(path, lambda: None))

    def _take(self, path: str, outcome: tuple[bytes, bytes] | UnreadableFile) -> bytes | None:
        content = self._catalog.file_at(path).content or b""
        if isinstance(outcome, UnreadableFile):
            self.unread[path] = outcome.reason
        elif self._catalog.settings.imported:  # its id does not follow the file, so no cache
            return outcome[1]
        elif outcome[0] != content:
            self.unread[path] = "it has changed since the scan"
        else:
            self._cache.put_blob(self._prefix + content, outcome[1])
            return outcome[1]
        return None


def _describe(job: Job[Any], path: str, alive: Alive, *, recipe: Recipe) -> tuple[bytes, bytes]:
    return describe_file(job.root / path, recipe, alive)

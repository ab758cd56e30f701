"""The descriptors of a library's files. A scan makes them, or else their first use does."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import cached_property, partial
from typing import Any

from calib.collection.imported_media import unchanged_media
from calib.collection.unread import note_unread
from calib.core.media.kinds import NOUNS
from calib.core.recipes.files import Fingerprint, describe_file
from calib.core.recipes.recipe import Recipe
from calib.core.recipes.registry import recipe_named
from calib.core.verifiers.pixels.comparison import comparisons_name
from calib.errors import UnreadableFile, warn
from calib.execution.batch import Alive, Job
from calib.execution.executor import Executor
from calib.store.additions import read_added_descriptor, read_origins
from calib.store.catalog import Catalog
from calib.store.database import Database
from calib.store.media import Medium
from calib.text.wording import count_of

# No more files than this are read sooner than a worker process starts.
_FEW_FILES = {"image": 40, "video": 0}


class Descriptors:
    """Gives each file's descriptor, from the cache, the store or its file. Any thread may ask.

    `unread` has the paths that gave none, with the reasons.
    """

    def __init__(self, catalog: Catalog, recipe: Recipe, executor: Executor) -> None:
        self._catalog = catalog
        self._executor = executor
        self._kind = recipe.kind
        self._job = Job(catalog.settings.root, [], partial(_describe, recipe=recipe.name))
        self._prefix = _key_prefix(recipe.name, catalog.signatures.get(recipe.name) or None)
        self._added_prefix = added_prefix(recipe.name)
        self._cache = catalog.database.cache
        self.unread: dict[str, str] = {}

    def versions(self, contents: Sequence[bytes]) -> Sequence[bytes]:
        """For each content, an id that changes with the bytes of its file."""
        if not self._catalog.settings.imported:
            return contents
        return [hashlib.sha256(each + (self._digest(each) or b"")).digest() for each in contents]

    def prepare(self, contents: Iterable[bytes]) -> None:
        """Reads the descriptors that the cache lacks side by side, with a progress bar."""
        catalog = self._catalog
        self.unread = {}
        paths = [catalog.name(content) for content in contents if self._is_lacking(content)]
        if paths:  # the store has those of added files
            origins = read_origins(catalog.database, paths)
            paths = [path for path, is_added in origins.items() if not is_added]
        if len(paths) > _FEW_FILES[self._kind]:
            step = f"Reading {NOUNS[self._kind]}"
            with closing(self._job.run(paths, self._executor, step)) as outcomes:
                for path, outcome in outcomes:
                    self._accept(path, outcome)

    def of(self, content: bytes) -> bytes | None:
        """The descriptor of that content. None if none of its files can be read."""
        return self._cached(content) or self._as_added(content) or self._read(content)

    def report_unread(self, *, tried: int) -> None:
        """Warns of the files that could not be read, and raises if they were most of them.

        One that has been removed meanwhile is no trouble, and one that was added needs no file.
        """
        reasons = self.unread
        self.unread = {}
        origins = read_origins(self._catalog.database, list(reasons)) if reasons else {}
        unread = {path: reasons[path] for path, is_added in origins.items() if not is_added}
        note_unread(unread, tried, self._catalog.settings.root, "comparison of pixels")
        if added := origins.keys() - unread.keys():
            warn(
                f"The comparison of pixels leaves out {count_of(len(added), 'added file')}, such "
                f"as {min(added)}, whose pixels the library lacks. Add the file itself."
            )

    def _digest(self, content: bytes) -> bytes | None:
        """The SHA-256 that a content's descriptor is cached under.

        An imported file has none until it is scanned, since its id does not follow its bytes.
        """
        if not self._catalog.settings.imported:
            return content
        return self._media[content].digest if content in self._media else None

    @cached_property
    def _media(self) -> dict[bytes, Medium]:
        return unchanged_media(self._catalog)

    def _is_lacking(self, content: bytes) -> bool:
        """Whether the cache could hold its descriptor, and does not."""
        digest = self._digest(content)
        return digest is not None and not self._cache.has(self._prefix + digest)

    def _cached(self, content: bytes) -> bytes | None:
        digest = self._digest(content)
        return digest and self._cache.blob(self._prefix + digest)

    def _as_added(self, content: bytes) -> bytes | None:
        catalog = self._catalog
        key = self._added_prefix + content
        return read_added_descriptor(catalog.database, catalog.paths[content], key)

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
        expected = self._digest(self._catalog.file_at(path).content or b"")
        if expected is None:
            return descriptor
        if content != expected:
            self.unread[path] = "it has changed since the scan"
            return None
        self._cache.put_blob(self._prefix + content, descriptor)
        return descriptor


def keep_descriptor(database: Database, made: Fingerprint, signature: str | None) -> None:
    """Cache a fingerprint's descriptor, if it has one, so that its file is not decoded again."""
    if made.descriptor:
        database.cache.put_blob(_key_prefix(made.recipe, signature) + made.content, made.descriptor)


def added_prefix(recipe: str) -> bytes:
    """What comes before a content id, in the store's key for an added file's descriptor."""
    return _key_prefix(recipe, None)


def _key_prefix(recipe: str, signature: str | None) -> bytes:
    """What comes before a content id, in the cache's key for its descriptor."""
    made_by = comparisons_name(recipe, signature)
    return hashlib.sha256(made_by.encode(errors="replace")).digest()[:8]


def _describe(job: Job[Any], path: str, alive: Alive, *, recipe: str) -> tuple[bytes, bytes]:
    return describe_file(job.root / path, alive, recipe=recipe_named(recipe))

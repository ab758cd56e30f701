"""Searches a library whose files keep coming and going, without reading or indexing it again.

The library is held in parts, each with its own index: the files as they were first read, and then
each batch of changes. A part hides what the earlier ones have at its paths. Parts of a like size
are merged, the large ones in the background, so that there are only a few at any time.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock, Thread
from typing import NamedTuple

import numpy as np

from calib.collection.collection import Collection
from calib.collection.snapshot import Snapshot, Snapshots
from calib.core.media.kinds import KINDS, Kind
from calib.core.metrics.settings import Direction
from calib.core.recipes.files import Fingerprint
from calib.core.rules.rule import Rule
from calib.errors import CalibError
from calib.store.catalog import Catalog
from calib.store.file_table import File, Objects
from calib.store.stored_files import read_changes

# A part is merged with all the later ones once it is no more than so many times their size.
_GROWTH = 4
# A lookup waits for the merging of up to so many files.
_MERGED_AT_ONCE = 16
_NEWEST = np.iinfo(np.int64).max


class Match(NamedTuple):
    """A file that matches a query. Its `measures` are those that the rule's matcher names."""

    file: File
    measures: list[float]


@dataclass(eq=False)
class _Part:
    """Some files, and the paths at which it hides the earlier parts'. The first hides none."""

    snapshot: Snapshot
    hides: frozenset[str] = frozenset()
    merging: Thread | None = None
    _collections: dict[object, Collection] = field(default_factory=dict)

    @property
    def catalog(self) -> Catalog:
        return self.snapshot.catalog

    @property
    def size(self) -> int:
        return max(len(self.catalog.files), len(self.hides))

    @property
    def is_being_merged(self) -> bool:
        return bool(self.merging and self.merging.is_alive())

    @cached_property
    def paths_by_kind(self) -> dict[Kind, Objects]:
        """The paths of the files that something could match."""
        files = self.catalog.files
        usable = ~files.with_status("skipped")
        return {kind: files.paths[usable & files.of_kind(kind)] for kind in KINDS}

    def matches(self, rule: Rule, new: Fingerprint) -> list[Match]:
        """Its files that match. Under the direction newer, they go by the larger share."""
        collection = self._under(rule)
        catalog = collection.catalog
        found = {}
        if new.hash and catalog.items:
            items, measures = collection.index.query(new, rule.setting)
            contents = (catalog.contents[item] for item in items.tolist())
            found = dict(zip(contents, measures.tolist(), strict=True))
        if new.content in catalog.paths:
            found[new.content] = list(collection.matcher.measures.values())
        return [
            Match(file, values)
            for content, values in found.items()
            for file in catalog.files_of(content)
        ]

    def _under(self, rule: Rule) -> Collection:
        form = rule.kind, rule.direction, rule.weights, rule.patches
        if form not in self._collections:
            if rule.direction is Direction.NEWER:
                rule = replace(rule, direction=Direction.LARGER)
            self._collections[form] = self.snapshot.under(rule)
        return self._collections[form]


class View(NamedTuple):
    """The library at one `revision`. It was last read whole at the revision `read_at`."""

    parts: Sequence[_Part]
    revision: int
    read_at: int

    @property
    def latest(self) -> Catalog:
        """A catalog with the library's settings. It has only some of the files."""
        return self.parts[-1].catalog

    @property
    def size(self) -> int:
        """About how many files the library has."""
        return sum(len(part.catalog.files) for part in self.parts)

    def holds(self, kind: Kind) -> bool:
        """Whether the library has any file of that kind that something could match."""
        return any(
            not self._is_hidden(path, place)
            for place, part in enumerate(self.parts)
            for path in part.paths_by_kind[kind]
        )

    def matches(self, rule: Rule, new: Fingerprint) -> list[Match]:
        found = [
            match
            for place, part in enumerate(self.parts)
            for match in part.matches(rule, new)
            if not self._is_hidden(match.file.path, place)
        ]
        return list(_by_date(found, rule, new)) if rule.direction is Direction.NEWER else found

    def _is_hidden(self, path: str, place: int) -> bool:
        return any(path in later.hides for later in self.parts[place + 1 :])


class LiveSearch:
    """Follows a library's store for its lookups. Any thread may use it."""

    def __init__(self, current: Snapshots) -> None:
        self._current = current
        self._view: View | None = None
        self._updating = Lock()
        self._searching = Lock()  # an index is built at its first query, and once is enough
        self._last_queries: dict[Kind, tuple[Rule, Fingerprint]] = {}

    def view(self, revision: int) -> View:
        """The library at the store's `revision` or later. It refuses an unfinished scan."""
        with self._updating:
            if self._view is None or self._view.revision != revision:
                self._view = self._with_changes(self._view) or self._read_whole()
                self._merge_latest(self._view)
            return self._view

    def matches(self, view: View, rule: Rule, new: Fingerprint) -> list[Match]:
        """The files that match a new one, in no order."""
        with self._searching:
            found = view.matches(rule, new)
            if new.hash:
                self._last_queries[new.kind] = rule, new
        return found

    def _read_whole(self) -> View:
        snapshot = self._current.finished().whole
        revision = snapshot.catalog.settings.revision
        return View([_Part(snapshot)], revision, read_at=revision)

    def _with_changes(self, view: View | None) -> View | None:
        """A view with one more part. None if the store has changed in other ways too."""
        changes = view and read_changes(self._current.database, view.revision)
        if not (view and changes):
            return None
        if not changes.paths:  # another thread has taken them in
            return view
        catalog = replace(view.latest, settings=changes.settings, files=changes.files)
        part = _Part(self._snapshot_of(catalog), frozenset(changes.paths))
        return View([*view.parts, part], changes.settings.revision, view.read_at)

    def _merge_latest(self, view: View) -> None:
        merged: list[_Part] = []
        size = 0
        for part in reversed(view.parts):
            if part.is_being_merged or (merged and part.size > _GROWTH * size):
                break
            merged.insert(0, part)
            size += part.size
        if len(merged) < 2:
            return
        is_whole = len(merged) == len(view.parts)
        if size <= _MERGED_AT_ONCE:
            self._put(self._joined(merged, is_whole=is_whole), in_place_of=merged)
            return
        thread = Thread(target=self._merge_and_index, args=(merged, is_whole), daemon=True)
        for part in merged:
            part.merging = thread
        thread.start()

    def _merge_and_index(self, parts: Sequence[_Part], is_whole: bool) -> None:
        """Merge some parts, and repeat the last lookups there, so that none waits for its index."""
        joined = self._joined(parts, is_whole=is_whole)
        joined.paths_by_kind  # noqa: B018 - it is cached
        for rule, new in list(self._last_queries.values()):
            with suppress(CalibError):  # the next lookup meets the same trouble, and tells of it
                joined.matches(rule, new)
        with self._updating:
            self._put(joined, in_place_of=parts)

    def _joined(self, parts: Sequence[_Part], *, is_whole: bool) -> _Part:
        *earlier, last = parts
        files, hides = last.catalog.files, last.hides
        for part in reversed(earlier):
            files = part.catalog.files.updated(list(hides), files)
            hides |= part.hides
        snapshot = self._snapshot_of(replace(last.catalog, files=files))
        return _Part(snapshot, frozenset() if is_whole else hides)

    def _put(self, joined: _Part, *, in_place_of: Sequence[_Part]) -> None:
        view = self._view
        if view and in_place_of[0] in view.parts:  # or else the library was read again meanwhile
            start = view.parts.index(in_place_of[0])
            parts = [*view.parts[:start], joined, *view.parts[start + len(in_place_of) :]]
            self._view = view._replace(parts=parts)

    def _snapshot_of(self, catalog: Catalog) -> Snapshot:
        # The cache is for the whole library, whose searches a part's would take the place of.
        return Snapshot(catalog, cached=False)


def _by_date(found: Sequence[Match], rule: Rule, new: Fingerprint) -> Iterator[Match]:
    """Keep the videos that match under the direction newer. A query without a date is newest.

    A content has the date of its oldest file, which may lie in any part.
    """
    dates: dict[bytes | None, int] = {}
    for file, _ in found:
        dates[file.content] = min(file.mtime_ns, dates.get(file.content, _NEWEST))
    date = _NEWEST if new.mtime_ns is None else new.mtime_ns
    for file, (_, *shares) in found:
        ages = np.array([[date, dates[file.content]]])
        similarity = rule.direction.similarity(np.reshape(shares, (1, 2, 1)), ages).item()
        if similarity >= rule.line:
            yield Match(file, [similarity, *shares])

"""A library's collections at one moment, and as the store has them now."""

from dataclasses import replace
from functools import cached_property
from typing import cast

from calib.collection.collection import Collection
from calib.collection.loading import Fetched, Loader
from calib.core.between import Between
from calib.core.media.kinds import KINDS, Kind, kind_named
from calib.core.metrics.settings import Direction
from calib.core.recipes.recipe import with_patches
from calib.core.recipes.suggestions import leaving_imported
from calib.core.rules.rule import Rule
from calib.errors import BadInput, NotApplicable, StoreError
from calib.execution.executor import LOCAL, Executor
from calib.search.protocols import Pair
from calib.search.video.alignment import Track
from calib.search.video.index import VideoIndex
from calib.store.catalog import Catalog, read_catalog
from calib.store.changes import has_any_changed, only_logged_since
from calib.store.database import Database
from calib.store.label_store import StoredLabels
from calib.store.stored_files import read_changes
from calib.text.commands import NUMBER, command, option


class Snapshot:
    """Hands out a catalog's collections, by the `kind` and `direction` that a user gave.

    Unless it is `cached`, their searches are neither kept nor looked up.
    """

    def __init__(
        self,
        catalog: Catalog,
        executor: Executor = LOCAL,
        whole: "Snapshot | None" = None,
        *,
        cached: bool = True,
    ) -> None:
        self._cached = cached
        self.catalog, self._executor, self._whole = catalog, executor, whole
        self._limited: dict[Between, Snapshot] = {}
        self._collections: dict[tuple[Kind, Direction], Collection] = {}

    @property
    def whole(self) -> "Snapshot":
        """The snapshot with all the files and pairs."""
        return self._whole or self

    def limited(self, between: Between | None) -> "Snapshot":
        """Restricts the snapshot to `between`, in place of any earlier limit."""
        whole = self.whole
        if between and between not in whole._limited:
            whole._limited[between] = Snapshot(
                whole.catalog.limited(between), self._executor, whole
            )
        return whole._limited[between] if between else whole

    @cached_property
    def to_label(self) -> "Snapshot":
        """The snapshot that samples are drawn from, which lacks the files that cannot be shown."""
        catalog = self.catalog.to_label()
        return self if catalog is self.catalog else Snapshot(catalog, self._executor, self.whole)

    def one(self, kind: str | None, direction: str | None = None) -> Collection:
        """The plain collection of that kind, or of the library's default kind."""
        named = kind_named(kind or self.catalog.default_kind)
        rule = Rule.customary(self.catalog.recipes[named]).adjusted(None, None, direction)
        key = named, rule.direction
        if key not in self._collections:
            collection = Collection(self.catalog, *key, self._executor, cached=self._cached)
            self._collections[key] = collection
        return self._collections[key]

    def under(self, rule: Rule) -> Collection:
        """The collection that the rule applies to, under that rule's verifier."""
        collection = self.one(rule.kind, rule.direction)
        if collection.takes_verifier:
            return collection.under(rule.weights, rule.patches)
        if rule.weights and rule.recipe == collection.recipe.name:
            raise BadInput(
                f"{rule} compares the files themselves, and this library is of imported hashes. "
                f"Give {option('th', NUMBER)} for the hash alone, or "
                f"{leaving_imported(with_patches(rule.recipe, rule.patches), rule.kind)}."
            )
        return collection

    def comparable(self, kind: str | None, direction: str | None) -> Collection:
        collection = self.one(kind, direction)
        if collection.kind not in self.catalog.kinds:
            raise NotApplicable(self._lack(collection))
        collection.require_order()
        return collection

    def _lack(self, collection: Collection) -> str:
        files = f"{command('files')} gives the status of each file."
        if between := self.catalog.between:
            return f"No two different {collection.noun} lie {between}. {files}"
        if not self.catalog.kinds:
            return f"The library has {self.catalog.summary} {files}"
        if not collection.catalog.files:
            return f"The library {collection.library} has no {collection.noun}."
        return f"The library {collection.library} lacks two different {collection.noun}. {files}"

    def each(self, kind: str | None, direction: str | None) -> list[Collection]:
        """The collection that was named, or else all that can be calibrated; never none."""
        kinds = [kind] if kind or not self.catalog.kinds else self.catalog.kinds
        collections = [self.one(name, direction) for name in kinds]
        for collection in collections:
            collection.require_order()
        return collections

    def held(self, kind: str | None = None) -> list[Collection]:
        """The collection that was named, or else all that hold a pair of files; never none."""
        pairable = [
            collection
            for collection in map(self.one, KINDS)
            if len(collection.catalog.paths) > 1 or collection.catalog.copies
        ]
        return [self.one(kind)] if kind or not pairable else pairable

    @property
    def videos(self) -> VideoIndex:
        return cast(VideoIndex, self.one("video").index)

    def tracks(self, pair: Pair) -> list[Track]:
        seconds = [self.catalog.oldest[content].seconds or 0 for content in pair]
        return self.videos.tracks(pair, seconds)


class Snapshots:
    """Keeps a snapshot, with its comparisons, until the store's files or recipes change.

    It is limited by `between`, or else as the library was scanned. With a `source`, it is that
    one's `steady` counterpart.
    """

    def __init__(
        self,
        database: Database,
        executor: Executor,
        between: Between | None = None,
        *,
        source: "Snapshots | None" = None,
    ) -> None:
        self.between = between
        self._source = source
        self._fetched: Fetched | None = None
        self.database, self.executor = database, executor
        self.labels = StoredLabels(database, self._steady_revision)
        self._held: Snapshot | None = None

    @cached_property
    def steady(self) -> "Snapshots":
        """The snapshots for labelling, which would never get on if each upload began it afresh.

        They pass over the files that are added or removed one by one, until told to `catch_up`.
        """
        return Snapshots(self.database, self.executor, self.between, source=self)

    def steady_from_now(self) -> "Snapshots":
        """The `steady` snapshots, caught up with the store, for a labelling that begins."""
        self.steady.catch_up()
        return self.steady

    @property
    def last(self) -> Snapshot:
        """The snapshot as it was last read, which is what a session's question comes from."""
        return self._held or self.now()

    def now(self) -> Snapshot:
        held = self._held
        if held and self._source and only_logged_since(self.database, _revision_of(held)):
            return held
        return self.catch_up()

    def catch_up(self) -> Snapshot:
        """The snapshot with every change that the store has."""
        held = self._held
        if self._source:
            held = self._source.now()
        elif held is None or _revision_of(held) != self.database.revision():
            whole = Snapshot(self._read_since(held), self.executor)
            held = whole.limited(self.between or whole.catalog.settings.selection.between)
        self._held = held
        return held

    def has_changed(self, pair: Pair) -> bool:
        """Whether a file of that pair has been removed or replaced since the `last` snapshot."""
        held = self.last
        paths = [path for content in pair for path in held.catalog.paths.get(content, ())]
        return has_any_changed(self.database, paths, since=_revision_of(held))

    @property
    def is_behind(self) -> bool:
        """Whether the store's files have changed since the `last` snapshot."""
        return _revision_of(self.last) != self.database.revision()

    def load_with(self, loader: Loader) -> None:
        """From now on the views get the files from `loader`."""
        self._fetched, self._held = Fetched(loader), None

    def finished(self) -> Snapshot:
        """The snapshot now. It refuses a library whose scan is running, or was interrupted."""
        snapshot = self.now()
        if pending := snapshot.whole.catalog.pending:
            raise StoreError(
                f"The scan of {snapshot.catalog.settings.place} has {pending:,} files to go, so "
                f"any figure would be about part of the library. Run {command('scan')} to finish "
                "it."
            )
        return snapshot

    def to_label(self, kind: str | None, direction: str | None = None) -> Collection:
        """The collection to sample from. It refuses one that cannot be calibrated."""
        return self.finished().to_label.comparable(kind, direction)

    def _read_since(self, held: Snapshot | None) -> Catalog:
        """Read the catalog. If the store's log tells what `held` lacks, only that is read."""
        if held and (changes := read_changes(self.database, _revision_of(held))):
            before = held.whole.catalog
            files = before.files.updated(changes.paths, changes.files)
            return replace(before, settings=changes.settings, files=files)
        fetch = self._fetched.path if self._fetched else None
        return replace(read_catalog(self.database), fetch=fetch)

    def _steady_revision(self) -> int | None:
        return _revision_of(self._held) if self._source and self._held else None


def _revision_of(snapshot: Snapshot) -> int:
    return snapshot.catalog.settings.revision

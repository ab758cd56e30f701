"""A library's collections as the store has them now."""

from calib.collection.snapshot import Snapshot
from calib.errors import StoreError
from calib.execution.executor import Executor
from calib.store.catalog import read_catalog
from calib.store.database import Database


class Snapshots:
    """Keeps the collections, with their comparisons, until the store's files or recipes change."""

    def __init__(self, database: Database, executor: Executor) -> None:
        self.database, self.executor = database, executor
        self._snapshot: Snapshot | None = None

    @property
    def last(self) -> Snapshot:
        """As they were last read, which is what a session's question comes from."""
        return self._snapshot or self.now()

    def now(self) -> Snapshot:
        held = self._snapshot
        if held is None or held.catalog.settings.revision != self.database.revision():
            held = self._snapshot = Snapshot(read_catalog(self.database), self.executor)
        return held

    def finished(self) -> Snapshot:
        """Refuses a library whose scan is running, or was interrupted."""
        snapshot = self.now()
        if pending := snapshot.catalog.pending:
            raise StoreError(
                f"The scan of {snapshot.catalog.settings.root} has {pending:,} files to go, so any "
                "figure would be about part of the library. Run `calib scan` on that folder to "
                "finish it."
            )
        return snapshot

    def to_label(self) -> Snapshot:
        return self.finished().to_label

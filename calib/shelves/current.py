"""A library's shelves as the store has them now."""

from calib.errors import StoreError
from calib.pairs.crews import Crew
from calib.shelves import Shelves
from calib.storage.catalog import read_catalog
from calib.storage.database import Database


class CurrentShelves:
    """Keeps the shelves, with their comparisons, until the store's files or recipes change."""

    def __init__(self, database: Database, crew: Crew) -> None:
        self.database, self.crew = database, crew
        self._shelves: Shelves | None = None

    @property
    def last(self) -> Shelves:
        """As they were last read, which is what a session's question comes from."""
        return self._shelves or self.now()

    def now(self) -> Shelves:
        held = self._shelves
        if held is None or held.catalog.settings.revision != self.database.revision():
            held = self._shelves = Shelves(read_catalog(self.database), self.crew)
        return held

    def finished(self) -> Shelves:
        """Refuses a library whose scan is running, or was interrupted."""
        shelves = self.now()
        if pending := shelves.catalog.pending:
            raise StoreError(
                f"The scan of {shelves.catalog.settings.root} has {pending:,} files to go, so any "
                "figure would be about part of the library. Run `calib scan` on that folder to "
                "finish it."
            )
        return shelves

    def to_label(self) -> Shelves:
        return self.finished().to_label

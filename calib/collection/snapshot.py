"""A collection is a library's files of one kind at one moment, with their comparisons.

`Pictures` and `Videos` answer the same questions, so that the rest of calib need not ask which
it has. The costly comparisons are made on first use.
"""

from functools import cached_property

from calib.collection.pictures import Pictures
from calib.collection.videos import Videos
from calib.errors import BadInput
from calib.execution.executor import LOCAL, Executor
from calib.labelling.labels import Pair
from calib.media.walk import KINDS, kind_named
from calib.search.directions import Direction
from calib.search.video.alignment import Track
from calib.store.catalog import Catalog

__all__ = ["Collection", "Pictures", "Snapshot", "Videos"]

Collection = Pictures | Videos


class Snapshot:
    """Hands out a catalog's collections, by the `kind` and `direction` that a user gave."""

    def __init__(self, catalog: Catalog, executor: Executor = LOCAL) -> None:
        self.catalog, self._executor = catalog, executor
        self._videos: dict[Direction, Videos] = {}

    @cached_property
    def to_label(self) -> "Snapshot":
        """Those that samples are drawn from: without the files that could not be shown."""
        catalog = self.catalog.to_label()
        return self if catalog is self.catalog else Snapshot(catalog, self._executor)

    def one(self, kind: str | None, direction: str | None = None) -> Collection:
        towards = Direction.named(direction)
        if kind_named(kind or self.catalog.default_kind) == "image":
            return self._pictures
        return self._videos_towards(towards)

    def comparable(self, kind: str | None, direction: str | None) -> Collection:
        collection = self.one(kind, direction)
        if collection.kind not in self.catalog.kinds:
            lack = f" It lacks two different {collection.noun}." * bool(self.catalog.kinds)
            raise BadInput(
                f"The library has {self.catalog.summary}{lack} `calib files` gives the status of "
                "each file."
            )
        return collection

    def each(self, kind: str | None, direction: str | None) -> list[Collection]:
        """The collection that was named, or else all that can be calibrated; never none."""
        kinds = [kind] if kind or not self.catalog.kinds else self.catalog.kinds
        return [self.one(name, direction) for name in kinds]

    def held(self, kind: str | None = None) -> list[Collection]:
        """The collection that was named, or else all that hold a pair of files; never none."""
        pairable = [
            collection
            for collection in map(self.one, KINDS)
            if len(collection.catalog.paths) > 1 or collection.catalog.copies
        ]
        return [self.one(kind)] if kind or not pairable else pairable

    def tracks(self, pair: Pair) -> list[Track]:
        return self._videos_towards(Direction.LARGER).tracks(pair)

    def sound(self, pair: Pair) -> str:
        return self._videos_towards(Direction.LARGER).sound(pair)

    def _videos_towards(self, direction: Direction) -> Videos:
        if direction not in self._videos:
            self._videos[direction] = Videos(self.catalog, direction, self._executor)
        return self._videos[direction]

    @cached_property
    def _pictures(self) -> Pictures:
        return Pictures(self.catalog, self._executor)

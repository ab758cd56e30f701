"""A shelf is a library's files of one kind at one moment, with their comparisons.

`Pictures` and `Videos` answer the same questions, so that the rest of calib need not ask which
it has. The costly comparisons are made on first use.
"""

from functools import cached_property

from calib.calibration.labels import Pair
from calib.errors import BadInput
from calib.media.walk import KINDS, kind_named
from calib.pairs.alignment import Track
from calib.pairs.crews import LOCAL, Crew
from calib.pairs.directions import Direction
from calib.shelves.pictures import Pictures
from calib.shelves.videos import Videos
from calib.storage.catalog import Catalog

__all__ = ["Pictures", "Shelf", "Shelves", "Videos"]

Shelf = Pictures | Videos


class Shelves:
    """Hands out a catalog's shelves, by the `kind` and `direction` that a user gave."""

    def __init__(self, catalog: Catalog, crew: Crew = LOCAL) -> None:
        self.catalog, self._crew = catalog, crew
        self._videos: dict[Direction, Videos] = {}

    @cached_property
    def to_label(self) -> "Shelves":
        """Those that samples are drawn from: without the files that could not be shown."""
        catalog = self.catalog.to_label()
        return self if catalog is self.catalog else Shelves(catalog, self._crew)

    def one(self, kind: str | None, direction: str | None = None) -> Shelf:
        towards = Direction.named(direction)
        if kind_named(kind or self.catalog.default_kind) == "image":
            return self._pictures
        return self._videos_towards(towards)

    def comparable(self, kind: str | None, direction: str | None) -> Shelf:
        shelf = self.one(kind, direction)
        if shelf.kind not in self.catalog.kinds:
            lack = f" It lacks two different {shelf.noun}." * bool(self.catalog.kinds)
            raise BadInput(
                f"The library has {self.catalog.summary}{lack} `calib files` gives the status of "
                "each file."
            )
        return shelf

    def each(self, kind: str | None, direction: str | None) -> list[Shelf]:
        """The shelf that was named, or else all that can be calibrated; never none."""
        kinds = [kind] if kind or not self.catalog.kinds else self.catalog.kinds
        return [self.one(name, direction) for name in kinds]

    def held(self, kind: str | None = None) -> list[Shelf]:
        """The shelf that was named, or else all that hold a pair of files; never none."""
        pairable = [
            shelf
            for shelf in map(self.one, KINDS)
            if len(shelf.catalog.paths) > 1 or shelf.catalog.copies
        ]
        return [self.one(kind)] if kind or not pairable else pairable

    def tracks(self, pair: Pair) -> list[Track]:
        return self._videos_towards(Direction.LARGER).tracks(pair)

    def sound(self, pair: Pair) -> str:
        return self._videos_towards(Direction.LARGER).sound(pair)

    def _videos_towards(self, direction: Direction) -> Videos:
        if direction not in self._videos:
            self._videos[direction] = Videos(self.catalog, direction, self._crew)
        return self._videos[direction]

    @cached_property
    def _pictures(self) -> Pictures:
        return Pictures(self.catalog, self._crew)

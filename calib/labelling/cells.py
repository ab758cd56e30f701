"""What one place on a contact sheet can show, and in which forms."""

from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple, Protocol

from calib.search.protocols import Pair

if TYPE_CHECKING:  # it loads Pillow
    from calib.core.media.synthetic.movement import Movement

# A filmstrip shows so many moments of each video.
MOMENTS = 4


class Form(StrEnum):
    """How a sheet shows its pairs. They all have one form, so that no decoy stands out by it."""

    THUMBNAILS = "thumbnails"
    # The two are aligned, and the part that differs most is magnified beside them.
    CLOSE_UPS = "close-ups"
    # The same moments of two videos, with such a close-up of one of them.
    FILMSTRIPS = "filmstrips"

    @property
    def cells(self) -> int:
        """How many of this form fit in a laptop's window."""
        return _CELLS[self]

    @property
    def first_decoys(self) -> int:
        """The decoys on a sheet, until its person has passed the test of attention."""
        return 3 if self is Form.FILMSTRIPS else 4

    def shows(self, needed: "Form | None") -> bool:
        """Whether it will do for a pair that needs that form."""
        return needed is self or (self, needed) == (Form.CLOSE_UPS, Form.THUMBNAILS)


_CELLS = {Form.THUMBNAILS: 16, Form.CLOSE_UPS: 12, Form.FILMSTRIPS: 6}


class Decoy(NamedTuple):
    """One of the library's files, beside a copy of it in which one part has moved."""

    content: bytes
    movement: "Movement"
    moved_first: bool


Cell = Pair | Decoy


class Thumbnails(Protocol):
    """Says what a sheet can show of a library."""

    def form(self, pair: Pair) -> Form | None:
        """The plainest form that would show a difference between the two. None if none would."""

    def is_suspect(self, pair: Pair) -> bool:
        """Whether the two files seem to be two shots of one scene."""

    def decoy(self, number: int, form: Form, like: Pair) -> Decoy | None:
        """A decoy that could pass for such a pair. It is always the same one, or None."""

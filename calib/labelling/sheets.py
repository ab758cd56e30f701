"""Lays a session's questions out as screens: a contact sheet where it can, and else one pair.

An unmarked pair counts as same, so a sheet also holds decoys, which differ as little as two shots
of one scene do. Its answers wait until their author has been seen to find those.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from itertools import islice
from random import Random
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

from calib.labelling.labels import Label
from calib.labelling.session import Session, Task
from calib.search.protocols import Pair
from calib.stats.decoys import Attention, Check

if TYPE_CHECKING:  # it loads Pillow
    from calib.core.media.synthetic.movement import Movement

SIZE = 12
# Until a person has passed the test of attention, a sheet has this many decoys.
_DECOYS_AT_FIRST = 4
# Afterwards it has one of these numbers.
_DECOYS_LATER = (0, 1, 1, 2)
# Fewer pairs than this are asked singly.
_FEWEST_PAIRS = 3
# A job of fewer questions is too short for the sheets that it takes to pass.
_SHORTEST_JOB = 30
# A sheet is filled from this many of the coming questions.
_REACH = 2 * SIZE
# The pictures of this many further pairs are read ahead.
_PREPARED = SIZE


class Decoy(NamedTuple):
    """One of the library's pictures, beside a copy of it in which one part has moved."""

    content: bytes
    movement: "Movement"
    moved_first: bool


# What one place on a sheet shows.
Cell = Pair | Decoy


class SheetRecord(NamedTuple):
    """A person's sheets: their `checks`, and the answers that are `waiting` to count.

    `missed` has the pairs of anyone's sheets on which a decoy was missed.
    """

    checks: Sequence[Check]
    waiting: Mapping[Pair, Label]
    missed: Set[Pair]


class Thumbnails(Protocol):
    """Says what a sheet can show of a library."""

    def suffice(self, pair: Pair) -> bool:
        """Whether thumbnails would show any difference between the two files."""

    def decoy(self, number: int) -> Decoy | None:
        """The decoy with that number, which is always the same one. None if there is none."""


@runtime_checkable
class Foreseeing(Protocol):
    """A task whose questions can be asked out of turn."""

    def ahead(self, supposed: Mapping[Pair, Label]) -> Iterator[Pair]:
        """The likely questions from now on, if those pairs have the `supposed` labels."""


class Screen(NamedTuple):
    """What is shown at one time: a pair, nothing, or a `sheet` of pairs and decoys."""

    pairs: Sequence[Cell] = ()
    sheet: bool = False
    following: Sequence[Pair] = ()  # likely to come next

    @property
    def questions(self) -> list[Pair]:
        return [pair for pair in self.pairs if not isinstance(pair, Decoy)]

    @property
    def decoys(self) -> list[Decoy]:
        return [pair for pair in self.pairs if isinstance(pair, Decoy)]


class Screens:
    """Gives the screens of a session, one after another.

    Without `thumbnails`, or unless sheets are `wanted`, every screen is one pair. Someone who has
    failed the decoys gets sheets again only by `switch`.
    """

    def __init__(
        self,
        session: Session[Task],
        read_record: Callable[[str], SheetRecord],
        thumbnails: Callable[[], Thumbnails] | None,
        *,
        wanted: bool = True,
    ) -> None:
        self.session = session
        self._read_record = read_record
        self._thumbnails = thumbnails
        self.offered = thumbnails is not None
        self.record = read_record(session.by)
        self.wanted = wanted and self.offered and not self.attention.failed
        self._screen = Screen()
        self._screen_key: object = None  # the state that `_screen` was laid out for

    @property
    def attention(self) -> Attention:
        return Attention.of(self.record.checks)

    @property
    def current(self) -> Screen:
        """The screen to show now."""
        key = self.session.state_key, self.wanted
        if key != self._screen_key:
            self.record = self._read_record(self.session.by)
            self._screen = self._lay_out()
            self._screen_key = key
        return self._screen

    def switch(self) -> None:
        """Turns sheets on or off."""
        self.wanted = self.offered and not self.wanted

    def prepare(self, screen: Screen) -> list[Cell]:
        """Reads what the next sheet would need, and gives its likely pairs. Safe in any thread."""
        if not (self.wanted and self._thumbnails):
            return []
        thumbnails = self._thumbnails()
        pairs = islice(filter(thumbnails.suffice, screen.following), _PREPARED)
        decoys = self._decoys(thumbnails, 2 * _DECOYS_AT_FIRST) if screen.sheet else []
        return [*pairs, *decoys]

    def confirm(self, screen: Screen, marks: Mapping[Cell, Label]) -> Check | None:
        """Answers a sheet. None if someone else has answered one of its pairs first."""
        labels = {pair: marks.get(pair, Label.SAME) for pair in screen.questions}
        missed = sum(marks.get(decoy, Label.SAME) is Label.SAME for decoy in screen.decoys)
        check = Check(len(screen.decoys), missed)
        if not self.session.answer_sheet(labels, check):
            return None
        if missed and Attention.of([*self.record.checks, check]).failed:
            self.wanted = False
        return check

    def _lay_out(self) -> Screen:
        question = self.session.question
        if question is None:
            return Screen()
        return self._sheet_for(question) or Screen([question], following=self.session.upcoming())

    def _sheet_for(self, question: Pair) -> Screen | None:
        """A sheet that begins at that question. None if it has to be asked singly."""
        task = self.session.task
        if not (self.wanted and self._thumbnails and isinstance(task, Foreseeing)):
            return None
        was_undone = question != task.question
        is_second_look = self.session.answer_to(question) is not None
        if was_undone or is_second_look:
            return None
        thumbnails = self._thumbnails()
        waiting = self.record.waiting
        if question not in waiting and not self._suits_a_sheet(thumbnails, question):
            return None
        coming = list(islice(task.ahead(waiting), _REACH + _PREPARED))
        return self._sheet_from(thumbnails, coming)

    def _sheet_from(self, thumbnails: Thumbnails, coming: Sequence[Pair]) -> Screen | None:
        """A sheet of the first suitable pairs, with decoys. None if either are too few."""
        allowance = self.session.allowance
        passed = self.attention.passed
        job = min(len(coming), allowance) + len(self.record.waiting)
        if not passed and job < _SHORTEST_JOB:
            return None
        rng = Random(len(self.record.checks))
        decoy_count = rng.choice(_DECOYS_LATER) if passed else _DECOYS_AT_FIRST
        suitable = (pair for pair in coming[:_REACH] if self._suits_a_sheet(thumbnails, pair))
        pairs = list(islice(suitable, min(SIZE - decoy_count, allowance)))
        if len(pairs) < _FEWEST_PAIRS:
            return None
        decoys = self._decoys(thumbnails, decoy_count)
        if len(decoys) < decoy_count:
            return None
        following = [pair for pair in coming if pair not in pairs]
        cells: list[Cell] = [*pairs, *decoys]
        rng.shuffle(cells)
        return Screen(cells, sheet=True, following=following)

    def _suits_a_sheet(self, thumbnails: Thumbnails, pair: Pair) -> bool:
        return pair not in self.record.missed and thumbnails.suffice(pair)

    def _decoys(self, thumbnails: Thumbnails, count: int) -> list[Decoy]:
        """The next decoys that this person has not been given, up to `count` different ones."""
        used = sum(check.decoys for check in self.record.checks)
        decoys = map(thumbnails.decoy, range(used, used + count))
        return list(dict.fromkeys(decoy for decoy in decoys if decoy))

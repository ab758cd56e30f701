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
# Until a person has passed, a sheet has this many decoys. Afterwards it has one of these numbers.
_DECOYS_AT_FIRST, _DECOYS = 4, (0, 1, 1, 2)
# Fewer pairs are asked singly. So is a job too short for the sheets that it takes to pass.
_FEWEST_PAIRS, _SHORTEST_JOB = 3, 30
# A sheet is filled from this many of the coming questions, and so many more are prepared.
_REACH, _PREPARED = 2 * SIZE, SIZE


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
    def suffice(self, pair: Pair) -> bool:
        """Whether they would show any difference between the two."""

    def decoy(self, number: int) -> Decoy | None:
        """The same one for the same number, or None if there is none."""


@runtime_checkable
class Foreseeing(Protocol):
    """A task whose questions can be asked out of turn."""

    def ahead(self, supposed: Mapping[Pair, Label]) -> Iterator[Pair]:
        """The likely questions from now on, if those pairs have the `supposed` labels."""


class Screen(NamedTuple):
    """One pair, or none. On a `sheet` there are several, and some of them are decoys."""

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
    """Without `thumbnails`, or unless sheets are `wanted`, every screen is one pair.

    Someone who has failed the decoys gets sheets again only by `switch`.
    """

    def __init__(
        self,
        session: Session[Task],
        read_record: Callable[[str], SheetRecord],
        thumbnails: Callable[[], Thumbnails] | None,
        *,
        wanted: bool = True,
    ) -> None:
        self.session, self._read_record, self._thumbnails = session, read_record, thumbnails
        self.offered, self.record = thumbnails is not None, read_record(session.by)
        self.wanted = wanted and self.offered and not self.attention.failed
        self._laid_out: tuple[object, Screen] = None, Screen()

    @property
    def attention(self) -> Attention:
        return Attention.of(self.record.checks)

    @property
    def current(self) -> Screen:
        if self._laid_out[0] != (moment := (self.session.moment, self.wanted)):
            self.record = self._read_record(self.session.by)
            self._laid_out = moment, self._lay_out()
        return self._laid_out[1]

    def switch(self) -> None:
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
        if not self.session.answer_sheet(labels, check := Check(len(screen.decoys), missed)):
            return None
        if missed and Attention.of([*self.record.checks, check]).failed:
            self.wanted = False
        return check

    def _lay_out(self) -> Screen:
        session, task = self.session, self.session.task
        if (question := session.question) is None:
            return Screen()
        plain = question == task.question and session.answer_to(question) is None
        if self.wanted and self._thumbnails and plain and isinstance(task, Foreseeing):
            thumbnails, waiting = self._thumbnails(), self.record.waiting
            if question in waiting or self._fits(thumbnails, question):
                coming = list(islice(task.ahead(waiting), _REACH + _PREPARED))
                if sheet := self._sheet(thumbnails, coming):
                    return sheet
        return Screen([question], following=session.upcoming())

    def _sheet(self, thumbnails: Thumbnails, coming: Sequence[Pair]) -> Screen | None:
        rng, passed = Random(len(self.record.checks)), self.attention.passed
        count = rng.choice(_DECOYS) if passed else _DECOYS_AT_FIRST
        job = min(len(coming), self.session.allowance) + len(self.record.waiting)
        if not passed and job < _SHORTEST_JOB:
            return None
        fitting = (pair for pair in coming[:_REACH] if self._fits(thumbnails, pair))
        pairs = list(islice(fitting, min(SIZE - count, self.session.allowance)))
        if len(pairs) < _FEWEST_PAIRS or len(decoys := self._decoys(thumbnails, count)) < count:
            return None
        following = [pair for pair in coming if pair not in pairs]
        cells: list[Cell] = [*pairs, *decoys]
        rng.shuffle(cells)
        return Screen(cells, sheet=True, following=following)

    def _fits(self, thumbnails: Thumbnails, pair: Pair) -> bool:
        return pair not in self.record.missed and thumbnails.suffice(pair)

    def _decoys(self, thumbnails: Thumbnails, count: int) -> list[Decoy]:
        """The next ones that this person has not been given."""
        used = sum(check.decoys for check in self.record.checks)
        return list(dict.fromkeys(filter(None, map(thumbnails.decoy, range(used, used + count)))))

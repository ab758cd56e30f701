"""Lays a session's questions out as screens: a contact sheet where it can, and else one pair.

An unmarked pair counts as same, so a sheet also holds decoys, which differ as little as two shots
of one scene do. Its answers wait until their author has been seen to find those.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import islice
from random import Random
from typing import NamedTuple, Protocol, runtime_checkable

from calib.labelling.cells import Cell, Decoy, Form, Thumbnails
from calib.labelling.labels import Label
from calib.labelling.session import Entry, Session, Task
from calib.search.protocols import Pair
from calib.stats.decoys import Attention, Check

# Once a person has passed the test of attention, a sheet has one of these numbers of decoys.
_DECOYS_LATER = (0, 1, 1, 2)
# Fewer pairs than this are asked singly.
_FEWEST_PAIRS = 2
# A job of fewer questions is too short for the sheets that it takes to pass.
_SHORTEST_JOB = 16
# A sheet is filled from this many of the coming questions.
_REACH = 32
# This many further ones are foreseen, so that the next sheet can be read ahead.
_PREPARED = 8

Marks = Mapping[Cell, Label]


class SheetRecord(NamedTuple):
    """A person's sheets: their `checks`, and the answers that are `waiting` to count.

    `missed` has the pairs of anyone's sheets on which a decoy was missed.
    """

    checks: Sequence[Check]
    waiting: Mapping[Pair, Label]
    missed: Set[Pair]


@dataclass
class SheetNotes:
    """What is remembered of a person's sheets beside the store, for a page that is loaded again.

    The `suspects` were left unmarked. The `undone` sheets come again, the last one first.
    """

    marks: dict[Cell, Label] = field(default_factory=dict)
    suspects: set[Pair] = field(default_factory=set)
    confirmed: list["Screen"] = field(default_factory=list)
    undone: list["Screen"] = field(default_factory=list)


@runtime_checkable
class Foreseeing(Protocol):
    """A task whose questions can be asked out of turn."""

    def ahead(self, supposed: Mapping[Pair, Label]) -> Iterator[Pair]:
        """The likely questions from now on, if those pairs have the `supposed` labels."""


class Again(Enum):
    """Why a pair that was on a sheet comes again by itself."""

    DECOY_MISSED = auto()
    SHEET_WAITS = auto()  # its author has not passed the test of attention
    SUSPECT = auto()  # it was left unmarked, though it seems to be two shots


class Screen(NamedTuple):
    """What is shown at one time: a pair, nothing, or a sheet of pairs and decoys in one `form`."""

    pairs: Sequence[Cell] = ()
    form: Form | None = None
    following: Sequence[Pair] = ()  # likely to come next
    undone: bool = False  # it was confirmed before, so its decoys are known

    @property
    def sheet(self) -> bool:
        return self.form is not None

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
        notes: SheetNotes | None = None,
    ) -> None:
        self.session = session
        self._read_record = read_record
        self._thumbnails = thumbnails
        self.offered = thumbnails is not None
        self.record = read_record(session.by)
        self.wanted = wanted and self.offered and not self.attention.failed
        self._screen = Screen()
        self._screen_key: object = None  # the state that `_screen` was laid out for
        self._notes = notes or SheetNotes()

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

    def why_again(self, question: Pair) -> Again | None:
        """Why a single pair is asked, if it has been on a sheet and has no answer that counts."""
        if self.session.answer_to(question):
            return None
        if question in self.record.missed:
            return Again.DECOY_MISSED
        if question in self.record.waiting:
            return Again.SHEET_WAITS
        return Again.SUSPECT if question in self._notes.suspects else None

    def marks_on(self, screen: Screen) -> Marks:
        """The marks that the cells of a sheet were last given."""
        marks = {cell: self._notes.marks.get(cell, Label.SAME) for cell in screen.pairs}
        return {cell: label for cell, label in marks.items() if label is not Label.SAME}

    def mark(self, screen: Screen, marks: Marks) -> None:
        """Notes the marks of a sheet, which are no answers until it is confirmed."""
        self._notes.marks |= {cell: marks.get(cell, Label.SAME) for cell in screen.pairs}

    def prepare(self, screen: Screen) -> Screen:
        """Reads what the next sheet would need, and gives its likely cells. Safe in any thread."""
        if not (self.wanted and self._thumbnails):
            return Screen()
        thumbnails = self._thumbnails()
        form, pairs = self._in_order(thumbnails, screen.following[:_REACH])
        if form is None:
            return Screen()
        first = self._decoys_given + (0 if screen.undone else len(screen.decoys))
        count = max(_DECOYS_LATER) if self.attention.passed else form.first_decoys
        decoys = _decoys(thumbnails, range(first, first + count), form, pairs)
        return Screen([*pairs[: form.cells], *decoys], form)

    def confirm(self, screen: Screen, marks: Marks) -> Check | None:
        """Answers a sheet. None if someone else has answered one of its pairs first.

        A suspect pair that is left unmarked gets no answer, and comes singly.
        """
        self.mark(screen, marks)
        labels = {pair: marks.get(pair, Label.SAME) for pair in screen.questions}
        missed = sum(marks.get(decoy, Label.SAME) is Label.SAME for decoy in screen.decoys)
        # Finding a decoy a second time shows nothing.
        check = Check(missed if screen.undone else len(screen.decoys), missed)
        suspects = set() if missed else self._unmarked_suspects(labels)
        labels = {pair: label for pair, label in labels.items() if pair not in suspects}
        self.session.show(list(suspects))
        if labels and not self.session.answer_sheet(labels, check):
            return None
        self._notes.suspects |= suspects
        self._screen_key = None
        self._notes.undone = [other for other in self._notes.undone if other != screen]
        self._notes.confirmed.append(screen)
        if missed and Attention.of([*self.record.checks, check]).failed:
            self.wanted = False
        return check

    def undo(self) -> Entry | None:
        """Has the session withdraw its last answer. A sheet comes again with its marks."""
        last = self.session.undoable
        entries = self.session.together(last) if last else []
        withdrawn = self.session.undo()
        if withdrawn and withdrawn.sheet:
            self._notes.marks |= {entry.pair: entry.label for entry in entries}
            if self._notes.confirmed and withdrawn.pair in self._notes.confirmed[-1].pairs:
                screen = self._notes.confirmed.pop()
                self._notes.suspects -= set(screen.questions)
                self._notes.undone.append(screen._replace(undone=True))
        return withdrawn

    @property
    def _decoys_given(self) -> int:
        return sum(check.decoys for check in self.record.checks)

    @property
    def _is_fitting(self) -> bool:
        """A fit asks about the hardest pairs, and needs each round whole before the next."""
        return self.session.task.ranks is None

    def _unmarked_suspects(self, labels: Mapping[Pair, Label]) -> set[Pair]:
        if not self._thumbnails:
            return set()
        unmarked = (pair for pair, label in labels.items() if label is Label.SAME)
        return set(filter(self._thumbnails().is_suspect, unmarked))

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
        if question != task.question:  # its answer was undone
            return None
        if self._notes.undone and self._can_come_again(self._notes.undone[-1]):
            return self._notes.undone[-1]
        if self.session.answer_to(question) is not None:  # a second look
            return None
        thumbnails = self._thumbnails()
        waiting = self.record.waiting
        if question not in waiting and not self._form_of(thumbnails, question):
            return None
        coming = islice(task.ahead(waiting), min(_REACH + _PREPARED, self.session.allowance))
        return self._sheet_from(thumbnails, list(coming))

    def _can_come_again(self, screen: Screen) -> bool:
        session = self.session
        return len(screen.questions) <= session.allowance and all(
            not (session.answer_to(pair) or self.why_again(pair)) and session.has_files(pair)
            for pair in screen.questions
        )

    def _sheet_from(self, thumbnails: Thumbnails, coming: Sequence[Pair]) -> Screen | None:
        """A sheet of the first suitable pairs, with decoys. None if either are too few."""
        form, suitable = self._in_order(thumbnails, coming[:_REACH])
        if form is None:
            return None
        rng = Random(b"".join(suitable[0]))  # so that the sheet is the same after an undo
        if self.attention.passed:
            decoy_count = rng.choice(_DECOYS_LATER)
            pairs = suitable[: form.cells - decoy_count]
        elif self.record.waiting or len(suitable) >= _SHORTEST_JOB:
            decoy_count = form.first_decoys
            # The questions must last until the test is passed, or the first would come again.
            sheets_to_pass = math.ceil(self.attention.decoys_to_pass / decoy_count)
            share = math.ceil(len(coming) / sheets_to_pass)
            pairs = suitable[: min(form.cells - decoy_count, share)]
        else:
            return None
        if len(pairs) < _FEWEST_PAIRS and not self.record.waiting:
            return None
        numbers = range(self._decoys_given, self._decoys_given + decoy_count)
        decoys = _decoys(thumbnails, numbers, form, pairs)
        if len(decoys) < decoy_count:
            return None
        cells: list[Cell] = [*pairs, *decoys]
        rng.shuffle(cells)
        return Screen(cells, form, following=[pair for pair in coming if pair not in pairs])

    def _in_order(
        self, thumbnails: Thumbnails, coming: Sequence[Pair]
    ) -> tuple[Form | None, list[Pair]]:
        """The form of the next sheet, and the pairs that it can show, in the order to take them."""
        needs = {pair: form for pair in coming if (form := self._form_of(thumbnails, pair))}
        if not needs:
            return None, []
        form = next(iter(needs.values()))
        if form is Form.THUMBNAILS:
            plain = list(needs.values()).count(form)
            fills_too_little = plain < min(Form.CLOSE_UPS.cells, len(needs))
            if self._is_fitting or fills_too_little:
                form = Form.CLOSE_UPS
        pairs = [pair for pair, needed in needs.items() if form.shows(needed)]
        if not self._is_fitting:  # the plainer ones fit on a later sheet, where more of them do
            pairs[1:] = sorted(pairs[1:], key=lambda pair: needs[pair] is not form)
        return form, pairs

    def _form_of(self, thumbnails: Thumbnails, pair: Pair) -> Form | None:
        comes_singly = pair in self.record.missed or pair in self._notes.suspects
        return None if comes_singly else thumbnails.form(pair)


def _decoys(
    thumbnails: Thumbnails, numbers: range, form: Form, pairs: Sequence[Pair]
) -> list[Decoy]:
    """The different decoys that those numbers give. Each is like one of the pairs."""
    found = (thumbnails.decoy(number, form, pairs[number % len(pairs)]) for number in numbers)
    return list(dict.fromkeys(filter(None, found)))

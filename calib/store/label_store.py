"""The store's labels. They cannot be recomputed, so none is ever deleted."""

import sqlite3
from collections.abc import Callable
from typing import NamedTuple

from calib.labelling.labels import Answer, Answers, Label, Source
from calib.labelling.session import Entry, Saved, Version
from calib.labelling.sheets import SheetRecord
from calib.search.protocols import Pair
from calib.stats.decoys import Attention, Check
from calib.stats.draws import Draws, FrameRecord, Ranks
from calib.store import samples
from calib.store.changes import is_logged_since
from calib.store.database import Database

_LATER_ANSWER = "SELECT 1 FROM labels WHERE id > ? AND a = ? AND b = ? AND NOT retracted"
_COUNTED = "(sheet IS NULL OR counted)"
_WAITING = "NOT counted AND NOT missed"
# The values of the column `confirmed`. An imported answer has no earlier row to show the last.
_FIRST_LOOK, _SECOND_LOOK, _OVERTURNING_LOOK = range(3)


class _Row(NamedTuple):
    id: int
    pair: Pair
    answer: Answer
    sheet: int | None
    void: bool  # a decoy on its sheet was missed


class StoredLabels:
    """Reads and writes a store's labels, which all recipes share.

    An answer and the draws that it leads to are one write. If `held_revision` gives a revision,
    the files that were added or removed one by one since then do not change the `version`.
    """

    def __init__(
        self, database: Database, held_revision: Callable[[], int | None] = lambda: None
    ) -> None:
        self._held_revision = held_revision
        self._database = database
        self._saved_frame: FrameRecord | None = None

    def version(self) -> Version:
        """Return a value that changes with the library's files, labels and draws."""
        with self._database.read_without_upgrade() as connection:
            return _version(connection, self._held_revision())

    def answers(self) -> dict[Pair, Answer]:
        """Return the answer that counts for each labelled pair."""
        held: dict[Pair, Answer] = {}
        for row in self._rows(_COUNTED):
            held[row.pair] = row.answer.after(held.get(row.pair))
        return held

    def waiting(self) -> dict[Pair, Answer]:
        """Return the answers on sheets that do not count yet, for pairs that have no other."""
        rows = self._rows(_WAITING)
        if not rows:
            return {}
        held = self.answers()
        return {row.pair: row.answer for row in rows if row.pair not in held}

    def replaced(self) -> dict[Pair, Answer]:
        """Return the earlier answer of each pair whose latest is imported and differs."""
        latest: dict[Pair, Answer] = {}
        replaced: dict[Pair, Answer] = {}
        for row in self._rows(_COUNTED):
            pair, answer = row.pair, row.answer
            replaced.pop(pair, None)
            before = latest.get(pair, answer)
            latest[pair] = answer
            asked_here = answer.source in (Source.PERSON, Source.TRUTH)
            if not asked_here and before.label is not answer.label:
                replaced[pair] = before
        return replaced

    def sheets(self, by: str) -> SheetRecord:
        """Return how one person has done on contact sheets."""
        with self._database.reading() as connection:
            checks = _checks(connection, by)
        waiting = {pair: answer.label for pair, answer in self.waiting().items() if answer.by == by}
        return SheetRecord(checks, waiting, {row.pair for row in self._rows("missed")})

    def entries(self) -> list[Entry]:
        """List the answers that people gave and that were not replaced since, oldest first."""
        latest: dict[Pair, Entry | None] = {}
        for row in self._rows("TRUE"):
            entry = Entry(
                id=row.id,
                pair=row.pair,
                label=row.answer.label,
                corrects=row.answer.confirmed,
                sheet=row.sheet,
                void=row.void,
            )
            latest[row.pair] = entry if row.answer.source is Source.PERSON else None
        return sorted(filter(None, latest.values()))

    def add(self, answers: Answers) -> None:
        """Store the answers. Each replaces any that its pair has."""
        with self._database.writing() as connection:
            _insert(connection, answers)

    def save(
        self,
        answers: Answers,
        ranks: Ranks | None,
        draws: Draws,
        *,
        since: Version,
        sheet: Check | None = None,
    ) -> Saved | None:
        """Store some answers, the sheet that they were on, and the draws that they led to.

        If one of the pairs has been answered `since`, nothing is saved and the result is None.
        """
        with self._database.writing() as connection:
            found = _version(connection, self._held_revision())
            for pair in answers:
                if connection.execute(_LATER_ANSWER, (since.last_label, *pair)).fetchone():
                    return None
            by = next((answer.by for answer in answers.values()), "")
            _insert(connection, answers, _add_sheet(connection, by, sheet) if sheet else None)
            drawn = ranks is not None and bool(draws) and samples.adopt(connection, ranks)
            if ranks is not None and drawn:
                samples.add_draws(connection, ranks, draws)
                if ranks.frame is not self._saved_frame:  # it can take megabytes
                    samples.save_frame(connection, ranks, newest=found.revision == since.revision)
            saved = Saved(_version(connection, self._held_revision()), alone=found == since)
        if ranks and drawn:
            self._saved_frame = ranks.frame
        return saved

    def retract(self, entry: Entry) -> bool:
        """Take back an answer, with the rest of its sheet. Return False if it no longer holds."""
        with self._database.writing() as connection:
            if connection.execute(_LATER_ANSWER, (entry.id, *entry.pair)).fetchone():
                return False
            query = "UPDATE labels SET retracted = 1 WHERE (id = ? OR sheet = ?) AND NOT retracted"
            retracted = connection.execute(query, (entry.id, entry.sheet)).rowcount > 0
            samples.touch_labels(connection)
        return retracted

    def _rows(self, condition: str) -> list[_Row]:
        with self._database.reading() as connection:
            rows = connection.execute(
                "SELECT labels.id, a, b, label, source, labels.author, confirmed, sheet, missed "
                "FROM labels LEFT JOIN sheets ON sheets.id = sheet "
                f"WHERE NOT retracted AND {condition} ORDER BY labels.id"
            )
            return [
                _Row(
                    id=number,
                    pair=(a, b),
                    answer=_answer(label, source, by=by, look=look),
                    sheet=sheet,
                    void=bool(missed),
                )
                for number, a, b, label, source, by, look, sheet, missed in rows
            ]


def _answer(label: str, source: str, *, by: str, look: int) -> Answer:
    return Answer(
        Label(label),
        Source(source),
        by,
        confirmed=look != _FIRST_LOOK,
        overturns=look == _OVERTURNING_LOOK,
    )


def _look_code(answer: Answer) -> int:
    if answer.overturns:
        return _OVERTURNING_LOOK
    return _SECOND_LOOK if answer.confirmed else _FIRST_LOOK


def _insert(connection: sqlite3.Connection, answers: Answers, sheet: int | None = None) -> None:
    connection.executemany(
        "INSERT INTO labels (a, b, label, source, author, confirmed, sheet) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        [
            (*pair, answer.label, answer.source, answer.by, _look_code(answer), sheet)
            for pair, answer in answers.items()
        ],
    )


def _checks(connection: sqlite3.Connection, by: str) -> list[Check]:
    query = "SELECT decoys, missed FROM sheets WHERE author = ? ORDER BY id"
    return list(map(Check._make, connection.execute(query, (by,))))


def _add_sheet(connection: sqlite3.Connection, by: str, check: Check) -> int | None:
    """Store a sheet, and return its number.

    Once its author has passed the test of attention, it counts, and so do the clean ones that
    waited.
    """
    number = connection.execute(
        "INSERT INTO sheets VALUES (NULL, ?, ?, ?, 0)", (by, *check)
    ).lastrowid
    if Attention.of(_checks(connection, by)).passed:
        connection.execute("UPDATE sheets SET counted = 1 WHERE author = ? AND NOT missed", (by,))
    return number


def _version(connection: sqlite3.Connection, held_revision: int | None) -> Version:
    # Which columns the table has depends on the store's format.
    cursor = connection.execute("SELECT * FROM library")
    names = [column[0] for column in cursor.description]
    settings = dict(zip(names, cursor.fetchone(), strict=True))
    revision = settings.pop("revision")
    if held_revision is not None and is_logged_since(connection, held_revision):
        revision = held_revision
    [last_label] = connection.execute("SELECT coalesce(max(id), 0) FROM labels").fetchone()
    return Version(revision, last_label, tuple(settings.values()))

"""The store's labels. They cannot be recomputed, so none is ever deleted."""

import sqlite3

from calib.labelling.labels import Answer, Answers, Label, Source
from calib.labelling.session import Entry, Saved, Version
from calib.search.protocols import Pair
from calib.stats.draws import Draws, FrameRecord, Ranks
from calib.store import samples
from calib.store.database import Database

_LATER_ANSWER = "SELECT 1 FROM labels WHERE id > ? AND a = ? AND b = ? AND NOT retracted"


class StoredLabels:
    """Labels are shared by all recipes. An answer and the draws that it leads to are one write."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._saved_frame: FrameRecord | None = None

    def version(self) -> Version:
        with self._database.glancing() as connection:
            return _version(connection)

    def answers(self) -> dict[Pair, Answer]:
        rows = self._rows()
        return {(a, b): Answer(Label(label), Source(source)) for _, a, b, label, source in rows}

    def entries(self) -> list[Entry]:
        """The answers that people gave and that still hold, oldest first."""
        latest: dict[Pair, Entry | None] = {}
        for number, a, b, label, source in self._rows():
            entry = Entry(number, (a, b), Label(label), corrects=(a, b) in latest)
            latest[a, b] = entry if source == Source.PERSON else None
        return sorted(filter(None, latest.values()))

    def add(self, answers: Answers) -> None:
        """Each replaces any answer that its pair has."""
        with self._database.writing() as connection:
            _insert(connection, answers)

    def save(
        self, answers: Answers, ranks: Ranks | None, draws: Draws, *, since: Version
    ) -> Saved | None:
        """None, with nothing saved, if one of the pairs has been answered `since`."""
        with self._database.writing() as connection:
            found = _version(connection)
            for pair in answers:
                if connection.execute(_LATER_ANSWER, (since.last_label, *pair)).fetchone():
                    return None
            _insert(connection, answers)
            if drawn := ranks is not None and bool(draws) and samples.adopt(connection, ranks):
                assert ranks is not None
                samples.add_draws(connection, ranks, draws)
                if ranks.frame is not self._saved_frame:  # it can take megabytes
                    samples.save_frame(connection, ranks, newest=found.revision == since.revision)
            saved = Saved(_version(connection), alone=found == since)
        if ranks and drawn:
            self._saved_frame = ranks.frame
        return saved

    def retract(self, entry: Entry) -> bool:
        """False if that answer no longer holds."""
        with self._database.writing() as connection:
            if connection.execute(_LATER_ANSWER, (entry.id, *entry.pair)).fetchone():
                return False
            query = "UPDATE labels SET retracted = 1 WHERE id = ? AND NOT retracted"
            retracted = connection.execute(query, (entry.id,)).rowcount > 0
            samples.touch_labels(connection)
        return retracted

    def _rows(self) -> list[tuple[int, bytes, bytes, str, str]]:
        with self._database.reading() as connection:
            query = "SELECT id, a, b, label, source FROM labels WHERE NOT retracted ORDER BY id"
            return connection.execute(query).fetchall()


def _insert(connection: sqlite3.Connection, answers: Answers) -> None:
    connection.executemany(
        "INSERT INTO labels (a, b, label, source) VALUES (?, ?, ?, ?)",
        [(*pair, label.value, source.value) for pair, (label, source) in answers.items()],
    )


def _version(connection: sqlite3.Connection) -> Version:
    query = "SELECT revision, (SELECT coalesce(max(id), 0) FROM labels), * FROM library"
    revision, last_label, *settings = connection.execute(query).fetchone()
    return Version(revision, last_label, tuple(settings))

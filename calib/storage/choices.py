"""Which files of each group a person chose to keep."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping

from calib.storage.database import Database

# A group's key, to the paths that are kept. A group that nobody has reviewed has none.
Choices = Mapping[bytes, Collection[str]]


def read_choices(database: Database) -> Choices:
    kept = defaultdict(set)
    with database.reading() as connection:
        for key, path in connection.execute("SELECT grouping, path FROM kept"):
            kept[key].add(os.fsdecode(path))
    return dict(kept)


def save_choices(database: Database, choices: Choices) -> None:
    with database.writing() as connection:
        connection.executemany("DELETE FROM kept WHERE grouping = ?", [(key,) for key in choices])
        connection.executemany(
            "INSERT INTO kept VALUES (?, ?)",
            [(key, os.fsencode(path)) for key, paths in choices.items() for path in paths],
        )

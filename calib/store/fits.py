"""What the store holds of the form of the pictures' rule: fitted weights, and the user's wish."""

import json
from typing import NamedTuple

from calib.core.verifiers.pixels.similarity import Weights
from calib.store.database import Database
from calib.store.samples import touch_labels


class Fit(NamedTuple):
    """Weights that were fitted to so many `labels`, among the pairs within `radius`.

    So many of those said that a pair were `duplicates`, and the library had so many `pictures`.
    """

    weights: Weights
    radius: int
    labels: int
    duplicates: int
    pictures: int


def read_fits(database: Database, recipe: str) -> dict[bool, Fit]:
    """The fits of that recipe, by whether similar shots counted as the same."""
    query = (
        "SELECT similar_is_same, weights, radius, labels, duplicates, pictures "
        "FROM fits WHERE recipe = ?"
    )
    with database.reading() as connection:
        return {
            bool(similar): Fit(Weights(**json.loads(weights)), *figures)
            for similar, weights, *figures in connection.execute(query, (recipe,))
        }


def save_fit(
    database: Database, recipe: str, fit: Fit, *, similar_is_same: bool, replacing: bool
) -> None:
    """Stores a fit. Unless it is `replacing` one, it gives way to another session's."""
    weights = json.dumps(fit.weights._asdict())
    row = (recipe, similar_is_same, weights, *fit[1:])
    conflict = "REPLACE" if replacing else "IGNORE"
    with database.writing() as connection:
        connection.execute(f"INSERT OR {conflict} INTO fits VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        touch_labels(connection)


def read_hash_only(database: Database) -> bool:
    """Whether the pictures were last labelled for the hash alone."""
    with database.reading() as connection:
        [(stored,)] = connection.execute("SELECT hash_only FROM library")
    return bool(stored)


def save_hash_only(database: Database, hash_only: bool) -> None:
    if read_hash_only(database) != hash_only:
        with database.writing() as connection:
            connection.execute("UPDATE library SET hash_only = ?", (hash_only,))

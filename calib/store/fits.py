"""What the store holds for two-part rules: compared pairs, fitted weights, and the user's wish."""

import json
from typing import NamedTuple

from calib.core.verifiers.pixels.similarity import Weights
from calib.stats.draws import Ranks
from calib.store import samples
from calib.store.database import Database


class Fit(NamedTuple):
    """Weights that were fitted to so many `labels`, among the pairs within `radius`."""

    weights: Weights
    radius: int
    labels: int


def read_fits(database: Database, recipe: str) -> dict[bool, Fit]:
    """By whether similar shots counted as the same."""
    with database.reading() as connection:
        query = "SELECT similar_is_same, weights, radius, labels FROM fits WHERE recipe = ?"
        return {
            bool(similar): Fit(Weights(**json.loads(weights)), *rest)
            for similar, weights, *rest in connection.execute(query, (recipe,))
        }


def save_fit(
    database: Database,
    ranks: Ranks,
    recipe: str,
    similar_is_same: bool,
    fit: Fit,
    *,
    outgrown: bool,
) -> None:
    """It gives way to one that another session has saved, unless that is `outgrown`."""
    with database.writing() as connection:
        if samples.adopt(connection, ranks):
            weights = json.dumps(fit.weights._asdict())
            connection.execute(
                f"INSERT OR {'REPLACE' if outgrown else 'IGNORE'} INTO fits "
                "VALUES (?, ?, ?, ?, ?, ?)",
                (ranks.kind, recipe, similar_is_same, fit.radius, fit.labels, weights),
            )
            samples.touch_labels(connection)


def read_hash_only(database: Database) -> bool | None:
    """How the pictures were last labelled. None if that was before there were two-part rules."""
    with database.reading() as connection:
        [(stored,)] = connection.execute("SELECT hash_only FROM library")
    return None if stored is None else bool(stored)


def save_hash_only(database: Database, hash_only: bool) -> None:
    if read_hash_only(database) != hash_only:
        with database.writing() as connection:
            connection.execute("UPDATE library SET hash_only = ?", (hash_only,))

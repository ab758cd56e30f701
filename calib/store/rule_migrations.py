"""The steps of a store's upgrade that are about the rule for pictures, and that SQL cannot do."""

import json
import sqlite3

from calib.core.metrics.transforms import PLAIN, joined, parts_of, split_options
from calib.core.rules.migration import CONVERTED_WEIGHTS, from_verify, is_verify


def drop_verify(connection: sqlite3.Connection) -> None:
    """To format 9: a `+verify` recipe becomes the same recipe without that option.

    Its fingerprints are kept, less their keypoints. Its sample was of another distance.
    """
    [(current,)] = connection.execute("SELECT recipe FROM library")
    signatures = dict(connection.execute("SELECT recipe, signature FROM signatures").fetchall())
    for old in [name for name in {current, *signatures} if name.endswith("+verify")]:
        new = old.removesuffix("+verify")
        # Hashes by different decoders must not mix, and the current recipe's are the newer.
        if signatures.get(new, signatures.get(old)) != signatures.get(old):
            stale = new if old == current else old
            for table in ("fingerprints", "signatures"):
                connection.execute(f"DELETE FROM {table} WHERE recipe = ?", (stale,))
        connection.create_function("unverified", 2, _unverified)
        connection.execute(
            "UPDATE OR REPLACE fingerprints SET recipe = :new, hash = unverified(hash, :new) "
            "WHERE recipe = :old",
            {"new": new, "old": old},
        )
        for table in ("signatures", "library"):
            connection.execute(
                f"UPDATE OR REPLACE {table} SET recipe = ? WHERE recipe = ?", (new, old)
            )
        connection.execute("DELETE FROM draws WHERE recipe = ?", (old,))


def _unverified(value: bytes | None, recipe: str) -> bytes | None:
    if value is None:
        return None
    options = split_options(recipe)[1]
    transforms = list(map(bytes, parts_of(value)[: options.transforms]))
    return transforms[0] if options == PLAIN else joined(transforms)


def convert_verify_reviews(connection: sqlite3.Connection) -> None:
    """To format 13: a review's `+verify` rule becomes the verified rule that does the same."""
    query = "SELECT kind, rule FROM review_rules WHERE rule LIKE '%verify%' AND json_valid(rule)"
    for kind, text in connection.execute(query).fetchall():
        stored = json.loads(text)
        if is_verify(stored.get("recipe", "")):
            rule = from_verify(stored["recipe"], stored["th"], pictures=_pictures(connection))
            converted = json.dumps(rule.to_dict() | {"similar": stored["similar"]})
            connection.execute("UPDATE review_rules SET rule = ? WHERE kind = ?", (converted, kind))


def convert_older_reviews(connection: sqlite3.Connection) -> None:
    """To format 13: a review's verified rule gets new weights, as a config's does."""
    query = "SELECT kind, rule FROM review_rules WHERE json_valid(rule)"
    for kind, text in connection.execute(query).fetchall():
        if (stored := json.loads(text)).get("weights"):
            converted = json.dumps(stored | {"weights": CONVERTED_WEIGHTS._asdict()})
            connection.execute("UPDATE review_rules SET rule = ? WHERE kind = ?", (converted, kind))


def _pictures(connection: sqlite3.Connection) -> int:
    query = "SELECT count(DISTINCT content) FROM files WHERE kind = 'image'"
    return int(connection.execute(query).fetchone()[0])

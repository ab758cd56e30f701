"""The step to format 9 that turns a `+verify` recipe into the same recipe without that option."""

import sqlite3

from calib.core.metrics.transforms import PLAIN, joined, parts_of, split_options


def drop_verify(connection: sqlite3.Connection) -> None:
    """Its fingerprints are kept, less their keypoints. Its sample was of another distance."""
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

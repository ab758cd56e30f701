"""The steps of a store's upgrade that are about the rule for pictures, and that SQL cannot do."""

import json
import sqlite3

import numpy as np

from calib.core.metrics.transforms import PLAIN, joined, parts_of, split_options
from calib.core.rules.migration import from_verify, is_verify
from calib.core.verifiers.pixels.comparison import COMPARISON, comparisons_name
from calib.core.verifiers.pixels.similarity import Weights
from calib.store.cache import Cache

# How formats 9 to 11 held a compared pair.
KEYED_COMPARISON = np.dtype([("key", "<u8"), ("compared", COMPARISON)])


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
    """To format 12: a review's `+verify` rule becomes the verified rule that does the same."""
    query = "SELECT kind, rule FROM review_rules WHERE rule LIKE '%verify%' AND json_valid(rule)"
    for kind, text in connection.execute(query).fetchall():
        stored = json.loads(text)
        if is_verify(stored.get("recipe", "")):
            rule = from_verify(stored["recipe"], stored["th"], pictures=_pictures(connection))
            converted = json.dumps(rule.to_dict() | {"similar": stored["similar"]})
            connection.execute("UPDATE review_rules SET rule = ? WHERE kind = ?", (converted, kind))


def keep_ranks_of_fits(connection: sqlite3.Connection) -> None:
    """To format 12: the sample of an earlier fit keeps its ranks, which were not the hash's.

    Such weights were fitted to the hash's own sample, so they must never be tested on its ranks.
    """
    from calib.stats.pair_ranks import fresh_seed  # it loads the compiler

    query = (
        "SELECT recipe, similar_is_same, radius, labels, weights, seed "
        "FROM earlier_fits JOIN rank_seeds USING (kind) WHERE json_valid(weights)"
    )
    for recipe, similar, radius, labels, weights, seed in connection.execute(query).fetchall():
        digest = Weights(**json.loads(weights)).digest
        rank_offset = seed ^ fresh_seed(seed, replaced=None, library=digest)
        duplicates = labels  # it was not recorded, and only its being 0 would matter
        row = (
            recipe,
            similar,
            weights,
            radius,
            labels,
            duplicates,
            _pictures(connection),
            rank_offset,
        )
        connection.execute("INSERT INTO fits VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)


def move_comparisons(connection: sqlite3.Connection, cache: Cache) -> None:
    """Formats 9 to 11 held the compared pixels. In the cache, they spare reading the files."""
    query = "SELECT DISTINCT recipe, signature FROM comparisons JOIN signatures USING (recipe)"
    for recipe, signature in connection.execute(query).fetchall():
        name = comparisons_name(recipe, signature or None)
        if cache.arrays(name) is None:
            query = "SELECT block FROM comparisons WHERE recipe = ? AND length(block) % ? = 0"
            blocks = connection.execute(query, (recipe, KEYED_COMPARISON.itemsize))
            records = np.frombuffer(b"".join(block for (block,) in blocks), KEYED_COMPARISON)
            cache.put_arrays(name, [records["key"], records["compared"]])


def _pictures(connection: sqlite3.Connection) -> int:
    query = "SELECT count(DISTINCT content) FROM files WHERE kind = 'image'"
    return int(connection.execute(query).fetchone()[0])

"""The store's samples. Those of one kind of file share their ranks, and end together."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from calib.search.protocols import Pair
from calib.stats.draws import Draws, FrameRecord, Inventory, Ranks
from calib.stats.pair_ranks import RANK_STEPS
from calib.store.database import Database

_TABLES = ("draws", "seen", "false_links", "frames")
_FIRST_SEED = "UPDATE library SET seed = ? WHERE seed IS NULL"


@dataclass(frozen=True, eq=False)
class Sampling:
    """One kind's samples, as one of them sees it. `seed` is None before the first draw.

    `draws` are that sample's own, `seen` has the pairs of all of them, and `frames` is by name.
    """

    seed: int | None
    draws: Draws
    seen: set[Pair]
    frames: Mapping[str, FrameRecord]


def read_sampling(database: Database, kind: str, sample: str) -> Sampling:
    with database.reading() as connection:

        def rows(columns: str, table: str) -> sqlite3.Cursor:
            return connection.execute(f"SELECT {columns} FROM {table} WHERE kind = ?", (kind,))

        [seed] = next(rows("seed", "rank_seeds"), [None])
        drawn_to = {
            band: rank / RANK_STEPS
            for name, band, rank in rows("recipe, band, rank", "draws")
            if name == sample
        }
        seen = defaultdict(set)
        for name, a, b, as_link in rows("sample, a, b, as_link", "seen"):
            seen[bool(name == sample and as_link)].add((a, b))
        false_links = {
            (setting, (a, b))
            for name, setting, a, b in rows("sample, setting, a, b", "false_links")
            if name == sample
        }
        frames = {
            name: FrameRecord(
                Inventory(np.frombuffer(keys, "<u8"), np.frombuffer(checksums, "<u4")),
                np.frombuffer(pairs, "<i8"),
            )
            for name, keys, checksums, pairs in rows("sample, keys, checksums, pairs", "frames")
        }
    draws = Draws(drawn_to, links=seen[True], false_links=false_links)
    return Sampling(seed, draws, seen[True] | seen[False], frames)


def has_draws(database: Database, sample: str) -> bool:
    with database.reading() as connection:
        query = "SELECT 1 FROM draws WHERE recipe = ?"
        return connection.execute(query, (sample,)).fetchone() is not None


def keep_seed(database: Database, seed: int) -> None:
    """Stores the user's seed before any draw, unless the library has one."""
    if database.settings().seed is None:
        with database.writing() as connection:
            connection.execute(_FIRST_SEED, (seed,))


def adopt(connection: sqlite3.Connection, ranks: Ranks) -> bool:
    """Makes these the kind's ranks. False if another session has put others in their place."""
    query = "SELECT seed FROM rank_seeds WHERE kind = ?"
    stored = next((seed for (seed,) in connection.execute(query, (ranks.kind,))), None)
    if stored == ranks.seed:
        return True
    if stored != ranks.stored_seed:
        return False
    for table in _TABLES:
        connection.execute(f"DELETE FROM {table} WHERE kind = ?", (ranks.kind,))
    connection.execute("REPLACE INTO rank_seeds VALUES (?, ?)", (ranks.kind, ranks.seed))
    connection.execute(_FIRST_SEED, (ranks.user_seed,))
    touch_labels(connection)
    return True


def add_draws(connection: sqlite3.Connection, ranks: Ranks, draws: Draws) -> None:
    sample = ranks.kind, ranks.sample
    if draws.restart:
        connection.execute("DELETE FROM draws WHERE kind = ? AND recipe = ?", sample)
        connection.execute("UPDATE seen SET as_link = 0 WHERE kind = ? AND sample = ?", sample)
    connection.executemany(
        "INSERT INTO draws (kind, recipe, band, rank) VALUES (?, ?, ?, ?) "
        "ON CONFLICT (recipe, band) DO UPDATE SET rank = max(rank, excluded.rank)",
        [(*sample, band, int(rank * RANK_STEPS)) for band, rank in draws.drawn_to.items()],
    )
    connection.executemany(
        "INSERT INTO seen VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (kind, sample, a, b) DO UPDATE SET as_link = max(as_link, excluded.as_link)",
        [(*sample, *pair, pair in draws.links) for pair in draws.seen],
    )
    connection.executemany(
        "INSERT OR IGNORE INTO false_links VALUES (?, ?, ?, ?, ?)",
        [(*sample, setting, *pair) for setting, pair in draws.false_links],
    )
    if draws.restart or draws.drawn_to or draws.links:
        touch_labels(connection)


def save_frame(connection: sqlite3.Connection, ranks: Ranks, *, newest: bool) -> None:
    """Unless it is the `newest`, it gives way to a record that another session has saved."""
    items, pairs = ranks.frame.items, ranks.frame.pairs
    blobs = items.keys.astype("<u8"), items.checksums.astype("<u4"), pairs.astype("<i8")
    connection.execute(
        f"INSERT OR {'REPLACE' if newest else 'IGNORE'} INTO frames VALUES (?, ?, ?, ?, ?)",
        (ranks.kind, ranks.sample, *(blob.tobytes() for blob in blobs)),
    )


def touch_labels(connection: sqlite3.Connection) -> None:
    connection.execute("UPDATE library SET label_revision = label_revision + 1")

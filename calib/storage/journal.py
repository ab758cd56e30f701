"""The store's labels and draws. Labels cannot be recomputed, so none is ever deleted."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from calib.calibration.labelling import Reach
from calib.calibration.labels import Answer, Label, Pair, Source
from calib.calibration.sampling import RANK_STEPS
from calib.errors import BadInput, warn
from calib.storage.database import Database

_KEEP_SEED = "UPDATE library SET seed = ? WHERE seed IS NULL"


@dataclass(frozen=True)
class StoredJournal:
    """Labels are shared by all recipes; draws belong to `recipe` and were ranked with `seed`."""

    database: Database
    recipe: str
    seed: int

    def answers(self) -> dict[Pair, Answer]:
        with self.database.reading() as connection:
            rows = connection.execute(
                "SELECT a, b, label, source FROM labels WHERE NOT retracted ORDER BY id"
            )
            return {(a, b): Answer(Label(label), Source(source)) for a, b, label, source in rows}

    def reach(self) -> Reach:
        with self.database.reading() as connection:
            query = "SELECT band, rank FROM draws WHERE recipe = ?"
            rows = connection.execute(query, (self.recipe,))
            return {band: rank / RANK_STEPS for band, rank in rows}

    def record(self, answers: Mapping[Pair, Answer], reach: Reach) -> None:
        with self.database.writing() as connection:
            connection.executemany(
                "INSERT INTO labels (a, b, label, source) VALUES (?, ?, ?, ?)",
                [(*pair, label.value, source.value) for pair, (label, source) in answers.items()],
            )
            if not reach:
                return
            connection.execute(_KEEP_SEED, (self.seed,))
            # Two sittings that began with different seeds share labels, but not draws.
            if connection.execute("SELECT seed FROM library").fetchone()[0] == self.seed:
                connection.executemany(
                    "INSERT INTO draws VALUES (?, ?, ?) "
                    "ON CONFLICT (recipe, band) DO UPDATE SET rank = max(rank, excluded.rank)",
                    [(self.recipe, band, int(rank * RANK_STEPS)) for band, rank in reach.items()],
                )

    def keep_seed(self) -> None:
        """For a sitting that stores no draws."""
        with self.database.writing() as connection:
            connection.execute(_KEEP_SEED, (self.seed,))

    def retract_last(self, among: Collection[Pair]) -> Pair | None:
        with self.database.writing() as connection:
            rows = connection.execute(
                "SELECT id, a, b, source FROM labels WHERE NOT retracted ORDER BY id DESC"
            ).fetchall()
            superseded = set()
            for row, a, b, source in rows:
                if source == Source.PERSON and (a, b) in among and (a, b) not in superseded:
                    connection.execute("UPDATE labels SET retracted = 1 WHERE id = ?", (row,))
                    return a, b
                superseded.add((a, b))
        return None

    def forget_draws(self) -> None:
        with self.database.writing() as connection:
            connection.execute("DELETE FROM draws WHERE recipe = ?", (self.recipe,))


def open_journal(database: Database, recipe: str, seed: int | None) -> StoredJournal:
    """`seed` counts only if the library has none yet."""
    first = database.settings().seed
    if seed is not None and not 0 <= seed < 2**63:
        raise BadInput(f"The seed {seed} is out of range. Give a whole number from 0 up.")
    if seed is not None and first not in (None, seed):
        warn(
            f"This library keeps its first seed, {first}: drawing again until a sample "
            "looks good would void the guarantee."
        )
    return StoredJournal(database, recipe, int(seed or 0) if first is None else first)

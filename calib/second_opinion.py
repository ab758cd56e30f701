"""Samples the pairs that another recipe finds near, beyond the radius of the library's own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from calib.calibration.estimates import estimate_duplicates
from calib.calibration.labelling import Labelling, pair_at
from calib.calibration.labels import Source, describe_sources
from calib.calibration.misses import beyond
from calib.calibration.sampling import Pool, item_keys
from calib.calibration.targets import Target
from calib.comparing import check_asking
from calib.errors import BadInput
from calib.fingerprints.recipes import RecipeLike, chosen_recipe
from calib.opinion import Opinion
from calib.pairs.crews import Crew
from calib.shelves import Pictures, Shelf
from calib.storage.catalog import read_catalog
from calib.storage.database import Database
from calib.storage.journal import StoredJournal, open_journal
from calib.trial_hashes import hash_lacking

DEFAULT_SECOND = "embed"


class OpinionOptions(TypedDict, total=False):
    """As for `Library.label`. `progress` shows the hashing."""

    budget: int | None
    seed: int | None
    keep_going: bool
    similar_is_same: bool
    progress: bool


@dataclass(frozen=True, eq=False)
class Consultation:
    first: Pictures
    second: str
    contents: Sequence[bytes]
    journal: StoredJournal
    sitting: Labelling
    command: str

    def opinion(self) -> Opinion:
        sample, progress = self.sitting.sample, self.sitting.progress
        answers = self.journal.answers()
        pool, radius = sample.pool, self.first.census.near.radius
        used = [answers[pair_at(pool, self.contents, row)] for row in sample.answered()]
        missed, low, high = estimate_duplicates(sample)
        own, grid = self.first.recipe, pool.strata.grid
        outside = f"beyond {own.scale.span(radius)} by {own.name}"
        return Opinion(
            recipe=own.name,
            radius=radius,
            second=self.second,
            second_radius=grid.radius,
            candidates=int(pool.strata.counts.sum()),
            labels=len(used),
            missed=float(np.round(missed)),
            missed_low=math.floor(low),
            missed_high=math.ceil(high),
            settled=progress.settled,
            asked=progress.asked,
            provenance=describe_sources(used),
            scope=f"{outside}, yet within {grid.extent} by {self.second}",
            command=self.command,
        )


def consult(
    database: Database,
    shelf: Shelf,
    given: RecipeLike | None,
    options: OpinionOptions,
    *,
    crew: Crew,
    source: Source,
) -> Consultation:
    """Hashes what the second recipe lacks. The library's own stays its current one."""
    assert isinstance(shelf, Pictures)
    check_asking(options, OpinionOptions.__optional_keys__)
    if shelf.catalog.settings.imported:
        raise BadInput(
            "A second opinion reads the files themselves, and this library is of imported hashes. "
            "Run `calib scan FOLDER` first."
        )
    recipe = chosen_recipe(given or DEFAULT_SECOND)
    if recipe.name == shelf.recipe.name:
        raise BadInput(f"{recipe.name} is the library's own recipe. Name another with --recipe.")
    draws = f"{shelf.recipe.name} against {recipe.name}"
    journal = open_journal(database, draws, options.get("seed"))
    hash_lacking(database, shelf, [recipe], progress=options.get("progress", True))

    numbers = {content: item for item, content in enumerate(shelf.catalog.contents)}
    second = Pictures(read_catalog(database, recipe).only(numbers), crew)
    if len(contents := second.catalog.contents) < 2:
        raise BadInput(f"{recipe.name} hashes fewer than two of the pictures. Name another.")
    strata, rows = beyond(shelf.census, second.census, np.array([numbers[c] for c in contents]))
    target = Target("count", 0, options.get("similar_is_same", False))
    sitting = Labelling(
        Pool.gather([rows], item_keys(contents, seed=journal.seed), strata),
        contents,
        journal,
        target=target,
        source=source,
        budget=options.get("budget"),
        keep_going=options.get("keep_going", False),
    )
    named = f" --recipe {recipe.name}" * (recipe.name != DEFAULT_SECOND)
    command = f"calib second-opinion{named}{target.options}"
    return Consultation(shelf, recipe.name, contents, journal, sitting, command)

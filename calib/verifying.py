"""Verifies the pairs of a `+verify` recipe once, and stores their distances for every command."""

from functools import partial

from calib.fingerprints.recipes import Recipe
from calib.fingerprints.scan import progress_bar
from calib.pairs.verified import Verified
from calib.storage.batches import batched
from calib.storage.catalog import read_catalog
from calib.storage.database import Database
from calib.storage.updates import save_distances


def verify_pairs(database: Database, recipe: Recipe, *, progress: bool) -> None:
    catalog = read_catalog(database, recipe).of_kind("image")
    space = Verified(
        list(catalog.items.values()), recipe.metric, catalog.contents, catalog.verified
    )
    with (
        batched(partial(save_distances, database, recipe.name)) as save,
        progress_bar("Verifying", progress * space.twins.sizes.size) as bar,
    ):
        for block in space.trials():
            for own, tried in block.items():
                for other, distance in tried.items():
                    if (key := space.key(own, other)) not in catalog.verified:
                        save((*key, distance))
            bar.update(len(block))

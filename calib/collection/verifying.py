"""Verifies the pairs of a `+verify` recipe once, and stores their distances for every command."""

from functools import partial

from calib.recipes.batch import progress_bar
from calib.recipes.registry import Recipe
from calib.search.image.verified import VerifiedIndex
from calib.store.batches import batched
from calib.store.catalog import read_catalog
from calib.store.database import Database
from calib.store.updates import save_distances


def verify_pairs(database: Database, recipe: Recipe, *, progress: bool) -> None:
    catalog = read_catalog(database, recipe).of_kind("image")
    space = VerifiedIndex(
        list(catalog.items.values()), recipe.metric, catalog.contents, catalog.verified
    )
    with (
        batched(partial(save_distances, database, recipe.name)) as save,
        progress_bar("Verifying", progress * space.equal.sizes.size) as bar,
    ):
        for block in space.trials():
            for own, tried in block.items():
                for other, distance in tried.items():
                    if (key := space.key(own, other)) not in catalog.verified:
                        save((*key, distance))
            bar.update(len(block))

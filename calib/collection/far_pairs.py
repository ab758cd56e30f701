"""Finds a library's far pairs: those that look alike, though their hashes lie far apart."""

from dataclasses import dataclass, replace

import numpy as np

from calib.collection.collection import Collection
from calib.collection.samples import Samples
from calib.core.arrays import Numbers, Rows
from calib.core.recipes.recipe import with_patches
from calib.core.verifiers.pixels.similarity import STARTING_WEIGHTS, similarity_of
from calib.labelling.labels import pair_of
from calib.labelling.stored_sample import StoredSample
from calib.search.grid import PIXEL_CUTOFFS
from calib.search.matches import pair_codes
from calib.search.strata import Strata
from calib.stats.pair_ranks import item_keys
from calib.stats.sampling import BottomK


@dataclass(frozen=True, eq=False)
class FarPairs:
    """Pairs that the hash of a `plain` collection places far apart, and a `second` finds near.

    The `rows` are (i, j, cell), about the items of the second. That has the same files.
    """

    plain: Collection
    second: Collection
    second_name: str
    strata: Strata
    rows: Rows

    @classmethod
    def proposed(cls, plain: Collection, proposing: Collection, *, first_step: int) -> "FarPairs":
        """The pairs that look somewhat alike, of those that `proposing` has proposers for.

        They begin at that step of the `plain` grid. The similarity is by the starting weights, so
        no label affects it.
        """
        grid = plain.frame.strata.grid
        contents = proposing.catalog.contents
        proposals = proposing.proposals
        proposed = proposals.within(proposals.affordable_radius)
        similarity = similarity_of(proposed.features, STARTING_WEIGHTS)
        alike = similarity >= PIXEL_CUTOFFS[0]
        pairs = proposed.pairs[alike]
        distances = proposed.distances[alike].astype(float)
        if proposing.recipe.name != plain.recipe.name:
            named = [pair_of(contents[i], contents[j]) for i, j in pairs.tolist()]
            distances = plain.index.measure(named)
        steps = grid.steps(distances)
        far = steps >= first_step
        strata, cells = Strata.of_far_pairs(grid, similarity[alike][far], steps=steps[far])
        return cls(
            plain=plain,
            second=proposing,
            second_name=with_patches(proposing.recipe.name, proposing.patches),
            strata=strata,
            rows=np.column_stack([pairs[far], cells]).astype(np.int32),
        )

    @classmethod
    def by_wider(cls, plain: Collection, wider: Collection, *, first_step: int) -> "FarPairs":
        """Those that the `wider` recipe finds, about the items of the `plain` collection."""
        if wider.matcher.verifier:
            return cls._of_videos(plain, wider)
        far = cls.proposed(plain, wider, first_step=first_step)
        rows = np.column_stack([_renumbered(far.rows[:, :2], wider, plain), far.rows[:, 2]])
        return replace(far, second=plain, rows=rows.astype(np.int32))

    @classmethod
    def _of_videos(cls, plain: Collection, wider: Collection) -> "FarPairs":
        """The pairs that some setting of the `wider` recipe matches, and none of the `plain`."""
        grid = plain.frame.strata.grid
        [(matched, measures)] = wider.index.matches(wider.index.grid.loosest)
        [(near, _)] = plain.index.matches(grid.loosest)
        pairs = _renumbered(matched, wider, plain)
        far = (pairs[:, 0] >= 0) & ~np.isin(pair_codes(pairs), pair_codes(near))
        steps = np.full(far.sum(), len(grid.ths))
        strata, cells = Strata.of_far_pairs(grid, measures[far, 0], steps=steps)
        rows = np.column_stack([pairs[far], cells]).astype(np.int32)
        return cls(plain, plain, wider.recipe.name, strata=strata, rows=rows)

    def open_sample(self, *, seed: int = 0) -> StoredSample:
        """Their sample, as far as it was drawn. It gives estimates, and no certificate."""
        name = f"{self.plain.unscoped_sample} against {self.second_name}"
        ranks, draws = Samples(self.plain, name, seed=seed).open_ranks()
        contents = self.second.catalog.contents
        lowest = BottomK.gather([self.rows], item_keys(contents, seed=ranks.seed), self.strata)
        return StoredSample(contents, lowest, None, draws=draws, ranks=ranks)


def _renumbered(pairs: Numbers | Rows, source: Collection, target: Collection) -> Numbers:
    """Some (i, j) rows of the `source` in the items of the `target`, or −1 where it lacks one."""
    numbers = {content: item for item, content in enumerate(target.catalog.contents)}
    items = np.array([numbers.get(content, -1) for content in source.catalog.contents])
    return np.sort(items[pairs], axis=1)

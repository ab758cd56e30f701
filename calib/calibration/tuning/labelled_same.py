"""Finds the pairs that are known to be duplicates, however they came to be labelled."""

import numpy as np

from calib.collection.collection import Collection
from calib.collection.samples import Samples
from calib.labelling.labels import Answers, pairs_judged
from calib.labelling.stored_sample import StoredSample
from calib.search.protocols import Pair
from calib.stats.estimates import LabelledSame
from calib.stats.targets import Target
from calib.stats.verdict import Verdict


def same_pairs(collection: Collection, answers: Answers, target: Target) -> list[Pair]:
    """The collection's own pairs that are labelled as duplicates."""
    within = collection.catalog.among(answers)
    return pairs_judged(Verdict.SAME, within, similar_is_same=target.similar_is_same)


def labelled_same(
    collection: Collection, stored: StoredSample, answers: Answers, target: Target
) -> LabelledSame | None:
    """Those pairs, with the settings of the `stored` sample that match each. None if none."""
    if not (pairs := same_pairs(collection, answers, target)):
        return None
    hashed = stored.items_of(pairs)
    items = np.array([hashed.get(pair, (-1, -1)) for pair in pairs])
    settings = stored.bottom_k.strata.grid.settings
    return LabelledSame(items, Samples(collection).matching(pairs, settings))

"""Finds the pairs that are known to be duplicates, however they came to be labelled."""

from collections.abc import Sequence

import numpy as np

from calib.collection.collection import Collection
from calib.core.rules.target import Target
from calib.labelling.labels import Answers, pairs_judged
from calib.labelling.stored_sample import StoredSample
from calib.search.protocols import Pair
from calib.stats.estimates import LabelledSame
from calib.stats.verdict import Verdict


def same_pairs(collection: Collection, answers: Answers, target: Target) -> list[Pair]:
    """The collection's pairs that are labelled as duplicates."""
    within = collection.catalog.among(answers)
    return pairs_judged(Verdict.SAME, within, similar_is_same=target.similar_is_same)


def labelled_same(stored: StoredSample, pairs: Sequence[Pair]) -> LabelledSame | None:
    """Those pairs, with the settings of the `stored` sample that match each. None if none."""
    if not (pairs and stored.matching):
        return None
    hashed = stored.items_of(pairs)
    items = np.array([hashed.get(pair, (-1, -1)) for pair in pairs])
    return LabelledSame(items, stored.matching(pairs, stored.bottom_k.strata.grid.settings))

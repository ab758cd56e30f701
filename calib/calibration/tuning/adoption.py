"""Takes imported labels into the library's sample, if they are a sample of it.

Two copies of one library have the same ranks. So a colleague's labels are the lowest-ranked pairs
of each stratum, while hand-picked ones lie scattered among the ranks, and would tilt the estimates.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from calib.collection.collection import Collection
from calib.collection.samples import Samples
from calib.labelling.stored_sample import StoredSample
from calib.search.matches import pair_codes
from calib.search.protocols import Pair
from calib.stats.draws import Draws
from calib.stats.sampling import Sample
from calib.stats.targets import Target
from calib.store.label_store import StoredLabels

# A stratum looks hand-picked if it has this many answers beyond its answered run, and luck would
# give a run that long this often.
_SCATTERED, _LUCK = 5, 0.05
_FEWEST = 20
# Links are worked out for the thresholds whose answers are at least this often "same".
_PROMISING = 0.7


def adopt_labels(own: Collection, seed: int) -> None:
    """Draws each stratum, and each promising threshold's links, as far as the labels go."""
    store = StoredLabels(own.catalog.database)
    version, answers = store.version(), own.answers()
    if not answers:
        return
    stored = Samples(own, seed=seed).open()
    lowest, labelled = stored.bottom_k, stored.items_of(list(answers))
    codes = pair_codes(np.array(list(labelled.values())).reshape(-1, 2))
    strata = np.split(np.isin(pair_codes(lowest.pairs), codes), lowest.starts[1:-1])
    runs = list(map(_run, strata))
    if not 0 < sum(runs) >= min(_FEWEST, lowest.rank.size) or any(map(_is_scattered, strata)):
        return
    last = [start + run - 1 for start, run in zip(lowest.starts, runs, strict=False) if run]
    names = lowest.strata.names[lowest.stratum[last]].tolist()
    draws = Draws(dict(zip(names, lowest.rank[last].tolist(), strict=True)), links=set(labelled))
    sample = replace(stored, draws=draws).restore(answers, Target())
    links, false_links = _answered_links(stored, sample)
    # Their author has seen them all, whether they are drawn or not.
    draws = replace(draws, seen=set(labelled), links=links, false_links=false_links)
    store.save({}, stored.ranks, draws, since=version)


def _run(answered: NDArray[np.bool_]) -> int:
    return int(np.append(answered, False).argmin())


def _is_scattered(answered: NDArray[np.bool_]) -> bool:
    rest = answered[(run := _run(answered)) :]
    return bool(rest.sum() >= _SCATTERED and rest.mean() ** run > _LUCK)


def _answered_links(
    stored: StoredSample, sample: Sample
) -> tuple[set[Pair], set[tuple[int, Pair]]]:
    strata = sample.bottom_k.strata
    asked, same = (strata.covers @ tally for tally in sample.tally())
    settings = strata.candidates[(same >= _PROMISING * asked) & (asked > 0)].tolist()
    links, false_links = set(), set()
    for setting in (own for own in settings if sample.most_links[own]):
        along = sample.along_links(setting)
        links |= {stored.pair(along.items(row)) for row in range(along.run)}
        false_links |= {(setting, stored.pair(items)) for items in sample.false_links(setting)}
    return links, false_links

"""Takes imported labels into the library's sample, if they are a sample of it.

Two copies of one library have the same ranks. So a colleague's labels are the lowest-ranked pairs
of each stratum, while hand-picked ones lie scattered among the ranks, and would tilt the estimates.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from calib.calibration.tuning.fitting import FitTask
from calib.collection.collection import Collection
from calib.collection.samples import Samples
from calib.core.arrays import Mask
from calib.core.rules.target import Target
from calib.errors import BadInput
from calib.labelling.labels import Answers
from calib.labelling.stored_sample import StoredSample
from calib.search.matches import pair_codes
from calib.search.protocols import Pair
from calib.stats.draws import Draws
from calib.stats.sampling import Sample
from calib.store.fits import read_hash_only
from calib.store.label_store import StoredLabels

# A stratum looks hand-picked if it has this many answers beyond its answered run, and luck would
# give a run that long this often.
_SCATTERED, _LUCK = 5, 0.05
_FEWEST = 20
# Links are worked out for the thresholds whose answers are at least this often "same".
_PROMISING = 0.7


def adopt_labels(collection: Collection, seed: int) -> None:
    """Draws the collection's sample as far as the stored labels go, if they are a sample of it."""
    if not (answers := collection.answers()):
        return
    verified = _verified_by(collection, answers)
    if not (verified and _adopt(verified, answers, seed)):
        _adopt(collection, answers, seed)


def _verified_by(plain: Collection, answers: Answers) -> Collection | None:
    """The collection under its verified rule, if there is a fit or the answers make a whole one."""
    if not plain.takes_verifier or read_hash_only(plain.catalog.database):
        return None
    with suppress(BadInput):  # labels can be imported while the files are away
        fit = plain.fits.current(similar_is_same=False)
        if fit is None and (radius := plain.proposals.affordable_radius) is not None:
            fitting = FitTask(plain, radius, answers, Target())
            fitting.advance(keep_going=False)
            fit = None if fitting.question else plain.fits.save(fitting.fit, similar_is_same=False)
        verified = plain.under(fit.weights) if fit else None
        return verified if verified and verified.has_candidates else None
    return None


def _adopt(collection: Collection, answers: Answers, seed: int) -> bool:
    """Draws each stratum, and each promising threshold's links. False if nothing is drawn."""
    store = StoredLabels(collection.catalog.database)
    version = store.version()
    stored = Samples(collection, seed=seed).open()
    lowest = stored.bottom_k
    labelled = stored.items_of(list(answers))
    codes = pair_codes(np.array(list(labelled.values())).reshape(-1, 2))
    strata = np.split(np.isin(pair_codes(lowest.pairs), codes), lowest.starts[1:-1])
    runs = list(map(_run, strata))
    if not 0 < sum(runs) >= min(_FEWEST, lowest.rank.size):
        return False
    # The questions of a fit lie scattered among the ranks, and are no sign of picking by hand.
    if any(map(_is_scattered, _without_fit(strata, collection, stored, answers))):
        return False
    last = [start + run - 1 for start, run in zip(lowest.starts, runs, strict=False) if run]
    names = lowest.strata.names[lowest.stratum[last]].tolist()
    draws = Draws(dict(zip(names, lowest.rank[last].tolist(), strict=True)), links=set(labelled))
    sample = replace(stored, draws=draws).restore(answers, Target())
    links, false_links = _answered_links(stored, sample)
    # Their author has seen them all, whether they are drawn or not.
    draws = replace(draws, seen=set(labelled), links=links, false_links=false_links)
    store.save({}, stored.ranks, draws, since=version)
    return True


def _without_fit(
    strata: list[Mask], collection: Collection, stored: StoredSample, answers: Answers
) -> list[Mask]:
    """Whether each pair of each stratum is answered, leaving out those that the fit asks about."""
    if not collection.weights:
        return strata
    fitting = FitTask(collection, collection.index.grid.radius, answers, Target())
    fitting.advance(keep_going=False)
    asked = np.array(list(stored.items_of(fitting.answered()).values())).reshape(-1, 2)
    lowest = stored.bottom_k
    is_asked = np.split(np.isin(pair_codes(lowest.pairs), pair_codes(asked)), lowest.starts[1:-1])
    return [answered[~of_fit] for answered, of_fit in zip(strata, is_asked, strict=True)]


def _run(answered: Mask) -> int:
    """How many pairs are answered before the first that is not."""
    return int(np.append(answered, False).argmin())


def _is_scattered(answered: Mask) -> bool:
    run = _run(answered)
    rest = answered[run:]
    return bool(rest.sum() >= _SCATTERED and rest.mean() ** run > _LUCK)


def _answered_links(
    stored: StoredSample, sample: Sample
) -> tuple[set[Pair], set[tuple[int, Pair]]]:
    strata = sample.bottom_k.strata
    asked, same = (strata.covers @ tally for tally in sample.tally())
    settings = strata.candidates[(same >= _PROMISING * asked) & (asked > 0)].tolist()
    links, false_links = set(), set()
    for setting in (row for row in settings if sample.most_links[row]):
        along = sample.along_links(setting)
        links |= {stored.pair(along.items(row)) for row in range(along.run)}
        false_links |= {(setting, stored.pair(items)) for items in sample.false_links(setting)}
    return links, false_links

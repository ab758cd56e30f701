"""Takes imported labels into the library's sample, if they are a sample of it.

Two copies of one library have the same ranks. So a colleague's labels are the lowest-ranked pairs
of each stratum, while hand-picked ones lie scattered among the ranks, and would tilt the estimates.
"""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from calib.calibration.tuning.fitting import FitTask
from calib.collection.collection import Collection
from calib.collection.samples import Samples
from calib.core.arrays import Mask
from calib.core.rules.target import Target
from calib.core.verifiers.pixels.similarity import Weights
from calib.errors import BadInput
from calib.labelling.labels import Answers
from calib.labelling.stored_sample import StoredSample
from calib.search.matches import pair_codes
from calib.search.protocols import Pair
from calib.stats.draws import Draws
from calib.stats.sampling import Sample
from calib.store.fits import read_hash_only
from calib.store.label_store import StoredLabels

# A stratum looks hand-picked if it has this many answers beyond its answered run,
_SCATTERED = 5
# and luck would give a run that long this often.
_LUCK = 0.05
# The runs of all strata must hold this many answers, unless there are fewer pairs.
_FEWEST = 20
# Links are worked out for the thresholds whose answers are at least this often "same".
_PROMISING = 0.7


def adopt_labels(collection: Collection, seed: int) -> None:
    """Draws the sample of each form of rule as far as the stored labels go, if they are one."""
    answers = collection.answers()
    if not answers:
        return
    forms, fit_pairs = _verified_forms(collection, answers)
    waiting = [*forms, _Form(collection, Target())]
    drawn: set[Pair] = set()
    # One form's sample lies scattered among another's strata, so each adoption may allow the next.
    while waiting:
        for form in waiting:
            adopted = _adopt(
                form, answers, seed=seed, explained=fit_pairs | drawn, may_renew=not drawn
            )
            if adopted:
                drawn |= adopted
                waiting.remove(form)
                break
        else:
            return


class _Form(NamedTuple):
    """A collection under one form of rule, and how its answers count."""

    collection: Collection
    target: Target


def _verified_forms(plain: Collection, answers: Answers) -> tuple[list[_Form], set[Pair]]:
    """The verified rules that have a fit, and the pairs that fitting them may have asked about.

    A fit is made here if the answers hold all its questions.
    """
    forms: dict[Weights, _Form] = {}
    fit_pairs: set[Pair] = set()
    if not plain.takes_verifier or read_hash_only(plain.catalog.database):
        return [], fit_pairs
    with suppress(BadInput):  # labels can be imported while the files are away
        for similar_is_same in (False, True):
            target = Target(similar_is_same=similar_is_same)
            fit = plain.fits.current(similar_is_same=similar_is_same)
            radius = fit.radius if fit else plain.proposals.affordable_radius
            if fit and fit.weights in forms:
                continue
            fitting = FitTask(plain, radius, answers, target)
            fitting.advance(keep_going=False)
            if fit is None and fitting.question:
                continue
            verified = plain.under((fit or fitting.freeze()).weights)
            fit_pairs |= fitting.within_reach()
            if verified.weights and verified.has_candidates:
                forms[verified.weights] = _Form(verified, target)
    return list(forms.values()), fit_pairs


def _adopt(
    form: _Form, answers: Answers, *, seed: int, explained: set[Pair], may_renew: bool
) -> set[Pair]:
    """Draws each stratum and each promising threshold's links, and gives the pairs drawn.

    The `explained` pairs were asked for another purpose, so they are no sign of picking by hand.
    Unless it `may_renew` the ranks, which ends the other samples, it draws only by the stored ones.
    """
    store = StoredLabels(form.collection.catalog.database)
    version = store.version()
    stored = Samples(form.collection, seed=seed).open()
    if stored.renewed and not may_renew:
        return set()
    lowest = stored.bottom_k
    labelled = set(stored.items_of(list(answers)))
    strata = _by_stratum(stored, labelled)
    runs = list(map(_run, strata))
    if not 0 < sum(runs) >= min(_FEWEST, lowest.rank.size):
        return set()
    for answered, is_explained in zip(strata, _by_stratum(stored, explained), strict=True):
        run = _run(answered)
        if _is_scattered(run, rest=answered[run:][~is_explained[run:]]):
            return set()
    last = [start + run - 1 for start, run in zip(lowest.starts, runs, strict=False) if run]
    names = lowest.strata.names[lowest.stratum[last]].tolist()
    draws = Draws(dict(zip(names, lowest.rank[last].tolist(), strict=True)), links=labelled)
    sample = replace(stored, draws=draws).restore(answers, form.target)
    links, false_links = _answered_links(stored, sample)
    # Their author has seen them all, whether they are drawn or not.
    draws = replace(draws, seen=labelled, links=links, false_links=false_links)
    store.save({}, stored.ranks, draws, since=version)
    return links | {stored.pair(lowest.items(row)) for row in sample.answered().tolist()}


def _by_stratum(stored: StoredSample, pairs: set[Pair]) -> list[Mask]:
    """For each stratum, which of its pairs are among those, in the order of their ranks."""
    lowest = stored.bottom_k
    items = np.array(list(stored.items_of(list(pairs)).values())).reshape(-1, 2)
    return np.split(np.isin(pair_codes(lowest.pairs), pair_codes(items)), lowest.starts[1:-1])


def _run(answered: Mask) -> int:
    """How many pairs are answered before the first that is not."""
    return int(np.append(answered, False).argmin())


def _is_scattered(run: int, *, rest: Mask) -> bool:
    """Whether a stratum looks hand-picked, by its answered run and the answers after that."""
    return bool(rest.sum() >= _SCATTERED and rest.mean() ** run > _LUCK)


def _answered_links(
    stored: StoredSample, sample: Sample
) -> tuple[set[Pair], set[tuple[int, Pair]]]:
    """The links that the answers draw, and the false ones with their settings."""
    strata = sample.bottom_k.strata
    asked, same = (strata.covers @ tally for tally in sample.tally())
    settings = strata.candidates[(same >= _PROMISING * asked) & (asked > 0)].tolist()
    links = set()
    false_links = set()
    for setting in (row for row in settings if sample.most_links[row]):
        along = sample.along_links(setting)
        links |= {stored.pair(along.items(row)) for row in range(along.run)}
        false_links |= {(setting, stored.pair(items)) for items in sample.false_links(setting)}
    return links, false_links

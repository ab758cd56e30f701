"""Sweeps a shelf's settings against its labels."""

from collections.abc import Mapping

from calib.calibration.advice import Decision, decide, decide_labelled, require_sampled
from calib.calibration.estimates import Curve, estimate
from calib.calibration.labelled import sweep_labelled
from calib.calibration.labelling import pair_at, restore
from calib.calibration.labels import Answer, Pair, describe_sources
from calib.calibration.spread import Spread, measure_spread
from calib.calibration.targets import Target
from calib.errors import NotEnoughLabels
from calib.shelves import Shelf
from calib.storage.journal import StoredJournal
from calib.tuning import Tuning


def require_sample(shelf: Shelf, journal: StoredJournal) -> None:
    if shelf.survey.strata.sizes.size and not journal.reach():
        require_sampled(shelf.catalog.among(journal.answers()), flags=shelf.flags)


def tune_library(shelf: Shelf, journal: StoredJournal, target: Target) -> Tuning:
    survey, answers, reach = shelf.survey, shelf.catalog.among(journal.answers()), journal.reach()
    pool = survey.pool(journal.seed)
    sample = restore(pool, survey.contents, answers, reach, target)
    used = [answers[pair_at(pool, survey.contents, row)] for row in sample.answered()]
    rates = estimate(sample)
    decision = decide(sample, rates, target, recipe=shelf.recipe.name, flags=shelf.flags)
    spread = measure_spread(sample, survey, flat_copies=shelf.catalog.flat_copies)
    return _tuning(shelf, target, decision, rates, spread, used)


def tune_labelled(shelf: Shelf, answers: Mapping[Pair, Answer], target: Target) -> Tuning:
    if not answers:
        raise NotEnoughLabels(
            f"There are no labelled pairs of {shelf.noun} to sweep. Bring yours with "
            f"`calib labels import FILE`, or run `calib label{shelf.flags}`."
        )
    rates = sweep_labelled(answers.values(), shelf.entries(answers), shelf.labelled_grid, target)
    decision = decide_labelled(rates, target, labels=len(answers), flags=shelf.flags)
    return _tuning(shelf, target, decision, rates, None, list(answers.values()))


def _tuning(
    shelf: Shelf,
    target: Target,
    decision: Decision,
    rates: Curve,
    spread: Spread | None,
    used: list[Answer],
) -> Tuning:
    return Tuning(
        **vars(decision),
        recipe=shelf.recipe.name,
        signature=shelf.signature,
        direction=shelf.direction,
        target=target,
        labels=len(used),
        provenance=describe_sources(used),
        items=len(shelf.catalog.items),
        rates=rates,
        spread=spread,
    )

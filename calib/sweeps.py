"""Sweeps a shelf's settings against its labels."""

from collections.abc import Mapping
from dataclasses import replace

from calib.calibration.advice import Decision, decide, decide_labelled, require_sampled
from calib.calibration.estimates import Curve, estimate
from calib.calibration.file_precision import FilePrecision
from calib.calibration.labelled import sweep_labelled
from calib.calibration.labels import Answer, Pair, describe_sources, digest_of
from calib.calibration.sampling import Sample
from calib.calibration.sampling_task import SamplingTask, StoredSample
from calib.calibration.spread import measure_spread
from calib.calibration.targets import Target
from calib.calibration.verdict import copies_left_out, grounds
from calib.errors import NotEnoughLabels
from calib.labelling.samples import open_sample
from calib.shelves import Shelf
from calib.storage.database import Database
from calib.storage.samples import has_draws
from calib.tuning import Tuning

Answers = Mapping[Pair, Answer]


def require_sample(database: Database, shelf: Shelf, answers: Answers) -> None:
    if shelf.survey.strata.sizes.size and not has_draws(database, shelf.draws):
        require_sampled(answers, flags=shelf.flags)


def sample_of(
    database: Database, shelf: Shelf, answers: Answers, target: Target
) -> tuple[StoredSample, Sample]:
    """A new sample is drawn as far as the stored answers go, as labelling would begin."""
    stored = open_sample(database, shelf)
    if not stored.renewed:
        return stored, stored.restore(answers, target)
    task = SamplingTask(stored, answers, target)
    task.advance(keep_going=False)
    return stored, task.sample


def tune_library(database: Database, shelf: Shelf, answers: Answers, target: Target) -> Tuning:
    stored, sample = sample_of(database, shelf, answers, target)
    used = [answers[stored.pair(items)] for items in sample.answered_items()]
    rates, files = estimate(sample), FilePrecision(sample)
    decision = decide(
        sample,
        rates,
        files,
        target,
        recipe=shelf.recipe.name,
        flags=shelf.flags,
        renewed=stored.renewed,
    )
    spread = measure_spread(sample, shelf.survey, flat_copies=shelf.catalog.flat_copies)
    tuning = _tuning(shelf, answers, used, target, decision, rates)
    notes = tuning.notes
    if (setting := decision.setting) is not None:
        notes += (*copies_left_out(rates.pairs[setting], spread.pairs_with_copies[setting]),)
    return replace(tuning, notes=notes, spread=spread, files=files)


def tune_labelled(shelf: Shelf, answers: Answers, target: Target) -> Tuning:
    if not answers:
        raise NotEnoughLabels(
            f"There are no labelled pairs of {shelf.noun} to sweep. Bring yours with "
            f"`calib labels import FILE`, or run `calib label{shelf.flags}`."
        )
    rates = sweep_labelled(answers.values(), shelf.entries(answers), shelf.labelled_grid, target)
    decision = decide_labelled(rates, target, labels=len(answers), flags=shelf.flags)
    return _tuning(shelf, answers, list(answers.values()), target, decision, rates)


def _tuning(
    shelf: Shelf,
    answers: Answers,
    used: list[Answer],
    target: Target,
    decision: Decision,
    rates: Curve,
) -> Tuning:
    left_out = len(shelf.catalog.omitted)
    notes = *decision.notes, *grounds(used, target, left_out=left_out)
    return Tuning(
        **vars(replace(decision, notes=notes)),
        recipe=shelf.recipe.name,
        direction=shelf.direction,
        target=target,
        labels=len(used),
        provenance=describe_sources(used),
        items=len(shelf.catalog.items),
        rates=rates,
        measured_on={
            "decoders": shelf.signature,
            "library": shelf.inventory.digest,
            "answers": digest_of(answers),
            "left_out": left_out or None,
        },
    )

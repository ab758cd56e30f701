"""Sweeps a collection's settings against its labels."""

from collections.abc import Mapping
from dataclasses import replace

from calib.analyses.tuning.advice import Decision, decide, decide_labelled, require_sampled
from calib.analyses.tuning.labelled import sweep_labelled
from calib.analyses.tuning.notes import copies_left_out, grounds
from calib.analyses.tuning.result import Tuning
from calib.analyses.tuning.task import SamplingTask, StoredSample
from calib.collection.samples import open_sample
from calib.collection.snapshot import Collection
from calib.errors import NotEnoughLabels
from calib.labelling.labels import Answer, Pair, describe_sources, digest_of
from calib.stats.estimates import Curve, estimate
from calib.stats.file_precision import FilePrecision
from calib.stats.group_statistics import group_statistics
from calib.stats.sampling import Sample
from calib.stats.targets import Target
from calib.store.database import Database
from calib.store.samples import has_draws

Answers = Mapping[Pair, Answer]


def require_sample(database: Database, collection: Collection, answers: Answers) -> None:
    if collection.frame.strata.sizes.size and not has_draws(database, collection.draws):
        require_sampled(answers, flags=collection.flags)


def sample_of(
    database: Database, collection: Collection, answers: Answers, target: Target
) -> tuple[StoredSample, Sample]:
    """A new sample is drawn as far as the stored answers go, as labelling would begin."""
    stored = open_sample(database, collection)
    if not stored.renewed:
        return stored, stored.restore(answers, target)
    task = SamplingTask(stored, answers, target)
    task.advance(keep_going=False)
    return stored, task.sample


def tune_library(
    database: Database, collection: Collection, answers: Answers, target: Target
) -> Tuning:
    stored, sample = sample_of(database, collection, answers, target)
    used = [answers[stored.pair(items)] for items in sample.answered_items()]
    rates, files = estimate(sample), FilePrecision(sample)
    decision = decide(
        sample,
        rates,
        files,
        target,
        recipe=collection.recipe.name,
        flags=collection.flags,
        renewed=stored.renewed,
    )
    groups = group_statistics(sample, collection.frame, flat_copies=collection.catalog.flat_copies)
    tuning = _tuning(collection, answers, used, target, decision, rates)
    notes = tuning.notes
    if (setting := decision.setting) is not None:
        notes += (*copies_left_out(rates.pairs[setting], groups.pairs_with_copies[setting]),)
    return replace(tuning, notes=notes, groups=groups, files=files)


def tune_labelled(collection: Collection, answers: Answers, target: Target) -> Tuning:
    if not answers:
        raise NotEnoughLabels(
            f"There are no labelled pairs of {collection.noun} to sweep. Bring yours with "
            f"`calib labels import FILE`, or run `calib label{collection.flags}`."
        )
    rates = sweep_labelled(
        answers.values(), collection.entries(answers), collection.labelled_grid, target
    )
    decision = decide_labelled(rates, target, labels=len(answers), flags=collection.flags)
    return _tuning(collection, answers, list(answers.values()), target, decision, rates)


def _tuning(
    collection: Collection,
    answers: Answers,
    used: list[Answer],
    target: Target,
    decision: Decision,
    rates: Curve,
) -> Tuning:
    left_out = len(collection.catalog.omitted)
    notes = *decision.notes, *grounds(used, target, left_out=left_out)
    return Tuning(
        **vars(replace(decision, notes=notes)),
        recipe=collection.recipe.name,
        direction=collection.direction,
        target=target,
        labels=len(used),
        provenance=describe_sources(used),
        items=len(collection.catalog.items),
        rates=rates,
        measured_on={
            "decoders": collection.signature,
            "library": collection.inventory.digest,
            "answers": digest_of(answers),
            "left_out": left_out or None,
        },
    )

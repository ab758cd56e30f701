"""Sweeps a collection's settings against its labels."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from calib.calibration.overlap import files_by_side, matched_text
from calib.calibration.rates import proportion
from calib.calibration.searched import Searched
from calib.calibration.tuning.advice import Decision, decide, decide_labelled
from calib.calibration.tuning.false_matches import find_false_matches
from calib.calibration.tuning.labelled_same import labelled_same
from calib.calibration.tuning.limits import find_limits
from calib.calibration.tuning.notes import copies_left_out, grounds
from calib.calibration.tuning.remedies import remedy
from calib.calibration.tuning.result import Tuning
from calib.calibration.tuning.task import SamplingTask
from calib.collection.collection import Collection
from calib.collection.samples import Samples
from calib.errors import NotEnoughLabels
from calib.labelling.labels import Answer, Answers, describe_sources, digest_of, verdict_of
from calib.labelling.stored_sample import StoredSample
from calib.search.grid import Entries, Grid
from calib.stats.estimates import Curve, estimate
from calib.stats.file_precision import FilePrecision
from calib.stats.group_statistics import between_folders, group_statistics
from calib.stats.sampling import Sample
from calib.stats.targets import Target
from calib.stats.verdict import Verdict
from calib.text.guidance import for_notebook


def sample_of(own: Collection, answers: Answers, target: Target) -> tuple[StoredSample, Sample]:
    """A new sample is drawn as far as the stored answers go, as labelling would begin."""
    stored = Samples(own).open()
    if not stored.renewed:
        return stored, stored.restore(answers, target)
    task = SamplingTask(stored, answers, target)
    task.advance(keep_going=False)
    return stored, task.sample


def sweep(own: Collection, target: Target) -> Tuning:
    """Of that collection's own sample, whether its rule has one part or two."""
    stored, sample = sample_of(own, answers := own.answers(), target)
    used = [answers[stored.pair(items)] for items in sample.answered_items()]
    known = labelled_same(own, stored, answers, target)
    rates, files = estimate(sample, known=known), FilePrecision(sample)
    false_matches = cache(partial(find_false_matches, own, sample))

    def next_step() -> str:
        if rates.grid.cutoffs and not own.weights:
            return ""
        return remedy(own, target, partial(false_matches, rates.grid.usual))

    about = own.recipe, own.flags, stored.renewed, next_step, own.between
    decision = decide(rates, files, target, *about)
    groups = group_statistics(sample, own.frame, flat_copies=own.catalog.flat_copies, known=known)
    if own.between:
        groups = between_folders(groups, own.frame, *files_by_side(own.catalog))
    searched = Searched.by_sample(own.recipe, rates.grid)
    tuning = _tuning(own, answers, used, target, decision, rates.reported(), searched)
    notes = tuning.grounds
    if (setting := decision.setting) is not None:
        notes += (*copies_left_out(rates.pairs[setting], groups.pairs_with_copies[setting]),)
        if groups.files_matched is not None:
            notes += (matched_text(own.catalog, int(groups.files_matched[setting])),)
    origins = None if rates.grid.cutoffs else false_matches
    limits = find_limits(own, sample, rates, decision.setting, target)
    return replace(
        tuning, grounds=notes, limits=limits, groups=groups, files=files, false_matches_at=origins
    )


def sweep_labelled(
    answers: Iterable[Answer], entries: Entries, grid: Grid, target: Target
) -> Curve:
    """The plain, unweighted sweep over some labelled pairs. It says nothing about the library."""
    verdicts = np.array([verdict_of(a, similar_is_same=target.similar_is_same) for a in answers])
    inside = grid.matches(entries)
    matched, found = inside.sum(axis=1), inside[:, verdicts == Verdict.SAME].sum(axis=1)
    # "Unsure" always counts against: it is a false match inside, and a miss outside.
    duplicates = found + (~inside[:, verdicts != Verdict.DIFFERENT]).sum(axis=1)
    return Curve(
        grid=grid,
        pairs=matched,
        labels=matched,
        precision=proportion(found, matched),
        recall=proportion(found, duplicates),
        known_misses=(~inside[:, verdicts == Verdict.SAME]).sum(axis=1),
    )


def tune_labelled(own: Collection, target: Target) -> Tuning:
    if not (answers := own.answers()):
        raise NotEnoughLabels(
            f"There are no labelled pairs of {own.noun} to sweep. Bring yours with "
            f"`calib labels import FILE`, or run `calib label{own.flags}`."
        )
    rates = sweep_labelled(answers.values(), own.index.entries(answers), own.index.grid, target)
    decision = decide_labelled(rates, target, labels=len(answers), flags=own.flags)
    used = list(answers.values())
    return _tuning(own, answers, used, target, decision, rates, Searched.by_labels())


def _tuning(
    own: Collection,
    answers: Answers,
    used: list[Answer],
    target: Target,
    decision: Decision,
    rates: Curve,
    searched: Searched,
) -> Tuning:
    left_out = len(own.catalog.omitted)
    return Tuning(
        setting=decision.setting,
        headline=decision.headline,
        findings=(*decision.notes, searched.text),
        grounds=tuple(grounds(used, target, left_out=left_out)),
        advice=for_notebook(decision.advice),
        certified=decision.certified,
        exact=decision.exact,
        library=own.library,
        between=own.between,
        recipe=own.recipe.name,
        direction=own.direction,
        weights=own.weights,
        target=target,
        labels=len(used),
        provenance=describe_sources(used),
        items=len(own.catalog.items),
        rates=rates,
        searched=searched,
        measured_on={
            "decoders": own.signature,
            "library": own.inventory.digest,
            "answers": digest_of(answers),
            "left_out": left_out or None,
            "between": own.between and own.between.names,
        },
    )

"""Sweeps a collection's settings against its labels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from calib.calibration.certificates.issuing import issue
from calib.calibration.missed_kinds import MissedKinds, find_missed_kinds
from calib.calibration.overlap import files_by_side
from calib.calibration.rates import proportion
from calib.calibration.searched import Searched
from calib.calibration.tuning.conclusion import Conclusion, Grounds, Holdings
from calib.calibration.tuning.decision import decide_labelled
from calib.calibration.tuning.false_matches import find_false_matches
from calib.calibration.tuning.labelled_same import labelled_same, same_pairs
from calib.calibration.tuning.missed_count import far_sample_of
from calib.calibration.tuning.result import Tuning
from calib.calibration.tuning.sample_reading import conclude, conclude_hash_alone
from calib.calibration.tuning.task import SamplingTask
from calib.collection.collection import Collection
from calib.collection.samples import Samples
from calib.core.rules.evidence import Evidence, Scope
from calib.core.rules.target import Target
from calib.errors import NotEnoughLabels
from calib.labelling.labels import Answer, Answers, describe_sources, digest_of, verdict_of
from calib.labelling.stored_sample import StoredSample
from calib.search.grid import Entries, Grid
from calib.stats.estimates import Curve
from calib.stats.far_sample import FarSample, weighted_misses
from calib.stats.group_statistics import between_folders, group_statistics
from calib.stats.sampling import Sample
from calib.stats.verdict import Verdict
from calib.text.commands import FILE, command


def sample_of(
    collection: Collection, answers: Answers, target: Target
) -> tuple[StoredSample, Sample]:
    """The collection's sample with its answers.

    One that takes over from an ended sample, or from that of the other form of rule, is drawn as
    far as the stored answers go, as labelling would begin.
    """
    stored = Samples(collection).open()
    if not stored.renewed and (collection.is_sampled or not collection.has_any_sample):
        return stored, stored.restore(answers, target)
    task = SamplingTask(stored, answers, target)
    task.advance(keep_going=False)
    return stored, task.sample


def sweep(collection: Collection, target: Target) -> Tuning:
    """Sweeps the collection's own sample, whatever form its rule has."""
    answers = collection.answers()
    stored, sample = sample_of(collection, answers, target)
    used = [answers[stored.pair(items)] for items in sample.answered_items()]
    same = same_pairs(collection, answers, target)
    known = labelled_same(stored, same)
    # Without a label there is no recall, and so no reason to compare pixels.
    has_far_pairs = target.hash_only or collection.wider
    far = far_sample_of(collection, answers, target) if used and has_far_pairs else None
    conclusion = conclude(
        collection, sample, target, known=known, far=far, used=used, renewed=stored.renewed
    )
    catalog = collection.catalog
    groups = group_statistics(
        sample, collection.frame, flat_copies=catalog.flat_copies, known=known, far=far
    )
    if collection.between:
        groups = between_folders(groups, collection.frame, *files_by_side(catalog))
    scope = Scope.BETWEEN if collection.between else Scope.LIBRARY
    assert stored.ranks is not None
    tuning = replace(
        _tuning(collection, conclusion, scope, answers, used),
        groups=groups,
        keep_certificate=partial(issue, collection, seed=stored.ranks.seed),
    )
    false_matches_at = cache(partial(find_false_matches, collection.plain, sample))
    missed_kinds_at = None
    if conclusion.searched.wide and collection.takes_verifier:
        missed_kinds_at = cache(partial(_missed_kinds, collection, sample, far))
    traced = partial(replace, false_matches_at=false_matches_at, missed_kinds_at=missed_kinds_at)
    if collection.weights:
        plain = conclude_hash_alone(conclusion, collection, same, known)
        hash_alone = _tuning(collection.plain, plain, scope, answers, used)
        return replace(tuning, hash_alone=traced(hash_alone))
    return tuning if collection.matcher.verifier else traced(tuning)


def _missed_kinds(
    collection: Collection, sample: Sample, far: FarSample | None, setting: int
) -> MissedKinds:
    strata = sample.bottom_k.strata
    th = (strata.plain or strata).grid.settings[setting].th
    return find_missed_kinds(collection, *weighted_misses(sample, far, setting), th=th)


def sweep_labelled(
    answers: Iterable[Answer], entries: Entries, grid: Grid, target: Target
) -> Curve:
    """The plain, unweighted sweep over some labelled pairs. It says nothing about the library."""
    verdicts = np.array([verdict_of(a, similar_is_same=target.similar_is_same) for a in answers])
    inside = grid.matches(entries)
    matched = inside.sum(axis=1)
    found = inside[:, verdicts == Verdict.SAME].sum(axis=1)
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


def tune_labelled(collection: Collection, target: Target) -> Tuning:
    """Sweeps the labelled pairs alone."""
    if not (answers := collection.answers()):
        raise NotEnoughLabels(
            f"There are no labelled pairs of {collection.noun} to sweep. Bring yours with "
            f"{command('labels import', FILE)}, or run "
            f"{command('label', **collection.command_options)}."
        )
    used, index = list(answers.values()), collection.index
    curve = sweep_labelled(used, index.entries(answers), index.grid, target)
    conclusion = Conclusion(
        recipe=collection.recipe,
        target=target,
        between=collection.between,
        options=collection.command_options,
        curve=curve,
        decision=decide_labelled(curve, target),
        searched=Searched.by_labels(),
        grounds=Grounds.of(used, left_out=len(collection.catalog.omitted)),
        holdings=Holdings.of(collection),
    )
    return _tuning(collection, conclusion, Scope.LABELLED, answers, used)


def _tuning(
    collection: Collection,
    conclusion: Conclusion,
    scope: Scope,
    answers: Answers,
    used: Sequence[Answer],
) -> Tuning:
    items = {collection.noun: len(collection.catalog.items)}
    measured_on = Evidence(
        scope=scope,
        pictures=items.get("pictures"),
        videos=items.get("videos"),
        labels=len(used),
        label_sources=describe_sources(used),
        similar_is_same=conclusion.target.similar_is_same,
        radius=conclusion.curve.grid.radius,
        decoders=collection.signature,
        library=collection.inventory.digest,
        answers=digest_of(answers),
        left_out=conclusion.grounds.left_out or None,
        between=collection.between,
    )
    return Tuning(
        library=collection.library,
        direction=collection.direction,
        weights=collection.weights,
        conclusion=conclusion,
        measured_on=measured_on,
        catalog=collection.catalog,
    )

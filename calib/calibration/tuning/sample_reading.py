"""Draws the conclusion from a collection's sample."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from calib.calibration.searched import Searched
from calib.calibration.tuning.conclusion import Conclusion, Costs, Grounds, Holdings
from calib.calibration.tuning.decision import Decision, Gap, GapCause, Outcome, decide, decide_plain
from calib.calibration.tuning.false_matches import find_false_matches
from calib.calibration.tuning.limits import find_limits
from calib.collection.collection import Collection
from calib.collection.imported_media import has_media
from calib.collection.samples import Samples
from calib.core.recipes.suggestions import nearest_with_patches
from calib.core.rules.target import Target
from calib.labelling.labels import Answer
from calib.search.grid import Grid
from calib.search.protocols import Pair
from calib.stats.estimates import LabelledSame, estimate, estimate_hash_alone
from calib.stats.far_sample import FarSample
from calib.stats.file_precision import FilePrecision
from calib.stats.sampling import Sample


def conclude(
    collection: Collection,
    sample: Sample,
    target: Target,
    *,
    known: LabelledSame | None,
    far: FarSample | None,
    used: Sequence[Answer] = (),
    renewed: bool = False,
) -> Conclusion:
    """`known` has every pair that is labelled same, and `used` the answers in the sample."""
    curve = estimate(sample, known=known, far=far)
    files = FilePrecision(sample)
    decision = decide(curve, files, target, renewed=renewed)
    could_verify = collection.takes_verifier and not collection.weights
    # Patches may propose pairs where the hash has none.
    has_pairs = decision.outcome is not Outcome.NO_PAIRS or collection.patches
    if could_verify and not target.hash_only and has_pairs:
        decision = Decision(Outcome.NEEDS_LABELS, gap=Gap(GapCause.UNFITTED))
    costs = Costs()
    if decision.outcome not in (Outcome.NO_PAIRS, Outcome.NEEDS_LABELS):
        costs = Costs.of(curve, files, decision.setting, target)
    fit = collection.fit
    conclusion = Conclusion(
        recipe=collection.recipe,
        target=target,
        between=collection.between,
        options=collection.command_options,
        curve=curve,
        decision=decision,
        searched=_searched(collection, curve.grid, far),
        grounds=Grounds.of(
            used, left_out=len(collection.catalog.omitted), fitted=fit.labels if fit else 0, far=far
        ),
        holdings=Holdings.of(collection),
        knows_copies=known is not None,
        files=files,
        costs=costs,
        limits=find_limits(collection, sample, curve, decision.setting, target),
        could_verify=could_verify,
        imported_library=collection.library if collection.catalog.settings.imported else None,
    )
    if collection.matcher.verifier:
        return conclusion
    return replace(conclusion, look_alike_share=partial(_look_alike_share, collection, sample))


def conclude_hash_alone(
    verified: Conclusion, collection: Collection, same: Sequence[Pair], known: LabelledSame | None
) -> Conclusion:
    """What the sample of a verified rule shows of the plain hash. It certifies nothing.

    `same` has the pairs that `known` is about.
    """
    assert verified.files is not None
    sample = verified.files.sample
    strata = sample.bottom_k.strata
    assert strata.plain is not None
    matched = Samples(collection.plain).matching(same, strata.plain.grid.settings)
    curve = estimate_hash_alone(sample, known or LabelledSame.none(strata), matched)
    return Conclusion(
        recipe=verified.recipe,
        target=verified.target,
        between=verified.between,
        options=verified.options,
        curve=curve,
        decision=decide_plain(curve, verified.target),
        searched=verified.searched,
        grounds=verified.grounds._replace(fitted=0),
        holdings=verified.holdings,
    )


def _searched(collection: Collection, grid: Grid, far: FarSample | None) -> Searched:
    recipe = collection.recipe
    if far:
        return Searched.with_far_pairs(recipe, grid)
    if collection.weights and collection.patches:
        return Searched.with_patches(recipe, grid)
    lacks_patches = not (collection.plain.patches or recipe.metric.options.patches)
    if collection.catalog.settings.imported:
        lacks_patches = lacks_patches and not collection.wider and has_media(collection.catalog)
    wider = nearest_with_patches(recipe) if lacks_patches else None
    return Searched.by_sample(recipe, grid)._replace(wider_recipe=wider)


def _look_alike_share(plain: Collection, sample: Sample) -> float:
    usual = sample.bottom_k.strata.grid.usual
    return find_false_matches(plain, sample, usual).look_alike_share()

"""Whether a library's hash alone falls short, and how its two samples share the guarantee."""

from dataclasses import replace

import numpy as np

from calib.calibration.histogram import find_valley
from calib.collection.collection import Collection
from calib.core.recipes.recipe import without_folder
from calib.core.verifiers.pixels.similarity import similarity_of
from calib.search.strata import FEW_PAIRS
from calib.stats.certify import ALPHA
from calib.stats.estimates import Curve, estimate
from calib.stats.planner import Plan
from calib.stats.sampling import Sample
from calib.stats.targets import Target
from calib.store.fits import Fit, read_hash_only

# The part of the 5% that is kept for a two-part rule. A valley promises that the hash will do.
_RESERVE_WITH_VALLEY, _RESERVE = 0.05, 0.7
# A hash loses much if it finds less than this share of the duplicates, and misses this many.
_LEAST_RECALL, _MISSED = 0.6, 10
# Beside a certified hash, a two-part rule must promise this many times the duplicates.
_WORTHWHILE = 1.1


def as_labelled(own: Collection, target: Target) -> tuple[Target, bool]:
    """The target as the pictures were last labelled, and whether a two-part rule may meet it."""
    if not own.takes_verifier:
        return replace(target, hash_only=False), False
    last = read_hash_only(own.catalog.database)
    hash_only = target.hash_only or bool(last)
    return replace(target, hash_only=hash_only), not hash_only and last is not None


def with_alpha(own: Collection, target: Target) -> Target:
    """For a library that may go on to a two-part rule: the target of that one of its samples."""
    counts, exact_within, _ = own.plain.index.counts
    valley = own.metric.bits and find_valley(counts, exact_within=exact_within) is not None
    reserve = _RESERVE_WITH_VALLEY if valley else _RESERVE
    return replace(target, alpha=ALPHA * (reserve if own.weights else 1 - reserve))


def falls_short(own: Collection, sample: Sample, now: Plan, target: Target) -> bool:
    """Whether labelling should leave the hash alone now. The choice cannot void a certificate."""
    if target.kind != "precision" or now.exploring or now.aim is not None or sample.open().size:
        return False
    sizes = sample.bottom_k.strata.sizes
    if now.certified is None:
        return bool(sizes.size) and (now.items is None or sizes.sum() > FEW_PAIRS)
    # Heavy crops lie beyond what an embedding's sample reaches, so its recall cannot tell.
    embeds = own.recipe.embedder is not None
    return now.items is None and (embeds or loses_much(estimate(sample), now.certified))


def loses_much(curve: Curve, setting: int) -> bool:
    found, recall = curve.duplicates[setting], curve.recall.value[setting]
    return bool(0 < recall < _LEAST_RECALL and found / recall - found >= _MISSED)


def is_worthwhile(own: Collection, fit: Fit, certified: int | None, target: Target) -> bool:
    """Whether the weights promise clearly more duplicates than the hash is `certified` for."""
    if certified is None:
        return True
    chances = np.sort(similarity_of(own.proposals.within(fit.radius).features, fit.weights))[::-1]
    expected = chances.cumsum()
    precise = expected >= target.value * np.arange(1, chances.size + 1)
    promised = expected[precise].max(initial=0)
    return bool(promised >= _WORTHWHILE * own.frame.strata.pairs[certified] + 1)


def why_two_parts(own: Collection, curve: Curve, now: Plan, target: Target) -> str:
    """`curve` and `now` are those of the hash alone."""
    name, certified = without_folder(own.recipe.name), now.certified
    if certified is None and now.aim is not None:
        lack = f"{name} alone is not certified for {target}"
    elif certified is None:
        lack = f"{name} alone does not look able to reach {target} here"
    elif loses_much(curve, certified):
        lack = (
            f"{name} alone is certified only up to {curve.grid.settings[certified]}, which misses "
            f"about {1 - curve.recall.value[certified]:.0%} of the duplicates that it came across"
        )
    else:
        lack = f"{name} alone misses the copies that lie among look-alikes"
    return f"{lack}, so th now proposes pairs, and their similarity confirms them."

"""Names the limits of calib's own that shaped an answer, with their cause and a way on."""

from typing import NamedTuple

import numpy as np

from calib.calibration.tuning.crowds import Crowd, dominant_crowd, largest_group
from calib.calibration.tuning.shortfall import falls_short
from calib.collection.collection import Collection
from calib.core.arrays import Numbers
from calib.core.metrics.scale import Scale
from calib.stats.estimates import Curve
from calib.stats.pair_ranks import BOTTOM_K
from calib.stats.planner import plan, settings_for
from calib.stats.sampling import Sample
from calib.stats.targets import Target

# With this share of the pairs, a crowd leaves the other files almost no place in a sample.
_SWAMPING = 0.9
# A setting is worth a word if it has this many times the matches of the recommended one.
_FAR_MORE = 1.2
# It takes thousands of labels to show a precision that lies this close above the target.
_SLIM_MARGIN = 0.01
_IN_PARTS = (
    "To search further, calibrate a smaller folder by itself: `calib scan FOLDER --library NAME`."
)


class Limit(NamedTuple):
    """`effect` and `step` are sentences. The `crowd` is what made the limit bite, if one did."""

    effect: str
    crowd: Crowd | None = None
    step: str = ""

    def text(self, *, names: bool = True) -> str:
        """Without `names`, it names no folder."""
        sentences = [f"A limit of calib's shaped this answer: {self.effect}"]
        if self.crowd:
            sentences.append(f"The cause is {self.crowd.text(names=names)}.")
            sentences.append(self.crowd.way_out(names=names))
        return " ".join(filter(None, [*sentences, self.step]))


def find_limits(
    collection: Collection, sample: Sample, curve: Curve, setting: int | None, target: Target
) -> tuple[Limit, ...]:
    """The limits behind the choice of `setting`, or behind the lack of one."""
    if not curve.pairs.any() and not collection.weights:
        return ()
    # One crowd can run into several limits, and leaving it out lifts them all.
    of_size = (
        _too_tangled(collection, sample, curve, setting, target)
        or _few_compared(collection, sample, target)
        or _short_radius(collection, curve, setting)
        or _swamped(collection, curve, setting)
    )
    return tuple(filter(None, [of_size, _small_sample(sample, curve, setting, target)]))


def look_precise(sample: Sample, curve: Curve, setting: int | None, target: Target) -> Numbers:
    """The candidates with far more matches than `setting` whose estimate meets the target."""
    if target.kind != "precision":
        return np.empty(0, np.int64)
    candidates = (
        settings_for(sample, target) if target.cutoff else sample.bottom_k.strata.candidates
    )
    candidates = candidates[candidates >= 0]
    matched = 0 if setting is None else curve.pairs[setting]
    precise = curve.precision.value[candidates] >= target.value - 1e-9
    return np.asarray(candidates[precise & (curve.pairs[candidates] > _FAR_MORE * matched)])


def _too_tangled(
    collection: Collection, sample: Sample, curve: Curve, setting: int | None, target: Target
) -> Limit | None:
    precise = look_precise(sample, curve, setting, target)
    if not (tangled := precise[sample.most_links[precise] == 0]).size:
        return None
    name = curve.grid.settings[loosest := int(tangled[-1])]
    kind = f" --kind {collection.kind}" if collection.weights else collection.flags
    cutoff = "" if name.cutoff is None else f" --cutoff {name.cutoff:g}"
    return Limit(
        f"{name} looks precise enough, but it links too many {collection.noun} too loosely for "
        "calib to sort them into groups, and a certificate covers the groups too.",
        largest_group(collection, loosest),
        f"`calib export{kind} --th {name.th}{cutoff}` writes that rule without a certificate.",
    )


def _few_compared(collection: Collection, sample: Sample, target: Target) -> Limit | None:
    """The cap on the pairs that a two-part rule compares by their pixels."""
    if target.hash_only or not collection.takes_verifier:
        return None
    scale, plain = collection.metric.scale, collection.plain
    radius = (
        collection.index.grid.radius if collection.weights else plain.proposals.affordable_radius
    )
    if radius is not None and not scale.is_cramped(radius):
        return None
    if not (collection.weights or falls_short(collection, sample, plan(sample, target), target)):
        return None
    if radius is None:
        effect = (
            "even the closest pairs are too many to compare by their pixels, so it did not try."
        )
    else:
        effect = f"so many pairs lie close that it compares pixels {_only_within(scale, radius)}."
    return _with_crowd(effect, plain, beyond=radius or 0)


def _short_radius(collection: Collection, curve: Curve, setting: int | None) -> Limit | None:
    """The cap on the pairs that a large library is searched for."""
    grid = curve.grid
    if grid.cutoffs or setting is None or curve.pairs[setting] < curve.pairs[curve.loosest]:
        return None
    if not grid.scale.is_cramped(grid.radius) or grid.radius >= collection.recipe.most_th:
        return None
    effect = f"so many pairs lie close that it searched {_only_within(grid.scale, grid.radius)}."
    return _with_crowd(effect, collection, beyond=grid.radius)


def _swamped(collection: Collection, curve: Curve, setting: int | None) -> Limit | None:
    """A sample is of pairs, and a crowd has pairs in the square of its size."""
    grid = curve.grid
    row = grid.usual
    if setting is not None and curve.pairs[setting] > curve.pairs[row]:
        row = setting
    crowd = dominant_crowd(collection, row)
    if crowd is None or not _SWAMPING <= crowd.share < 1:
        return None
    return Limit(
        f"it samples pairs, and one group has over {int(100 * crowd.share - 1e-9)}% of those at "
        f"{grid.settings[row]}, so the sample says little about the other {grid.noun}.",
        crowd,
    )


def _small_sample(
    sample: Sample, curve: Curve, setting: int | None, target: Target
) -> Limit | None:
    precise = look_precise(sample, curve, setting, target)
    unlabelled = curve.pairs[precise] - curve.labels[precise]
    close = curve.precision.value[precise] < target.value + _SLIM_MARGIN
    large = precise[(sample.most_links[precise] > 0) & (unlabelled > BOTTOM_K) & close]
    if not large.size or plan(sample, target, keep_going=True).aim is not None:
        return None
    return Limit(
        f"{curve.grid.settings[large[-1]]} looks precise enough, but showing that would take more "
        f"than the {BOTTOM_K:,} labels that a sample has room for.",
        step="A lower `--precision` takes fewer.",
    )


def _only_within(scale: Scale, radius: int) -> str:
    return f"only within {scale.span(radius)}, and not the usual {scale.span(scale.radii[0])}"


def _with_crowd(effect: str, plain: Collection, *, beyond: int) -> Limit:
    """Looks for the crowd just `beyond` that threshold, or at the customary one if it is looser."""
    grid = plain.frame.strata.grid
    row = int(np.clip(grid.steps(beyond + grid.scale.step), grid.usual, len(grid.ths) - 1))
    crowd = dominant_crowd(plain, row)
    return Limit(effect, crowd, "" if crowd else _IN_PARTS)

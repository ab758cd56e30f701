"""Turns the evidence into a recommendation, and says it in words."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from calib.calibration.certify import CONFIDENCE, certify
from calib.calibration.estimates import Curve
from calib.calibration.labels import Answer, Pair, Source
from calib.calibration.planner import Plan, plan
from calib.calibration.sampling import Sample
from calib.calibration.targets import Target
from calib.calibration.wording import CUSTOMARY, LABELLED_SCOPE, rate_text
from calib.errors import NotEnoughLabels


@dataclass(frozen=True)
class Decision:
    """`summary` is the result in a sentence; `advice` gives the reason and the next step."""

    th: int | None
    summary: str
    advice: str
    certified: bool = False
    exact: bool = False


def require_sampled(answers: Mapping[Pair, Answer]) -> None:
    """Raises, with the next step, unless some label came from one of calib's questions."""
    if not answers:
        raise NotEnoughLabels(
            "There are no labels yet, so precision and recall cannot be measured. Run "
            "`calib label` (in Python, lib.label()), or `calib export --th N` for a threshold of "
            "your own."
        )
    if all(answer.source is Source.IMPORT for answer in answers.values()):
        raise NotEnoughLabels(
            f"The {len(answers):,} labels were imported, not sampled, so they cannot speak for the "
            "whole library. Run `calib tune --labelled` (in Python, labelled=True) to sweep just "
            "those pairs, or `calib label` to measure the library; it reuses them where it can."
        )


def decide(sample: Sample, curve: Curve, target: Target, *, recipe: str) -> Decision:
    if not sample.pool.sizes.size:
        return Decision(
            None,
            "There is nothing to calibrate.",
            f"No two pictures lie within {sample.pool.radius} bits, so no threshold up to that "
            "matches anything but exact copies. `calib pairs --th 0` lists those.",
        )
    now = plan(sample, target)
    if target.kind == "precision":
        return _certified(sample, curve, target, now, recipe)
    return _estimated(sample, curve, target, now)


def decide_labelled(curve: Curve, target: Target, *, labels: int) -> Decision:
    th = target.best(curve.precision.value, curve.recall.value)
    caution = (
        "A library holds far more unrelated pairs than a labelled table does, so its precision "
        "can be much lower. Run `calib label` to measure it."
    )
    if th is None:
        summary = f"No threshold gives {target} on these {labels:,} pairs."
        return Decision(None, summary, f"{summary} Check the labels, or lower the target.")
    precision, recall = curve.precision.value[th], curve.recall.value[th]
    summary = (
        f"th={th} gives precision {precision:.3f} and recall {recall:.3f} on {labels:,} labelled "
        f"pairs: {LABELLED_SCOPE}. Not certified."
    )
    return Decision(th, summary, caution)


def _certified(sample: Sample, curve: Curve, target: Target, now: Plan, recipe: str) -> Decision:
    hope = now if now.aim is not None else plan(sample, target, keep_going=True)
    command = f"`calib label{target.options}{'' if hope is now else ' --keep-going'}`"
    gaps = _gaps(sample, target, now)

    if (th := now.certified) is not None:
        pairs, labels = curve.pairs[th], curve.labels[-1]
        exact = bool(curve.labels[th] == pairs)
        summary = (
            f"th={th}: at least {100 * target.value:g}% of the {pairs:,} matched pairs in this "
            f"library are true duplicates, with {CONFIDENCE:.0%} confidence, "
            f"from {labels:,} labels."
        )
        if exact:
            found = round(curve.precision.value[th] * pairs)
            summary = (
                f"th={th}: {found:,} of the {pairs:,} matched pairs in this library are true "
                "duplicates. Each was labelled, so this is exact."
            )
        advice = f"`calib export{target.options}` writes the config."
        if hope.aim is not None and not gaps:
            advice += (
                f" About {hope.remaining:,} more labels may certify th={hope.aim}, which finds "
                f"more: {command}."
            )
        return Decision(th, summary, f"{advice} {gaps}".strip(), certified=True, exact=exact)

    waiting = f"No threshold is certified yet for {target}."
    if gaps:
        return Decision(None, waiting, gaps)
    tops, refuted = sample.pool.tops, certify(sample, precision=target.value).refuted
    undecided = tops[~refuted & ~(curve.precision.high[tops] < target.value)]
    if undecided.size and hope.aim is not None:
        advice = (
            f"The most promising threshold is th={hope.aim}. About {hope.remaining:,} more labels "
            f"would certify it if its answers go well: run {command}."
        )
        return Decision(None, waiting, f"{advice} {_customary(curve, target)}".strip())
    if undecided.size:
        th = int(undecided[0])
        summary = f"No threshold of {recipe} looks able to reach {target} on this library."
        why = (
            f"th={th} is not ruled out; at most {curve.pairs[th] - curve.labels[th]:,} more labels "
            f"would settle it ({command})."
        )
    else:
        summary = f"No threshold of {recipe} reaches {target} on this library."
        why = "Too many different pictures have nearly the same hash."
    remedy = "Accept a lower target and review the matches by eye."
    if recipe.startswith("imported"):
        remedy = "Try a longer hash, or accept a lower target."
    elif recipe != "dhash-16":
        remedy = "Try a longer hash (`calib scan FOLDER --recipe dhash-16`), or a lower target."
    parts = (why, _customary(curve, target), remedy)
    return Decision(None, summary, " ".join(part for part in parts if part))


def _estimated(sample: Sample, curve: Curve, target: Target, now: Plan) -> Decision:
    th = target.best(curve.precision.value, curve.recall.value)
    gaps = _gaps(sample, target, now)
    more = f"`calib label{target.options} --keep-going`"
    if th is None or gaps:
        advice = gaps or f"No duplicates were found among the labelled pairs; {more} looks further."
        return Decision(None, f"No threshold can be named for {target}.", advice)
    exact = bool(curve.labels[-1] == curve.pairs[-1])
    basis = "Every pair within the radius was labelled, so this is exact."
    if not exact:
        basis = f"Estimated from {curve.labels[-1]:,} labels, not certified."
    summary = (
        f"th={th} for {target}. Precision: {rate_text(curve.precision, th)}; recall within "
        f"{sample.pool.radius} bits: {rate_text(curve.recall, th)}. {basis}"
    )
    advice = f"`calib export{target.options}` writes the config."
    if not (curve.precision.useful[th] and curve.recall.useful[th]):
        advice = f"There are too few labels to rely on this choice: run {more}."
    return Decision(th, summary, advice, certified=exact, exact=exact)


def _gaps(sample: Sample, target: Target, now: Plan) -> str:
    command = f"`calib label{target.options}`"
    if unanswered := sample.open().size:
        return (
            f"The sample lacks {unanswered:,} of its answers, because the library changed or they "
            f"were undone. Run {command}; it reuses the labels that you have."
        )
    if now.exploring:
        return (
            f"There are too few labels at some distances. Run {command}: it takes "
            f"{max(now.remaining, 1):,} more if all goes well, and reuses any that you have."
        )
    return ""


def _customary(curve: Curve, target: Target) -> str:
    th = CUSTOMARY[1]
    if th >= curve.pairs.size or not curve.precision.high[th] < target.value:
        return ""
    at_most = np.ceil(100 * curve.precision.high[th] - 1e-9)
    return (
        f"The customary th={th} would match {curve.pairs[th]:,} pairs here, of which at most "
        f"{at_most:.0f}% are duplicates."
    )

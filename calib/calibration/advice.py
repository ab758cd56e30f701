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
from calib.calibration.wording import LABELLED_SCOPE, rate_text
from calib.errors import NotEnoughLabels
from calib.fingerprints.recipes import is_imported, maker_of


@dataclass(frozen=True)
class Decision:
    """`summary` is the result in a sentence; `advice` gives the reason and the next step."""

    setting: int | None
    summary: str
    advice: str
    certified: bool = False
    exact: bool = False


def require_sampled(answers: Mapping[Pair, Answer], *, flags: str) -> None:
    """Raises, with the next step, unless some label came from one of calib's questions."""
    if not answers:
        raise NotEnoughLabels(
            "There are no labels yet, so precision and recall cannot be measured. Run "
            f"`calib label{flags}` (in Python, lib.label()), or `calib export{flags} --th N` for a "
            "threshold of your own."
        )
    if all(answer.source is Source.IMPORT for answer in answers.values()):
        raise NotEnoughLabels(
            f"The {len(answers):,} labels were imported, not sampled, so they cannot speak for the "
            f"whole library. Run `calib tune{flags} --labelled` (in Python, labelled=True) to "
            f"sweep just those pairs, or `calib label{flags}` to measure the library; it reuses "
            "them where it can."
        )


def decide(
    sample: Sample, curve: Curve, target: Target, *, recipe: str, flags: str = ""
) -> Decision:
    """`flags` are the options, besides the target's, that the commands in the advice need."""
    if not curve.pairs.any():
        return Decision(
            None,
            "There is nothing to calibrate.",
            f"No two {curve.grid.noun} lie within {curve.grid.extent}, so no threshold up to that "
            f"matches anything but exact copies. `calib pairs{flags} --th 0` lists those.",
        )
    now, flags = plan(sample, target), flags + target.options
    if target.kind == "precision":
        return _certified(sample, curve, target, now, recipe, flags)
    return _estimated(sample, curve, target, now, flags)


def decide_labelled(curve: Curve, target: Target, *, labels: int, flags: str) -> Decision:
    if (best := target.best(curve)) is None:
        summary = f"No threshold gives {target} on these {labels:,} pairs."
        return Decision(None, summary, "Check the labels, or lower the target.")
    precision, recall = curve.precision.value[best], curve.recall.value[best]
    return Decision(
        best,
        f"{curve.grid.settings[best]} gives precision {precision:.3f} and recall {recall:.3f} on "
        f"{labels:,} labelled pairs: {LABELLED_SCOPE}. Not certified.",
        "A library holds far more unrelated pairs than a labelled table does, so its precision "
        f"can be much lower. Run `calib label{flags}` to measure it.",
    )


def _certified(
    sample: Sample, curve: Curve, target: Target, now: Plan, recipe: str, flags: str
) -> Decision:
    hope = now if now.aim is not None else plan(sample, target, keep_going=True)
    command = f"`calib label{flags}{'' if hope is now else ' --keep-going'}`"
    gaps, names = _gaps(sample, now, flags), curve.grid.settings

    if (best := now.certified) is not None:
        pairs, labels = curve.pairs[best], sample.answered().size
        exact = bool(curve.labels[best] == pairs)
        summary = (
            f"{names[best]}: at least {100 * target.value:g}% of the {pairs:,} matched pairs in "
            f"this library are true duplicates, with {CONFIDENCE:.0%} confidence, from {labels:,} "
            "labels."
        )
        if exact:
            found = round(curve.precision.value[best] * pairs)
            summary = (
                f"{names[best]}: {found:,} of the {pairs:,} matched pairs in this library are true "
                "duplicates. Each was labelled, so this is exact."
            )
        advice = f"`calib export{flags}` writes the config."
        if hope.aim is not None and not gaps:
            advice += (
                f" About {hope.remaining:,} more labels may certify {names[hope.aim]}, which finds "
                f"more: {command}."
            )
        return Decision(best, summary, f"{advice} {gaps}".strip(), certified=True, exact=exact)

    waiting = f"No threshold is certified yet for {target}."
    if gaps:
        return Decision(None, waiting, gaps)
    candidates = sample.pool.strata.candidates
    refuted = certify(sample, precision=target.value).refuted
    undecided = candidates[~refuted & ~(curve.precision.high[candidates] < target.value)]
    if undecided.size and hope.aim is not None:
        advice = (
            f"The most promising threshold is {names[hope.aim]}. About {hope.remaining:,} more "
            f"labels would certify it if its answers go well: run {command}."
        )
        return Decision(None, waiting, f"{advice} {_customary(curve, target)}".strip())
    if undecided.size:
        first = int(undecided[0])
        summary = f"No threshold of {recipe} looks able to reach {target} on this library."
        why = (
            f"{names[first]} is not ruled out; at most "
            f"{curve.pairs[first] - curve.labels[first]:,} more labels would settle it ({command})."
        )
    else:
        summary = f"No threshold of {recipe} reaches {target} on this library."
        why = f"Too many different {curve.grid.noun} have nearly the same hash."
    parts = (why, _customary(curve, target), _remedy(recipe, videos=bool(curve.grid.cutoffs)))
    return Decision(None, summary, " ".join(part for part in parts if part))


def _remedy(recipe: str, *, videos: bool) -> str:
    if is_imported(recipe):
        return "Try a longer hash or another model, or accept a lower target."
    if maker_of(recipe) == "embed" and "+verify" not in recipe:
        return "Try checking the pixels too (add +verify to the recipe), or a lower target."
    if recipe.startswith(("dhash-16", "dense-16")) or "+verify" in recipe:
        return "Accept a lower target and review the matches by eye."
    if videos and not recipe.startswith("dense"):
        return "Try the motion check (`calib scan FOLDER --video-recipe dense`), or a lower target."
    if videos:
        return "Try a longer hash (`calib scan FOLDER --video-recipe dense-16`), or a lower target."
    return "Try a longer hash (`calib recipes` compares them), or a lower target."


def _estimated(sample: Sample, curve: Curve, target: Target, now: Plan, flags: str) -> Decision:
    best, gaps = target.best(curve), _gaps(sample, now, flags)
    more = f"`calib label{flags} --keep-going`"
    if best is None or gaps:
        advice = gaps or f"No duplicates were found among the labelled pairs; {more} looks further."
        return Decision(None, f"No threshold can be named for {target}.", advice)
    labels = curve.labels[curve.loosest]
    exact = bool(labels == curve.pairs[curve.loosest])
    basis = "Every pair within the radius was labelled, so this is exact."
    if not exact:
        basis = f"Estimated from {labels:,} labels, not certified."
    summary = (
        f"{curve.grid.settings[best]} for {target}. Precision: {rate_text(curve.precision, best)}; "
        f"recall within {curve.grid.extent}: {rate_text(curve.recall, best)}. {basis}"
    )
    advice = f"`calib export{flags}` writes the config."
    if not (curve.precision.useful[best] and curve.recall.useful[best]):
        advice = f"There are too few labels to rely on this choice: run {more}."
    return Decision(best, summary, advice, certified=exact, exact=exact)


def _gaps(sample: Sample, now: Plan, flags: str) -> str:
    command = f"`calib label{flags}`"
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
    grid, usual = curve.grid, curve.grid.usual
    if grid.settings[usual].th != grid.scale.customary or not (
        curve.precision.high[usual] < target.value
    ):
        return ""
    at_most = np.ceil(100 * curve.precision.high[usual] - 1e-9)
    return (
        f"The customary {grid.settings[usual]} would match {curve.pairs[usual]:,} pairs here, of "
        f"which at most {at_most:.0f}% are duplicates."
    )

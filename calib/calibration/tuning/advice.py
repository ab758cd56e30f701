"""Turns the evidence into a recommendation, and says it in words."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from calib.calibration.rates import LABELLED_SCOPE, rate_text
from calib.calibration.tuning.limits import look_precise
from calib.calibration.tuning.notes import checking_all, costs, lower_target, near_miss
from calib.core.between import Between
from calib.core.recipes.recipe import Recipe
from calib.core.recipes.suggestions import for_precision
from calib.errors import NotEnoughLabels
from calib.labelling.labels import Answers, Source
from calib.stats.certify import CONFIDENCE
from calib.stats.doubts import Doubts
from calib.stats.estimates import Curve
from calib.stats.file_precision import FilePrecision
from calib.stats.pair_ranks import BOTTOM_K
from calib.stats.planner import Plan, plan, settings_for
from calib.stats.sampling import Sample
from calib.stats.targets import Target
from calib.text.wording import count_of, percent_up


@dataclass(frozen=True)
class Decision:
    """`headline` is the result, and `notes` say what it costs and what it rests on.

    `advice` gives the reason and the next step.
    """

    setting: int | None
    headline: str
    advice: str
    certified: bool = False
    exact: bool = False
    notes: tuple[str, ...] = ()


def require_sampled(answers: Answers, *, flags: str, waiting: int) -> None:
    """Raises, with the next step, unless some label came from one of calib's questions."""
    if waiting:
        raise NotEnoughLabels(
            f"The {count_of(waiting, 'answer')} on sheets will count once you have found enough of "
            f"the pairs that were mixed in to differ. Go on with `calib label{flags}`."
        )
    if not answers:
        raise NotEnoughLabels(
            "There are no labels yet, so precision and recall cannot be measured. Run "
            f"`calib label{flags}` first, or `calib export{flags} --th N` for a threshold of your "
            "own."
        )
    if all(answer.source is Source.IMPORT for answer in answers.values()):
        raise NotEnoughLabels(
            f"The {len(answers):,} labels were imported, not sampled, so they cannot speak for the "
            f"whole library. Run `calib tune{flags} --labelled` (in Python, labelled=True) to "
            f"sweep just those pairs, or `calib label{flags}` to measure the library; it reuses "
            "them where it can."
        )


def decide(
    curve: Curve,
    files: FilePrecision,
    target: Target,
    recipe: Recipe,
    flags: str,
    renewed: bool,
    remedy: Callable[[], str] = str,
    between: Between | None = None,
) -> Decision:
    """`flags` are the options, besides the target's, that the commands in the advice need.

    `renewed` says that a change of the library has ended the last sample. `remedy` gives the step
    that would help if no setting meets the target; by default, that is another recipe.
    """
    if not curve.pairs.any() and curve.grid.by_pixels:
        advice = f"No pair is within {curve.grid.extent}, so only exact copies match."
        return Decision(None, "No two pictures look like copies.", advice)
    if not curve.pairs.any():
        return Decision(
            None,
            "There is nothing to calibrate.",
            f"No two {curve.grid.noun} lie within {curve.grid.extent}, so no threshold up to that "
            f"matches anything but exact copies. `calib pairs{flags} --th 0` lists those.",
        )
    own_flags, now = flags + target.options, plan(files.sample, target)
    gaps = _gaps(files.sample, now, own_flags, renewed=renewed)
    if target.kind == "precision":
        decision = _certified(curve, files, now, target, recipe, own_flags, gaps, remedy, between)
    else:
        decision = _estimated(curve, files, target, own_flags, gaps)
    if gaps and decision.setting is None:
        return decision
    advice = f"{decision.advice} {_lower_target(curve, files, decision.setting, target, flags)}"
    notes = costs(curve, files, decision.setting, target)
    return replace(decision, advice=advice.strip(), notes=tuple(notes))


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
    curve: Curve,
    files: FilePrecision,
    now: Plan,
    target: Target,
    recipe: Recipe,
    flags: str,
    gaps: str,
    remedy: Callable[[], str],
    between: Between | None,
) -> Decision:
    sample = files.sample
    hope = now if now.aim is not None else plan(sample, target, keep_going=True)
    command = f"`calib label{flags}{'' if hope is now else ' --keep-going'}`"
    names = curve.grid.settings

    if (best := now.certified) is not None:
        advice = f"`calib export{flags}` writes the config."
        if hope.aim is not None and not gaps:
            advice += (
                f" About {hope.remaining:,} more labels may certify {names[hope.aim]}, which finds "
                f"more: {command}."
            )
        exact = bool(curve.labels[best] == curve.pairs[best])
        labels = None if exact else sample.labels
        claim = _claim(curve, files, best, target, str(between or "in this library"), labels)
        return Decision(best, claim, f"{advice} {gaps}".strip(), certified=True, exact=exact)

    waiting = f"No threshold is certified yet for {target}."
    if gaps:
        return Decision(None, waiting, gaps)
    candidates = settings_for(sample, target)
    hopeful = (candidates >= 0) & ~(curve.precision.high[candidates] < target.value - 1e-9)
    by_pairs = [own for own in candidates[hopeful].tolist() if sample.most_links[own]]
    undecided = next(
        (own for own in by_pairs if not files.at(own).precision.high[own] < target.value), None
    )
    doubted = now.aim is not None and bool(Doubts(sample))
    if (undecided is not None or doubted) and hope.aim is not None:
        advice = (
            f"The most promising threshold is {names[hope.aim]}. About {hope.remaining:,} more "
            f"labels would certify it if its answers go well: run {command}."
        )
        hints = advice, checking_all(sample, hope), customary_text(curve, target)
        return Decision(None, waiting, " ".join(filter(None, hints)))
    tried = f"{'two-part rule on' if curve.grid.by_pixels else 'threshold of'} {recipe.name}"
    summary = f"No {tried} reaches {target} {between or 'on this library'}."
    precise = look_precise(sample, curve, None, target)
    if not sample.most_links[precise].all():  # the limit's note has the reason and the steps
        advice = "Leave the crowd out, or export a threshold without a certificate."
        return Decision(None, f"No threshold is certified for {target}.", advice)
    if undecided is not None:
        summary = f"No {tried} looks able to reach {target} {between or 'on this library'}."
        left = curve.pairs[undecided] - curve.labels[undecided]
        why = (
            f"{names[undecided]} is not ruled out; at most {left:,} more labels would settle it "
            f"({command})."
        )
        if undecided in precise and left > BOTTOM_K:
            return Decision(None, f"No threshold is certified for {target}.", "Lower the target.")
        if not left:
            summary = waiting
            why = f"{names[undecided]} is too close to the target to allow for slips."
    elif by_pairs:
        own = by_pairs[0]
        share = rate_text(files.at(own).precision, own)
        why = (
            f"At {names[own]} the matched pairs may be precise enough, but the share of grouped "
            f"files that are copies of their representative is {share}. A large group of copies "
            "makes many true pairs out of few files."
        )
    else:
        alike = "pixels" if curve.grid.by_pixels else "hash"
        why = f"Too many different {curve.grid.noun} have nearly the same {alike}."
    parts = (why, customary_text(curve, target), remedy() or for_precision(recipe))
    return Decision(None, summary, " ".join(part for part in parts if part))


def _claim(
    curve: Curve, files: FilePrecision, setting: int, target: Target, where: str, labels: int | None
) -> str:
    """Without `labels`, every match has one."""
    name, pairs, by_file = curve.grid.settings[setting], curve.pairs[setting], files.at(setting)
    links = int(by_file.files[setting])
    grouped = f"the {count_of(links, 'file')} that it puts under a representative"
    if labels is None:
        found, copies = curve.precision.value[setting] * pairs, by_file.precision.value[setting]
        return (
            f"{name}: {found:,.0f} of the {pairs:,} matched pairs {where} are true "
            f"duplicates, and so are {copies * links:,.0f} of {grouped}. Each was labelled, so "
            "this is exact."
        )
    return (
        f"{name}: at least {100 * target.value:g}% of the {pairs:,} matched pairs {where}, "
        f"and of {grouped}, are true duplicates, with {CONFIDENCE:.0%} confidence, from "
        f"{labels:,} labels."
    )


def _lower_target(
    curve: Curve, files: FilePrecision, setting: int | None, target: Target, flags: str
) -> str:
    if (other := near_miss(curve, files, setting, target)) is None:
        return ""
    lower = replace(target, value=lower_target(curve, files, other))
    if not 0 < lower.value < target.value:
        return ""
    command = "tune" if curve.labels[other] == curve.pairs[other] else "label"
    return (
        f"If {lower} will do, `calib {command}{flags}{lower.options}` may certify "
        f"{curve.grid.settings[other]}."
    )


def _estimated(
    curve: Curve, files: FilePrecision, target: Target, flags: str, gaps: str
) -> Decision:
    best = target.best(curve, barred=curve.at_radius if target.kind == "recall" else None)
    more = f"`calib label{flags} --keep-going`"
    if best is None or gaps:
        lower = (
            "Lower `--recall`, or find a recipe that keeps copies closer with "
            f"`calib recipes{flags.removesuffix(target.options)}`."
        )
        advice = gaps or f"No duplicates were found among the labelled pairs; {more} looks further."
        if not gaps and target.kind == "cost" and np.nansum(curve.duplicates):
            advice = "At every setting the false matches cost more than missing all the duplicates."
        elif not gaps and target.best(curve) is not None:
            advice = (
                f"Only a setting that matches every pair within {curve.grid.extent} gets there, "
                "and the search cannot show what that misses. Duplicates still turn up at that "
                f"distance, so more are likely beyond it. {lower}"
            )
        elif not gaps and target.kind == "recall" and curve.known_misses[curve.loosest]:
            misses = count_of(int(curve.known_misses[curve.loosest]), "pair")
            advice = f"Even the loosest setting misses {misses} labelled same. {lower}"
        return Decision(None, f"No threshold can be named for {target}.", advice)
    labels = curve.labels[curve.loosest]
    exact = bool(labels == curve.pairs[curve.loosest])
    basis = "Every pair within the radius was labelled, so this is exact."
    if not exact:
        basis = f"Estimated from {labels:,} labels, not certified."
    summary = (
        f"{curve.grid.settings[best]} for {target}. Its precision is "
        f"{rate_text(curve.precision, best)} for pairs, and "
        f"{rate_text(files.at(best).precision, best)} for files. {basis}"
    )
    advice = f"`calib export{flags}` writes the config."
    if not (curve.precision.useful[best] and curve.recall.useful[best]):
        advice = f"There are too few labels to rely on this choice: run {more}."
    unmeasured = target.kind == "recall" and curve.by_definition[best]
    return Decision(best, summary, advice, certified=exact and not unmeasured, exact=exact)


def _gaps(sample: Sample, now: Plan, flags: str, *, renewed: bool) -> str:
    command = f"`calib label{flags}`"
    if renewed and now.items:
        return (
            "The library changed after its sample was seen, so that sample no longer speaks for "
            f"it. Run {command} to draw a new one; it reuses the labels that you have."
        )
    if unanswered := sample.open().size:
        return (
            f"The sample lacks {unanswered:,} of its answers, because the library changed or they "
            f"were undone. Run {command}; it reuses the labels that you have."
        )
    if now.doubted:
        return (
            f"A {'better ' * (now.certified is not None)}certificate hangs on "
            f"{count_of(now.doubted, 'answer')} that may have slipped. Run {command} to look again."
        )
    if now.exploring and (now.first_look or now.certified is not None):
        places = "cutoffs" if sample.bottom_k.strata.grid.by_pixels else "distances"
        return (
            f"There are too few labels at some {places}. Run {command}: it takes "
            f"{max(now.remaining, 1):,} more if all goes well, and reuses any that you have."
        )
    return ""


def customary_text(curve: Curve, target: Target) -> str:
    grid, usual = curve.grid, curve.grid.usual
    high = curve.precision.high[usual]
    if grid.by_pixels or grid.settings[usual].th != grid.scale.customary or not high < target.value:
        return ""
    return (
        f"The customary {grid.settings[usual]} would match {curve.pairs[usual]:,} pairs here, of "
        f"which at most {percent_up(high)} are duplicates."
    )

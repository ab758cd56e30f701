"""The headline of a verdict, and its advice."""

from typing import Any

from calib.calibration.rates import rate_text
from calib.calibration.tuning.conclusion import Conclusion
from calib.calibration.tuning.decision import GapCause, Hope, Outcome
from calib.calibration.tuning.limits import LimitCause
from calib.calibration.tuning.offers import Offer, Role, looser_offer
from calib.calibration.wording import certificates
from calib.calibration.wording.work_left import about_more
from calib.core.recipes.recipe import shown_recipe
from calib.core.recipes.registry import DEFAULT_FOR_PICTURES
from calib.core.recipes.suggestions import BY_EYE, for_precision
from calib.core.rules.evidence import Scope
from calib.stats.certify import CONFIDENCE
from calib.text.commands import FOLDER, NUMBER, command, option
from calib.text.wording import count_of, percent_up

_VERIFIED = "a verified rule, in which the pixels confirm each pair that the hash proposes"


def headline(conclusion: Conclusion) -> str:
    """The result, in a sentence or two."""
    target, grid = conclusion.target, conclusion.curve.grid
    form = "verified rule on" if grid.by_pixels else "threshold of"
    tried = f"{form} {shown_recipe(conclusion.recipe.name)}"
    where = conclusion.between or "on this library"
    match conclusion.decision.outcome:
        case Outcome.CERTIFIED:
            return _certificate(conclusion)
        case Outcome.CERTIFIED_EARLIER if conclusion.coverage:
            return certificates.statement(conclusion.coverage)
        case _ if conclusion.coverage:
            return f"The certificate of {conclusion.coverage.rule.setting} needs a top-up."
        case Outcome.ESTIMATED:
            return _estimate(conclusion)
        case Outcome.BEST_OF_LABELLED:
            return _best_of_labelled(conclusion)
        case Outcome.BEST_PLAIN | Outcome.NO_PLAIN:
            return _plain_threshold(conclusion)
        case Outcome.NONE_OF_LABELLED:
            return f"No threshold gives {target} on these {conclusion.grounds.labels:,} pairs."
        case Outcome.NO_PAIRS if grid.by_pixels:
            return no_copies(conclusion)
        case Outcome.NO_PAIRS:
            return "There is nothing to calibrate."
        case _ if target.kind != "precision":
            return f"No threshold can be named for {target}."
        case Outcome.TOO_TANGLED | Outcome.TOO_CLOSE_TO_SHOW:
            return f"No threshold is certified for {target}."
        case Outcome.UNDECIDED:
            return f"No {tried} looks able to reach {target} {where}."
        case Outcome.FILES_FALL_SHORT | Outcome.IMPRECISE:
            return f"No {tried} reaches {target} {where}."
        case _:
            return f"No threshold is certified yet for {target}."


def advice(conclusion: Conclusion) -> str:
    """The next step. If no setting meets the target, it also says why."""
    return _sentences(_next_step(conclusion), _lower_target(conclusion))


def no_copies(conclusion: Conclusion) -> str:
    """Says that a verified rule matches nothing, and whether the labels disagree."""
    if misses := int(conclusion.curve.known_misses[conclusion.curve.loosest]):
        pairs = count_of(misses, "pair")
        return f"No two pictures look like copies by their pixels, not even {pairs} labelled same."
    if any(limit.cause is LimitCause.CROWD_LEFT_OUT for limit in conclusion.limits):
        return "No two pictures outside the crowd look like copies."
    return "No two pictures look like copies."


def checking_all(pairs: int | None) -> str:
    """Says that labelling every match is the least work, if there are so many `pairs`."""
    if pairs is None:
        return ""
    return (
        f"Only {count_of(pairs, 'pair')} would match, so checking every one is less work than a "
        "sample and then a review, and is exact."
    )


def suggested(conclusion: Conclusion, name: str, **options: Any) -> str:
    """A command about the conclusion's collection and target."""
    return command(name, **{**conclusion.options, **conclusion.target.command_options, **options})


def taking(offer: Offer) -> str:
    """The command that checks an offer against its own target."""
    is_settled = offer.is_counted and offer.role is Role.LOOSER
    options = {**offer.conclusion.options, **offer.target.command_options}
    return command("tune" if is_settled else "label", **options)


def _certificate(conclusion: Conclusion) -> str:
    curve, row = conclusion.curve, conclusion.decision.setting
    assert conclusion.files is not None and row is not None
    by_file = conclusion.files.at(row)
    name, pairs, links = curve.grid.settings[row], curve.pairs[row], int(by_file.files[row])
    where = conclusion.between or "in this library"
    grouped = f"the {count_of(links, 'file')} that it puts under a representative"
    if conclusion.decision.exact:
        true_links = by_file.precision.value[row] * links
        return (
            f"{name}: {curve.duplicates[row]:,.0f} of the {pairs:,} matched pairs {where} are true "
            f"duplicates, and so are {true_links:,.0f} of {grouped}. Each was labelled, so this is "
            "exact."
        )
    return (
        f"{name}: at least {100 * conclusion.target.value:g}% of the {pairs:,} matched pairs "
        f"{where}, and of {grouped}, are true duplicates, with {CONFIDENCE:.0%} confidence, from "
        f"{conclusion.grounds.labels:,} labels."
    )


def _estimate(conclusion: Conclusion) -> str:
    curve, row = conclusion.curve, conclusion.decision.setting
    assert conclusion.files is not None and row is not None
    basis = f"Estimated from {curve.labels[curve.loosest]:,} labels, not certified."
    if conclusion.decision.exact:
        basis = "Every pair within the radius was labelled, so this is exact."
    return (
        f"{curve.grid.settings[row]} for {conclusion.target}. Its precision is "
        f"{rate_text(curve.precision, row)} for pairs, and "
        f"{rate_text(conclusion.files.at(row).precision, row)} for files. {basis}"
    )


def _best_of_labelled(conclusion: Conclusion) -> str:
    curve, row = conclusion.curve, conclusion.decision.setting
    assert row is not None
    return (
        f"{curve.grid.settings[row]} gives precision {curve.precision.value[row]:.3f} and recall "
        f"{curve.recall.value[row]:.3f} on {conclusion.grounds.labels:,} labelled pairs: "
        f"{Scope.LABELLED}. Not certified."
    )


def _plain_threshold(conclusion: Conclusion) -> str:
    """What the hash alone would do, for those who want one number for their own code."""
    curve, decision = conclusion.curve, conclusion.decision
    lead = f"For {shown_recipe(conclusion.recipe.name)} alone"
    if (row := decision.best) is None:
        if curve.precision.useful.any() or not curve.pairs.any():
            return f"{lead}, no plain threshold was seen to match a duplicate."
        return f"{lead}, there are too few labels to name a plain threshold."
    best = f"the best plain threshold is {curve.grid.settings[row]}"
    if decision.setting is None:
        best = f"no plain threshold looks able to reach the target, and {curve.grid.settings[row]} "
        best += "comes closest"
    figure = "precision" if curve.labels[row] == curve.pairs[row] else "estimated precision"
    precision = f"{lead}, {best}: its {figure} is {rate_text(curve.precision, row)}"
    if not curve.recall.useful[row]:
        return f"{precision}, and there are too few labels to say what it would miss."
    missed = 1 - curve.recall.value[row]
    share = f"about {max(missed, 0.01):.0%}" if missed else "none"
    return f"{precision}, and it would miss {share} of the duplicate pairs that calib came across."


def _next_step(conclusion: Conclusion) -> str:
    decision, curve = conclusion.decision, conclusion.curve
    export = f"{suggested(conclusion, 'export')} writes the config."
    keep_going = suggested(conclusion, "label", keep_going=True)
    match decision.outcome:
        case _ if coverage := conclusion.coverage:
            return certificates.next_step(coverage) or certificates.nothing_to_do(coverage)
        case Outcome.CERTIFIED:
            return _sentences(export, _better_certificate(conclusion), _gap(conclusion))
        case Outcome.ESTIMATED if (curve.precision.useful & curve.recall.useful)[decision.setting]:
            return export
        case Outcome.ESTIMATED:
            return f"There are too few labels to rely on this choice: run {keep_going}."
        case Outcome.BEST_OF_LABELLED:
            return (
                "A library holds far more unrelated pairs than a labelled table does, so its "
                f"precision can be much lower. Run {command('label', **conclusion.options)} to "
                "measure it."
            )
        case Outcome.NONE_OF_LABELLED:
            return "Check the labels, or lower the target."
        case Outcome.BEST_PLAIN:
            label = suggested(conclusion, "label", hash_only=True)
            return f"It has no certificate: {label} can give it one, and reuses your answers."
        case Outcome.NO_PLAIN:
            return ""
        case Outcome.NO_PAIRS:
            return _no_pairs(conclusion)
        case Outcome.NEEDS_LABELS:
            return _gap(conclusion)
        case Outcome.PROMISING:
            return _sentences(_promise(conclusion), _customary(conclusion))
        case Outcome.TOO_TANGLED:  # the limit's note has the reason and the steps
            return "Leave the crowd out, or export a threshold without a certificate."
        case Outcome.TOO_CLOSE_TO_SHOW:
            return "Lower the target."
        case Outcome.NO_DUPLICATES:
            return f"No duplicates were found among the labelled pairs; {keep_going} looks further."
        case Outcome.COSTS_TOO_MUCH:
            return "At every setting the false matches cost more than missing all the duplicates."
        case Outcome.ONLY_AT_RADIUS | Outcome.MISSES_KNOWN_PAIRS:
            return _recall_out_of_reach(conclusion)
        case _:
            return _sentences(_shortfall(conclusion), _customary(conclusion), _remedy(conclusion))


def _no_pairs(conclusion: Conclusion) -> str:
    grid = conclusion.curve.grid
    if grid.by_pixels and conclusion.curve.known_misses.any():
        return (
            f"The hash alone may do better: run {suggested(conclusion, 'label', hash_only=True)}."
        )
    if grid.by_pixels:
        return "There is no threshold to choose, since only exact copies match."
    return (
        f"No two {grid.noun} lie within {grid.extent}, so no threshold up to that matches anything "
        f"but exact copies. {command('pairs', **conclusion.options, th=0)} lists those."
    )


def _gap(conclusion: Conclusion) -> str:
    if (gap := conclusion.decision.gap) is None:
        return ""
    label = suggested(conclusion, "label")
    match gap.cause:
        case GapCause.UNFITTED:
            return (
                f"calib has yet to learn what copies look like in this library. Run {label}; it "
                "reuses the labels that you have."
            )
        case GapCause.NEW_SAMPLE:
            return (
                "The library changed after its sample was seen, so that sample no longer speaks "
                f"for it. Run {label} to draw a new one; it reuses the labels that you have."
            )
        case GapCause.UNANSWERED:
            return (
                f"The sample lacks {gap.labels:,} of its answers, because the library changed or "
                f"they were undone. Run {label}; it reuses the labels that you have."
            )
        case GapCause.DOUBTED:
            certificate = "better certificate" if conclusion.decision.certified else "certificate"
            return (
                f"A {certificate} hangs on {count_of(gap.labels, 'answer')} that may have slipped. "
                f"Run {label} to look again."
            )
        case GapCause.UNEXPLORED:
            places = "cutoffs" if conclusion.curve.grid.by_pixels else "distances"
            return (
                f"There are too few labels at some {places}. Run {label}: it takes "
                f"{about_more(gap.labels, 'label')}, and reuses any that you have."
            )


def _pursuing(conclusion: Conclusion, hope: Hope) -> str:
    return suggested(conclusion, "label", keep_going=hope.keep_going)


def _better_certificate(conclusion: Conclusion) -> str:
    if (hope := conclusion.decision.hope) is None:
        return ""
    return (
        f"{about_more(hope.labels, 'label').capitalize()} may certify "
        f"{conclusion.curve.grid.settings[hope.setting]}, which finds more: "
        f"{_pursuing(conclusion, hope)}."
    )


def _promise(conclusion: Conclusion) -> str:
    hope = conclusion.decision.hope
    assert hope is not None
    return _sentences(
        f"The most promising threshold is {conclusion.curve.grid.settings[hope.setting]}.",
        f"{about_more(hope.labels, 'label').capitalize()} would certify it if its answers go well: "
        f"run {_pursuing(conclusion, hope)}.",
        checking_all(hope.checks_all),
    )


def _shortfall(conclusion: Conclusion) -> str:
    """Why no setting reaches a precision."""
    curve, row = conclusion.curve, conclusion.decision.closest
    if row is None:
        alike = "pixels" if curve.grid.by_pixels else "hash"
        return f"Too many different {curve.grid.noun} have nearly the same {alike}."
    name = curve.grid.settings[row]
    if conclusion.decision.outcome is Outcome.TOO_CLOSE_FOR_SLIPS:
        return f"{name} is too close to the target to allow for slips."
    if conclusion.decision.outcome is Outcome.UNDECIDED:
        return (
            f"{name} is not ruled out; at most {curve.pairs[row] - curve.labels[row]:,} more "
            f"labels would settle it ({suggested(conclusion, 'label', keep_going=True)})."
        )
    assert conclusion.files is not None
    by_file = rate_text(conclusion.files.at(row).precision, row)
    return (
        f"At {name} the matched pairs may be precise enough, but the share of grouped files that "
        f"are copies of their representative is {by_file}. A large group of copies makes many true "
        "pairs out of few files."
    )


def _customary(conclusion: Conclusion) -> str:
    """Warns of the threshold that people copy, if it is shown to miss the target."""
    curve = conclusion.curve
    grid, row = curve.grid, curve.grid.usual
    is_customary = not grid.by_pixels and grid.settings[row].th == grid.scale.customary
    if not (is_customary and curve.precision.high[row] < conclusion.target.value):
        return ""
    return (
        f"The customary {grid.settings[row]} would match {curve.pairs[row]:,} pairs here, of which "
        f"at most {percent_up(curve.precision.high[row])} are duplicates."
    )


def _remedy(conclusion: Conclusion) -> str:
    """The step that would help a rule that is not precise enough."""
    if conclusion.could_verify:
        label = suggested(conclusion, "label", hash_only=False)
        return (
            f"Run {label} without {option('hash_only')}: it calibrates {_VERIFIED}, and reuses "
            "your answers."
        )
    if conclusion.curve.grid.by_pixels:
        return BY_EYE
    imported = conclusion.imported_library is not None
    if conclusion.look_alike_share() >= 0.5:
        steps = f"{command('scan', FOLDER, recipe='phash')} and {command('label')} find"
        if imported:
            steps = f"{command('recipes', recipe=[DEFAULT_FOR_PICTURES])} sets these hashes beside"
        return (
            "Most are pages or repeated shots, which a longer hash does not tell apart either. "
            f"{steps} {_VERIFIED}."
        )
    return for_precision(conclusion.recipe, imported=imported)


def _recall_out_of_reach(conclusion: Conclusion) -> str:
    curve = conclusion.curve
    way_on = (
        f"Lower {option('recall')}, or find a recipe that keeps copies closer with "
        f"{command('recipes', **conclusion.options)}."
    )
    if conclusion.decision.outcome is Outcome.MISSES_KNOWN_PAIRS:
        misses = count_of(int(curve.known_misses[curve.loosest]), "pair")
        return f"Even the loosest setting misses {misses} labelled same. {way_on}"
    return (
        f"Only a setting that matches every pair within {curve.grid.extent} gets there, and the "
        "search cannot show what that misses. Duplicates still turn up at that distance, so more "
        f"are likely beyond it. {way_on}"
    )


def _lower_target(conclusion: Conclusion) -> str:
    if (offer := looser_offer(conclusion)) is None:
        return ""
    return f"If {offer.target} will do, {taking(offer)} may certify {offer.setting}."


def _sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def lacking_labels(*, waiting: int, imported: int, options: dict[str, Any]) -> str:
    """Why a library that has no sample cannot be tuned, and what to do."""
    label = command("label", **options)
    if waiting:
        return (
            f"The {count_of(waiting, 'answer')} on sheets will count once you have found enough of "
            f"the pairs that were mixed in to differ. Go on with {label}."
        )
    if imported:
        return (
            f"The {imported:,} labels were imported, not sampled, so they cannot speak for the "
            f"whole library. Run {command('tune', **options, labelled=True)} to sweep just those "
            f"pairs, or {label} to measure the library; it reuses them where it can."
        )
    return (
        f"There are no labels yet, so precision and recall cannot be measured. Run {label} first, "
        f"or {command('export', **options, th=NUMBER)} for a threshold of your own."
    )

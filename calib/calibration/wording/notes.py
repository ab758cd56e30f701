"""The sentences that go with a verdict: what it finds, what limited it, and what it rests on."""

import numpy as np

from calib.calibration.rates import MATCHES_ALL, TOO_FEW, UNMEASURED, rate_text
from calib.calibration.tuning.conclusion import Conclusion
from calib.calibration.tuning.crowds import Crowd
from calib.calibration.tuning.decision import Outcome
from calib.calibration.tuning.limits import Limit, LimitCause
from calib.calibration.wording import certificates
from calib.calibration.wording.crowds import crowd_text
from calib.calibration.wording.verdict import suggested
from calib.calibration.wording.work_left import about_more
from calib.core.media.kinds import RECIPE_OPTIONS
from calib.core.recipes.recipe import shown_recipe
from calib.core.recipes.suggestions import scan_beside
from calib.core.verifiers.pixels.similarity import Weights
from calib.stats.certify import Refutation
from calib.stats.estimates import Curve
from calib.stats.pair_ranks import BOTTOM_K
from calib.text.commands import FOLDER, NAME, audience, command, option
from calib.text.wording import count_of, percent_range, printable

_ONLY_PROPOSES = (
    "This is a verified rule: its th only proposes pairs, and their pixels decide. That th is no "
    "threshold for the hash alone."
)


def findings(conclusion: Conclusion) -> list[str]:
    """How much the recommended setting finds, and any far better one that was passed over."""
    curve, costs = conclusion.curve, conclusion.costs
    sentences = []
    if coverage := conclusion.coverage:
        sentences += [] if coverage.holds else [certificates.statement(coverage)]
        sentences += [certificates.since_then(coverage), certificates.recall_then(coverage)]
    elif conclusion.decision.outcome in (Outcome.CERTIFIED, Outcome.ESTIMATED):
        assert conclusion.decision.setting is not None
        sentences.append(finds(curve, conclusion.decision.setting))
        if curve.grid.by_pixels:
            sentences.append(_ONLY_PROPOSES)
    elif conclusion.grounds.far and curve.recall.useful[usual := curve.grid.usual]:
        subject = f"The {'rule' if curve.grid.cutoffs else 'hash'} at {curve.grid.settings[usual]}"
        sentences.append(_share_found(curve, usual, subject=subject))
    if costs.ruled_out:
        row, refutation = costs.ruled_out
        sentences.append(f"{curve.grid.settings[row]} is ruled out: {false_count(refutation)}.")
    if costs.near_miss is not None:
        sentences.append(_passed_over(conclusion, costs.near_miss))
    return sentences


def scope(conclusion: Conclusion) -> list[str]:
    """Which pairs the recall is about, and how to widen that."""
    searched = conclusion.searched
    if searched.wider_recipe is None:
        return [searched.text]
    if conclusion.imported_library:
        scan = scan_beside(conclusion.imported_library)
        return [searched.text, f"After {scan}, the recall counts crops and the like too."]
    recipe = option(RECIPE_OPTIONS[conclusion.recipe.kind], shown_recipe(searched.wider_recipe))
    return [searched.text, f"After a scan with {recipe}, the recall counts crops and the like too."]


def limits(conclusion: Conclusion) -> list[str]:
    """A note for each limit of calib's that shaped the answer, with its cause and a way on."""
    notes = []
    for limit in conclusion.limits:
        sentences = [f"A limit of calib's shaped this answer: {_effect(conclusion, limit)}"]
        if limit.crowd and limit.cause is not LimitCause.CROWD_LEFT_OUT:
            sentences += [f"The cause is {crowd_text(limit.crowd)}.", _way_out(limit.crowd)]
        notes.append(" ".join(filter(None, [*sentences, _way_on(conclusion, limit)])))
    return notes


def grounds(conclusion: Conclusion) -> list[str]:
    """What the figures take on trust, or leave out."""
    counts = conclusion.grounds
    sentences = []
    if counts.imported:
        were = "was" if counts.imported == 1 else "were"
        sentences.append(f"{counts.imported:,} of the answers {were} imported, and taken on trust.")
    if counts.overturned:
        sentences.append(
            f"A second look changed {count_of(counts.overturned, 'answer')}, so a certificate "
            "leaves room for slips the other way."
        )
    if conclusion.target.similar_is_same:
        similar = count_of(counts.similar, "answer")
        sentences.append(f"Similar shots count as duplicates ({similar}).")
    if counts.left_out:
        sentences.append(
            f"This is only about files that can be shown: it leaves out {counts.left_out:,} that "
            "cannot, whose matches are unmeasured."
        )
    if counts.far_lacking:
        sentences.append(
            f"The recall needs {about_more(counts.far_lacking, 'label')} of pairs that look "
            f"alike though their hashes lie far apart: run {suggested(conclusion, 'label')}."
        )
    elif counts.far:
        sentences.append(
            f"The recall also rests on {count_of(counts.far, 'label')} of pairs that look alike "
            "though their hashes lie far apart."
        )
    if counts.fitted:
        fitted = count_of(counts.fitted, "earlier label")
        sentences.append(f"The similarity's weights were fitted to {fitted}.")
    return sentences


def weights(fitted: Weights | None) -> str:
    """Lists a verified rule's weights. Empty for any other rule."""
    if fitted is None:
        return ""
    listed = (f"{name.replace('_', ' ')} {value:g}" for name, value in fitted._asdict().items())
    return f"Weights: {', '.join(listed)}."


def with_copies(pairs: int) -> str:
    """Says why a list of pairs is longer than the certificate's count."""
    listing = command("pairs")
    return f"Byte-identical copies count once; with them, {listing} lists {pairs:,} pairs."


def false_count(refutation: Refutation) -> str:
    """A clause that gives the count which rules a setting out."""
    whole = f"its {refutation.pairs:,} matched pairs"
    if refutation.of_links:
        whole = f"the {refutation.pairs:,} files that it puts under a representative"
    verb = "is" if refutation.false == 1 else "are"
    return f"of {whole}, {refutation.false:,} {verb} labelled as not duplicates"


def finds(curve: Curve, setting: int) -> str:
    """How much of what the search came across a setting finds, and what it is known to miss."""
    if curve.by_definition[setting]:
        return f"It {MATCHES_ALL}, so its recall is {UNMEASURED}."
    if not (misses := int(curve.known_misses[setting])):
        return _share_found(curve, setting)
    # With far pairs, the search goes further than the loosest setting.
    beyond = 0 if curve.far_pairs else int(curve.known_misses[curve.loosest])
    where = f", {beyond:,} of them beyond the search" if beyond else ""
    known = f"It is known to miss {count_of(misses, 'pair')} labelled same{where}"
    return f"{_share_found(curve, setting)} {known}, and the recall counts that."


def _share_found(curve: Curve, setting: int, *, subject: str = "It") -> str:
    recall, among = curve.recall, "that calib came across"
    value, low, high = recall.value[setting], recall.low[setting], recall.high[setting]
    if np.isnan(low):
        return "calib came across no duplicates, so it has no recall."
    if low == high and value > 0 and curve.labels[setting] == curve.pairs[setting]:
        found = curve.duplicates[setting]
        total = count_of(round(found / value), "duplicate pair")
        return (
            f"{subject} finds {found:,.0f} of the {total} {among}, a recall of {_percent(value)}."
        )
    span = percent_range(low, high)
    if not recall.useful[setting]:
        return (
            f"{subject} finds {span} of the duplicate pairs {among}: {TOO_FEW} for a closer recall."
        )
    return (
        f"{subject} finds about {_percent(value)} of the duplicate pairs {among} (95% interval "
        f"for this recall: {span})."
    )


def _percent(recall: float) -> str:
    """A recall with any miss never reads as 100%."""
    return f"{min(recall, 0.99) if recall < 1 else recall:.0%}"


def _passed_over(conclusion: Conclusion, row: int) -> str:
    assert conclusion.files is not None
    curve, by_file = conclusion.curve, conclusion.files.at(row).precision
    falls_short = np.fmin(curve.precision.value[row], by_file.value[row]) < conclusion.target.value
    lack = "just misses the target" if falls_short else "is not certified"
    about = "" if curve.labels[row] == curve.pairs[row] else "about "
    return (
        f"{curve.grid.settings[row]} finds {about}{curve.duplicates[row]:,.0f} duplicate pairs, "
        f"but {lack}: its precision is {rate_text(curve.precision, row)} for pairs, and "
        f"{rate_text(by_file, row)} for files."
    )


def _effect(conclusion: Conclusion, limit: Limit) -> str:
    grid = conclusion.curve.grid
    name = grid.settings[limit.setting]
    usual = grid.scale.span(grid.scale.radii[0])
    only_within = f"only within {grid.scale.span(limit.radius)}, and not the usual {usual}"
    match limit.cause:
        case LimitCause.TOO_TANGLED:
            return (
                f"{name} looks precise enough, but it links too many {grid.noun} too loosely for "
                "calib to sort them into groups, and a certificate covers the groups too."
            )
        case LimitCause.CROWD_LEFT_OUT:
            assert limit.crowd is not None
            return (
                f"it says nothing of the pairs within {crowd_text(limit.crowd)}, which are too "
                f"many to compare. The other {grid.noun} are not affected. {command('groups')} "
                "still compares each of the crowd with its closest few."
            )
        case LimitCause.FEW_COMPARED:
            return f"so many pairs lie close that it compares pixels {only_within}."
        case LimitCause.SHORT_RADIUS:
            return f"so many pairs lie close that it searched {only_within}."
        case LimitCause.SWAMPED:
            assert limit.crowd is not None
            return (
                f"it samples pairs, and one group has over {int(100 * limit.crowd.share - 1e-9)}% "
                f"of those at {name}, so the sample says little about the other {grid.noun}."
            )
        case LimitCause.SMALL_SAMPLE:
            return (
                f"{name} looks precise enough, but showing that would take more than the "
                f"{BOTTOM_K:,} labels that a sample has room for."
            )
        case LimitCause.TOO_COSTLY:
            return (
                f"{name} looks precise enough, but showing that may take {limit.labels:,} more "
                "labels, which is more than calib asks for by itself."
            )


def _way_on(conclusion: Conclusion, limit: Limit) -> str:
    grid = conclusion.curve.grid
    match limit.cause:
        case LimitCause.TOO_TANGLED:
            options = dict(conclusion.options) | ({"kind": "image"} if grid.by_pixels else {})
            export = command("export", **options, **grid.settings[limit.setting]._asdict())
            return f"{export} writes that rule without a certificate."
        case LimitCause.SMALL_SAMPLE:
            return f"A lower {option('precision')} takes fewer."
        case LimitCause.TOO_COSTLY:
            return f"{suggested(conclusion, 'label', keep_going=True)} goes on."
        case _ if limit.crowd is None:
            scan = command("scan", FOLDER, library=NAME)
            return f"To search further, calibrate a smaller folder by itself: {scan}."
        case _:
            return ""


def _way_out(crowd: Crowd) -> str:
    """A sentence on how to calibrate the other files."""
    if crowd.imported:
        how = f"import the table again without their rows, with {option('replace', True)}"
    elif not crowd.patterns:
        how = f"move them to a folder of their own, scan with that folder in {option('exclude')}"
    elif audience().shared:
        how = f"scan with their folder in {option('exclude')}"
    else:
        how = f"run {printable(command('scan', FOLDER, exclude=list(crowd.patterns)))}"
    return f"To calibrate the other {crowd.noun}, {how}, and label again."

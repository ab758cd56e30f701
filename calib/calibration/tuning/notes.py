"""The sentences that go with every verdict: what it costs, and what it rests on."""

import math
from collections.abc import Sequence

import numpy as np

from calib.calibration.rates import MATCHES_ALL, TOO_FEW, UNMEASURED, rate_text
from calib.labelling.labels import Answer, Label, Source
from calib.search.strata import FEW_PAIRS
from calib.stats.certify import Refutation, flattest, refute_by_count
from calib.stats.estimates import Curve
from calib.stats.file_precision import FilePrecision
from calib.stats.planner import Plan, plan, settings_for
from calib.stats.sampling import Sample
from calib.stats.targets import Target
from calib.text.wording import count_of, percent_range

# A setting is much better if it finds this many times the duplicates, and at least two more.
_MUCH_BETTER = 1.2
# It just misses a target within this margin for pairs, and twice that for files.
_JUST_MISSES = 0.05
_NEARLY_ALL = 0.8


def costs(curve: Curve, files: FilePrecision, setting: int | None, target: Target) -> list[str]:
    """How much the recommended `setting` finds, and any far better one that was passed over."""
    sentences = [] if setting is None else [finds(curve, setting)]
    sentences += _ruled_out(files.sample, target)
    if (other := near_miss(curve, files, setting, target)) is not None:
        sentences.append(_passed_over(curve, files, other, target))
    return sentences


def false_count_text(refutation: Refutation) -> str:
    """A clause that gives the count which rules a setting out."""
    whole = f"its {refutation.pairs:,} matched pairs"
    if refutation.of_links:
        whole = f"the {refutation.pairs:,} files that it puts under a representative"
    verb = "is" if refutation.false == 1 else "are"
    return f"of {whole}, {refutation.false:,} {verb} labelled as not duplicates"


def _ruled_out(sample: Sample, target: Target) -> list[str]:
    """Names a setting that the sample alone would certify, but that other labels refute."""
    if target.kind != "precision" or not sample.false_labels.codes.size:
        return []
    if (setting := plan(sample.drawn_only(), target).certified) is None:
        return []
    if (refutation := refute_by_count(sample, setting, precision=target.value)) is None:
        return []
    name = sample.bottom_k.strata.grid.settings[setting]
    return [f"{name} is ruled out: {false_count_text(refutation)}."]


def near_miss(
    curve: Curve, files: FilePrecision, setting: int | None, target: Target
) -> int | None:
    """The setting that finds most, of those that find far more and come close to the target."""
    if target.kind != "precision":
        return None
    found = curve.duplicates
    own = 0 if setting is None else np.nan_to_num(found[setting])
    close = curve.precision.useful & (curve.precision.value >= target.value - _JUST_MISSES - 1e-9)
    better = np.flatnonzero(close & (found >= max(_MUCH_BETTER * own, own + 2) - 1e-9))
    allowed = files.candidates if target.cutoff is None else settings_for(files.sample, target)
    candidates = [other for other in better.tolist() if other in allowed]
    for other in sorted(candidates, key=lambda s: (-found.round()[s], curve.pairs[s])):
        by_file = files.at(other).precision
        if by_file.useful[other] and by_file.value[other] >= target.value - 2 * _JUST_MISSES - 1e-9:
            return other
    return None


def lower_target(curve: Curve, files: FilePrecision, setting: int) -> float:
    """The highest round precision that the setting's estimates meet, for pairs and for files."""
    rate = np.fmin(curve.precision.value[setting], files.at(setting).precision.value[setting])
    return math.floor(20 * float(rate) + 1e-9) / 20


def checking_all(sample: Sample, now: Plan) -> str:
    """Says so where a sample would take in nearly every match of the most promising setting."""
    if now.aim is None:
        return ""
    strata = sample.bottom_k.strata
    aim, valley = int(np.flatnonzero(strata.candidates == now.aim)[0]), flattest(strata) or 0
    # An aim short of a near valley is only a step on the way there.
    near = strata.covers[valley] @ strata.sizes <= FEW_PAIRS
    inside = strata.covers[max(aim, valley) if near else aim]
    pairs, asked = int(inside @ strata.sizes), inside @ sample.tally()[0]
    if pairs > FEW_PAIRS and (aim < valley or now.to_aim < _NEARLY_ALL * (pairs - asked)):
        return ""
    return (
        f"Only {count_of(pairs, 'pair')} would match, so checking every one is less work than a "
        "sample and then a review, and is exact."
    )


def grounds(used: Sequence[Answer], target: Target, *, left_out: int) -> list[str]:
    """What the figures take on trust, or leave out."""
    sentences = []
    if imported := sum(answer.source is Source.IMPORT for answer in used):
        were = "was" if imported == 1 else "were"
        sentences.append(f"{imported:,} of the answers {were} imported, and taken on trust.")
    if slips := sum(answer.overturns for answer in used):
        sentences.append(
            f"A second look changed {count_of(slips, 'answer')}, so a certificate leaves room for "
            "slips the other way."
        )
    if target.similar_is_same:
        similar = count_of(sum(answer.label is Label.SIMILAR for answer in used), "answer")
        sentences.append(f"Similar shots count as duplicates ({similar}).")
    if left_out:
        sentences.append(
            f"This is only about files that can be shown: it leaves out {left_out:,} that cannot, "
            "whose matches are unmeasured."
        )
    return sentences


def copies_left_out(pairs: int, with_copies: int) -> list[str]:
    if pairs == with_copies:
        return []
    return [
        f"Byte-identical copies count once; with them, `calib pairs` lists {with_copies:,} pairs."
    ]


def finds(curve: Curve, setting: int) -> str:
    """How much of what the search came across a setting finds, and what it is known to miss."""
    if curve.by_definition[setting]:
        return f"It {MATCHES_ALL}, so its recall is {UNMEASURED}."
    if not (misses := int(curve.known_misses[setting])):
        return _share_found(curve, setting)
    beyond = int(curve.known_misses[curve.loosest])
    where = f", {beyond:,} of them beyond the search" if beyond else ""
    known = f"It is known to miss {count_of(misses, 'pair')} labelled same{where}"
    return f"{_share_found(curve, setting)} {known}, and the recall counts that."


def _share_found(curve: Curve, setting: int) -> str:
    recall, among = curve.recall, "that calib came across"
    value, low, high = recall.value[setting], recall.low[setting], recall.high[setting]
    if np.isnan(low):
        return "calib came across no duplicates, so it has no recall."
    if low == high and value > 0 and curve.labels[setting] == curve.pairs[setting]:
        found = curve.duplicates[setting]
        total = count_of(round(found / value), "duplicate pair")
        return f"It finds {found:,.0f} of the {total} {among}, a recall of {_percent(value)}."
    span = percent_range(low, high)
    if not recall.useful[setting]:
        return f"It finds {span} of the duplicate pairs {among}: {TOO_FEW} for a closer recall."
    return (
        f"It finds about {_percent(value)} of the duplicate pairs {among} (95% interval for this "
        f"recall: {span})."
    )


def _percent(recall: float) -> str:
    """A recall with any miss never reads as 100%."""
    return f"{min(recall, 0.99) if recall < 1 else recall:.0%}"


def _passed_over(curve: Curve, files: FilePrecision, other: int, target: Target) -> str:
    by_file = files.at(other).precision
    short = np.fmin(curve.precision.value[other], by_file.value[other]) < target.value
    about = "" if curve.labels[other] == curve.pairs[other] else "about "
    return (
        f"{curve.grid.settings[other]} finds {about}{curve.duplicates[other]:,.0f} duplicate "
        f"pairs, but {'just misses the target' if short else 'is not certified'}: its precision "
        f"is {rate_text(curve.precision, other)} for pairs, and {rate_text(by_file, other)} for "
        "files."
    )

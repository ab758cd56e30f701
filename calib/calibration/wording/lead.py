"""A verdict in plain words, for someone without statistics. It claims no more than `verdict.py`."""

from typing import NamedTuple

import numpy as np

from calib.calibration.certificates.coverage import Coverage
from calib.calibration.rates import in_ten
from calib.calibration.tuning.conclusion import Conclusion, Holdings
from calib.calibration.tuning.decision import Outcome
from calib.calibration.tuning.limits import LimitCause
from calib.calibration.tuning.offers import Step, step_after
from calib.calibration.wording.crowds import crowd_text
from calib.calibration.wording.verdict import no_copies, suggested
from calib.calibration.wording.work_left import about_more
from calib.core.between import Between
from calib.core.media.kinds import NOUNS
from calib.core.rules.rule import Rule
from calib.stats.estimates import Estimate
from calib.text.commands import command
from calib.text.wording import count_of, odds_down, rough_count

# An estimate whose interval is wider than this is given in tenths.
_VAGUE = 0.2


class Lead(NamedTuple):
    """A result in plain words. `Tuning.lead` gives it, and `str` joins its sentences.

    Attributes
    ----------
    found
        How many files look like copies, or why that cannot be said.
    sureness
        How far that can be trusted.
    left_out
        The copies that are missed, and the files that it says nothing of. It may be empty.
    """

    found: str
    sureness: str = ""
    left_out: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, self))


def lead_of(conclusion: Conclusion) -> Lead:
    if conclusion.coverage:
        return lead_over_time(conclusion.coverage)
    if conclusion.found_none:
        return _none_found(conclusion)
    row = conclusion.decision.setting
    if row is None:
        return _without_rule(conclusion)._replace(left_out=" ".join(_uncovered(conclusion)))
    if conclusion.files is None:
        return _of_part(conclusion, row)
    holdings, by_file = conclusion.holdings, conclusion.files.at(row)
    left_out = [_missed(conclusion, row), _beyond_search(conclusion), *_uncovered(conclusion)]
    links = by_file.files[row]
    if np.isnan(links):  # the matches are too tangled to group
        found = f"{count_of(int(conclusion.curve.pairs[row]), 'pair')} of {holdings.noun} match."
        sureness = estimated_share(conclusion.curve.precision, row)
    else:
        found = _copies_found(int(links), holdings, conclusion.between)
        sureness = _sureness(conclusion, row)
    if conclusion.target.similar_is_same:
        sureness += " Similar shots count as copies."
    return Lead(found, sureness, " ".join(filter(None, left_out)))


def lead_over_time(coverage: Coverage) -> Lead:
    """The lead for a rule that was certified before the library changed."""
    holdings, links = Holdings.of(coverage.pairs.collection), coverage.links
    checked = (
        f"The library has changed since the rule was checked on {coverage.certified_at:%Y-%m-%d}"
    )
    if not links.now + holdings.identical:
        return Lead(
            f"No copies are left among the {holdings.files:,} {holdings.noun}.", f"{checked}."
        )
    found = _copies_found(links.now, holdings, coverage.rule.between)
    if not coverage.holds:
        return Lead(found, f"{checked}, and the new matches need some answers too.")
    if coverage.is_used:
        return Lead(
            found,
            f"{checked}. A clean-up takes the real copies and leaves the wrong matches, so look "
            "at these with care.",
        )
    share = 1 if links.today is None else links.today
    if share < 0.01:
        return Lead(found, f"{checked}, and that check says little of these.")
    return Lead(found, f"{checked}. {very_likely(share, 'them really are copies')}")


def next_step_text(conclusion: Conclusion) -> str:
    """The step that follows a verdict, for a reader who has commands and no buttons."""
    match step_after(conclusion):
        case Step.LABEL:
            label = suggested(conclusion, "label")
            if coverage := conclusion.coverage:
                label = command("label", **coverage.label_options)
            return f"{label} asks about some more pairs."
        case Step.KEEP_GOING:
            label = suggested(conclusion, "label", keep_going=True)
            return f"{label} asks about some more pairs."
        case Step.EXPLORE if conclusion.could_verify:
            label = suggested(conclusion, "label", hash_only=False)
            return f"{label} tries calib's own rule, which also compares the pixels."
        case Step.EXPLORE:
            return f"{suggested(conclusion, 'explore')} shows what each rule would match."
        case Step.EXPORT:
            return f"{suggested(conclusion, 'export')} saves the recommended rule."
        case Step.REVIEW:
            return f"{command('review')} goes through the copies."
        case Step.END:
            return "Nothing. There is no threshold to choose, and no copy to review."


def rule_sureness(rule: Rule) -> str:
    """How far an exported rule can be trusted, by its own evidence."""
    subject = rule_subject(rule)
    if not rule.certified:
        return f"{subject} is not certified: nothing guarantees that its matches are right."
    # The library may have changed since, and the rule alone cannot tell.
    when = f" on {rule.evidence.date}" if rule.evidence.date else ""
    return f"{subject} was certified{when}. {rule_promise(rule, 'the matches that it had then')}"


def rule_subject(rule: Rule) -> str:
    """Names a rule by what it is about, and not by its numbers."""
    subject = f"The rule for the {NOUNS[rule.kind]}"
    return f"{subject}, in pairs {rule.between}," if rule.between else subject


def rule_promise(rule: Rule, matches: str = "its matches") -> str:
    """What a rule's certificate says of its `matches`."""
    aim = rule.evidence.aim
    if aim is None:
        return ""
    if aim.kind != "precision":
        return f"Each of {matches} was checked."
    return very_likely(aim.value, f"{matches} are right")


def at_least(share: float) -> str:
    return "all" if share == 1 else f"at least {odds_down(share)}"


def estimated_share(precision: Estimate, row: int) -> str:
    """Says how many matches are right, where no certificate says so."""
    if not precision.useful[row]:
        return "There are too few answers to say how many of its matches are right."
    if precision.low[row] == precision.high[row]:
        value = precision.value[row]
        share = "all" if value == 1 else odds_down(value)
        return f"Every match was checked, and {share} are right."
    value = precision.value[row]
    if precision.high[row] - precision.low[row] > _VAGUE:
        share = "Hardly any" if value < 0.05 else f"Roughly {in_ten(min(value, 0.9))}"
    else:
        share = "Nearly all" if value > 0.99 else f"About {odds_down(value)}"
    return f"{share} of its matches seem right, but that is only an estimate."


def very_likely(share: float, claim: str) -> str:
    return f"It is very likely that {at_least(share)} of {claim}."


def _copies_found(links: int, holdings: Holdings, between: Between | None) -> str:
    """Counts each file that would go if one of each group were kept."""
    copies = links + holdings.identical
    look = "looks like a copy of another" if copies == 1 else "look like copies of others"
    where = f", {between}" if between else ""
    return f"{copies:,} of the {holdings.files:,} {holdings.noun} {look}{where}."


def _sureness(conclusion: Conclusion, row: int) -> str:
    assert conclusion.files is not None
    by_file, decision = conclusion.files.at(row), conclusion.decision
    if decision.exact:
        wrong = round((1 - by_file.precision.value[row]) * by_file.files[row])
        if not wrong:
            return "Every match was checked, and they really are copies."
        return f"Every match was checked, and all but {wrong:,} really are copies."
    if decision.outcome is Outcome.CERTIFIED:
        # Exact copies are right for certain, so counting them in can only raise the share.
        return very_likely(conclusion.target.value, "them really are copies")
    return estimated_share(conclusion.curve.precision, row)


def _missed(conclusion: Conclusion, row: int) -> str:
    """The copies that the search came across, and that the rule does not match."""
    curve = conclusion.curve
    known = int(curve.known_misses[row])
    if curve.by_definition[row]:
        return ""
    recall = curve.recall.value[row]
    if not (curve.recall.useful[row] and recall > 0):
        least = f"It leaves out at least {count_of(known, 'pair')} of copies. " if known else ""
        return f"{least}There are too few answers to say how many it misses in all."
    missed = max(curve.duplicates[row] * (1 / recall - 1), known)
    is_counted = curve.recall.low[row] == curve.recall.high[row]
    if round(missed) == 0:
        return "" if is_counted else "It seems to miss none that the search came across."
    count = round(missed) if is_counted else max(rough_count(missed), known)
    pairs = "1 more pair" if count == 1 else f"{count:,} more pairs"
    about = "" if is_counted else "about "
    return f"The search came across {about}{pairs} of copies, which this rule leaves out."


def _beyond_search(conclusion: Conclusion) -> str:
    return f"{conclusion.searched.copies} may go unnoticed."


def _uncovered(conclusion: Conclusion) -> list[str]:
    """The files that the result says nothing of, and any other limit that shaped it."""
    sentences = []
    if left_out := conclusion.grounds.left_out:
        sentences.append(f"This leaves out {count_of(left_out, 'file')} that cannot be shown.")
    for limit in conclusion.limits:
        if limit.crowd and limit.cause is LimitCause.CROWD_LEFT_OUT:
            sentences.append(
                f"This says nothing of {crowd_text(limit.crowd)}, too many to compare."
            )
        elif limit.crowd:
            sentences.append(f"The result is held back by {crowd_text(limit.crowd)}.")
    if any(limit.crowd is None for limit in conclusion.limits):
        sentences.append("A limit of calib's held the result back, as the details say.")
    return sentences


def _none_found(conclusion: Conclusion) -> Lead:
    holdings, curve = conclusion.holdings, conclusion.curve
    among = f"the {holdings.files:,} {holdings.noun}"
    where = f", {conclusion.between}" if conclusion.between else ""
    found = f"No duplicates were found among {among}{where}."
    if holdings.identical:
        are = (
            "is an exact copy of another"
            if holdings.identical == 1
            else "are exact copies of others"
        )
        found = f"{holdings.identical:,} of {among} {are}{where}. No other duplicates were found."
    pairs, checked = int(curve.pairs[curve.loosest]), int(curve.labels[curve.loosest])
    if not pairs:
        sureness = f"No two {'different ones' if holdings.identical else 'of them'} look alike."
    elif checked >= pairs:
        sureness = "Every pair that looks alike was checked."
    else:
        sureness = (
            f"Of the {pairs:,} pairs that come closest, {checked:,} were checked, so a few copies "
            "may lie among the rest."
        )
    return Lead(found, sureness, " ".join([_beyond_search(conclusion), *_uncovered(conclusion)]))


def _without_rule(conclusion: Conclusion) -> Lead:
    noun, target = conclusion.holdings.noun, conclusion.target
    hope = conclusion.decision.hope
    match conclusion.decision.outcome:
        case Outcome.NEEDS_LABELS:
            return Lead("There is no result yet.", "It takes some more answers.")
        case Outcome.PROMISING if hope:
            return Lead(
                "No rule has been shown to be reliable yet.",
                f"One looks promising, and {about_more(hope.labels, 'answer')} would show "
                "it if they go well.",
            )
        case Outcome.NO_PAIRS if conclusion.curve.grid.by_pixels:
            return Lead(no_copies(conclusion))
        case _ if target.kind != "precision" or conclusion.files is None:
            return Lead("No rule gives what you asked for.")
        case Outcome.IMPRECISE | Outcome.FILES_FALL_SHORT:
            return Lead(
                f"No rule is reliable enough for these {noun}.",
                f"You need {at_least(target.value)} of the matches to be right, and too many "
                f"different {noun} look alike for that.",
            )
        case _:
            return Lead(
                f"No rule has been shown to be reliable enough for these {noun}.",
                f"That would take showing that {at_least(target.value)} of its matches are right.",
            )


def _of_part(conclusion: Conclusion, row: int) -> Lead:
    """The lead of a sweep that has no sample of its own, and so no groups."""
    curve = conclusion.curve
    if conclusion.decision.outcome is Outcome.BEST_PLAIN:
        pairs = count_of(rough_count(curve.duplicates[row]), "pair")
        found = f"The hash alone would find about {pairs} of copies."
        return Lead(found, estimated_share(curve.precision, row))
    return Lead(
        f"The best rule matches {curve.pairs[row]:,} of the {conclusion.grounds.labels:,} labelled "
        f"pairs, and {curve.duplicates[row]:,.0f} of those are copies.",
        "That is about these pairs, not the library, where more of its matches may be wrong.",
        f"It leaves out {count_of(int(curve.known_misses[row]), 'labelled pair')} of copies.",
    )

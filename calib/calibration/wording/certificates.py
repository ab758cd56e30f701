"""The sentences on a certificate that is older than the library."""

from calib.calibration.certificates.coverage import Coverage
from calib.calibration.tuning.limits import crowd_left_out
from calib.calibration.wording.crowds import crowd_text
from calib.stats.certify import CONFIDENCE
from calib.text.commands import command
from calib.text.wording import count_of, percent_down, percent_range


def statement(coverage: Coverage) -> str:
    """The dated claim, which no later change can break."""
    rule = coverage.rule
    dated = f"{rule.setting} was certified on {coverage.certified_at:%Y-%m-%d}"
    if topped_up_at := coverage.topped_up_at:
        dated += f", and topped up on {topped_up_at:%Y-%m-%d}"
    of_matches, of_links = map(_at_least, coverage.statement.precisions)
    claim = (
        f"{dated}: {of_matches} of the {count_of(coverage.matches.issued, 'pair')} that "
        f"it had matched by then {rule.between or 'in this library'}, and {of_links} of the "
        f"{count_of(coverage.links.issued, 'file')} that it had put under a representative, are "
        f"true duplicates, with {CONFIDENCE:.0%} confidence."
    )
    limit = crowd_left_out(coverage.pairs.collection)
    if limit and limit.crowd:
        return f"{claim} It says nothing of the pairs within {crowd_text(limit.crowd)}."
    return claim


def since_then(coverage: Coverage) -> str:
    """What has come and gone, and the precision that holds at the worst."""
    matches = coverage.matches
    if not (matches.new.pairs or matches.gone):
        return "No match has come or gone since."
    sentences = [_new_matches(coverage)] if matches.new.pairs else []
    if matches.gone:
        sentences.append(_used(coverage))
    return " ".join(sentences)


def recall_then(coverage: Coverage) -> str:
    """The recall that the rule was first certified with. Empty if that was unknown."""
    evidence = coverage.rule.evidence
    if evidence.recall_low is None or evidence.recall_high is None:
        return ""
    return (
        f"On {coverage.certified_at:%Y-%m-%d} it found "
        f"{percent_range(evidence.recall_low, evidence.recall_high)} of the duplicate pairs that "
        "calib came across. A top-up does not measure that again."
    )


def next_step(coverage: Coverage) -> str:
    """What to do about a certificate that no longer holds. Empty while it does."""
    if coverage.holds:
        return ""
    if coverage.fell_short:
        return (
            f"A top-up met too many false matches. {_labelling(coverage)} calibrates the library "
            "anew, and reuses your answers."
        )
    return f"{_labelling(coverage)} tops the certificate up, and asks only about new matches."


def nothing_to_do(coverage: Coverage) -> str:
    return (
        "The certificate stands, so no label is needed. To calibrate the library anew, as it is "
        f"now, run {_labelling(coverage, keep_going=True)}."
    )


def top_up_message(coverage: Coverage, *, remaining: int) -> str:
    if remaining:
        new = _matches(coverage.matches.new.pairs)
        return (
            f"Topping up the certificate of {coverage.rule.setting}, which has {new} more than it "
            f"covers: about {count_of(remaining, 'question')} to go."
        )
    return f"The certificate stands. {statement(coverage)} {since_then(coverage)}"


def _new_matches(coverage: Coverage) -> str:
    matches, links = coverage.matches, coverage.links
    have = "has" if matches.new.pairs == 1 else "have"
    came = f"{_matches(matches.new.pairs)} {have} come since"
    if not matches.new.doubtful:
        came, worst = f"{came}, and each is labelled same", "So"
    elif matches.new.same:
        came = f"{came}, of which {matches.new.same:,} are labelled same"
        worst = "Even if the rest are false,"
    else:
        worst = "Even if it is false," if matches.new.pairs == 1 else "Even if all are false,"
    bound = (
        f"{came}. {worst} the precision is at least {percent_down(matches.overall)} for pairs, "
        f"and {percent_down(links.overall)} for files"
    )
    if matches.gone:
        bound += ", counting the matches that are gone too"
    if coverage.holds:
        return f"{bound}."
    return f"{bound}. That is under the {percent_down(coverage.target - coverage.margin)} allowed."


def _used(coverage: Coverage) -> str:
    matches = coverage.matches
    are = "is" if matches.gone == 1 else "are"
    extent = "used" if coverage.is_used else "partly used"
    used = (
        f"The certificate has been {extent}: {matches.gone:,} of its matches {are} gone. It still "
        "covers a clean-up of the groups that it was issued for."
    )
    if matches.today is None:
        return f"{used} No match is left."
    left = f"Of the {_matches(matches.now)} here now, {_at_least(matches.today)}"
    if coverage.is_used:
        return f"{used} {left} are true, since a clean-up takes true ones and leaves false ones."
    return f"{used} {left} are true."


def _at_least(share: float) -> str:
    return "all" if share == 1 else f"at least {percent_down(share)}"


def _matches(count: int) -> str:
    return "1 match" if count == 1 else f"{count:,} matches"


def _labelling(coverage: Coverage, *, keep_going: bool = False) -> str:
    return command("label", **coverage.label_options, keep_going=keep_going)

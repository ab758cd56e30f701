"""Finds the certificate that labelling and tuning go on under, once the library has changed."""

from dataclasses import replace

from calib.calibration.certificates.coverage import certificates_of
from calib.calibration.status.judging import Validity, judge
from calib.collection.collection import Collection
from calib.core.rules.margin import DEFAULT_MARGIN
from calib.core.rules.rule import Rule
from calib.core.rules.target import Target


def earlier_certificate(
    plain: Collection, target: Target, *, margin: float = DEFAULT_MARGIN
) -> Validity | None:
    """The validity of the last rule that was certified for that target. It has a coverage.

    It is None if there is no such rule, if the library is as it was then, or if the labels have
    refuted the rule.
    """
    rules = (certificate.rule for certificate in reversed(certificates_of(plain)))
    rule = next((rule for rule in rules if _serves(rule, plain, target)), None)
    if rule is None or rule.evidence.library == plain.inventory.digest:
        return None
    validity = judge(rule, plain.under(rule.weights), margin=margin)
    return validity if validity.coverage and validity.state != "refuted" else None


def _serves(rule: Rule, plain: Collection, target: Target) -> bool:
    """Whether labelling for that target would give a rule of the same form."""
    is_verified = plain.takes_verifier and not target.hash_only
    form = is_verified, is_verified and plain.patches, plain.direction
    same_form = (bool(rule.weights), rule.patches, rule.direction) == form
    return same_form and rule.evidence.aim == replace(target, hash_only=False)

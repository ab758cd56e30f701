"""Where one kind of a library's files stands."""

from dataclasses import dataclass, replace

from calib.calibration.certificates.coverage import Coverage, label_options
from calib.calibration.spot_check.result import flagging
from calib.calibration.status.retelling import recommends, retell
from calib.calibration.status.validator import Validator
from calib.calibration.tuning.decision import Outcome
from calib.calibration.tuning.recommendation import tune
from calib.calibration.tuning.result import Tuning
from calib.calibration.wording import certificates
from calib.calibration.wording.lead import lead_over_time
from calib.calibration.wording.verdict import suggested
from calib.collection.collection import Collection
from calib.collection.snapshot import Snapshots
from calib.core.media.kinds import Kind
from calib.core.rules.rule import Rule
from calib.core.rules.target import Target
from calib.errors import BadInput, NotEnoughLabels
from calib.store.spot_checks import last_spot_check
from calib.text.commands import Placeholder, command

# From best to worst.
STANDINGS = (
    *("certified", "used", "spot-checked", "not certified", "not calibrated"),
    *("flagged", "outdated", "refuted"),
)


@dataclass(frozen=True)
class KindStatus:
    """One kind of file. `next` is None when done. `Status` explains the other fields."""

    kind: Kind
    labels: int
    result: str
    config: str = "none"
    rule: str | None = None
    reason: str | None = None
    next: str | None = None
    rule_name: str | None = None  # `rule`, without a word on its certificate
    standing: str = "not calibrated"
    needs: str | None = None
    certified_on: str | None = None
    precision: float | None = None
    file_precision: float | None = None
    overall_precision: float | None = None
    new_matches: int | None = None
    gone_matches: int | None = None
    lead: str | None = None
    next_step: str | None = None

    @property
    def passed(self) -> bool:
        return self.config not in ("outdated", "refuted")


def kind_status(
    current: Snapshots,
    validator: Validator,
    target: Target,
    *,
    kind: Kind,
    rule: Rule | None,
    margin: float,
) -> KindStatus:
    """The status of a kind whose config has that `rule`, or none."""
    collection = current.now().one(kind, rule.direction if rule else None)
    status = KindStatus(kind, labels=len(collection.answers()), result="Not calibrated yet.")
    if rule is None:
        return _with_any_flag(_by_labels(status, current, collection, target)[0], collection)
    validity = validator.of(rule, margin=margin)
    status = replace(status, config=validity.state, rule=rule.standing, rule_name=str(rule))
    if rule.is_spot_checked and validity.stands and not collection.has_any_sample:
        return _spot_checked(status, rule)
    status, tuning = _by_labels(status, current, collection, target)
    if validity.coverage and validity.state != "refuted":
        status = _over_time(status, validity.coverage, tuning)
    elif validity.stands:
        status = _current(status, current, rule, tuning)
    if validity.stands:
        return status
    status = replace(status, rule=str(rule), reason=validity.reason, standing=validity.state)
    if rule.is_spot_checked and validity.state == "outdated" and not collection.has_any_sample:
        status = _with_any_flag(replace(status, needs=_spot_checking()), collection)
    return replace(
        status, needs=status.needs or command("label", **label_options(rule, collection))
    )


def _by_labels(
    status: KindStatus, current: Snapshots, collection: Collection, target: Target
) -> tuple[KindStatus, Tuning | None]:
    """Adds what today's labels show for the target, whatever the config has."""
    direction = collection.direction
    try:
        tuning = tune(current, target, labelled=False, kind=collection.kind, direction=direction)
    except (NotEnoughLabels, BadInput) as error:
        needs = f"{command('label', **collection.command_options)}, or {_spot_checking()}"
        return replace(status, next=str(error), needs=needs), None
    step: str | None = suggested(tuning.conclusion, "label" if tuning.setting is None else "export")
    if tuning.conclusion.decision.outcome is Outcome.NO_PAIRS or tuning.conclusion.found_none:
        step = None
    status = replace(status, result=tuning.summary, next=tuning.advice, needs=step)
    return replace(status, lead=str(tuning.lead), next_step=tuning.next_step), tuning


def _current(
    status: KindStatus, current: Snapshots, rule: Rule, tuning: Tuning | None
) -> KindStatus:
    """Adds the standing of a rule whose library is as it was measured."""
    evidence = rule.evidence
    uncertified = "spot-checked" if rule.is_spot_checked else "not certified"
    status = replace(status, standing="certified" if rule.certified else uncertified)
    # A certificate stands for the target that it was exported with, whichever is asked about now.
    if rule.certified or (tuning and recommends(tuning, rule)):
        result, lead, step = retell(current, rule, tuning)
        status = replace(status, result=result, lead=lead, next=step, next_step=None, needs=None)
    if not (rule.certified and evidence.target_kind == "precision"):
        return status
    return replace(
        status,
        certified_on=evidence.date,
        precision=evidence.target_value,
        file_precision=evidence.target_value,
        overall_precision=evidence.target_value,
        new_matches=0,
        gone_matches=0,
    )


def _over_time(status: KindStatus, coverage: Coverage, tuning: Tuning | None) -> KindStatus:
    """Adds what a certificate says of a library that has changed."""
    status = replace(
        status,
        standing="used" if coverage.is_used else "certified",
        certified_on=f"{coverage.certified_at:%Y-%m-%d}",
        precision=coverage.matches.today,
        file_precision=coverage.links.today,
        overall_precision=coverage.overall,
        new_matches=coverage.matches.new.pairs,
        gone_matches=coverage.matches.gone,
    )
    has_new_certificate = bool(tuning and tuning.certified and not tuning.conclusion.coverage)
    if coverage.holds:
        parts = certificates.statement, certificates.since_then, certificates.recall_then
        status = replace(status, result=" ".join(filter(None, (part(coverage) for part in parts))))
        status = replace(status, lead=str(lead_over_time(coverage)))
        is_another_rule = tuning and has_new_certificate and not recommends(tuning, coverage.rule)
        return status if is_another_rule else replace(status, next=None, next_step=None, needs=None)
    if has_new_certificate or coverage.fell_short:
        return status
    return replace(
        status,
        result=certificates.statement(coverage),
        lead=str(lead_over_time(coverage)),
        next=certificates.next_step(coverage),
        next_step=None,
        needs=f"a top-up: {command('label', **coverage.label_options)}",
    )


def _spot_checked(status: KindStatus, rule: Rule) -> KindStatus:
    evidence = rule.evidence
    result = (
        f"{rule.setting} is another library's rule. It was spot-checked here on {evidence.date}, "
        f"and none of the {evidence.spot_checked} matches that were tried was false. That is no "
        "certificate."
    )
    return replace(status, result=result, standing="spot-checked")


def _with_any_flag(status: KindStatus, collection: Collection) -> KindStatus:
    """Says so if the last spot check flagged the library, and no calibration has followed."""
    catalog = collection.catalog
    last = last_spot_check(catalog.database, catalog.scoped(collection.kind))
    if not (last and last.false_answers) or collection.has_any_sample:
        return status
    label = command("label", **label_options(last.rule, collection))
    return replace(
        status,
        result=f"A spot check flagged {last.rule.setting}: "
        f"{flagging(last.false_answers, last.pairs)}.",
        lead=None,
        standing="flagged",
        next_step=None,
        next=f"Run {label} to find a rule for this library. It reuses those answers.",
        needs=label,
    )


def _spot_checking() -> str:
    return command("spot-check", Placeholder("CONFIG"))

"""Chooses the collection and the form of rule that a call to tune is about, and sweeps it."""

from dataclasses import replace

from calib.calibration.certificates.coverage import Coverage
from calib.calibration.status.earlier_certificate import earlier_certificate
from calib.calibration.tuning.conclusion import Costs
from calib.calibration.tuning.decision import Decision, GapCause, Outcome
from calib.calibration.tuning.result import Tuning
from calib.calibration.tuning.sweep import sweep, tune_labelled
from calib.calibration.wording.verdict import lacking_labels
from calib.collection.as_sampled import without_latecomers
from calib.collection.collection import Collection
from calib.collection.snapshot import Snapshots
from calib.core.rules.target import Target
from calib.core.verifiers.pixels.similarity import STARTING_WEIGHTS
from calib.errors import BadInput, NotEnoughLabels, warn
from calib.labelling.labels import Source
from calib.store.fits import read_hash_only
from calib.text.commands import NUMBER, command, option
from calib.text.wording import count_of

# The pixels of so few pictures are compared in seconds, which may spare the user all labelling.
_QUICK_TO_COMPARE = 500


def tune(
    current: Snapshots, target: Target, labelled: bool, kind: str | None, direction: str | None
) -> Tuning:
    """Sweeps the library's sample, or with `labelled`, the labelled pairs alone."""
    target = target_for(current.now().one(kind), target)
    if labelled:
        return tune_labelled(current.finished().to_label.one(kind, direction), target)
    collection = current.to_label(kind, direction)
    return _under_earlier_certificate(collection, target) or _tune_sampled(
        current, collection, target
    )


def _tune_sampled(current: Snapshots, collection: Collection, target: Target) -> Tuning:
    collection, target = form_of_rule(collection, target)
    if needs_no_labels(collection, target):
        return sweep(collection.under(STARTING_WEIGHTS), target)
    if not collection.is_sampled and collection.has_candidates:
        _require_asked(collection, waiting=len(collection.catalog.among(current.labels.waiting())))
    tuning = sweep(collection, target)
    gap = tuning.conclusion.decision.gap
    if gap and gap.cause is GapCause.UNANSWERED:
        return _before_uploads(current, collection, target) or tuning
    return tuning


def needs_no_labels(collection: Collection, target: Target) -> bool:
    """Whether it has no label yet, and no pair that would be worth one."""
    return not (target.hash_only or collection.answers()) and none_look_alike(collection)


def none_look_alike(collection: Collection) -> bool:
    """Whether its pictures are seen at little cost to lie far apart, by hash and by pixels."""
    if not collection.takes_verifier or len(collection.catalog.items) > _QUICK_TO_COMPARE:
        return False
    plain = collection.plain
    if plain.index.histogram.counts[: plain.customary.th + 1].any():
        return False
    try:
        return not plain.under(STARTING_WEIGHTS).frame.strata.pairs.any()
    except BadInput:  # the pixels cannot be compared
        return False


def _before_uploads(current: Snapshots, collection: Collection, target: Target) -> Tuning | None:
    """The certificate of the files that were there when labelling ended, if they have one.

    Where uploads keep coming, no sample stays complete for long enough to export its rule.
    """
    earlier = without_latecomers(current.last.to_label, collection)
    if earlier is None:
        return None
    tuning = sweep(earlier.under(collection.weights, collection.patches), target)
    if not tuning.certified:
        return None
    late = len(collection.catalog.items) - len(earlier.catalog.items)
    warn(
        f"This leaves out {count_of(late, 'file')} that came after the labelling. Once the rule is "
        f"exported, {command('status')} says what holds with them."
    )
    return tuning


def tune_library(collection: Collection, target: Target) -> Tuning:
    """Sweeps the sample of the library's form of rule, even if it has no label yet."""
    earlier = _under_earlier_certificate(collection, target)
    return earlier or sweep(*form_of_rule(collection, target))


def _under_earlier_certificate(collection: Collection, target: Target) -> Tuning | None:
    """The verdict by a certificate from before the library changed. None if there is none.

    Today's sample decides instead if it certifies a rule that finds as much, or if a top-up has
    fallen short.
    """
    formed, formed_target = form_of_rule(collection, target)
    earlier = earlier_certificate(collection.plain, formed_target)
    coverage = earlier.coverage if earlier else None
    if coverage is None or coverage.fell_short:
        return None
    certified_under = coverage.pairs.collection
    tuning = sweep(formed, formed_target)
    if _is_as_good(tuning, coverage):
        return tuning
    if formed is not certified_under:  # the library has outgrown the weights, or has new ones
        tuning = sweep(certified_under, formed_target)
    decision = Decision(Outcome.NEEDS_LABELS)
    if coverage.holds:
        row = tuning.rates.grid.row_of(coverage.rule.setting)
        decision = Decision(Outcome.CERTIFIED_EARLIER, row, certified=coverage.shows_target)
    conclusion = replace(
        tuning.conclusion, decision=decision, coverage=coverage, costs=Costs(), limits=()
    )
    return replace(tuning, conclusion=conclusion)


def _is_as_good(tuning: Tuning, coverage: Coverage) -> bool:
    """Whether today's sample certifies a rule that should take the earlier one's place."""
    if not tuning.certified:
        return False
    gain = int(tuning.rates.pairs[tuning.shown_setting]) - coverage.matches.now
    # The few matches that a clean-up leaves suit a stricter rule too, which later copies may not.
    is_another = (tuning.th, tuning.cutoff) != coverage.rule.setting
    return gain > 0 if is_another and coverage.holds else gain >= 0


def form_of_rule(collection: Collection, target: Target) -> tuple[Collection, Target]:
    """The collection under the rule that it was labelled for, and the target that says which.

    Scanned pictures have the verified rule once its weights are fitted. They have a plain `th` if
    that is asked for, was last labelled, or is the only one with a sample.
    """
    plain = collection.plain
    if not plain.takes_verifier:
        return plain, replace(target, hash_only=False)
    if target.hash_only or read_hash_only(plain.catalog.database):
        return plain, replace(target, hash_only=True)
    if fit := plain.fits.current(similar_is_same=target.similar_is_same):
        verified = plain.under(fit.weights)
        if verified.is_sampled or not plain.is_sampled:
            return verified, target
    return plain, replace(target, hash_only=plain.is_sampled)


def target_for(collection: Collection, target: Target) -> Target:
    """The target without a fixed cutoff, unless the collection is of videos."""
    return replace(target, cutoff=None) if collection.customary.cutoff is None else target


def kind_for(current: Snapshots, kind: str | None, target: Target) -> str | None:
    """The kind that a call is about. A fixed cutoff implies the videos."""
    if target.cutoff is None:
        return kind
    if target_for(current.now().one(kind or "video"), target).cutoff is None:
        raise BadInput(
            f"Only videos can be swept at a fixed cutoff. For pictures, leave {option('cutoff')} "
            f"out, or export a setting of your own with {option('th', NUMBER)} too."
        )
    return kind or "video"


def _require_asked(collection: Collection, *, waiting: int) -> None:
    """Raises, with the next step, unless some label came from one of calib's questions."""
    answers = collection.answers().values()
    if waiting or all(answer.source is Source.IMPORT for answer in answers):
        options = collection.command_options
        raise NotEnoughLabels(
            lacking_labels(waiting=waiting, imported=len(answers), options=options)
        )

"""Chooses the collection and the form of rule that a call to tune is about, and sweeps it."""

from dataclasses import replace

from calib.calibration.tuning.result import Tuning
from calib.calibration.tuning.sweep import sweep, tune_labelled
from calib.calibration.wording.verdict import lacking_labels
from calib.collection.collection import Collection
from calib.collection.snapshot import Snapshots
from calib.core.rules.target import Target
from calib.errors import BadInput, NotEnoughLabels
from calib.labelling.labels import Source
from calib.store.fits import read_hash_only
from calib.text.commands import NUMBER, option


def tune(
    current: Snapshots, target: Target, labelled: bool, kind: str | None, direction: str | None
) -> Tuning:
    """Sweeps the library's sample, or with `labelled`, the labelled pairs alone."""
    target = target_for(current.now().one(kind), target)
    if labelled:
        return tune_labelled(current.finished().to_label.one(kind, direction), target)
    collection, target = form_of_rule(current.to_label(kind, direction), target)
    if not collection.is_sampled and collection.has_candidates:
        _require_asked(collection, waiting=len(collection.catalog.among(current.labels.waiting())))
    return sweep(collection, target)


def tune_library(collection: Collection, target: Target) -> Tuning:
    """Sweeps the sample of the library's form of rule, even if it has no label yet."""
    return sweep(*form_of_rule(collection, target))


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

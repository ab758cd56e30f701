"""Chooses between the sweep of the hash alone, and that of a two-part rule."""

from dataclasses import replace

import numpy as np

from calib.calibration.tuning.advice import customary_text, require_sampled
from calib.calibration.tuning.remedies import going_on
from calib.calibration.tuning.result import Tuning
from calib.calibration.tuning.shortfall import (
    as_labelled,
    falls_short,
    is_worthwhile,
    why_two_parts,
    with_alpha,
)
from calib.calibration.tuning.sweep import sweep, tune_labelled
from calib.collection.collection import Collection
from calib.collection.snapshot import Snapshots
from calib.errors import BadInput
from calib.stats.planner import Plan, plan
from calib.stats.targets import Target
from calib.store.fits import Fit
from calib.text.guidance import for_notebook
from calib.text.wording import count_of


def tune(
    current: Snapshots, target: Target, labelled: bool, kind: str | None, direction: str | None
) -> Tuning:
    target = target_for(current.now().one(kind), target)
    if labelled:
        return tune_labelled(current.finished().to_label.one(kind, direction), target)
    own = current.to_label(kind, direction)
    if not own.is_sampled and own.has_candidates:
        waiting = own.catalog.among(current.labels.waiting())
        require_sampled(own.answers(), flags=own.flags, waiting=len(waiting))
    return tune_library(own, target)


def target_for(own: Collection, target: Target) -> Target:
    """A fixed cutoff is the videos'."""
    return target if own.customary.cutoff is not None else replace(target, cutoff=None)


def kind_for(current: Snapshots, kind: str | None, target: Target) -> str | None:
    """For a call that is about one kind."""
    if target.cutoff is None:
        return kind
    if target_for(current.now().one(kind or "video"), target).cutoff is None:
        raise BadInput(
            "Only videos can be swept at a fixed cutoff. For pictures, leave `--cutoff` out, or "
            "export a setting of your own with `--th N` too."
        )
    return kind or "video"


def tune_library(own: Collection, target: Target) -> Tuning:
    """Of the hash alone; or of the library's two-part rule, if that has more to offer."""
    own = own.plain
    target, may_go_on = as_labelled(own, target)
    if not may_go_on:
        return sweep(own, target)
    plain = sweep(own, with_alpha(own, target))
    fit = own.fits.current().get(target.similar_is_same)
    if fit is None or not (second := own.under(fit.weights)).is_sampled:
        return _with_next_step(own, plain, fit)
    two_part = sweep(second, with_alpha(second, target))
    if plain.certified and not (two_part.certified and _found(two_part) > _found(plain)):
        unfinished = _plan(two_part).items is not None
        command = f"calib label{own.flags}{target.options}"
        more = f" `{command}` goes on with a two-part rule, which may find more."
        return replace(plain, advice=plain.advice + for_notebook(more) * unfinished)
    why = [why_two_parts(own, plain.rates, _plan(plain), target)] * (target.kind == "precision")
    fitted = f"The similarity's weights were fitted to {count_of(fit.labels, 'earlier label')}."
    return replace(
        two_part,
        grounds=(*two_part.grounds, *why, fitted),
        hash_alone=plain,
    )


def _with_next_step(own: Collection, plain: Tuning, fit: Fit | None) -> Tuning:
    """Where labelling would go on to a two-part rule, that is the advice."""
    assert plain.files is not None
    sample, target, now = plain.files.sample, plain.target, _plan(plain)
    if not falls_short(own, sample, now, target) or own.proposals.affordable_radius is None:
        return plain
    if fit and not is_worthwhile(own, fit, now.certified, target):
        return plain
    before = f"`calib export{own.flags}{target.options}` writes the config, but more may be found."
    before = before if plain.certified else customary_text(plain.rates, target)
    return replace(plain, advice=for_notebook(f"{before} {going_on(own, target)}".strip()))


def _plan(tuning: Tuning) -> Plan:
    assert tuning.files is not None
    return plan(tuning.files.sample, tuning.target)


def _found(tuning: Tuning) -> float:
    return float(np.nan_to_num(tuning.rates.duplicates[tuning.shown_setting]))

"""Gives the verdict on a current rule by today's labels.

The summary in a config is as old as its export, so it lacks the misses that were labelled since.
"""

from dataclasses import replace

from calib.calibration.tuning.result import Tuning
from calib.calibration.tuning.sweep import sweep
from calib.calibration.wording import notes
from calib.calibration.wording.lead import rule_sureness
from calib.calibration.wording.verdict import suggested
from calib.collection.snapshot import Snapshots
from calib.core.rules.rule import Rule
from calib.core.rules.target import Target


def recommends(tuning: Tuning, rule: Rule) -> bool:
    """Whether the tuning would export that rule, for the target that the rule was exported with."""
    if tuning.setting is None:
        return False
    recommended = tuning.rule()
    same_aim = recommended.evidence.aim == rule.evidence.aim
    return same_aim and recommended.between == rule.between and recommended.digest == rule.digest


def retell(current: Snapshots, rule: Rule, asked: Tuning | None) -> tuple[str, str, str | None]:
    """The verdict, the same in plain words, and a step if the config's recall is out of date.

    `asked` is the tuning for the target that is asked about now, which may not be the rule's.
    """
    tuning = asked if asked and recommends(asked, rule) else _for_its_target(current, rule)
    if recommends(tuning, rule):
        verdict, lead = tuning.summary, str(tuning.lead)
        step = f"{suggested(tuning.conclusion, 'export')} brings the config's recall up to date."
    else:
        verdict, lead = _of_any_rule(tuning, rule), rule_sureness(rule)
        step = "Export again to bring its recall up to date."
    row = tuning.rates.grid.row_of(rule.setting)
    exported_misses = rule.evidence.known_misses or 0
    is_stale = row is not None and exported_misses != tuning.rates.known_misses[row]
    return verdict, lead, step if is_stale else None


def _for_its_target(current: Snapshots, rule: Rule) -> Tuning:
    collection = current.finished().limited(rule.between).to_label.under(rule)
    target = rule.evidence.aim or Target(similar_is_same=bool(rule.evidence.similar_is_same))
    hash_only = collection.takes_verifier and not rule.weights
    return sweep(collection, replace(target, hash_only=hash_only))


def _of_any_rule(tuning: Tuning, rule: Rule) -> str:
    aim = rule.evidence.aim or rule.evidence.target or "its target"
    sentences = [f"{rule.setting} is certified for {aim}."]
    if (row := tuning.rates.grid.row_of(rule.setting)) is not None:
        sentences += [notes.finds(tuning.rates, row), tuning.recall_scope]
    return " ".join([*sentences, *notes.limits(tuning.conclusion)])

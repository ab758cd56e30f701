"""Gives the verdict on a current rule by today's labels.

The summary in a config is as old as its export, so it lacks the misses that were labelled since.
"""

from calib.calibration.tuning.notes import finds
from calib.calibration.tuning.recommendation import tune_library
from calib.calibration.tuning.result import Tuning
from calib.calibration.tuning.sweep import sweep
from calib.collection.snapshot import Snapshots
from calib.core.rules.rule import Rule
from calib.stats.targets import Target


def recommends(tuning: Tuning, rule: Rule) -> bool:
    """Whether the tuning would export that rule, for the target that the rule was exported with."""
    if tuning.setting is None:
        return False
    recommended = tuning.rule()
    facts = "target", "similar_is_same", "between"
    alike = all(recommended.evidence.get(key) == rule.evidence.get(key) for key in facts)
    return alike and recommended.to_dict() == rule.to_dict()


def retell(current: Snapshots, rule: Rule, asked: Tuning | None) -> tuple[str, str | None]:
    """The verdict, and a step if the config's recall is out of date.

    `asked` is the tuning for the target that is asked about now, which may not be the rule's.
    """
    collection = current.finished().limited(rule.between).to_label.under(rule)
    named, similar = str(rule.evidence.get("target")), rule.evidence.get("similar_is_same") is True
    target = Target.described(named, similar_is_same=similar) or Target(similar_is_same=similar)
    tuning = asked if asked and recommends(asked, rule) else tune_library(collection, target)
    if recommends(tuning, rule):
        verdict, options = tuning.summary, tuning.target.options
        step = f"`calib export{collection.flags}{options}` brings the config's recall up to date."
    else:
        tuning = sweep(collection, target)
        verdict, step = _of_any_rule(tuning, rule), "Export again to bring its recall up to date."
    row = tuning.rates.grid.row_of(rule.setting)
    stale = row is not None and rule.evidence.get("known_misses") != tuning.rates.known_misses[row]
    return verdict, step if stale else None


def _of_any_rule(tuning: Tuning, rule: Rule) -> str:
    sentences = [f"{rule.setting} is certified for {rule.evidence.get('target', 'its target')}."]
    if (row := tuning.rates.grid.row_of(rule.setting)) is not None:
        sentences += [finds(tuning.rates, row), tuning.recall_scope]
    return " ".join([*sentences, *(limit.text() for limit in tuning.limits)])

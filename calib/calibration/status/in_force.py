"""The rules to go by: the exported ones, and the customary ones where there are none."""

from pathlib import Path

from calib.calibration.status.result import exported_rules
from calib.calibration.status.validator import Validator
from calib.collection.resolution import Resolved
from calib.collection.snapshot import Snapshot
from calib.core.rules.config import Config
from calib.errors import warn


def config_in_force(
    snapshot: Snapshot, validator: Validator, path: Path, kind: str | None
) -> Config:
    exported, rules = exported_rules(path), {}
    for own in snapshot.held(kind):
        if not own.catalog.files:
            snapshot.comparable(own.kind, None)  # raises, and says what it lacks
        rule = exported.get(own.kind)
        if rule is None or rule.recipe != own.recipe.name:
            rule = own.customary
            warn(
                f"No rule is exported for these {own.noun} and their recipe, so this goes by the "
                f"customary {rule}. It may not suit them: `calib label{own.flags}` finds out."
            )
        rules[snapshot.limited(rule.between).under(rule)] = rule
    config = Config.of(rules.values())
    validator.checked(Resolved(rules, config, named=False))
    return config

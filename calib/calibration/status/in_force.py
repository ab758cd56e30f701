"""The rules to go by: the exported ones, and the customary ones where there are none."""

from pathlib import Path

from calib.calibration.status.result import exported_rules
from calib.calibration.status.validator import Validator
from calib.collection.resolution import Resolved
from calib.collection.snapshot import Snapshot
from calib.core.rules.config import Config
from calib.errors import warn
from calib.text.commands import command


def config_in_force(
    snapshot: Snapshot, validator: Validator, path: Path, kind: str | None
) -> Config:
    """The rules for the library's kinds. It warns of any that is customary or outdated."""
    exported, rules = exported_rules(path), {}
    for collection in snapshot.held(kind):
        if not collection.catalog.files:
            snapshot.comparable(collection.kind, None)  # raises, and says what it lacks
        rule = exported.get(collection.kind)
        if rule is None or rule.recipe != collection.recipe.name:
            rule = collection.customary
            warn(
                f"No rule is exported for these {collection.noun} and their recipe, so this goes "
                f"by the customary {rule}. It may not suit them: "
                f"{command('label', **collection.command_options)} finds out."
            )
        rules[snapshot.limited(rule.between).under(rule)] = rule
    config = Config.of(rules.values())
    validator.checked(Resolved(rules, config, named=False))
    return config

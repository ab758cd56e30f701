"""Lists the files that a person marked for removal, and holds back those that must stay."""

from typing import NamedTuple

from calib.analyses.choices.lapsing import lapsed
from calib.analyses.choices.removals import Removals
from calib.analyses.groups.disk import freed
from calib.analyses.groups.group import GroupRule
from calib.analyses.groups.grouping import Grouping
from calib.collection.snapshot import Collection, Snapshot
from calib.errors import warn
from calib.recipes.batch import progress_bar
from calib.store.choices import Choices, read_review_rules
from calib.store.database import Database

_MOST_NOTES = 20


class Row(NamedTuple):
    """Both paths are absolute. `bytes` is the space that removing it frees."""

    path: str
    kept: str
    bytes: int
    reason: str


def last_rules(
    database: Database, snapshot: Snapshot, kind: str | None
) -> dict[Collection, GroupRule] | None:
    """What the review last grouped by, if the recipes are the same. None if it never ran."""
    stored = {k: GroupRule.from_json(rule) for k, rule in read_review_rules(database).items()}
    rules = {
        collection: stored[collection.kind]
        for collection in snapshot.held(kind)
        if collection.kind in stored
    }
    for collection, (rule, _) in list(rules.items()):
        if rule.recipe != collection.recipe.name:
            warn(
                f"Your choices at {rule} have lapsed, since the recipe is now {collection.recipe.name}."
            )
            del rules[collection]
    return rules if stored else None


def list_removals(grouping: Grouping, choices: Choices, *, progress: bool) -> list[Row]:
    """It warns of each file that it holds back."""
    catalog, cache = grouping.examiner.snapshot.catalog, grouping.examiner.cache
    # Only a choice from before format 8 needs to know which files are spare.
    touched = [group for group in grouping.groups if group.key in choices]
    groups = [group if choices[group.key].rule else grouping.examiner(group) for group in touched]
    removals = Removals(catalog, groups, choices, cache, thorough=True)
    checked = []
    with progress_bar("Checking", len(removals.marked) * progress, delay=2) as bar:
        for path in sorted(removals.marked):
            checked.append(removals.check(path))
            bar.update()

    for notice in lapsed(grouping, choices):
        warn(notice)
    if gone := sum(removal.gone for removal in checked):
        warn(f"Of the marked files, {gone:,} are gone already.")
    held = [removal for removal in checked if removal.held and not removal.gone]
    for removal in held[:_MOST_NOTES]:
        warn(f"{removal.disk.path} is held back, since {removal.held}.")
    if len(held) > _MOST_NOTES:
        warn(f"{len(held) - _MOST_NOTES:,} more are held back. `calib review` shows why.")

    going = [removal for removal in checked if not removal.held]
    rows: dict[str, Row] = {}
    for removal, size in zip(going, freed(removal.disk for removal in going), strict=True):
        file, kept = removal.disk.path, str(removal.kept)
        rows |= {str(file): Row(str(file), kept, size, "marked")}
        for other in removal.along:
            rows |= {
                str(other): Row(str(other), kept, other.stat().st_size, f"belongs with {file.name}")
            }
    return list(rows.values())

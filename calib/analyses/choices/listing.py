"""Lists the groups with a person's choices, and the marked files that may go."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd

from calib.analyses.choices.marking import chosen_in
from calib.analyses.choices.removals import Removals
from calib.analyses.groups.building import Grouping
from calib.analyses.groups.disk import freed
from calib.analyses.groups.group import Group, GroupRule
from calib.collection.collection import Collection
from calib.collection.listings import table_of
from calib.collection.snapshot import Snapshot
from calib.errors import warn
from calib.store.choices import Choices, read_review_rules
from calib.text import progress as steps
from calib.text.wording import count_of

_MOST_NOTES = 20
_MEASURES = "distance", "similarity", "a_in_b"


class Row(NamedTuple):
    """Both paths are absolute. `bytes` is the space that removing it frees."""

    path: str
    kept: str
    bytes: int
    reason: str


def last_rules(snapshot: Snapshot, kind: str | None) -> dict[Collection, GroupRule] | None:
    """What the review last grouped by, if the recipes are the same. None if it never ran."""
    read = partial(GroupRule.from_json, pictures=len(snapshot.one("image").catalog.items))
    stored = {k: read(rule) for k, rule in read_review_rules(snapshot.catalog.database).items()}
    rules = {}
    for own in (own for own in snapshot.whole.held(kind) if own.kind in stored):
        if (rule := stored[own.kind].rule).recipe == own.recipe.name:
            rules[snapshot.limited(stored[own.kind].between).under(rule)] = stored[own.kind]
        else:
            warn(f"Your choices at {rule} have lapsed, since the recipe is now {own.recipe.name}.")
    return rules if stored else None


def list_removals(grouping: Grouping, choices: Choices, *, progress: bool) -> list[Row]:
    """It warns of each file that it holds back."""
    catalog, cache = grouping.examiner.snapshot.catalog, grouping.examiner.cache
    # Only a choice from before format 8 needs to know which files are spare.
    touched = [group for group in grouping.groups if group.key in choices]
    groups = [group if choices[group.key].rule else grouping.examiner(group) for group in touched]
    removals = Removals(catalog, groups, choices, cache, thorough=True)
    checked = []
    with steps.progress("Checking", len(removals.marked), shown=progress) as bar:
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
            reason = f"belongs with {file.name}"
            rows[str(other)] = Row(str(other), kept, other.stat().st_size, reason)
    return list(rows.values())


def groups_table(grouping: Grouping, found: Sequence[Group], choices: Choices) -> pd.DataFrame:
    examiner, rows = grouping.examiner, []
    removals = Removals(examiner.snapshot.catalog, found, choices, examiner.cache)
    for number, group in enumerate(found, start=1):
        chosen = chosen_in(group, choices.get(group.key))
        for member in group.members:
            file, tie = member.file, member.tie
            choice: str | None = chosen[file.path]
            removal = removals.check(file.path) if choice == "remove" else None
            if removal and removal.held and not removal.gone:
                choice = "held back"
            reason = "; ".join(filter(None, [member.reason, group.evidence(member)]))
            measures = map((tie.measures if tie else {}).get, _MEASURES)
            evidence = *measures, member.exact, tie and tie.label and tie.label.value
            size = member.facts.size if member.size is None else member.size
            advice = tie is None, member.spare, reason
            facts = size, *member.facts[1:]
            rows.append((number, file.path, choice, *advice, file.kind, *evidence, *facts))
    return table_of(
        rows,
        *("group", "path", "choice", "suggested", "spare", "reason", "kind"),
        *("distance", "similarity", "share", "exact", "label"),
        *("bytes", "width", "height", "seconds"),
    )


def lapsed(grouping: Grouping, choices: Choices) -> list[str]:
    """A sentence for each cause. A choice that was carried out has not lapsed."""
    catalog = grouping.examiner.snapshot.catalog
    rules = [own.rule for own in grouping.rules.values()]
    now, names = {group.key for group in grouping.groups}, set(map(str, rules))
    kinds, causes = {rule.kind for rule in rules}, Counter[str]()
    for key, marks in choices.items():
        if key in now:
            continue
        going = [path for path, choice in marks.choices.items() if choice == "remove"]
        here = [path for path in going or marks.choices if catalog.compares(path)]
        if len(here) >= (1 if going else 2) and catalog.file_at(here[0]).kind in kinds:
            causes[marks.rule if marks.rule not in names else ""] += 1
    return [
        f"Your choices for {count_of(count, 'group')} have lapsed, since "
        + (
            f"they were made at {rule}, which groups the files otherwise."
            if rule
            else "their files have changed."
        )
        + " They mark nothing, and come back if the same groups do."
        for rule, count in causes.items()
    ]

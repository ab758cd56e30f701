"""Lists the groups with a person's choices, and the marked files that may go."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd

from calib.cleanup.choices.carrying import in_force, lapsed
from calib.cleanup.choices.marking import chosen_in
from calib.cleanup.choices.removals import Removals
from calib.cleanup.groups.building import Grouping
from calib.cleanup.groups.disk import freed
from calib.cleanup.groups.group import Group, GroupRule
from calib.collection.collection import Collection
from calib.collection.listings import table_of
from calib.collection.snapshot import Snapshot
from calib.errors import warn
from calib.store.choices import Choices, read_review_rules
from calib.text import progress as steps

_MOST_NOTES = 20
_MEASURES = "distance", "similarity", "a_in_b"


class Row(NamedTuple):
    """Both paths are absolute. `bytes` is the space that removing it frees.

    `spare` says that a file which stays holds all that it has.
    """

    path: str
    kept: str
    bytes: int
    reason: str
    spare: bool


def last_rules(snapshot: Snapshot, kind: str | None) -> dict[Collection, GroupRule] | None:
    """What the review last grouped by, if the recipes are the same. None if it never ran."""
    read = partial(GroupRule.from_json, pictures=len(snapshot.one("image").catalog.items))
    stored = {k: read(rule) for k, rule in read_review_rules(snapshot.catalog.database).items()}
    rules = {}
    for own in (own for own in snapshot.whole.held(kind) if own.kind in stored):
        rule, limited = stored[own.kind].rule, snapshot.limited(stored[own.kind].between)
        if rule is None:
            rules[limited.one(own.kind)] = stored[own.kind]
        elif rule.recipe == own.recipe.name:
            rules[limited.under(rule)] = stored[own.kind]
        else:
            warn(f"Your choices at {rule} have lapsed, since the recipe is now {own.recipe.name}.")
    return rules if stored else None


def list_removals(grouping: Grouping, stored: Choices, *, progress: bool) -> list[Row]:
    """It warns of each file that it holds back."""
    catalog, cache = grouping.examiner.snapshot.catalog, grouping.examiner.cache
    choices = in_force(grouping.groups, stored)
    touched = [group for group in grouping.groups if group.key in choices]
    groups = [g if choices[g.key].is_proven else grouping.examiner(g) for g in touched]
    removals = Removals(catalog, groups, choices, cache, thorough=True)
    checked, spare = {}, set[str]()
    with steps.progress("Checking", len(removals.marked), shown=progress) as bar:
        for group in dict.fromkeys(removals.marked.values()):
            for path in (m.file.path for m in group.members if m.file.path in removals.marked):
                checked[path] = removals.check(path)
                bar.update()
            spare |= grouping.examiner.spare_among(group, removals.marked)
    checked = dict(sorted(checked.items()))

    for notice in lapsed(grouping, stored, choices):
        warn(notice)
    if gone := sum(removal.gone for removal in checked.values()):
        warn(f"Of the marked files, {gone:,} are gone already.")
    held = [removal for removal in checked.values() if removal.held and not removal.gone]
    for removal in held[:_MOST_NOTES]:
        warn(f"{removal.disk.path} is held back, since {removal.held}.")
    if len(held) > _MOST_NOTES:
        warn(f"{len(held) - _MOST_NOTES:,} more are held back. `calib review` shows why.")

    going = {path: removal for path, removal in checked.items() if not removal.held}
    sizes, rows = freed(removal.disk for removal in going.values()), dict[str, Row]()
    for (path, removal), size in zip(going.items(), sizes, strict=True):
        file, kept = removal.disk.path, str(removal.kept)
        rows |= {str(file): Row(str(file), kept, size, "marked", spare=path in spare)}
        for other in removal.along:
            reason = f"belongs with {file.name}"
            rows[str(other)] = Row(str(other), kept, other.stat().st_size, reason, spare=True)
    return list(rows.values())


def groups_table(grouping: Grouping, found: Sequence[Group], stored: Choices) -> pd.DataFrame:
    examiner, choices, rows = grouping.examiner, in_force(found, stored), []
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

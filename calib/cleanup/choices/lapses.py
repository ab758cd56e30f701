"""Tells a person which of their marks no longer hold, and which they have carried out."""

from collections import Counter

from calib.cleanup.grouping import Grouping
from calib.cleanup.groups.group import rule_name
from calib.store.choices import Choices
from calib.text.wording import count_of


def lapsed(grouping: Grouping, stored: Choices, holding: Choices) -> list[str]:
    """A sentence for each cause of marks that no longer hold, on files that are still there.

    `holding` is what `in_force` gives for the groups.
    """
    catalog = grouping.examiner.snapshot.catalog
    current_rules = {rule_name(given.rule) for given in grouping.rules.values()}
    kinds = {collection.kind for collection in grouping.rules}
    still_marked = {path for marks in holding.values() for path in marks.going}
    causes = Counter[str]()
    for key, marks in stored.items():
        if key in holding:
            continue
        here = [path for path in marks.going if path not in still_marked and catalog.compares(path)]
        if not here or catalog.file_at(here[0]).kind not in kinds:
            continue
        if marks.rule in current_rules:
            causes["their files have changed"] += 1
        else:
            causes[f"they were made at {marks.rule}, which groups the files otherwise"] += 1
    return [
        f"Your marks for removal in {count_of(count, 'group')} have lapsed, since {cause}. They "
        "come back if the same groups do. The files that you kept stay kept."
        for cause, count in causes.items()
    ]


def count_cleaned_up(grouping: Grouping, stored: Choices) -> int:
    """Counts the groups that are no more, since their marked files have left the library."""
    catalog = grouping.examiner.snapshot.catalog
    done = [
        marks
        for marks in stored.values()
        if marks.going and not any(map(catalog.compares, marks.going))
    ]
    if not done:
        return 0
    grouped = {member.file.path for group in grouping.groups for member in group.members}
    return sum(grouped.isdisjoint(marks.choices) for marks in done)

"""How stored choices carry over when a rescan or another rule has changed the groups.

A choice to keep a file holds in whatever group the file comes to be, and wherever it is moved.
A mark for removal holds only among the files that the person saw when they made it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from calib.cleanup.choices.marking import Chosen
from calib.cleanup.groups.building import Grouping
from calib.cleanup.groups.group import Group, rule_name
from calib.store.choices import OUTLIVED, ChoiceRow, Choices, Marks
from calib.text.wording import count_of

# The rule of an outlived choice, which may come from any.
_ANY_RULE = "any"


class Change(NamedTuple):
    """All the rows of some files, before and after an action."""

    before: frozenset[ChoiceRow]
    after: frozenset[ChoiceRow]


def in_force(groups: Iterable[Group], stored: Choices) -> Choices:
    """The choices that hold for these groups, under their keys."""
    if not stored:
        return {}
    by_path = {path: marks for marks in stored.values() for path in marks.choices}
    kept_paths = _kept_paths(stored)
    found = {
        group.key: stored.get(group.key) or _carried(group, by_path, _moved(group, kept_paths))
        for group in groups
    }
    return {key: marks for key, marks in found.items() if marks}


def change_to(stored: Choices, new: Mapping[Group, Marks | None]) -> Change:
    """It ends the choices of any other group with one of these files, except those to keep."""
    paths = {member.file.path for group in new for member in group.members}
    kept_paths = _kept_paths(stored)
    paths.update(old for group in new for old in _moved(group, kept_paths).values())
    ended = {key for key in stored if key != OUTLIVED and not paths.isdisjoint(stored[key].choices)}
    affected = paths.union(*(stored[key].choices for key in ended))
    before = {
        row
        for key, marks in stored.items()
        if not affected.isdisjoint(marks.choices)
        for row in marks.rows(key)
        if row.path in affected
    }
    after = {row for group, marks in new.items() if marks for row in marks.rows(group.key)}
    for row in (row for row in before if row.path not in paths):
        if row.key not in ended:
            after.add(row)
        elif row.choice == "keep":
            after.add(ChoiceRow(OUTLIVED, row.path, "keep", row.stamp, _ANY_RULE))
    return Change(frozenset(before), frozenset(after))


def lapsed(grouping: Grouping, stored: Choices, holding: Choices) -> list[str]:
    """A sentence for each cause of marks that no longer hold, on files that are still there.

    `holding` is what `in_force` gives for the groups.
    """
    catalog, causes = grouping.examiner.snapshot.catalog, Counter[str]()
    names = {rule_name(given.rule) for given in grouping.rules.values()}
    kinds = {collection.kind for collection in grouping.rules}
    marked = {path for marks in holding.values() for path in _going(marks)}
    for marks in (marks for key, marks in stored.items() if key not in holding):
        # Before format 8 only the files to keep were stored, so the marked ones are unknown.
        going = _going(marks) if marks.rule else marks.choices
        here = [path for path in going if path not in marked and catalog.compares(path)]
        if len(here) >= (1 if marks.rule else 2) and catalog.file_at(here[0]).kind in kinds:
            causes[marks.rule if marks.rule not in names else ""] += 1
    return [
        f"Your marks for removal in {count_of(count, 'group')} have lapsed, since "
        + (
            f"they were made at {rule}, which groups the files otherwise."
            if rule
            else "their files have changed."
        )
        + " They come back if the same groups do. The files that you kept stay kept."
        for rule, count in causes.items()
    ]


def count_cleaned_up(grouping: Grouping, stored: Choices) -> int:
    """The groups that are no more, since their marked files have left the library."""
    catalog = grouping.examiner.snapshot.catalog
    done = [
        marks
        for marks in stored.values()
        if (going := _going(marks)) and not any(map(catalog.compares, going))
    ]
    grouped = {m.file.path for group in grouping.groups for m in group.members} if done else set()
    return sum(grouped.isdisjoint(marks.choices) for marks in done)


def _carried(group: Group, by_path: Mapping[str, Marks], moved: Collection[str]) -> Marks | None:
    earlier = {m.file.path: by_path[m.file.path] for m in group.members if m.file.path in by_path}
    paths = [member.file.path for member in group.members]
    if (first := next(iter(earlier.values()), None)) and _is_what_remains(group, first):
        return first._replace(choices={path: first.choices[path] for path in paths})
    kept = {*moved, *(path for path, marks in earlier.items() if marks.choices[path] == "keep")}
    chosen: Chosen = {path: "keep" if path in kept else None for path in paths}
    return Marks(chosen, {}, _ANY_RULE) if kept else None


def _kept_paths(stored: Choices) -> dict[str, list[str]]:
    """By the digest that their files had."""
    paths = defaultdict(list)
    for marks in stored.values():
        for path, stamp in marks.stamps.items():
            if marks.choices[path] == "keep":
                paths[stamp].append(path)
    return paths


def _moved(group: Group, kept_paths: Mapping[str, list[str]]) -> dict[str, str]:
    """For each member with the bytes of a kept file that has left its path, that old path."""
    return {
        member.file.path: old
        for member in group.members
        for old in kept_paths.get(member.content.hex(), ())
        if not group.collection.catalog.compares(old)
    }


def _is_what_remains(group: Group, marks: Marks) -> bool:
    """Whether it is the group of those choices, unchanged but for marked files that have gone."""
    catalog = group.collection.catalog
    contents = {member.file.path: member.content.hex() for member in group.members}
    gone = marks.choices.keys() - contents.keys()
    # An imported file is checked against its stamp when it is listed.
    unchanged = catalog.settings.imported or contents.items() <= marks.stamps.items()
    return (
        unchanged
        and contents.keys() <= marks.choices.keys()
        and marks.rule == rule_name(group.rule)
        and all(marks.choices[path] == "remove" and not catalog.compares(path) for path in gone)
    )


def _going(marks: Marks) -> list[str]:
    return [path for path, choice in marks.choices.items() if choice == "remove"]

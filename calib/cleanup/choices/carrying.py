"""How stored choices carry over when a rescan or another rule has changed the groups.

A choice to keep a file holds in whatever group the file comes to be, and wherever it is moved.
A mark for removal holds only among the files that the person saw when they made it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from calib.cleanup.choices.marking import Chosen
from calib.cleanup.groups.group import Group, rule_name
from calib.store.choices import OUTLIVED, ChoiceRow, Choices, Marks

# The rule of an outlived choice, which may come from any.
ANY_RULE = "any"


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
    """The change of rows that gives these groups their `new` choices.

    It ends the choices of any other group with one of these files, except those to keep.
    """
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
    for row in before:
        if row.path in paths:
            continue
        if row.key not in ended:
            after.add(row)
        elif row.choice == "keep":
            after.add(row._replace(key=OUTLIVED, rule=ANY_RULE))
    return Change(frozenset(before), frozenset(after))


def _carried(group: Group, by_path: Mapping[str, Marks], moved: Collection[str]) -> Marks | None:
    """What a group without stored choices takes over from its files' earlier groups."""
    paths = [member.file.path for member in group.members]
    earlier = {path: by_path[path] for path in paths if path in by_path}
    first = next(iter(earlier.values()), None)
    if first and _is_what_remains(group, first):
        return first._replace(choices={path: first.choices[path] for path in paths})
    kept = {*moved, *(path for path, marks in earlier.items() if marks.choices[path] == "keep")}
    chosen: Chosen = {path: "keep" if path in kept else None for path in paths}
    return Marks(chosen, {}, ANY_RULE) if kept else None


def _kept_paths(stored: Choices) -> dict[str, list[str]]:
    """The paths of the files that were kept, by the digest that they had."""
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

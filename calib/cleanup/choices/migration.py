"""Converts the choices of older versions to today's form, once.

The store cannot do that as it is upgraded, since it has only a digest of each group's members.
So a group's choices are converted when that group is next formed. Until then its files stay kept,
and none of them is listed for removal. There are three older forms:

- Before store format 8, only the files to keep were stored, with no rule. Keeping one file marked
  all the others, originals and unrelated files too.
- Before version 0.15, an imported file was stamped with its size and date, so it could be replaced
  unnoticed.
- Before version 0.15, a scanned file had no stamp.

The marks of the first two forms are confirmed only for files that are spare. The others stay
marked without a stamp, which holds them back until they are chosen again.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from calib.cleanup.choices.carrying import ANY_RULE, in_force
from calib.cleanup.files.disk import content_now
from calib.cleanup.groups.group import Group, Member, rule_name
from calib.cleanup.groups.reference import Reference
from calib.errors import StoreError, UnreadableFile
from calib.store.catalog import Catalog
from calib.store.choices import Choice, Choices, Marks, read_choices, replace_choices
from calib.text.progress import tracked

if TYPE_CHECKING:
    from calib.cleanup.groups.examination import Examiner


def convert_old_choices(groups: Sequence[Group], examiner: "Examiner") -> None:
    """Rewrites whatever choices of an older form hold for these groups."""
    catalog = examiner.snapshot.catalog
    stored = read_choices(catalog.database)
    if not any(_is_old(marks, catalog) for marks in stored.values()):
        return
    holding = in_force(groups, stored)
    old = [group for group in groups if group.key in holding]
    old = [group for group in old if _is_old(holding[group.key], catalog)]
    # A reference folder lasts for one command, and must leave no trace in what is stored.
    examine = replace(examiner, reference=Reference())
    converted = {}
    for group in tracked(old, "Converting older choices", len(old)):
        marks = holding[group.key]
        if _is_doubtful(marks):
            converted[group] = _confirmed_where_spare(examine(group), marks)
        else:
            digests = {member.file.path: member.content.hex() for member in group.members}
            converted[group] = marks._replace(stamps=digests)
    if converted:
        with suppress(StoreError):  # a read-only store can still be looked at
            _store(catalog, stored, converted)


def _is_old(marks: Marks, catalog: Catalog) -> bool:
    lacks_stamps = not (marks.stamps or catalog.settings.imported or marks.rule == ANY_RULE)
    return lacks_stamps or _is_doubtful(marks)


def _is_doubtful(marks: Marks) -> bool:
    """Whether it fails to show which files a person marked, or what those files held."""
    has_dates = any(" " in stamp for stamp in marks.stamps.values())
    return marks.rule != ANY_RULE and (not marks.rule or has_dates)


def _confirmed_where_spare(group: Group, marks: Marks) -> Marks:
    """The choices for an examined group, with no stamp for a marked file that is not spare."""
    choices: dict[str, Choice | None] = {
        member.file.path: marks.choices.get(member.file.path, "remove") for member in group.members
    }
    staying = {member.content for member in group.members if choices[member.file.path] != "remove"}
    representative_stays = group.members[0].content in staying
    stamps = {}
    for member in group.members:
        is_confirmed = member.content in staying or (representative_stays and member.spare)
        if is_confirmed and (digest := _digest(member, marks, group.collection.catalog)):
            stamps[member.file.path] = digest
    return Marks(choices, stamps, marks.rule or rule_name(group.rule))


def _digest(member: Member, marks: Marks, catalog: Catalog) -> str | None:
    """The file's digest, unless it is imported and may have changed since it was chosen."""
    if catalog.settings.imported:
        disk = member.on_disk
        size_and_date = f"{disk.stamp.size} {disk.stamp.mtime_ns}"
        if disk.problem or marks.stamps.get(member.file.path) != size_and_date:
            return None
    with suppress(UnreadableFile):
        return content_now(catalog, member.file)
    return None


def _store(catalog: Catalog, stored: Choices, converted: Mapping[Group, Marks]) -> None:
    """Replaces the old rows. Unlike a new choice, it leaves those of overlapping groups alone."""
    rows = {row for key, marks in stored.items() for row in marks.rows(key)}
    key_by_path = {path: key for key, marks in stored.items() for path in marks.choices}
    # A group that a clean-up has shrunk has its choices under its earlier key.
    old_keys = {
        group.key if group.key in stored else key_by_path[group.members[0].file.path]
        for group in converted
    }
    old_rows = {row for row in rows if row.key in old_keys}
    new_rows = {row for group, marks in converted.items() for row in marks.rows(group.key)}
    paths = {row.path for row in old_rows | new_rows}
    before = {row for row in rows if row.path in paths}
    # If that is refused, another process has just converted them.
    replace_choices(catalog.database, before, (before - old_rows) | new_rows)

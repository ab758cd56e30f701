"""Lists the groups with a person's choices, and the marked files that may go."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from calib.cleanup.choices.carrying import in_force
from calib.cleanup.choices.lapses import lapsed
from calib.cleanup.choices.marking import chosen_in
from calib.cleanup.choices.removals import Removal, Removals
from calib.cleanup.files.disk import freed
from calib.cleanup.grouping import Grouping
from calib.cleanup.groups.group import Group, GroupRule, Member
from calib.collection.collection import Collection
from calib.collection.snapshot import Snapshot
from calib.core.listing import Listing
from calib.errors import warn
from calib.store.choices import Choices, read_review_rules
from calib.text import progress as steps
from calib.text.commands import command

_MOST_NOTES = 20
_GROUP_COLUMNS = (
    *("group", "path", "choice", "suggested", "spare", "reason", "kind"),
    *("distance", "similarity", "share", "exact", "label"),
    *("bytes", "width", "height", "seconds"),
)


class Row(NamedTuple):
    """A file that may go, and the one that is `kept` in its place. Both paths are absolute.

    `bytes` is the space that removing it frees. `spare` says that a file which stays holds all that
    it has.
    """

    path: str
    kept: str
    bytes: int
    reason: str
    spare: bool


def last_rules(snapshot: Snapshot, kind: str | None) -> dict[Collection, GroupRule] | None:
    """What the review last grouped by, if the recipes are the same. It is None if none has run."""
    stored = read_review_rules(snapshot.catalog.database)
    if not stored:
        return None
    rules = {}
    for collection in snapshot.whole.held(kind):
        if collection.kind not in stored:
            continue
        last = GroupRule.from_json(stored[collection.kind])
        limited = snapshot.limited(last.between)
        recipe = collection.recipe.name
        if last.rule is None:
            rules[limited.one(collection.kind)] = last
        elif last.rule.recipe == recipe:
            rules[limited.under(last.rule)] = last
        else:
            warn(f"Your choices at {last.rule} have lapsed, since the recipe is now {recipe}.")
    return rules


def list_removals(grouping: Grouping, stored: Choices, *, progress: bool) -> list[Row]:
    """Checks the marked files in full, and lists those that may go. It warns of the others."""
    examiner = grouping.examiner
    choices = in_force(grouping.groups, stored)
    touched = [group for group in grouping.groups if group.key in choices]
    removals = Removals(
        examiner.snapshot.catalog, touched, choices, digests=examiner.cache, thorough=True
    )
    checked = {}
    spare: set[str] = set()
    with steps.progress("Checking", len(removals.marked), shown=progress) as bar:
        for group in dict.fromkeys(removals.marked.values()):
            for member in group.members:
                if member.file.path in removals.marked:
                    checked[member.file.path] = removals.check(member.file.path)
                    bar.update()
            spare |= examiner.spare_among(group, removals.marked)
    checked = dict(sorted(checked.items()))

    for notice in lapsed(grouping, stored, choices):
        warn(notice)
    _warn_of_those_left_out(list(checked.values()))

    going = {path: removal for path, removal in checked.items() if not removal.held}
    sizes = freed(removal.disk for removal in going.values())
    rows: dict[Path, Row] = {}  # two halves of a shot may share a sidecar
    for (path, removal), size in zip(going.items(), sizes, strict=True):
        file = removal.disk.path
        kept = str(removal.kept)
        rows[file] = Row(str(file), kept, bytes=size, reason="marked", spare=path in spare)
        for sidecar in removal.along:
            rows[sidecar] = Row(
                path=str(sidecar),
                kept=kept,
                bytes=sidecar.stat().st_size,
                reason=f"belongs with {file.name}",
                spare=True,
            )
    return list(rows.values())


def _warn_of_those_left_out(checked: Sequence[Removal]) -> None:
    if gone := sum(removal.gone for removal in checked):
        warn(f"Of the marked files, {gone:,} are gone already.")
    held = [removal for removal in checked if removal.held and not removal.gone]
    for removal in held[:_MOST_NOTES]:
        warn(f"{removal.disk.path} is held back, since {removal.held}.")
    if len(held) > _MOST_NOTES:
        warn(f"{len(held) - _MOST_NOTES:,} more are held back. {command('review')} shows why.")


def groups_table(grouping: Grouping, found: Sequence[Group], stored: Choices) -> Listing:
    """A row for each file of the groups that were `found`, with the choice that holds for it."""
    examiner = grouping.examiner
    choices = in_force(found, stored)
    touched = [group for group in found if group.key in choices] if choices else []
    removals = Removals(examiner.snapshot.catalog, touched, choices, digests=examiner.cache)
    chosen: dict[str, str | None] = {}
    for group in touched:
        chosen |= chosen_in(group, choices[group.key])
    for path in removals.marked:
        removal = removals.check(path)
        if removal.held and not removal.gone:
            chosen[path] = "held back"
    rows = [
        (number, member.file.path, chosen.get(member.file.path), *_cells(group, member))
        for number, group in enumerate(found, start=1)
        for member in group.members
    ]
    return Listing.of_rows(rows, *_GROUP_COLUMNS)


def _cells(group: Group, member: Member) -> tuple[object, ...]:
    """What the table of groups says of a member, in its columns from `suggested` on."""
    tie = member.tie
    facts = member.facts
    measures = tie.measures if tie else {}
    return (
        tie is None,
        member.spare,
        "; ".join(filter(None, [member.reason, group.evidence(member)])),
        member.file.kind,
        measures.get("distance"),
        measures.get("similarity"),
        measures.get("a_in_b"),
        member.exact,
        tie.label.value if tie and tie.label else None,
        facts.size if member.size is None else member.size,
        facts.width,
        facts.height,
        facts.seconds,
    )

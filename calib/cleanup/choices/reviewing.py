"""One person's pass through the groups. Each action is stored at once, or refused."""

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from calib.calibration.status.validator import Standing
from calib.cleanup.choices import marking
from calib.cleanup.choices.carrying import Change, change_to, in_force
from calib.cleanup.choices.marking import Chosen
from calib.cleanup.files.disk import OnDisk, content_now, look_at
from calib.cleanup.grouping import Grouping
from calib.cleanup.groups.group import Group, rule_name
from calib.errors import BadInput, StoreError, UnreadableFile, warn
from calib.labelling.labels import Answer, Label, Source, author, pair_of
from calib.labelling.session import Entry
from calib.store.choices import (
    Choice,
    Choices,
    Marks,
    read_choices,
    replace_choices,
    save_review_rules,
)
from calib.store.database import Database
from calib.store.label_store import StoredLabels
from calib.text.commands import option

if TYPE_CHECKING:
    from calib.cleanup.groups.examination import Examination

_ELSEWHERE = (
    "Nothing was changed, since this group was changed elsewhere. It now shows as it is stored."
)
_PATIENCE_SECONDS = 2

ACCEPTABLE = "identical", "spare"


class Seen(NamedTuple):
    """A group as it was on the screen: its choices, its spare files, and the files in sight."""

    key: bytes
    chosen: Chosen
    spare: Collection[str]
    shown: Collection[str]


class _Step(NamedTuple):
    """An action that can be undone: its name, its groups, and what it stored."""

    text: str
    keys: Container[bytes]
    change: Change
    labels: Sequence[Entry] = ()


class Reviewer:
    """Carries out the review's actions, and keeps its groups.

    `regroup` gives the groups as the store has them. If its argument is True, a refuted rule
    raises.
    """

    def __init__(
        self, database: Database, regroup: Callable[[bool], tuple[Grouping, Standing]]
    ) -> None:
        self._database = database
        self._regroup = regroup
        self._labels = StoredLabels(database)
        self._steps: list[_Step] = []
        self._places: dict[str, int] = {}
        self._version = self._labels.version()
        self.grouping, self.standing = regroup(True)
        self.examination = self._examine([])

    def is_stale(self) -> bool:
        """Whether the store's files or labels have changed since the groups were made."""
        return self._labels.version() != self._version

    def refresh(self, *, after_label: bool = False) -> None:
        """Makes the groups again. After a label of its own, even a refuted rule goes on."""
        version = self._labels.version()
        snapshot = self.grouping.examiner.snapshot
        self.grouping, self.standing = self._regroup(not after_label)
        self.examination.stop()
        same_files = after_label and self.grouping.examiner.snapshot is snapshot
        self._version = version
        self.examination = self._examine(self.examination.groups if same_files else [])

    def current_grouping(self) -> Grouping:
        """The groups as the store has them now. The review itself stays as it is."""
        return self._regroup(False)[0]

    def announce(self) -> None:
        """Makes these the groups that `calib choices` goes by."""
        with suppress(StoreError):  # a read-only store can still be looked at
            if read_choices(self._database):
                self._save_rules()

    @property
    def undoable(self) -> str:
        """The name of the action that `undo` would take back, if there is one."""
        return self._steps[-1].text if self._steps else ""

    def mark(self, seen: Seen, path: str, choice: Choice) -> None:
        """Chooses to keep or to remove one file."""
        group = self._group(seen)
        place = group.collection.catalog.settings.root / path
        if choice == "remove" and self.grouping.examiner.reference.has(place):
            raise BadInput(f"{path} is in the reference folder, so it cannot be marked.")
        text = f"{choice.title()} {path}"
        self._change_one(text, seen, group, change=lambda now: marking.marked(now, path, choice))

    def clear(self, seen: Seen) -> None:
        self._change_one("Clear", seen, self._group(seen), change=dict.fromkeys)

    def keep_all(self, seen: Seen) -> None:
        group = self._group(seen)
        self._change_one("Keep all", seen, group, change=lambda now: dict.fromkeys(now, "keep"))

    def accept(self, seen: Seen) -> None:
        """Marks the group's spare files that were in sight, and keeps the others."""
        if (group := self._as_seen(seen)) is None:
            raise BadInput(
                "Nothing was changed, since these files have changed or are not compared yet."
            )
        change = partial(marking.accepted, group, shown=seen.shown)
        self._change_one("Accept", seen, group, change=change)

    def accept_shown(self, page: Sequence[Seen]) -> int:
        """Marks the spare files that were in sight, and gives their number.

        Unless their group is up to date and has a certificate, only the byte-identical ones.
        """
        stored = read_choices(self._database)
        choices = in_force(self.grouping.groups, stored)
        current = not self.is_stale()
        changes = {}
        for seen in page:
            group = self._as_seen(seen)
            if group and marking.chosen_in(group, choices.get(seen.key)) == seen.chosen:
                trusted = current and _is_covered(group, self.standing)
                changes[group] = marking.with_spare_removed(
                    group, seen.chosen, seen.shown, identical_only=not trusted
                )
        return self._change_many("Accept this page", stored, changes)

    def untouched_identical(self, stored: Choices) -> list[Group]:
        """The groups that are all byte-identical, and still wait for a first choice."""
        groups = [
            group for group in self.grouping.groups if group.identical and group.key not in stored
        ]
        carried = in_force(groups, stored)
        return [group for group in groups if not marking.is_reviewed(carried.get(group.key))]

    def accept_identical(self) -> int:
        """Marks the spare files of every untouched group that is all byte-identical."""
        groups = self.examination.wait(self.untouched_identical(read_choices(self._database)))
        return self._accept_in("Accept byte-identical groups", groups, standing=Standing())

    def accept_all(self, sort: str, *, progress: bool) -> int:
        """Marks every undecided file that is "spare", or spare and "identical".

        As on a page, a group that no certificate covers allows only the identical ones.
        """
        if sort not in ACCEPTABLE:
            raise BadInput(f'{option("accept")} takes "identical" or "spare", and not "{sort}".')
        standing = self.standing if sort == "spare" else Standing()
        for notice in self.standing.notices:
            warn(notice)
        for collection, given in self.grouping.rules.items():
            if sort == "spare" and given.rule and collection.kind not in standing.certified:
                warn(
                    f"Of the {collection.noun}, only byte-identical ones were marked, since the "
                    f"rule {given.rule} has no current certificate."
                )
        if standing.uncovered:
            warn(standing.summary)
        groups = [
            group
            for group in self.grouping.groups
            if _is_covered(group, standing)
            or len({member.content for member in group.members}) < len(group.members)
        ]
        examined = self.grouping.examination(groups).finish(progress=progress)
        return self._accept_in(f"Accept all {sort} files", examined, standing=standing)

    def set_apart(self, seen: Seen, path: str, other: str | None = None) -> None:
        """Labels a file as different from the group's picture, or from just one `other` file."""
        group = self._group(seen)
        by_path = {member.file.path: member for member in group.members}
        odd_one = by_path[path]
        head = group.members[0]
        rest = [member for member in group.members if member.content != odd_one.content]
        if odd_one.content != head.content:
            others = [member for member in rest if member.related or member.content == head.content]
        elif other is not None:
            others = [member for member in rest if member.file.path == other]
        else:
            others = [member for member in rest if not member.related] or rest
        if not others:
            raise BadInput(
                "These files are byte-identical. To leave them as they are, keep them all."
            )
        pairs = {pair_of(odd_one.content, member.content) for member in others}
        stored, marks = self._stored_as(seen, group)
        # The group changes, so its marks end. Whatever was kept stays kept.
        kept = marking.only_kept(marking.chosen_in(group, marks))
        change = change_to(stored, {group: _marks(group, kept, _disks(group))})
        if not replace_choices(self._database, *change):
            raise BadInput(_ELSEWHERE)
        self._labels.add(
            dict.fromkeys(pairs, Answer(Label.DIFFERENT, Source.PERSON, author(), confirmed=True))
        )
        entries = [entry for entry in self._labels.entries() if entry.pair in pairs]
        self._steps.append(_Step(f"Not a duplicate: {path}", [group.key], change, labels=entries))
        self.refresh(after_label=True)

    def undo(self) -> Container[bytes]:
        """Takes the last action back, and gives the keys of its groups."""
        if not self._steps:
            raise BadInput("There is nothing to undo.")
        step = self._steps.pop()
        if not replace_choices(self._database, step.change.after, step.change.before):
            raise BadInput(
                f"“{step.text}” was not undone, since its files were chosen again elsewhere."
            )
        for entry in step.labels:
            self._labels.retract(entry)
        if step.labels:
            self.refresh(after_label=True)
        return step.keys

    def _examine(self, known: Sequence[Group]) -> "Examination":
        """Starts on the current groups. They keep their places, so that a person keeps theirs."""
        groups = self.grouping.groups
        places = self._places
        last = len(places)
        groups.sort(
            key=lambda group: min(places.get(member.file.path, last) for member in group.members)
        )
        for group in groups:
            for member in group.members:
                places.setdefault(member.file.path, len(places))
        return self.grouping.examination(groups, (group for group in known if group.examined))

    def _group(self, seen: Seen) -> Group:
        if (group := self.examination.get(seen.key)) is None:
            raise BadInput(_ELSEWHERE)
        return group

    def _as_seen(self, seen: Seen) -> Group | None:
        """The group, if it is examined and has the very spare files that it showed."""
        [group] = self.examination.wait([self._group(seen)], _PATIENCE_SECONDS)
        spare = {member.file.path for member in group.members if member.spare}
        return group if group.examined and spare == set(seen.spare) else None

    def _stored_as(self, seen: Seen, group: Group) -> tuple[Choices, Marks | None]:
        """All the stored choices, and this group's. It raises unless those are what was seen."""
        stored = read_choices(self._database)
        marks = in_force([group], stored).get(group.key)
        if marking.chosen_in(group, marks) != seen.chosen:
            raise BadInput(_ELSEWHERE)
        return stored, marks

    def _accept_in(self, text: str, groups: Sequence[Group], *, standing: Standing) -> int:
        """Marks the groups' spare files; where no certificate covers them, only identical ones."""
        stored = read_choices(self._database)
        choices = in_force(groups, stored)
        changes = {}
        for group in groups:
            now = marking.chosen_in(group, choices.get(group.key))
            identical_only = not _is_covered(group, standing)
            changes[group] = marking.with_spare_removed(
                group, now, shown=now.keys(), identical_only=identical_only
            )
        return self._change_many(text, stored, changes)

    def _change_one(
        self, text: str, seen: Seen, group: Group, *, change: Callable[[Chosen], Chosen]
    ) -> None:
        stored, marks = self._stored_as(seen, group)
        disks = _disks(group)
        new = change(marking.without_unconfirmed(seen.chosen, marks, disks))
        marking.require_a_kept_copy(seen.chosen, new, disks)
        self._store(text, stored, {group: _marks(group, new, disks)})

    def _change_many(self, text: str, stored: Choices, changes: Mapping[Group, Chosen]) -> int:
        """Stores the changes as one step, less any unsafe one. It gives the number of new marks."""
        choices = in_force(changes, stored)
        after = {}
        count = 0
        for group, wanted in changes.items():
            marks = choices.get(group.key)
            now = marking.chosen_in(group, marks)
            disks = {member.file.path: member.on_disk for member in group.members}
            new = marking.without_unconfirmed(wanted, marks, disks)
            try:
                marking.require_a_kept_copy(now, new, disks)
            except BadInput:
                continue
            added = sum(new[path] == "remove" and now[path] != "remove" for path in new)
            if added:
                after[group] = _marks(group, new, disks)
                count += added
        self._store(text, stored, after)
        return count

    def _store(self, text: str, stored: Choices, new: Mapping[Group, Marks | None]) -> None:
        change = change_to(stored, new)
        if change.before != change.after:
            self._save_rules()
            if not replace_choices(self._database, *change):
                raise BadInput(_ELSEWHERE)
            self._steps.append(_Step(text, {group.key for group in new}, change))

    def _save_rules(self) -> None:
        rules = {
            str(collection.kind): rule.to_json() for collection, rule in self.grouping.rules.items()
        }
        save_review_rules(self._database, rules)


def _is_covered(group: Group, standing: Standing) -> bool:
    contents = (member.content for member in group.members)
    return standing.covers(group.collection.kind, contents)


def _disks(group: Group) -> dict[str, OnDisk]:
    return {
        member.file.path: look_at(group.collection.catalog, member.file) for member in group.members
    }


def _marks(group: Group, chosen: Chosen, disks: Mapping[str, OnDisk]) -> Marks | None:
    """The choices as they are stored, with a stamp of each file. It is None if there are none."""
    if not any(chosen.values()):
        return None
    catalog = group.collection.catalog
    stamps = {}
    for member in group.members:
        if not (catalog.settings.imported and disks[member.file.path].problem):
            with suppress(UnreadableFile):  # without a stamp it is held back
                stamps[member.file.path] = content_now(catalog, member.file)
    return Marks(chosen, stamps, rule_name(group.rule))

"""The widget that pages through groups of suspected duplicates, and records what to keep."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from calib.groups.building import Group, Member
from calib.media.facts import bytes_text
from calib.media.names import printable
from calib.shelves.current import CurrentShelves
from calib.storage.choices import Choices, read_choices, save_choices
from calib.views.gallery import Json
from calib.views.view import Snapshot

PAGE = 10


class Grouping(NamedTuple):
    """`rule` says what matched, and `notices` where its evidence no longer holds."""

    groups: Sequence[Group]
    rule: str
    notices: Sequence[str]


class Review(Snapshot):
    """Groups are numbered from 1, and their members from 0."""

    def __init__(
        self,
        shelves: CurrentShelves,
        grouping: Callable[[], Grouping],
        export: Callable[[Sequence[Group]], Path],
    ) -> None:
        self._database, self._grouping, self._export = shelves.database, grouping, export
        super().__init__("review", [self.page, self.choose, self.export], shelves)

    def page(self, number: int | None) -> Json:
        """Pages count from 1. Without a number, it is the first with a group still to review."""
        choices, pages = read_choices(self._database), max(-(-len(self._groups) // PAGE), 1)
        if number is None:
            waiting = (n for n, group in enumerate(self._groups) if group.key not in choices)
            number = next(waiting, 0) // PAGE + 1
        start = (min(max(number, 1), pages) - 1) * PAGE
        return {
            "page": start // PAGE + 1,
            "pages": pages,
            "summary": self._summary,
            "rule": self._rule,
            "notices": self._notices,
            "tally": self._tally(choices),
            "groups": [
                {
                    "number": start + offset + 1,
                    "size": _sizes([group]),
                    "reason": group.reason,
                    "members": [self._member(member) for member in group.members],
                    "kept": [
                        place
                        for place, member in enumerate(group.members)
                        if member.file.path in choices.get(group.key, ())
                    ],
                }
                for offset, group in enumerate(self._groups[start : start + PAGE])
            ],
        }

    def choose(self, kept: Mapping[str, Sequence[int]]) -> str:
        """Records the members to keep in each group. With none, a group is unreviewed again."""
        groups = {number: self._groups[int(number) - 1] for number in kept}
        save_choices(
            self._database,
            {g.key: {g.members[m].file.path for m in kept[n]} for n, g in groups.items()},
        )
        return self._tally(read_choices(self._database))

    def export(self) -> str:
        """A choice counts only for the very group that was reviewed, if that is still there."""
        groups = self._grouping().groups if self.is_stale() else self._groups
        return printable(f"Wrote {self._export(groups)}")

    def __repr__(self) -> str:
        return f"<Review: {self._summary}>"

    def _compute(self) -> None:
        self._groups, self._rule, self._notices = self._grouping()

    @property
    def _summary(self) -> str:
        groups = self._groups
        if not groups:
            return "No suspected duplicates"
        return f"{len(groups):,} group{'s' * (len(groups) != 1)} · {_sizes(groups)}"

    def _tally(self, choices: Choices) -> str:
        reviewed = [group for group in self._groups if group.key in choices]
        unwanted = [m for g in reviewed for m in g.members if m.file.path not in choices[g.key]]
        size = sum(member.size for member in unwanted)
        marked = f"{len(unwanted):,} marked to remove" + f" ({bytes_text(size)})" * bool(size)
        return f"{len(reviewed):,} of {len(self._groups):,} reviewed · {marked}"

    def _member(self, member: Member) -> Json:
        return {
            "file": self.gallery.number(member.file.path),
            "name": printable(member.file.path),
            "facts": str(member.facts),
            "evidence": member.evidence,
        }


def _sizes(groups: Sequence[Group]) -> str:
    size, spare = sum(group.size for group in groups), sum(group.spare for group in groups)
    space = f" · {bytes_text(size)}, of which {bytes_text(spare)} spare" if size else ""
    return f"{sum(len(group.members) for group in groups):,} files{space}"

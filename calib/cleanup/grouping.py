"""A library's groups under some rules, with the means to examine them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from calib.cleanup.choices.migration import convert_old_choices
from calib.cleanup.groups.building import find_groups
from calib.cleanup.groups.group import Group, GroupRule
from calib.cleanup.groups.reference import Folders, Reference
from calib.collection.collection import Collection
from calib.collection.snapshot import Snapshots

if TYPE_CHECKING:  # it loads the decoders and SciPy, without which other commands start sooner
    from calib.cleanup.groups.examination import Examination, Examiner


class Grouping(NamedTuple):
    """The `groups` that the `rules` give. They are not examined yet, which the `examiner` does."""

    rules: Mapping[Collection, GroupRule]
    groups: list[Group]
    examiner: "Examiner"

    @classmethod
    def of(
        cls, current: Snapshots, rules: Mapping[Collection, GroupRule], prefer: Folders = None
    ) -> "Grouping":
        """Groups the library as it is now. `prefer` names its reference folders."""
        from calib.cleanup.groups.examination import Examiner

        snapshot = current.last.whole
        answers = current.labels.answers()
        examiner = Examiner(
            snapshot=snapshot,
            answers=answers,
            reference=Reference.of(snapshot.catalog, prefer),
            cache=current.database.cache,
        )
        groups = find_groups(rules, answers)
        convert_old_choices(groups, examiner)
        return cls(rules, groups, examiner)

    def examination(self, groups: Sequence[Group], done: Iterable[Group] = ()) -> "Examination":
        """An examination of some of its groups, which takes over those that are `done`."""
        from calib.cleanup.groups.examination import Examination

        return Examination(groups, self.examiner, done)

    def examined(self, *, progress: bool) -> list[Group]:
        """Examines all its groups, and waits for that."""
        without_files = self.examiner.without_files(self.groups)
        others = [group for group in self.groups if group not in without_files]
        examined = iter(self.examination(others).finish(progress=progress))
        return [without_files.get(group) or next(examined) for group in self.groups]

"""A library's groups by one set of rules, with all that it takes to examine them."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from calib.calibration.labels import Answer, Pair
from calib.config import Config
from calib.groups.building import find_groups
from calib.groups.examination import Examination
from calib.groups.group import Group, GroupRule
from calib.groups.preferring import Folders, Reference
from calib.rules import Rule
from calib.shelves import Shelf, Shelves
from calib.storage.cache import Cache

if TYPE_CHECKING:
    from calib.groups.examining import Examiner


class Grouping(NamedTuple):
    """The `groups` are not examined yet."""

    rules: Mapping[Shelf, GroupRule]
    groups: list[Group]
    examiner: "Examiner"

    @classmethod
    def of(
        cls,
        shelves: Shelves,
        rules: Mapping[Shelf, GroupRule],
        answers: Mapping[Pair, Answer],
        *,
        store: Path,
        prefer: Folders = None,
    ) -> "Grouping":
        from calib.groups.examining import Examiner  # other commands start sooner without it

        examiner = Examiner(shelves, answers, Reference.of(shelves.catalog, prefer), Cache(store))
        return cls(rules, find_groups(rules, answers), examiner)

    def examined(self, *, progress: bool) -> list[Group]:
        return Examination(self.groups, self.examiner).finish(progress=progress)


def group_rules(rules: Mapping[Shelf, Rule], config: Config | None) -> dict[Shelf, GroupRule]:
    """`config` may count similar shots as duplicates."""
    given = config.rules if config else {}
    similar = [kind for kind in given if given[kind].evidence.get("similar_is_same") is True]
    return {shelf: GroupRule(rule, shelf.kind in similar) for shelf, rule in rules.items()}

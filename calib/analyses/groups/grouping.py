"""A library's groups by one set of rules, with all that it takes to examine them."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from calib.analyses.groups.building import find_groups
from calib.analyses.groups.examination import Examination
from calib.analyses.groups.group import Group, GroupRule
from calib.analyses.groups.preferring import Folders, Reference
from calib.collection.snapshot import Collection, Snapshot
from calib.labelling.labels import Answer, Pair
from calib.rules.config import Config
from calib.rules.rule import Rule
from calib.store.cache import Cache

if TYPE_CHECKING:
    from calib.analyses.groups.examining import Examiner


class Grouping(NamedTuple):
    """The `groups` are not examined yet."""

    rules: Mapping[Collection, GroupRule]
    groups: list[Group]
    examiner: "Examiner"

    @classmethod
    def of(
        cls,
        snapshot: Snapshot,
        rules: Mapping[Collection, GroupRule],
        answers: Mapping[Pair, Answer],
        *,
        store: Path,
        prefer: Folders = None,
    ) -> "Grouping":
        from calib.analyses.groups.examining import (
            Examiner,  # other commands start sooner without it
        )

        examiner = Examiner(snapshot, answers, Reference.of(snapshot.catalog, prefer), Cache(store))
        return cls(rules, find_groups(rules, answers), examiner)

    def examined(self, *, progress: bool) -> list[Group]:
        return Examination(self.groups, self.examiner).finish(progress=progress)


def group_rules(
    rules: Mapping[Collection, Rule], config: Config | None
) -> dict[Collection, GroupRule]:
    """`config` may count similar shots as duplicates."""
    given = config.rules if config else {}
    similar = [kind for kind in given if given[kind].evidence.get("similar_is_same") is True]
    return {
        collection: GroupRule(rule, collection.kind in similar)
        for collection, rule in rules.items()
    }

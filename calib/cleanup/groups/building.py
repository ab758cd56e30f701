"""Builds a library's groups from its matches and its labels. It opens no picture."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from calib.cleanup.groups.examination import Examination
from calib.cleanup.groups.group import Group, GroupRule, Member, Tie
from calib.cleanup.groups.preferring import Folders, Reference
from calib.collection.collection import Collection
from calib.collection.keep_priority import Level
from calib.collection.resolution import Resolved
from calib.collection.snapshot import Snapshots
from calib.core.rules.rule import Rule
from calib.labelling.labels import Answers, pair_of, verdict_of
from calib.search.clustering import connect
from calib.search.protocols import Pair
from calib.stats.verdict import Verdict

if TYPE_CHECKING:
    from calib.cleanup.groups.examining import Examiner


def find_groups(rules: Mapping[Collection, GroupRule], answers: Answers) -> list[Group]:
    """Those whose other files take the most bytes come first."""
    groups = [group for own, rule in rules.items() for group in _groups_of(own, rule, answers)]

    def order(group: Group) -> tuple[int, str]:
        leader, *others = group.members
        return -sum(member.facts.size or 0 for member in others), leader.file.path

    return sorted(groups, key=order)


def _groups_of(collection: Collection, given: GroupRule, answers: Answers) -> list[Group]:
    catalog, items = collection.catalog, collection.catalog.contents
    rule, similar_is_same = given.rule, given.similar_is_same
    apart = {
        pair
        for pair, answer in answers.items()
        if verdict_of(answer, similar_is_same=similar_is_same) is Verdict.DIFFERENT
    }
    levels, matched, ties = _matches(collection, rule, apart) if rule else ({}, {}, {})
    for content in catalog.files.contents[list(catalog.files.identical)]:
        if content not in levels and catalog.is_about(content, content):
            levels[content] = Level(0, 0)

    order = collection.keep_order
    identical = Tie.identical(collection)
    groups: dict[bytes, list[Member]] = {}
    for content in levels:
        item = matched.get(content, -1)
        # Even identical files stay apart if someone has labelled them different.
        copies = order.copies(content)[: 1 if (content, content) in apart else None]
        leader, tie = content, identical
        if item in ties:
            leader = items[ties[item][0]]
            tie = Tie.of(collection, ties[item][1], answers.get(pair_of(leader, content)))
        members = groups.setdefault(leader, [])
        for priority, file, facts in copies:
            own = tie if members else None
            members.append(Member(file, facts, priority.at(levels[content]), item, own))
    return [Group(members, collection, rule) for members in groups.values() if len(members) > 1]


class _Matches(NamedTuple):
    """Of the contents that match another, the best first: their `levels`, and their `items`.

    `ties` has, for each item that follows a leader, that leader and the measures of the two.
    """

    levels: dict[bytes, Level]
    items: dict[bytes, int]
    ties: dict[int, tuple[int, list[float]]]


def _matches(collection: Collection, rule: Rule, apart: Iterable[Pair]) -> _Matches:
    index, contents = collection.index, collection.catalog.contents
    components = connect((pairs for pairs, _ in index.matches(rule.setting)), index.equal)
    linked = np.flatnonzero(np.bincount(components)[components] > 1)
    items = {contents[item]: item for item in linked.tolist()}
    best_first, their_levels = collection.keep_order.ranked(linked, components[linked])
    ranked = [contents[item] for item in best_first.tolist()]
    levels = dict(zip(ranked, map(Level._make, their_levels.tolist()), strict=True))
    ties = collection.follow_leaders(
        rule.setting,
        best_first.tolist(),
        components.tolist(),
        [(items[a], items[b]) for a, b in apart if a in items and b in items],
    )
    return _Matches(levels, items, ties)


class Grouping(NamedTuple):
    """The `groups` are not examined yet."""

    rules: Mapping[Collection, GroupRule]
    groups: list[Group]
    examiner: "Examiner"

    @classmethod
    def of(
        cls, current: Snapshots, rules: Mapping[Collection, GroupRule], prefer: Folders = None
    ) -> "Grouping":
        from calib.cleanup.groups.examining import Examiner  # other commands start sooner

        snapshot, answers = current.last.whole, current.labels.answers()
        reference, cache = Reference.of(snapshot.catalog, prefer), current.database.cache
        return cls(
            rules, find_groups(rules, answers), Examiner(snapshot, answers, reference, cache)
        )

    def examined(self, *, progress: bool) -> list[Group]:
        return Examination(self.groups, self.examiner).finish(progress=progress)


def group_rules(resolved: Resolved) -> dict[Collection, GroupRule]:
    """The config may count similar shots as duplicates."""
    given, rules = resolved.config.rules if resolved.config else {}, resolved.rules
    similar = [kind for kind in given if given[kind].evidence.get("similar_is_same") is True]
    grouped = {
        own: GroupRule(rule, own.kind in similar, own.between) for own, rule in rules.items()
    }
    return grouped | {own: GroupRule(None, between=own.between) for own in resolved.without_rule}

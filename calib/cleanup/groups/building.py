"""Builds a library's groups from its matches and its labels. It opens no picture."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from calib.cleanup.groups.group import Group, GroupRule, Member, Tie
from calib.collection.collection import Collection
from calib.collection.keep_priority import Level
from calib.collection.resolution import Resolved
from calib.core.rules.rule import Rule
from calib.labelling.labels import Answers, pair_of, verdict_of
from calib.search.clustering import connect
from calib.search.protocols import Pair
from calib.stats.verdict import Verdict


def find_groups(rules: Mapping[Collection, GroupRule], answers: Answers) -> list[Group]:
    """The groups of each collection. Those whose other files take the most bytes come first."""
    groups = [
        group
        for collection, rule in rules.items()
        for group in _groups_of(collection, rule, answers)
    ]

    def order(group: Group) -> tuple[int, str]:
        leader, *others = group.members
        return -sum(member.facts.size or 0 for member in others), leader.file.path

    return sorted(groups, key=order)


def _groups_of(collection: Collection, given: GroupRule, answers: Answers) -> list[Group]:
    """Puts each content under its leader, and each file with its byte-identical copies."""
    catalog = collection.catalog
    apart = {
        pair
        for pair, answer in answers.items()
        if verdict_of(answer, similar_is_same=given.similar_is_same) is Verdict.DIFFERENT
    }
    matches = _matches(collection, given.rule, apart) if given.rule else _Matches({}, {}, {})
    levels = matches.levels
    for content in catalog.files.contents[list(catalog.files.identical)]:
        if content not in levels and catalog.is_about(content, content):
            levels[content] = Level(0, 0)

    identical = Tie.identical(collection)
    by_leader: dict[bytes, list[Member]] = {}
    for content, level in levels.items():
        item = matches.items.get(content, -1)
        copies = collection.keep_order.copies(content)
        if (content, content) in apart:  # even identical files stay apart if labelled different
            copies = copies[:1]
        leader = content
        tie = identical
        if item in matches.ties:
            leading_item, measures = matches.ties[item]
            leader = catalog.contents[leading_item]
            tie = Tie.of(collection, measures, answers.get(pair_of(leader, content)))
        members = by_leader.setdefault(leader, [])
        for priority, file, facts in copies:
            members.append(
                Member(file, facts, priority.at(level), item=item, tie=tie if members else None)
            )
    return [
        Group(members, collection, given.rule) for members in by_leader.values() if len(members) > 1
    ]


class _Matches(NamedTuple):
    """The `levels` and `items` of the contents that match another, with the best first.

    `ties` has, for each item that follows a leader, that leader and the measures of the two.
    """

    levels: dict[bytes, Level]
    items: dict[bytes, int]
    ties: dict[int, tuple[int, list[float]]]


def _matches(collection: Collection, rule: Rule, apart: Iterable[Pair]) -> _Matches:
    """Finds the rule's matches, and their leaders. No pair that is `apart` shares a leader."""
    index = collection.index
    contents = collection.catalog.contents
    components = connect((pairs for pairs, _ in index.matches(rule.setting)), index.equal)
    linked = np.flatnonzero(np.bincount(components)[components] > 1)
    items = {contents[item]: item for item in linked.tolist()}
    best_first, their_levels = collection.keep_order.ranked(linked, components[linked])
    ranked = [contents[item] for item in best_first.tolist()]
    levels = dict(zip(ranked, map(Level._make, their_levels.tolist()), strict=True))
    ties = collection.follow_leaders(
        rule.setting,
        ranked=best_first.tolist(),
        component=components.tolist(),
        apart=[(items[a], items[b]) for a, b in apart if a in items and b in items],
    )
    return _Matches(levels, items, ties)


def group_rules(resolved: Resolved) -> dict[Collection, GroupRule]:
    """How to group each collection. The config says whether similar shots count as duplicates."""
    exported = resolved.config.rules if resolved.config else {}
    similar = [kind for kind in exported if exported[kind].evidence.get("similar_is_same") is True]
    rules = {
        collection: GroupRule(rule, collection.kind in similar, collection.between)
        for collection, rule in resolved.rules.items()
    }
    for collection in resolved.without_rule:
        rules[collection] = GroupRule(None, between=collection.between)
    return rules

"""Builds the groups of one kind of file from its matches and its labels. It opens no picture."""

from collections.abc import Mapping, Sequence

import numpy as np

from calib.analyses.groups.group import Group, GroupRule, Member, Tie
from calib.collection.keep_priority import Level
from calib.collection.representatives import follow_representatives
from calib.collection.snapshot import Collection
from calib.labelling.labels import Answer, Pair, Verdict, pair_of, verdict_of
from calib.search.components import connect


def find_groups(
    rules: Mapping[Collection, GroupRule], answers: Mapping[Pair, Answer]
) -> list[Group]:
    """Those whose other files take the most bytes come first."""
    groups = [
        group
        for collection, rule in rules.items()
        for group in _groups_of(collection, rule, answers)
    ]

    def order(group: Group) -> tuple[int, str]:
        leader, *others = group.members
        return -sum(member.facts.size or 0 for member in others), leader.file.path

    return sorted(groups, key=order)


def tie_of(measures: Sequence[float], answer: Answer | None) -> Tie:
    """From what a collection's `match` gives for a file and its representative."""
    return Tie(measures[0], measures[1] if len(measures) > 1 else None, answer and answer.label)


def _groups_of(
    collection: Collection, given: GroupRule, answers: Mapping[Pair, Answer]
) -> list[Group]:
    catalog, items, (rule, similar_is_same) = collection.catalog, collection.catalog.contents, given
    apart = {
        pair
        for pair, answer in answers.items()
        if verdict_of(answer, similar_is_same=similar_is_same) is Verdict.DIFFERENT
    }
    components = connect((pairs for pairs, _ in collection.matching(rule)), collection.equal)
    matched = {
        items[i]: i for i in np.flatnonzero(np.bincount(components)[components] > 1).tolist()
    }
    order, component = collection.keep_order, components.tolist()
    levels = {content: Level(0, 0) for content, paths in catalog.paths.items() if len(paths) > 1}
    levels |= order.levels({content: component[item] for content, item in matched.items()})
    ranked = order.best_first(levels)
    ties = follow_representatives(
        collection,
        rule,
        [matched[content] for content in ranked if content in matched],
        component,
        [(matched[a], matched[b]) for a, b in apart if a in matched and b in matched],
    )

    identical = Tie.identical(collection)
    groups: dict[bytes, list[Member]] = {}
    for content in ranked:
        item = matched.get(content, -1)
        # Even identical files stay apart if someone has labelled them different.
        copies = order.copies(content)[: 1 if (content, content) in apart else None]
        leader, tie = content, identical
        if item in ties:
            leader = items[ties[item][0]]
            tie = tie_of(ties[item][1], answers.get(pair_of(leader, content)))
        members = groups.setdefault(leader, [])
        for priority, file, facts in copies:
            own = tie if members else None
            members.append(Member(file, facts, priority.at(levels[content]), item, own))
    return [Group(members, collection, rule) for members in groups.values() if len(members) > 1]

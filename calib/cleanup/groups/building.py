"""Builds a library's groups from its matches and its labels. It opens no picture."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from calib.cleanup.groups.group import Group, GroupRule, Member, Tie
from calib.collection.collection import Collection
from calib.collection.keep_priority import NO_LEVEL, Copy, KeepPriority, Level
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
        return -sum([member.facts.size or 0 for member in others]), leader.file.path

    return sorted(groups, key=order)


class _Content(NamedTuple):
    """A content that may be in a group. A flat one has the `item` -1."""

    item: int
    level: Level
    copies: Sequence[Copy]


def _groups_of(collection: Collection, given: GroupRule, answers: Answers) -> list[Group]:
    """Puts each content under its leader, and each file with its byte-identical copies."""
    apart = {
        pair
        for pair, answer in answers.items()
        if verdict_of(answer, similar_is_same=given.similar_is_same) is Verdict.DIFFERENT
    }
    # Even identical files stay apart if labelled different.
    divided = {a for a, b in apart if a == b}
    matched: Iterable[_Content] = ()
    ties: dict[int, tuple[int, Tie]] = {}
    if given.rule:
        matched, ties = _matches(collection, given.rule, answers, apart)

    identical = Tie.identical(collection)
    by_leader: dict[int | bytes | None, list[Member]] = {}
    for item, level, copies in _with_unmatched_copies(collection, matched):
        content = copies[0].file.content
        leader, tie = ties.get(item) or (item, identical)
        members = by_leader.setdefault(content if item < 0 else leader, [])
        for file, facts, link in copies[:1] if content in divided else copies:
            priority = KeepPriority.of(file, facts, link, level)
            members.append(Member(file, facts, priority, item, tie if members else None))
    return [
        Group(members, collection, given.rule) for members in by_leader.values() if len(members) > 1
    ]


def _with_unmatched_copies(
    collection: Collection, matched: Iterable[_Content]
) -> Iterator[_Content]:
    """Yields the `matched` contents, and then the others that have several files."""
    catalog = collection.catalog
    unmatched = dict.fromkeys(catalog.files.contents[row] for row in catalog.files.identical)
    for found in matched:
        unmatched.pop(found.copies[0].file.content, None)
        yield found
    for content in unmatched:
        if catalog.is_about(content, content):
            yield _Content(-1, NO_LEVEL, collection.keep_order.copies(content))


def _matches(
    collection: Collection, rule: Rule, answers: Answers, apart: Iterable[Pair]
) -> tuple[Iterator[_Content], dict[int, tuple[int, Tie]]]:
    """Finds the contents that match another, best first, and each follower's leader and tie.

    No pair that is `apart` shares a leader.
    """
    index = collection.index
    catalog = collection.catalog
    components = connect((pairs for pairs, _ in index.matches(rule.setting)), index.equal)
    linked = np.flatnonzero(np.bincount(components)[components] > 1)
    ranked, levels = collection.keep_order.ranked(linked, components[linked])
    items = catalog.contents.places_of({content for pair in answers for content in pair})
    followers = collection.follow_leaders(
        rule.setting,
        ranked=ranked,
        component=components,
        apart=[(items[a], items[b]) for a, b in apart if a in items and b in items],
    )
    content_of = {item: content for content, item in items.items()}
    # Hashes have few distances, so most followers can share a tie.
    tie_of = cache(partial(Tie.of, collection))
    ties = {}
    for (item, leader), measures in zip(followers.pairs.tolist(), followers.measures, strict=True):
        answer = None
        if item in content_of and leader in content_of:
            answer = answers.get(pair_of(content_of[leader], content_of[item]))
        ties[item] = leader, tie_of(tuple(measures), answer)
    their_levels = map(cache(Level), *levels.T.tolist())
    copies = collection.keep_order.copies_of(ranked)
    return map(_Content, ranked.tolist(), their_levels, copies), ties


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

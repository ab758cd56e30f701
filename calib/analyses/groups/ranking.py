"""Ranks a group's different contents by comparing them with each other."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from calib.media.versions.differences import HINTS, Relation

# In a larger group, a content meets all the others only once it has beaten one that was.
_ALL_PAIRS = 6

# How the second content differs from the first. None if they cannot be compared.
Compare = Callable[[int, int], Relation | None]


class Record(NamedTuple):
    """How one content fares against all the others. The lower one is better."""

    beaten: int
    unheld: int
    unrelated: int
    outshone: int
    unbeaten: int

    @classmethod
    def of(cls, relations: Sequence[Relation | None]) -> "Record":
        known = [relation for relation in relations if relation is not None]
        deciding = [d for relation in known if (d := relation.deciding)]
        losses = [aspect in HINTS for aspect, ahead in deciding if ahead]
        return cls(
            losses.count(False),
            len(relations) - sum(relation.holds for relation in known),
            len(relations) - sum(relation.related for relation in known),
            losses.count(True),
            len(relations) - sum(not ahead for _, ahead in deciding),
        )


def rank_contents(count: int, compare: Compare, *, preferred: Collection[int]) -> dict[int, Record]:
    """The records of the contents that could represent the group. Content 0 is its leader.

    A certificate is about links to the leader. So another content takes its place only if it is
    the leader's picture, or is shown to be the picture of at least as many members.
    """

    def record(own: int) -> Record:
        return Record.of([compare(own, other) for other in range(count) if other != own])

    def beats(rival: int, known: int) -> bool:
        relation = compare(known, rival)
        return bool(relation and relation.deciding and relation.deciding.ahead)

    first = range(count) if count <= _ALL_PAIRS else [0, *sorted(preferred)[:_ALL_PAIRS]]
    records = {own: record(own) for own in first}
    for _ in range(_ALL_PAIRS):
        rivals = (
            rival
            for known in sorted(records, key=records.__getitem__)
            for rival in range(count)
            if rival not in records and beats(rival, known)
        )
        if (rival := next(rivals, None)) is None:
            break
        records[rival] = record(rival)

    def may_stand(own: int) -> bool:
        if records[own].unrelated <= records[0].unrelated:
            return True
        return (relation := compare(0, own)) is not None and relation.related

    return {own: found for own, found in records.items() if may_stand(own)}

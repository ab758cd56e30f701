"""Chooses the file that represents a group, and says why."""

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from calib.cleanup.groups.belongings import count_belongings
from calib.cleanup.groups.disk import OnDisk
from calib.cleanup.groups.group import Member
from calib.cleanup.groups.preferring import PREFERRED, Reference
from calib.cleanup.versions.differences import HINTS, MOST_REASONS, Relation
from calib.errors import UnreadableFile

# Each reason for coming first, with a value of which the lower is better, in order of weight.
Reasons = Mapping[str, object]


# In a larger group, a content meets all the others only once it has beaten one that was.
_ALL_PAIRS = 6
_MORE_WITH_IT = "has more files or tags with it"
# How the second content differs from the first. None if they cannot be compared.
Compare = Callable[[int, int], Relation | None]


def best_copy_first(
    copies: Sequence[Member], reference: Reference, group: Container[Path]
) -> list[Member]:
    """Byte-identical files of a `group`. The first has its reason."""
    if len(copies) == 1:
        return [copies[0]._replace(reason="")]
    targets = {member.on_disk.entries[-1] for member in copies if member.on_disk.link}

    def standing(member: Member) -> Reasons:
        disk, stem = member.on_disk, member.file.path.rpartition(".")[0]
        return {
            "as it was scanned": bool(disk.problem),
            "not a link": disk.link,
            PREFERRED: not reference.has(disk.path),
            _MORE_WITH_IT: _fewest_belongings(disk, group),
            "a link leads to it": targets.isdisjoint(disk.entries),
            # The halves of a Live Photo must come to the same folder, whatever their dates.
            "oldest": 0 if disk.companions else member.file.mtime_ns,
            "shortest path": len(stem),
            "first by name": (stem, member.file.path),
        }

    best, *others = sorted(copies, key=lambda member: tuple(standing(member).values()))
    reason = f"among identical copies, {_lead(standing(best), standing(others[0]))}"
    return [best._replace(reason=reason), *others]


def choose_representative(
    heads: Sequence[Member],
    compare: Callable[[int, int], Relation | UnreadableFile],
    all_match: Callable[[int], bool],
    reference: Reference,
    group: Container[Path],
) -> tuple[int, str]:
    """`heads` has one file of each content, the leader first. It gives a place there, and why."""
    if len(heads) == 1:
        return 0, ""

    def relation(first: int, second: int) -> Relation | None:
        return found if isinstance(found := compare(first, second), Relation) else None

    preferred = {own for own, head in enumerate(heads) if reference.has(head.on_disk.path)}
    records = rank_contents(len(heads), relation, preferred=preferred)
    stems = [head.on_disk.path.stem for head in heads]

    def standing(own: int) -> Reasons:
        disk = heads[own].on_disk
        return {
            "as it was scanned": bool(disk.problem),
            PREFERRED: own not in preferred,
            "most like the others": records[own],
            "not a link": disk.link,
            _MORE_WITH_IT: _fewest_belongings(disk, group),
            "the others' names build on its name": -sum(stems[own] in stem for stem in stems),
            "oldest": 0 if disk.problem else heads[own].file.mtime_ns,
        }

    first, *rivals = ranked = sorted(sorted(records), key=lambda n: tuple(standing(n).values()))
    best = next(filter(all_match, ranked))
    if best in preferred and len(preferred) < len(heads):
        return best, PREFERRED
    if best != first:
        return best, "the others all match it"
    relations = (relation(best, other) for other in range(len(heads)) if other != best)
    leads = [d.aspect.value[0] for r in relations if r and (d := r.deciding) and not d.ahead]
    reason = ", ".join(list(dict.fromkeys(leads))[:MOST_REASONS]) or (
        rivals and _lead(standing(best), standing(rivals[0]))
    )
    return best, reason or heads[best].priority.reason_over(
        heads[rivals[0] if rivals else 1].priority
    )


def _fewest_belongings(disk: OnDisk, group: Container[Path]) -> list[int]:
    return [-count for count in count_belongings(disk, group)]


def _lead(own: Reasons, other: Reasons) -> str:
    return next((name for name in own if own[name] != other[name]), "")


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

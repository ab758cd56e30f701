"""Chooses the file that represents a group, and says why."""

from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from calib.cleanup.files.belongings import count_belongings
from calib.cleanup.files.disk import OnDisk
from calib.cleanup.groups.group import Member
from calib.cleanup.groups.reference import PREFERRED, Reference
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
    """Sorts byte-identical files of a `group`, and gives the best one its reason."""
    if len(copies) == 1:
        return [copies[0]._replace(reason="")]
    targets = {member.on_disk.entries[-1] for member in copies if member.on_disk.link}

    def reasons(member: Member) -> Reasons:
        disk = member.on_disk
        stem = member.file.path.rpartition(".")[0]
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

    best, *others = sorted(copies, key=lambda member: tuple(reasons(member).values()))
    reason = f"among identical copies, {_lead(reasons(best), reasons(others[0]))}"
    return [best._replace(reason=reason), *others]


def choose_representative(
    heads: Sequence[Member],
    *,
    compare: Callable[[int, int], Relation | UnreadableFile],
    all_match: Callable[[int], bool],
    reference: Reference,
    group: Container[Path],
) -> tuple[int, str]:
    """Gives the place among `heads` of the file that represents the group, and the reason.

    `heads` has one file of each content, the leader first. `all_match` says whether all the other
    contents match the one at a place, as they must match the representative.
    """
    if len(heads) == 1:
        return 0, ""

    def relation(first: int, second: int) -> Relation | None:
        found = compare(first, second)
        return found if isinstance(found, Relation) else None

    preferred = {place for place, head in enumerate(heads) if reference.has(head.on_disk.path)}
    records = rank_contents(len(heads), relation, preferred=preferred)
    stems = [head.on_disk.path.stem for head in heads]

    def reasons(place: int) -> Reasons:
        disk = heads[place].on_disk
        return {
            "as it was scanned": bool(disk.problem),
            PREFERRED: place not in preferred,
            "most like the others": records[place],
            "not a link": disk.link,
            _MORE_WITH_IT: _fewest_belongings(disk, group),
            "the others' names build on its name": -sum(stems[place] in stem for stem in stems),
            "oldest": 0 if disk.problem else heads[place].file.mtime_ns,
        }

    ranked = sorted(sorted(records), key=lambda place: tuple(reasons(place).values()))
    best = next(filter(all_match, ranked))
    if best in preferred and len(preferred) < len(heads):
        return best, PREFERRED
    if best != ranked[0]:
        return best, "the others all match it"
    reason = _advantages(relation(best, other) for other in range(len(heads)) if other != best)
    has_rival = len(ranked) > 1
    if has_rival and not reason:
        reason = _lead(reasons(best), reasons(ranked[1]))
    runner_up = heads[ranked[1] if has_rival else 1]
    return best, reason or heads[best].priority.reason_over(runner_up.priority)


def _advantages(relations: Iterable[Relation | None]) -> str:
    """The words for the deciding aspects in which the first file of the relations is ahead."""
    deciding = filter(None, (relation.deciding for relation in relations if relation))
    words = [difference.aspect.value[0] for difference in deciding if not difference.ahead]
    return ", ".join(list(dict.fromkeys(words))[:MOST_REASONS])


def _fewest_belongings(disk: OnDisk, group: Container[Path]) -> list[int]:
    return [-count for count in count_belongings(disk, group)]


def _lead(best: Reasons, other: Reasons) -> str:
    """The weightiest reason in which the two differ, or nothing."""
    return next((name for name in best if best[name] != other[name]), "")


class Record(NamedTuple):
    """How one content fares against all the others. The lower record is the better.

    It counts those that are ahead of it, that it does not hold, that face another way, that are not
    shown to be its picture, that are ahead of it by a mere hint, and that it is not ahead of.
    """

    losses: int
    unheld: int
    reoriented: int
    unrelated: int
    losses_by_hint: int
    unbeaten: int

    @classmethod
    def of(cls, relations: Sequence[Relation | None]) -> "Record":
        known = [relation for relation in relations if relation is not None]
        deciding = list(filter(None, (relation.deciding for relation in known)))
        lost = [aspect for aspect, ahead in deciding if ahead]
        return cls(
            losses=sum(aspect not in HINTS for aspect in lost),
            unheld=len(relations) - sum(relation.holds for relation in known),
            reoriented=sum(relation.reoriented for relation in known),
            unrelated=len(relations) - sum(relation.related for relation in known),
            losses_by_hint=sum(aspect in HINTS for aspect in lost),
            unbeaten=len(relations) - sum(not ahead for _, ahead in deciding),
        )


def rank_contents(count: int, compare: Compare, *, preferred: Collection[int]) -> dict[int, Record]:
    """The records of the contents that could represent the group. Content 0 is its leader.

    A certificate is about links to the leader. So another content takes its place only if it is
    the leader's picture, or is shown to be the picture of at least as many members.
    """
    rank = _rank_all if count <= _ALL_PAIRS else _rank_rivals
    records = rank(count, compare, preferred)

    def may_stand(place: int) -> bool:
        if records[place].unrelated <= records[0].unrelated:
            return True
        relation = compare(0, place)
        return relation is not None and relation.related

    return {place: found for place, found in records.items() if may_stand(place)}


def _rank_all(count: int, compare: Compare, preferred: Collection[int]) -> dict[int, Record]:
    """The record of each content of a small group. That of one behind the leader is unfinished."""
    with_leader = list(_relations(0, count, compare))
    records = {0: Record.of(with_leader)}
    leader_is_readable = any(relation is not None for relation in with_leader)
    for place in range(1, count):
        needs_to_lead = leader_is_readable and place not in preferred
        relations = []
        for relation in _relations(place, count, compare):
            relations.append(relation)
            records[place] = Record.of(relations)
            if needs_to_lead and records[place] > records[0]:
                break  # no further relation can improve a record
    return records


def _rank_rivals(count: int, compare: Compare, preferred: Collection[int]) -> dict[int, Record]:
    """The records of a large group's leader, of its preferred contents, and of a few rivals."""

    def record(place: int) -> Record:
        return Record.of(list(_relations(place, count, compare)))

    def beats(rival: int, known: int) -> bool:
        relation = compare(known, rival)
        return bool(relation and relation.deciding and relation.deciding.ahead)

    records = {place: record(place) for place in [0, *sorted(preferred)[:_ALL_PAIRS]]}
    # Among the shots of a series, a mere hint is no reason to compare them all again.
    if not preferred and _is_series(records[0], count, compare):
        return records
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
    return records


def _is_series(leader: Record, count: int, compare: Compare) -> bool:
    """Whether a large group is of separate shots, of which none is clearly ahead of the leader.

    A few of the others meet too, since the leader may be the odd one out among copies.
    """
    if leader.losses or leader.unrelated < count - 1:
        return False
    relations = (compare(place, place + 1) for place in range(1, _ALL_PAIRS))
    return not any(relation is not None and relation.related for relation in relations)


def _relations(place: int, count: int, compare: Compare) -> Iterator[Relation | None]:
    """Compares one content with each of the others in turn."""
    return (compare(place, other) for other in range(count) if other != place)

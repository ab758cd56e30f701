"""Examines one group: chooses its representative, and tells its spare files from its versions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from calib.analyses.groups.disk import OnDisk, freed, look_at, same_bytes
from calib.analyses.groups.evidence import Evidence
from calib.analyses.groups.group import Group, Member, Tie
from calib.analyses.groups.pairing import paired
from calib.analyses.groups.preferring import PREFERRED, Reference
from calib.analyses.groups.representative import best_copy_first, choose_representative
from calib.collection.snapshot import Snapshot
from calib.errors import UnreadableFile
from calib.labelling.labels import Answers, Label, pair_of
from calib.media.companions import is_half
from calib.media.versions.differences import Relation
from calib.store.cache import Cache


@dataclass(frozen=True)
class Examiner:
    snapshot: Snapshot
    answers: Answers
    reference: Reference
    cache: Cache

    def __call__(self, group: Group, alive: Callable[[], None] = lambda: None) -> Group:
        """Any thread may call it. `alive` is called while files are compared, and may raise."""
        seen = [m._replace(disk=look_at(self.snapshot.catalog, m.file)) for m in group.members]
        if all(member.on_disk.problem for member in seen):  # as with millions of imported hashes
            reason = seen[0].priority.reason_over(seen[1].priority)
            rest = (m._replace(reason="not compared, since it cannot be read") for m in seen[1:])
            return replace(group, members=[seen[0]._replace(reason=reason), *rest])
        evidence = Evidence(self.snapshot, self.cache, alive)
        by_content: dict[bytes, list[Member]] = {}
        for member in seen:
            by_content.setdefault(member.content, []).append(member)
        contents = [best_copy_first(copies, self.reference) for copies in by_content.values()]
        heads = [copies[0] for copies in contents]

        @cache
        def compare(first: int, second: int) -> Relation | UnreadableFile:
            try:
                return evidence.relation(heads[first], heads[second])
            except UnreadableFile as error:
                return UnreadableFile(error.path, error.reason)  # its traceback would hold pictures

        @cache
        def ties(best: int) -> dict[int, Tie]:
            return self._ties(group, heads, best)

        best, why = choose_representative(
            heads, compare, lambda own: bool(ties(own)), self.reference
        )
        head, *its_copies = contents[best]
        head = head._replace(
            tie=None, related=True, reason="; ".join(filter(None, [why, head.reason]))
        )
        identical = Tie.identical(group.collection)
        others = [(copy._replace(tie=identical), Relation()) for copy in its_copies] + [
            (member._replace(tie=tie), compare(best, own))
            for own, tie in ties(best).items()
            for member in contents[own]
        ]
        members = [
            judged(member, head, found, self.reference, self.cache) for member, found in others
        ]
        members = paired(head, members, self.reference, self.cache)
        return replace(group, members=settled([head, *members]))

    def is_outdated(self, group: Group) -> bool:
        """Whether any file of an examined group has changed on its disk since."""
        return any(look_at(self.snapshot.catalog, m.file) != m.disk for m in group.members)

    def _ties(self, group: Group, heads: Sequence[Member], best: int) -> dict[int, Tie]:
        """Empty unless all the other contents match `best`, as they do the leader."""
        if not best:
            return {own: head.tie for own, head in enumerate(heads) if own and head.tie}
        ties, target, index = {}, np.array([heads[best].item]), group.collection.index
        for own, head in enumerate(heads):
            if own != best:
                _, measures = index.neighbours(head.item, target, group.rule.setting)
                if not len(measures):
                    return {}
                answer = self.answers.get(pair_of(head.content, heads[best].content))
                ties[own] = Tie.of(group.collection, measures[0].tolist(), answer)
        return ties


def judged(
    member: Member,
    head: Member,
    relation: Relation | UnreadableFile,
    reference: Reference,
    cache: Cache,
) -> Member:
    """`relation` says how its content differs from that of `head`, the representative."""
    own, kept = member.on_disk, head.on_disk
    for disk in (kept, own):
        relation = UnreadableFile(str(disk.path), disk.problem) if disk.problem else relation
    if isinstance(relation, UnreadableFile):
        cause = f"{Path(relation.path).name} cannot be read: {relation.reason}"
        return member._replace(reason=f"not compared, since {cause}")
    unshared = [path for path in own.companions if path not in kept.companions]
    # One half of a Live Photo is spare only if the other is, and that takes both being identical.
    lacking = [
        path.name
        for path in unshared
        if (is_half(path) and not member.exact)
        or not any(same_bytes(path, other, cache) for other in kept.companions)
    ]
    bars = {
        PREFERRED: reference.has(own.path),
        f"belongs with {', '.join(lacking)}": bool(lacking),
        "labelled a similar shot": bool(member.tie and member.tie.label is Label.SIMILAR),
    }
    notes = [note for note, holds in bars.items() if holds]
    if (spare := relation.holds and not notes) and unshared:
        notes.append(f"goes with {', '.join(path.name for path in unshared)}")
    words = _sameness(own, kept) if member.exact else relation.words
    return member._replace(spare=spare, related=relation.related, reason="; ".join([words, *notes]))


def settled(members: Sequence[Member]) -> list[Member]:
    """With their sizes, and with no spare file that one which stays is a link to."""
    needed = {entry for member in members if not member.spare for entry in member.on_disk.entries}
    members = [
        member._replace(spare=False, reason=f"{member.reason}; another path here leads to it")
        if member.spare and member.on_disk.entries[0] in needed
        else member
        for member in members
    ]
    # Of a file's hard links, one that stays counts its bytes, so that the spare ones free none.
    leaving = sorted(range(len(members)), key=lambda place: (not members[place].spare, -place))
    sizes = dict(zip(leaving, freed(members[place].on_disk for place in leaving), strict=True))
    return [
        member._replace(size=member.facts.size if member.on_disk.problem else sizes[place])
        for place, member in enumerate(members)
    ]


def _sameness(own: OnDisk, kept: OnDisk) -> str:
    if own.link:
        return "a link to the same bytes"
    return "a hard link" if own.inode == kept.inode else "byte-identical"

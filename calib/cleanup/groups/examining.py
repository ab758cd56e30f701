"""Examines one group: chooses its representative, and tells its spare files from its versions."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from calib.cleanup.groups.belongings import left_behind, names_text
from calib.cleanup.groups.disk import OnDisk, freed, look_at
from calib.cleanup.groups.evidence import Evidence
from calib.cleanup.groups.group import Group, Member, Tie
from calib.cleanup.groups.pairing import paired
from calib.cleanup.groups.preferring import PREFERRED, Reference
from calib.cleanup.groups.representative import best_copy_first, choose_representative
from calib.cleanup.versions.differences import Relation
from calib.collection.snapshot import Snapshot
from calib.errors import UnreadableFile
from calib.labelling.labels import Answers, Label, pair_of
from calib.store.cache import Cache


@dataclass(frozen=True)
class Examiner:
    snapshot: Snapshot
    answers: Answers
    reference: Reference
    cache: Cache

    def __call__(self, group: Group, alive: Callable[[], None] = lambda: None) -> Group:
        """Any thread may call it. `alive` is called while files are compared, and may raise."""
        seen = self._as_on_disk(group)
        if all(member.on_disk.problem for member in seen):  # as with millions of imported hashes
            reason = seen[0].priority.reason_over(seen[1].priority)
            rest = (m._replace(reason="not compared, since it cannot be read") for m in seen[1:])
            return replace(group, members=[seen[0]._replace(reason=reason), *rest])
        evidence = Evidence(self.snapshot, self.cache, alive)
        by_content: dict[bytes, list[Member]] = {}
        for member in seen:
            by_content.setdefault(member.content, []).append(member)
        paths = {member.on_disk.path for member in seen}
        contents = [best_copy_first(same, self.reference, paths) for same in by_content.values()]
        heads = [copies[0] for copies in contents]

        @cache
        def compare(first: int, second: int) -> Relation | UnreadableFile:
            return _relation(evidence, heads[first], heads[second])

        @cache
        def ties(best: int) -> dict[int, Tie]:
            return self._ties(group, heads, best)

        best, why = choose_representative(
            heads, compare, lambda own: bool(ties(own)), self.reference, paths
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
        members = [self._judged(member, head, found, paths) for member, found in others]
        members = paired(head, members, self.reference, self.cache)
        return replace(group, members=settled([head, *members]))

    def spare_among(self, group: Group, going: Container[str]) -> set[str]:
        """Those of the files that are `going` of which one that stays holds everything."""
        seen = self._as_on_disk(group)
        staying = [member for member in seen if member.file.path not in going]
        paths = {member.on_disk.path for member in seen}
        evidence = Evidence(self.snapshot, self.cache, lambda: None)

        def is_held(member: Member, kept: Member) -> bool:
            tied = member._replace(tie=Tie({}, exact=member.content == kept.content))
            return self._judged(tied, kept, _relation(evidence, kept, member), paths).spare

        return {
            member.file.path
            for member in seen
            if member.file.path in going and any(is_held(member, kept) for kept in staying)
        }

    def is_outdated(self, group: Group) -> bool:
        """Whether any file of an examined group has changed on its disk since."""
        return any(look_at(self.snapshot.catalog, m.file) != m.disk for m in group.members)

    def _as_on_disk(self, group: Group) -> list[Member]:
        return [m._replace(disk=look_at(self.snapshot.catalog, m.file)) for m in group.members]

    def _ties(self, group: Group, heads: Sequence[Member], best: int) -> dict[int, Tie]:
        """Empty unless all the other contents match `best`, as they do the leader."""
        if not best:
            return {own: head.tie for own, head in enumerate(heads) if own and head.tie}
        assert group.rule is not None, "its files are all identical"
        ties, target, index = {}, np.array([heads[best].item]), group.collection.index
        for own, head in enumerate(heads):
            if own != best:
                _, measures = index.neighbours(head.item, target, group.rule.setting)
                if not len(measures):
                    return {}
                answer = self.answers.get(pair_of(head.content, heads[best].content))
                ties[own] = Tie.of(group.collection, measures[0].tolist(), answer)
        return ties

    def _judged(
        self,
        member: Member,
        head: Member,
        relation: Relation | UnreadableFile,
        group: Container[Path],
    ) -> Member:
        """`relation` says how its content differs from that of `head`, the representative."""
        own, kept = member.on_disk, head.on_disk
        for disk in (kept, own):
            relation = UnreadableFile(str(disk.path), disk.problem) if disk.problem else relation
        if isinstance(relation, UnreadableFile):
            cause = f"{Path(relation.path).name} cannot be read: {relation.reason}"
            return member._replace(reason=f"not compared, since {cause}")
        notes = [PREFERRED] if self.reference.has(own.path) else []
        notes += left_behind(own, kept, exact=member.exact, group=group, cache=self.cache)
        if member.tie and member.tie.label is Label.SIMILAR:
            notes.append("labelled a similar shot")
        spare = relation.holds and not notes
        if spare and (along := [path for path in own.companions if path not in kept.companions]):
            notes.append(f"goes with {names_text(along)}")
        reason = "; ".join([_sameness(own, kept) if member.exact else relation.words, *notes])
        return member._replace(spare=spare, related=relation.related, reason=reason)


def _relation(evidence: Evidence, first: Member, second: Member) -> Relation | UnreadableFile:
    try:
        return evidence.relation(first, second)
    except UnreadableFile as error:
        return UnreadableFile(error.path, error.reason)  # its traceback would hold pictures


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

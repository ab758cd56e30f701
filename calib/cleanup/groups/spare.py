"""Decides which files of a group are spare, once it is known how their contents differ."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from calib.cleanup.files.belongings import left_behind, names_text
from calib.cleanup.files.disk import OnDisk, freed
from calib.cleanup.groups.group import Member
from calib.cleanup.groups.reference import PREFERRED, Reference
from calib.cleanup.versions.differences import Relation
from calib.errors import UnreadableFile
from calib.labelling.labels import Label
from calib.store.cache import Cache

# How a file's content differs from the representative's, or why they cannot be compared.
Comparison = Relation | UnreadableFile


@dataclass(frozen=True)
class SpareCheck:
    """Tells the spare files from the versions, in the group that has these `paths`."""

    paths: Set[Path]
    reference: Reference
    cache: Cache

    def members(self, head: Member, others: Sequence[tuple[Member, Comparison]]) -> list[Member]:
        """The whole group with its verdicts and sizes, beginning with its representative."""
        judged = [self.against(head, member, comparison) for member, comparison in others]
        members = [head, *self._with_pairs_together(head, judged)]
        return _with_sizes(_with_link_targets_kept(members))

    def against(self, head: Member, member: Member, comparison: Comparison) -> Member:
        """The member with its verdict and reason, as if `head` were the only file that stays."""
        disk = member.on_disk
        kept = head.on_disk
        for either in (kept, disk):
            if either.problem:
                comparison = UnreadableFile(str(either.path), either.problem)
        if isinstance(comparison, UnreadableFile):
            cause = f"{Path(comparison.path).name} cannot be read: {comparison.reason}"
            return member._replace(reason=f"not compared, since {cause}")
        notes = [PREFERRED] if self.reference.has(disk.path) else []
        notes += left_behind(disk, kept, exact=member.exact, group=self.paths, cache=self.cache)
        if member.tie and member.tie.label is Label.SIMILAR:
            notes.append("labelled a similar shot")
        spare = comparison.holds and not notes
        along = [path for path in disk.companions if path not in kept.companions]
        if spare and along:
            notes.append(f"goes with {names_text(along)}")
        reason = "; ".join([_sameness(disk, kept) if member.exact else comparison.words, *notes])
        return member._replace(spare=spare, related=comparison.related, reason=reason)

    def _with_pairs_together(self, head: Member, members: Sequence[Member]) -> list[Member]:
        """Makes a RAW file and its JPEG spare together or not at all, if both are in the group.

        The `members` were judged against `head` alone, which is only one half of its pair.
        """
        kept = [head.on_disk.path, *head.on_disk.companions]
        readable = {member.on_disk.path: member for member in members if not member.on_disk.problem}
        originals = {readable[path].content: readable[path] for path in kept if path in readable}
        spare_copies = {path for path, member in readable.items() if member.spare and member.exact}
        group = {head.on_disk.path, *readable}
        judged = dict(readable)
        for path, member in readable.items():
            original = originals.get(member.content)
            if not original or member.spare or path in kept or self.reference.has(path):
                continue
            companions = list(member.on_disk.companions)
            if spare_copies.intersection(companions) and not left_behind(
                member.on_disk, original.on_disk, exact=True, group=group, cache=self.cache
            ):
                copy_of = original.file.path
                reason = f"byte-identical to {copy_of}; goes with {names_text(companions)}"
                judged[path] = member._replace(spare=True, reason=reason, copy_of=copy_of)
        staying = {path for path, member in judged.items() if not member.spare}.difference(kept)
        for path, member in judged.items():
            halves = staying.intersection(member.on_disk.companions)
            if member.spare and halves:
                reason = f"belongs with {min(halves).name}, which is not spare"
                judged[path] = member._replace(spare=False, reason=reason, copy_of="")
        return [judged.get(member.on_disk.path, member) for member in members]


def _with_link_targets_kept(members: Sequence[Member]) -> list[Member]:
    """The members, of which none is spare if one that stays is a link to it."""
    needed = {entry for member in members if not member.spare for entry in member.on_disk.entries}
    return [
        member._replace(spare=False, reason=f"{member.reason}; another path here leads to it")
        if member.spare and member.on_disk.entries[0] in needed
        else member
        for member in members
    ]


def _with_sizes(members: Sequence[Member]) -> list[Member]:
    """The members, each with the bytes that removing it would free."""
    # Of a file's hard links, one that stays counts its bytes, so that the spare ones free none.
    leaving = sorted(range(len(members)), key=lambda place: (not members[place].spare, -place))
    sizes = dict(zip(leaving, freed(members[place].on_disk for place in leaving), strict=True))
    return [
        member._replace(size=member.facts.size if member.on_disk.problem else sizes[place])
        for place, member in enumerate(members)
    ]


def _sameness(disk: OnDisk, kept: OnDisk) -> str:
    if disk.link:
        return "a link to the same bytes"
    return "a hard link" if disk.inode == kept.inode else "byte-identical"

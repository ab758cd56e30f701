"""Decides which members of a group are spare, and how much space each would free."""

from collections.abc import Sequence
from pathlib import Path

from calib.analyses.groups.disk import OnDisk, freed, same_bytes
from calib.analyses.groups.group import Member
from calib.analyses.groups.preferring import PREFERRED, Reference
from calib.errors import UnreadableFile
from calib.labelling.labels import Label
from calib.media.companions import is_half
from calib.media.versions.differences import Relation
from calib.store.cache import Cache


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

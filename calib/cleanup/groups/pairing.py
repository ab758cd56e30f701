"""Makes a RAW file and its JPEG spare together or not at all, where both are in one group."""

from collections.abc import Sequence

from calib.cleanup.groups.belongings import left_behind, names_text
from calib.cleanup.groups.group import Member
from calib.cleanup.groups.preferring import Reference
from calib.store.cache import Cache


def paired(
    head: Member, members: Sequence[Member], reference: Reference, cache: Cache
) -> list[Member]:
    """The `members` were judged against `head` alone, which is one half of its own pair."""
    kept = head.on_disk.path, *head.on_disk.companions
    sound = {m.on_disk.path: m for m in members if not m.on_disk.problem}
    originals = {sound[path].content: sound[path] for path in kept if path in sound}
    judged, group = dict(sound), {head.on_disk.path, *sound}
    for path, member in sound.items():
        companions, original = member.on_disk.companions, originals.get(member.content)
        if (
            original
            and not (member.spare or path in kept or reference.has(path))
            and any(own in sound and sound[own].spare and sound[own].exact for own in companions)
            and not left_behind(
                member.on_disk, original.on_disk, exact=True, group=group, cache=cache
            )
        ):
            copy_of = original.file.path
            reason = f"byte-identical to {copy_of}; goes with {names_text(list(companions))}"
            judged[path] = member._replace(spare=True, reason=reason, copy_of=copy_of)
    staying = {path for path, member in judged.items() if not member.spare}.difference(kept)
    for path, member in judged.items():
        if member.spare and (halves := staying.intersection(member.on_disk.companions)):
            reason = f"belongs with {min(halves).name}, which is not spare"
            judged[path] = member._replace(spare=False, reason=reason, copy_of="")
    return [judged.get(member.on_disk.path, member) for member in members]

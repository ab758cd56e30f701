"""Examines one group: chooses its representative, and tells its spare files from its versions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from calib.calibration.labels import Answer, Label, Pair, pair_of
from calib.errors import UnreadableFile
from calib.groups.building import tie_of
from calib.groups.disk import OnDisk, freed, look_at
from calib.groups.election import rank_contents
from calib.groups.evidence import Evidence, same_bytes
from calib.groups.group import Group, Member, Tie
from calib.groups.preferring import Reference
from calib.media.companions import is_half
from calib.shelves import Shelves
from calib.storage.cache import Cache
from calib.versions.differences import Relation

_PREFERRED = "in the reference folder"


@dataclass(frozen=True)
class Examiner:
    shelves: Shelves
    answers: Mapping[Pair, Answer]
    reference: Reference
    cache: Cache

    def __call__(self, group: Group, alive: Callable[[], None] = lambda: None) -> Group:
        """Any thread may call it. `alive` is called while files are compared, and may raise."""
        evidence = Evidence(self.shelves, self.cache, alive)
        by_content: dict[bytes, list[Member]] = {}
        for member in group.members:
            seen = member._replace(disk=look_at(self.shelves.catalog, member.file))
            by_content.setdefault(member.content, []).append(seen)
        ordered = [self._best_first(copies) for copies in by_content.values()]
        contents = [copies for copies, _ in ordered]

        @cache
        def compared(first: int, second: int) -> Relation | UnreadableFile:
            try:
                return evidence.relation(contents[first][0], contents[second][0])
            except UnreadableFile as error:
                return error

        best, ties, why = self._elect(group, contents, compared)
        head, *twins = contents[best]
        among_twins = f"among identical copies, {ordered[best][1]}" * bool(twins)
        head = head._replace(
            tie=None, related=True, reason="; ".join(filter(None, [why, among_twins]))
        )
        identical = Tie(next(iter(group.shelf.measures.values())), exact=True)
        members = [
            head,
            *(self._judged(m._replace(tie=identical), head, Relation()) for m in twins),
        ]
        for own, tie in ties.items():
            relation = compared(best, own)
            members += [self._judged(m._replace(tie=tie), head, relation) for m in contents[own]]
        return replace(group, members=_sized(_with_links_whole(members)))

    def is_outdated(self, group: Group) -> bool:
        """Whether any file of an examined group has changed on its disk since."""
        return any(look_at(self.shelves.catalog, m.file) != m.disk for m in group.members)

    def _best_first(self, copies: Sequence[Member]) -> tuple[list[Member], str]:
        """Byte-identical files, and why the first is first."""
        disks = list(map(_disk, copies))
        targets = {disk.entries[-1] for disk in disks if disk.link}

        def standing(member: Member) -> dict[str, object]:
            disk, folder = _disk(member), member.file.path.rpartition(".")[0]
            return {
                "as it was scanned": bool(disk.problem),
                "not a link": disk.link,
                _PREFERRED: not self.reference.has(disk.path),
                "has the files that belong with it": -len(disk.companions),
                "a link leads to it": targets.isdisjoint(disk.entries),
                # The halves of a Live Photo must come to the same folder, whatever their dates.
                "oldest": 0 if disk.companions else member.file.mtime_ns,
                "shortest path": len(folder),
                "first by name": (folder, member.file.path),
            }

        if len(copies) == 1:
            return list(copies), ""
        ordered = sorted(copies, key=lambda member: tuple(standing(member).values()))
        return ordered, _first_lead(standing(ordered[0]), standing(ordered[1]))

    def _elect(
        self,
        group: Group,
        contents: Sequence[Sequence[Member]],
        compared: Callable[[int, int], Relation | UnreadableFile],
    ) -> tuple[int, dict[int, Tie], str]:
        """The representative's content, each other content's tie to it, and the reason."""
        heads = [copies[0] for copies in contents]
        if len(heads) == 1:
            return 0, {}, ""

        def compare(first: int, second: int) -> Relation | None:
            return found if isinstance(found := compared(first, second), Relation) else None

        preferred = {n for n, head in enumerate(heads) if self.reference.has(_disk(head).path)}
        records = rank_contents(len(heads), compare, preferred=preferred)
        stems = [_disk(head).path.stem for head in heads]

        def standing(own: int) -> dict[str, object]:
            head, disk = heads[own], _disk(heads[own])
            return {
                "as it was scanned": bool(disk.problem),
                _PREFERRED: own not in preferred,
                "most like the others": records[own],
                "not a link": disk.link,
                "has the files that belong with it": -len(disk.companions),
                "the others' names build on its name": -sum(stems[own] in stem for stem in stems),
                "oldest": 0 if disk.problem else head.file.mtime_ns,
                "": own,
            }

        ranked = sorted(records, key=lambda own: tuple(standing(own).values()))
        best, ties = next((own, ties) for own in ranked if (ties := self._ties(group, heads, own)))
        relations = (compare(best, other) for other in ties)
        leads = [d.aspect.value[0] for r in relations if r and (d := r.deciding) and not d.ahead]
        if best in preferred and len(preferred) < len(heads):
            return best, ties, _PREFERRED
        if best != ranked[0]:
            return best, ties, "the others all match it"
        if leads:
            return best, ties, ", ".join(dict.fromkeys(leads))
        lead = _first_lead(standing(best), standing(ranked[1])) if len(ranked) > 1 else ""
        return best, ties, lead or heads[best].merit.reason_over(heads[[*ranked, 1][1]].merit)

    def _ties(self, group: Group, heads: Sequence[Member], best: int) -> dict[int, Tie]:
        """Empty unless all the other contents match `best`, as they do the leader."""
        if not best:
            return {own: head.tie for own, head in enumerate(heads) if own and head.tie}
        ties, target = {}, np.array([heads[best].item])
        for own, head in enumerate(heads):
            if own != best:
                _, measures = group.shelf.match(group.rule, head.item, target)
                if not len(measures):
                    return {}
                answer = self.answers.get(pair_of(head.content, heads[best].content))
                ties[own] = tie_of(measures[0].tolist(), answer)
        return ties

    def _judged(self, member: Member, head: Member, relation: Relation | UnreadableFile) -> Member:
        own, kept = _disk(member), _disk(head)
        if own.problem or kept.problem:
            relation = UnreadableFile(
                (member if own.problem else head).file.path, own.problem or kept.problem
            )
        if isinstance(relation, UnreadableFile):
            name = Path(relation.path).name
            return member._replace(
                reason=f"not compared, since {name} cannot be read: {relation.reason}"
            )
        words = relation.words
        if member.exact:
            hard = own.inode is not None and own.inode == kept.inode
            words = (
                "a link to the same bytes"
                if own.link
                else "a hard link"
                if hard
                else "byte-identical"
            )
        unshared = [path for path in own.companions if path not in (*kept.companions, kept.path)]
        lacking = [
            path.name
            for path in unshared
            if (is_half(path) and not member.exact)
            or not any(same_bytes(path, other, self.cache) for other in kept.companions)
        ]
        bars = {
            _PREFERRED: self.reference.has(own.path),
            f"belongs with {', '.join(lacking)}": bool(lacking),
            "labelled a similar shot": bool(member.tie and member.tie.label is Label.SIMILAR),
        }
        notes = [note for note, holds in bars.items() if holds]
        spare = relation.holds and not notes
        if spare and unshared:
            notes.append(f"goes with {', '.join(path.name for path in unshared)}")
        return member._replace(
            spare=spare, related=relation.related, reason="; ".join([words, *notes])
        )


def _with_links_whole(members: Sequence[Member]) -> list[Member]:
    """A file is not spare while one that stays is a link to it, or is it under another path."""
    needed = {entry for m in members if not m.spare for entry in _disk(m).entries}
    return [
        m._replace(spare=False, reason=f"{m.reason}; another path of this group leads to it")
        if m.spare and _disk(m).entries[0] in needed
        else m
        for m in members
    ]


def _sized(members: Sequence[Member]) -> list[Member]:
    """Of a file's hard links, one that stays counts its bytes, so that the spare ones free none."""
    leaving = sorted(range(len(members)), key=lambda place: (not members[place].spare, -place))
    sizes = dict(zip(leaving, freed(_disk(members[place]) for place in leaving), strict=True))
    return [
        m._replace(size=m.facts.size if _disk(m).problem else sizes[n])
        for n, m in enumerate(members)
    ]


def _first_lead(own: Mapping[str, object], other: Mapping[str, object]) -> str:
    return next(name for name in own if own[name] != other[name])


def _disk(member: Member) -> OnDisk:
    assert member.disk is not None
    return member.disk

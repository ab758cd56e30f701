"""A group of suspected duplicates, and its members."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from calib.cleanup.files.disk import OnDisk
from calib.collection.collection import Collection
from calib.collection.keep_priority import KeepPriority
from calib.core.between import Between
from calib.core.media.facts import Facts
from calib.core.rules.rule import Rule
from calib.labelling.labels import Answer, Label
from calib.store.choices import group_key
from calib.store.file_table import File
from calib.text.wording import share_text


class GroupRule(NamedTuple):
    """All that decides the groups of one kind, besides the files and the labels.

    Without a `rule`, a group is of byte-identical files.
    """

    rule: Rule | None
    similar_is_same: bool = False
    between: Between | None = None

    def to_json(self) -> dict[str, Any]:
        limit = {"between": list(self.between)} if self.between else {}
        return (
            (self.rule.to_dict() if self.rule else {}) | {"similar": self.similar_is_same} | limit
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "GroupRule":
        fields = {key: value for key, value in stored.items() if key not in ("similar", "between")}
        rule = Rule(**fields) if fields else None
        return cls(rule, stored["similar"], Between.of(stored.get("between")))


def rule_name(rule: Rule | None) -> str:
    """What choices record of the rule that made their group."""
    return "no threshold" if rule is None else str(rule)


class Tie(NamedTuple):
    """What joins a file to its representative. `measures` are by name, with the file as a."""

    measures: Mapping[str, float]
    label: Label | None = None
    exact: bool = False

    @classmethod
    def of(cls, collection: Collection, measures: Sequence[float], answer: Answer | None) -> "Tie":
        """Makes the tie from the measures that an index gives for a file and its representative."""
        named = dict(zip(collection.matcher.measures, measures, strict=True))
        return cls(named, answer and answer.label)

    @classmethod
    def identical(cls, collection: Collection) -> "Tie":
        measures = collection.matcher.measures
        return cls({name: measures[name] for name in measures if name != "a_in_b"}, exact=True)


class Member(NamedTuple):
    """A file of a group. `item` is its number in the collection. The representative has no `tie`.

    The rest is known once the group is examined. `size` is the bytes that removing it would free.
    `related` says that its pixels show it to be the representative's picture or footage. `reason`
    says why it represents the group, or else how it differs. A file that is spare as a
    byte-identical copy of the representative's companion has that one's path as `copy_of`.
    """

    file: File
    facts: Facts
    priority: KeepPriority
    item: int
    tie: Tie | None = None
    disk: OnDisk | None = None
    size: int | None = None
    spare: bool = False
    related: bool = False
    reason: str = "not compared yet"
    copy_of: str = ""

    @property
    def content(self) -> bytes:
        return self.file.content or b""

    @property
    def on_disk(self) -> OnDisk:
        assert self.disk is not None, "its group is not examined"
        return self.disk

    @property
    def exact(self) -> bool:
        return bool(self.tie and self.tie.exact)

    def not_compared(self, disk: OnDisk, reason: str) -> "Member":
        """The member as examined, where its file cannot be read. `_replace` would be slower."""
        file, facts, priority, item, tie, *_ = self
        return Member(file, facts, priority, item, tie, disk, reason=reason)


@dataclass(frozen=True, eq=False)
class Group:
    """Files that match one of them. That one, the representative, is the first member.

    Until the group is examined, its leader stands first.
    """

    members: Sequence[Member]
    collection: Collection
    rule: Rule | None

    @property
    def examined(self) -> bool:
        return self.members[0].disk is not None

    @property
    def identical(self) -> bool:
        return all(member.exact for member in self.members[1:])

    @property
    def size(self) -> int:
        """The bytes that its files take."""
        return sum(
            (member.facts.size or 0) if member.size is None else member.size
            for member in self.members
        )

    @property
    def spare(self) -> int:
        """The bytes that removing its spare files would free."""
        return sum(member.size or 0 for member in self.members if member.spare)

    @cached_property
    def key(self) -> bytes:
        """A digest of all its members, so that no choice covers a file that was not reviewed."""
        return group_key((os.fsencode(member.file.path), member.content) for member in self.members)

    def evidence(self, member: Member) -> str:
        """What the hash and the labels say of a member and the representative."""
        tie = member.tie
        if tie is None or tie.exact or self.rule is None:
            return ""
        distance, similarity, share = map(tie.measures.get, ("distance", "similarity", "a_in_b"))
        parts = []
        if distance is not None:
            parts.append(self.rule.metric.scale.apart(distance))
        if similarity is not None:
            parts.append(f"similarity {share_text(similarity)}")
        if share is not None and share != similarity:
            parts.append(f"{share_text(share)} of it is in the first")
        if tie.label:
            parts.append(f"labelled {tie.label}")
        return "; ".join(parts)

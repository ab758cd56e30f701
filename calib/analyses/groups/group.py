"""A group of suspected duplicates, and its members."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from calib.analyses.groups.disk import OnDisk
from calib.collection.collection import Collection
from calib.collection.keep_priority import KeepPriority
from calib.labelling.labels import Answer, Label
from calib.media.facts import Facts
from calib.rules.rule import Rule
from calib.store.catalog import File
from calib.text.wording import share_text


class GroupRule(NamedTuple):
    """All that decides the groups of one kind, besides the files and the labels."""

    rule: Rule
    similar_is_same: bool = False

    def to_json(self) -> dict[str, Any]:
        rule = {key: getattr(self.rule, key) for key in ("recipe", "th", "cutoff", "direction")}
        return rule | {"similar": self.similar_is_same}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "GroupRule":
        settings = stored["recipe"], stored["th"], stored["cutoff"], stored["direction"]
        return cls(Rule(*settings), stored["similar"])


class Tie(NamedTuple):
    """What joins a file to its representative. `share` is how much of a video is found there."""

    measure: float
    share: float | None = None
    label: Label | None = None
    exact: bool = False

    @classmethod
    def of(cls, measures: Sequence[float], answer: Answer | None) -> "Tie":
        """From what an index gives for a file and its representative."""
        return cls(measures[0], measures[1] if len(measures) > 1 else None, answer and answer.label)

    @classmethod
    def identical(cls, collection: Collection) -> "Tie":
        return cls(next(iter(collection.metric.measures.values())), exact=True)


class Member(NamedTuple):
    """A file of a group. `item` is its number in the collection. The representative has no `tie`.

    The rest is known once the group is examined. `size` is the bytes that removing it would free.
    `related` says that its pixels show it to be the representative's picture or footage. `reason`
    says why it represents the group, or else how it differs.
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


@dataclass(frozen=True, eq=False)
class Group:
    """The first member is the representative. Until the group is examined, that is its leader."""

    members: Sequence[Member]
    collection: Collection
    rule: Rule

    @property
    def examined(self) -> bool:
        return self.members[0].disk is not None

    @property
    def identical(self) -> bool:
        return all(member.exact for member in self.members[1:])

    @property
    def size(self) -> int:
        return sum(m.facts.size or 0 if m.size is None else m.size for m in self.members)

    @property
    def spare(self) -> int:
        return sum(member.size or 0 for member in self.members if member.spare)

    @cached_property
    def key(self) -> bytes:
        """Changes with any member, so that a choice never covers a file that was not reviewed."""
        files = (os.fsencode(m.file.path) + b"\0" + m.content for m in self.members)
        return hashlib.sha256(b"".join(sorted(files))).digest()

    def evidence(self, member: Member) -> str:
        """What the hash and the labels say of a member and the representative."""
        if (tie := member.tie) is None or tie.exact:
            return ""
        if tie.share is None:
            text = self.rule.metric.scale.apart(tie.measure)
        else:
            text = f"similarity {share_text(tie.measure)}"
            if tie.share != tie.measure:
                text += f"; {share_text(tie.share)} of it is in the first"
        return text + (f"; labelled {tie.label}" if tie.label else "")

"""Builds the groups of one kind of file from its matches and its labels."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from calib.calibration.labels import Answer, Label, Pair, Verdict, pair_of, verdict_of
from calib.calibration.wording import share_text
from calib.config import Config
from calib.media.facts import Facts
from calib.pairs.chains import connect
from calib.rules import Rule
from calib.shelves import Shelf
from calib.shelves.merits import Level, Merit
from calib.shelves.representatives import follow_representatives
from calib.storage.catalog import File


class Member(NamedTuple):
    """A file, and what ties it to its group's representative. That one has no ties of its own.

    `share` is how much of a video is found in the representative.
    """

    file: File
    facts: Facts
    merit: Merit
    measure: float | None = None
    share: float | None = None
    exact: bool = False
    label: Label | None = None
    apart: str = ""  # a picture's distance, in words

    @property
    def size(self) -> int:
        """The bytes that it takes. A link takes none."""
        return 0 if self.merit.link else self.facts.size or 0

    @property
    def evidence(self) -> str:
        if self.measure is None:
            return ""
        if self.exact:
            text = "a link to the same bytes" if self.merit.link else "byte-identical"
        elif self.share is None:
            text = self.apart
        else:
            text = f"similarity {share_text(self.measure)}"
            if self.share != self.measure:
                text += f"; {share_text(self.share)} of it is in the first"
        return text + (f"; labelled {self.label}" if self.label else "")


@dataclass(frozen=True)
class Group:
    """The first member is the representative, and the suggested copy to keep."""

    members: Sequence[Member]

    @property
    def size(self) -> int:
        return sum(member.size for member in self.members)

    @property
    def spare(self) -> int:
        """The bytes of all but the suggested copy."""
        return self.size - self.members[0].size

    @property
    def reason(self) -> str:
        best, *others = self.members
        rival = next((member for member in others if not member.exact), None)
        reasons = [best.merit.reason_over(rival.merit)] if rival else []
        if twin := next((member for member in others if member.exact), None):
            reasons.append(f"among identical copies, {best.merit.reason_over(twin.merit)}")
        return "; ".join(reasons)

    @cached_property
    def key(self) -> bytes:
        """Changes with any member, so that a choice never covers a file that was not reviewed."""
        files = (os.fsencode(m.file.path) + b"\0" + (m.file.content or b"") for m in self.members)
        return hashlib.sha256(b"".join(sorted(files))).digest()


def find_groups(
    rules: Mapping[Shelf, Rule], answers: Mapping[Pair, Answer], config: Config | None
) -> list[Group]:
    """Those with the most spare bytes first. `config` may count similar shots as duplicates."""
    given = config.rules if config else {}
    similar_is_same = [
        kind for kind in given if given[kind].evidence.get("similar_is_same") is True
    ]
    groups = [
        group
        for shelf, rule in rules.items()
        for group in _groups_of(shelf, rule, answers, shelf.kind in similar_is_same)
    ]
    return sorted(groups, key=lambda group: (-group.spare, group.members[0].file.path))


def _groups_of(
    shelf: Shelf, rule: Rule, answers: Mapping[Pair, Answer], similar_is_same: bool
) -> list[Group]:
    catalog, items = shelf.catalog, shelf.catalog.contents
    apart = {
        pair
        for pair, answer in answers.items()
        if verdict_of(answer, similar_is_same=similar_is_same) is Verdict.DIFFERENT
    }
    chains = connect((pairs for pairs, _ in shelf.matching(rule)), shelf.twins)
    matched = {items[i]: i for i in np.flatnonzero(np.bincount(chains)[chains] > 1).tolist()}
    order, chain = shelf.keep_order, chains.tolist()
    levels = {content: Level(0, 0) for content, paths in catalog.paths.items() if len(paths) > 1}
    levels |= order.levels({content: chain[item] for content, item in matched.items()})
    ranked = order.best_first(levels)
    copies = {
        content: [
            Member(file, facts, merit.at(levels[content]))
            # Even identical files stay apart if someone has labelled them different.
            for merit, file, facts in order.copies(content)[
                : 1 if (content, content) in apart else None
            ]
        ]
        for content in ranked
    }
    identical = next(iter(shelf.measures.values()))
    ties = follow_representatives(
        shelf,
        rule,
        [matched[content] for content in ranked if content in matched],
        chain,
        [(matched[a], matched[b]) for a, b in apart if a in matched and b in matched],
    )

    groups: dict[bytes, list[Member]] = {}
    for content in ranked:
        if (tie := ties.get(matched.get(content, -1))) is None:
            best, *twins = copies[content]
            groups[content] = [best, *(m._replace(measure=identical, exact=True) for m in twins)]
            continue
        leader, (measure, *shares) = items[tie[0]], tie[1]
        answer = answers.get(pair_of(leader, content))
        share = shares[0] if shares else None
        worded = "" if shares else rule.scale.apart(measure)
        groups[leader] += [
            member._replace(
                measure=measure, share=share, label=answer and answer.label, apart=worded
            )
            for member in copies[content]
        ]
    return [Group(members) for members in groups.values() if len(members) > 1]

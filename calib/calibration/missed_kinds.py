"""Which kinds of copy a hash misses: crops, mirrored copies and so on."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from calib.calibration.rates import TOO_FEW, in_ten, supports_shares
from calib.collection.collection import Collection
from calib.core.arrays import Floats, Numbers
from calib.core.deferred import pd
from calib.core.verifiers.pixels.comparison import comparisons_name
from calib.core.verifiers.pixels.relations import CopyKind, relation_of
from calib.labelling.labels import pair_of
from calib.search.protocols import Pair
from calib.text.tables import Table, to_html
from calib.text.wording import printable

# The kind of a copy that has none of the others.
WHOLE = "whole and upright"
# No more pairs are aligned, to see how they lie on each other.
_MOST_ALIGNED = 150
# A sentence names at most so many kinds, each with at least this share.
_MOST_NAMED = 4
_LEAST_NAMED = 0.1


class MissedKind(NamedTuple):
    """One `kind` of copy, with its `share` of the misses, of which so many are `labelled`.

    The files `a` and `b` are an example.
    """

    kind: str
    share: float
    labelled: int
    a: str
    b: str

    @property
    def plural(self) -> str:
        return "whole, upright copies" if self.kind == WHOLE else CopyKind(self.kind).plural


@dataclass(frozen=True, eq=False)
class MissedKinds:
    """The kinds of copy that the hash alone misses. `Tuning` and `Opinion` have it.

    Attributes
    ----------
    th
        The threshold that it is about.
    labelled
        The number of labelled misses that it rests on.
    kinds
        Each kind that was met, the commonest first, with its `share` of the misses. A copy can be
        of several kinds, so the shares may add up to more than 1. With too few labels they are NaN.
    """

    library: str
    th: int
    labelled: int
    kinds: Sequence[MissedKind]

    @property
    def summary(self) -> str:
        """The main kinds, in words. It is empty if no miss is labelled."""
        if not self.kinds:
            return ""
        missed = f"th={self.th} alone misses"
        if np.isnan(self.kinds[0].share):
            return f"There are {TOO_FEW} to say which kinds of copy {missed}."
        named = [kind for kind in self.kinds[:_MOST_NAMED] if kind.share >= _LEAST_NAMED]
        parts = [f"{kind.plural} ({in_ten(kind.share)})" for kind in named]
        listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
        return (
            f"The copies that {missed} are mainly {listed}, to judge by {self.labelled:,} labelled "
            f"{'one' if self.labelled == 1 else 'ones'}."
        )

    def to_frame(self) -> pd.DataFrame:
        """One row for each kind, with its share and an example pair."""
        frame = pd.DataFrame(self.kinds, columns=list(MissedKind._fields), dtype=object)
        return frame.astype({"share": float, "labelled": int})

    def tables(self) -> list[Table]:
        rows = [
            [
                kind.plural.capitalize(),
                in_ten(kind.share),
                f"{kind.labelled:,}",
                printable(f"{kind.a} and {kind.b}"),
            ]
            for kind in self.kinds
        ]
        title = f"The kinds of copy that th={self.th} alone misses"
        columns = ["Kind", "Share", "Labelled", "Example"]
        return [Table(title, columns, rows, words=True)] if rows else []

    def _repr_html_(self) -> str:
        summary = self.summary or f"No miss of th={self.th} is labelled."
        return to_html(summary, library=self.library, tables=self.tables())


def find_missed_kinds(
    collection: Collection, items: Numbers, weights: Floats, *, th: int
) -> MissedKinds:
    """Sorts a sample of misses by kind. Each (i, j) row of `items` stands for its weight in pairs.

    A pair that cannot be read or aligned is left out.
    """
    catalog = collection.catalog
    stride = max(math.ceil(len(items) / _MOST_ALIGNED), 1)
    pairs = [pair_of(catalog.contents[i], catalog.contents[j]) for i, j in items[::stride].tolist()]
    collection.descriptors.prepare({content for pair in pairs for content in pair})
    kinds_by_pair = [_kinds_of(collection, pair) for pair in pairs]
    aligned = np.array([bool(kinds) for kinds in kinds_by_pair], np.bool_)
    weights = weights[::stride]
    is_whole_count = stride == 1 and aligned.all() and (weights == 1).all()
    has_enough = is_whole_count or supports_shares(weights[aligned])

    weighed = []
    for kind in (*map(str, CopyKind), WHOLE):
        members = [number for number, kinds in enumerate(kinds_by_pair) if kind in kinds]
        if members:
            share = float(weights[members].sum() / weights[aligned].sum())
            a, b = catalog.names(pairs[members[0]])
            weighed.append(MissedKind(kind, share=share, labelled=len(members), a=a, b=b))
    weighed.sort(key=lambda kind: -kind.share)
    kinds = weighed if has_enough else [kind._replace(share=np.nan) for kind in weighed]
    return MissedKinds(collection.library, th, labelled=int(aligned.sum()), kinds=kinds)


def _kinds_of(collection: Collection, pair: Pair) -> tuple[str, ...]:
    """The kinds that a copy is of. It has none only if its pictures cannot be aligned."""
    first, second = map(collection.descriptors.of, pair)
    if not (first and second):
        return ()
    options = collection.metric.options

    def aligned() -> tuple[str, ...]:
        relation = relation_of(first, second, options)
        return () if relation is None else relation.kinds or (WHOLE,)

    method = comparisons_name(f"kinds of copy {options}", None)
    key = hashlib.sha256(method.encode() + first + second).digest()
    return tuple(collection.catalog.database.cache.get(key, aligned))

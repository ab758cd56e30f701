"""Which file of a group leads it, and so which pairs link a file to its representative."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.collection.keep_priority import KeepPriority, Level, levelled
from calib.media.facts import Facts
from calib.rules.rule import Rule
from calib.search.grid import Setting
from calib.search.leader_clustering import leader_clustering
from calib.store.catalog import Catalog, File

if TYPE_CHECKING:
    from calib.collection.snapshot import Collection


class Copy(NamedTuple):
    priority: KeepPriority
    file: File
    facts: Facts


class KeepOrder:
    """Sorts a catalog's files from the best copy to the worst. It reads each one's facts once."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._copies: dict[bytes, list[Copy]] = {}

    def copies(self, content: bytes) -> list[Copy]:
        """The byte-identical files of one content, best first. Their priorities have no level."""
        if content not in self._copies:
            catalog, files = self._catalog, self._catalog.files_of(content)
            facts = catalog.facts(files[0])

            def priority(file: File) -> KeepPriority:
                # Keeping a link in place of its target would keep nothing.
                link = len(files) > 1 and os.path.islink(catalog.settings.root / file.path)  # noqa: PTH114
                return KeepPriority.of(file, facts, link=link)

            self._copies[content] = sorted(Copy(priority(file), file, facts) for file in files)
        return self._copies[content]

    def levels(self, components: Mapping[bytes, int]) -> dict[bytes, Level]:
        """`components` has the number of each content's connected group."""
        facts = [self.copies(content)[0].facts for content in components]
        return dict(zip(components, levelled(facts, list(components.values())), strict=True))

    def best_first(self, levels: Mapping[bytes, Level]) -> list[bytes]:
        return sorted(levels, key=lambda c: self.copies(c)[0].priority.at(levels[c]))


def follow_representatives(
    collection: Collection,
    rule: Rule,
    ranked: Sequence[int],
    component: Sequence[int],
    apart: Sequence[tuple[int, int]] = (),
) -> dict[int, tuple[int, list[float]]]:
    """For each of the `ranked` items that is put under another: that one, and their measures."""
    match, identical = partial(collection.match, rule), next(iter(collection.measures.values()))
    return leader_clustering(ranked, component, match, identical=identical, apart=apart)


def find_links(
    collection: Collection, setting: Setting, component: NDArray[np.int32]
) -> NDArray[np.int64]:
    """The (i, j) rows that tie a file to its representative, in groups built without labels.

    Item i is in the connected group `component[i]`.
    """
    sizes, contents, order = (
        np.bincount(component)[component],
        collection.catalog.contents,
        collection.keep_order,
    )
    # Two files that match only each other are linked, whichever of them leads.
    coupled = np.flatnonzero(sizes == 2)
    couples = coupled[np.argsort(component[coupled], kind="stable")].reshape(-1, 2)
    components = component.tolist()
    items = {contents[item]: item for item in np.flatnonzero(sizes > 2).tolist()}
    ranked = order.best_first(
        order.levels({content: components[i] for content, i in items.items()})
    )
    rule = collection.customary.adjusted(*setting, collection.direction)
    ties = follow_representatives(
        collection, rule, [items[content] for content in ranked], components
    )
    others = np.array([(item, tie[0]) for item, tie in ties.items()], np.int64).reshape(-1, 2)
    return np.sort(np.vstack([couples, others]), axis=1)

"""Which pairs of a library's pictures can be judged from thumbnails, and decoys to go with them."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, islice
from random import Random

import numpy as np
from numpy.typing import NDArray

from calib.collection.collection import Collection
from calib.labelling.labels import pair_of
from calib.search.grid import Floats, Numbers, Setting
from calib.search.protocols import Pair
from calib.search.two_part.comparison import compare_facts, repeated_shots
from calib.search.two_part.descriptors import Heads, heads_of
from calib.search.two_part.similarity import page_likeness

# A thumbnail tells too little of a video.
SHEET_KINDS = ("image",)
# A sheet shows a picture of this many pixels a side in full.
_SMALL = 160
_PAGE_LIKE = 0.25
# A burst is looked for among so many of a picture's nearest neighbours.
_NEIGHBOURS = 4
# A decoy is the most alike pair of so many random photographs, which so many draws must give.
_CANDIDATES, _DRAWS = 4, 40
# Pictures that differ by this many grey levels on average are told apart at any size.
_PLAINLY_DIFFERENT = 20


class PictureThumbnails:
    """A `Thumbnails`. Any thread may ask, and each picture is read once."""

    def __init__(self, own: Collection) -> None:
        self._own = own.plain
        self._descriptor = lru_cache(maxsize=512)(self._own.descriptors.of)
        self._is_distinct = lru_cache(maxsize=4096)(self._find_distinct)
        self.decoy = lru_cache(maxsize=64)(self._find_decoy)

    def suffice(self, pair: Pair) -> bool:
        """Not for pages, nor for shots of a burst or their copies, unless they are tiny."""
        if (heads := self._heads(pair)) is None:
            return False
        if heads["size"].max() <= _SMALL:
            return True
        return (
            _are_photographs(heads)
            and not _holds_a_burst(heads)
            and all(map(self._is_distinct, pair))
        )

    def _find_distinct(self, content: bytes) -> bool:
        """Whether its neighbours hold no repeated shots."""
        own, catalog = self._own, self._own.catalog
        items, distances = own.index.query(
            catalog.items[content], 0, Setting(own.frame.strata.grid.radius, None)
        )
        nearest = items[np.argsort(distances[:, 0], kind="stable")[: _NEIGHBOURS + 1]]
        heads = self._heads([catalog.contents[item] for item in nearest.tolist()])
        return heads is None or len(heads) < 3 or not _holds_a_burst(heads)

    def _find_decoy(self, number: int) -> Pair | None:
        """Two pictures that lie beyond the radius, and resemble each other a little."""
        contents, index = self._own.catalog.contents, self._own.index
        drawn = Random(number).sample(contents, min(_DRAWS, len(contents)))
        chosen = list(islice(filter(self._is_photograph, drawn), _CANDIDATES))
        if len(chosen) < 2 or (heads := self._heads(chosen)) is None:
            return None
        ends = _ends(len(chosen))
        pairs = [pair_of(chosen[i], chosen[j]) for i, j in ends.tolist()]
        grey, chroma = _gaps(heads["grey"], ends), _gaps(heads["chroma"], ends)
        near = self._own.frame.strata.grid.matches(index.entries(pairs)).any(axis=0)
        shapes = abs(np.diff(np.log(np.divide(*heads["size"].T))[ends])[:, 0])
        unlike = grey + 2 * chroma + 100 * shapes
        gaps = np.where(near | (grey < _PLAINLY_DIFFERENT), np.inf, unlike)
        return pairs[gaps.argmin()] if np.isfinite(gaps).any() else None

    def _is_photograph(self, content: bytes) -> bool:
        heads = self._heads([content, content])
        return heads is not None and bool(heads["size"].max() <= _SMALL or _are_photographs(heads))

    def _heads(self, contents: Sequence[bytes]) -> Heads | None:
        """None if one of them cannot be read."""
        found = list(filter(None, map(self._descriptor, contents)))
        return heads_of(found) if len(found) == len(contents) else None


def _are_photographs(both: Heads) -> bool:
    return bool(page_likeness(compare_facts(both, _ends(2)))[0] < _PAGE_LIKE)


def _holds_a_burst(heads: Heads) -> bool:
    ends = _ends(len(heads))
    alike = _gaps(heads["grey"], ends) < _PLAINLY_DIFFERENT
    return bool((repeated_shots(compare_facts(heads, ends)) & alike).any())


def _ends(count: int) -> Numbers:
    return np.array(list(combinations(range(count), 2)))


def _gaps(planes: NDArray[np.uint8], ends: Numbers) -> Floats:
    """The mean difference between each pair's small copies."""
    differences = abs(np.diff(planes[ends].astype(float), axis=1))
    return np.asarray(differences.reshape(len(ends), -1).mean(axis=1))

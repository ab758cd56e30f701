"""Which pairs of a library's pictures can be judged from thumbnails, and decoys to go with them."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from random import Random

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from calib.collection.collection import Collection
from calib.core.arrays import Floats, Numbers
from calib.core.media.synthetic.movement import visible_movement
from calib.core.metrics.settings import Setting
from calib.core.recipes.files import Fingerprint
from calib.core.verifiers.pixels.comparison import compare, compare_facts, repeated_shots
from calib.core.verifiers.pixels.descriptors import Heads, heads_of
from calib.core.verifiers.pixels.similarity import page_likeness
from calib.labelling.sheets import Decoy
from calib.search.protocols import Pair

# A thumbnail tells too little of a video.
SHEET_KINDS = ("image",)
# A sheet shows a picture of this many pixels a side in full.
_SMALL = 160
_PAGE_LIKE = 0.25
# A burst is looked for among so many of a picture's nearest neighbours.
_NEIGHBOURS = 4
# A decoy is made of the first photograph, among so many random pictures, that is not too plain.
_DRAWS = 40
# Laid over each other, two pictures of one scene have a mismatch of grey levels below the first.
# Copies seldom exceed both of the others: the mismatch of fine detail, and that of the worst part.
_ONE_SCENE, _OTHER_DETAIL, _OTHER_PART = 0.15, 0.15, 0.8
# Pictures that differ by this many grey levels on average are told apart at any size.
_PLAINLY_DIFFERENT = 20


class PictureThumbnails:
    """A `Thumbnails`. Any thread may ask, and each picture is read once."""

    def __init__(self, own: Collection) -> None:
        self._own = own.plain
        self._descriptor = lru_cache(maxsize=512)(self._own.descriptors.of)
        self._is_distinct = lru_cache(maxsize=4096)(self._find_distinct)
        self._looks_like_two_shots = lru_cache(maxsize=4096)(self._find_two_shots)
        self.decoy = lru_cache(maxsize=64)(self._find_decoy)

    def suffice(self, pair: Pair) -> bool:
        """Whether a pair may go on a sheet.

        One whose pixels suggest two shots of one scene may not. Nor may pages, or shots of a burst
        and their copies, unless they are tiny.
        """
        if (heads := self._heads(pair)) is None or self._looks_like_two_shots(pair):
            return False
        if heads["size"].max() <= _SMALL:
            return True
        return (
            _are_photographs(heads)
            and not _holds_a_burst(heads)
            and all(map(self._is_distinct, pair))
        )

    def _find_two_shots(self, pair: Pair) -> bool:
        """Whether the two look alike, by their grey levels or their hashes, but differ in part."""
        descriptors, metric = list(filter(None, map(self._descriptor, pair))), self._own.metric
        [mismatch] = compare(descriptors, _ends(2), metric.options)
        [distance] = self._own.index.measure([pair])
        alike = mismatch["pixels"] < _ONE_SCENE or distance <= metric.scale.customary
        differ = mismatch["detail"] > _OTHER_DETAIL and mismatch["worst_part"] > _OTHER_PART
        return bool(alike and differ)

    def _find_distinct(self, content: bytes) -> bool:
        """Whether its neighbours hold no repeated shots."""
        own, catalog = self._own, self._own.catalog
        picture = Fingerprint(own.recipe.name, content, catalog.items[content])
        items, distances = own.index.query(picture, Setting(own.frame.strata.grid.radius))
        nearest = items[np.argsort(distances[:, 0], kind="stable")[: _NEIGHBOURS + 1]]
        heads = self._heads([catalog.contents[item] for item in nearest.tolist()])
        return heads is None or len(heads) < 3 or not _holds_a_burst(heads)

    def _find_decoy(self, number: int) -> Decoy | None:
        contents, rng = self._own.catalog.contents, Random(number)
        for content in rng.sample(contents, min(_DRAWS, len(contents))):
            if (heads := self._heads([content, content])) is None:
                continue
            if heads["size"].max() > _SMALL and not _are_photographs(heads):
                continue
            if movement := visible_movement(Image.fromarray(heads["grey"][0]), rng):
                return Decoy(content, movement, moved_first=rng.random() < 0.5)
        return None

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

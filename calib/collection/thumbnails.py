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
from calib.core.verifiers.pixels.comparison import compare_facts, repeated_shots
from calib.core.verifiers.pixels.descriptors import Described, Heads, heads_of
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
_DECOY_SIDE = 96
# Laid over each other, two pictures of one scene have a mismatch of grey levels below this.
_ONE_SCENE = 0.15
# Copies seldom exceed both of these: the mismatch of fine detail, and that of the worst part.
_OTHER_DETAIL = 0.15
_OTHER_PART = 0.8
# Pictures that differ by this many grey levels on average are told apart at any size.
_PLAINLY_DIFFERENT = 20


class PictureThumbnails:
    """The `Thumbnails` of a collection of pictures. Any thread may ask."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection.plain
        self._item = {content: item for item, content in enumerate(collection.catalog.contents)}
        self._descriptor = lru_cache(maxsize=512)(self._collection.descriptors.of)
        self._is_distinct = lru_cache(maxsize=4096)(self._find_distinct)
        self._looks_like_two_shots = lru_cache(maxsize=4096)(self._find_two_shots)
        self.decoy = lru_cache(maxsize=64)(self._find_decoy)

    def suffice(self, pair: Pair) -> bool:
        """Whether a pair may go on a sheet.

        One whose pixels suggest two shots of one scene may not. Nor may pages, or shots of a burst
        and their copies, unless they are tiny.
        """
        heads = self._heads(pair)
        if heads is None or self._looks_like_two_shots(pair):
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
        metric = self._collection.metric
        mismatch = self._collection.proposals.pixels.of_one(*map(self._item.__getitem__, pair))
        [distance] = self._collection.index.measure([pair])
        alike = mismatch["pixels"] < _ONE_SCENE or distance <= metric.scale.customary
        differ = mismatch["detail"] > _OTHER_DETAIL and mismatch["worst_part"] > _OTHER_PART
        return bool(alike and differ)

    def _find_distinct(self, content: bytes) -> bool:
        """Whether there are no repeated shots among a picture and its nearest neighbours."""
        collection = self._collection
        catalog = collection.catalog
        picture = Fingerprint(collection.recipe.name, content, catalog.items[content])
        widest = Setting(collection.frame.strata.grid.radius)
        items, distances = collection.index.query(picture, widest)
        nearest = items[np.argsort(distances[:, 0], kind="stable")[: _NEIGHBOURS + 1]]
        heads = self._heads([catalog.contents[item] for item in nearest.tolist()])
        return heads is None or len(heads) < 3 or not _holds_a_burst(heads)

    def _find_decoy(self, number: int) -> Decoy | None:
        contents = self._collection.catalog.contents
        rng = Random(number)
        for content in rng.sample(contents, min(_DRAWS, len(contents))):
            heads = self._heads([content, content])
            if heads is None:
                continue
            if heads["size"].max() > _SMALL and not _are_photographs(heads):
                continue
            grey = Image.fromarray(Described.of(self._descriptor(content) or b"").grey)
            if movement := visible_movement(grey.resize((_DECOY_SIDE, _DECOY_SIDE)), rng):
                return Decoy(content, movement, moved_first=rng.random() < 0.5)
        return None

    def _heads(self, contents: Sequence[bytes]) -> Heads | None:
        """The heads of the pictures' descriptors. None if one of them cannot be read."""
        found = list(filter(None, map(self._descriptor, contents)))
        return heads_of(found) if len(found) == len(contents) else None


def _are_photographs(both: Heads) -> bool:
    return bool(page_likeness(compare_facts(both, _all_pairs(2)))[0] < _PAGE_LIKE)


def _holds_a_burst(heads: Heads) -> bool:
    pairs = _all_pairs(len(heads))
    alike = _mean_differences(heads["thumbnail"][..., 0], pairs) < _PLAINLY_DIFFERENT
    return bool((repeated_shots(compare_facts(heads, pairs)) & alike).any())


def _all_pairs(count: int) -> Numbers:
    """Every (i, j) row among so many pictures."""
    return np.array(list(combinations(range(count), 2)))


def _mean_differences(planes: NDArray[np.uint8], pairs: Numbers) -> Floats:
    """The mean difference between each pair's thumbnails."""
    differences = abs(np.diff(planes[pairs].astype(float), axis=1))
    return np.asarray(differences.reshape(len(pairs), -1).mean(axis=1))

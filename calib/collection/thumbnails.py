"""How a contact sheet can show each pair of a library, and decoys to go with them."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import combinations
from random import Random
from typing import cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from calib.collection.collection import Collection
from calib.collection.showable import path_to_show
from calib.core.arrays import Floats, Numbers
from calib.core.media.previews import shown_frames
from calib.core.media.synthetic.movement import FEW_WORDS, LARGE, SMALL, Movement, visible_movement
from calib.core.metrics.settings import Setting
from calib.core.metrics.videos import VideoMetric, stands_still
from calib.core.recipes.files import Fingerprint
from calib.core.verifiers.pixels.comparison import compare_facts, repeated_shots
from calib.core.verifiers.pixels.descriptors import Described, Heads, heads_of
from calib.core.verifiers.pixels.similarity import page_likeness
from calib.errors import UnreadableFile
from calib.labelling.cells import MOMENTS, Decoy, Form, Thumbnails
from calib.search.protocols import Pair

# A sheet shows a picture of this many pixels a side in full.
_TINY = 120
_PAGE_LIKE = 0.25
_SCREEN_RATIO = 1.7
# A burst is looked for among so many of a picture's nearest neighbours.
_NEIGHBOURS = 4
# A decoy is made of the first of so many random files that is not too plain.
_DRAWS = 40
_VIDEO_DRAWS = 8
_FRAME_SIDE = 128
# A few moments say too little of a video that is longer than this, in seconds.
_LONGEST_CLIP = 90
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
        self._decoy = lru_cache(maxsize=64)(self._find_decoy)

    def form(self, pair: Pair) -> Form | None:
        """Thumbnails do for most photographs, and for whatever is tiny.

        Pages, screenshots and drawings need close-ups. So do shots of a burst and their copies,
        and any pair whose pixels suggest two shots of one scene.
        """
        heads = self._heads(pair)
        if heads is None:
            return None
        if self._looks_like_two_shots(pair):
            return Form.CLOSE_UPS
        if _are_tiny(heads):
            return Form.THUMBNAILS
        is_plain = (
            _are_photographs(heads)
            and not _has_one_screen(heads)
            and not _holds_a_burst(heads)
            and all(map(self._is_distinct, pair))
        )
        return Form.THUMBNAILS if is_plain else Form.CLOSE_UPS

    def is_suspect(self, pair: Pair) -> bool:
        """Whether their capture times suggest two shots, or their pixels do.

        Where one has much that the other lacks, and not the other way round, it is a caption.
        """
        heads = self._heads(pair)
        if heads is None:
            return False
        if compare_facts(heads, _all_pairs(2))["times_differ"][0]:
            return True
        if not self._looks_like_two_shots(pair):
            return False
        mismatch = self._mismatch(pair)
        is_captioned = mismatch["addition"] > mismatch["rivalry"]
        return not is_captioned

    def decoy(self, number: int, form: Form, like: Pair) -> Decoy | None:
        """Among close-ups it is a page if that pair has one, as far as the library has pages."""
        heads = self._heads(like) if form is Form.CLOSE_UPS else None
        of_page = heads is not None and not _are_photographs(heads)
        decoy = self._decoy(number, form, of_page)
        if decoy is None and form is Form.CLOSE_UPS:
            return self._decoy(number, form, not of_page)
        return decoy

    def _mismatch(self, pair: Pair) -> np.void:
        return self._collection.proposals.pixels.of_one(*map(self._item.__getitem__, pair))

    def _find_two_shots(self, pair: Pair) -> bool:
        """Whether the two look alike, by their grey levels or their hashes, but differ in part."""
        metric = self._collection.metric
        mismatch = self._mismatch(pair)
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

    def _find_decoy(self, number: int, form: Form, of_page: bool) -> Decoy | None:
        def movement_in(content: bytes, rng: Random) -> Movement | None:
            heads = self._heads([content, content])
            if heads is None or not (_are_tiny(heads) or _are_photographs(heads) != of_page):
                return None
            extent = FEW_WORDS if of_page else SMALL
            if form is Form.THUMBNAILS or _are_tiny(heads):
                extent = LARGE
            grey = Image.fromarray(Described.of(self._descriptor(content) or b"").grey)
            return visible_movement(grey, extent, rng)

        return _drawn_decoy(number, self._collection.catalog.contents, movement_in, draws=_DRAWS)

    def _heads(self, contents: Sequence[bytes]) -> Heads | None:
        """The heads of the pictures' descriptors. None if one of them cannot be read."""
        found = list(filter(None, map(self._descriptor, contents)))
        return heads_of(found) if len(found) == len(contents) else None


class VideoThumbnails:
    """The `Thumbnails` of a collection of videos. Any thread may ask."""

    def __init__(self, collection: Collection) -> None:
        self._metric = cast(VideoMetric, collection.metric)
        self._catalog = collection.catalog
        self._stands_still = lru_cache(maxsize=4096)(self._find_still)
        self._decoy = lru_cache(maxsize=64)(self._find_decoy)

    def form(self, pair: Pair) -> Form | None:
        """Filmstrips do if one of the two is short, unless only their sound may tell them apart.

        That may be so if the recipe listens, or if both stand still as a cover or slides do.
        """
        if self._metric.options.audio or not any(map(self._is_short, pair)):
            return None
        return None if all(map(self._stands_still, pair)) else Form.FILMSTRIPS

    def is_suspect(self, pair: Pair) -> bool:
        return False

    def decoy(self, number: int, form: Form, like: Pair) -> Decoy | None:
        return self._decoy(number)

    def _seconds(self, content: bytes) -> float:
        return self._catalog.oldest[content].seconds or 0

    def _is_short(self, content: bytes) -> bool:
        return 0 < self._seconds(content) <= _LONGEST_CLIP

    def _find_still(self, content: bytes) -> bool:
        metric = self._metric
        return metric.motion and stands_still(metric.frames(self._catalog.items[content])[0])

    def _find_decoy(self, number: int) -> Decoy | None:
        clips = list(filter(self._is_short, self._catalog.contents))
        return _drawn_decoy(number, clips, self._movement_in, draws=_VIDEO_DRAWS)

    def _movement_in(self, content: bytes, rng: Random) -> Movement | None:
        """A movement that shows in the video's filmstrip. A small one would pass for a logo."""
        time = self._seconds(content) * (rng.randrange(MOMENTS) + 0.5) / MOMENTS
        try:
            path = path_to_show(self._catalog, self._catalog.files_of(content)[0])
            [frame] = shown_frames(path, [time], side=_FRAME_SIDE)
        except UnreadableFile:
            return None
        return visible_movement(frame.convert("L"), LARGE, rng)


def thumbnails_of(collection: Collection) -> Thumbnails:
    """What contact sheets can show of a collection."""
    return _BY_KIND[collection.kind](collection)


_BY_KIND: dict[str, Callable[[Collection], Thumbnails]] = {
    "image": PictureThumbnails,
    "video": VideoThumbnails,
}


def _drawn_decoy(
    number: int,
    contents: Sequence[bytes],
    movement_in: Callable[[bytes, Random], Movement | None],
    *,
    draws: int,
) -> Decoy | None:
    """The decoy with that number: the first of some random files that has a visible movement."""
    rng = Random(number)
    for content in rng.sample(contents, min(draws, len(contents))):
        if movement := movement_in(content, rng):
            return Decoy(content, movement, moved_first=rng.random() < 0.5)
    return None


def _are_tiny(heads: Heads) -> bool:
    return bool(heads["size"].max() <= _TINY)


def _are_photographs(both: Heads) -> bool:
    return bool(page_likeness(compare_facts(both, _all_pairs(2)))[0] < _PAGE_LIKE)


def _has_one_screen(both: Heads) -> bool:
    """Whether just one of the two is as long as a screen, and so may show the other small."""
    sizes = both["size"]
    return bool((sizes.max(axis=1) >= _SCREEN_RATIO * sizes.min(axis=1)).sum() == 1)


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

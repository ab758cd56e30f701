"""Finds the videos of a library that one from outside may match."""

from functools import cached_property

import numpy as np

from calib.core.arrays import Numbers
from calib.core.metrics.settings import Setting
from calib.core.metrics.transforms import PLAIN
from calib.core.patches.key_agreement import Ways
from calib.search.hamming.index import to_words
from calib.search.matches import EXPECTED_LOOKUPS
from calib.search.video.frame_search import FrameSearch
from calib.search.video.key_search import KeyIndex
from calib.search.video.matching import frame_search
from calib.search.video.videos import Videos


class Lookups:
    """Builds the index that a recipe needs at the first lookup, and keeps it for the next."""

    def __init__(self, videos: Videos) -> None:
        self._videos = videos
        self._searches: dict[int, FrameSearch] = {}

    def shortlist(self, value: bytes, at: Setting) -> tuple[Numbers, Ways | None]:
        """The items to compare a fingerprint with, and in which ways if its keys have said."""
        metric = self._videos.metric
        if metric.options.patches and not metric.options.audio:
            return self._keys.proposed_with(metric.keys(value))
        if metric.options != PLAIN:
            return np.arange(len(self._videos)), None
        return self._by_frames(value, at), None

    @cached_property
    def _keys(self) -> KeyIndex:
        return KeyIndex(self._videos.keys)

    def _by_frames(self, value: bytes, at: Setting) -> Numbers:
        held = self._videos.frames
        if at.th not in self._searches:
            search = frame_search(held, at.th, searches=EXPECTED_LOOKUPS, upright=False)
            self._searches = {at.th: search}
        near = np.zeros(len(held.hashes), np.bool_)
        for frames in filter(len, self._videos.metric.frames(value)):
            words = to_words([frame.tobytes() for frame in frames["hash"]])
            near |= self._searches[at.th].hits_of(words).shares.max(axis=0) >= at.cutoff
        return np.unique(np.flatnonzero(near) % len(self._videos))

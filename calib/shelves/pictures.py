"""A library's still pictures."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from calib.calibration.labelled import count_labelled
from calib.calibration.labels import Answer, Pair, describe_sources
from calib.calibration.slips import Slip, find_slips
from calib.calibration.survey import Survey
from calib.calibration.wording import NO_HASH, bits_apart
from calib.fingerprints.hashes import hamming
from calib.media.walk import Kind
from calib.pairs.compare import NearPairs, count_distances, to_words
from calib.pairs.directions import Direction
from calib.pairs.grid import Entries, Grid
from calib.pairs.histogram import Histogram
from calib.pairs.matches import Block
from calib.rules import Rule
from calib.storage.catalog import Catalog


class Pictures:
    kind: Kind = "image"
    direction = Direction.LARGER  # a distance is the same both ways
    flags = ""
    # What `matching` tells of each pair, and its values for byte-identical files.
    measures: Mapping[str, float] = {"distance": 0}

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog.of_kind(self.kind)
        self.recipe = catalog.recipe
        self.draws = self.recipe.name
        self.customary = Rule.customary(self.kind, self.recipe.name)
        self.labelled_grid = Grid.of_pictures(self.recipe.bits)
        self.noun = self.labelled_grid.noun

    @cached_property
    def survey(self) -> Survey:
        catalog = self.catalog
        return Survey.of_pictures(
            list(catalog.items), catalog.item_files, self._words, self._counts
        )

    def histogram(self, answers: Mapping[Pair, Answer], *, th: int | None = None) -> Histogram:
        labelled = count_labelled(
            answers.values(), self.entries(answers)[0], size=self._counts.size
        )
        pictures, provenance = len(self.catalog.items), describe_sources(answers.values())
        return Histogram(self.recipe.name, pictures, self._counts, *labelled, provenance)

    def measure(self, pairs: Collection[Pair]) -> list[int | None]:
        """Distances. None for a pair that matches at no threshold, since a picture is flat."""
        hashes = self.catalog.items
        return [0 if a == b else hamming(hashes.get(a), hashes.get(b)) for a, b in pairs]

    def evidence(self, pairs: Collection[Pair], *, th: int | None = None) -> list[str]:
        return [NO_HASH if d is None else bits_apart(d) for d in self.measure(pairs)]

    def entries(self, pairs: Collection[Pair]) -> Entries:
        never = self.recipe.bits + 1
        return np.array([[never if d is None else d for d in self.measure(pairs)]], np.int64)

    def slips(self, answers: Mapping[Pair, Answer]) -> list[Slip]:
        return find_slips(answers, self.measure(answers), apart="{} bits apart")

    def matching(self, rule: Rule) -> Iterator[Block]:
        for block in NearPairs(self._words, radius=rule.th):
            yield block[:, :2], block[:, 2:]

    @cached_property
    def _words(self) -> NDArray[np.uint64]:
        return to_words(list(self.catalog.items.values()))

    @cached_property
    def _counts(self) -> NDArray[np.int64]:
        return count_distances(self._words, bits=self.recipe.bits)

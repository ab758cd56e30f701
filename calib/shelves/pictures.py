"""A library's still pictures."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from calib.calibration.census import Census, take_census
from calib.calibration.labelled import count_labelled
from calib.calibration.labels import Answer, Pair, describe_sources
from calib.calibration.slips import Slip, find_slips
from calib.calibration.survey import Survey
from calib.calibration.wording import NO_HASH, bits_apart
from calib.fingerprints.files import Fingerprint
from calib.fingerprints.hashes import hamming
from calib.media.walk import Kind
from calib.pairs import kernels
from calib.pairs.crews import Crew
from calib.pairs.directions import Direction
from calib.pairs.grid import Entries, Grid
from calib.pairs.histogram import Histogram
from calib.pairs.index import Index
from calib.pairs.matches import EXPECTED_LOOKUPS, Block, Found
from calib.pairs.near import Hashes, to_words
from calib.pairs.twins import Twins
from calib.rules import Rule
from calib.storage.catalog import Catalog


class Pictures:
    kind: Kind = "image"
    direction = Direction.LARGER  # a distance is the same both ways
    flags = ""
    # What `matching` tells of each pair, and its values for byte-identical files.
    measures: Mapping[str, float] = {"distance": 0}

    def __init__(self, catalog: Catalog, crew: Crew) -> None:
        self.catalog, self._crew = catalog.of_kind(self.kind), crew
        self.recipe = catalog.recipe
        self.signature = catalog.signatures.get(self.recipe.name)
        self.draws = self.recipe.name
        self.customary = Rule.customary(self.kind, self.recipe.name)
        self.labelled_grid = Grid.of_pictures(self.recipe.bits)
        self.noun = self.labelled_grid.noun
        self._indexes: dict[int, Index] = {}

    @cached_property
    def survey(self) -> Survey:
        return Survey.of_pictures(self.catalog.contents, self.catalog.item_files, self._census)

    @property
    def twins(self) -> Twins:
        return self._hashes.twins

    def histogram(self, answers: Mapping[Pair, Answer], *, th: int | None = None) -> Histogram:
        counts, exact_within, _ = self._census
        labelled = count_labelled(answers.values(), self.entries(answers)[0], size=counts.size)
        pictures, provenance = len(self.catalog.items), describe_sources(answers.values())
        return Histogram(self.recipe.name, pictures, counts, exact_within, *labelled, provenance)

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
        """The matches between different sets of `twins`."""
        for block in self._hashes.between_sets(rule.th):
            yield block[:, :2].copy(), block[:, 2:]

    def match(self, rule: Rule, item: int, others: NDArray[np.int64]) -> Found:
        return Found(*kernels.near_one(self._hashes.words, item, others, rule.th))

    def lookup(self, rule: Rule, new: Fingerprint) -> Found:
        assert new.hash is not None
        if (th := rule.th) not in self._indexes:
            self._indexes = {th: Index(self._hashes.words, th, batch=1, searches=EXPECTED_LOOKUPS)}
        rows = np.concatenate(list(self._indexes[th].near(to_words([new.hash]))))
        return Found(rows[:, 1].astype(np.int64), rows[:, 2:])

    @cached_property
    def _hashes(self) -> Hashes:
        words = to_words(list(self.catalog.items.values()))
        return Hashes(words, bits=self.recipe.bits, crew=self._crew)

    @cached_property
    def _census(self) -> Census:
        return take_census(self._hashes, most=self.recipe.most_th)

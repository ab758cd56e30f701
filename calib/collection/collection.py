"""A library's files of one kind at one time, under one form of rule."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import repeat
from operator import add
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from calib.collection.descriptors import Descriptors
from calib.collection.fits import Fits
from calib.collection.imported_media import unchanged_media
from calib.collection.keep_priority import KeepOrder
from calib.core.arrays import Numbers
from calib.core.media.kinds import NOUNS, Kind
from calib.core.metrics.pictures import ImageMetric
from calib.core.metrics.settings import Direction, Setting
from calib.core.recipes.registry import DEFAULTS_FOR_SCANS, recipe_named
from calib.core.rules.matcher import Matcher
from calib.core.rules.rule import Rule
from calib.core.verifiers.frames.verifier import FrameVerifier
from calib.core.verifiers.pixels.comparison import comparisons_name
from calib.core.verifiers.pixels.similarity import Weights
from calib.core.verifiers.pixels.verifier import PixelVerifier
from calib.errors import NotApplicable
from calib.execution.executor import LOCAL, Executor
from calib.labelling.labels import Answer
from calib.labelling.slips import Slip, find_slips
from calib.search.cache import NO_CACHE, CacheEntry
from calib.search.clustering import Followers, couples_and_rest, hash_followers, leader_clustering
from calib.search.image.index import ImageIndex
from calib.search.image.patch_proposer import PatchProposer
from calib.search.image.pixel_comparisons import PixelComparisons
from calib.search.image.proposals import Proposals
from calib.search.image.verified import VerifiedIndex
from calib.search.protocols import Fingerprints, Pair, PairIndex
from calib.search.video.index import VideoIndex
from calib.stats.draws import Inventory
from calib.stats.sampling_frame import SamplingFrame
from calib.store.catalog import Catalog, read_catalog
from calib.store.changes import is_live
from calib.store.fits import Fit
from calib.store.label_store import StoredLabels
from calib.store.samples import has_draws
from calib.store.updates import read_fingerprinted
from calib.text.commands import option
from calib.text.progress import progress

# Raise it with any change to how fingerprints compare, so that the cached comparisons go unused.
_METHOD = "comparisons 2"
# The search for any candidate at all begins among so many files.
_FIRST_TRY = 250
# A smaller frame is worked out from its pairs sooner than it is looked up.
FEWEST_FRAMED = 500
# The default recipe widens a recall if it has this share of the videos. Later ones may lack it.
NEARLY_ALL = 0.9
# No scan completes an imported library whose files are partly gone, so there this share will do.
_MOST = 0.5


class Collection:
    """Whatever differs between the kinds and forms of rule lies behind `matcher` and `index`.

    With `weights`, pictures are under a verified rule, which `patches` may propose for. `plain`
    is then the same files under the hash alone, and holds all that does not depend on the weights.
    Its own `patches` say how the library was scanned.
    """

    def __init__(
        self,
        catalog: Catalog,
        kind: Kind,
        direction: Direction,
        executor: Executor,
        *,
        cached: bool = True,
        weights: Weights | None = None,
        patches: bool | None = None,
        plain: "Collection | None" = None,
    ) -> None:
        self.kind = kind
        self.noun = NOUNS[kind]
        self.direction = direction
        self.executor = executor
        self.weights = weights
        self.plain = plain or self
        self.catalog: Catalog = plain.catalog if plain else catalog.of_kind(kind)
        self.keep_order: KeepOrder = plain.keep_order if plain else KeepOrder(self.catalog)
        self.library = catalog.database.name
        self.between = catalog.between
        self.recipe = catalog.recipes[kind]
        self.metric = self.recipe.metric
        is_scanned_so = catalog.settings.patches and self.takes_verifier
        self.patches = is_scanned_so if patches is None else patches
        self.matcher = Matcher.of(self.metric, direction, weights, patches=self.patches)
        self.customary = Rule.customary(self.recipe)
        self.signature = catalog.signatures.get(self.recipe.name) or None
        self._of_all_kinds = catalog
        self._verified: dict[tuple[Weights, bool], Collection] = {}
        self._proposals: dict[bool, Proposals] = {}
        cache_name = self.catalog.scoped(f"{_METHOD} {self.recipe.name}")
        self._cache = CacheEntry(catalog.database.cache, cache_name) if cached else NO_CACHE

    def under(self, weights: Weights | None, patches: bool | None = None) -> "Collection":
        """The same files under the verified rule with these weights, or under the hash alone.

        That rule has patches if the library was scanned with them, unless `patches` says otherwise.
        """
        plain = self.plain
        if weights is None:
            return plain
        patches = plain.patches if patches is None else patches
        if (weights, patches) not in plain._verified:
            plain._verified[weights, patches] = Collection(
                self._of_all_kinds,
                self.kind,
                self.direction,
                self.executor,
                cached=False,  # it uses the cache of `plain`
                weights=weights,
                patches=patches,
                plain=plain,
            )
        return plain._verified[weights, patches]

    @property
    def command_options(self) -> dict[str, Any]:
        """The options that name this collection in a suggested command."""
        options: dict[str, Any] = {}
        if self.kind != self._of_all_kinds.default_kind:
            options["kind"] = self.kind
        if self.direction is not Direction.LARGER:
            options["direction"] = str(self.direction)
        if self.between and self.between != self.catalog.settings.selection.between:
            options["between"] = self.between.names
        return options

    @property
    def missing_order(self) -> str:
        """Why its direction cannot tell the newer of two files. Empty if it can, or need not."""
        if not (cause := self._cause_of_missing_order):
            return ""
        way_on = "Restore the files' modification times and scan again"
        if self.catalog.settings.imported:
            way_on = "Import a table of frames with a `date` column"
        return (
            f"The direction newer needs to know which of two {self.noun} is the newer, and "
            f"{cause}. {way_on}, or give {option('direction', 'larger')}."
        )

    def require_order(self) -> None:
        if self.missing_order:
            raise NotApplicable(self.missing_order)

    @property
    def takes_verifier(self) -> bool:
        """Whether it is of scanned pictures, by one of calib's own recipes."""
        return self.recipe.takes_verifier and not self.catalog.settings.imported

    @property
    def sample(self) -> str:
        """What the store calls its sample."""
        return self.catalog.scoped(self.unscoped_sample)

    @property
    def unscoped_sample(self) -> str:
        """That name without any limit. A verifier decides each pair's stratum."""
        verifier = self.matcher.verifier
        return f"{self.recipe.name} {verifier.key}" if verifier else self.recipe.name

    @cached_property
    def wider(self) -> "Collection | None":
        """Its files by the default recipe, if they have been scanned with that beside their own.

        That is for videos without patches and for imported pictures. Scanned ones take `patches`.
        """
        default = recipe_named(DEFAULTS_FOR_SCANS[self.kind])
        imported = self.catalog.settings.imported
        if self.metric.options.patches or (default.patches and not imported):
            return None
        contents = self.catalog.paths
        known = unchanged_media(self.catalog) if imported else contents
        if not known:
            return None
        scanned = read_fingerprinted(self.catalog.database, default.name).intersection(known)
        if not scanned or len(scanned) < (_MOST if imported else NEARLY_ALL) * len(contents):
            return None
        catalog = read_catalog(self.catalog.database, default).only(scanned)
        catalog = catalog.limited(self.between) if self.between else catalog
        wider = Collection(
            catalog, self.kind, Direction.LARGER, self.executor, patches=default.patches
        )
        return wider if len(wider.catalog.items) > 1 else None

    @cached_property
    def descriptors(self) -> Descriptors:
        """What a verifier of pixels needs of each file."""
        if self.plain is not self:
            return self.plain.descriptors
        return Descriptors(self.catalog, self.recipe, self.executor)

    @property
    def proposals(self) -> Proposals:
        """The pairs of pictures that its proposers name, with their compared pixels."""
        plain = self.plain
        if self.patches not in plain._proposals:
            plain._proposals[self.patches] = Proposals(
                cast(ImageMetric, self.metric),
                self._fingerprints(),
                hashes=cast(ImageIndex, plain.index),
                patches=plain._patch_proposer() if self.patches else None,
                pixels=plain._pixels,
            )
        return plain._proposals[self.patches]

    @property
    def fits(self) -> Fits:
        """The weights that were fitted for its pictures."""
        return Fits(self.catalog, replace(self.recipe, patches=self.patches), self.proposals)

    @property
    def fit(self) -> Fit | None:
        """The stored fit that gave its weights, if there is one."""
        return self.fits.having(self.weights) if self.weights else None

    @cached_property
    def index(self) -> PairIndex:
        """The search that suits its rule."""
        self.require_order()
        verifier = self.matcher.verifier
        if isinstance(verifier, PixelVerifier):
            radius = partial(self.fits.radius_of, verifier.weights)
            return VerifiedIndex(verifier, self.catalog.contents, self.proposals, radius)
        if isinstance(verifier, FrameVerifier):
            held = self._fingerprints()
            return VideoIndex(verifier, held, self.descriptors, self._cache, self.executor)
        metric = cast(ImageMetric, self.metric)
        return ImageIndex(metric, self._fingerprints(), self._cache, self.executor)

    @cached_property
    def frame(self) -> SamplingFrame:
        """The pairs that its sample is drawn from."""
        catalog = self.catalog
        cache = self.plain._cache if len(catalog.items) >= FEWEST_FRAMED else NO_CACHE
        if self.weights:
            cache = cache.part("verified")
        with progress("Comparing"):
            return SamplingFrame(
                catalog.contents, catalog.item_files, self.index, self.links, cache=cache
            )

    @cached_property
    def inventory(self) -> Inventory:
        """Its items, each with a checksum of whatever decides that item's pairs."""
        self.require_order()
        marks: Iterable[int] | None = self._dates() if self.direction is Direction.NEWER else None
        if self.between and self._sides is not None:
            # A file that changes sides has other pairs. Which folder comes first changes nothing.
            sides = self._sides if self.between.first < self.between.second else -self._sides % 3
            marks = map(add, (sides % 3).tolist(), marks or repeat(0))
        return Inventory.of(self.catalog.contents, self.catalog.items.values(), marks)

    @cached_property
    def has_candidates(self) -> bool:
        """Whether there is any pair to sample. In a large library, a few of its files show that."""
        files, scale = self.catalog.files, self.metric.scale
        shuffled = np.random.default_rng(0).permutation(files.item_rows)
        smallest_radius = min(scale.customary, scale.radii[0], self.recipe.most_th)
        at = self.customary.setting._replace(th=scale.ths(smallest_radius)[-1])
        size = _FIRST_TRY
        while 16 * size <= shuffled.size and not (self.weights or "frame" in vars(self)):
            some = replace(self.catalog, files=files.take(np.sort(shuffled[:size])))
            index = Collection(some, self.kind, self.direction, LOCAL, cached=False).index
            if len(index.equal.within) or any(len(pairs) for pairs, _ in index.matches(at)):
                return True
            size *= 4
        return bool(self.frame.strata.sizes.size)

    @property
    def is_sampled(self) -> bool:
        """Whether any pair has been drawn for its own sample."""
        return has_draws(self.catalog.database, self.sample)

    @property
    def has_any_sample(self) -> bool:
        """Whether pairs have been drawn for its plain rule, or for a verified one."""
        fits = self.fits.stored().values() if self.takes_verifier else ()
        return self.plain.is_sampled or any(self.under(fit.weights).is_sampled for fit in fits)

    def answers(self) -> dict[Pair, Answer]:
        """The labels of its pairs, as the store has them now."""
        return self.catalog.among(StoredLabels(self.catalog.database).answers())

    def replaced(self) -> dict[Pair, Answer]:
        """The labels that an import has disagreed with, until someone answers again."""
        return self.catalog.among(StoredLabels(self.catalog.database).replaced())

    def slips(self) -> list[Slip]:
        """The answers that contradict others, or that surprise for how alike their pair is."""
        answers = self.answers()
        if self.matcher.verifier:
            dissimilarity = self.index.entries(answers).sum(axis=0)  # the settings that miss each
        else:
            dissimilarity = self.index.measure(answers)
        in_bits = not (self.matcher.verifier or self.metric.scale.quantity)
        wording = "{:g} bits apart" if in_bits else "this alike"
        return find_slips(
            answers, replaced=self.replaced(), distances=dissimilarity, distance_format=wording
        )

    def follow_leaders(
        self,
        at: Setting,
        ranked: Numbers,
        component: NDArray[np.int32],
        apart: Sequence[tuple[int, int]] = (),
    ) -> Followers:
        """Put the `ranked` items under leaders. No pair that is `apart` shares one."""
        quick = Followers(np.empty((0, 2), np.int64), [])
        if (words := self.index.plain_hashes) is not None:
            divided = [component[a] for a, b in apart if component[a] == component[b]]
            is_divided = np.isin(component[ranked], divided)
            quick = hash_followers(words, ranked[~is_divided], component, at.th)
            ranked = ranked[is_divided]
        if not ranked.size:
            return quick
        match = partial(self.index.neighbours, at=at)
        identical = next(iter(self.matcher.measures.values()))
        with progress("Grouping"):
            ties = leader_clustering(
                ranked.tolist(), component.tolist(), match, identical=identical, apart=apart
            )
        pairs = np.array([(item, leader) for item, (leader, _) in ties.items()], np.int64)
        return Followers(
            pairs=np.vstack([quick.pairs, pairs.reshape(-1, 2)]),
            measures=quick.measures + [measures for _, measures in ties.values()],
        )

    def links(self, at: Setting, component: NDArray[np.int32]) -> Numbers:
        """The (i, j) rows that tie a file to its representative, in groups built without labels."""
        # Two files that match only each other are linked, whichever of them leads.
        couples, items = couples_and_rest(component)
        ranked = self.keep_order.ranked(items, component[items])[0]
        others = self.follow_leaders(at, ranked, component).pairs
        return np.sort(np.vstack([couples, others]), axis=1)

    @cached_property
    def _pixels(self) -> PixelComparisons:
        # A pair's pixels compare alike whatever limit the library has, so the name has no scope.
        cache = self._cache._replace(name=comparisons_name(self.recipe.name, self.signature))
        contents, options = self.catalog.contents, self.metric.options
        return PixelComparisons(contents, self.descriptors, options, cache, self.executor)

    def _patch_proposer(self) -> PatchProposer:
        cache = self._cache.part(f"patches {comparisons_name(self.recipe.name, self.signature)}")
        return PatchProposer(self.catalog.contents, self.descriptors, cache, self.executor)

    def _fingerprints(self) -> Fingerprints:
        return Fingerprints(self.catalog.items, self._dates(), self.recipe.most_th, self._sides)

    @cached_property
    def _cause_of_missing_order(self) -> str:
        if self.direction is not Direction.NEWER:
            return ""
        dates = list(self._dates())
        # Where files are added, those that were imported without a date count as the oldest.
        if self.catalog.settings.imported and 0 in dates and not is_live(self.catalog.database):
            return f"{self.catalog.name(self.catalog.contents[dates.index(0)])} has no date"
        if len(dates) > 1 and len(set(dates)) == 1:
            return f"all the {self.noun} have the same date"
        return ""

    @cached_property
    def _sides(self) -> Numbers | None:
        """For each item, the folders of `between` that it lies under."""
        if not self.between:
            return None
        items = self.catalog.items
        return np.fromiter(map(self.catalog.sides.get, items), np.int64, len(items))

    def _dates(self) -> Iterator[int]:
        catalog = self.catalog
        return (catalog.oldest[content].mtime_ns for content in catalog.items)

"""Labels libraries whose truth is known, with calib's own labelling and tuning code."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import calib
from benchmarks.memory_store import MemoryStore
from benchmarks.truths import read_groups
from calib.calibration.tuning.decision import decide
from calib.calibration.tuning.task import SamplingTask
from calib.collection.collection import Collection
from calib.collection.snapshot import Snapshot
from calib.core.byte_strings import ByteStrings
from calib.core.media.kinds import RECIPE_OPTIONS
from calib.core.recipes.registry import recipe_named
from calib.core.rules.target import Target
from calib.labelling.labels import Answer, Label, Source
from calib.labelling.session import Session
from calib.labelling.stored_sample import StoredSample
from calib.search.grid import Grid
from calib.search.protocols import Pair
from calib.search.strata import Strata, video_names
from calib.stats.certify import certify
from calib.stats.estimates import Curve, Estimate, estimate
from calib.stats.file_precision import FilePrecision
from calib.stats.links import Links
from calib.stats.pair_ranks import item_keys
from calib.stats.sampling import BottomK
from calib.store.catalog import Catalog, read_catalog
from calib.store.database import Database


@dataclass(eq=False)
class Known:
    """A library with its truth: items of one group are duplicates.

    `linked` has each setting's links. Without it, no two pairs share an item, so each is a link.
    `link_limits` has the most links of each setting, as its sampling frame gives them.
    """

    contents: Sequence[bytes]
    groups: NDArray[np.int64]
    strata: Strata
    near: NDArray[np.int32]
    hashes: Sequence[bytes] = ()
    bits: int = 64
    linked: Sequence[NDArray[np.int64]] = ()
    catalog: Catalog | None = None
    link_limits: NDArray[np.int64] | None = None

    def __getstate__(self) -> dict[str, object]:
        """The catalog has an open store, so it does not go to other processes."""
        return vars(self) | {"catalog": None}

    @classmethod
    def scan(cls, folder: Path, recipe: str, *, work: Path | None = None) -> "Known":
        """Scans `folder/media` for the hash alone. The paths in `truth.csv` start with media/.

        Its store is gone afterwards, unless there is a `work` folder to keep it in.
        """
        kind = recipe_named(recipe).kind
        option = RECIPE_OPTIONS[kind]
        with tempfile.TemporaryDirectory() as scratch:
            store = Path(work or scratch, "store.sqlite")
            calib.scan(folder / "media", store=store, progress=False, **{option: recipe})
            collection = Snapshot(read_catalog(Database(store))).one(kind)
        truth = read_groups(folder)
        catalog = collection.catalog
        names = [truth[catalog.name(content)] for content in catalog.items]
        groups = np.unique(names, return_inverse=True)[1]
        return cls.of(collection, groups)

    @classmethod
    def of(cls, collection: Collection, groups: NDArray[np.int64]) -> "Known":
        """The pairs of a collection, whose item i belongs to `groups[i]`."""
        frame = collection.frame
        rows = np.concatenate(list(frame.near))
        *ends, row = frame.equal.expand(rows)
        near = np.column_stack([*ends, rows[row, 2]]).astype(np.int32)
        return cls(
            contents=frame.contents,
            groups=groups,
            strata=frame.strata,
            near=near,
            hashes=list(collection.catalog.items.values()),
            bits=collection.metric.bits,
            linked=list(map(frame.links, range(len(frame.strata.grid.settings)))),
            catalog=collection.catalog,
            link_limits=frame.most_links,
        )

    @classmethod
    def built(cls, bands: Mapping[int, tuple[int, int]], *, bits: int = 64) -> "Known":
        """Makes up a library. `bands` maps a distance to its numbers of true and false pairs."""
        distances = np.repeat(list(bands), [sum(sizes) for sizes in bands.values()])
        true = np.concatenate([np.repeat([True, False], sizes) for sizes in bands.values()])
        strata = Strata.of_pictures(np.bincount(distances, minlength=bits + 1), radius=max(bands))
        return cls._apart(strata, distances, true)

    @classmethod
    def built_videos(cls, similarity: NDArray[np.float64], true: NDArray[np.bool_]) -> "Known":
        """Makes up a library of videos. `similarity[pair, step]` runs along the grid's `ths`."""
        grid = Grid.of_videos(64)
        near = similarity[:, -1] >= grid.cutoffs[0]
        strata, cells = Strata.of_videos(grid, video_names(grid.entries(similarity[near])))
        return cls._apart(strata, cells, true[near])

    @classmethod
    def _apart(cls, strata: Strata, cells: NDArray[np.int64], true: NDArray[np.bool_]) -> "Known":
        """Makes up a library in which no two pairs share an item."""
        groups = np.arange(2 * cells.size)
        near = np.column_stack([groups.reshape(-1, 2), cells]).astype(np.int32)
        groups[1::2] -= true
        contents = [item.to_bytes(4) for item in range(groups.size)]
        return cls(contents, groups, strata=strata, near=near)

    def sample_of_groups(self, share: float, rng: np.random.Generator) -> "Known":
        """A smaller library, which has that share of the groups."""
        names = np.unique(self.groups)
        chosen = rng.choice(names, round(share * names.size), replace=False)
        kept = np.flatnonzero(np.isin(self.groups, chosen))
        catalog = self.catalog.only({self.contents[item] for item in kept})
        return Known.of(Snapshot(catalog).one("image"), self.groups[kept])

    @cached_property
    def content_column(self) -> ByteStrings[bytes]:
        return ByteStrings.of(self.contents)

    @cached_property
    def most_links(self) -> NDArray[np.int64]:
        return self.pairs if self.link_limits is None else self.link_limits

    def links(self, setting: int) -> NDArray[np.int64]:
        if self.linked:
            return self.linked[setting]
        return self.near[self.strata.matches[setting, self.near[:, 2]], :2].astype(np.int64)

    @cached_property
    def pairs(self) -> NDArray[np.int64]:
        """Pairs matched at each setting."""
        return self.strata.matches @ self.strata.counts

    @cached_property
    def found(self) -> NDArray[np.int64]:
        """True pairs matched at each setting."""
        true = self.groups[self.near[:, 0]] == self.groups[self.near[:, 1]]
        cells = self.strata.counts.size
        return self.strata.matches @ np.bincount(self.near[true, 2], minlength=cells)

    @cached_property
    def precision(self) -> NDArray[np.float64]:
        with np.errstate(invalid="ignore"):
            return self.found / self.pairs

    @cached_property
    def file_precision(self) -> NDArray[np.float64]:
        ends = [self.groups[self.links(setting)] for setting in range(self.pairs.size)]
        return np.array([np.mean(e[:, 0] == e[:, 1]) if e.size else np.nan for e in ends])

    def meets(self, target: float) -> NDArray[np.bool_]:
        """The settings that meet a precision, both for pairs and for files."""
        return np.minimum(self.precision, self.file_precision) >= target - 1e-12

    @cached_property
    def recall(self) -> NDArray[np.float64]:
        with np.errstate(invalid="ignore"):
            return self.found / self.found.max()

    def misses(self, setting: int | None, target: float) -> bool:
        """Whether a certificate for that setting would be wrong."""
        if setting is None:
            return False
        # Libraries are only followed out to the radius, where none meets a target.
        return setting >= self.pairs.size or not self.meets(target)[setting]

    def share_of_best(self, setting: int | None, target: float) -> float:
        """Recall, as a share of the best that meets the target. A miss, or no answer, scores 0."""
        best = self.found[self.meets(target)].max(initial=0)
        if not best:
            return np.nan
        return 0 if setting is None or self.misses(setting, target) else self.found[setting] / best

    def start(
        self,
        target: Target | float,
        seed: int,
        *,
        keep_going: bool = False,
        store: MemoryStore | None = None,
    ) -> Session[SamplingTask]:
        """Opens a labelling session. A `target` that is a number is a precision."""
        keys = item_keys(self.contents, seed=seed)
        held = store or MemoryStore()
        bottom_k = BottomK.gather([self.near], keys, self.strata)
        links = Links(self.links, keys, most=self.most_links)
        wanted = target if isinstance(target, Target) else Target.of(precision=target)

        def open_task(answers: Mapping[Pair, Answer]) -> SamplingTask:
            stored = StoredSample(self.content_column, bottom_k, links, draws=held.draws)
            return SamplingTask(stored, answers, wanted)

        return Session(held, open_task, source=Source.TRUTH, keep_going=keep_going)

    def answer(self, session: Session[SamplingTask], count: int) -> None:
        for _ in range(count):
            if session.question is None:
                return
            session.answer(Label.SAME if self.same(session.question) else Label.DIFFERENT)

    def same(self, pair: Pair) -> bool:
        return self._group_of[pair[0]] == self._group_of[pair[1]]

    @cached_property
    def _group_of(self) -> dict[bytes, int]:
        return dict(zip(self.contents, self.groups.tolist(), strict=True))


@dataclass(frozen=True)
class Run:
    """One simulated labelling.

    `looks` are the certificates seen every 10 labels. The other tables are by budget.
    """

    chosen: dict[int, int | None]
    curves: dict[int, Curve]
    files: dict[int, Estimate]
    looks: list[int]
    labels: int


def simulate(
    known: Known,
    target: float,
    seed: int,
    *,
    budgets: Sequence[int],
    keep_going: bool = False,
    only_looks: bool = False,
) -> Run:
    """Labels up to the last budget. With `only_looks`, it estimates nothing at the budgets."""
    session = known.start(target, seed, keep_going=keep_going)
    sample = session.task.sample
    wanted = Target.of(precision=target)
    chosen = {}
    curves = {}
    files = {}
    looks = []
    for spent in range(10, max(budgets) + 1, 10):
        known.answer(session, 10)
        if (best := certify(sample, precision=target).best) is not None:
            looks.append(int(known.strata.candidates[best]))
        if spent in budgets and not only_looks:
            curves[spent] = estimate(sample)
            by_file = FilePrecision(sample)
            chosen[spent] = decide(curves[spent], by_file, wanted).setting
            files[spent] = by_file.at(*range(known.pairs.size)).precision
    return Run(chosen, curves, files=files, looks=looks, labels=session.progress.labels)


def coverage(estimates: Sequence[Estimate], truth: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each setting where the true rate exists, how often the interval held it."""
    held = [(rate.low - 1e-9 <= truth) & (truth <= rate.high + 1e-9) for rate in estimates]
    return np.mean(held, axis=0)[np.isfinite(truth)]

"""The entry object. It coordinates the other modules and computes nothing itself."""

from __future__ import annotations

import html
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack, overload

import pandas as pd

from calib import ingest
from calib.calibration.advice import decide, decide_labelled, require_sampled
from calib.calibration.estimates import estimate
from calib.calibration.labelled import count_labelled, sweep_labelled
from calib.calibration.labelling import Labelling, Progress, SecondLook, Sitting, pair_at, restore
from calib.calibration.labels import Answer, Pair, Source, describe_sources
from calib.calibration.slips import Slip, find_slips
from calib.calibration.spread import measure_spread
from calib.calibration.survey import Survey
from calib.calibration.targets import Target
from calib.config import Config, load_config
from calib.errors import BadInput, NotEnoughLabels, StoreError, warn
from calib.fingerprints.scan import DEFAULT_TIMEOUT
from calib.media.images import preview
from calib.media.walk import printable
from calib.pairs.compare import NearPairs
from calib.pairs.histogram import Histogram
from calib.pairs.matches import list_matches
from calib.storage import tables
from calib.storage.catalog import Catalog, read_catalog
from calib.storage.database import Database
from calib.storage.journal import StoredJournal
from calib.storage.workspace import PathLike, Workspace, absolute, mark_as_output, write_text
from calib.tuning import Tuning

if TYPE_CHECKING:
    from calib.views.labeller import Labeller

Oracle = Callable[[str, str], bool]
DEFAULT_BUDGET = 200


class TargetOptions(TypedDict, total=False):
    """At most one of the first five; the default is a precision floor of 0.95."""

    precision: float | None
    preset: str | None
    recall: float | None
    f_beta: float | None
    knee: bool
    similar_is_same: bool


def scan(
    folder: PathLike,
    *,
    recipe: str | None = None,
    store: PathLike | None = None,
    workers: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    progress: bool = True,
) -> Library:
    """Fingerprints what is new or changed under `folder`. `timeout` is in seconds per file."""
    database, summary = ingest.scan_folder(
        folder, store=store, recipe=recipe, workers=workers, timeout=timeout, progress=progress
    )
    return Library(database, summary)


def from_hashes(
    table: PathLike,
    *,
    recipe: str | None = None,
    store: PathLike | None = None,
    root: PathLike | None = None,
) -> Library:
    """A library from a `path,hash` table. Its pictures lie under `root`, or beside it."""
    return Library(ingest.import_hashes(table, store=store, recipe=recipe, root=root))


def open(store: PathLike | None = None) -> Library:
    """The library in the file `store`, or the only one in the working folder."""
    return Library(Database(Workspace.current().only_store() if store is None else absolute(store)))


class Library:
    """A set of pictures with their hashes and labels. It follows changes that others make."""

    def __init__(self, database: Database, last_scan: ingest.ScanSummary | None = None) -> None:
        self._database = database
        self._snapshot = _Snapshot(read_catalog(database))
        self.last_scan = last_scan
        self.store = database.path
        self.name = database.path.stem
        self.reports = Workspace.current().reports(self.name)
        self.config_path = self.reports / "config.toml"
        self.report_path = self.reports / "report.html"

    @property
    def root(self) -> Path:
        return self._database.settings().root

    @property
    def recipe(self) -> str:
        return self._database.settings().recipe

    @property
    def is_sample(self) -> bool:
        return self._database.settings().sample

    @property
    def summary(self) -> str:
        return f"{self.name}: {self._current().catalog.summary}"

    def files(self) -> pd.DataFrame:
        """Every file, with its status, the reason for it, and its hash in hex."""
        catalog = self._current().catalog
        digits = catalog.recipe.hex_digits
        rows = [(*file[:4], file.hash and file.hash.hex()[-digits:]) for file in catalog.files]
        return _frame(rows, "path", "kind", "status", "reason", "hash")

    def histogram(self) -> Histogram:
        """The exact number of pairs at each distance. Byte-identical files count once."""
        snapshot = self._comparable()
        catalog, answers = snapshot.catalog, self._answers(snapshot.catalog)
        same, different = count_labelled(answers, catalog.distance, bits=catalog.recipe.bits)
        counts, provenance = snapshot.survey.counts, describe_sources(answers.values())
        return Histogram(
            catalog.recipe.name, len(catalog.items), counts, same, different, provenance
        )

    @overload
    def label(
        self,
        *,
        oracle: None = None,
        budget: int | None = None,
        seed: int | None = None,
        keep_going: bool = False,
        **target: Unpack[TargetOptions],
    ) -> Labeller: ...

    @overload
    def label(
        self,
        *,
        oracle: Oracle,
        budget: int | None = None,
        seed: int | None = None,
        keep_going: bool = False,
        **target: Unpack[TargetOptions],
    ) -> Progress: ...

    def label(
        self,
        *,
        oracle: Oracle | None = None,
        budget: int | None = None,
        seed: int | None = None,
        keep_going: bool = False,
        **target: Unpack[TargetOptions],
    ) -> Labeller | Progress:
        """Asks about the pairs that best serve the target, until the answer is settled.

        Returns the widget; or, given `oracle(path_a, path_b) -> bool`, asks that instead.
        `budget` caps the new questions of this call (200 for an oracle). The first `seed` that a
        library is labelled with stays its seed. `keep_going` asks on after the answer is settled.
        """
        if budget is not None and budget < 0:
            raise BadInput(f"A budget of {budget} questions is below zero. Try {DEFAULT_BUDGET}.")
        wanted, snapshot, journal = self._before_labelling(seed, target)
        source = Source.PERSON
        if oracle is not None:
            source = Source.CONSTRUCTION if self.is_sample else Source.TRUTH
            budget = DEFAULT_BUDGET if budget is None else budget
        sitting = Labelling(
            snapshot.survey.pool(journal.seed),
            snapshot.survey.contents,
            journal,
            target=wanted,
            source=source,
            budget=budget,
            keep_going=keep_going,
        )
        if oracle is None:
            return _labeller(sitting, snapshot.catalog)
        return sitting.ask(lambda pair: oracle(*map(snapshot.catalog.name, pair)))

    def check_label(self, *, seed: int | None = None, **target: Unpack[TargetOptions]) -> None:
        """Raises whatever `label` would refuse these options with, without comparing any pairs."""
        self._before_labelling(seed, target)

    def truth(self, table: PathLike) -> Oracle:
        """An oracle for `label` that answers from a `path,group` table."""
        return tables.read_truth(absolute(table), self._comparable().catalog)

    def labels(self) -> pd.DataFrame:
        """The labels of pairs whose files are in the library."""
        catalog = self._current().catalog
        rows = [
            (*catalog.names(pair), label.value, catalog.distance(*pair), source.value)
            for pair, (label, source) in self._answers(catalog).items()
        ]
        return _frame(rows, "a", "b", "label", "distance", "source")

    def export_labels(self, table: PathLike) -> int:
        """Writes an `a,b,label` table and returns the number of labels in it."""
        catalog = self._current().catalog
        answers = self._answers(catalog)
        write_text(table, tables.labels_csv(answers, catalog))
        if absent := len(self._journal().answers()) - len(answers):
            warn(f"{absent:,} labels are about files that are gone; they stay in {self.store}.")
        return len(answers)

    def import_labels(self, table: PathLike) -> int:
        """Reads an `a,b,label` table, all or nothing, and returns the number of pairs in it."""
        answers = tables.read_labels(absolute(table), self._finished().catalog)
        journal = self._journal()
        held = {pair: answer.label for pair, answer in journal.answers().items()}
        new = {
            pair: answer for pair, answer in answers.items() if held.get(pair) is not answer.label
        }
        journal.record(new, {})
        if replaced := len(new.keys() & held.keys()):
            warn(f"{table} changed {replaced:,} of the labels that the library already had.")
        return len(answers)

    def slips(self) -> pd.DataFrame:
        """The answers that most contradict each other or their distance, likeliest slip first."""
        catalog = self._finished().catalog
        rows = [
            (*catalog.names(slip.pair), slip.label.value, catalog.distance(*slip.pair), slip.reason)
            for slip in self._slips(catalog)
        ]
        return _frame(rows, "a", "b", "label", "distance", "reason")

    def recheck(self) -> Labeller:
        """The labelling widget, asking again about the pairs that `slips` lists."""
        catalog = self._finished().catalog
        pairs = [slip.pair for slip in self._slips(catalog)]
        return _labeller(SecondLook(pairs, self._journal()), catalog)

    def tune(self, *, labelled: bool = False, **target: Unpack[TargetOptions]) -> Tuning:
        """Sweeps every threshold and recommends one, for the whole library.

        With `labelled`, sweeps just the labelled pairs, unweighted.
        """
        wanted = Target.of(**target)
        return self._tune_labelled(wanted) if labelled else self._tune_library(wanted)

    def export(
        self, *, th: int | None = None, labelled: bool = False, **target: Unpack[TargetOptions]
    ) -> Path:
        """Writes `reports/NAME/config.toml` for the recommended threshold, or for `th`."""
        catalog = self._finished().catalog
        if th is not None and not labelled and not self._journal().reach():
            config = Config(catalog.recipe.name, th, evidence={"labels": 0})
        else:
            config = self.tune(labelled=labelled, **target).config(th)
        mark_as_output(self.reports)
        return config.save(self.config_path)

    def pairs(
        self, *, th: int | None = None, config: Config | PathLike | None = None
    ) -> pd.DataFrame:
        """Every matching pair of files, by `th`, else by `config`, else by the exported config."""
        snapshot = self._finished()
        catalog, survey = snapshot.catalog, snapshot.survey
        if config is None and th is None:
            config = self.config_path
            if not config.exists():
                raise BadInput("There is no threshold yet. Give --th N, or run `calib export`.")
        if config is not None:
            rule = config if isinstance(config, Config) else load_config(config)
            rule.require_recipe(catalog.recipe.name)
            th = rule.th if th is None else th
        assert th is not None
        catalog.recipe.check_th(th)
        paths = [catalog.paths[content] for content in survey.contents]
        rows = list_matches(NearPairs(survey.words, radius=th), paths, catalog.copies)
        return _frame(rows, "a", "b", "distance", "exact")

    def report(self, *, labelled: bool = False, **target: Unpack[TargetOptions]) -> Path:
        """Writes `reports/NAME/report.html`, one page that needs no other file."""
        from calib.views.report import render_report

        tuning: Tuning | str
        try:
            tuning = self.tune(labelled=labelled, **target)
        except NotEnoughLabels as error:
            tuning = str(error)
        page = render_report(self.name, self._current().catalog, self.histogram(), tuning)
        mark_as_output(self.reports)
        return write_text(self.report_path, page)

    def __repr__(self) -> str:
        return f"<Library {self.summary}>"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(printable(self.summary))}</p>"

    def _before_labelling(
        self, seed: int | None, target: TargetOptions
    ) -> tuple[Target, _Snapshot, StoredJournal]:
        return Target.of(**target), self._comparable(), self._journal(seed)

    def _tune_library(self, target: Target) -> Tuning:
        snapshot, journal = self._comparable(), self._journal()
        catalog, survey = snapshot.catalog, snapshot.survey
        answers, reach, pool = journal.answers(), journal.reach(), survey.pool(journal.seed)
        if pool.sizes.size and not reach:
            require_sampled(answers)
        sample = restore(pool, survey.contents, answers, reach, target)
        used = [answers[pair_at(pool, survey.contents, row)] for row in sample.answered()]
        rates = estimate(sample)
        decision = decide(sample, rates, target, recipe=catalog.recipe.name)
        spread = measure_spread(sample, survey, flat_copies=catalog.flat_copies)
        return Tuning.of(decision, rates, spread, target=target, catalog=catalog, answers=used)

    def _tune_labelled(self, target: Target) -> Tuning:
        catalog = self._finished().catalog
        if not (answers := self._answers(catalog)):
            raise NotEnoughLabels(
                "There are no labelled pairs to sweep. Bring yours with "
                "`calib labels import FILE`, or run `calib label`."
            )
        rates = sweep_labelled(answers, catalog.distance, target, bits=catalog.recipe.bits)
        decision = decide_labelled(rates, target, labels=len(answers))
        used = list(answers.values())
        return Tuning.of(decision, rates, None, target=target, catalog=catalog, answers=used)

    def _slips(self, catalog: Catalog) -> list[Slip]:
        labels = {pair: answer.label for pair, answer in self._answers(catalog).items()}
        return find_slips(labels, {pair: catalog.distance(*pair) for pair in labels})

    def _answers(self, catalog: Catalog) -> dict[Pair, Answer]:
        answers, present = self._journal().answers(), catalog.paths
        return {
            (a, b): answer for (a, b), answer in answers.items() if a in present and b in present
        }

    def _journal(self, seed: int | None = None) -> StoredJournal:
        settings = self._database.settings()
        if seed is not None and not 0 <= seed < 2**63:
            raise BadInput(f"The seed {seed} is out of range. Give a whole number from 0 up.")
        if seed is not None and settings.seed not in (None, seed):
            warn(
                f"This library keeps its first seed, {settings.seed}: drawing again until a sample "
                "looks good would void the guarantee."
            )
        chosen = int(seed or 0) if settings.seed is None else settings.seed
        return StoredJournal(self._database, settings.recipe, chosen)

    def _current(self) -> _Snapshot:
        if self._database.settings().revision != self._snapshot.catalog.settings.revision:
            self._snapshot = _Snapshot(read_catalog(self._database))
        return self._snapshot

    def _finished(self) -> _Snapshot:
        snapshot = self._current()
        if pending := snapshot.catalog.with_status("pending"):
            raise StoreError(
                f"The scan of {self.root} has {len(pending):,} files to go, so any figure would "
                "be about part of the library. Run `calib scan` on that folder to finish it."
            )
        return snapshot

    def _comparable(self) -> _Snapshot:
        snapshot = self._finished()
        if len(snapshot.catalog.items) < 2:
            raise BadInput(f"{self.summary} `calib files` gives the status of each file.")
        return snapshot


class _Snapshot:
    """The files at one moment, with the costly comparisons made on first use."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog

    @cached_property
    def survey(self) -> Survey:
        items, paths = self.catalog.items, self.catalog.paths
        files = [len(paths[content]) for content in items]
        return Survey(list(items), list(items.values()), files, bits=self.catalog.recipe.bits)


def _labeller(sitting: Sitting, catalog: Catalog) -> Labeller:
    from calib.views.labeller import PREVIEW_SIDE, Labeller

    def picture(content: bytes) -> bytes:
        return preview(catalog.settings.root / catalog.name(content), side=PREVIEW_SIDE)

    return Labeller(sitting, name=catalog.name, picture=picture)


def _frame(rows: Sequence[tuple[object, ...]], *columns: str) -> pd.DataFrame:
    # Arrow-backed strings cannot hold file names that are not UTF-8.
    frame = pd.DataFrame(rows, columns=list(columns), dtype=object)
    types = {"distance": "Int64", "exact": "bool"}
    return frame.astype({name: kind for name, kind in types.items() if name in columns})

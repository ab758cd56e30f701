"""The entry object. It coordinates the other modules and computes nothing itself."""

from __future__ import annotations

import html
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack, overload

import pandas as pd

from calib import choosing, ingest, listings, sweeps
from calib.calibration.labelling import Labelling, Progress, SecondLook, Sitting
from calib.calibration.labels import Answer, Pair, Source
from calib.calibration.targets import Target
from calib.config import Config, as_config
from calib.errors import BadInput, NotEnoughLabels, StoreError, warn
from calib.fingerprints.scan import DEFAULT_TIMEOUT
from calib.media.walk import Kind, printable
from calib.pairs.histogram import Histogram
from calib.pairs.video_histogram import VideoHistogram
from calib.rules import Rule
from calib.shelves import Shelf, Shelves, Videos
from calib.storage import tables
from calib.storage.catalog import read_catalog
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
    video_recipe: str | None = None,
    bucket_sec: float | None = None,
    store: PathLike | None = None,
    workers: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    progress: bool = True,
) -> Library:
    """Fingerprints what is new or changed under `folder`.

    `timeout` is the seconds that a picture may take, or a video may go without progress.
    """
    database, summary = ingest.scan_folder(
        folder,
        store=store,
        recipe=recipe,
        video_recipe=video_recipe,
        bucket_sec=bucket_sec,
        workers=workers,
        timeout=timeout,
        progress=progress,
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
    """Pictures and videos with their hashes and labels. It follows changes that others make.

    Each kind is calibrated apart. Where a method needs one, `kind` is "image" or "video"; the
    default is the first of `kinds`. `direction` is for videos: "larger", "smaller" or "newer".
    """

    def __init__(self, database: Database, last_scan: ingest.ScanSummary | None = None) -> None:
        self._database = database
        self._shelves = Shelves(read_catalog(database))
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
    def video_recipe(self) -> str:
        return self._database.settings().video_recipe

    @property
    def kinds(self) -> list[Kind]:
        """The kinds of which it has enough different files to calibrate."""
        return self._current().catalog.kinds

    @property
    def is_sample(self) -> bool:
        return self._database.settings().sample

    @property
    def summary(self) -> str:
        return f"{self.name}: {self._current().catalog.summary}"

    def files(self) -> pd.DataFrame:
        """Every file, with its status, the reason for it, and its hash in hex."""
        return listings.files(self._current().catalog)

    def histogram(
        self, *, kind: str | None = None, direction: str | None = None, th: int | None = None
    ) -> Histogram | VideoHistogram:
        """The exact number of pairs at each distance. Byte-identical files count once.

        For videos, also the pairs at each similarity, with frames matched within `th` bits.
        """
        shelf = self._finished().comparable(kind, direction)
        return shelf.histogram(self._answers(shelf), th=th)

    @overload
    def label(
        self,
        *,
        oracle: None = None,
        budget: int | None = None,
        seed: int | None = None,
        keep_going: bool = False,
        kind: str | None = None,
        direction: str | None = None,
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
        kind: str | None = None,
        direction: str | None = None,
        **target: Unpack[TargetOptions],
    ) -> Progress: ...

    def label(
        self,
        *,
        oracle: Oracle | None = None,
        budget: int | None = None,
        seed: int | None = None,
        keep_going: bool = False,
        kind: str | None = None,
        direction: str | None = None,
        **target: Unpack[TargetOptions],
    ) -> Labeller | Progress:
        """Asks about the pairs that best serve the target, until the answer is settled.

        Returns the widget; or, given `oracle(path_a, path_b) -> bool`, asks that instead.
        `budget` caps the new questions of this call (200 for an oracle). The first `seed` that a
        library is labelled with stays its seed. `keep_going` asks on after the answer is settled.
        """
        if budget is not None and budget < 0:
            raise BadInput(f"A budget of {budget} questions is below zero. Try {DEFAULT_BUDGET}.")
        wanted, shelf, journal = self._before_labelling(seed, kind, direction, target)
        source = Source.PERSON
        if oracle is not None:
            source = Source.CONSTRUCTION if self.is_sample else Source.TRUTH
            budget = DEFAULT_BUDGET if budget is None else budget
        sitting = Labelling(
            shelf.survey.pool(journal.seed),
            shelf.survey.contents,
            journal,
            target=wanted,
            source=source,
            budget=budget,
            keep_going=keep_going,
        )
        if oracle is None:
            return _labeller(sitting, [shelf])
        return sitting.ask(lambda pair: oracle(*map(shelf.catalog.name, pair)))

    def check_label(
        self,
        *,
        seed: int | None = None,
        kind: str | None = None,
        direction: str | None = None,
        **target: Unpack[TargetOptions],
    ) -> None:
        """Raises whatever `label` would refuse these options with, without comparing any pairs."""
        self._before_labelling(seed, kind, direction, target)

    def truth(self, table: PathLike) -> Oracle:
        """An oracle for `label` that answers from a `path,group` table."""
        return tables.read_truth(absolute(table), self._finished().catalog)

    def labels(self) -> pd.DataFrame:
        """The labels of pairs whose files are in the library."""
        return listings.labels(self._current().held(), self._journal().answers())

    def export_labels(self, table: PathLike) -> int:
        """Writes an `a,b,label` table and returns the number of labels in it."""
        catalog, stored = self._current().catalog, self._journal().answers()
        answers = catalog.among(stored)
        write_text(table, tables.labels_csv(answers, catalog))
        if absent := len(stored) - len(answers):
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
        return listings.slips(self._finished().held(), self._journal().answers())

    def recheck(self) -> Labeller:
        """The labelling widget, asking again about the pairs that `slips` lists."""
        shelves = self._finished().held()
        pairs = [slip.pair for shelf in shelves for slip in shelf.slips(self._answers(shelf))]
        return _labeller(SecondLook(pairs, self._journal()), shelves)

    def tune(
        self,
        *,
        labelled: bool = False,
        kind: str | None = None,
        direction: str | None = None,
        **target: Unpack[TargetOptions],
    ) -> Tuning:
        """Sweeps every setting and recommends one, for the whole library.

        With `labelled`, sweeps just the labelled pairs, unweighted.
        """
        wanted, shelves = Target.of(**target), self._finished()
        if labelled:
            shelf = shelves.one(kind, direction)
            return sweeps.tune_labelled(shelf, self._answers(shelf), wanted)
        shelf = shelves.comparable(kind, direction)
        return sweeps.tune_library(shelf, self._journal(shelf), wanted)

    def export(
        self,
        *,
        th: int | None = None,
        cutoff: float | None = None,
        labelled: bool = False,
        kind: str | None = None,
        direction: str | None = None,
        **target: Unpack[TargetOptions],
    ) -> Path:
        """Writes `reports/NAME/config.toml` with the recommended rule, or with `th` and `cutoff`.

        Without `kind`, it writes each kind that has a rule. The file keeps its other rule.
        """
        Target.of(**target)
        if th is None and cutoff is not None:
            raise BadInput("A cutoff of your own needs a th to go with it. Give --th N too.")

        def rule_for(shelf: Shelf) -> Rule:
            def tuning() -> Tuning:
                return self.tune(labelled=labelled, kind=shelf.kind, direction=direction, **target)

            if th is None:
                return tuning().rule()
            own = shelf.customary.adjusted(th, cutoff, direction)
            if labelled or self._journal(shelf).reach():
                return tuning().with_evidence(own)
            return replace(own, evidence={"labels": 0})

        config = choosing.rules_to_export(self._finished().each(kind, direction), rule_for)
        mark_as_output(self.reports)
        return config.save(self.config_path)

    def pairs(
        self,
        *,
        th: int | None = None,
        cutoff: float | None = None,
        config: Config | PathLike | None = None,
        kind: str | None = None,
        direction: str | None = None,
    ) -> pd.DataFrame:
        """Every matching pair of files, by `th`, else by `config`, else by the exported config."""
        shelves = self._finished().held(kind)
        if config is None and th is None:
            config = self.config_path
            if not config.exists():
                raise BadInput("There is no threshold yet. Give --th N, or run `calib export`.")
        given = None if config is None else as_config(config)
        rules = choosing.rules_to_list(shelves, given, th=th, cutoff=cutoff, direction=direction)
        return listings.matches(rules)

    def report(
        self,
        *,
        labelled: bool = False,
        kind: str | None = None,
        direction: str | None = None,
        **target: Unpack[TargetOptions],
    ) -> Path:
        """Writes `reports/NAME/report.html`, one page that needs no other file."""
        from calib.views.report import Section, render_report

        def section(shelf: Shelf) -> Section:
            histogram = self.histogram(kind=shelf.kind, direction=direction)
            tuning, missing = None, ""
            try:
                tuning = self.tune(
                    labelled=labelled, kind=shelf.kind, direction=direction, **target
                )
            except NotEnoughLabels as error:
                missing = str(error)
            setting = (tuning.th, tuning.cutoff) if tuning else (None, None)
            matrix = shelf.example_matrix(*setting) if isinstance(shelf, Videos) else None
            return Section(histogram, tuning, missing, matrix)

        shelves = self._finished()
        sections = {shelf.kind: section(shelf) for shelf in shelves.each(kind, direction)}
        mark_as_output(self.reports)
        return write_text(self.report_path, render_report(self.name, shelves.catalog, sections))

    def __repr__(self) -> str:
        return f"<Library {self.summary}>"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(printable(self.summary))}</p>"

    def _before_labelling(
        self, seed: int | None, kind: str | None, direction: str | None, target: TargetOptions
    ) -> tuple[Target, Shelf, StoredJournal]:
        wanted, shelf = Target.of(**target), self._finished().comparable(kind, direction)
        return wanted, shelf, self._journal(shelf, seed)

    def _answers(self, shelf: Shelf) -> dict[Pair, Answer]:
        return shelf.catalog.among(self._journal().answers())

    def _journal(self, shelf: Shelf | None = None, seed: int | None = None) -> StoredJournal:
        """Without a shelf, it serves for labels alone."""
        first = self._database.settings().seed
        if seed is not None and not 0 <= seed < 2**63:
            raise BadInput(f"The seed {seed} is out of range. Give a whole number from 0 up.")
        if seed is not None and first not in (None, seed):
            warn(
                f"This library keeps its first seed, {first}: drawing again until a sample "
                "looks good would void the guarantee."
            )
        chosen = int(seed or 0) if first is None else first
        return StoredJournal(self._database, shelf.draws if shelf else "", chosen)

    def _current(self) -> Shelves:
        if self._database.settings().revision != self._shelves.catalog.settings.revision:
            self._shelves = Shelves(read_catalog(self._database))
        return self._shelves

    def _finished(self) -> Shelves:
        shelves = self._current()
        if pending := shelves.catalog.with_status("pending"):
            raise StoreError(
                f"The scan of {self.root} has {len(pending):,} files to go, so any figure would "
                "be about part of the library. Run `calib scan` on that folder to finish it."
            )
        return shelves


def _labeller(sitting: Sitting, shelves: list[Shelf]) -> Labeller:
    from calib.views.labeller import Labeller

    return Labeller(
        sitting, lambda pair: next(s for s in shelves if pair[0] in s.catalog.paths).sides(pair)
    )

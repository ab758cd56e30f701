"""The entry object. It coordinates the other modules and computes nothing itself."""

from __future__ import annotations

import html
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, overload

import pandas as pd

from calib import choosing, comparing, drift, findings, ingest, listings, sweeps
from calib.calibration.contest import Contest
from calib.calibration.labelling import Labelling, Progress, SecondLook, Sitting, ask
from calib.calibration.labels import Answer, Pair, Source
from calib.calibration.targets import Target, TargetOptions
from calib.choosing import MatchOptions
from calib.comparing import CompareOptions
from calib.config import Config
from calib.errors import BadInput, NotEnoughLabels, RecipeMismatch, StoreError, warn
from calib.examples import Examples
from calib.fingerprints.files import Fingerprint, fingerprint
from calib.fingerprints.recipes import RecipeLike, hashing_recipe
from calib.groups.building import Group, find_groups
from calib.media.names import printable
from calib.media.walk import Kind
from calib.opinion import Opinion
from calib.pairs.crews import LOCAL, Crew
from calib.pairs.grid import Setting
from calib.pairs.histogram import Histogram
from calib.pairs.video_histogram import VideoHistogram
from calib.ranking import Ranking
from calib.robustness.measuring import measure
from calib.robustness.result import Robustness
from calib.rules import Rule
from calib.second_opinion import Consultation, OpinionOptions, consult
from calib.shelves import Shelf, Shelves, Videos
from calib.status import Status, assess
from calib.storage import tables
from calib.storage.catalog import read_catalog
from calib.storage.choices import read_choices
from calib.storage.csv_files import frame_csv
from calib.storage.database import Database
from calib.storage.journal import StoredJournal, open_journal
from calib.storage.stock import take_stock
from calib.storage.workspace import PathLike, Workspace, absolute, mark_as_output, write_text
from calib.tuning import Tuning

if TYPE_CHECKING:
    from calib.views.explorer import Explorer
    from calib.views.labeller import Labeller
    from calib.views.review import Review

Oracle = Callable[[str, str], bool]
DEFAULT_BUDGET = 200


class Library:
    """Pictures and videos with their hashes and labels. It follows changes that others make.

    Each kind is calibrated apart. Where a method needs one, `kind` is "image" or "video"; the
    default is the first of `kinds`. `direction` is for videos: "larger", "smaller" or "newer".
    """

    def __init__(
        self, database: Database, crew: Crew | None, last_scan: ingest.ScanSummary | None = None
    ) -> None:
        database.settings()  # refuses a store that is missing or damaged
        self._database, self._crew = database, crew or LOCAL
        self.last_scan = last_scan
        self.store = database.path
        self.name = database.path.stem
        self.reports = Workspace.current().reports(self.name)
        self.config_path = Workspace.current().config(self.name)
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
        return f"{self.name}: {take_stock(self._database).summary}"

    def files(self) -> pd.DataFrame:
        """Every file, with its status, the reason for it, and its hash in hex."""
        return listings.files(self._current().catalog)

    def histogram(
        self, *, kind: str | None = None, direction: str | None = None, th: int | None = None
    ) -> Histogram | VideoHistogram:
        """The number of pairs at each distance. Byte-identical files count once.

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
        if oracle is not None and budget is None:
            budget = DEFAULT_BUDGET
        sitting = Labelling(
            shelf.survey.pool(journal.seed),
            shelf.survey.contents,
            journal,
            target=wanted,
            source=self._source(oracle),
            budget=budget,
            keep_going=keep_going,
        )
        if oracle is None:
            return self._labeller(sitting, direction, f"calib tune{shelf.flags}{wanted.options}")
        return _ask(sitting, oracle, shelf)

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
        return self._labeller(SecondLook(pairs, self._journal()), None, "calib tune")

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
        journal = self._journal(shelf)
        sweeps.require_sample(shelf, journal)
        return sweeps.tune_library(shelf, journal, wanted)

    def explore(
        self,
        *,
        kind: str | None = None,
        direction: str | None = None,
        **target: Unpack[TargetOptions],
    ) -> Explorer:
        """The widget with sliders for `th` and `cutoff`. It works before there are any labels."""
        from calib.views.explorer import Explorer

        wanted = Target.of(**target)

        def swept() -> tuple[Shelf, Tuning]:
            shelf = self._finished().comparable(kind, direction)
            return shelf, sweeps.tune_library(shelf, self._journal(shelf), wanted)

        def export(setting: Setting) -> tuple[Path, bool]:
            now = swept()[1]  # the labels or files may have changed since the widget opened
            if now.recipe != tuning.recipe:
                raise RecipeMismatch("The library has a new recipe. Open the explorer again.")
            rule = now.rule_at(setting)
            return self._save(Config.of([rule])), rule.certified

        shelf, tuning = swept()
        histogram = None if isinstance(shelf, Videos) else shelf.histogram({})
        return Explorer(tuning, histogram, self._examples(shelf, wanted), self._shelves, export)

    def recipes(
        self,
        recipes: Sequence[RecipeLike] | None = None,
        *,
        oracle: Oracle | None = None,
        **options: Unpack[CompareOptions],
    ) -> Ranking:
        """Ranks `recipes`, or the usual ones, by recall at the target precision.

        It hashes what they lack, and uses the labels that there are. An `oracle` is asked for more.
        """
        line_up, contest, shelf = self._contest(recipes, oracle, options, asking=oracle is not None)
        if oracle is not None:
            _ask(contest, oracle, shelf)
        return line_up.ranking(contest, self._journal().answers())

    def label_recipes(
        self, recipes: Sequence[RecipeLike] | None = None, **options: Unpack[CompareOptions]
    ) -> Labeller:
        """The labelling widget, asking only for the answers that `recipes` lacks."""
        line_up, contest, _ = self._contest(recipes, None, options, asking=True)
        return self._labeller(contest, options.get("direction"), line_up.command)

    def robustness(
        self,
        *,
        sample: int | None = None,
        seed: int = 0,
        kind: str | None = None,
        direction: str | None = None,
        progress: bool = True,
    ) -> Robustness:
        """Edits a `sample` of the files in memory, to see which edits each threshold survives."""
        shelf = self._finished().comparable(kind, direction)
        return measure(shelf, sample=sample, seed=seed, progress=progress)

    def second_opinion(
        self,
        recipe: RecipeLike | None = None,
        *,
        oracle: Oracle | None = None,
        **options: Unpack[OpinionOptions],
    ) -> Opinion:
        """Counts the duplicate pictures beyond the radius that `recipe`, or an embedding, finds.

        It uses the labels that there are. An `oracle` is asked for more.
        """
        asking = self._consultation(recipe, oracle, options)
        if oracle is not None:
            _ask(asking.sitting, oracle, asking.first)
        return asking.opinion()

    def label_second_opinion(
        self, recipe: RecipeLike | None = None, **options: Unpack[OpinionOptions]
    ) -> Labeller:
        """The labelling widget, asking for the answers that `second_opinion` lacks."""
        asking = self._consultation(recipe, None, options)
        return self._labeller(asking.sitting, None, asking.command)

    def export(
        self,
        *,
        th: int | None = None,
        cutoff: float | None = None,
        tool: str | None = None,
        labelled: bool = False,
        kind: str | None = None,
        direction: str | None = None,
        **target: Unpack[TargetOptions],
    ) -> Path:
        """Writes `reports/NAME/config.toml` with the recommended rule, or with `th` and `cutoff`.

        Without `kind`, it writes each kind that has a rule. The file keeps its other rule.
        With `tool`, it refuses a rule that `Config.for_tool` could not word for that tool. The
        tool "json" gets `config.json` too, whose path is then returned.
        """
        Target.of(**target)
        as_json = (tool or "").strip().lower() == "json"
        if tool := None if as_json else tool:
            kind = choosing.shelf_for_tool(self._finished(), tool, kind).kind
        shelves = choosing.shelves_to_export(self._finished().each(kind, direction), th, cutoff)

        def rule_for(shelf: Shelf) -> Rule:
            def tuning() -> Tuning:
                return self.tune(labelled=labelled, kind=shelf.kind, direction=direction, **target)

            if th is None:
                return tuning().rule()
            own = shelf.customary.adjusted(th, cutoff, direction)
            if labelled or self._journal(shelf).reach():
                return tuning().with_evidence(own)
            return replace(own, evidence={"labels": 0, "decoders": shelf.signature})

        config = choosing.rules_to_export(shelves, rule_for)
        if tool:
            config.for_tool(tool)
        return self._save(config, as_json=as_json)

    def pairs(self, **rule: Unpack[MatchOptions]) -> pd.DataFrame:
        """Every matching pair of files, by `th`, else by `config`, else by the exported config."""
        return listings.matches(self._rules(rule)[0])

    def lookup(self, file: PathLike | Fingerprint, **rule: Unpack[MatchOptions]) -> pd.DataFrame:
        """The library's files that match `file`, closest first. It takes the options of `pairs`."""
        shelves = self._finished()
        if not isinstance(file, Fingerprint):
            recipe = hashing_recipe(self.recipe)
            file = fingerprint(file, recipe=recipe, video_recipe=self.video_recipe)
        config = choosing.config_to_list(rule, exported=self.config_path)
        [(shelf, chosen)] = choosing.rules_to_list([shelves.one(file.kind)], config, rule).items()
        chosen.require_recipe(file.recipe)
        drift.require_current(shelves.catalog, shelf.kind, shelf.recipe.name)
        return listings.lookup(shelf, chosen, file)

    def groups(self, **rule: Unpack[MatchOptions]) -> pd.DataFrame:
        """The files of each group of suspected duplicates. It takes the options of `pairs`.

        A group's first file is the suggested copy to keep, and each of the others matches it.
        """
        return listings.groups(self._groups(rule)[0], read_choices(self._database))

    def review(self, **rule: Unpack[MatchOptions]) -> Review:
        """The widget that pages through `groups`, and records which files to keep."""
        from calib.views.review import Review

        def export() -> Path:
            mark_as_output(self.reports)
            table = listings.groups(groups, read_choices(self._database))
            return write_text(self.reports / "choices.csv", frame_csv(table))

        groups, rules = self._groups(rule)
        return Review(groups, rules, self._database, self._shelves, export)

    def report(
        self,
        *,
        labelled: bool = False,
        share: bool = False,
        kind: str | None = None,
        direction: str | None = None,
        **target: Unpack[TargetOptions],
    ) -> Path:
        """Writes `reports/NAME/report.html`, one page that needs no other file.

        With `share` it writes `report-shared.html`, which has no thumbnails and no file names.
        """
        from calib.views.report import render_report

        def about(shelf: Shelf) -> findings.Findings:
            shelves.comparable(shelf.kind, direction)
            swept: Tuning | str
            try:
                swept = self.tune(labelled=labelled, kind=shelf.kind, direction=direction, **target)
            except NotEnoughLabels as error:
                swept = str(error)
            return findings.gather(
                shelf, self._answers(shelf), self._examples(shelf, wanted), swept
            )

        wanted, shelves = Target.of(**target), self._finished()
        found = {shelf.kind: about(shelf) for shelf in shelves.each(kind, direction)}
        page = render_report(self.name, shelves, found, share=share)
        mark_as_output(self.reports)
        return write_text(self.reports / "report-shared.html" if share else self.report_path, page)

    def status(self, **target: Unpack[TargetOptions]) -> Status:
        """Where the library stands, and what to do next."""
        Target.of(**target)
        return assess(
            self.name,
            self._current(),
            lambda shelf, direction: self.tune(kind=shelf.kind, direction=direction, **target),
            lambda shelf: len(self._answers(shelf)),
            self.config_path,
            self.report_path,
        )

    def __repr__(self) -> str:
        return f"<Library {self.summary}>"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(printable(self.summary))}</p>"

    def _before_labelling(
        self, seed: int | None, kind: str | None, direction: str | None, target: TargetOptions
    ) -> tuple[Target, Shelf, StoredJournal]:
        wanted, shelf = Target.of(**target), self._finished().comparable(kind, direction)
        return wanted, shelf, self._journal(shelf, seed)

    def _contest(
        self,
        recipes: Sequence[RecipeLike] | None,
        oracle: Oracle | None,
        options: CompareOptions,
        *,
        asking: bool,
    ) -> tuple[comparing.LineUp, Contest, Shelf]:
        target = comparing.target_of(options)
        shelf = self._finished().comparable(options.get("kind"), options.get("direction"))
        journal = self._journal(seed=options.get("seed"))
        line_up = comparing.line_up(
            self._database,
            shelf,
            recipes,
            crew=self._crew,
            target=target,
            seed=journal.seed,
            progress=options.get("progress", True),
        )
        if asking:
            journal.keep_seed()
        contest = Contest(
            line_up.field,
            journal,
            target=target,
            source=self._source(oracle),
            budget=options.get("budget"),
            keep_going=options.get("keep_going", False),
        )
        return line_up, contest, shelf

    def _consultation(
        self, recipe: RecipeLike | None, oracle: Oracle | None, options: OpinionOptions
    ) -> Consultation:
        shelf, source = self._finished().comparable("image", None), self._source(oracle)
        return consult(self._database, shelf, recipe, options, crew=self._crew, source=source)

    def _source(self, oracle: Oracle | None) -> Source:
        if oracle is None:
            return Source.PERSON
        return Source.CONSTRUCTION if self.is_sample else Source.TRUTH

    def _answers(self, shelf: Shelf) -> dict[Pair, Answer]:
        return shelf.catalog.among(self._journal().answers())

    def _journal(self, shelf: Shelf | None = None, seed: int | None = None) -> StoredJournal:
        """Without a shelf, it serves for labels alone."""
        return open_journal(self._database, shelf.draws if shelf else "", seed)

    def _rules(self, options: MatchOptions) -> tuple[dict[Shelf, Rule], Config | None]:
        config = choosing.config_to_list(options, exported=self.config_path)
        return choosing.rules_to_list(
            self._finished().held(options.get("kind")), config, options
        ), config

    def _groups(self, options: MatchOptions) -> tuple[list[Group], str]:
        rules, config = self._rules(options)
        groups = find_groups(rules, self._journal().answers(), config)
        return groups, " and ".join(map(str, rules.values()))

    def _examples(self, shelf: Shelf, target: Target) -> Examples:
        seed, answers = self._journal(shelf).seed, self._answers(shelf)
        return Examples(shelf, answers, seed=seed, similar_is_same=target.similar_is_same)

    def _labeller(self, sitting: Sitting, direction: str | None, command: str) -> Labeller:
        from calib.views.labeller import Labeller

        return Labeller(sitting, self._shelves, direction=direction, command=command)

    def _save(self, config: Config, *, as_json: bool = False) -> Path:
        mark_as_output(self.reports)
        return config.save(self.config_path.with_suffix(".json" if as_json else ".toml"))

    @cached_property
    def _shelves(self) -> Shelves:
        return self._read_shelves()

    def _read_shelves(self) -> Shelves:
        return Shelves(read_catalog(self._database), self._crew)

    def _current(self) -> Shelves:
        if self._shelves.catalog.settings.revision != self._database.settings().revision:
            self._shelves = self._read_shelves()
        return self._shelves

    def _finished(self) -> Shelves:
        shelves = self._current()
        if pending := shelves.catalog.pending:
            raise StoreError(
                f"The scan of {self.root} has {pending:,} files to go, so any figure would "
                "be about part of the library. Run `calib scan` on that folder to finish it."
            )
        return shelves


def _ask(sitting: Sitting, oracle: Oracle, shelf: Shelf) -> Progress:
    return ask(sitting, lambda pair: oracle(*map(shelf.catalog.name, pair)))

"""The entry object. It coordinates the other modules and computes nothing itself."""

from __future__ import annotations

from collections import abc
from collections.abc import Callable, Sequence
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import pandas as pd

from calib.analyses.choices.listing import Row, groups_table, lapsed, last_rules, list_removals
from calib.analyses.groups.building import Grouping, group_rules
from calib.analyses.groups.preferring import Folders
from calib.analyses.histogram import Histogram, histogram_of
from calib.analyses.ranking.comparison import Comparison
from calib.analyses.ranking.result import Ranking
from calib.analyses.robustness.result import Robustness, try_edits
from calib.analyses.second_opinion.consultation import Consultation
from calib.analyses.second_opinion.result import Opinion
from calib.analyses.status.result import Status, assess
from calib.analyses.status.validator import Standing, Validator
from calib.analyses.tuning.export import config_to_export, kind_for_tool
from calib.analyses.tuning.result import Tuning
from calib.analyses.tuning.sweep import tune
from calib.analyses.tuning.task import SamplingTask
from calib.collection import listings
from calib.collection.collection import Answers, Collection
from calib.collection.ingest import ScanSummary
from calib.collection.resolution import Resolved, RuleChoice
from calib.collection.samples import Samples, user_seed
from calib.collection.showable import take_back_changed
from calib.collection.snapshot import Snapshots
from calib.errors import warn
from calib.execution.executor import Executor
from calib.io.label_tables import export_labels, import_labels, read_truth
from calib.labelling.labels import Source
from calib.labelling.recheck import RecheckTask
from calib.labelling.session import AnyTask, OpenTask, Progress, Session, Task, ask
from calib.media.kinds import Kind
from calib.recipes.files import Fingerprint, fingerprint
from calib.recipes.registry import RecipeLike, hashing_recipe
from calib.rules.config import Config
from calib.search.protocols import Pair
from calib.stats.targets import Target
from calib.store.choices import read_choices
from calib.store.database import Database
from calib.store.file_counts import count_files
from calib.store.workspace import PathLike, Workspace, absolute, mark_as_output, write_text
from calib.text.tables import to_html

if TYPE_CHECKING:  # the widgets are slow to load, and most commands need none
    from calib.ui.explorer import Explorer
    from calib.ui.labeller import Labeller
    from calib.ui.review import Review

Oracle = Callable[[str, str], bool]

DEFAULT_BUDGET = 200


class Library:
    def __init__(
        self, database: Database, executor: Executor, last_scan: ScanSummary | None = None
    ) -> None:
        database.settings()  # refuses a store that is missing or damaged
        self._database, self._current = database, Snapshots(database, executor)
        self._validator = Validator(self._current)
        self.last_scan, self.store, self.name = last_scan, database.path, database.path.stem
        self.reports = Workspace.current().reports(self.name)
        self.config_path = Workspace.current().config(self.name)
        self.report_path = self.reports / "report.html"

    @property
    def root(self) -> Path:
        """The folder that the library's paths are relative to."""
        return self._database.settings().root

    @property
    def recipe(self) -> str:
        """The name of the pictures' recipe."""
        return self._database.settings().recipe

    @property
    def video_recipe(self) -> str:
        """The name of the videos' recipe."""
        return self._database.settings().video_recipe

    @property
    def kinds(self) -> list[Kind]:
        """The kinds of which it has enough different files to calibrate."""
        return self._current.now().catalog.kinds

    @property
    def is_sample(self) -> bool:
        """Whether it is calib's own sample library."""
        return self._database.settings().sample

    @property
    def summary(self) -> str:
        """Its name, and how many files of each sort it has."""
        return f"{self.name}: {count_files(self._database).summary}"

    def files(self) -> pd.DataFrame:
        return listings.files(self._current.now().catalog)

    def histogram(
        self, *, kind: str | None = None, direction: str | None = None, th: int | None = None
    ) -> Histogram:
        own = self._current.finished().comparable(kind, direction)
        return histogram_of(own, own.answers(), th=th)

    @overload
    def label(self, *, oracle: None = None, **options: Any) -> Labeller: ...
    @overload
    def label(self, *, oracle: Oracle, **options: Any) -> Progress: ...
    def label(  # type: ignore[misc]
        self,
        *,
        oracle: Oracle | None = None,
        budget: int | None = None,
        seed: int | None = None,
        keep_going: bool = False,
        kind: str | None = None,
        direction: str | None = None,
        precision: float | None = None,
        preset: str | None = None,
        recall: float | None = None,
        f_beta: float | None = None,
        knee: bool = False,
        similar_is_same: bool = False,
    ) -> Labeller | Progress:
        target = Target.of(precision, preset, recall, f_beta, knee, similar_is_same)
        take_back_changed(self._current.finished().catalog)
        own, first = self._current.to_label(kind, direction), user_seed(self._database, seed)

        def open_task(answers: Answers, _asked: object) -> SamplingTask:
            now = self._current.to_label(own.kind, direction)
            return SamplingTask(Samples(now, seed=first).open(), answers, target)

        if oracle is not None:
            budget = DEFAULT_BUDGET if budget is None else budget
            return self._session(open_task, oracle, budget, keep_going).progress
        command = f"calib tune{own.flags}{target.options}"
        return self._labeller(open_task, command, direction, budget, keep_going)

    def check_label(
        self,
        *,
        seed: int | None = None,
        kind: str | None = None,
        direction: str | None = None,
        precision: float | None = None,
        preset: str | None = None,
        recall: float | None = None,
        f_beta: float | None = None,
        knee: bool = False,
        similar_is_same: bool = False,
    ) -> None:
        Target.of(precision, preset, recall, f_beta, knee, similar_is_same)
        self._current.to_label(kind, direction)
        user_seed(self._database, seed)

    def truth(self, table: PathLike) -> Oracle:
        return read_truth(absolute(table), self._current.finished().catalog)

    def labels(self) -> pd.DataFrame:
        return listings.joined_tables(map(listings.labels, self._current.now().held()))

    def export_labels(self, table: PathLike) -> int:
        return export_labels(table, self._current.now().catalog)

    def import_labels(self, table: PathLike) -> int:
        return import_labels(table, self._current.finished().catalog)

    def slips(self) -> pd.DataFrame:
        return listings.joined_tables(map(listings.slips, self._current.finished().held()))

    def recheck(self) -> Labeller:
        current, held = self._current, self._current.labels.answers()
        slips = (slip for own in current.finished().to_label.held() for slip in own.slips())
        doubted = {slip.pair: held[slip.pair] for slip in slips}

        def open_task(answers: Answers, asked: abc.Collection[Pair]) -> RecheckTask:
            return RecheckTask(doubted, current.finished().to_label.catalog.paths, answers, asked)

        return self._labeller(open_task, "calib tune")

    def tune(
        self,
        *,
        precision: float | None = None,
        preset: str | None = None,
        recall: float | None = None,
        f_beta: float | None = None,
        knee: bool = False,
        similar_is_same: bool = False,
        labelled: bool = False,
        kind: str | None = None,
        direction: str | None = None,
    ) -> Tuning:
        target = Target.of(precision, preset, recall, f_beta, knee, similar_is_same)
        return tune(self._current, target, labelled, kind, direction)

    def explore(
        self,
        *,
        precision: float | None = None,
        preset: str | None = None,
        recall: float | None = None,
        f_beta: float | None = None,
        knee: bool = False,
        similar_is_same: bool = False,
        kind: str | None = None,
        direction: str | None = None,
    ) -> Explorer:
        from calib.ui.explorer import Explorer

        target = Target.of(precision, preset, recall, f_beta, knee, similar_is_same)
        return Explorer(self._current, self._current.to_label(kind, direction), target, self._save)

    def recipes(
        self,
        recipes: Sequence[RecipeLike] | None = None,
        *,
        oracle: Oracle | None = None,
        precision: float | None = None,
        preset: str | None = None,
        similar_is_same: bool = False,
        budget: int | None = None,
        seed: int | None = None,
        keep_going: bool = False,
        kind: str | None = None,
        direction: str | None = None,
        progress: bool = True,
    ) -> Ranking:
        target = Target.of(precision, preset, similar_is_same=similar_is_same)
        own = Comparison(self._following(kind, direction), recipes, target, seed, progress)
        return own.result(self._session(own.open_task, oracle, budget, keep_going))

    def label_recipes(
        self,
        recipes: Sequence[RecipeLike] | None = None,
        *,
        precision: float | None = None,
        preset: str | None = None,
        similar_is_same: bool = False,
        budget: int | None = None,
        seed: int | None = None,
        keep_going: bool = False,
        kind: str | None = None,
        direction: str | None = None,
        progress: bool = True,
    ) -> Labeller:
        target = Target.of(precision, preset, similar_is_same=similar_is_same)
        own = Comparison(self._following(kind, direction), recipes, target, seed, progress)
        return self._labeller(own.open_task, own.command, direction, budget, keep_going)

    def robustness(
        self,
        *,
        sample: int | None = None,
        seed: int = 0,
        kind: str | None = None,
        direction: str | None = None,
        progress: bool = True,
    ) -> Robustness:
        own = self._current.finished().comparable(kind, direction)
        return try_edits(own, sample=sample, seed=seed, progress=progress)

    def second_opinion(
        self,
        recipe: RecipeLike | None = None,
        *,
        oracle: Oracle | None = None,
        similar_is_same: bool = False,
        budget: int | None = None,
        seed: int | None = None,
        keep_going: bool = False,
        progress: bool = True,
    ) -> Opinion:
        own = Consultation(self._following("image"), recipe, similar_is_same, seed, progress)
        return own.result(self._session(own.open_task, oracle, budget, keep_going))

    def label_second_opinion(
        self,
        recipe: RecipeLike | None = None,
        *,
        similar_is_same: bool = False,
        budget: int | None = None,
        seed: int | None = None,
        keep_going: bool = False,
        progress: bool = True,
    ) -> Labeller:
        own = Consultation(self._following("image"), recipe, similar_is_same, seed, progress)
        return self._labeller(own.open_task, own.command, None, budget, keep_going)

    def export(
        self,
        *,
        th: int | None = None,
        cutoff: float | None = None,
        tool: str | None = None,
        precision: float | None = None,
        preset: str | None = None,
        recall: float | None = None,
        f_beta: float | None = None,
        knee: bool = False,
        similar_is_same: bool = False,
        labelled: bool = False,
        kind: str | None = None,
        direction: str | None = None,
    ) -> Path:
        target = Target.of(precision, preset, recall, f_beta, knee, similar_is_same)
        as_json, snapshot = (tool or "").strip().lower() == "json", self._current.finished()
        if tool := None if as_json else tool:
            kind = kind_for_tool(snapshot, tool, kind)
        sweep = partial(tune, self._current, target, labelled, direction=direction)
        config = config_to_export(snapshot.each(kind, direction), sweep, th, cutoff, labelled)
        if tool:
            config.for_tool(tool)
        return self._save(config, as_json=as_json)

    def pairs(
        self,
        *,
        th: int | None = None,
        cutoff: float | None = None,
        config: Config | PathLike | None = None,
        kind: str | None = None,
        direction: str | None = None,
    ) -> pd.DataFrame:
        rules = self._rules(RuleChoice(th, cutoff, config, kind, direction)).rules
        return listings.joined_tables(starmap(listings.matches, rules.items()))

    def lookup(
        self,
        file: PathLike | Fingerprint,
        *,
        th: int | None = None,
        cutoff: float | None = None,
        config: Config | PathLike | None = None,
        kind: str | None = None,
        direction: str | None = None,
    ) -> pd.DataFrame:
        if not isinstance(file, Fingerprint):
            recipe = hashing_recipe(self.recipe)
            file = fingerprint(file, recipe=recipe, video_recipe=self.video_recipe)
        choice = RuleChoice(th, cutoff, config, file.kind, direction)
        [(own, rule)] = self._rules(choice).rules.items()
        return listings.lookup(own, rule, file)

    def groups(
        self,
        *,
        th: int | None = None,
        cutoff: float | None = None,
        config: Config | PathLike | None = None,
        kind: str | None = None,
        direction: str | None = None,
        prefer: Folders = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        rules = group_rules(self._rules(RuleChoice(th, cutoff, config, kind, direction)))
        grouping = Grouping.of(self._current, rules, prefer)
        for notice in lapsed(grouping, choices := read_choices(self._database)):
            warn(notice)
        return groups_table(grouping, grouping.examined(progress=progress), choices)

    def review(
        self,
        *,
        th: int | None = None,
        cutoff: float | None = None,
        config: Config | PathLike | None = None,
        kind: str | None = None,
        direction: str | None = None,
        prefer: Folders = None,
    ) -> Review:
        from calib.ui.review import Review

        def regroup(strict: bool) -> tuple[Grouping, Standing]:
            own = choice.resolve(self._current.finished(), self.config_path)
            standing = self._validator.standing(own if strict else own._replace(named=True))
            return Grouping.of(self._current, group_rules(own), prefer), standing

        choice = RuleChoice(th, cutoff, config, kind, direction)
        return Review(self._current, regroup, self.reports / "choices.csv")

    def choices(
        self,
        *,
        th: int | None = None,
        cutoff: float | None = None,
        config: Config | PathLike | None = None,
        kind: str | None = None,
        direction: str | None = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        choice, snapshot = RuleChoice(th, cutoff, config, kind, direction), self._current.finished
        if not (choices := read_choices(self._database)):
            return listings.table_of([], *Row._fields)
        if choice.is_given or (rules := last_rules(snapshot(), kind)) is None:
            rules = group_rules(choice.resolve(snapshot(), self.config_path))
        rows = list_removals(Grouping.of(self._current, rules), choices, progress=progress)
        return listings.table_of(rows, *Row._fields)

    def report(
        self,
        *,
        share: bool = False,
        precision: float | None = None,
        preset: str | None = None,
        recall: float | None = None,
        f_beta: float | None = None,
        knee: bool = False,
        similar_is_same: bool = False,
        labelled: bool = False,
        kind: str | None = None,
        direction: str | None = None,
    ) -> Path:
        from calib.ui.report.page import render_report

        target = Target.of(precision, preset, recall, f_beta, knee, similar_is_same)
        page = render_report(self._current, target, labelled, kind, direction, share=share)
        mark_as_output(self.reports)
        return write_text(self.reports / "report-shared.html" if share else self.report_path, page)

    def status(
        self,
        *,
        precision: float | None = None,
        preset: str | None = None,
        recall: float | None = None,
        f_beta: float | None = None,
        knee: bool = False,
        similar_is_same: bool = False,
    ) -> Status:
        target = Target.of(precision, preset, recall, f_beta, knee, similar_is_same)
        return assess(self._current, self._validator, target, self.config_path, self.report_path)

    def __repr__(self) -> str:
        return f"<Library {self.summary}>"

    def _repr_html_(self) -> str:
        return to_html(self.summary)

    def _following(
        self, kind: str | None, direction: str | None = None
    ) -> Callable[[], Collection]:
        """Gives one collection, as it is at each call."""
        kind = self._current.to_label(kind, direction).kind
        return partial(self._current.to_label, kind, direction)

    def _session(
        self, task: OpenTask[AnyTask], oracle: Oracle | None, budget: int | None, keep_going: bool
    ) -> Session[AnyTask]:
        """With an `oracle`, it has been run to its end."""
        known, labels = (
            Source.CONSTRUCTION if self.is_sample else Source.TRUTH,
            self._current.labels,
        )
        source = Source.PERSON if oracle is None else known
        session = Session(labels, task, source=source, budget=budget, keep_going=keep_going)
        if oracle is not None:
            ask(session, lambda pair: oracle(*map(self._current.last.catalog.name, pair)))
        return session

    def _labeller(
        self,
        task: OpenTask[Task],
        command: str,
        direction: str | None = None,
        budget: int | None = None,
        keep_going: bool = False,
    ) -> Labeller:
        from calib.ui.labeller import Labeller

        session = self._session(task, None, budget, keep_going)
        return Labeller(session, self._current, direction=direction, command=command)

    def _rules(self, choice: RuleChoice) -> Resolved:
        return self._validator.checked(choice.resolve(self._current.finished(), self.config_path))

    def _save(self, config: Config, *, as_json: bool = False) -> Path:
        mark_as_output(self.reports)
        return config.save(self.config_path.with_suffix(".json" if as_json else ".toml"))

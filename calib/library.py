"""The entry object. It coordinates the other modules and computes nothing itself."""

from __future__ import annotations

import html
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, overload

import pandas as pd

from calib.analyses.choices.lapsing import lapsed
from calib.analyses.choices.listing import last_rules, list_removals
from calib.analyses.groups.group import Group, GroupRule
from calib.analyses.groups.grouping import Grouping, group_rules
from calib.analyses.groups.preferring import Folders
from calib.analyses.histogram import Histogram
from calib.analyses.ranking.comparison import CompareOptions, Comparison
from calib.analyses.ranking.result import Ranking
from calib.analyses.robustness.measuring import measure
from calib.analyses.robustness.result import Robustness
from calib.analyses.second_opinion.consultation import Consultation, OpinionOptions
from calib.analyses.second_opinion.result import Opinion
from calib.analyses.status.result import Status, assess
from calib.analyses.status.validator import Standing, Validator
from calib.analyses.tuning import sweep as sweeps
from calib.analyses.tuning import tasks
from calib.analyses.tuning.examples import Examples
from calib.analyses.tuning.result import Tuning
from calib.analyses.video_histogram import VideoHistogram
from calib.collection import drift, ingest, listings, resolution
from calib.collection.current import Snapshots
from calib.collection.resolution import MatchOptions
from calib.collection.samples import user_seed
from calib.collection.showable import take_back_changed
from calib.collection.snapshot import Collection
from calib.collection.videos import Videos
from calib.errors import NotEnoughLabels, warn
from calib.execution.executor import LOCAL, Executor
from calib.io import label_tables as tables
from calib.io.csv_files import frame_csv
from calib.labelling.labels import Answer, Pair, Source
from calib.labelling.session import AnyTask, OpenTask, Progress, Session, Task, ask
from calib.media.names import printable
from calib.media.walk import Kind
from calib.recipes.files import Fingerprint, fingerprint
from calib.recipes.registry import RecipeLike, hashing_recipe
from calib.rules.config import Config
from calib.rules.rule import Rule
from calib.stats.targets import Target, TargetOptions
from calib.store.choices import read_choices
from calib.store.database import Database
from calib.store.file_counts import count_files
from calib.store.label_store import StoredLabels
from calib.store.samples import has_draws
from calib.store.workspace import PathLike, Workspace, absolute, mark_as_output, write_text
from calib.ui.report import data as findings

if TYPE_CHECKING:
    from calib.ui.explorer import Explorer
    from calib.ui.labeller import Labeller
    from calib.ui.review import Review

Oracle = Callable[[str, str], bool]
DEFAULT_BUDGET = 200


class Library:
    """Pictures and videos with their hashes and labels. It follows changes that others make.

    Each kind is calibrated apart. Where a method needs one, `kind` is "image" or "video"; the
    default is the first of `kinds`. `direction` is for videos: "larger", "smaller" or "newer".
    """

    def __init__(
        self,
        database: Database,
        executor: Executor | None,
        last_scan: ingest.ScanSummary | None = None,
    ) -> None:
        database.settings()  # refuses a store that is missing or damaged
        self._database, self._labels = database, StoredLabels(database)
        self._snapshot = Snapshots(database, executor or LOCAL)
        self._validator = Validator(self._snapshot)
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
        return self._snapshot.now().catalog.kinds

    @property
    def is_sample(self) -> bool:
        return self._database.settings().sample

    @property
    def summary(self) -> str:
        return f"{self.name}: {count_files(self._database).summary}"

    def files(self) -> pd.DataFrame:
        """Every file, with its status, the reason for it, and its hash in hex."""
        return listings.files(self._snapshot.now().catalog)

    def histogram(
        self, *, kind: str | None = None, direction: str | None = None, th: int | None = None
    ) -> Histogram | VideoHistogram:
        """The number of pairs at each distance. Byte-identical files count once.

        For videos, also the pairs at each similarity, with frames matched within `th` bits.
        """
        collection = self._snapshot.finished().comparable(kind, direction)
        return collection.histogram(self._answers(collection), th=th)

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
        wanted = Target.of(**target)
        take_back_changed(self._database, self._snapshot.finished().catalog)
        collection = self._snapshot.to_label().comparable(kind, direction)
        task = tasks.calibrating(
            self._snapshot, collection, wanted, seed=user_seed(self._database, seed)
        )
        if oracle is not None and budget is None:
            budget = DEFAULT_BUDGET
        session = self._session(task, oracle, {"budget": budget, "keep_going": keep_going})
        if oracle is None:
            return self._labeller(
                session, direction, f"calib tune{collection.flags}{wanted.options}"
            )
        return session.progress

    def check_label(
        self,
        *,
        seed: int | None = None,
        kind: str | None = None,
        direction: str | None = None,
        **target: Unpack[TargetOptions],
    ) -> None:
        """Raises whatever `label` would refuse these options with, without comparing any pairs."""
        Target.of(**target)
        self._snapshot.to_label().comparable(kind, direction)
        user_seed(self._database, seed)

    def truth(self, table: PathLike) -> Oracle:
        """An oracle for `label` that answers from a `path,group` table."""
        return tables.read_truth(absolute(table), self._snapshot.finished().catalog)

    def labels(self) -> pd.DataFrame:
        """The labels of pairs whose files are in the library."""
        return listings.labels(self._snapshot.now().held(), self._labels.answers())

    def export_labels(self, table: PathLike) -> int:
        """Writes an `a,b,label` table and returns the number of labels in it."""
        catalog, stored = self._snapshot.now().catalog, self._labels.answers()
        answers = catalog.among(stored)
        write_text(table, tables.labels_csv(answers, catalog))
        if absent := len(stored) - len(answers):
            warn(f"{absent:,} labels are about files that are gone; they stay in {self.store}.")
        return len(answers)

    def import_labels(self, table: PathLike) -> int:
        """Reads an `a,b,label` table, all or nothing, and returns the number of pairs in it."""
        answers = tables.read_labels(absolute(table), self._snapshot.finished().catalog)
        held = {pair: answer.label for pair, answer in self._labels.answers().items()}
        new = {
            pair: answer for pair, answer in answers.items() if held.get(pair) is not answer.label
        }
        self._labels.add(new)
        if replaced := len(new.keys() & held.keys()):
            warn(f"{table} changed {replaced:,} of the labels that the library already had.")
        return len(answers)

    def slips(self) -> pd.DataFrame:
        """The answers that most contradict each other or their distance, likeliest slip first."""
        return listings.slips(self._snapshot.finished().held(), self._labels.answers())

    def recheck(self) -> Labeller:
        """The labelling widget, asking again about the pairs that `slips` lists."""
        return self._labeller(self._session(tasks.rechecking(self._snapshot)), None, "calib tune")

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
        wanted = Target.of(**target)
        if labelled:
            collection = self._snapshot.to_label().one(kind, direction)
            return sweeps.tune_labelled(collection, self._answers(collection), wanted)
        collection = self._snapshot.to_label().comparable(kind, direction)
        sweeps.require_sample(self._database, collection, answers := self._answers(collection))
        return sweeps.tune_library(self._database, collection, answers, wanted)

    def explore(
        self,
        *,
        kind: str | None = None,
        direction: str | None = None,
        **target: Unpack[TargetOptions],
    ) -> Explorer:
        """The widget with sliders for `th` and `cutoff`. It works before there are any labels."""
        from calib.ui.explorer import Explorer, Sweep

        wanted = Target.of(**target)
        kind = self._snapshot.to_label().comparable(kind, direction).kind

        def sweep() -> Sweep:
            collection = self._snapshot.to_label().comparable(kind, direction)
            tuning = sweeps.tune_library(
                self._database, collection, self._answers(collection), wanted
            )
            histogram = None if isinstance(collection, Videos) else collection.histogram({})
            return Sweep(tuning, histogram, self._examples(collection, wanted))

        return Explorer(self._snapshot, sweep, lambda rule: self._save(Config.of([rule])))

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
        comparison = Comparison(self._snapshot, recipes, options)
        return comparison.ranking(self._session(comparison.open_task, oracle, options))

    def label_recipes(
        self, recipes: Sequence[RecipeLike] | None = None, **options: Unpack[CompareOptions]
    ) -> Labeller:
        """The labelling widget, asking only for the answers that `recipes` lacks."""
        comparison = Comparison(self._snapshot, recipes, options)
        session = self._session(comparison.open_task, None, options)
        return self._labeller(session, options.get("direction"), comparison.command)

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
        collection = self._snapshot.finished().comparable(kind, direction)
        return measure(collection, sample=sample, seed=seed, progress=progress)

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
        asking = Consultation(self._snapshot, recipe, options)
        return asking.opinion(self._session(asking.open_task, oracle, options))

    def label_second_opinion(
        self, recipe: RecipeLike | None = None, **options: Unpack[OpinionOptions]
    ) -> Labeller:
        """The labelling widget, asking for the answers that `second_opinion` lacks."""
        asking = Consultation(self._snapshot, recipe, options)
        return self._labeller(self._session(asking.open_task, None, options), None, asking.command)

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
            kind = resolution.collection_for_tool(self._snapshot.finished(), tool, kind).kind
        snapshot = resolution.snapshot_to_export(
            self._snapshot.finished().each(kind, direction), th, cutoff
        )

        def rule_for(collection: Collection) -> Rule:
            def tuning() -> Tuning:
                return self.tune(
                    labelled=labelled, kind=collection.kind, direction=direction, **target
                )

            if th is None:
                return tuning().rule()
            own = collection.customary.adjusted(th, cutoff, direction)
            if labelled or has_draws(self._database, collection.draws):
                return tuning().with_evidence(own)
            return replace(own, evidence={"labels": 0, "decoders": collection.signature})

        config = resolution.rules_to_export(snapshot, rule_for)
        if tool:
            config.for_tool(tool)
        return self._save(config, as_json=as_json)

    def pairs(self, **rule: Unpack[MatchOptions]) -> pd.DataFrame:
        """Every matching pair of files, by `th`, else by `config`, else by the exported config.

        A config that is outdated gives a warning. One that the labels have refuted raises
        `RefutedRule`, unless it was named with `config`.
        """
        rules, config = self._rules(rule)
        self._validator.check(rules, config, named=resolution.names_a_rule(rule))
        return listings.matches(rules)

    def lookup(self, file: PathLike | Fingerprint, **rule: Unpack[MatchOptions]) -> pd.DataFrame:
        """The library's files that match `file`, closest first. It takes the options of `pairs`."""
        snapshot = self._snapshot.finished()
        if not isinstance(file, Fingerprint):
            recipe = hashing_recipe(self.recipe)
            file = fingerprint(file, recipe=recipe, video_recipe=self.video_recipe)
        config = resolution.config_to_list(rule, exported=self.config_path)
        [(collection, chosen)] = resolution.rules_to_list(
            [snapshot.one(file.kind)], config, rule
        ).items()
        chosen.require_recipe(file.recipe)
        drift.require_current(snapshot.catalog, collection.kind, collection.recipe.name)
        self._validator.check({collection: chosen}, config, named=resolution.names_a_rule(rule))
        return listings.lookup(collection, chosen, file)

    def groups(
        self, *, prefer: Folders = None, progress: bool = True, **rule: Unpack[MatchOptions]
    ) -> pd.DataFrame:
        """The files of each group of suspected duplicates. It takes the options of `pairs`.

        A group's first file is its representative, and each of the others matches it. A file is
        `spare` only if the representative holds all that it has, and never if it is in a folder
        that `prefer` names. The first call compares the files, with a bar if `progress` is true.
        """
        rules, config = self._rules(rule)
        self._validator.check(rules, config, named=resolution.names_a_rule(rule))
        grouping = self._grouping(group_rules(rules, config), prefer)
        choices = read_choices(self._database)
        for notice in lapsed(grouping, choices):
            warn(notice)
        return listings.groups(grouping, grouping.examined(progress=progress), choices)

    def review(self, *, prefer: Folders = None, **rule: Unpack[MatchOptions]) -> Review:
        """The widget that pages through `groups`, and records which files to keep and remove."""
        from calib.ui.review import Review

        def regroup(strict: bool) -> tuple[Grouping, Standing]:
            rules, config = self._rules(rule)
            named = resolution.names_a_rule(rule) or not strict
            standing = self._validator.standing(rules, config, named=named)
            return self._grouping(group_rules(rules, config), prefer), standing

        def export(grouping: Grouping, groups: Sequence[Group]) -> Path:
            mark_as_output(self.reports)
            table = listings.groups(grouping, groups, read_choices(self._database))
            return write_text(self.reports / "choices.csv", frame_csv(table))

        return Review(self._snapshot, regroup, export)

    def choices(self, *, progress: bool = True, **rule: Unpack[MatchOptions]) -> pd.DataFrame:
        """The files that a person marked for removal in `review`, with absolute paths.

        It reads each of them and its kept copies, with a bar if `progress` is true. A file is held
        back, with a warning, unless all are there with their scanned bytes. The groups are those
        that the review last showed, unless the options of `pairs` name a rule.
        """
        if not (choices := read_choices(self._database)):
            return listings.removals([])
        rules = last_rules(self._database, self._snapshot.finished(), rule.get("kind"))
        if rules is None or resolution.adjusts_a_rule(rule):
            rules = group_rules(*self._rules(rule))
        return listings.removals(list_removals(self._grouping(rules), choices, progress=progress))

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
        from calib.ui.report.page import render_report

        def about(collection: Collection) -> findings.ReportData:
            snapshot.comparable(collection.kind, direction)
            swept: Tuning | str
            try:
                swept = self.tune(
                    labelled=labelled, kind=collection.kind, direction=direction, **target
                )
            except NotEnoughLabels as error:
                swept = str(error)
            return findings.gather(
                collection, self._answers(collection), self._examples(collection, wanted), swept
            )

        wanted, snapshot = Target.of(**target), self._snapshot.finished()
        found = {
            collection.kind: about(collection)
            for collection in snapshot.to_label.each(kind, direction)
        }
        page = render_report(self.name, snapshot, found, share=share)
        mark_as_output(self.reports)
        return write_text(self.reports / "report-shared.html" if share else self.report_path, page)

    def status(self, **target: Unpack[TargetOptions]) -> Status:
        """Where the library stands, and what to do next."""
        Target.of(**target)
        return assess(
            self.name,
            self._snapshot.now(),
            lambda collection, direction: self.tune(
                kind=collection.kind, direction=direction, **target
            ),
            lambda collection: len(self._answers(collection)),
            self._validator,
            config=self.config_path,
            report=self.report_path,
        )

    def __repr__(self) -> str:
        return f"<Library {self.summary}>"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(printable(self.summary))}</p>"

    def _session(
        self,
        open_task: OpenTask[AnyTask],
        oracle: Oracle | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Session[AnyTask]:
        """With an `oracle`, it has been run to its end."""
        source = Source.CONSTRUCTION if self.is_sample else Source.TRUTH
        session = Session(
            self._labels,
            open_task,
            source=Source.PERSON if oracle is None else source,
            budget=(options or {}).get("budget"),
            keep_going=(options or {}).get("keep_going", False),
        )
        if oracle is not None:
            ask(session, lambda pair: oracle(*map(self._snapshot.last.catalog.name, pair)))
        return session

    def _labeller(self, session: Session[Task], direction: str | None, command: str) -> Labeller:
        from calib.ui.labeller import Labeller

        return Labeller(session, self._snapshot, direction=direction, command=command)

    def _answers(self, collection: Collection) -> dict[Pair, Answer]:
        return collection.catalog.among(self._labels.answers())

    def _rules(self, options: MatchOptions) -> tuple[dict[Collection, Rule], Config | None]:
        config = resolution.config_to_list(options, exported=self.config_path)
        snapshot = self._snapshot.finished().held(options.get("kind"))
        return resolution.rules_to_list(snapshot, config, options), config

    def _grouping(self, rules: Mapping[Collection, GroupRule], prefer: Folders = None) -> Grouping:
        answers = self._labels.answers()
        return Grouping.of(self._snapshot.last, rules, answers, store=self.store, prefer=prefer)

    def _examples(self, collection: Collection, target: Target) -> Examples:
        return Examples(
            collection, self._answers(collection), similar_is_same=target.similar_is_same
        )

    def _save(self, config: Config, *, as_json: bool = False) -> Path:
        mark_as_output(self.reports)
        return config.save(self.config_path.with_suffix(".json" if as_json else ".toml"))

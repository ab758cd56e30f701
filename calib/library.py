"""The entry object. It coordinates the other modules and computes nothing itself."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import pandas as pd

from calib.calibration.histogram import Histogram, histogram_of
from calib.calibration.overlap import Overlap, list_pairs, overlap_of
from calib.calibration.ranking.result import Ranking
from calib.calibration.ranking.task import Comparison
from calib.calibration.robustness.result import Robustness, try_edits
from calib.calibration.second_opinion import Consultation, Opinion
from calib.calibration.status.in_force import config_in_force
from calib.calibration.status.result import Status, assess
from calib.calibration.status.validator import Standing, Validator
from calib.calibration.tuning.adoption import adopt_labels
from calib.calibration.tuning.calibration import Calibration
from calib.calibration.tuning.export import config_to_export, kind_for_tool
from calib.calibration.tuning.recommendation import kind_for, tune
from calib.calibration.tuning.result import Tuning
from calib.cleanup.choices.carrying import in_force, lapsed
from calib.cleanup.choices.listing import Row, groups_table, last_rules, list_removals
from calib.cleanup.choices.reviewing import Reviewer
from calib.cleanup.groups.building import Grouping, group_rules
from calib.cleanup.groups.preferring import Folders
from calib.collection import listings
from calib.collection.collection import Collection
from calib.collection.folders import between_of
from calib.collection.ingest import ScanSummary
from calib.collection.loading import Loader
from calib.collection.lookups import look_up
from calib.collection.resolution import Resolved, RuleChoice
from calib.collection.samples import user_seed
from calib.collection.showable import take_back_changed
from calib.collection.snapshot import Snapshots
from calib.collection.thumbnails import SHEET_KINDS
from calib.core.between import Between
from calib.core.media.kinds import Kind
from calib.core.paths import PathLike, absolute, write_text
from calib.core.recipes.inputs import Input
from calib.core.recipes.registry import RecipeLike
from calib.core.rules.config import Config
from calib.errors import warn
from calib.execution.executor import Executor
from calib.io.label_tables import export_labels, import_labels, read_truth
from calib.io.user_tables import TableLike, UserTable
from calib.labelling.labels import Answers, Source, author, plain_name
from calib.labelling.session import AnyTask, NextTask, OpenTask, Progress, Session, Task, ask
from calib.labelling.slips import RecheckTask
from calib.stats.targets import Target
from calib.store.choices import read_choices
from calib.store.database import Database
from calib.store.file_counts import count_files
from calib.store.workspace import Workspace, mark_as_output
from calib.text.commands import command
from calib.text.notebook import show_note
from calib.text.tables import to_html

if TYPE_CHECKING:  # the widgets are slow to load, and most commands need none
    from calib.ui.explorer import Explorer
    from calib.ui.file_table import FileTable
    from calib.ui.guide import Guide
    from calib.ui.labeller import Labeller
    from calib.ui.picker import Picker
    from calib.ui.review import Review

Oracle = Callable[[str, str], bool]

DEFAULT_BUDGET = 200


class Library:
    """Pictures and videos, with their fingerprints and labels.

    Get one from `scan`, `from_hashes` or `open`. It follows the changes that other programs make to
    its store. Pictures and videos are calibrated apart.

    Attributes
    ----------
    name
        The name of its store, without the extension.
    store
        The path of its SQLite file.
    reports
        The folder that its outputs go to.
    config_path
        Where `export` writes.
    report_path
        Where `report` writes.
    last_scan
        From `scan`, the numbers of files that were `hashed`, `unchanged`, `skipped` and `removed`.
        Otherwise None.
    """

    def __init__(
        self,
        database: Database,
        executor: Executor,
        last_scan: ScanSummary | None = None,
        between: Between | None = None,
    ) -> None:
        database.settings()  # refuses a store that is missing or damaged
        self._database, self._current = database, Snapshots(database, executor, between)
        self._validator = Validator(self._current)
        self.last_scan, self.store, self.name = last_scan, database.path, database.name
        self.reports = Workspace.current().reports(self.name)
        self.config_path = Workspace.current().config(self.name)
        self.report_path = self.reports / "report.html"

    @property
    def root(self) -> Path:
        """The folder that the library's paths are relative to. It holds all its `folders`."""
        return self._database.settings().root

    @property
    def folders(self) -> list[Path]:
        """The folders that it is scanned from."""
        return self._database.settings().folders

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

    def start(
        self,
        *,
        precision: float | None = None,
        preset: str | None = None,
        recall: float | None = None,
        f_beta: float | None = None,
        knee: bool = False,
        cost: float | None = None,
        cutoff: float | None = None,
        similar_is_same: bool = False,
        hash_only: bool = False,
        kind: str | None = None,
        direction: str | None = None,
        sheets: bool = True,
        by: str | None = None,
    ) -> Guide:
        """Return the widget that leads from labelling to the result, the export and the review.

        It opens at the first step that is still to do.

        Parameters
        ----------
        precision
            The share of matches that must be true duplicates, from 0 to 1. Without any target it is
            0.95.
        preset
            A precision by name: "conservative" (0.99), "general" (0.95) or "aggressive" (0.9).
        recall
            A target in place of `precision`: the share that must be found of the duplicates that
            calib came across. Cropped, mirrored and turned copies may not be among those.
        f_beta
            A target in place of `precision`: the best F-score with this beta. Above 1 favours
            recall.
        knee
            A target in place of `precision`: the knee of the precision–recall curve.
        cost
            A target in place of `precision`: the lowest cost, if one false match is as bad as this
            many missed duplicates.
        cutoff
            For videos, a cutoff to keep fixed while the best `th` is chosen: 0.2, 0.3 and so on.
        similar_is_same
            Whether a pair that was labelled "similar" counts as a duplicate.
        hash_only
            For pictures, whether to stay with a plain `th`, even where a two-part rule would do
            better.
        kind
            "image" or "video". The default is the first of `kinds` that is still to do.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".
        sheets
            Whether to show photographs about twelve pairs to a screen. If not, each comes singly.
        by
            The name to store with the answers. The default is the user's login name.

        Examples
        --------
        >>> widget = lib.start()
        """
        from calib.ui.guide import Guide, Steps

        options: dict[str, Any] = {"precision": precision, "preset": preset, "recall": recall}
        options |= {"f_beta": f_beta, "knee": knee, "similar_is_same": similar_is_same}
        options |= {"hash_only": hash_only, "direction": direction, "cost": cost, "cutoff": cutoff}
        kind = kind_for(self._current, kind, Target.of(cutoff=cutoff))
        self.check_label(kind=kind, **options)
        steps = Steps(
            label=partial(self.label, sheets=sheets, by=by, **options),
            tune=partial(self.tune, **options),
            histogram=partial(self.histogram, direction=direction),
            explore=partial(self.explore, **options),
            export=partial(self.export, **options),
            review=self.review,
        )
        return Guide(self._current, self._validator, steps, self.config_path, kind)

    def between(self, first: PathLike, second: PathLike) -> Library:
        """Give this library, limited to the pairs with one file under each of two folders.

        Its histogram, sample, certificate, config and listings are about exactly those pairs. It
        shares the store and the labels. If one folder holds the other, it stands for the rest.

        Parameters
        ----------
        first
            A folder of the library, such as its training set. It is sought under `root` first.
        second
            The folder whose files with a match are counted, such as its test set.

        Examples
        --------
        >>> pairs = lib.between("originals", "copies").pairs(th=6, kind="image")
        >>> pairs.a.str.startswith("originals/").all().item()
        True
        """
        catalog = self._current.now().whole.catalog
        limit = between_of((first, second), self.root, [file.path for file in catalog.files])
        return Library(self._database, self._current.executor, between=limit)

    def files(self) -> pd.DataFrame:
        """List every file, with its status, the reason for it, and a picture's hash in hex.

        Examples
        --------
        >>> list(lib.files().columns)
        ['path', 'kind', 'status', 'reason', 'hash']
        """
        return listings.files(self._current.now().whole.catalog)

    def show(self, table: pd.DataFrame, *, rows: int = 10) -> FileTable:
        """Return a table for a notebook to show, with whole names and with thumbnails.

        Parameters
        ----------
        table
            Any frame, such as that of `files`, `pairs` or `groups`. The library's files get a
            thumbnail in the columns `path`, `a`, `b` and `kept`.
        rows
            How many of its first rows to show, up to 200.

        Examples
        --------
        >>> table = lib.show(lib.pairs(th=6, kind="image"), rows=3)
        """
        from calib.ui.file_table import FileTable

        return FileTable(self._current.now().whole, table, rows)

    def pick(self, *, kind: str | None = None, single: bool = False) -> Picker:
        """Return the widget for choosing files by eye, as for `matrix`. Its `files` are the choice.

        It starts with a few likely copies, and two other files.

        Parameters
        ----------
        kind
            "image" or "video". The default is the first of `kinds`.
        single
            Whether to choose exactly one file.

        Examples
        --------
        >>> len(lib.pick().files)
        8
        """
        from calib.ui.picker import Picker

        return Picker(self._current, self._current.to_label(kind), single=single)

    def histogram(
        self, *, kind: str | None = None, direction: str | None = None, th: int | None = None
    ) -> Histogram:
        """Count the pairs at each distance. It needs no labels.

        Byte-identical files count once. For videos it gives a `VideoHistogram`.

        Parameters
        ----------
        kind
            "image" or "video". The default is the first of `kinds`.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".
        th
            For videos, how many bits two frames may differ in when similarities are counted. The
            default is 10.

        Examples
        --------
        >>> lib.histogram().counts.size  # phash has distances from 0 to 63
        64
        """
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
        cost: float | None = None,
        cutoff: float | None = None,
        similar_is_same: bool = False,
        hash_only: bool = False,
        sheets: bool = True,
        by: str | None = None,
        loader: Loader | None = None,
    ) -> Labeller | Progress:
        """Ask about the pairs that best serve the target, until the answer is settled.

        It returns the labelling widget, for a notebook to show. With an `oracle` it asks that
        instead, and returns a `Progress`. Every answer is stored at once.

        If the pictures' hash alone falls short, it says why, and goes on to a two-part rule: `th`
        proposes pairs, and a similarity `cutoff` confirms them.

        Parameters
        ----------
        oracle
            A function `same(path_a, path_b) -> bool` that answers in place of a person. Its paths
            are relative to `root`. It may be asked again about a pair that it called different.
        budget
            The most new questions to ask in this call, second looks included. The default is 200
            for an oracle, and no limit for a person.
        seed
            Decides which pairs are drawn. The first seed that a library is labelled with stays its
            seed.
        keep_going
            Whether to ask on after the answer is settled.
        kind
            "image" or "video". The default is the first of `kinds`.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".
        precision
            The share of matches that must be true duplicates, from 0 to 1. Without any target it is
            0.95.
        preset
            A precision by name: "conservative" (0.99), "general" (0.95) or "aggressive" (0.9).
        recall
            A target in place of `precision`: the share that must be found of the duplicates that
            calib came across. Cropped, mirrored and turned copies may not be among those.
        f_beta
            A target in place of `precision`: the best F-score with this beta. Above 1 favours
            recall.
        knee
            A target in place of `precision`: the knee of the precision–recall curve.
        cost
            A target in place of `precision`: the lowest cost, if one false match is as bad as this
            many missed duplicates.
        cutoff
            For videos, a cutoff to keep fixed while the best `th` is chosen: 0.2, 0.3 and so on.
        similar_is_same
            Whether a pair that was labelled "similar" counts as a duplicate.
        hash_only
            For pictures, whether to stay with a plain `th`, even where a two-part rule would do
            better. Later results follow the last call of this.
        sheets
            Whether to show photographs about twelve pairs to a screen. If not, each comes singly.
        by
            The name to store with the answers. The default is the user's login name, or none
            for an oracle.
        loader
            For files that are elsewhere, a function `loader(path) -> bytes` that fetches one by
            the path or id that it was imported under. This object's later views use it too.

        Examples
        --------
        >>> widget = lib.label()
        >>> lib.label(oracle=same, precision=0.9).settled
        True
        """
        target = Target.of(
            precision, preset, recall, f_beta, knee, similar_is_same, hash_only, cost, cutoff
        )
        kind = kind_for(self._current, kind, target)
        if loader is not None:
            self._current.load_with(loader)
        take_back_changed(self._current.finished().catalog)
        own, first = self._current.to_label(kind, direction), user_seed(self._database, seed)

        stages = Calibration(self._following(own.kind, direction), target, first)
        if oracle is not None and budget is None:
            budget = DEFAULT_BUDGET
        session = self._session(stages.open_task, oracle, budget, keep_going, stages.next_task, by)
        if oracle is not None:
            return session.progress
        return self._labeller(
            session,
            partial(command, "tune", **own.command_options, **target.command_options),
            direction,
            sheets=sheets if own.kind in SHEET_KINDS else None,
            pauses=not keep_going and budget is None,
        )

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
        cost: float | None = None,
        cutoff: float | None = None,
        similar_is_same: bool = False,
        hash_only: bool = False,
    ) -> None:
        """Raise whatever `label` would refuse these options with, without comparing any pairs.

        Parameters
        ----------
        seed
            Decides which pairs are drawn. The first seed that a library is labelled with stays its
            seed.
        kind
            "image" or "video". The default is the first of `kinds`.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".
        precision
            The share of matches that must be true duplicates, from 0 to 1. Without any target it is
            0.95.
        preset
            A precision by name: "conservative" (0.99), "general" (0.95) or "aggressive" (0.9).
        recall
            A target in place of `precision`: the share that must be found of the duplicates that
            calib came across. Cropped, mirrored and turned copies may not be among those.
        f_beta
            A target in place of `precision`: the best F-score with this beta. Above 1 favours
            recall.
        knee
            A target in place of `precision`: the knee of the precision–recall curve.
        cost
            A target in place of `precision`: the lowest cost, if one false match is as bad as this
            many missed duplicates.
        cutoff
            For videos, a cutoff to keep fixed while the best `th` is chosen: 0.2, 0.3 and so on.
        similar_is_same
            Whether a pair that was labelled "similar" counts as a duplicate.
        hash_only
            For pictures, whether to stay with a plain `th`, even where a two-part rule would do
            better.

        Examples
        --------
        >>> lib.check_label(precision=0.99)
        """
        target = Target.of(
            precision, preset, recall, f_beta, knee, similar_is_same, hash_only, cost, cutoff
        )
        self._current.to_label(kind_for(self._current, kind, target), direction)
        user_seed(self._database, seed)

    def truth(
        self, table: TableLike, *, path: str | None = None, group: str | None = None
    ) -> Oracle:
        """Make an oracle for `label` that answers from a table of known duplicates.

        Parameters
        ----------
        table
            A `path,group` table, as a path or a DataFrame. Files of one group are duplicates.
        path
            The name of its column of paths, if that is unusual.
        group
            The name of its column of groups, likewise.

        Examples
        --------
        >>> same = lib.truth(calib.sample_library().truth)
        >>> same("originals/cat-1.jpg", "originals/coffee-1.jpg")
        False
        """
        given = UserTable.of(table, path=path, group=group)
        return read_truth(given, self._current.finished().whole.catalog)

    def labels(self) -> pd.DataFrame:
        """List the labels of the pairs whose files are in the library, and who gave each.

        `second_look` is "yes" for a label from a second look, and "overturned" if that look changed
        "different" to "same".

        Examples
        --------
        >>> sorted(set(lib.labels().label))
        ['different', 'same']
        """
        return listings.joined_tables(map(listings.labels, self._current.now().held()))

    def export_labels(self, table: PathLike) -> int:
        """Write the labels as an `a,b,label` table, and return their number.

        Parameters
        ----------
        table
            The file to write.

        Examples
        --------
        >>> lib.export_labels("labels.csv") == len(lib.labels())
        True
        """
        return export_labels(table, self._current.now().whole.catalog)

    def import_labels(
        self,
        table: TableLike,
        *,
        by: str | None = None,
        a: str | None = None,
        b: str | None = None,
        label: str | None = None,
    ) -> int:
        """Read an `a,b,label` table, all or nothing, and return the number of pairs in it.

        If they are a colleague's sample of the same library, `tune` uses them at once.

        Parameters
        ----------
        table
            A path or a DataFrame. Each of its labels replaces the pair's current one, and
            `disagreements` then lists those that differed.
        by
            Who gave them, for the rows that have no name in a `by` column.
        a
            The name of its first column of paths, if that is unusual.
        b
            The name of the second, likewise.
        label
            The name of its column of labels, likewise.

        Examples
        --------
        >>> lib.import_labels(calib.sample_library().labelled_pairs)
        200
        """
        given = UserTable.of(table, a=a, b=b, label=label)
        answers, seed = import_labels(given, self._current.finished().whole.catalog, by)
        snapshot = self._current.finished().to_label
        for kind in snapshot.catalog.kinds:
            adopt_labels(snapshot.one(kind), seed or 0)
        return len(answers)

    def disagreements(self) -> pd.DataFrame:
        """List the imported labels that replaced another answer. `recheck` asks about them again.

        Examples
        --------
        >>> list(lib.disagreements().columns[4:7])
        ['by', 'earlier', 'earlier_by']
        """
        return listings.joined_tables(map(listings.disagreements, self._current.now().held()))

    def slips(self) -> pd.DataFrame:
        """List the answers that contradict each other or their distance, likeliest slip first.

        The `disagreements` come before them. An answer that a recheck has confirmed is left out.

        Examples
        --------
        >>> list(lib.slips().columns[:3])
        ['a', 'b', 'label']
        """
        return listings.joined_tables(map(listings.slips, self._current.finished().held()))

    def recheck(self, *, by: str | None = None) -> Labeller:
        """Return the labelling widget, asking again about the pairs that `slips` lists.

        Parameters
        ----------
        by
            The name to store with the answers. The default is the user's login name.

        Examples
        --------
        >>> widget = lib.recheck()
        """
        current, held = self._current, self._current.labels.answers()
        slips = [slip for own in current.finished().to_label.held() for slip in own.slips()]

        def open_task(answers: Answers) -> RecheckTask:
            return RecheckTask(slips, held, current.finished().to_label.catalog.paths, answers)

        return self._labeller(self._session(open_task, by=by), partial(command, "status"))

    def tune(
        self,
        *,
        precision: float | None = None,
        preset: str | None = None,
        recall: float | None = None,
        f_beta: float | None = None,
        knee: bool = False,
        cost: float | None = None,
        cutoff: float | None = None,
        similar_is_same: bool = False,
        hash_only: bool = False,
        labelled: bool = False,
        kind: str | None = None,
        direction: str | None = None,
    ) -> Tuning:
        """Estimate precision and recall at every threshold, and recommend one.

        Give at most one target. It raises `NotEnoughLabels` if there are no labels yet.

        Parameters
        ----------
        precision
            The share of matches that must be true duplicates, from 0 to 1. Without any target it is
            0.95.
        preset
            A precision by name: "conservative" (0.99), "general" (0.95) or "aggressive" (0.9).
        recall
            A target in place of `precision`: the share that must be found of the duplicates that
            calib came across. Cropped, mirrored and turned copies may not be among those.
        f_beta
            A target in place of `precision`: the best F-score with this beta. Above 1 favours
            recall.
        knee
            A target in place of `precision`: the knee of the precision–recall curve.
        cost
            A target in place of `precision`: the lowest cost, if one false match is as bad as this
            many missed duplicates.
        cutoff
            For videos, a cutoff to keep fixed while the best `th` is chosen: 0.2, 0.3 and so on.
        similar_is_same
            Whether a pair that was labelled "similar" counts as a duplicate.
        hash_only
            For pictures, whether to stay with a plain `th`, even where a two-part rule would do
            better. It does so anyway if the last `label` did.
        labelled
            Whether to sweep just the labelled pairs, unweighted. The result is then about those
            pairs, not the library, and is never certified.
        kind
            "image" or "video". The default is the first of `kinds`.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".

        Examples
        --------
        >>> tuning = lib.tune(precision=0.9)
        >>> tuning.certified
        True
        """
        target = Target.of(
            precision, preset, recall, f_beta, knee, similar_is_same, hash_only, cost, cutoff
        )
        kind = kind_for(self._current, kind, target)
        return tune(self._current, target, labelled, kind, direction)

    def explore(
        self,
        *,
        precision: float | None = None,
        preset: str | None = None,
        recall: float | None = None,
        f_beta: float | None = None,
        knee: bool = False,
        cost: float | None = None,
        cutoff: float | None = None,
        similar_is_same: bool = False,
        hash_only: bool = False,
        kind: str | None = None,
        direction: str | None = None,
    ) -> Explorer:
        """Return the widget with sliders for `th` and `cutoff`. It works without labels too.

        Parameters
        ----------
        precision
            The share of matches that must be true duplicates, from 0 to 1. Without any target it is
            0.95.
        preset
            A precision by name: "conservative" (0.99), "general" (0.95) or "aggressive" (0.9).
        recall
            A target in place of `precision`: the share that must be found of the duplicates that
            calib came across. Cropped, mirrored and turned copies may not be among those.
        f_beta
            A target in place of `precision`: the best F-score with this beta. Above 1 favours
            recall.
        knee
            A target in place of `precision`: the knee of the precision–recall curve.
        cost
            A target in place of `precision`: the lowest cost, if one false match is as bad as this
            many missed duplicates.
        cutoff
            For videos, a cutoff to keep fixed while the best `th` is chosen: 0.2, 0.3 and so on.
        similar_is_same
            Whether a pair that was labelled "similar" counts as a duplicate.
        hash_only
            For pictures, whether to stay with a plain `th`, even where a two-part rule would do
            better. It does so anyway if the last `label` did.
        kind
            "image" or "video". The default is the first of `kinds`.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".

        Examples
        --------
        >>> widget = lib.explore(kind="video")
        """
        from calib.ui.explorer import Explorer

        target = Target.of(
            precision, preset, recall, f_beta, knee, similar_is_same, hash_only, cost, cutoff
        )
        kind = kind_for(self._current, kind, target)
        own = self._current.to_label(kind, direction)
        return Explorer(self._current, own, target, self.config_path)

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
        """Rank recipes by the duplicates that each finds while it meets the target.

        It hashes what they lack, and uses the labels that there are. The library keeps its own
        recipe.

        Parameters
        ----------
        recipes
            The recipes to rank, each as for `scan`. One alone is set beside the library's own. The
            default is the usual ones.
        oracle
            A function `same(path_a, path_b) -> bool` that answers in place of a person. Its paths
            are relative to `root`.
        precision
            The share of matches that must be true duplicates, from 0 to 1. Without any target it is
            0.95.
        preset
            A precision by name: "conservative" (0.99), "general" (0.95) or "aggressive" (0.9).
        similar_is_same
            Whether a pair that was labelled "similar" counts as a duplicate.
        budget
            The most new questions to ask in this call. The default is no limit.
        seed
            Decides which pairs are drawn. The first seed that a library is labelled with stays its
            seed.
        keep_going
            Whether to ask on after the answer is settled.
        kind
            "image" or "video". The default is the first of `kinds`.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".
        progress
            Whether to show a progress bar.

        Examples
        --------
        >>> ranking = lib.recipes(["phash", "dhash-12"], oracle=same, progress=False)
        >>> ranking.best in ("phash", "dhash-12")
        True
        """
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
        """Return the labelling widget, asking only for the answers that `recipes` lacks.

        Parameters
        ----------
        recipes
            The recipes to rank, each as for `scan`. One alone is set beside the library's own. The
            default is the usual ones.
        precision
            The share of matches that must be true duplicates, from 0 to 1. Without any target it is
            0.95.
        preset
            A precision by name: "conservative" (0.99), "general" (0.95) or "aggressive" (0.9).
        similar_is_same
            Whether a pair that was labelled "similar" counts as a duplicate.
        budget
            The most new questions to ask in this call. The default is no limit.
        seed
            Decides which pairs are drawn. The first seed that a library is labelled with stays its
            seed.
        keep_going
            Whether to ask on after the answer is settled.
        kind
            "image" or "video". The default is the first of `kinds`.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".
        progress
            Whether to show a progress bar.

        Examples
        --------
        >>> widget = lib.label_recipes(["phash", "dhash"], progress=False)
        """
        target = Target.of(precision, preset, similar_is_same=similar_is_same)
        own = Comparison(self._following(kind, direction), recipes, target, seed, progress)
        return self._labeller(
            self._session(own.open_task, None, budget, keep_going),
            lambda: f"`{own.command}`",
            direction,
        )

    def robustness(
        self,
        *,
        sample: int | None = None,
        seed: int = 0,
        kind: str | None = None,
        direction: str | None = None,
        progress: bool = True,
    ) -> Robustness:
        """Edit some of the files in memory, to see which edits each threshold survives.

        It needs no labels, and so it cannot say which threshold is safe.

        Parameters
        ----------
        sample
            The number of files to edit. The default is 100 pictures, or 12 videos.
        seed
            Decides which files are drawn, and how strong each edit is.
        kind
            "image" or "video". The default is the first of `kinds`.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".
        progress
            Whether to show a progress bar.

        Examples
        --------
        >>> lib.robustness(sample=5, progress=False).files
        5
        """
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
        """Count the duplicate pictures that the library's recipe misses and another one finds.

        Those lie beyond the radius, where `tune` measures nothing. It uses the labels that there
        are.

        Parameters
        ----------
        recipe
            The second recipe, as for `scan`. The default is "embed", which needs that extra.
        oracle
            A function `same(path_a, path_b) -> bool` that answers in place of a person. Its paths
            are relative to `root`.
        similar_is_same
            Whether a pair that was labelled "similar" counts as a duplicate.
        budget
            The most new questions to ask in this call. The default is no limit.
        seed
            Decides which pairs are drawn. The first seed that a library is labelled with stays its
            seed.
        keep_going
            Whether to ask on after the answer is settled.
        progress
            Whether to show a progress bar.

        Examples
        --------
        >>> lib.second_opinion("dhash", oracle=same, progress=False).settled
        True
        """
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
        """Return the labelling widget, asking for the answers that `second_opinion` lacks.

        Parameters
        ----------
        recipe
            The second recipe, as for `scan`. The default is "embed", which needs that extra.
        similar_is_same
            Whether a pair that was labelled "similar" counts as a duplicate.
        budget
            The most new questions to ask in this call. The default is no limit.
        seed
            Decides which pairs are drawn. The first seed that a library is labelled with stays its
            seed.
        keep_going
            Whether to ask on after the answer is settled.
        progress
            Whether to show a progress bar.

        Examples
        --------
        >>> widget = lib.label_second_opinion("dhash", progress=False)
        """
        own = Consultation(self._following("image"), recipe, similar_is_same, seed, progress)
        return self._labeller(
            self._session(own.open_task, None, budget, keep_going), lambda: f"`{own.command}`"
        )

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
        cost: float | None = None,
        similar_is_same: bool = False,
        hash_only: bool = False,
        labelled: bool = False,
        kind: str | None = None,
        direction: str | None = None,
    ) -> Path:
        """Write the recommended rule and its evidence to `config_path`, and return the path.

        The file keeps its rule for a kind that gets no new one. It raises `NoThreshold` if there is
        nothing to write.

        Parameters
        ----------
        th
            A threshold of your own, in place of the recommended one. It needs no labels, and is
            never certified.
        cutoff
            A cutoff to go with `th`. It is the videos', unless `kind` is "image". Without `th`, the
            videos get the best `th` at this cutoff.
        tool
            Refuse a rule that `Config.for_tool` could not word for this tool. With "json", it
            writes `config.json` too, and returns that path.
        precision
            The share of matches that must be true duplicates, from 0 to 1. Without any target it is
            0.95.
        preset
            A precision by name: "conservative" (0.99), "general" (0.95) or "aggressive" (0.9).
        recall
            A target in place of `precision`: the share that must be found of the duplicates that
            calib came across. Cropped, mirrored and turned copies may not be among those.
        f_beta
            A target in place of `precision`: the best F-score with this beta. Above 1 favours
            recall.
        knee
            A target in place of `precision`: the knee of the precision–recall curve.
        cost
            A target in place of `precision`: the lowest cost, if one false match is as bad as this
            many missed duplicates.
        similar_is_same
            Whether a pair that was labelled "similar" counts as a duplicate.
        hash_only
            For pictures, whether to stay with a plain `th`, even where a two-part rule would do
            better. It does so anyway if the last `label` did.
        labelled
            Whether to sweep just the labelled pairs, unweighted. The result is then about those
            pairs, not the library, and is never certified.
        kind
            "image" or "video". The default is both.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".

        Examples
        --------
        >>> lib.export(precision=0.9).name
        'config.toml'
        """
        fixed = cutoff if th is None else None
        target = Target.of(
            precision, preset, recall, f_beta, knee, similar_is_same, hash_only, cost, fixed
        )
        kind_for(self._current, kind, target)
        as_json, snapshot = (tool or "").strip().lower() == "json", self._current.finished()
        if tool := None if as_json else tool:
            kind = kind_for_tool(snapshot, tool, kind)
        sweep = partial(tune, self._current, target, labelled, direction=direction)
        config = config_to_export(snapshot.each(kind, direction), sweep, th, cutoff, labelled, kind)
        if tool:
            config.for_tool(tool)
        mark_as_output(self.reports)
        return config.save(self.config_path.with_suffix(".json" if as_json else ".toml"))

    def config(self, *, kind: str | None = None) -> Config:
        """Give the exported config. A kind that has no rule there gets the customary one.

        So does a kind whose recipe has changed since, and a warning says so. It raises
        `RefutedRule` for a rule that the labels have refuted.

        Parameters
        ----------
        kind
            "image" or "video". The default is both.

        Examples
        --------
        >>> lib.config(kind="video").recipe
        'dense'
        """
        return config_in_force(self._current.finished(), self._validator, self.config_path, kind)

    def pairs(
        self,
        *,
        th: int | None = None,
        cutoff: float | None = None,
        config: Config | PathLike | None = None,
        kind: str | None = None,
        direction: str | None = None,
        accept: TableLike | None = None,
    ) -> pd.DataFrame:
        """List every matching pair of files, the most alike first.

        A config that was measured between two folders lists the pairs between them. The table's
        `attrs["overlap"]` then has the summary of `overlap`.

        An outdated config gives a warning. One that the labels have refuted raises `RefutedRule`,
        unless it was named with `config`.

        Parameters
        ----------
        th
            Match within this distance, in place of the config's: bits, or thousandths for
            embeddings. Without a `cutoff` of their own, pictures then go by the hash alone.
        cutoff
            The similarity that a match needs, in place of the config's. It is the videos', unless
            `kind` is "image".
        config
            A `Config`, or the path of one. Without this or `th`, the exported config is used.
        kind
            "image" or "video". The default is both.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".
        accept
            An `a,b` table of pairs to pass over, as a path or a DataFrame.

        Examples
        --------
        >>> list(lib.pairs(th=6, kind="image").columns)
        ['a', 'b', 'distance', 'exact']
        """
        resolved = self._rules(RuleChoice(th, cutoff, config, kind, direction))
        return list_pairs(self._current.last.whole.catalog, resolved, accept)

    def overlap(
        self,
        *,
        th: int | None = None,
        cutoff: float | None = None,
        config: Config | PathLike | None = None,
        kind: str | None = None,
        direction: str | None = None,
    ) -> Overlap:
        """Count the files of the second folder of `between` that have a match in the first.

        Parameters
        ----------
        th
            Match within this distance, in place of the config's: bits, or thousandths for
            embeddings. Without a `cutoff` of their own, pictures then go by the hash alone.
        cutoff
            The similarity that a match needs, in place of the config's. It is the videos', unless
            `kind` is "image".
        config
            A `Config`, or the path of one. Without this or `th`, the exported config is used.
        kind
            "image" or "video". The default is both.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".

        Examples
        --------
        >>> overlap = lib.between("originals", "copies").overlap(th=10, kind="image")
        >>> 0 < overlap.matched < overlap.files
        True
        """
        resolved = self._rules(RuleChoice(th, cutoff, config, kind, direction))
        return overlap_of(self._current.last.whole.catalog, resolved)

    def components(
        self,
        *,
        th: int | None = None,
        cutoff: float | None = None,
        config: Config | PathLike | None = None,
        kind: str | None = None,
        direction: str | None = None,
    ) -> pd.DataFrame:
        """List every file with the number of its connected `group`, as for `GroupKFold`.

        Files share a number if a chain of matches leads from one to the other. It goes by all the
        pairs, whatever `between` says. The rows are those of `files`.

        Parameters
        ----------
        th
            Match within this distance, in place of the config's: bits, or thousandths for
            embeddings. Without a `cutoff` of their own, pictures then go by the hash alone.
        cutoff
            The similarity that a match needs, in place of the config's. It is the videos', unless
            `kind` is "image".
        config
            A `Config`, or the path of one. Without this or `th`, the exported config is used.
        kind
            "image" or "video". The default is both.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".

        Examples
        --------
        >>> lib.components(th=6).path.equals(lib.files().path)
        True
        """
        rules = self._rules(RuleChoice(th, cutoff, config, kind, direction), whole=True).rules
        return listings.components(self._current.last.whole.catalog, rules)

    def lookup(
        self,
        file: Input | list[Input],
        *,
        th: int | None = None,
        cutoff: float | None = None,
        config: Config | PathLike | None = None,
        kind: str | None = None,
        direction: str | None = None,
        accept: TableLike | None = None,
    ) -> pd.DataFrame:
        """List the library's files that match one more file, closest first. It is not added.

        It searches the whole library, whatever `between` says. It raises `NotApplicable` for a file
        of a kind that the library lacks. A bare hash is a picture's.

        Parameters
        ----------
        file
            Anything that `Config.matches` takes, or a list of such. For a list, the column `query`
            has each one that is a path or a string, and for any other its place in the list.
        th
            Match within this distance, in place of the config's: bits, or thousandths for
            embeddings. Without a `cutoff` of their own, pictures then go by the hash alone.
        cutoff
            The similarity that a match needs, in place of the config's. It is the videos', unless
            `kind` is "image".
        config
            A `Config`, or the path of one. Without this or `th`, the exported config is used.
        kind
            With "image", `cutoff` is the pictures'. The file's own kind decides what is searched.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".
        accept
            An `a,b` table of pairs to pass over, as a path or a DataFrame.

        Examples
        --------
        >>> lib.lookup("cat.jpg", th=6).path[0]
        'originals/cat-1.jpg'
        """
        rules = partial(self._rules, RuleChoice(th, cutoff, config, kind, direction), whole=True)
        many, catalog = isinstance(file, list | tuple), self._current.finished().whole.catalog
        given: Any = file if many else [file]
        found = look_up(catalog, given, rules, None if accept is None else UserTable.of(accept))
        return found if many else found.drop(columns="query")

    def explain(
        self,
        a: PathLike,
        b: PathLike,
        *,
        th: int | None = None,
        cutoff: float | None = None,
        config: Config | PathLike | None = None,
        kind: str | None = None,
        direction: str | None = None,
    ) -> str:
        """Say in words why two files match, or why they do not.

        Parameters
        ----------
        a
            A picture or a video. A relative path is sought here first, and then under `root`.
        b
            The other file, likewise.
        th
            Match within this distance, in place of the config's: bits, or thousandths for
            embeddings. Without a `cutoff` of their own, pictures then go by the hash alone.
        cutoff
            The similarity that a match needs, in place of the config's. It is the videos', unless
            `kind` is "image".
        config
            A `Config`, or the path of one. Without this or `th`, the exported config is used.
        kind
            "image" or "video". The default is both.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".

        Examples
        --------
        >>> lib.explain("cat.jpg", "originals/cat-1.jpg", th=6)
        'They match by th=6: they are byte-identical.'
        """
        rules = self._rules(RuleChoice(th, cutoff, config, kind, direction)).rules
        files = (absolute(own) if absolute(own).exists() else self.root / own for own in (a, b))
        return Config.of(rules.values()).explain(*files)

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
        """List the groups of suspected duplicates, with a row for each file.

        A group's first file is its representative, and is `suggested`. Another is `spare` only if
        the representative holds all that it has. The first call reads the files, so it takes
        longer. Until there is a threshold, the groups are of byte-identical files.

        Parameters
        ----------
        th
            Match within this distance, in place of the config's: bits, or thousandths for
            embeddings. Without a `cutoff` of their own, pictures then go by the hash alone.
        cutoff
            The similarity that a match needs, in place of the config's. It is the videos', unless
            `kind` is "image".
        config
            A `Config`, or the path of one. Without this or `th`, the exported config is used.
        kind
            "image" or "video". The default is both.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".
        prefer
            A reference folder, or a list of them. Its files are never spare, and represent their
            groups.
        progress
            Whether to show a progress bar.

        Examples
        --------
        >>> groups = lib.groups(th=0, kind="image", progress=False)
        >>> groups[groups.suggested].group.is_unique
        True
        """
        resolved = self._rules(RuleChoice(th, cutoff, config, kind, direction), or_identical=True)
        grouping = Grouping.of(self._current, group_rules(resolved), prefer)
        stored = read_choices(self._database)
        for notice in lapsed(grouping, stored, in_force(grouping.groups, stored)):
            warn(notice)
        return groups_table(grouping, grouping.examined(progress=progress), stored)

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
        """Return the widget that goes through `groups`, and records what to keep and remove.

        Parameters
        ----------
        th
            Match within this distance, in place of the config's: bits, or thousandths for
            embeddings. Without a `cutoff` of their own, pictures then go by the hash alone.
        cutoff
            The similarity that a match needs, in place of the config's. It is the videos', unless
            `kind` is "image".
        config
            A `Config`, or the path of one. Without this or `th`, the exported config is used.
        kind
            "image" or "video". The default is both.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".
        prefer
            A reference folder, or a list of them. Its files are never spare, and represent their
            groups.

        Examples
        --------
        >>> widget = lib.review(th=0, kind="image")
        """
        from calib.ui.review import Review

        regroup = partial(self._regroup, RuleChoice(th, cutoff, config, kind, direction), prefer)
        return Review(self._current, regroup, self.reports / "choices.csv")

    def choices(
        self,
        *,
        th: int | None = None,
        cutoff: float | None = None,
        config: Config | PathLike | None = None,
        kind: str | None = None,
        direction: str | None = None,
        accept: str | None = None,
        prefer: Folders = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        """List the files that a person marked for removal in `review`, with absolute paths.

        A file is held back, with a warning, unless it and its kept copies are there with their
        scanned bytes. The groups are those that the review last showed, unless you name a rule.
        The column `spare` is false for a file that has something which no kept file has.

        Parameters
        ----------
        th
            Match within this distance, in place of the config's: bits, or thousandths for
            embeddings. Without a `cutoff` of their own, pictures then go by the hash alone.
        cutoff
            The similarity that a match needs, in place of the config's. It is the videos', unless
            `kind` is "image".
        config
            A `Config`, or the path of one, whose rule made the groups.
        kind
            "image" or "video". The default is both.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".
        accept
            "spare" first marks every spare file that is still undecided, and "identical" only the
            byte-identical ones. The groups are then the exported config's, if there is one and you
            name no rule. Unless the rule is certified and current, "spare" too marks only
            byte-identical files.
        prefer
            A reference folder, or a list of them. `accept` marks none of its files.
        progress
            Whether to show a progress bar.

        Examples
        --------
        >>> list(lib.choices().columns)
        ['path', 'kept', 'bytes', 'reason', 'spare']
        """
        choice, snapshot = RuleChoice(th, cutoff, config, kind, direction), self._current.finished
        if accept is None and not read_choices(self._database):
            return listings.table_of([], *Row._fields)
        by_config = choice.is_given or (accept is not None and self.config_path.exists())
        rules = None if by_config else last_rules(snapshot(), kind)
        if rules is None and accept is not None:
            grouping, standing = self._regroup(choice, prefer, strict=True)
        else:
            if rules is None:
                rules = group_rules(choice.resolve(snapshot(), self.config_path, or_identical=True))
            grouping, standing = Grouping.of(self._current, rules, prefer), Standing()
        if accept is not None:
            reviewer = Reviewer(self._database, lambda _strict: (grouping, standing))
            reviewer.accept_all(accept, progress=progress)
        rows = list_removals(grouping, read_choices(self._database), progress=progress)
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
        cost: float | None = None,
        cutoff: float | None = None,
        similar_is_same: bool = False,
        hash_only: bool = False,
        labelled: bool = False,
        kind: str | None = None,
        direction: str | None = None,
    ) -> Path:
        """Write one page that needs no other file to `report_path`, and return the path.

        Parameters
        ----------
        share
            Whether to leave out thumbnails and file names. The page is then `report-shared.html`.
        precision
            The share of matches that must be true duplicates, from 0 to 1. Without any target it is
            0.95.
        preset
            A precision by name: "conservative" (0.99), "general" (0.95) or "aggressive" (0.9).
        recall
            A target in place of `precision`: the share that must be found of the duplicates that
            calib came across. Cropped, mirrored and turned copies may not be among those.
        f_beta
            A target in place of `precision`: the best F-score with this beta. Above 1 favours
            recall.
        knee
            A target in place of `precision`: the knee of the precision–recall curve.
        cost
            A target in place of `precision`: the lowest cost, if one false match is as bad as this
            many missed duplicates.
        cutoff
            For videos, a cutoff to keep fixed while the best `th` is chosen: 0.2, 0.3 and so on.
        similar_is_same
            Whether a pair that was labelled "similar" counts as a duplicate.
        hash_only
            For pictures, whether to stay with a plain `th`, even where a two-part rule would do
            better. It does so anyway if the last `label` did.
        labelled
            Whether to sweep just the labelled pairs, unweighted. The result is then about those
            pairs, not the library, and is never certified.
        kind
            "image" or "video". The default is both.
        direction
            For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".

        Examples
        --------
        >>> lib.report(kind="image", share=True).name
        'report-shared.html'
        """
        from calib.ui.report import render_report

        target = Target.of(
            precision, preset, recall, f_beta, knee, similar_is_same, hash_only, cost, cutoff
        )
        page = render_report(self._current, target, labelled, kind, direction, share=share)
        mark_as_output(self.reports)
        path = write_text(self.reports / "report-shared.html" if share else self.report_path, page)
        show_note(f"Wrote the report to {path}.")
        return path

    def status(
        self,
        *,
        precision: float | None = None,
        preset: str | None = None,
        recall: float | None = None,
        f_beta: float | None = None,
        knee: bool = False,
        cost: float | None = None,
        cutoff: float | None = None,
        similar_is_same: bool = False,
        hash_only: bool = False,
    ) -> Status:
        """Say where the library stands, whether its config still holds, and what to do next.

        Parameters
        ----------
        precision
            The share of matches that must be true duplicates, from 0 to 1. Without any target it is
            0.95.
        preset
            A precision by name: "conservative" (0.99), "general" (0.95) or "aggressive" (0.9).
        recall
            A target in place of `precision`: the share that must be found of the duplicates that
            calib came across. Cropped, mirrored and turned copies may not be among those.
        f_beta
            A target in place of `precision`: the best F-score with this beta. Above 1 favours
            recall.
        knee
            A target in place of `precision`: the knee of the precision–recall curve.
        cost
            A target in place of `precision`: the lowest cost, if one false match is as bad as this
            many missed duplicates.
        cutoff
            For videos, a cutoff to keep fixed while the best `th` is chosen: 0.2, 0.3 and so on.
        similar_is_same
            Whether a pair that was labelled "similar" counts as a duplicate.
        hash_only
            For pictures, whether to stay with a plain `th`, even where a two-part rule would do
            better. It does so anyway if the last `label` did.

        Examples
        --------
        >>> [own.kind for own in lib.status().kinds]
        ['image', 'video']
        """
        target = Target.of(
            precision, preset, recall, f_beta, knee, similar_is_same, hash_only, cost, cutoff
        )
        return assess(self._current, self._validator, target, self.config_path, self.report_path)

    def __repr__(self) -> str:
        return f"<Library {self.summary}>"

    def _repr_html_(self) -> str:
        folders = self._database.settings().place
        places = f"It is made from {folders}. Its hashes and labels are in {self.store}."
        return to_html(count_files(self._database).summary, places, library=self.name)

    def _following(
        self, kind: str | None, direction: str | None = None
    ) -> Callable[[], Collection]:
        """Gives one collection, as it is at each call."""
        kind = self._current.to_label(kind, direction).kind
        return partial(self._current.to_label, kind, direction)

    def _session(
        self,
        task: OpenTask[AnyTask],
        oracle: Oracle | None = None,
        budget: int | None = None,
        keep_going: bool = False,
        next_task: NextTask[AnyTask] | None = None,
        by: str | None = None,
    ) -> Session[AnyTask]:
        """With an `oracle`, it has been run to its end."""
        known = Source.CONSTRUCTION if self.is_sample else Source.TRUTH
        labels, source = self._current.labels, Source.PERSON if oracle is None else known
        session = Session(
            labels,
            task,
            source=source,
            by=author(by) if oracle is None else plain_name(by or ""),
            budget=budget,
            keep_going=keep_going,
            next_task=next_task,
        )
        if oracle is not None:
            ask(session, lambda pair: oracle(*map(self._current.last.catalog.name, pair)))
        return session

    def _labeller(
        self,
        session: Session[Task],
        next_step: Callable[[], str],
        direction: str | None = None,
        **options: Any,
    ) -> Labeller:
        from calib.ui.labeller import Labeller

        return Labeller(session, self._current, direction=direction, command=next_step, **options)

    def _regroup(
        self, choice: RuleChoice, prefer: Folders, strict: bool
    ) -> tuple[Grouping, Standing]:
        """If `strict`, a refuted rule raises unless it was named."""
        resolved = choice.resolve(self._current.finished(), self.config_path, or_identical=True)
        standing = self._validator.standing(resolved if strict else resolved._replace(named=True))
        return Grouping.of(self._current, group_rules(resolved), prefer), standing

    def _rules(
        self,
        choice: RuleChoice,
        only: Kind | None = None,
        *,
        whole: bool = False,
        or_identical: bool = False,
    ) -> Resolved:
        resolved = choice.resolve(
            self._current.finished(), self.config_path, only, whole=whole, or_identical=or_identical
        )
        return self._validator.checked(resolved)

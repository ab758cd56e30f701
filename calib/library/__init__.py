"""The entry object. It coordinates the other modules and computes nothing itself.

Its calls are written in the modules of this package, one for each job.
"""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from calib.calibration.status.serving import ServedRules
from calib.calibration.status.validator import Validator
from calib.collection import listings
from calib.collection.folders import between_of
from calib.collection.live_search import LiveSearch
from calib.collection.snapshot import Snapshots
from calib.core.between import Between
from calib.core.deferred import pd
from calib.core.media.kinds import Kind
from calib.core.paths import PathLike
from calib.execution.executor import Executor
from calib.labelling.sheets import SheetNotes
from calib.library import changing, cleanup, comparing, labelling, matching, standing, tuning
from calib.store.database import Database
from calib.store.file_counts import count_files
from calib.store.workspace import Workspace
from calib.text.tables import to_html

if TYPE_CHECKING:  # the widgets are slow to load, and most commands need none
    from calib.collection.ingest import ScanSummary
    from calib.ui.file_table import FileTable
    from calib.ui.picker import Picker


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
        self._database = database
        self._current = Snapshots(database, executor, between)
        self._validator = Validator(self._current)
        self.last_scan = last_scan
        self.store = database.path
        self.name = database.name
        self.reports = Workspace.current().reports(self.name)
        self.config_path = Workspace.current().config(self.name)
        self.report_path = self.reports / "report.html"
        self._search = LiveSearch(self._current)
        self._served = ServedRules(self._current, self._validator, self.config_path)
        self._sheet_notes = defaultdict[tuple[str, str | None], SheetNotes](SheetNotes)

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
        return self._database.settings().full_recipe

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

        It starts with your last choice, or else with a few likely copies and two other files.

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

        return Picker(self._current, self._current.to_label(kind), self.reports, single=single)

    add = changing.add
    remove = changing.remove

    label = labelling.label
    check_label = labelling.check_label
    truth = labelling.truth
    labels = labelling.labels
    export_labels = labelling.export_labels
    import_labels = labelling.import_labels
    disagreements = labelling.disagreements
    slips = labelling.slips
    recheck = labelling.recheck

    start = tuning.start
    histogram = tuning.histogram
    tune = tuning.tune
    explore = tuning.explore
    export = tuning.export
    config = tuning.config
    report = tuning.report
    status = tuning.status

    certificates = standing.certificates
    spot_check = standing.spot_check
    label_spot_check = standing.label_spot_check

    recipes = comparing.recipes
    label_recipes = comparing.label_recipes
    robustness = comparing.robustness
    second_opinion = comparing.second_opinion
    label_second_opinion = comparing.label_second_opinion

    pairs = matching.pairs
    overlap = matching.overlap
    components = matching.components
    lookup = matching.lookup
    explain = matching.explain

    groups = cleanup.groups
    review = cleanup.review
    choices = cleanup.choices

    def __repr__(self) -> str:
        return f"<Library {self.summary}>"

    def _repr_html_(self) -> str:
        folders = self._database.settings().place
        places = f"It is made from {folders}. Its hashes and labels are in {self.store}."
        return to_html(count_files(self._database).summary, places, library=self.name)

"""The library's calls that ask for labels, and that list, export and import them."""

from functools import partial
from typing import TYPE_CHECKING, Unpack, overload

from calib.calibration.tuning.adoption import adopt_labels
from calib.calibration.tuning.calibration import Calibration
from calib.calibration.tuning.recommendation import kind_for
from calib.collection import listings
from calib.collection.loading import Loader
from calib.collection.samples import user_seed
from calib.collection.showable import take_back_changed
from calib.core.deferred import pd
from calib.core.listing import Listing
from calib.core.paths import PathLike
from calib.core.rules.margin import DEFAULT_MARGIN, checked_margin
from calib.core.rules.target import Target
from calib.io import label_tables
from calib.io.user_tables import TableLike, UserTable
from calib.labelling.labels import Answers
from calib.labelling.session import Progress
from calib.labelling.slips import RecheckTask
from calib.library.options import (
    By,
    Direction,
    KeepGoing,
    Margin,
    OneKind,
    Oracle,
    Seed,
    Sheets,
    TargetOptions,
)
from calib.library.sessions import following, labeller, open_session
from calib.library.signatures import spelled_out
from calib.text.commands import command

if TYPE_CHECKING:  # the widgets are slow to load, and most commands need none
    from calib.library import Library
    from calib.ui.labeller import Labeller


DEFAULT_BUDGET = 200


@overload
def label(
    self: "Library",
    *,
    oracle: None = ...,
    budget: int | None = ...,
    loader: Loader | None = ...,
    seed: int | None = ...,
    keep_going: bool = ...,
    margin: float = ...,
    sheets: bool = ...,
    by: str | None = ...,
    kind: str | None = ...,
    direction: str | None = ...,
    **target_options: Unpack[TargetOptions],
) -> "Labeller": ...
@overload
def label(
    self: "Library",
    *,
    oracle: Oracle,
    budget: int | None = ...,
    loader: Loader | None = ...,
    seed: int | None = ...,
    keep_going: bool = ...,
    margin: float = ...,
    sheets: bool = ...,
    by: str | None = ...,
    kind: str | None = ...,
    direction: str | None = ...,
    **target_options: Unpack[TargetOptions],
) -> Progress: ...
@spelled_out
def label(
    self: "Library",
    *,
    oracle: Oracle | None = None,
    budget: int | None = None,
    loader: Loader | None = None,
    seed: Seed = None,
    keep_going: KeepGoing = False,
    margin: Margin = DEFAULT_MARGIN,
    sheets: Sheets = True,
    by: By = None,
    kind: OneKind = None,
    direction: Direction = None,
    **target_options: Unpack[TargetOptions],
) -> "Labeller | Progress":
    """Ask about the pairs that best serve the target, until the answer is settled.

    It returns the labelling widget, for a notebook to show. With an `oracle` it asks that
    instead, and returns a `Progress`. Every answer is stored at once.

    Scanned pictures get the verified rule: `th` proposes pairs, and a similarity `cutoff` confirms
    them.

    If a rule was exported with a certificate and the library has changed since, it tops that
    certificate up: it asks about some of the new matches, or about nothing while those are few.
    With `keep_going` it calibrates the library anew instead.

    Parameters
    ----------
    oracle
        A function `same(path_a, path_b) -> bool` that answers in place of a person. Its paths
        are relative to `root`. It may be asked again about a pair that it called different.
    budget
        The most new questions to ask in this call, second looks included. The default is 200
        for an oracle, and no limit for a person.
    loader
        For files that are elsewhere, a function `loader(path) -> bytes` that fetches one by
        the path or id that it was imported under. This object's later views use it too.
    {options}

    Examples
    --------
    >>> widget = lib.label()
    >>> lib.label(oracle=same, precision=0.9).settled
    True
    """
    target = Target.of(**target_options)
    kind = kind_for(self._current, kind, target)
    if loader is not None:
        self._current.load_with(loader)
    take_back_changed(self._current.finished().catalog)
    collection = self._current.to_label(kind, direction)
    library_seed = user_seed(self._database, seed)
    calibration = Calibration(
        following(self, collection.kind, direction),
        target,
        library_seed,
        margin=checked_margin(margin),
    )
    if oracle is not None and budget is None:
        budget = DEFAULT_BUDGET
    session = open_session(
        self,
        calibration.open_task,
        oracle=oracle,
        budget=budget,
        keep_going=keep_going,
        next_task=calibration.next_task,
        by=by,
    )
    if oracle is not None:
        return session.progress
    return labeller(
        self,
        session,
        next_step=partial(command, "tune", **collection.command_options, **target.command_options),
        direction=direction,
        sheets=sheets,
        kind=collection.kind,
        pauses=not keep_going and budget is None,
    )


@spelled_out
def check_label(
    self: "Library",
    *,
    seed: Seed = None,
    kind: OneKind = None,
    direction: Direction = None,
    **target_options: Unpack[TargetOptions],
) -> None:
    """Raise whatever `label` would refuse these options with, without comparing any pairs.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> lib.check_label(precision=0.99)
    """
    kind = kind_for(self._current, kind, Target.of(**target_options))
    self._current.to_label(kind, direction)
    user_seed(self._database, seed)


def truth(
    self: "Library", table: TableLike, *, path: str | None = None, group: str | None = None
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
    return label_tables.read_truth(given, self._current.finished().whole.catalog)


def labels(self: "Library") -> "pd.DataFrame":
    """List the labels of the pairs whose files are in the library, and who gave each.

    `second_look` is "yes" for a label from a second look, and "overturned" if that look changed
    "different" to "same".

    Examples
    --------
    >>> sorted(set(lib.labels().label))
    ['different', 'same']
    """
    return Listing.joined(map(listings.labels, self._current.now().held())).to_frame()


def export_labels(self: "Library", table: PathLike) -> int:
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
    return label_tables.export_labels(table, self._current.now().whole.catalog)


def import_labels(
    self: "Library",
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
    answers, seed = label_tables.import_labels(given, self._current.finished().whole.catalog, by)
    snapshot = self._current.finished().to_label
    for kind in snapshot.catalog.kinds:
        adopt_labels(snapshot.one(kind), seed or 0)
    return len(answers)


def disagreements(self: "Library") -> "pd.DataFrame":
    """List the imported labels that replaced another answer. `recheck` asks about them again.

    Examples
    --------
    >>> list(lib.disagreements().columns[4:7])
    ['by', 'earlier', 'earlier_by']
    """
    return Listing.joined(map(listings.disagreements, self._current.now().held())).to_frame()


def slips(self: "Library") -> "pd.DataFrame":
    """List the answers that contradict each other or their distance, likeliest slip first.

    The `disagreements` come before them. An answer that a recheck has confirmed is left out.

    Examples
    --------
    >>> list(lib.slips().columns[:3])
    ['a', 'b', 'label']
    """
    return Listing.joined(map(listings.slips, self._current.finished().held())).to_frame()


@spelled_out
def recheck(self: "Library", *, by: By = None) -> "Labeller":
    """Return the labelling widget, asking again about the pairs that `slips` lists.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> widget = lib.recheck()
    """
    current = self._current
    answers_before = current.labels.answers()
    collections = current.finished().to_label.held()
    suspects = [slip for collection in collections for slip in collection.slips()]

    def open_task(answers: Answers) -> RecheckTask:
        contents = current.finished().to_label.catalog.paths
        return RecheckTask(suspects, answers_before, contents, answers=answers)

    session = open_session(self, open_task, by=by)
    return labeller(self, session, next_step=partial(command, "status"))

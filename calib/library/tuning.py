"""The library's calls that lead from its labels to a rule, and write that down."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from calib.calibration.histogram import Histogram, histogram_of
from calib.calibration.status.in_force import config_in_force
from calib.calibration.status.result import Status, assess
from calib.calibration.tuning import recommendation
from calib.calibration.tuning.export import config_to_export, kind_for_tool
from calib.calibration.tuning.recommendation import kind_for
from calib.calibration.tuning.result import Tuning
from calib.core.paths import write_text
from calib.core.rules.config import Config
from calib.core.rules.margin import DEFAULT_MARGIN, checked_margin
from calib.core.rules.target import Target
from calib.library.options import (
    By,
    Direction,
    EitherKind,
    Labelled,
    Margin,
    OneKind,
    Sheets,
    TargetOptions,
)
from calib.library.signatures import spelled_out
from calib.store.workspace import mark_as_output
from calib.text.notebook import show_note

if TYPE_CHECKING:  # the widgets are slow to load, and most commands need none
    from calib.library import Library
    from calib.ui.explorer import Explorer
    from calib.ui.guide import Guide


@spelled_out
def start(
    self: "Library",
    *,
    kind: str | None = None,
    direction: Direction = None,
    sheets: Sheets = True,
    by: By = None,
    **target_options: Unpack[TargetOptions],
) -> "Guide":
    """Return the widget that leads from labelling to the result, the export and the review.

    It opens at the first step that is still to do.

    Parameters
    ----------
    kind
        "image" or "video". The default is the first of `kinds` that is still to do.
    {options}

    Examples
    --------
    >>> widget = lib.start()
    """
    from calib.ui.guide import Guide, Steps

    target = Target.of(**target_options)
    kind = kind_for(self._current, kind, target)
    catalog = self._current.finished().catalog
    if catalog.kinds or not catalog.copies:  # exact copies alone need only the review
        self.check_label(kind=kind, direction=direction, **target_options)
    steps = Steps(
        label=partial(self.label, sheets=sheets, by=by, direction=direction, **target_options),
        tune=partial(self.tune, direction=direction, **target_options),
        histogram=partial(self.histogram, direction=direction),
        explore=partial(self.explore, direction=direction, **target_options),
        export=partial(self.export, direction=direction, **target_options),
        review=self.review,
    )
    return Guide(
        self._current,
        self._validator,
        steps=steps,
        config=self.config_path,
        kind=kind,
        target=target,
    )


@spelled_out
def histogram(
    self: "Library", *, th: int | None = None, kind: OneKind = None, direction: Direction = None
) -> Histogram:
    """Count the pairs at each distance. It needs no labels.

    Byte-identical files count once. For videos it gives a `VideoHistogram`.

    Parameters
    ----------
    th
        For videos, how many bits two frames may differ in when similarities are counted. The
        default is 10.
    {options}

    Examples
    --------
    >>> lib.histogram().counts.size  # phash has distances from 0 to 63
    64
    """
    collection = self._current.finished().comparable(kind, direction)
    return histogram_of(collection, collection.answers(), th=th)


@spelled_out
def tune(
    self: "Library",
    *,
    labelled: Labelled = False,
    kind: OneKind = None,
    direction: Direction = None,
    **target_options: Unpack[TargetOptions],
) -> Tuning:
    """Estimate precision and recall at every threshold, and recommend one.

    Give at most one target. It raises `NotEnoughLabels` if there are no labels yet.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> tuning = lib.tune(precision=0.9)
    >>> tuning.certified
    True
    """
    target = Target.of(**target_options)
    kind = kind_for(self._current, kind, target)
    return recommendation.tune(
        self._current, target, labelled=labelled, kind=kind, direction=direction
    )


@spelled_out
def explore(
    self: "Library",
    *,
    kind: OneKind = None,
    direction: Direction = None,
    **target_options: Unpack[TargetOptions],
) -> "Explorer":
    """Return the widget with sliders for `th` and `cutoff`. It works without labels too.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> widget = lib.explore(kind="video")
    """
    from calib.ui.explorer import Explorer

    target = Target.of(**target_options)
    collection = self._current.to_label(kind_for(self._current, kind, target), direction)
    return Explorer(self._current, collection, target=target, config=self.config_path)


@spelled_out
def export(
    self: "Library",
    *,
    th: int | None = None,
    tool: str | None = None,
    labelled: Labelled = False,
    kind: EitherKind = None,
    direction: Direction = None,
    **target_options: Unpack[TargetOptions],
) -> Path:
    """Write the recommended rule and its evidence to `config_path`, and return the path.

    The file keeps its rule for a kind that gets no new one. It raises `NoThreshold` if there is
    nothing to write.

    Parameters
    ----------
    th
        A threshold of your own, in place of the recommended one. It needs no labels, and is
        never certified. `cutoff` then goes with it, and is the videos' unless `kind` is "image".
    tool
        Refuse a rule that `Config.for_tool` could not word for this tool. With "json", it
        writes `config.json` too, and returns that path.
    {options}

    Examples
    --------
    >>> lib.export(precision=0.9).name
    'config.toml'
    """
    cutoff = target_options.get("cutoff")
    if th is not None:  # the cutoff is then part of the user's rule, and not of a target
        target_options["cutoff"] = None
    target = Target.of(**target_options)
    kind_for(self._current, kind, target)  # refuses a fixed cutoff for pictures
    snapshot = self._current.finished()
    as_json = (tool or "").strip().lower() == "json"
    other_tool = None if as_json else tool
    if other_tool:
        kind = kind_for_tool(snapshot, other_tool, kind)
        target = replace(target, hash_only=True)  # no other tool has calib's verifier
    tune_kind = partial(recommendation.tune, self._current, target, labelled, direction=direction)
    exported = config_to_export(
        snapshot.each(kind, direction),
        tune_kind,
        th=th,
        cutoff=cutoff,
        labelled=labelled,
        kind=kind,
    )
    if other_tool:
        exported.for_tool(other_tool)  # refuses a rule that the tool cannot express
    mark_as_output(self.reports)
    return exported.save(self.config_path.with_suffix(".json" if as_json else ".toml"))


@spelled_out
def config(self: "Library", *, kind: EitherKind = None) -> Config:
    """Give the exported config. A kind that has no rule there gets the customary one.

    So does a kind whose recipe has changed since, and a warning says so. It raises
    `RefutedRule` for a rule that the labels have refuted.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> lib.config(kind="video").recipe
    'dense+patches'
    """
    snapshot = self._current.finished()
    return config_in_force(snapshot, self._validator, path=self.config_path, kind=kind)


@spelled_out
def report(
    self: "Library",
    *,
    share: bool = False,
    labelled: Labelled = False,
    kind: EitherKind = None,
    direction: Direction = None,
    **target_options: Unpack[TargetOptions],
) -> Path:
    """Write one page that needs no other file to `report_path`, and return the path.

    Parameters
    ----------
    share
        Whether to leave out thumbnails and file names. The page is then `report-shared.html`.
    {options}

    Examples
    --------
    >>> lib.report(kind="image", share=True).name
    'report-shared.html'
    """
    from calib.ui.report import render_report

    page = render_report(
        self._current,
        Target.of(**target_options),
        history=self.certificates(),
        labelled=labelled,
        kind=kind,
        direction=direction,
        share=share,
    )
    mark_as_output(self.reports)
    path = write_text(self.reports / "report-shared.html" if share else self.report_path, page)
    show_note(f"Wrote the report to {path}.")
    return path


@spelled_out
def status(
    self: "Library", *, margin: Margin = DEFAULT_MARGIN, **target_options: Unpack[TargetOptions]
) -> Status:
    """Say where the library stands, whether its config still holds, and what to do next.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> [part.kind for part in lib.status().kinds]
    ['image', 'video']
    """
    return assess(
        self._current,
        self._validator,
        Target.of(**target_options),
        config=self.config_path,
        report=self.report_path,
        margin=checked_margin(margin),
    )

"""Where a library stands, and what to do next."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from calib.calibration.status.retelling import recommends, retell
from calib.calibration.status.validator import Validator
from calib.calibration.tuning.recommendation import tune
from calib.collection.snapshot import Snapshots
from calib.core.media.kinds import KINDS, NOUNS, Kind
from calib.core.rules.config import load_config
from calib.core.rules.rule import Rule
from calib.core.rules.target import Target
from calib.errors import BadInput, NotEnoughLabels, warn
from calib.text.commands import command
from calib.text.tables import Table, to_html
from calib.text.wording import printable


@dataclass(frozen=True)
class KindStatus:
    """One kind of file. `next` is None when done.

    `config` is "none" or "current"; or else "outdated" or "refuted", for a `reason`.
    """

    kind: Kind
    labels: int
    result: str
    config: str
    rule: str | None
    reason: str | None
    next: str | None


@dataclass(frozen=True)
class Status:
    """Where a library stands. `Library.status` gives it.

    Attributes
    ----------
    files
        How many files of each sort it has, in words.
    kinds
        For each kind: its number of `labels`, its `result`, and whether its `config` is "none",
        "current", "outdated" or "refuted", with the `reason`.
    report
        The day on which the report was last written, or None.
    next
        The steps to take, in order.
    passed
        False if there is a config, and it is not known to be current.
    """

    library: str
    root: Path
    folders: Sequence[Path]
    files: str
    kinds: Sequence[KindStatus]
    report: datetime.date | None
    next: Sequence[str]
    passed: bool

    @property
    def rows(self) -> list[tuple[str, str]]:
        rows = [
            ("Library", f"{self.library}, from {', '.join(map(str, self.folders))}"),
            ("Holds", self.files),
        ]
        for kind in self.kinds:
            config = f"{kind.config}: {kind.rule}" if kind.rule else kind.config
            rows.append((NOUNS[kind.kind].title(), kind.result))
            rows.append(("  Labels", f"{kind.labels:,}"))
            rows.append(("  Config", f"{config}. {kind.reason}" if kind.reason else config))
        report = f"written on {self.report}" if self.report else "none"
        rows += [("Report", report), *(("Next", step) for step in self.next)]
        return [(name, printable(text)) for name, text in rows]

    @property
    def summary(self) -> str:
        """All of it in words, one fact to a line."""
        return "\n".join(f"{name:10}{text}" for name, text in self.rows)

    def to_frame(self) -> pd.DataFrame:
        """One row for each of the `kinds`."""
        return pd.DataFrame(self.kinds, columns=list(KindStatus.__annotations__))

    def _repr_html_(self) -> str:
        return to_html(library=self.library, tables=[Table("", [], self.rows[1:], words=True)])


def assess(
    current: Snapshots, validator: Validator, target: Target, config: Path, report: Path
) -> Status:
    """Finds where the library stands. `config` and `report` are where those would be written."""
    rules = exported_rules(config)
    snapshot = current.now()
    measured = next((rule.between for rule in rules.values() if rule.between), None)
    if measured and not snapshot.catalog.between and snapshot.limited(measured).catalog.kinds:
        current = Snapshots(current.database, current.executor, measured)
    catalog = current.now().catalog
    written = datetime.date.fromtimestamp(report.stat().st_mtime) if report.exists() else None
    status = partial(
        Status,
        library=current.database.name,
        root=catalog.settings.root,
        folders=catalog.settings.folders,
        files=catalog.summary,
        report=written,
    )
    if catalog.pending or not catalog.kinds:
        lack = "The scan is unfinished" if catalog.pending else "Add more files"
        return status(
            kinds=[], next=[f"{lack}: run {command('scan')}."], passed=not config.exists()
        )
    kinds = [
        _of_kind(current, validator, target, kind=kind, rule=rules.get(kind))
        for kind in KINDS
        if kind in catalog.kinds or kind in rules
    ]
    steps = [kind.next for kind in kinds if kind.next]
    if any(kind.config == "current" for kind in kinds):
        if not written:
            steps.append(f"{command('report')} writes a page to show others.")
        steps.append(f"{command('review')} goes through the suspected duplicates.")
    readable = bool(rules) or not config.exists()
    passed = readable and all(kind.config in ("none", "current") for kind in kinds)
    return status(kinds=kinds, next=steps, passed=passed)


def _of_kind(
    current: Snapshots, validator: Validator, target: Target, *, kind: Kind, rule: Rule | None
) -> KindStatus:
    status = partial(KindStatus, kind, labels=len(current.now().one(kind).answers()))
    direction = rule.direction if rule else None
    tuning = None
    step: str | None
    try:
        tuning = tune(current, target, labelled=False, kind=kind, direction=direction)
        result, step = tuning.summary, tuning.advice
    except (NotEnoughLabels, BadInput) as error:
        result, step = "Not calibrated yet.", str(error)
    if rule is None:
        return status(result=result, config="none", rule=None, reason=None, next=step)
    state, reason = validator.of(rule)
    if state != "current":
        return status(result=result, config=state, rule=str(rule), reason=reason, next=step)
    # A certificate stands for the target that it was exported with, whichever is asked about now.
    if rule.certified or (tuning and recommends(tuning, rule)):
        result, step = retell(current, rule, tuning)
    return status(result=result, config=state, rule=rule.standing, reason=None, next=step)


def exported_rules(config: Path) -> dict[Kind, Rule]:
    try:
        return load_config(config).rules if config.exists() else {}
    except BadInput as error:
        warn(str(error))
        return {}

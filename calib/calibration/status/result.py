"""Where a library stands, and what to do next."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from calib.calibration.status.kinds import KindStatus, kind_status
from calib.calibration.status.validator import Validator
from calib.collection.snapshot import Snapshots
from calib.core.media.kinds import KINDS, NOUNS, Kind
from calib.core.rules.config import load_config
from calib.core.rules.rule import Rule
from calib.core.rules.target import Target
from calib.errors import BadInput, warn
from calib.text.commands import command
from calib.text.tables import Table, to_html
from calib.text.wording import printable


@dataclass(frozen=True)
class Status:
    """Where a library stands. `Library.status` gives it.

    Attributes
    ----------
    files
        How many files of each sort it has, in words.
    kinds
        For each kind: its number of `labels`, its `result`, and whether its `config` is "none",
        "current", "used" by a clean-up, "outdated" or "refuted", with the `reason`. A certified
        rule has the day that it was `certified_on`, and its `new_matches` and `gone_matches` since
        that day or its last top-up. `precision` and `file_precision` are the least that today's
        matches can have. `overall_precision`, which the margin applies to, also counts the matches
        that are gone, and is the lower of that for pairs and that for files. `standing` sums it up,
        from best to worst: "certified", "used", "spot-checked", "not certified", "not calibrated",
        "flagged", "outdated" or "refuted". `needs` is the next step in short, or None.
    report
        The day on which the report was last written, or None.
    next
        The steps to take, in order.
    passed
        False if there is a config, and it is outdated, refuted or unreadable.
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
    current: Snapshots,
    validator: Validator,
    target: Target,
    *,
    config: Path,
    report: Path,
    margin: float,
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
        kind_status(current, validator, target, kind=kind, rule=rules.get(kind), margin=margin)
        for kind in KINDS
        if kind in catalog.kinds or kind in rules
    ]
    steps = [kind.next for kind in kinds if kind.next]
    if any(kind.rule and kind.passed for kind in kinds):
        if not written:
            steps.append(f"{command('report')} writes a page to show others.")
        steps.append(f"{command('review')} goes through the suspected duplicates.")
    readable = bool(rules) or not config.exists()
    passed = readable and all(kind.passed for kind in kinds)
    return status(kinds=kinds, next=steps, passed=passed)


def exported_rules(config: Path) -> dict[Kind, Rule]:
    try:
        return load_config(config).rules if config.exists() else {}
    except BadInput as error:
        warn(str(error))
        return {}

"""Where a library stands, and what to do next."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from calib.calibration.status.kinds import KindStatus, kind_status
from calib.calibration.status.validator import Validator
from calib.collection.snapshot import Snapshots
from calib.core.deferred import pd
from calib.core.media.kinds import KINDS, NOUNS, Kind
from calib.core.rules.config import load_config
from calib.core.rules.rule import Rule
from calib.core.rules.target import Target
from calib.errors import BadInput, warn
from calib.store.file_counts import count_files
from calib.text.commands import command
from calib.text.tables import Details, Table, to_html
from calib.text.terms import meanings
from calib.text.wording import printable

STATUS_TERMS = meanings(
    "Hash",
    "Recipe",
    "Patches",
    "th",
    "cutoff",
    "Label",
    "Representative",
    "Precision",
    "Recall",
    "Certified",
)


@dataclass(frozen=True)
class Status:
    """Where a library stands. `Library.status` gives it.

    Attributes
    ----------
    files
        How many files of each sort it has, in words. `holds` is the same without the recipes.
    kinds
        For each kind: its number of `labels`, its `result`, and whether its `config` is "none",
        "current", "used" by a clean-up, "outdated" or "refuted", with the `reason`. A certified
        rule has the day that it was `certified_on`, and its `new_matches` and `gone_matches` since
        that day or its last top-up. `precision` and `file_precision` are the least that today's
        matches can have. `overall_precision`, which the margin applies to, also counts the matches
        that are gone, and is the lower of that for pairs and that for files. `standing` sums it up,
        from best to worst: "certified", "used", "spot-checked", "not certified", "not calibrated",
        "flagged", "outdated" or "refuted". `needs` is the next step in short, or None.
        `lead` and `next_step` are the `result` and the kind's `next` in plain words, or None if
        those need no others.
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
    holds: str = ""

    @property
    def brief_rows(self) -> list[tuple[str, str]]:
        """The `rows` in plain words, with one next step."""
        rows = [("Library", self._origin), ("Holds", self.holds)]
        for kind in self.kinds:
            rows.append((NOUNS[kind.kind].title(), kind.lead or kind.result))
            if kind.rule:
                is_plain = kind.standing == kind.config
                config = kind.config if is_plain else f"{kind.config}, {kind.standing}"
                rows.append(("  Config", f"{config}. {kind.reason}" if kind.reason else config))
        # A kind that needs nothing must not stand in the way of one that does.
        waiting = sorted(
            (kind for kind in self.kinds if kind.next), key=lambda kind: not kind.needs
        )
        steps = [kind.next_step or kind.next for kind in waiting] or self.next[-1:]
        rows += [("Next", step) for step in steps[:1] if step]
        return [(name, printable(text)) for name, text in rows]

    @property
    def rows(self) -> list[tuple[str, str]]:
        rows = [("Library", self._origin), ("Holds", self.files)]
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
        brief, full = (Table("", [], rows[1:], words=True) for rows in (self.brief_rows, self.rows))
        return to_html(
            library=self.library, tables=[brief], details=Details(STATUS_TERMS, tables=[full])
        )

    @property
    def _origin(self) -> str:
        return f"{self.library}, from {', '.join(map(str, self.folders))}"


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
    counts = count_files(current.database)
    status = partial(
        Status,
        library=current.database.name,
        root=catalog.settings.root,
        folders=catalog.settings.folders,
        files=counts.summary,
        holds=counts.brief,
        report=written,
    )
    reviewing = f"{command('review')} goes through the suspected duplicates."
    if catalog.pending or not catalog.kinds:
        lack = "The scan is unfinished" if catalog.pending else "Add more files"
        steps = [f"{lack}: run {command('scan')}."]
        if catalog.copies and not catalog.pending:
            steps.append(reviewing)
        return status(kinds=[], next=steps, passed=not config.exists())
    kinds = [
        kind_status(current, validator, target, kind=kind, rule=rules.get(kind), margin=margin)
        for kind in KINDS
        if kind in catalog.kinds or kind in rules
    ]
    steps = [kind.next for kind in kinds if kind.next]
    if any(kind.rule and kind.passed for kind in kinds):
        if not written:
            steps.append(f"{command('report')} writes a page to show others.")
        steps.append(reviewing)
    readable = bool(rules) or not config.exists()
    passed = readable and all(kind.passed for kind in kinds)
    return status(kinds=kinds, next=steps, passed=passed)


def exported_rules(config: Path) -> dict[Kind, Rule]:
    try:
        return load_config(config).rules if config.exists() else {}
    except BadInput as error:
        warn(str(error))
        return {}

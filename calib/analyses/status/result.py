"""Where a library stands, and what to do next."""

import datetime
import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from calib.analyses.status.validator import Validator
from calib.analyses.tuning.result import Tuning
from calib.collection.snapshot import Collection, Snapshot
from calib.errors import BadInput, NotEnoughLabels, warn
from calib.media.names import printable
from calib.media.walk import KINDS, Kind
from calib.rules.config import load_config
from calib.rules.rule import Rule
from calib.text.wording import prose_html


@dataclass(frozen=True)
class Standing:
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
    """`report` is the day that it was last written. `next` has the steps to take, in order.

    `passed` is False if there is a config, and it is not known to be current.
    """

    library: str
    root: Path
    files: str
    kinds: Sequence[Standing]
    report: datetime.date | None
    next: Sequence[str]
    passed: bool

    @property
    def rows(self) -> list[tuple[str, str]]:
        rows = [("Library", f"{self.library}, from {self.root}"), ("Holds", self.files)]
        for own in self.kinds:
            rows.append(("Pictures" if own.kind == "image" else "Videos", own.result))
            rows.append(("  Labels", f"{own.labels:,}"))
            rule, reason = f": {own.rule}" * bool(own.rule), f". {own.reason}" * bool(own.reason)
            rows.append(("  Config", own.config + rule + reason))
        report = f"written on {self.report}" if self.report else "none"
        rows += [("Report", report), *(("Next", step) for step in self.next)]
        return [(name, printable(text)) for name, text in rows]

    def _repr_html_(self) -> str:
        cells = (
            f"<dt>{html.escape(name)}</dt><dd>{prose_html(text)}</dd>" for name, text in self.rows
        )
        return f"<dl>{''.join(cells)}</dl>"


Tune = Callable[[Collection, str | None], Tuning]


def assess(
    name: str,
    snapshot: Snapshot,
    tune: Tune,
    labels: Callable[[Collection], int],
    validator: Validator,
    *,
    config: Path,
    report: Path,
) -> Status:
    """`tune` takes a collection, and the direction of its exported rule."""
    catalog, root = snapshot.catalog, snapshot.catalog.settings.root
    written = datetime.date.fromtimestamp(report.stat().st_mtime) if report.exists() else None
    if catalog.pending or not catalog.kinds:
        lack = "The scan is unfinished" if catalog.pending else "Add more files"
        step = f"{lack}: run `calib scan` on {root}."
        return Status(name, root, catalog.summary, [], written, [step], not config.exists())
    rules = _exported(config)
    kinds = [
        _standing(collection, rules.get(collection.kind), tune, labels(collection), validator)
        for collection in map(snapshot.one, KINDS)
        if collection.kind in catalog.kinds or collection.kind in rules
    ]
    steps = [own.next for own in kinds if own.next]
    if any(own.config == "current" for own in kinds):
        if not written:
            steps.append("`calib report` writes a page to show others.")
        steps.append("`calib review` goes through the suspected duplicates.")
    readable = bool(rules) or not config.exists()
    passed = readable and all(own.config in ("none", "current") for own in kinds)
    return Status(name, root, catalog.summary, kinds, written, steps, passed)


def _standing(
    collection: Collection, rule: Rule | None, tune: Tune, labels: int, validator: Validator
) -> Standing:
    try:
        tuning = tune(collection, rule.direction if rule else None)
        result, step = tuning.summary, tuning.advice
    except (NotEnoughLabels, BadInput) as error:
        result, step = "Not calibrated yet.", str(error)
    if rule is None:
        return Standing(collection.kind, labels, result, "none", None, None, step)
    state, reason = validator.of(rule)
    if state != "current":
        return Standing(collection.kind, labels, result, state, str(rule), reason, step)
    text = f"{rule}, {'' if rule.certified else 'not '}certified"
    # A certificate stands for the target that it was exported with, whichever is asked about now.
    claim = rule.evidence.get("summary", result)
    if rule.certified or rule.evidence.get("summary") == result:
        return Standing(collection.kind, labels, claim, state, text, None, None)
    return Standing(collection.kind, labels, result, state, text, None, step)


def _exported(config: Path) -> dict[Kind, Rule]:
    try:
        return load_config(config).rules if config.exists() else {}
    except BadInput as error:
        warn(str(error))
        return {}

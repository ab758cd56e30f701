"""Where a library stands, and what to do next."""

import datetime
import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from calib.calibration.wording import LABELLED_SCOPE, prose_html
from calib.config import load_config
from calib.errors import BadInput, NotEnoughLabels, warn
from calib.fingerprints.signatures import differences
from calib.media.names import printable
from calib.media.walk import Kind
from calib.rules import Rule
from calib.shelves import Shelf, Shelves
from calib.tuning import Tuning


@dataclass(frozen=True)
class Standing:
    """One kind of file. `config` is "none", "current" or "outdated". `next` is None when done."""

    kind: Kind
    labels: int
    result: str
    config: str
    rule: str | None
    next: str | None


@dataclass(frozen=True)
class Status:
    """`report` is the day that it was last written. `next` has the steps to take, in order."""

    library: str
    root: Path
    files: str
    kinds: Sequence[Standing]
    report: datetime.date | None
    next: Sequence[str]

    @property
    def rows(self) -> list[tuple[str, str]]:
        rows = [("Library", f"{self.library}, from {self.root}"), ("Holds", self.files)]
        for own in self.kinds:
            rows.append(("Pictures" if own.kind == "image" else "Videos", own.result))
            rows.append(("  Labels", f"{own.labels:,}"))
            rows.append(("  Config", own.config + (f": {own.rule}" if own.rule else "")))
        report = f"written on {self.report}" if self.report else "none"
        rows += [("Report", report), *(("Next", step) for step in self.next)]
        return [(name, printable(text)) for name, text in rows]

    def _repr_html_(self) -> str:
        cells = (
            f"<dt>{html.escape(name)}</dt><dd>{prose_html(text)}</dd>" for name, text in self.rows
        )
        return f"<dl>{''.join(cells)}</dl>"


Tune = Callable[[Shelf, str | None], Tuning]


def assess(
    name: str,
    shelves: Shelves,
    tune: Tune,
    labels: Callable[[Shelf], int],
    config: Path,
    report: Path,
) -> Status:
    """`tune` takes a shelf, and the direction of its exported rule."""
    catalog, root = shelves.catalog, shelves.catalog.settings.root
    written = datetime.date.fromtimestamp(report.stat().st_mtime) if report.exists() else None
    if catalog.pending or not catalog.kinds:
        lack = "The scan is unfinished" if catalog.pending else "Add more files"
        step = f"{lack}: run `calib scan` on {root}."
        return Status(name, root, catalog.summary, [], written, [step])
    rules = _exported(config)
    kinds = [
        _standing(shelf, rules.get(shelf.kind), tune, labels(shelf))
        for shelf in shelves.each(None, None)
    ]
    steps = [own.next for own in kinds if own.next]
    if any(own.config == "current" for own in kinds):
        if not written:
            steps.append("`calib report` writes a page to show others.")
        steps.append("`calib review` goes through the suspected duplicates.")
    return Status(name, root, catalog.summary, kinds, written, steps)


def _standing(shelf: Shelf, rule: Rule | None, tune: Tune, labels: int) -> Standing:
    tuning = None
    try:
        tuning = tune(shelf, rule.direction if rule else None)
        result, step = tuning.summary, tuning.advice
    except NotEnoughLabels as error:
        result, step = "Not calibrated yet.", str(error)
    if rule is None:
        return Standing(shelf.kind, labels, result, "none", None, step)
    text = f"{rule}, {'' if rule.certified else 'not '}certified"
    if not _is_current(rule, shelf, tuning, labels):
        return Standing(shelf.kind, labels, result, "outdated", text, step)
    # A certificate stands for the target that it was exported with, whichever is asked about now.
    claim = rule.evidence.get("summary", result)
    if rule.certified or rule.evidence.get("summary") == result:
        return Standing(shelf.kind, labels, claim, "current", text, None)
    return Standing(shelf.kind, labels, result, "current", text, step)


def _is_current(rule: Rule, shelf: Shelf, tuning: Tuning | None, labels: int) -> bool:
    """Whether the evidence in the config, as far as it goes, is what the library gives now."""
    then = rule.evidence
    now: dict[str, float] = {shelf.noun: len(shelf.catalog.items), "labels": labels}
    if shelf.signature and differences(str(then.get("decoders", shelf.signature)), shelf.signature):
        return False
    if then.get("scope") != LABELLED_SCOPE:
        now["labels"] = tuning.labels if tuning else 0
        if tuning and then.get("similar_is_same") == tuning.target.similar_is_same:
            fresh = tuning.with_evidence(rule).evidence
            now |= {key: round(fresh[key], 6) for key in ("pairs", "precision") if key in fresh}
    return rule.recipe == shelf.recipe.name and all(then[k] == now[k] for k in now if k in then)


def _exported(config: Path) -> dict[Kind, Rule]:
    try:
        return load_config(config).rules if config.exists() else {}
    except BadInput as error:
        warn(str(error))
        return {}

"""One table of all the libraries in the working folder."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from calib.calibration.status.kinds import STANDINGS
from calib.calibration.status.result import Status
from calib.core.deferred import pd
from calib.core.rules.margin import DEFAULT_MARGIN, checked_margin
from calib.errors import CalibError
from calib.execution.executor import LOCAL
from calib.library import Library
from calib.library.options import Margin, ShowProgress
from calib.library.signatures import spelled_out
from calib.store.database import Database
from calib.store.workspace import Workspace
from calib.text import progress as steps
from calib.text.commands import addressing, audience


class _Row(NamedTuple):
    library: str
    rule: str | None
    standing: str
    precision: float | None
    needs: str | None
    passed: bool


@spelled_out
def status_all(*, margin: Margin = DEFAULT_MARGIN, progress: ShowProgress = True) -> "pd.DataFrame":
    """List every library in `data/`, with its `rule`, its `standing` and the step that it `needs`.

    The standings are those of `Status.kinds`, and a library with two kinds has the worse one. A
    store that cannot be read is "unreadable", and `needs` says why. `precision` is a certificate's
    `overall_precision`, and `passed` is as for `Status`.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> list(calib.status_all(progress=False).columns)
    ['library', 'rule', 'standing', 'precision', 'needs', 'passed']
    """
    checked_margin(margin)
    workspace = Workspace.current()
    stores = workspace.stores() or [workspace.only_store()]  # which says that there is none
    rows = []
    with steps.progress("Reading the libraries", len(stores), shown=progress) as bar:
        for store in stores:
            with addressing(replace(audience(), library=store.stem)):
                rows.append(_row_of(store, margin))
            bar.update()
    return pd.DataFrame(rows).astype({"precision": float})


def _row_of(store: Path, margin: float) -> _Row:
    try:
        status = Library(Database(store), LOCAL).status(margin=margin)
    except CalibError as error:
        return _Row(store.stem, None, "unreadable", precision=None, needs=str(error), passed=False)
    return _summarised(status)


def _summarised(status: Status) -> _Row:
    kinds = status.kinds
    standings = [kind.standing for kind in kinds] or ["not calibrated"]
    bounds = [kind.overall_precision for kind in kinds if kind.overall_precision is not None]
    needs = [kind.needs for kind in kinds if kind.needs] if kinds else status.next
    return _Row(
        library=status.library,
        rule="; ".join(kind.rule_name for kind in kinds if kind.rule_name) or None,
        standing=max(standings, key=STANDINGS.index),
        precision=min(bounds) if bounds and len(bounds) == len(kinds) else None,
        needs="; ".join(needs) or None,
        passed=status.passed,
    )

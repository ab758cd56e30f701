"""Commands that say where a library's rule stands, and that try another library's rule on it."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import calib
from calib.app.cli import options
from calib.app.cli.exit_status import CheckFailed
from calib.app.cli.option_groups import (
    ForTarget,
    Out,
    Served,
    TableOut,
    WorkingLibrary,
    open_library,
    oracle_of,
)
from calib.app.cli.output import Printer, explained, records, say, titled, wrapped
from calib.core.rules.margin import DEFAULT_MARGIN
from calib.text.commands import command, option


def status(
    target: ForTarget,
    out: TableOut,
    check: Annotated[
        bool, Option("--check", help="Exit 1 if the config is outdated or refuted.")
    ] = False,
    margin: options.Margin = DEFAULT_MARGIN,
    every: Annotated[bool, Option("--all", help="Give a row for every library.")] = False,
    verbose: options.Verbose = False,
    library: options.LibraryName = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    between: options.Between = None,
) -> None:
    """Say where the library stands, and what to do next."""
    if every:
        if library or between or any(target.values()):
            raise calib.BadInput(
                f"{option('all')} is about every library, each with its own target. It cannot go "
                f"with {option('library')}, {option('between')} or a target."
            )
        passed = _status_of_all(out, margin)
    else:
        lib = open_library(library, workers=workers, scheduler=scheduler, between=between)
        passed = _status_of_one(lib.status(margin=margin, **target), out, verbose=verbose)
    if check and not passed:
        raise CheckFailed


def _status_of_one(result: "calib.Status", out: Printer, *, verbose: bool) -> bool:
    from calib.calibration.status.result import STATUS_TERMS

    if out.as_csv:
        out.table(result.to_frame())
    else:
        rows = result.rows if verbose else result.brief_rows
        lines = (line for name, text in rows for line in wrapped(text, lead=f"{name:10}"))
        out.result(asdict(result), *(explained(STATUS_TERMS) if verbose else []), *lines)
    return result.passed


def _status_of_all(out: Printer, margin: float) -> bool:
    table = calib.status_all(margin=margin)
    out.table(table if out.for_program else table.drop(columns="passed"))
    return bool(table.passed.all())


def certificates(
    lib: WorkingLibrary, out: TableOut, margin: options.Margin = DEFAULT_MARGIN
) -> None:
    """List the certificates, top-ups and spot checks over time."""
    history = lib.certificates(margin=margin)
    if out.for_program:
        return out.table(history.to_frame())
    if not history.events:
        return say(*wrapped(history.summary))
    say(*titled(history.table), *wrapped(f"{history.summary} {command('report')} plots them."))


def spot_check(
    config: Annotated[Path, Argument(help="The other library's config.")],
    page: Served,
    lib: WorkingLibrary,
    out: Out,
    truth: options.Truth = None,
    kind: options.Kind = None,
    seed: options.Seed = None,
    by: options.By = None,
) -> None:
    """Try another library's rule on about 20 matches. Exit 1 if it is flagged."""
    asking: dict[str, Any] = {"kind": kind, "seed": seed, "by": by}
    result = lib.spot_check(config, oracle=oracle_of(lib, truth), **asking)
    asked = result.asked
    if lacking := _unanswered(result):
        page.serve(lib.label_spot_check, config=config, **asking)
        result = lib.spot_check(config, **asking)
        asked = max(lacking - _unanswered(result), 0)
    document = {
        "asked": asked,
        "passed": result.passed,
        "summary": result.summary,
        "advice": result.advice,
        "kinds": records(result.to_frame()),
    }
    out.result(document, *wrapped(result.summary), *wrapped(result.advice))
    if result.passed is None:
        raise calib.NotEnoughLabels("The spot check is unfinished. Its answers so far are kept.")
    if not result.passed:
        raise CheckFailed


def _unanswered(result: "calib.SpotCheck") -> int:
    return sum(trial.unanswered for trial in result.trials)

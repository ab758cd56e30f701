"""Commands that put a threshold to use."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from calib.cli import options, output

if TYPE_CHECKING:
    import pandas as pd

    from calib.choosing import MatchOptions


@options.with_rule
def pairs(
    *,
    rule: "MatchOptions",
    library: options.LibraryName = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """List every matching pair, exact copies too."""
    matches = options.open_library(library, scheduler).pairs(**rule)
    output.table(matches, as_json=as_json, as_csv=as_csv)
    output.note(f"Matching pairs: {len(matches):,}. Exact copies: {matches['exact'].sum():,}.")


@options.with_rule
def lookup(
    *,
    file: Annotated[Path, typer.Argument()],
    rule: "MatchOptions",
    library: options.LibraryName = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """List the files that match one more file. It is not added."""
    matches = options.open_library(library).lookup(file, **rule)
    output.table(matches, as_json=as_json, as_csv=as_csv)
    output.note(f"Matching files: {len(matches):,}. Exact copies: {matches['exact'].sum():,}.")


@options.with_rule
def groups(
    *,
    rule: "MatchOptions",
    library: options.LibraryName = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """List groups of suspected duplicates. Each suggests a copy to keep."""
    from calib.media.facts import bytes_text

    table = options.open_library(library, scheduler).groups(**rule)
    if as_json or as_csv:
        output.table(table, as_json=as_json, as_csv=as_csv)
    else:
        output.result({}, *_describe(table), as_json=False)
    spare = int(table.loc[~table["suggested"], "bytes"].sum())
    output.note(
        f"Groups: {table['group'].nunique():,}. Files: {len(table):,}."
        + f" Beside the suggested copies (*), they take {bytes_text(spare)}." * bool(spare)
        + " `calib review` shows them." * bool(len(table))
    )


@options.with_rule
def review(
    *,
    rule: "MatchOptions",
    port: options.Port = None,
    no_browser: options.NoBrowser = False,
    library: options.LibraryName = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Go through the groups in the browser. It records which files to keep."""
    from calib.storage.workspace import absolute

    lib = options.open_library(library, scheduler)
    if isinstance(config := rule["config"], Path):
        rule["config"] = absolute(config)  # the page runs in another folder
    lib.groups(**rule)  # whatever is wrong shows here, before a browser opens
    output.serve(lib, "review", rule, port, no_browser, scheduler)


def _describe(table: "pd.DataFrame") -> Iterator[str]:
    for file in output.records(table):
        if file["suggested"]:
            yield from ["", f"Group {file['group']}"][file["group"] == 1 :]
        choice = f"[{file['choice']}] " if file["choice"] else ""
        yield f"{'*' if file['suggested'] else ' '} {choice}{file['path']}  ({file['reason']})"

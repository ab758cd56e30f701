"""Commands that put a threshold to use."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from calib.app.cli import options, output
from calib.errors import BadInput

if TYPE_CHECKING:
    import pandas as pd

    from calib.collection.resolution import MatchOptions

Prefer = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FOLDER", help="A reference folder, whose files are never spare. Repeatable."
    ),
]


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
    prefer: Prefer = None,
    library: options.LibraryName = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """List groups of suspected duplicates, and say which files are spare."""
    from calib.media.facts import bytes_text

    table = options.open_library(library, scheduler).groups(prefer=prefer, **rule)
    if as_json or as_csv:
        output.table(table, as_json=as_json, as_csv=as_csv)
    else:
        output.result({}, *_describe(table), as_json=False)
    spare = table.loc[table["spare"], "bytes"]
    output.note(
        f"Groups: {table['group'].nunique():,}. Files: {len(table):,}. Spare: {len(spare):,}"
        + f", which take {bytes_text(int(spare.sum()))}" * bool(len(spare))
        + "."
        + " `calib review` shows them." * bool(len(table))
    )


@options.with_rule
def review(
    *,
    rule: "MatchOptions",
    prefer: Prefer = None,
    port: options.Port = None,
    no_browser: options.NoBrowser = False,
    library: options.LibraryName = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Go through the groups in the browser. It records which files to keep and remove."""
    from calib.store.workspace import absolute

    lib = options.open_library(library, scheduler)
    # The page runs in another folder, and whatever is wrong should show before a browser opens.
    if isinstance(config := rule["config"], Path):
        rule["config"] = absolute(config)
    folders = lib.review(prefer=prefer, **rule).reference_folders
    output.serve(lib, "review", {**rule, "prefer": folders}, port, no_browser, scheduler)


@options.with_rule
def choices(
    *,
    rule: "MatchOptions",
    print0: Annotated[
        bool, typer.Option("--print0", help="End each path with a zero byte, for xargs -0.")
    ] = False,
    library: options.LibraryName = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """List the files that you marked for removal, after checking them and their kept copies."""
    from calib.media.facts import bytes_text

    if print0 and (as_json or as_csv):
        raise BadInput("Give one of --print0, --json and --csv.")
    table = options.open_library(library).choices(**rule)
    if print0:
        sys.stdout.buffer.write(b"".join(os.fsencode(path) + b"\0" for path in table["path"]))
    elif as_json or as_csv:
        output.table(table, as_json=as_json, as_csv=as_csv)
    elif len(table):
        output.result({}, *table["path"], as_json=False)
    output.note(
        f"Files to remove: {len(table):,}. They take {bytes_text(int(table['bytes'].sum()))}."
    )


def _describe(table: "pd.DataFrame") -> Iterator[str]:
    for file in output.records(table):
        if file["suggested"]:
            yield from ["", f"Group {file['group']}"][file["group"] == 1 :]
        role = "suggested" if file["suggested"] else "spare" if file["spare"] else "not spare"
        choice = f"[{file['choice']}] " if file["choice"] else ""
        yield f"  {role:9}  {choice}{file['path']}  ({file['reason']})"

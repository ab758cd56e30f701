"""Commands that put a threshold to use."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from calib.app.cli.exit_status import CheckFailed
from calib.app.cli.options import ByRule, Lib, Out, Served, TableOut, Work
from calib.app.cli.output import note, records, say, wrapped
from calib.errors import BadInput
from calib.text.commands import command
from calib.text.wording import bytes_text

if TYPE_CHECKING:
    import pandas as pd

Prefer = Annotated[
    list[Path] | None,
    Option(metavar="FOLDER", help="A reference folder, whose files are never spare. Repeatable."),
]

Sort = Annotated[
    str | None,
    Option(
        metavar="identical|spare",
        help="First mark all the undecided files of this sort. Spare needs a certified rule.",
    ),
]
Accept = Annotated[Path | None, Option(metavar="FILE", help="An a,b table of pairs to pass over.")]
FailIfAny = Annotated[bool, Option("--fail-if-any", help="Exit 1 if anything matches.")]


def pairs(
    rule: ByRule, work: Work, out: TableOut, accept: Accept = None, fail_if_any: FailIfAny = False
) -> None:
    """List every matching pair, exact copies too."""
    out.table(matches := work.lib.pairs(accept=accept, **rule))
    note(f"Matching pairs: {len(matches):,}. Exact copies: {matches['exact'].sum():,}.")
    if summary := matches.attrs.get("overlap"):
        note(summary)
    if fail_if_any and len(matches):
        raise CheckFailed


def lookup(
    files: list[Path],
    rule: ByRule,
    lib: Lib,
    out: TableOut,
    accept: Accept = None,
    fail_if_any: FailIfAny = False,
) -> None:
    """List the files that match some more files. Those are not added."""
    out.table(matches := lib.lookup([*files] if files[1:] else files[0], accept=accept, **rule))
    note(f"Matching files: {len(matches):,}. Exact copies: {matches['exact'].sum():,}.")
    if fail_if_any and len(matches):
        raise CheckFailed


def overlap(rule: ByRule, work: Work, out: TableOut) -> None:
    """List the files of folder B, each with its closest match in A. It takes --between A B."""
    out.table((result := work.lib.overlap(**rule)).to_frame())
    note(result.summary)


def components(rule: ByRule, work: Work, out: TableOut) -> None:
    """Give each file the number of its connected group, as for splitting a data set."""
    out.table(table := work.lib.components(**rule))
    note(f"Files: {len(table):,}. Groups: {table['group'].nunique():,}.")


def explain(a: Path, b: Path, rule: ByRule, lib: Lib, out: Out) -> None:
    """Say why two files match, or why they do not."""
    text = lib.explain(a, b, **rule)
    out.result({"explanation": text}, *wrapped(text))


def groups(rule: ByRule, work: Work, out: TableOut, prefer: Prefer = None) -> None:
    """List groups of suspected duplicates, and say which files are spare."""
    table = work.lib.groups(prefer=prefer, **rule)
    if any(out):
        out.table(table)
    else:
        say(*_describe(table))
    spare = table.loc[table["spare"], "bytes"]
    size = f", which take {bytes_text(int(spare.sum()))}" * bool(len(spare))
    counts = f"Groups: {table['group'].nunique():,}. Files: {len(table):,}. Spare: {len(spare):,}"
    note(f"{counts}{size}." + (f" {command('review')} shows them." if len(table) else ""))


def review(rule: ByRule, page: Served, work: Work, prefer: Prefer = None) -> None:
    """Go through the groups in the browser. It records which files to keep and remove."""
    work.lib.review(prefer=prefer, **rule)  # whatever is wrong shows here, before a browser opens
    page.serve(work.lib.review, prefer=prefer, **rule)


def choices(
    rule: ByRule,
    lib: Lib,
    out: TableOut,
    print0: Annotated[bool, Option("--print0", help="End each path with a zero byte.")] = False,
    accept: Sort = None,
    prefer: Prefer = None,
) -> None:
    """List the files that you marked for removal, after checking them and their kept copies."""
    if print0 and any(out):
        raise BadInput("Give one of --print0, --json and --csv.")
    table = lib.choices(accept=accept, prefer=prefer, **rule)
    if print0:
        sys.stdout.buffer.write(b"".join(os.fsencode(path) + b"\0" for path in table["path"]))
    elif any(out):
        out.table(table)
    elif len(table):
        say(*table["path"])
    size, unique = bytes_text(int(table["bytes"].sum())), len(table) - int(table["spare"].sum())
    note(f"Files to remove: {len(table):,}. They take {size}. Not spare: {unique:,}.")
    if unique:
        note(
            "A file that is not spare has something that no kept file has. "
            f"{command('choices', csv=True)} says which they are."
        )


def _describe(table: "pd.DataFrame") -> Iterator[str]:
    for file in records(table):
        if file["suggested"]:
            yield from ["", f"Group {file['group']}"][file["group"] == 1 :]
        role = "suggested" if file["suggested"] else "spare" if file["spare"] else "not spare"
        choice = f"[{file['choice']}] " if file["choice"] else ""
        yield f"  {role:9}  {choice}{file['path']}  ({file['reason']})"

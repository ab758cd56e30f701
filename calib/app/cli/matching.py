"""Commands that put a threshold to use."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from calib.app.cli.exit_status import CheckFailed
from calib.app.cli.option_groups import (
    ByRule,
    NamedLibrary,
    Out,
    Served,
    TableOut,
    WorkingLibrary,
)
from calib.app.cli.output import note, say, wrapped
from calib.errors import BadInput
from calib.text.commands import command, option
from calib.text.wording import bytes_text

if TYPE_CHECKING:
    from calib.core.listing import Listing

Prefer = Annotated[
    list[Path] | None,
    Option(metavar="FOLDER", help="A reference folder, whose files are never spare. Repeatable."),
]

AcceptedSort = Annotated[
    str | None,
    Option(
        metavar="identical|spare",
        help="First mark all the undecided files of this sort. Spare needs a certified rule.",
    ),
]
AcceptedPairs = Annotated[
    Path | None, Option(metavar="FILE", help="An a,b table of pairs to pass over.")
]
FailIfAny = Annotated[bool, Option("--fail-if-any", help="Exit 1 if anything matches.")]


def pairs(
    rule: ByRule,
    lib: WorkingLibrary,
    out: TableOut,
    accept: AcceptedPairs = None,
    fail_if_any: FailIfAny = False,
) -> None:
    """List every matching pair, exact copies too."""
    from calib.library.matching import pairs_listing

    matches = pairs_listing(lib, accept, rule)
    out.table(matches)
    note(f"Matching pairs: {len(matches):,}. Exact copies: {matches['exact'].sum():,}.")
    if summary := matches.attrs.get("overlap"):
        note(summary)
    if fail_if_any and len(matches):
        raise CheckFailed


def lookup(
    files: list[Path],
    rule: ByRule,
    lib: NamedLibrary,
    out: TableOut,
    accept: AcceptedPairs = None,
    fail_if_any: FailIfAny = False,
) -> None:
    """List the files that match some more files. Those are not added."""
    from calib.library.matching import lookup_listing

    # For one file, the table needs no column that says which was looked up.
    matches = lookup_listing(lib, [*files] if len(files) > 1 else files[0], accept, rule)
    out.table(matches)
    note(f"Matching files: {len(matches):,}. Exact copies: {matches['exact'].sum():,}.")
    if fail_if_any and len(matches):
        raise CheckFailed


def overlap(rule: ByRule, lib: WorkingLibrary, out: TableOut) -> None:
    """List the files of folder B, each with its closest match in A. It takes --between A B."""
    result = lib.overlap(**rule)
    out.table(result.to_frame())
    note(result.summary)


def components(rule: ByRule, lib: WorkingLibrary, out: TableOut) -> None:
    """Give each file the number of its connected group, as for splitting a data set."""
    table = lib.components(**rule)
    out.table(table)
    note(f"Files: {len(table):,}. Groups: {table['group'].nunique():,}.")


def explain(a: Path, b: Path, rule: ByRule, lib: NamedLibrary, out: Out) -> None:
    """Say why two files match, or why they do not."""
    text = lib.explain(a, b, **rule)
    out.result({"explanation": text}, *wrapped(text))


def groups(rule: ByRule, lib: WorkingLibrary, out: TableOut, prefer: Prefer = None) -> None:
    """List groups of suspected duplicates, and say which files are spare."""
    from calib.library.cleanup import groups_listing

    table = groups_listing(lib, prefer, rule)
    if out.for_program:
        out.table(table)
    else:
        say(*_group_lines(table))
    spare = table["bytes"][table["spare"].astype(bool)]
    size = f", which take {bytes_text(sum(filter(None, spare)))}" if len(spare) else ""
    counts = f"Groups: {len(set(table['group'])):,}. Files: {len(table):,}. Spare: {len(spare):,}"
    note(f"{counts}{size}." + (f" {command('review')} shows them." if len(table) else ""))


def review(rule: ByRule, page: Served, lib: WorkingLibrary, prefer: Prefer = None) -> None:
    """Go through the groups in the browser. It records which files to keep and remove."""
    lib.review(prefer=prefer, **rule)  # whatever is wrong shows here, before a browser opens
    page.serve(lib.review, prefer=prefer, **rule)


def choices(
    rule: ByRule,
    lib: NamedLibrary,
    out: TableOut,
    print0: Annotated[bool, Option("--print0", help="End each path with a zero byte.")] = False,
    accept: AcceptedSort = None,
    prefer: Prefer = None,
) -> None:
    """List the files that you marked for removal, after checking them and their kept copies."""
    if print0 and out.for_program:
        raise BadInput(f"Give one of {option('print0')}, {option('json')} and {option('csv')}.")
    table = lib.choices(accept=accept, prefer=prefer, **rule)
    if print0:
        sys.stdout.buffer.write(b"".join(os.fsencode(path) + b"\0" for path in table["path"]))
    elif out.for_program:
        out.table(table)
    elif len(table):
        say(*table["path"])
    size = bytes_text(int(table["bytes"].sum()))
    not_spare = len(table) - int(table["spare"].sum())
    note(f"Files to remove: {len(table):,}. They take {size}. Not spare: {not_spare:,}.")
    if not_spare:
        note(
            "A file that is not spare has something that no kept file has. "
            f"{command('choices', csv=True)} says which they are."
        )


def _group_lines(table: "Listing") -> Iterator[str]:
    names = ("group", "path", "choice", "suggested", "spare", "reason")
    columns = (table[name].tolist() for name in names)
    for group, path, choice, suggested, spare, reason in zip(*columns, strict=True):
        if suggested:
            if group > 1:
                yield ""
            yield f"Group {group}"
            role = "suggested"
        else:
            role = "spare" if spare else "not spare"
        chosen = f"[{choice}] " if choice else ""
        yield f"  {role:9}  {chosen}{path}  ({reason})"

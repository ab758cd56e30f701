"""The commands under `calib labels`, which export, import and check labels."""

from pathlib import Path
from typing import TYPE_CHECKING

from calib.app.cli import options
from calib.app.cli.option_groups import NamedLibrary, Out, TableOut, WorkingLibrary
from calib.app.cli.output import Printer, note, records
from calib.text.commands import command

if TYPE_CHECKING:
    import pandas as pd


def export(file: Path, lib: NamedLibrary, out: Out) -> None:
    """Write the labels as an a,b,label table."""
    count = lib.export_labels(file)
    out.result({"count": count}, f"Wrote {count:,} labels to {file}.")


def import_(file: Path, lib: WorkingLibrary, out: Out, by: options.By = None) -> None:
    """Read labels from an a,b,label table."""
    count = lib.import_labels(file, by=by)
    text = (
        f"Imported {count:,} labels. {command('tune')} uses them if they are a sample of this "
        f"library, and {command('tune', labelled=True)} sweeps just these pairs."
    )
    out.result({"count": count, "disagreements": records(lib.disagreements())}, text)


def disagreements(lib: NamedLibrary, out: TableOut) -> None:
    """List the imported labels that replaced another answer."""
    _print_with_advice(lib.disagreements(), out)


def slips(lib: NamedLibrary, out: TableOut) -> None:
    """List the answers that contradict each other or their distance."""
    _print_with_advice(lib.slips(), out)


def _print_with_advice(found: "pd.DataFrame", out: Printer) -> None:
    out.table(found)
    if len(found):
        note(f"To answer these again, run {command('label', recheck=True)}.")

"""The `calib` command: parse, call, print."""

import gc
import io
import sys
import warnings

import typer

from calib.app.cli import demo as starting
from calib.app.cli import files, labelling, matching, output
from calib.app.cli import recipes as comparing
from calib.app.cli import regression as guarding
from calib.app.cli import robustness as blind_spots
from calib.app.cli import tune as deciding
from calib.errors import CalibError, CalibWarning

app = typer.Typer(
    help="Find the right perceptual-hash threshold for photos and videos, and how sure you can be.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

app.command()(starting.demo)
app.command()(starting.lab)
app.command()(deciding.status)
app.command()(files.scan)
app.command("import")(files.import_hashes)
app.command()(files.files)
app.command()(files.histogram)
app.command()(blind_spots.robustness)
app.command()(labelling.label)
app.add_typer(labelling.labels, name="labels")
app.command()(deciding.tune)
app.command()(deciding.explore)
app.command()(comparing.recipes)
app.command("second-opinion")(blind_spots.second_opinion)
app.command()(deciding.export)
app.command()(deciding.report)
app.command()(matching.pairs)
app.command()(matching.lookup)
app.command()(matching.groups)
app.command()(matching.review)
app.command()(matching.choices)
app.command()(guarding.matrix)
app.command()(guarding.check)


def main() -> None:
    gc.set_threshold(200_000)  # a large library is millions of objects, with no cycles to find
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that are not UTF-8
    with warnings.catch_warnings(action="always", category=CalibWarning):
        warnings.showwarning = lambda message, *_details, **_more: output.note(f"Note: {message}")
        try:
            app(prog_name="calib")
        except CalibError as error:
            output.note(str(error))
            sys.exit(2)
        except OSError as error:
            output.note(f"{error}. Check the path, its permissions and the free space.")
            sys.exit(2)

"""Gathers the commands into one program, and runs it."""

import atexit
import gc
import io
import sys
import warnings
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from calib.app.cli import calibrate, matching, options, recipes, regression, start
from calib.app.cli.exit_status import CANNOT_BE_DONE
from calib.app.cli.output import note, say
from calib.errors import LISTENER, CalibError, CalibWarning
from calib.text.commands import Audience, addressing

# The help lists the commands under these steps.
_FINDING = "2. Find the threshold"
_STEPS = {
    "Start here": (start, "start demo lab status"),
    "1. Make a library": (start, "scan import_ files"),
    _FINDING: (calibrate, "histogram label tune explore"),
    "3. Write it down": (calibrate, "export report"),
    "4. Use it": (matching, "pairs overlap components lookup explain groups review choices"),
    "5. Guard it": (regression, "matrix check"),
    "Compare recipes": (recipes, "robustness recipes second_opinion"),
}


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


def _with_bare_flags(parameters: list[Any]) -> list[Any]:
    """Keeps the help from showing `<bool>` beside a flag, as if that took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


app = typer.Typer(cls=_Group, no_args_is_help=True, pretty_exceptions_enable=False)
for step, (module, names) in _STEPS.items():
    for name in names.split():
        add = app.command(name.strip("_").replace("_", "-"), cls=_Command, rich_help_panel=step)
        add(options.expanded(getattr(module, name)))

labels = typer.Typer(cls=_Group, help="Export, import and check labels.", no_args_is_help=True)
for command in (
    calibrate.export_labels,
    calibrate.import_labels,
    calibrate.slips,
    calibrate.disagreements,
):
    add = labels.command(command.__name__.removesuffix("_labels"), cls=_Command)
    add(options.expanded(command))
app.add_typer(labels, name="labels", rich_help_panel=_FINDING)


@app.callback(invoke_without_command=True)
def _calib(
    shown: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Find the right perceptual-hash threshold for photos and videos, and how sure you can be."""
    if shown:
        say(f"calib {version('phash-calib')}")
        raise typer.Exit


def run() -> None:
    listening = LISTENER.set(note)
    gc.set_threshold(200_000)  # a large library is millions of objects, with no cycles to find
    atexit.register(gc.freeze)  # nor need they be freed one by one at the end
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that are not UTF-8
    with warnings.catch_warnings(action="always", category=CalibWarning):
        warnings.showwarning = lambda message, *_details, **_more: note(f"Note: {message}")
        try:
            with addressing(Audience()):
                app(prog_name="calib")
        except CalibError as error:
            note(str(error))
            sys.exit(CANNOT_BE_DONE)
        except OSError as error:
            note(f"{error}. Check the path, its permissions and the free space.")
            sys.exit(CANNOT_BE_DONE)
        finally:
            LISTENER.reset(listening)

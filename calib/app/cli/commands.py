"""Gathers the commands into one program, and runs it."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from calib.app.cli import (
    calibrate,
    labels,
    libraries,
    matching,
    recipes,
    regression,
    standing,
    start,
)
from calib.app.cli.exit_status import CANNOT_BE_DONE
from calib.app.cli.option_groups import expanded
from calib.app.cli.output import note, say
from calib.errors import LISTENER, CalibError, CalibWarning
from calib.text.commands import Audience, addressing

# The help lists the commands under these steps.
_FINDING = "2. Find the threshold"
_STEPS: dict[str, list[Callable[..., Any]]] = {
    "Start here": [start.start, start.demo, start.lab, standing.status],
    "1. Make a library": [libraries.scan, libraries.import_, libraries.files],
    _FINDING: [
        calibrate.histogram,
        calibrate.label,
        calibrate.tune,
        calibrate.explore,
        standing.spot_check,
    ],
    "3. Write it down": [calibrate.export, calibrate.report],
    "4. Use it": [
        matching.pairs,
        matching.overlap,
        matching.components,
        matching.lookup,
        matching.explain,
        matching.groups,
        matching.review,
        matching.choices,
    ],
    "5. Guard it": [regression.matrix, regression.check, standing.certificates],
    "Compare recipes": [recipes.robustness, recipes.recipes, recipes.second_opinion],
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


def _name_of(function: Callable[..., Any]) -> str:
    return function.__name__.removesuffix("_").replace("_", "-")


def program(first_argument: str | None = None) -> typer.Typer:
    """The program. If its first argument names a command, the others are not set up."""
    commands = {_name_of(each): (each, step) for step in _STEPS for each in _STEPS[step]}
    app = typer.Typer(cls=_Group, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_calib)
    is_named = first_argument in commands
    for name, (function, step) in commands.items():
        if name == first_argument or not is_named:
            app.command(name, cls=_Command, rich_help_panel=step)(expanded(function))
    if not is_named:
        app.add_typer(_labels(), name="labels", rich_help_panel=_FINDING)
    return app


def _labels() -> typer.Typer:
    group = typer.Typer(cls=_Group, help="Export, import and check labels.", no_args_is_help=True)
    for function in (labels.export, labels.import_, labels.slips, labels.disagreements):
        group.command(_name_of(function), cls=_Command)(expanded(function))
    return group


def _calib(
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Find the right perceptual-hash threshold for photos and videos, and how sure you can be."""
    if show_version:
        say(f"calib {version('phash-calib')}")
        raise typer.Exit


def run() -> None:
    """Run the command that the arguments name. Notes and errors go to standard error."""
    listening = LISTENER.set(note)
    gc.set_threshold(200_000)  # a large library is millions of objects, with no cycles to find
    atexit.register(gc.freeze)  # nor need they be freed one by one at the end
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that are not UTF-8
    with warnings.catch_warnings(action="always", category=CalibWarning):
        warnings.showwarning = lambda message, *_details, **_more: note(f"Note: {message}")
        try:
            with addressing(Audience()):
                program(*sys.argv[1:2])(prog_name="calib")
        except CalibError as error:
            note(str(error))
            sys.exit(CANNOT_BE_DONE)
        except OSError as error:
            note(f"{error}. Check the path, its permissions and the free space.")
            sys.exit(CANNOT_BE_DONE)
        finally:
            LISTENER.reset(listening)

"""The benchmark of all steps leaves no command out, and its calls still run."""

import pytest
import typer

from benchmarks import steps
from benchmarks.every_step import STEPS
from calib.app.cli.commands import program

# Neither works on the user's library: one builds a sample, and the other starts JupyterLab.
NOT_TIMED = {"demo", "lab"}


def test_every_command_is_timed():
    timed = {step.command.split()[0] for step in STEPS if step.command}
    assert timed == set(typer.main.get_command(program()).commands) - NOT_TIMED


@pytest.mark.slow
def test_every_call_gives_a_row(work):
    files = steps.write_library(work / "made", "pictures", size=120, seed=1)
    measured = steps._time_calls("pictures", files, steps.floors(files))
    assert len(measured) == sum(bool(step.call) for step in STEPS)

"""Options that are defined once still belong to each call that takes them."""

import inspect
import pydoc
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from calib.app.cli.commands import program
from calib.collection.resolution import RuleChoice
from calib.core.rules.target import Target
from calib.library.options import RuleOptions, TargetOptions

WITH_TARGET = ["start", "label", "check_label", "tune", "explore", "export", "report", "status"]
WITH_RULE = ["pairs", "overlap", "components", "lookup", "explain", "groups", "review", "choices"]


def defaults_of(call):
    parameters = inspect.signature(call).parameters
    return {name: parameter.default for name, parameter in parameters.items()}


def test_the_groups_have_the_options_of_what_they_make():
    assert set(TargetOptions.__annotations__) == set(defaults_of(Target.of))
    assert set(RuleOptions.__annotations__) == set(RuleChoice._fields)


def test_each_call_shows_its_group_with_the_defaults_that_hold(lib):
    for name in WITH_TARGET:
        assert defaults_of(Target.of).items() <= defaults_of(getattr(lib, name)).items(), name
    for name in WITH_RULE:
        unset = dict.fromkeys(RuleChoice._fields)
        assert unset.items() <= defaults_of(getattr(lib, name)).items(), name


def test_help_and_jupyter_explain_a_shared_option(lib):
    from IPython.core.oinspect import Inspector

    jupyter = Inspector(theme_name="nocolor").info(lib.tune)
    for text in (pydoc.render_doc(lib.tune), jupyter["definition"] + jupyter["docstring"]):
        assert "f_beta: float | None = None" in text and "the best F-score" in text
        assert "{options}" not in text and "Unpack" not in text


@pytest.mark.parametrize("name", WITH_TARGET + WITH_RULE)
def test_a_wrong_keyword_is_refused_by_name(lib, name):
    with pytest.raises(TypeError, match=rf"{name}\(\) .* 'precission'"):
        getattr(lib, name)(precission=0.9)


@pytest.mark.slow
def test_mypy_checks_a_callers_keywords(work):
    pytest.importorskip("mypy", reason="mypy comes with the lint extra")
    lines = [
        "import calib",
        "calib.open().tune(precision=0.9, kind='image').th",
        "calib.open().tune(precission=0.9)",
        "calib.open().pairs(th='6')",
        "calib.open().label(budget='many')",
    ]
    (caller := work / "caller.py").write_text("\n".join(lines))
    checking = [sys.executable, "-m", "mypy", caller]
    said = subprocess.run(checking, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    errors = [line for line in said.stdout.splitlines() if ": error:" in line]
    assert [int(error.split(":")[1]) for error in errors] == [3, 4, 5], said.stdout


@pytest.mark.parametrize(
    ("names", "group"), [(WITH_TARGET, TargetOptions), (WITH_RULE, RuleOptions)]
)
def test_the_command_has_the_same_options(names, group):
    commands = typer.main.get_command(program()).commands
    for name in set(names) - {"check_label"}:
        taken = {parameter.name for parameter in commands[name].params}
        assert set(group.__annotations__) <= taken, name

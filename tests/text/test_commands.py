"""A suggested command is worded for its reader, and can be run as it stands."""

import ast
import inspect
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import typer

import calib
from calib.app.cli.commands import program
from calib.text.commands import (
    FILE,
    FOLDER,
    NUMBER,
    Audience,
    addressing,
    audience,
    command,
    name_library,
    option,
)

PACKAGE = Path(calib.__file__).parent
PYTHON = Audience(python=True)
ODD_NAMES = ["Old Pictures", "a`b` c", "`", "{0} {} {", 'it\'s "$HOME" \\ *', "12", "FILE", "ü"]


@pytest.mark.parametrize(
    ("name", "arguments", "options", "shell", "python"),
    [
        ("tune", [], {}, "calib tune", "lib.tune()"),
        ("tune", [], {"cutoff": None, "knee": False}, "calib tune", "lib.tune()"),
        ("pairs", [], {"th": 0}, "calib pairs --th 0", "lib.pairs(th=0)"),
        ("export", [], {"th": NUMBER}, "calib export --th N", "lib.export(th=N)"),
        ("export", [], {"for_": "stash"}, "calib export --for stash", 'lib.export(tool="stash")'),
        ("choices", [], {"csv": True}, "calib choices --csv", "lib.choices()"),
        ("label", [], {"recheck": True}, "calib label --recheck", "lib.recheck()"),
        ("labels import", [FILE], {}, "calib labels import FILE", "lib.import_labels(FILE)"),
        ("scan", [FOLDER], {}, "calib scan FOLDER", "calib.scan(FOLDER)"),
        (
            "label",
            [],
            {"kind": "video", "precision": 0.9999999},
            "calib label --kind video --precision 0.9999999",
            'lib.label(kind="video", precision=0.9999999)',
        ),
        (
            "tune",
            [],
            {"f_beta": 2.0, "hash_only": True},
            "calib tune --f-beta 2 --hash-only",
            "lib.tune(f_beta=2, hash_only=True)",
        ),
        (
            "recipes",
            [],
            {"recipe": ["a", "b"], "label": True},
            "calib recipes --recipe a --recipe b --label",
            'lib.label_recipes(["a", "b"])',
        ),
        (
            "second-opinion",
            [],
            {"label": True},
            "calib second-opinion --label",
            "lib.label_second_opinion()",
        ),
        (
            "scan",
            [FOLDER],
            {"recipe": "pdq"},
            "calib scan FOLDER --recipe pdq",
            'calib.scan(lib.folders, recipe="pdq")',
        ),
        (
            "tune",
            [],
            {"between": ("train", "test")},
            "calib tune --between train test",
            'lib.between("train", "test").tune()',
        ),
    ],
)
def test_a_command_for_the_shell_and_as_a_call(name, arguments, options, shell, python):
    assert command(name, *arguments, **options) == f"`{shell}`"
    with addressing(PYTHON):
        assert command(name, *arguments, **options) == f"`{python}`"


@pytest.mark.parametrize(
    ("name", "value", "shell", "python"),
    [
        ("th", None, "--th", "th"),
        ("from_", "stash", "--from stash", 'source="stash"'),
        ("forget_missing", True, "--forget-missing", "forget_missing=True"),
        ("library", "Old Pictures", "--library 'Old Pictures'", 'store="data/Old Pictures.sqlite"'),
        ("between", ("a", "b"), "--between a b", 'lib.between("a", "b")'),
    ],
)
def test_an_option_for_the_shell_and_as_a_keyword(name, value, shell, python):
    assert option(name, value) == f"`{shell}`"
    with addressing(PYTHON):
        assert option(name, value) == f"`{python}`"


def code_of(suggestion):
    """What a page sets as code. A backtick within it would cut it short."""
    _before, code, _after = suggestion.split("`")
    return code


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
@pytest.mark.parametrize("name", ODD_NAMES)
def test_a_shell_reads_an_odd_name_back(name):
    with addressing(Audience(library=name)):
        code = code_of(command("pairs", between=(name, "b")))
    script = f"calib() {{ printf '%s\\n' \"$@\"; }}; {code}"
    words = subprocess.check_output(["bash", "-c", script], encoding="utf-8").splitlines()
    assert words == ["pairs", "--between", name, "b", "--library", name]


@pytest.mark.parametrize("name", ODD_NAMES)
def test_python_reads_an_odd_name_back(name):
    with addressing(PYTHON):
        imported = code_of(command("labels import", name, by=name))
        limited = code_of(command("pairs", between=(name, name)))
    for code in (imported, limited):
        nodes = ast.walk(ast.parse(code))
        assert [node.value for node in nodes if isinstance(node, ast.Constant)] == [name, name]


def test_only_a_command_that_needs_the_library_names_it():
    with addressing(Audience(library="photos")):
        assert command("status") == "`calib status --library photos`"
        assert command("scan") == "`calib scan --library photos`"
        assert command("status", library="other") == "`calib status --library other`"
        assert command("scan", FOLDER) == "`calib scan FOLDER`"
        assert command("demo") == "`calib demo`"


def test_a_shared_text_names_no_library_or_folder():
    with addressing(Audience(library="private", shared=True)):
        assert command("tune", between=("mine", "yours")) == "`calib tune --between A B`"
        assert option("between", ("mine", "yours")) == "`--between A B`"


def test_the_reader_changes_only_within_the_block():
    with addressing(PYTHON):
        name_library("photos")
        assert audience() == Audience(python=True, library="photos")
    assert audience() == Audience()


def suggested(function):
    """Each place where the package calls `command` or `option` with a name that it spells out."""
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            match node:
                case ast.Call(ast.Name(called), [ast.Constant(name), *rest]) | ast.Call(
                    ast.Name("partial"), [ast.Name(called), ast.Constant(name), *rest]
                ) if called == function:
                    yield file, name, rest, node.keywords


def sample_options(keywords):
    """A value for each option that the call may give."""
    options = {}
    for keyword in keywords:
        source = ast.unparse(keyword.value)
        if keyword.arg == "between":
            options["between"] = ("a", "b")
        elif keyword.arg:
            options[keyword.arg] = True if source == "True" else NUMBER
        elif source.endswith("target.command_options"):
            options |= {"precision": 0.9, "similar_is_same": True}
        elif source.endswith(".command_options"):
            options |= {"kind": "video", "direction": "newer"}
    return options


def flags_of(cli_command):
    return {flag for parameter in cli_command.params for flag in parameter.opts}


def test_every_suggested_command_exists_in_the_shell_and_in_python():
    found = list(suggested("command"))
    assert len(found) > 25
    for file, name, arguments, keywords in found:
        parts = name, *(FILE for _ in arguments)
        options = sample_options(keywords)

        cli_command = typer.main.get_command(program())
        for word in name.split():
            cli_command = cli_command.commands[word]
        flags = re.findall(r"--[\w-]+", command(*parts, **options))
        assert set(flags) <= flags_of(cli_command), (file, name)

        with addressing(PYTHON):
            code = code_of(command(*parts, **options))
        for call in (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)):
            owner = ast.unparse(call.func.value)
            holder = {"calib": calib, "calib.matrix(FILES)": calib.Matrix}.get(owner, calib.Library)
            parameters = inspect.signature(getattr(holder, call.func.attr)).parameters
            assert {keyword.arg for keyword in call.keywords} <= set(parameters), (file, code)


def test_every_suggested_option_exists_in_the_shell_and_in_python():
    flags = set().union(*map(flags_of, typer.main.get_command(program()).commands.values()))
    calls = [getattr(calib, name) for name in dir(calib)]
    calls += [method for _, method in inspect.getmembers(calib.Library)]
    keywords = {"between"}.union(
        *(inspect.signature(call).parameters for call in calls if inspect.isfunction(call))
    )
    found = list(suggested("option"))
    assert found
    for file, name, _, _ in found:
        assert code_of(option(name)) in flags, (file, name)
        if not file.is_relative_to(PACKAGE / "app"):  # those are read only in a shell
            with addressing(PYTHON):
                assert code_of(option(name)) in keywords, (file, name)


def test_no_message_spells_a_command_out():
    spelled_out = re.compile(r"`calib [a-z]|`--[a-z]|\(in Python, ")
    found = set()
    for file in PACKAGE.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(file.read_text())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        helps = {n.value for n in nodes if isinstance(n, ast.keyword) and n.arg == "help"}
        for node in set(nodes) - docstrings - helps:
            if isinstance(node, ast.Constant) and spelled_out.search(str(node.value)):
                found.add(f"{file.relative_to(PACKAGE)}:{node.lineno}")
    assert not found

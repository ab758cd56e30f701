"""The shape of the package: what may import what, and what a start costs."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from itertools import chain
from pathlib import Path

import pytest

import calib
from calib.app.demo import scan_sample
from tests import ROOT

PACKAGE = Path(calib.__file__).parent
# Each part may import only from itself and the parts before it.
ORDER = [
    *("text", "errors", "plots", "core", "execution", "search", "stats", "labelling", "store"),
    *("io", "collection", "calibration", "cleanup", "regression", "ui", "library", "entry", "app"),
]
DECODERS, SQL, PLOTTING = {"PIL", "av", "pillow_heif", "cv2"}, {"sqlite3"}, {"matplotlib"}
SLOW_TO_LOAD = {"av", "matplotlib", "numba", "pandas", "scipy", "sklearn"}


# `Config.for_tool` and a path under data/ load these when they are used, and nothing else does.
LOADED_LATE = {"core/rules/config.py": "calib.io.tools", "core/store_signature.py": "sqlite3"}
MOST_LINES = 600


def imports():
    for file in PACKAGE.rglob("*.py"):
        part = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        late = LOADED_LATE.get(file.relative_to(PACKAGE).as_posix(), "-")
        yield from ((part, name) for name in imported_by(file) if not name.startswith(late))


def imported_by(file):
    """Every name that a file imports, also inside functions and for type checkers."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def loaded_by(*modules):
    """Every module and package that a new process holds after importing these."""
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def modules_of(package):
    files = (PACKAGE / package).rglob("[!_]*.py")
    return [".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) for file in files]


def test_few_modules_stand_loose_and_every_part_has_its_place():
    loose = {file.stem for file in PACKAGE.glob("*.py")}
    packages = {file.parent.name for file in PACKAGE.glob("*/__init__.py")}
    assert len(loose) <= 5 and loose | packages == {*ORDER, "__init__", "__main__"}


def test_imports_point_one_way():
    for part, name in imports():
        if name.split(".")[0] == "calib" and part not in ("app", "__main__"):
            assert name.partition(".")[2].split(".")[0] in ORDER[: ORDER.index(part) + 1], part


@pytest.mark.parametrize("package", ["core", "search", "stats", "collection", "calibration"])
def test_a_package_has_no_import_circle(package):
    modules = modules_of(package)
    graph = {}
    for module in modules:
        names = list(imported_by(PACKAGE.parent / f"{module.replace('.', '/')}.py"))
        graph[module] = {*names, *(name.rpartition(".")[0] for name in names)} & set(modules)
    assert len(list(TopologicalSorter(graph).static_order())) == len(modules)


def test_no_file_is_too_long_and_no_variable_is_called_own():
    for folder in ("calib", "tests", "benchmarks", "docs"):
        for file in chain(*map((ROOT / folder).rglob, ("*.py", "*.js", "*.md"))):
            text = file.read_text()
            assert text.count("\n") <= MOST_LINES, file
            if file.suffix == ".py":
                nodes = ast.walk(ast.parse(text))
                names = {getattr(node, key, "") for node in nodes for key in ("id", "arg", "attr")}
                assert not {"own", "_own"} & names, file


def test_only_the_store_sees_sql():
    assert {part for part, name in imports() if name in SQL} == {"store"}


@pytest.mark.parametrize(
    ("package", "barred"),
    [
        ("stats", DECODERS | SQL | PLOTTING | {"calib.core.media", "calib.plots"}),
        ("labelling", DECODERS | SQL | PLOTTING),
        ("search", {"av", "calib.core.media"} | SQL | PLOTTING),
    ],
)
def test_a_package_loads_nothing_that_it_has_no_use_for(package, barred):
    assert not barred & loaded_by(*modules_of(package))


def test_the_command_starts_without_heavy_libraries():
    assert not {"numpy", "pandas", "numba", "PIL"} & loaded_by("calib.app.cli.commands")


def test_a_rescan_and_production_code_need_no_compiler():
    assert not {"numba", "pandas"} & loaded_by("calib.collection.ingest", "calib.core.rules.config")


def test_a_library_opens_without_the_libraries_that_are_slow_to_load():
    assert not {*SLOW_TO_LOAD, "cv2", "loky"} & loaded_by("calib.entry")


@pytest.mark.slow
def test_everyday_commands_on_a_small_library_load_none_of_those_either(work):
    library = scan_sample()
    library.label(oracle=library.truth(calib.sample_library().truth), budget=150, kind="image")
    library.export(kind="image")
    picture = next(library.root.glob("originals/*.jpg"))
    for command in (["status"], ["pairs", "--kind", "image"], ["lookup", picture]):
        arguments = [sys.executable, "-X", "importtime", "-m", "calib", *command]
        subprocess.run(arguments, check=True, capture_output=True)  # it fills the cache
        log = subprocess.run(arguments, check=True, capture_output=True, text=True).stderr
        loaded = {name.partition(".")[0] for name in re.findall(r"\| +(\S+)$", log, re.M)}
        assert "numpy" in loaded and not SLOW_TO_LOAD & loaded, command


def test_few_lines_ask_whether_a_file_is_a_picture_or_a_video():
    asks = re.compile(
        r"""[=!]= ['"](image|video)['"]|"(image|video)" (not )?in |WHEN 'image'|\bis_video"""
        r"|\bisinstance\(.*, (Video\w+|Image\w+|Image\.Image)\)|if images\.is_animation"
        r"|\bin (VIDEO|PICTURE|_STILL)_SUFFIXES"
    )
    knowing = ("core/recipes/", "core/metrics/", "search/", "ui/gallery", "ui/frame_streamer")
    found = [
        (name, line.strip())
        for file in PACKAGE.rglob("*.py")
        if not (name := file.relative_to(PACKAGE).as_posix()).startswith(knowing)
        for line in file.read_text().splitlines()
        if asks.search(line)
    ]
    assert len(found) <= 16, found


def test_every_public_name_loads_and_none_hides_a_builtin():
    names = {}
    exec("from calib import *", names)
    assert "scan" in names and "open" not in names and "open" in dir(calib)

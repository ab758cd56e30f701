import ast
import subprocess
import sys
from pathlib import Path

import calib

# Each part may import only from itself and the parts before it.
ORDER = [
    *(
        "errors",
        "plots",
        "media",
        "versions",
        "fingerprints",
        "cluster",
        "pairs",
        "calibration",
        "storage",
    ),
    *("rules", "peers", "config", "tuning", "regression", "shelves", "labelling", "sweeps"),
    *("validity", "choosing"),
    *(
        "groups",
        "choices",
        "examples",
        "findings",
        "status",
        "listings",
        "views",
        "drift",
        "ranking",
    ),
    *("verifying", "trial_hashes", "comparing", "opinion", "second_opinion", "robustness"),
    *("ingest", "library", "entry", "demo", "page", "lab", "cli", "__main__", "__init__"),
]
ARRAYS_ONLY = {"pairs", "calibration"}


def imports():
    package = Path(calib.__file__).parent
    for file in package.rglob("*.py"):
        part = file.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from ((part, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((part, f"{node.module}.{alias.name}") for alias in node.names)


def test_imports_point_one_way():
    for part, name in imports():
        if name == "calib":
            assert part == "cli"
        elif name.startswith("calib."):
            assert ORDER.index(name.split(".")[1]) <= ORDER.index(part), (part, name)


def test_the_statistics_see_no_files_and_only_storage_sees_sql():
    for part, name in imports():
        assert name != "sqlite3" or part == "storage"
        if part in ARRAYS_ONLY:
            assert not name.startswith(("pathlib", "os", "calib.media", "ipywidgets")), (part, name)


def test_the_command_starts_without_heavy_libraries():
    code = (
        "import sys, calib.app.cli; print({'numpy', 'pandas', 'numba', 'PIL'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_library_opens_without_scipys_distributions():
    code = "import sys, calib.library; print('scipy.stats' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_every_public_name_loads():
    assert all(getattr(calib, name) for name in calib.__all__)

"""The scripts' unit tests pass, and the bundle that users get is made from today's scripts."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NODE = shutil.which("node")
NPM = shutil.which("npm")


@pytest.mark.skipif(not NODE, reason="needs Node on PATH")
@pytest.mark.parametrize(
    "file", sorted(ROOT.glob("tests/ui/scripts/*.test.js")), ids=lambda file: file.name
)
def test_the_unit_tests_pass(file):
    ran = subprocess.run([NODE, "--test", file], capture_output=True, text=True, timeout=120)
    assert ran.returncode == 0, ran.stdout + ran.stderr


@pytest.mark.skipif(
    not (NPM and (ROOT / "node_modules").is_dir()), reason="needs Node, and `npm install`"
)
def test_the_bundle_is_up_to_date(work):
    subprocess.run([NPM, "run", "build", "--", f"--outdir={work}"], cwd=ROOT, check=True)
    for name in ("views.js", "views.css"):
        committed = (ROOT / "calib/ui/bundle" / name).read_text("utf-8")
        is_current = committed == (work / name).read_text("utf-8")
        assert is_current, f"{name} is out of date: run `npm run build`"

"""Configs applied in an environment that holds only what docs/jobs/service.md installs."""

import json
import os
import subprocess
import sys
import venv
from importlib.metadata import distribution, packages_distributions
from pathlib import Path

import pillow_heif
import pytest

import calib
from calib.core.media.formats import heif
from calib.core.recipes import probes
from calib.core.recipes.signatures import differences
from tests.making import picture

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the packages are linked in")

# It is given a config and some files. It compares each with the first, by path and by bytes.
SERVICE = """
import json, sys, warnings
from pathlib import Path
import calib

warnings.simplefilter("error", calib.CalibWarning)
config = calib.load_config(sys.argv[1])

def answer(file):
    try:
        return [config.fingerprint(file).hex, config.matches(sys.argv[2], file)]
    except calib.UnreadableFile as error:
        return {"error": type(error).__name__, "path": error.path, "reason": error.reason}

files = sys.argv[2:]
by_path = [answer(file) for file in files]
by_bytes = [answer(Path(file).read_bytes()) for file in files]
print(json.dumps({"by_path": by_path, "by_bytes": by_bytes, "modules": list(sys.modules)}))
"""


def environment(folder, *packages):
    """Makes a virtual environment of calib and these packages alone, and gives its Python."""
    venv.create(folder, symlinks=True)
    [site] = folder.glob("lib/python*/site-packages")
    (site / "calib").symlink_to(Path(calib.__file__).parent)
    for installed in map(distribution, packages):
        for top in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
            if not (site / top).exists():  # two builds of OpenCV share one folder
                (site / top).symlink_to(installed.locate_file(top))
    return folder / "bin" / "python"


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    return environment(tmp_path_factory.mktemp("bare"), "numpy", "pillow")


def served(python, config, *files):
    arguments = [python, "-I", "-c", SERVICE, *map(os.fspath, (config, *files))]
    result = subprocess.run(arguments, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def answered_here(config, *files):
    loaded = calib.load_config(config)
    return [[loaded.fingerprint(file).hex, loaded.matches(files[0], file)] for file in files]


@pytest.fixture
def files(media):
    """A picture, its copies in five formats, and another picture."""
    copies = [Path(f"copy.{suffix}") for suffix in ("webp", "avif", "gif", "bmp")]
    for copy in copies:
        picture(0).save(copy)
    return [media / "0.png", media / "small/0.jpg", *copies, media / "1.png"]


@pytest.mark.parametrize("recipe", ["phash", "dhash-16+mirror+borders", "imagededup:dhash"])
def test_a_plain_rule_needs_only_numpy_and_pillow(bare, media, files, recipe):
    config = calib.scan(media, recipe=recipe).export(th=40 if "16" in recipe else 10)
    files = [file for file in files if file.suffix != ".avif" or "imagededup" not in recipe]
    answers = served(bare, config, *files)
    assert answers["by_path"] == answers["by_bytes"] == answered_here(config, *files)
    assert [matches for _, matches in answers["by_path"]] == [True] * (len(files) - 1) + [False]
    parts = {name.split(".")[1] for name in answers["modules"] if name.startswith("calib.")}
    assert parts == {"core", "errors", "text"} and "sqlite3" not in answers["modules"]


def test_a_verified_rule_needs_opencv_too_and_no_compiler(bare, tmp_path, media, files):
    opencv = packages_distributions()["cv2"]
    python = environment(tmp_path / "service", "numpy", "pillow", *opencv)
    config = calib.scan(media).export(th=16, cutoff=0.5, kind="image")
    assert calib.load_config(config).image.weights
    answers = served(python, config, *files)
    assert answers["by_path"] == answered_here(config, *files)
    assert answers["by_path"][1][1] and not answers["by_path"][-1][1]
    with pytest.raises(
        AssertionError, match=r"CalibError: .* `pip install opencv-python-headless`"
    ):
        served(bare, config, *files)


def test_a_missing_decoder_is_named_with_its_file(bare, media):
    config = calib.Config(calib.Rule("phash", th=10), calib.Rule("dense", th=10, cutoff=0.6))
    picture(0).save("a.dng", "TIFF")
    Path("a.psd").write_bytes(b"8BPS" + bytes(40))
    Path("a.jxl").write_bytes(b"\xff\x0a" + bytes(40))
    needs = {
        probes.PICTURES["heic"]: "pillow-heif",
        probes.VIDEOS["h264"]: "av",
        Path("a.dng"): "rawpy",
        Path("a.psd"): "psd-tools",
        Path("a.jxl"): "pillow-jxl-plugin",
    }
    answers = served(bare, config.save("config.toml"), media / "0.png", *needs)
    for place, (file, package) in enumerate(needs.items(), start=1):
        assert answers["by_path"][place]["path"] == str(file)
        for answer in (answers["by_path"][place], answers["by_bytes"][place]):
            assert f"pip install {package}" in answer["reason"]


def test_what_no_decoder_would_help_with_asks_for_none(bare, media):
    config = calib.Config(calib.Rule("phash", th=10)).save("config.toml")
    Path("notes.jpg").write_text("This is no picture.")
    answers = served(bare, config, media / "0.png", probes.VIDEOS["h264"], "notes.jpg")
    for _, *refusals in (answers["by_path"], answers["by_bytes"]):
        assert [refusal["error"] for refusal in refusals] == ["UnexpectedKind", "UnreadableFile"]


def test_a_decoder_that_has_changed_is_still_noticed(bare, media):
    config = calib.scan(media).export(th=10)
    config.write_text(config.read_text().replace("jpeg:", "jpeg:0"))
    with pytest.raises(AssertionError, match=r"what changed: jpeg\)"):
        served(bare, config, media / "0.png")


def test_only_a_decoder_that_comes_counts_as_a_new_version():
    whole = "jpeg:1 heic:2 pillow=3 pillow_heif=4"
    without = "jpeg:1 heic:absent pillow=3 pillow_heif=absent"
    assert differences(whole, without) == differences(without, whole) == ""
    assert differences(whole, without, versions=True) == ""
    assert differences(without, whole, versions=True) == "heic, pillow_heif"


def test_a_heif_file_is_known_by_the_brands_that_its_decoder_takes():
    brands = b"heic heix heim heis hevc hevx hevm hevs mif1 msf1 avif avis isom crx_".split()
    for brand in brands:
        start = b"\0\0\0\x18ftyp" + brand
        assert heif.accepts(start) == pillow_heif.get_file_mimetype(start).startswith("image/he")

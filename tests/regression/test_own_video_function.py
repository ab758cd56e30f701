"""A user's function from a video's path to its frame hashes, wherever a recipe is taken."""

import subprocess
import time

import av
import imagehash
import numpy as np
import pytest

import calib
from calib.core.recipes.image import custom
from tests.making import counts

MINE = """
import av, imagehash

def fingerprint(path):
    with av.open(path) as video:
        frames = [frame.to_image() for frame in video.decode(video=0)]
    return [str(imagehash.dhash(frame)) for frame in frames[{chosen}]]
"""
NAME = "own:fingerprint-frames-64"
NUMBERS = [0xF123456789ABCDEF, 0, 1]


@pytest.fixture(autouse=True)
def nothing_registered(monkeypatch):
    monkeypatch.setattr(custom, "_registered", {})


def fingerprint(path):
    if "episode" in path:
        raise KeyError("no episodes")
    with av.open(path) as video:
        for frame in video.decode(video=0):
            yield imagehash.dhash(frame.to_image())


def bits_of(number):
    return np.unpackbits(np.frombuffer(number.to_bytes(8), np.uint8))


@pytest.mark.parametrize(
    "written",
    [
        lambda: [f"{n:016X}" for n in NUMBERS],
        lambda: [f"{n:064b}" for n in NUMBERS],
        lambda: map(hex, NUMBERS),
        lambda: (n - 2**64 * (n >> 63) for n in NUMBERS),
        lambda: np.array(NUMBERS, np.uint64),
        lambda: tuple(n.to_bytes(8) for n in NUMBERS),
        lambda: [imagehash.hex_to_hash(f"{n:016x}") for n in NUMBERS],
        lambda: np.array([bits_of(n) for n in NUMBERS]),
        lambda: [bits_of(n).astype(bool).reshape(8, 8) for n in NUMBERS],
        lambda: [np.packbits(bits_of(n))[None] for n in NUMBERS],
        lambda: list(enumerate(NUMBERS)),
        lambda: dict(enumerate(NUMBERS)),
    ],
)
def test_frame_hashes_are_taken_in_any_usual_form(written):
    probe = custom.probes.VIDEOS["h264"]
    made = calib.fingerprint(probe, video_recipe=lambda path: written())
    [frames] = custom.registered(made.recipe).metric.frames(made.hash)
    assert made.recipe == "own:lambda-frames-64"
    assert [int.from_bytes(frame.tobytes()) for frame in frames["hash"]] == NUMBERS


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda path: [], "no hashes"),
        (lambda path: "ff00ff00ff00ff00", "no list of frame hashes"),
        (lambda path: ["ff00ff00ff00ff00", "ff00"], "frame 2 is not a hash of 64 bits"),
        (lambda path: [2**70], "Give `bits`"),
        (lambda path: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_a_function_that_gives_no_frame_hashes_is_refused(function, cause):
    with pytest.raises(calib.BadInput, match=f"cannot be a recipe for videos.*{cause}"):
        calib.register_recipe(function, kind="video")


def test_the_kind_and_the_type_of_path_are_found_by_trying():
    assert calib.register_recipe(fingerprint) == NAME
    assert calib.register_recipe(lambda path: [path.stat().st_size]) == "own:lambda-frames-64"
    assert calib.register_recipe(imagehash.dhash) == "own:dhash-64"
    with pytest.raises(calib.BadInput, match="a recipe for videos, not for pictures"):
        calib.matrix(["a.jpg"], recipe=NAME)
    with pytest.raises(calib.BadInput, match="takes no options"):
        calib.matrix(["a.mp4"], video_recipe=f"{NAME}+mirror")


def test_a_function_serves_a_library_and_its_config(clips):
    lib = calib.scan(clips, video_recipe=fingerprint)
    assert (lib.video_recipe, counts(lib)) == (NAME, (7, 0, 1, 0))
    [reason] = lib.files().reason.dropna()
    assert reason == "fingerprint raised KeyError: 'no episodes'"
    assert lib.pairs(th=6).a.tolist() == ["0.mp4", "1.mp4", "2.mp4"]
    config = calib.load_config(lib.export(th=6))
    assert config.matches(clips / "0.mp4", (clips / "cut/0.mkv").read_bytes())
    assert not config.matches(clips / "0.mp4", clips / "1.mp4")
    assert lib.lookup(clips / "0.mp4").path.tolist() == ["0.mp4", "cut/0.mkv"]
    ranking = lib.recipes(["keyframes"], oracle=lambda a, b: a[-5] == b[-5])
    assert ranking.to_frame().set_index("recipe").duplicates[NAME] == 3


def test_a_slow_function_has_as_long_as_its_video_plays(clips):
    def slow(path):
        time.sleep(1.5 if path.endswith("clips/0.mp4") else 0)
        return [1]

    assert counts(calib.scan(clips, video_recipe=slow, timeout=1)) == (8, 0, 0, 0)


def test_a_check_runs_the_present_code_and_only_if_it_is_named(clips, work, cli, command):
    mine = work / "mine.py"
    mine.write_text(MINE.format(chosen="::2"))
    files = [clips / name for name in ("0.mp4", "cut/0.mkv", "1.mp4")]
    naming = "--video-recipe", "mine.py:fingerprint"
    said = cli("matrix", *files, *naming, "--save", "baseline.toml").err
    assert "calib check baseline.toml --video-recipe mine.py:fingerprint" in said
    custom._registered.clear()
    assert "--video-recipe FILE.py:FUNCTION" in cli("check", "baseline.toml", status=2).err
    assert cli("check", "baseline.toml", *naming, "--json").json["passed"]

    mine.write_text(MINE.format(chosen=":1"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CALIB_OWN_RECIPE", "pictures.py:other, mine.py:fingerprint")
        checked = subprocess.run([*command, "check", "baseline.toml"], capture_output=True)
    assert checked.returncode == 1 and b"a true pair fell below the cutoff" in checked.stdout

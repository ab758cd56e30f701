"""A table of truth says which of a matrix's files are copies."""

import pandas as pd
import pytest
from PIL import ImageOps

import calib
from tests.making import picture

NAMES = ["0.png", "small/0.jpg", "mirrored.png", "1.png"]
TRUTH = "path,group\n0.png,a\nsmall/0.jpg,a\nmirrored.png,a\n1.png,\n2.png,b\n"


@pytest.fixture
def files(media, work):
    ImageOps.mirror(picture(0)).save(media / "mirrored.png")
    (work / "truth.csv").write_text(TRUTH)
    return [media / name for name in NAMES]


def test_finding_a_missed_copy_is_an_improvement_and_a_false_match_fails(files, cli):
    made = cli("matrix", *files, "--truth", "truth.csv", "--save", "base.toml", "--json").json
    assert made["missed"] == [["0.png", "mirrored.png"], ["0.jpg", "mirrored.png"]]
    better = cli("check", "base.toml", "--recipe", "phash+mirror", "--json").json
    assert better["passed"] and len(better["improvements"]) == 4
    loose = calib.check("base.toml", config=calib.Config(image=calib.Rule("phash", th=50)))
    assert len(loose.changes) == 6 and not any(change.true_pair for change in loose.changes)


def test_a_baseline_without_a_truth_takes_one_at_the_check(files):
    baseline = calib.matrix(files).save("base.json")
    failed = calib.check(baseline, recipe="phash+mirror")
    assert not failed.passed and "--truth FILE" in failed.summary
    truth = pd.DataFrame({"path": list(map(str, files)), "group": [1, 1, 1, 2]})
    assert calib.check(baseline, recipe="phash+mirror", truth=truth).passed


def test_a_truth_that_does_not_fit_the_files_is_refused(files, work, cli):
    truth = work / "truth.csv"
    truth.write_text(TRUTH.replace("mirrored", "mirorred"))
    with pytest.raises(calib.BadInput, match="row 4: there is no file 'mirorred"):
        calib.matrix(files, truth=truth)
    truth.write_text("path,group\nother.png,a\n")
    with pytest.raises(calib.BadInput, match="lists none of the files"):
        calib.matrix(files, truth=truth)
    truth.write_text(TRUTH.replace("1.png,\n", ""))
    with pytest.warns(calib.CalibWarning, match="leaves out 1 of the files"):
        assert calib.matrix(files, truth=truth).verdict.startswith("The rule finds 1 of the 3")
    assert "family" in cli("matrix", "clip.mp4", "--truth", truth, status=2).err

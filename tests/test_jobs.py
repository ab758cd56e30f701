"""Runs the pages of docs/jobs as they are written."""

import io
import shlex
from pathlib import Path

import pandas as pd

import calib
from tests.making import answer_truly, picture, same
from tests.test_docs import blocks


def run_commands(page, cli):
    """Gives what each said. The truth answers in a person's place."""
    said = {}
    for _, code in blocks(f"jobs/{page}.md", "sh"):
        for _, name, *arguments in map(shlex.split, code.splitlines()):
            if name == "label":
                calib.open().label(oracle=same)
            else:
                said[name] = cli(name, *arguments)
    return said


def save(*names):
    """Files of one stem are copies, in ever smaller sizes."""
    for n, path in enumerate(map(Path, names)):
        path.parent.mkdir(parents=True, exist_ok=True)
        picture(int(path.stem)).resize((160 - 8 * n, 120 - 6 * n)).save(path)


def test_several_disks(cli):
    save("photos/0.jpg", "photos/1.jpg", "photos/1.png", "backup/2019/0.jpg")
    save("backup/2019/exports/0.jpg", "usb/1.jpg", "usb/2.jpg")
    said = run_commands("several-disks", cli)
    assert "5 hashed" in said["scan"].out and "was certified on" in said["export"].out
    assert "Matching pairs: 2." in said["pairs"].err
    assert "1 of the 2 files of usb has a match in photos" in said["overlap"].err


def test_leakage(cli):
    save(
        *(f"dataset/{name}.jpg" for name in ("train/0", "train/1", "train/a/1", "test/0", "test/2"))
    )
    said = run_commands("leakage", cli)
    assert "pairs between train and test" in said["export"].out
    assert "1 of the 2 files of test has a match in train" in said["overlap"].err
    gate = "pairs", "--config", "reports/dataset/config.toml", "--fail-if-any"
    Path("accepted.csv").write_text(cli(*gate, "--csv", status=1).out)
    cli(*gate, "--accept", "accepted.csv")
    exec(blocks("jobs/leakage.md", "python")[0][1], names := {})
    stems = names["files"].path.map(lambda path: Path(path).stem)
    assert [set(stems[a]) & set(stems[b]) for a, b in names["folds"]] == [set(), set()]


def test_a_service():
    bucket = {}
    for key, shrink in (("anna/0", 1), ("boris/0", 2), ("anna/1", 1)):
        picture(int(key[-1])).reduce(shrink).save(file := io.BytesIO(), "JPEG")
        bucket[key] = file.getvalue()
    bits = [calib.fingerprint(data).hash.hex() for data in bucket.values()]
    names = {"uploads": pd.DataFrame({"key": list(bucket), "bits": bits}), "fetch": bucket.get}
    labelling, applying = (code for _, code in blocks("jobs/service.md", "python"))
    *opening, last = labelling.splitlines()
    exec("\n".join(opening), names)
    assert "anna/0,boris/0,same" in list(answer_truly(eval(last, names)))
    exec(applying, names)
    assert names["config"].certified and names["is_copy"]
    assert set(names["similar"].path) == {"anna/0", "boris/0"}


def test_an_upload_service():
    bucket = {}
    for key, shrink in (("anna/0", 1), ("anna/1", 1), ("boris/0", 2), ("carla/0", 3)):
        picture(int(key[-1])).reduce(shrink).save(file := io.BytesIO(), "JPEG")
        bucket[key] = file.getvalue()
    serving, labelling = (code for _, code in blocks("jobs/uploads.md", "python"))
    exec(serving, service := {})

    def upload(key):
        return service["on_upload"](key, bucket[key])

    assert list(map(upload, ["anna/0", "anna/1", "boris/0"])) == [[], [], ["anna/0"]]

    *opening, last = labelling.splitlines()
    exec("\n".join(opening), names := {"fetch": bucket.get})
    assert "anna/0,boris/0,same" in list(answer_truly(eval(last, names)))
    assert calib.load_config(names["lib"].export()).certified

    service["on_delete"]("anna/0")
    exec(serving, service := {})  # a restart
    service["on_delete"]("anna/0")
    bucket["carla/0"] = bucket["boris/0"]
    assert upload("carla/0") == upload("carla/0") == ["boris/0"]


def test_many_libraries(cli):
    for customer in ("anna", "boris", "clara"):
        save(*(f"{customer}/{name}" for name in ("0.jpg", "0.png", "1.jpg", "1.png", "2.jpg")))
    [(_, code)] = blocks("jobs/many-libraries.md", "sh")
    for _, name, *arguments in filter(None, map(shlex.split, code.splitlines())):
        is_flagged = name == "spot-check" and "clara" in arguments
        if name in ("label", "spot-check"):  # the truth answers in a person's place
            groups = ["0.jpg,0", "0.png,0", "1.jpg,1", "2.jpg,2", f"1.png,{3 if is_flagged else 1}"]
            Path("truth.csv").write_text("\n".join(["path,group", *groups]))
            arguments += ["--truth", "truth.csv"]
        said = cli(name, *arguments, status=int(is_flagged))
    _header, anna, boris, clara = said.out.splitlines()
    assert " certified " in anna and "spot-checked" in boris
    assert "flagged" in clara and "`calib label --library clara`" in clara

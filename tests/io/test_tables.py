import csv
import os
import shutil
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import calib
from calib.core.text_files import MAX_TABLE_BYTES
from calib.io.paths import are_tidy, listed_path
from tests.making import hash_table, picture, sides

HASHES = "path,hash\nx/a.jpg,00ff00ff00ff00ff\nb.jpg,ffff00ff00ff00ff\n"


def write(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode(errors="surrogateescape"))
    return path


@pytest.mark.parametrize(
    "text",
    [
        HASHES,
        "\ufeff" + HASHES.replace("\n", "\r\n"),
        HASHES.replace(",", ";"),
        HASHES.replace(",", "\t"),
        HASHES.replace(",", " , "),
        HASHES.replace("path,hash", "Path,HASH").replace("ff", "FF"),
        "My hashes\n\n" + HASHES.replace("\n", "\n,\n"),
        HASHES.replace("/", "\\").replace(",00", ",0x00"),
        HASHES + HASHES,
        HASHES.replace("\n", "\r"),
        HASHES.replace(",", "\t").encode("utf-16"),
        HASHES.removeprefix("path,hash\n"),
        HASHES.replace("00ff00ff00ff00ff", '"=""00ff00ff00ff00ff"""'),
        HASHES.replace(",", " | ").replace("hash\n", "hash\n-----+-----\n") + "(2 rows)\n",
        f"{HASHES}# checked, twice\n",
    ],
)
def test_a_table_as_people_save_it(work, text):
    files = calib.from_hashes(write(work / "t.csv", text)).files()
    assert files[["path", "hash"]].values.tolist() == [
        ["b.jpg", "ffff00ff00ff00ff"],
        ["x/a.jpg", "00ff00ff00ff00ff"],
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HASHES + "c.jpg,1.23E+15\n", "row 4.*turned the hash into the number"),
        (HASHES + "c.jpg,ff\n", "row 4 has 2.*two recipes"),
        (HASHES + "b.jpg,0000000000000000\n", "rows 3 and 4"),
        (HASHES + "c,d.jpg,0000000000000000\n", "row 4.*more cells"),
        (HASHES + '"c.jpg,0000000000000000\nd.jpg,0000000000000000\n', "quote"),
        ("path,hash\n", "no hashes"),
        ("a.jpg,small,00ff\n", "no header"),
        (HASHES + "caf\udce9.jpg,0000000000000000\n", "row 4.*not UTF-8"),
        ("PK\3\4\0\0", "CSV UTF-8"),
    ],
)
def test_a_bad_hash_table_is_refused_by_row(work, text, cause):
    with pytest.raises(calib.CalibError, match=rf"t\.csv.*{cause}"):
        calib.from_hashes(write(work / "t.csv", text))
    assert not (work / "data").exists()


def test_equal_imported_hashes_stay_separate_items(work):
    table = hash_table(work / "t.csv", [(name, "f" * 16) for name in "abc"])
    assert calib.from_hashes(table).histogram().counts[0] == 3
    with pytest.raises(calib.RecipeMismatch, match="never gives"):
        calib.from_hashes(table, recipe="phash")


def test_the_file_list_imports_as_the_same_library(media, work, cli):
    (media / "empty.jpg").touch()
    scanned = calib.scan(media)
    write(work / "list.csv", cli("files", "--csv").out)
    assert (
        cli("import", "list.csv", "--recipe", "phash", "--root", media, "--json").json["imported"]
        == 10
    )
    imported = calib.open("data/list.sqlite")
    assert imported.pairs(th=30).equals(scanned.pairs(th=30))
    assert all("src" in side for side in sides(imported.label()))
    assert "cannot mix" in cli("import", "list.csv", "--library", "media", status=2).err


def test_paths_are_absolute_or_relative_to_the_table_or_the_folder(media):
    lib = calib.scan(media)
    rows = f"a,b,label\n{media}/0.png,media/small/0.jpg,YES\n./1.png,small\\1.JPG,0\n2.png,3.png,\n"
    with pytest.warns(calib.CalibWarning, match="no label"):
        assert lib.import_labels(write(media.parent / "labels.csv", rows)) == 2
    assert lib.labels()[["a", "b", "label"]].values.tolist() == [
        ["0.png", "small/0.jpg", "same"],
        ["1.png", "small/1.jpg", "different"],
    ]


def test_a_path_with_two_meanings_is_refused(media):
    picture(30).save(media / "small" / "0.png")
    picture(31).save(media / "small" / "1.png")
    with pytest.raises(calib.BadInput, match="could mean"):
        calib.scan(media).import_labels(write(media / "small/t.csv", "a,b,label\n0.png,1.png,same"))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2.png,nowhere.png,same", "row 3.*not in the library"),
        ("2.png,3.png,maybe", "row 3.*'maybe'"),
        ("1.png,0.png,different", "rows 2 and 3 disagree"),
    ],
)
def test_a_failed_import_changes_nothing(media, work, row, cause):
    lib = calib.scan(media)
    with pytest.raises(calib.BadInput, match=cause):
        lib.import_labels(write(work / "t.csv", f"a,b,label\n0.png,1.png,same\n{row}\n"))
    assert lib.labels().empty


@pytest.mark.filterwarnings("ignore:.*changed 1 of the labels")
def test_odd_names_survive_export_and_never_run_as_formulas(media, work):
    names = [
        "=1+1.png",
        "@x.png",
        "-x.png",
        " x.png",
        'a,"b".png',
        "猫.png",
        "a\nb.png",
        "a\\b.png",
    ]
    for n, name in enumerate([*names, os.fsdecode(b"caf\xe9.png")]):
        picture(0).resize((100 + n, 90)).save(media / name)
    lib = calib.scan(media)
    lib.label(oracle=lambda a, b: len(a) % 2 == 0, hash_only=True)
    lib.import_labels(lib.labels()[["a", "b"]].head(1).assign(label="unsure", second_look="yes"))
    assert lib.export_labels("labels.csv") == len(lib.labels()) > 50
    with (work / "labels.csv").open(errors="surrogateescape", newline="") as file:
        rows = list(csv.reader(file))
    assert rows[0] == ["a", "b", "label", "second_look"]
    assert not any(cell.startswith(tuple("=+-@ ")) for row in rows for cell in row)
    fresh = calib.scan(media, store=work / "fresh.sqlite")
    fresh.import_labels("labels.csv")
    assert fresh.labels().drop(columns="source").equals(lib.labels().drop(columns="source"))


def test_truth_may_leave_out_unique_files_but_not_misspell_them(media, work):
    shutil.copy(media / "0.png", media / "twin.png")
    lib, rows = calib.scan(media), "path,group\ntwin.png,cat\nsmall/0.jpg,Cat\n"
    with pytest.warns(calib.CalibWarning, match="count as unique"):
        oracle = lib.truth(write(work / "truth.csv", rows))
    assert oracle("0.png", "small/0.jpg") and not oracle("1.png", "small/1.jpg")
    with pytest.raises(calib.BadInput, match=r"row 4: 'smal/1\.jpg'"):
        lib.truth(write(work / "truth.csv", rows + "smal/1.jpg,dog\n"))
    with pytest.raises(calib.BadInput, match="two groups"):
        lib.truth(write(work / "truth.csv", rows + "0.png,dog\n"))


@pytest.mark.parametrize(
    ("yes", "no"), [("WAHR", "FALSCH"), ("1,00", "0,00"), ("Same.", "not  duplicate"), ("Y", "n")]
)
def test_labels_as_people_spell_them(media, work, yes, no):
    lib = calib.scan(media)
    lib.import_labels(write(work / "t.csv", f"0.png;small/0.jpg;{yes}\n0.png;1.png;{no}\n"))
    assert lib.labels().label.tolist() == ["same", "different"]


def test_a_name_in_another_encoding_is_refused_with_the_way_out(media, work):
    (media / "0.png").rename(media / "café.png")
    lib, rows = calib.scan(media), "a;b;label\ncafé.png;1.png;no\n"
    with pytest.raises(calib.BadInput, match=r"row 2.*CSV UTF-8"):
        lib.import_labels(write(work / "t.csv", rows.encode("cp1252")))
    hashes = write(work / "h.csv", "path,hash\ncafé.png,00ff\n".encode("cp1252"))
    with pytest.raises(calib.BadInput, match=r"row 2.*CSV UTF-8"):
        calib.from_hashes(hashes, root=media)
    assert lib.import_labels(write(work / "t.csv", rows.encode("utf-8-sig"))) == 1


def test_placeholders_and_rounded_numbers_never_make_a_group(media, work):
    lib = calib.scan(media)
    groups = ["7", "N/A", "N/A", "-1", "-1", "", "7.00E+00", "-", "-", "7E+01"]
    rows = "path,group\n" + "".join(map("{},{}\n".format, lib.files().path, groups))
    oracle = lib.truth(write(work / "t.csv", rows))
    assert [p for p in combinations(lib.files().path, 2) if oracle(*p)] == [
        ("0.png", "small/0.jpg")
    ]
    with pytest.raises(calib.BadInput, match=r"row 3: a spreadsheet.*row 4"):
        lib.truth(write(work / "t.csv", rows.replace("N/A", "1.23457E+17")))


def test_a_table_past_the_limit_is_refused_unread(work):
    with (work / "t.csv").open("wb") as file:
        file.truncate(MAX_TABLE_BYTES + 1)
    with pytest.raises(calib.BadInput, match=r"t\.csv.*over the limit"):
        calib.from_hashes("t.csv")


@pytest.mark.parametrize("spoiled", ["#REF!", "1.23457E+17", "\N{FULLWIDTH NUMBER SIGN}REF!"])
def test_one_spoiled_group_is_found_among_groups_of_any_spelling(work, spoiled):
    lib = calib.from_hashes({f"{n}.jpg": f"{n:016x}" for n in range(5)}, encoding="hex")
    rows = "path,group\n4.jpg,Trip-1\n2.jpg,\n0.jpg,trip-1\n3.jpg,{}\n1.jpg,c++\n"
    oracle = lib.truth(write(work / "t.csv", rows.format("C++")))
    copies = [pair for pair in combinations(lib.files().path, 2) if oracle(*pair)]
    assert copies == [("0.jpg", "4.jpg"), ("1.jpg", "3.jpg")]
    with pytest.raises(calib.BadInput, match="row 5: a spreadsheet"):
        lib.truth(write(work / "t.csv", rows.format(spoiled)))


@given(st.lists(st.text("a./\\\0é\udce9", max_size=5), min_size=1, max_size=3))
def test_paths_that_pass_as_tidy_need_no_tidying(paths):
    assert are_tidy(["a/b.jpg", "/é/c.d/e.jpg"])
    if are_tidy(paths):
        assert [listed_path(path, Path()) for path in paths] == paths

"""Whatever goes into a hash or a table comes back out."""

import csv
import io
import os
import tempfile
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

import calib
from calib.core.listing import rows_of_frame
from calib.core.metrics.distances import hamming
from calib.core.paths import write_text
from calib.core.recipes.image import hashes
from calib.io import label_tables as tables
from calib.io.csv_files import to_csv
from calib.io.user_tables import UserTable
from calib.labelling.labels import Answer, Label, Source, pair_of, plain_name
from calib.search.hamming.index import count_distances, to_words
from calib.store.catalog import Catalog
from calib.store.database import Settings
from calib.store.file_table import File, FileTable

LETTERS = st.sampled_from("=+-@ \t\r\n,;|\"'#`~.aAé猫😀") | st.characters(
    codec="utf-8", exclude_characters="\0/\\"
)
NAMES = st.lists(
    st.text(LETTERS, min_size=1, max_size=5).map("{}.jpg".format), min_size=1, max_size=2
)
# A table of hashes may come from Windows, so only a scanned file can have a backslash in its name.
PATHS = NAMES.map("/".join)
SCANNED = PATHS | st.sampled_from(["a\\b.jpg", "a/b.jpg", os.fsdecode(b"caf\xe9.jpg"), "café.jpg"])


def catalog_of(paths):
    files = [
        File(path, "image", "ok", None, n.to_bytes(32), b"hash", 0, None, 0, None, None, 0)
        for n, path in enumerate(paths)
    ]
    files = FileTable.of({name: [getattr(file, name) for file in files] for name in File._fields})
    root = Path("/media")
    settings = Settings(origin=root, root=root, imported=False, sample=False, recipe="phash")
    return Catalog(database=None, settings=settings, files=files, signatures={})


def assert_no_formulas(text):
    """Also for a spreadsheet that splits at semicolons and tabs as well as commas."""
    for reading in (text, text.replace(";", ",").replace("\t", ",")):
        cells = [cell for row in csv.reader(io.StringIO(reading, newline="")) for cell in row]
        assert not any(cell.startswith(tuple("=+-@\t\r")) for cell in cells)


@given(st.data(), st.sampled_from([31, 32, 64, 144, 256]))
def test_packing_keeps_every_bit_and_every_distance(data, size):
    first, second = (
        np.array(data.draw(st.lists(st.booleans(), min_size=size, max_size=size))) for _ in "ab"
    )
    packed = [hashes._pack(first), hashes._pack(second)]
    assert int.from_bytes(packed[0]) == sum(1 << int(at) for at in np.flatnonzero(first))
    distance = (first != second).sum()
    assert hamming(*packed) == distance
    assert count_distances(to_words(packed), bits=size)[distance] == 1


@given(st.data(), st.sampled_from([4, 5, 16, 36, 64]))
def test_hashes_come_back_from_the_store_and_from_the_file_list(data, digits):
    values = st.integers(0, 16**digits - 1) | st.just(16**digits - 1)
    rows = sorted(data.draw(st.dictionaries(PATHS, values, min_size=1, max_size=6)).items())
    rows = [[path, f"{value:0{digits}x}"] for path, value in rows]
    text = to_csv(["path", "hash"], rows)
    for _ in range(2):
        assert_no_formulas(text)
        with tempfile.TemporaryDirectory() as folder:
            table = write_text(f"{folder}/t.csv", text)
            files = calib.from_hashes(table, store=f"{folder}/t.sqlite").files()
        assert files[["path", "hash"]].values.tolist() == rows
        text = to_csv(list(files.columns), rows_of_frame(files))


@given(st.lists(SCANNED, min_size=2, max_size=6, unique=True), st.randoms())
@example(["a;=1.jpg", "a\r.jpg", "# a.jpg", "~/a.jpg", "'a.jpg"], Random(0))
def test_labels_come_back_unchanged(paths, rng):
    catalog = catalog_of(paths)
    contents = list(catalog.paths)
    answers = {
        pair_of(a, b): Answer(
            rng.choice(list(Label)), Source.IMPORT, plain_name(catalog.name(a)[:3])
        )
        for a, b in pairwise(contents)
    }
    text = tables.labels_csv(answers, catalog)
    assert_no_formulas(text)
    assert tables.read_labels(UserTable.of(write_text("t.csv", text)), catalog).answers == answers


@given(
    st.dictionaries(SCANNED, st.integers(0, 2), min_size=2, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff", "My photos\n\n"]),
)
def test_truth_means_the_same_however_it_is_saved(groups, delimiter, ending, start):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=csv.QUOTE_ALL)
    writer.writerows([("Group", "Path"), *((n, f"/media/{path}") for path, n in groups.items())])
    table = UserTable.of(write_text("t.csv", start + text.getvalue()))
    same = tables.read_truth(table, catalog_of(groups))
    assert all(same(a, b) == (groups[a] == groups[b]) for a in groups for b in groups)

"""Finding the rows of many paths at once."""

import pytest

from calib.store import file_table
from calib.store.file_table import File, FileTable


def table_of(paths):
    columns = dict.fromkeys(File._fields) | {"kind": "image", "status": "ok", "path": paths}
    return FileTable.of(columns | dict.fromkeys(("content", "hash"), [None] * len(paths)))


@pytest.mark.parametrize("hashing", [hash, len])
def test_paths_are_found_in_any_order_even_if_their_hashes_clash(monkeypatch, hashing):
    monkeypatch.setattr(file_table, "hash", hashing, raising=False)
    files = table_of(["c.jpg", "a.jpg", "long.jpg", "b.jpg"])
    wanted = ["long.jpg", "b.jpg", "z.jpg", "", "a.jpg", "b.jpg", "longer.jpg"]
    assert files.rows_at(wanted).tolist() == [3, 1, -1, -1, 0, 1, -1]


def test_an_empty_table_has_no_path():
    assert table_of([]).rows_at(["a.jpg"]).tolist() == [-1]

"""Embeddings that another program made, and Immich's setting."""

import json
import tracemalloc
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cosine

import calib
from calib.core.metrics.distances import packed
from calib.core.metrics.pictures import ImageMetric
from calib.io.embedding_lists import read_embeddings
from calib.io.user_tables import UserTable
from tests.making import named_pairs, same


@pytest.fixture(scope="module")
def vectors():
    """Copies out to a cosine distance of about 0.04, and look-alikes from about 0.06."""
    rng, found = np.random.default_rng(0), {}
    for n in range(120):
        original, noise = rng.normal(size=(2, 64))
        true = n < 80
        found[f"{n}.jpg"] = original
        found[f"{n}{'' if true else 'x'}.png"] = 3 * (
            original + noise * (rng.uniform(0, 0.25) if true else 0.42)
        )
    return found


def table(vectors, header="path,embedding", file="vectors.csv"):
    rows = (f'{path},"{json.dumps(vector.tolist())}"' for path, vector in vectors.items())
    Path(file).write_text("\n".join([header, *rows]))
    return file


def test_immichs_setting_matches_just_the_pairs_that_calib_certified(vectors, cli):
    cli("import", table(vectors, "originalPath,embedding"), "--from", "immich")
    lib = calib.open()
    lib.label(oracle=same)
    exported = cli("export", "--for", "immich", "--json").json
    limit = exported["settings"]["maxDistance"]
    theirs = {
        (a, b)
        for a, b in combinations(sorted(vectors), 2)
        if cosine(vectors[a], vectors[b]) <= limit
    }
    assert exported["certified"] and lib.recipe == "immich-64" and lib.tune().radius == 100
    assert named_pairs(lib.pairs()) == theirs and len(theirs) >= 75
    assert "0.001 to 0.1" in cli("export", "--for", "immich", "--th", 150, status=2).err
    assert "Cosine distance" in cli("histogram").out and lib.explore().state()["ths"][0] == 1


def test_no_other_threshold_is_offered_to_immich(vectors, lib):
    with pytest.raises(calib.RecipeMismatch, match="smart_search"):
        lib.export(th=5, tool="immich")
    other = calib.from_hashes(table(vectors), source="embeddings")
    with pytest.raises(calib.RecipeMismatch, match="smart_search"):
        other.export(th=5, tool="immich")


def test_every_form_gives_the_same_pairs(vectors):
    lists = {path: vector.tolist() for path, vector in vectors.items()}
    Path("map.json").write_text(json.dumps(lists))
    Path("list.json").write_text(json.dumps([{"File": p, "Vector": [v]} for p, v in lists.items()]))
    np.savez("arrays.npz", paths=list(vectors), embeddings=np.array(list(vectors.values())))
    rows = (
        f"{n};{path};{' '.join(map(str, vector))}" for n, (path, vector) in enumerate(lists.items())
    )
    Path("spaced.csv").write_text("\n".join(["Export", "", "assetId;Path;Embedding", *rows]))
    files = (
        "map.json",
        "list.json",
        "arrays.npz",
        "spaced.csv",
        table(vectors, "assetId,embedding", "ids.csv"),
    )
    expected = calib.from_hashes(table(vectors), source="embeddings").pairs(th=100)
    for file in files:
        assert calib.from_hashes(file, source="embeddings").pairs(th=100).equals(expected), file


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("[1, 2]", "row 3 has 2 numbers"),
        ("[0, 0, 0]", "row 3: its embedding is all zeros"),
        ("[1, nan, 2]", "row 3: .* not all numbers"),
        ("[1 2 ... 3]", r"row 3: .* printed with \.\.\."),
        ("ff00", "row 3: .* not a list of numbers"),
        ("0,5;1,5;2,5", "row 3: .* decimal commas"),
    ],
)
def test_a_bad_embedding_is_refused_by_its_row(cell, message):
    Path("bad.csv").write_text(f'path,embedding\na.jpg,"[1, 2, 3]"\nb.jpg,"{cell}"\n')
    with pytest.raises(calib.BadInput, match=f"bad.csv .*{message}"):
        calib.from_hashes("bad.csv", source="embeddings")


def test_an_npz_never_runs_code():
    np.savez("pickled.npz", paths=np.array(["a", None], object), embeddings=np.eye(2))
    with pytest.raises(calib.BadInput, match=r"pickled\.npz cannot be read"):
        calib.from_hashes("pickled.npz", source="embeddings")


@given(arrays(float, (2, 8), elements=st.floats(0.01, 9) | st.floats(-9, -0.01)))
def test_the_distance_is_the_cosine_distance_rounded_up(both):
    first, second = map(packed, both)
    true, found = min(1000 * cosine(*both), 1000), ImageMetric.of(0).distance(first, second)
    assert true - 1e-3 <= found < true + 1 and ImageMetric.of(0).distance(first, first) == 0


def test_a_text_table_is_streamed_and_has_a_limit_of_its_own(work, monkeypatch):
    rng, table = np.random.default_rng(0), work / "own.csv"
    rows = (f"{n}.jpg,{' '.join(map(str, rng.normal(size=256)))}\n" for n in range(2000))
    table.write_text("path,embedding\n" + "".join(rows))
    tracemalloc.start()
    assert len(read_embeddings(UserTable.of(table), work)) == 2000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.stat().st_size / 2

    monkeypatch.setattr("calib.io.embedding_lists.MAX_TEXT_BYTES", 5000)
    with pytest.raises(calib.BadInput, match="over the limit of 5,000 bytes"):
        calib.from_hashes(table, source="embeddings")

"""The exported predicates, on a real PostgreSQL."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import calib
from tests.making import hash_rows, hash_table, named_pairs

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
pytestmark = pytest.mark.skipif(PROGRAMS is None, reason="Debian's postgresql is not installed")


@pytest.fixture(scope="module")
def sql():
    """Runs statements in a server for one user, which opens no socket. It refuses root."""
    options = {"user": "postgres" if os.geteuid() == 0 else None, "text": True, "cwd": "/"}
    folder = subprocess.check_output(["mktemp", "-d"], **options).strip()
    subprocess.check_output([PROGRAMS / "initdb", "--no-sync", folder], **options)

    def run(*statements):
        command = [PROGRAMS / "postgres", "--single", "-F", "-c", "exit_on_error=on", "-D", folder]
        script = "".join(f"{statement}\n" for statement in statements)
        return subprocess.check_output([*command, "postgres"], input=script, **options)

    yield run
    shutil.rmtree(folder)


@pytest.mark.parametrize(("bits", "column"), [(64, "bigint"), (64, "bit"), (256, "bit")])
def test_the_predicate_finds_calibs_pairs(sql, work, bits, column):
    rows = hash_rows(dict.fromkeys((0, 5, 6, 7), (8, 0)), bits=bits)
    lib = calib.from_hashes(hash_table(work / "hashes.csv", rows))
    settings = calib.load_config(lib.export(th=6, tool="postgres")).for_tool("postgres").settings
    cast = f"::bit({bits})::bigint" if column == "bigint" else f"::bit({bits})"
    values = ", ".join(f"('{file.path}', '{file.hash}')" for file in lib.files().itertuples())
    said = sql(
        f"CREATE TEMP TABLE t AS SELECT path, ('x' || hex){cast} AS hash "
        f"FROM (VALUES {values}) AS v (path, hex)",
        "COPY (SELECT '', a.path, b.path FROM t a JOIN t b "
        f"ON a.path < b.path AND {settings[column]}) TO STDOUT",
    )
    found = {tuple(line.split("\t")[1:]) for line in said.splitlines() if "\t" in line}
    assert found == named_pairs(lib.pairs(th=6)) and len(found) == 24
    assert ("bigint" in settings) == (bits == 64)


def test_a_rule_that_is_more_than_a_count_of_bits_is_refused(media, cli):
    cli("scan", media)
    export = "export", "--for", "postgres", "--th", 8
    cli(*export, "--cutoff", 0.5, "--kind", "image", status=2)
    cli("scan", "--recipe", "phash+mirror")
    assert "more than one hash" in cli(*export, status=2).err
